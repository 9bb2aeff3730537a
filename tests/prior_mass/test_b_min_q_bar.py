import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pacregistry
from pacregistry import Bound, PacRegistryWarning, b_min, log_q_bar, q_bar, requirement
from pacregistry.testing import strategies
from support import KL, MNIST, K, every_bound, refused, rows, setting

# Formulas made up to exercise a solver need not be valid bounds.
pytestmark = pytest.mark.filterwarnings("ignore::pacregistry.validity.gate.RefutedBoundWarning")


def test_b_min_reference_rows():
    for row in rows("b_min.csv"):
        found = b_min(row["bound"], row["r"], log_mass=row["log_mass"], **setting(row))
        assert row["b_min"] * (1 - 1e-9) <= found <= row["b_min"], row


@pytest.mark.parametrize(("name", "safe"), [("log_q_bar", -1), ("log_sufficient_mass", 1)])
def test_mass_reference_rows(name, safe):
    for row in rows(f"{name}.csv"):
        found, true = (
            getattr(pacregistry, name)(row["bound"], row["r"], row["target"], **setting(row)),
            row[name],
        )
        if true in (0, -math.inf):
            assert found == true, row
        else:
            assert 0 <= safe * (found - true) <= 1e-9 * max(1, -true), row


def test_catoni_threshold():
    below, above = q_bar("catoni", [0.009714, 0.009715], 0.015, **MNIST)
    assert below == 0
    assert above == pytest.approx(5.37e-11, abs=5e-14)


def test_edges_match_closed_forms():
    def pinsker(x, d, n, delta):
        return x + math.sqrt((d + math.log(2 * math.sqrt(n) / delta)) / (2 * n))

    for n, delta in ((1, 0.5), (1e12, 1e-300)):
        found = b_min("pinsker", [0, 0.3, 0.3], [0.5, 0, 1], n=n, delta=delta)
        assert found == pytest.approx([pinsker(x, 0, n, delta) for x in (0, 0, 0.3)], rel=1e-9)
    found = b_min("pinsker", 0.3, log_mass=-1e9, n=1e12, delta=1e-300)
    assert found == pytest.approx(pinsker(0, 1e9, 1e12, 1e-300), rel=1e-9)


def test_linear_growth_jumps_at_zero_mass():
    bound, given = Bound("b", D="(sqrt(t) - 1)^2", b=f"x + sqrt({K}/2)"), {"n": 1000, "delta": 0.05}
    assert b_min(bound, 0.3, log_mass=[-1e6, -math.inf], **given) == pytest.approx([0.0676, 0.3598], abs=5e-5)
    assert requirement(bound, 0.3, 0.07, **given).status == "none"


def test_linear_growth_written_as_a_difference_of_larger_terms():
    bound, given = (
        Bound("js", D="t*log(t) - (t + 1)*log((t + 1)/2)", b="x + sqrt((d + 1)/n)"),
        {"n": 50, "delta": 0.05},
    )

    def at_zero_mass(w):
        d = (1 - w) * math.log(2) + w * math.log(w) - (w + 1) * math.log((w + 1) / 2)
        return w / 2 + math.sqrt((d + 1) / 50)

    limit = min(map(at_zero_mass, np.geomspace(1e-6, 1e-3, 3000)))
    assert b_min(bound, 0.5, log_mass=[-1e9, -1e14], **given) == pytest.approx([limit] * 2, rel=1e-9)
    assert requirement(bound, 0.5, 0.2185, **given).status == "none"
    assert pacregistry.divergence(bound, [1, 0], [0, 1]) == pytest.approx(2 * math.log(2), rel=1e-12)


def test_a_target_of_one_is_reached_only_by_a_capped_bound():
    statuses = [
        requirement(name, 1, 1, sufficient=True, n=148, delta=0.3).status
        for name in ("maurer", "catoni-2007:C=55")
    ]
    assert statuses == ["none", "unreachable"]


def test_statuses():
    found = requirement("mcallester", [0.001, 0.5, 0.5], [0.015, 0.015, 0.001], **MNIST)
    assert list(found.status) == ["none", "required", "unreachable"]
    assert (found.mass[0], found.mass[2]) == (0, 1)


def test_an_unbounded_loss_leaves_no_weight_on_other_risks():
    found = pacregistry.log_sufficient_mass("sub-gaussian:lam=1,variance=0.1", 0.2, 0.5, n=100, delta=0.05)
    assert found == pytest.approx(-(100 * (0.5 - 0.2 - 0.05) - math.log(20)), rel=1e-9)


@pytest.mark.parametrize("name", ["catoni", "renyi", "thiemann"])
@pytest.mark.parametrize("sufficient", [False, True])
def test_a_plan_holds_for_the_bound_it_returns(name, sufficient):
    question = {"r": 0.004 if sufficient else 0.02, "target": 0.015, "sufficient": sufficient, **MNIST}
    plan = requirement(name, **question)
    assert not plan.bound.parameters
    assert requirement(plan.bound, **question).log_mass == pytest.approx(plan.log_mass, rel=1e-9)


def test_underflow_warns_and_stays_safe():
    with pytest.warns(PacRegistryWarning, match="log_q_bar"):
        assert q_bar("maurer", 0.0165, 0.015, **MNIST) == 0
    with pytest.warns(PacRegistryWarning, match="log_sufficient_mass"):
        assert pacregistry.sufficient_mass("maurer", 0, 0.015, **MNIST) > 0


@every_bound
@given(data=st.data(), q=st.floats(1e-6, 1 - 1e-6), shares=st.lists(st.floats(0, 1), min_size=1, max_size=4))
def test_no_posterior_beats_b_min(name, data, q, shares):
    problem, r = data.draw(strategies.problems(name)), data.draw(strategies.risks(name))
    minimum = b_min(problem.bound, r, q, **problem.setting)
    for w in shares:
        pair = [1 - w, w], [1 - q, q]
        assert minimum <= pacregistry.certify(problem.bound, r * w, divergence=pair, **problem.setting).value


@every_bound
@given(data=st.data(), targets=st.lists(strategies.log_uniform(1e-4, 1), min_size=2, max_size=4))
def test_q_bar_grows_with_r_and_falls_with_the_target(name, data, targets):
    problem = data.draw(strategies.problems(name, max_delta=0.999))
    r = np.sort(data.draw(st.lists(strategies.risks(name), min_size=2, max_size=4)))
    logs = log_q_bar(problem.bound, r[:, None], np.sort(targets)[::-1], **problem.setting)
    for table in (logs, logs.T):
        assert np.all(table[1:] >= table[:-1] - 1e-9 * np.maximum(1, -table[:-1]))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"delta": 0}, ["delta = 0", "(0, 1)"]),
        ({"delta": 1}, ["delta = 1", "(0, 1)"]),
        ({"r": math.nan}, ["r = nan"]),
        ({"r": -0.1}, ["r = -0.1", "[0, 1]"]),
        ({"r": [0.5, 1.5]}, ["r[1] = 1.5"]),
        ({"n": 1}, ["n = 1", "at least 2", "mcallester"]),
        ({"n": 10.5}, ["n = 10.5", "whole"]),
        ({"q": 2}, ["q = 2"]),
        ({"q": None}, ["exactly one"]),
        ({"log_mass": -1}, ["exactly one"]),
        ({"q": None, "log_mass": 1}, ["log_mass = 1"]),
        ({"bound": "sub-gaussian"}, ["needs variance"]),
        ({"bound": Bound("falls", D=KL, b="1 - x + d")}, ["A1", "b(x = 0)", "assume=True"]),
    ],
)
def test_bad_input(change, words):
    with refused(*words):
        b_min(**{"bound": "mcallester", "r": 0.1, "q": 0.5, **MNIST} | change)
