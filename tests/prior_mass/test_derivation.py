import json
import math
import pickle

import numpy as np
import pytest
import sympy
from flint import arb
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize_scalar

import oracle
import pacregistry
from pacregistry import Bound, Parameter, derive
from pacregistry.evaluation.backends.balls import enclose
from pacregistry.prior_mass.symbolic.display import LABELS
from pacregistry.prior_mass.symbolic.q_max import least_mass
from pacregistry.symbols import G, T, d, delta, n, q, r, x
from pacregistry.testing import strategies
from support import KL, MNIST, E, K, every_bound, refused

TYPED = {
    bound.name: bound
    for bound in (
        Bound("affine", D="3*t*log(t) + t", b="(2*x + d/sqrt(n))*(1 + delta) + 1/n"),
        Bound("root", D="2*t*log(t) - t + 3", b="2*x + 3*sqrt((d + log(5/delta))/n)"),
        Bound("inverse", D=KL, b="klinv(x, (2*d + log(n/delta) + 1)/n)"),
        Bound("capped", D=KL, b=f"Min(1/2, x + sqrt({E}))"),
        Bound("floored", D=KL, b=f"Max(1/10, x + {E})"),
        Bound("cube-root", D=KL, b=f"x + {E}^(1/3)"),
        Bound("logarithm", D=KL, b=f"x + log(1 + {E})"),
        Bound("saturating", D=KL, b=f"x + tanh({E})/4"),
        Bound("pole", D=KL, b=f"x + 1/2 - 1/(4 + {E})"),
        Bound("bilinear", D=KL, b=f"x + {E} + x*{E}"),
        Bound("convex", D=KL, b=f"x^2 + {E}"),
        Bound("pearson", D="(t - 1)^2", b="x + sqrt((d + 1)/(n*delta))"),
        Bound("cubic", D="t^3/2 - t", b="x + (d + 1)^(1/3)/sqrt(n)"),
        Bound("linear-in-power", D="t^2", b="x + d/n"),
        Bound("hellinger-root", D="(sqrt(t) - 1)^2", b=f"x + sqrt({K}/2)"),
        Bound("variation", D="Abs(t - 1)/2", b="x + d/3 + 1/sqrt(n)"),
        Bound("reverse", D="-log(t)", b=f"x + sqrt({E})"),
        Bound("falls-past-the-top", D="Abs(t - 1)/2", b="x + (2 - (1 - d)^2)/4 + 1/n"),
        Bound("stitched", D=KL, b="x + sqrt((d + log((ceil(log2(n)) + 1)/delta))/(2*n))"),
        Bound(
            "up-to-2n", D=KL, b=f"(x + n*{E}/lam)/(1 - lam/(2*n))", parameters=[Parameter("lam", 0, "2*n")]
        ),
    )
}
EVERY = [*pacregistry.names(), *TYPED]
FIELDS = ("floor", "budget", "threshold", "q_bar_max")


def named(name):
    return TYPED.get(name) or pacregistry.get(name)


def number(expression, **values):
    """In balls, since sympy takes seconds over a term like exp(-1e20). Other tests go through `evalf`."""
    if expression.has(least_mass):
        return arb(str(expression.evalf(subs=values)))
    return enclose(expression, values)


def value(expression, **values):
    return float(number(expression, **values))


def log_of(expression, **values):
    found = number(expression, **values)
    return float(found.log()) if found > 0 else -math.inf


def applies(found, name, values):
    gaps = (condition.gts - condition.lts for condition in found.conditions_for(name))
    return getattr(found, name) is not None and all(value(gap, **values) > 0 for gap in gaps)


def minimum_of_dual(dual, **values):
    """A scan of log T, refined in its two lowest local minima. A cap would hide them, so it is split."""
    if dual.func is sympy.Min:
        return min(minimum_of_dual(part, **values) for part in dual.args)

    def at_log(z):
        return value(dual, T=math.exp(z), **values)

    scan = {z: at_log(z) for z in range(-30, 31)}
    local_minima = [z for z in scan if scan[z] <= min(scan.get(z + step, math.inf) for step in (-1, 1))]
    return min(
        minimize_scalar(at_log, bounds=(z - 1, z + 1), options={"xatol": 1e-5}).fun
        for z in sorted(local_minima, key=scan.get)[:2]
    )


def assert_agrees_with_solver(found, bound, at, risk, mass, lift):
    """`found` may have open symbols, whose values are `bound`'s settings."""
    at, values = at | {"assume": True}, bound.settings | at | {"r": risk, "q": mass, "x": 0}
    floor = value(found.floor, **values)
    lowest, minimum = pacregistry.b_min(bound, risk, [0, mass], **at)
    assert lowest == pytest.approx(floor, rel=1e-8)
    if found.b_min is not None:
        assert minimum == pytest.approx(value(found.b_min, **values), rel=1e-8)
    if found.b_min_dual is not None:
        assert minimum == pytest.approx(minimum_of_dual(found.b_min_dual, **values), rel=1e-7)

    values["G"] = target = floor + lift
    # At the threshold Q-bar leaps from 0, so the solver is asked a rounding to each side of the target.
    low, high = pacregistry.log_q_bar(bound, risk, target * np.array([1 + 1e-12, 1 - 1e-12]), **at)
    low, high = low * (1 + 1e-8) - 1e-8, high * (1 - 1e-8) + 1e-8
    if found.q_bar is not None:
        assert math.exp(low) - 1e-300 <= value(found.q_bar, **values) <= math.exp(high) + 1e-300
    if (
        applies(found, "threshold", values)
        and (threshold := value(found.threshold, **values)) < bound.max_loss
    ):
        assert pacregistry.b_min(bound, threshold, 1, **at) == pytest.approx(target, rel=1e-8)
        inside = values | {"x": mass * threshold}
        if applies(found, "budget", inside):
            spent = value(found.bound.b, **inside, d=number(found.budget, **inside))
            assert spent == pytest.approx(target, rel=1e-12)
    if applies(found, "q_bar_max", values):
        assert low <= (q_max := log_of(found.q_bar_max, **values))
        if applies(found, "exact_from", values) and risk >= value(found.exact_from, **values):
            assert q_max <= high
    if applies(found, "q_bar_lower", values):
        assert log_of(found.q_bar_lower, **values) <= high


RISKS, MASSES, LIFTS = st.floats(1e-3, 1), st.floats(0.01, 0.999), strategies.log_uniform(1e-3, 1)

# There are fifty bounds, so each gets half of the profile's examples.
HALF = settings(max_examples=settings().max_examples // 2)


@pytest.mark.parametrize("name", EVERY)
@HALF
@given(data=st.data(), risk=RISKS, mass=MASSES, lift=LIFTS)
def test_formulas_agree_with_the_solver(name, data, risk, mass, lift):
    problem = data.draw(strategies.problems(named(name), max_n=1e6, min_delta=1e-6, max_delta=0.999))
    assert_agrees_with_solver(
        derive(named(name), assume=True), problem.bound, problem.setting, risk, mass, lift
    )


TUNED = ["catoni", "catoni-2007", "mcallester-2013", "thiemann", "sub-gaussian:variance=0.3"]
TUNED += ["sub-gamma:variance=0.2,scale=0.5"]


@pytest.mark.parametrize("name", TUNED)
@HALF
@given(size=st.integers(100, 10**5), risk=RISKS, mass=MASSES, lift=LIFTS)
def test_tuned_formulas_agree_with_the_solver(name, size, risk, mass, lift):
    assert_agrees_with_solver(
        derive(name).tuned, pacregistry.get(name), {"n": size, "delta": 0.05}, risk, mass, lift
    )


@pytest.mark.parametrize("name", TUNED)
def test_the_best_parameter_is_best(name):
    """Against a scan of b itself, since the solver uses the closed form too."""
    found, point = derive(name), {"x": 0.1, "d": 20, "n": 1000, "delta": 0.05}
    [parameter] = found.bound.parameters
    best, minimum = value(found.best_parameters[parameter.name], **point), value(found.tuned.bound.b, **point)
    assert value(found.bound.b, **point, **{parameter.name: parameter.validate(best)}) == pytest.approx(
        minimum
    )
    others = [v for v in best * np.geomspace(0.01, 100, 20) if parameter.limits[0] < v < parameter.limits[1]]
    assert all(value(found.bound.b, **point, **{parameter.name: v}) > minimum for v in others)


@pytest.mark.parametrize("name", ["zcp", "variation", "hellinger-root", "cubic", "garcia-perez"])
def test_q_max_is_what_a_point_posterior_needs(name):
    at = {"n": 1000, "delta": 0.05}
    found = derive(named(name), assume=True)
    target = value(found.floor, **at) + 0.002
    p = value(found.q_bar_max, G=target, **at)
    assert 0 < p < 1
    spent = pacregistry.certify(named(name), 0, divergence=([1, 0], [p, 1 - p]), **at, assume=True)
    assert spent.value == pytest.approx(target, rel=1e-9)


@pytest.mark.parametrize("name", EVERY)
def test_what_is_found(name):
    found = derive(named(name), assume=True)
    missing = ["budget", "q_bar_max"] if name == "total-variation" else []
    assert [field for field in FIELDS if getattr(found, field) is None] == missing
    allowed = {G, T, delta, n, q, r, x, *(parameter.symbol for parameter in found.bound.parameters)}
    formulas = [formula for key in list(LABELS)[1:] if (formula := getattr(found, key)) is not None]
    assert sympy.Tuple(*formulas, *found.conditions).free_symbols <= allowed
    if found.bound.D == pacregistry.get("maurer").D and name in pacregistry.names():
        assert found.q_bar_lower is not None


@pytest.mark.parametrize("name", ["convex", "square", "linear-in-power"])
def test_no_lower_bound_without_a_convex_budget(name):
    bound = TYPED.get(name) or Bound(name, D=KL, b=f"x + {E}^2")
    found = derive(bound, assume=True)
    assert found.q_bar_max is not None
    assert (found.q_bar_lower, found.b_min_dual, found.exact_from) == (None, None, None)


def test_a_jump_leaves_only_the_floor():
    found = derive(Bound("step", D=KL, b="1/n + Piecewise((x, d < 3), (x + 1, True))"), assume=True)
    assert (found.floor, found.budget, found.q_bar_max, found.q_bar) == (1 / n, None, None, None)


def test_catoni_gives_the_papers_equations():
    lam, found = sympy.Symbol("lam"), derive("catoni")
    eq_5 = -lam * sympy.log(1 - q + q * sympy.exp(-r / lam)) + 1 / (8 * lam * n) - lam * sympy.log(delta)
    eq_6 = (1 - sympy.exp(-G / lam + 1 / (8 * n * lam**2) - sympy.log(delta))) / (1 - sympy.exp(-r / lam))
    assert sympy.expand_log(found.b_min - eq_5, force=True).expand() == 0
    [inner] = [a for a in next(iter(found.q_bar.atoms(sympy.Max))).args if a != 0]
    assert sympy.simplify(sympy.expand_log(inner, force=True) - (1 - eq_6)) == 0
    assert found.q_bar_max_parameters == {"lam": 1 / (4 * G * n)}
    assert found.tuned.q_bar_max == sympy.exp(-2 * G**2 * n) / delta


def test_formulas_worked_by_hand():
    size, chance = 700, 0.02
    at = {"n": size, "delta": chance, "G": 0.2, "x": 0.05, "r": 0.3, "q": 0.9, "T": 0.01}
    free = -0.01 * math.log(0.1 + 0.9 * math.exp(-30))
    moment, union = math.log(2 * math.sqrt(size) / chance), math.log(size / chance)
    expected = {
        ("maurer", "floor"): 1 - (chance / (2 * math.sqrt(size))) ** (1 / size),
        ("maurer", "budget"): size * (0.05 * math.log(0.25) + 0.95 * math.log(0.95 / 0.8)) - moment,
        ("maurer", "q_bar_max"): math.exp(moment) * 0.8**size,
        ("maurer", "b_min_dual"): math.expm1(-(free / 0.01 + moment) / size) / math.expm1(-100 / size),
        ("mcallester", "budget"): 2 * 699 * 0.15**2 - union,
        ("mcallester", "threshold"): 0.2 - math.sqrt(union / (2 * 699)),
        ("mcallester", "b_min_dual"): free + 0.01 * union + 1 / (8 * 699 * 0.01),
        ("chi-square", "b_min"): 0.27 + math.sqrt(1 / 56 - 0.09 * 0.09),
        ("chi-square", "exact_from"): 0.2,
    }
    for (name, field), result in expected.items():
        assert float(getattr(derive(name), field).evalf(subs=at)) == pytest.approx(result, rel=1e-11, abs=0)


def test_renyi_is_exact_from_the_stated_level():
    bound, at = pacregistry.get("renyi:alpha=1.37"), {"G": 0.015, **MNIST}
    found = derive(bound)
    start, q_max = value(found.exact_from, **at), log_of(found.q_bar_max, **at)
    assert value(found.threshold, **at) < start < 0.015
    for risk in (start, 1):
        assert pacregistry.log_q_bar(bound, risk, 0.015, **MNIST) == pytest.approx(q_max, rel=1e-9)
        assert log_of(found.q_bar_lower, r=risk, **at) == pytest.approx(q_max, rel=1e-9)


def test_a_set_parameter_whose_end_depends_on_n():
    found = derive(TYPED["up-to-2n"].set(lam=100), assume=True)
    assert value(found.threshold, G=0.2, n=1000, delta=0.05) == pytest.approx(0.19 - math.log(20) / 100)


def test_a_divergence_that_grows_too_fast_for_balls():
    p = value(derive(Bound("fast", D="exp(t)", b="x + log(d)/n"), assume=True).q_bar_max, G=0.01, n=1000)
    assert p * math.exp(1 / p) + 1 - p == pytest.approx(math.exp(10))


def test_a_high_power_is_not_multiplied_out():
    bound = Bound("high", D=KL, b="(x + lam*d + 1/lam)^200", parameters=[Parameter("lam", 0, "oo")])
    assert derive(bound, assume=True).best_parameters == {"lam": 1 / sympy.sqrt(d)}


def test_conditions():
    found = derive("maurer")
    at = {n: 1000, delta: 0.05, r: 0.5, x: 0}
    assert all(condition.subs(at | {G: 0.1}) for condition in found.conditions)
    for target in (0.001, 1.5):
        assert not all(condition.subs(at | {G: target}) for condition in found.conditions_for("q_bar_max"))
    with refused("q_bar_max"):
        found.conditions_for("qmax")


def test_a_parameter_named_like_the_temperature():
    found = derive(Bound("hot", D=KL, b=f"x + T*sqrt({E})", parameters=[Parameter("T", 1, 2)]), assume=True)
    assert {T, sympy.Symbol("T_")} <= found.b_min_dual.free_symbols
    with refused("rename the parameter q"):
        derive(Bound("clash", D=KL, b="x + q*d", parameters=[Parameter("q", 1, 2)]), assume=True)


@every_bound
def test_the_objective_is_the_bound_of_that_posterior(name):
    bound = pacregistry.get(name)
    chosen = {p.name: p.limits[0] + 0.25 for p in bound.parameters}
    at = {"n": 500, "delta": 0.1}
    expected = pacregistry.certify(bound.set(**chosen), 0.03, divergence=([0.9, 0.1], [0.8, 0.2]), **at).value
    objective = derive(bound, assume=True).objective
    assert value(objective, r=0.3, w=0.1, q=0.2, **at, **chosen) == pytest.approx(expected, rel=1e-11)


@pytest.mark.parametrize("name", ["renyi", "maurer", "zcp"])
def test_a_derivation_pickles_and_displays(name):
    found = pickle.loads(pickle.dumps(derive(name)))
    assert found == derive(name)
    assert f"Q_max = {found.q_bar_max}  if G > floor" in repr(found)
    assert r"Q_{\max} &=" in found._repr_latex_()


def table(cli, line):
    rows = json.loads(cli(f"derive {line} --format json").out)["rows"]
    assert [row["quantity"] for row in rows[:3]] == ["objective", "b_min", "q_bar"]
    return {row["quantity"]: row for row in rows}


def test_the_values_beside_the_formulas(cli):
    size, chance, target = 60000, 0.035, 0.015
    found = table(cli, "catoni -n 60000 --delta 0.035 --target 0.015 -r 0.0165 --q 0.999")
    minimum = oracle.two_atoms(oracle.named("catoni"), 0, 0.0165, math.log(0.001), **MNIST)
    expected = {
        "tuned_b_min_dual": float(minimum),
        "tuned_threshold": oracle.catoni_threshold(target, **MNIST),
        "tuned_budget": 2 * size * target**2 + math.log(chance),
        "tuned_q_bar_max": math.exp(-2 * size * target**2) / chance,
        "q_bar": math.exp(-2 * size * target**2) / chance,
        "lam_at_q_bar_max": 1 / (4 * size * target),
    }
    assert {key: found[key]["value"] for key in expected} == pytest.approx(expected, rel=1e-7, abs=0)
    assert found["objective"]["value"] is found["best_lam"]["value"] is None


def test_values_without_a_closed_form_and_below_the_floats(cli):
    line = "maurer -n 60000 --delta 0.035 --target 0.015 -r 0.5 --q 0.999"
    found = table(cli, line)
    minimum = oracle.two_atoms(oracle.named("maurer"), 0, 0.5, math.log(0.001), **MNIST)
    q_max = math.log10(2 * math.sqrt(60000) / 0.035) + 60000 * math.log10(0.985)
    assert [found[key]["value"] for key in ("b_min", "b_min_dual")] == pytest.approx([float(minimum)] * 2)
    for key in ("q_bar", "q_bar_max", "q_bar_lower"):
        assert (found[key]["value"], found[key]["log10_value"]) == (None, pytest.approx(q_max, rel=1e-9))
    assert "2.088658e-390" in cli(f"derive {line}").out


def test_a_value_whose_condition_fails_names_it(cli):
    line = "mcallester -n 100 --delta 0.05 --target 0.1 -r 0.5"
    assert table(cli, line)["q_bar_max"]["value"] is None
    assert table(cli, line)["q_bar"]["value"] == 1
    assert "needs G > floor" in cli(f"derive {line}").out


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("maurer --target 0.1", "n and delta"),
        ("maurer -n 100 --delta 0.1 -r 2", "r = 2"),
        ("maurer -n 100 --delta 0.1 --target 0", "target = 0"),
        ("mcallester -n 1 --delta 0.1", "n = 1"),
        ("sub-gaussian -n 100 --delta 0.1", "variance"),
    ],
)
def test_bad_values(cli, line, words):
    assert words in cli(f"derive {line}", 2).err


def test_a_small_closed_form_mass_keeps_its_digits():
    """For 2 x + 2 (d + L)/n, the mass is (exp(-n G/2)/delta - exp(-n r))/(1 - exp(-n r)), by PW eq. (6)."""
    formula = derive(Bound("double", D=KL, b=f"2*x + 2*{E}")).q_bar
    setting = {"n": 60000, "delta": 0.035, "G": 0.015}
    assert float(formula.evalf(15, subs=setting | {"r": 0.0165})) == pytest.approx(
        math.exp(-450) / 0.035, rel=1e-11, abs=0
    )
    assert formula.evalf(15, subs=setting | {"r": 0.001}) == 0
