"""How far rounding can have moved a formula's float value, for every point of an array at once.

This is a running error bound (Higham, Accuracy and Stability of Numerical Algorithms, section 3.3). Each
operation adds its own rounding, and is repeated at both ends of each argument's error to see what that
does. So it needs nothing from an atom but its values, and it sees cancellation and jumps alike. It is an
estimate to first order, with a ninefold allowance: it finds the points that balls must settle.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import sympy

from pacregistry import margins
from pacregistry.arithmetic import wide
from pacregistry.arithmetic.batches import Setting
from pacregistry.arithmetic.wide import Number
from pacregistry.evaluation.backends.arrays import ARRAYS
from pacregistry.evaluation.compiler import compiled
from pacregistry.hints import Floats


@dataclass(frozen=True)
class _Inexact:
    """A value within `error` of the truth. A comparison's error is inf where it could go either way."""

    value: Number
    error: Number


def _is_comparison(value: Number) -> bool:
    return not isinstance(value, wide.Wide) and np.asarray(value).dtype == bool


def _distance(a: Number, b: Number) -> Number:
    """|a - b|. An end that leaves the function's domain says nothing, and counts as 0."""
    if _is_comparison(a):
        return np.where(a == b, 0.0, np.inf)
    gap = wide.absolute(wide.subtract(a, b))
    return wide.where(np.isnan(wide.narrow(gap)), 0.0, gap)


def _rounding(value: Number) -> Number:
    return 0.0 if _is_comparison(value) else wide.multiply(wide.absolute(value), margins.FEW_ROUNDINGS)


def _apply(operation: Callable[..., Number], *arguments: Number | _Inexact) -> _Inexact:
    values = [a.value if isinstance(a, _Inexact) else a for a in arguments]
    result = operation(*values)
    error = _rounding(result)
    for index, argument in enumerate(arguments):
        if not isinstance(argument, _Inexact):
            continue
        if _is_comparison(argument.value):
            error = wide.add(error, argument.error)
            continue
        ends = (move(argument.value, argument.error) for move in (wide.subtract, wide.add))
        below, above = (operation(*values[:index], end, *values[index + 1 :]) for end in ends)
        error = wide.add(error, wide.maximum(_distance(below, result), _distance(above, result)))
        # An error without limit stays one, whatever the function makes of infinite arguments.
        error = wide.where(wide.log(argument.error) == np.inf, np.inf, error)
    return _Inexact(result, error)


def _parts(a: Number | _Inexact) -> tuple[Number, Number]:
    return (a.value, a.error) if isinstance(a, _Inexact) else (a, 0.0)


class _Drift:
    """The arithmetic. Sums and products, which are most of any formula, have closed forms."""

    key = "drift"

    def __getattr__(self, name: str) -> Callable[..., _Inexact]:
        return lambda *arguments: _apply(getattr(ARRAYS, name), *arguments)

    def number(self, constant: sympy.Expr) -> Number | _Inexact:
        value = ARRAYS.number(constant)
        exact = not isinstance(value, wide.Wide) and sympy.Rational(float(value)) == constant
        return value if exact else _Inexact(value, _rounding(value))

    def add(self, a: Number | _Inexact, b: Number | _Inexact) -> _Inexact:
        (u, u_error), (v, v_error) = _parts(a), _parts(b)
        total = wide.add(u, v)
        return _Inexact(total, wide.add(_rounding(total), wide.add(u_error, v_error)))

    def subtract(self, a: Number | _Inexact, b: Number | _Inexact) -> _Inexact:
        v, v_error = _parts(b)
        return self.add(a, _Inexact(wide.negative(v), v_error))

    def multiply(self, a: Number | _Inexact, b: Number | _Inexact) -> _Inexact:
        (u, u_error), (v, v_error) = _parts(a), _parts(b)
        product = wide.multiply(u, v)
        from_u = wide.multiply(u_error, wide.add(wide.absolute(v), v_error))
        from_v = wide.multiply(v_error, wide.absolute(u))
        return _Inexact(product, wide.add(_rounding(product), wide.add(from_u, from_v)))

    def where(self, condition: Number | _Inexact, a: Number | _Inexact, b: Number | _Inexact) -> _Inexact:
        (holds, doubt), (u, u_error), (v, v_error) = _parts(condition), _parts(a), _parts(b)
        mask = np.asarray(holds, dtype=bool)
        return _Inexact(wide.where(mask, u, v), wide.add(doubt, wide.where(mask, u_error, v_error)))


_DRIFT = _Drift()


@np.errstate(all="ignore")
def value_and_rounding_error(expression: sympy.Expr, values: Setting) -> tuple[Floats, Floats]:
    """The expression in floats, at exact `values`, and how far that may be from its true value."""
    value, error = _parts(compiled(expression)(_DRIFT, values))
    floats, drift = np.broadcast_arrays(wide.narrow(value), wide.narrow(error))
    return floats, drift
