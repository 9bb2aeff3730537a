"""A minimum of valid bounds: a choice among them that is made on the data needs a union bound over them.

At each point, a formula with a Min or a Piecewise equals one of its branches. Let each branch, where it is in
force, be above an instance of a premise that is applied at a share of delta. Instances with the same premise,
setting and share are one event. By the union bound all the distinct events hold together, except with
probability delta times the sum of their shares. So the formula is valid if that sum is at most 1. Each share
must be positive, and must be known before the data: it may depend on n, delta and the fixed and given
parameters alone.
"""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import replace

import sympy

from pacregistry.inequalities.claims import IsReal, Relation, at_least_capped
from pacregistry.inequalities.rewriting import subexpressions
from pacregistry.inequalities.steps import Steps
from pacregistry.inequalities.tactics.comparison import with_each_branch
from pacregistry.step_budget import spend
from pacregistry.symbols import delta
from pacregistry.validity.goal import Goal
from pacregistry.validity.rules.domination import ProvedCase, ProvedInstance
from pacregistry.validity.rules.facts import in_force
from pacregistry.validity.rules.parameter_guesses import MOST_BRANCHES

# More instances below one branch than this seldom help, and each costs a proof.
_MOST_INSTANCES = 3


def branches(goal: Goal) -> list[Goal]:
    """Goals with real formulas, each for where b equals it. With too many, it is the goal alone."""
    found, pending = [], [goal]
    while pending:
        one = pending.pop(0)
        choices = subexpressions(one.b, sympy.Min, sympy.Piecewise)
        splits = ((u, with_each_branch(goal.prover, one.b, u)) for u in choices if not goal.is_data_free(u))
        choice, formulas = next((split for split in splits if split[1]), (None, None))
        if formulas:
            cases = zip(formulas, in_force(choice), strict=True)
            pending[:0] = [replace(one, b=b, facts=(*one.facts, *known)) for b, known in cases]
        else:
            found.append(one)
        if len(found) + len(pending) > MOST_BRANCHES:
            return [goal]
    return list({(one.b, one.facts): one for one in found}.values())


def _shares(goal: Goal, count: int) -> list[sympy.Expr]:
    """Shares that the formula suggests, smallest first: equal ones, and w for each 1/(w delta)."""
    guesses = [sympy.Rational(1, k) for k in range(2, count + 1)]
    for product in subexpressions(goal.written, sympy.Mul):
        if product.has(delta) and not (factor := product * delta).has(delta):
            number = factor.as_coeff_Mul()[0]
            guesses += [1 / number, 2 / number, 1 / factor]
            guesses += [ceiling / factor for _, ceiling in goal.prover.ceilings if not ceiling.is_Add]
    guesses += [
        1 / part.args[0] for part in subexpressions(goal.written, sympy.log) if part.args[0].is_Rational
    ]
    prover, region = goal.prover, goal.region
    allowed = [
        share
        for share in dict.fromkeys([*guesses, *(1 - share for share in guesses)])
        if share != 1 and goal.is_data_free(share) and prover.is_real(share)
        if region.range(share).positive and region.plausible(sympy.S.One, share)
        if prover.holds(share, strict=True) and prover.holds(1 - share)
    ]
    return sorted(allowed, key=lambda share: float(region.values(share).max()))


def by_union_bound(
    goal: Goal, instances_below: Callable[[Goal, sympy.Expr], Iterator[ProvedInstance]]
) -> tuple[list[ProvedCase], Steps] | None:
    """`instances_below(goal, share)` gives the instances at that share which a goal's formula is above."""
    region, cap = goal.region, goal.cap
    cases = [one for one in branches(goal) if not (cap.is_finite and region.range(one.b).low >= cap)]
    formulas = [one.b for one in cases]
    if len(formulas) < 2:
        return None
    shares = _shares(goal, len(formulas))
    candidates: list[list[ProvedInstance]] = []
    for one in cases:
        found = (proved for share in shares for proved in instances_below(one, share))
        candidates.append(list(itertools.islice(found, _MOST_INSTANCES if len(formulas) > 2 else 1)))
        if not candidates[-1]:
            return None
    for chosen in itertools.product(*candidates):
        spend()
        total = sympy.Add(*{instance.event: instance.share for instance, _ in chosen}.values())
        if goal.prover.holds(1 - total):
            text = "At each point b equals one of the following branches, or is at least the largest loss."
            steps = region.step(at_least_capped(goal.b, sympy.Min(*formulas, evaluate=False), cap), text)
            for b, (_, proof) in zip(formulas, chosen, strict=True):
                steps += region.step(IsReal(b), "Take the branch {} for b.", b) + proof
            text = "By the union bound, one or more of these fail with probability at most {}."
            steps += region.step(Relation(total, "<=", 1), text, total * delta)
            return [ProvedCase([instance for instance, _ in chosen], goal)], steps
    return None
