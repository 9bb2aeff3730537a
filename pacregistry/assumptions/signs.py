"""Proving the sign of an expression on a box.

Every method is sound and none is complete. They are tried from the cheapest: intervals, the shape of the
expression, then algebra on a copy in which what is not algebraic has become a variable with a range.
"""

import contextlib
import itertools
import random
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import sympy

from pacregistry.assumptions import cells, intervals
from pacregistry.assumptions.intervals import Box, Interval, enclosure
from pacregistry.assumptions.polynomials import Ring, TooHard, is_root, real_roots
from pacregistry.assumptions.realness import why_not_real
from pacregistry.declaration.exact import substitute
from pacregistry.declaration.functions import klinv
from pacregistry.numerics import balls
from pacregistry.numerics.calculus import as_pieces, derivative, is_elementary


class Signs:
    """Facts about expressions that are real on `box`. Only a `thorough` prover uses algebra."""

    def __init__(self, box: Box, thorough: bool, depth: int = 0) -> None:
        self.box, self.thorough, self.depth = dict(box), thorough, depth
        self._known: dict[tuple[Any, bool], bool] = {}

    def within(self, changes: Box) -> "Signs":
        return Signs(self.box | dict(changes), self.thorough, self.depth)

    def fresh(self) -> Any:
        return sympy.Symbol(f".v{len(self.box)}")

    def sign(self, node: Any, strict: bool = False) -> int:
        """1 if the expression is never negative, -1 if never positive, and 0 if neither is proved."""
        return 1 if self.holds(node, strict) else -1 if self.holds(-node, strict) else 0

    def holds(self, node: Any, strict: bool = False) -> bool:
        """Whether the expression is >= 0 everywhere, or > 0 if `strict`."""
        if (node, strict) not in self._known:
            self._known[node, strict] = False
            span = enclosure(node, self.box)
            if span.positive or (span.low >= 0 and not strict):
                self._known[node, strict] = True
            elif not (-span).positive:
                self._known[node, strict] = self._by_shape(node, strict) or (
                    self.thorough and (self._strictly(node) if strict else self._by_continuity(node))
                )
        return self._known[node, strict]

    def _by_shape(self, node: Any, strict: bool) -> bool:
        factor, rest = node.as_coeff_Mul()
        way = 1 if factor > 0 else -1
        if rest.is_Mul:
            signs = [self.sign(part, strict) for part in rest.args]
            return 0 not in signs and (-1) ** signs.count(-1) == way
        if rest.is_Add:
            terms = [way * term for term in rest.args]
            return all(map(self.holds, terms)) and (not strict or any(self.holds(u, True) for u in terms))
        if rest.is_Pow:
            base = self.sign(rest.base, strict)
            if rest.exp.is_Integer:
                return way == (base if rest.exp % 2 else abs(base) if strict else 1)
            return way == base == 1
        if rest.func is sympy.log:
            return self.holds(way * (rest.args[0] - 1), strict)
        if rest.func is sympy.Abs:
            return way == 1 and self.sign(rest.args[0], strict) != 0
        if rest.func in (sympy.Min, sympy.Max):
            enough = any if (rest.func is sympy.Max) == (way == 1) else all
            return enough(self.holds(way * part, strict) for part in rest.args)
        return False

    def _by_continuity(self, node: Any) -> bool:
        return not node.has(sympy.Piecewise) and self.almost_everywhere(node)

    def _strictly(self, node: Any) -> bool:
        if len(node.free_symbols) == 1 and node.is_polynomial():
            [symbol] = node.free_symbols
            side = self.box[symbol]
            try:
                ring = Ring(node, [symbol])
                roots = real_roots([ring.fraction(node)[0]], 0, {})
            except TooHard:
                return False
            outside = all(not side.holds(a) if a == b else b < side.low or a > side.high for a, b in roots)
            inner = sympy.Rational(cells.simple_between(side.low, side.high))
            return outside and bool(substitute(node, {symbol: inner}) > 0)
        if node.is_Add and node.is_rational_function() and sympy.count_ops(node) < 40:
            product = sympy.factor(node)
            if not product.is_Add and self._by_shape(product, True):
                return True
        # A sum is positive if one positive term can be spared, in part, with the rest still not negative.
        terms = [term for term in sympy.Add.make_args(node) if enclosure(term, self.box).positive]
        return any(self.holds(node - term / 1000) for term in terms[:2] if node.is_Add)

    def almost_everywhere(self, node: Any) -> bool:
        """Whether the expression is >= 0 wherever it is continuous."""
        span = enclosure(node, self.box)
        if span.low >= 0 or (-span).positive:
            return span.low >= 0
        if self._plainly_false(node):
            return False
        for test in (cells.non_negative_by_coefficients, cells.non_negative_by_cells):
            for algebraic, box in self._abstractions(node):
                try:
                    if test(as_pieces(algebraic), box):
                        return True
                except TooHard:
                    continue
        return self.depth < 2 and self._from_one_end(node)

    def _plainly_false(self, node: Any) -> bool:
        """A few samples, only to save the time of a proof that cannot succeed."""
        draws = random.Random(0)
        for _ in range(24):
            point = {s.name: self.box[s].draw(draws) for s in sympy.ordered(node.free_symbols)}
            with balls.precision(128), contextlib.suppress(balls.NotReal):
                if balls.evaluate(node, point) < 0:
                    return True
        return False

    def _abstractions(self, node: Any) -> Iterator[tuple[Any, Box]]:
        """Algebraic expressions whose values include those of `node`."""
        seen = set()
        bounded = [part for part in sympy.ordered(node.atoms(sympy.log, sympy.exp)) if part.free_symbols]
        options = [(lumps, ()) for lumps in (True, False)]
        options += [
            (False, chosen) for size in (1, 2) for chosen in itertools.combinations(bounded[:4], size)
        ]
        for lumps, chosen in options:
            for two_sided in (False, True) if chosen else (False,):
                builder = _Abstraction(self, node, lumps, chosen, two_sided)
                algebraic = builder.merge(builder.rewrite(node))
                key = algebraic, tuple(builder.box.values())
                if key not in seen and not algebraic.has(sympy.nan, sympy.zoo):
                    seen.add(key)
                    yield algebraic, builder.box

    def _from_one_end(self, node: Any) -> bool:
        """A function that is not negative at one point, and grows away from it, is not negative."""
        if node.has(sympy.Piecewise) or not node.has(sympy.log, sympy.exp) or not is_elementary(node):
            return False
        deeper = Signs(self.box, True, self.depth + 1)
        for symbol in list(sympy.ordered(node.free_symbols))[:3]:
            side = self.box[symbol]
            for anchor in dict.fromkeys([side.low, side.high, Fraction(1)]):
                if isinstance(anchor, float) or not side.low <= anchor <= side.high:
                    continue
                closed = Interval(
                    side.low,
                    side.high,
                    side.low_open and anchor != side.low,
                    side.high_open and anchor != side.high,
                )
                point = sympy.Rational(anchor)
                if (
                    why_not_real(node, Signs(self.box | {symbol: closed}, False)) is None
                    and deeper.holds(substitute(node, {symbol: point}))
                    and deeper.almost_everywhere((symbol - point) * derivative(node, symbol))
                ):
                    return True
        return False


class _Abstraction:
    """One way to make an expression algebraic.

    With `lumps`, a sum whose symbols occur nowhere else becomes one variable. The `chosen` logarithms and
    exponentials are tied to their arguments by 1 - 1/u <= log u <= u - 1 and exp u >= 1 + u.
    """

    def __init__(
        self, signs: Signs, whole: Any, lumps: bool, chosen: tuple[Any, ...], two_sided: bool
    ) -> None:
        self.signs, self.whole, self.lumps, self.chosen, self.two_sided = (
            signs,
            whole,
            lumps,
            chosen,
            two_sided,
        )
        self.box = dict(signs.box)
        self.names: dict[Any, Any] = {}

    def variable(self, node: Any, span: Interval) -> Any:
        if span.low == span.high:
            return sympy.Rational(span.low)
        if node not in self.names:
            self.names[node] = sympy.Symbol(f".a{len(self.box)}")
            self.box[self.names[node]] = span
        return self.names[node]

    def rewrite(self, node: Any) -> Any:
        if node.is_Symbol or node.is_Rational or node in (sympy.true, sympy.false):
            return node
        if node in self.chosen:
            u = self.rewrite(node.args[0])
            slack = self.variable(node, intervals.UNIT if self.two_sided else intervals.NON_NEGATIVE)
            if node.func is sympy.log:
                return 1 - 1 / u + slack * (u - 2 + 1 / u if self.two_sided else 1)
            return 1 + u + self.variable((node,), intervals.NON_NEGATIVE)
        if self.lumps and node.is_Add and node.free_symbols and enclosure(node, self.box).low >= 0:
            elsewhere = self.whole.xreplace({node: sympy.Dummy()}).free_symbols
            if node != self.whole and not node.free_symbols <= elsewhere:
                return self.variable(node, enclosure(node, self.box))
        if node.is_Pow and (node.exp.is_Integer or is_root(node)):
            return self.rewrite(node.base) ** node.exp
        if node.func in (sympy.Min, sympy.Max):
            return node.func(*map(self.rewrite, node.args), evaluate=False)
        if node.is_Pow or node.is_NumberSymbol or (node.is_Function and isinstance(node, sympy.Expr)):  # noqa: SIM102
            if node.func not in (sympy.Abs, sympy.Piecewise):
                return self.opaque(node)
        return node.func(*map(self.rewrite, node.args))

    def merge(self, node: Any) -> Any:
        """Make one variable of two that only occur as a ratio."""
        for top, bottom in itertools.product(self.names.values(), sympy.ordered(node.free_symbols)):
            if self.lumps and top != bottom and self.box[bottom].positive:
                merged = node.xreplace({top: top * bottom})
                if node.has(bottom) and not merged.has(bottom):
                    node, self.box[top] = merged, enclosure(top / bottom, self.box)
        return node

    def opaque(self, node: Any) -> Any:
        span = enclosure(node, self.box)
        base, exponent = node.as_base_exp()
        if exponent.free_symbols and (base is sympy.E or enclosure(base, self.box).positive):
            # Powers of one base must share a variable, or nothing could cancel.
            if exponent.is_Add:
                return sympy.Mul(*(self.rewrite(base**term) for term in exponent.args))
            factor, rest = exponent.as_coeff_Mul()
            if factor.p != 1 and abs(factor.p) <= 8:
                return self.rewrite(base ** (rest / factor.q)) ** factor.p
        if node.func is klinv:
            risk = self.rewrite(node.args[0])
            return risk + (1 - risk) * self.variable(node, intervals.UNIT)
        if node.func is sympy.log and span.low < 0 < span.high:
            way = Signs(self.signs.box, True, 2).sign(node.args[0] - 1)
            span = span.meet({1: intervals.NON_NEGATIVE, -1: -intervals.NON_NEGATIVE}.get(way, span))
        return self.variable(node, span)
