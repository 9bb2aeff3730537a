"""What a verdict may say, on formulas that fail only on a tiny set or only far out."""

import pytest

import pacregistry
from pacregistry import Bound, Parameter, b_min, check, dominates, get, prove
from pacregistry.bounds.registry.premises import shipped_premises
from pacregistry.validity import proof
from support import KL, E, K, refused

M = f"klinv(x, {K})"
REAL = [Parameter(name, "-oo", "oo") for name in "ac"]
POSITIVE = [Parameter(name, 0, "oo") for name in "ac"]


def formula(b, *parameters, **more):
    return Bound("f", D=KL, b=b, parameters=parameters, **more)


def by_rules_alone(bound):
    return proof._attempt(bound, shipped_premises())[0].status


@pytest.mark.parametrize(("squares", "parameters"), [("a^2", REAL), ("log(a)^2", POSITIVE)])
def test_a_sum_of_squares_does_not_hide_a_dip(squares, parameters):
    def with_factor(g):
        return formula(f"{M} + {squares}*{g} + {squares.replace('a', 'c')}*{g}", *parameters)

    dipping = with_factor("((20*delta - 1)^2 - 1e-6)")
    assert by_rules_alone(dipping) == "unknown"
    assert prove(dipping).status == "refuted"
    assert "at fault" not in str(prove(dipping))
    assert prove(with_factor("(20*delta - 1)^2")).status == "proved"


def test_dominance_that_fails_at_one_n():
    g = "((n - 1000)^2 - 1)"
    dipping = formula(f"{M} + a^2*{g} + c^2*{g}", *REAL)
    found = dominates("maurer", dipping)
    assert (found.status, found.witness.n) == ("refuted", 1000)


def test_a_slope_that_turns_at_a_huge_n():
    slope = "(log(n*delta)^2 + log(n*delta^2)^2)"
    assert check(formula(f"x + d*{slope}*(1 - n/10^20)")).a2_monotone.status == "refuted"
    assert check(formula(f"x + d*{slope}*(1 + n/10^20)")).a2_monotone.status == "proved"


def test_a_false_proof_is_caught_by_the_audit(monkeypatch):
    def always_proved(bound, *_):
        return proof._Attempt(proof.Proof(bound, "proved", ("germain",)))

    monkeypatch.setattr(proof, "_by_rules", always_proved)
    false = prove(Bound("falsely-proved", D=KL, b="x + d/n + 1e-9"))
    assert (false.status, false.premises) == ("refuted", ())
    assert "the prover is at fault" in false.steps[-1]
    assert prove(Bound("truly-proved", D=KL, b=f"{M} + 1e-9")).status == "proved"


def test_an_audit_that_cannot_run_says_so():
    steps = prove(formula("x + v/n", Parameter("v", 0, "oo", kind="given"))).steps
    assert steps[-1].startswith("It was not audited. The given parameter v")
    assert "No counterexample was found." not in steps
    assert prove(formula(f"klinv(x, {K.replace('d +', 'Min(d, 1e7) +')})")).steps[-1] == (
        "No counterexample was found."
    )


def test_no_false_lemma_is_offered():
    """Catoni (2007), Theorem 1.2.8, is tighter than germain in places, so it cannot follow from it."""
    cost = "d - log(delta) + 2*log(log(a^2*lam)/log(a))"
    catoni = formula(
        f"(1 - exp(-lam*(x + a*({cost})/lam)/n))/(1 - exp(-lam/n))",
        Parameter("lam", 1, "oo", kind="uniform"),
        Parameter("a", 1, "oo"),
    )
    assert dominates("germain", catoni).status == "refuted"
    # Without the other premises, there is no proof.
    found = proof._attempt(catoni, shipped_premises()[:1]).proof
    assert found.status == "unknown"
    assert "fails" in found.resisted
    assert "would follow" not in str(found)


def test_a_fall_above_the_largest_loss_gets_the_advice_to_cap():
    b = f"x + (1 - x)*{E}"
    assert "declare Min(1, b)" in check(formula(b)).a1.reason
    assert check(formula(f"Min(1, {b})")).a1.status != "refuted"
    assert "Cap it" not in check(formula(f"(1 - x)/2 + {E}")).a1.reason


@pytest.mark.parametrize(("size", "shown"), [("10^30", "-1e+30"), ("10^400", "less than -1.79769e+308")])
def test_a_witness_with_a_huge_side_shows_the_other_sides_value(size, shown):
    """At x = d = 0, Maurer's bound is 1 - (delta/(2 sqrt(n)))^(1/n)."""
    witness = dominates("maurer", formula(f"x - {size}"), n=1000, delta=0.05).witness
    assert (witness.x, witness.d) == (0, 0)
    assert witness.tighter == pytest.approx(1 - (0.05 / (2 * 1000**0.5)) ** 0.001)
    assert str(witness).endswith(f"0.00711731 against {shown}")


def test_renyis_reference_states_the_one_sided_inequality():
    assert "one-sided" in get("renyi").reference


def test_a_proof_that_ran_out_of_time_is_not_repeated_for_each_number(monkeypatch):
    calls = []

    def slow(*_):
        calls.append(1)
        raise TimeoutError

    monkeypatch.setattr(proof, "_verdict", slow)
    bound = Bound("slow", D=KL, b=f"x + sqrt({K}/2) + 1/n")
    for r in (0.1, 0.2, 0.3):
        b_min(bound, r, 0.5, n=1000, delta=0.05)
    assert len(calls) == 1
    monkeypatch.undo()
    assert prove(bound).status == "proved"
    assert pacregistry.certify(bound, 0.1, kl=1, n=1000, delta=0.05).validity == "proved"


def test_the_limit_on_cases():
    cases = [f"(x + {k}, n < {k})" for k in range(2, 10)]
    assert len(formula(f"Piecewise({', '.join(cases[:7])}, (1, True))").b.args) == 8
    with refused("8"):
        formula(f"Piecewise({', '.join(cases)}, (1, True))")


def test_a_switch_beyond_the_range_of_floats():
    """x alone is not a bound at any n, but no counterexample that the audit can hold has so large an n."""
    assert prove(formula(f"Piecewise((x, n > 10^400), ({M}, True))")).status == "unknown"


def test_rounding_at_the_sample_points_does_not_lose_a_proof():
    """This is `catoni` at lam = 1e-12."""
    assert prove(formula("x + (d + log(1/delta))/10^12 + 10^12/(8*n)")).status == "proved"
