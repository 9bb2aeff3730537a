"""The inverse of the binary kl in its first argument, by bisection.

It solves klinv(x, c) = p for the empirical risk x. Formula strings cannot use it.
"""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np
import sympy
from flint import arb, ctx

from pacregistry.arithmetic import balls, intervals
from pacregistry.arithmetic.autodiff import EDGE, Framework, Tensor
from pacregistry.arithmetic.intervals import UNIT, Interval
from pacregistry.arithmetic.wide import Number, narrow
from pacregistry.atoms import kl
from pacregistry.atoms.base import SLACK, AlgebraicForm, Atom, Facts, SignCondition
from pacregistry.hints import Floats
from pacregistry.pickling import stored

# Floats in [0, 1] are ordered as their bit patterns, of which there are under 2**62.
_BISECTION_STEPS = 62


@stored
class klinv_first(kl.KlFunction):
    """klinv_first(p, c), the smallest x in [0, p] with kl(x, p) <= c. It needs p in (0, 1) and c >= 0."""

    _latex_name = r"\mathrm{kl}_1^{-1}"


def _on_floats(p: Floats, c: Floats) -> Floats:
    p, c = np.broadcast_arrays(np.asarray(p, float), np.asarray(c, float))
    in_domain = (p > 0) & (p < 1) & (c >= 0)
    high = np.where(in_domain, p, 0.0).view(np.int64)
    low = np.full_like(high, -1)
    for _ in range(_BISECTION_STEPS):
        middle = (low + high + 1) // 2
        feasible = kl.on_floats(middle.view(float), p) <= c
        low, high = np.where(feasible, low, middle), np.where(feasible, middle, high)
    return np.where(in_domain, np.where(c == 0, p, high.view(float)), np.nan)


class KlInverseFirst(Atom):
    function = klinv_first
    arity = (2, 2)
    range = UNIT
    regularity = "continuous"
    elementary = False

    def domain(self, p: sympy.Expr, c: sympy.Expr) -> list[SignCondition]:
        return [SignCondition(p, strict=True), SignCondition(1 - p, strict=True), SignCondition(c)]

    def monotonicity(self, index: int, operands: Sequence[sympy.Expr], facts: Facts) -> int:
        return -1 if index else 1

    def algebraic_forms(self, p: sympy.Expr, c: sympy.Expr) -> list[AlgebraicForm]:
        return [AlgebraicForm(p * SLACK, UNIT)]

    def on_intervals(self, *operands: Interval) -> Interval:
        p, c = operands
        argmin, argmax = [p.low, c.high], [p.high, max(c.low, Fraction(0))]
        return intervals.range_from_extremes(self.on_balls, argmin, argmax).intersection(UNIT)

    def on_arrays(self, p: Number, c: Number) -> Number:
        return _on_floats(narrow(p), narrow(c))

    def on_balls(self, p: arb, c: arb) -> arb:
        """Bisection, which stops when the sign of kl(x, p) - c at the midpoint is uncertain."""
        balls.raise_if(p <= 0 or p >= 1 or c < 0, "klinv_first(p, c) needs p in (0, 1) and c >= 0")
        if not (p > 0 and p < 1 and c >= 0):
            return balls.UNKNOWN
        if c.is_zero() or kl.ATOM.on_balls(arb(0), p) <= c:
            return p if c.is_zero() else arb(0)
        low, high = arb(0), p.upper()
        for _ in range(ctx.prec):
            middle = ((low + high) / 2).mid()
            residual = kl.ATOM.on_balls(middle, p) - c
            if residual > 0 and middle < p:
                low = middle
            elif residual <= 0:
                high = middle
            else:
                break
        return low.union(high)

    def on_tensors(self, framework: Framework, p: Tensor, c: Tensor) -> Tensor:
        def derivatives(x: Tensor, p: Tensor, c: Tensor) -> list[Tensor]:
            inner = framework.clamp(x, EDGE, 1)
            dc_dx = framework.library.log(inner * (1 - p) / (p * (1 - inner)))
            dx_dc = framework.where(x > 0, 1 / dc_dx, 0.0)
            return [-dx_dc * (p - x) / (p * (1 - p)), dx_dc]

        return framework.implicit(_on_floats, derivatives, p, c)


ATOM = KlInverseFirst()
