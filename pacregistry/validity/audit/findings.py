"""The result of searching one family of problems in floating point, and how candidates are ranked."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from pacregistry.hints import Floats, Integers
from pacregistry.validity.audit.counterexample import Case

USUAL_DELTA = 0.05
"""A counterexample at this delta is shown in preference to others, since it is the one that papers use."""

SUSPECT_RATIO = 1 + 1e-10
"""The ratio of failure probability to delta that rounding cannot explain. Some valid bounds attain 1."""


def argsort_descending(scores: Floats) -> Integers:
    """A stable sort. With numpy's default, the counterexample that is found would depend on the processor."""
    return np.argsort(-scores, kind="stable")


@dataclass(frozen=True)
class Findings:
    """What the search of one family found, before any confirmation.

    Attributes:
        tested: The number of problems tried on which the bound is not vacuous.
        candidates: A few of those: the likeliest to fail, and the simplest that seem to refute the bound.
        confirm: Maps a candidate to a confirmed counterexample, or to None if ball arithmetic cannot confirm.
        not_real: The number of problems that were skipped because b was not a real number.
        why_skipped: Why the family does not apply to this bound, or "" if it applies.
    """

    tested: int = 0
    candidates: tuple[Case, ...] = ()
    confirm: Callable[[Case], Case | None] = lambda case: None
    not_real: int = 0
    why_skipped: str = ""

    def in_family(self, name: str) -> "Findings":
        """The same findings, with each candidate labelled with the name of its family."""
        return replace(self, candidates=tuple(replace(case, family=name) for case in self.candidates))
