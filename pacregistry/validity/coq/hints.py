"""Guesses that steer the search for a Coq proof. They are read from the formulas, as the rules read theirs."""

from dataclasses import dataclass, field

import sympy

from pacregistry.assumptions.divergence_range import end_limits
from pacregistry.assumptions.domain import Domain
from pacregistry.atoms.klinv import klinv
from pacregistry.inequalities.rewriting import subexpressions
from pacregistry.inequalities.tactics import Method, complexity_term
from pacregistry.validity.rules import catoni
from pacregistry.validity.rules.divergence import slope_at_one
from pacregistry.validity.rules.domination import ProvedCase
from pacregistry.validity.rules.parameter_guesses import smooth_branches


@dataclass
class Hints:
    """Attributes:
    guesses: For Catoni's function: temperatures, and the rates of its tangents.
    complexity_terms: Those of b, such as (d + log(2 sqrt(n)/delta))/n.
    """

    guesses: dict[str, list[sympy.Expr]] = field(default_factory=lambda: {"temperature": [], "rate": []})
    complexity_terms: list[sympy.Expr] = field(default_factory=list)

    @staticmethod
    def of(case: ProvedCase) -> "Hints":
        hints = Hints()
        if not (goal := case.goal):
            return hints
        theirs = [call.args[1] for u in case.instances for call in subexpressions(u.target, klinv)]
        theirs += [form[1] for u in case.instances if (form := catoni.arguments(u.target))]
        for b in smooth_branches(goal.b):
            for c in theirs:
                hints.guesses["temperature"] += catoni.temperatures(b, c)
                hints.guesses["rate"] += catoni.rates(b, c)
            for _, terms in complexity_term.decompositions(b, goal.region.fresh_symbol("K")):
                hints.complexity_terms += terms
        return hints


def lines_around(D: sympy.Expr, domain: Domain) -> dict[str, tuple[sympy.Expr, sympy.Expr]]:
    """The slope and the value at t = 1 of a line below a convex D, and of one above it if there is one."""
    lines = {"divergence_above_line": (slope_at_one(D), domain.d_min)}
    if domain.d_max.is_finite:
        _, slope = end_limits(D, domain.prover(Method.ALGEBRA))
        lines["divergence_below_line"] = (slope, domain.d_max)
    return lines
