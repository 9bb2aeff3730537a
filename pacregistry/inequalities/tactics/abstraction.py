"""Algebraic abstraction: each part of a formula that is not algebraic becomes a variable with a range.

The result takes every value that the formula does, and maybe more. So if it is non-negative, the formula is
too. A function may instead be replaced by one of its `algebraic_forms`, such as tanh(u) = s u with s in
[0, 1], which keeps its link to its argument. The abstractions trade the number of variables against what is
lost.
"""

import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import sympy

from pacregistry.arithmetic.intervals import NON_NEGATIVE, Interval
from pacregistry.atoms import atom_nodes, atom_of
from pacregistry.atoms.base import SLACK, Facts
from pacregistry.bounds.building import build, substitute
from pacregistry.evaluation.backends.intervals import Box, enclosure
from pacregistry.inequalities.region import Region
from pacregistry.inequalities.tactics.polynomials import is_root
from pacregistry.step_budget import spend

# Algebraic forms are tried for one or two of this many functions, so there are at most ten choices.
_MOST_LINKED = 4
# exp(k u) becomes the k-th power of exp(u) up to this k, beyond which the degree is too high to be of use.
_MOST_SHARED_POWER = 8


def abstractions(node: sympy.Expr, box: Box, facts: Facts) -> Iterator[tuple[sympy.Expr, Box]]:
    """Algebraic formulas, each with its box, whose values include those of `node`. The smallest first."""
    counts = {
        part: len(forms)
        for atom, part in atom_nodes(node)
        if part.free_symbols and (forms := atom.algebraic_forms(*atom.operands(part)))
    }
    # A function of several arguments says little as a free variable, so it always takes an algebraic form.
    always = {part: 0 for part in counts if len(part.args) > 1}
    optional = list(sympy.ordered(counts.keys() - always.keys()))[:_MOST_LINKED]
    plans = [(True, always), (False, always)]
    for linked in (group for size in (1, 2) for group in itertools.combinations(optional, size)):
        plans.append((False, always | dict.fromkeys(linked, 0)))
        plans.append((False, always | {part: counts[part] - 1 for part in linked}))

    seen = set()
    for merges, forms_used in plans:
        abstraction = _Abstraction(node, dict(box), facts, merges, forms_used)
        algebraic = abstraction.rewrite(node)
        if merges:
            algebraic = abstraction.merge_ratios(algebraic)
        key = algebraic, tuple(abstraction.box.values())
        if key not in seen and not algebraic.has(sympy.nan, sympy.zoo):
            seen.add(key)
            yield algebraic, abstraction.box


def rational_abstraction(node: sympy.Expr, region: Region) -> tuple[sympy.Expr, Box]:
    """The coarsest abstraction, a ratio of polynomials: roots and kinks become variables too.

    A symbol under a root is written as a power of that root, so that n and sqrt(n) share a variable.
    """
    abstraction = _Abstraction(node, {})
    orders: dict[sympy.Symbol, int] = {}
    for root in node.atoms(sympy.Pow):
        if is_root(root) and root.base.is_Symbol and region.range(root.base).low >= 0:
            orders[root.base] = math.lcm(orders.get(root.base, 1), root.exp.q)

    def rewrite(part: sympy.Expr) -> sympy.Expr:
        base, exponent = part.args if part.is_Pow else (part, sympy.S.One)
        if part.is_Rational:
            return part
        if base in orders and exponent.is_Rational and (exponent * orders[base]).is_Integer:
            root = base ** sympy.Rational(1, orders[base])
            return abstraction.variable(root, region.range(root)) ** (exponent * orders[base])
        if part.is_Add or part.is_Mul:
            return part.func(*map(rewrite, part.args))
        if part.is_Pow and exponent.is_Integer:
            return rewrite(base) ** exponent
        return abstraction.variable(part, region.range(part))

    return rewrite(node), abstraction.box


def _bases_of_products(node: sympy.Expr) -> list[set[sympy.Expr]]:
    return [{factor.as_base_exp()[0] for factor in product.args} for product in node.atoms(sympy.Mul)]


def _always_with(symbol: sympy.Symbol, other: sympy.Symbol, products: list[set[sympy.Expr]]) -> bool:
    """Whether `symbol` is a factor of some products, and `other` of each of those, so it may cancel."""
    holding = [bases for bases in products if symbol in bases]
    return bool(holding) and all(other in bases for bases in holding)


@dataclass
class _Abstraction:
    whole: sympy.Expr
    box: dict[sympy.Symbol, Interval]
    """It grows by each new variable."""
    facts: Facts | None = None
    merges: bool = False
    """Whether a sum with a symbol that occurs nowhere else becomes one variable."""
    forms_used: Mapping[sympy.Expr, int] = field(default_factory=dict)
    """The functions that are replaced by an algebraic form, and the index of that form."""
    variables: dict[sympy.Expr, sympy.Symbol] = field(default_factory=dict)

    def rewrite(self, node: sympy.Basic) -> sympy.Basic:
        if node.is_Symbol or node.is_Rational or node in (sympy.true, sympy.false):
            return node
        spend()
        if node.is_NumberSymbol or node.is_Float:
            return self.variable(node, enclosure(node, self.box))
        if self.merges and node.is_Add and self._is_independent(node):
            return self.variable(node, enclosure(node, self.box))
        atom = atom_of(node)
        if atom is None:
            return build(node.func, [self.rewrite(part) for part in node.args])
        if node in self.forms_used:
            form = atom.algebraic_forms(*map(self.rewrite, atom.operands(node)))[self.forms_used[node]]
            return form.expression.xreplace({SLACK: self.variable(node, form.slack)})
        if node.is_Pow and (node.exp.is_Integer or is_root(node)):
            return self.rewrite(node.base) ** node.exp
        if atom.regularity == "kinked":
            return build(node.func, [self.rewrite(part) for part in node.args])
        shared = self._by_shared_power(node)
        return self.variable(node, self._range(node)) if shared is None else shared

    def merge_ratios(self, node: sympy.Expr) -> sympy.Expr:
        """Make one variable of two that only occur as a ratio."""
        products = _bases_of_products(node)
        for top, bottom in itertools.product(self.variables.values(), sympy.ordered(node.free_symbols)):
            if top != bottom and self.box[bottom].positive and _always_with(bottom, top, products):
                merged = substitute(node, {top: top * bottom})
                if not merged.has(bottom):
                    node, self.box[top] = merged, enclosure(top / bottom, self.box)
                    products = _bases_of_products(node)
        return node

    def variable(self, node: sympy.Expr, side: Interval) -> sympy.Expr:
        if side.low == side.high:
            return sympy.Rational(side.low)
        if node not in self.variables:
            self.variables[node] = sympy.Symbol(f".a{len(self.box)}")
            self.box[self.variables[node]] = side
        return self.variables[node]

    def _is_independent(self, node: sympy.Expr) -> bool:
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

    def _range(self, node: sympy.Expr) -> Interval:
        """Its enclosure, cut at 0 if the atom knows its sign."""
        side, atom = enclosure(node, self.box), atom_of(node)
        if atom and self.facts and side.low < 0 < side.high:
            for sign, half in ((1, NON_NEGATIVE), (-1, -NON_NEGATIVE)):
                if atom.has_sign(sign, False, atom.operands(node), self.facts):
                    return side.intersection(half)
        return side
