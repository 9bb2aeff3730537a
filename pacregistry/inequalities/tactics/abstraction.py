"""Making an expression algebraic, by turning each part that is not into a variable with a range.

The result takes every value that the expression does, and maybe more. So if it is never negative, neither is
the expression. There are several ways to do it, which trade the number of variables against what is lost.
"""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import sympy

from pacregistry.arithmetic.intervals import NON_NEGATIVE, Interval
from pacregistry.atoms import applied, atom_of
from pacregistry.atoms.base import SLACK, Facts
from pacregistry.bounds.building import build
from pacregistry.bounds.exact import substitute
from pacregistry.evaluation.backends.intervals import Box, enclosure
from pacregistry.inequalities.tactics.polynomials import is_root
from pacregistry.step_budget import spend

# Pairs are tried from this many atoms, so at most ten choices. Each tie adds a variable.
_MOST_TIED = 4
# exp(k u) becomes the k-th power of exp(u) up to this k, beyond which the degree is too high to be of use.
_MOST_SHARED_POWER = 8


def abstractions(node: sympy.Expr, box: Box, facts: Facts) -> Iterator[tuple[sympy.Expr, Box]]:
    """Algebraic expressions, each with its box, whose values include those of `node`. The smallest first."""
    choices = {
        part: len(ties)
        for atom, part in applied(node)
        if part.free_symbols and (ties := atom.algebraic_forms(*atom.operands(part)))
    }
    # An atom of several operands says little without its tie, so it always has it.
    always = {part: 0 for part in choices if len(part.args) > 1}
    optional = list(sympy.ordered(choices.keys() - always.keys()))[:_MOST_TIED]
    plans = [(True, always), (False, always)]
    for chosen in (group for size in (1, 2) for group in itertools.combinations(optional, size)):
        plans.append((False, always | dict.fromkeys(chosen, 0)))
        plans.append((False, always | {part: choices[part] - 1 for part in chosen}))

    seen = set()
    for lumps, tied in plans:
        rewriter = _Rewriter(node, dict(box), facts, lumps, tied)
        algebraic = rewriter.rewrite(node)
        if lumps:
            algebraic = rewriter.merge_ratios(algebraic)
        key = algebraic, tuple(rewriter.box.values())
        if key not in seen and not algebraic.has(sympy.nan, sympy.zoo):
            seen.add(key)
            yield algebraic, rewriter.box


def _bases_of_products(node: sympy.Expr) -> list[set[sympy.Expr]]:
    return [{factor.as_base_exp()[0] for factor in product.args} for product in node.atoms(sympy.Mul)]


def _always_beside(symbol: sympy.Symbol, other: sympy.Symbol, products: list[set[sympy.Expr]]) -> bool:
    """Whether `symbol` is a factor of some products, and `other` of each of those, so it may cancel."""
    holding = [bases for bases in products if symbol in bases]
    return bool(holding) and all(other in bases for bases in holding)


@dataclass
class _Rewriter:
    whole: sympy.Expr
    box: dict[sympy.Symbol, Interval]
    """It grows by each new variable."""
    facts: Facts
    lumps: bool
    """Whether a sum with a symbol that occurs nowhere else becomes one variable."""
    ties: Mapping[sympy.Expr, int]
    """The atoms that keep a link to their operands, and which of its ties each uses."""
    variables: dict[sympy.Expr, sympy.Symbol] = field(default_factory=dict)

    def rewrite(self, node: sympy.Basic) -> sympy.Basic:
        if node.is_Symbol or node.is_Rational or node in (sympy.true, sympy.false):
            return node
        spend()
        if node.is_NumberSymbol or node.is_Float:
            return self._variable(node, enclosure(node, self.box))
        if self.lumps and node.is_Add and self._stands_alone(node):
            return self._variable(node, enclosure(node, self.box))
        atom = atom_of(node)
        if atom is None:
            return build(node.func, [self.rewrite(part) for part in node.args])
        if node in self.ties:
            tie = atom.algebraic_forms(*map(self.rewrite, atom.operands(node)))[self.ties[node]]
            return tie.expression.xreplace({SLACK: self._variable(node, tie.slack)})
        if node.is_Pow and (node.exp.is_Integer or is_root(node)):
            return self.rewrite(node.base) ** node.exp
        if atom.regularity == "kinked":
            return build(node.func, [self.rewrite(part) for part in node.args])
        shared = self._by_shared_power(node)
        return self._variable(node, self._span(node)) if shared is None else shared

    def merge_ratios(self, node: sympy.Expr) -> sympy.Expr:
        """Make one variable of two that only occur as a ratio."""
        products = _bases_of_products(node)
        for top, bottom in itertools.product(self.variables.values(), sympy.ordered(node.free_symbols)):
            if top != bottom and self.box[bottom].positive and _always_beside(bottom, top, products):
                merged = substitute(node, {top: top * bottom})
                if not merged.has(bottom):
                    node, self.box[top] = merged, enclosure(top / bottom, self.box)
                    products = _bases_of_products(node)
        return node

    def _variable(self, node: sympy.Expr, span: Interval) -> sympy.Expr:
        if span.low == span.high:
            return sympy.Rational(span.low)
        if node not in self.variables:
            self.variables[node] = sympy.Symbol(f".a{len(self.box)}")
            self.box[self.variables[node]] = span
        return self.variables[node]

    def _stands_alone(self, node: sympy.Expr) -> bool:
        if node == self.whole or not node.free_symbols or enclosure(node, self.box).low < 0:
            return False
        return not node.free_symbols <= self.whole.xreplace({node: sympy.Dummy()}).free_symbols

    def _by_shared_power(self, node: sympy.Expr) -> sympy.Expr | None:
        """Powers of one base must share a variable, or nothing could cancel."""
        base, exponent = node.as_base_exp()
        if not exponent.free_symbols or not (base is sympy.E or enclosure(base, self.box).positive):
            return None
        if exponent.is_Add:
            return sympy.Mul(*(self.rewrite(base**term) for term in exponent.args))
        factor, rest = exponent.as_coeff_Mul()
        if factor.is_Rational and factor.p != 1 and abs(factor.p) <= _MOST_SHARED_POWER:
            return self.rewrite(base ** (rest / factor.q)) ** factor.p
        return None

    def _span(self, node: sympy.Expr) -> Interval:
        """Its enclosure, cut at 0 if the atom knows its sign."""
        span, atom = enclosure(node, self.box), atom_of(node)
        if atom and span.low < 0 < span.high:
            for way, half in ((1, NON_NEGATIVE), (-1, -NON_NEGATIVE)):
                if atom.has_sign(way, False, atom.operands(node), self.facts):
                    return span.meet(half)
        return span
