"""How long loops tell a front end that they are advancing. The library itself prints nothing."""

from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")

listener: ContextVar[Callable[[float], None] | None] = ContextVar("listener", default=None)
"""Called with the fraction done."""

_span: ContextVar[tuple[float, float]] = ContextVar("span", default=(0.0, 1.0))


def steps(items: Sequence[T]) -> Iterator[T]:
    """Iterate, reporting progress. A loop inside another fills its share of the outer one."""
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
