import dataclasses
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
