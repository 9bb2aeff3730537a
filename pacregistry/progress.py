"""Progress reports from long loops, to a front end or as lines on standard error."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")

listener: ContextVar[Callable[[float], object] | None] = ContextVar("listener", default=None)
"""Set by a front end. It is called with the fraction of the work that is done."""

# The start and the width of the part of the whole work that the current iteration covers.
_span: ContextVar[tuple[float, float]] = ContextVar("span", default=(0.0, 1.0))

# A job that ends within this many seconds prints nothing.
_QUIET_SECONDS = 5.0
# After its first line, a job prints one each time that it has done this much more. A log file stays short.
_LINE_EVERY = 0.1


def steps(items: Sequence[T]) -> Iterator[T]:
    """Iterate over the items and report progress. A nested loop subdivides one step of the outer loop."""
    report = listener.get()
    if report is None:
        yield from items
        return
    start, width = _span.get()
    share = width / max(len(items), 1)
    try:
        for index, item in enumerate(items):
            _span.set((start + index * share, share))
            report(start + index * share)
            yield item
    finally:
        _span.set((start, width))


class ProgressLines:
    """A listener that prints whole lines, which read the same in a terminal, a notebook and a log file."""

    def __init__(self, job: str) -> None:
        self._job, self._started = job, time.monotonic()
        self._last_time, self._next_fraction = self._started, 0.0

    def __call__(self, fraction: float) -> None:
        now = time.monotonic()
        if self._next_fraction < fraction < 1 and now - self._last_time >= _QUIET_SECONDS and sys.stderr:
            left = (now - self._started) * (1 - fraction) / fraction
            estimate = f"{left:.0f} s" if left < 100 else f"{left / 60:.0f} min"
            print(f"{self._job}: {fraction:.0%} done, about {estimate} left", file=sys.stderr, flush=True)
            self._last_time, self._next_fraction = now, fraction + _LINE_EVERY


@contextlib.contextmanager
def reporting_to(report: Callable[[float], object] | None) -> Iterator[None]:
    """A context whose `steps` go to `report`. It is given 1 at the end."""
    token = listener.set(report)
    try:
        yield
    finally:
        listener.reset(token)
    if report:
        report(1.0)
