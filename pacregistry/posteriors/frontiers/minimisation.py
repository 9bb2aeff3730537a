"""Global minimisation of a bound b along a convex frontier, by branch and bound.

Between two known points, the frontier lies below their chord and above their tangents. b is non-decreasing in
d, so its minimum along the tangents is a lower bound for that segment. Its minimum along the chord is an
upper bound, which a mixture of the two posteriors attains or improves. Segments whose lower bound is below
the best upper bound are split until none is left. Throughout, `excess` is the excess divergence d - D(1).
"""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Generic, NamedTuple

import numpy as np

from pacregistry.arithmetic import wide
from pacregistry.arithmetic.wide import Number
from pacregistry.hints import Floats, Mask
from pacregistry.optimize.brent import stretched_grid
from pacregistry.optimize.global_minimum import CellBounds, FlatnessTolerances, minimise_globally
from pacregistry.posteriors.frontiers.base import Coordinate, Frontier, FrontierPoint
from pacregistry.progress import steps

# Beyond this logit, a mixture equals one of its components to every digit.
_PURE_LOGIT = 60.0
# Logits of the position along a line. At 745 the other end's weight underflows to 0, even for a huge excess.
_GRID = stretched_grid(23, 30.0, 2.0, (-745.0, -_PURE_LOGIT, _PURE_LOGIT, 745.0))
# A round halves the segments near the minimum, so a few dozen rounds are usual. A nearly flat b needs more.
_MAX_ROUNDS = 400
# Splitting more segments in one round would waste work on some that the next upper bound rules out.
_MAX_SPLITS = 8


@dataclass(frozen=True)
class FrontierObjective:
    """b as a function of x and the excess, with its parameters tuned, and its shape along straight lines.

    Attributes:
        is_concave: Whether the minimum on a line is at an end.
        flatness: The tolerances of branch and bound along a line, which needs only the monotonicity of A1 and
            A2. None if b has no jump, kink or narrow local minimum, so that a grid search suffices.
    """

    value: Callable[[Floats, Number], Floats]
    is_concave: bool
    flatness: FlatnessTolerances | None


@dataclass(frozen=True)
class Mixture(Generic[Coordinate]):
    """The mixture of two posteriors with weight expit(`logit`) on `b`. Its bound is at most `value`.

    It is the best one found on a part of the frontier, where values down to `lower_bound` are not ruled out.
    """

    a: FrontierPoint[Coordinate]
    b: FrontierPoint[Coordinate]
    logit: float
    value: float
    lower_bound: float

    def log_posterior(self, frontier: Frontier[Coordinate]) -> Floats:
        if abs(self.logit) >= _PURE_LOGIT:
            return frontier.log_posterior((self.b if self.logit > 0 else self.a).coordinate)
        first, second = (frontier.log_posterior(point.coordinate) for point in (self.a, self.b))
        log_weights = -np.logaddexp(0, [self.logit, -self.logit])
        return np.asarray(np.logaddexp(first + log_weights[0], second + log_weights[1]))


class _Vertex(NamedTuple):
    x: float
    excess: Number


@dataclass(frozen=True)
class _Lines:
    """Straight lines, parametrised by a logit s. As s grows, x falls and the excess grows."""

    from_x: Floats
    from_excess: Number
    to_x: Floats
    to_excess: Number

    def x(self, s: Floats) -> Floats:
        # Rounding must not carry x beyond either end, where b may jump or not be real.
        inside = self.to_x + (self.from_x - self.to_x) / (1 + np.exp(s))
        return np.asarray(np.minimum(inside, np.maximum(self.from_x, self.to_x)))

    def excess(self, s: Floats) -> Number:
        near, far = 1 / (1 + np.exp(s)), 1 / (1 + np.exp(-s))
        mixed = wide.add(wide.multiply(near, self.from_excess), wide.multiply(far, self.to_excess))
        # Resolve 0 times an infinite excess, and keep rounding from carrying d out of its range.
        mixed = wide.where(far == 0, self.from_excess, wide.where(near == 0, self.to_excess, mixed))
        return wide.minimum(mixed, wide.maximum(self.from_excess, self.to_excess))


def _coordinates(points: Sequence[_Vertex | FrontierPoint[Coordinate]]) -> tuple[Floats, Number]:
    return np.array([point.x for point in points]), wide.concatenate([point.excess for point in points])


def _tangent_intersection(a: FrontierPoint[Coordinate], b: FrontierPoint[Coordinate]) -> _Vertex:
    width = max(a.x - b.x, 0.0)
    slope_a, slope_b = wide.exp(np.float64(a.log_slope)), wide.exp(np.float64(b.log_slope))
    rise = wide.subtract(wide.subtract(b.excess, a.excess), wide.multiply(slope_a, width))
    offset = float(wide.narrow(wide.divide(rise, wide.subtract(slope_b, slope_a))))
    offset = min(max(offset, 0.0), width) if not math.isnan(offset) else 0.0
    excess = wide.add(a.excess, wide.multiply(slope_a, width - offset))
    return _Vertex(b.x + offset, wide.minimum(excess, b.excess))


def _minimise_on_lines(
    objective: FrontierObjective, ends: Sequence[tuple[_Vertex, _Vertex]], rival: float
) -> tuple[Floats, Floats]:
    """For each straight line, the logit of the minimiser of b, and the minimum."""
    value = objective.value
    if objective.is_concave:
        first, last = value(*_coordinates([end for pair in ends for end in pair])).reshape(-1, 2).T
        return np.where(last < first, np.inf, -np.inf), np.minimum(first, last)

    def under(for_excess: Floats, for_x: Floats, bar: Floats, part: _Lines) -> Mask:
        return value(part.x(for_x), part.excess(for_excess)) < bar

    starts, stops = zip(*ends, strict=True)
    lines = _Lines(*_coordinates(starts), *_coordinates(stops))
    limits = CellBounds.by_monotonicity(under, objective.flatness) if objective.flatness else None
    return minimise_globally(
        lambda s, part: value(part.x(s), part.excess(s)), limits, _GRID, lines, len(ends), rival=rival
    )


def _bound_segments(
    objective: FrontierObjective,
    pairs: Sequence[tuple[FrontierPoint[Coordinate], FrontierPoint[Coordinate]]],
    rival: float,
) -> Iterator[Mixture[Coordinate]]:
    """For each pair of points, minimise b along the chord and along both tangents."""
    lines: list[tuple[_Vertex, _Vertex]] = []
    for a, b in pairs:
        start, corner, stop = _Vertex(a.x, a.excess), _tangent_intersection(a, b), _Vertex(b.x, b.excess)
        lines += [(start, stop), (start, corner), (corner, stop)]
    logits, values = _minimise_on_lines(objective, lines, rival)
    for (a, b), logit, (chord, *tangents) in zip(pairs, logits[::3], values.reshape(-1, 3), strict=True):
        yield Mixture(a, b, float(logit), float(chord), min(tangents))


def minimise_on_frontier(
    frontier: Frontier[Coordinate], objective: FrontierObjective, tolerance: float, rival: float
) -> Mixture[Coordinate]:
    """The best posterior, to a relative `tolerance`.

    Segments that cannot improve on the value `rival` are not searched, and `lower_bound` ignores them.
    """
    start, end = frontier.ends()
    best, new_pairs = Mixture(start, end, -math.inf, math.inf, math.inf), [(start, end)]
    pending: list[Mixture[Coordinate]] = []
    for _ in steps(range(_MAX_ROUNDS)):
        for segment in _bound_segments(objective, new_pairs, min(best.value, rival)) if new_pairs else ():
            # Unlike <, this test lets a NaN through, for the caller to report.
            if not segment.value >= best.value:
                best = segment
            pending.append(segment)
        cutoff = min(best.value, rival)
        cutoff = cutoff - tolerance * abs(cutoff) if math.isfinite(cutoff) else cutoff
        pending = sorted((s for s in pending if s.lower_bound < cutoff), key=lambda s: s.lower_bound)
        if not pending:
            break
        splitting, pending, new_pairs = pending[:_MAX_SPLITS], pending[_MAX_SPLITS:], []
        for segment in splitting:
            if inner := frontier.between(segment.a, segment.b):
                new_pairs += itertools.pairwise([segment.a, *inner, segment.b])
    else:
        pending += splitting
    best = replace(best, lower_bound=min([best.value, *(segment.lower_bound for segment in pending)]))
    # One of the two posteriors is preferred if it is as good as their mixture, since it has a simpler form.
    ends = objective.value(*_coordinates([best.a, best.b]))
    if ends.min() <= best.value + tolerance * abs(best.value):
        return replace(best, value=float(ends.min()), logit=math.inf if ends[1] < ends[0] else -math.inf)
    return best
