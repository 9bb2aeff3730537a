"""The table of `audit`: each bound's worst failure probability on finite problems, against delta."""

from collections.abc import Sequence

from pacregistry.reports.tables.columns import Column, make_table
from pacregistry.reports.tables.rounding import to_digits
from pacregistry.reports.tables.table import Table
from pacregistry.reports.wording import group_names
from pacregistry.validity.audit.search import Audit


def audit_table(audits: Sequence[Audit]) -> Table:
    """One row for each audit, with the fields of its counterexample, or else of its worst case."""
    ratios = [audit.worst.ratio if audit.worst else 0.0 for audit in audits]
    columns = [
        Column("bound", [audit.bound.spec for audit in audits], "bound"),
        Column("passed", [audit.passed for audit in audits], "result", _result_text, of=(audits,)),
        Column("cases", [audit.cases for audit in audits], "cases"),
        Column("worst_failure_over_delta", ratios, "worst failure / delta", to_digits(4)),
    ]
    table = make_table("Audit: exact failure probabilities on finite problems", columns)
    for row, audit in zip(table, audits, strict=True):
        # A row without a case lacks these keys, so they are not columns.
        if case := audit.counterexample or audit.worst:
            row |= case.as_row()
        row |= {"least_delta": audit.least_delta, "no_bite": list(audit.no_bite)}

    table.notes = [repr(audit) for audit in audits if not audit.passed]
    # The same families of problems do not apply to most bounds, so those share a note.
    untested = group_names({audit.bound.spec: audit.limits for audit in audits})
    table.notes += [f"{names}. {note}" for note, names in untested.items() if note]
    if any(audit.passed for audit in audits):
        table.notes.append("Passing does not prove that a formula is a valid bound. `pacregistry prove` can.")
    return table


def _result_text(audit: Audit) -> str:
    if not audit.passed:
        return "FAILED"
    return "passed" if audit.cases else "not tested"
