"""sinh at the extremes of its argument, and in bounds."""

import math

import mpmath
import numpy as np
import pytest
import sympy

from pacregistry import Bound, Parameter, check, prove
from pacregistry.arithmetic import wide
from pacregistry.atoms.sinh import ATOM
from pacregistry.evaluation.backends.arrays import ARRAYS
from pacregistry.evaluation.compiler import Program
from support import KL, K
from validity.coq.checking import assert_all_check, exported

u = sympy.Symbol("u")


def test_sinh_and_its_inverse_keep_every_digit():
    points = np.outer([1, -1], [0, 1e-300, 1e-12, 1e-5, 0.5, 30, 700]).ravel()
    values = np.array([float(mpmath.sinh(point)) for point in points])
    assert wide.narrow(ATOM.on_arrays(points)) == pytest.approx(values, rel=1e-15, abs=0)
    inverse = Program(ATOM.inverse(0, u, u).expression)(ARRAYS, {"u": values})
    assert wide.narrow(inverse) == pytest.approx(points, rel=1e-15, abs=0)


@pytest.mark.parametrize("sign", [1, -1])
def test_sinh_does_not_overflow(sign):
    value = wide.multiply(sign, ATOM.on_arrays(np.array([sign * 1e9])))
    assert wide.log(value) == pytest.approx(1e9 - math.log(2), rel=1e-15)


@pytest.mark.parametrize(("divisor", "status"), [(8, "proved"), (9, "refuted")])
def test_sinh_is_above_its_argument_in_a_proof(divisor, status):
    b = f"x + sinh(lam)/{divisor} + (d + log(1/delta))/(n*lam)"
    bound = Bound("b", D=KL, b=b, parameters=[Parameter("lam", 0, "oo")])
    assert (check(bound).status, prove(bound).status) == ("proved", status)


def test_sinh_is_a_convex_divergence():
    assert check(Bound("b", D="sinh(t)", b="x + sqrt(d/(n*delta))")).status == "proved"


@pytest.mark.coq
def test_coq_checks_proofs_that_need_the_estimates_of_sinh():
    formulas = [
        "x + sinh(lam)/8 + (d + log(1/delta))/(n*lam)",
        f"x + sinh(sqrt({K}/2)) + sinh(0)",
        f"x + sqrt({K}/2) + sinh(1) - sinh(x)",
        f"x + sqrt({K}/2) - sinh(-d)",
    ]
    lam = [Parameter("lam", 0, "oo")]
    bounds = {b: Bound("b", D=KL, b=b, parameters=lam if "lam" in b else []) for b in formulas}
    exports = {b: exported(bound) for b, bound in bounds.items()}
    assert_all_check({b: f"{export.statement}\n{export.proof}" for b, export in exports.items()})
