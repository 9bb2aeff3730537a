"""A parameter that takes whole values only."""

import math

import numpy as np
import pytest
from hypothesis import given, settings

import pacregistry
from pacregistry import Bound, LossBound, Parameter
from pacregistry.testing import strategies
from support import KL, refused

NATS = "(d + log(k*(k + 1)/delta))"
# Hoeffding's lemma at the temperature k, with the share 1/(k (k + 1)) of delta.
LINEAR = f"x + {NATS}/k + k/(8*n)"
PLAIN = "x + (d + log(1/delta))/k + k/(8*n)"


def whole(low=1, high="oo", kind="uniform", closed="both"):
    return Parameter("k", low, high, closed=closed, kind=kind, integer=True)


def formula(b, *parameters, D=KL, **limits):
    return Bound("f", D=D, b=b, parameters=parameters, **limits)


def test_a_range_has_whole_ends():
    assert whole(0, "oo", closed="neither") == whole(1, "oo", closed="left")
    assert whole("1/2", "pi").interval == "[1, 3]"
    assert whole(0, "n", closed="neither").at(5).interval == "[1, 4]"
    assert whole(1, "n").validate(1, n=1) == 1
    for ends in [(0.2, 0.8), (1, 2), ("n", "n + 1")]:
        with refused("no whole number"):
            whole(*ends, closed="neither")
    with refused("no whole number", "n = 5"):
        pacregistry.certify(formula(PLAIN, whole(1, "n/10")), 0, kl=0, n=5, delta=0.1, assume=True)


@pytest.mark.parametrize(
    ("high", "last"), [(1, 1), (20, 20), (300, 300), ("n", 1000), ("n^(1/3)", 10), ("oo", 10**5)]
)
@pytest.mark.parametrize("union", [False, True])
def test_a_certificate_is_the_minimum_over_whole_values(high, last, union):
    kl, k = np.array([0, 3, 40, 900]), np.arange(1.0, last + 1)[:, None]
    values = 0.1 + (kl + np.log((k * (k + 1)) ** union / 0.05)) / k + k / 8000
    bound = formula(LINEAR if union else PLAIN, whole(1, high), max_loss="oo")
    found = pacregistry.certify(bound, 0.1, kl=kl, n=1000, delta=0.05, assume=True)
    assert found.value == pytest.approx(values.min(axis=0), rel=1e-12)
    assert found.parameters["k"].tolist() == (values.argmin(axis=0) + 1).tolist()


@pytest.mark.parametrize("n", [10, 2000])
def test_b_min_and_q_bar_are_minima_over_whole_values(n):
    # At one k, the Gibbs posterior attains B_min in closed form.
    k, r, log_mass = np.arange(1.0, 10**4), 0.02 if n > 10 else 0.9, np.array([-1.0, -3, -5, -7])[:, None]
    log_partition = np.logaddexp(log_mass, np.log(-np.expm1(log_mass)) - k * r)
    expected = ((math.log(20) - log_partition) / k + k / (8 * n)).min(axis=1)
    bound, at = formula(PLAIN, whole()), {"n": n, "delta": 0.05, "assume": True}
    assert pacregistry.b_min(bound, r, log_mass=log_mass[:, 0], **at) == pytest.approx(expected, rel=1e-9)
    assert pacregistry.log_q_bar(bound, r, expected, **at) == pytest.approx(log_mass[:, 0], rel=1e-7)
    assert pacregistry.derive(bound, assume=True).best_parameters is None


def test_a_real_parameter_is_tuned_for_each_whole_value():
    bound = formula("x + d + (u - k)^2 + (u - 37/10)^2", Parameter("u", 0, 9, kind="uniform"), whole(0, 9))
    found = pacregistry.certify(bound, 0, kl=0, n=10, delta=0.05, assume=True)
    assert found.value == pytest.approx(0.3**2 / 2)
    assert found.parameters == {"u": pytest.approx(3.85), "k": 4}


def test_a_loss_bound_tunes_whole_values():
    bound = LossBound("f", b="x + (k - 26/10)^2", parameters=[whole()])
    found = pacregistry.certify_losses(bound, [[0.0] * 5], [1], delta=0.05, assume=True)
    assert found.value == pytest.approx(0.4**2)


@pytest.mark.parametrize("high", [7, "n", "oo"])
def test_a_grid_holds_distinct_whole_values(high):
    grid = pacregistry.parameter_grid(formula(PLAIN, whole(1, high, "fixed")), n=35, delta=0.05)
    values = [bound.settings["k"] for bound in grid]
    assert len(set(values)) == len(values)
    assert all(value.is_integer() for value in values)


def test_a_witness_against_an_assumption_is_whole():
    # The slope in d is negative for k between 1 and 5/2.
    for high in (3, "n"):
        at_two = pacregistry.check(formula("x + d*(k - 1)*(k - 5/2)", whole(1, high)))
        assert at_two.verdicts[2].witness.at["k"] == 2


def test_the_audit_tries_whole_values():
    # At a whole k the last term is 0, and between two it would refute the bound.
    assert pacregistry.audit(formula(f"{PLAIN} - (k - floor(k))", whole(1, 50, "fixed"))).passed
    case = pacregistry.audit(formula("x + d/k + k/(80*n)", whole(1, "n", "fixed"))).counterexample
    assert case.parameters["k"].is_integer()


@pytest.mark.parametrize("high", ["oo", "10*n"])
def test_dominance_tells_whole_from_real(high):
    integer = formula(PLAIN, whole(1, high, "fixed"))
    real = formula(PLAIN, Parameter("k", 1, high, closed="both"))
    assert pacregistry.dominates(real, integer).status == "proved"
    assert (
        pacregistry.dominates(integer, formula(PLAIN + " + 1/n", whole(1, high, "fixed"))).status == "proved"
    )
    assert pacregistry.dominates(integer, real).status != "proved"
    witness = pacregistry.dominates("maurer", formula("x + d/k + k/(80*n)", whole(1, high))).witness
    assert witness.parameters["k"].is_integer()


def test_a_reversal_needs_only_the_whole_values_of_the_tighter_bound():
    verdict = pacregistry.dominates(formula("x + (k - 5/2)^2", whole()), formula("x + 1/5"))
    assert verdict.witness.tighter == pytest.approx(verdict.witness.x + 1 / 4, rel=0.01)


def test_the_statements_say_that_it_is_whole():
    proof = pacregistry.prove(formula(PLAIN, whole(0, "oo", "fixed", "neither")))
    assert proof.status == "proved"
    assert "k in [1, oo), fixed, integer" in proof.steps[0]
    assert r"\cap \mathbb{Z}" in " ".join(proof.latex().split())
    statement = proof.coq().split("Part 3.")[0]
    assert "Definition is_whole" in statement
    assert "is_whole k -> 1 <= k ->" in statement


@pytest.mark.coq
def test_coq_accepts_an_integer_parameter(cli):
    assert "checked by Coq" in cli(f"prove --D KL --b '{PLAIN}' --parameter 'k in [1, n] integer' --coq").out


@settings(max_examples=20)
@given(strategies.problems(formula(PLAIN, whole(0, "n/3", closed="neither"))))
def test_strategies_draw_whole_values(problem):
    assert problem.bound.settings["k"].is_integer()
    assert 0 < problem.bound.settings["k"] < problem.n / 3
