"""Proving a >= b by matching the shapes of the two sides, before any algebra.

It cancels common factors, compares the arguments of a monotone function, takes the branches of a Min or Max,
squares, and pairs off terms or factors. Both sides are real on the region, and in normal form.
"""

import itertools
from collections.abc import Iterator
from typing import TYPE_CHECKING

import sympy

from pacregistry.arithmetic.intervals import Interval
from pacregistry.atoms.klinv import klinv
from pacregistry.inequalities.rewriting import exact_subs, subexpressions
from pacregistry.inequalities.steps import Steps, all_of, first_of, printed_steps
from pacregistry.inequalities.tactics import Method

if TYPE_CHECKING:
    from pacregistry.inequalities.prover import Prover

BRANCHING = (sympy.Min, sympy.Max, sympy.Piecewise)
_INCREASING = (sympy.exp, sympy.log, klinv)


def branch_values(choice: sympy.Expr) -> list[sympy.Expr]:
    """The formulas of which a Min, Max or Piecewise equals one at each point."""
    return [piece.expr for piece in choice.args] if choice.func is sympy.Piecewise else list(choice.args)


def with_each_branch(prover: "Prover", node: sympy.Expr, choice: sympy.Expr) -> list[sympy.Expr] | None:
    """The node with each branch in place of `choice`, if all are real. At each point it equals one."""
    variants = [exact_subs(node, {choice: value}) for value in branch_values(choice)]
    return list(map(prover.region.normal_form, variants)) if prover.is_real(*variants) else None


def increases_with_branch(prover: "Prover", node: sympy.Expr, choice: sympy.Expr) -> bool:
    """Whether the node does not decrease as the value of `choice` grows."""
    low, low_open = min(prover.region.range(value).ends[0] for value in branch_values(choice))
    return prover.increases_with(node, choice, Interval(low, low_open=low_open))


def attempts(prover: "Prover", a: sympy.Expr, b: sympy.Expr) -> Iterator[Steps | None]:
    """Attempts to prove a >= b, the cheapest first."""
    region, (ours, theirs) = prover.region, map(sympy.Mul.make_args, (a, b))

    def explained(reason: str, steps: Steps | None) -> Steps | None:
        if steps and printed_steps(steps):
            return region.inequality_step(a, b, f"{{}}, {reason}.") + steps
        return steps

    common = [factor for factor in ours if factor in theirs and region.range(factor).low >= 0]
    if set(common) - {1, 0}:
        yield prover.prove(*(sympy.Mul(*(f for f in side if f not in common)) for side in (ours, theirs)))
    yield explained("by comparing the arguments of a monotone function", _by_arguments(prover, a, b))
    yield from _by_branches(prover, a, b)
    if not b.has(klinv, *BRANCHING):
        yield prover.without(Method.SMALL_N | Method.ALGEBRA).prove(a - b)
    if _has_square_root(b) and not b.is_number and prover.holds(a):
        # a >= 0 and a^2 >= b^2 give a >= |b|.
        square = sympy.Add(*(u * v for u, v in itertools.product(sympy.Add.make_args(a), repeat=2)))
        yield explained("by squaring both sides", prover.prove(square, b**2))
    yield from _term_by_term(prover, a, b)
    yield from _factor_by_factor(prover, a, b)
    has_roots = any(not power.exp.is_Integer for side in (a, b) for power in subexpressions(side, sympy.Pow))
    if has_roots and _is_positive_product(prover, a) and _is_positive_product(prover, b):
        yield explained("by taking logarithms", prover.prove(sympy.log(a) - sympy.log(b)))
    if not b.has(klinv):
        yield prover.prove(a - b)


def _is_positive_product(prover: "Prover", node: sympy.Expr) -> bool:
    return not node.is_Add and not node.has(klinv, *BRANCHING) and prover.region.range(node).positive


def _has_square_root(node: sympy.Expr) -> bool:
    return any(
        f.is_Pow and f.exp.is_Rational and f.exp.q == 2 and not f.is_number for f in sympy.Mul.make_args(node)
    )


def _by_arguments(prover: "Prover", a: sympy.Expr, b: sympy.Expr) -> Steps | None:
    if a.func is b.func and a.func in _INCREASING:
        return all_of(map(prover.prove, a.args, b.args))
    if a.is_Pow and b.is_Pow and a.exp == b.exp:
        if prover.region.range(a.exp).positive and prover.holds(b.base):
            return prover.prove(a.base, b.base)
        if prover.region.range(-a.exp).positive and prover.region.range(a.base).positive:
            return prover.prove(b.base, a.base)
    return None


def _by_branches(prover: "Prover", a: sympy.Expr, b: sympy.Expr) -> Iterator[Steps | None]:
    """One branch is enough for a Max on the larger side or a Min on the smaller. Otherwise all are needed."""
    for choice in subexpressions(b, sympy.Min):
        if increases_with_branch(prover, b, choice):
            yield first_of(prover.prove(a, exact_subs(b, {choice: value})) for value in choice.args)
    for choice in subexpressions(a, sympy.Max):
        if increases_with_branch(prover, a, choice):
            yield first_of(prover.prove(exact_subs(a, {choice: value}), b) for value in choice.args)
    choices = [
        *subexpressions(a, sympy.Min),
        *subexpressions(b, sympy.Max),
        *subexpressions(a - b, *BRANCHING),
    ]
    if choices and (gaps := with_each_branch(prover, a - b, choices[0])):
        yield all_of(prover.prove(gap, sympy.S.Zero) for gap in gaps)


def _term_by_term(prover: "Prover", a: sympy.Expr, b: sympy.Expr) -> Iterator[Steps | None]:
    if a.is_Add and b != 0:
        for u, v in itertools.product(a.args, sympy.Add.make_args(b)):
            if prover.region.plausible(u, v) and prover.region.plausible(a - u, b - v):
                yield all_of(prover.prove(*pair) for pair in ((u, v), (a - u, b - v)))


def _factor_by_factor(prover: "Prover", a: sympy.Expr, b: sympy.Expr) -> Iterator[Steps | None]:
    """u >= v >= 0 and u' >= v' >= 0 give u u' >= v v'."""
    region, ours, theirs = prover.region, sympy.Mul.make_args(a), sympy.Mul.make_args(b)
    if a.is_Mul and all(region.range(factor).low >= 0 for factor in theirs):
        for u, v in itertools.product(ours, theirs):
            rests = sympy.Mul(*(f for f in ours if f != u)), sympy.Mul(*(f for f in theirs if f != v))
            if not (u.is_number or v.is_number) and region.plausible(u, v) and region.plausible(*rests):
                yield all_of(prover.prove(*pair) for pair in ((u, v), rests))
