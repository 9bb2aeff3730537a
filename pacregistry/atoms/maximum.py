"""The maximum of several values."""

import functools
import math
from collections.abc import Sequence

import sympy
from flint import arb

from pacregistry.arithmetic import wide
from pacregistry.arithmetic.autodiff import Framework, Tensor
from pacregistry.arithmetic.intervals import Interval
from pacregistry.arithmetic.wide import Number
from pacregistry.atoms.base import Atom, Facts


class Maximum(Atom):
    function = sympy.Max
    names = ("max",)
    arity = (2, math.inf)
    regularity = "kinked"
    direction = curvature = 1
    """1 for the maximum, and -1 for the minimum."""
    on_two_arrays = staticmethod(wide.maximum)
    on_two_balls = staticmethod(arb.max)
    tensor_function = "maximum"

    def build(self, *operands: sympy.Expr) -> sympy.Expr:
        # sympy's own evaluation compares every pair, which takes seconds when nested.
        return self.function(*operands, evaluate=all(operand.is_Rational for operand in operands))

    def has_sign(self, sign: int, strict: bool, operands: Sequence[sympy.Expr], facts: Facts) -> bool:
        quantifier = any if sign == self.direction else all
        return quantifier(facts.holds(sign * operand, strict) for operand in operands)

    def monotonicity(self, index: int, operands: Sequence[sympy.Expr], facts: Facts) -> int:
        return 1

    def branches(self, *operands: sympy.Expr) -> list[tuple[sympy.Expr, sympy.Basic]]:
        first, rest = operands[0], self.function(*operands[1:], evaluate=False)
        first_is_extreme = (sympy.Ge if self.direction == 1 else sympy.Le)(first - rest, 0, evaluate=False)
        return [(first, first_is_extreme), (rest, sympy.true)]

    def on_intervals(self, *operands: Interval) -> Interval:
        return functools.reduce(Interval.maximum, operands)

    def on_arrays(self, *operands: Number) -> Number:
        return functools.reduce(self.on_two_arrays, operands)

    def on_balls(self, *operands: arb) -> arb:
        return functools.reduce(self.on_two_balls, operands)

    def on_tensors(self, framework: Framework, *operands: Tensor) -> Tensor:
        return functools.reduce(getattr(framework.library, self.tensor_function), operands)


ATOM = Maximum()
