"""The global minimum of a bound along a convex frontier, by branch and bound.

Between two known points the frontier lies under their chord and over their tangents. b grows with d, so
the tangents limit it from below; and mixtures of the two posteriors do at least as well as the chord.
Stretches whose lower limit is under the best value are split until none is left.
"""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from pacregistry.errors import warn
from pacregistry.numerics import wide
from pacregistry.numerics.batches import Batch
from pacregistry.numerics.progress import steps
from pacregistry.numerics.search import minimise, stretched_grid
from pacregistry.priors.frontier import Frontier, Point

Value = Callable[[Any, wide.Number], Any]

_GRID = stretched_grid(23, 30.0, 2.0, (-745.0, -60.0, 60.0, 745.0))
_ROUNDS = 400
_MOST_SPLITS = 8


@dataclass(frozen=True)
class Mixture:
    """The posterior of `a`, with the share expit(`logit`) moved to that of `b`."""

    value: float
    a: Point
    b: Point
    logit: float

    def log_posterior(self, frontier: Frontier) -> Any:
        if abs(self.logit) >= 60:
            return frontier.log_posterior((self.b if self.logit > 0 else self.a).place)
        first, second = (frontier.log_posterior(point.place) for point in (self.a, self.b))
        return np.logaddexp(first - np.logaddexp(0, self.logit), second - np.logaddexp(0, -self.logit))


def _corner(a: Point, b: Point) -> tuple[float, wide.Number]:
    """Where the tangents at two points meet."""
    width = max(a.x - b.x, 0.0)
    gentle, steep = wide.exp(np.float64(a.log_slope)), wide.exp(np.float64(b.log_slope))
    rise = wide.subtract(wide.subtract(b.excess, a.excess), wide.multiply(gentle, width))
    offset = float(wide.narrow(wide.divide(rise, wide.subtract(steep, gentle))))
    offset = min(max(offset, 0.0), width) if not math.isnan(offset) else 0.0
    return b.x + offset, wide.minimum(wide.add(a.excess, wide.multiply(gentle, width - offset)), b.excess)


def _along_lines(value: Value, lines: list[tuple[tuple[Any, Any], ...]]) -> tuple[Any, Any]:
    """The least value on each straight line between two (x, excess) ends."""
    data = {
        f"{name}{side}": wide.join([line[side][k] for line in lines])
        for side in (0, 1)
        for k, name in enumerate("xe")
    }

    def on_line(s: Any, part: Batch) -> Any:
        near, far = 1 / (1 + np.exp(s)), 1 / (1 + np.exp(-s))
        excess = wide.add(wide.multiply(near, part["e0"]), wide.multiply(far, part["e1"]))
        return value(
            np.minimum(near * part["x0"] + far * part["x1"], np.maximum(part["x0"], part["x1"])), excess
        )

    return minimise(on_line, _GRID, data, len(lines))


def least_on_frontier(frontier: Frontier, value: Value, tolerance: float, rival: float) -> Mixture:
    """The best posterior, to a relative `tolerance`. What cannot beat `rival` is not looked into."""
    start, end = frontier.ends()
    best = Mixture(math.inf, start, end, -math.inf)
    fresh: list[tuple[Point, Point]] = [(start, end)]
    waiting: list[tuple[float, Point, Point]] = []
    for _ in steps(range(_ROUNDS)):
        lines: list[tuple[tuple[Any, Any], ...]] = []
        for a, b in fresh:
            left, corner, right = (a.x, a.excess), _corner(a, b), (b.x, b.excess)
            lines += [(left, right), (left, corner), (corner, right)]
        logits, values = _along_lines(value, lines) if lines else ([], [])
        for index, (a, b) in enumerate(fresh):
            chord, *tangents = values[3 * index : 3 * index + 3]
            if not chord >= best.value:
                best = Mixture(float(chord), a, b, float(logits[3 * index]))
            waiting.append((min(tangents), a, b))
        bar = min(best.value, rival)
        bar = bar - tolerance * abs(bar) if math.isfinite(bar) else bar
        waiting = sorted((item for item in waiting if item[0] < bar), key=lambda item: item[0])
        if not waiting:
            break
        splitting, waiting = waiting[:_MOST_SPLITS], waiting[_MOST_SPLITS:]
        fresh = []
        for _, a, b in splitting:
            inner = frontier.between(a, b)
            fresh += itertools.pairwise([a, *inner, b]) if inner else []
    if waiting and waiting[0][0] < best.value - 1e-9 * abs(best.value):
        warn(
            f"The certificate is valid, but a better posterior, down to {waiting[0][0]:.10g}, was "
            "not ruled out."
        )
    # An end that is as good as the mixture is a posterior of the frontier's own, simpler form.
    ends = value(np.array([best.a.x, best.b.x]), wide.join([best.a.excess, best.b.excess]))
    if ends.min() <= best.value + tolerance * abs(best.value):
        return Mixture(float(ends.min()), best.a, best.b, math.inf if ends[1] < ends[0] else -math.inf)
    return best
