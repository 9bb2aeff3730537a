"""Minimisation in one variable, for every point of a batch at once.

A grid finds the basins, and Brent's method polishes the best few. Callers put the variable on a logit
or log scale whose grid runs so far out that its first and last points stand for the ends of the range.
A dip that shows at no grid point is found only by `exclusion`, which builds on this.
"""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from pacregistry.arithmetic.batches import take
from pacregistry.hints import Floats
from pacregistry.margins import SEARCH_TOLERANCE

B = TypeVar("B")

# Formulas without steps have shown two basins at most. The third is for rounding noise on a plateau.
_BASINS = 3
# (3 - sqrt(5))/2, the share of a golden section.
_GOLDEN = 0.381966011250105
# Values computed in one call. A formula's temporaries of this size stay in the cache.
_CHUNK = 16384
# Golden sections alone take the widest bracket down to neighbouring floats in about 90 steps.
_MOST_STEPS = 150
# Some tens of floats, relative to the argument: a bracket this narrow holds a jump, not a slope.
NARROWEST = 1e-14
# A basin is dropped once it would trail its rival even if it fell this many times further than a convex one.
_DOUBT = 8
# The longest step of a descent, which is as far as the last two points of a parameter's grid lie apart.
_LONGEST_STRIDE = 8.0


def stretched_grid(points: int, reach: float, core: float, ends: tuple[float, ...] = ()) -> Floats:
    """Points on [-reach, reach] that are even within about `core` of 0 and geometric beyond, plus `ends`."""
    limit = np.arcsinh(reach / core)
    return np.sort(np.append(core * np.sinh(np.linspace(-limit, limit, points)), ends))


@np.errstate(all="ignore")
def minimise(
    f: Callable[[Floats, B], Floats], grid: Floats, data: B, size: int, unit: float = 0.0
) -> tuple[Floats, Floats]:
    """The best argument and the least value of f(s, data), for each of `size` points.

    Values are within about SEARCH_TOLERANCE * max(unit, |value|) of the minimum. NaN anywhere gives NaN.
    """
    values = np.empty((len(grid), size))
    rows = max(1, _CHUNK // max(size, 1))
    for start in range(0, len(grid), rows):
        values[start : start + rows] = f(grid[start : start + rows, None], data)
    index = np.argmin(values, axis=0)
    argument, least = grid[index], values[index, np.arange(size)]

    left, middle, right = values[:-2], values[1:-1], values[2:]
    cell, point = np.nonzero((middle < left) & (middle <= right) & np.isfinite(least))
    bottom = middle[cell, point]
    depth = np.maximum(left[cell, point], right[cell, point]) - bottom
    real = depth > SEARCH_TOLERANCE * np.fmax(unit, abs(bottom))
    order = np.flatnonzero(real)[np.lexsort((bottom[real], point[real]))]
    cell, point = cell[order], point[order]
    deepest = np.arange(point.size) - np.searchsorted(point, point) < _BASINS
    cell, point = cell[deepest], point[deepest]

    bracket = np.array([grid[cell + k] for k in range(3)] + [values[cell + k, point] for k in range(3)])
    found, value = _brent(f, bracket, take(data, point), least[point], unit)
    np.minimum.at(least, point, value)
    wins = value == least[point]
    argument[point[wins]] = found[wins]
    return argument, least


@np.errstate(all="ignore")
def descend(f: Callable[[Floats, B], Floats], start: Floats, reach: float, data: B) -> tuple[Floats, Floats]:
    """The same on [-reach, reach] for an f with one basin, walking downhill from a good `start`."""
    around = np.clip(start + np.array([[-1.0], [0.0], [1.0]]), -reach, reach)
    bracket = np.concatenate([around, np.broadcast_to(f(around, data), around.shape)])
    stride = 1.0
    while True:
        a, x, b, fa, fx, fb = bracket
        leftwards = (fa < fx) & (fa < fb)
        rows = np.flatnonzero(leftwards | (fb < fx))
        if not rows.size:
            return _brent(f, bracket, data, fx, 0.0)
        stride = min(2 * stride, _LONGEST_STRIDE)
        a, x, b, fa, fx, fb = bracket[:, rows]
        u = np.clip(np.where(leftwards[rows], a - stride, b + stride), -reach, reach)
        fu = f(u, take(data, rows))
        bracket[:, rows] = np.where(leftwards[rows], [u, a, x, fu, fa, fx], [x, b, u, fx, fb, fu])


def _brent(
    f: Callable[[Floats, B], Floats], bracket: Floats, data: B, rival: Floats, unit: float
) -> tuple[Floats, Floats]:
    """Shrink brackets a < x < b until the value, not the argument, is settled, which suits kinks too.

    The names are Brent's: x is the best point so far, w the second best, v the third, and u the next.
    A basin that cannot beat its `rival` is dropped.
    """
    a, x, b, fa, fx, fb = bracket
    found, value = x.copy(), fx.copy()
    rows = np.arange(x.size)
    w, fw, v, fv = a, fa, b, fb
    last = before = b - a
    for _ in range(_MOST_STEPS):
        below, above = x - a, b - x
        tolerance = SEARCH_TOLERANCE * np.maximum(unit, np.abs(fx))
        # A function that is convex on the bracket cannot fall further than this below fx.
        room = np.maximum((fa - fx) * above / below, (fb - fx) * below / above)
        active = (b - a > NARROWEST * (1 + np.abs(x))) & np.isfinite(fx)
        active &= (room > tolerance) & (fx - _DOUBT * room <= rival)
        if not active.all():
            found[rows], value[rows] = x, fx
            keep = np.flatnonzero(active)
            a, x, b, w, v = a[keep], x[keep], b[keep], w[keep], v[keep]
            fa, fx, fb, fw, fv = fa[keep], fx[keep], fb[keep], fw[keep], fv[keep]
            below, above, last, before = below[keep], above[keep], last[keep], before[keep]
            rows, rival, tolerance, data = rows[keep], rival[keep], tolerance[keep], take(data, keep)
        if not rows.size:
            return found, value

        # The vertex of the parabola through x, w and v.
        slope = (fw - fx) / (w - x)
        curvature = (slope - (fv - fx) / (v - x)) / (w - v)
        step = 0.5 * ((w - x) - slope / curvature)
        parabolic = (curvature > 0) & (np.abs(step) < 0.5 * np.abs(before)) & (-below < step) & (step < above)
        # Next to the vertex, step to where the parabola has risen by a fifth of the tolerance. That closes
        # the longer side of the bracket, which is then all that keeps `room` large.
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
    found[rows], value[rows] = x, fx
    return found, value
