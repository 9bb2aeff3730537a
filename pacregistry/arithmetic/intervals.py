"""Interval arithmetic with exact rational ends, each open or closed.

The provers use intervals where balls are too loose. A ball that covers [0, 0.1] reaches below 0, so its
square root is NaN, whereas a monotone function of an interval is evaluated at the ends.
"""

import math
import numbers
import random
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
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
"""The precision to which an irrational end is computed, which is well beyond that of a float."""
# An end larger than this, or smaller than its inverse, is relaxed, so that fractions stay fast.
_HUGE = 2**5000


@stored
@dataclass(frozen=True)
class Interval:
    """An interval of reals. An operation on intervals gives an interval that contains every result."""

    low: End = -math.inf
    high: End = math.inf
    low_open: bool = True
    high_open: bool = True

    @staticmethod
    def between(low: End, high: End, low_open: bool = False, high_open: bool = False) -> "Interval":
        """The interval between two numbers, closed by default. A constant such as pi is rounded outward."""
        low, high = _to_end(low, -1), _to_end(high, 1)
        return Interval(low, high, low_open or low == -math.inf, high_open or high == math.inf)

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
        """A random point inside the interval, with few digits so that it reads well in a counterexample."""
        digits = Fraction(source.randrange(1, 1000), 1000)
        if isinstance(self.low, Fraction) and isinstance(self.high, Fraction):
            return self.low + (self.high - self.low) * digits
        # The distance from the finite end is usually below 100, and occasionally up to a million.
        size = digits * Fraction(10) ** source.choice((0, 1, 1, 1, 2, 2, 3, 4, 6))
        return self.low + size if isinstance(self.low, Fraction) else Fraction(min(self.high, 5)) - size

    def __str__(self) -> str:
        text = f"{'(' if self.low_open else '['}{self.low}, {self.high}{')' if self.high_open else ']'}"
        return text.replace("inf", "oo")

    def __neg__(self) -> "Interval":
        return Interval(-self.high, -self.low, self.high_open, self.low_open)

    def __add__(self, other: "Interval") -> "Interval":
        return Interval(
            _add_ends(self.low, other.low),
            _add_ends(self.high, other.high),
            self.low_open or other.low_open,
            self.high_open or other.high_open,
        )

    def __mul__(self, other: "Interval") -> "Interval":
        # If one factor attains 0 then so does the product, even at an open end of the other factor.
        return convex_hull(
            (
                _multiply_ends(a, b),
                (a_open or b_open) and not (a == 0 and not a_open) and not (b == 0 and not b_open),
            )
            for a, a_open in self.ends
            for b, b_open in other.ends
        )

    def __abs__(self) -> "Interval":
        if self.low >= 0 or self.high <= 0:
            return self if self.low >= 0 else -self
        return convex_hull([(Fraction(0), False), (-self.low, self.low_open), self.ends[1]])

    def reciprocal(self) -> "Interval":
        if self.low < 0:
            return -(-self).reciprocal() if self.high <= 0 else REAL_LINE
        if self.high == 0:
            return REAL_LINE
        low = Fraction(0) if self.high == math.inf else 1 / self.high
        high = 1 / self.low if self.low else math.inf
        return Interval(low, high, self.high_open, self.low_open or not self.low)

    def maximum(self, other: "Interval") -> "Interval":
        """The range of the larger of two values."""
        low, low_open = max(self.ends[0], other.ends[0])
        high, high_open = max(self.ends[1], other.ends[1], key=lambda end: (end[0], not end[1]))
        return Interval(low, high, low_open, high_open)

    def intersection(self, other: "Interval") -> "Interval":
        """The intersection, which may be empty."""
        low, low_open = max(self.ends[0], other.ends[0])
        high, high_open = max((-self).ends[0], (-other).ends[0])
        return Interval(low, -high, low_open, high_open)


REAL_LINE = Interval()
POSITIVE = Interval(Fraction(0))
NON_NEGATIVE = Interval(Fraction(0), low_open=False)
UNIT = Interval(Fraction(0), Fraction(1), False, False)


def _add_ends(a: End, b: End) -> End:
    return a if isinstance(a, float) else b if isinstance(b, float) else a + b


def _multiply_ends(a: End, b: End) -> End:
    if a == 0 or b == 0:
        return Fraction(0)
    if isinstance(a, float) or isinstance(b, float):
        return math.inf if (a > 0) == (b > 0) else -math.inf
    return a * b


def convex_hull(ends: Iterable[tuple[End, bool]]) -> Interval:
    """The convex hull of pairs (point, is open). A point marked open need only lie in its closure."""
    ends = list(ends)
    low, low_open = min(ends)
    high, high_open = max(ends, key=lambda end: (end[0], not end[1]))
    return Interval(low, high, low_open, high_open)


def round_outward(value: arb, direction: int) -> End:
    """Round a ball outward, to an upper bound for `direction` 1 and to a lower bound for -1."""
    if not abs(value) < _HUGE:
        return Fraction(-direction) if value * direction < -1 else direction * math.inf
    if abs(value) * _HUGE < 1 and not value.is_zero():
        return Fraction(0) if value * direction < 0 else Fraction(direction, _HUGE)
    end = value.upper() if direction > 0 else value.lower()
    return Fraction(direction, _HUGE) if 0 < abs(end) * _HUGE < 1 else balls.midpoint(end)


def _to_end(value: "End | sympy.Expr", direction: int) -> End:
    if value in (math.inf, -math.inf):
        return float(value)
    if isinstance(value, float):
        return Fraction(value)
    if isinstance(value, numbers.Rational):
        return Fraction(int(value.numerator), int(value.denominator))
    if value.args:
        raise TypeError(f"{value} is a formula, whose interval `enclosure` gives")
    with balls.precision(BITS):
        return round_outward(balls.from_sympy(value), direction)


def range_from_extremes(
    function: Callable[..., arb], argmin: Sequence[End], argmax: Sequence[End]
) -> Interval:
    """A closed enclosure of a function whose minimum is at `argmin` and whose maximum is at `argmax`.

    An end is infinite if an argument is, or if the function is not known to be real there.
    """

    def end(corner: Sequence[End], direction: int) -> End:
        finite = [value for value in corner if isinstance(value, Fraction)]
        if len(finite) == len(corner):
            with suppress(balls.NotReal):
                return round_outward(function(*map(balls.from_fraction, finite)), direction)
        return direction * math.inf

    with balls.precision(BITS):
        return Interval.between(end(argmin, -1), end(argmax, 1))
