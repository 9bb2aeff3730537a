"""Polynomials and their quotients, in generators that stand for Coq terms."""

import math
import operator
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import reduce
from typing import TypeAlias

from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx

from pacregistry.inequalities.tactics.polynomials import TooHard, require_small
from pacregistry.validity.coq.terms import ONE, ZERO, Term, number

Polynomial: TypeAlias = fmpq_mpoly

# flint needs their number in advance. No export of the catalogue uses 50, with the attempts that fail.
_MOST_GENERATORS = 128
HIGHEST_MULTIPLE = 12
"""exp(k u) is a power of exp(u), and Gamma(k) a product, up to this k. Beyond, degrees grow too high."""
RING = fmpq_mpoly_ctx.get([f"g{index}" for index in range(_MOST_GENERATORS)], "lex")


def constant(value: int | Fraction) -> Polynomial:
    return RING.constant(fmpq(value.numerator, value.denominator))


def occurring(p: Polynomial) -> list[int]:
    """The indices of the polynomial's generators."""
    return [index for index, degree in enumerate(p.degrees()) if degree > 0]


def monomials(p: Polynomial) -> Iterator[tuple[Fraction, dict[int, int]]]:
    """Each coefficient, with the exponent of each generator that it multiplies."""
    indices = occurring(p)
    for exponents, c in p.terms():
        yield Fraction(int(c.p), int(c.q)), {i: int(exponents[i]) for i in indices if exponents[i]}


def summands(p: Polynomial) -> list[Polynomial]:
    return [RING.from_dict({exponents: c}) for exponents, c in p.terms()]


def coefficients(p: Polynomial, index: int) -> list[Polynomial]:
    """The coefficients of the powers of one generator, from the zeroth up."""
    found = []
    while not p.is_zero():
        p, remainder = divmod(p, RING.gen(index))
        found.append(remainder)
    return found


def primitive(p: Polynomial) -> tuple[Fraction, Polynomial]:
    """(c, q) with p = c q, where c > 0 and the coefficients of q are coprime whole numbers."""
    tops, bottoms = [int(c.p) for c in p.coeffs()], [int(c.q) for c in p.coeffs()]
    content = Fraction(math.gcd(*tops) or 1, math.lcm(*bottoms))
    return content, p * constant(1 / content)


def factorisation(p: Polynomial) -> tuple[Fraction, list[tuple[Polynomial, int]]]:
    """A number, and primitive irreducible factors with their exponents."""
    pairs = [(primitive(f)[1], int(k)) for f, k in require_small(p).factor()[1]]
    content = p.leading_coefficient() / math.prod(f.leading_coefficient() ** k for f, k in pairs)
    return Fraction(int(content.p), int(content.q)), pairs


@dataclass(frozen=True)
class Ratio:
    """A quotient of polynomials. Build it with `of`, which brings it to lowest terms."""

    top: Polynomial
    bottom: Polynomial

    @staticmethod
    def of(top: Polynomial | int, bottom: Polynomial | int = 1) -> "Ratio":
        top, bottom = require_small(top * constant(1)), require_small(bottom * constant(1))
        common = top.gcd(bottom)
        scale = (bottom / common).leading_coefficient()
        return Ratio(top / common / scale, bottom / common / scale)

    @property
    def value(self) -> Fraction | None:
        """The number, if there is no generator."""
        if self.top.is_constant() and self.bottom.is_one():
            return next((c for c, _ in monomials(self.top)), Fraction(0))
        return None

    def __add__(self, other: "Ratio") -> "Ratio":
        return Ratio.of(self.top * other.bottom + other.top * self.bottom, self.bottom * other.bottom)

    def __neg__(self) -> "Ratio":
        return Ratio(-self.top, self.bottom)

    def __sub__(self, other: "Ratio") -> "Ratio":
        return self + -other

    def __mul__(self, other: "Ratio") -> "Ratio":
        return Ratio.of(self.top * other.top, self.bottom * other.bottom)

    def __truediv__(self, other: "Ratio") -> "Ratio":
        return Ratio.of(self.top * other.bottom, self.bottom * other.top)

    def __pow__(self, exponent: int) -> "Ratio":
        return reduce(operator.mul, [self] * exponent, Ratio.of(1))


class Generators:
    """The terms that the generators stand for, in the order in which they were met."""

    def __init__(self) -> None:
        self.terms: list[Term] = []

    def polynomial(self, term: Term) -> Polynomial:
        if term not in self.terms:
            if len(self.terms) == _MOST_GENERATORS:
                raise TooHard
            self.terms.append(term)
        return RING.gen(self.terms.index(term))

    def expanded(self, p: Polynomial) -> Term:
        total = ZERO
        for c, exponents in monomials(p):
            size = _product(abs(c), [self.terms[index] ** k for index, k in exponents.items()])
            if c > 0:
                total = size if total == ZERO else total + size
            else:
                total = -size if total == ZERO else total - size
        return total

    def factored(self, ratio: Ratio) -> Term:
        """The one term for the ratio. Coq's `field` then asks only that each factor below be non-zero."""
        if ratio.top.is_zero():
            return ZERO
        (above, tops), (below, bottoms) = factorisation(ratio.top), factorisation(ratio.bottom)
        size = _product(abs(above / below), [self.expanded(f) ** k for f, k in tops])
        if bottoms:
            size /= _product(Fraction(1), [self.expanded(f) ** k for f, k in bottoms])
        return size if above / below > 0 else -size


def _product(coefficient: Fraction, factors: list[Term]) -> Term:
    factors = factors if coefficient == 1 else [number(coefficient), *factors]
    return reduce(operator.mul, factors) if factors else ONE
