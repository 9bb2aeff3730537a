"""The binomial distribution function F(k; p), and its inverse in p, the Clopper-Pearson (1934) bound.

With k errors in n, F(k; p) is the mass that Beta(a, b) has above p, where a = k + 1 and b = n - k. scipy's
incomplete beta function underflows at 1e-308, and for a small p errs by up to 1e-8 on either side. So the
tail is integrated here by Gauss-Legendre quadrature in s = logit(p) - log(a/b), and inverted by Newton's
method, both on its logarithm. In s the density is smooth and log-concave, and has its mode at 0.
"""

from functools import cache

import numpy as np

from pacregistry import margins
from pacregistry.arithmetic.batches import in_blocks
from pacregistry.evaluation.kl_inverse import kl_inverse
from pacregistry.hints import Floats, Reals

# Gauss-Legendre nodes for a whole tail, and for a stretch over which the density changes by under one nat.
# With these the quantile errs by at most 5e-14, for counts from 1 to 1e30.
_TAIL_NODES, _STRETCH_NODES = 72, 8
# A tail is cut where its density has fallen by this many nats, which leaves out less than 1e-17 of it.
_TAIL_NATS = 40.0
# More than Newton's method needs from the starting point used. The loop stops once it has converged.
_NEWTON_STEPS = 12
# If a and b are both above this, the kl bound is within 1e-11 of the quantile, and the density is noisy.
_HUGE = 1e24
# From this s on, p rounds to 1 for counts up to 1e30, and exp(s) is still far from overflowing.
_LARGEST_S = 200.0
# Stirling's series in 1/z^2. From the z given on, its next term is below 1e-16.
_STIRLING, _STIRLING_FROM = (1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188, -691 / 360360), 12
# A first guess is good enough once its estimated tail is within this many nats of the mass.
_ROUGH_NATS = 0.01
_BLOCK = 1024


def _log_density(s: Floats, a: Floats, b: Floats) -> Floats:
    """Relative to the mode. Of the equal forms (s, a, b) and (-s, b, a), this uses the more accurate."""
    small, s = np.minimum(a, b), s * np.where(a < b, 1.0, -1.0)
    return np.asarray(small * s - (a + b) * np.log1p(small / (a + b) * np.expm1(s)))


def _distance_to_level(start: Reals, level: Reals, a: Floats, b: Floats) -> Floats:
    """How far beyond `start` >= 0 the log density is just below `level`, to 1%, by bisection of its log."""
    # The narrowest density has a width of 1e-12, and the widest falls by one nat for each unit of s.
    low, high = np.full(a.shape, 1e-14), np.full(a.shape, 1e3)
    for _ in range(12):
        middle = np.sqrt(low * high)
        above = _log_density(start + middle, a, b) > level
        low, high = np.where(above, middle, low), np.where(above, high, middle)
    return high


@cache
def _quadrature_rule(size: int) -> tuple[Floats, Floats]:
    """Nodes on [0, 1], as a column, and their weights."""
    nodes, weights = np.polynomial.legendre.leggauss(size)
    return (nodes[:, None] + 1) / 2, weights / 2


def _integral(start: Floats, width: Floats, size: int, a: Floats, b: Floats) -> Floats:
    """The integral of the density from `start` to `start + width`, divided by the density at `start`."""
    nodes, weights = _quadrature_rule(size)
    heights = np.exp(_log_density(start + width * nodes, a, b) - _log_density(start, a, b))
    return np.asarray(width * (weights @ heights))


def _mills_ratio(s: Floats, a: Floats, b: Floats) -> Floats:
    """The mass above s, divided by the density at s."""
    width = _distance_to_level(s, _log_density(s, a, b) - _TAIL_NATS, a, b)
    return _integral(s, width, _TAIL_NODES, a, b)


def _rough_mills_ratio(s: Floats, a: Floats, b: Floats) -> Floats:
    """An estimate from the log density's slope and curvature, as for a Gaussian. It errs by up to a fifth."""
    odds = a / b * np.exp(s)
    slope, curvature = a / (1 + odds) * np.expm1(s), (a + b) / (1 + odds) / (1 + 1 / odds)
    return np.asarray(2 / (slope + np.hypot(slope, np.sqrt(8 / np.pi * curvature))))


def _stirling_error(z: Floats) -> Floats:
    """log Gamma(z) minus Stirling's approximation of it."""
    from scipy.special import gammaln

    direct = gammaln(z) - (z - 0.5) * np.log(z) + z - np.log(2 * np.pi) / 2
    return np.where(z < _STIRLING_FROM, direct, np.polynomial.polynomial.polyval(z**-2, _STIRLING) / z)


def _log_total_mass(a: Floats, b: Floats) -> Floats:
    """The beta function over the density at the mode, with their large terms cancelled."""
    errors = _stirling_error(a) + _stirling_error(b) - _stirling_error(a + b)
    return np.asarray(np.log(2 * np.pi * (1 / a + 1 / b)) / 2 + errors)


def _first_guess(log_tail: Floats, a: Floats, b: Floats) -> Floats:
    """Newton's method with the rough Mills ratio."""
    # A log-concave tail holds less than its relative density, so this start is beyond the root. The tail's
    # logarithm is concave, so the steps approach the root from that side.
    s = _distance_to_level(0.0, log_tail - _log_total_mass(a, b), a, b)
    for _ in range(_NEWTON_STEPS):
        ratio = _rough_mills_ratio(s, a, b)
        excess = np.log(ratio) + _log_density(s, a, b) - log_tail
        # The estimate is poor below the mode, and no root is more than 0.4 below it.
        s = np.maximum(s + ratio * excess, 0)
        if not np.any((np.abs(excess) > _ROUGH_NATS) & (s > 0)):
            break
    return s


def _quantile(log_mass: Floats, a: Floats, b: Floats) -> Floats:
    """The s whose upper tail has the probability exp(log_mass), which is at most 1/2."""
    log_mass = np.maximum(log_mass, _log_density(np.full(a.shape, _LARGEST_S), a, b))
    log_tail = log_mass + _log_total_mass(a, b)
    s = guess = _first_guess(log_tail, a, b)
    # The whole tail is integrated once, and after that only the short stretch from the guess to s.
    whole, top = _mills_ratio(guess, a, b), _log_density(guess, a, b)
    for _ in range(_NEWTON_STEPS):
        tail = whole - _integral(guess, s - guess, _STRETCH_NODES, a, b)
        step = tail * np.exp(top - _log_density(s, a, b)) * (np.log(tail) + top - log_tail)
        s = s + step
        if not np.any(np.abs(step) > margins.CERTIFICATE):
            break
    return s


@np.errstate(all="ignore")
def _inverse(block: tuple[Floats, Floats, Floats]) -> Floats:
    errors, n, log_mass = np.broadcast_arrays(*block)
    a, b = errors + 1, np.maximum(n - errors, 1)
    # For a mass above 1/2, solve for the lower tail.
    upper = log_mass <= -np.log(2)
    log_tail = np.where(upper, log_mass, np.log(-np.expm1(log_mass)))
    s = _quantile(log_tail, np.where(upper, a, b), np.where(upper, b, a))
    p = a / b / (a / b + np.exp(np.where(upper, -s, s)))
    if np.any(huge := np.minimum(a, b) > _HUGE):
        p = np.where(huge, kl_inverse(errors / n, -log_mass / n), p)
    return np.asarray(p)


def _rounded_inverse(errors: Reals, n: Reals, log_mass: Reals, direction: int) -> Floats:
    counts, sizes, logs = (np.asarray(value, dtype=float) for value in (errors, n, log_mass))
    p = in_blocks(_inverse, (counts, sizes, logs), _BLOCK) * (1 + direction * margins.SUMMATION)
    return np.where(counts >= sizes, 1.0, np.minimum(p, 1.0))


def binomial_upper(errors: Reals, n: Reals, delta: Reals) -> Floats:
    """The largest p with F(errors; p) >= delta, rounded up."""
    return _rounded_inverse(errors, n, np.log(delta), 1)


def binomial_upper_rounded_down(errors: Reals, n: Reals, log_delta: Reals) -> Floats:
    """The same p rounded down, for a delta that may be too small for a float."""
    return _rounded_inverse(errors, n, log_delta, -1)


@np.errstate(all="ignore")
def _log_tails(block: tuple[Floats, Floats, Floats]) -> Floats:
    errors, n, p = np.broadcast_arrays(*block)
    a, b = errors + 1, n - errors
    # F falls as s grows, so this margin for the rounding of s lowers it.
    s = np.maximum(np.log(p / (1 - p) * b / a), -_LARGEST_S)
    s += margins.ROUNDING * (1 + np.abs(s))
    # Below the mode, integrate the lower tail.
    upper = s >= 0
    s, a, b = np.abs(s), np.where(upper, a, b), np.where(upper, b, a)
    log_tail = _log_density(s, a, b) + np.log(_mills_ratio(s, a, b)) - _log_total_mass(a, b)
    return np.where(upper, log_tail, np.log1p(-np.exp(log_tail)))


def log_binomial_cdf(errors: Floats, n: Floats, p: Floats) -> Floats:
    """log F(errors; p) for errors < n and p < 1, rounded down."""
    return in_blocks(_log_tails, (errors, n, p), _BLOCK) * (1 + margins.SUMMATION)
