"""Vectorised minimisation over a range of whole numbers, by a pattern search or by branch and bound."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from pacregistry.arithmetic.batches import take
from pacregistry.hints import Floats

B = TypeVar("B")

MAX_ENUMERATED = 64
"""Trying this many values costs about as much as a grid search refined by Brent's method."""


def is_enumerated(first: Floats | float, last: Floats | float) -> bool:
    """Whether `descend` tries every value from `first` to `last`, at every point."""
    return bool(np.all(last - first < MAX_ENUMERATED))


@np.errstate(all="ignore")
def descend(
    f: Callable[[Floats, B], Floats], start: Floats, first: Floats, last: Floats, data: B
) -> tuple[Floats, Floats]:
    """A whole k in [first, last] and f(k, data), for each point of a flat batch.

    If the range `is_enumerated`, k is the minimiser. Otherwise k moves from `start` by the best of the steps
    1, 2, 4, ... up or down, until none lowers f. So it ends at a local minimum, which is the minimum if f is
    unimodal. A NaN from f counts as infinite.
    """

    def best_of(trials: Floats, low: Floats, high: Floats, part: B) -> tuple[Floats, Floats]:
        trials = np.clip(trials, low, high)
        values = np.broadcast_to(f(trials, part), trials.shape)
        index = np.where(np.isnan(values), np.inf, values).argmin(axis=0), np.arange(low.size)
        return trials[index], values[index]

    if is_enumerated(first, last):
        return best_of(first + np.arange(np.max(last - first, initial=0) + 1)[:, None], first, last, data)
    k, minimum, rows = start.copy(), np.full(start.size, np.inf), np.arange(start.size)
    while rows.size:
        here = k[rows]
        steps = 2.0 ** np.arange(np.log2(np.nan_to_num(np.abs(here)).max() + 1) + 1)
        # The step 0 comes first, so that it wins a tie.
        trials = here + np.concatenate([[0.0], steps, -steps])[:, None]
        before = minimum[rows]
        k[rows], minimum[rows] = best_of(trials, *take((first, last, data), rows))
        rows = rows[(k[rows] != here) & (minimum[rows] < before)]
    return k, minimum


def lower_bound_on_minimum(
    f: Callable[[Floats, Floats, B], Floats], last: Floats, data: B, tolerance: float
) -> Floats:
    """The minimum over k = 0, ..., `last` for each point of a flat batch, by branch and bound.

    `f(low, high, data)` must be a lower bound for every k from low to high, and the value itself if the two
    are equal. The result is never above the minimum, and is within the relative `tolerance` of it.
    """
    rows, low, high = np.arange(last.size), np.zeros(last.size), last
    best = np.minimum(f(low, low, data), f(high, high, data))
    minimum = best.copy()
    while rows.size:
        bounds = f(low, high, take(data, rows))
        # The product is written so that an infinite `best` stays infinite.
        is_open = (low < high) & (bounds < best[rows] * (1 - tolerance * np.sign(best[rows])))
        np.minimum.at(minimum, rows[~is_open], bounds[~is_open])
        rows, low, high = rows[is_open], low[is_open], high[is_open]
        middle = np.floor((low + high) / 2)
        np.minimum.at(best, rows, f(middle, middle, take(data, rows)))
        rows, low, high = np.tile(rows, 2), np.append(low, middle + 1), np.append(middle, high)
    return minimum
