"""Exact numbers, and substitution that never expands an enormous power."""

import math
from collections.abc import Mapping
from typing import Any

import sympy

MAX_BITS = 4_000
"""The largest exact number, about 1e1200, that a formula may hold or build."""
_MAX_ROOT_COST = 500_000


def exact(value: Any) -> Any:
    """A sympy number for `value`. A float is read as its shortest decimal, so 0.1 is 1/10."""
    if isinstance(value, sympy.Basic) and not isinstance(value, sympy.Float):
        return value
    if isinstance(value, int):
        return sympy.Integer(value)
    value = float(value)
    if math.isinf(value):
        return sympy.oo if value > 0 else -sympy.oo
    return sympy.Rational(repr(value))


def bits(expression: Any) -> int:
    """The size of the largest exact number in an expression."""
    sizes = (max(abs(number.p), number.q).bit_length() for number in expression.atoms(sympy.Rational))
    return max(sizes, default=1)


def _root_cost(expression: Any) -> int:
    """To simplify a q-th root of an integer, sympy builds powers of it with exponents up to q."""
    roots = [
        power for power in expression.atoms(sympy.Pow) if power.base.is_Rational and power.exp.is_Rational
    ]
    return math.lcm(*(power.exp.q for power in roots)) * bits(expression)


def would_explode(function: Any, arguments: list[Any]) -> bool:
    """Whether sympy, building this node, could work out a number far beyond MAX_BITS."""
    if function is sympy.Pow:
        base, exponent = arguments
        constant = exponent.as_coeff_Add()[0]
        if not constant.is_Rational or base in (0, 1):
            return False
        numeric = any(factor.is_number for factor in sympy.Mul.make_args(base))
        hard_root = numeric and constant.q * _root_cost(base) > _MAX_ROOT_COST
        return bool(hard_root or abs(constant) * (bits(base) - 1) > MAX_BITS)
    if function is sympy.Mul:
        return _root_cost(sympy.Tuple(*arguments)) > _MAX_ROOT_COST
    if function is sympy.exp:
        terms = (term.as_coeff_Mul() for term in sympy.Add.make_args(arguments[0]))
        return any(rest.has(sympy.log) and would_explode(sympy.Pow, [2 * rest, k]) for k, rest in terms)
    if function in (sympy.gamma, sympy.loggamma):
        return bool(arguments[0].is_Rational and abs(arguments[0]) > 400)
    return False


def substitute(expression: Any, values: Mapping[Any, Any]) -> Any:
    """`expression.xreplace(values)`, without working out exactly whatever would explode."""
    if expression in values:
        return values[expression]
    arguments = [substitute(argument, values) for argument in expression.args]
    if all(new is old for new, old in zip(arguments, expression.args, strict=True)):
        return expression
    if would_explode(expression.func, arguments):
        if expression.is_Pow:
            # An enclosing product would evaluate the power again, so its exponent gives up being exact.
            return arguments[0] ** arguments[1].evalf(90)
        return expression.func(*arguments, evaluate=False)
    return expression.func(*arguments)
