"""Using the condition under which a branch of a Piecewise is in force.

A comparison of a symbol with a number narrows the region. One that can be solved for d, or for x, gives it a
limit. Where d <= U, a target that does not decrease in d is at most its value at U. Where d >= L, a branch
that does not decrease in d is at least its value at L.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from fractions import Fraction

import sympy

from pacregistry.arithmetic.intervals import Interval
from pacregistry.bounds.building import safe_rewrite
from pacregistry.evaluation.forms import TARGET, solve_for_divergence
from pacregistry.inequalities.prover import Prover
from pacregistry.inequalities.rewriting import as_affine, exact_subs
from pacregistry.symbols import d, n, x

_COMPARISONS = sympy.Le | sympy.Lt | sympy.Ge | sympy.Gt


def in_force(choice: sympy.Expr) -> list[tuple[sympy.Basic, ...]]:
    """For each branch of a Piecewise, Min or Max, comparisons that hold wherever it is taken."""
    if choice.func is not sympy.Piecewise:
        return [()] * len(choice.args)
    tests = [piece.cond for piece in choice.args]
    known = ([test, *(_negation(earlier) for earlier in tests[:index])] for index, test in enumerate(tests))
    return [tuple(fact for fact in facts if isinstance(fact, _COMPARISONS)) for facts in known]


def _negation(test: sympy.Basic) -> sympy.Basic:
    if not isinstance(test, _COMPARISONS):
        return sympy.true
    return (sympy.Le if test.rel_op in "<>" else sympy.Lt)(test.gts, test.lts, evaluate=False)


def narrowed(prover: Prover, facts: Sequence[sympy.Basic]) -> Prover:
    """A prover whose region holds every point where the facts do."""
    for fact in facts:
        low, high = fact.lts, fact.gts
        if high == n and low.is_Rational:
            first = math.floor(low) + 1 if fact.rel_op in "<>" else math.ceil(low)
            symbol, side = n, Interval.between(first, sympy.oo)
        elif high.is_Symbol and low.is_Rational:
            symbol, side = high, Interval.between(low, sympy.oo)
        elif low.is_Symbol and high.is_Rational:
            symbol, side = low, Interval.between(-sympy.oo, high)
        else:
            continue
        side = side.intersection(prover.box[symbol])
        # The tactics need an interval with an interior, and a wider region is always sound.
        prover = prover.within({symbol: side}) if side.low < side.high else prover
    return prover


def limits(prover: Prover, facts: Sequence[sympy.Basic]) -> Iterator[tuple[sympy.Symbol, int, sympy.Expr]]:
    """(d, 1, U) for each d <= U that a fact gives, and (d, -1, L) for each d >= L. Likewise for x."""
    for fact, symbol in itertools.product(facts, (d, x)):
        gap = prover.region.normal_form(fact.lts - fact.gts)
        if (line := as_affine(gap, symbol)) and (side := prover.sign(line[0], strict=True)):
            limit = safe_rewrite(sympy.expand_mul, -line[1] / line[0])
            # Below the symbol's range, a formula need not be monotone.
            if side == 1 or _is_in_range(prover, symbol, limit):
                yield symbol, side, limit
        elif symbol == d and not line and (root := solve_for_divergence(gap)) is not None:
            # The gap is one-to-one in d, so if it does not decrease, it is positive beyond its root.
            limit = safe_rewrite(sympy.powdenest, exact_subs(root, {TARGET: sympy.S.Zero}))
            if _is_in_range(prover, d, limit) and at_limit(prover, gap, d, limit) is not None:
                yield d, 1, limit


def _is_in_range(prover: Prover, symbol: sympy.Symbol, value: sympy.Expr) -> bool:
    """Whether the value is at least the lower end of the symbol's range."""
    low = prover.box[symbol].low
    return isinstance(low, Fraction) and prover.is_real(value) and prover.holds(value - sympy.Rational(low))


def at_limit(
    prover: Prover, formula: sympy.Expr, symbol: sympy.Symbol, limit: sympy.Expr
) -> sympy.Expr | None:
    """The formula at the limit, if that is real and the formula does not decrease in the symbol."""
    value, side = exact_subs(formula, {symbol: limit}), prover.box[symbol]
    from_lowest = Interval(side.low, low_open=side.low_open)
    if formula.has(symbol) and prover.is_real(value) and prover.increases_with(formula, symbol, from_lowest):
        return prover.region.normal_form(value)
    return None
