"""The gamma function on the positive axis. It inherits its monotonicity and convexity from its logarithm."""

import math
from fractions import Fraction

import sympy
from flint import arb

from pacregistry.arithmetic import wide
from pacregistry.arithmetic.autodiff import Framework, Tensor
from pacregistry.arithmetic.intervals import Interval
from pacregistry.arithmetic.wide import Number
from pacregistry.atoms import exp
from pacregistry.atoms.loggamma import LogGamma


class Gamma(LogGamma):
    function = sympy.gamma
    names = ("gamma",)
    # The minimum is 0.885603.
    range = Interval.between(Fraction("0.8856"), math.inf)
    exponential = True

    def on_arrays(self, u: Number) -> Number:
        return wide.exp(super().on_arrays(u))

    def on_balls(self, u: arb) -> arb:
        return super().on_balls(u).exp()

    def on_tensors(self, framework: Framework, u: Tensor) -> Tensor:
        return exp.ATOM.on_tensors(framework, super().on_tensors(framework, u))


ATOM = Gamma()
