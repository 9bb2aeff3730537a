"""Best-first branch and bound: a rigorous enclosure of a function's infimum, over cells of any kind."""

import heapq
import itertools
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Generic, TypeVar

from pacregistry.step_budget import spend

CellT = TypeVar("CellT")


@dataclass(frozen=True)
class Bracket(Generic[CellT]):
    """The infimum lies in [low, high].

    Attributes:
        best: The cell that gave `high`.
        converged: Whether the stopping test was met.
    """

    low: float
    high: float
    best: CellT | None
    converged: bool


def branch_and_bound(
    cells: Iterable[CellT],
    bounds: Callable[[CellT], tuple[float, float]],
    split: Callable[[CellT], Iterable[CellT]],
    is_done: Callable[[float, float], bool],
    max_splits: int,
) -> Bracket[CellT]:
    """Enclose the infimum of a function over `cells`, always splitting the cell with the lowest lower bound.

    Args:
        cells: Cells that cover the domain.
        bounds: A lower bound and an upper bound on the infimum over a cell, both rounded outwards. The upper
            bound may be inf, and NaN means that nothing is known.
        split: Cells that cover the one given, or none if it cannot be divided.
        is_done: The stopping test on the current (low, high). To prove f >= 0, use `low >= 0 or high < 0`.
        max_splits: The search stops after this many splits in any case.
    """
    high, best = math.inf, None
    heap: list[tuple[float, int, CellT]] = []
    order = itertools.count()

    def add(new: Iterable[CellT], parent_bound: float) -> None:
        nonlocal high, best
        for cell in new:
            spend()
            lower, upper = bounds(cell)
            if upper < high:
                high, best = upper, cell
            # A lower bound on a cell holds on its parts too.
            heapq.heappush(heap, (lower if lower > parent_bound else parent_bound, next(order), cell))

    add(cells, -math.inf)
    for splits in itertools.count():
        low, _, weakest = heapq.heappop(heap) if heap else (math.inf, 0, None)
        low = min(low, high)
        done = is_done(low, high)
        if done or weakest is None or splits == max_splits or not (parts := list(split(weakest))):
            break
        add(parts, low)
    return Bracket(low, high, best, done)
