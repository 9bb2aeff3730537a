import copy
import dataclasses
import math
import pickle

import pytest
import sympy

import pacregistry
from pacregistry import Bound, Parameter, get
from pacregistry.symbols import d, t, x
from support import KL, every_bound, refused


def test_symbols_are_matched_by_name():
    mine, lam = sympy.Symbol("x", real=True), sympy.Symbol("lam", positive=True)
    declared = {"parameters": [Parameter("lam", 0, sympy.oo)]}
    assert Bound("b", D=t * sympy.log(t), b=mine + 0.5 * lam * d, **declared) == Bound(
        "b", D=KL, b="x + lam*d/2", **declared
    )


def test_setting_a_parameter():
    bound = get("catoni:lam=0.01")
    assert bound == get("catoni", lam=0.01) == get("catoni:lam=1/100") == get(bound.spec)
    assert (bound.parameters, bound.settings, bound.family) == ((), {"lam": 0.01}, get("catoni"))
    assert bound.b.diff(d) == sympy.Rational(1, 100)
    with pytest.raises(dataclasses.FrozenInstanceError):
        bound.b = x


def test_a_long_decimal_in_the_exponent_of_a_number():
    bound = Bound("b", D=KL, b="x + d*(12*n)^(1/a)", parameters=[Parameter("a", 1, "oo")]).set(
        a=1.2345678901234567
    )
    assert float(bound.b.subs({x: 0, d: 1, "n": 2})) == pytest.approx(
        24 ** (1 / 1.2345678901234567), rel=1e-14
    )
    assert pacregistry.check(bound).passed


@every_bound
def test_bounds_pickle_and_display(name):
    bound = get(name)
    assert pickle.loads(pickle.dumps(bound)) == bound
    assert sympy.latex(bound.D) in bound._repr_latex_()


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: Bound("b", D=KL, b="x + lam*d"), ["stray symbol lam", "Declare"]),
        (lambda: Bound("b", D=KL, b="x + d/N"), ["stray symbol N", "is n"]),
        (lambda: Bound("b", D=KL, b="E^x"), ["stray symbol E", "exp(1)"]),
        (lambda: Bound("b", D="t*x", b="x"), ["D of b", "stray symbol x"]),
        (lambda: Bound("b", D=KL, b=sympy.sin(x)), ["sin(x)", "TrustedFunction"]),
        (lambda: Bound("a:b", D=KL, b="x"), ["name"]),
        (lambda: Bound("b", D=KL, b="x", min_n=0), ["min_n"]),
        (lambda: Parameter("n", 0, 1), ["other than"]),
        (lambda: Parameter("a", 1, 0), ["empty"]),
        (lambda: Parameter("a", 0, 1, kind="free"), ["kind"]),
        (lambda: get("mauer"), ["Did you mean 'maurer'"]),
        (lambda: get("catoni:lambda=1"), ["no parameter 'lambda'", "It has lam"]),
        (lambda: get("catoni:lam=0"), ["lam = 0", "(0, oo)"]),
        (lambda: get("catoni", lam=float("nan")), ["lam = nan"]),
        (lambda: get("catoni:lam"), ["Cannot read"]),
    ],
)
def test_bad_declarations(make, words):
    with refused(*words):
        make()


def test_every_public_name_loads():
    assert all(getattr(pacregistry, name).__doc__ for name in pacregistry.__all__ if name != "hookimpl")


@pytest.mark.parametrize(
    "D", ["abs(1 - t)", "abs(exp(t) - 3*t) + abs(2*t)", "max(t, 2*t, 1, 0)", "min(t^2, t^2)"]
)
def test_a_pickled_bound_is_the_same_bound(D):
    bound = Bound("b", D=D, b="x + min(1, d, 2)")
    assert pickle.loads(pickle.dumps(bound)) == bound
    assert hash(copy.deepcopy(bound)) == hash(bound)


def test_a_range_may_depend_on_n():
    parameter = Parameter("lam", "1/n", "2*n", closed="right")
    assert (parameter.interval, parameter.at(50).limits) == ("(1/n, 2*n]", (0.02, 100))
    bound = Bound("b", D="t*log(t)", b="x + (d + log(1/delta))/lam + lam/(8*n)", parameters=[parameter])
    assert pacregistry.certify(bound.set(lam=100), 0, kl=0, n=50, delta=1 / math.e).value == pytest.approx(
        0.26
    )
    with refused("lam = 100", "(1/n, 2*n] at n = 49"):
        pacregistry.certify(bound.set(lam=100), 0, kl=0, n=[50, 49], delta=0.1)
    with refused("high of lam", "a formula in n"):
        Parameter("lam", 0, "2*d")
    with refused("is empty"):
        Parameter("lam", "2*n", "n")
