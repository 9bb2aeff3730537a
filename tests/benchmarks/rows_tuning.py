"""Benchmarks of open parameters, of large priors for any D, and of searches that exclude cells."""

from functools import partial

import numpy as np
from baselines import DELTA, N
from scipy.special import logsumexp
from timing import (
    AS_LONG,
    MASSES,
    POSTERIORS,
    Row,
    timed,
)

import pacregistry
from pacregistry import Bound, Categorical, RiskPrior

SETTING = {"n": N, "delta": DELTA}


def open_against_set(name, **values):
    """The first value of r is just above the threshold, where the best posterior is no point mass."""
    r, bounds = np.linspace(0.0165, 0.5, 10_000), (name, pacregistry.get(name, **values))
    (tuned, least), (fixed, more) = (
        timed(partial(pacregistry.log_q_bar, bound, r, 0.015, **SETTING), 3) for bound in bounds
    )
    assert np.all(least <= more * (1 - 1e-9))
    assert np.all(more < 0)
    return tuned / fixed


def posterior_in_logsumexps(bound):
    risks = np.random.default_rng(0).beta(5, 15, 1_000_000)
    ours, found = timed(lambda: pacregistry.optimal_posterior(bound, RiskPrior(risks), **SETTING), 3)
    pair = Categorical(log_weights=found.log_weights), Categorical(np.ones(risks.size))
    delta = DELTA / len(pacregistry.parameter_grid(bound, **SETTING))
    again = pacregistry.certify(found.bound, found.weights @ risks, divergence=pair, n=N, delta=delta)
    np.testing.assert_allclose(found.value, again.value, rtol=1e-9)
    return ours / timed(lambda: logsumexp(risks), 20)[0]


def excluding_against_grid():
    """A cap that is never reached changes no value, but its kink calls for exclusion."""
    b = "x + sqrt((d + log(2*sqrt(n)/delta))/(2*n))"
    r, log_mass = np.linspace(0.01, 0.5, 1000), -np.geomspace(0.1, 300, 1000)
    (slow, capped), (quick, plain) = (
        timed(
            partial(pacregistry.b_min, Bound("typed", D="t*log(t)", b=text), r, log_mass=log_mass, **SETTING),
            3,
        )
        for text in (f"min(1, {b})", b)
    )
    np.testing.assert_allclose(capped, plain, rtol=1e-9)
    return slow / quick


def rows():
    for name, values in (("catoni", {"lam": 0.001}), ("renyi", {"alpha": 2})):
        work = f"`log_q_bar`, `{name}` with its parameter open"
        yield Row(MASSES, work, partial(open_against_set, name, **values), AS_LONG, "the parameter set")
    yield Row(MASSES, "`b_min` of a formula with a cap at 1", excluding_against_grid, AS_LONG, "no cap")
    for name in ("renyi", "total-variation", "zcp"):
        yield Row(
            POSTERIORS,
            f"`{name}`, 1e6 risks",
            partial(posterior_in_logsumexps, name),
            AS_LONG,
            "one `logsumexp`",
        )
