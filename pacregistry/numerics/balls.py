"""The arithmetic that runs programs on balls, which enclose the exact value.

A ball that is not finite means that nothing is known. `NotReal` means that the value certainly is not
a finite real number.
"""

import math
import operator
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from fractions import Fraction
from functools import lru_cache
from typing import Any

import numpy as np
import sympy
from flint import arb, ctx, fmpq

from pacregistry.declaration.functions import TrustedFunction
from pacregistry.numerics import kl
from pacregistry.numerics.program import Program

UNKNOWN = arb("nan")
_TRUSTED_ERROR = 1e-13
_lock = threading.RLock()


class NotReal(Exception):
    """Carried as a value, so that a Piecewise can discard it with the branch that it came from."""


class _Infinite(NotReal):
    """A pole. It may be removable, as in x log x, so what is computed from it may be unknown."""


@contextmanager
def precision(bits: int) -> Iterator[None]:
    """flint's precision is one setting for the whole process, so threads take turns."""
    with _lock:
        before, ctx.prec = ctx.prec, bits
        try:
            yield
        finally:
            ctx.prec = before


def ball(value: Any) -> Any:
    """The ball around a float, an integer, a fraction or a sympy constant."""
    if isinstance(value, arb | float | int):
        return arb(value)
    if hasattr(value, "denominator"):
        return arb(fmpq(int(value.numerator), int(value.denominator)))
    return evaluate(value, {}) if isinstance(value, sympy.Basic) else arb(float(value))


def fraction(value: Any) -> Fraction:
    """The exact value of a ball's midpoint."""
    mantissa, exponent = value.mid().man_exp()
    return int(mantissa) * Fraction(2) ** int(exponent)


def float_above(value: Any) -> float:
    """The least float that is certainly not below the ball."""
    guess = float(value.upper())
    return guess if math.isinf(guess) or arb(guess) >= value else math.nextafter(guess, math.inf)


def _refuse(condition: bool, reason: str, kind: type[NotReal] = NotReal) -> None:
    if condition:
        raise kind(reason)


def _klinv_enclosure(x: Any, c: Any) -> Any:
    """Newton's method on v = log((1-x)/(1-p)), then a rigorous check of both sides of the root."""
    if not (x >= 0 and x <= 1 and c >= 0):
        return UNKNOWN
    y = 1 - x
    if c == 0 or y == 0:
        return x
    if x == 0:
        return -(-c).expm1()

    def excess(v: Any) -> Any:
        return y * v - x * (-y * (-v).expm1() / x).log1p() - c

    v = ((c - x * x.log()) / y).min(2 * (2 * c * x / y).sqrt() + 4 * c if c < y / 16 else arb("1e9999"))
    if 1e-200 < float(x) < 1 - 1e-9 and 1e-25 < float(c) < 1e200:
        v = arb(float(kl.log_shrink(float(x), float(y), float(c))))
    width = arb(2) ** (-(ctx.prec * 3 // 4))
    for _ in range(60):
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


class _Operations:
    add, subtract, multiply = operator.add, operator.sub, operator.mul
    absolute, exp, expm1, minimum, maximum = abs, arb.exp, arb.expm1, arb.min, arb.max

    @staticmethod
    def number(value: Any) -> Any:
        named = {sympy.pi: arb.pi, sympy.E: arb.const_e, sympy.EulerGamma: arb.const_euler}
        if value.is_Rational:
            return ball(value)
        _refuse(not value.is_finite or not value.is_real, f"it holds {value}")
        return named[value]() if value in named else arb(str(value.evalf(60))) * arb(1, 1e-55)

    @staticmethod
    def divide(a: Any, b: Any) -> Any:
        _refuse(b == 0 and (a > 0 or a < 0), "it divides by zero", _Infinite)
        return a / b

    @staticmethod
    def sqrt(a: Any) -> Any:
        _refuse(a < 0, "it takes the square root of a negative number")
        return a.sqrt()

    @staticmethod
    def power(a: Any, b: Any) -> Any:
        _refuse(a < 0 and not b.contains_integer(), "it takes a fractional power of a negative number")
        _refuse(a == 0 and b < 0, "it divides by zero", _Infinite)
        if b.is_integer() and abs(b) < 10**6:
            whole = int(b.unique_fmpz())
            return a**whole if whole >= 0 else 1 / a**-whole
        return arb(0) if a == 0 and b > 0 else a**b

    @staticmethod
    def log(a: Any) -> Any:
        _refuse(a < 0, "it takes the logarithm of a negative number")
        _refuse(a == 0, "it takes the logarithm of zero", _Infinite)
        return a.log()

    @staticmethod
    def log1p(a: Any) -> Any:
        _refuse(a < -1, "it takes the logarithm of a negative number")
        _refuse(a == -1, "it takes the logarithm of zero", _Infinite)
        return a.log1p()

    @staticmethod
    def minus_one(value: Any, logarithm: Any) -> Any:
        return value - 1

    @staticmethod
    def loggamma(a: Any) -> Any:
        return a.lgamma() if a > 0 else UNKNOWN

    @staticmethod
    def klinv(x: Any, c: Any) -> Any:
        _refuse(x < 0 or x > 1 or c < 0, "klinv(x, c) needs x in [0, 1] and c >= 0")
        if min(x.rel_accuracy_bits(), c.rel_accuracy_bits()) > 0.8 * ctx.prec:
            return _klinv_enclosure(x, c)
        return _klinv_enclosure(x.lower(), c.lower()).union(_klinv_enclosure(x.upper(), c.upper()))

    @staticmethod
    def trusted(function: TrustedFunction, a: Any) -> Any:
        low, high = function.domain
        _refuse(a < low or a > high, f"{function.name} is used outside its domain")
        if not (a >= low and a <= high and abs(a) < 1e300):
            return UNKNOWN
        with np.errstate(all="ignore"):
            values = function.evaluate(np.clip([-float_above(-a), float_above(a)], low, high))
        if function.monotone is None and a.rel_accuracy_bits() < 50:
            return UNKNOWN
        first, last = (arb(float(value), abs(float(value)) * _TRUSTED_ERROR) for value in values)
        return first.union(last)

    @staticmethod
    def less(a: Any, b: Any) -> bool | None:
        return True if a < b else False if a >= b else None

    @staticmethod
    def at_most(a: Any, b: Any) -> bool | None:
        return True if a <= b else False if a > b else None

    @staticmethod
    def both(a: bool | None, b: bool | None) -> bool | None:
        return False if False in (a, b) else a and b

    @staticmethod
    def either(a: bool | None, b: bool | None) -> bool | None:
        return True if True in (a, b) else None if None in (a, b) else False


def _stays_infinite(name: str, arguments: tuple[Any, ...]) -> bool:
    finite = [a for a in arguments if isinstance(a, arb) and a.is_finite()]
    if name in ("sqrt", "absolute") or (name in ("add", "subtract") and finite):
        return True
    scales = name == "multiply" or (name == "divide" and isinstance(arguments[0], NotReal))
    return scales and any(a > 0 or a < 0 for a in finite)


class _Balls:
    @property
    def key(self) -> int:
        return int(ctx.prec)

    def where(self, condition: Any, a: Any, b: Any) -> Any:
        if condition is None:
            if isinstance(a, bool | None):
                return a if a == b else None
            return a.union(b) if isinstance(a, arb) and isinstance(b, arb) else UNKNOWN
        return UNKNOWN if isinstance(condition, arb | NotReal) else a if condition else b

    def __getattr__(self, name: str) -> Any:
        operation = getattr(_Operations, name)

        def passing_failures_on(*arguments: Any) -> Any:
            for argument in arguments:
                if isinstance(argument, NotReal):
                    removable = isinstance(argument, _Infinite) and not _stays_infinite(name, arguments)
                    return UNKNOWN if removable else argument
            try:
                return operation(*arguments)
            except NotReal as failure:
                return failure

        setattr(self, name, passing_failures_on)
        return passing_failures_on


_BALLS = _Balls()
_program = lru_cache(maxsize=512)(Program)


def evaluate(expression: Any, values: Mapping[str, Any]) -> Any:
    """A ball around the expression at these values, at the current precision."""
    result = _program(expression)(_BALLS, {name: ball(value) for name, value in values.items()})
    if isinstance(result, NotReal):
        raise result
    return result


def enclose(expression: Any, values: Mapping[str, Any], good_bits: int = 60) -> Any:
    """The same, raising the precision until `good_bits` are known or the limit is reached."""
    for bits in (128, 512, 4096):
        with precision(bits):
            result = evaluate(expression, values)
        if result.is_finite() and result.rel_accuracy_bits() >= good_bits:
            break
    return result
