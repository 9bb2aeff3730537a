"""The slope criterion: f(x, K) >= klinv(x, K), from the slope of f in the complexity term K.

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
from pacregistry.inequalities.claims import (
    Relation,
)
from pacregistry.inequalities.prover import Prover
from pacregistry.inequalities.region import Region
from pacregistry.inequalities.rewriting import exact_subs, subexpressions
from pacregistry.inequalities.steps import Steps, all_of, first_of
from pacregistry.inequalities.tactics import complexity_term
from pacregistry.symbols import d, x
from pacregistry.validity.rules.last_step import compare_with_b

_K = sympy.Symbol("K")
_h = _K * (1 - x) / 2
_PINSKER = x + sympy.sqrt(_K / 2)
_REFINED_PINSKER = x + _K + sympy.sqrt(2 * x * _K + _K**2)
# These two invert kl(x, p) >= 2 (p - x)^2 and kl(x, p) >= (p - x)^2/(2 p).
_NAMES = {_PINSKER: "Pinsker's inequality", _REFINED_PINSKER: "the refined Pinsker inequality"}
# Relaxations of klinv(x, K) that formulas are often built on. Each is proved before it is used.
_RELAXATIONS = (
    _PINSKER,
    (sympy.sqrt(x + _K / 2) + sympy.sqrt(_K / 2)) ** 2,
    _REFINED_PINSKER,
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


def by_slope(prover: Prover, f: sympy.Expr, K: sympy.Symbol) -> Steps | None:
    """A proof that f >= klinv(x, K) for all x in [0, 1], K >= 0, and values of the region's other symbols."""
    if any(part.has(x, K) and not isinstance(part, _SMOOTH) for part in subexpressions(f, sympy.Basic)):
        return None
    closed = prover.within({x: UNIT, K: NON_NEGATIVE})
    inside = prover.within({x: Interval(Fraction(0), Fraction(1)), K: POSITIVE})
    if not (closed.region.plausible(f, klinv(x, K)) and closed.is_real(f)):
        return None
    if inside.why_not_real(f, smooth_in=K) is not None:
        return None
    normal = inside.region.normal_form(f)
    slope = derivative(normal, K)
    conditions = [slope, normal - x, (normal - x) * slope - normal * (1 - normal)]
    if not (inside.is_real(slope) and all(map(inside.holds, conditions))):
        return None
    return inside.region.step([Relation(u, ">=", 0) for u in conditions]) + _conclusion(closed.region, f, K)


def _conclusion(region: Region, f: sympy.Expr, K: sympy.Symbol) -> Steps:
    """The step that klinv(x, K) <= f: by the inequality's name if it has one, or else with the argument."""
    claim, ranges = Relation(klinv(x, K), "<=", f), (x, Relation(K, ">=", 0))
    for relaxation, name in _NAMES.items():
        if region.same_values(f, exact_subs(relaxation, {_K: K})):
            return region.step(claim, f"By {name}, {{}} for all {{}} in [0, 1] and {{}}.", claim, *ranges)
    symbol = region.fresh_symbol("f")
    slope = sympy.Derivative(symbol, K, evaluate=False)
    return region.step(
        claim,
        "Let {}, for all {} in [0, 1] and {}. It is continuous. Inside that set it is at least {}, does not "
        "decrease in {}, and by algebra meets the slope criterion {}. So {} does not decrease in {} "
        "while {}, and is non-negative. Hence {}.",
        *(Relation(symbol, "=", f), *ranges, x, K),
        Relation(sympy.Mul(symbol - x, slope, evaluate=False), ">=", symbol * (1 - symbol)),
        *(
            kl(x, symbol, evaluate=False) - K,
            K,
            Relation(symbol, "<", 1),
            Relation(klinv(x, K), "<=", symbol),
        ),
    )


@cache
def _proof_of_relaxation(relaxation: sympy.Expr, K: sympy.Symbol) -> Steps | None:
    """This runs outside any step budget, so that no verdict depends on which proof needed it first."""
    return contextvars.Context().run(by_slope, Prover(Region({})), exact_subs(relaxation, {_K: K}), K)


def _features(node: sympy.Expr) -> tuple[bool, ...]:
    """What tells the relaxations apart: whether a root holds x, 1 - x, or a sum of x and the divergence."""
    bases = [u.base for u in subexpressions(node, sympy.Pow) if u.exp.is_Rational and u.exp.q > 1]
    sums = [total.has(d, _K) for base in bases for total in subexpressions(base, sympy.Add) if total.has(x)]
    return any(base.has(x) for base in bases), False in sums, True in sums


def relaxations(
    prover: Prover, b: sympy.Expr, target: sympy.Expr, cap: sympy.Expr
) -> Iterator[tuple[sympy.Expr, Steps]]:
    """Upper bounds on `target`, with a known relaxation in place of its klinv, that b may be above."""
    region = prover.region
    for call in subexpressions(target, klinv)[:1]:
        for f in sorted(_RELAXATIONS, key=lambda f: _features(f) != _features(b)):
            upper = exact_subs(target, {call: exact_subs(f, {x: call.args[0], _K: call.args[1]})})
            fits = region.plausible(b, upper, cap) and prover.increases_with(target, call, NON_NEGATIVE)
            if fits and (steps := _proof_of_relaxation(f, region.fresh_symbol("K"))):
                claim = Relation(target, "<=", upper)
                steps += region.step(claim, "So this upper bound is at most {}.", upper)
                yield region.normal_form(upper), steps


def prove_above_kl_inverse(prover: Prover, b: sympy.Expr, c: sympy.Expr) -> Steps | None:
    """A proof that b >= klinv(x, c), by applying the criterion to b itself, written as f(x, K)."""
    region, K = prover.region, prover.region.fresh_symbol("K")

    def attempt(f: sympy.Expr, terms: list[sympy.Expr]) -> Steps | None:
        if len(terms) > 1:
            if not (criterion := by_slope(prover, f, K)):
                return None
            upper = exact_subs(f, {K: c})
            raised = region.step(
                Relation(klinv(x, c), "<=", upper), "So this upper bound is at most {}.", upper
            )
            return all_of([criterion, raised, compare_with_b(prover, b, upper)])
        [term] = terms
        if not (region.plausible(term, c) and prover.is_real(term) and (criterion := by_slope(prover, f, K))):
            return None
        text = "b is the right side at {}."
        named = region.step(Relation(b, ">=", klinv(x, term)), text, Relation(K, "=", term))
        remains = region.inequality_step(term, c, "It is enough that {}, since klinv increases with {}.", K)
        return all_of([criterion, named, remains, prover.prove(term, c)])

    return first_of(attempt(*parts) for parts in complexity_term.decompositions(b, K))
