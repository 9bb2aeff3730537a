"""Balls: flint's numbers that enclose an exact value. One that is not finite says nothing."""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction

from flint import arb, ctx, fmpq

UNKNOWN = arb("nan")
_lock = threading.RLock()


class NotReal(Exception):
    """The value is certainly not a finite real number. The message says why."""


class Infinite(NotReal):
    """A pole. It may be removable, as in x log x, so what is computed from it may be unknown."""


def refuse(condition: bool, reason: str, kind: type[NotReal] = NotReal) -> None:
    """Raise if `condition` holds. A comparison of balls is True only when it is certain."""
    if condition:
        raise kind(reason)


@contextmanager
def precision(bits: int) -> Iterator[None]:
    """flint's precision is one setting for the whole process, so threads take turns."""
    with _lock:
        before, ctx.prec = ctx.prec, bits
        try:
            yield
        finally:
            ctx.prec = before


def around(value: Fraction) -> arb:
    return arb(fmpq(int(value.numerator), int(value.denominator)))


def fraction(value: arb) -> Fraction:
    """The exact value of a ball's midpoint. One like exp(-1e12) would fill the memory: see `outward`."""
    mantissa, exponent = value.mid().man_exp()
    return int(mantissa) * Fraction(2) ** int(exponent)


def float_above(value: arb) -> float:
    """The least float that is certainly not below the ball."""
    guess = float(value.upper())
    return guess if math.isinf(guess) or arb(guess) >= value else math.nextafter(guess, math.inf)


def float_below(value: arb) -> float:
    """The largest float that is certainly not above the ball."""
    return -float_above(-value)
