"""The exponential function, and the operations that compute exp(u) - 1 without cancellation."""

import math
from collections.abc import Callable

import numpy as np
import sympy
from flint import arb

from pacregistry.arithmetic import wide
from pacregistry.arithmetic.autodiff import Framework, Tensor
from pacregistry.arithmetic.intervals import NON_NEGATIVE, POSITIVE, REAL_LINE
from pacregistry.arithmetic.sizes import is_oversized_exp, is_oversized_power
from pacregistry.arithmetic.wide import Number, narrow
from pacregistry.atoms.base import SLACK, AlgebraicForm, Inverse, Operation
from pacregistry.atoms.unary import Unary


def _without_overflow(framework: Framework, function: Callable[[Tensor], Tensor], u: Tensor) -> Tensor:
    """`function(u)`, with gradient 0 where it overflows.

    Otherwise, in a bound that is constant there, the chain rule would give 0 * inf = NaN.
    """
    overflows = u > math.log(framework.largest) - 1e-3  # Allows for the rounding of u.
    return framework.where(overflows, math.inf, function(framework.where(overflows, 0.0, u)))


class Exp(Unary):
    function = sympy.exp
    names = ("exp",)
    shorthands = {"expm1": lambda u: sympy.exp(u) - 1}
    range = POSITIVE
    increasing = convex = REAL_LINE
    exponential = True
    on_arrays = staticmethod(wide.exp)
    on_balls = staticmethod(arb.exp)

    def is_oversized(self, u: sympy.Expr) -> bool:
        """sympy turns exp(k log v) into v**k, and tries the same inside each term."""
        terms = (term.as_coeff_Mul() for term in sympy.Add.make_args(u))
        large_power = any(rest.has(sympy.log) and is_oversized_power(2 * rest, k) for k, rest in terms)
        return large_power or is_oversized_exp(u)

    def derivative(self, index: int, u: sympy.Expr) -> sympy.Expr:
        return sympy.exp(u)

    def inverse(self, index: int, value: sympy.Expr, u: sympy.Expr) -> Inverse:
        return Inverse(sympy.log(value))

    def algebraic_forms(self, u: sympy.Expr) -> list[AlgebraicForm]:
        return [AlgebraicForm(1 + u + SLACK, NON_NEGATIVE)]

    def on_tensors(self, framework: Framework, u: Tensor) -> Tensor:
        return _without_overflow(framework, framework.library.exp, u)


class Expm1(Operation):
    """exp(u) - 1, without cancellation."""

    on_arrays = staticmethod(wide.expm1)
    on_balls = staticmethod(arb.expm1)

    def on_tensors(self, framework: Framework, u: Tensor) -> Tensor:
        return _without_overflow(framework, framework.library.expm1, u)


class MinusOne(Operation):
    """v - 1, computed from v and log(v) so that it has no cancellation near v = 1."""

    def on_arrays(self, value: Number, logarithm: Number) -> Number:
        # Further from 1, the subtraction is more accurate than the rounded logarithm.
        near = np.abs(narrow(logarithm)) < 0.5
        if not near.any():
            return wide.subtract(value, 1.0)
        return wide.where(near, wide.expm1(wide.where(near, logarithm, 0.0)), wide.subtract(value, 1.0))

    def on_balls(self, value: arb, logarithm: arb) -> arb:
        return value - 1

    def on_tensors(self, framework: Framework, value: Tensor, logarithm: Tensor) -> Tensor:
        return EXPM1.on_tensors(framework, logarithm)


ATOM, EXPM1, MINUS_ONE = Exp(), Expm1(), MinusOne()
