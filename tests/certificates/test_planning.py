import math

import pytest

from pacregistry import certify, max_divergence, max_risk, mc_sample_size, sample_size
from support import refused


def test_catoni_in_closed_form():
    cost = 100 + math.log(20)
    assert sample_size("catoni", 0.05, 0.1, kl=100, delta=0.05).n == math.ceil(cost / (2 * 0.05**2))
    assert max_risk("catoni", 0.1, kl=100, n=10**5, delta=0.05).value == pytest.approx(
        0.1 - math.sqrt(cost / 2e5)
    )
    assert max_divergence("catoni", 0.05, 0.1, n=10**4, delta=0.05).value == pytest.approx(50 - math.log(20))


@pytest.mark.parametrize(
    ("name", "argument"),
    [("maurer", "kl"), ("catoni", "kl"), ("renyi:alpha=1.1", "renyi"), ("total-variation", "divergence")],
)
def test_each_plan_just_reaches_its_target(name, argument):
    known = {
        "risk": 0.05,
        "n": 50_000,
        argument: 0.01,
        "mc_samples": 10**5,
        "mc_delta": 0.01,
        "delta": 0.04,
        "choices": 3,
    }
    for solver, unknown in (
        (sample_size, "n"),
        (max_risk, "risk"),
        (max_divergence, argument),
        (mc_sample_size, "mc_samples"),
    ):
        others = {key: value for key, value in known.items() if key != unknown}
        plan = solver(name, target=0.1, **others)
        past = plan.value - 1 if isinstance(plan.value, int) else plan.value * (1 + 1e-8)
        at, beyond = (certify(plan.bound, **others, **{unknown: value}).value for value in (plan.value, past))
        assert (plan.quantity, plan.status) == (unknown, "reachable")
        assert at <= 0.1 < beyond


def test_unreachable():
    plan = sample_size("maurer", [0.05, 0.2], 0.1, kl=1, delta=0.05)
    assert list(plan.status) == ["reachable", "unreachable"]
    assert plan.n[1] == math.inf
    assert max_divergence("maurer", 0.2, 0.1, n=100, delta=0.05).status == "unreachable"
    assert max_divergence("maurer", 0.2, 1, n=100, delta=0.05).value == math.inf


def test_a_number_for_a_d_that_changes_with_n():
    with refused("changes with n"):
        sample_size("zcp", 0.1, 0.2, divergence=1, delta=0.05)
    assert sample_size("zcp", 0.1, 0.2, divergence=([1, 0], [1, 1]), delta=0.05).status == "reachable"


def test_a_huge_maximum_divergence_is_still_finite():
    kl = 0.1 * math.log(0.1 / 0.2) + 0.9 * math.log(0.9 / 0.8)
    assert max_divergence("maurer", 0.1, 0.2, n=1.7e308, delta=0.05).value == pytest.approx(1.7e308 * kl)


@pytest.mark.parametrize(
    ("name", "target"), [("chi-square", 0.2), ("renyi:alpha=2", 0.3), ("renyi:alpha=9", 0.9)]
)
def test_the_largest_float_is_not_mistaken_for_a_small_divergence(name, target):
    plan = max_divergence(name, 0.1, target, n=1000, delta=0.05)
    assert certify(name, 0.1, renyi=plan.value, n=1000, delta=0.05).value == pytest.approx(target)
