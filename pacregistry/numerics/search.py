"""Global minimisation in one variable, for every point of a batch at once.

A grid finds the basins, and Brent's method polishes the best few. Callers put the variable on a logit
or log scale whose grid runs so far out that its first and last points stand for the ends of the range.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from pacregistry.numerics.batches import Batch, take

Objective = Callable[[Any, Batch], Any]

TOLERANCE = 2e-13
_BASINS = 3
_GOLDEN = 0.381966011250105
_CHUNK = 16384


def stretched_grid(points: int, reach: float, core: float, ends: tuple[float, ...] = ()) -> Any:
    """Points on [-reach, reach] that are even within about `core` of 0 and geometric beyond, plus `ends`."""
    limit = np.arcsinh(reach / core)
    return np.sort(np.append(core * np.sinh(np.linspace(-limit, limit, points)), ends))


@np.errstate(all="ignore")
def minimise(f: Objective, grid: Any, data: Batch, size: int, unit: float = 0.0) -> tuple[Any, Any]:
    """The best argument and the least value of f(s, data), for each of `size` points.

    Values are within about TOLERANCE * max(unit, |value|) of the minimum. NaN anywhere gives NaN.
    """
    values = np.empty((len(grid), size))
    rows = max(1, _CHUNK // max(size, 1))
    for start in range(0, len(grid), rows):
        values[start : start + rows] = f(grid[start : start + rows, None], data)
    index = np.argmin(values, axis=0)
    argument, least = grid[index], values[index, np.arange(size)]

    left, middle, right = values[:-2], values[1:-1], values[2:]
    dips = (middle < left) & (middle <= right) & np.isfinite(least)
    cell, point = np.nonzero(dips)
    depth = middle[cell, point]
    real = np.maximum(left[cell, point], right[cell, point]) - depth > TOLERANCE * np.fmax(unit, abs(depth))
    order = np.flatnonzero(real)[np.lexsort((depth[real], point[real]))]
    cell, point = cell[order], point[order]
    deepest = np.arange(point.size) - np.searchsorted(point, point) < _BASINS
    cell, point = cell[deepest], point[deepest]

    bracket = np.array([grid[cell + k] for k in range(3)] + [values[cell + k, point] for k in range(3)])
    found, value = _brent(f, bracket, take(data, point), least[point], unit)
    np.minimum.at(least, point, value)
    wins = value == least[point]
    argument[point[wins]] = found[wins]
    return argument, least


def _brent(f: Objective, bracket: Any, data: Batch, rival: Any, unit: float) -> tuple[Any, Any]:
    """Shrink brackets a < x < b until the value, not the argument, is settled, which suits kinks too."""
    a, x, b, fa, fx, fb = bracket
    found, value = x.copy(), fx.copy()
    rows = np.arange(x.size)
    w, fw, v, fv = a, fa, b, fb
    last = before = b - a
    for _ in range(150):
        below, above = x - a, b - x
        tolerance = TOLERANCE * np.maximum(unit, np.abs(fx))
        # A function that is convex on the bracket cannot fall further than this below fx.
        room = np.maximum((fa - fx) * above / below, (fb - fx) * below / above)
        active = (room > tolerance) & (b - a > 1e-14 * (1 + np.abs(x))) & (fx - 8 * room <= rival)
        active &= np.isfinite(fx)
        if not active.all():
            found[rows], value[rows] = x, fx
            keep = np.flatnonzero(active)
            state = (rows, a, x, b, w, v, fa, fx, fb, fw, fv, last, before, rival, below, above, tolerance)
            rows, a, x, b, w, v, fa, fx, fb, fw, fv, last, before, rival, below, above, tolerance = (
                array[keep] for array in state
            )
            data = take(data, keep)
        if not rows.size:
            return found, value

        slope = (fw - fx) / (w - x)
        curvature = (slope - (fv - fx) / (v - x)) / (w - v)
        step = 0.5 * ((w - x) - slope / curvature)
        longer = np.where(above > below, above, -below)
        smallest = np.minimum(np.sqrt(0.2 * tolerance / curvature), 0.4 * np.abs(longer))
        parabolic = (curvature > 0) & (np.abs(step) < 0.5 * np.abs(before)) & (-below < step) & (step < above)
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
