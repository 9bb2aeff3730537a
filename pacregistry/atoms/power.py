"""Powers and roots."""

from collections.abc import Sequence
from fractions import Fraction

import sympy
from flint import arb

from pacregistry.arithmetic import balls, intervals, wide
from pacregistry.arithmetic.autodiff import Framework, Tensor
from pacregistry.arithmetic.intervals import NON_NEGATIVE, REAL_LINE, UNIT, Interval
from pacregistry.arithmetic.sizes import is_oversized_power
from pacregistry.atoms import exp, log
from pacregistry.atoms.base import Atom, Facts, Inverse, Operation, SignCondition
from pacregistry.atoms.unary import Unary

# Up to this exponent, integer powers of an interval's ends are computed as exact fractions.
_MAX_EXACT_EXPONENT = 64
# Up to this exponent, integer powers of a ball use multiplication, which also works for a negative base.
_MAX_MULTIPLIED_EXPONENT = 10**6


class Power(Atom):
    function = sympy.Pow
    shorthands = {"sqrt": lambda u: sympy.sqrt(u)}
    arity = (2, 2)
    exponential = True
    title = "the power"
    on_arrays = staticmethod(wide.power)

    def is_oversized(self, base: sympy.Expr, exponent: sympy.Expr) -> bool:
        return is_oversized_power(base, exponent)

    def is_real(self, operands: Sequence[sympy.Expr], facts: Facts, inside: bool = False) -> bool:
        """The domain is a union of cases, so `domain` cannot state it."""
        base, exponent = operands
        if exponent.is_Integer:
            return bool(exponent > 0) or facts.sign(base, strict=True) != 0
        return facts.holds(base, True) or (not inside and facts.holds(exponent, True) and facts.holds(base))

    def has_sign(self, sign: int, strict: bool, operands: Sequence[sympy.Expr], facts: Facts) -> bool:
        base, exponent = operands
        base_sign = facts.sign(base, strict)
        if not exponent.is_Integer:
            return sign == base_sign == 1
        return sign == (base_sign if exponent % 2 else abs(base_sign) if strict else 1)

    def monotonicity(self, index: int, operands: Sequence[sympy.Expr], facts: Facts) -> int:
        base, exponent = operands
        if not exponent.is_Integer:
            # A negative base has real powers at integer exponents, and they are not monotone.
            return facts.sign(base - 1 if index else exponent) if facts.holds(base) else 0
        if exponent < 0 and not facts.sign(base):
            # A jump in the base could step over the pole at 0.
            return 0
        return (1 if exponent > 0 else -1) * (1 if exponent % 2 else facts.sign(base))

    def has_curvature(
        self, sign: int, indices: Sequence[int], operands: Sequence[sympy.Expr], facts: Facts
    ) -> bool:
        base, exponent = operands
        if 1 in indices:
            return sign == 1 and 0 not in indices and facts.holds(base, True)
        if sign == 1 and exponent.is_even and exponent > 0:
            return True
        if not facts.holds(base):
            return False
        if facts.holds(sign * (exponent - 1)) and facts.holds(exponent):
            return True
        return sign == 1 and facts.holds(-exponent)

    def derivative(self, index: int, base: sympy.Expr, exponent: sympy.Expr) -> sympy.Expr:
        if exponent.is_Rational:
            return exponent * base ** (exponent - 1)
        node = sympy.Pow(base, exponent)
        # Both derivatives have the power itself as a factor, so that sign proofs can cancel it.
        return node * sympy.log(base) if index else exponent * sympy.Mul(node, 1 / base)

    def inverse(
        self, index: int, value: sympy.Expr, base: sympy.Expr, exponent: sympy.Expr
    ) -> Inverse | None:
        if index:
            return Inverse(sympy.log(value) / sympy.log(base))
        if exponent.is_integer:
            return Inverse(1 / value) if exponent == -1 else None
        return Inverse(value ** (1 / exponent), (SignCondition(value),))

    def tangent(self, slope: sympy.Expr, base: sympy.Expr, exponent: sympy.Expr) -> sympy.Expr | None:
        if not (exponent.is_Rational and 0 < exponent < 1):
            return None
        return exponent * slope * base + (1 - exponent) * slope ** (exponent / (exponent - 1))

    def on_intervals(self, *operands: Interval) -> Interval:
        base, exponent = operands
        fixed = exponent.low if exponent.low == exponent.high else None
        if isinstance(fixed, Fraction) and fixed.denominator == 1:
            return self._integer_power(base, fixed.numerator)
        if base.low < 0 and fixed is None:
            # A negative base has real powers, of either sign, wherever the exponent is an integer.
            return REAL_LINE
        if base.high <= 0:
            return UNIT if fixed is None else Interval.between(0, 0)
        base = base.intersection(NON_NEGATIVE)
        if fixed is not None:
            image = _FixedPower(abs(Fraction(fixed))).on_intervals(base)
            return image if fixed > 0 else image.reciprocal()
        image = exp.ATOM.on_intervals(log.ATOM.on_intervals(base) * exponent)
        return image if base.positive else intervals.convex_hull([*image.ends, (Fraction(0), False)])

    def _integer_power(self, base: Interval, exponent: int) -> Interval:
        size = abs(exponent)
        a = base if size % 2 else abs(base)
        if size == 0:
            return Interval.between(1, 1)
        if size <= _MAX_EXACT_EXPONENT:
            image = Interval(a.low**size, a.high**size, a.low_open, a.high_open)
        else:
            image = _FixedPower(Fraction(size)).on_intervals(a) if a.low >= 0 else REAL_LINE
        return image if exponent >= 0 else image.reciprocal()

    def on_balls(self, base: arb, exponent: arb) -> arb:
        fractional = not exponent.contains_integer()
        balls.raise_if(base < 0 and fractional, "it takes a fractional power of a negative number")
        balls.raise_if(base == 0 and exponent < 0, "it divides by zero", balls.Infinite)
        if exponent.is_integer() and abs(exponent) < _MAX_MULTIPLIED_EXPONENT:
            integer = int(exponent.unique_fmpz())
            return base**integer if integer >= 0 else 1 / base**-integer
        return arb(0) if base == 0 and exponent > 0 else base**exponent

    def on_tensors(self, framework: Framework, base: Tensor, exponent: Tensor) -> Tensor:
        return base**exponent


class _FixedPower(Unary):
    """u**exponent for u >= 0 and a positive exponent."""

    range = NON_NEGATIVE
    increasing = REAL_LINE

    def __init__(self, exponent: Fraction) -> None:
        self.exponent = exponent

    def on_balls(self, u: arb) -> arb:
        return ATOM.on_balls(u, balls.from_fraction(self.exponent))


class SquareRoot(Operation):
    propagates_infinity = True
    on_arrays = staticmethod(wide.sqrt)
    tensor_function = "sqrt"

    def on_balls(self, u: arb) -> arb:
        balls.raise_if(u < 0, "it takes the square root of a negative number")
        return u.sqrt()


ATOM, SQUARE_ROOT = Power(), SquareRoot()
