"""The table of audits."""

from collections.abc import Iterable

from pacregistry.reports.tables import rounding
from pacregistry.reports.tables.table import Table
from pacregistry.validity.audit.search import Audit


def _verdict(result: Audit) -> str:
    if not result.passed:
        return "FAILED"
    return "passed" if result.cases else "not tested"


def audit_table(audits: Iterable[Audit]) -> Table:
    """One row for each audit, with the fields of its counterexample, or else of its worst case."""
    table, audits = Table("Audit: exact failure probabilities on finite problems"), list(audits)
    for result in audits:
        case, ratio = result.counterexample or result.worst, result.worst.ratio if result.worst else 0.0
        row = {"bound": result.bound.spec, "passed": result.passed, "cases": result.cases}
        row |= {"worst_failure_over_delta": ratio} | (case.as_row() if case else {})
        shown = {
            "bound": result.bound.spec,
            "result": _verdict(result),
            "cases": str(result.cases),
            "worst failure / delta": rounding.significant(ratio, digits=4),
        }
        table.add(row | {"least_delta": result.least_delta, "no_bite": list(result.no_bite)}, shown)
        if not result.passed:
            table.notes.append(repr(result))

    # Most bounds leave the same families idle, so they share a note.
    sharing: dict[str, list[str]] = {}
    for result in audits:
        sharing.setdefault(result.limits, []).append(result.bound.spec)
    table.notes += [f"{', '.join(names)}. {limits}" for limits, names in sharing.items() if limits]
    if any(result.passed for result in audits):
        table.notes.append(
            "Passing is no proof that a formula is a valid bound. `pacregistry prove` looks for one."
        )
    return table
