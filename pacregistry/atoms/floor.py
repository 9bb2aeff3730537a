"""The floor function."""

import math
from collections.abc import Sequence
from fractions import Fraction

import numpy as np
import sympy
from flint import arb

from pacregistry.arithmetic import wide
from pacregistry.arithmetic.intervals import REAL_LINE, UNIT, Interval
from pacregistry.arithmetic.wide import Number, narrow
from pacregistry.atoms.base import SLACK, AlgebraicForm, Facts
from pacregistry.atoms.unary import Unary

# Every float of this magnitude or more is an integer.
_ALL_INTEGERS = 2.0**52


class Floor(Unary):
    function = sympy.floor
    names: tuple[str, ...] = ("floor",)
    regularity = "discontinuous"
    elementary = strictly_monotone = False
    increasing = REAL_LINE
    on_balls = staticmethod(arb.floor)
    tensor_function = "floor"

    def has_sign(self, sign: int, strict: bool, operands: Sequence[sympy.Expr], facts: Facts) -> bool:
        [u] = operands
        return facts.holds(u - int(strict)) if sign == 1 else facts.holds(int(not strict) - u, strict=True)

    def algebraic_forms(self, u: sympy.Expr) -> list[AlgebraicForm]:
        return [AlgebraicForm(u - SLACK, UNIT)]

    def on_intervals(self, *operands: Interval) -> Interval:
        [u] = operands
        low = math.floor(u.low) if isinstance(u.low, Fraction) else u.low
        if not isinstance(u.high, Fraction):
            return Interval.between(low, u.high)
        return Interval.between(low, math.ceil(u.high) - 1 if u.high_open else math.floor(u.high))

    def on_arrays(self, u: Number) -> Number:
        floats = narrow(u)
        # A negative number too small for a float still has the floor -1.
        floors = np.where((floats == 0) & wide.less(u, 0.0), -1.0, np.floor(floats))
        return wide.where(np.abs(floats) < _ALL_INTEGERS, floors, u)


ATOM = Floor()
