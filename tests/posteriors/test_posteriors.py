import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize_scalar
from scipy.special import softmax

import pacregistry
from pacregistry import Bound, Categorical, RiskPrior, optimal_posterior
from pacregistry.testing import strategies
from support import MNIST, every_bound, refused, rows, setting

SLACK = 1 + 1e-9
# Formulas made up to exercise a solver need not be valid bounds.
ASSUMED = MNIST | {"assume": True}


def best(problem, risks, log_weights):
    return optimal_posterior(
        problem.bound, RiskPrior(risks, log_weights=log_weights), **problem.setting
    ).value


def bound_of(bound, prior, log_weights, **given):
    posterior = Categorical(log_weights=log_weights)
    risk = min(np.exp(posterior.log_weights) @ prior.risks, prior.risks.max())
    pair = posterior, Categorical(log_weights=prior.log_weights)
    return pacregistry.certify(bound, risk, divergence=pair, **given).value


def test_reference_priors():
    for row in rows("finite_priors.json"):
        prior = RiskPrior(row["risks"], log_weights=row["log_weights"])
        assert (
            row["minimum"]
            <= optimal_posterior(row["bound"], prior, **setting(row)).value
            <= row["minimum"] * SLACK
        )


def test_the_papers_example():
    two, one = (optimal_posterior("catoni:lam=0.01", r, n=500, delta=0.05).value for r in ([0, 0.5], [0.1]))
    assert (round(two, 3), round(one, 3)) == (0.062, 0.155)


def test_a_kinked_d_with_an_interior_optimum():
    bound = Bound("kinked", D="abs(t - 1)/2", b="x + d^2/4")
    found = optimal_posterior(bound, RiskPrior([0.5, 0, 0.2], [0.2, 0.2, 0.6]), **ASSUMED)
    assert found.value == pytest.approx(0.12, rel=1e-9)
    assert found.weights == pytest.approx([0, 0.6, 0.4], abs=1e-5)


@every_bound
@given(data=st.data())
def test_theorem_1(name, data):
    problem, prior = data.draw(strategies.problems(name)), data.draw(strategies.risk_priors(name))
    found = optimal_posterior(problem.bound, prior, **problem.setting)
    assert bound_of(problem.bound, prior, found.log_weights, **problem.setting) == pytest.approx(
        found.value, rel=1e-9
    )

    order = np.array(data.draw(st.permutations(range(2 * len(prior)))))
    halves = np.append(prior.log_weights + math.log(0.25), prior.log_weights + math.log(0.75))
    assert best(problem, np.tile(prior.risks, 2)[order], halves[order]) == pytest.approx(
        found.value, rel=1e-9
    )

    noise = np.array(data.draw(st.lists(st.floats(-3, 3), min_size=len(prior), max_size=len(prior))))
    for other in (noise, found.log_weights + noise / 100, prior.log_weights + noise):
        assert found.value <= bound_of(problem.bound, prior, other, **problem.setting) * SLACK


@every_bound
@given(data=st.data(), share=st.floats(0, 1))
def test_the_corollaries(name, data, share):
    problem, prior = data.draw(strategies.problems(name)), data.draw(strategies.risk_priors(name))
    value, at = best(problem, prior.risks, prior.log_weights), problem.setting
    assert pacregistry.lower_limit(problem.bound, prior, **at) <= value
    assert np.all(
        pacregistry.log_q_bar(problem.bound, prior.risks, value, **at) <= prior.log_mass_below(prior.risks)
    )

    r = share * prior.risks.min()
    enough = pacregistry.requirement(problem.bound, r, value, sufficient=True, **at)
    if enough.status == "required" and -1e6 < enough.log_mass < 0:
        rest = math.log(-math.expm1(enough.log_mass))
        assert best(problem, [r, 1.0], [enough.log_mass, rest]) <= value * SLACK


@every_bound
@given(data=st.data(), q=st.floats(0, 1))
def test_two_point_priors_agree_with_b_min(name, data, q):
    problem, r = data.draw(strategies.problems(name)), data.draw(strategies.risks(name))
    found = optimal_posterior(problem.bound, RiskPrior([0, r], [1 - q, q]), **problem.setting).value
    assert found == pytest.approx(pacregistry.b_min(problem.bound, r, q, **problem.setting), rel=1e-9)


@pytest.mark.parametrize("D", ["t*log(t)", "t^2", "abs(t - 1)/2", "-log(t)", "max(t - 2, 0) + (t - 1)^2/50"])
def test_cvxpy_agrees(D):
    cp = pytest.importorskip("cvxpy")
    random = np.random.default_rng(3)
    risks, prior = random.uniform(0, 0.6, 7), random.dirichlet(np.full(7, 3))
    t = cp.Variable(7, nonneg=True)
    forms = {"t*log(t)": -cp.entr(t), "t^2": t**2, "abs(t - 1)/2": cp.abs(t - 1) / 2, "-log(t)": -cp.log(t)}
    d = prior @ forms.get(D, cp.pos(t - 2) + (t - 1) ** 2 / 50)
    expected = cp.Problem(cp.Minimize((prior * risks) @ t + cp.pos(d) ** 2 / 4), [prior @ t == 1]).solve()
    found = optimal_posterior(Bound("b", D=D, b="x + d^2/4"), RiskPrior(risks, prior), **ASSUMED)
    assert found.value == pytest.approx(expected, rel=1e-6)
    assert found.weights == pytest.approx(prior * t.value, abs=2e-3)
    assert 0.05 < found.weights.max() < 0.95


@pytest.mark.parametrize("weighted", [False, True])
def test_a_large_prior_against_a_direct_gibbs_search(weighted):
    random = np.random.default_rng(0)
    risks, logs = random.uniform(0.1, 0.5, 100_000), random.normal(size=100_000) * weighted
    prior = softmax(logs)

    def pinsker(log_beta):
        weights = softmax(logs - math.exp(log_beta) * risks)
        kl = weights @ np.log(np.maximum(weights, 1e-300) / prior)
        return weights @ risks + math.sqrt((kl + math.log(2 * math.sqrt(500) / 0.05)) / 1000)

    expected = minimize_scalar(pinsker, bounds=(0, 10), method="bounded").fun
    assert optimal_posterior(
        "pinsker", RiskPrior(risks, log_weights=logs), n=500, delta=0.05
    ).value == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("name", ["maurer", "renyi:alpha=2", "total-variation"])
def test_degenerate_priors(name):
    for prior in (RiskPrior([0.2]), RiskPrior([0.2] * 3, [1, 2, 1]), RiskPrior([0.0, 0.2], [0, 1])):
        found = optimal_posterior(name, prior, n=1e9, delta=0.05)
        assert found.weights == pytest.approx(prior.weights, abs=0, rel=1e-12)
        assert found.value == pytest.approx(pacregistry.b_min(name, 0.2, 1, n=1e9, delta=0.05), rel=1e-9)


@pytest.mark.parametrize("name", ["catoni", "renyi"])
def test_an_open_fixed_parameter_is_covered_by_a_union_bound(name):
    prior, grid = RiskPrior(np.linspace(0.1, 0.4, 20)), pacregistry.parameter_grid(name, n=2000, delta=0.05)
    each = [optimal_posterior(bound, prior, n=2000, delta=0.05 / len(grid)).value for bound in grid]
    assert optimal_posterior(name, prior, n=2000, delta=0.05).value == pytest.approx(min(each), rel=1e-9)


def test_a_uniform_parameter_needs_no_union_bound():
    tuned, closed = (
        optimal_posterior(b, np.linspace(0.1, 0.4, 20), **MNIST) for b in ("thiemann", "quadratic")
    )
    assert tuned.value == pytest.approx(closed.value, rel=1e-9)


def test_a_uniform_parameter_in_d():
    bound = Bound(
        "b",
        D="((a - 2)^2 + 1)*t*log(t)",
        b="x + d/100",
        parameters=[pacregistry.Parameter("a", 0, 5, kind="uniform")],
    )
    found = optimal_posterior(bound, [0.1, 0.11], **ASSUMED)
    assert found.value == pytest.approx(0.1 - math.log((1 + math.exp(-1)) / 2) / 100, rel=1e-9)
    assert found.parameters["a"] == pytest.approx(2, abs=1e-4)


def test_risks_above_the_largest_loss():
    with refused("risks[1] = 3.1", "[0, 1]"):
        optimal_posterior("maurer", RiskPrior([0.1, 3.1]), **MNIST)
