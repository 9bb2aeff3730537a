"""Formulas as people write them: named subterms, KL, named conditions, and advice on other notation."""

import json
import pickle
import shlex

import mpmath
import pytest
import sympy

from pacregistry import Bound, Parameter, audit, get, prove
from pacregistry.bounds.conditions import MEANINGS
from pacregistry.bounds.registry.premises import shipped_premises
from pacregistry.symbols import d, delta, n
from support import KL, refused

PINSKER = Bound("f", D=KL, b="x + sqrt(((d + log(2*sqrt(n)/delta))/n)/2)")


@pytest.mark.parametrize(
    "declaration",
    [
        {"D": "KL", "b": "x + sqrt(K/2)", "where": {"K": "(KL + L)/n", "L": "log(2*sqrt(n)/delta)"}},
        {
            "D": "f",
            "b": "x + sqrt(K/2)",
            "where": {"f": KL, "K": (d + sympy.log(2 * sympy.sqrt(n) / delta)) / n},
        },
        {"D": KL, "b": "x + sqrt(((KL + log(2*sqrt(n)/delta))/n)/2)"},
    ],
)
def test_subterms_are_written_out(declaration):
    assert Bound("f", **declaration) == PINSKER


def test_a_subterm_keeps_its_brackets_in_python_and_in_coq():
    bound = Bound("f", D="KL", b="x + 2*K² + K/n + 1", where={"K": "KL + 1"})
    assert bound.b.subs({"x": 0, "d": 2, "n": 3}) == 20
    assert "2 * (d + 1) ^ 2 + (d + 1) / n" in prove(bound).coq()


def test_a_parameter_may_still_be_called_kl():
    assert Bound("f", D=KL, b="x + KL", parameters=[Parameter("KL", 0, 1)]).b.has(sympy.Symbol("KL"))


@pytest.mark.parametrize(
    ("declaration", "words"),
    [
        ({"D": "t^2", "b": "x + KL"}, "only if D is KL"),
        ({"b": "x + A", "where": {"A": "B + 1", "B": "2*A"}}, "in terms of itself"),
        ({"b": "x + A", "where": {"A": "y"}}, "The subterm A in b of f has a stray symbol y"),
        ({"D": "A", "b": "x", "where": {"A": "t*d"}}, "stray symbol d"),
        ({"b": "x", "where": {"n": "1"}}, "cannot define 'n'"),
        (
            {"b": "A0", "where": {f"A{k}": f"A{k + 1} + A{k + 1}" for k in range(40)} | {"A40": "x"}},
            "characters",
        ),
        ({"b": "x + sqrt(d/2n)"}, "x + sqrt(d/(2*n))"),
        ({"b": "x + 2(d + log n)"}, "x + 2*(d + log(n))"),
        ({"b": r"x + \sqrt{\frac{d}{2n}}"}, "x + sqrt((d/(2*n)))"),
        ({"b": r"\hat{R} + \frac{d}{n}"}, "looks like LaTeX"),
        ({"b": "kl(x, p) <= (d + log(n/delta))/n"}, "klinv(x, (d + log(n/delta))/n)"),
        ({"b": "p <= x + d"}, "upper bound on the true risk"),
        ({"b": "kl(p, x) <= d/n"}, "give one formula"),
        ({"b": "x + sqrt((d + log n/delta)/n)"}, "whole argument of log"),
        ({"b": "x + sqrt((d + ln 2sqrt(n)/delta)/2n)"}, "whole argument of ln"),
        ({"b": r"x + \log 2\sqrt{n}/\delta"}, "Write it like"),
        ({"b": "kl^{-1}(x, d/n)"}, "klinv(x, c)"),
        ({"b": "x + KL(Q||P)/n"}, "with no arguments"),
        ({"b": "x + \u221a(d/n)"}, "sqrt(...)"),
        ({"b": "x + K", "where": "K = d"}, "must be a dict"),
    ],
)
def test_an_error_shows_how_to_write_it(declaration, words):
    with refused(words):
        Bound("f", **{"D": KL} | declaration)


@pytest.mark.parametrize("bound", [premise.bound for premise in shipped_premises()], ids=lambda u: u.name)
def test_every_premise_is_recognised_when_retyped(cli, bound):
    options = [f"--D={bound.D}", f"--b={bound.b}", f"--max-loss={bound.max_loss}"]
    options += [f"--parameter={parameter}" for parameter in reversed(bound.parameters)]
    [row] = json.loads(cli(f"prove {shlex.join(options)} --format json").out)["rows"]
    assert (row["validity"], row["premises"]) == ("cited", [bound.name])


def test_another_spelling_of_a_premise_is_recognised(cli):
    assert "cited       germain" in cli("prove --D KL --b 'klinv(x, (KL + log(xi(n)) - log(delta))/n)'").out


@pytest.mark.parametrize(
    "text",
    [
        "v in (0, oo) given variance",
        "v in (0, oo), given, means=variance",
        "v in (0, oo) variance",
        "v=2 given variance",
    ],
)
def test_a_condition_on_the_command_line(cli, text):
    line = f"prove --D t^2 --b 'x + sqrt(2*v*d/(n*delta))' --max-loss inf --parameter '{text}'"
    assert "has variance at most v." in " ".join(cli(line).out.split())


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"kind": "given", "means": "subgaussian"}, "sub-gaussian"),
        ({"kind": "given", "condition": "variance"}, "give it as means"),
        ({"means": "variance"}, 'must be "given"'),
        ({"kind": "given", "means": "variance", "condition": "it is small"}, "Give one of them"),
    ],
)
def test_a_bad_condition_is_refused(keywords, words):
    with refused(words):
        Parameter("v", 0, "oo", **keywords)


def test_a_parameter_cannot_be_the_variable_of_its_own_condition():
    with refused("for all s"):
        Parameter("s", 0, "oo", kind="given", means="sub-gaussian")


RUN = "-n 100 --delta 0.05 --risk 0.1"
LINEAR = "--D KL --b 'x + (KL + log(1/delta))/lam + lam*v/(2*n)'"


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--D t^2 --b auto --parameter lambda=10", "lambda is declared, but no formula uses it"),
        (f"{LINEAR} --parameter 'lam in (0, oo)' --parameter v=1 --parameter lamda=5", "lamda is declared"),
        ("--D t^2 --b auto --parameter 'lam in (0, 1)' --parameter lam=3", "can only set them"),
        ("--D KL --b x+d --where K=1", "K is declared"),
        ("--comparator 'k*(p - x)' --parameter k=1 --parameter k=2", "sets k twice"),
        ("--comparator 'k*(p - x)' --parameter k=1 --where k=2", "Both --where and --parameter define k"),
        ("--comparator 'k*(p - x)' --parameter 'k in (0, 1)' --parameter k=2", "(0, 1)"),
        (f"{LINEAR} --parameter lam=5 --parameter 'v in (0, oo) sub-gaussian'", "--parameter v=..."),
    ],
)
def test_a_slip_in_the_options_is_never_ignored(cli, options, words):
    result = cli(f"certify {RUN} --divergence 3 {options}", status=2)
    assert words in " ".join(result.err.split())


def test_one_option_gives_a_range_and_another_the_value(cli):
    options = "--parameter lam=50 --parameter 'v in (0, \u221e) given sub-gaussian' --parameter v=0.2"
    [row] = json.loads(cli(f"certify {RUN} --kl 3 {LINEAR} {options} --format json").out)["rows"]
    assert row[row["tightest"]] == pytest.approx(0.1 + (3 + float(mpmath.log(20))) / 50 + 0.05, rel=1e-9)


@pytest.mark.parametrize("form", ["table", "latex"])
def test_a_table_says_which_bound_needs_a_smaller_loss(cli, form):
    half = "--D KL --b 'x + sqrt((KL + log(2*sqrt(n)/delta))/(8*n))' --max-loss 0.5"
    lines = cli(f"certify {RUN} --kl 3 {half} --bound maurer --joint --format {form}").out.splitlines()
    printed = " ".join(line for line in lines if not line.startswith("%"))
    assert "typed holds only for a loss in" in printed
    assert "maurer holds only" not in printed


def test_a_theorem_defines_the_functions_in_its_comparator(cli):
    statement, proof = cli("prove --comparator 'kl(x, p)' --format latex").out.split(r"\begin{proof}")
    assert r"Let $\mathrm{kl}(q, p) =" in statement
    assert r"Let $\mathrm{kl}(q, p) =" not in proof


def test_a_sub_gamma_variance_states_nothing_without_its_scale():
    def chebyshev(*parameters):
        return Bound("f", D="t^2", b="x + sqrt(variance*d/(n*delta))", parameters=parameters, max_loss="oo")

    _, variance, scale = get("sub-gamma").parameters
    assert [prove(chebyshev(*given)).passed for given in ([variance, scale], [variance])] == [True, False]
    with refused("below 0"):
        Parameter("c", -2, -1, kind="given", condition=scale.condition)


def test_the_catalogues_sentence_is_still_that_condition():
    theirs = get("sub-gaussian").parameters[1]
    copied = Parameter("w", 0, "oo", kind="given", condition=theirs.condition)
    assert copied.means == pickle.loads(pickle.dumps(theirs)).means == "sub-gaussian"


@pytest.mark.parametrize(("p", "scale"), [(0.01, 1), (0.5, 1), (0.93, 1), (1, 1), (0.3, 7)])
def test_each_condition_holds_at_its_value_on_the_audits_losses(p, scale):
    def cumulant(s):
        return mpmath.log(p * mpmath.exp(s * scale * (p - 1)) + (1 - p) * mpmath.exp(s * scale * p))

    on_bernoulli = {
        u: float(sympy.sympify(m.bernoulli_value).subs({"p": p, "scale": scale})) for u, m in MEANINGS.items()
    }
    on_unit = {u: float(meaning.unit_loss_value) for u, meaning in MEANINGS.items()}
    for value in [on_bernoulli, on_unit] if scale == 1 else [on_bernoulli]:
        assert value["second-moment"] >= p * scale**2 * (1 - 1e-12)
        assert value["variance"] >= (p * scale**2 - (p * scale) ** 2) * (1 - 1e-12)
        for u in (0.01, 0.3, 0.99):
            s, gamma = u / value["sub-gamma-scale"], value["sub-gamma-variance"] / (2 * (1 - u))
            assert cumulant(s) <= s**2 * gamma + 1e-15
            assert cumulant(50 * u) <= (50 * u) ** 2 * value["sub-gaussian"] / 2


def test_the_audit_knows_a_variance_from_a_second_moment():
    def linear(means):
        parameters = [Parameter("lam", 0, "oo"), Parameter("v", 0, "oo", kind="given", means=means)]
        return Bound(
            "f", D=KL, b="x + lam*v/2 + (d + log(1/delta))/(lam*n)", parameters=parameters, max_loss="oo"
        )

    assert [audit(linear(means)).passed for means in ("second-moment", "variance")] == [True, False]
