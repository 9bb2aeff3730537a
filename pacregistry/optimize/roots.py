"""Inversion of a non-decreasing function, for every point of a batch at once."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from pacregistry.arithmetic.batches import take
from pacregistry.hints import Floats, Reals

B = TypeVar("B")

# Two steps between neighbouring floats, which is as narrow as a bracket gets.
_NARROWEST = 4e-16
# Bisection alone narrows any bracket that the callers use, down to 1e-30, in about a hundred steps.
_MOST_STEPS = 400
# The first step is a secant's, kept this share of the bracket away from its ends so that it always gains.
_FIRST_SHARE = 0.02


@np.errstate(all="ignore")
def crossing(
    f: Callable[[Floats, B], Floats],
    bracket: Sequence[Reals],
    data: B,
    absolute: float,
    relative: float = _NARROWEST,
) -> tuple[Floats, Floats]:
    """Narrow (low, high, f(low), f(high)), with f(low) <= 0 < f(high), by Chandrupatla's method.

    Both ends are returned, so the caller can take the safe one. Zero counts as the low side, so a flat
    stretch at zero ends up wholly below the result. NaN from f gives NaN.
    """
    b, a, fb, fa = (np.array(array, dtype=float) for array in np.broadcast_arrays(*bracket))
    low, high = b.copy(), a.copy()
    rows = np.arange(a.size)
    share = np.where(np.isfinite(fa - fb), np.clip(fa / (fa - fb), _FIRST_SHARE, 1 - _FIRST_SHARE), 0.5)
    for _ in range(_MOST_STEPS):
        limit = (relative * np.abs(a) + absolute) / np.abs(b - a)
        active = (limit < 0.5) & ~np.isnan(fa)
        if not active.all():
            low[rows], high[rows] = np.minimum(a, b), np.maximum(a, b)
            low[rows[np.isnan(fa)]] = high[rows[np.isnan(fa)]] = np.nan
            keep = np.flatnonzero(active)
            rows, a, b, fa, fb, share, limit = (array[keep] for array in (rows, a, b, fa, fb, share, limit))
            data = take(data, keep)
        if not rows.size:
            return low, high
        u = a + np.minimum(np.maximum(share, limit), 1 - limit) * (b - a)
        fu = f(u, data)
        same = (fu > 0) == (fa > 0)
        c, fc = np.where(same, a, b), np.where(same, fa, fb)
        b, fb = np.where(same, b, a), np.where(same, fb, fa)
        a, fa = u, fu
        # Inverse quadratic interpolation through a, b and c, where it is monotone between a and b.
        xi, phi = (a - b) / (c - b), (fa - fb) / (fc - fb)
        quadratic = fa / (fb - fc) * (fc / (fb - fa) - (c - a) / (b - a) * fb / (fc - fa))
        share = np.where((phi * phi < xi) & ((1 - phi) ** 2 < 1 - xi), quadratic, 0.5)
    low[rows], high[rows] = np.minimum(a, b), np.maximum(a, b)
    return low, high


@np.errstate(all="ignore")
def ladder(
    f: Callable[[Floats, B], Floats], rungs: Sequence[float], data: B, size: int, absolute: float
) -> tuple[Floats, Floats]:
    """The same, when all that is known is a list of increasing arguments to try, from the middle outwards.

    A crossing beyond the last rung gives (inf, inf), and one before the first gives (-inf, -inf).
    """
    middle = len(rungs) // 2
    first = np.broadcast_to(f(np.full(size, rungs[middle]), data), size)
    low, high = np.full(size, -np.inf), np.full(size, np.inf)
    f_low, f_high = np.full(size, np.nan), np.full(size, np.nan)
    for going_up, path in ((True, rungs[middle:]), (False, rungs[middle::-1])):
        rows = np.flatnonzero(first <= 0 if going_up else first > 0)
        value = first[rows]
        for index, rung in enumerate(path):
            if index and rows.size:
                value = np.broadcast_to(f(np.full(rows.size, rung), take(data, rows)), rows.size)
            under, over = value <= 0, value > 0
            low[rows[under]], f_low[rows[under]] = rung, value[under]
            high[rows[over]], f_high[rows[over]] = rung, value[over]
            low[rows[np.isnan(value)]] = high[rows[np.isnan(value)]] = np.nan
            onward = under if going_up else over
            rows, value = rows[onward], value[onward]
        low[rows] = high[rows] = np.inf if going_up else -np.inf
    low[np.isnan(first)] = high[np.isnan(first)] = np.nan
    rows = np.flatnonzero(np.isfinite(low))
    bracket = [array[rows] for array in (low, high, f_low, f_high)]
    low[rows], high[rows] = crossing(f, bracket, take(data, rows), absolute)
    return low, high
