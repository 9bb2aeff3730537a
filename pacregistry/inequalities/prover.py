"""The inequality prover: one entry, `Prover.prove`, over tactics that are each sound and incomplete.

Interval arithmetic is always tried first. A prover without REWRITING then combines the signs of a formula's
parts, and with ALGEBRA goes on to decision procedures. A prover with REWRITING reduces the inequality to
simpler ones, and hands those that it cannot reduce to a prover without.

To add a tactic, write a function in `tactics` that returns `Steps` or None, and yield it from the `attempts`
of its file.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Literal, Self, TypeAlias, TypeVar

import sympy

from pacregistry.arithmetic.intervals import Interval
from pacregistry.evaluation.backends.intervals import Box
from pacregistry.inequalities.claims import Relation
from pacregistry.inequalities.monotonicity import prove_monotone
from pacregistry.inequalities.realness import why_not_real
from pacregistry.inequalities.region import Region
from pacregistry.inequalities.rewriting import exact_subs, sides, subexpressions
from pacregistry.inequalities.steps import Steps, Unproved, first_of
from pacregistry.inequalities.tactics import Method, algebra, comparison, reductions, signs_of_parts
from pacregistry.step_budget import OutOfSteps, limited, spend

T = TypeVar("T")
Sense: TypeAlias = Literal[">=", ">", ">= almost everywhere"]
Ceilings: TypeAlias = tuple[tuple[sympy.Expr, sympy.Expr], ...]

# One hard inequality may not use up the steps that the next candidate needs.
_STEPS_FOR_ONE_LEMMA = 4_000


@dataclass(frozen=True)
class Prover:
    """Proves inequalities between formulas that are real on the region.

    Attributes:
        methods: The groups of tactics that it may use.
        ceilings: Pairs (f(n), u(n)) for which a premise states that f(n) <= u(n).
        derivatives: How many times it may still differentiate. Formulas double in size each time.
    """

    region: Region
    methods: Method = Method.ALL
    ceilings: Ceilings = ()
    derivatives: int = 2

    @property
    def box(self) -> Box:
        return self.region.box

    def within(self, changes: Box) -> Self:
        """The same prover, with other ranges for some symbols, or with more symbols."""
        return replace(self, region=self.region.within(changes))

    def without(self, methods: Method) -> Self:
        return replace(self, methods=self.methods & ~methods)

    def prove(self, left: sympy.Expr, right: sympy.Expr | None = None, sense: Sense = ">=") -> Steps | None:
        """A proof of left >= right on the region, or None.

        Args:
            right: Without it the claim is about the sign of `left`, and the shapes of two sides are not
                compared. With it, the prover needs REWRITING and the sense must be ">=".
            sense: "Almost everywhere" leaves out the points where a Piecewise switches or a quotient is 0/0.
        """
        region, compares = self.region, right is not None
        node = region.normal_form(left) if Method.REWRITING in self.methods else left
        if compares:
            node -= region.normal_form(right)
        key = node, sense, compares, self.methods, self.ceilings, self.derivatives
        if key not in region.proofs:
            # Marked first, so that an argument that comes back to its own claim fails and does not loop.
            region.proofs[key] = None
            try:
                region.proofs[key] = first_of(self._attempts(node, sense, compares))
            except BaseException:
                del region.proofs[key]
                raise
        return region.proofs[key]

    def _attempts(self, node: sympy.Expr, sense: Sense, compares: bool) -> Iterator[Steps | None]:
        region, strict = self.region, sense == ">"
        unprinted = region.step(Relation(node, ">" if strict else ">=", 0))
        values = region.range(node)
        if values.positive or (values.low >= 0 and not strict):
            yield unprinted
        if (-values).positive:
            return
        spend(1 if Method.REWRITING not in self.methods else 4)
        if Method.REWRITING not in self.methods:
            if sense != ">= almost everywhere" and signs_of_parts.has_sign(self, node, strict):
                yield unprinted
            if Method.ALGEBRA in self.methods and algebra.has_sign(self, node, sense):
                yield unprinted
        elif region.plausible(*sides(node)):
            if strict:
                yield unprinted if reductions.is_positive(self, node) else None
            else:
                attempts = (
                    comparison.attempts(self, *sides(node)) if compares else reductions.attempts(self, node)
                )
                yield from (steps and unprinted + steps for steps in attempts)

    def holds(self, node: sympy.Expr, strict: bool = False) -> bool:
        """Whether node >= 0 is proved, or node > 0 if `strict`. With `sign`, this is how atoms ask."""
        return bool(self.prove(node, sense=">" if strict else ">="))

    def sign(self, node: sympy.Expr, strict: bool = False) -> int:
        """1 if the formula is proved non-negative, -1 if non-positive, and otherwise 0."""
        return 1 if self.holds(node, strict) else -1 if self.holds(-node, strict) else 0

    def why_not_real(self, node: sympy.Expr, smooth_in: sympy.Symbol | None = None) -> sympy.Expr | None:
        """The innermost part that is not proved real on the region, or None. See `realness`."""
        # A float is a rounded number, about which no rewriting may claim anything.
        rounded = subexpressions(node, sympy.Float) if Method.REWRITING in self.methods else []
        return rounded[0] if rounded else why_not_real(node, self, smooth_in)

    def is_real(self, *nodes: sympy.Expr) -> bool:
        return all(self.why_not_real(node) is None for node in nodes)

    def lemma(self, proof: Callable[[Self], T]) -> T | None:
        """The result of `proof` by a prover that does not rewrite, or None if it fails or takes too long."""
        try:
            return limited(lambda: proof(self.without(~Method.ALGEBRA)), _STEPS_FOR_ONE_LEMMA)
        except OutOfSteps:
            spend(0)  # This raises again if the budget of the whole proof is spent too.
            return None
        except Unproved:
            return None

    def increases_with(self, node: sympy.Expr, part: sympy.Expr, side: Interval) -> bool:
        """Whether the formula is proved real and non-decreasing, as `part` moves freely over `side`."""
        if node == part:
            return True
        symbol = self.region.fresh_symbol("v")
        freed = exact_subs(node, {part: symbol})
        return bool(self.within({symbol: side}).lemma(lambda prover: prove_monotone(prover, freed, symbol)))
