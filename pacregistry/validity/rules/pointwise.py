"""Proving b >= min(cap, target) at every point, by whichever rule fits the form of the target.

A Min, Max or Piecewise equals one of its branches at each point. So b is above the target if each of its
branches is, and delta is not split, since the target is the same. A Piecewise's branch needs to be so only
where it is in force, which `facts` uses. For a Max that b increases with, one branch is enough. The target
may first be raised, by a premise's ceiling on its moment.

In the steps, "this upper bound" is the formula that the previous step arrived at.
"""

from collections.abc import Iterator, Sequence

import sympy

from pacregistry.atoms.klinv import klinv
from pacregistry.inequalities.claims import IsMonotone, IsReal, Relation, at_least_capped
from pacregistry.inequalities.prover import Prover
from pacregistry.inequalities.rewriting import subexpressions
from pacregistry.inequalities.steps import Steps, all_of, first_of
from pacregistry.inequalities.tactics import Method, ceilings
from pacregistry.inequalities.tactics.comparison import BRANCHING, increases_with_branch, with_each_branch
from pacregistry.symbols import d, x
from pacregistry.validity.rules import catoni, facts, kl_slope
from pacregistry.validity.rules.last_step import compare_with_b


def prove_above(prover: Prover, b: sympy.Expr, target: sympy.Expr, cap: sympy.Expr) -> Steps | None:
    """A proof that b >= min(cap, target). Both formulas must be real on the region, and in normal form."""
    if prover.region.plausible(b, target, cap) and (steps := first_of(_attempts(prover, b, target, cap))):
        return steps + prover.region.step(at_least_capped(b, target, cap))
    return None


def prove_above_where(
    prover: Prover, b: sympy.Expr, target: sympy.Expr, cap: sympy.Expr, known: Sequence[sympy.Basic]
) -> Steps | None:
    """`prove_above`, for the points at which the `known` comparisons hold."""
    if (steps := prove_above(prover, b, target, cap)) or not known:
        return steps
    inner = facts.narrowed(prover, known)
    where = inner.region.step(
        IsReal(b), f"This is needed only where {' and '.join(['{}'] * len(known))}.", *known
    )
    if inner.region is not prover.region and (steps := prove_above(inner, b, target, cap)):
        return where + steps
    for symbol, side, limit in facts.limits(inner, known):
        monotone, subject = (target, "this upper bound is at most") if side == 1 else (b, "b is at least")
        if (value := facts.at_limit(inner, monotone, symbol, limit)) is None:
            continue
        if (
            steps := prove_above(inner, b, value, cap)
            if side == 1
            else prove_above(inner, value, target, cap)
        ):
            text = f"There {{}}, so {subject} {{}}, since it does not decrease in {{}}."
            parts = Relation(symbol, "<=" if side == 1 else ">=", limit), value, symbol
            return where + inner.region.step(IsMonotone(monotone, symbol, 1), text, *parts) + steps
    return None


def data_branches(b: sympy.Expr) -> list[sympy.Expr]:
    """Each Min, Max and Piecewise that holds the risk or the divergence, outermost first."""
    return [choice for choice in subexpressions(b, *BRANCHING) if choice.has(x, d)]


def _attempts(prover: Prover, b: sympy.Expr, target: sympy.Expr, cap: sympy.Expr) -> Iterator[Steps | None]:
    region, has_algebra = prover.region, Method.ALGEBRA in prover.methods
    if b == target:
        yield compare_with_b(prover, b, target)
    if cap.is_finite and region.plausible(b, cap) and (steps := prover.prove(b, cap)):
        yield region.step(Relation(b, ">=", cap), "b is at least {}, and no risk is above that.", cap) + steps
    if not ceilings.apply_to(prover, b):
        for lower, citation in ceilings.lower_bounds(prover, -target):
            upper = region.normal_form(-lower)
            raised = region.step(Relation(target, "<=", upper), "So this upper bound is at most {}.", upper)
            yield all_of([citation, raised, prove_above(prover, b, upper, cap)])
    if b.has(klinv):
        yield compare_with_b(prover, b, target)
    for choice in data_branches(b)[:1]:
        yield _by_branches(prover, b, choice, target, cap)
    if cap <= 1 and (arguments := catoni.arguments(target)):
        yield catoni.prove_above(prover, b, *arguments)
        return
    is_kl_inverse = target.func is klinv and target.args[0] == x
    if is_kl_inverse:
        yield catoni.prove_above_kl_inverse(prover, b, target.args[1])
    if is_kl_inverse and has_algebra:
        # A known relaxation that the quick tactics could not match is costly to compare with.
        yield kl_slope.prove_above_kl_inverse(prover, b, target.args[1])
    for upper, reason in kl_slope.relaxations(prover, b, target, cap):
        yield all_of([reason, compare_with_b(prover, b, upper)])
    if is_kl_inverse and not has_algebra:
        yield kl_slope.prove_above_kl_inverse(prover, b, target.args[1])
    if not is_kl_inverse and not b.has(klinv):
        yield compare_with_b(prover, b, target)
    if target.func is sympy.Min:
        for part in target.args:
            weakened = region.step(Relation(target, "<=", part), "This upper bound is at most {}.", part)
            yield all_of([weakened, prove_above(prover, b, part, cap)])


def _by_branches(
    prover: Prover, b: sympy.Expr, choice: sympy.Expr, target: sympy.Expr, cap: sympy.Expr
) -> Steps | None:
    region, branches = prover.region, with_each_branch(prover, b, choice)
    if branches is None:
        return None
    if choice.func is sympy.Max and increases_with_branch(prover, b, choice):
        for branch in branches:
            if steps := prove_above(prover, branch, target, cap):
                text = "b is at least {}, so it is enough to take that for b."
                return region.step(Relation(b, ">=", branch), text, branch) + steps
    taken = (region.step(IsReal(u), "Take the branch {} for b.", u) for u in branches)
    proofs = (
        prove_above_where(prover, u, target, cap, known)
        for u, known in zip(branches, facts.in_force(choice), strict=True)
    )
    return all_of(map(all_of, zip(taken, proofs, strict=True)))
