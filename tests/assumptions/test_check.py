import collections
import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import sympy
from hypothesis import assume, given, reject
from hypothesis import strategies as st

import pacregistry
from pacregistry import Bound, Parameter, check
from pacregistry.assumptions.a1_a2 import Assumption
from pacregistry.assumptions.check import assumption_on
from pacregistry.bounds.parsing import parse
from pacregistry.inequalities.steps import Unproved
from pacregistry.inequalities.tactics import Method
from pacregistry.step_budget import OutOfSteps, attempt
from pacregistry.symbols import d, t, x
from support import KL, MNIST, K, refused, rows, times
from validity.step_checker import false_steps

CLOSED = {"closed-open": "left", "open-open": "neither"}


def recompute(bound, witness):
    """Confirms a witness with sympy alone."""
    formula = bound.D if witness.variable == "t" else bound.b
    at = {sympy.Symbol(name): sympy.Rational(value) for name, value in witness.at.items()}
    points = [sympy.Rational(point) for point in witness.points]
    values = [formula.subs(at | {sympy.Symbol(witness.variable): point}) for point in points]
    if witness.kind == "nonreal":
        return not values[0].evalf(50).is_real
    share = (points[1] - points[0]) / (points[-1] - points[0])
    gap = (
        values[0] - values[1]
        if witness.kind == "decrease"
        else values[1] - values[0] - share * (values[2] - values[0])
    )
    return points == sorted(points) and gap.evalf(30, maxn=3000) > 0


@pytest.mark.parametrize("case", rows("assumptions.json"), ids=lambda case: case["name"])
def test_reference_declarations(case):
    ranges = {name: span for name, span in case["params"].items() if name not in ("n", "delta")}
    parameters = [
        Parameter(name, low, high, closed=CLOSED[ends]) for name, (low, high, ends) in ranges.items()
    ]
    bound = Bound(case["name"], D=case["D"], b=case["b"], parameters=parameters)
    for verdict, truth in zip(check(bound).verdicts, case["truth"].values(), strict=True):
        assert verdict.status == ("proved" if truth else "refuted"), verdict
        assert verdict.reason
        assert truth or recompute(bound, verdict.witness)


@pytest.mark.parametrize(
    ("D", "status"),
    [
        ("(t - 1)^2/(t + 1)", "proved"),
        ("(t - 1)*log(t)", "proved"),
        ("log(1 + exp(t))", "proved"),
        ("sqrt(1 + (t - 1)^2)", "proved"),
        ("Piecewise(((t - 1)^2/2, t < 1 + k), (k*(t - 1) - k^2/2, True))", "proved"),
        ("Piecewise((t*log(t), t < 1), (t - 1, True))", "proved"),
        ("t^t", "proved"),
        ("abs(sqrt(t) - 1)^2", "proved"),
        ("(1 + t^(1 + k))^(1/(1 + k))", "proved"),
        ("t^2 - abs(t - pi)/10^6", "refuted"),
        ("abs(log(t))", "refuted"),
        ("log(t)^2", "refuted"),
        ("t^4/12 - t^3*1237/3000 + t^2*(1237^2/10^6 - 1e-12)/2", "refuted"),
        ("Piecewise(((t - 1)^2/2, t < 1 + k), (k*(t - 1)/2, True))", "refuted"),
    ],
)
def test_other_divergences(D, status):
    assert check(Bound("b", D=D, b="x + d", parameters=[Parameter("k", 0, "oo")])).a2_convex.status == status


@pytest.mark.parametrize(
    ("b", "status"),
    [
        ("x + d/(1 + d)", "proved"),
        ("x + d - log(1 + d)", "proved"),
        ("1 - (1 - x)*exp(-d/n)", "proved"),
        ("Piecewise((x, x < 1/2), (x + 1/10, True)) + d", "proved"),
        (f"min(2, (sqrt(x + {K}*(1 - x)/2) + sqrt({K}*(1 - x)/2))^2)", "refuted"),
        ("klinv(x + d, 1/n)", "refuted"),
        ("x + min(d/n, abs(d - 1) + 1)", "proved"),
        ("x + Piecewise((d, d < log(n/delta)), (d - 1e-9, True))", "refuted"),
        ("x + d*exp(-d/10^6)", "refuted"),
    ],
)
def test_other_bounds(b, status):
    assert check(Bound("b", D=KL, b=b)).status == status


@pytest.mark.parametrize(
    "D", ["Piecewise((1, a < n), (-1, True))*t*log(t)", "t^Piecewise((2, a > 0), (2, n > 1), (1/2, True))"]
)
def test_a_failure_at_one_corner_is_not_proved_away(D):
    assert (
        check(Bound("b", D=D, b="x", parameters=[Parameter("a", 0, 1, closed="both")])).a2_convex.status
        == "refuted"
    )


def test_a_pole_under_a_maximum_does_not_stop_the_search():
    witness = assumption_on(Bound("b", D=KL, b="max(d, 1/x)"), d).refute(10)
    assert witness is None or witness.kind == "nonreal"


def test_extreme_exponents_do_not_stall_the_search():
    bound = Bound("b", D=KL, b="x + max(d^k, n^3)", parameters=[Parameter("k", 0, 3)])
    assert assumption_on(bound, d).refute(100) is None


def test_a_set_parameter_is_checked_at_its_value():
    wide = Bound("b", D=KL, b="x/(2 - lam) + d", parameters=[Parameter("lam", 0, 4)])
    assert [check(bound).a1.status for bound in (wide, wide.set(lam=1), wide.set(lam=3))] == [
        "refuted",
        "proved",
        "refuted",
    ]


def test_unknown_names_what_resisted_and_stops_what_needs_it(monkeypatch):
    monkeypatch.setattr(Assumption, "refute", lambda *_: None)
    bound = Bound("b", D=KL, b="x + d + 2*x - klinv(x, 1)/10^6*x")
    verdict = check(bound).a1
    assert verdict.status == "unknown"
    assert "klinv(x, 1)" in verdict.reason
    with refused("A1", "unknown", "assume=True"):
        pacregistry.b_min(bound, 0.1, 0.5, **MNIST)
    assert pacregistry.b_min(bound, 0.1, 0.5, assume=True, **MNIST) > 0


def test_a_hang_becomes_unknown_in_any_thread(monkeypatch):
    def hang(*_):
        for _ in itertools.count():
            pass

    monkeypatch.setattr(Assumption, "prove", hang)
    with ThreadPoolExecutor(1) as pool:
        report = pool.submit(check, Bound("hangs", D=KL, b="x + d"), time_limit=0.2).result()
    assert report.status == "unknown"
    assert "time limit" in report.a1.reason
    for worker in threading.enumerate():
        if worker.name == "pacregistry-check":
            worker.join(60)
            assert not worker.is_alive()
    monkeypatch.undo()
    assert check(report.bound).status == "proved", "what the clock decided must not be remembered"


def expressions(*leaves):
    shapes = [
        "({} + {})",
        "({} - {})",
        "({} * {})",
        "({} / {})",
        "max({}, {})",
        "min({}, {})",
        "Piecewise(({}, " + leaves[0] + " < 3/4), ({}, True))",
    ]
    unary = [
        "sqrt({})",
        "log(1 + {})",
        "exp({})",
        "exp(-{})",
        "abs({})",
        "floor({})",
        "tanh({})",
        "cosh({})",
        "LambertW({})",
        "({})^2",
        "({})^3",
        "({})^k",
        "(1/(1 + {}))",
    ]

    def extend(inner):
        return st.builds(str.format, st.sampled_from(shapes), inner, inner) | st.builds(
            str.format, st.sampled_from(unary), inner
        )

    return st.recursive(
        st.sampled_from([*leaves, *leaves, "1", "2", "(1/3)", "k", "n"]), extend, max_leaves=6
    )


@pytest.mark.parametrize("variable", [t, x, d], ids=str)
def test_nothing_is_both_proved_and_refuted(variable):
    """The prover and the refuter each run whatever the other found, and each must succeed often."""
    tally = collections.Counter()

    @times(6)
    @given(expressions("t") if variable == t else expressions(variable.name, "x", "d"), st.sampled_from("+-"))
    def run(unsigned, sign):
        # Most of these formulas increase, so without their negatives there would be few to refute.
        text = f"{sign}({unsigned})"
        formulas = {"D": text, "b": "x"} if variable == t else {"D": KL, "b": text}
        try:
            bound = Bound("b", **formulas, parameters=[Parameter("k", 0, 3)])
        except pacregistry.PacRegistryError:
            reject()
        claim = assumption_on(bound, variable)
        assume(claim.formula.has(variable))
        try:
            steps = attempt(lambda: claim.prove(Method.ALGEBRA), 3_000, 60)
        except (Unproved, OutOfSteps):
            steps = ()
        assert false_steps(steps) == []
        proved = bool(steps)
        refuted = claim.refute(10) is not None
        assert not (proved and refuted)
        tally.update(all=1, proved=proved, refuted=refuted)

    run()
    assert min(tally["proved"], tally["refuted"]) >= tally["all"] / 5, tally


@pytest.mark.slow
@pytest.mark.parametrize(
    ("D", "top"),
    [
        ("(sqrt(t) - 1)^2", "2"),
        ("1 - sqrt(t)", "1"),
        ("abs(t - 1)/2", "1"),
        ("(t - 1)^2/(t + 1)", "2"),
        ("t*log(t) - (1 + t)*log((1 + t)/2)", "2*log(2)"),
        ("(t^a - 1)/(a - 1)", "1/(1 - a)"),
    ],
)
def test_assumptions_are_judged_on_the_range_of_d(D, top):
    """The tops are D(0) + lim D(t)/t, by hand. The parabola turns at the top, or just before it."""
    for share, status in (("1", "proved"), ("0.999", "refuted")):
        bound = Bound("b", D=D, b=f"x + d*(2*{share}*{top} - d)", parameters=[Parameter("a", 0, 1)])
        verdict = check(bound).a2_monotone
        assert verdict.status == status
    assert recompute(bound, verdict.witness)
    assert verdict.witness.points[-1] < parse(top).subs(verdict.witness.at)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("D", "top"),
    [
        # These overflow a ball far out.
        ("log(cosh(t - 1))", "log(cosh(1)) + 1"),
        ("log(1 + exp(t))", "log(2) + 1"),
        # Far out, their d is too close to 0 to be written as a fraction.
        ("-sqrt(t)", "0"),
        ("-lambertw(t)", "0"),
        # It is convex, but its long constant keeps that from being proved.
        ("1/(1 + t) - (19/2 + 1e-250)/(2 + t) + 30/(4 + t)", "15/4"),
    ],
)
def test_no_witness_has_a_d_that_no_posterior_reaches(D, top):
    """The tops are D(0) + lim D(t)/t, by hand. Each formula goes wrong just above the top, or just below."""
    for b, variable in (("x + d*(2*({}) - d)", d), ("x*({} - d) + 99*d", x)):
        above, below = (Bound("b", D=D, b=b.format(f"{top} {gap}")) for gap in ("+ 0.001", "- 0.001"))
        assert assumption_on(above, variable).refute(10) is None
        [witness] = [verdict.witness for verdict in check(below).verdicts if verdict.witness]
        assert recompute(below, witness)
        assert witness.at.get("d", witness.points[-1]) < parse(top)


@pytest.mark.parametrize(
    "D", [KL, "-log(t)", "t^2", "exp(t)", "exp(exp(t))", "t^t", "sqrt(t)", "min(1, (t - 1)^2)"]
)
def test_the_range_of_d_does_not_end_unless_a_convex_generator_ends_it(D):
    assert check(Bound("b", D=D, b="x + d*(1e50 - d)")).a2_monotone.status == "refuted"


def test_a_range_that_depends_on_n():
    def thiemann(high):
        b = "x/(1 - lam/(2*n)) + (d + log(2*sqrt(n)/delta))/(lam*(1 - lam/(2*n)))"
        return Bound("b", D=KL, b=b, parameters=[Parameter("lam", 0, high)])

    assert check(thiemann("2*n")).status == check(thiemann("2*n").set(lam=500)).status == "proved"
    wide = thiemann("2*n + 1")
    witness = check(wide).a1.witness
    assert 2 * witness.at["n"] <= witness.at["lam"] < 2 * witness.at["n"] + 1
    assert recompute(wide, witness)
    # It fails for n <= 250, where the value that is set is outside its range.
    assert assumption_on(thiemann("2*n").set(lam=500), x).refute(100) is None


def test_a_jump_is_not_taken_for_smooth():
    assert check(Bound("b", D=KL, b="x + floor(d) + ceil(10*x)")).status == "proved"
    for b in ("x + d - floor(d)/1000", "x + min(d, 3) - floor(d/100)/1000"):
        claim = assumption_on(Bound("b", D=KL, b=b), d)
        assert claim.refute(4)
        with pytest.raises(Unproved):
            claim.prove(Method.ALGEBRA)
