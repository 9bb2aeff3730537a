"""Float arrays with an unlimited exponent.

A prior mass of exp(-1e9) makes density ratios and power divergences overflow. Each function here tries
plain floats first, and on overflow or underflow returns a `Wide`, which keeps the float's 53 bits and
holds the exponent apart. Unlike logarithms, this loses nothing when a huge factor meets a tiny one.
"""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

_LOG2 = math.log(2)
_NO_EXPONENT = -1e300


class Wide(NamedTuple):
    """mantissa * 2**exponent. The exponent is a whole number held in a float."""

    mantissa: Any
    exponent: Any


Number = Any
"""A float, a float array or a Wide."""


def _scaled(mantissa: Any, exponent: Any) -> Any:
    return np.ldexp(mantissa, np.fmin(np.fmax(exponent, -4000), 4000).astype(np.int32))


def narrow(a: Number) -> Any:
    """The nearest floats, which may be 0 or infinite."""
    if not isinstance(a, Wide):
        return a
    with np.errstate(all="ignore"):
        return _scaled(*a)


def _widen(a: Number) -> Wide:
    if isinstance(a, Wide):
        return a
    mantissa, exponent = np.frexp(a)
    return Wide(mantissa, np.where(mantissa == 0, _NO_EXPONENT, exponent))


def _settle(mantissa: Any, exponent: Any) -> Number:
    mantissa, shift = np.frexp(mantissa)
    ordinary = np.isfinite(mantissa) & (mantissa != 0)
    exponent = np.where(ordinary, exponent + shift, 0.0)
    if np.abs(exponent).max(initial=0) < 1000:
        return np.ldexp(mantissa, exponent.astype(np.int32))
    return Wide(mantissa, np.where(mantissa == 0, _NO_EXPONENT, exponent))


def _plain_first(plain: Callable[..., Any]) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    strict = np.errstate(over="raise", under="raise", divide="ignore", invalid="ignore")(plain)

    def decorate(general: Callable[..., Any]) -> Callable[..., Any]:
        quiet = np.errstate(all="ignore")(general)

        @functools.wraps(general)
        def function(*arguments: Number) -> Number:
            if type(arguments[0]) is not Wide and type(arguments[-1]) is not Wide:
                try:
                    return strict(*arguments)
                except FloatingPointError:
                    pass
            return quiet(*arguments)

        return function

    return decorate


def number(value: Any) -> Number:
    """An exact sympy constant, of any size."""
    if value.is_Rational and value != 0:
        shift = abs(value.p).bit_length() - value.q.bit_length()
        if abs(shift) > 1000:
            return Wide(
                np.float64((value.p << max(-shift, 0)) / (value.q << max(shift, 0))), np.float64(shift)
            )
    return np.float64(value)


@_plain_first(np.add)
def add(a: Number, b: Number) -> Number:
    a, b = _widen(a), _widen(b)
    top = np.maximum(a.exponent, b.exponent)
    return _settle(_scaled(a.mantissa, a.exponent - top) + _scaled(b.mantissa, b.exponent - top), top)


def negative(a: Number) -> Number:
    return Wide(-a.mantissa, a.exponent) if isinstance(a, Wide) else -a


def absolute(a: Number) -> Number:
    return Wide(np.abs(a.mantissa), a.exponent) if isinstance(a, Wide) else np.abs(a)


@_plain_first(np.subtract)
def subtract(a: Number, b: Number) -> Number:
    return add(_widen(a), negative(b))


@_plain_first(np.multiply)
def multiply(a: Number, b: Number) -> Number:
    a, b = _widen(a), _widen(b)
    return _settle(a.mantissa * b.mantissa, a.exponent + b.exponent)


@_plain_first(np.divide)
def divide(a: Number, b: Number) -> Number:
    a, b = _widen(a), _widen(b)
    return _settle(a.mantissa / b.mantissa, a.exponent - b.exponent)


@_plain_first(np.sqrt)
def sqrt(a: Number) -> Number:
    half = np.floor(a.exponent / 2)
    return _settle(np.sqrt(a.mantissa * (1 + (a.exponent - 2 * half))), half)


@_plain_first(np.power)
def power(a: Number, b: Number) -> Number:
    a, b = _widen(a), narrow(b)
    # The whole part of b scales the exponent exactly, so t**b / t stays accurate for b near 1.
    whole = np.round(b)
    regular = np.isfinite(a.mantissa) & (a.mantissa != 0)
    small = np.abs(a.exponent) < 1000
    exponent = np.where(regular & ~small, a.exponent, 0.0)
    base = np.where(small, _scaled(*a), a.mantissa)
    rest = np.where(regular, exponent * (b - whole) + b * np.log2(np.abs(base)), 0.0)
    mantissa, shift = _exp2(rest)
    sign = np.power(np.where(regular, np.sign(base), base), b)
    return _settle(sign * mantissa, exponent * whole + shift)


def _exp2(u: Any) -> tuple[Any, Any]:
    whole = np.where(np.isfinite(u), np.floor(u), 0.0)
    return np.exp2(u - whole), whole


@_plain_first(np.exp)
def exp(a: Number) -> Number:
    return _settle(*_exp2(narrow(a) / _LOG2))


@_plain_first(np.expm1)
def expm1(a: Number) -> Number:
    near = narrow(a)
    return where(np.abs(near) < 1e-200, a, where(near < 700, np.expm1(near), exp(np.maximum(near, 700))))


@_plain_first(np.log)
def log(a: Number) -> Number:
    return np.where(np.abs(a.exponent) < 1000, np.log(_scaled(*a)), np.log(a.mantissa) + _LOG2 * a.exponent)


@_plain_first(np.log1p)
def log1p(a: Number) -> Number:
    near = narrow(a)
    return where(np.abs(near) < 1e-200, a, np.where(near < 1e200, np.log1p(near), log(a)))


@_plain_first(np.less)
def less(a: Number, b: Number) -> Any:
    return _widen(subtract(a, b)).mantissa < 0


def where(condition: Any, a: Number, b: Number) -> Number:
    if not (isinstance(a, Wide) or isinstance(b, Wide)):
        return np.where(condition, a, b)
    a, b = _widen(a), _widen(b)
    return _settle(np.where(condition, a.mantissa, b.mantissa), np.where(condition, a.exponent, b.exponent))


def _is_nan(a: Number) -> Any:
    return np.isnan(a.mantissa if isinstance(a, Wide) else a)


@_plain_first(np.minimum)
def minimum(a: Number, b: Number) -> Number:
    return where(less(a, b) | _is_nan(a), a, b)


@_plain_first(np.maximum)
def maximum(a: Number, b: Number) -> Number:
    return where(less(b, a) | _is_nan(a), a, b)


def total(a: Number) -> Number:
    """The sum along the last axis."""
    with np.errstate(all="ignore"):
        if not isinstance(a, Wide) and np.isfinite(plain := np.sum(a, axis=-1)).all():
            return plain
        a = _widen(a)
        top = np.max(a.exponent, axis=-1, keepdims=True, initial=_NO_EXPONENT)
        return _settle(np.sum(_scaled(a.mantissa, a.exponent - top), axis=-1), top[..., 0])


def each(function: Callable[[Any], Any], a: Number) -> Number:
    """Apply an indexing or reshaping function."""
    return Wide(*map(function, a)) if isinstance(a, Wide) else function(a)


def shape(a: Number) -> tuple[int, ...]:
    return np.shape(a.mantissa if isinstance(a, Wide) else a)


def join(parts: list[Number]) -> Number:
    """Numbers or flat arrays, end to end."""
    if any(isinstance(part, Wide) for part in parts):
        return Wide(*(np.hstack(column) for column in zip(*map(_widen, parts), strict=True)))
    return np.hstack(parts)


def put(a: Number, rows: Any, b: Number) -> Number:
    """A copy of the flat array `a` with `b` in these rows."""
    if isinstance(a, Wide) or isinstance(b, Wide):
        return Wide(*(put(old, rows, new) for old, new in zip(_widen(a), _widen(b), strict=True)))
    a = np.array(a, dtype=float)
    a[rows] = b
    return a
