"""A bound on the rounding error of a formula's float value, for every point of an array at once.

This is a running error bound (Higham, Accuracy and Stability of Numerical Algorithms, section 3.3). Each
operation adds its own rounding error, and is repeated at both ends of each argument's error interval to
propagate that error. So it needs only an atom's values, and it detects both cancellation and jumps. The bound
is first order, with a safety factor of nine. Its job is to find the points that need ball arithmetic.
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
from pacregistry.evaluation.compiler import compile_expression
from pacregistry.hints import Floats


@dataclass(frozen=True)
class _Inexact:
    """A float within `error` of the exact value. A comparison's error is inf if rounding could flip it."""

    value: Number
    error: Number


def _is_comparison(value: Number) -> bool:
    return not isinstance(value, wide.Wide) and np.asarray(value).dtype == bool


def _distance(a: Number, b: Number) -> Number:
    """|a - b|, or 0 where one of them is NaN because an argument left the function's domain."""
    if _is_comparison(a):
        return np.where(a == b, 0.0, np.inf)
    gap = wide.absolute(wide.subtract(a, b))
    return wide.where(np.isnan(wide.narrow(gap)), 0.0, gap)


def _rounding(value: Number) -> Number:
    return 0.0 if _is_comparison(value) else wide.multiply(wide.absolute(value), margins.ROUNDING)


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
        # An infinite error stays infinite, whatever the function gives for infinite arguments.
        error = wide.where(wide.log(argument.error) == np.inf, np.inf, error)
    return _Inexact(result, error)


def _parts(a: Number | _Inexact) -> tuple[Number, Number]:
    return (a.value, a.error) if isinstance(a, _Inexact) else (a, 0.0)


class _RunningError:
    """The back end. Sums and products, which make up most of any formula, have closed forms."""

    key = "running error"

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
        (holds, condition_error), (u, u_error), (v, v_error) = _parts(condition), _parts(a), _parts(b)
        mask = np.asarray(holds, dtype=bool)
        return _Inexact(wide.where(mask, u, v), wide.add(condition_error, wide.where(mask, u_error, v_error)))


_RUNNING_ERROR = _RunningError()


@np.errstate(all="ignore")
def value_and_rounding_error(expression: sympy.Expr, values: Setting) -> tuple[Floats, Floats]:
    """The expression in floats at the exact inputs `values`, and a bound on its absolute rounding error."""
    value, error = _parts(compile_expression(expression)(_RUNNING_ERROR, values))
    floats, errors = np.broadcast_arrays(wide.narrow(value), wide.narrow(error))
    return floats, errors
