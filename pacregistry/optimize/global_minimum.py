"""Minimisation in which no dip can hide, for every point of a batch at once.

Each cell of a grid is split until limits on f show that it holds nothing lower than the best value so far.
The limits come from monotonicity or from intervals, so they hold across jumps. They tighten only in
proportion to a cell's width, so a smooth minimum would take 1/sqrt(tolerance) cells. There a cell is also let
go once f is level across it, and Brent's method supplies the last digits.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeAlias, TypeVar

import numpy as np

from pacregistry import margins
from pacregistry.arithmetic.batches import take
from pacregistry.hints import Floats, Integers, Mask
from pacregistry.optimize.brent import NARROWEST, minimise
from pacregistry.optimize.unresolved import report_unresolved

B = TypeVar("B")
Test: TypeAlias = Callable[[Floats, Floats, Floats, B], Mask]
"""A statement about f on the cells from `low` to `high`, and a bar: test(low, high, bar, data)."""

Levels: TypeAlias = tuple[tuple[int, float], ...]
"""Pairs of a count and a tolerance. While a point has more cells than the count, f counts as level on a cell
where it stays within that tolerance of the best value."""

# A smooth minimum keeps about 2/sqrt(tolerance) cells open, and a nearly flat f many more.
THOROUGH: Levels = ((0, margins.ACCURACY / 10), (128, 1e-6), (4096, 1e-4))
# For a search that runs inside another, or around one, where the counts multiply.
NESTED: Levels = ((0, margins.ACCURACY / 10), (32, 1e-4))
# Beyond this many open cells for one point, the search gives up.
_MOST_CELLS = 2**15
# Up to this many cells, a round costs only numpy's overhead, so a few cells are cut finer to save rounds.
_FREE_CELLS, _MOST_PIECES = 256, 16
# Points searched together. With _MOST_CELLS each, an array of their cells takes 32 MB.
_POINTS = 128
# A better value lies near a better sample, at a distance that is not known. These cover every scale.
_NEARBY = np.concatenate([-np.logspace(0, -10, 11), [0.0], np.logspace(-10, 0, 11)])


@dataclass(frozen=True)
class CellBounds(Generic[B]):
    """Whether f `may` fall under the bar somewhere on a cell, and whether it `must` stay under it throughout.

    The first may err only towards yes, and the second only towards no.
    """

    may: Test[B]
    must: Test[B]
    levels: Levels = THOROUGH

    @classmethod
    def by_monotonicity(cls, under: Test[B], levels: Levels = THOROUGH) -> "CellBounds[B]":
        """For f(s) = g(s, s), where g grows with its first argument and falls with its second.

        `under(s, t, bar, data)` says whether g(s, t) is under the bar.
        """
        return cls(under, lambda low, high, bar, data: under(high, low, bar, data), levels)


@np.errstate(all="ignore")
def minimise_globally(
    f: Callable[[Floats, B], Floats],
    limits: CellBounds[B] | None,
    grid: Floats,
    data: B,
    size: int,
    unit: float = 0.0,
    rival: float = math.inf,
) -> tuple[Floats, Floats]:
    """`minimise`, after which every cell of the grid is excluded or searched.

    `limits` is None where the form of f leaves no room for a hidden dip. Dips that cannot beat `rival` are
    not looked for.
    """
    argument, least = minimise(f, grid, data, size, unit)
    if limits is None:
        return argument, least
    search = _Exclusion(f, limits, data, argument, least.copy(), unit, rival)
    points = np.flatnonzero(least > -np.inf)
    for start in range(0, points.size, _POINTS):
        search.run(grid, points[start : start + _POINTS])
    rows = np.flatnonzero(search.least < least)
    if rows.size:

        def nearby(offset: Floats, part: tuple[Floats, B]) -> Floats:
            return f(np.clip(part[0] + offset, grid[0], grid[-1]), part[1])

        offset, search.least[rows] = minimise(nearby, _NEARBY, take((argument, data), rows), rows.size, unit)
        argument[rows] = np.clip(argument[rows] + offset, grid[0], grid[-1])
    return argument, search.least


@dataclass(frozen=True)
class _Subintervals:
    point: Integers
    low: Floats
    high: Floats


@dataclass
class _Exclusion(Generic[B]):
    """`argument` and `least` hold each point's best sample, and are updated in place."""

    f: Callable[[Floats, B], Floats]
    limits: CellBounds[B]
    data: B
    argument: Floats
    least: Floats
    unit: float
    rival: float

    def run(self, grid: Floats, points: Integers) -> None:
        cells = _Subintervals(np.repeat(points, grid.size - 1), *np.tile([grid[:-1], grid[1:]], points.size))
        while (cells := self._still_open(cells)).point.size:
            pieces = min(max(_FREE_CELLS // cells.point.size, 2), _MOST_PIECES)
            cuts = np.linspace(cells.low, cells.high, pieces + 1)
            inner = cuts[1:-1].ravel()
            self._sample(_Subintervals(np.tile(cells.point, pieces - 1), inner, inner))
            cells = _Subintervals(np.tile(cells.point, pieces), cuts[:-1].ravel(), cuts[1:].ravel())

    def _ask(self, test: Test[B], cells: _Subintervals, shift: Floats | float) -> Mask:
        """The test, with the bar at the best value moved by a relative `shift`."""
        if not cells.point.size:
            return np.zeros(0, bool)
        best = np.minimum(self.least[cells.point], self.rival)
        bar = np.where(np.isfinite(best), best + shift * np.maximum(self.unit, np.abs(best)), best)
        return np.broadcast_to(test(cells.low, cells.high, bar, take(self.data, cells.point)), bar.shape)

    def _still_open(self, cells: _Subintervals) -> _Subintervals:
        cells = take(cells, cells.high - cells.low > NARROWEST * (1 + np.abs(cells.low)))
        cells = take(cells, self._ask(self.limits.may, cells, -margins.SEARCH_TOLERANCE))
        crowd = np.bincount(cells.point)[cells.point]
        counts, tolerances = np.transpose(self.limits.levels)
        tolerance = tolerances[np.searchsorted(counts, crowd) - 1]
        level = self._ask(self.limits.must, cells, tolerance).copy()
        level[level] = ~self._ask(self.limits.may, take(cells, level), -tolerance[level])
        if np.any(crowd > _MOST_CELLS):
            report_unresolved(
                "The bound is so flat, or so jagged, that a search could not rule out a narrow minimum.",
                "With every parameter set, b_min_interval and log_q_bar_interval enclose the true value.",
            )
        return take(cells, ~level & (crowd <= _MOST_CELLS))

    def _sample(self, samples: _Subintervals) -> None:
        # The test is much cheaper than f where f is itself the result of a search.
        samples = take(samples, self._ask(self.limits.may, samples, -margins.SEARCH_TOLERANCE))
        if samples.point.size:
            values = np.broadcast_to(self.f(samples.low, take(self.data, samples.point)), samples.low.shape)
            np.minimum.at(self.least, samples.point, values)
            wins = values == self.least[samples.point]
            self.argument[samples.point[wins]] = samples.low[wins]
