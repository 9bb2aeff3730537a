"""Exact numbers, and substitution that never expands an enormous power."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import SupportsFloat

import sympy

from pacregistry.arithmetic.sizes import product_explodes
from pacregistry.atoms import ATOMS
from pacregistry.bounds.building import SWITCHES, build

# An exponent that cannot stay exact keeps far more digits than any result is computed to.
_INEXACT_DIGITS = 90


def exact(value: SupportsFloat) -> sympy.Expr:
    """A sympy number for `value`. A float is read as its shortest decimal, so 0.1 is 1/10."""
    if isinstance(value, sympy.Basic) and not isinstance(value, sympy.Float):
        return value
    if isinstance(value, int):
        return sympy.Integer(value)
    value = float(value)
    if math.isinf(value):
        return sympy.oo if value > 0 else -sympy.oo
    return sympy.Rational(repr(value))


def by_symbol(settings: Mapping[str, float]) -> dict[sympy.Symbol, sympy.Expr]:
    """Named values as exact numbers, ready to be put into a formula."""
    return {sympy.Symbol(name): exact(value) for name, value in settings.items()}


def would_explode(function: type, arguments: Sequence[sympy.Expr]) -> bool:
    """Whether sympy, building this node, could work out a number far beyond the largest allowed."""
    if function is sympy.Mul:
        return product_explodes(*arguments)
    return function in ATOMS and ATOMS[function].explodes(*arguments)


def substitute(expression: sympy.Expr, values: Mapping[sympy.Expr, sympy.Expr]) -> sympy.Expr:
    """`expression.xreplace(values)` by way of `build`, without working out exactly what would explode."""
    if expression in values:
        return values[expression]
    arguments = [substitute(argument, values) for argument in expression.args]
    if all(new is old for new, old in zip(arguments, expression.args, strict=True)):
        return expression
    if would_explode(expression.func, arguments):
        if expression.is_Pow:
            # An enclosing product would evaluate the power again, so its exponent gives up being exact.
            return arguments[0] ** arguments[1].evalf(_INEXACT_DIGITS)
        return expression.func(*arguments, evaluate=False)
    return build(expression.func, arguments)


def rewritten(rewrite: Callable[..., sympy.Expr], expression: sympy.Expr, **hints: bool) -> sympy.Expr:
    """One of sympy's rewritings, such as `expand`, kept from the nodes that it would decide in floats."""
    switches = sympy.ordered(expression.atoms(*SWITCHES))
    masks = {node: sympy.Symbol(f".switch{index}") for index, node in enumerate(switches)}
    result = rewrite(expression.xreplace(masks), **hints)
    return substitute(result, {mask: node for node, mask in masks.items()}) if masks else result
