"""The exact upper confidence bound of a binomial proportion (Clopper and Pearson 1934).

With k errors in n, the bound p is the upper delta-quantile of Beta(a, b), where a = k + 1 and b = n - k.
scipy's incomplete beta function works with 1 - p, and for a small p errs by up to 1e-8 on either side. So the
quantile is found here by Newton's method, with the tail integrated by Gauss-Legendre quadrature in
s = logit(p) - log(a/b). In s the density is smooth and log-concave, and has its mode at 0.
"""

from functools import cache

import numpy as np

from pacregistry import margins
from pacregistry.arithmetic.batches import in_blocks
from pacregistry.evaluation.kl_inverse import kl_inverse
from pacregistry.hints import Floats, Reals

# Gauss-Legendre nodes. With these the quantile errs by at most 5e-14, for counts from 1 to 1e30.
_NODES = 72
# A tail is cut where its density has fallen by this many nats, which leaves out less than 1e-17 of it.
_TAIL_NATS = 40.0
# More than Newton's method needs from the starting point used. The loop stops once it has converged.
_NEWTON_STEPS = 12
# If a and b are both above this, the kl bound is within 1e-11 of the quantile, and the density is noisy.
_HUGE = 1e24
_BLOCK = 512


def _log_density(s: Floats, a: Floats, b: Floats) -> Floats:
    """Relative to the mode. Of the equal forms (s, a, b) and (-s, b, a), this uses the more accurate."""
    small, s = np.minimum(a, b), np.where(a < b, s, -s)
    return np.asarray(small * s - (a + b) * np.log1p(small / (a + b) * np.expm1(s)))


def _level_crossing(level: Reals, a: Floats, b: Floats) -> Floats:
    """An s > 0 at which the log density is just below `level`, to 1%, by bisection of log s."""
    # The narrowest density has a width of 1e-12, and the widest falls by one nat for each unit of s.
    low, high = np.full(a.shape, 1e-14), np.full(a.shape, 1e3)
    for _ in range(12):
        middle = np.sqrt(low * high)
        above = _log_density(middle, a, b) > level
        low, high = np.where(above, middle, low), np.where(above, high, middle)
    return high


@cache
def _quadrature_rule() -> tuple[Floats, Floats]:
    """Nodes on [0, 1], as a column, and their weights."""
    nodes, weights = np.polynomial.legendre.leggauss(_NODES)
    return (nodes[:, None] + 1) / 2, weights / 2


def _tail_over_density(start: Floats, end: Floats, a: Floats, b: Floats) -> Floats:
    """The integral of the density from `start` to `end`, divided by the density at `start`."""
    nodes, weights = _quadrature_rule()
    heights = np.exp(_log_density(start + (end - start) * nodes, a, b) - _log_density(start, a, b))
    return np.asarray((end - start) * (weights @ heights))


def _quantile(mass: Floats, a: Floats, b: Floats) -> Floats:
    """The s whose upper tail has probability `mass`, which is at most 1/2."""
    mode, log_mass = np.zeros(a.shape), np.log(mass)
    total = sum(
        _tail_over_density(mode, _level_crossing(-_TAIL_NATS, *side), *side) for side in ((a, b), (b, a))
    )
    # A log-concave tail holds less than its relative density, so this start is beyond the root. The tail's
    # logarithm is concave, so Newton's method approaches the root from that side without overshooting.
    s, end = _level_crossing(log_mass, a, b), _level_crossing(log_mass - _TAIL_NATS, a, b)
    for _ in range(_NEWTON_STEPS):
        ratio = _tail_over_density(s, end, a, b)
        step = ratio * (np.log(ratio / total) + _log_density(s, a, b) - log_mass)
        s = s + step
        if not np.any(np.abs(step) > margins.CERTIFICATE):
            break
    return s


@np.errstate(all="ignore")
def _upper_bounds(block: tuple[Floats, Floats, Floats]) -> Floats:
    errors, n, delta = np.broadcast_arrays(*block)
    a, b = errors + 1, np.maximum(n - errors, 1)
    # For delta above 1/2, solve for the lower tail, whose mass 1 - delta is exact in floats.
    upper = delta <= 0.5
    s = _quantile(np.where(upper, delta, 1 - delta), np.where(upper, a, b), np.where(upper, b, a))
    p = a / b / (a / b + np.exp(np.where(upper, -s, s)))
    if np.any(huge := np.minimum(a, b) > _HUGE):
        p = np.where(huge, kl_inverse(errors / n, -np.log(delta) / n), p)
    return np.where(errors >= n, 1.0, np.minimum(p * (1 + margins.SUMMATION), 1.0))


def binomial_upper(errors: Reals, n: Reals, delta: Reals) -> Floats:
    """The largest p with P(Binomial(n, p) <= errors) >= delta, rounded up."""
    counts, sizes, deltas = (np.asarray(value, dtype=float) for value in (errors, n, delta))
    return in_blocks(_upper_bounds, (counts, sizes, deltas), _BLOCK)
