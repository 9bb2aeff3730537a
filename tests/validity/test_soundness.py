"""Traps that would give a wrong proof. Each has a true twin, so that a prover that proves nothing fails.

Floats stop most false claims before a rule sees them, so most tests here switch that filter off.
"""

import math
from dataclasses import replace
from fractions import Fraction

import mpmath
import pytest
import sympy

from pacregistry import Bound, Parameter, Premise, TrustedFunction, get, prove
from pacregistry.arithmetic.intervals import POSITIVE, UNIT, Interval
from pacregistry.bounds.parsing import parse
from pacregistry.bounds.registry import discovery, premises
from pacregistry.inequalities.convexity import prove_convex
from pacregistry.inequalities.prover import Prover
from pacregistry.inequalities.region import Region
from pacregistry.inequalities.tactics import Method
from pacregistry.symbols import d, delta, klinv, n, t, x
from pacregistry.validity import proof_search
from pacregistry.validity.goal import NoProof, goal_of
from pacregistry.validity.rules import divergence, kl_slope
from pacregistry.validity.rules.pointwise import prove_above
from pacregistry.validity.rules.unions import levels, stitching
from pacregistry_bounds.inverse_kl import xi
from support import KL, E, K

LAM, UNIFORM = Parameter("lam", 0, "oo"), Parameter("lam", 0, "oo", kind="uniform")
CATONI = f"x + {E}/lam + lam/8"
GAUSSIAN = f"x + {E}/lam + lam*variance/2"
VARIANCE = get("sub-gaussian").parameters[1]
CEILINGS = tuple(fact for premise in premises.shipped_premises() for fact in premise.ceilings)
BOX = {
    x: UNIT,
    d: Interval.between(0, sympy.oo),
    n: Interval.between(1, sympy.oo),
    delta: Interval(Fraction(0), Fraction(1)),
    t: POSITIVE,
}


@pytest.fixture
def unfiltered(monkeypatch):
    monkeypatch.setattr(Region, "plausible", lambda *_: True)


def formula(b, *parameters, D=KL, **more):
    return Bound("f", D=D, b=b, parameters=parameters, **more)


def quick(goal):
    return goal.prover.without(Method.ALGEBRA)


def follows(bound, premise):
    """Whether the quick methods derive the bound from this premise, however many steps it takes."""
    try:
        goal = goal_of(bound, CEILINGS)
    except NoProof:
        return False
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(proof_search, "quick_then_thorough", lambda goal: [replace(goal, prover=quick(goal))])
        return bool(proof_search.ProofSearch([get(premise)]).proof(goal))


def halves(share):
    return f"min(x + (d + log({share}/delta))/n + 1/8, x + 4*(d + log({share}/delta))/n + 1/32)"


def linear(low):
    return formula(CATONI, Parameter("lam", low, 2))


def power(low, high, **more):
    return formula("x + d/(n*delta) + 1/alpha", Parameter("alpha", low, high, **more), D="t^alpha")


def theorem(**more):
    """A premise that is no shipped one, and needs no algebra."""
    return formula("x + d + 1/(n*delta)", **more)


def named(means):
    return Parameter("variance", 0, "oo", kind="given", means=means)


UNBOUNDED = {"max_loss": "oo"}
WHOLE = {"closed": "both", "kind": "uniform", "integer": True}
BERNSTEIN = f"x + {E}/lam + lam*variance/(2*(1 - lam/3))"
CATONI_ON_K = "x + k/(8*n) + (d + log({}/delta))/k"
ON_A_GRID = "x + lam/(8*n) + {}*(d + log((log2(lam) + 1)*(log2(lam) + 2)/delta))/lam"
TRAPS = {
    "a fixed parameter is uniform": ("catoni-2007", formula(CATONI, LAM), formula(CATONI, UNIFORM)),
    "a fixed parameter follows x": (
        "catoni-2007",
        formula(CATONI.replace("lam", "(1 + n)")),
        formula(CATONI.replace("lam", "(1 + x)")),
    ),
    "a fixed parameter follows d": (
        "catoni-2007",
        formula(f"(1 - exp(-(1 + delta)*x - {E}))/(1 - exp(-1 - delta))"),
        formula(f"(1 - exp(-(1 + d)*x - {E}))/(1 - exp(-1 - d))"),
    ),
    "an order follows a uniform parameter": (power(2, 4), power(3, 4), power(3, 4, kind="uniform")),
    "a parameter leaves its range": (linear(1), linear(1), linear(0.999999)),
    "a parameter leaves its range by an irrational hair": (
        "sub-gaussian",
        *(
            formula(GAUSSIAN.replace("lam", "(3 - sqrt(2)*c)"), Parameter("c", 0, top), VARIANCE, **UNBOUNDED)
            for top in (2.12132034, 2.12132035)
        ),
    ),
    "a given parameter matches by name": (
        "sub-gaussian",
        formula(GAUSSIAN, LAM, VARIANCE, **UNBOUNDED),
        formula(GAUSSIAN, LAM, Parameter("variance", 0, "oo", kind="given"), **UNBOUNDED),
    ),
    "a given parameter has another condition": (
        "sub-gaussian",
        formula(GAUSSIAN, LAM, VARIANCE, **UNBOUNDED),
        formula(GAUSSIAN, LAM, *get("sub-gamma").parameters[1:], **UNBOUNDED),
    ),
    "a condition outlives a change of scale": (
        "sub-gaussian",
        formula(GAUSSIAN, LAM, VARIANCE, max_loss=0.5),
        formula(f"x + ({E}/lam + lam*variance/2)/2", LAM, VARIANCE, max_loss=0.5),
    ),
    "the value for a unit loss serves a larger one": (
        "sub-gaussian",
        formula(CATONI, LAM),
        formula(CATONI, LAM, max_loss=1.000001),
    ),
    "the loss is larger": (theorem(), theorem(), theorem(**UNBOUNDED)),
    "n is smaller": (theorem(min_n=8), theorem(min_n=8), theorem(min_n=7)),
    "a minimum has no union bound": ("catoni", formula(halves(2)), formula(halves(1.999999))),
    "cases follow the data": (
        "catoni",
        *(formula(f"piecewise((x + {E} + 1/8, {s} < 5), (x + 4*{E} + 1/32, True))") for s in "nd"),
    ),
    "a variance stands for a second moment": (
        "second-moment",
        *(formula(GAUSSIAN, LAM, named(means), **UNBOUNDED) for means in ("second-moment", "variance")),
    ),
    "a sub-Gaussian tail bounds the second moment": (
        "second-moment",
        *(formula(GAUSSIAN, LAM, named(means), **UNBOUNDED) for means in ("second-moment", "sub-gaussian")),
    ),
    "Bernstein's inequality outlives its bounded loss": (
        "sub-gamma",
        *(formula(BERNSTEIN, Parameter("lam", 0, 3), named("variance"), max_loss=u) for u in (1, 1.000001)),
    ),
    "whole numbers outnumber their shares": (
        "catoni",
        *(formula(CATONI_ON_K.format(10), Parameter("k", 1, u, **WHOLE)) for u in (10, 11)),
    ),
    "a ceiling outnumbers its shares": (
        "catoni",
        *(
            formula(CATONI_ON_K.format("n"), Parameter("u", 0, top, kind="uniform"), where={"k": "ceil(u)"})
            for top in ("n", "n + 1/1000")
        ),
    ),
    "a ceiling that must stay below n outnumbers its shares": (
        "catoni-2007",
        *(
            formula(
                "(x + (d + log(n/delta))/ceil(u))/(1 - ceil(u)/(2*n))",
                Parameter("u", 0, top, kind="uniform"),
                min_n=2,
            )
            for top in ("n", "n + 1/1000")
        ),
    ),
    "shares start at the wrong whole number": (
        "catoni",
        *(formula(CATONI_ON_K.format(f"k*(k + {u})"), Parameter("k", 1, "oo", **WHOLE)) for u in (1, 0.999)),
    ),
    "a real parameter passes for a whole one": (
        "catoni",
        *(
            formula(CATONI_ON_K.format(10), Parameter("k", 1, 10, **WHOLE | {"integer": u}))
            for u in (True, False)
        ),
    ),
    "a geometric grid costs less than its ratio": (
        "catoni",
        *(formula(ON_A_GRID.format(u), Parameter("lam", 1, "oo", kind="uniform")) for u in (2, 1.999999)),
    ),
    "a geometric grid starts too high": (
        "catoni",
        *(formula(ON_A_GRID.format(2), Parameter("lam", u, "oo", kind="uniform")) for u in (1, 0.999999)),
    ),
    "a case reaches beyond its limit on d": (
        "sub-gaussian",
        *(
            formula(f"piecewise((x + sqrt((5 + log(1/delta))/(2*n)), {test}), (1, True))")
            for test in ("d <= 5", "d <= 5.000001")
        ),
    ),
    "a case is on the wrong side of its limit": (
        "sub-gaussian",
        *(
            formula(f"piecewise((x + sqrt((5 + log(1/delta))/(2*n)), {test}), (1, True))")
            for test in ("5 > d", "5 < d")
        ),
    ),
    "the divergence is reversed": (
        "germain",
        formula(f"klinv(x, {K})"),
        formula(f"klinv(x, {K})", D="-log(t)"),
    ),
    "D is not convex": (theorem(D="t^2"), theorem(D="t^2"), theorem(D="t^2 + 9*sqrt(t)")),
    "Hoeffding's constant is short": (
        "catoni-2007",
        formula(CATONI, LAM),
        formula(f"x + {E}/lam + lam/8.000001", LAM),
    ),
}


@pytest.mark.slow
@pytest.mark.usefixtures("unfiltered")
@pytest.mark.parametrize("trap", TRAPS)
def test_a_rule_insists_on_its_conditions(trap):
    premise, true, false = TRAPS[trap]
    assert follows(true, premise)
    assert not follows(false, premise)


@pytest.mark.usefixtures("unfiltered")
@pytest.mark.parametrize(
    ("true", "false"),
    [
        ("x + sqrt(2*x*K) + K", "x + sqrt(2*x*K) + 0.99*K"),
        ("x + sqrt(K/2)", "x + sqrt(K/2.000001)"),
        # It is 0 at x = 0, where it meets the condition on the slope.
        ("x + sqrt(x*K*2) + 2*K", "x + sqrt(x*K*2) + 2*x*K"),
        # Below x it falls, and its slope has the right product.
        ("x + sqrt(K)", "x - sqrt(K)"),
    ],
)
def test_the_slope_rule(true, false):
    proofs = [
        kl_slope.by_slope(Prover(Region({})), parse(f, ["K"]), sympy.Symbol("K")) for f in (true, false)
    ]
    assert [bool(proof) for proof in proofs] == [True, False]


@pytest.mark.parametrize(("low", "high", "holds"), [(1, 2, True), (-1, 0, False)])
def test_only_an_order_above_one_bounds_kl_by_a_logarithm(low, high, holds):
    goal = goal_of(formula("x + d", Parameter("alpha", low, high), D="t^alpha"))
    assert any(upper.g.has(sympy.log) for upper in divergence.upper_bounds(goal, divergence.KL)) == holds


def test_hellinger_is_capped_before_le_cams_inequality():
    """Two laws that nearly exclude each other have a total variation near 1, and a d near 3."""
    goal = goal_of(formula("x + d", D="(sqrt(t) - 1)^2 + max(t - 2, 0)"))
    uppers = list(divergence.upper_bounds(goal, divergence.VARIATION))
    assert any(upper.g.has(sympy.Min) for upper in uppers)
    assert all(upper.g.subs(d, 3) > 0.99 for upper in uppers)


@pytest.mark.parametrize(
    "D",
    ["t*log(t)", "-log(t)", "t^3", "1 - sqrt(t)", "max(t - 1, 0)", "(t - 1)^2/t", "(t - 1)^2/(t + 1)"],
)
def test_upper_bounds_on_other_divergences_hold_for_laws_on_two_points(D):
    goal = goal_of(formula("x + d", D=D))
    masses = [mpmath.mpf(m) for m in ("1e-9", "0.1", "0.49", "0.5", "0.51", "0.999")]

    def divergences(generator):
        f = sympy.lambdify(t, generator, "mpmath")
        return [p * f(q / p) + (1 - p) * f((1 - q) / (1 - p)) for p in masses for q in masses if p != q]

    found = [
        upper for other in (divergence.VARIATION, t**2) for upper in divergence.upper_bounds(goal, other)
    ]
    assert found
    for upper in found:
        g = sympy.lambdify(d, upper.g, "mpmath")
        pairs = zip(divergences(goal.D), divergences(upper.D), strict=True)
        assert all(theirs <= g(ours) * (1 + 1e-9) for ours, theirs in pairs)


@pytest.mark.usefixtures("unfiltered")
def test_a_grid_must_reach_the_temperature():
    """Five temperatures in ratio 2 from 1/32 cover a range of 32, and no more."""

    def stitched(low):
        b = "x + lam/8 + 2*(d + log(min(5, n)/delta))/(n*lam)"
        goal = goal_of(formula(b, Parameter("lam", low, 1, kind="uniform"), min_n=5))
        found = stitching.instances(goal, get("catoni-2007"))
        prover = quick(goal)
        return any(
            prove_above(prover, goal.b, i.target, goal.cap) for i, _ in found if i.target.has(LAM.symbol)
        )

    assert stitched("1/32")
    assert not stitched("1/32.000001")


def test_levels_of_the_divergence_share_delta():
    """The first is the parameter-free bound: level j has 6/(pi j)^2 of delta, and d is rounded up to j."""

    def leveled(cost, D=KL):
        goal = goal_of(formula(f"x + sqrt((d + log({cost}/delta))/(2*n))", D=D))
        found = levels.instances(goal, get("sub-gaussian"))
        return any(prove_above(quick(goal), goal.b, i.target, goal.cap) for i, _ in found)

    assert leveled("e*pi^2*(d + 1)^2/6")
    assert not leveled("e*pi^2*(d + 1)^2/6.000001")
    assert not leveled("e*pi^2*(d + 1)^2/6", D="-log(t)")


# Each false inequality differs from the true one only on a tiny set, at an end, or far out.
@pytest.mark.usefixtures("unfiltered")
@pytest.mark.parametrize(
    ("inequality", "true", "false"),
    [
        ("n + 1 >= 2*c*sqrt(n)", "1", "1 + 1e-40"),
        ("(n - 1000)^2 >= c", "0", "1e-40"),
        ("(n - 7)^2 + log(n) >= log(7) + c*(n - 7)", "1/7", "1.3"),
        ("log(n)/2 + 1000 >= c*log(n)", "1/2", "1/2 + 1e-40"),
        ("log(1/delta) + d >= c", "0", "1e-40"),
        ("log(1/delta) >= c*(1 - delta)", "1", "1 + 1e-40"),
        ("sqrt(x) + d >= x + c", "0", "1e-40"),
        ("min(d, 1e40) + x >= min(d, c)", "1e40", "1e40 + 1"),
        ("ceil(log2(n)) >= log2(n) + c", "0", "1e-40"),
        ("floor(x) + c >= x", "1", "1 - 1e-40"),
        ("t*log(t) >= c*(t - 1)", "1", "1 + 1e-40"),
        ("exp(d) >= 1 + d + c*d^2", "1/2", "1/2 + 1e-40"),
        ("sqrt((x - 2)^2) >= c*(2 - x)", "1/2", "1 + 1e-40"),
        ("klinv(x, d + 1) >= klinv(x, c*d)", "1", "1 + 1e-40"),
        ("d/20 + log(20) - 19/20 >= log(d + 1) + c", "-1e-40", "1e-40"),
        ("1 + 2*x >= exp(x) + c*x", "0.28", "0.29"),
        ("piecewise((c, x <= 0), (1, True)) >= 1", "1", "1 - 1e-40"),
    ],
)
def test_the_algebra(inequality, true, false):
    prover = Prover(Region(BOX))
    for c, holds in ((true, True), (false, False)):
        sides = [parse(side, ["c"]).subs("c", parse(c)) for side in inequality.split(">=")]
        assert prover.is_real(*sides)
        assert bool(prover.prove(*sides)) == holds


@pytest.mark.usefixtures("unfiltered")
@pytest.mark.parametrize(
    ("true", "false"),
    [
        ("3 - sqrt(2)*(x + 1.12)", "3 - sqrt(2)*(x + 1.13)"),
        ("2.42 - sqrt(2) - x", "2.41 - sqrt(2) - x"),
        ("log(t + 1) - log(t)", "log(d + 1) - log(1)"),
        ("(x - 1/3)^2 + 1e-40", "(x - 1/3)^2"),
        ("1 - delta", "1 - x"),
    ],
)
def test_strict_signs(true, false):
    assert [Prover(Region(BOX)).holds(parse(text), strict=True) for text in (true, false)] == [True, False]


@pytest.mark.parametrize("falling", ["abs(x - 1/2) - t", "min(piecewise((3, t < 1/2), (t, True))/t, t + 4)"])
def test_a_kink_in_another_symbol_or_a_pole_does_not_stop_the_search(falling):
    assert not Prover(Region(BOX)).increases_with(parse(falling), t, POSITIVE)


def test_a_jump_at_an_included_end_is_not_convex():
    step = parse("piecewise((0, x < 1), (-1, True))")
    assert not Prover(Region(BOX)).lemma(lambda prover: prove_convex(prover, step, x))


def test_the_ceilings_on_the_moment_against_its_sum():
    """Beyond these, Ramanujan's xi(n) < n! (e/n)^n / 2 + 2/3 and Stirling's formula give both."""
    for size in [*range(1, 20), 300]:
        exactly = sympy.Rational(sum(Fraction(math.perm(size, j), size**j) for j in range(size + 1)))
        assert all(exactly <= ceiling.subs(n, size) for _, ceiling in CEILINGS)


@pytest.mark.usefixtures("unfiltered")
def test_a_function_is_not_xi_for_having_its_name_and_shape():
    twin = TrustedFunction(
        "xi", lambda m: 0 * m + 2, domain=(1, sympy.oo), range=(2, sympy.oo), monotone="increasing"
    )
    assert str(twin) == str(xi)
    prover = Prover(Region(BOX), ~Method.ALGEBRA, CEILINGS)
    assert not prover.prove(twin(n), xi(n))
    assert not prover.prove(2 * sympy.sqrt(n), twin(n))
    assert not Premise(get("germain")).states(formula(klinv(x, (d + sympy.log(twin(n) / delta)) / n)))


@pytest.mark.usefixtures("unfiltered")
def test_a_ceiling_is_for_xi_at_n_alone_and_bounds_it_from_above():
    prover = Prover(Region(BOX), ~Method.ALGEBRA, CEILINGS)
    assert prover.prove(2 * sympy.sqrt(n), xi(n))
    assert not prover.prove(2 * sympy.sqrt(n), xi(9 * n))
    assert not prover.prove(xi(n), 2 * sympy.sqrt(n))


def test_a_callers_ceiling_is_named_even_if_it_only_settles_a_side_condition():
    ceiling = parse("sqrt(pi*n/2) + 3/4")
    mine = Premise(get("seeger"), ceilings=[(xi(n), ceiling)])
    bound = formula(parse(f"x + {E} + 1/8") + sympy.sqrt(ceiling - xi(n)))
    assert "seeger" in prove(bound, premises=[mine]).premises


def test_a_plugin_cannot_vouch_for_itself(tmp_path):
    path = tmp_path / "vouching.py"
    path.write_text(
        "from pacregistry import Bound, Premise, hookimpl\n"
        "BOUND = Bound('vouched', D='t*log(t)', b='klinv(x, (d + log((sqrt(n) + 2)/delta))/n)')\n"
        "@hookimpl\ndef pacregistry_bounds(): return [BOUND]\n"
        "@hookimpl\ndef pacregistry_premises(): return [Premise(BOUND)]\n"
    )
    plugin = discovery.from_file(path)
    assert plugin.call("pacregistry_premises", bool, "")
    installed = discovery.installed_plugins()
    with pytest.MonkeyPatch.context() as patch:
        plugin.name = "pacregistry-vouching:vouching"
        patch.setattr(discovery, "installed_plugins", lambda: [*installed, plugin])
        assert premises.shipped_premises.__wrapped__() == premises.shipped_premises()


def test_two_formulas_do_not_prove_each_other():
    first, second = (
        Bound(name, D=KL, b=f"klinv(x, (d + {moment})/n)")
        for name, moment in (("a", "log((sqrt(n) + 2)/delta)"), ("b", "log(sqrt(n) + 2) - log(delta)"))
    )
    assert prove(first, premises=[second]).premises == ("b",)
    assert prove(second, premises=[first]).premises == ("a",)
    assert prove(first, premises=[first]).status == "cited"
    assert prove(first).status == "unknown"
