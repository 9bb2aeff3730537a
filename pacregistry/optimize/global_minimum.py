"""Vectorised global minimisation in one variable, by branch and bound in floats.

After `brent.minimise`, each cell of the grid is split until a lower bound on f shows that the cell holds
nothing below the best value so far. The bounds come from monotonicity or from interval arithmetic, so they
hold across jumps. Their error is proportional to the cell's width, so a smooth minimum would take
1/sqrt(tolerance) cells. A cell is therefore also closed once f is nearly constant on it, and Brent's method
supplies the last digits.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Generic, TypeAlias, TypeVar

import numpy as np

from pacregistry import margins
from pacregistry.arithmetic.batches import take
from pacregistry.errors import PacRegistryError, warn
from pacregistry.hints import Floats, Integers, Mask
from pacregistry.optimize.brent import NARROWEST, minimise

B = TypeVar("B")
CellTest: TypeAlias = Callable[[Floats, Floats, Floats, B], Mask]
"""test(low, high, level, data) compares f on each cell [low, high] with a level."""

FlatnessTolerances: TypeAlias = tuple[tuple[int, float], ...]
"""Pairs (count, tolerance). While a point has more than `count` open cells, f counts as flat on a cell where
it stays within that relative tolerance of the best value."""

# A smooth minimum keeps about 2/sqrt(tolerance) cells open, and a nearly flat f many more.
THOROUGH: FlatnessTolerances = ((0, margins.ACCURACY / 10), (128, 1e-6), (4096, 1e-4))
# For a search that runs inside another, or around one, where the numbers of cells multiply.
NESTED: FlatnessTolerances = ((0, margins.ACCURACY / 10), (32, 1e-4))
# Beyond this many open cells for one point, the search gives up.
_MAX_CELLS = 2**15
# Up to this many cells, a round costs only numpy's overhead, so a few cells are cut finer to save rounds.
_FREE_CELLS, _MAX_PIECES = 256, 16
# Points searched together. With _MAX_CELLS each, an array of their cells takes 32 MB.
_BLOCK = 128
# Offsets from the best sample, at every scale, since its distance from the local minimum is not known.
_NEARBY = np.concatenate([-np.logspace(0, -10, 11), [0.0], np.logspace(-10, 0, 11)])

GLOBAL_MINIMUM_REQUIRED = ContextVar("global_minimum_required", default=False)


@contextmanager
def requiring_global_minimum(required: bool = True) -> Iterator[None]:
    """The context for searches whose result is reported as a lower bound."""
    token = GLOBAL_MINIMUM_REQUIRED.set(required)
    try:
        yield
    finally:
        GLOBAL_MINIMUM_REQUIRED.reset(token)


def report_unresolved(finding: str, remedy: str) -> None:
    """Report that a search cannot rule out a lower minimum than the one that it found.

    An upper bound, such as a certificate, is still valid then, so the user gets a warning. A lower bound,
    such as B_min or Q-bar, could be wrong, so inside `requiring_global_minimum` it is an error.
    """
    if GLOBAL_MINIMUM_REQUIRED.get():
        raise PacRegistryError(f"{finding} The result is a lower bound, and could be too high. {remedy}")
    warn(f"{finding} The result is valid, but a better one may exist.")


@dataclass(frozen=True)
class CellBounds(Generic[B]):
    """Lower and upper bounds on f over a cell, as comparisons with a level.

    Attributes:
        somewhere_below: Whether f may be below the level on the cell. It may err only towards True.
        everywhere_below: Whether f is below the level on the whole cell. It may err only towards False.
    """

    somewhere_below: CellTest[B]
    everywhere_below: CellTest[B]
    flatness: FlatnessTolerances = THOROUGH

    @classmethod
    def by_monotonicity(
        cls, is_below: CellTest[B], flatness: FlatnessTolerances = THOROUGH
    ) -> "CellBounds[B]":
        """For f(s) = g(s, s), where g is non-decreasing in its first argument, non-increasing in its second.

        `is_below(s, t, level, data)` says whether g(s, t) < level.
        """
        return cls(is_below, lambda low, high, level, data: is_below(high, low, level, data), flatness)


@np.errstate(all="ignore")
def minimise_globally(
    f: Callable[[Floats, B], Floats],
    cell_bounds: CellBounds[B] | None,
    grid: Floats,
    data: B,
    size: int,
    unit: float = 0.0,
    rival: float = math.inf,
) -> tuple[Floats, Floats]:
    """`brent.minimise`, followed by branch and bound over every cell of the grid.

    `cell_bounds` is None if f is known to have no local minimum that the grid could miss. Local minima above
    `rival`, a value that the caller already has, are not looked for.
    """
    argument, minimum = minimise(f, grid, data, size, unit)
    if cell_bounds is None:
        return argument, minimum
    search = _BranchAndBound(f, cell_bounds, data, argument, minimum.copy(), unit, rival)
    points = np.flatnonzero(minimum > -np.inf)
    for start in range(0, points.size, _BLOCK):
        search.run(grid, points[start : start + _BLOCK])
    rows = np.flatnonzero(search.minimum < minimum)
    if rows.size:

        def nearby(offset: Floats, part: tuple[Floats, B]) -> Floats:
            return f(np.clip(part[0] + offset, grid[0], grid[-1]), part[1])

        offset, search.minimum[rows] = minimise(
            nearby, _NEARBY, take((argument, data), rows), rows.size, unit
        )
        argument[rows] = np.clip(argument[rows] + offset, grid[0], grid[-1])
    return argument, search.minimum


@dataclass(frozen=True)
class _Subintervals:
    """Cells [low, high], each with the index of the batch's point that it belongs to."""

    point: Integers
    low: Floats
    high: Floats


@dataclass
class _BranchAndBound(Generic[B]):
    """`argument` and `minimum` hold each point's best sample, and are updated in place."""

    f: Callable[[Floats, B], Floats]
    cell_bounds: CellBounds[B]
    data: B
    argument: Floats
    minimum: Floats
    unit: float
    rival: float

    def run(self, grid: Floats, points: Integers) -> None:
        cells = _Subintervals(np.repeat(points, grid.size - 1), *np.tile([grid[:-1], grid[1:]], points.size))
        while (cells := self._still_open(cells)).point.size:
            pieces = min(max(_FREE_CELLS // cells.point.size, 2), _MAX_PIECES)
            cuts = np.linspace(cells.low, cells.high, pieces + 1)
            inner = cuts[1:-1].ravel()
            self._sample(_Subintervals(np.tile(cells.point, pieces - 1), inner, inner))
            cells = _Subintervals(np.tile(cells.point, pieces), cuts[:-1].ravel(), cuts[1:].ravel())

    def _test(self, test: CellTest[B], cells: _Subintervals, shift: Floats | float) -> Mask:
        """Apply the test with the best value so far as its level, moved by the relative `shift`."""
        if not cells.point.size:
            return np.zeros(0, bool)
        best = np.minimum(self.minimum[cells.point], self.rival)
        level = np.where(np.isfinite(best), best + shift * np.maximum(self.unit, np.abs(best)), best)
        return np.broadcast_to(test(cells.low, cells.high, level, take(self.data, cells.point)), level.shape)

    def _still_open(self, cells: _Subintervals) -> _Subintervals:
        cells = take(cells, cells.high - cells.low > NARROWEST * (1 + np.abs(cells.low)))
        cells = take(cells, self._test(self.cell_bounds.somewhere_below, cells, -margins.SEARCH_TOLERANCE))
        open_cells = np.bincount(cells.point)[cells.point]
        counts, tolerances = np.transpose(self.cell_bounds.flatness)
        tolerance = tolerances[np.searchsorted(counts, open_cells) - 1]
        flat = self._test(self.cell_bounds.everywhere_below, cells, tolerance).copy()
        flat[flat] = ~self._test(self.cell_bounds.somewhere_below, take(cells, flat), -tolerance[flat])
        if np.any(open_cells > _MAX_CELLS):
            report_unresolved(
                "The bound is so flat, or so irregular, that the search could not rule out a narrow minimum.",
                "With every parameter set, b_min_interval and log_q_bar_interval enclose the true value.",
            )
        return take(cells, ~flat & (open_cells <= _MAX_CELLS))

    def _sample(self, samples: _Subintervals) -> None:
        # The test is much cheaper than f where f is itself the result of a search.
        samples = take(
            samples, self._test(self.cell_bounds.somewhere_below, samples, -margins.SEARCH_TOLERANCE)
        )
        if samples.point.size:
            values = np.broadcast_to(self.f(samples.low, take(self.data, samples.point)), samples.low.shape)
            np.minimum.at(self.minimum, samples.point, values)
            wins = values == self.minimum[samples.point]
            self.argument[samples.point[wins]] = samples.low[wins]
