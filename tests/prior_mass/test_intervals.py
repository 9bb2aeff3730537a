import math
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import oracle
import pacregistry
from pacregistry import Bound, PacRegistryWarning, b_min_interval, log_q_bar_interval
from pacregistry.prior_mass import intervals
from pacregistry.testing import strategies
from support import KL, MNIST, refused, rows, setting

SMALL = {"n": 1000, "delta": 0.05, "assume": True}
WELL = Bound("well", D=KL, b="x/10 + d/10000 + 1/(1+exp(300-d)) + 1/(1+exp(1000*(0.66-x)))")
STEPS = Bound(
    "steps", D=KL, b="x/10 + d/10000 + Piecewise((0,d<=300),(0.5,True)) + Piecewise((0,x<=0.64),(0.5,True))"
)


def assert_holds(found, value, rtol=1e-6):
    assert found.converged
    assert found.low <= value <= found.high
    assert found.low == found.high or found.high - found.low <= rtol * abs(value)


def with_set_parameters(name):
    return [row for row in rows(name) if not pacregistry.get(row["bound"]).parameters]


def test_b_min_reference_rows():
    for row in with_set_parameters("b_min.csv"):
        arguments = {"r": row["r"], "log_mass": row["log_mass"], "assume": True, **setting(row)}
        found = b_min_interval(row["bound"], **arguments)
        assert_holds(found, row["b_min"])
        assert_holds(found, pacregistry.b_min(row["bound"], **arguments))


def test_log_q_bar_reference_rows():
    for row in with_set_parameters("log_q_bar.csv"):
        arguments = {"r": row["r"], "target": row["target"], "assume": True, **setting(row)}
        found = log_q_bar_interval(row["bound"], **arguments)
        assert_holds(found, row["log_q_bar"])
        assert_holds(found, pacregistry.log_q_bar(row["bound"], **arguments))


@given(st.data(), st.sampled_from(oracle.NAMES), st.floats(1e-3, 1), strategies.log_masses(-1e6))
def test_the_oracle_lies_inside(data, name, r, log_mass):
    problem = data.draw(strategies.problems(name, max_delta=0.999))
    found = b_min_interval(problem.bound, r, log_mass=log_mass, **problem.setting, assume=True)
    assert_holds(found, float(oracle.two_atoms(problem.bound, 0, r, log_mass, **problem.setting)))


def window_ends():
    """The smallest x with d <= 300, and the d at x = 0.64, for r = 0.9 and log mass -1000."""
    from scipy.optimize import brentq

    def divergence(w):
        return (1 - w) * (math.log1p(-w) + 1000) + w * math.log(w)

    return 0.9 * brentq(lambda w: divergence(w) - 300, 0.5, 0.9, xtol=1e-15), divergence(0.64 / 0.9)


def test_a_minimum_between_two_jumps():
    left, divergence = window_ends()
    # The objective is convex between the jumps, and falls all the way, since its slope there is below 0.
    assert left < 0.64
    assert_holds(b_min_interval(STEPS, 0.9, log_mass=-1000, **SMALL), 0.064 + divergence / 10000)


def test_a_narrow_smooth_minimum():
    w = np.linspace(0.69, 0.74, 500_001)
    x, d = 0.9 * w, (1 - w) * (np.log1p(-w) + 1000) + w * np.log(w)
    minimum = np.min(x / 10 + d / 10000 + 1 / (1 + np.exp(300 - d)) + 1 / (1 + np.exp(1000 * (0.66 - x))))
    assert_holds(b_min_interval(WELL, 0.9, log_mass=-1000, **SMALL), minimum)


def test_the_mean_value_bound_does_not_cross_a_floor():
    """At the step d = 3 the objective drops, which its slope knows nothing of."""
    from scipy.optimize import brentq

    w = brentq(lambda w: (1 - w) * (math.log1p(-w) + 10) + w * math.log(w / -math.expm1(-10)) - 3, 0.1, 0.9)
    stairs = Bound("stairs", D=KL, b="x + Min(1, floor(d/3))")
    assert_holds(b_min_interval(stairs, 0.5, log_mass=-10, **SMALL), 0.5 * w)


@pytest.mark.parametrize("estimate", [-math.inf, -1e7, -897.3, -1e-9, 0.0])
def test_a_wrong_estimate_only_costs_time(monkeypatch, estimate):
    plan = pacregistry.requirement("maurer", 0.5, 0.015, **MNIST)
    object.__setattr__(plan, "log_mass", estimate)
    monkeypatch.setattr(intervals, "requirement", lambda *_, **__: plan)
    # So far past the threshold, Q-bar is Q_max to every digit.
    expected = math.log(2 * math.sqrt(60000) / 0.035) + 60000 * math.log1p(-0.015)
    assert_holds(log_q_bar_interval("maurer", 0.5, 0.015, **MNIST), expected)


def test_a_linear_divergence_needs_no_mass_past_the_threshold():
    """Moving all the weight costs d = 2, so any mass gives 0.02 + sqrt(2/1000), but none gives 0.32."""
    bound = Bound("linear", D="(sqrt(t) - 1)^2", b="x + 1/50 + sqrt(d/n)")
    assert_holds(log_q_bar_interval(bound, 0.3, 0.07, **SMALL), -math.inf)
    assert log_q_bar_interval(bound, 0.3, 0.06, **SMALL).low > -math.inf


def test_ties_at_a_cap_and_a_jump():
    capped = Bound("capped", D=KL, b="Min(3/10, x + d/10)")
    assert_holds(log_q_bar_interval(capped, 0.9, 0.3, **SMALL), -math.inf)
    assert_holds(log_q_bar_interval("maurer", 0.999, 1, n=1, delta=1e-9), -math.inf)
    assert_holds(b_min_interval(STEPS, 0.64, 1, **SMALL), 0.064)


@pytest.mark.parametrize(("D", "spent"), [(KL, 5), ("t^2", math.exp(5)), ("Abs(t - 1)/2", -math.expm1(-5))])
def test_a_jump_as_the_risk_leaves_zero(D, spent):
    """Only the posterior that is wholly on risk 0 escapes the first step."""
    bound = Bound("tenths", D=D, b="ceil(10*x)/10 + d/10000")
    assert_holds(b_min_interval(bound, 0.5, log_mass=-5, **SMALL), spent / 10000)


def test_an_infinite_divergence_at_the_best_posterior():
    bound = Bound("reverse", D="-log(t)", b="x + Min(1/4, d)")
    assert_holds(b_min_interval(bound, 0.9, log_mass=-5, **SMALL), 0.25)


def test_extreme_masses():
    assert_holds(b_min_interval("chi-square", 0.5, log_mass=-1e15, **SMALL), 0.5 + math.sqrt(1 / 200))
    # The posterior is all but the prior, and the minimum of x + sqrt(KL) is r q, to a relative O(q).
    assert_holds(b_min_interval(Bound("steep", D=KL, b="x + sqrt(d)"), 0.5, 1e-200, **SMALL), 0.5e-200)


def test_an_open_parameter_is_tuned_and_named():
    found = b_min_interval("catoni", 0, 0.5, **MNIST)
    assert_holds(found, math.sqrt(math.log(1 / 0.035) / 120000))
    assert found.bound.settings["lam"] == pytest.approx(
        1 / math.sqrt(8 * 60000 * math.log(1 / 0.035)), rel=1e-4
    )
    assert "for the tuned setting lam=" in repr(pickle.loads(pickle.dumps(found)))


def test_an_interval_that_stays_wide_says_so():
    """Both jumps are at w = 1/3, the one posterior that escapes them, and no ball can tell that it does."""
    b = "1 + Piecewise((0, x <= 1/3), (1, True)) + Piecewise((0, d <= 1/6), (1, True))"
    with pytest.warns(PacRegistryWarning, match="did not reach"):
        found = b_min_interval(Bound("needle", D="Abs(t - 1)/2", b=b), 1, 0.5, **SMALL)
    assert not found.converged
    assert found.low <= 1 <= found.high
    assert "wider than" in repr(found)


def test_rtol():
    bound, at = pacregistry.get("mcallester"), {"n": 100, "delta": 0.05}
    found = b_min_interval(bound, 0.2, log_mass=-2, rtol=1e-12, **at)
    assert_holds(found, float(oracle.two_atoms(bound, 0, 0.2, -2, **at)), 1e-12)
    for rtol in (0, 1, math.nan, [1e-3, 1e-4]):
        with refused("rtol"):
            b_min_interval(bound, 0.2, 0.5, rtol=rtol, **at)


def test_arrays_keep_their_labels():
    r, n = pd.Series([0.001, 0.5], ["a", "b"]), pd.Series([60000, 10], ["b", "a"])
    found = log_q_bar_interval("mcallester", r, 0.015, n=n, delta=0.035)
    assert found.low["a"] == found.high["a"] == 0
    assert found.low["b"] <= math.log(60000 / 0.035) - 2 * 59999 * 0.015**2 <= found.high["b"]


def test_a_bound_that_breaks_the_assumptions_is_refused():
    with refused("A1"):
        b_min_interval(Bound("falls", D=KL, b="1 - x + d"), 0.5, 0.5, n=10, delta=0.1)
