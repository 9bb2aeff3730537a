"""Proving the sign of an expression on a box.

Every method is sound and none is complete. They are tried from the cheapest: intervals, the shape of the
expression, then algebra on a copy in which what is not algebraic has become a variable with a range.
"""

import contextlib
import itertools
import random
from dataclasses import replace
from fractions import Fraction

import sympy

from pacregistry.arithmetic import balls
from pacregistry.atoms import atom_of, holds_any
from pacregistry.bounds.exact import substitute
from pacregistry.evaluation.backends.balls import enclose, evaluate
from pacregistry.evaluation.backends.intervals import Box, enclosure
from pacregistry.evaluation.derivatives import as_pieces, derivative, is_elementary
from pacregistry.inequalities.realness import why_not_real
from pacregistry.inequalities.tactics import cylindrical_decomposition
from pacregistry.inequalities.tactics.abstraction import abstractions
from pacregistry.inequalities.tactics.polynomials import Ring, TooHard, real_roots
from pacregistry.step_budget import spend

# A function, its derivative and its second derivative. Expressions double in size at each.
_DEEPEST = 2
# The symbols along which a function is tried for growth.
_MOST_DIRECTIONS = 3
# Few enough to cost less than one failed proof, and enough that most false claims show.
_SAMPLES, _SAMPLE_BITS = 24, 128
# Beyond this many operations, sympy's `factor` may not return.
_LARGEST_FACTORED = 40
# The share of a positive term that is set aside to make an inequality strict.
_SPARED = sympy.Rational(1, 1000)
# In steps: what sympy takes to rewrite an expression once.
_REWRITING_COST = 20


class Signs:
    """Facts about expressions that are real on `box`. Only a `thorough` prover uses algebra."""

    def __init__(self, box: Box, thorough: bool, depth: int = 0) -> None:
        self.box, self.thorough, self.depth = dict(box), thorough, depth
        self._known: dict[tuple[sympy.Expr, bool], bool] = {}

    def within(self, changes: Box) -> "Signs":
        return Signs(self.box | dict(changes), self.thorough, self.depth)

    def sign(self, node: sympy.Expr, strict: bool = False) -> int:
        """1 if the expression is never negative, -1 if never positive, and 0 if neither is proved."""
        return 1 if self.holds(node, strict) else -1 if self.holds(-node, strict) else 0

    def holds(self, node: sympy.Expr, strict: bool = False) -> bool:
        """Whether the expression is >= 0 everywhere, or > 0 if `strict`."""
        if (node, strict) not in self._known:
            spend(2)
            # A proof that comes back to its own claim fails, and does not loop.
            self._known[node, strict] = False
            try:
                self._known[node, strict] = self._prove(node, strict)
            except BaseException:
                del self._known[node, strict]
                raise
        return self._known[node, strict]

    def _prove(self, node: sympy.Expr, strict: bool) -> bool:
        span = enclosure(node, self.box)
        if span.positive or (span.low >= 0 and not strict):
            return True
        if (-span).positive:
            return False
        if self._by_shape(node, strict):
            return True
        if not self.thorough:
            return False
        # What holds almost everywhere holds everywhere, unless a Piecewise has an exceptional point.
        return (
            self._strictly(node) if strict else not node.has(sympy.Piecewise) and self.almost_everywhere(node)
        )

    def _by_shape(self, node: sympy.Expr, strict: bool) -> bool:
        factor, rest = node.as_coeff_Mul()
        way = 1 if factor > 0 else -1
        if rest.is_Mul:
            signs = [self.sign(part, strict) for part in rest.args]
            return 0 not in signs and (-1) ** signs.count(-1) == way
        if rest.is_Add:
            terms = [way * term for term in rest.args]
            return all(map(self.holds, terms)) and (not strict or any(self.holds(u, True) for u in terms))
        atom = atom_of(rest)
        return atom is not None and atom.has_sign(way, strict, atom.operands(rest), self)

    def _strictly(self, node: sympy.Expr) -> bool:
        if len(node.free_symbols) == 1 and node.is_polynomial() and self._has_no_root(node):
            return True
        if node.is_Add and node.is_rational_function() and sympy.count_ops(node) < _LARGEST_FACTORED:
            spend(_REWRITING_COST)
            product = sympy.factor(node)
            if not product.is_Add and self._by_shape(product, True):
                return True
        # A sum is positive if one positive term can be spared, in part, with the rest still not negative.
        terms = [term for term in sympy.Add.make_args(node) if enclosure(term, self.box).positive]
        return any(self.holds(node - term * _SPARED) for term in terms[:2] if node.is_Add)

    def _has_no_root(self, polynomial: sympy.Expr) -> bool:
        """Whether a polynomial in one symbol is positive at one point of its range, and nowhere zero."""
        [symbol] = polynomial.free_symbols
        side = self.box[symbol]
        try:
            # A coefficient such as sqrt(2) is a generator of the ring, and `boundaries` eliminates it.
            roots = real_roots(Ring(polynomial, [symbol]).boundaries(), 0, {})
        except TooHard:
            return False
        outside = all(not side.holds(a) if a == b else b < side.low or a > side.high for a, b in roots)
        inner = cylindrical_decomposition.simple_between(side.low, side.high)
        return outside and bool(enclose(polynomial, {symbol.name: inner}, good_bits=4) > 0)

    def almost_everywhere(self, node: sympy.Expr) -> bool:
        """Whether the expression is >= 0, except perhaps where a Piecewise switches or a quotient is 0/0."""
        span = enclosure(node, self.box)
        if span.low >= 0 or (-span).positive:
            return span.low >= 0
        # The algebra below looks inside the box, so a side that is one point is put in first.
        points = {
            s: sympy.Rational(self.box[s].low)
            for s in node.free_symbols
            if self.box[s].low == self.box[s].high
        }
        if points:
            return self.almost_everywhere(substitute(node, points))
        if self._plainly_false(node):
            return False
        tests = (
            cylindrical_decomposition.non_negative_by_coefficients,
            cylindrical_decomposition.non_negative_by_cells,
        )
        forms = itertools.tee(abstractions(node, self.box, Signs(self.box, True, _DEEPEST)))
        for test, candidates in zip(tests, forms, strict=True):
            for algebraic, box in candidates:
                spend(_REWRITING_COST)
                with contextlib.suppress(TooHard):
                    if test(as_pieces(algebraic), box):
                        return True
        return self.depth < _DEEPEST and self._from_one_end(node)

    def _plainly_false(self, node: sympy.Expr) -> bool:
        """A few samples, only to save the time of a proof that cannot succeed."""
        draws = random.Random(0)
        for _ in range(_SAMPLES):
            spend()
            point = {s.name: self.box[s].draw(draws) for s in sympy.ordered(node.free_symbols)}
            with balls.precision(_SAMPLE_BITS), contextlib.suppress(balls.NotReal):
                if evaluate(node, point) < 0:
                    return True
        return False

    def _from_one_end(self, node: sympy.Expr) -> bool:
        """A function that is not negative at one point, and grows away from it, is not negative."""
        transcendental = holds_any(
            node, lambda atom: atom.function is not sympy.Pow and atom.regularity == "smooth"
        )
        if node.has(sympy.Piecewise) or not transcendental or not is_elementary(node):
            return False
        deeper = Signs(self.box, True, self.depth + 1)
        for symbol in list(sympy.ordered(node.free_symbols))[:_MOST_DIRECTIONS]:
            side = self.box[symbol]
            # Logarithms vanish at 1, so inequalities are often tight there.
            for anchor in dict.fromkeys([side.low, side.high, Fraction(1)]):
                if isinstance(anchor, float) or not side.low <= anchor <= side.high:
                    continue
                spend(_REWRITING_COST)
                closed = replace(
                    side,
                    low_open=side.low_open and anchor != side.low,
                    high_open=side.high_open and anchor != side.high,
                )
                point = sympy.Rational(anchor)
                if (
                    why_not_real(node, Signs(self.box | {symbol: closed}, False)) is None
                    and deeper.holds(substitute(node, {symbol: point}))
                    and deeper.almost_everywhere((symbol - point) * derivative(node, symbol))
                ):
                    return True
        return False
