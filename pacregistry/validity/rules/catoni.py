"""Catoni's function F: it is an upper bound on the kl inverse, and has simple upper bounds of its own.

For C > 0, x in [0, 1] and c >= 0, let

    F(C, x, c) = (1 - exp(-C x - c)) / (1 - exp(-C)).

1. kl(x, p) is the supremum over C > 0 of -C x - log(1 - p (1 - exp(-C))) for p >= x, so klinv(x, c) is the
   infimum of F over C. Any C will do for an upper bound on klinv, even one that depends on x and c.
2. 1 - exp(-u) is concave, so it is under each tangent: at most 1 - s + s log s + s u, for any s > 0. At s = 1
   this gives F <= (C x + c) (1 + 1/(exp(C) - 1)), and exp(C) - 1 is above each partial sum of its series.
3. Let p = min(1, F). Then -log(1 - p (1 - exp(-C))) <= C x + c, and by Hoeffding's lemma the left side is at
   least C p - C^2/8. So min(1, F) <= x + C/8 + c/C. This one holds only with the cap at 1.
4. F is (1 - exp(-C u))/(1 - exp(-C)) at u = x + c/C. That increases with u, is 1 at u = 1, and increases with
   C for u <= 1. So min(1, F) does not decrease if C and c/C both grow.
"""

from collections.abc import Iterator

import sympy

from pacregistry.arithmetic.sizes import is_oversized_exp
from pacregistry.atoms.klinv import klinv
from pacregistry.bounds.building import safe_rewrite
from pacregistry.inequalities.claims import (
    Relation,
    at_least_capped,
)
from pacregistry.inequalities.prover import Prover
from pacregistry.inequalities.rewriting import as_affine, subexpressions
from pacregistry.inequalities.steps import Part, Steps, all_of, first_of
from pacregistry.symbols import d, delta, x
from pacregistry.validity.rules.last_step import compare_with_b

# Order 2 gives the usual 1/(1 - C/2). Order 5 is for formulas that are tighter than that.
_SERIES_ORDERS = (2, 5)


def function(C: sympy.Expr, c: sympy.Expr) -> sympy.Expr:
    """F(C, x, c)."""
    return (1 - sympy.exp(-C * x - c)) / (1 - sympy.exp(-C))


def _can_be_built(C: sympy.Expr, c: sympy.Expr) -> bool:
    """Whether sympy can build F(C, x, c) without working out an enormous power."""
    return not (is_oversized_exp(-C * x - c) or is_oversized_exp(-C))


def _exponents(node: sympy.Expr) -> list[tuple[sympy.Expr, sympy.Expr]]:
    """(C, c) for each exp(-C x - c) in the node."""
    lines = (as_affine(power.args[0], x) for power in subexpressions(node, sympy.exp) if power.has(x))
    return [(-line[0], -line[1]) for line in lines if line and _can_be_built(-line[0], -line[1])]


def arguments(node: sympy.Expr) -> tuple[sympy.Expr, sympy.Expr] | None:
    """(C, c), if the node is exactly F(C, x, c)."""
    return next(((C, c) for C, c in _exponents(node) if _same(node, function(C, c))), None)


def _same(a: sympy.Expr, b: sympy.Expr) -> bool:
    return bool(a == b or (sympy.count_ops(a) < 100 and safe_rewrite(sympy.expand, a - b) == 0))


def slope_in(b: sympy.Expr, part: sympy.Expr) -> sympy.Expr:
    """The factor of `part` in those terms of b that are affine in it."""
    return sympy.Add(*(line[0] for term in sympy.Add.make_args(b) if (line := as_affine(term, part))))


def rates(b: sympy.Expr, c: sympy.Expr) -> list[sympy.Expr]:
    """Guesses at B, where b is about A x + B c."""
    holders = [*(part for part in subexpressions(c, sympy.log) if part.has(d)), d, sympy.log(delta)]
    pairs = ((slope_in(b, part), slope_in(c, part)) for part in holders)
    found = (ours / theirs for ours, theirs in pairs if ours != 0 and theirs != 0)
    return list(dict.fromkeys(rate for rate in found if not rate.has(x, d)))


def temperatures(b: sympy.Expr, c: sympy.Expr) -> list[sympy.Expr]:
    """Guesses at a C for which b is above F(C, x, c), and for which F can be built."""
    A = slope_in(b, x)
    guesses = [C for C, _ in _exponents(b)]
    for B in rates(b, c):
        guesses += [1 / B, sympy.cancel(A / B) if (A / B).is_rational_function() else A / B, A / B]
    return list(dict.fromkeys(C for C in guesses if C != 0 and _can_be_built(C, c)))


def _upper_bounds(
    prover: Prover, b: sympy.Expr, C: sympy.Expr, c: sympy.Expr
) -> Iterator[tuple[sympy.Expr, Steps]]:
    """Formulas that are at least min(1, F), each with the step that says why."""
    region, F = prover.region, function(C, c)
    u, denominator = region.fresh_symbol("u"), 1 - sympy.exp(-C)

    def because(upper: sympy.Expr, reason: str, *parts: Part) -> tuple[sympy.Expr, Steps]:
        claim = at_least_capped(upper, F, sympy.S.One)
        return upper, region.step(claim, reason + " this upper bound is at most {}.", *parts, upper)

    if _exponents(b):
        yield F, ()
    yield because(x + C / 8 + c / C, "By Hoeffding's lemma, the minimum of 1 and")
    tangent = "By the tangent-line inequality {}, for all {},"
    at_zero = Relation(1 - sympy.exp(-u), "<=", u), u
    for order in _SERIES_ORDERS:
        series = sympy.Add(*(C**k / sympy.factorial(k) for k in range(1, order + 1)))
        taylor = Relation(sympy.exp(C, evaluate=False) - 1, ">=", series)
        yield because((C * x + c) * (1 + 1 / series), tangent + " and the Taylor bound {},", *at_zero, taylor)
    yield because((C * x + c) / denominator, tangent, *at_zero)
    for B in rates(b, c):
        if prover.is_real(B) and region.range(B).positive:
            s = B * denominator
            at_slope = Relation(1 - sympy.exp(-u), "<=", 1 - s + s * sympy.log(s) + s * u)
            yield because(B * (C * x + c) + 1 / denominator - B + B * sympy.log(s), tangent, at_slope, u)


def prove_above(prover: Prover, b: sympy.Expr, C: sympy.Expr, c: sympy.Expr) -> Steps | None:
    """A proof that b >= min(1, F(C, x, c))."""
    region, risks = prover.region, prover.region.range(x)
    if not (risks.low >= 0 and risks.high <= 1 and prover.is_real(C, c)):
        return None
    if not (region.plausible(b, function(C, c), sympy.S.One) and prover.holds(C, True) and prover.holds(c)):
        return None
    conditions = region.step([Relation(C, ">", 0), Relation(c, ">=", 0)])
    steps = first_of(
        all_of([reason, compare_with_b(prover, b, upper)])
        for upper, reason in _upper_bounds(prover, b, C, c)
        if region.plausible(b, upper)
    )
    return all_of([conditions, steps or _by_larger_arguments(prover, b, C, c)])


def _by_larger_arguments(prover: Prover, b: sympy.Expr, C: sympy.Expr, c: sympy.Expr) -> Steps | None:
    """Fact 4 of the module docstring, where b is F at other arguments."""
    if not (own := arguments(b)) or not prover.is_real(*own):
        return None
    pairs = [(own[0], C), tuple(safe_rewrite(sympy.expand_mul, u / v) for v, u in (own, (C, c)))]
    if not (steps := all_of(prover.prove(*pair) for pair in pairs)):
        return None
    text = "Capped at 1, this function does not decrease in either argument, so it is enough that {} and {}."
    claims = [Relation(larger, ">=", smaller) for larger, smaller in pairs]
    return (
        prover.region.step([*claims, at_least_capped(b, function(C, c), sympy.S.One)], text, *claims) + steps
    )


def prove_above_kl_inverse(prover: Prover, b: sympy.Expr, c: sympy.Expr) -> Steps | None:
    """A proof that b >= klinv(x, c), which is at most min(1, F) at every C."""
    any_C, any_K = map(prover.region.fresh_symbol, "CK")
    text = "By the variational formula for kl, {} for all {} and {}. With {}, this upper bound is at most {}."
    for C in temperatures(b, c):
        if steps := prove_above(prover, b, C, c):
            general = Relation(klinv(x, any_K), "<=", function(any_C, any_K))
            ranges = Relation(any_C, ">", 0), Relation(any_K, ">=", 0)
            claim = Relation(klinv(x, c), "<=", function(C, c))
            return (
                prover.region.step(claim, text, general, *ranges, Relation(any_C, "=", C), claim.right)
                + steps
            )
    return None
