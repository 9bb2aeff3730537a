"""What the search of one family hands back."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pacregistry.hints import Floats, Integers
from pacregistry.validity.audit.counterexample import Case

USUAL_DELTA = 0.05
"""A counterexample at this delta is shown in preference to others, since it is the one that papers use."""

SUSPECT = 1 + 1e-10
"""Some valid bounds attain delta exactly. Above this ratio to delta, rounding does not explain a failure."""


def highest_first(scores: Floats) -> Integers:
    """Ties keep their order. Under numpy's default sort, the processor would pick the counterexample."""
    return np.argsort(-scores, kind="stable")


@dataclass(frozen=True)
class Findings:
    """The outcome of a search in floats.

    Attributes:
        cases: How many problems were tried on which the bound is not vacuous.
        notable: A few of them: those that fail most often, and the simplest that fail more often than delta.
        confirm: Gives the case, with short exact numbers, if it certainly fails more often than delta.
        unreal: How many problems were left out because b was not a real number.
        obstacle: Why the family does not apply to this bound, if it does not.
    """

    cases: int = 0
    notable: tuple[Case, ...] = ()
    confirm: Callable[[Case], Case | None] = lambda case: None
    unreal: int = 0
    obstacle: str = ""
