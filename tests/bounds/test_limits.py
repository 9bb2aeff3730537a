"""A claim that is limited by `max_n` and `max_delta`: its verdict, its statements and its calls."""

import json
import math

import pytest
from hypothesis import given, settings

import pacregistry
from pacregistry import Bound, Parameter, RiskPrior
from pacregistry.testing import strategies
from pacregistry.validity.goal import goal_of
from pacregistry.validity.rules.domination import applies
from support import KL, E, K, refused
from validity.step_checker import false_steps

TWENTY = "klinv(x, (d + log(20/delta))/n)"
# Valid, since 2 sqrt(n) <= 20.
SMALL = Bound("small", D=KL, b=TWENTY, max_n=100, max_delta=0.1)
TYPED = f"--D KL --b '{TWENTY}' --max-n 100 --max-delta 0.1"
PRIOR = RiskPrior([0.0, 0.5], [0.5, 0.5])


def formula(b, *parameters, **limits):
    return Bound("f", D=KL, b=b, parameters=parameters, **limits)


CALLS = {
    "certify": lambda **at: pacregistry.certify(SMALL, 0.1, kl=1, **at),
    "a split delta": lambda **at: pacregistry.certify(SMALL, 0.1, kl=1, choices=10, **at),
    "losses": lambda n, delta: pacregistry.certify_losses(SMALL, [[0.5] * n], [1], delta=delta),
    "b_min": lambda **at: pacregistry.b_min(SMALL, 0.5, 0.5, **at),
    "b_min_interval": lambda **at: pacregistry.b_min_interval(SMALL, 0.5, 0.5, **at),
    "log_q_bar": lambda **at: pacregistry.log_q_bar(SMALL, 0.5, 0.3, **at),
    "log_q_bar_interval": lambda **at: pacregistry.log_q_bar_interval(SMALL, 0.5, 0.3, **at),
    "derive": lambda **at: pacregistry.derivation_table(pacregistry.derive(SMALL), **at),
    "compare": lambda **at: pacregistry.compare([SMALL], 0.5, 0.3, **at),
    "tightest": lambda **at: pacregistry.tightest([SMALL, "maurer"], [0.1], [1], **at),
    "max_risk": lambda **at: pacregistry.max_risk(SMALL, 0.5, kl=1, **at),
    "objective": lambda **at: pacregistry.objective(SMALL, **at),
    "coverage": lambda **at: pacregistry.coverage(SMALL, [0.3, 0.5], **at),
    "optimal_posterior": lambda **at: pacregistry.optimal_posterior(SMALL, PRIOR, **at),
    "parameter_grid": lambda **at: pacregistry.parameter_grid(SMALL, **at),
    "versus": lambda **at: pacregistry.versus("maurer", SMALL, **at),
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_calls_are_refused_outside_the_limits(call):
    with refused("n <= 100"):
        call(n=101, delta=0.1)
    with refused("delta <= 0.1"):
        call(n=100, delta=0.11)


def test_the_limits_themselves_are_inside():
    value = pacregistry.certify(SMALL, 0, kl=1, n=100, delta=0.1).value
    assert value == pytest.approx(1 - math.exp(-(1 + math.log(200)) / 100))


def test_a_plan_stays_below_max_n():
    nats = 1 + math.log(200)
    reached, missed = (1 - math.exp(-nats / n) for n in (99.5, 100.5))
    assert pacregistry.sample_size(SMALL, 0, reached, kl=1, delta=0.1).n == 100
    assert pacregistry.sample_size(SMALL, 0, missed, kl=1, delta=0.1).status == "unreachable"
    with refused("delta <= 0.1"):
        pacregistry.sample_size(SMALL, 0, reached, kl=1, delta=0.2)


def test_a_grid_is_designed_within_the_limits():
    # At n = 128, which sizes near 120 would share, the formula is not real.
    bound = formula(f"x + {E}/lam + lam/8 + sqrt(120 - n)", Parameter("lam", 0, "oo"), max_n=120)
    assert len(pacregistry.parameter_grid(bound, n=120, delta=0.05)) > 1


def test_an_offered_bound_is_skipped(cli, tmp_path):
    declaration = f"Bound('small', D='KL', b={TWENTY!r}, max_n=100, max_delta=0.1)"
    hook = f"@hookimpl\ndef pacregistry_bounds():\n    return [{declaration}]"
    (tmp_path / "mine.py").write_text(f"from pacregistry import Bound, hookimpl\n{hook}")
    (tmp_path / "runs.csv").write_text("risk,kl,n,delta\n0.1,1,50,0.05\n0.1,1,200,0.05\n")
    for line, limit in [("runs.csv", "n <= 100"), ("--risk 0.1 --kl 1 -n 50 --delta 0.2", "delta <= 0.1")]:
        assert f"Skipped small: it needs {limit}." in "".join(cli(f"certify {line} --plugin mine.py"))
    assert "1 <= n <= 100, delta <= 0.1" in cli("show small --plugin mine.py").out
    [row] = json.loads(cli("show small --plugin mine.py --format json").out)["rows"]
    assert (row["max_n"], row["max_delta"]) == (100, 0.1)


@pytest.mark.parametrize(
    ("b", "limits", "proved"),
    [
        (TWENTY, {"max_n": 100}, True),
        (TWENTY, {"min_n": 100, "max_n": 100}, True),
        # xi(n) is above sqrt(pi n/2) + 2/3, which passes 20 at n = 238.
        (TWENTY, {"max_n": 240}, False),
        (TWENTY, {"min_n": 240, "max_n": 240}, False),
        ("x + sqrt((d + log(n/delta))/(2*(n - 1)))", {"min_n": 2, "max_n": 1000, "max_delta": 0.5}, True),
        ("klinv(x, (d + log(sqrt(n)/delta^2))/n)", {"max_delta": 0.5}, True),
        ("klinv(x, (d + log(sqrt(n)/delta^2))/n)", {"max_delta": 0.51}, False),
    ],
)
def test_a_claim_is_proved_on_its_own_domain(b, limits, proved):
    proof = pacregistry.prove(formula(b, **limits))
    assert proof.passed == proved
    assert not false_steps(proof._steps)


@pytest.mark.parametrize("wider", [{"max_n": 101, "max_delta": 0.1}, {"max_n": 100, "max_delta": 0.2}])
def test_a_premise_does_not_reach_beyond_its_limits(wider):
    assert applies(goal_of(formula("x", **SMALL.limits)), SMALL)
    assert not applies(goal_of(formula("x", **wider)), SMALL)


def test_assumptions_are_judged_within_the_limits():
    b = "x + d*(100 - n) + d*(1/10 - delta)"
    assert pacregistry.check(formula(b, max_n=100, max_delta=0.1)).passed
    for low in (1, 101):
        witness = pacregistry.check(formula(b, min_n=low, max_n=101, max_delta=0.1)).verdicts[2].witness
        assert witness.at["n"] == 101
        assert witness.at["delta"] <= 0.1


@pytest.mark.parametrize(
    ("b", "max_delta"),
    [(f"x + 0.9*sqrt({K}/2)", 0.01), (f"klinv(x, {E})", 0.94), (f"x + sqrt({E}/2)", 0.985)],
)
def test_counterexamples_lie_within_the_limits(b, max_delta):
    audit = pacregistry.audit(formula(b, max_n=70, max_delta=max_delta))
    cases = [case for family in audit.families for case in (*family.counterexamples, family.worst) if case]
    assert not audit.passed
    assert all(case.n <= 70 and case.delta <= max_delta for case in cases)


def test_bounds_are_compared_on_what_they_share():
    assert pacregistry.dominates("maurer", SMALL).status == "proved"
    witness = pacregistry.dominates("maurer", formula(TWENTY, max_n=101, max_delta=0.01)).witness
    assert (witness.n, witness.delta) == (101, 0.01)
    with refused("share no sample size"):
        pacregistry.dominates(SMALL, formula(TWENTY, min_n=101))


def test_the_statements_have_the_limits():
    proof = pacregistry.prove(SMALL)
    assert "n <= 100, delta <= 1/10" in proof.steps[0]
    for text in (proof.latex(), pacregistry.dominates("maurer", SMALL).latex()):
        assert r"$n \in [1, 100]$" in " ".join(text.split())
        assert r"$\delta \in (0, 0.1]$" in " ".join(text.split())
    assert "1 <= n <= 100 -> 0 < delta <= 1 / 10 ->" in proof.coq()


@pytest.mark.coq
def test_coq_accepts_a_limited_claim(cli):
    assert "checked by Coq" in cli(f"prove {TYPED} --coq").out


@settings(max_examples=20)
@given(
    strategies.problems(
        formula("x + v", Parameter("v", 1, 2, kind="given", means="variance"), max_n=30, max_delta=1e-4)
    )
)
def test_strategies_stay_within_the_limits(problem):
    assert problem.n <= 30
    assert problem.delta <= 1e-4
