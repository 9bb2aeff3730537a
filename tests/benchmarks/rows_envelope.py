"""The lower envelope against scipy's beta quantile, which gives the same value until its tail underflows."""

from functools import partial

import numpy as np
from scipy.stats import beta
from timing import (
    AS_LONG,
    ENVELOPE,
    Row,
    timed,
)

import pacregistry

POINTS, DELTA, LIMIT = 10_000, 0.05, 10


def _points(n, largest_kl):
    random = np.random.default_rng(0)
    return random.integers(0, n // 2, POINTS), random.uniform(0, largest_kl, POINTS)


def _scipy(n):
    errors, kl = _points(n, 30)
    level = -np.expm1(np.log1p(-DELTA) / np.floor(np.exp(kl)))
    return timed(lambda: beta.isf(level, errors + 1, n - errors))


def _values(n, largest_kl):
    (errors, kl), (theirs, expected) = _points(n, largest_kl), _scipy(n)
    ours, values = timed(lambda: pacregistry.lower_envelope(errors / n, kl=kl, n=n, delta=DELTA))
    if largest_kl == 30:
        np.testing.assert_allclose(values, expected, rtol=1e-9)
    assert ours < LIMIT * theirs
    return ours / theirs


def _masses(n):
    r = np.linspace(0, 0.5, POINTS)
    return timed(lambda: pacregistry.lower_envelope_log_q_bar(r, 0.015, n=n, delta=DELTA))[0] / _scipy(n)[0]


def rows():
    baseline = "scipy's beta quantile"
    for n in (1000, 60_000):
        work = f"{POINTS:,} values, n = {n:,}, KL up to 30"
        yield Row(ENVELOPE, work, partial(_values, n, 30), AS_LONG, baseline)
        yield Row(ENVELOPE, "the same, KL up to n", partial(_values, n, n), AS_LONG, baseline)
        yield Row(ENVELOPE, f"{POINTS:,} values of Q-bar, n = {n:,}", partial(_masses, n), AS_LONG, baseline)
