"""The kl inverse: klinv(x, c) is the largest p in [x, 1] with kl(x, p) <= c.

Every method here solves for v = log((1 - x)/(1 - p)), in which kl is convex and nearly linear.
"""

import math
from collections.abc import Sequence
from fractions import Fraction

import numpy as np
import sympy
from flint import arb, ctx
from sympy.printing.latex import LatexPrinter

from pacregistry.arithmetic import balls, intervals
from pacregistry.arithmetic.autodiff import EDGE, Framework, Tensor
from pacregistry.arithmetic.intervals import NON_NEGATIVE, POSITIVE, UNIT, Interval
from pacregistry.arithmetic.wide import Number, narrow
from pacregistry.atoms import kl
from pacregistry.atoms.base import SLACK, AlgebraicForm, Atom, Facts, Inverse, SignCondition
from pacregistry.atoms.klinv_first import klinv_first
from pacregistry.errors import PacRegistryError
from pacregistry.hints import Floats, Reals
from pacregistry.pickling import public_in

HALLEY_STEPS = 3
"""From the starting values below, three steps reach 4e-16 everywhere."""
# Products of two numbers in this range neither overflow nor underflow within a step.
_SMALLEST_C, _LARGEST_C = 1e-290, 1e270
# Scaling x and c together scales p, to within terms of relative size p. That lifts a tiny pair into range.
_TINY_X, _LIFT = 1e-230, 2.0**600
# Newton's method on balls doubles its digits at each step, after a slow start from a poor first guess.
_MOST_NEWTON_STEPS = 60
# For tensors, c is kept where v and its slopes fit a float32. At the top, p is 1 to every digit.
_TENSOR_C = (EDGE**2, 1e4)


@public_in("pacregistry.symbols")
class klinv(sympy.Function):  # type: ignore[misc]
    """klinv(x, c), the largest p in [x, 1] with kl(x, p) <= c. It needs x in [0, 1] and c >= 0."""

    nargs = 2

    def _eval_evalf(self, prec: int) -> sympy.Expr | None:
        return kl.evaluated(self, prec, ATOM.on_balls)

    def _latex(self, printer: LatexPrinter, exp: str | None = None) -> str:
        return kl.typeset(r"\mathrm{kl}^{-1}", self, printer, exp)


@np.errstate(all="ignore")
def log_shrink(x: Reals, y: Reals, c: Reals) -> Floats:
    """v on floats, by Halley's method from above. y is 1 - x, given to full accuracy."""
    c = np.minimum(np.maximum(c, _SMALLEST_C), _LARGEST_C)
    # An x this far below c changes no digit of v, and keeps log(x) finite.
    x = np.maximum(x, 1e-17 * np.minimum(c, 1))
    y = np.maximum(y, 1e-300)
    # Two upper limits: from kl >= gap^2 / (2 p y), and from kl >= y v + x log x, allowing for x's rounding.
    share = c + np.sqrt(c / y) * np.sqrt(c * y + 2 * x)
    v: Floats = np.fmin(-np.log1p(-share), (c + np.minimum(y, 2e-16 - x * np.log(x))) / y)
    for _ in range(HALLEY_STEPS):
        gap = -y * np.expm1(-v)
        p = x + gap
        newton = (y * v - x * np.log1p(gap / x) - c) * (p / gap)
        step = newton / (1 - 0.5 * (newton / gap) * (x / p) * (y - gap))
        # Where the start is already within rounding of the root, a step is all noise.
        v = np.where(np.abs(step) < 0.9 * v, v - step, v)
    return v


def lift(x: Reals) -> Floats:
    """The factor for x and c that keeps a tiny pair from underflowing."""
    return np.where(x < _TINY_X, _LIFT, 1.0)


@np.errstate(all="ignore")
def upper(x: Reals, c: Reals) -> Floats:
    """klinv(x, c) on floats, rounded to nearest, and NaN outside its domain."""
    y = 1 - x
    p: Floats = x - y * np.expm1(-log_shrink(x, y, c))
    if not (np.min(c, initial=1) >= _SMALLEST_C and np.min(x, initial=0) >= 0 and np.min(y, initial=0) >= 0):
        scale = lift(x)
        small = (x * scale - np.expm1(-log_shrink(x * scale, y, c * scale))) / scale
        p = np.where(c < _SMALLEST_C, np.where((c > 0) & (scale > 1), small, x), p)
        p = np.where((c >= 0) & (x >= 0) & (y >= 0), p, np.nan)
    return p


def _on_narrow_balls(x: arb, c: arb) -> arb:
    """Newton's method, then a rigorous check of both sides of the root."""
    if not (x >= 0 and x <= 1 and c >= 0):
        return balls.UNKNOWN
    y = 1 - x
    if c == 0 or y == 0:
        return x
    if x == 0:
        return -(-c).expm1()

    def excess(v: arb) -> arb:
        return y * v - x * (-y * (-v).expm1() / x).log1p() - c

    # The start affects only speed. Floats give a good one where they can hold the operands.
    if 1e-200 < float(x) < 1 - 1e-9 and 1e-25 < float(c) < 1e200:
        v = arb(float(log_shrink(float(x), float(y), float(c))))
    else:
        v = (c - x * x.log()) / y
        v = v.min(2 * (2 * c * x / y).sqrt() + 4 * c) if c < y / 16 else v
    # A quarter of the bits are left for the rounding of `excess`, or half if that proves too few.
    width = arb(2) ** (-(ctx.prec * 3 // 4))
    for _ in range(_MOST_NEWTON_STEPS):
        v = v.mid()
        gap = -y * (-v).expm1()
        step = excess(v) * (x + gap) / gap
        v -= step.mid()
        if not abs(step) > v * width:
            break
    for widening in (width, width.sqrt()):
        low, high = (v * (1 - widening)).mid(), (v * (1 + widening)).mid()
        if low > 0 and excess(low) < 0 and excess(high) > 0:
            return x - y * (-low.union(high)).expm1()
    return x.union((x + (2 * x * c).sqrt() + 2 * c).min(arb(1)))


class KlInverse(Atom):
    function = klinv
    names = ("klinv",)
    arity = (2, 2)
    range = UNIT
    elementary = False

    def check_typed(self, x: sympy.Expr, c: sympy.Expr) -> None:
        if x.is_number and c.is_number:
            raise PacRegistryError(f"klinv({x}, {c}) is a constant. Write its value, from kl_inverse.")

    def domain(self, x: sympy.Expr, c: sympy.Expr) -> list[SignCondition]:
        return [SignCondition(x), SignCondition(1 - x), SignCondition(c)]

    def monotonicity(self, index: int, operands: Sequence[sympy.Expr], facts: Facts) -> int:
        return 1

    def has_curvature(
        self, way: int, moving: Sequence[int], operands: Sequence[sympy.Expr], facts: Facts
    ) -> bool:
        """kl is jointly convex, so the region under its inverse is."""
        return way == -1

    def derivative(self, index: int, x: sympy.Expr, c: sympy.Expr) -> sympy.Expr:
        p = klinv(x, c)
        in_c = p * (1 - p) / (p - x)
        return in_c if index else in_c * (sympy.log(p / x) + sympy.log((1 - x) / (1 - p)))

    def inverse(self, index: int, value: sympy.Expr, x: sympy.Expr, c: sympy.Expr) -> Inverse:
        if index:
            return Inverse(kl.kl(x, value), (SignCondition(value - x),))
        return Inverse(klinv_first(value, c), (SignCondition(-sympy.log(1 - value) - c),))

    def tangent(self, slope: sympy.Expr, x: sympy.Expr, c: sympy.Expr) -> sympy.Expr:
        """Catoni's bound, whose infimum over its temperature is the kl inverse."""
        return (1 - sympy.exp(-slope * x - c)) / (1 - sympy.exp(-slope))

    def algebraic_forms(self, x: sympy.Expr, c: sympy.Expr) -> list[AlgebraicForm]:
        return [AlgebraicForm(x + (1 - x) * SLACK, UNIT)]

    def on_intervals(self, *operands: Interval) -> Interval:
        x, c = operands
        x, c = x.meet(UNIT), c.meet(NON_NEGATIVE)
        if x.empty or c.empty:
            return UNIT
        found = intervals.between_corners(self.on_balls, [x.low, c.low], [x.high, c.high])
        found = found.meet(Interval(x.low, Fraction(1), x.low_open, False))
        return found.meet(POSITIVE) if c.positive else found

    def on_arrays(self, x: Number, c: Number) -> Number:
        return upper(narrow(x), narrow(c))

    def on_balls(self, x: arb, c: arb) -> arb:
        balls.refuse(x < 0 or x > 1 or c < 0, "klinv(x, c) needs x in [0, 1] and c >= 0")
        # The check of the root tolerates balls that have lost up to a fifth of their bits.
        if min(x.rel_accuracy_bits(), c.rel_accuracy_bits()) > 0.8 * ctx.prec:
            return _on_narrow_balls(x, c)
        return _on_narrow_balls(x.lower(), c.lower()).union(_on_narrow_balls(x.upper(), c.upper()))

    def on_tensors(self, framework: Framework, x: Tensor, c: Tensor) -> Tensor:
        library = framework.library

        def slopes(v: Tensor, x: Tensor, c: Tensor) -> list[Tensor]:
            gap = -(1 - x) * library.expm1(-v)
            in_c = (x + gap) / gap
            return [(library.log1p(gap / x) + v) * in_c - 1 / (1 - x), in_c]

        real = (x >= 0) & (x <= 1) & (c >= 0)
        x = framework.clamp(x, EDGE, 1 - framework.epsilon)
        c = framework.clamp(framework.where(c > _TENSOR_C[1], _TENSOR_C[1], c), *_TENSOR_C)
        v = framework.implicit(lambda x, c: log_shrink(x, 1 - x, c), slopes, x, c)
        return framework.where(real, x - (1 - x) * library.expm1(-v), math.nan)


ATOM = KlInverse()
