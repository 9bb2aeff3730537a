"""Vectorised root finding for a non-decreasing function, by Chandrupatla's bracketing method."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from pacregistry.arithmetic.batches import take
from pacregistry.hints import Floats, Reals

B = TypeVar("B")

# Two steps between neighbouring floats, which is as narrow as a bracket gets.
_NARROWEST = 4e-16
# Bisection alone narrows any bracket that the callers use, down to 1e-30, in about a hundred steps.
_MAX_STEPS = 400
# The first step is a secant step, kept this fraction of the bracket away from its ends, to make progress.
_FIRST_STEP_MARGIN = 0.02


@np.errstate(all="ignore")
def refine_root(
    f: Callable[[Floats, B], Floats],
    bracket: Sequence[Reals],
    data: B,
    absolute: float,
    relative: float = _NARROWEST,
) -> tuple[Floats, Floats]:
    """Narrow the bracket (low, high, f(low), f(high)), where f(low) <= 0 < f(high), to the given tolerances.

    Both ends are returned, so the caller can take the safe one. If f is 0 on an interval, the result brackets
    the upper end of that interval. A NaN from f gives NaN.
    """
    b, a, fb, fa = (np.array(array, dtype=float) for array in np.broadcast_arrays(*bracket))
    low, high = b.copy(), a.copy()
    rows = np.arange(a.size)
    fraction = np.where(
        np.isfinite(fa - fb), np.clip(fa / (fa - fb), _FIRST_STEP_MARGIN, 1 - _FIRST_STEP_MARGIN), 0.5
    )
    for _ in range(_MAX_STEPS):
        min_fraction = (relative * np.abs(a) + absolute) / np.abs(b - a)
        active = (min_fraction < 0.5) & ~np.isnan(fa)
        if not active.all():
            low[rows], high[rows] = np.minimum(a, b), np.maximum(a, b)
            low[rows[np.isnan(fa)]] = high[rows[np.isnan(fa)]] = np.nan
            keep = np.flatnonzero(active)
            rows, a, b, fa, fb, fraction, min_fraction = (
                array[keep] for array in (rows, a, b, fa, fb, fraction, min_fraction)
            )
            data = take(data, keep)
        if not rows.size:
            return low, high
        u = a + np.minimum(np.maximum(fraction, min_fraction), 1 - min_fraction) * (b - a)
        fu = f(u, data)
        same = (fu > 0) == (fa > 0)
        c, fc = np.where(same, a, b), np.where(same, fa, fb)
        b, fb = np.where(same, b, a), np.where(same, fb, fa)
        a, fa = u, fu
        # Inverse quadratic interpolation through a, b and c, where it is monotone between a and b.
        xi, phi = (a - b) / (c - b), (fa - fb) / (fc - fb)
        quadratic = fa / (fb - fc) * (fc / (fb - fa) - (c - a) / (b - a) * fb / (fc - fa))
        fraction = np.where((phi * phi < xi) & ((1 - phi) ** 2 < 1 - xi), quadratic, 0.5)
    low[rows], high[rows] = np.minimum(a, b), np.maximum(a, b)
    return low, high


@np.errstate(all="ignore")
def find_root(
    f: Callable[[Floats, B], Floats], trials: Sequence[float], data: B, size: int, absolute: float
) -> Floats:
    """The lower end from `refine_root`, after trying the increasing `trials` from the middle outwards.

    A root above the last trial gives inf, and one below the first gives -inf.
    """
    middle = len(trials) // 2
    first = np.broadcast_to(f(np.full(size, trials[middle]), data), size)
    low, high, f_low, f_high = (np.full(size, np.nan) for _ in range(4))
    for going_up, path in ((True, trials[middle:]), (False, trials[middle::-1])):
        rows = np.flatnonzero(first <= 0 if going_up else first > 0)
        value = first[rows]
        for index, trial in enumerate(path):
            if index and rows.size:
                value = np.broadcast_to(f(np.full(rows.size, trial), take(data, rows)), rows.size)
            under, over = value <= 0, value > 0
            low[rows[under]], f_low[rows[under]] = trial, value[under]
            high[rows[over]], f_high[rows[over]] = trial, value[over]
            low[rows[np.isnan(value)]] = np.nan
            onward = under if going_up else over
            rows, value = rows[onward], value[onward]
        low[rows] = np.inf if going_up else -np.inf
    rows = np.flatnonzero(np.isfinite(low))
    bracket = [array[rows] for array in (low, high, f_low, f_high)]
    low[rows], _ = refine_root(f, bracket, take(data, rows), absolute)
    return low
