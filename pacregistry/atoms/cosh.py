"""The hyperbolic cosine."""

import math

import sympy
from flint import arb

from pacregistry.arithmetic import wide
from pacregistry.arithmetic.intervals import NON_NEGATIVE, REAL_LINE, Interval
from pacregistry.arithmetic.wide import Number
from pacregistry.atoms.base import SLACK, AlgebraicForm
from pacregistry.atoms.unary import Unary


class Cosh(Unary):
    function = sympy.cosh
    names = ("cosh",)
    range = Interval.between(1, math.inf)
    decreasing, increasing, convex = -NON_NEGATIVE, NON_NEGATIVE, REAL_LINE
    exponential = True
    on_balls = staticmethod(arb.cosh)
    tensor_function = "cosh"

    def derivative(self, index: int, u: sympy.Expr) -> sympy.Expr:
        return sympy.cosh(u) * sympy.tanh(u)

    def algebraic_forms(self, u: sympy.Expr) -> list[AlgebraicForm]:
        return [AlgebraicForm(1 + u**2 / 2 + SLACK, NON_NEGATIVE)]

    def on_arrays(self, u: Number) -> Number:
        return wide.multiply(0.5, wide.add(wide.exp(u), wide.exp(wide.negative(u))))


ATOM = Cosh()
