"""Cases that are decided before the data need no union bound.

If a Piecewise switches on n, delta and the fixed parameters alone, then only one of its branches is ever in
force for a given problem. So each branch may have a proof of its own, at the whole of delta, on a region that
holds every point at which it is in force.
"""

import math
from dataclasses import replace

import sympy

from pacregistry.arithmetic.intervals import Interval
from pacregistry.evaluation.backends.intervals import Box
from pacregistry.inequalities.claims import (
    Claim,
    Relation,
    lies_in,
)
from pacregistry.inequalities.prover import Prover
from pacregistry.inequalities.rewriting import exact_subs, subexpressions
from pacregistry.inequalities.tactics.cylindrical_decomposition import simple_between
from pacregistry.symbols import n
from pacregistry.validity.goal import Goal


def _narrowed(prover: Prover, condition: sympy.Basic) -> Prover:
    """A prover whose region holds every point where the condition does.

    Only a comparison of a symbol with a number narrows the region.
    """
    if not isinstance(condition, sympy.Le | sympy.Lt | sympy.Ge | sympy.Gt):
        return prover
    strict, low, high = isinstance(condition, sympy.Lt | sympy.Gt), condition.lts, condition.gts
    if high == n and low.is_Rational:
        symbol, side = n, Interval.between(math.floor(low) + 1 if strict else math.ceil(low), sympy.oo)
    elif high.is_Symbol and low.is_Rational:
        symbol, side = high, Interval.between(low, sympy.oo)
    elif low.is_Symbol and high.is_Rational:
        symbol, side = low, Interval.between(-sympy.oo, high)
    else:
        return prover
    side = side.intersection(prover.box[symbol])
    # The tactics need an interval with an interior, and a wider region is always sound.
    return prover.within({symbol: side}) if side.low < side.high else prover


def _case_claims(goal: Goal, choice: sympy.Piecewise, index: int, b: sympy.Expr, box: Box) -> list[Claim]:
    """That wherever this branch is in force, the goal's formula is b and the point is in box."""

    def where_in_force(value: sympy.Expr, otherwise: sympy.Expr) -> sympy.Expr:
        pieces = [(value if k == index else otherwise, piece.cond) for k, piece in enumerate(choice.args)]
        return sympy.Piecewise(*pieces, evaluate=False)

    claims: list[Claim] = [Relation(goal.b, "=", where_in_force(b, goal.b))]
    for symbol, side in box.items():
        if side != goal.region.box[symbol]:
            claims += lies_in(
                where_in_force(symbol, sympy.Rational(simple_between(side.low, side.high))), side
            )
    return claims


def split_into_cases(goal: Goal) -> list[Goal]:
    """Goals that together imply this one, or none if its formula has no such cases."""
    for choice in subexpressions(goal.b, sympy.Piecewise):
        if all(goal.is_data_free(piece.cond) for piece in choice.args):
            goals, remaining = [], goal.prover
            for index, (value, condition) in enumerate(choice.args):
                prover, b = _narrowed(remaining, condition), exact_subs(goal.b, {choice: value})
                if not prover.is_real(b):
                    return []
                case = (
                    ("Otherwise b is {}.", b)
                    if condition is sympy.true
                    else (("Otherwise, where" if index else "Where") + " {}, b is {}.", condition, b)
                )
                setup = goal.region.step(_case_claims(goal, choice, index, b, prover.box), *case)
                goals.append(replace(goal, prover=prover, b=prover.region.normal_form(b), setup=setup))
                remaining = _narrowed(remaining, ~condition)
            return goals
    return []
