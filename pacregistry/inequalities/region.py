"""The set of points on which an inequality is claimed."""

from collections.abc import Callable, Mapping
from typing import TypeVar

import numpy as np
import sympy

from pacregistry.arithmetic.intervals import Interval
from pacregistry.evaluation.backends.intervals import Box, enclosure
from pacregistry.hints import Floats
from pacregistry.inequalities import samples
from pacregistry.inequalities.monotonicity import prove_monotone
from pacregistry.inequalities.rewriting import put, rebuilt, tidied
from pacregistry.inequalities.sentences import Unproved
from pacregistry.inequalities.signs import Signs
from pacregistry.inequalities.steps import Steps
from pacregistry.step_budget import OutOfSteps, limited, spend

T = TypeVar("T")
Ceilings = tuple[tuple[sympy.Expr, sympy.Expr], ...]

# One hard inequality may not use up the steps that the next candidate needs.
_STEPS_FOR_ONE_QUESTION = 4_000
# Rounding upsets only the more extreme of the sample points, which are fewer than this share.
_FEW_POINTS = 0.25


class Region:
    """A box of ranges, in which n is a whole number, and what has been worked out on it.

    `ceilings` are the premises' facts about their own functions. Only on a `thorough` region may the general
    sign prover use algebra, which is slow where it fails.
    """

    def __init__(self, box: Box, ceilings: Ceilings = (), thorough: bool = True) -> None:
        self.box, self.ceilings, self.thorough = dict(box), ceilings, thorough
        self.proofs: dict[tuple[object, ...], Steps | None] = {}
        self._spans: dict[sympy.Expr, Interval] = {}
        self._tidy: dict[sympy.Basic, sympy.Expr] = {}
        self._values: dict[sympy.Expr, Floats] = {}
        self._parts: dict[tuple[tuple[sympy.Symbol, Interval], ...], Region] = {}

    def within(self, changes: Box) -> "Region":
        """The region with other ranges for some symbols, or with more symbols."""
        key = tuple(changes.items())
        if key not in self._parts:
            self._parts[key] = Region(self.box | dict(changes), self.ceilings, self.thorough)
        return self._parts[key]

    def hasty(self) -> "Region":
        """The same region, for a first attempt with the quick methods alone."""
        twin = Region(self.box, self.ceilings, thorough=False)
        twin._spans, twin._tidy, twin._values = self._spans, self._tidy, self._values
        return twin

    def fresh(self, name: str) -> sympy.Symbol:
        """A symbol that the region does not use."""
        symbol = sympy.Symbol(name)
        return self.fresh(f"{name}'") if symbol in self.box else symbol

    def span(self, node: sympy.Expr) -> Interval:
        if node not in self._spans:
            spend()
            self._spans[node] = enclosure(node, self.box)
        return self._spans[node]

    def tidy(self, node: sympy.Basic) -> sympy.Expr:
        """An equal expression in a standard form. The node must be real on the region."""
        if not node.args or node.func is sympy.Piecewise:
            return node
        if node not in self._tidy:
            spend()
            self._tidy[node] = tidied(rebuilt(node, [self.tidy(part) for part in node.args]), self.span)
        return self._tidy[node]

    def put(self, node: sympy.Expr, values: Mapping[sympy.Expr, sympy.Expr]) -> sympy.Expr:
        return self.tidy(put(node, values))

    @property
    def points(self) -> dict[str, Floats]:
        return {symbol.name: samples.drawn(symbol.name, side) for symbol, side in self.box.items()}

    def values(self, node: sympy.Expr) -> Floats:
        """The node at the sample points."""
        if node not in self._values:
            spend(4)
            self._values[node] = np.broadcast_to(samples.evaluated(node, self.points), samples.COUNT)
        return self._values[node]

    def shortfall(self, larger: sympy.Expr, smaller: sympy.Expr, cap: sympy.Expr = sympy.oo) -> Floats:
        """By how much larger >= min(cap, smaller) fails at each sample point."""
        return samples.falls_short(self.values(larger), np.minimum(self.values(smaller), float(cap)))

    def plausible(self, larger: sympy.Expr, smaller: sympy.Expr, cap: sympy.Expr = sympy.oo) -> bool:
        """Whether larger >= min(cap, smaller) is worth trying to prove."""
        gaps = self.shortfall(larger, smaller, cap)
        if 0 < np.mean(gaps > 0) < _FEW_POINTS:
            # Terms of one side may cancel, and then their own sizes set the rounding.
            terms = (term for side in (larger, smaller) for term in sympy.Add.make_args(side))
            return not np.any(gaps > samples.ROUNDING * sum(np.abs(self.values(term)) for term in terms))
        return not gaps.any()

    def ask(self, question: Callable[[Signs], T]) -> T | None:
        """The answer of the general sign prover, or None if it takes too many steps."""
        try:
            return limited(lambda: question(Signs(self.box, self.thorough)), _STEPS_FOR_ONE_QUESTION)
        except OutOfSteps:
            spend(0)  # This raises again if the budget of the whole proof is spent too.
            return None
        except Unproved:
            return None

    def grows(self, node: sympy.Expr, part: sympy.Expr, side: Interval) -> bool:
        """Whether the node is real and does not decrease as `part` moves freely over `side`."""
        if node == part:
            return True
        symbol = self.fresh("v")
        freed = put(node, {part: symbol})
        return bool(self.within({symbol: side}).ask(lambda signs: prove_monotone(freed, symbol, signs)))
