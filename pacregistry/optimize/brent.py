"""Vectorised minimisation in one variable: a grid search, refined by Brent's method.

The grid brackets the local minima, and Brent's method refines the lowest few. Callers put the variable on a
logit or log scale, with a grid so wide that its first and last points stand for the ends of the range. A
local minimum too narrow to show on the grid is missed; `global_minimum` builds on this module to find those.
"""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from pacregistry.arithmetic.batches import take
from pacregistry.hints import Floats
from pacregistry.margins import SEARCH_TOLERANCE

B = TypeVar("B")

# How many are refined. Formulas without steps have shown two at most; the third is for rounding noise.
_MAX_LOCAL_MINIMA = 3
# (3 - sqrt(5))/2, the fraction of an interval that a golden-section step takes.
_GOLDEN = 0.381966011250105
# Values computed in one call. A formula's temporaries of this size stay in the cache.
_CHUNK = 16384
# Golden sections alone take the widest bracket down to neighbouring floats in about 90 steps.
_MAX_STEPS = 150
# The smallest relative width of a bracket: some tens of floats, across which any change in f is a jump.
NARROWEST = 1e-14
# A bracket is dropped if it cannot beat the best value even by gaining this many times what a convex f could.
_NONCONVEXITY = 8
# The longest downhill step, which is the spacing of the last two points of a parameter's grid.
_MAX_STRIDE = 8.0


def stretched_grid(points: int, reach: float, core: float, ends: tuple[float, ...] = ()) -> Floats:
    """Points on [-reach, reach], evenly spaced within about `core` of 0 and geometric beyond, plus `ends`."""
    end = np.arcsinh(reach / core)
    return np.sort(np.append(core * np.sinh(np.linspace(-end, end, points)), ends))


@np.errstate(all="ignore")
def minimise(
    f: Callable[[Floats, B], Floats], grid: Floats, data: B, size: int, unit: float = 0.0
) -> tuple[Floats, Floats]:
    """The minimiser and the minimum of s -> f(s, data), for each of the `size` points of the batch `data`.

    The value is within about SEARCH_TOLERANCE * max(unit, |value|) of the minimum. A NaN from f gives NaN.
    """
    values = np.empty((len(grid), size))
    rows = max(1, _CHUNK // max(size, 1))
    for start in range(0, len(grid), rows):
        values[start : start + rows] = f(grid[start : start + rows, None], data)
    index = np.argmin(values, axis=0)
    argument, minimum = grid[index], values[index, np.arange(size)]

    # Local minima of the grid that are deeper than rounding noise, and of those the lowest for each point.
    left, middle, right = values[:-2], values[1:-1], values[2:]
    cell, point = np.nonzero((middle < left) & (middle <= right) & np.isfinite(minimum))
    bottom = middle[cell, point]
    depth = np.maximum(left[cell, point], right[cell, point]) - bottom
    significant = depth > SEARCH_TOLERANCE * np.fmax(unit, abs(bottom))
    order = np.flatnonzero(significant)[np.lexsort((bottom[significant], point[significant]))]
    cell, point = cell[order], point[order]
    deepest = np.arange(point.size) - np.searchsorted(point, point) < _MAX_LOCAL_MINIMA
    cell, point = cell[deepest], point[deepest]

    bracket = np.array([grid[cell + k] for k in range(3)] + [values[cell + k, point] for k in range(3)])
    refined, value = _brent(f, bracket, take(data, point), minimum[point], unit)
    np.minimum.at(minimum, point, value)
    wins = value == minimum[point]
    argument[point[wins]] = refined[wins]
    return argument, minimum


@np.errstate(all="ignore")
def minimise_unimodal(
    f: Callable[[Floats, B], Floats], start: Floats, reach: float, data: B
) -> tuple[Floats, Floats]:
    """`minimise` for a unimodal f on [-reach, reach], walking downhill from `start` in place of a grid."""
    around = np.clip(start + np.array([[-1.0], [0.0], [1.0]]), -reach, reach)
    bracket = np.concatenate([around, np.broadcast_to(f(around, data), around.shape)])
    stride = 1.0
    while True:
        a, x, b, fa, fx, fb = bracket
        leftwards = (fa < fx) & (fa < fb)
        rows = np.flatnonzero(leftwards | (fb < fx))
        if not rows.size:
            return _brent(f, bracket, data, fx, 0.0)
        stride = min(2 * stride, _MAX_STRIDE)
        a, x, b, fa, fx, fb = bracket[:, rows]
        u = np.clip(np.where(leftwards[rows], a - stride, b + stride), -reach, reach)
        fu = f(u, take(data, rows))
        bracket[:, rows] = np.where(leftwards[rows], [u, a, x, fu, fa, fx], [x, b, u, fx, fb, fu])


def _brent(
    f: Callable[[Floats, B], Floats], bracket: Floats, data: B, incumbent: Floats, unit: float
) -> tuple[Floats, Floats]:
    """Brent's method on brackets a < x < b. It stops once the value has converged, which suits kinks too.

    The names are Brent's: x is the best point so far, w the second best, v the third, and u the next.
    A bracket that cannot beat `incumbent`, the best value known elsewhere, is not refined further.
    """
    a, x, b, fa, fx, fb = bracket
    argument, value = x.copy(), fx.copy()
    rows = np.arange(x.size)
    w, fw, v, fv = a, fa, b, fb
    last = before = b - a
    for _ in range(_MAX_STEPS):
        below, above = x - a, b - x
        tolerance = SEARCH_TOLERANCE * np.maximum(unit, np.abs(fx))
        # A function that is convex on the bracket cannot fall further than this below fx.
        possible_gain = np.maximum((fa - fx) * above / below, (fb - fx) * below / above)
        active = (b - a > NARROWEST * (1 + np.abs(x))) & np.isfinite(fx)
        active &= (possible_gain > tolerance) & (fx - _NONCONVEXITY * possible_gain <= incumbent)
        if not active.all():
            argument[rows], value[rows] = x, fx
            keep = np.flatnonzero(active)
            a, x, b, w, v = a[keep], x[keep], b[keep], w[keep], v[keep]
            fa, fx, fb, fw, fv = fa[keep], fx[keep], fb[keep], fw[keep], fv[keep]
            below, above, last, before = below[keep], above[keep], last[keep], before[keep]
            rows, incumbent, tolerance, data = rows[keep], incumbent[keep], tolerance[keep], take(data, keep)
        if not rows.size:
            return argument, value

        # The vertex of the parabola through x, w and v.
        slope = (fw - fx) / (w - x)
        curvature = (slope - (fv - fx) / (v - x)) / (w - v)
        step = 0.5 * ((w - x) - slope / curvature)
        parabolic = (curvature > 0) & (np.abs(step) < 0.5 * np.abs(before)) & (-below < step) & (step < above)
        # Next to the vertex, step to where the parabola has risen by a fifth of the tolerance. That closes
        # the longer side of the bracket, which is then all that keeps `possible_gain` large.
        longer = np.where(above > below, above, -below)
        smallest = np.minimum(np.sqrt(0.2 * tolerance / curvature), _GOLDEN * np.abs(longer))
        step = np.where(np.abs(step) < smallest, np.copysign(smallest, longer), step)
        parabolic &= x + step != x
        step = np.where(parabolic, step, _GOLDEN * longer)
        before, last = np.where(parabolic, last, longer), step

        u = x + step
        fu = f(u, data)
        better = ~(fu >= fx)
        loser, f_loser = np.where(better, x, u), np.where(better, fx, fu)
        x, fx = np.where(better, u, x), np.where(better, fu, fx)
        on_left = loser < x
        a, fa = np.where(on_left, loser, a), np.where(on_left, f_loser, fa)
        b, fb = np.where(on_left, b, loser), np.where(on_left, fb, f_loser)
        second, third = f_loser <= fw, f_loser <= fv
        v = np.where(second, w, np.where(third, loser, v))
        fv = np.where(second, fw, np.where(third, f_loser, fv))
        w, fw = np.where(second, loser, w), np.where(second, f_loser, fw)
    argument[rows], value[rows] = x, fx
    return argument, value
