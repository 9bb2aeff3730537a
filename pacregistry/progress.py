"""Progress reports from long loops to a front end. The library itself prints nothing."""

from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")

listener: ContextVar[Callable[[float], None] | None] = ContextVar("listener", default=None)
"""Set by a front end. It is called with the fraction of the work that is done."""

# The start and the width of the part of the whole work that the current iteration covers.
_span: ContextVar[tuple[float, float]] = ContextVar("span", default=(0.0, 1.0))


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
