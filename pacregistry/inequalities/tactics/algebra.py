"""The sign of a formula by real algebra and calculus.

Parts that are not algebraic become variables with a range (`abstraction`). The sign of the result is read
from its coefficients, or decided by `cylindrical_decomposition`. If that fails, the formula is shown to be
non-negative at one point and to increase away from it, or to be concave between two such points.
"""

import contextlib
import itertools
from dataclasses import replace
from fractions import Fraction
from typing import TYPE_CHECKING

import sympy

from pacregistry.arithmetic.intervals import Interval
from pacregistry.atoms import contains_atom
from pacregistry.evaluation.backends.balls import enclose
from pacregistry.evaluation.derivatives import as_piecewise, derivative, is_elementary, is_smooth
from pacregistry.inequalities.rewriting import exact_subs, sides
from pacregistry.inequalities.tactics import Method, signs_of_parts
from pacregistry.inequalities.tactics.abstraction import abstractions
from pacregistry.inequalities.tactics.cylindrical_decomposition import (
    non_negative_by_cells,
    non_negative_by_coefficients,
    simple_between,
)
from pacregistry.inequalities.tactics.polynomials import Ring, TooHard, real_roots
from pacregistry.step_budget import spend

if TYPE_CHECKING:
    from pacregistry.inequalities.prover import Prover, Sense

# A formula is differentiated in at most this many of its symbols, since each costs a proof.
_MOST_DIRECTIONS = 3
# Beyond this many operations, sympy's `factor` may not return.
_LARGEST_FACTORED = 40
# The share of a positive term that is set aside to make an inequality strict.
_SET_ASIDE = sympy.Rational(1, 1000)
# In steps: what sympy takes to rewrite a formula once.
_REWRITING_COST = 20


def has_sign(prover: "Prover", node: sympy.Expr, sense: "Sense") -> bool:
    with contextlib.suppress(TooHard):
        if sense == ">":
            return _is_positive(prover, node)
        # By continuity, what holds almost everywhere holds everywhere. But a Piecewise may be discontinuous.
        return not (sense == ">=" and node.has(sympy.Piecewise)) and _almost_everywhere(prover, node)
    return False


def _is_positive(prover: "Prover", node: sympy.Expr) -> bool:
    if len(node.free_symbols) == 1 and node.is_polynomial() and _is_positive_polynomial(prover, node):
        return True
    if not node.is_Add:
        return False
    if node.is_rational_function() and sympy.count_ops(node) < _LARGEST_FACTORED:
        spend(_REWRITING_COST)
        product = sympy.factor(node)
        if not product.is_Add and signs_of_parts.has_sign(prover, product, strict=True):
            return True
    # A sum is positive if it is still non-negative without a share of one positive term.
    terms = [term for term in node.args if prover.region.range(term).positive]
    return any(prover.holds(node - term * _SET_ASIDE) for term in terms[:2])


def _is_positive_polynomial(prover: "Prover", polynomial: sympy.Expr) -> bool:
    """Whether a polynomial in one symbol has no root in its range, and is positive at one point of it."""
    [symbol] = polynomial.free_symbols
    side = prover.box[symbol]
    try:
        # A coefficient such as sqrt(2) is a generator of the ring, and `boundaries` eliminates it.
        roots = real_roots(Ring(polynomial, [symbol]).boundaries(), 0, {})
    except TooHard:
        return False
    outside = all(not side.holds(a) if a == b else b < side.low or a > side.high for a, b in roots)
    inner = simple_between(side.low, side.high)
    return outside and bool(enclose(polynomial, {symbol.name: inner}, good_bits=4) > 0)


def _almost_everywhere(prover: "Prover", node: sympy.Expr) -> bool:
    box = prover.box
    # The decomposition looks at the interior of the box, so a range that is one point is put in first.
    if points := {s: sympy.Rational(box[s].low) for s in node.free_symbols if box[s].low == box[s].high}:
        return bool(prover.prove(exact_subs(node, points), sense=">= almost everywhere"))
    if not prover.region.plausible(*sides(node)):
        return False
    forms = itertools.tee(abstractions(node, box, replace(prover, derivatives=0)))
    for test, candidates in zip((non_negative_by_coefficients, non_negative_by_cells), forms, strict=True):
        for algebraic, wider_box in candidates:
            spend(_REWRITING_COST)
            with contextlib.suppress(TooHard):
                if test(as_piecewise(algebraic), wider_box):
                    return True
    return prover.derivatives > 0 and _increases_from_a_point(prover, node)


def _increases_from_a_point(prover: "Prover", node: sympy.Expr) -> bool:
    """Whether the formula is non-negative at one value of a symbol, and increases away from that value."""
    transcendental = contains_atom(
        node, lambda atom: atom.function is not sympy.Pow and atom.regularity == "smooth"
    )
    if node.has(sympy.Piecewise) or not transcendental or not is_elementary(node):
        return False
    inner = replace(prover, derivatives=prover.derivatives - 1)
    for symbol in list(sympy.ordered(node.free_symbols))[:_MOST_DIRECTIONS]:
        side = prover.box[symbol]
        # Logarithms vanish at 1, so inequalities are often tight there.
        for anchor in dict.fromkeys([side.low, side.high, Fraction(1)]):
            if isinstance(anchor, float) or not side.low <= anchor <= side.high:
                continue
            spend(_REWRITING_COST)
            with_anchor = replace(
                side,
                low_open=side.low_open and anchor != side.low,
                high_open=side.high_open and anchor != side.high,
            )
            point = sympy.Rational(anchor)
            if (
                prover.without(Method.ALL).within({symbol: with_anchor}).is_real(node)
                and inner.holds(exact_subs(node, {symbol: point}))
                and inner.prove((symbol - point) * derivative(node, symbol), sense=">= almost everywhere")
            ):
                return True
    return _is_concave_between_ends(inner, node)


def _is_concave_between_ends(prover: "Prover", node: sympy.Expr) -> bool:
    """Whether a formula in one symbol is concave on a bounded range, and non-negative at both its ends."""
    if len(node.free_symbols) != 1 or not is_smooth(node):
        return False
    [symbol] = node.free_symbols
    side = prover.box[symbol]
    if isinstance(side.low, float) or isinstance(side.high, float):
        return False
    spend(_REWRITING_COST)
    quick = prover.without(Method.ALL)
    return (
        quick.within({symbol: Interval.between(side.low, side.high)}).is_real(node)
        and quick.why_not_real(node, smooth_in=symbol) is None
        and quick.holds(-derivative(derivative(node, symbol), symbol))
        and all(prover.holds(exact_subs(node, {symbol: sympy.Rational(end)})) for end, _ in side.ends)
    )
