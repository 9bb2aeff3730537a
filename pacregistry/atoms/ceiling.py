"""The ceiling function, defined through ceiling(u) = -floor(-u)."""

from collections.abc import Sequence

import sympy
from flint import arb

from pacregistry.arithmetic import wide
from pacregistry.arithmetic.intervals import UNIT, Interval
from pacregistry.arithmetic.wide import Number
from pacregistry.atoms.base import SLACK, AlgebraicForm, Facts
from pacregistry.atoms.floor import Floor


class Ceiling(Floor):
    function = sympy.ceiling
    names = ("ceil", "ceiling")
    on_balls = staticmethod(arb.ceil)
    tensor_function = "ceil"

    def has_sign(self, sign: int, strict: bool, operands: Sequence[sympy.Expr], facts: Facts) -> bool:
        return super().has_sign(-sign, strict, [-operands[0]], facts)

    def algebraic_forms(self, u: sympy.Expr) -> list[AlgebraicForm]:
        return [AlgebraicForm(u + SLACK, UNIT)]

    def on_intervals(self, *operands: Interval) -> Interval:
        return -super().on_intervals(-operands[0])

    def on_arrays(self, u: Number) -> Number:
        # Subtracting from 0 never gives -0.0.
        return wide.subtract(0.0, super().on_arrays(wide.negative(u)))


ATOM = Ceiling()
