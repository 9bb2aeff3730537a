"""Removing one generator v from a polynomial p, which leaves the signs of simpler polynomials.

- With a lower bound l on v, p = p(l) + (v - l) q, where q has a lower degree in v. Likewise with an upper
  bound h, and h - v.
- With both, p is a combination of the products (v - l)^k (h - v)^(m - k), which is Bernstein's form.
- A quadratic with a positive leading coefficient is non-negative if its discriminant is not positive.
"""

import itertools
import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from pacregistry.step_budget import spend
from pacregistry.validity.coq.reals import signs
from pacregistry.validity.coq.reals.certificates import SignCertificate
from pacregistry.validity.coq.reals.estimates import Estimate
from pacregistry.validity.coq.reals.polynomials import RING, Polynomial, Ratio, coefficients, occurring
from pacregistry.validity.coq.reals.samples import FUNCTIONS
from pacregistry.validity.coq.terms import Term

if TYPE_CHECKING:
    from pacregistry.validity.coq.reals.context import Context

# Bernstein's form is tried with this many of the likeliest bounds on each side.
_MOST_PAIRED = 2
_RATIONAL = (Term("ln", 1), Term("exp", 0))


def by_estimates(
    context: "Context", p: Polynomial, strict: bool, index: int, candidates: Iterable[Estimate]
) -> Iterator[SignCertificate | None]:
    samples, terms = context.samples, context.generators.terms
    present = {part for k in occurring(p) for part in terms[k].parts()}
    is_varying = bool(context.variables_in(terms[index]))
    usable: dict[int, list[Estimate]] = {1: [], -1: []}
    for estimate in candidates:
        spend()
        bound = estimate.bound
        calls = [part for part in bound.parts() if part not in present and part.head in FUNCTIONS]
        is_detour = any(context.variables_in(u) if is_varying else u not in _RATIONAL for u in calls)
        if is_detour and not context.effort.detours:
            continue
        for side, (low, high) in ((1, (bound, terms[index])), (-1, (terms[index], bound))):
            # The library has a weak inequality before its strict twin, which only a strict goal needs.
            is_new = strict or all(bound != earlier.bound for earlier in usable[side])
            if (
                is_new
                and samples.is_ordered(low, high)
                and samples.is_plausible(p, context.generators, {index: samples.values(bound)})
            ):
                usable[side].append(estimate)
                attempt = partial(_from_one_side, context, p, strict, index, estimate, side)
                yield context.detour(attempt) if is_detour else attempt()
    for lower, upper in itertools.product(usable[1][:_MOST_PAIRED], usable[-1][:_MOST_PAIRED]):
        attempt = partial(_from_both_sides, context, p, strict, index, lower, upper)
        yield context.detour(attempt) if lower.lemma or upper.lemma else attempt()


def _from_one_side(
    context: "Context", p: Polynomial, strict: bool, index: int, estimate: Estimate, side: int
) -> SignCertificate | None:
    with suppress(signs.NotDefined):
        bound = context.normal(estimate.bound).ratio
        at_bound = Ratio.of(0)
        for c in reversed(coefficients(p, index)):
            at_bound = at_bound * bound + Ratio.of(c)
        distance = Ratio.of(side) * (Ratio.of(RING.gen(index)) - bound)
        if index not in occurring(bound.top * bound.bottom):
            products = [[at_bound], [(Ratio.of(p) - at_bound) / distance, distance]]
            return _with_estimates(context, products, strict, [estimate])
    return None


def _from_both_sides(
    context: "Context", p: Polynomial, strict: bool, index: int, lower: Estimate, upper: Estimate
) -> SignCertificate | None:
    with suppress(signs.NotDefined):
        v, low, high = (
            Ratio.of(RING.gen(index)),
            context.normal(lower.bound).ratio,
            context.normal(upper.bound).ratio,
        )
        signs.nonzero(context, (high - low).top)
        above, below = (v - low) / (high - low), (high - v) / (high - low)
        weights = _bernstein([Ratio.of(c) for c in coefficients(p, index)], low, high)
        products = [[c, *[above] * k, *[below] * (len(weights) - 1 - k)] for k, c in enumerate(weights)]
        return _with_estimates(context, products, strict, [lower, upper])
    return None


def _bernstein(powers: list[Ratio], low: Ratio, high: Ratio) -> list[Ratio]:
    """The coefficients in s of (1 + s)^m p((low + high s)/(1 + s)), where p has the degree m."""
    degree = len(powers) - 1
    total = [Ratio.of(0)] * (degree + 1)
    for j, c in enumerate(powers):
        for i, k in itertools.product(range(j + 1), range(degree - j + 1)):
            total[i + k] += (
                Ratio.of(math.comb(j, i) * math.comb(degree - j, k)) * c * low ** (j - i) * high**i
            )
    return total


def _with_estimates(
    context: "Context", products: list[list[Ratio]], strict: bool, used: list[Estimate]
) -> SignCertificate | None:
    """The first factor of each product is its coefficient. The estimates give the signs of the others."""
    if all(context.samples.is_plausible_ratio(factors[0], context.generators) for factors in products):
        return signs.of_sum(context, products, strict) if all(e.prove(context) for e in used) else None
    return None


def by_discriminant(context: "Context", p: Polynomial, strict: bool, index: int) -> SignCertificate | None:
    """4 a (a v^2 + b v + c) = (2 a v + b)^2 + 4 a c - b^2."""
    if len(powers := coefficients(p, index)) != 3:
        return None
    c, b, a = powers
    if not context.samples.is_plausible(4 * a * c - b**2, context.generators):
        return None
    leading = signs.of_polynomial(context, 4 * a, strict=True)
    if not (leading and (rest := signs.of_polynomial(context, 4 * a * c - b**2, strict))):
        return None
    return (
        SignCertificate.of_square(context.generators.expanded(2 * a * RING.gen(index) + b)) + rest
    ) * leading.inverse()
