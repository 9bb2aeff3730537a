"""Constants that sympy, going by a few digits, would fold to the wrong value."""

import pickle

import mpmath
import pytest
import sympy

from pacregistry import Bound, Parameter, certify, dominates, prove
from pacregistry.bounds.parsing import parse
from pacregistry.evaluation.backends.intervals import enclosure
from pacregistry.symbols import x
from support import KL, K, refused

M = f"klinv(x, {K})"


def formula(b, *parameters):
    return Bound("f", D=KL, b=b, parameters=parameters)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        (f"{M}*floor(tanh(150))", 0),
        (f"Piecewise((0, log(1 + 1e-10) > 0), ({M}, True))", 0),
        ("x + (floor(log2(2^31 - 1)) - 30)*sqrt(d/n)", x),
        ("x + (ceil(log2(2^40 + 1)) - 41)*sqrt(d/n)", x),
        ("Piecewise((x, exp(-200) + 1 > 1), (1, True))", x),
        ("Min(x + log(1 + 1e-10), x + 1e-20) - 1e-20", x),
        ("abs(log(1 + 1e-10) - 1e-20) - log(1 + 1e-10) + 1e-20", 0),
    ],
)
def test_a_formula_keeps_its_value_and_is_refuted(text, value):
    bound = formula(text)
    assert bound.b == value == pickle.loads(pickle.dumps(bound)).b
    assert prove(bound).status == "refuted"


def test_a_formula_that_is_1_is_proved():
    bound = formula("1 - floor(tanh(150))")
    assert (bound.b, prove(bound).status) == (1, "proved")


@pytest.mark.parametrize(
    ("text", "value"),
    [("floor(log2(8))", 3), ("ceil(log10(1000))", 3), ("floor(log(4)/log(2))", 2), ("floor(100*pi)", 314)],
)
def test_everyday_constants_are_decided(text, value):
    assert parse(text) == value


@pytest.mark.parametrize("text", ["floor(tanh(10^6))", "sqrt((log(1 + 1e-10) - 1e-20)^2)"])
def test_a_constant_that_cannot_be_decided_is_refused(text):
    with refused("Write its value"):
        formula(f"x + {text}")


def test_putting_in_n_does_not_flip_a_comparison():
    zero = formula(f"Piecewise((0, log(1 + 1/n) > 0), ({M}, True))")
    assert dominates("maurer", zero, n=10**10).status == "refuted"


def test_setting_a_parameter_does_not_flip_a_comparison():
    family = formula(f"Piecewise((0, log(1 + a) > 0), ({M}, True))", Parameter("a", -0.5, 1))
    assert family.set(a=1e-10).b == 0
    assert prove(family.set(a=1e-10)).status == "refuted"
    found = certify(family.set(a=-1e-10), 0.1, kl=2, n=300, delta=0.05)
    assert found.value == certify("maurer", 0.1, kl=2, n=300, delta=0.05).value


@pytest.mark.parametrize("text", ["log(1 + exp(-200))", "log(1 + 1e-60)", "1 - tanh(150)", "sqrt(2) + pi"])
def test_the_interval_of_a_constant_holds_it(text):
    constant = parse(text)
    span = enclosure(constant, {})
    with mpmath.workdps(400):
        value = sympy.lambdify((), constant, "mpmath")()
        low, high = (mpmath.mpf(end.numerator) / end.denominator for end in (span.low, span.high))
        assert value > 0
        assert low <= value <= high < value + 1e-15
