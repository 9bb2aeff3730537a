"""Balls: flint's numbers that enclose an exact value. One that is not finite says nothing."""

import math
import threading
from contextlib import suppress
from fractions import Fraction

import sympy
from flint import arb, ctx, fmpq

UNKNOWN = arb("nan")
_NAMED = {sympy.pi: arb.pi, sympy.E: arb.const_e, sympy.EulerGamma: arb.const_euler}
_lock = threading.RLock()
# The precisions that the thread which holds the lock has to restore, outermost first.
_earlier: list[int] = []


class NotReal(Exception):
    """The value is certainly not a finite real number. The message says why."""


class Infinite(NotReal):
    """A pole. It may be removable, as in x log x, so what is computed from it may be unknown."""


def refuse(condition: bool, reason: str, kind: type[NotReal] = NotReal) -> None:
    """Raise if `condition` holds. A comparison of balls is True only when it is certain."""
    if condition:
        raise kind(reason)


class precision:
    """A context with this many bits. flint has one precision for the whole process, so threads take turns.

    It is no generator, since one that an interruption leaves suspended would release the lock much later.
    """

    def __init__(self, bits: int) -> None:
        self.bits = bits

    def __enter__(self) -> None:
        _lock.acquire()
        _earlier.append(ctx.prec)
        ctx.prec = self.bits

    def __exit__(self, *_: object) -> None:
        # It stays on the list until it is restored, for `abandon_precision`.
        ctx.prec = _earlier[-1]
        _earlier.pop()
        _lock.release()


def abandon_precision() -> None:
    """Undo what this thread still holds, after an exception that may have landed inside `precision`."""
    if not _lock.acquire(blocking=False):
        return
    if _earlier:
        ctx.prec = _earlier[0]
        _earlier.clear()
    with suppress(RuntimeError):  # It is raised once the lock is no longer this thread's.
        while True:
            _lock.release()


def around(value: Fraction) -> arb:
    return arb(fmpq(int(value.numerator), int(value.denominator)))


def of_number(value: sympy.Expr) -> arb:
    """The ball around a fraction, a float or a named constant such as pi."""
    if value.is_Rational:
        return around(value)
    refuse(not (value.is_finite and value.is_real), f"it holds {value}")
    # Five of the digits asked for are not relied on.
    return _NAMED[value]() if value in _NAMED else arb(str(value.evalf(60))) * arb(1, 1e-55)


def fraction(value: arb) -> Fraction:
    """The exact value of a ball's midpoint. One like exp(-1e12) would fill the memory: see `outward`."""
    mantissa, exponent = value.mid().man_exp()
    return int(mantissa) * Fraction(2) ** int(exponent)


def float_above(value: arb) -> float:
    """The least float that is certainly not below the ball."""
    guess = float(value.upper())
    return guess if guess == math.inf or arb(guess) >= value else math.nextafter(guess, math.inf)


def float_below(value: arb) -> float:
    """The largest float that is certainly not above the ball."""
    return -float_above(-value)
