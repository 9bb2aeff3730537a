"""The coin-betting bound, computed by minimising its dual form.

Let rho_h be the posterior weight of predictor h, and f_hi its loss on example i. With the complexity term
C = (KL + log(c_n/delta))/n, any dual variables nu_h >= 1, here called levels, give a valid bound:

    sum_h rho_h nu_h - exp(H),    H = sum_h rho_h mean_i log(nu_h - f_hi) - C.

At the minimum, either the harmonic mean over i of nu_h - f_hi equals exp(H), or nu_h = 1. Each pass over the
loss matrix replaces every row by a two-point distribution that matches it to second order at the current
level. That small problem is solved exactly, and gives the next levels. They converge quadratically, and in
one step for a 0-1 loss.
"""

import math
from dataclasses import dataclass

import numpy as np

from pacregistry.hints import Floats

# Entries in one block of rows, so that its few temporaries stay in the processor's cache.
_BLOCK = 2**15
# The bound is flat near its minimum, so after a relative change this small only rounding error remains.
_TOLERANCE = 1e-13
# Five passes are usual. Stopping early would only loosen the bound.
_MAX_PASSES = 40
# A loss of 1 needs a level above 1.
_MIN_LEVEL = math.nextafter(1.0, 2.0)
# With H below this, the bound rounds to 1.
_MIN_LOG_HARMONIC = -40.0


@dataclass(frozen=True)
class _TwoPointRows:
    """For each row, probability `mass` on its largest loss `top`, and the rest on `top - gap`.

    This distribution has the same means of 1/(level - loss) and of its square as the row. `mean_log_ratio` is
    the row's own mean of log(1 - loss/level).
    """

    level: Floats
    top: Floats
    mass: Floats
    gap: Floats
    mean_log_ratio: Floats

    def levels_for(self, harmonic: float) -> Floats:
        """For each row, the level at which level - loss has this harmonic mean. It solves a quadratic."""
        linear, constant = harmonic - self.gap, harmonic * self.mass * self.gap
        larger = (np.abs(linear) + np.sqrt(linear**2 + 4 * constant)) / 2
        level: Floats = self.top + np.where(linear >= 0, larger, constant / larger)
        return np.maximum(level, _MIN_LEVEL)

    def mean_log(self, level: Floats) -> Floats:
        """Each row's mean of log(level - loss), exact at `self.level`."""
        new, old = level - self.top, self.level - self.top
        rest = (1 - self.mass) * np.log((new + self.gap) / (old + self.gap))
        mean: Floats = np.log(self.level) + self.mean_log_ratio + self.mass * np.log(new / old) + rest
        return mean


def _fit_two_point_rows(losses: Floats, top: Floats, level: Floats) -> _TwoPointRows:
    """One pass over the matrix. Every sum has terms of one sign, so nothing cancels."""
    sums = np.empty((4, len(losses)))
    step = max(1, _BLOCK // losses.shape[1])
    for start in range(0, len(losses), step):
        rows = slice(start, start + step)
        block = losses[rows]
        inverse = 1 / (level[rows, None] - block)
        ratio = (top[rows, None] - block) * inverse
        sums[:3, rows] = ratio.sum(axis=1), np.vecdot(ratio, ratio), np.vecdot(ratio, inverse)
        sums[3, rows] = np.log1p(np.multiply(block, inverse, out=inverse), out=inverse).sum(axis=1)
    first, second, mixed, logs = sums / losses.shape[1]
    varies = (second > 0) & (mixed > 0)
    rest = np.divide(first**2, second, out=np.zeros_like(first), where=varies)
    gap = np.divide(second, mixed, out=np.zeros_like(first), where=varies)
    return _TwoPointRows(level, top, 1 - rest, gap, -logs)


def _dual_value(rows: _TwoPointRows, weights: Floats, complexity: float) -> float:
    """The bound at these levels, as N (1 - exp(H - log N)) with N their mean, which does not cancel."""
    mean = weights @ rows.level
    spread = (rows.level - mean) / mean
    return float(-mean * np.expm1(weights @ (np.log1p(spread) - spread + rows.mean_log_ratio) - complexity))


def _best_levels(rows: _TwoPointRows, weights: Floats, complexity: float) -> Floats:
    from scipy.optimize import brentq

    def residual(log_harmonic: float) -> float:
        level = rows.levels_for(math.exp(log_harmonic))
        return float(weights @ rows.mean_log(level)) - complexity - log_harmonic

    # For the true rows, the residual is below 1/harmonic - complexity, so its root is below `high`.
    low = _MIN_LOG_HARMONIC
    high = max(math.log(2 / complexity), low)
    if residual(low) <= 0:
        return rows.levels_for(math.exp(low))
    return rows.levels_for(math.exp(high if residual(high) >= 0 else brentq(residual, low, high)))


def coin_betting(losses: Floats, weights: Floats, *, kl: float, n: int, delta: float) -> float:
    """The minimum of the dual form. `losses` has a row for each predictor, and `weights` is the posterior."""
    # c_n = sqrt(pi) Gamma(n + 1)/Gamma(n + 1/2) is Wallis's product, whose logarithm does not cancel.
    regret = -np.log1p(-0.5 / np.arange(1, n + 1)).sum()
    complexity = (kl + regret - math.log(delta)) / n
    if math.isinf(complexity):
        return 1.0
    top, level = losses.max(axis=1), np.full(len(losses), 2.0)
    best = previous = math.inf
    for _ in range(_MAX_PASSES):
        rows = _fit_two_point_rows(losses, top, level)
        value = _dual_value(rows, weights, complexity)
        best = min(best, value)
        if abs(previous - value) <= _TOLERANCE * value:
            break
        previous, level = value, _best_levels(rows, weights, complexity)
    return min(best, 1.0)
