"""Wide floats: float arrays with an extended exponent, which neither overflow nor underflow.

A prior mass of exp(-1e9) makes density ratios and power divergences overflow. Each function here tries
numpy's floats first, and on overflow or underflow returns a `Wide`, which keeps the 53-bit mantissa and
stores the exponent separately. Unlike working with logarithms, this loses no accuracy when a huge factor is
multiplied by a tiny one. The functions have the names and the meaning of numpy's, unless they say otherwise.
"""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple, ParamSpec, TypeAlias, TypeVar, cast, overload

import numpy as np
import sympy

from pacregistry.hints import Floats, Integers, Mask, Reals

P = ParamSpec("P")
R = TypeVar("R")

_LOG2 = math.log(2)
# The exponent of zero: below every other, so that zero never decides the scale of a sum.
_ZERO_EXPONENT = -1e300
# Floats have exponents from -1022 to 1023. A result with a smaller exponent than this is a plain float.
_MAX_FLOAT_EXPONENT = 1000
# Large enough that ldexp gives 0 or infinity, and small enough for its 32-bit argument.
_SATURATED_EXPONENT = 4000
# Below this, expm1(a) and log1p(a) are a. Above its inverse, log1p(a) is log(a).
_NEGLIGIBLE = 1e-200
# exp overflows at 709.8, and from here on expm1 equals it.
_LARGE_LOG = 700


class Wide(NamedTuple):
    """mantissa * 2**exponent. The exponent is an integer stored in a float."""

    mantissa: Floats
    exponent: Floats


Number: TypeAlias = Reals | Wide


def _ldexp(mantissa: Floats, exponent: Floats) -> Floats:
    clipped = np.fmin(np.fmax(exponent, -_SATURATED_EXPONENT), _SATURATED_EXPONENT)
    return np.ldexp(mantissa, clipped.astype(np.int32))


def narrow(a: Number) -> Floats:
    """The nearest floats, which may be 0 or infinite."""
    if not isinstance(a, Wide):
        return cast(Floats, a)
    with np.errstate(all="ignore"):
        return _ldexp(*a)


def _widen(a: Number) -> Wide:
    if isinstance(a, Wide):
        return a
    mantissa, exponent = np.frexp(a)
    return Wide(mantissa, np.where(mantissa == 0, _ZERO_EXPONENT, exponent))


def _normalize(mantissa: Floats, exponent: Floats) -> Number:
    """mantissa * 2**exponent, as plain floats if every entry fits, and otherwise as a normalised Wide."""
    mantissa, shift = np.frexp(mantissa)
    regular = np.isfinite(mantissa) & (mantissa != 0)
    exponent = np.where(regular, exponent + shift, 0.0)
    if np.abs(exponent).max(initial=0) < _MAX_FLOAT_EXPONENT:
        return np.ldexp(mantissa, exponent.astype(np.int32))
    return Wide(mantissa, np.where(mantissa == 0, _ZERO_EXPONENT, exponent))


def _try_floats_first(plain: np.ufunc) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Try the numpy function first. The decorated one handles Wide arguments, overflow and underflow."""
    strict = np.errstate(over="raise", under="raise", divide="ignore", invalid="ignore")(plain)

    def decorate(fallback: Callable[P, R]) -> Callable[P, R]:
        quiet = np.errstate(all="ignore")(fallback)

        @functools.wraps(fallback)
        def function(*arguments: P.args, **keywords: P.kwargs) -> R:
            if type(arguments[0]) is not Wide and type(arguments[-1]) is not Wide:
                try:
                    result: R = strict(*arguments)
                    return result
                except FloatingPointError:
                    pass
            return quiet(*arguments, **keywords)

        return function

    return decorate


def from_sympy(value: sympy.Expr) -> Number:
    """A sympy constant as a Number. A rational may be of any size."""
    if value.is_Rational and value != 0:
        shift = abs(value.p).bit_length() - value.q.bit_length()
        if abs(shift) > _MAX_FLOAT_EXPONENT:
            mantissa = (value.p << max(-shift, 0)) / (value.q << max(shift, 0))
            return Wide(np.asarray(mantissa), np.asarray(float(shift)))
    return np.float64(value)


@_try_floats_first(np.add)
def add(a: Number, b: Number) -> Number:
    a, b = _widen(a), _widen(b)
    scale = np.maximum(a.exponent, b.exponent)
    return _normalize(_ldexp(a.mantissa, a.exponent - scale) + _ldexp(b.mantissa, b.exponent - scale), scale)


def negative(a: Number) -> Number:
    return Wide(-a.mantissa, a.exponent) if isinstance(a, Wide) else -a


def absolute(a: Number) -> Number:
    return Wide(np.abs(a.mantissa), a.exponent) if isinstance(a, Wide) else np.abs(a)


@_try_floats_first(np.subtract)
def subtract(a: Number, b: Number) -> Number:
    return add(_widen(a), negative(b))


@_try_floats_first(np.multiply)
def multiply(a: Number, b: Number) -> Number:
    a, b = _widen(a), _widen(b)
    return _normalize(a.mantissa * b.mantissa, a.exponent + b.exponent)


@_try_floats_first(np.divide)
def divide(a: Number, b: Number) -> Number:
    a, b = _widen(a), _widen(b)
    return _normalize(a.mantissa / b.mantissa, a.exponent - b.exponent)


@_try_floats_first(np.sqrt)
def sqrt(a: Number) -> Number:
    a = _widen(a)
    half = np.floor(a.exponent / 2)
    return _normalize(np.sqrt(a.mantissa * (1 + (a.exponent - 2 * half))), half)


@_try_floats_first(np.power)
def power(a: Number, b: Number) -> Number:
    a, b = _widen(a), narrow(b)
    # The integer part of b scales the exponent exactly, so t**b / t stays accurate for b near 1.
    integer = np.round(b)
    regular = np.isfinite(a.mantissa) & (a.mantissa != 0)
    small = np.abs(a.exponent) < _MAX_FLOAT_EXPONENT
    exponent = np.where(regular & ~small, a.exponent, 0.0)
    base = np.where(small, _ldexp(*a), a.mantissa)
    rest = np.where(regular, exponent * (b - integer) + b * np.log2(np.abs(base)), 0.0)
    mantissa, shift = _exp2(rest)
    sign = np.power(np.where(regular, np.sign(base), base), b)
    return _normalize(sign * mantissa, exponent * integer + shift)


def _exp2(u: Floats) -> tuple[Floats, Floats]:
    integer = np.where(np.isfinite(u), np.floor(u), 0.0)
    return np.exp2(u - integer), integer


@_try_floats_first(np.exp)
def exp(a: Number) -> Number:
    return _normalize(*_exp2(narrow(a) / _LOG2))


@_try_floats_first(np.expm1)
def expm1(a: Number) -> Number:
    rounded = narrow(a)
    value = where(rounded < _LARGE_LOG, np.expm1(rounded), exp(np.maximum(rounded, _LARGE_LOG)))
    return where(np.abs(rounded) < _NEGLIGIBLE, a, value)


@_try_floats_first(np.log)
def log(a: Number) -> Floats:
    a = _widen(a)
    return np.where(
        np.abs(a.exponent) < _MAX_FLOAT_EXPONENT, np.log(_ldexp(*a)), np.log(a.mantissa) + _LOG2 * a.exponent
    )


@_try_floats_first(np.log1p)
def log1p(a: Number) -> Number:
    rounded = narrow(a)
    value = np.where(rounded < 1 / _NEGLIGIBLE, np.log1p(rounded), log(a))
    return where(np.abs(rounded) < _NEGLIGIBLE, a, value)


@_try_floats_first(np.less)
def less(a: Number, b: Number) -> Mask:
    return _widen(subtract(a, b)).mantissa < 0


def where(condition: Mask | np.bool_ | bool, a: Number, b: Number) -> Number:
    if not (isinstance(a, Wide) or isinstance(b, Wide)):
        return np.where(condition, a, b)
    a, b = _widen(a), _widen(b)
    return _normalize(
        np.where(condition, a.mantissa, b.mantissa), np.where(condition, a.exponent, b.exponent)
    )


def _is_nan(a: Number) -> Mask:
    return np.isnan(a.mantissa if isinstance(a, Wide) else a)


@_try_floats_first(np.minimum)
def minimum(a: Number, b: Number) -> Number:
    return where(less(a, b) | _is_nan(a), a, b)


@_try_floats_first(np.maximum)
def maximum(a: Number, b: Number) -> Number:
    return where(less(b, a) | _is_nan(a), a, b)


def total(a: Number) -> Number:
    """The sum along the last axis."""
    with np.errstate(all="ignore"):
        if not isinstance(a, Wide) and np.isfinite(plain := np.sum(a, axis=-1)).all():
            return cast(Reals, plain)
        a = _widen(a)
        scale = np.max(a.exponent, axis=-1, keepdims=True, initial=_ZERO_EXPONENT)
        return _normalize(np.sum(_ldexp(a.mantissa, a.exponent - scale), axis=-1), scale[..., 0])


@overload
def map_parts(function: Callable[[Floats], Floats], a: Reals) -> Floats: ...
@overload
def map_parts(function: Callable[[Floats], Floats], a: Number) -> Number: ...
def map_parts(function: Callable[[Floats], Floats], a: Number) -> Number:
    """Apply an indexing or reshaping function to the floats, or to both arrays of a Wide."""
    return Wide(*map(function, a)) if isinstance(a, Wide) else function(cast(Floats, a))


def shape(a: Number) -> tuple[int, ...]:
    return np.shape(a.mantissa if isinstance(a, Wide) else a)


def concatenate(parts: list[Number]) -> Number:
    """Concatenate scalars and flat arrays."""
    if any(isinstance(part, Wide) for part in parts):
        return Wide(*(np.hstack(column) for column in zip(*map(_widen, parts), strict=True)))
    return np.hstack([narrow(part) for part in parts])


def replace_rows(a: Number, rows: Integers | Mask, b: Number) -> Number:
    """A copy of the flat array `a` with `b` in these rows."""
    if isinstance(a, Wide) or isinstance(b, Wide):
        return Wide(
            *(narrow(replace_rows(old, rows, new)) for old, new in zip(_widen(a), _widen(b), strict=True))
        )
    a = np.array(a, dtype=float)
    a[rows] = b
    return a
