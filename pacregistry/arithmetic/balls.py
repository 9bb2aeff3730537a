"""Helpers for ball arithmetic with flint's `arb`.

A ball is a midpoint and a radius that rigorously enclose an exact value. A comparison of balls is True only
when it is certain. A ball that is not finite carries no information.
"""

import math
import threading
from contextlib import suppress
from fractions import Fraction

import sympy
from flint import arb, ctx, fmpq

UNKNOWN = arb("nan")
_NAMED_CONSTANTS = {sympy.pi: arb.pi, sympy.E: arb.const_e, sympy.EulerGamma: arb.const_euler}
_lock = threading.RLock()
# The precisions that the thread which holds the lock has to restore, outermost first.
_saved_precisions: list[int] = []


class NotReal(Exception):
    """The value is certainly not a finite real number. The message says why."""


class Infinite(NotReal):
    """A pole. An expression that contains it may have a finite limit, as x log x has at 0."""


def raise_if(condition: bool, reason: str, kind: type[NotReal] = NotReal) -> None:
    if condition:
        raise kind(reason)


class precision:
    """A context that sets the working precision in bits. It takes a lock, as flint's precision is global.

    It is a class because a generator that an interruption left suspended would release the lock much later.
    """

    def __init__(self, bits: int) -> None:
        self.bits = bits

    def __enter__(self) -> None:
        _lock.acquire()
        _saved_precisions.append(ctx.prec)
        ctx.prec = self.bits

    def __exit__(self, *_: object) -> None:
        # The entry stays on the list until it is restored, in case `abandon_precision` needs it.
        ctx.prec = _saved_precisions[-1]
        _saved_precisions.pop()
        _lock.release()


def abandon_precision() -> None:
    """Undo any `precision` context that an asynchronous exception has left open in this thread."""
    if not _lock.acquire(blocking=False):
        return
    if _saved_precisions:
        ctx.prec = _saved_precisions[0]
        _saved_precisions.clear()
    with suppress(RuntimeError):  # It is raised once the lock is no longer this thread's.
        while True:
            _lock.release()


def from_fraction(value: Fraction) -> arb:
    return arb(fmpq(int(value.numerator), int(value.denominator)))


def from_sympy(value: sympy.Expr) -> arb:
    """The ball around a fraction, a float or a named constant such as pi."""
    if value.is_Rational:
        return from_fraction(value)
    raise_if(not (value.is_finite and value.is_real), f"it contains {value}")
    if value in _NAMED_CONSTANTS:
        return _NAMED_CONSTANTS[value]()
    # The radius allows for an error in the last five of the 60 digits.
    return arb(str(value.evalf(60))) * arb(1, 1e-55)


def midpoint(value: arb) -> Fraction:
    """The exact midpoint of a ball. One like exp(-1e12) would fill the memory: see `round_outward`."""
    mantissa, exponent = value.mid().man_exp()
    return int(mantissa) * Fraction(2) ** int(exponent)


def float_above(value: arb) -> float:
    """The smallest float that is certainly not below the ball."""
    guess = float(value.upper())
    return guess if guess == math.inf or arb(guess) >= value else math.nextafter(guess, math.inf)


def float_below(value: arb) -> float:
    """The largest float that is certainly not above the ball."""
    return -float_above(-value)
