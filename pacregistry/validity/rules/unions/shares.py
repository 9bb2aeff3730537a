"""Ways to share delta over a countable set, for the rules that apply a union bound over one."""

from collections.abc import Callable
from fractions import Fraction

import sympy

from pacregistry.arithmetic.sizes import has_oversized_log
from pacregistry.inequalities.realness import NOT_NUMBERS
from pacregistry.inequalities.rewriting import exact_subs, subexpressions
from pacregistry.symbols import delta
from pacregistry.validity.goal import Goal

SUMMABLE: dict[str, Callable[[sympy.Expr], sympy.Expr]] = {
    "inverse_squares": lambda j: 6 / (sympy.pi * j) ** 2,
    "telescoping": lambda j: 1 / (j * (j + 1)),
    "halving": lambda j: 2**-j,
}
"""Shares that sum to 1 over j = 1, 2, ... Each decreases in a real j >= 1."""


def counts(goal: Goal, *more: sympy.Expr) -> list[sympy.Expr]:
    """Guesses at the m of an even split, from m/delta or log(m) in the formula. Each is proved to be >= 1."""
    guesses = [product * delta for product in subexpressions(goal.written, sympy.Mul) if product.has(delta)]
    guesses += [logarithm.args[0] for logarithm in subexpressions(goal.written, sympy.log)]
    return [
        m
        for m in dict.fromkeys([*more, *guesses])
        if not m.has(delta) and goal.is_data_free(m) and not has_oversized_log(m)
        if goal.prover.is_real(m) and goal.prover.prove(m - 1)
    ]


def extremes(goal: Goal, formula: sympy.Expr) -> list[sympy.Expr]:
    """A formula with one symbol that depends on the data, at each finite end of that symbol's range."""
    moving = list(formula.free_symbols & goal.data)
    if len(moving) != 1:
        return []
    ends = (end for end, _ in goal.region.box[moving[0]].ends if isinstance(end, Fraction))
    values = (exact_subs(formula, {moving[0]: sympy.Rational(end)}) for end in ends)
    return [value for value in values if not value.has(*NOT_NUMBERS) and goal.prover.is_real(value)]
