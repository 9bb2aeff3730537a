import pytest
import sympy

from pacregistry.bounds.parsing import parse
from pacregistry.symbols import d, klinv, n, x
from support import refused


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2*x^2 + 1", 2 * x**2 + 1),
        ("(2*n)^0.1234", (2 * n) ** sympy.Rational(617, 5000)),
        ("-x^2", -(x**2)),
        ("0.1*x + 1e-400", x / 10 + sympy.Rational(1, 10**400)),
        ("lambda*d", sympy.Symbol("lambda") * d),
        ("\u03bb \u00d7 \u03b4", sympy.Symbol("lambda") * sympy.Symbol("delta")),
        ("gamma*gamma(n)", sympy.Symbol("gamma") * sympy.gamma(n)),
        ("e^x + ln(pi)", sympy.exp(x) + sympy.log(sympy.pi)),
        ("klinv(x, d/n)", klinv(x, d / n)),
    ],
)
def test_reads_what_a_mathematician_means(text, expected):
    assert parse(text) == expected


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("9**9**9", "too large"),
        ("(10^400)^9999", "too large"),
        ("exp(x + 10^9*log(9))", "too large"),
        ("exp(pi*(x + 10^12*log(9)))", "too large"),
        ("2^(x + 9^9)", "too large"),
        ("exp(exp(exp(100)))", "too large"),
        ("gamma(10^9)", "too large"),
        ("((1/9999)^(1/9999))^(1/9999)", "too high a root"),
        ("9999^(1/997) * 9999^(1/991) / 9999^(1/983)", "too high a root"),
        ("expm1(expm1(expm1(expm1(e))))", "too large"),
        ("log(gamma(klinv(9999, 1)))", "is a constant"),
        ("log(gamma(-e) - pi^2)", "not a finite real number"),
        ("1e999999999", "too large"),
        ("x+" * 1000 + "x", "limit is 2000"),
        ("sqrt(" * 50 + "x" + ")" * 50, "nested"),
        ("x.real", "not allowed"),
        ("[x for x in d]", "not allowed"),
        ("'x'", "not allowed"),
        ("2x", "a * in every product"),
        ("x # + d", "Cannot read"),
        ("", "Cannot read"),
        ("n(1 - x)", "n*(...)"),
        ("sqr(x)", "Did you mean 'sqrt'"),
        ("log(x, 2)", "takes 1 argument"),
        ("1/0", "not a finite real number"),
        ("sqrt(-1)", "not a finite real number"),
    ],
    ids=lambda value: value[:25],
)
def test_refusals(text, words):
    with refused(words):
        parse(text)


def test_abs_of_a_high_power_is_left_as_written():
    assert parse("abs(exp(d^9999))").args == (sympy.exp(d**9999),)


def test_a_string_never_runs(tmp_path):
    for text in ("open({!r}, 'w')", "__import__('pathlib').Path({!r}).touch()"):
        with refused("Cannot read"):
            parse(text.format(str(tmp_path / "made")))
    assert not list(tmp_path.iterdir())
