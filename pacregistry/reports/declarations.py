"""Tables about the bounds themselves: what is registered, checked, audited and derived."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

import sympy

from pacregistry.assumptions.report import CheckReport
from pacregistry.auditing.search import Audit
from pacregistry.declaration.bound import Bound
from pacregistry.declaration.typesetting import latex
from pacregistry.priors.derivation import Derivation
from pacregistry.registry.lookup import PluginInfo
from pacregistry.reports import rounding
from pacregistry.reports.table import Cell, Table


def _formula(expression: Any) -> Cell:
    return Cell(str(expression), latex(expression))


def _facts(bound: Bound) -> dict[str, Any]:
    return {
        "name": bound.spec,
        "D": str(bound.D),
        "b": str(bound.b),
        "parameters": [str(parameter) for parameter in bound.parameters],
        "min_n": bound.min_n,
        "max_loss": bound.max_loss,
        "loss": "unbounded" if bound.max_loss == sympy.oo else f"in [0, {rounding.given(bound.max_loss)}]",
        "tags": list(bound.tags),
        "reference": bound.reference,
    }


def listing(bounds: Iterable[Bound]) -> Table:
    table = Table("Registered bounds", notes=["`pacregistry show NAME` gives the formula and its source."])
    for bound in bounds:
        facts = _facts(bound)
        shown = {"name": bound.spec, "tags": ", ".join(bound.tags), "D": _formula(bound.D)}
        table.add(facts, shown | {"parameters": "; ".join(facts["parameters"])})
    return table


def description(bound: Bound) -> Table:
    facts = _facts(bound)
    lines = {
        "D(t)": _formula(bound.D),
        "b(x, d)": _formula(bound.b),
        "parameters": Cell("; ".join(facts["parameters"]) or "none open"),
        "holds for": Cell(f"n >= {bound.min_n}, loss {facts['loss']}"),
    }
    cells = [[Cell(name), cell] for name, cell in lines.items()]
    return Table(bound.spec, ["field", "value"], [facts], cells, [bound.reference] if bound.reference else [])


def plugin_table(plugins: Iterable[PluginInfo]) -> Table:
    table = Table("Plugins")
    for plugin in plugins:
        names = [bound.name for bound in plugin.bounds]
        status = "failed" if plugin.error else "loaded"
        row = {"plugin": plugin.name, "version": plugin.version, "status": status}
        provided = ", ".join(names) if len(names) < 6 else f"{', '.join(names[:3])} and {len(names) - 3} more"
        table.add(row | {"bounds": names, "error": plugin.error}, {**row, "bounds": provided})
        table.notes += [f"{plugin.name} failed: {plugin.error}"] * bool(plugin.error)
    return table


def check_table(reports: list[CheckReport], proofs: bool) -> Table:
    table = Table("Assumptions A1 and A2")
    for report in reports:
        row: dict[str, Any] = {"bound": report.bound.spec, "status": report.status}
        for key, verdict in zip(("a1", "a2_convex", "a2_monotone"), report.verdicts, strict=True):
            row |= {
                key: verdict.status,
                f"{key}_reason": verdict.reason,
                f"{key}_witness": _witness(verdict.witness),
            }
            heading = f'{report.bound.spec}, "{verdict.claim}", {verdict.status}:'
            if proofs or verdict.status != "proved":
                table.notes += [heading, *(f"  {step}" for step in verdict.steps)]
            elif verdict.trusted:
                table.notes += [f"{heading} {verdict.steps[-1]}"]
        statuses = {
            "A1": row["a1"],
            "A2: D convex": row["a2_convex"],
            "A2: b grows with d": row["a2_monotone"],
        }
        table.add(row, {"bound": report.bound.spec} | statuses)
    table.notes.append("A1 and A2 do not make a formula a valid bound. `pacregistry audit` tests that.")
    return table


def _witness(witness: Any) -> dict[str, Any] | None:
    if witness is None:
        return None
    exact = {"points": list(map(str, witness.points)), "at": {name: str(v) for name, v in witness.at.items()}}
    return asdict(witness) | exact


def audit_table(audits: Iterable[Audit]) -> Table:
    table = Table("Audit: exact failure probabilities on finite problems")
    for result in audits:
        case = result.counterexample or result.worst
        row = {"bound": result.bound.spec, "passed": result.passed, "cases": result.cases}
        ratio = result.worst.ratio if result.worst else 0.0
        shown = {
            "bound": result.bound.spec,
            "result": "passed" if result.passed else "FAILED",
            "cases": str(result.cases),
        }
        table.add(
            row | {"worst_failure_over_delta": ratio} | (asdict(case) if case else {}),
            {**shown, "worst failure / delta": rounding.significant(ratio, digits=4)},
        )
        table.notes += [] if result.passed else [repr(result)]
    if any(row["passed"] for row in table):
        table.notes.append(
            "Passing is no proof that a formula is a valid bound. Only a failure is conclusive."
        )
    return table


def derivation_table(derivation: Derivation) -> Table:
    table = Table(f"{derivation.bound.spec}, for a prior with mass q on risk r and 1 - q on risk 0")
    for key, name in (("objective", "objective(w)"), ("b_min", "B_min(r, q)"), ("q_bar", "Q-bar(r, G)")):
        formula = getattr(derivation, key)
        cell = Cell("no closed form found") if formula is None else _formula(formula)
        row = {"quantity": key, "text": None if formula is None else cell.text, "latex": cell.math or None}
        table.add(row, {"quantity": name, "formula": cell})
    table.notes = [
        "B_min is the least objective over the posterior's weight w in [0, q] on risk r. G is the target."
    ]
    return table
