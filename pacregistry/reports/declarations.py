"""Tables about the bounds themselves: what is registered, what it declares, and whether it checks."""

import math
from collections.abc import Iterable
from dataclasses import asdict

import sympy

from pacregistry.assumptions.a1_a2 import Verdict
from pacregistry.assumptions.check import CheckReport
from pacregistry.assumptions.witness import Witness
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.registry.lookup import PluginInfo
from pacregistry.bounds.statistics import LossBound, StatisticBound, VoteBound
from pacregistry.bounds.typesetting import latex
from pacregistry.reports.selection import validity_notes
from pacregistry.reports.tables import rounding
from pacregistry.reports.tables.table import Cell, Row, Table
from pacregistry.statuses import Status, Validity
from pacregistry.validity.proof import prove
from pacregistry.validity.tuned_result import validity

_ORDINARY = "ordinary"
# In the order in which they are listed, with what certifies each.
_KINDS = {
    _ORDINARY: "take a risk and a divergence; use certify or `pacregistry certify`",
    LossBound.kind: f"take each predictor's loss on each example; use {LossBound.certified_by}",
    VoteBound.kind: f"are for a majority vote; use {VoteBound.certified_by}",
}
# A plugin with more bounds than this shows the first three and a count.
_MOST_NAMED = 5


def _formula(expression: sympy.Expr) -> Cell:
    return Cell(str(expression), latex(expression))


def _kind(bound: Bound) -> str:
    return bound.kind if isinstance(bound, StatisticBound) else _ORDINARY


def _value(bound: Bound) -> Cell:
    formula = bound.formula if isinstance(bound, StatisticBound) else bound.b
    return Cell("trusted code") if formula is None else _formula(formula)


def _loss(bound: Bound) -> str:
    return "unbounded" if math.isinf(bound.max_loss) else f"in [0, {rounding.given(bound.max_loss)}]"


def _parameters(bound: Bound) -> list[str]:
    return [str(parameter) for parameter in bound.parameters]


def _facts(bound: Bound) -> Row:
    return {
        "name": bound.spec,
        "D": str(bound.D),
        "b": _value(bound).text,
        "parameters": _parameters(bound),
        "min_n": bound.min_n,
        "max_loss": bound.max_loss,
        "loss": _loss(bound),
        "tags": list(bound.tags),
        "reference": bound.reference,
        "validity": validity(bound),
        "kind": _kind(bound),
        "statistics": list(map(str, bound.statistics)) if isinstance(bound, StatisticBound) else [],
    }


def listing(bounds: Iterable[Bound]) -> Table:
    """One row a bound, grouped by kind."""
    table = Table("Registered bounds", spare=("tags", "parameters"))
    for bound in sorted(bounds, key=lambda bound: list(_KINDS).index(_kind(bound))):
        shown: dict[str, str | Cell] = {
            "name": bound.spec,
            "kind": _kind(bound),
            "validity": validity(bound),
            "tags": ", ".join(tag for tag in bound.tags if tag != _kind(bound)),
            "D": _formula(bound.D),
            "parameters": "; ".join(_parameters(bound)),
        }
        table.add(_facts(bound), shown)
    kinds = {row["kind"] for row in table}
    table.notes = [f"{kind}: these {use}." for kind, use in _KINDS.items() if kind in kinds]
    table.notes += [
        "A cited bound rests on its source or its stated derivation. A proved one follows from those.",
        "`pacregistry show NAME` gives the formula and its source. `pacregistry prove NAME` gives the proof "
        "of an ordinary bound.",
    ]
    return table


def description(bound: Bound) -> Table:
    """All that one bound declares, and its validity."""
    lines = {"D(t)": _formula(bound.D)}
    lines |= _beyond_lines(bound) if isinstance(bound, StatisticBound) else {"b(x, d)": _value(bound)}
    classes = ", two classes" if isinstance(bound, VoteBound) and bound.two_classes else ""
    lines |= {
        "parameters": Cell("; ".join(_parameters(bound)) or "none open"),
        "holds for": Cell(f"n >= {bound.min_n}, loss {_loss(bound)}{classes}"),
        "validity": Cell(_validity_text(bound)),
    }
    cells = [[Cell(name), cell] for name, cell in lines.items()]
    notes = [bound.reference] if bound.reference else []
    return Table(bound.spec, ["field", "value"], [_facts(bound)], cells, notes + validity_notes([bound]))


def _beyond_lines(bound: StatisticBound) -> dict[str, Cell]:
    lines = {"bound": _value(bound)}
    if bound.least_over:
        symbol, last = bound.least_over
        lines["least over"] = Cell(
            f"{symbol} = 1, ..., {last}", rf"{latex(symbol)} = 1, \dots, {latex(last)}"
        )
    for statistic in bound.statistics:
        lines[f"statistic {statistic.name}"] = Cell(str(statistic).removeprefix(f"{statistic.name} = "))
    for name, values in bound.grids.items():
        lines[f"grid of {name}"] = Cell(", ".join(map(rounding.given, values)))
    return lines | {"certified by": Cell(bound.certified_by)}


def _validity_text(bound: Bound) -> str:
    status = validity(bound)
    return (
        f"proved from {', '.join(prove(bound).premises)}"
        if status == Validity.PROVED and prove(bound).premises
        else str(status)
    )


def plugin_table(plugins: Iterable[PluginInfo]) -> Table:
    """One row a plugin, with what it provides or why it failed."""
    table = Table("Plugins")
    for plugin in plugins:
        ordinary, others = ([bound.name for bound in bounds] for bounds in (plugin.bounds, plugin.others))
        names = ordinary + others
        provided = ", ".join(names)
        if len(names) > _MOST_NAMED:
            provided = f"{', '.join(names[:3])} and {len(names) - 3} more"
        row = {
            "plugin": plugin.name,
            "version": plugin.version,
            "status": "failed" if plugin.error else "loaded",
        }
        table.add(
            {**row, "bounds": ordinary, "error": plugin.error, "others": others}, {**row, "bounds": provided}
        )
        if plugin.error:
            table.notes.append(f"{plugin.name} failed: {plugin.error}")
    return table


def check_table(reports: Iterable[CheckReport], proofs: bool) -> Table:
    """One row a bound. The steps of a claim are noted if it is not proved, or always with `proofs`."""
    table = Table("Assumptions A1 and A2")
    reports = list(reports)
    beyond = any(isinstance(report.bound, StatisticBound) for report in reports)
    for report in reports:
        name = report.bound.spec
        main = {"a1": report.a1, "a2_convex": report.a2_convex, "a2_monotone": report.a2_monotone}
        row: Row = {"bound": name, "status": report.status}
        for key, verdict in main.items():
            row |= {key: verdict.status, f"{key}_reason": verdict.reason}
            row[f"{key}_witness"] = _witness(verdict.witness)
        shown = {
            "bound": name,
            "A1": report.a1.status,
            "A2: D convex": report.a2_convex.status,
            "A2: b grows with d": report.a2_monotone.status,
        }
        if beyond:
            directions = {verdict.claim: verdict.status for verdict in report.verdicts[len(main) :]}
            row["directions"] = directions
            shown["other statistics"] = "; ".join(
                f"{claim}: {status}" for claim, status in directions.items()
            )
        table.add(row, shown)
        table.notes += [line for verdict in report.verdicts for line in _steps(name, verdict, proofs)]
    if not all(isinstance(report.bound, StatisticBound) for report in reports):
        table.notes.append("A1 and A2 do not make a formula a valid bound. `pacregistry prove` decides that.")
    else:
        table.notes.append("These do not make a formula a valid bound. The conformance suite tests that.")
    return table


def _steps(name: str, verdict: Verdict, proofs: bool) -> list[str]:
    heading = f'{name}, "{verdict.claim}", {verdict.status}:'
    if proofs or verdict.status != Status.PROVED:
        return [heading, *(f"  {step}" for step in verdict.steps)]
    return [f"{heading} {verdict.steps[-1]}"] if verdict.trusted else []


def _witness(witness: Witness | None) -> dict[str, object] | None:
    """With its fractions as text, which keeps them exact in JSON."""
    if witness is None:
        return None
    exact = {"points": list(map(str, witness.points)), "at": {name: str(v) for name, v in witness.at.items()}}
    return asdict(witness) | exact
