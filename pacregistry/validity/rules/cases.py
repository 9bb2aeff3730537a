"""Cases that are decided before the data need no union bound.

If a Piecewise switches on n, delta and the fixed parameters alone, then only one of its branches is ever in
force for a given problem. So each branch may have a proof of its own, at the whole of delta, on a region that
holds every point at which it is in force.
"""

from dataclasses import replace

import sympy

from pacregistry.evaluation.backends.intervals import Box
from pacregistry.inequalities.claims import (
    Claim,
    Relation,
    lies_in,
)
from pacregistry.inequalities.rewriting import exact_subs, subexpressions
from pacregistry.inequalities.tactics.cylindrical_decomposition import simple_between
from pacregistry.validity.goal import Goal
from pacregistry.validity.rules.facts import in_force, narrowed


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
            goals = []
            for index, ((value, condition), facts) in enumerate(
                zip(choice.args, in_force(choice), strict=True)
            ):
                prover, b = narrowed(goal.prover, facts), exact_subs(goal.b, {choice: value})
                if not prover.is_real(b):
                    return []
                case = (
                    ("Otherwise b is {}.", b)
                    if condition is sympy.true
                    else (("Otherwise, where" if index else "Where") + " {}, b is {}.", condition, b)
                )
                setup = goal.region.step(_case_claims(goal, choice, index, b, prover.box), *case)
                goals.append(replace(goal, prover=prover, b=prover.region.normal_form(b), setup=setup))
            return goals
    return []
