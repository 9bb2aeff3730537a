"""Stitching: a temperature may be chosen on the data from a geometric grid, if delta is split over the grid.

Take a premise that is Catoni's function F(C, x, c) with a fixed C. Use it at delta/k for each of m <= k
temperatures in ratio r > 1, which are set before the data. Write c for its argument at delta/k. By the union
bound and Hoeffding's lemma, the true risk is at most x + C/8 + c/C at every C of the grid.

1. Take the grid 4 r^(-j - 1/2), j < m. If c >= 2 r^(-2m) and c <= 2, the best C, sqrt(8 c), is within a
   factor sqrt(r) of a grid point. That gives x + (1 + r)/(2 sqrt(r)) sqrt(c/2), which is above 1 if c > 2.
   Any larger number may stand for c, so the formula's own constants can help to meet the lower bound on c.
2. Take the grid low r^j, j < m. Any C in [low, low r^m] has a grid point in [C/r, C]. That gives
   x + C/8 + r c/C, even for a C that depends on the data.

k may be any real number from 1 up that is known before the data. m is its whole part.
"""

import itertools
from collections.abc import Iterator
from typing import TypeAlias

import sympy

from pacregistry.arithmetic.intervals import NON_NEGATIVE
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.parameter import is_whole
from pacregistry.inequalities.claims import (
    ForSomeIndex,
    Relation,
    at_least_capped,
)
from pacregistry.inequalities.rewriting import exact_subs
from pacregistry.inequalities.steps import Steps, all_of
from pacregistry.inequalities.tactics import complexity_term
from pacregistry.symbols import d, delta, n, x
from pacregistry.validity.goal import Goal, NamedResult
from pacregistry.validity.rules import catoni
from pacregistry.validity.rules.domination import Instance, ProvedInstance, applies
from pacregistry.validity.rules.unions.shares import counts, extremes

# The ratios that published grids use.
_RATIOS = (sympy.S(4), sympy.E, sympy.S(2), sympy.Rational(3, 2), sympy.Rational(11, 10))

_Stitched: TypeAlias = tuple[sympy.Expr, sympy.Expr, Steps, NamedResult]
"""A target, its j-th temperature, the proof that the grid is wide enough, and the form that was used."""


def _argument(goal: Goal, premise: Bound) -> sympy.Expr | None:
    """c, if the premise is F(C, x, c) for the goal's divergence, with C fixed and free over (0, oo)."""
    if len(premise.parameters) != 1 or premise.settings or goal.cap > 1 or not applies(goal, premise):
        return None
    [parameter], (C, c) = premise.parameters, catoni.arguments(premise.b) or (None, None)
    free = (parameter.kind, parameter.low, parameter.high, parameter.integer) == ("fixed", 0, sympy.oo, False)
    same = premise.D == goal.D and premise.D.free_symbols.isdisjoint({delta, parameter.symbol})
    return c if free and same and parameter.symbol == C and not sympy.Tuple(c).has(C) else None


def instances(goal: Goal, premise: Bound) -> Iterator[ProvedInstance]:
    """Bounds that follow from the premise and that the goal's formula may be above, each with its proof."""
    prover, region, argument = goal.prover, goal.region, _argument(goal, premise)
    j = region.fresh_symbol("j")
    for k in [k for k in counts(goal) if k.has(n)] if argument is not None else []:
        c, m = exact_subs(argument, {delta: delta / k}), k if is_whole(k) else sympy.floor(k, evaluate=False)
        if not (prover.is_real(c) and prover.holds(c)):
            continue
        ratios = [r for r in (*goal.fixed, *(1 + u for u in goal.fixed)) if prover.holds(r - 1, strict=True)]
        for form, r in itertools.product((_linear, _square_root), [*ratios, *_RATIOS]):
            for target, grid, coverage, result in form(goal, region.normal_form(c), m, r, j):
                union = NamedResult(result.name, {"k": k, "m": m, "r": r, **result.values})
                instance = Instance(premise, {}, sympy.S.One, region.normal_form(target), union=union)
                on_grid, at_best = _steps(goal, instance, x + grid / 8 + c / grid, grid, j, k, m)
                yield instance, on_grid + coverage + at_best


def _steps(
    goal: Goal,
    instance: Instance,
    hoeffding: sympy.Expr,
    C: sympy.Expr,
    j: sympy.Symbol,
    k: sympy.Expr,
    m: sympy.Expr,
) -> tuple[Steps, Steps]:
    """The union bound over the temperatures C, and the choice of the best. `hoeffding` is x + C/8 + c/C."""
    at_j = Instance(instance.bound, {instance.bound.parameters[0]: C}, 1 / k, hoeffding)
    words, names = at_j.description
    text = (
        f"For each {{}} = 0, 1, ..., {{}}, apply {words}, and with {{}} in place of {{}}. By the union "
        "bound and Hoeffding's lemma, with probability at least {} every posterior's true risk is at "
        "most {} for each {}."
    )
    parts = j, m - 1, *names, delta / k, delta, 1 - delta, hoeffding, j
    on_grid = goal.region.within({j: NON_NEGATIVE}).step(
        [Relation(k, ">=", m), at_j.claim(goal)], text, *parts
    )
    best = ForSomeIndex(j, m, at_least_capped(instance.target, hoeffding, sympy.S.One))
    text = "At the best {}, the minimum of 1 and this upper bound is at most {}."
    return on_grid, goal.region.step(best, text, j, instance.target)


def _square_root(
    goal: Goal, c: sympy.Expr, m: sympy.Expr, r: sympy.Expr, j: sympy.Symbol
) -> Iterator[_Stitched]:
    """The first form of the module docstring."""
    prover, region = goal.prover, goal.region
    own = (terms[0] for _, terms in complexity_term.decompositions(goal.b, region.fresh_symbol("K")))
    for larger in dict.fromkeys([c, *(region.normal_form(term) for term in own if prover.is_real(term))]):
        target = x + (1 + r) / (2 * sympy.sqrt(r)) * sympy.sqrt(larger / 2)
        minimum = exact_subs(larger, {d: sympy.S.Zero, sympy.log(delta): sympy.S.Zero})
        if not (
            region.plausible(goal.b, target, goal.cap)
            and prover.is_real(minimum)
            and prover.holds(minimum, strict=True)
            and (raised := prover.prove(larger, c))
        ):
            continue
        raised = region.inequality_step(larger, c, "The complexity term may be raised, since {}.") + raised
        text = "The grid reaches the best temperature, since {}."
        reaches = region.inequality_step(minimum, 2 * r ** (-2 * m), text)
        in_logarithms = prover.prove(sympy.log(minimum / 2) + 2 * m * sympy.log(r))
        if steps := all_of([raised, reaches, in_logarithms, prover.prove(larger, minimum)]):
            result = NamedResult("stitching_square_root", {"minimum": minimum, "c": larger})
            yield target, 4 * r ** (-j - sympy.S.Half), steps, result


def _linear(goal: Goal, c: sympy.Expr, m: sympy.Expr, r: sympy.Expr, j: sympy.Symbol) -> Iterator[_Stitched]:
    """The second form of the module docstring."""
    prover, region = goal.prover, goal.region
    for B in catoni.rates(goal.b, c):
        C = r / B
        target, ends = x + C / 8 + B * c, extremes(goal, C)
        if not (ends and prover.is_real(C) and region.plausible(goal.b, target, goal.cap)):
            continue
        for low, high in itertools.permutations(ends, 2):
            if prover.holds(low, strict=True):
                is_between = prover.prove(C, low) and prover.prove(high, C)
                if spans := is_between and prover.prove(m * sympy.log(r) - sympy.log(high / low)):
                    text = "One of those temperatures is below {} by a factor of at most {}."
                    claims = [Relation(C, ">=", low), Relation(C, "<=", low * r**m)]
                    result = NamedResult("stitching_linear", {"low": low, "C": C})
                    yield target, low * r**j, region.step(claims, text, C, r) + spans, result
