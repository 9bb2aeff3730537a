"""A prior with stochastically larger risks never gets a smaller bound, for every bound of the catalogue.

Each property also demands finite values and a strict case, which a NaN or a constant cannot give.
"""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pacregistry
from pacregistry import RiskPrior, get
from pacregistry.testing import conformance, strategies
from support import times

ACCURACY = 1e-7
# Here no bound is vacuous, so each must tell a better prior from a worse one.
EVERYDAY = {"n": 60_000, "delta": 0.035}
BETTER, WORSE = RiskPrior([0.1, 0.2, 0.5], [0.2, 0.3, 0.5]), RiskPrior([0.15, 0.2, 0.5], [0.1, 0.3, 0.6])

TUNABLE = [name for name in pacregistry.names() if any(p.kind != "given" for p in get(name).parameters)]
set_and_tuned = pytest.mark.parametrize(
    ("name", "tuned"),
    [pytest.param(name, False, id=f"{name}-set") for name in pacregistry.names()]
    + [pytest.param(name, True, id=f"{name}-tuned") for name in TUNABLE],
)


def left_open(bound, tuned):
    """The bound with its given parameters set, and its others too unless they are to be tuned."""
    family = bound.family
    kept = [p.name for p in family.parameters if p.kind == "given" or not tuned]
    return family.set(**{name: bound.settings[name] for name in kept})


def everyday(name, tuned):
    """The parameters are at their best for a typical outcome, or are left to be tuned."""
    bound = get(name)
    bound = bound.set(**{p.name: float(p.unit_loss_value) for p in bound.open_of_kind("given")})
    best = pacregistry.optimal_posterior(bound, BETTER, **EVERYDAY).parameters
    return bound if tuned else bound.set(**{p.name: best[p.name] for p in bound.parameters})


def require_order(low, high):
    low, high = np.asarray(low), np.asarray(high)
    assert not np.isnan([low, high]).any()
    assert np.all(low <= high + ACCURACY * np.abs(high))


def require_strict_order_on_two_point_priors(bound):
    """The risk matters only if so little mass is on 0 that the best posterior has weight on both risks."""
    along_r = pacregistry.b_min(bound, [0.05, 0.1, 0.3], log_mass=-1e5, **EVERYDAY)
    along_q = pacregistry.b_min(bound, 0.3, log_mass=[-0.1, -1.0, -4.0], **EVERYDAY)
    for values in (along_r, along_q):
        assert np.all((values > 0) & (values < 1)), values
        assert np.all(np.diff(values) > 0), values


@set_and_tuned
def test_b_min_rises_strictly_with_the_risk_and_its_mass(name, tuned):
    require_strict_order_on_two_point_priors(everyday(name, tuned))


@set_and_tuned
def test_a_worse_prior_gets_a_strictly_larger_certificate(name, tuned):
    bound = everyday(name, tuned)
    low, high = (pacregistry.optimal_posterior(bound, prior, **EVERYDAY).value for prior in (BETTER, WORSE))
    assert 0.1 < low < high < 1


@set_and_tuned
def test_ordered_priors_get_ordered_bounds(name, tuned):
    @settings(max_examples=max(settings().max_examples // 2, 1))
    @given(strategies.problems(name, max_n=1e8, min_delta=1e-12), strategies.ordered_priors(name, 4))
    def run(problem, priors):
        bound = left_open(problem.bound, tuned)
        for function in (pacregistry.optimal_posterior, pacregistry.lower_limit):
            require_order(*(float(function(bound, prior, **problem.setting)) for prior in priors))

    run()


@times(25)
@given(st.sampled_from(["maurer", "sub-gaussian"]).flatmap(strategies.ordered_priors))
def test_the_strategy_gives_two_different_priors_in_order(priors):
    points = np.concatenate([prior.risks for prior in priors])
    better, worse = (
        np.array([math.fsum(prior.weights[prior.risks <= point]) for point in points]) for prior in priors
    )
    assert np.all(better >= worse - 1e-12)
    assert np.max(better - worse) > 0.1


@pytest.mark.parametrize("value", [math.nan, 0.0, 0.3, 1.0, math.inf])
@pytest.mark.parametrize("name", ["maurer", "catoni"])
def test_a_b_min_that_is_nan_or_constant_fails(name, value, monkeypatch):
    def mutant(bound, r, *, log_mass, **_):
        return np.full(np.broadcast_shapes(np.shape(r), np.shape(log_mass)), value)

    monkeypatch.setattr(pacregistry, "b_min", mutant)
    monkeypatch.setattr(conformance, "b_min", mutant)
    with pytest.raises(AssertionError):
        require_strict_order_on_two_point_priors(get(name))
    for check in (conformance.check_stochastic_order, conformance.check_inversion):
        with pytest.raises(AssertionError, match="B_min must lie between"):
            check(get(name), 5)
