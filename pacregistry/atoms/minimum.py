"""The minimum of several values."""

import functools

import sympy
from flint import arb

from pacregistry.arithmetic import wide
from pacregistry.arithmetic.autodiff import Framework, Tensor
from pacregistry.arithmetic.intervals import Interval
from pacregistry.arithmetic.wide import Number
from pacregistry.atoms.maximum import Maximum


class Minimum(Maximum):
    function = sympy.Min
    names = ("min",)
    direction = -1

    def on_intervals(self, *operands: Interval) -> Interval:
        return -super().on_intervals(*(-operand for operand in operands))

    def on_arrays(self, *operands: Number) -> Number:
        return functools.reduce(wide.minimum, operands)

    def on_balls(self, *operands: arb) -> arb:
        return functools.reduce(arb.min, operands)

    def on_tensors(self, framework: Framework, *operands: Tensor) -> Tensor:
        return functools.reduce(framework.library.minimum, operands)


ATOM = Minimum()
