"""Above the kl inverse: f(x, K) >= klinv(x, K), from the slope of f.

Let f be continuous for x in [0, 1] and K >= 0. Inside that set, let it be smooth and non-decreasing in K,
with f >= x and

    (f - x) df/dK >= f (1 - f).

Take x in (0, 1). Then f > x strictly, since f = x would make that read 0 >= x (1 - x). The K > 0 at which
f < 1 form an interval from 0, and there kl(x, f) - K has slope (f - x) (df/dK) / (f (1 - f)) - 1 >= 0. As K
falls to 0 it is at least -K, so it is never negative. Then kl(x, f) >= K with f > x, which means
f >= klinv(x, K). Where f >= 1 there is nothing to show. Both sides are continuous, so the inequality extends
to x = 0, x = 1 and K = 0.

The conditions are proved for every K > 0, and not only for those that the bound reaches, because the argument
starts at K = 0. It is never run at x = 0, where a formula that is 0 would meet both conditions.
"""

import contextvars
from collections.abc import Iterator
from fractions import Fraction
from functools import cache

import sympy

from pacregistry.arithmetic.intervals import NON_NEGATIVE, POSITIVE, UNIT, Interval
from pacregistry.atoms.kl import kl
from pacregistry.atoms.klinv import klinv
from pacregistry.evaluation.derivatives import derivative
from pacregistry.inequalities.nonnegative import is_real, non_negative, not_real
from pacregistry.inequalities.region import Region
from pacregistry.inequalities.rewriting import parts, put
from pacregistry.inequalities.steps import Steps, at_least, at_most, equal, every, first, say
from pacregistry.inequalities.tactics import complexity_term
from pacregistry.inequalities.tactics.comparison import remainder
from pacregistry.symbols import d, x

_K = sympy.Symbol("K")
_h = _K * (1 - x) / 2
# Shapes that formulas are often built on. They are only candidates: each is proved before it is used.
_SHAPES = (
    x + sympy.sqrt(_K / 2),
    (sympy.sqrt(x + _K / 2) + sympy.sqrt(_K / 2)) ** 2,
    x + _K + sympy.sqrt(2 * x * _K + _K**2),
    x + sympy.sqrt(2 * x * _K) + _K,
    x + sympy.sqrt(2 * x * (1 - x) * _K) + _K,
    (sympy.sqrt(x + _h) + sympy.sqrt(_h)) ** 2,
)
_SMOOTH = (
    sympy.Symbol,
    sympy.Rational,
    sympy.NumberSymbol,
    sympy.Add,
    sympy.Mul,
    sympy.Pow,
    sympy.exp,
    sympy.log,
)


def by_slope(region: Region, f: sympy.Expr, K: sympy.Symbol) -> Steps | None:
    """That f >= klinv(x, K) for all x in [0, 1], K >= 0, and values of the region's other symbols."""
    if any(part.has(x, K) and not isinstance(part, _SMOOTH) for part in parts(f, sympy.Basic)):
        return None
    closed = region.within({x: UNIT, K: NON_NEGATIVE})
    inside = region.within({x: Interval(Fraction(0), Fraction(1)), K: POSITIVE})
    if not closed.plausible(f, klinv(x, K)) or not is_real(closed, f) or not_real(inside, f, K) is not None:
        return None
    tidy = inside.tidy(f)
    slope = derivative(tidy, K)
    if not (
        is_real(inside, slope)
        and non_negative(inside, slope)
        and non_negative(inside, tidy - x)
        and non_negative(inside, (tidy - x) * slope - tidy * (1 - tidy))
    ):
        return None
    name, rise = region.fresh("f"), sympy.Symbol(f"df/d{K}")
    return say(
        "Let {}. It is continuous. For {} and {} inside (0, 1) it exceeds {} and grows with {}, and by "
        "algebra {}. So {} does not decrease in {} while {}, and is never negative. Hence {}.",
        *(equal(name, f), sympy.Gt(K, 0), x, x, K),
        at_least(sympy.Mul(name - x, rise, evaluate=False), name * (1 - name)),
        *(kl(x, name, evaluate=False) - K, K, sympy.Lt(name, 1), at_most(klinv(x, K), name)),
    )


@cache
def _shape_is_above(shape: sympy.Expr) -> Steps | None:
    """Outside any step budget, so that no verdict depends on which proof needed the shape first."""
    return contextvars.Context().run(by_slope, Region({}), shape, _K)


def _traits(node: sympy.Expr) -> tuple[bool, ...]:
    """What tells the shapes apart: whether a root holds x, 1 - x, or a sum of x and the divergence."""
    bases = [power.base for power in parts(node, sympy.Pow) if power.exp.is_Rational and power.exp.q > 1]
    sums = [total.has(d, _K) for base in bases for total in parts(base, sympy.Add) if total.has(x)]
    return any(base.has(x) for base in bases), False in sums, True in sums


def ceilings(
    region: Region, b: sympy.Expr, target: sympy.Expr, cap: sympy.Expr
) -> Iterator[tuple[sympy.Expr, Steps]]:
    """Formulas at least `target`, with a known shape in place of its klinv, that b may be above."""
    for call in parts(target, klinv)[:1]:
        for shape in sorted(_SHAPES, key=lambda shape: _traits(shape) != _traits(b)):
            raised = put(target, {call: put(shape, {x: call.args[0], _K: call.args[1]})})
            fits = region.plausible(b, raised, cap) and region.grows(target, call, NON_NEGATIVE)
            if fits and (shown := _shape_is_above(shape)):
                yield region.tidy(raised), shown


def above_by_own_shape(region: Region, b: sympy.Expr, c: sympy.Expr) -> Steps | None:
    """That b >= klinv(x, c), by reading b itself as f(x, K). klinv grows with its second argument."""
    K = region.fresh("K")

    def attempt(f: sympy.Expr, meanings: list[sympy.Expr]) -> Steps | None:
        if len(meanings) > 1:
            slope = by_slope(region, f, K)
            return slope and every([slope, remainder(region, b, put(f, {K: c}))])
        [meaning] = meanings
        if not (
            region.plausible(meaning, c) and is_real(region, meaning) and (slope := by_slope(region, f, K))
        ):
            return None
        named = say("The bound is f at {}.", equal(K, meaning))
        return every([slope, named, remainder(region, meaning, c)])

    return first(attempt(*reading) for reading in complexity_term.readings(b, K))
