"""Proving that an expression is convex in one variable."""

import itertools

import sympy

from pacregistry.atoms import atom_of
from pacregistry.bounds.exact import rewritten, substitute
from pacregistry.evaluation.derivatives import KINKS, derivative, is_elementary
from pacregistry.inequalities import pieces
from pacregistry.inequalities.pieces import Piece
from pacregistry.inequalities.realness import why_not_real
from pacregistry.inequalities.sentences import SIGN_WORDS, Sentence, Unproved
from pacregistry.inequalities.signs import Signs

WORDS = {1: "convex", -1: "concave"}
# A second derivative with more operations than this would not fit a line.
_LONGEST_SHOWN = 25


def prove_convex(expression: sympy.Expr, variable: sympy.Symbol, signs: Signs) -> list[Sentence]:
    prover = Convex(variable, signs)
    rough = why_not_real(expression, signs)
    if rough is None:
        return [("It is real for every t > 0.",), *(prover.prove(expression, 1) or [("It is affine.",)])]
    if signs.thorough and expression.has(sympy.Piecewise):
        return prover.by_pieces(expression, 1)
    raise Unproved(rough, "is real for every t > 0")


class Convex:
    """The rules of disciplined convex programming, then second derivatives. `way` is -1 for concave."""

    def __init__(self, variable: sympy.Symbol, signs: Signs) -> None:
        self.variable, self.signs = variable, signs

    def _affine(self, node: sympy.Expr) -> bool:
        if node.is_Add:
            return all(map(self._affine, node.args))
        rest = node.as_independent(self.variable, as_Add=False)[1] if node.is_Mul else node
        return not rest.has(self.variable) or rest == self.variable or (rest.is_Add and self._affine(rest))

    def prove(self, node: sympy.Expr, way: int) -> list[Sentence]:
        if self._affine(node):
            return []
        try:
            return self._by_rule(node, way)
        except Unproved as failure:
            try:
                return self.by_pieces(node, way)
            except Unproved:
                raise failure from None

    def _from(
        self, node: sympy.Expr, way: int, parts: list[tuple[sympy.Expr, int]], why: str, *extra: sympy.Expr
    ) -> list[Sentence]:
        """The node bends its way if each part bends the way beside it, where 0 means affine."""
        if any(part_way == 0 and not self._affine(part) for part, part_way in parts):
            raise Unproved(node, f"is {WORDS[way]}")
        steps = [step for part, part_way in parts for step in self.prove(part, part_way)]
        parts_shown: tuple[object, ...] = (node, *extra)
        return [*steps, (f"{{}} is {WORDS[way]}: {why}.", *parts_shown)]

    def _by_rule(self, node: sympy.Expr, way: int) -> list[Sentence]:
        word = WORDS[way]
        if node.is_Add:
            return self._from(node, way, [(part, way) for part in node.args], f"a sum of {word} parts")
        if node.is_Mul:
            constant, rest = node.as_independent(self.variable, as_Add=False)
            if constant != 1 and (sign := self.signs.sign(constant)):
                why = f"the factor {{}} is {SIGN_WORDS[sign]}"
                return self._from(node, way, [(rest, way * sign)], why, constant)
        if node.func is sympy.Piecewise and not any(test.has(self.variable) for _, test in node.args):
            return self._from(node, way, [(value, way) for value, _ in node.args], "so is each branch")
        if atom := atom_of(node):
            operands = atom.operands(node)
            moving = [index for index, operand in enumerate(operands) if operand.has(self.variable)]
            if atom.has_curvature(way, moving, operands, self.signs):
                parts = [(operands[i], way * atom.monotonicity(i, operands, self.signs)) for i in moving]
                affine = all(self._affine(part) for part, _ in parts)
                inner = "its operand is affine" if affine else "monotone in an operand that bends to match"
                return self._from(node, way, parts, f"{atom.title} is {word} there, and {inner}")
        raise Unproved(node, f"is {word}")

    def by_pieces(self, node: sympy.Expr, way: int) -> list[Sentence]:
        """Convex on each smooth stretch, continuous, and with slopes that never turn the wrong way."""
        variable = self.variable
        if not is_elementary(node, variable) or (node.has(*KINKS) and not self.signs.thorough):
            raise Unproved(node, f"is {WORDS[way]}")
        # The stretches are open, and say nothing of a jump at an end that the range includes.
        if node.has(sympy.Piecewise) and not all(is_open for _, is_open in self.signs.box[variable].ends):
            raise Unproved(node, f"is continuous at the ends of the range of {variable}")
        parts = pieces.split(node, variable, self.signs)
        steps: list[Sentence] = []
        for piece in parts:
            second = derivative(derivative(piece.formula, variable), variable)
            moved, signs = piece.view(way * second)
            if not signs.holds(moved):
                raise Unproved(second, f"is {SIGN_WORDS[way]}")
            opening = "On ({}, {}), {} is smooth and its second derivative"
            stretch = piece.low, piece.high, piece.formula
            if sympy.count_ops(second) < _LONGEST_SHOWN:
                steps.append((f"{opening} {{}} is {SIGN_WORDS[way]}.", *stretch, second))
            else:
                steps.append((f"{opening} is {SIGN_WORDS[way]}.", *stretch))
        for left, right in itertools.pairwise(parts):
            steps.append(self._join(node, left, right, way))
        return steps

    def _join(self, node: sympy.Expr, left: Piece, right: Piece, way: int) -> Sentence:
        point, variable = left.high, self.variable
        there = substitute(node, {variable: point})
        for piece in (left, right):
            limit = piece.at(piece.formula, point)
            if limit is None or there.has(sympy.nan) or rewritten(sympy.expand, limit - there) != 0:
                raise Unproved(node, f"is continuous at {variable} = {point}")
        slopes = [derivative(piece.formula, variable) for piece in (left, right)]
        before, after = left.at(slopes[0], point), right.at(slopes[1], point)
        if before is not None and after is not None:
            if self.signs.holds(rewritten(sympy.expand, way * (after - before))):
                return ("At {} it is continuous, and its slope goes from {} to {}.", point, before, after)
        else:
            # The formula for a slope is 0/0 here. It is enough that some number separates the two sides.
            level = next(value for value in (before, after, sympy.S.Zero) if value is not None)
            sides = (left, way * (level - slopes[0])), (right, way * (slopes[1] - level))
            if all(piece.sign(gap) == 1 for piece, gap in sides):
                return (
                    "At {} it is continuous, and {} lies between the slopes on the two sides.",
                    point,
                    level,
                )
        raise Unproved(node, f"bends the right way at {variable} = {point}")
