"""Proving that one formula is at least another, by matching their shapes before any algebra.

Both formulas must be real on the region.
"""

import itertools
from collections.abc import Iterator

import sympy

from pacregistry.arithmetic.intervals import Interval
from pacregistry.atoms.klinv import klinv
from pacregistry.inequalities.nonnegative import is_real, non_negative, sides
from pacregistry.inequalities.region import Region
from pacregistry.inequalities.rewriting import parts, put
from pacregistry.inequalities.steps import EVIDENT, Steps, at_least, every, explained, first, say
from pacregistry.step_budget import spend

CHOICES = (sympy.Min, sympy.Max, sympy.Piecewise)
_INCREASING = (sympy.exp, sympy.log, klinv)


def no_less(region: Region, larger: sympy.Expr, smaller: sympy.Expr) -> Steps | None:
    larger, smaller = sides(region.tidy(larger) - region.tidy(smaller))
    if smaller == 0 and region.span(larger).low >= 0:
        return EVIDENT
    key = "no less", larger, smaller
    if key not in region.proofs:
        # Marked first, so that no argument can go round in a circle.
        region.proofs[key] = None
        spend(5)
        if region.plausible(larger, smaller):
            region.proofs[key] = first(_attempts(region, larger, smaller))
    return region.proofs[key]


def remainder(region: Region, larger: sympy.Expr, smaller: sympy.Expr) -> Steps | None:
    """The same, as the last part of a proof."""
    shown, claim = no_less(region, larger, smaller), at_least(larger, smaller)
    if shown == EVIDENT:
        return say("It remains to show {}, which holds term by term.", claim)
    return explained(say("It remains to show {}.", claim), shown)


def options(choice: sympy.Expr) -> list[sympy.Expr]:
    """The formulas of which a Min, Max or Piecewise equals one at each point."""
    return [piece.expr for piece in choice.args] if choice.func is sympy.Piecewise else list(choice.args)


def variants(region: Region, node: sympy.Expr, choice: sympy.Expr) -> list[sympy.Expr] | None:
    """The node with each option in place of `choice`, if all are real. At each point it equals one."""
    found = [put(node, {choice: option}) for option in options(choice)]
    return [region.tidy(one) for one in found] if all(is_real(region, one) for one in found) else None


def grows_with(region: Region, node: sympy.Expr, choice: sympy.Expr) -> bool:
    """Whether the node does not decrease as `choice` moves among its options."""
    spans = [region.span(option) for option in options(choice)]
    low, low_open = min(span.ends[0] for span in spans)
    return region.grows(node, choice, Interval(low, low_open=low_open))


def _attempts(region: Region, a: sympy.Expr, b: sympy.Expr) -> Iterator[Steps | None]:
    shared = [f for f in sympy.Mul.make_args(a) if f in sympy.Mul.make_args(b) and region.span(f).low >= 0]
    if set(shared) - {1, 0}:
        yield no_less(
            region, *(sympy.Mul(*(f for f in sympy.Mul.make_args(u) if f not in shared)) for u in (a, b))
        )
    yield explained(say("For {}, compare the arguments.", at_least(a, b)), _same_function(region, a, b))
    yield from _by_choices(region, a, b)
    if not b.has(klinv, *CHOICES):
        yield non_negative(region, a - b, deep=False)
    if _is_root(b) and not b.is_number and non_negative(region, a):
        # a >= 0 and a^2 >= b^2 give a >= |b|.
        terms = sympy.Add.make_args(a)
        square = sympy.Add(*(u * v for u, v in itertools.product(terms, terms)))
        yield explained(say("Square both sides of {}.", at_least(a, b)), no_less(region, square, b**2))
    yield from _term_by_term(region, a, b)
    yield from _factor_by_factor(region, a, b)
    powers = any(not power.exp.is_Integer for side in (a, b) for power in parts(side, sympy.Pow))
    if powers and _is_product_of_powers(region, a) and _is_product_of_powers(region, b):
        reason = say("Take logarithms in {}.", at_least(a, b))
        yield explained(reason, non_negative(region, sympy.log(a) - sympy.log(b)))
    if not b.has(klinv):
        yield non_negative(region, a - b)


def _is_product_of_powers(region: Region, node: sympy.Expr) -> bool:
    return not node.is_Add and not node.has(klinv, *CHOICES) and region.span(node).positive


def _is_root(node: sympy.Expr) -> bool:
    return any(
        f.is_Pow and f.exp.is_Rational and f.exp.q == 2 and not f.is_number for f in sympy.Mul.make_args(node)
    )


def _same_function(region: Region, a: sympy.Expr, b: sympy.Expr) -> Steps | None:
    if a.func is b.func and a.func in _INCREASING:
        return every(no_less(region, u, v) for u, v in zip(a.args, b.args, strict=True))
    if a.is_Pow and b.is_Pow and a.exp == b.exp:
        if region.span(a.exp).positive and non_negative(region, b.base):
            return no_less(region, a.base, b.base)
        if region.span(-a.exp).positive and region.span(a.base).positive:
            return no_less(region, b.base, a.base)
    return None


def _by_choices(region: Region, a: sympy.Expr, b: sympy.Expr) -> Iterator[Steps | None]:
    """One option is enough for a Max on the larger side or a Min on the smaller. Otherwise all are needed."""
    for choice in parts(b, sympy.Min):
        if grows_with(region, b, choice):
            yield first(no_less(region, a, put(b, {choice: option})) for option in choice.args)
    for choice in parts(a, sympy.Max):
        if grows_with(region, a, choice):
            yield first(no_less(region, put(a, {choice: option}), b) for option in choice.args)
    for choice in [*parts(a, sympy.Min), *parts(b, sympy.Max), *parts(a - b, *CHOICES)][:1]:
        if gaps := variants(region, a - b, choice):
            yield every(no_less(region, gap, sympy.S.Zero) for gap in gaps)


def _term_by_term(region: Region, a: sympy.Expr, b: sympy.Expr) -> Iterator[Steps | None]:
    if a.is_Add and b != 0:
        for u, v in itertools.product(a.args, sympy.Add.make_args(b)):
            if region.plausible(u, v) and region.plausible(a - u, b - v):
                yield every(no_less(region, *pair) for pair in ((u, v), (a - u, b - v)))


def _factor_by_factor(region: Region, a: sympy.Expr, b: sympy.Expr) -> Iterator[Steps | None]:
    """u >= v >= 0 and u' >= v' >= 0 give u u' >= v v'."""
    ours, theirs = sympy.Mul.make_args(a), sympy.Mul.make_args(b)
    if a.is_Mul and all(region.span(factor).low >= 0 for factor in theirs):
        for u, v in itertools.product(ours, theirs):
            rests = sympy.Mul(*(f for f in ours if f != u)), sympy.Mul(*(f for f in theirs if f != v))
            if not (u.is_number or v.is_number) and region.plausible(u, v) and region.plausible(*rests):
                yield every(no_less(region, *pair) for pair in ((u, v), rests))
