"""The hyperbolic tangent."""

from fractions import Fraction

import numpy as np
import sympy
from flint import arb

from pacregistry.arithmetic import wide
from pacregistry.arithmetic.intervals import NON_NEGATIVE, REAL_LINE, UNIT, Interval
from pacregistry.arithmetic.wide import Number, narrow
from pacregistry.atoms.base import SLACK, AlgebraicForm, Inverse
from pacregistry.atoms.unary import Unary

# Below this, tanh(u) is u to every digit, and u may be too small for a float.
_LINEAR_BELOW = 1e-9


class Tanh(Unary):
    function = sympy.tanh
    names = ("tanh",)
    range = Interval(Fraction(-1), Fraction(1))
    increasing, convex, concave = REAL_LINE, -NON_NEGATIVE, NON_NEGATIVE
    root = 0
    on_balls = staticmethod(arb.tanh)
    tensor_function = "tanh"

    def derivative(self, index: int, u: sympy.Expr) -> sympy.Expr:
        return 1 - sympy.tanh(u) ** 2

    def inverse(self, index: int, value: sympy.Expr, u: sympy.Expr) -> Inverse:
        return Inverse((sympy.log(1 + value) - sympy.log(1 - value)) / 2)

    def algebraic_forms(self, u: sympy.Expr) -> list[AlgebraicForm]:
        return [AlgebraicForm(u * SLACK, UNIT)]

    def on_arrays(self, u: Number) -> Number:
        floats = narrow(u)
        with np.errstate(under="ignore"):
            return wide.where(np.abs(floats) < _LINEAR_BELOW, u, np.tanh(floats))


ATOM = Tanh()
