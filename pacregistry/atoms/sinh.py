"""The hyperbolic sine."""

import sympy
from flint import arb

from pacregistry.arithmetic import wide
from pacregistry.arithmetic.intervals import NON_NEGATIVE, REAL_LINE
from pacregistry.arithmetic.wide import Number
from pacregistry.atoms.base import SLACK, AlgebraicForm, Inverse, SignCondition
from pacregistry.atoms.unary import Unary


def _arcsinh(v: sympy.Expr) -> sympy.Expr:
    """log(v + sqrt(1 + v^2)), in a form that has no cancellation for v >= 0."""
    return sympy.log(1 + v * (1 + v / (1 + sympy.sqrt(1 + v**2))))


class Sinh(Unary):
    function = sympy.sinh
    names = ("sinh",)
    increasing, convex, concave = REAL_LINE, NON_NEGATIVE, -NON_NEGATIVE
    root = 0
    exponential = True
    on_balls = staticmethod(arb.sinh)
    tensor_function = "sinh"

    def derivative(self, index: int, u: sympy.Expr) -> sympy.Expr:
        return sympy.cosh(u)

    def inverse(self, index: int, value: sympy.Expr, u: sympy.Expr) -> Inverse:
        pieces = (_arcsinh(value), SignCondition(value).relation), (-_arcsinh(-value), True)
        return Inverse(sympy.Piecewise(*pieces, evaluate=False))

    def algebraic_forms(self, u: sympy.Expr) -> list[AlgebraicForm]:
        """Every term of the Taylor series has the sign of u."""
        return [
            AlgebraicForm(u * (1 + SLACK), NON_NEGATIVE),
            AlgebraicForm(u + u**3 * (1 + SLACK) / 6, NON_NEGATIVE),
        ]

    def on_arrays(self, u: Number) -> Number:
        # The two terms have opposite signs, so nothing cancels near 0.
        return wide.multiply(0.5, wide.subtract(wide.expm1(u), wide.expm1(wide.negative(u))))


ATOM = Sinh()
