"""`Bound.from_comparator`: its moment, its inverse, its convexity, and its use as an ordinary bound."""

import json
import math
import pickle
import subprocess
import sys

import mpmath
import numpy as np
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import gammaln, logsumexp, rel_entr

import pacregistry
from pacregistry import Bound, Parameter, audit, certify, check, dominates, prove
from pacregistry.bounds.parsing import parse
from pacregistry.constructions import comparator_atoms, numerical
from pacregistry.constructions.comparator import Comparator
from pacregistry.constructions.comparator_atoms import LogMoment
from pacregistry.symbols import d
from pacregistry.testing import parametrize_with_checks
from support import KL, refused
from validity.step_checker import false_steps

LOG_20 = math.log(20)
SQUARE = Bound.from_comparator("square", "2*(x - p)^2")
SCALED = Bound.from_comparator("scaled", "c*(x - p)^2", parameters=[Parameter("c", 0, "oo")])


def comparator_of(text, *parameters):
    return Comparator(parse(text, ["x", "p", "n", "c"]), parameters).with_continuous_edges()


def log_moment(text, n):
    return float(LogMoment(comparator_of(text)).on_arrays(np.float64(n)))


def kl(x, p):
    return rel_entr(x, p) + rel_entr(1 - x, 1 - p)


def on_a_grid(Delta, n):
    """A lower bound on log I(n), from 4,000 values of p. Near the ends they are spaced geometrically."""
    k, near = np.arange(n + 1), np.geomspace(1e-13, 1e-3, 500)
    p = np.concatenate([near, np.linspace(1e-3, 1 - 1e-3, 3000), 1 - near])[:, None]
    binomial = gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1) + k * np.log(p) + (n - k) * np.log1p(-p)
    return logsumexp(binomial + n * Delta(k / n, p), axis=1).max()


@pytest.mark.parametrize(
    ("text", "moment", "value", "slope"),
    [
        ("2*(x - p)^2", 1.471558708, 0.2931712097, 0.013),
        ("(x - p)^2/(x + p)", 1.305331469, 0.2626769784, 0.015),
        ("(sqrt(x) - sqrt(p))^2", 0.8130214828, 0.3330234775, 0.023),
        ("abs(x - p)/5", 1.019981371, 0.4505722959, 0.05),
    ],
)
def test_values_from_thirty_digits(text, moment, value, slope):
    """`slope` is that of b in log I."""
    assert moment <= log_moment(text, 100) <= moment + 1e-3
    bound = Bound.from_comparator("f", text)
    one, array = (certify(bound, x, kl=LOG_20, n=100, delta=0.05).value for x in (0.1, np.full(500, 0.1)))
    assert value <= one <= value + slope * 1e-3
    assert array == pytest.approx(one, rel=1e-12)
    assert (prove(bound).status, check(bound).status) == ("proved", "proved")


def test_moments_at_larger_n():
    assert 7.6253 <= math.exp(log_moment("2*(x - p)^2", 1000)) <= 7.6310 * 1.001
    assert 13.491 <= math.exp(log_moment("2*(x - p)^2", 10_000)) <= 13.505 * 1.001


SHAPES = {
    "(x - p)^2/100": lambda x, p: (x - p) ** 2 / 100,
    "3*(x - p)^2": lambda x, p: 3 * (x - p) ** 2,
    "max(p - x, 0)^2/(2*p)": lambda x, p: np.maximum(p - x, 0) ** 2 / (2 * p),
    "kl(x, p)/2": lambda x, p: kl(x, p) / 2,
    "kl(x, p) + (x - p)^2": lambda x, p: kl(x, p) + (x - p) ** 2,
    "0.9*piecewise((kl(x, p), p > x), (0, True))": lambda x, p: 0.9 * np.where(p > x, kl(x, p), 0),
    "x*log(x/p) - x + p": lambda x, p: rel_entr(x, p) - x + p,
    "x*log(2*x/(x + p)) + p*log(2*p/(x + p))": lambda x, p: (
        rel_entr(x, (x + p) / 2) + rel_entr(p, (x + p) / 2)
    ),
    "(p - x)^2/(2*max(x, p))": lambda x, p: (p - x) ** 2 / (2 * np.maximum(x, p)),
    "exp(p - 2*x)": lambda x, p: np.exp(p - 2 * x),
}


@pytest.mark.parametrize("text", SHAPES)
@pytest.mark.parametrize("n", [1, 7, 300])
def test_a_moment_is_just_above_a_fine_grid(text, n):
    lower = on_a_grid(SHAPES[text], n)
    assert lower <= log_moment(text, n) <= lower + 1e-3


@pytest.mark.parametrize(
    "text",
    [
        "kl(x, p)",
        "x*log(x/p) + (1 - x)*log((1 - x)/(1 - p))",
        "x*(log(x) - log(p)) - (1 - x)*(log(1 - p) - log(1 - x))",
        "piecewise((kl(x, p), p > x), (0, True))",
    ],
)
def test_the_kl_comparator_gives_germains_bound(text):
    bound, risks = Bound.from_comparator("f", text), np.array([0, 0.1, 0.97, 1])
    ours, germain = (certify(b, risks, kl=3, n=200, delta=0.05).value for b in (bound, "germain"))
    assert ours == pytest.approx(germain, rel=1e-9)
    assert prove(bound).status == "proved"


def test_catonis_comparator_has_the_moment_one():
    bound = Bound.from_comparator(
        "f", "-log(1 - p*(1 - exp(-C))) - C*x", parameters=[Parameter("C", 0, "oo")]
    )
    exact = (1 - math.exp(-0.1 - 2 * LOG_20 / 1e9)) / (1 - math.exp(-1))
    assert certify(bound.set(C=1), 0.1, kl=LOG_20, n=1e9, delta=0.05).value == pytest.approx(exact, rel=1e-9)
    assert prove(bound).status == "proved"


@pytest.mark.parametrize(
    ("x", "kl"), [(0, 0), (1e-9, 1e-3), (0.3, 5), (0.6, 29), (0.99, 0), (1, 3), (0.1, 1e9)]
)
def test_the_inverse_is_rounded_up(x, kl):
    with mpmath.workdps(40):
        K = (kl + mpmath.mpf(log_moment("2*(x - p)^2", 100)) - mpmath.log(0.05)) / 100
        exact = min(1, x + mpmath.sqrt(K / 2))
    for risk in (x, np.full(500, x)):
        assert exact <= np.max(certify(SQUARE, risk, kl=kl, n=100, delta=0.05).value) <= exact * (1 + 1e-9)


CONVEX = [
    "(x - p)^2/((x + p)*(2 - x - p))",
    "(sqrt(x) - sqrt(p))^2",
    "1 - sqrt(x*p) - sqrt((1 - x)*(1 - p))",
    "max(p - x, 0)^3/p^2",
    "piecewise(((x - p)^2, abs(x - p) < 0.1), (0.2*abs(x - p) - 0.01, True))",
    "piecewise(((sqrt(p) - sqrt(x))^2, p >= x), (0, True))",
    "x^2 + p^2 - 2*x*p",
    "max(sqrt(p) - sqrt(x), 0)^2",
    "(p - x)^2/(2*max(x, p))",
    "piecewise((x*log(x/p) + p - x, p > x), (0, True))",
]
NOT_CONVEX = [
    "(x - p)^2*(2 + p)",
    "x^2 + p^2 - 2.000001*x*p",
    "(x - p)^2/(x + p)^1.000001",
    "piecewise(((x - p)^2 + 1e-30, p > x), (0, True))",
    "piecewise(((x - p)^2 - 1e-30*(p - x), p > x), (0, True))",
    "piecewise(((x - p)^2, x > 0), (-1, True))",
    "piecewise(((x - p)^2, abs(x - p) < 0.1), (0.199999*abs(x - p) - 0.0099999, True))",
    "min((x - p)^2, 0.999999)",
    "(x - p)^2 + piecewise((-1, x >= n), (0, True))",
    # This is -|p - x|.
    "max(min(2*(p - x), 2*(x - p)), 0) - max(abs(p - x), max(p - x, x - p))",
]


@pytest.mark.parametrize("text", CONVEX)
def test_convexity_is_proved_by_true_steps(text):
    assert not false_steps(comparator_of(text).convexity())


@pytest.mark.parametrize("text", NOT_CONVEX)
def test_no_other_comparator_is_proved_convex(text):
    assert not comparator_of(text).is_convex


def test_convexity_must_hold_for_every_value_of_a_parameter():
    text = "x^2 + p^2 - c*x*p"
    assert [comparator_of(text, Parameter("c", 0, top)).is_convex for top in (2, 2.000001)] == [True, False]
    jump = "(x - p)^2 + piecewise((-1, x <= c), (0, True))"
    assert not comparator_of(jump, Parameter("c", -1, 0, closed="right")).is_convex


def test_a_refutation_has_two_points_and_their_midpoint():
    with refused("not jointly convex", "midpoint") as error:
        Bound.from_comparator("f", "(x - p)^2*(2 + p)")
    places = [tuple(map(float, u.split(")")[0].split(","))) for u in str(error.value).split("(")[2:]]
    first, last, middle = ((x - p) ** 2 * (2 + p) for x, p in places)
    assert places[2] == pytest.approx(np.mean(places[:2], axis=0))
    assert middle > (first + last) / 2


def test_unproved_convexity_leaves_the_bound_unproved():
    bound = Bound.from_comparator("f", "min((x - p)^2, 1 - 1e-9)")
    assert prove(bound).status == "unknown"
    assert "convex" in prove(bound).resisted


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        ("(x - p)^2/(p*(1 - p))", {}, "is infinite"),
        ("1.001*kl(x, p)", {}, "is infinite"),
        ("p*log(p/x)", {}, "not a real number at (x, p) = (0, "),
        ("x^2", {}, "has no p"),
        ("(x - p)^2 + d", {}, "stray symbol d"),
        ("c*(x - p)^2", {"parameters": [Parameter("c", 0, 1, kind="uniform")]}, "must be fixed"),
        ("c*(x - p)^2", {"parameters": [Parameter("c", -1, 1)]}, "at c = -"),
        ("(x - p)^2", {"max_n": 10**7}, "n <= 2000000"),
        ("(x - p)^2", {"max_loss": 2}, "[0, 1]"),
    ],
)
def test_refusals(text, options, words):
    with refused(words):
        Bound.from_comparator("f", text, **options)


def test_a_moment_is_computed_once_and_never_beyond_the_largest_n(monkeypatch):
    prove(SQUARE)
    sizes, compute = [], comparator_atoms.log_moment
    monkeypatch.setattr(comparator_atoms, "log_moment", lambda *u: sizes.append(u[1]["n"]) or compute(*u))
    certify(SQUARE, [0.1, 0.2], kl=3, n=1234, delta=0.05)
    pacregistry.log_q_bar(
        Bound.from_comparator("again", "2*(x - p)^2"), 0.3, 0.2, n=1234, delta=0.01, assume=True
    )
    with refused("n <= 2000000"):
        certify(SQUARE, 0.1, kl=3, n=2_000_001, delta=0.05)
    assert sizes == [1234]


@pytest.mark.parametrize(
    "change",
    [
        {"parameters": [Parameter("c", 0, "oo", kind="uniform")]},
        {"D": "t*log(t)/2"},
        {"b": SCALED.b.subs(d, d / 2)},
        {"max_loss": 2},
        {"max_n": None},
    ],
)
def test_the_theorem_proves_only_its_own_bound(change):
    from pacregistry.constructions.theorems import by_general_theorem

    declaration = {"D": KL, "b": SCALED.b, "parameters": SCALED.parameters, "max_n": 100}
    assert by_general_theorem(Bound("f", **declaration)).steps
    assert by_general_theorem(Bound("f", **declaration | change)) is None


def test_a_parameter_is_set_or_chosen_from_a_grid():
    setting = {"kl": LOG_20, "n": 100, "delta": 0.05}
    assert 0.2931712097 <= certify(SCALED.set(c=2), 0.1, **setting).value <= 0.29319
    chosen = certify(SCALED, 0.1, **setting, assume=True)
    assert 0.2931712097 < chosen.value < 0.32
    with refused("Set c"):
        pacregistry.b_min(SCALED, 0.3, 0.9, n=100, delta=0.05, assume=True)


def test_a_pickle_opens_in_another_process():
    bound = Bound.from_comparator("f", "c*abs(x - p)", parameters=[Parameter("c", 0, 1)]).set(c=0.2)
    assert pickle.loads(pickle.dumps(prove(bound))).bound == bound
    script = (
        "import math, pickle, sys, pacregistry; bound = pickle.load(sys.stdin.buffer)\n"
        "print(pacregistry.certify(bound, 0.1, kl=math.log(20), n=100, delta=0.05).value)"
    )
    done = subprocess.run([sys.executable, "-c", script], input=pickle.dumps(bound), capture_output=True)
    assert 0.4505722959 <= float(done.stdout) <= 0.4505722959 + 5e-5


def test_it_is_compared_and_typeset():
    assert dominates("pinsker", SQUARE).status == "refuted"
    assert r"\Delta^{-1}" in prove(SQUARE).latex()
    assert "Suppose" not in prove(SQUARE).latex()
    with refused("cannot be exported"):
        prove(SQUARE).coq()


def test_a_floor_in_closed_form_does_not_pass_one():
    bound = Bound.from_comparator("f", "(sqrt(x) - sqrt(p))^2")
    floor = pacregistry.derive(bound).floor
    assert floor.subs({sympy.Symbol("n"): 1, sympy.Symbol("delta"): 0.01}).evalf() == pytest.approx(1)


def test_the_gradient():
    torch = pytest.importorskip("torch")
    risk, kl = (torch.tensor(u, dtype=torch.float64, requires_grad=True) for u in (0.1, LOG_20))
    pacregistry.objective(SQUARE, n=100, delta=0.05)(risk, kl=kl).backward()
    assert (float(risk.grad), float(kl.grad)) == pytest.approx((1, 1 / (400 * 0.1931712)), rel=1e-4)


@pytest.mark.parametrize("command", ["check", "prove", "audit", "versus seeger -n 100 --delta 0.05"])
def test_commands(cli, command):
    assert "typed" in cli(f"{command} --comparator 'c*(x - p)^2' --parameter c=2").out


def test_the_command_line_gives_the_same_value(cli):
    line = (
        f"certify --comparator 'u^2/(x + p)' --where 'u = x - p' --risk 0.1 --kl {LOG_20} -n 100 --delta 0.05"
    )
    [row] = json.loads(cli(f"{line} --format json").out)["rows"]
    assert 0.2626769784 <= row["typed"] <= 0.2627


@parametrize_with_checks([SQUARE], examples=settings().max_examples)
def test_conformance(check):
    check()


TERMS = [
    "(x - p)^2",
    "abs(x - p)/4",
    "(x - p)^2/(x + p)",
    "(sqrt(x) - sqrt(p))^2",
    "max(p - x, 0)^2/p",
    "kl(x, p)/4",
    "(p - x)/2",
    "(p - x)^4",
]
# No term is drawn twice, so the weight of kl stays below 1 and the moment is finite.
comparators = st.dictionaries(st.sampled_from(TERMS), st.integers(1, 30), min_size=1, max_size=3).map(
    lambda weights: " + ".join(f"{weight / 10}*{term}" for term, weight in weights.items())
)


def audits_of_random_comparators(name):
    @given(comparators)
    @settings(report_multiple_bugs=False, phases=["generate"])
    def each_passes(text):
        bound = Bound.from_comparator(name, text)
        result = audit(bound)
        assert result.passed
        assert result.cases > 100
        assert prove(bound).status == "proved"

    each_passes()


def test_the_audit_passes_random_comparators():
    audits_of_random_comparators("random")


def test_and_fails_when_their_moment_is_lowered(monkeypatch):
    compute = comparator_atoms.log_moment
    monkeypatch.setattr(comparator_atoms, "log_moment", lambda *arguments: compute(*arguments) - 0.5)
    # Neither true moments nor lowered ones may come from the cache, or stay in it.
    monkeypatch.setattr(numerical, "_computed", numerical.lru_cache(numerical._computed.__wrapped__))
    with pytest.raises(AssertionError, match="is not a valid bound"):
        audits_of_random_comparators("lowered")
