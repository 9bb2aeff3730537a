"""Budgets that count work and not time, so that a prover gives the same verdict on a busy machine."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import TypeVar

from pacregistry.time_limit import run_with_time_limit

T = TypeVar("T")


class OutOfSteps(BaseException):
    """The budget is spent. It is no Exception, so sympy's handlers let it through."""


_left: ContextVar[int | None] = ContextVar("steps_left", default=None)


def spend(steps: int = 1) -> None:
    """Count work against the current budget, if there is one. A step is about a tenth of a millisecond."""
    left = _left.get()
    if left is not None:
        _left.set(left - steps)
        if left < steps:
            raise OutOfSteps


def limited(work: Callable[[], T], steps: int) -> T:
    """The result of `work`, or OutOfSteps. What it spends counts against any enclosing budget too."""
    outer = _left.get()
    allowed = steps if outer is None else min(steps, outer)
    _left.set(allowed)
    try:
        return work()
    finally:
        _left.set(None if outer is None else outer - allowed + (_left.get() or 0))


def attempt(work: Callable[[], T], steps: int, seconds: float) -> T:
    """`limited` with a budget of its own, and the clock as a backstop for work that sympy does uncounted.

    TimeoutError depends on the machine, so a verdict that follows from it must not be cached.
    """
    return run_with_time_limit(seconds, lambda: limited(work, steps))
