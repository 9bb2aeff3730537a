"""The logarithm of the gamma function, on the positive axis."""

import math
from fractions import Fraction

import numpy as np
import sympy
from flint import arb

from pacregistry.arithmetic import balls
from pacregistry.arithmetic.autodiff import Framework, Tensor
from pacregistry.arithmetic.intervals import REAL_LINE, Interval
from pacregistry.arithmetic.wide import Number, narrow
from pacregistry.atoms.base import SignCondition
from pacregistry.atoms.unary import Unary

# sympy computes a factorial at an integer. 400! is about 1e869, near the size limit on exact numbers.
_MAX_EXACT_ARGUMENT = 400


class LogGamma(Unary):
    function = sympy.loggamma
    names: tuple[str, ...] = ("loggamma", "lgamma")
    # The minimum is -0.121486, at 1.461632.
    range = Interval.between(Fraction("-0.1215"), math.inf)
    decreasing = Interval.between(-math.inf, Fraction("1.46163"))
    increasing = Interval.between(Fraction("1.46164"), math.inf)
    convex = REAL_LINE
    elementary = False

    def is_oversized(self, u: sympy.Expr) -> bool:
        return bool(u.is_Rational and abs(u) > _MAX_EXACT_ARGUMENT)

    def domain(self, u: sympy.Expr) -> list[SignCondition]:
        return [SignCondition(u, strict=True)]

    def on_intervals(self, *operands: Interval) -> Interval:
        [u] = operands
        return super().on_intervals(u) if u.positive else REAL_LINE

    def on_arrays(self, u: Number) -> Number:
        from scipy.special import gammaln

        u = narrow(u)
        return np.where(u > 0, gammaln(u), np.nan)

    def on_balls(self, u: arb) -> arb:
        return u.lgamma() if u > 0 else balls.UNKNOWN

    def on_tensors(self, framework: Framework, u: Tensor) -> Tensor:
        return framework.loggamma(u)


ATOM = LogGamma()
