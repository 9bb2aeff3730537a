"""A union bound over whole numbers: a premise's parameter may follow a whole number that the data choose.

Let k be a uniform parameter with whole values, or a floor or a ceiling that depends on the data. Its values
are a countable set that is known before the data. For each of them, use a premise at a setting and at a share
of delta that depend on that value, and on nothing else in the data. If the shares sum to at most 1, then by
the union bound all these hold together, and so does the one for the k that the data choose.

The shares are 1/m if there are at most m values. Otherwise they are a summable sequence in the position of k.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from fractions import Fraction

import sympy

from pacregistry.arithmetic.intervals import Interval
from pacregistry.assumptions.domain import primed
from pacregistry.bounds.parameter import is_whole
from pacregistry.inequalities.claims import Relation, lies_in
from pacregistry.inequalities.rewriting import exact_subs, subexpressions
from pacregistry.inequalities.steps import Steps
from pacregistry.symbols import delta
from pacregistry.validity.goal import Goal, NamedResult
from pacregistry.validity.rules.domination import ProvedInstance
from pacregistry.validity.rules.unions.shares import SUMMABLE, counts, extremes


@dataclass(frozen=True)
class _WholeNumber:
    """A whole number k in [`lowest`, `highest`], and the goal in which it is known before the data."""

    k: sympy.Expr
    lowest: sympy.Expr
    highest: sympy.Expr
    goal: Goal
    definition: Steps = ()


def _parameters(goal: Goal) -> Iterator[_WholeNumber]:
    for parameter, value in goal.uniform.items():
        low, high = (exact_subs(end, goal.known) for end in (parameter.low, parameter.high))
        if parameter.integer and not low.is_infinite:
            data = goal.data - {parameter.symbol, primed(parameter.symbol)}
            yield _WholeNumber(value, low, high, replace(goal, data=data, fixed=(*goal.fixed, value)))


def _roundings(goal: Goal) -> Iterator[_WholeNumber]:
    region, k = goal.region, goal.region.fresh_symbol("k")
    for part in subexpressions(goal.b, sympy.floor, sympy.ceiling):
        values, [u] = region.range(part), part.args
        if goal.is_data_free(part) or not isinstance(values.low, Fraction):
            continue
        lowest = math.floor(values.low) + 1 if values.low_open else math.ceil(values.low)
        tops = (top for top in extremes(goal, u) if goal.prover.prove(top, u))
        highest = next((top if is_whole(top) else part.func(top, evaluate=False) for top in tops), sympy.oo)
        side = Interval.between(lowest, values.high if values.high > lowest else math.inf)
        claims = [*lies_in(part, side), *([] if highest.is_infinite else [Relation(part, "<=", highest)])]
        for value, range_of_k in _ways_to_name(k, side, highest):
            prover, b = goal.prover.within({k: range_of_k}), exact_subs(goal.b, {part: value})
            if prover.is_real(b):
                fact = sympy.Le(u, value if part.func is sympy.ceiling else value + 1, evaluate=False)
                each = replace(goal, prover=prover, fixed=(*goal.fixed, value), whole=(*goal.whole, value))
                each = replace(each, facts=(*goal.facts, fact)).with_formula(b)
                text = "Let {}, which is a whole number." + " Here {} is in [0, 1]." * (value != k)
                definition = region.step(claims, text, Relation(value, "=", part), *[k] * (value != k))
                yield _WholeNumber(value, sympy.Integer(lowest), highest, each, definition)
                break


def _ways_to_name(
    k: sympy.Symbol, side: Interval, highest: sympy.Expr
) -> Iterator[tuple[sympy.Expr, Interval]]:
    """A whole number in `side` that is at most `highest`, as a formula in k, with k's range.

    A range cannot end at a formula in n. A bound that needs that end gets k as a fraction of the way to it.
    """
    yield k, side
    if highest.free_symbols:
        lowest = sympy.Rational(side.low)
        yield lowest + k * (highest - lowest), Interval.between(0, 1)


def _shares(goal: Goal, number: _WholeNumber) -> Iterator[tuple[sympy.Expr, Steps]]:
    """Each share for the value k, with the step that the shares sum to at most 1."""
    region, j = goal.region, goal.region.fresh_symbol("j")
    if not number.highest.is_infinite:
        size = number.highest - number.lowest + 1
        for m in counts(goal, size):
            if goal.prover.prove(m, size):
                text = "There are at most {} such values, so their shares sum to at most 1."
                yield 1 / m, region.step(Relation(m, ">=", size), text, m)
    for share in SUMMABLE.values():
        total = Relation(sympy.Sum(share(j), (j, 1, sympy.oo)), "=", 1)
        yield (
            share(number.k - number.lowest + 1),
            region.step(total, "The shares sum to at most 1, since {}.", total),
        )


def by_union_bound(
    goal: Goal, instances_below: Callable[[Goal, sympy.Expr], Iterator[ProvedInstance]]
) -> Iterator[ProvedInstance]:
    """`instances_below(goal, share)` gives the instances at that share which a goal's formula is above."""
    for number in (*_parameters(goal), *_roundings(goal)):
        for share, total in _shares(goal, number):
            for instance, steps in instances_below(number.goal, share):
                text = "Take each whole {} >= {} as if it were fixed in advance, with {} in place of {}."
                opening = number.goal.region.step(
                    Relation(share, ">", 0), text, number.k, number.lowest, share * delta, delta
                )
                text = "By the union bound, with probability at least {} this holds for all of them at once."
                closing = goal.region.step(Relation(delta, "<", 1), text, 1 - delta)
                union = NamedResult("union_bound_over_whole_numbers")
                whole = replace(instance, share=sympy.S.One, union=union)
                yield whole, number.definition + opening + steps + total + closing
