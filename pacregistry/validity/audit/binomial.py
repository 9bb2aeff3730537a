"""The probability that one of M independent predictors makes about k errors, in floats.

The event is always a window of counts that ends at k. That gives a lower limit on the tail, and lets b be
confirmed at each count in it, so that nothing rests on b growing with x.
"""

import math

import numpy as np

from pacregistry.atoms.kl import on_floats as kl
from pacregistry.hints import Floats

WINDOW = 256
"""The most counts in an event. Up to n = 1e4 they hold nearly all of the tail, and cost 30 ms to confirm."""

# From here on, two terms of Stirling's series are right to 1e-12.
_SERIES_FROM = 64
_STIRLING_ERRORS = np.array(
    [0.0]
    + [
        math.lgamma(m + 1) - m * math.log(m) + m - math.log(2 * math.pi * m) / 2
        for m in range(1, _SERIES_FROM)
    ]
)


def _stirling_error(m: Floats) -> Floats:
    listed = _STIRLING_ERRORS[np.minimum(m, _SERIES_FROM - 1).astype(int)]
    return np.where(m < _SERIES_FROM, listed, 1 / (12 * m) - 1 / (360 * m**3))


def _log_term(k: Floats, n: Floats, p: Floats) -> Floats:
    """log P(exactly k errors). Through kl it stays accurate at n = 1e15, where log-gammas would cancel."""
    x = k / n
    factor = _stirling_error(n) - _stirling_error(k) - _stirling_error(n - k)
    factor -= np.log(2 * np.pi * k * (1 - x)) / 2
    return np.where(k > 0, factor, 0.0) - n * kl(x, p)


def log_window_roughly(k: Floats, n: Floats, p: Floats) -> Floats:
    """A cheap upper limit on `log_window`, for p >= k/n: the lesser of a geometric series and Chernoff's."""
    ratio = k * (1 - p) / ((n - k + 1) * p)
    series = (1 - ratio ** np.minimum(k + 1, WINDOW)) / (1 - ratio)
    return np.fmin(_log_term(k, n, p) + np.log(series), -n * kl(k / n, p))


def log_window(k: Floats, n: Floats, p: Floats) -> Floats:
    """log P(k - WINDOW < errors <= k), for flat arrays."""
    counts = np.maximum(k[:, None] - np.arange(WINDOW - 1), 0)
    ratios = counts / (n[:, None] - counts + 1) * ((1 - p) / p)[:, None]
    below: Floats = np.cumprod(ratios, axis=1).sum(axis=1)
    return _log_term(k, n, p) + np.log1p(below)


def log_any(log_chance: Floats, log_count: Floats) -> Floats:
    """log(1 - (1 - F)^M), from log F and log M."""
    # Below exp(-40), -log(1 - u) and 1 - exp(-u) are u to within rounding.
    log_rate = log_count + np.where(log_chance < -40, log_chance, np.log(-np.log1p(-np.exp(log_chance))))
    return np.where(log_rate < -40, log_rate, np.log(-np.expm1(-np.exp(log_rate))))
