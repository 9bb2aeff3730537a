"""Branch and bound: certain limits on the least value of a function, over cells of any kind."""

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
    """The infimum lies in [low, high]. `best` is the cell that gave `high`, and `weakest` gave `low`."""

    low: float
    high: float
    best: CellT | None
    weakest: CellT | None
    settled: bool


def branch_and_bound(
    cells: Iterable[CellT],
    limits: Callable[[CellT], tuple[float, float]],
    split: Callable[[CellT], Iterable[CellT]],
    settled: Callable[[float, float], bool],
    most_splits: int,
) -> Bracket[CellT]:
    """Split the cell with the lowest limit until `settled(low, high)`, or for `most_splits` times.

    `limits` gives a number that no value on the cell is below, and one that some value is not above, which
    may be inf. Both must be rounded outwards, and NaN counts as no knowledge. `split` gives cells that cover
    the one given, or none if it cannot be divided. To prove f >= 0, settle on `low >= 0 or high < 0`.
    """
    high, best = math.inf, None
    heap: list[tuple[float, int, CellT]] = []
    order = itertools.count()

    def add(new: Iterable[CellT], floor: float) -> None:
        nonlocal high, best
        for cell in new:
            spend()
            below, above = limits(cell)
            if above < high:
                high, best = above, cell
            # A part is no lower than its whole.
            heapq.heappush(heap, (below if below > floor else floor, next(order), cell))

    add(cells, -math.inf)
    for splits in itertools.count():
        low, _, weakest = heapq.heappop(heap) if heap else (math.inf, 0, None)
        low = min(low, high)
        done = settled(low, high)
        if done or weakest is None or splits == most_splits or not (parts := list(split(weakest))):
            break
        add(parts, low)
    return Bracket(low, high, best, weakest, done)
