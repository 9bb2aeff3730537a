"""Proving that a formula is monotone in one variable.

The composition rules come first. A part that they do not decide is differentiated, or cut at its kinks and
jumps. Throughout, `direction` is 1 for non-decreasing and -1 for non-increasing.
"""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import sympy

from pacregistry.atoms import atom_of
from pacregistry.bounds.building import build, safe_rewrite, substitute
from pacregistry.evaluation.composition import monotone_operands
from pacregistry.evaluation.derivatives import KINKS, derivative, is_elementary
from pacregistry.inequalities import pieces
from pacregistry.inequalities.claims import IsMonotone, IsReal
from pacregistry.inequalities.steps import SIGN_WORDS, Part, Steps, Unproved
from pacregistry.inequalities.tactics import Method

if TYPE_CHECKING:
    from pacregistry.inequalities.prover import Prover

MONOTONE_WORDS = {1: "does not decrease", -1: "does not increase"}


def prove_monotone(
    prover: "Prover", formula: sympy.Expr, variable: sympy.Symbol, direction: int = 1
) -> Steps:
    """A proof that the formula is real and monotone in the variable. It raises Unproved if it finds none."""
    walk = _MonotonicityProof(prover, variable, formula)
    conclusion = prover.region.step([IsReal(formula), IsMonotone(formula, variable, direction)])
    if (part := prover.why_not_real(formula)) is None:
        real = prover.region.step(IsReal(formula), "The formula is real on the whole domain.")
        return real + walk.prove(formula, direction) + conclusion
    if Method.ALGEBRA in prover.methods and formula.has(sympy.Piecewise):
        return walk.by_pieces(formula, direction) + conclusion
    raise Unproved(part, "is real on the whole domain")


@dataclass(frozen=True)
class _MonotonicityProof:
    """A walk down a formula. Steps for sums and numeric factors are printed only for the `whole` formula."""

    prover: "Prover"
    variable: sympy.Symbol
    whole: sympy.Expr | None = None

    def prove(self, node: sympy.Expr, direction: int) -> Steps:
        if not node.has(self.variable) or (node == self.variable and direction == 1):
            return ()
        try:
            return self._by_rule(node, direction)
        except Unproved as failure:
            if Method.ALGEBRA in self.prover.methods and node != self.variable:
                for method in (self._by_derivative, self.by_pieces):
                    try:
                        return method(node, direction)
                    except Unproved:
                        continue
            # "d does not increase in d" would tell the reader nothing, so the part around it is named.
            raise (self._unproved(node, direction) if failure.node == self.variable else failure) from None

    def _unproved(self, node: sympy.Expr, direction: int) -> Unproved:
        return Unproved(node, f"{MONOTONE_WORDS[direction]} in {self.variable}")

    def _step(self, node: sympy.Expr, direction: int, reason: str, *parts: Part) -> Steps:
        text = f"{{}} {MONOTONE_WORDS[direction]} in {{}}, since {reason}." if reason else ""
        claim = IsMonotone(node, self.variable, direction)
        return self.prover.region.step(claim, text, node, self.variable, *parts)

    def _by_rule(self, node: sympy.Expr, direction: int) -> Steps:
        operands, reason, *parts = self._rule(node)
        if operands is None or any(sign == 0 for part, sign in operands if part.has(self.variable)):
            raise self._unproved(node, direction)
        steps = tuple(step for part, sign in operands for step in self.prove(part, direction * sign))
        is_obvious = node != self.whole and (node.is_Add or any(part.is_number for part in parts))
        return steps + self._step(node, direction, "" if is_obvious else reason, *parts)

    def _rule(
        self, node: sympy.Expr
    ) -> tuple[list[tuple[sympy.Expr, int]] | None, str, *tuple[sympy.Expr, ...]]:
        """Operands, each with the direction in which the node moves with it, and the reason in words."""
        if node.func is sympy.Piecewise:
            return self._rule_for_cases(node)
        operands = monotone_operands(node, [self.variable], self.prover)
        if node.is_Mul and operands:
            constant = node.as_independent(self.variable, as_Add=False)[0]
            return operands, f"the factor {{}} is {SIGN_WORDS.get(operands[0][1])}", constant
        if node.is_Mul:
            signs = [self.prover.sign(factor) for factor in node.args]
            operands = [(u, math.prod(signs) * sign) for u, sign in zip(node.args, signs, strict=True)]
            return operands, "each factor keeps its sign, and their sizes all move in one direction"
        if (atom := atom_of(node)) is None:
            return operands, "none of its terms does"
        if atom.trusted:
            return operands, "the plugin declares its function monotone"
        return operands, f"{atom.title} is monotone in each argument that varies"

    def _rule_for_cases(self, node: sympy.Piecewise) -> tuple[list[tuple[sympy.Expr, int]] | None, str]:
        if not any(test.has(self.variable) for _, test in node.args):
            return [(value, 1) for value, _ in node.args], "none of its branches does"
        (first, test), rest = node.args[0], build(sympy.Piecewise, node.args[1:])
        if test.is_Relational and (higher := self.prover.sign(first - rest)):
            # If the test is monotone it switches at most once, and then towards the branch that lies ahead.
            operands = [(first, 1), (rest, 1), (test.gts - test.lts, higher)]
            return operands, "neither of its branches does, nor the jump between them"
        return None, ""

    def _by_derivative(self, node: sympy.Expr, direction: int) -> Steps:
        if is_elementary(node, self.variable) and all(map(self._is_continuous, node.atoms(sympy.Piecewise))):
            slope = derivative(node, self.variable)
            if self.prover.prove(direction * slope, sense=">= almost everywhere"):
                where = " on each branch" if slope.has(sympy.Piecewise) else ""
                reason = f"it is continuous and its derivative is {SIGN_WORDS[direction]}{where}"
                return self._step(node, direction, reason)
        raise self._unproved(node, direction)

    def _is_continuous(self, choice: sympy.Piecewise) -> bool:
        """Whether a Piecewise has two branches that agree where it switches."""
        if len(choice.args) != 2 or not choice.args[0].cond.is_Relational:
            return False
        (first, test), (second, _) = choice.args
        gap = test.gts - test.lts
        if any(part.has(sympy.Piecewise) for part in (first, second, gap)):
            return False
        for symbol in sympy.ordered(gap.free_symbols):
            slope = derivative(gap, symbol) if is_elementary(gap, symbol) else symbol
            if not slope.has(symbol) and self.prover.sign(slope, strict=True):
                switch = -substitute(gap, {symbol: sympy.S.Zero}) / slope
                return bool(safe_rewrite(sympy.expand, substitute(first - second, {symbol: switch})) == 0)
        return False

    def by_pieces(self, node: sympy.Expr, direction: int) -> Steps:
        """The formula is monotone on each smooth piece, and every jump is in the same direction."""
        variable, words = self.variable, MONOTONE_WORDS[direction]
        if not any(kink.has(variable) for kink in node.atoms(*KINKS)):
            raise self._unproved(node, direction)
        steps: Steps = ()
        for piece in pieces.split(self.prover, node, variable):
            prover, formula = piece.restrict(piece.formula)
            _MonotonicityProof(prover, variable).prove(formula, direction)
            for end, outward in ((piece.low, -1), (piece.high, 1)):
                if end.is_infinite or (end, True) in self.prover.box[variable].ends:
                    continue
                limit, value = piece.limit(piece.formula, end), substitute(node, {variable: end})
                if limit is None or not self.prover.is_real(value):
                    raise Unproved(node, f"is real at {variable} = {end}")
                if not self.prover.holds(safe_rewrite(sympy.expand, direction * outward * (value - limit))):
                    raise Unproved(node, f"{words} at {variable} = {end}")
            parts = variable, piece.low, piece.high, piece.formula
            claim = IsMonotone(formula, variable, direction)
            steps += prover.region.step(claim, f"For {{}} from {{}} to {{}}, {{}} {words}.", *parts)
        return steps + self._step(node, direction, "no jump between those pieces is in the other direction")
