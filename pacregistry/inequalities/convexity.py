"""Proving that a formula is convex in one variable.

The composition rules of disciplined convex programming come first. A part that they do not decide is cut at
its kinks, and needs a second derivative of the right sign on each piece. `sign` is 1 for convex, -1 for
concave.
"""

import itertools
from dataclasses import dataclass
from typing import TYPE_CHECKING

import sympy

from pacregistry.atoms import atom_of
from pacregistry.bounds.building import safe_rewrite, substitute
from pacregistry.evaluation.composition import curved_operands
from pacregistry.evaluation.derivatives import KINKS, derivative, is_elementary
from pacregistry.inequalities import pieces
from pacregistry.inequalities.claims import HasCurvature, IsReal
from pacregistry.inequalities.pieces import Piece
from pacregistry.inequalities.steps import SIGN_WORDS, Part, Steps, Unproved
from pacregistry.inequalities.tactics import Method

if TYPE_CHECKING:
    from pacregistry.inequalities.prover import Prover

_WORDS = {1: "convex", -1: "concave"}
# A second derivative with more operations than this would not fit a line.
_LONGEST_SHOWN = 25


def prove_convex(prover: "Prover", formula: sympy.Expr, variable: sympy.Symbol) -> Steps:
    """A proof that the formula is real and convex in the variable. It raises Unproved if it finds none."""
    walk, region = _CurvatureProof(prover, variable), prover.region
    conclusion = [IsReal(formula), HasCurvature(formula, variable, 1)]
    if (part := prover.why_not_real(formula)) is None:
        real = region.step(IsReal(formula), "The formula is real for every t > 0.")
        steps = walk.prove(formula, 1)
        return real + steps + region.step(conclusion, "" if steps else "The formula is affine.")
    if Method.ALGEBRA in prover.methods and formula.has(sympy.Piecewise):
        return walk.by_pieces(formula, 1) + region.step(conclusion)
    raise Unproved(part, "is real for every t > 0")


@dataclass(frozen=True)
class _CurvatureProof:
    prover: "Prover"
    variable: sympy.Symbol

    def _is_affine(self, node: sympy.Expr) -> bool:
        if node.is_Add:
            return all(map(self._is_affine, node.args))
        rest = node.as_independent(self.variable, as_Add=False)[1] if node.is_Mul else node
        return not rest.has(self.variable) or rest == self.variable or (rest.is_Add and self._is_affine(rest))

    def prove(self, node: sympy.Expr, sign: int) -> Steps:
        if self._is_affine(node):
            return ()
        try:
            return self._by_rule(node, sign)
        except Unproved as failure:
            try:
                return self.by_pieces(node, sign)
            except Unproved:
                raise failure from None

    def _step(self, node: sympy.Expr, sign: int, text: str, *parts: Part) -> Steps:
        return self.prover.region.step(HasCurvature(node, self.variable, sign), text, *parts)

    def _by_rule(self, node: sympy.Expr, sign: int) -> Steps:
        word, parts = _WORDS[sign], [node]
        operands = curved_operands(node, [self.variable], sign, self.prover)
        if node.func is sympy.Piecewise and not any(test.has(self.variable) for _, test in node.args):
            operands = [(value, sign) for value, _ in node.args]
        if operands is None or any(needed == 0 and not self._is_affine(u) for u, needed in operands):
            raise Unproved(node, f"is {word}")
        if atom := atom_of(node):
            affine = all(self._is_affine(operand) for operand, _ in operands)
            inner = "its argument is affine" if affine else "the composition rule applies to its argument"
            reason = f"{atom.title} is {word} there, and {inner}"
        elif node.is_Mul:
            reason = f"the factor {{}} is {SIGN_WORDS[sign * operands[0][1]]}"
            parts.append(node.as_independent(self.variable, as_Add=False)[0])
        else:
            reason = f"each of its {'terms' if node.is_Add else 'branches'} is"
        steps = tuple(step for operand, needed in operands for step in self.prove(operand, needed))
        return steps + self._step(node, sign, f"{{}} is {word}, since {reason}.", *parts)

    def by_pieces(self, node: sympy.Expr, sign: int) -> Steps:
        """The formula has the curvature on each smooth piece, and keeps it where two pieces meet."""
        variable = self.variable
        if not is_elementary(node, variable) or (
            node.has(*KINKS) and Method.ALGEBRA not in self.prover.methods
        ):
            raise Unproved(node, f"is {_WORDS[sign]}")
        # The pieces are open, and say nothing of a jump at an end that the range includes.
        if node.has(sympy.Piecewise) and not all(is_open for _, is_open in self.prover.box[variable].ends):
            raise Unproved(node, f"is continuous at the ends of the range of {variable}")
        all_pieces = pieces.split(self.prover, node, variable)
        steps: Steps = ()
        for piece in all_pieces:
            second = derivative(derivative(piece.formula, variable), variable)
            prover, signed = piece.restrict(sign * second)
            if not (proof := prover.prove(signed)):
                raise Unproved(second, f"is {SIGN_WORDS[sign]}")
            shown = [second] if sympy.count_ops(second) < _LONGEST_SHOWN else []
            text = "On ({}, {}), {} is smooth and its second derivative" + " {}" * len(shown)
            claim = HasCurvature(piece.restrict(piece.formula)[1], variable, sign)
            parts = piece.low, piece.high, piece.formula, *shown
            steps += proof + prover.region.step(claim, f"{text} is {SIGN_WORDS[sign]}.", *parts)
        for left, right in itertools.pairwise(all_pieces):
            steps += self._at_kink(node, left, right, sign)
        return steps

    def _at_kink(self, node: sympy.Expr, left: Piece, right: Piece, sign: int) -> Steps:
        point, variable = left.high, self.variable
        value = substitute(node, {variable: point})
        for piece in (left, right):
            limit = piece.limit(piece.formula, point)
            if limit is None or value.has(sympy.nan) or safe_rewrite(sympy.expand, limit - value) != 0:
                raise Unproved(node, f"is continuous at {variable} = {point}")
        slopes = [derivative(piece.formula, variable) for piece in (left, right)]
        before, after = left.limit(slopes[0], point), right.limit(slopes[1], point)
        continuous = "At {} the formula is continuous, and "
        if before is not None and after is not None:
            if self.prover.holds(safe_rewrite(sympy.expand, sign * (after - before))):
                return self._step(
                    node, sign, continuous + "its slope goes from {} to {}.", point, before, after
                )
        else:
            # The formula for a slope is 0/0 here. It is enough that some number separates the two sides.
            level = next(slope for slope in (before, after, sympy.S.Zero) if slope is not None)
            gaps = (left, sign * (level - slopes[0])), (right, sign * (slopes[1] - level))
            if all(piece.sign(gap) == 1 for piece, gap in gaps):
                text = continuous + "{} lies between the slopes on its two sides."
                return self._step(node, sign, text, point, level)
        raise Unproved(node, f"is {_WORDS[sign]} at {variable} = {point}")
