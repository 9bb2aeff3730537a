"""Accuracy and the safe side, from n = 1 to 1e12, delta to 1e-300, r to 1e-12 and log mass to -1e9."""

import math
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

import oracle
import pacregistry
from pacregistry.testing import strategies
from support import ROOT

sys.path.append(str(ROOT / "plugins" / "pacregistry-hellinger"))
from pacregistry_hellinger import BOUND as HELLINGER

forms = pytest.mark.parametrize(
    "bound", [*map(pacregistry.get, oracle.NAMES), HELLINGER], ids=lambda b: b.name
)


@forms
@given(data=st.data(), r=strategies.risks("maurer"), log_mass=strategies.log_masses())
def test_b_min(bound, data, r, log_mass):
    problem = data.draw(strategies.problems(bound, max_delta=0.999))
    true = oracle.two_atoms(problem.bound, 0, r, log_mass, **problem.setting)
    found = pacregistry.b_min(problem.bound, r, log_mass=log_mass, **problem.setting)
    assert true * (1 - 1e-9) <= found <= true


@forms
@pytest.mark.parametrize("sufficient", [False, True])
@given(
    data=st.data(), r=strategies.risks("maurer"), log_mass=strategies.log_masses(), tilt=st.floats(0.9, 1.1)
)
def test_masses(bound, sufficient, data, r, log_mass, tilt):
    problem = data.draw(strategies.problems(bound, max_delta=0.999))

    def true_b_min(log_mass):
        return oracle.two_atoms(
            problem.bound, *((r, 1) if sufficient else (0, r)), log_mass, **problem.setting
        )

    target = float(true_b_min(log_mass)) * data.draw(st.sampled_from([1, tilt]))
    found = pacregistry.requirement(problem.bound, r, target, sufficient=sufficient, **problem.setting)
    low, high = oracle.arb(target) * (1 - 1e-12), oracle.arb(target) * (1 + 1e-12)
    step = 1e-9 * max(1, -found.log_mass)
    if found.status == "unreachable":
        assert true_b_min(0) > (low if sufficient else target)
    elif found.status == "none":
        assert min(true_b_min(-1e15), true_b_min(-math.inf)) <= (target if sufficient else high)
    elif sufficient:
        assert true_b_min(found.log_mass) <= target
        assert true_b_min(found.log_mass - step) >= low
    else:
        assert true_b_min(found.log_mass) >= target
        assert true_b_min(min(found.log_mass + step, 0)) <= high


@forms
@given(
    data=st.data(),
    r=strategies.risks("maurer"),
    log_mass=strategies.log_masses(-1e6).filter(lambda v: -math.inf < v < 0),
)
def test_optimal_posterior_on_two_points(bound, data, r, log_mass):
    problem = data.draw(strategies.problems(bound))
    low = r * data.draw(st.sampled_from([0, 0.5]))
    prior = pacregistry.RiskPrior([low, r], log_weights=[log_mass, math.log(-math.expm1(log_mass))])
    true = oracle.two_atoms(problem.bound, low, r, log_mass, **problem.setting)
    found = pacregistry.optimal_posterior(problem.bound, prior, **problem.setting).value
    assert float(true) <= found <= true * (1 + 1e-9)


def test_a_power_of_a_tiny_delta_stays_on_the_safe_side():
    bound, at = (
        pacregistry.get("alquier-guedj", alpha=636.8468614424495),
        {"n": 148, "delta": 1.185728925200446e-298},
    )
    true = oracle.two_atoms(bound, 1, 1, 0, **at)
    assert (
        pacregistry.requirement(bound, 1, float(true) * (1 - 1e-15), sufficient=True, **at).status
        == "unreachable"
    )
    assert pacregistry.certify(bound, [1.0] * 300, renyi=0, **at).value[0] >= true
