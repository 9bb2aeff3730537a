"""The absolute value."""

from collections.abc import Sequence

import sympy

from pacregistry.arithmetic import wide
from pacregistry.arithmetic.intervals import NON_NEGATIVE, REAL_LINE, Interval
from pacregistry.atoms.base import Facts
from pacregistry.atoms.unary import Unary


class Absolute(Unary):
    function = sympy.Abs
    names = ("abs",)
    range = NON_NEGATIVE
    regularity = "kinked"
    decreasing, increasing, convex = -NON_NEGATIVE, NON_NEGATIVE, REAL_LINE
    propagates_infinity = True
    on_arrays = staticmethod(wide.absolute)
    on_balls = staticmethod(abs)
    tensor_function = "abs"

    def build(self, u: sympy.Expr) -> sympy.Expr:
        # Evaluating Abs makes sympy expand its argument into real and imaginary parts.
        return sympy.Abs(u, evaluate=bool(u.is_Rational))

    def has_sign(self, sign: int, strict: bool, operands: Sequence[sympy.Expr], facts: Facts) -> bool:
        return sign == 1 and facts.sign(operands[0], strict) != 0

    def branches(self, u: sympy.Expr) -> list[tuple[sympy.Expr, sympy.Basic]]:
        return [(u, sympy.Ge(u, 0, evaluate=False)), (-u, sympy.true)]

    def on_intervals(self, *operands: Interval) -> Interval:
        return abs(operands[0])


ATOM = Absolute()
