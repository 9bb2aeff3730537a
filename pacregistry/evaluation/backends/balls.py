"""The back end for ball arithmetic (Arb), whose results enclose the exact value.

A ball that is not finite means that nothing is known. `NotReal` means that the value is certainly not a
finite real number.
"""

import operator
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import TypeAlias

import sympy
from flint import arb, ctx

from pacregistry.arithmetic.balls import (
    UNKNOWN,
    Infinite,
    NotReal,
    from_fraction,
    from_sympy,
    precision,
    raise_if,
)
from pacregistry.atoms.base import Operation
from pacregistry.evaluation.compiler import compile_expression

ExactNumber: TypeAlias = arb | float | Fraction | sympy.Expr
_BallValue: TypeAlias = arb | NotReal | bool | None
"""A failure is carried as a value, so that a Piecewise can discard it. A condition may be undecided."""

# Bits: enough for most formulas; for one that cancels; and for masses near 1e-1200, the smallest allowed.
_PRECISIONS = (128, 512, 4096)


def ball(value: ExactNumber) -> arb:
    """The ball around a float, an integer, a fraction or a sympy constant."""
    if isinstance(value, arb | float | int):
        return arb(value)
    if hasattr(value, "denominator"):
        return from_fraction(value)
    return evaluate(value, {}) if isinstance(value, sympy.Basic) else arb(float(value))


def _is_finite(value: _BallValue) -> bool:
    return isinstance(value, arb) and bool(value.is_finite())


def _is_nonzero(value: _BallValue) -> bool:
    return isinstance(value, arb) and bool(value.is_finite() and (value > 0 or value < 0))


def _quotient(a: arb, b: arb) -> arb:
    raise_if(b == 0 and _is_nonzero(a), "it divides by zero", Infinite)
    return a / b


def _run(
    function: Callable[..., _BallValue], operands: tuple[_BallValue, ...], keeps_pole: Callable[[], bool]
) -> _BallValue:
    """Apply the function, or pass on an operand's failure.

    After an infinite operand the result is unknown, since the pole may be removable, unless `keeps_pole()`.
    """
    for operand in operands:
        if isinstance(operand, NotReal):
            return UNKNOWN if isinstance(operand, Infinite) and not keeps_pole() else operand
    try:
        return function(*operands)
    except NotReal as failure:
        return failure


class _Balls:
    @property
    def key(self) -> int:
        return int(ctx.prec)

    def number(self, value: sympy.Basic) -> _BallValue:
        if value.is_Boolean:
            return bool(value)
        try:
            return from_sympy(value)
        except NotReal as failure:
            return failure

    def apply(self, operation: Operation, *operands: _BallValue) -> _BallValue:
        return _run(operation.on_balls, operands, lambda: operation.propagates_infinity)

    def add(self, a: _BallValue, b: _BallValue) -> _BallValue:
        return _run(operator.add, (a, b), lambda: _is_finite(a) or _is_finite(b))

    def subtract(self, a: _BallValue, b: _BallValue) -> _BallValue:
        return _run(operator.sub, (a, b), lambda: _is_finite(a) or _is_finite(b))

    def multiply(self, a: _BallValue, b: _BallValue) -> _BallValue:
        return _run(operator.mul, (a, b), lambda: _is_nonzero(a) or _is_nonzero(b))

    def divide(self, a: _BallValue, b: _BallValue) -> _BallValue:
        return _run(_quotient, (a, b), lambda: _is_nonzero(b))

    def less(self, a: _BallValue, b: _BallValue) -> _BallValue:
        return _run(lambda a, b: True if a < b else False if a >= b else None, (a, b), lambda: False)

    def at_most(self, a: _BallValue, b: _BallValue) -> _BallValue:
        return _run(lambda a, b: True if a <= b else False if a > b else None, (a, b), lambda: False)

    def both(self, a: _BallValue, b: _BallValue) -> _BallValue:
        return False if a is False or b is False else b if a is True else a

    def either(self, a: _BallValue, b: _BallValue) -> _BallValue:
        return True if a is True or b is True else b if a is False else a

    def where(self, condition: _BallValue, a: _BallValue, b: _BallValue) -> _BallValue:
        if condition is None:
            if isinstance(a, bool | None):
                return a if a is b else None
            return a.union(b) if isinstance(a, arb) and isinstance(b, arb) else UNKNOWN
        return UNKNOWN if isinstance(condition, arb | NotReal) else a if condition else b


_BALLS = _Balls()


def evaluate(expression: sympy.Expr, values: Mapping[str, ExactNumber]) -> arb:
    """A ball around the expression at these values, at the current precision."""
    result = compile_expression(expression)(_BALLS, {name: ball(value) for name, value in values.items()})
    if isinstance(result, NotReal):
        raise type(result)(*result.args)
    return result


def enclose(expression: sympy.Expr, values: Mapping[str, ExactNumber], good_bits: int = 60) -> arb:
    """`evaluate`, at rising precisions until the ball has `good_bits` correct bits or the last is reached."""
    for bits in _PRECISIONS:
        with precision(bits):
            result = evaluate(expression, values)
        if result.is_finite() and result.rel_accuracy_bits() >= good_bits:
            break
    return result
