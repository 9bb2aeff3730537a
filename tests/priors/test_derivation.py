import math

import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st

import pacregistry
from pacregistry import Bound, derive
from pacregistry.symbols import G, delta, n, q, r
from pacregistry.testing import strategies
from support import KL, every_bound

CLOSED = [
    "catoni",
    "catoni-2007",
    "strong-catoni",
    "mcallester-2013",
    "thiemann",
    "sub-gaussian",
    "sub-gamma",
]
STRANGER = Bound("stranger", D="3*t*log(t) + t", b="(2*x + d/sqrt(n))*(1 + delta) + 1/n")


def value(expression, **values):
    exact = {sympy.Symbol(name): sympy.Float(number, 60) for name, number in values.items()}
    return float(expression.xreplace(exact).evalf(30))


def test_catoni_gives_the_papers_equations():
    lam, found = sympy.Symbol("lam"), derive("catoni")
    eq_5 = -lam * sympy.log(1 - q + q * sympy.exp(-r / lam)) + 1 / (8 * lam * n) - lam * sympy.log(delta)
    eq_6 = (1 - sympy.exp(-G / lam + 1 / (8 * n * lam**2) - sympy.log(delta))) / (1 - sympy.exp(-r / lam))
    assert sympy.expand_log(found.b_min - eq_5, force=True).expand() == 0
    [inner] = [a for a in next(iter(found.q_bar.atoms(sympy.Max))).args if a != 0]
    assert sympy.simplify(sympy.expand_log(inner, force=True) - eq_6) == 0


@pytest.mark.parametrize("bound", [*CLOSED, STRANGER], ids=str)
@given(data=st.data(), risk=st.floats(1e-3, 1), mass=st.floats(0, 1), target=st.floats(0.01, 3))
def test_numbers_equal_closed_forms(bound, data, risk, mass, target):
    problem = data.draw(strategies.problems(bound, max_n=1e6, min_delta=1e-6))
    found, at = derive(problem.bound), problem.setting
    assert pacregistry.b_min(problem.bound, risk, mass, **at) == pytest.approx(
        value(found.b_min, r=risk, q=mass, **at), rel=1e-9
    )
    log_mass = pacregistry.log_q_bar(problem.bound, risk, target, **at)
    assert math.exp(log_mass) == pytest.approx(
        value(found.q_bar, r=risk, G=target, **at), rel=1e-7, abs=1e-25
    )


@every_bound
def test_the_objective_is_the_bound_of_that_posterior(name):
    bound = pacregistry.get(name)
    bound = bound.set(**{p.name: p.limits[0] + 0.25 for p in bound.parameters})
    expected = pacregistry.certify(bound, 0.03, divergence=([0.9, 0.1], [0.8, 0.2]), n=500, delta=0.1).value
    assert value(derive(bound).objective, r=0.3, w=0.1, q=0.2, n=500, delta=0.1) == pytest.approx(
        expected, rel=1e-11
    )


@pytest.mark.parametrize(
    "bound", ["maurer", "mcallester", "chi-square", Bound("b", D=KL, b="x + d + x*d")], ids=str
)
def test_no_closed_form_is_none(bound):
    assert (derive(bound).b_min, derive(bound).q_bar) == (None, None)
