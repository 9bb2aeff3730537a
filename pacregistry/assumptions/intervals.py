"""Exact interval arithmetic that knows which ends are open."""

import math
import random
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import reduce
from typing import Any

import sympy

from pacregistry.declaration.functions import TrustedCall, klinv
from pacregistry.numerics import balls

End = Fraction | float
"""A fraction, or an infinite float."""

_HUGE = 2**5000


@dataclass(frozen=True)
class Interval:
    low: End = -math.inf
    high: End = math.inf
    low_open: bool = True
    high_open: bool = True

    @staticmethod
    def between(low: Any, high: Any, low_open: bool = False, high_open: bool = False) -> "Interval":
        """The interval between two constants, widened to fractions."""
        low, high = _end(low, -1), _end(high, 1)
        return Interval(low, high, low_open or low == -math.inf, high_open or high == math.inf)

    @property
    def positive(self) -> bool:
        return self.low > 0 or (self.low == 0 and self.low_open)

    def holds(self, value: Fraction) -> bool:
        above = value > self.low or (value == self.low and not self.low_open)
        return above and (value < self.high or (value == self.high and not self.high_open))

    def draw(self, source: random.Random) -> Fraction:
        """A short decimal inside the interval."""
        digits = Fraction(source.randrange(1, 1000), 1000)
        if isinstance(self.low, Fraction) and isinstance(self.high, Fraction):
            return self.low + (self.high - self.low) * digits
        size = digits * 10 ** source.choice((0, 1, 1, 1, 2, 2, 3, 4, 6))
        return self.low + size if isinstance(self.low, Fraction) else Fraction(min(self.high, 5)) - size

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
        corners = [
            (_times(a, b), (a_open or b_open) and not (a == 0 and not a_open) and not (b == 0 and not b_open))
            for a, a_open in self.ends
            for b, b_open in other.ends
        ]
        return _spanning(corners)

    @property
    def ends(self) -> list[tuple[End, bool]]:
        return [(self.low, self.low_open), (self.high, self.high_open)]

    def __abs__(self) -> "Interval":
        if self.low >= 0 or self.high <= 0:
            return self if self.low >= 0 else -self
        return _spanning([(Fraction(0), False), (-self.low, self.low_open), self.ends[1]])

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
Box = Mapping[Any, Interval]


def _plus(a: End, b: End) -> End:
    return a if isinstance(a, float) else b if isinstance(b, float) else a + b


def _times(a: End, b: End) -> End:
    if a == 0 or b == 0:
        return Fraction(0)
    if isinstance(a, float) or isinstance(b, float):
        return math.inf if (a > 0) == (b > 0) else -math.inf
    return a * b


def _spanning(ends: list[tuple[End, bool]]) -> Interval:
    low, low_open = min(ends)
    high, high_open = max(ends, key=lambda end: (end[0], not end[1]))
    return Interval(low, high, low_open, high_open)


def _outward(ball: Any, direction: int) -> End:
    if not abs(ball) < _HUGE:
        beyond = ball * direction < -1
        return Fraction(-direction) if beyond else direction * math.inf
    if abs(ball) * _HUGE < 1 and ball != 0:
        return Fraction(0) if ball * direction < 0 else Fraction(direction, _HUGE)
    return balls.fraction(ball.upper() if direction > 0 else ball.lower())


def _end(value: Any, direction: int) -> End:
    if value in (math.inf, -math.inf, sympy.oo, -sympy.oo):
        return float(value)
    if isinstance(value, sympy.Rational):
        return Fraction(value.p, value.q)
    if isinstance(value, sympy.Basic):
        with balls.precision(64):
            return _outward(balls.ball(value), direction)
    return Fraction(value)


def _increasing(function: Callable[[Any], Any], a: Interval, exact: Mapping[End, End]) -> Interval:
    """The image under a strictly increasing function, whose exact values and limits are listed."""
    with balls.precision(64):
        low, high = (
            exact[end] if end in exact else _outward(function(balls.ball(end)), direction)
            for end, direction in ((a.low, -1), (a.high, 1))
        )
    return Interval(low, high, a.low_open or isinstance(low, float), a.high_open or isinstance(high, float))


def _exp(a: Interval) -> Interval:
    exact: dict[End, End] = {-math.inf: Fraction(0), Fraction(0): Fraction(1), math.inf: math.inf}
    return _increasing(lambda u: u.exp(), a, exact).meet(POSITIVE)


def _log(a: Interval) -> Interval:
    exact: dict[End, End] = {Fraction(0): -math.inf, Fraction(1): Fraction(0), math.inf: math.inf}
    return _increasing(lambda u: u.log(), a.meet(POSITIVE), exact) if a.high > 0 else EVERYTHING


def _reciprocal(a: Interval) -> Interval:
    if a.low < 0:
        return -_reciprocal(-a) if a.high <= 0 else EVERYTHING
    if a.high == 0:
        return EVERYTHING
    low = Fraction(0) if a.high == math.inf else 1 / a.high
    return Interval(low, 1 / a.low if a.low else math.inf, a.high_open, a.low_open or not a.low)


def _power(a: Interval, exponent: Any, box: Box) -> Interval:
    if exponent.is_Integer and abs(exponent) <= 64:
        a = a if exponent % 2 else abs(a)
        a = Interval(a.low ** abs(int(exponent)), a.high ** abs(int(exponent)), a.low_open, a.high_open)
        return a if exponent > 0 else _reciprocal(a)
    if a.low < 0 and not (exponent.is_Rational and exponent.q > 1):
        return NON_NEGATIVE if exponent.is_even else EVERYTHING
    result = _exp(_log(a) * enclosure(exponent, box))
    if a.positive:
        return result
    reaches_one = enclosure(exponent, box).holds(Fraction(0))
    return _spanning([(Fraction(0), False), *result.ends, *([(Fraction(1), False)] * reaches_one)])


def enclosure(node: Any, box: Box) -> Interval:
    """An interval that holds every real value of the expression on the box."""
    if node.is_Symbol:
        return box[node]
    if node.is_Rational or node.is_NumberSymbol:
        return Interval.between(node, node)
    if node.is_Pow:
        return _power(enclosure(node.base, box), node.exp, box)
    if node.func is TrustedCall:
        return Interval.between(*node.function.range)
    if node.func is sympy.Piecewise:
        return _spanning([end for value, _ in node.args for end in enclosure(value, box).ends])
    parts = [enclosure(argument, box) for argument in node.args]
    if node.is_Add or node.is_Mul:
        return reduce(Interval.__add__ if node.is_Add else Interval.__mul__, parts)
    if node.func is sympy.Max:
        return reduce(Interval.at_least, parts)
    if node.func is sympy.Min:
        return -reduce(Interval.at_least, (-part for part in parts))
    if node.func is klinv:
        return UNIT.meet(POSITIVE) if parts[0].positive or parts[1].positive else UNIT
    if node.func in (sympy.gamma, sympy.loggamma) and parts[0].positive:
        # Gamma is above 0.88 on the positive axis, and at least 1 from 2 on.
        least = Interval(Fraction(1) if parts[0].low >= 2 else Fraction(22, 25), low_open=False)
        return least if node.func is sympy.gamma else _log(least)
    unary: dict[Any, Callable[[Interval], Interval]] = {sympy.exp: _exp, sympy.log: _log, sympy.Abs: abs}
    return unary[node.func](parts[0]) if node.func in unary else EVERYTHING
