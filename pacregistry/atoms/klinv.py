"""The kl inverse: klinv(x, c) is the largest p in [x, 1] with kl(x, p) <= c.

It is computed by Halley's method on floats and tensors, and by Newton's method on balls. Both solve for
v = log((1 - x)/(1 - p)), in which kl is convex and nearly linear. Throughout, y stands for 1 - x.
"""

import math
from collections.abc import Sequence
from fractions import Fraction

import numpy as np
import sympy
from flint import arb, ctx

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
"""From the starting value below, three steps reach a relative error of 4e-16 everywhere."""
# Products of two numbers in this range neither overflow nor underflow within a step.
_SMALLEST_C, _LARGEST_C = 1e-290, 1e270
# Scaling x and c together scales p, to within terms of relative size p. So a tiny pair is scaled into range.
_TINY_X, _TINY_SCALE = 1e-230, 2.0**600
# Newton's method on balls doubles its digits at each step, after a slow start from a poor first guess.
_MAX_NEWTON_STEPS = 60
# On tensors, c is clipped so that v and its derivatives fit a float32. At the upper end, p rounds to 1.
_TENSOR_C_RANGE = (EDGE**2, 1e4)


@public_in("pacregistry.symbols")
class klinv(kl.KlFunction):
    """The kl inverse as a sympy function: klinv(x, c) is the largest p in [x, 1] with kl(x, p) <= c.

    kl(x, p) is the KL divergence between Bernoulli distributions with means x and p. The domain is x in
    [0, 1] and c >= 0.
    """

    _latex_name = r"\mathrm{kl}^{-1}"


@np.errstate(all="ignore")
def log_complement_ratio(x: Reals, y: Reals, c: Reals) -> Floats:
    """v at p = klinv(x, c), by Halley's method from above. The caller supplies y to full accuracy."""
    c = np.minimum(np.maximum(c, _SMALLEST_C), _LARGEST_C)
    # An x this far below c changes no digit of v, and keeps log(x) finite.
    x = np.maximum(x, 1e-17 * np.minimum(c, 1))
    y = np.maximum(y, 1e-300)
    # Start at the smaller of two upper bounds on v. They come from kl >= (p - x)^2 / (2 p y), and from
    # kl >= y v + x log x with an allowance for the rounding of x.
    relative_gap = c + np.sqrt(c / y) * np.sqrt(c * y + 2 * x)
    v: Floats = np.fmin(-np.log1p(-relative_gap), (c + np.minimum(y, 2e-16 - x * np.log(x))) / y)
    for _ in range(HALLEY_STEPS):
        gap = -y * np.expm1(-v)
        p = x + gap
        newton = (y * v - x * np.log1p(gap / x) - c) * (p / gap)
        step = newton / (1 - 0.5 * (newton / gap) * (x / p) * (y - gap))
        # Where the start is already within rounding of the root, a step is only rounding error.
        v = np.where(np.abs(step) < 0.9 * v, v - step, v)
    return v


def underflow_scale(x: Reals) -> Floats:
    """The factor by which to scale x and c so that a tiny pair does not underflow."""
    return np.where(x < _TINY_X, _TINY_SCALE, 1.0)


@np.errstate(all="ignore")
def klinv_on_floats(x: Reals, c: Reals) -> Floats:
    """klinv(x, c) on floats, rounded to nearest, and NaN outside its domain."""
    y = 1 - x
    p: Floats = x - y * np.expm1(-log_complement_ratio(x, y, c))
    if not (np.min(c, initial=1) >= _SMALLEST_C and np.min(x, initial=0) >= 0 and np.min(y, initial=0) >= 0):
        scale = underflow_scale(x)
        small = (x * scale - np.expm1(-log_complement_ratio(x * scale, y, c * scale))) / scale
        p = np.where(c < _SMALLEST_C, np.where((c > 0) & (scale > 1), small, x), p)
        p = np.where((c >= 0) & (x >= 0) & (y >= 0), p, np.nan)
    return p


def _newton_start(x: arb, y: arb, c: arb) -> arb:
    """A first guess at v, which affects only speed. Floats give a good one if they can hold the operands."""
    if 1e-200 < float(x) < 1 - 1e-9 and 1e-25 < float(c) < 1e200:
        return arb(float(log_complement_ratio(float(x), float(y), float(c))))
    v = (c - x * x.log()) / y
    return v.min(2 * (2 * c * x / y).sqrt() + 4 * c) if c < y / 16 else v


def _on_narrow_balls(x: arb, c: arb) -> arb:
    """Newton's method, and then a rigorous check that a narrow interval brackets the root."""
    if not (x >= 0 and x <= 1 and c >= 0):
        return balls.UNKNOWN
    y = 1 - x
    if c == 0 or y == 0:
        return x
    if x == 0:
        return -(-c).expm1()

    def residual(v: arb) -> arb:
        """kl(x, p) - c."""
        return y * v - x * (-y * (-v).expm1() / x).log1p() - c

    v = _newton_start(x, y, c)
    # A quarter of the bits are left for the rounding of `residual`, or half if that proves too few.
    width = arb(2) ** (-(ctx.prec * 3 // 4))
    for _ in range(_MAX_NEWTON_STEPS):
        v = v.mid()
        gap = -y * (-v).expm1()
        step = residual(v) * (x + gap) / gap
        v -= step.mid()
        if not abs(step) > v * width:
            break
    for widening in (width, width.sqrt()):
        low, high = (v * (1 - widening)).mid(), (v * (1 + widening)).mid()
        if low > 0 and residual(low) < 0 and residual(high) > 0:
            return x - y * (-low.union(high)).expm1()
    # No bracket was confirmed, so fall back on x <= p <= x + sqrt(2 x c) + 2 c.
    return x.union((x + (2 * x * c).sqrt() + 2 * c).min(arb(1)))


class KlInverse(Atom):
    function = klinv
    names = ("klinv",)
    arity = (2, 2)
    range = UNIT
    curvature = -1  # Its hypograph is convex, because kl is jointly convex.
    elementary = False

    def validate_parsed(self, x: sympy.Expr, c: sympy.Expr) -> None:
        if x.is_number and c.is_number:
            raise PacRegistryError(f"klinv({x}, {c}) is a constant. Write its value, from kl_inverse.")

    def domain(self, x: sympy.Expr, c: sympy.Expr) -> list[SignCondition]:
        return [SignCondition(x), SignCondition(1 - x), SignCondition(c)]

    def monotonicity(self, index: int, operands: Sequence[sympy.Expr], facts: Facts) -> int:
        return 1

    def derivative(self, index: int, x: sympy.Expr, c: sympy.Expr) -> sympy.Expr:
        p = klinv(x, c)
        dp_dc = p * (1 - p) / (p - x)
        return dp_dc if index else dp_dc * (sympy.log(p / x) + sympy.log((1 - x) / (1 - p)))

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
        x, c = x.intersection(UNIT), c.intersection(NON_NEGATIVE)
        if x.empty or c.empty:
            return UNIT
        enclosure = intervals.range_from_extremes(self.on_balls, [x.low, c.low], [x.high, c.high])
        enclosure = enclosure.intersection(Interval(x.low, Fraction(1), x.low_open, False))
        return enclosure.intersection(POSITIVE) if c.positive else enclosure

    def on_arrays(self, x: Number, c: Number) -> Number:
        return klinv_on_floats(narrow(x), narrow(c))

    def on_balls(self, x: arb, c: arb) -> arb:
        balls.raise_if(x < 0 or x > 1 or c < 0, "klinv(x, c) needs x in [0, 1] and c >= 0")
        # Bracketing tolerates balls that have lost a fifth of their bits. Wider ones use monotonicity.
        if min(x.rel_accuracy_bits(), c.rel_accuracy_bits()) > 0.8 * ctx.prec:
            return _on_narrow_balls(x, c)
        return _on_narrow_balls(x.lower(), c.lower()).union(_on_narrow_balls(x.upper(), c.upper()))

    def on_tensors(self, framework: Framework, x: Tensor, c: Tensor) -> Tensor:
        library = framework.library

        def derivatives(v: Tensor, x: Tensor, c: Tensor) -> list[Tensor]:
            gap = -(1 - x) * library.expm1(-v)
            dv_dc = (x + gap) / gap
            return [(library.log1p(gap / x) + v) * dv_dc - 1 / (1 - x), dv_dc]

        in_domain = (x >= 0) & (x <= 1) & (c >= 0)
        x = framework.clamp(x, EDGE, 1 - framework.epsilon)
        c = framework.clamp(framework.where(c > _TENSOR_C_RANGE[1], _TENSOR_C_RANGE[1], c), *_TENSOR_C_RANGE)
        v = framework.implicit(lambda x, c: log_complement_ratio(x, 1 - x, c), derivatives, x, c)
        return framework.where(in_domain, x - (1 - x) * library.expm1(-v), math.nan)


ATOM = KlInverse()
