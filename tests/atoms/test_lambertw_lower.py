"""The lower branch of Lambert's W: its spellings, its accuracy, and its use in bounds."""

import math
import pickle

import mpmath
import numpy as np
import pytest
import sympy

from pacregistry import Bound, certify, check, prove
from pacregistry.arithmetic import balls, wide
from pacregistry.arithmetic.intervals import UNIT
from pacregistry.assumptions.domain import domain_of
from pacregistry.bounds.typesetting import latex
from pacregistry.evaluation.backends.arrays import ARRAYS
from pacregistry.evaluation.backends.balls import enclose
from pacregistry.evaluation.compiler import Program
from pacregistry.evaluation.upward_rounding import evaluate_rounded_up
from pacregistry.inequalities.prover import Prover
from pacregistry.inequalities.region import Region
from pacregistry.inequalities.tactics import Method
from pacregistry.prior_mass.symbolic.structure import monotonicity_in
from support import KL, refused

x, d, n, delta = sympy.symbols("x d n delta")
W = sympy.LambertW(-sympy.exp(-1 - d), -1)
BOUNDS = [
    "klinv(x, (d - LambertW(-delta/e, -1) + log(2*sqrt(n)))/n)",
    "klinv(x, (-LambertW(-exp(-1 - d - log(2*sqrt(n)/delta)), -1))/n)",
]


@pytest.fixture(autouse=True)
def many_digits():
    # Enough for 1 + 1e-300.
    with mpmath.workdps(400):
        yield


def truth(K):
    return mpmath.lambertw(-mpmath.exp(-1 - mpmath.mpf(K)), -1).real if K else mpmath.mpf(-1)


def formula(b):
    return Bound("b", D=KL, b=b)


def test_the_second_argument_selects_the_branch():
    assert formula("LambertW(-exp(-1 - d), -1)").b == formula(W).b == W
    assert formula("LambertW(d, 0)").b == sympy.LambertW(d)
    assert enclose(formula(sympy.LambertW(d, 0, evaluate=False)).b, {"d": 0}) == 0
    for branch in (1, -2, sympy.S.Half, n):
        for b in (f"LambertW(d, {branch})", sympy.LambertW(d, branch)):
            with refused(f"no real branch {branch}", "LambertW(u, -1)"):
                formula(b)


@pytest.mark.parametrize("u", ["0", "1", "-1/2", "-0.36787944117144233"])
def test_a_constant_outside_the_domain_is_refused(u):
    with refused("not a finite real number"):
        formula(f"x - LambertW({u}, -1)")


@pytest.mark.parametrize("u", ["-delta", "exp(-1 - d)", "x/10", "-x/10", "(x - 1/2)*delta/e"])
def test_an_argument_that_leaves_the_domain_is_not_proved_real(u):
    bound = formula(f"x + d + 1/(1 + exp(LambertW({u}, -1)))^0.5")
    assert not domain_of(bound).prover(Method.ALGEBRA).is_real(bound.b)


def test_floats_and_balls_keep_every_digit():
    points = np.array([0, 1e-300, 1e-60, *np.geomspace(1e-34, 1e20, 109), 1e100, 1e308])
    for K, value in zip(points, wide.narrow(Program(W)(ARRAYS, {"d": points})), strict=True):
        true, ball = truth(K), enclose(W, {"d": K})
        assert abs(value / true - 1) < 4e-16
        assert balls.float_below(ball) <= true <= balls.float_above(ball)
        assert ball.rel_accuracy_bits() >= 60


def test_arguments_beyond_the_range_of_floats():
    vast = wide.exp(np.array([1e6]))
    assert wide.log(Program(-W)(ARRAYS, {"d": vast})) == pytest.approx(1e6, rel=1e-15)
    assert Program(sympy.LambertW(-1 / d, -1))(ARRAYS, {"d": vast}) == pytest.approx(
        float(truth(1e6 - 1)), rel=1e-15
    )
    assert np.isnan(Program(W)(ARRAYS, {"d": wide.divide(-1.0, vast)}))


def test_the_operand_allows_for_negative_factors():
    node = sympy.LambertW(-(x - 1) * (d - 1) * delta / sympy.sqrt(n + 1), -1)
    point = {"x": 0.5, "d": 0.25, "delta": 0.5, "n": 3.0}
    assert Program(node)(ARRAYS, point) == pytest.approx(float(mpmath.lambertw(-3 / 32, -1)), rel=1e-15)


def test_the_operand_hides_no_dependence_on_a_part():
    part = x + d + 1
    # exp(p)/p^2 falls until p = 2, and then rises.
    node = sympy.LambertW(-sympy.exp(part) / (100 * part**2), -1)
    assert monotonicity_in(node, part, Prover(Region({x: UNIT, d: UNIT}), Method.ALGEBRA)) == 0


@pytest.mark.parametrize("gap", [1e-16, 1e-14, 1e-12, 1e-6])
def test_a_rounded_argument_next_to_the_branch_point_is_rounded_up(gap):
    u = 1 / math.e - gap
    true = -1 - mpmath.lambertw(-mpmath.mpf(u), -1)
    [found] = evaluate_rounded_up(-1 - sympy.LambertW(-x, -1), {"x": np.array([u])}, "b")
    assert true <= found <= true * (1 + 1e-9)


@pytest.mark.parametrize("kl", [0, 1e-20, 1e-12, 1e-3])
def test_a_certificate_next_to_the_branch_point(kl):
    true = -1 - truth(kl)
    found = certify(formula(x - 1 - W), 0, kl=kl, n=10, delta=0.5, assume=True).value
    assert true <= found <= true * (1 + 1e-9)


@pytest.mark.parametrize("b", BOUNDS)
def test_bounds_are_proved_pickled_and_printed(b):
    bound = formula(b)
    assert check(bound).status == prove(bound).status == "proved"
    assert pickle.loads(pickle.dumps(bound)).b == bound.b
    assert "W_{-1}" in latex(bound.b)
    for declared in (bound, formula(bound.b)):
        with refused("LambertW has no definition"):
            prove(declared).coq()
