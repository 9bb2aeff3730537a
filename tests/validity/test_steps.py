"""Every step of every proof holds claims, which are true at sample points, and reads as it should."""

import re
from dataclasses import replace
from functools import cache

import pytest
import sympy

import pacregistry
from pacregistry import Bound, Parameter, check, dominates, get
from pacregistry.arithmetic.intervals import NON_NEGATIVE, POSITIVE, UNIT, Interval
from pacregistry.assumptions.a1_a2 import Assumption
from pacregistry.assumptions.check import assumption_on
from pacregistry.bounds.registry.premises import shipped_premises
from pacregistry.inequalities.claims import (
    BoundAtMost,
    DivergenceAtMost,
    ForSomeIndex,
    HasCurvature,
    IsMonotone,
    IsReal,
    Relation,
)
from pacregistry.inequalities.steps import printed_steps
from pacregistry.inequalities.tactics.polynomials import Ring
from pacregistry.symbols import d, delta, n, t, x
from pacregistry.validity import proof
from support import KL, E, K, rows
from validity.step_checker import counterexample, false_steps

M = f"klinv(x, {K})"
L = "((d + log(3*n/delta))/n)"


def formula(b, *parameters, D=KL, **more):
    return Bound("f", D=D, b=b, parameters=parameters, **more)


def from_row(row):
    parameters = [Parameter(**parameter) for parameter in row.get("parameters", [])]
    return formula(row["b"], *parameters, D=row["D"], max_loss=row.get("max_loss", 1))


def from_variation(D, g):
    """The total variation bound, with g(d) for the total variation."""
    variation = get("total-variation")
    return formula(variation.b.subs(d, sympy.sympify(g).subs("d", d)), *variation.parameters, D=D)


def given(means):
    return Parameter("v", 0, "oo", kind="given", means=means)


LAM, ANY_LOSS = Parameter("lam", 0, "oo"), {"max_loss": "oo"}
# One formula for each rule and tactic that the catalogue and the known formulas do not reach.
RULES = {
    "stitching, a root": formula("x + 3*sqrt((d + log((ceil(log2(n)) + 2)/delta))/n)/4"),
    "stitching, a line": formula(
        "x + lam/8 + 2*(d + log(min(5, n)/delta))/(n*lam)",
        Parameter("lam", "1/32", 1, kind="uniform"),
        min_n=5,
    ),
    "levels": formula(
        "x + sqrt(2*variance*(d + 1 + log((d + 1)*(d + 2)/delta))/n)",
        get("sub-gaussian").parameters[1],
        max_loss="oo",
    ),
    "cases": formula(f"piecewise((x + {E} + 1/8, n < 5), (x + 4*{E} + 1/32, True))"),
    "a union bound": formula("min(x + (d + log(2/delta))/n + 1/8, x + 4*(d + log(2/delta))/n + 1/32)"),
    "a maximum": formula(f"max(x + sqrt({K}/2), 2*x)"),
    "scale": formula(f"3*klinv(x/3, {K})", max_loss=3),
    "another base": formula(f"2*(1 - 2^(-x)*exp(-{E}))"),
    "a range that moves with n": formula(f"x + n*{E}/lam + lam/(8*n)", Parameter("lam", 0, "2*n")),
    "a tangent": formula(f"(x + {E})/(2*(1 - exp(-1))) + (1 - log(2))/(2*(1 - exp(-1)))"),
    "a chord": formula(f"(x + {E})/(1 - exp(-1))"),
    "its own shape": formula(f"x + sqrt(2*x*{K}) + 1.01*{K}*(1 - x/1000)"),
    "the largest loss": formula(f"1 + x + {E}"),
    "a ceiling": formula(f"x + sqrt(ceil(n*{K})/(2*n))"),
    "a shape that is not listed": formula(f"x + sqrt(2*x*(1 - x)*{L} + {L}^2) + {L}"),
    "that shape with a larger term": formula(f"1 - (1 - x)*exp(-{L}) + sqrt(2*x*(1 - x)*{L})"),
    "a grid with a larger term": formula("x + 3*sqrt((d + 1 + log(ceil(log2(n) + 1)/delta))/n)/4"),
    "a multiple of D": formula("klinv(x, (d/2 + log(2*sqrt(n)/delta))/n)", D="2*t*log(t) - t + 1"),
    "a larger D": formula(M, D="t*log(t) + (t - 1)^2"),
    "a constant": formula("klinv(x, (d + log(2*sqrt(n)/delta) + pi - 3)/n + exp(-100))"),
    "Renyi's order": formula("klinv(x, (log(d) + log(2*sqrt(n)/delta))/n)", D="t^2"),
    "Pinsker": from_variation(KL, "sqrt(d/2)"),
    "Bretagnolle and Huber": from_variation("-log(t)", "sqrt(1 - exp(-d))"),
    "Le Cam": from_variation("(sqrt(t) - 1)^2", "sqrt(d*(1 - d/4))"),
    "Cauchy and Schwarz": from_variation("(t - 1)^2/t", "sqrt(d)/2"),
    "the textbook bound": formula("x + sqrt((d + log(2/delta))/n)"),
    "tempering by 1/n": formula(
        "x + sqrt(2*v*(d + log(n/delta))/(n - 1))", given("sub-gaussian"), min_n=2, **ANY_LOSS
    ),
    "a shift": formula("klinv(x, (log(1/delta) + sqrt(2*(d + 1)))/n)", D="(t - 1)^2"),
    "a second moment": formula(
        "x + lam*v/2 + (d + log(2/delta))/(lam*n)", LAM, given("second-moment"), **ANY_LOSS
    ),
    "a variance": formula("x + sqrt(v*(d + 1)/(n*delta))", given("variance"), D="t^2 - 1", **ANY_LOSS),
    "three implications": formula("x + sqrt(v*d/(n*delta))", given("second-moment"), D="t^2", **ANY_LOSS),
    "Bernstein": formula(f"x + {E}/lam + lam*v/(2*(1 - lam/3))", Parameter("lam", 0, 3), given("variance")),
    "a limit on d": formula("piecewise((x + sqrt(lam/(2*n)), d + log(1/delta) <= lam), (1, True))", LAM),
    "a limit on x": formula(f"piecewise((1/5 + 2*{E}, x <= 1/10), (1, True))"),
    "two limits on d": formula(
        "piecewise((x + sqrt((9 + L)/(2*n)), d <= 9), (x + sqrt((99 + L)/(2*n)), d <= 99), (1, True))",
        where={"L": "log(2/delta)"},
    ),
}
# The same, for those that have no export to Coq.
BEYOND_COQ = {
    "Catoni's Theorem 1.2.8": formula(
        "(1 - exp(-lam/n*(x + a/lam*(d - log(delta) + 2*log(log(a^2*lam)/log(a))))))/(1 - exp(-lam/n))",
        Parameter("lam", 1, "oo", kind="uniform"),
        Parameter("a", 1, "oo"),
    ),
    "a grid that falls": formula(
        "x + e*(d + 2*log(2 - log(lam)) + log(1/delta))/(n*lam) + lam*v/2",
        Parameter("lam", 0, 1, kind="uniform"),
        given("sub-gaussian"),
        **ANY_LOSS,
    ),
    "a finite grid": formula(
        "x + 2*(d + log(8/delta))/(n*lam) + lam*v/(2*(1 - lam/3))",
        Parameter("lam", "1/256", 1, kind="uniform"),
        given("variance"),
    ),
    "a ceiling of a temperature": formula(
        "x + ceil(lam)/(8*n) + (d + log(n/delta))/ceil(lam)", Parameter("lam", 0, "n", kind="uniform")
    ),
    "a whole parameter": formula(
        "x + 2^k/(8*n) + (d + log(k*(k + 1)/delta))/2^k",
        Parameter("k", 0, "oo", kind="uniform", integer=True),
    ),
    "the whole part of d": formula("x + sqrt((k + log(k*(k + 1)/delta))/(2*n))", where={"k": "floor(d) + 1"}),
    "levels that double": formula(
        "x + sqrt((2^k + log((k + 1)*(k + 2)/delta))/(2*n))", where={"k": "ceil(log2(d + 1))"}
    ),
    "a floor of a parameter called k": formula(
        "(x + (d + log(n/delta))/floor(k))/(1 - floor(k)/(2*n))",
        Parameter("k", 1, "n", kind="uniform"),
        min_n=2,
    ),
    "levels, by a tangent": formula("x + sqrt((1.1*d + log(10*e*pi^2/delta))/(2*n))"),
    "levels for a sub-gamma loss": formula(
        "x + sqrt(2*variance*K) + scale*K",
        *get("sub-gamma").parameters[1:],
        where={"K": "(d + 1 + log((d + 1)*(d + 2)/delta))/n"},
        **ANY_LOSS,
    ),
    "sinh above its tangent": formula(
        "(x + (d + log(1/delta))/lam)/(1 - (exp(lam/n) - 1 - lam/n)*n/lam)", Parameter("lam", 0, "n")
    ),
}
VALID = {name: get(name) for name in pacregistry.names()} | RULES | BEYOND_COQ
VALID |= {row["b"]: from_row(row) for row in rows("validity/formulas.json") if row["valid"]}
# These are here for the rules of `prove`, and `check` is slow on them.
_SLOW_TO_CHECK = {*BEYOND_COQ, "a limit on d", "two limits on d", "a limit on x"}
ASSUMED = {name: bound for name, bound in VALID.items() if name not in _SLOW_TO_CHECK} | {
    "pieces": formula(
        "x + piecewise((d, d < 1), (2*d, d < 3), (d^2, True))", D="max(t - 1, 0)^2 + abs(t - 2)"
    ),
    "a kink": formula(
        "x + piecewise((d, d < 1), (d + 1, True))", D="piecewise((t^2, t < 2), (5*t - 6, True))"
    ),
    "an affine D": formula("x + d", D="t - 1"),
    "a derivative": formula("x/(1 + x) + d - log(1 + d)", D="(t - 1)^2/(t + 1)"),
}
ORDERED = [
    ("maurer", "pinsker", {}),
    ("germain", "seeger", {}),
    ("quadratic", "thiemann", {}),
    ("thiemann", "quadratic", {}),
    ("catoni-2007", "catoni", {}),
    ("catoni-2007", "mcallester-2013", {}),
    ("pinsker", "mcallester", {"n": 1000, "delta": 0.05}),
    (formula(f"(1 - exp(-C*x - {K}))/(1 - exp(-C))", Parameter("C", 0, "oo", kind="uniform")), "pinsker", {}),
    (formula("klinv(x, d + 1)"), formula("1.1*tanh(3*x + 2*d + 1)"), {}),
    (formula("(n*delta)^(1/n)/9"), formula("(n + 1)^(1/n)/9"), {}),
    (formula("x + d/(1 + d)/2"), formula("x + 0.1 + tanh(d)/2"), {}),
]
# The sentences that state the claim, define a function, or say what is known of the loss or taken on trust.
REMARK = re.compile(
    r"The bound is b =|For all K >= 0, klinv|This assumes|Trusted|That holds for each|\S+ is a premise|"
    r"Since .*, the (lower tail|variance) of the loss is"
)


@cache
def steps_of(kind, key):
    if kind == "prove":
        verdict = proof._attempt(VALID[key], shipped_premises())[0]
        assert verdict.passed
        return verdict._steps
    if kind == "check":
        verdicts = check(ASSUMED[key]).verdicts
        return tuple(step for verdict in verdicts if verdict.status == "proved" for step in verdict._steps)
    tighter, looser, setting = ORDERED[key]
    verdict = dominates(tighter, looser, **setting)
    assert verdict.status == "proved"
    return verdict._steps


PROOFS = [("prove", key) for key in VALID] + [("check", key) for key in ASSUMED]
PROOFS += [("dominates", index) for index in range(len(ORDERED))]


@pytest.mark.parametrize(("kind", "key"), PROOFS)
def test_every_step_is_true_and_readable(kind, key):
    steps = steps_of(kind, key)
    assert steps
    assert [str(step) for step in steps if not step.claims and not REMARK.match(str(step))] == []
    assert false_steps(steps) == []

    bound = {"prove": VALID, "check": ASSUMED}[kind][key] if kind != "dominates" else get(ORDERED[key][1])
    defined = {t, x, d, n, delta, *(parameter.symbol for parameter in bound.family.parameters)}
    for step in printed_steps(steps):
        relations = [part for part in step.parts if isinstance(part, Relation)]
        formulas = [part for part in step.parts if isinstance(part, sympy.Basic)]
        symbols = sympy.Tuple(*formulas, *(part.as_sympy() for part in relations)).free_symbols
        assert [symbol for symbol in symbols - defined if not is_defined_in(symbol, str(step))] == [], str(
            step
        )
        defined |= symbols
        inequalities = [part for part in relations if part.operator != "="]
        assert all(sympy.expand(part.left - part.right) != 0 for part in inequalities), str(step)


def is_defined_in(symbol, sentence):
    name = re.escape(symbol.name)
    openings = r"Let|[Ff]or all|[Ff]or each|where|its parameters?|the largest"
    return re.search(rf"({openings}) ([^.]* and )?{name}(?![\w'])", sentence)


@pytest.mark.parametrize(
    ("key", "inequality"),
    [
        ("pinsker", "By Pinsker's inequality"),
        ("mcallester", "By Pinsker's inequality"),
        ("quadratic", "By the refined Pinsker inequality"),
        ("catoni", "By Hoeffding's lemma"),
        ("thiemann", "By the variational formula for kl"),
        ("thiemann", "By the tangent-line inequality"),
        ("tolstikhin-seldin", "the slope criterion"),
        ("a tangent", "By the tangent-line inequality"),
        ("a union bound", "By the union bound"),
        ("Bretagnolle and Huber", "By the Bretagnolle-Huber inequality"),
    ],
)
def test_a_step_names_its_inequality(key, inequality):
    assert any(inequality in str(step) for step in steps_of("prove", key))


@pytest.mark.parametrize(
    "g",
    [
        "((20*delta - 1)^2 - 1e-6)",
        "((delta - 0.3712)^2 - 1e-12)",
        "((d - 77)^2 - 1e-9)",
    ],
)
def test_the_check_catches_the_sum_of_squares_fault(monkeypatch, g):
    """The fault took a^2 + c^2, whose coefficients are positive, to have no zero for real a and c.

    The decomposition then tested a = c = 0 alone, and proved formulas that are false near the zero of g.
    """
    bound = formula(f"{M} + a^2*{g} + c^2*{g}", *(Parameter(name, "-oo", "oo") for name in "ac"))
    monkeypatch.setattr(Ring, "has_no_zero", lambda ring, p, box: ring.coefficient_sign(p, box) != 0)
    false_proof = proof._attempt.__wrapped__(bound, shipped_premises())[0]
    assert false_proof.status == "proved"
    assert any("by algebra" in sentence for sentence, _, _ in false_steps(false_proof._steps))


j = sympy.Symbol("j")
CATONI = get("catoni-2007")
HOEFFDING = BoundAtMost(
    CATONI,
    {sympy.Symbol("C"): sympy.S(2), d: d, delta: delta},
    x + (d - sympy.log(delta)) / (2 * n) + sympy.S(1) / 4,
)
NEAREST = ForSomeIndex(j, sympy.S(3), Relation(sympy.Abs(2 * x - j), "<=", sympy.S.Half))


@pytest.mark.parametrize(
    ("true", "false"),
    [
        (Relation(sympy.log(t), "<=", t - 1), Relation(sympy.log(t), "<", t - 1)),
        (Relation((x + 1) ** 2, "=", x**2 + 2 * x + 1), Relation((x + 1) ** 2, "=", x**2 + 1)),
        (IsReal(sympy.sqrt(x)), IsReal(sympy.log(x))),
        (IsMonotone(x * (2 - x), x, 1), IsMonotone(x * (1 - x), x, 1)),
        (HasCurvature(t * sympy.log(t), t, 1), HasCurvature(sympy.log(1 + t**2), t, 1)),
        (
            DivergenceAtMost(t * sympy.log(t), abs(t - 1) / 2, sympy.sqrt(d / 2)),
            DivergenceAtMost(t * sympy.log(t), abs(t - 1) / 2, sympy.sqrt(d / 4)),
        ),
        (HOEFFDING, replace(HOEFFDING, target=HOEFFDING.target - sympy.S(1) / 8)),
        (HOEFFDING, replace(HOEFFDING, values=HOEFFDING.values | {sympy.Symbol("C"): sympy.S(-2)})),
        (NEAREST, replace(NEAREST, count=sympy.S(2))),
    ],
)
def test_the_check_can_fail_for_each_kind_of_claim(true, false):
    region = {t: POSITIVE, x: UNIT, d: NON_NEGATIVE, n: Interval.between(1, sympy.oo)}
    region[delta] = Interval.between(0, 1, True, True)
    assert counterexample(true, region) is None
    assert counterexample(false, region) is not None


def test_an_unknown_assumption_is_stated_in_the_users_terms(monkeypatch):
    monkeypatch.setattr(Assumption, "refute", lambda *_: None)
    assert assumption_on(formula("x + exp(-d)"), d).decide(60).steps[:2] == (
        "Could not prove that b does not decrease in d.",
        "The proof stopped at the claim that -d does not decrease in d.",
    )


@pytest.mark.parametrize("extra", ["max(0, t - 10^9)", "(t - 1)^2/10^14"])
def test_a_nearly_equal_d_is_not_called_a_multiple(extra):
    steps = proof._attempt(formula(M, D=f"{KL} + {extra}"), shipped_premises())[0].steps
    assert any("for all t > 0" in step for step in steps)
    assert not any("multiple" in step for step in steps)
