"""The minimum of several values."""

import sympy
from flint import arb

from pacregistry.arithmetic import wide
from pacregistry.arithmetic.intervals import Interval
from pacregistry.atoms.maximum import Maximum


class Minimum(Maximum):
    function = sympy.Min
    names = ("min",)
    direction = curvature = -1
    on_two_arrays = staticmethod(wide.minimum)
    on_two_balls = staticmethod(arb.min)
    tensor_function = "minimum"

    def on_intervals(self, *operands: Interval) -> Interval:
        return -super().on_intervals(*(-operand for operand in operands))


ATOM = Minimum()
