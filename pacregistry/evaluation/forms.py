"""Recognises the forms of D and b that have a fast path. A bound's name never selects one."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import sympy

from pacregistry.atoms import atom_of
from pacregistry.atoms.base import SignCondition
from pacregistry.bounds.building import safe_rewrite, substitute
from pacregistry.symbols import d, t, x

TARGET = sympy.Symbol(".target")
PRIOR, POSTERIOR = sympy.symbols("prior? posterior?")
"""The masses that a prior and a posterior put on the first of two predictors."""


@dataclass(frozen=True)
class DivergenceForm:
    """D is `scale` times t log t, or times t**order, plus an affine part that only shifts d."""

    kind: Literal["kl", "power", "general"]
    scale: sympy.Expr = sympy.S.One
    order: sympy.Expr = sympy.S.One


@lru_cache(maxsize=512)
def divergence_form(D: sympy.Expr) -> DivergenceForm:
    """Whether D gives a multiple of the KL divergence, a power divergence, or neither."""
    powers = [node.exp for node in D.atoms(sympy.Pow) if node.base.is_Add and node.base.has(t)]
    # Expanding is safe, and can reveal a form, only for a couple of squares.
    if any(exponent not in (1, 2) for exponent in powers) or len(powers) > 2:
        return DivergenceForm("general")
    positive = sympy.Dummy(positive=True)
    shapes: dict[sympy.Expr, sympy.Expr] = {}
    for term in sympy.Add.make_args(
        safe_rewrite(sympy.expand, substitute(D, {t: positive}), power_exp=False)
    ):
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
def two_point_divergence(D: sympy.Expr) -> sympy.Expr:
    """d on two predictors, as a formula in PRIOR and POSTERIOR."""
    masses = (PRIOR, POSTERIOR), (1 - PRIOR, 1 - POSTERIOR)
    return sympy.Add(*(prior * substitute(D, {t: posterior / prior}) for prior, posterior in masses))


@lru_cache(maxsize=512)
def affine_slopes(b: sympy.Expr) -> tuple[sympy.Expr, sympy.Expr] | None:
    """The slopes of b in x and in d, if it is affine in both."""

    def slope(node: sympy.Expr, variable: sympy.Expr) -> sympy.Expr:
        if not node.has(x, d) or node.is_Symbol:
            return sympy.S(int(node == variable))
        if node.is_Add:
            return sympy.Add(*(slope(term, variable) for term in node.args))
        constant, rest = node.as_independent(x, d, as_Add=False)
        return sympy.nan if rest == node else constant * slope(rest, variable)

    slopes = slope(b, x), slope(b, d)
    return None if any(value.has(sympy.nan) for value in slopes) else slopes


def solve_for_divergence(b: sympy.Expr) -> sympy.Expr | None:
    """The d at which b equals TARGET, if d occurs once, and inside one-to-one functions only.

    It is NaN, or below D(1), wherever b never equals the target.
    """
    side, value = b, TARGET
    conditions: list[SignCondition] = []
    while side != d:
        atom = atom_of(side)
        parts = list(atom.operands(side) if atom else side.args)
        containing = [index for index, part in enumerate(parts) if part.has(d)]
        if len(containing) != 1:
            return None
        [index] = containing
        others = parts[:index] + parts[index + 1 :]
        if side.is_Add:
            value = value - sympy.Add(*others)
        elif side.is_Mul:
            value = value / sympy.Mul(*others)
        elif atom and (inverse := atom.inverse(index, value, *parts)):
            value = inverse.expression
            conditions += inverse.conditions
        else:
            return None
        side = parts[index]
    for condition in conditions:
        value = sympy.Piecewise((value, condition.relation), (sympy.nan, True), evaluate=False)
    return value
