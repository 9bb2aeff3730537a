"""Using a premise's ceilings: its upper bounds on its own functions, such as xi(n) <= 2 sqrt(n).

A premise may state that f(n) <= u(n) for every whole n >= 1. A formula that does not increase with f(n) is
then at least the same formula with u(n) in its place. The function is recognised by its identity, and never
by its name.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import sympy

from pacregistry.arithmetic.intervals import Interval
from pacregistry.atoms.trusted import TrustedCall
from pacregistry.inequalities.claims import Relation
from pacregistry.inequalities.rewriting import exact_subs, subexpressions
from pacregistry.inequalities.steps import Steps
from pacregistry.symbols import n

if TYPE_CHECKING:
    from pacregistry.inequalities.prover import Prover

_CITATION = "The premise states that {} for every {}."


def _matches(prover: "Prover", node: sympy.Expr) -> Iterator[tuple[sympy.Expr, Relation]]:
    """Each call in the formula that has a ceiling, with the premise's statement."""
    for call in subexpressions(node, TrustedCall):
        function, size = call.args
        for known, ceiling in prover.ceilings:
            if function == known.args[0] and (size == n or (size.is_Integer and size >= 1)):
                yield call, Relation(known, "<=", ceiling)


def apply_to(prover: "Prover", node: sympy.Expr) -> bool:
    return any(_matches(prover, node))


def lower_bounds(prover: "Prover", node: sympy.Expr) -> Iterator[tuple[sympy.Expr, Steps]]:
    """Formulas that are nowhere above the node, each with the step that cites the ceiling."""
    for call, statement in _matches(prover, node):
        side = prover.region.range(call)
        if prover.increases_with(-node, call, Interval(side.low, low_open=side.low_open)):
            ceiling = exact_subs(statement.right, {n: call.args[1]})
            lower = exact_subs(node, {call: ceiling})
            claims = [Relation(call, "<=", ceiling), Relation(node, ">=", lower)]
            yield lower, prover.region.step(claims, _CITATION, statement, n)


def cited_in(steps: Steps) -> Steps:
    """Those steps of a proof that cite a ceiling."""
    return tuple(step for step in steps if step.text == _CITATION)
