"""How a certificate is shown to people, in any table."""

import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from pacregistry.bounds.bound import Bound
from pacregistry.hints import Mask, Reals
from pacregistry.reports.tables import rounding
from pacregistry.reports.tables.table import Cell
from pacregistry.statuses import DOUBTS, Validity
from pacregistry.validity.tuned_result import validity

_NEARLY_ALL = 0.99
NEARLY_VACUOUS = (
    "A nearly vacuous limit is in the top 1% of the loss's range, and is not marked as the tightest."
)


def says_little(value: Reals, low: float, high: float) -> Mask:
    """Whether a limit on a loss in [low, high] is vacuous or nearly so. An inverse kl never reaches 1."""
    return np.asarray(value >= (low + _NEARLY_ALL * (high - low) if math.isfinite(high) else high))


def doubt_remark(validity: str) -> str:
    """What follows a number from a bound that is not known to be valid."""
    return f" ({DOUBTS[validity]})" if validity in DOUBTS else ""


def certificate_cell(value: float, vacuous: bool, weak: bool, best: bool, digits: int, validity: str) -> Cell:
    remark = " (vacuous)" if vacuous else " (nearly vacuous)" if weak else ""
    text = rounding.significant(value, rounding.UP, digits) + remark + doubt_remark(validity)
    return Cell(text, best=best and not weak)


def certificate_status(vacuous: bool, validity: str) -> str:
    """The same remark, for JSON and CSV."""
    return "vacuous" if vacuous else DOUBTS.get(validity, "ok")


def best_jointly(
    values: Mapping[Bound, float], jointly: Callable[[Bound], float]
) -> tuple[Bound, float] | None:
    """The valid bound whose certificate is least once delta is split over the table, and that certificate.

    `values` are those without the split, which are lower, so most bounds need not be certified again.
    """
    best: tuple[Bound, float] | None = None
    for bound in sorted((b for b in values if validity(b) not in DOUBTS), key=values.__getitem__):
        if best and values[bound] >= best[1]:
            break
        value = jointly(bound)
        best = best if best and best[1] <= value else (bound, value)
    return best


def picking_note(name: str, value: float, digits: int) -> str:
    """What a table whose cells do not hold together says in place of marking the least."""
    return (
        "Picking the tightest is not covered. The best value that may be quoted is "
        f"{rounding.significant(value, rounding.UP, digits)}, from {name} with delta split as by --joint."
    )


def doubts(bounds: Sequence[Bound]) -> str:
    """For the footnote, which is all that a LaTeX table prints: the bounds not known to be valid."""
    words = {Validity.REFUTED: "is refuted, and certifies nothing", Validity.UNKNOWN: "is not proved valid"}
    return "".join(f" {b.spec} {words[Validity(validity(b))]}." for b in bounds if validity(b) in words)


def unless_invalid(bounds: Sequence[Bound]) -> str:
    """The end of a sentence on confidence, which no refuted or unproved bound may borrow."""
    return ", if its bound is valid" if doubts(bounds) else ""


def large_enough(bounds: Sequence[Bound], n: float) -> tuple[list[Bound], list[str]]:
    """The bounds that hold for an n that came from a file, and a note on each other one.

    If none holds, all are kept, so that using one raises the reason.
    """
    kept = [bound for bound in bounds if bound.min_n <= n] or list(bounds)
    return kept, [f"Skipped {b.spec}: it needs n >= {b.min_n}." for b in bounds if b not in kept]
