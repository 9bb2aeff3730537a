"""Derivatives of real expressions, valid away from kinks."""

from typing import Any

import sympy

from pacregistry.declaration.functions import TrustedCall, klinv

KINKS = (sympy.Abs, sympy.Min, sympy.Max, sympy.Piecewise)
_OPAQUE = (klinv, TrustedCall, sympy.gamma, sympy.loggamma)


def is_elementary(node: Any, variable: Any = None) -> bool:
    """Whether `derivative` applies, in one variable or in all."""
    return not any(variable is None or part.has(variable) for part in node.atoms(*_OPAQUE))


def branches(node: Any) -> list[tuple[Any, Any]]:
    """The (value, condition) pairs of a kinked node. The first condition that holds decides."""
    if node.func is sympy.Piecewise:
        return [tuple(pair) for pair in node.args]
    if node.func is sympy.Abs:
        return [(node.args[0], sympy.Ge(node.args[0], 0, evaluate=False)), (-node.args[0], sympy.true)]
    first, rest = node.args[0], node.func(*node.args[1:], evaluate=False)
    wins = (sympy.Le if node.func is sympy.Min else sympy.Ge)(first - rest, 0, evaluate=False)
    return [(first, wins), (rest, sympy.true)]


def as_pieces(node: Any) -> Any:
    """The same expression with Abs, Min and Max written as Piecewise."""
    if not node.has(sympy.Abs, sympy.Min, sympy.Max):
        return node
    if node.func in KINKS:
        return sympy.Piecewise(*((as_pieces(v), as_pieces(c)) for v, c in branches(node)), evaluate=False)
    return node.func(*map(as_pieces, node.args))


def derivative(node: Any, variable: Any) -> Any:
    """sympy's own `diff` treats symbols as complex, which is wrong for Abs and slow for Min and Max."""
    if not node.has(variable):
        return sympy.S.Zero
    if node == variable:
        return sympy.S.One
    if node.func in KINKS:
        return sympy.Piecewise(*((derivative(v, variable), c) for v, c in branches(node)), evaluate=False)
    parts = node.args
    slopes = [derivative(part, variable) for part in parts]
    if node.is_Add:
        return sympy.Add(*slopes)
    if node.is_Mul:
        return sympy.Add(*(sympy.Mul(*parts[:i], slope, *parts[i + 1 :]) for i, slope in enumerate(slopes)))
    if node.is_Pow:
        lowered = node.base ** (node.exp - 1) if node.exp.is_Rational else sympy.Mul(node, 1 / node.base)
        return node.exp * lowered * slopes[0] + (
            node * sympy.log(node.base) * slopes[1] if slopes[1] != 0 else 0
        )
    return {sympy.exp: node, sympy.log: 1 / parts[0]}[node.func] * slopes[0]
