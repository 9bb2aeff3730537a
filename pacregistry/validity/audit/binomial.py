"""Binomial probabilities in floating point, for a predictor that errs with probability p on n examples.

The event of interest is a window of error counts that ends at k, and not the whole lower tail. Its
probability is a lower bound on the tail's. A window is short enough to confirm that the bound fails at every
count in it, so a counterexample need not assume that b increases in x.
"""

import math

import numpy as np

from pacregistry.atoms.kl import on_floats as kl
from pacregistry.hints import Floats

WINDOW = 256
"""The number of counts in a window. Up to n = 1e4 they hold nearly all the tail, and confirm in 30 ms."""

# From this m on, two terms of Stirling's series for log m! are accurate to 1e-12. Below it, a table is used.
_SERIES_FROM = 64
_STIRLING_ERRORS = [0.0] + [
    math.lgamma(m + 1) - m * math.log(m) + m - math.log(2 * math.pi * m) / 2 for m in range(1, _SERIES_FROM)
]


def _stirling_error(m: Floats) -> Floats:
    tabulated = np.take(_STIRLING_ERRORS, np.minimum(m, _SERIES_FROM - 1).astype(int))
    return np.where(m < _SERIES_FROM, tabulated, 1 / (12 * m) - 1 / (360 * m**3))


def _log_pmf(k: Floats, n: Floats, p: Floats) -> Floats:
    """log P(errors = k), in saddle-point form. A difference of log-gammas would cancel at n = 1e15."""
    x = k / n
    factor = _stirling_error(n) - _stirling_error(k) - _stirling_error(n - k)
    factor -= np.log(2 * np.pi * k * (1 - x)) / 2
    return np.where(k > 0, factor, 0.0) - n * kl(x, p)


def log_window(k: Floats, n: Floats, p: Floats) -> Floats:
    """log P(k - WINDOW < errors <= k), for one-dimensional arrays."""
    counts = np.maximum(k[:, None] - np.arange(WINDOW - 1), 0)
    ratios = counts / (n[:, None] - counts + 1) * ((1 - p) / p)[:, None]
    below: Floats = np.cumprod(ratios, axis=1).sum(axis=1)
    return _log_pmf(k, n, p) + np.log1p(below)


def log_window_upper_bound(k: Floats, n: Floats, p: Floats) -> Floats:
    """A cheap upper bound on `log_window` for p >= k/n: the smaller of a geometric series and Chernoff's."""
    ratio = k * (1 - p) / ((n - k + 1) * p)
    series = (1 - ratio ** np.minimum(k + 1, WINDOW)) / (1 - ratio)
    return np.fmin(_log_pmf(k, n, p) + np.log(series), -n * kl(k / n, p))


def log_at_least_one(log_probability: Floats, log_count: Floats) -> Floats:
    """log(1 - (1 - F)^M): the log probability that any of M independent events of probability F occurs."""
    # For u below exp(-40), both -log(1 - u) and 1 - exp(-u) equal u to within rounding.
    log_hazard = np.where(log_probability < -40, log_probability, np.log(-np.log1p(-np.exp(log_probability))))
    log_rate = log_count + log_hazard
    return np.where(log_rate < -40, log_rate, np.log(-np.expm1(-np.exp(log_rate))))
