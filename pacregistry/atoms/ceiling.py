"""The ceiling function, defined through ceiling(u) = -floor(-u)."""

from collections.abc import Sequence

import sympy
from flint import arb

from pacregistry.arithmetic import wide
from pacregistry.arithmetic.intervals import REAL_LINE, UNIT, Interval
from pacregistry.arithmetic.wide import Number
from pacregistry.atoms import floor
from pacregistry.atoms.base import SLACK, AlgebraicForm, Facts
from pacregistry.atoms.unary import Unary


class Ceiling(Unary):
    function = sympy.ceiling
    names = ("ceil", "ceiling")
    regularity = "discontinuous"
    elementary = strictly_monotone = False
    increasing = REAL_LINE
    on_balls = staticmethod(arb.ceil)
    tensor_function = "ceil"

    def has_sign(self, sign: int, strict: bool, operands: Sequence[sympy.Expr], facts: Facts) -> bool:
        return floor.ATOM.has_sign(-sign, strict, [-operands[0]], facts)

    def algebraic_forms(self, u: sympy.Expr) -> list[AlgebraicForm]:
        return [AlgebraicForm(u + SLACK, UNIT)]

    def on_intervals(self, *operands: Interval) -> Interval:
        [u] = operands
        return -floor.ATOM.on_intervals(-u)

    def on_arrays(self, u: Number) -> Number:
        # Subtracting from 0 never gives -0.0.
        return wide.subtract(0.0, floor.ATOM.on_arrays(wide.negative(u)))


ATOM = Ceiling()
