"""`Bound.from_divergence`: its closed forms, its computed constants, and its refusals."""

import json
import math
import pickle

import mpmath
import numpy as np
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

from pacregistry import Bound, Parameter, audit, certify, check, kl_inverse, prove
from pacregistry.arithmetic import wide
from pacregistry.bounds.parsing import parse
from pacregistry.constructions import numerical
from pacregistry.constructions.generator_atoms import ConjugateGap, TailIntegral
from pacregistry.constructions.growth import START, growth_of
from pacregistry.constructions.theorems import by_general_theorem
from pacregistry.symbols import t
from pacregistry.testing import parametrize_with_checks
from support import refused

SETTING = {"n": 1000, "delta": 0.05}
LOG_SQUARED = Bound.from_divergence("log-squared", "t*log(1 + t)^2")
# For each D, its slope, typed out again.
SLOPES = {
    "t^2": lambda t: 2 * t,
    "(t - 1)^2": lambda t: 2 * (t - 1),
    "(t + 2)^2": lambda t: 2 * (t + 2),
    "t^(3/2)": lambda t: 1.5 * mpmath.sqrt(t),
    "2*t*log(t) - t + 1": lambda t: 2 * mpmath.log(t) + 1,
    "(1 + t)*log(1 + t)": lambda t: mpmath.log1p(t) + 1,
    "t^3": lambda t: 3 * t**2,
    "t*log(1 + t)^2": lambda t: mpmath.log1p(t) ** 2 + 2 * t * mpmath.log1p(t) / (1 + t),
    "(t - 1)*log(t)": lambda t: mpmath.log(t) + 1 - 1 / t,
    "abs(t - 1) + t^2": lambda t: 2 * t + (1 if t >= 1 else -1),
    "exp(t)": lambda t: mpmath.exp(min(t, 1000)),
}


def exact_terms(text, lam, c):
    """J and D(1) + c + D*(-c), by bisection and quadrature in log t."""
    slope, D = SLOPES[text], sympy.lambdify(t, parse(text), "mpmath")
    low, high = mpmath.mpf(-200), mpmath.mpf(200)
    for _ in range(90):
        middle = (low + high) / 2
        low, high = (middle, high) if slope(mpmath.exp(middle)) < -c else (low, middle)
    cuts = sorted({high, *(s for s in [-30, -10, *np.arange(-5, 6, 0.5), 10, 30, 100, 300] if s > high)})
    tail = mpmath.quad(lambda s: mpmath.exp(s - max(slope(mpmath.exp(s)) + c, 0) / lam), cuts)
    best = mpmath.exp(high)
    return float(best + tail), float(D(mpmath.mpf(1)) + c - c * best - D(best))


@pytest.mark.parametrize(
    ("D", "lam", "c", "d", "value", "tolerance"),
    [
        ("t^2", 10, 60, 20, 0.1428692040, 1e-9),
        ("t*log(t)", 0.75, 3, math.log(20), 0.1462985608, 1e-9),
        # An error of 1e-3 in J would move b by 3e-6.
        ("t*log(1 + t)^2", 3, 12, math.log(21) ** 2, 0.1423319615, 3e-6),
    ],
)
def test_values_from_thirty_digits(D, lam, c, d, value, tolerance):
    bound = Bound.from_divergence("f", D).set(lam=lam, c=c)
    assert value - 1e-10 <= certify(bound, 0.1, divergence=d, **SETTING).value <= value + tolerance
    assert (prove(bound).status, check(bound).status) == ("proved", "proved")


@pytest.mark.parametrize("text", list(SLOPES)[:7])
@pytest.mark.parametrize("c", [-6, 0, 2.5])
def test_closed_forms(text, c):
    bound = Bound.from_divergence("f", text).set(lam=0.5, c=c)
    J, gap = exact_terms(text, 0.5, c)
    exact = kl_inverse(0.1, ((3 + gap) / 0.5 + J / 0.05) / 1e5)
    found = certify(bound, 0.1, divergence=float(bound.d_min) + 3, n=1e5, delta=0.05, assume=True).value
    # For t^3, a negative c needs the incomplete gamma function, and so is computed.
    assert found == pytest.approx(exact, rel=1e-5 if (text, c) == ("t^3", -6) else 1e-9)


@pytest.mark.parametrize("text", list(SLOPES)[6:])
@pytest.mark.parametrize(("lam", "c"), [(0.01, -3), (0.5, 0), (0.8, 4)])
def test_computed_constants_are_just_above_the_true_ones(text, lam, c):
    J, gap = exact_terms(text, lam, c)
    assert J <= wide.narrow(TailIntegral(parse(text)).on_arrays(np.float64(lam), np.float64(c))) <= J * 1.001
    assert gap - 1e-14 <= ConjugateGap(parse(text)).on_arrays(np.float64(c)) <= gap + 1e-8


@pytest.mark.parametrize(
    ("hidden", "plain"),
    [
        ("t^2 - 20*max(t - 1, 0) + 30*max(1 - t, 0)", "t^2 + 10*max(1 - t, 0) - 20*(t - 1)"),
        ("2*(t - 2)^2 - (t - 2)*sqrt((t - 2)^2)", "2*(t - 2)^2 - (t - 2)*abs(t - 2)"),
        ("(t + 1)^2 - t^2 - 2*t - 1 + t^3", "t^3"),
    ],
)
def test_the_spelling_of_a_kink_changes_nothing(hidden, plain):
    bounds = [Bound.from_divergence("f", D).set(lam=1, c=0) for D in (hidden, plain)]
    first, second = (certify(bound, 0.1, divergence=20, **SETTING, assume=True).value for bound in bounds)
    assert first == pytest.approx(second, rel=1e-3)


def test_two_kinks_at_a_knot():
    """The slope is 2 t - 30 below 1, and 2 t - 20 above, so J = 10 + 1/2 and D*(0) = 80."""
    D, zero = parse("t^2 - 20*max(t - 1, 0) + 30*max(1 - t, 0)"), np.float64(0)
    assert 10.5 <= TailIntegral(D).on_arrays(np.float64(1), zero) <= 10.5 * 1.001
    assert 81 <= ConjugateGap(D).on_arrays(zero) <= 81 + 1e-7


def test_a_generator_that_overflows_near_zero():
    """The minimum of this D is 0, at t = 1."""
    assert 0 <= ConjugateGap(parse("1000*(t - 1)^2 + abs(t - 1)")).on_arrays(np.float64(0)) <= 1e-8


def test_an_integral_far_beyond_floats():
    """For so large a t the slope is s^2 + 2 s in s = log t, which makes the integral Gaussian."""
    exact = 9998**2 / 4e4 + math.log(math.pi * 1e4) / 2
    found = wide.log(TailIntegral(LOG_SQUARED.D).on_arrays(np.float64(1e4), np.float64(0)))
    assert exact <= found <= exact + 1e-3


@pytest.mark.parametrize(
    ("D", "interval"), [("t*log(t)", "(0, 1)"), ("3*t*log(1 + t)", "(0, 3)"), ("t^2", "(0, oo)")]
)
def test_lam_ranges_over_where_the_integral_is_finite(D, interval):
    assert [p.interval for p in Bound.from_divergence("f", D).parameters] == [interval, "(-oo, oo)"]


@pytest.mark.parametrize(
    "text",
    [
        "log(1 + t)^2 - 5*log(t)",
        "sqrt(t^2 + 7*t)/(1 + t)",
        "log(log(t))*log(t)",
        "t^0.001/log(t)",
        "max(log(t), 9)",
    ],
)
def test_a_growth_encloses_the_formula(text):
    growth, formula = growth_of(parse(text)), sympy.lambdify(t, parse(text), "mpmath")
    for s in map(mpmath.mpf, (START, 3e6, 1e9)):
        leading = mpmath.exp(float(growth.a) * s) * s ** float(growth.b)
        ratio = float(formula(mpmath.exp(s)) / leading)
        assert float(growth.coefficient.low) - 1e-6 <= ratio <= float(growth.coefficient.high) + 1e-6


@pytest.mark.parametrize(
    ("D", "words"),
    [
        ("(sqrt(t) - 1)^2", "total-variation"),
        ("-log(t)", "total-variation"),
        ("t*log(t) - (1 + t)*log((1 + t)/2)", "total-variation"),
        ("abs(t - 1)*sqrt(log(1 + 8*n*(t - 1)^2/delta^2))", "does not show that no valid bound exists"),
        ("t*sqrt(log(1 + t))", "more slowly than log t"),
        ("sqrt(t)", "above the chord"),
    ],
)
def test_refusals_say_why(D, words):
    with refused(words) as error:
        Bound.from_divergence("f", D)
    assert ("total-variation" in str(error.value)) == (words == "total-variation")


def test_the_theorem_proves_only_its_own_bound():
    lam, c = LOG_SQUARED.parameters
    declaration = {"D": LOG_SQUARED.D, "b": LOG_SQUARED.b, "parameters": [lam, c]}
    assert by_general_theorem(Bound("f", **declaration)).steps
    changes = [{"D": "t^2"}, {"max_loss": 2}, {"parameters": [Parameter("lam", 0, "oo", kind="uniform"), c]}]
    assert not any(by_general_theorem(Bound("f", **declaration | change)) for change in changes)


def test_it_pickles_and_is_typeset():
    bound = LOG_SQUARED.set(lam=3, c=12)
    assert pickle.loads(pickle.dumps(bound)) == bound
    assert "Fenchel" in prove(bound).latex()


def test_the_command_line(cli):
    line = "certify --D t^2 --b auto --parameter lam=10 --parameter c=60 --risk 0.1 --divergence 20 -n 1000"
    [row] = json.loads(cli(f"{line} --delta 0.05 --format json").out)["rows"]
    assert row["typed:lam=10,c=60"] == pytest.approx(0.1428692040, abs=1e-9)
    assert "total-variation" in cli("prove --D=-log(t) --b auto", 2).err


@parametrize_with_checks([LOG_SQUARED.set(lam=3, c=12)], examples=settings().max_examples)
def test_conformance(check):
    check()


FAST, SLOW = (
    ["t^2", "t^3", "t^(3/2)", "t*log(t)", "t*log(1 + t)^2"],
    ["0", "abs(t - 1)", "(-log(t))", "max(t - 2, 0)"],
)
generators = st.builds("{}*{} + {}".format, st.integers(1, 4), st.sampled_from(FAST), st.sampled_from(SLOW))


@given(generators, st.sampled_from([0.1, 0.5, 0.9]), st.integers(-3, 4))
def test_the_audit_passes_random_divergences(D, lam, c):
    result = audit(Bound.from_divergence("random", D).set(lam=lam, c=c))
    assert result.passed
    assert result.cases > 100


def test_and_fails_when_the_integral_is_lowered(monkeypatch):
    compute = TailIntegral.compute
    monkeypatch.setattr(TailIntegral, "compute", lambda *arguments: compute(*arguments) - 5)
    # Neither true values nor lowered ones may come from the cache, or stay in it.
    monkeypatch.setattr(numerical, "_computed", numerical.lru_cache(numerical._computed.__wrapped__))
    assert prove(Bound.from_divergence("lowered", LOG_SQUARED.D).set(lam=3, c=0)).status == "refuted"
