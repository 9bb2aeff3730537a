"""The sign of a polynomial whose generators stand for functions of the variables.

A product is taken factor by factor. For an irreducible polynomial the rules of `elimination` and `reductions`
are tried in turn, but only if it is non-negative at the sample points.
"""

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import TYPE_CHECKING

from pacregistry.step_budget import spend
from pacregistry.validity.coq.reals.certificates import SignCertificate
from pacregistry.validity.coq.reals.polynomials import Polynomial, Ratio, factorisation, primitive

if TYPE_CHECKING:
    from pacregistry.validity.coq.reals.context import Context

# Each level removes a generator or a root. The deepest proof of the catalogue has 12.
_MOST_LEVELS = 20
# Of the catalogue's proofs, none takes more than two.
_MOST_DETOURS = 4


@dataclass(frozen=True)
class SearchEffort:
    """What the search for a sign may still do.

    Attributes:
        detours: How many more steps on this path may bring in a new function call, and so need not simplify
            anything. None outside a search.
        open_goals: The signs whose proof is under way.
        by_sizes: Whether small n may be taken one at a time.
    """

    detours: int | None = None
    open_goals: tuple[tuple[str, bool], ...] = ()
    by_sizes: bool = True


class NotDefined(Exception):
    """A denominator was not proved to be non-zero."""


def orientation(context: "Context", p: Polynomial) -> int:
    """The sign that p is known to have, or else seems to have. It is 1 if there is none."""
    known = [sign for sign in (1, -1) if str(primitive(p * sign)[1]) in context.signs]
    seeming = (sign for sign in (1, -1) if context.samples.is_plausible(p * sign, context.generators))
    return known[0] if known else next(seeming, 1)


def nonzero(context: "Context", p: Polynomial) -> tuple[SignCertificate, int]:
    """The sign s of p, and a certificate of 0 < s p that names the sign of each factor."""
    if not p.is_zero() and (found := _by_factors(context, p, strict=True)):
        return found
    raise NotDefined


def of_ratio(context: "Context", ratio: Ratio, strict: bool = False) -> SignCertificate | None:
    """A certificate that the ratio is non-negative, or positive if `strict`."""
    bottom, sign = nonzero(context, ratio.bottom)
    top = of_polynomial(context, ratio.top * sign, strict)
    return top if top is None or ratio.bottom.is_one() else top * bottom.inverse()


def of_polynomial(context: "Context", p: Polynomial, strict: bool = False) -> SignCertificate | None:
    if (value := Ratio.of(p).value) is not None:
        return SignCertificate.of_number(value) if value > 0 or (value == 0 and not strict) else None
    content, whole = primitive(p)
    certificate = _known(context, whole, strict)
    if not certificate and context.samples.is_plausible(p, context.generators):
        if (product := _by_factors(context, p, strict)) and product[1] == 1:
            return product[0]
        certificate = _by_rules(context, whole, strict)
    return certificate and (certificate if content == 1 else SignCertificate.of_number(content) * certificate)


def of_sum(context: "Context", products: Sequence[Sequence[Ratio]], strict: bool) -> SignCertificate | None:
    """A certificate for a sum of products, each of whose factors is non-negative."""
    products = [factors for factors in products if not any(factor.top.is_zero() for factor in factors)]
    if not all(
        context.samples.is_plausible_ratio(u, context.generators) for factors in products for u in factors
    ):
        return None
    terms = []
    for factors in products:
        if not (term := _of_product(context, factors, strict=False)):
            return None
        terms.append(term)
    if strict and not any(term.strict for term in terms):
        positive = ((k, _of_product(context, factors, strict=True)) for k, factors in enumerate(products))
        index, term = next((pair for pair in positive if pair[1]), (0, None))
        if not term:
            return None
        terms[index] = term
    return reduce(operator.add, terms) if terms else None


def _of_product(context: "Context", factors: Sequence[Ratio], strict: bool) -> SignCertificate | None:
    certificates = []
    for factor in factors:
        if not (certificate := of_ratio(context, factor, strict)):
            return None
        certificates.append(certificate)
    product: SignCertificate = reduce(operator.mul, certificates)
    return product


def _known(context: "Context", p: Polynomial, strict: bool) -> SignCertificate | None:
    certificate = SignCertificate.of_fact(fact) if (fact := context.signs.get(str(p))) else None
    return certificate if certificate and (certificate.strict or not strict) else None


def _by_factors(context: "Context", p: Polynomial, strict: bool) -> tuple[SignCertificate, int] | None:
    """The sign s of p, and a certificate for s p."""
    content, pairs = factorisation(p)
    sign, parts = (1 if content > 0 else -1), []
    for f, k in pairs:
        if k % 2 == 0 and not strict:
            parts.append(SignCertificate.of_square(context.generators.expanded(f) ** (k // 2)))
            continue
        side = orientation(context, f)
        if not (part := _known(context, f * side, strict) or _by_rules(context, f * side, strict)):
            return None
        sign, parts = sign * side**k, [*parts, part**k]
    if abs(content) != 1 or not parts:
        parts.append(SignCertificate.of_number(abs(content)))
    return reduce(operator.mul, parts), sign


def _by_rules(context: "Context", p: Polynomial, strict: bool) -> SignCertificate | None:
    """p is primitive. The outermost call deepens the search, one detour at a time."""
    effort = context.effort
    # Within a search, only the side conditions of a normal form start afresh. If true, they are simple.
    most = _MOST_DETOURS // 2 if effort.open_goals else _MOST_DETOURS
    for detours in range(most + 1) if effort.detours is None else [effort.detours]:
        if certificate := _with_detours(context, p, strict, detours):
            return certificate
    return None


def _with_detours(context: "Context", p: Polynomial, strict: bool, detours: int) -> SignCertificate | None:
    """A proof is kept in the context, and so is a failure."""
    from pacregistry.validity.coq.reals import reductions

    key, effort = (str(p), strict), context.effort
    tried = max(context.failed.get(key, -1), context.failed.get((key[0], False), -1))
    if tried >= detours or key in effort.open_goals or len(effort.open_goals) == _MOST_LEVELS:
        return None
    spend(10)
    is_plausible = context.samples.is_plausible(p, context.generators, strict=strict)
    with context.trying(SearchEffort(detours, (*effort.open_goals, key), effort.by_sizes)):
        found = next(filter(None, reductions.attempts(context, p, strict)), None) if is_plausible else None
    if found:
        context.signs[str(p)] = context.certify(p, found) if isinstance(found, SignCertificate) else found
        return _known(context, p, strict)
    context.failed[key] = detours if is_plausible else _MOST_DETOURS
    return None
