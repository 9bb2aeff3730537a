import itertools
import math

import numpy as np
import pytest
import sympy
from scipy.stats import binom

import pacregistry
from pacregistry import Bound, Parameter, audit, coverage
from support import KL, E, K, refused


@pytest.mark.parametrize(
    ("D", "b"),
    [
        (KL, f"x + sqrt(x*{K}) + {K}/2"),
        (KL, f"x + 2*{E}"),
        ("(t - 1)^2", "x + sqrt(d/(4*n*delta))"),
        (KL, "klinv(x, log(1/delta)/n)"),
    ],
)
def test_invalid_formulas_get_a_counterexample_that_recomputes(D, b):
    bound = Bound("invalid", D=D, b=b)
    result = audit(bound)
    case, M = result.counterexample, result.counterexample.predictors
    assert not result.passed
    assert case.confirmed
    d = math.log(M) if D == KL else M - 1
    values = {"x": sympy.Rational(case.errors, case.n), "d": d, "n": case.n, "delta": case.delta}
    assert bound.b.subs(values).evalf() < case.true_risk
    failure = 1 - binom.sf(case.errors, case.n, case.true_risk) ** M
    assert case.delta < case.failure == pytest.approx(failure)


def test_passing_is_no_proof():
    result = audit(Bound("conjecture", D=KL, b=f"klinv(x, {E})"))
    assert result.passed
    assert result.worst.ratio == pytest.approx(1)
    assert "no proof" in repr(result)


def test_given_parameters_take_values_that_a_unit_loss_satisfies():
    assert audit("sub-gaussian:variance=1e-6").bound.settings == {"variance": 0.25}
    with refused("unit_loss_value"):
        audit(Bound("b", D=KL, b="x + v", parameters=[Parameter("v", 0, 1, kind="given")]))


def test_foongs_example():
    result = coverage("mcallester", [0.5], n=100, delta=0.05)
    assert result.failure_rate == pytest.approx(sum(math.comb(100, k) for k in range(31)) / 2**100)
    assert [rate.failure for rate in result.by_risk] == [1] * 31 + [0] * 70


@pytest.mark.parametrize("beta", [None, 6.0])
def test_coverage_against_enumeration_and_simulation(beta):
    risks, prior, n = np.array([0.45, 0.6, 0.5]), np.array([0.5, 0.2, 0.3]), 6
    chosen, failed = np.zeros(3), np.zeros(3)
    for errors in map(np.array, itertools.product(range(n + 1), repeat=3)):
        weights = np.eye(3)[errors.argmin()] if beta is None else prior * np.exp(-beta * errors / n)
        weights /= weights.sum()
        kl = sum(w * math.log(w / p) for w, p in zip(weights, prior, strict=True) if w)
        value = weights @ errors / n + 0.2 * (kl - math.log(0.9)) + 1 / (8 * n * 0.2)
        chance = binom.pmf(errors, n, risks).prod() * weights
        chosen, failed = chosen + chance, failed + chance * (value < weights @ risks)
    problem = {"n": n, "delta": 0.9, "posterior": "gibbs" if beta else "best", "beta": beta}
    exact, simulated = (coverage("catoni:lam=0.2", risks, prior, trials=m, **problem) for m in (None, 20_000))
    assert 0.01 < exact.failure_rate == pytest.approx(failed.sum())
    assert [rate.failure for rate in exact.by_predictor] == pytest.approx(failed / chosen)
    assert simulated.overall.low < failed.sum() < simulated.overall.high
    assert "95% interval" in repr(pacregistry.coverage_table(simulated))
