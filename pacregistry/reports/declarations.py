"""The tables of `list`, `show`, `plugins` and `check`, which describe the bounds themselves."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import asdict

import sympy

from pacregistry.arguments.limits import Limits
from pacregistry.assumptions.a1_a2 import Verdict
from pacregistry.assumptions.check import CheckReport
from pacregistry.assumptions.witness import Witness
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.registry.lookup import PluginInfo, aliases_of
from pacregistry.bounds.statistics import LossBound, StatisticBound, VoteBound
from pacregistry.bounds.typesetting import latex
from pacregistry.errors import short_list
from pacregistry.reports.tables import rounding
from pacregistry.reports.tables.cells import Cell
from pacregistry.reports.tables.columns import Column, make_table
from pacregistry.reports.tables.table import Table
from pacregistry.reports.wording import validity_notes
from pacregistry.statuses import Status, Validity
from pacregistry.validity.proof import prove
from pacregistry.validity.tuned_result import validity

# The value of the key "kind" for a bound of class B(D, b).
_CLASS_B = "ordinary"
# In the order in which they are listed, with what certifies each.
_KINDS = {
    _CLASS_B: "take a risk and a divergence; use certify or `pacregistry certify`",
    LossBound.kind: f"take each predictor's loss on each example; use {LossBound.certified_by}",
    VoteBound.kind: f"are for a majority vote; use {VoteBound.certified_by}",
}
_CLAIM_HEADINGS = {"a1": "A1", "a2_convex": "A2: D convex", "a2_monotone": "A2: b grows with d"}
# A plugin with more bounds than this shows the first three and a count.
_MAX_NAMES = 5


def _formula_cell(expression: sympy.Expr) -> Cell:
    return Cell(str(expression), latex(expression))


def _b_cell(bound: Bound) -> Cell:
    formula = bound.formula if isinstance(bound, StatisticBound) else bound.b
    return Cell("trusted code") if formula is None else _formula_cell(formula)


def _kind(bound: Bound) -> str:
    return bound.kind if isinstance(bound, StatisticBound) else _CLASS_B


def _kind_text(kind: str) -> str:
    return "B(D, b)" if kind == _CLASS_B else kind


def _tags_text(bound: Bound) -> str:
    return ", ".join(tag for tag in bound.tags if tag != _kind(bound))


def _parameters_text(bound: Bound) -> str:
    return "; ".join(map(str, bound.parameters))


def _loss_text(bound: Bound) -> str:
    return "unbounded" if math.isinf(bound.max_loss) else f"in [0, {rounding.in_full(bound.max_loss)}]"


def bound_list_table(bounds: Iterable[Bound]) -> Table:
    """One row for each bound, grouped by kind."""
    bounds = sorted(bounds, key=lambda bound: list(_KINDS).index(_kind(bound)))
    kinds = list(map(_kind, bounds))
    statistics = [list(map(str, b.statistics)) if isinstance(b, StatisticBound) else [] for b in bounds]
    ranges = [[str(p).removesuffix(f", {p.means}") for p in bound.parameters] for bound in bounds]
    columns = [
        Column("name", [bound.spec for bound in bounds], "name"),
        Column("D", [str(bound.D) for bound in bounds], "D", _formula_cell, of=([b.D for b in bounds],)),
        Column("b", [_b_cell(bound).text for bound in bounds]),
        Column("parameters", ranges, "parameters", _parameters_text, of=(bounds,)),
        Column("min_n", [bound.min_n for bound in bounds]),
        Column("max_loss", [bound.max_loss for bound in bounds]),
        Column("loss", list(map(_loss_text, bounds))),
        Column("tags", [list(bound.tags) for bound in bounds], "tags", _tags_text, of=(bounds,)),
        Column("reference", [bound.reference for bound in bounds]),
        Column("validity", list(map(validity, bounds)), "validity"),
        Column("kind", kinds, "kind", _kind_text),
        Column("statistics", statistics),
        Column("means", [{p.name: p.means for p in bound.parameters if p.means} for bound in bounds]),
        Column("max_n", [bound.max_n for bound in bounds]),
        Column("max_delta", [bound.max_delta for bound in bounds]),
        Column("aliases", list(map(aliases_of, bounds))),
    ]
    table = make_table("Registered bounds", columns, first=["name", "kind", "validity", "tags"])
    table.spare = ("tags", "parameters")
    table.notes = [
        *(f"{_kind_text(kind)}: these {use}." for kind, use in _KINDS.items() if kind in kinds),
        *(f"{bound.spec} holds for {Limits.of(bound)}." for bound in bounds if Limits.of(bound).is_capped),
        *(
            f"{bound.name} is also called {', '.join(names)}."
            for bound in bounds
            if (names := aliases_of(bound))
        ),
        "A cited bound rests on its source or its stated derivation. A proved one follows from cited ones.",
        "`pacregistry show NAME` gives the formula and its source. `pacregistry prove NAME` gives the proof "
        "of a bound of class B(D, b).",
    ]
    return table


def bound_table(bound: Bound) -> Table:
    """All that one bound declares, one field to a line. Its data is the bound's row in the list."""
    classes = ", two classes" if isinstance(bound, VoteBound) and bound.two_classes else ""
    premises = prove(bound).premises if validity(bound) == Validity.PROVED else ()
    fields = {
        "D(t)": _formula_cell(bound.D),
        **(_statistic_fields(bound) if isinstance(bound, StatisticBound) else {"b(x, d)": _b_cell(bound)}),
        "parameters": _parameters_text(bound) or "none open",
        "holds for": f"{Limits.of(bound)}, loss {_loss_text(bound)}{classes}",
        "validity": f"proved from {', '.join(premises)}" if premises else str(validity(bound)),
    }
    if aliases := aliases_of(bound):
        fields["also called"] = ", ".join(aliases)
    columns = [Column(None, list(fields), "field"), Column(None, list(fields.values()), "value")]
    table = make_table(bound.spec, columns, [*filter(None, [bound.reference]), *validity_notes([bound])])
    table.rows = bound_list_table([bound]).rows
    return table


def _statistic_fields(bound: StatisticBound) -> dict[str, str | Cell]:
    fields: dict[str, str | Cell] = {"bound": _b_cell(bound)}
    if bound.least_over:
        symbol, last = bound.least_over
        fields["minimum over"] = Cell(
            f"{symbol} = 1, ..., {last}", rf"{latex(symbol)} = 1, \dots, {latex(last)}"
        )
    for statistic in bound.statistics:
        fields[f"statistic {statistic.name}"] = str(statistic).removeprefix(f"{statistic.name} = ")
    for name, values in bound.grids.items():
        fields[f"grid of {name}"] = ", ".join(map(rounding.in_full, values))
    return fields | {"certified by": bound.certified_by}


def plugin_table(plugins: Sequence[PluginInfo]) -> Table:
    """One row for each plugin, with the bounds that it provides or why it failed."""
    class_b = [[bound.name for bound in plugin.bounds] for plugin in plugins]
    others = [[bound.name for bound in plugin.others] for plugin in plugins]
    columns = [
        Column("plugin", [plugin.name for plugin in plugins], "plugin"),
        Column("version", [plugin.version for plugin in plugins], "version"),
        Column("status", ["failed" if plugin.error else "loaded" for plugin in plugins], "status"),
        Column("bounds", class_b, "bounds", _names_text, of=(class_b, others)),
        Column("error", [plugin.error for plugin in plugins]),
        Column("others", others),
    ]
    notes = [f"{plugin.name} failed: {plugin.error}" for plugin in plugins if plugin.error]
    return make_table("Plugins", columns, notes)


def _names_text(class_b: list[str], others: list[str]) -> str:
    names = class_b + others
    return ", ".join(names) if len(names) <= _MAX_NAMES else short_list(names, 3)


def check_table(reports: Sequence[CheckReport], proofs: bool) -> Table:
    """One row for each bound. The notes have the steps of unproved claims, or with `proofs` of all."""
    columns = [
        Column("bound", [report.bound.spec for report in reports], "bound"),
        Column("status", [report.status for report in reports]),
    ]
    for key, heading in _CLAIM_HEADINGS.items():
        verdicts: list[Verdict] = [getattr(report, key) for report in reports]
        columns += [
            Column(key, [verdict.status for verdict in verdicts], heading),
            Column(f"{key}_reason", [verdict.reason for verdict in verdicts]),
            Column(f"{key}_witness", [_witness_record(verdict.witness) for verdict in verdicts]),
        ]
    is_outside_class = [isinstance(report.bound, StatisticBound) for report in reports]
    if any(is_outside_class):
        directions = [{verdict.claim: verdict.status for verdict in report.statistics} for report in reports]
        columns.append(Column("directions", directions, "other statistics", _directions_text))
    notes = []
    for report in reports:
        for verdict in report.verdicts:
            notes += _steps(report.bound.spec, verdict, proofs)
    if all(is_outside_class):
        notes.append("These claims do not make a formula a valid bound. The conformance suite tests that.")
    else:
        notes.append("A1 and A2 do not make a formula a valid bound. `pacregistry prove` decides that.")
    return make_table("Assumptions A1 and A2", columns, notes)


def _directions_text(directions: dict[str, str]) -> str:
    return "; ".join(f"{claim}: {status}" for claim, status in directions.items())


def _steps(name: str, verdict: Verdict, proofs: bool) -> list[str]:
    heading = f'{name}, "{verdict.claim}", {verdict.status}:'
    if proofs or verdict.status != Status.PROVED:
        return [heading, *(f"  {step}" for step in verdict.steps)]
    return [f"{heading} {verdict.steps[-1]}"] if verdict.trusted else []


def _witness_record(witness: Witness | None) -> dict[str, object] | None:
    """The witness as a dict, with its fractions as text, which keeps them exact in JSON."""
    if witness is None:
        return None
    exact = {"points": list(map(str, witness.points)), "at": {name: str(v) for name, v in witness.at.items()}}
    return asdict(witness) | exact
