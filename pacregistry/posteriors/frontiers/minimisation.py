"""The global minimum of a bound along a convex frontier, by branch and bound.

Between two known points the frontier lies under their chord and over their tangents. b grows with d, so
the tangents limit it from below; and mixtures of the two posteriors do at least as well as the chord.
Stretches whose lower limit is under the best value are split until none is left.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Generic, NamedTuple

import numpy as np

from pacregistry.arithmetic import wide
from pacregistry.arithmetic.wide import Number
from pacregistry.hints import Floats, Mask
from pacregistry.optimize.brent import stretched_grid
from pacregistry.optimize.global_minimum import CellBounds, Levels, minimise_globally
from pacregistry.posteriors.frontiers.base import Frontier, FrontierPoint, Place
from pacregistry.progress import steps

# From this logit on, a mixture is one of its ends to every digit.
_PURE = 60.0
# Logits of the share along a line. At 745 the other share underflows to 0, however large its excess.
_GRID = stretched_grid(23, 30.0, 2.0, (-745.0, -_PURE, _PURE, 745.0))
# A round halves the stretches near the minimum, so a few dozen are usual. The rest are for flat bounds.
_ROUNDS = 400
# Stretches split in one round. More would be spent on some that the next best value rules out.
_MOST_SPLITS = 8


class ShapeAlongLines(Enum):
    """What b can do along a straight line in x and d."""

    CONCAVE = auto()
    """It is least at an end."""
    GENTLE = auto()
    """It has no narrow dip."""
    ROUGH = auto()
    """Anything that A1 and A2 allow."""


@dataclass(frozen=True)
class FrontierObjective:
    """b as a function of x and the excess, with its parameters tuned. `levels` are for a rough one."""

    value: Callable[[Floats, Number], Floats]
    shape: ShapeAlongLines
    levels: Levels


@dataclass(frozen=True)
class Mixture(Generic[Place]):
    """The posterior of `a`, with the share expit(`logit`) moved to that of `b`."""

    value: float
    a: FrontierPoint[Place]
    b: FrontierPoint[Place]
    logit: float

    def log_posterior(self, frontier: Frontier[Place]) -> Floats:
        if abs(self.logit) >= _PURE:
            return frontier.log_posterior((self.b if self.logit > 0 else self.a).place)
        first, second = (frontier.log_posterior(point.place) for point in (self.a, self.b))
        kept, moved = np.logaddexp(0, [self.logit, -self.logit])
        return np.asarray(np.logaddexp(first - kept, second - moved))


class _Spot(NamedTuple):
    x: float
    excess: Number


@dataclass(frozen=True)
class _Stretch(Generic[Place]):
    """The frontier between two points, on which b is at least `limit`."""

    limit: float
    a: FrontierPoint[Place]
    b: FrontierPoint[Place]


@dataclass(frozen=True)
class _Lines:
    """Along each, x falls and the excess grows."""

    from_x: Floats
    from_excess: Number
    to_x: Floats
    to_excess: Number

    def x(self, s: Floats) -> Floats:
        # Written so that rounding cannot carry x beyond either end, where b may jump or not be real.
        inside = self.to_x + (self.from_x - self.to_x) / (1 + np.exp(s))
        return np.asarray(np.minimum(inside, np.maximum(self.from_x, self.to_x)))

    def excess(self, s: Floats) -> Number:
        near, far = 1 / (1 + np.exp(s)), 1 / (1 + np.exp(-s))
        mixed = wide.add(wide.multiply(near, self.from_excess), wide.multiply(far, self.to_excess))
        # That also settles 0 times an infinite excess, and keeps d within its range.
        mixed = wide.where(far == 0, self.from_excess, wide.where(near == 0, self.to_excess, mixed))
        return wide.minimum(mixed, wide.maximum(self.from_excess, self.to_excess))


def _corner(a: FrontierPoint[Place], b: FrontierPoint[Place]) -> _Spot:
    """Where the tangents at two points meet."""
    width = max(a.x - b.x, 0.0)
    gentle, steep = wide.exp(np.float64(a.log_slope)), wide.exp(np.float64(b.log_slope))
    rise = wide.subtract(wide.subtract(b.excess, a.excess), wide.multiply(gentle, width))
    offset = float(wide.narrow(wide.divide(rise, wide.subtract(steep, gentle))))
    offset = min(max(offset, 0.0), width) if not math.isnan(offset) else 0.0
    return _Spot(
        b.x + offset, wide.minimum(wide.add(a.excess, wide.multiply(gentle, width - offset)), b.excess)
    )


def _along(
    objective: FrontierObjective, ends: Sequence[tuple[_Spot, _Spot]], rival: float
) -> tuple[Floats, Floats]:
    """The logit of the best point on each straight line, and its value."""
    value = objective.value
    if objective.shape is ShapeAlongLines.CONCAVE:
        spots = [spot for pair in ends for spot in pair]
        first, last = (
            value(np.array([s.x for s in spots]), wide.join([s.excess for s in spots])).reshape(-1, 2).T
        )
        return np.where(last < first, np.inf, -np.inf), np.minimum(first, last)

    def under(for_excess: Floats, for_x: Floats, bar: Floats, part: _Lines) -> Mask:
        return value(part.x(for_x), part.excess(for_excess)) < bar

    lines = _Lines(
        np.array([start.x for start, _ in ends]),
        wide.join([start.excess for start, _ in ends]),
        np.array([end.x for _, end in ends]),
        wide.join([end.excess for _, end in ends]),
    )
    limits = (
        CellBounds.by_monotonicity(under, objective.levels)
        if objective.shape is ShapeAlongLines.ROUGH
        else None
    )
    return minimise_globally(
        lambda s, part: value(part.x(s), part.excess(s)), limits, _GRID, lines, len(ends), rival=rival
    )


def minimise_on_frontier(
    frontier: Frontier[Place], objective: FrontierObjective, tolerance: float, rival: float
) -> tuple[Mixture[Place], float]:
    """The best posterior, to a relative `tolerance`, and the least value that was not ruled out.

    What cannot beat `rival` is not looked into.
    """
    start, end = frontier.ends()
    best = Mixture(math.inf, start, end, -math.inf)
    fresh = [(start, end)]
    waiting: list[_Stretch[Place]] = []
    for _ in steps(range(_ROUNDS)):
        if fresh:
            lines: list[tuple[_Spot, _Spot]] = []
            for a, b in fresh:
                left, corner, right = _Spot(a.x, a.excess), _corner(a, b), _Spot(b.x, b.excess)
                lines += [(left, right), (left, corner), (corner, right)]
            logits, values = _along(objective, lines, min(best.value, rival))
            for (a, b), logit, (chord, *tangents) in zip(
                fresh, logits[::3], values.reshape(-1, 3), strict=True
            ):
                if not chord >= best.value:
                    best = Mixture(float(chord), a, b, float(logit))
                waiting.append(_Stretch(min(tangents), a, b))
        bar = min(best.value, rival)
        bar = bar - tolerance * abs(bar) if math.isfinite(bar) else bar
        waiting = sorted((part for part in waiting if part.limit < bar), key=lambda part: part.limit)
        if not waiting:
            break
        splitting, waiting = waiting[:_MOST_SPLITS], waiting[_MOST_SPLITS:]
        fresh = []
        for part in splitting:
            inner = frontier.between(part.a, part.b)
            fresh += itertools.pairwise([part.a, *inner, part.b]) if inner else []
    else:
        waiting += splitting
    limit = min([best.value, *(part.limit for part in waiting)])
    # An end that is as good as the mixture is a posterior of the frontier's own, simpler form.
    ends = objective.value(np.array([best.a.x, best.b.x]), wide.join([best.a.excess, best.b.excess]))
    if ends.min() <= best.value + tolerance * abs(best.value):
        best = Mixture(float(ends.min()), best.a, best.b, math.inf if ends[1] < ends[0] else -math.inf)
    return best, limit
