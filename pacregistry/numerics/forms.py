"""Recognising the form of a formula, which is all that selects a fast path."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal

import sympy

from pacregistry.declaration.functions import klinv
from pacregistry.symbols import d, t, x

TARGET = sympy.Symbol(".target")


@dataclass(frozen=True)
class DivergenceForm:
    """D is `scale` times t log t, or times t**order, plus an affine part that only shifts d."""

    kind: Literal["kl", "power", "general"]
    scale: Any = sympy.S.One
    order: Any = sympy.S.One


@lru_cache(maxsize=512)
def divergence_form(D: Any) -> DivergenceForm:
    powers = [node.exp for node in D.atoms(sympy.Pow) if node.base.is_Add and node.base.has(t)]
    if any(exponent not in (1, 2) for exponent in powers) or len(powers) > 2:
        return DivergenceForm("general")
    positive = sympy.Dummy(positive=True)
    shapes: dict[Any, Any] = {}
    for term in sympy.Add.make_args(sympy.expand(D.xreplace({t: positive}), power_exp=False)):
        factor, shape = term.as_independent(positive, as_Add=False)
        shape = sympy.powsimp(shape).xreplace({positive: t})
        if shape.has(t) and shape != t:
            shapes[shape] = shapes.get(shape, 0) + factor
    if len(shapes) == 1:
        [(shape, scale)] = shapes.items()
        if shape == t * sympy.log(t):
            return DivergenceForm("kl", scale)
        if shape.is_Pow and shape.base == t and not shape.exp.has(t):
            return DivergenceForm("power", scale, shape.exp)
    return DivergenceForm("general")


@lru_cache(maxsize=512)
def affine_slopes(b: Any) -> tuple[Any, Any] | None:
    """The slopes of b in x and in d, if it is affine in both."""

    def slope(node: Any, variable: Any) -> Any:
        if not node.has(x, d) or node.is_Symbol:
            return sympy.S(int(node == variable))
        if node.is_Add:
            return sympy.Add(*(slope(term, variable) for term in node.args))
        constant, rest = node.as_independent(x, d, as_Add=False)
        return sympy.nan if rest == node else constant * slope(rest, variable)

    slopes = slope(b, x), slope(b, d)
    return None if any(value.has(sympy.nan) for value in slopes) else slopes


class forward_kl(sympy.Function):
    """kl(x, p) for x <= p < 1, and NaN elsewhere."""


class if_positive(sympy.Function):
    """Its argument, and NaN where that is negative."""


def solve_for_divergence(b: Any) -> Any:
    """The d at which b equals TARGET, when d occurs once and under one-to-one functions; otherwise None.

    The result is NaN, or below D(1), wherever b never equals the target.
    """
    side, value = b, TARGET
    while side != d:
        holding = [argument for argument in side.args if argument.has(d)]
        if len(holding) != 1:
            return None
        inner = holding[0]
        others = [argument for argument in side.args if argument is not inner]
        if side.is_Add:
            value = value - sympy.Add(*others)
        elif side.is_Mul:
            value = value / sympy.Mul(*others)
        elif side.func is sympy.exp:
            value = sympy.log(value)
        elif side.func is sympy.log:
            value = sympy.exp(value)
        elif side.is_Pow and inner is side.base:
            value = 1 / value if side.exp == -1 else if_positive(value) ** (1 / side.exp)
            if side.exp.is_integer and side.exp != -1:
                return None
        elif side.func is klinv and inner is side.args[1]:
            value = forward_kl(side.args[0], value)
        else:
            return None
        side = inner
    return value
