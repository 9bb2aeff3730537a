"""The coin-betting bound, in its dual form.

With C = (KL + log(c_n/delta))/n, any levels nu_h >= 1 give a valid bound:

    sum_h rho_h nu_h - exp(H),    H = sum_h rho_h mean_i log(nu_h - f_hi) - C.

It is least where the harmonic mean of each row's nu_h - f_hi is exp(H), or else nu_h = 1. Each pass over the
matrix replaces every row by two atoms that match it to second order at the current level. That small problem
is solved exactly, and gives the next levels. They converge quadratically, and at once for a 0-1 loss.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

FloatArray = NDArray[np.float64]

# Entries in one block of rows, so that its few temporaries stay in the processor's cache.
_BLOCK = 2**15
# The value is flat in the levels, so a step that gains this little leaves nothing that floats can show.
_SETTLED = 1e-13
# Five passes are usual. Stopping early would only loosen the bound.
_MOST_PASSES = 40
# A loss of 1 needs a level above 1.
_LOWEST_LEVEL = math.nextafter(1.0, 2.0)
# With H below this, the bound is 1 in floats.
_LEAST_LOG = -40.0


@dataclass(frozen=True)
class _TwoPointLaws:
    """For each row, mass `share` on its largest loss `top`, and the rest on `top - depth`.

    They have the row's means of 1/(level - loss) and of its square. `shrink` is the row's own mean of
    log(1 - loss/level).
    """

    level: FloatArray
    top: FloatArray
    share: FloatArray
    depth: FloatArray
    shrink: FloatArray

    def levels_for(self, harmonic: float) -> FloatArray:
        """Where each row's harmonic mean of level - loss is `harmonic`: the root of a quadratic."""
        linear, constant = harmonic - self.depth, harmonic * self.share * self.depth
        larger = (np.abs(linear) + np.sqrt(linear**2 + 4 * constant)) / 2
        level: FloatArray = self.top + np.where(linear >= 0, larger, constant / larger)
        return np.maximum(level, _LOWEST_LEVEL)

    def mean_log(self, level: FloatArray) -> FloatArray:
        """Each row's mean of log(level - loss), exact at `self.level`."""
        new, old = level - self.top, self.level - self.top
        rest = (1 - self.share) * np.log((new + self.depth) / (old + self.depth))
        mean: FloatArray = np.log(self.level) + self.shrink + self.share * np.log(new / old) + rest
        return mean


def _match(losses: FloatArray, top: FloatArray, level: FloatArray) -> _TwoPointLaws:
    """One pass over the matrix. Every sum has terms of one sign, so nothing cancels."""
    sums = np.empty((4, len(losses)))
    step = max(1, _BLOCK // losses.shape[1])
    for start in range(0, len(losses), step):
        rows = slice(start, start + step)
        block = losses[rows]
        inverse = 1 / (level[rows, None] - block)
        fall = (top[rows, None] - block) * inverse
        sums[:3, rows] = fall.sum(axis=1), np.vecdot(fall, fall), np.vecdot(fall, inverse)
        sums[3, rows] = np.log1p(np.multiply(block, inverse, out=inverse), out=inverse).sum(axis=1)
    first, second, mixed, logs = sums / losses.shape[1]
    varies = (second > 0) & (mixed > 0)
    rest = np.divide(first**2, second, out=np.zeros_like(first), where=varies)
    depth = np.divide(second, mixed, out=np.zeros_like(first), where=varies)
    return _TwoPointLaws(level, top, 1 - rest, depth, -logs)


def _value(atoms: _TwoPointLaws, weights: FloatArray, budget: float) -> float:
    """The bound at these levels, as N (1 - exp(H - log N)) with N their mean, which does not cancel."""
    mean = weights @ atoms.level
    spread = (atoms.level - mean) / mean
    return float(-mean * np.expm1(weights @ (np.log1p(spread) - spread + atoms.shrink) - budget))


def _best_levels(atoms: _TwoPointLaws, weights: FloatArray, budget: float) -> FloatArray:
    from scipy.optimize import brentq

    def surplus(log_harmonic: float) -> float:
        level = atoms.levels_for(math.exp(log_harmonic))
        return float(weights @ atoms.mean_log(level)) - budget - log_harmonic

    # The matrix's own surplus is below 1/harmonic - budget, so its root is below `high`.
    low = _LEAST_LOG
    high = max(math.log(2 / budget), low)
    if surplus(low) <= 0:
        return atoms.levels_for(math.exp(low))
    return atoms.levels_for(math.exp(high if surplus(high) >= 0 else brentq(surplus, low, high)))


def coin_betting(losses: FloatArray, weights: FloatArray, *, kl: float, n: int, delta: float) -> float:
    """The least value of the dual form, for a matrix of predictors by examples."""
    # c_n = sqrt(pi) Gamma(n + 1)/Gamma(n + 1/2) is Wallis's product, whose logarithm does not cancel.
    regret = -np.log1p(-0.5 / np.arange(1, n + 1)).sum()
    budget = (kl + regret - math.log(delta)) / n
    if math.isinf(budget):
        return 1.0
    top, level, best = losses.max(axis=1), np.full(len(losses), 2.0), math.inf
    previous = math.inf
    for _ in range(_MOST_PASSES):
        atoms = _match(losses, top, level)
        value = _value(atoms, weights, budget)
        best = min(best, value)
        if abs(previous - value) <= _SETTLED * value:
            break
        previous, level = value, _best_levels(atoms, weights, budget)
    return min(best, 1.0)
