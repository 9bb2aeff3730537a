"""Intervals with exact ends, each open or closed.

Functions act on the ends. A ball over [0, 0.1] reaches below 0, and so makes NaN of a square root.
"""

import math
import numbers
import random
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, TypeAlias

from flint import arb

from pacregistry.arithmetic import balls
from pacregistry.pickling import stored

if TYPE_CHECKING:
    import sympy

End: TypeAlias = Fraction | float
"""A fraction, or an infinite float."""

BITS = 80
"""The precision of an end that is not exact: enough that the error is below a float's."""
# Ends beyond this, or its inverse, are given up, so that fractions stay small enough to be fast.
_HUGE = 2**5000


@stored
@dataclass(frozen=True)
class Interval:
    low: End = -math.inf
    high: End = math.inf
    low_open: bool = True
    high_open: bool = True

    @staticmethod
    def between(low: End, high: End, low_open: bool = False, high_open: bool = False) -> "Interval":
        """The interval between two floats, fractions or constants such as pi, widened to fractions."""
        low, high = _end(low, -1), _end(high, 1)
        return Interval(low, high, low_open or low == -math.inf, high_open or high == math.inf)

    @staticmethod
    def around(value: arb) -> "Interval":
        return Interval.between(outward(value, -1), outward(value, 1))

    @property
    def positive(self) -> bool:
        return self.low > 0 or (self.low == 0 and self.low_open)

    @property
    def empty(self) -> bool:
        return self.low > self.high or (self.low == self.high and (self.low_open or self.high_open))

    @property
    def ends(self) -> list[tuple[End, bool]]:
        """Each end, and whether it is open."""
        return [(self.low, self.low_open), (self.high, self.high_open)]

    def holds(self, value: Fraction) -> bool:
        above = value > self.low or (value == self.low and not self.low_open)
        return above and (value < self.high or (value == self.high and not self.high_open))

    def draw(self, source: random.Random) -> Fraction:
        """A short decimal inside the interval."""
        digits = Fraction(source.randrange(1, 1000), 1000)
        if isinstance(self.low, Fraction) and isinstance(self.high, Fraction):
            return self.low + (self.high - self.low) * digits
        # Mostly the sizes that a reader finds easy, and now and then a million.
        size = digits * Fraction(10) ** source.choice((0, 1, 1, 1, 2, 2, 3, 4, 6))
        return self.low + size if isinstance(self.low, Fraction) else Fraction(min(self.high, 5)) - size

    def __str__(self) -> str:
        text = f"{'(' if self.low_open else '['}{self.low}, {self.high}{')' if self.high_open else ']'}"
        return text.replace("inf", "oo")

    def __neg__(self) -> "Interval":
        return Interval(-self.high, -self.low, self.high_open, self.low_open)

    def __add__(self, other: "Interval") -> "Interval":
        return Interval(
            _plus(self.low, other.low),
            _plus(self.high, other.high),
            self.low_open or other.low_open,
            self.high_open or other.high_open,
        )

    def __mul__(self, other: "Interval") -> "Interval":
        # A factor that reaches 0 makes the product reach it, whatever the other does.
        return spanning(
            (_times(a, b), (a_open or b_open) and not (a == 0 and not a_open) and not (b == 0 and not b_open))
            for a, a_open in self.ends
            for b, b_open in other.ends
        )

    def __abs__(self) -> "Interval":
        if self.low >= 0 or self.high <= 0:
            return self if self.low >= 0 else -self
        return spanning([(Fraction(0), False), (-self.low, self.low_open), self.ends[1]])

    def reciprocal(self) -> "Interval":
        if self.low < 0:
            return -(-self).reciprocal() if self.high <= 0 else EVERYTHING
        if self.high == 0:
            return EVERYTHING
        low = Fraction(0) if self.high == math.inf else 1 / self.high
        return Interval(
            low, 1 / self.low if self.low else math.inf, self.high_open, self.low_open or not self.low
        )

    def at_least(self, other: "Interval") -> "Interval":
        """The range of the larger of two values."""
        low, low_open = max(self.ends[0], other.ends[0])
        high, high_open = max(self.ends[1], other.ends[1], key=lambda end: (end[0], not end[1]))
        return Interval(low, high, low_open, high_open)

    def meet(self, other: "Interval") -> "Interval":
        low, low_open = max(self.ends[0], other.ends[0])
        high, high_open = max((-self).ends[0], (-other).ends[0])
        return Interval(low, -high, low_open, high_open)


EVERYTHING = Interval()
POSITIVE = Interval(Fraction(0))
NON_NEGATIVE = Interval(Fraction(0), low_open=False)
UNIT = Interval(Fraction(0), Fraction(1), False, False)


def _plus(a: End, b: End) -> End:
    return a if isinstance(a, float) else b if isinstance(b, float) else a + b


def _times(a: End, b: End) -> End:
    if a == 0 or b == 0:
        return Fraction(0)
    if isinstance(a, float) or isinstance(b, float):
        return math.inf if (a > 0) == (b > 0) else -math.inf
    return a * b


def spanning(ends: Iterable[tuple[End, bool]]) -> Interval:
    """The least interval with these points in it, or at its edge for those marked open."""
    ends = list(ends)
    low, low_open = min(ends)
    high, high_open = max(ends, key=lambda end: (end[0], not end[1]))
    return Interval(low, high, low_open, high_open)


def outward(value: arb, direction: int) -> End:
    """An end beyond the ball: above it for direction 1, and below it for -1."""
    if not abs(value) < _HUGE:
        return Fraction(-direction) if value * direction < -1 else direction * math.inf
    if abs(value) * _HUGE < 1 and not value.is_zero():
        return Fraction(0) if value * direction < 0 else Fraction(direction, _HUGE)
    end = value.upper() if direction > 0 else value.lower()
    return Fraction(direction, _HUGE) if 0 < abs(end) * _HUGE < 1 else balls.fraction(end)


def _end(value: "End | sympy.Expr", direction: int) -> End:
    if value in (math.inf, -math.inf):
        return float(value)
    if isinstance(value, float):
        return Fraction(value)
    if isinstance(value, numbers.Rational):
        return Fraction(int(value.numerator), int(value.denominator))
    if value.args:
        raise TypeError(f"{value} is a formula, whose interval `enclosure` gives")
    with balls.precision(BITS):
        return outward(balls.of_number(value), direction)


def between_corners(function: Callable[..., arb], least: Sequence[End], most: Sequence[End]) -> Interval:
    """The closed range of a function that is lowest at the arguments `least`, and highest at `most`.

    An end is infinite if an argument is, or if the function is not known to be real there.
    """

    def end(corner: Sequence[End], direction: int) -> End:
        finite = [value for value in corner if isinstance(value, Fraction)]
        try:
            if len(finite) == len(corner):
                return outward(function(*map(balls.around, finite)), direction)
        except balls.NotReal:
            pass
        return direction * math.inf

    with balls.precision(BITS):
        return Interval.between(end(least, -1), end(most, 1))
