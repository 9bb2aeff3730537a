"""The set of points on which an inequality is claimed, and the values that formulas take on it.

A region is a box: one interval for each symbol. The symbol n takes whole values only. Everything that is
computed on a region is cached there, so provers with different methods share it.
"""

import contextlib
import math
from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property

import numpy as np
import sympy

from pacregistry.arithmetic import balls
from pacregistry.arithmetic.intervals import Interval
from pacregistry.atoms import contains_atom
from pacregistry.evaluation.backends.balls import evaluate
from pacregistry.evaluation.backends.intervals import Box, enclosure
from pacregistry.hints import Floats
from pacregistry.inequalities import samples
from pacregistry.inequalities.claims import Claim, Relation
from pacregistry.inequalities.rewriting import normalise_node, with_arguments
from pacregistry.inequalities.steps import Part, Step, Steps
from pacregistry.step_budget import spend

# Where floats find an inequality false, balls recheck this many of the points at this precision. Rounding
# upsets only the most extreme points, so a true failure is seldom hidden behind so many false ones.
_RECHECKED, _BITS = 8, 128
# Two spellings of one formula differ in floats by less than this, relatively, except where they cancel.
_SAME_VALUE = 1e-11


class Region:
    def __init__(self, box: Box) -> None:
        self.box = dict(box)
        self.proofs: dict[tuple[object, ...], Steps | None] = {}
        self._ranges: dict[sympy.Expr, Interval] = {}
        self._normal_forms: dict[sympy.Basic, sympy.Expr] = {}
        self._values: dict[sympy.Expr, Floats] = {}
        self._plausible: dict[tuple[sympy.Expr, ...], bool] = {}
        self._variants: dict[tuple[tuple[sympy.Symbol, Interval], ...], Region] = {}

    def within(self, changes: Box) -> "Region":
        """The region with other ranges for some symbols, or with more symbols."""
        key = tuple(changes.items())
        if key not in self._variants:
            self._variants[key] = Region(self.box | dict(changes))
        return self._variants[key]

    def fresh_symbol(self, name: str) -> sympy.Symbol:
        """A symbol with this name, primed as often as it takes to be new."""
        symbol = sympy.Symbol(name)
        return self.fresh_symbol(f"{name}'") if symbol in self.box else symbol

    def range(self, node: sympy.Expr) -> Interval:
        """An interval that holds every value of the formula, by interval arithmetic."""
        if node not in self._ranges:
            spend()
            self._ranges[node] = enclosure(node, self.box)
        return self._ranges[node]

    def normal_form(self, node: sympy.Basic) -> sympy.Expr:
        """An equal formula in which equal parts tend to look alike. The node must be real on the region."""
        if not node.args or node.func is sympy.Piecewise:
            return node
        if node not in self._normal_forms:
            spend()
            arguments = [self.normal_form(argument) for argument in node.args]
            self._normal_forms[node] = normalise_node(with_arguments(node, arguments), self.range)
        return self._normal_forms[node]

    @cached_property
    def points(self) -> dict[str, Floats]:
        return {symbol.name: samples.sample_points(symbol.name, side) for symbol, side in self.box.items()}

    def values(self, node: sympy.Expr) -> Floats:
        """The formula at the sample points."""
        if node not in self._values:
            spend(4)
            # A numerical constant would take minutes at so many points, and NaN says that nothing is known.
            is_costly = node.free_symbols and contains_atom(
                node, lambda atom: atom.costly, *node.free_symbols
            )
            values = np.nan if is_costly else samples.float_values(node, self.points)
            self._values[node] = np.broadcast_to(values, samples.COUNT)
        return self._values[node]

    def shortfall(self, larger: sympy.Expr, smaller: sympy.Expr, cap: sympy.Expr = sympy.oo) -> Floats:
        """By how much larger >= min(cap, smaller) seems to fail at each sample point."""
        return samples.shortfall(self.values(larger), np.minimum(self.values(smaller), float(cap)))

    def plausible(self, larger: sympy.Expr, smaller: sympy.Expr, cap: sympy.Expr = sympy.oo) -> bool:
        """False if larger >= min(cap, smaller) certainly fails at a sample point, so there is no proof."""
        key = larger, smaller, cap
        if key not in self._plausible:
            suspects = np.flatnonzero(self.shortfall(*key))[:_RECHECKED]
            upper = [smaller, cap] if cap.is_finite else [smaller]
            self._plausible[key] = not any(self._is_below(larger, upper, index) for index in suspects)
        return self._plausible[key]

    def _is_below(self, node: sympy.Expr, others: list[sympy.Expr], index: int) -> bool:
        """Whether ball arithmetic confirms that the node is below all the others, at one sample point."""
        point = {name: float(values[index]) for name, values in self.points.items()}
        for symbol, side in self.box.items():
            if not (math.isfinite(point[symbol.name]) and side.holds(Fraction(point[symbol.name]))):
                return False
        with balls.precision(_BITS), contextlib.suppress(balls.NotReal):
            value = evaluate(node, point)
            return all(value < evaluate(other, point) for other in others)
        return False

    def same_values(self, a: sympy.Expr, b: sympy.Expr) -> bool:
        """Whether two formulas seem to be one in two spellings. This decides only what is printed."""
        # A majority is enough, since either side may cancel or overflow at the extreme points.
        is_close = np.isclose(self.values(a), self.values(b), rtol=_SAME_VALUE, atol=0)
        return bool(is_close.mean() > 0.5) and self.plausible(a, b) and self.plausible(b, a)

    def step(self, claims: Claim | Sequence[Claim], text: str = "", *parts: Part) -> Steps:
        """A step that makes these claims on the region. Without a text it is not printed."""
        return (Step(text, parts, (claims,) if isinstance(claims, Claim) else tuple(claims), self.box),)

    def inequality_step(self, larger: sympy.Expr, smaller: sympy.Expr, text: str, *parts: Part) -> Steps:
        """A step that claims larger >= smaller, which fills the first {}. A >= A is not printed."""
        claim = Relation(larger, ">=", smaller)
        return (
            self.step(claim) if self.same_values(larger, smaller) else self.step(claim, text, claim, *parts)
        )
