"""The natural logarithm, and the operations that compute log(1 + u) and log to a base accurately."""

import math
from fractions import Fraction

import numpy as np
import sympy
from flint import arb

from pacregistry.arithmetic import balls, wide
from pacregistry.arithmetic.autodiff import Framework, Tensor
from pacregistry.arithmetic.intervals import NON_NEGATIVE, REAL_LINE, UNIT, Interval
from pacregistry.arithmetic.wide import Number, narrow
from pacregistry.atoms.base import SLACK, AlgebraicForm, Inverse, Operation, SignCondition
from pacregistry.atoms.unary import Unary

# u log u has its minimum, -1/e, at 1/e. These two numbers bracket 1/e.
_BELOW_INVERSE_E, _ABOVE_INVERSE_E = Fraction(36787944117144232, 10**17), Fraction(36787944117144233, 10**17)


def _require_positive(u: arb) -> None:
    balls.raise_if(u < 0, "it takes the logarithm of a negative number")
    balls.raise_if(u == 0, "it takes the logarithm of zero", balls.Infinite)


class _XLogX(Unary):
    """u log u."""

    range = Interval(-_ABOVE_INVERSE_E, low_open=False)
    decreasing = Interval.between(0, _BELOW_INVERSE_E)
    increasing = Interval.between(_ABOVE_INVERSE_E, math.inf)

    def on_balls(self, u: arb) -> arb:
        return u if u.is_zero() else u * u.log()


class Log(Unary):
    function = sympy.log
    names = ("log", "ln")
    shorthands = {
        "log1p": lambda u: sympy.log(1 + u),
        "log2": lambda u: sympy.log(u) / sympy.log(2),
        "log10": lambda u: sympy.log(u) / sympy.log(10),
    }
    increasing = concave = REAL_LINE
    root = 1
    on_arrays = staticmethod(wide.log)
    tensor_function = "log"

    def domain(self, u: sympy.Expr) -> list[SignCondition]:
        return [SignCondition(u, strict=True)]

    def derivative(self, index: int, u: sympy.Expr) -> sympy.Expr:
        return 1 / u

    def inverse(self, index: int, value: sympy.Expr, u: sympy.Expr) -> Inverse:
        return Inverse(sympy.exp(value))

    def tangent(self, slope: sympy.Expr, u: sympy.Expr) -> sympy.Expr:
        return slope * u - 1 - sympy.log(slope)

    def algebraic_forms(self, u: sympy.Expr) -> list[AlgebraicForm]:
        """From 1 - 1/u <= log u <= u - 1."""
        return [
            AlgebraicForm(1 - 1 / u + SLACK, NON_NEGATIVE),
            AlgebraicForm(1 - 1 / u + SLACK * (u - 2 + 1 / u), UNIT),
        ]

    def interval_times_operand(self, operand: Interval) -> Interval:
        return _XLogX().on_intervals(operand.intersection(NON_NEGATIVE))

    def on_balls(self, u: arb) -> arb:
        _require_positive(u)
        return u.log()


class Log1p(Operation):
    """log(1 + u), without cancellation."""

    on_arrays = staticmethod(wide.log1p)
    tensor_function = "log1p"

    def on_balls(self, u: arb) -> arb:
        _require_positive(1 + u)
        return u.log1p()


class LogToBase(Operation):
    """log(u)/log(base) under a floor or a ceiling. It is exact where u is an integer power of the base."""

    def on_arrays(self, u: Number, base: Number) -> Number:
        with np.errstate(all="ignore"):
            value = wide.log(u) / wide.log(base)
            integer = np.round(value)
            return np.where(narrow(base) ** integer == narrow(u), integer, value)

    def on_balls(self, u: arb, base: arb) -> arb:
        value = ATOM.on_balls(u) / base.log()
        integer = value.unique_fmpz() if value.is_finite() and abs(value) < 2**20 else None
        return arb(integer) if integer is not None and base ** int(integer) == u else value

    def on_tensors(self, framework: Framework, u: Tensor, base: Tensor) -> Tensor:
        return framework.library.log(u) / framework.library.log(base)


ATOM, LOG1P, LOG_TO_BASE = Log(), Log1p(), LogToBase()
