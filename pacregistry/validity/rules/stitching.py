"""Stitching: a temperature may be chosen on the data from a geometric grid, if delta is split over the grid.

Take a premise that is Catoni's function F(C, x, c) with a fixed C. Use it at delta/k for each of m <= k
temperatures in ratio r > 1, which are set before the data. Write c for its argument at delta/k. By the union
bound and Hoeffding's lemma, the true risk is at most x + C/8 + c/C at every C of the grid.

1. Take the grid 4 r^(-j - 1/2), j < m. If c >= 2 r^(-2m) and c <= 2, the best C, sqrt(8 c), is within a
   factor sqrt(r) of a grid point. That gives x + (1 + r)/(2 sqrt(r)) sqrt(c/2), which is above 1 if c > 2.
   Any larger number may stand for c, so the formula's own constants can help to meet the lower limit.
2. Take the grid low r^j, j < m. Any C in [low, low r^m] has a grid point in [C/r, C]. That gives
   x + C/8 + r c/C, even for a C that depends on the data.

k may be any real number from 1 up that is known before the data. m is its whole part.
"""

import itertools
from collections.abc import Iterator
from fractions import Fraction

import sympy

from pacregistry.arithmetic.sizes import logarithms_explode
from pacregistry.bounds.bound import Bound
from pacregistry.inequalities.nonnegative import is_real, non_negative, positive
from pacregistry.inequalities.rewriting import parts, put
from pacregistry.inequalities.steps import EVIDENT, Steps, at_least, every, say
from pacregistry.inequalities.tactics import complexity_term
from pacregistry.inequalities.tactics.comparison import no_less
from pacregistry.symbols import d, delta, n, x
from pacregistry.validity.claim import Claim
from pacregistry.validity.rules import catoni
from pacregistry.validity.rules.domination import Instance, applies

_RATIOS = (sympy.S(4), sympy.E, sympy.S(2), sympy.Rational(3, 2), sympy.Rational(11, 10))
_GRID = "Use {} at {} for each of the {} temperatures {}, j = 0, 1, ..., with Hoeffding's lemma."
_j = sympy.Symbol("j")


def _argument(claim: Claim, premise: Bound) -> sympy.Expr | None:
    """c, if the premise is F(C, x, c) for the claim's divergence, with C fixed and free over (0, oo)."""
    if len(premise.parameters) != 1 or premise.settings or claim.cap > 1 or not applies(claim, premise):
        return None
    [parameter], (C, c) = premise.parameters, catoni.arguments(premise.b) or (None, None)
    free = (parameter.kind, parameter.low, parameter.high) == ("fixed", 0, sympy.oo)
    same = premise.D == claim.D and premise.D.free_symbols.isdisjoint({delta, parameter.symbol})
    return c if free and same and parameter.symbol == C and not sympy.Tuple(c).has(C) else None


def _counts(claim: Claim) -> list[sympy.Expr]:
    """Guesses at k, from k/delta or log(k) in the formula."""
    guesses = [product * delta for product in parts(claim.written, sympy.Mul) if product.has(delta)]
    guesses += [logarithm.args[0] for logarithm in parts(claim.written, sympy.log)]
    return [
        k
        for k in dict.fromkeys(guesses)
        if k.has(n) and not k.has(delta) and claim.before_data(k) and not logarithms_explode(k)
        if is_real(claim.region, k) and non_negative(claim.region, k - 1)
    ]


def _is_whole(node: sympy.Expr) -> bool:
    if node.is_Add or node.is_Mul or node.func in (sympy.Min, sympy.Max):
        return all(map(_is_whole, node.args))
    return bool(node.is_Integer or node == n or node.func in (sympy.floor, sympy.ceiling))


def instances(claim: Claim, premise: Bound) -> Iterator[tuple[Instance, Steps]]:
    """Bounds that follow from the premise and that the claim's formula may be above, each with its proof."""
    region, argument = claim.region, _argument(claim, premise)
    for k in _counts(claim) if argument is not None else []:
        c, m = put(argument, {delta: delta / k}), k if _is_whole(k) else sympy.floor(k, evaluate=False)
        if not (is_real(region, c) and non_negative(region, c)):
            continue
        ratios = [r for r in (*claim.fixed, *(1 + value for value in claim.fixed)) if positive(region, r - 1)]
        for way, r in itertools.product((_linear, _square_root), [*ratios, *_RATIOS]):
            for target, grid, covered in way(claim, region.tidy(c), m, r):
                instance = Instance(premise, {}, sympy.S.One, region.tidy(target), (), EVIDENT)
                yield instance, say(_GRID, premise.spec, delta / k, m, grid) + covered


def _square_root(
    claim: Claim, c: sympy.Expr, m: sympy.Expr, r: sympy.Expr
) -> Iterator[tuple[sympy.Expr, sympy.Expr, Steps]]:
    region = claim.region
    own = (meanings[0] for _, meanings in complexity_term.readings(claim.b, region.fresh("K")))
    for larger in dict.fromkeys([c, *(region.tidy(meaning) for meaning in own if is_real(region, meaning))]):
        target = x + (1 + r) / (2 * sympy.sqrt(r)) * sympy.sqrt(larger / 2)
        least = put(larger, {d: sympy.S.Zero, sympy.log(delta): sympy.S.Zero})
        if not (
            region.plausible(claim.b, target, claim.cap)
            and is_real(region, least)
            and positive(region, least)
            and (raised := no_less(region, larger, c))
        ):
            continue
        if larger != c:
            raised = say("Raise {} to {}.", c, larger) + raised
        reaches = say("The grid reaches the best temperature, since {}.", at_least(least, 2 * r ** (-2 * m)))
        enough = non_negative(region, sympy.log(least / 2) + 2 * m * sympy.log(r))
        if shown := every([raised, reaches, enough, no_less(region, larger, least)]):
            yield target, 4 * r ** (-_j - sympy.S.Half), shown


def _linear(
    claim: Claim, c: sympy.Expr, m: sympy.Expr, r: sympy.Expr
) -> Iterator[tuple[sympy.Expr, sympy.Expr, Steps]]:
    region = claim.region
    for B in catoni.rates(claim.b, c):
        C = r / B
        moving = list(C.free_symbols & claim.data)
        target = x + C / 8 + B * c
        if len(moving) != 1 or not (is_real(region, C) and region.plausible(claim.b, target, claim.cap)):
            continue
        ends = [end for end, _ in region.box[moving[0]].ends if isinstance(end, Fraction)]
        limits = [put(C, {moving[0]: sympy.Rational(end)}) for end in ends]
        for low, high in itertools.permutations(limits, 2):
            if is_real(region, low) and is_real(region, high) and positive(region, low):
                inside = every(no_less(region, *pair) for pair in ((C, low), (high, C)))
                spanned = inside and non_negative(region, m * sympy.log(r) - sympy.log(high / low))
                if spanned:
                    within = say("One of them is below {} by a factor of at most {}.", C, r)
                    yield target, low * r**_j, within + spanned
