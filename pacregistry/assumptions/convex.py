"""Proving that an expression is convex in one variable."""

import itertools
from typing import Any

import sympy

from pacregistry.assumptions import pieces
from pacregistry.assumptions.monotone import SIGN_WORDS, Step
from pacregistry.assumptions.pieces import Piece, Resists
from pacregistry.assumptions.realness import why_not_real
from pacregistry.assumptions.signs import Signs
from pacregistry.declaration.exact import substitute
from pacregistry.numerics.calculus import KINKS, derivative, is_elementary

WORDS = {1: "convex", -1: "concave"}


def prove_convex(expression: Any, variable: Any, signs: Signs) -> list[Step]:
    prover = Convex(variable, signs)
    rough = why_not_real(expression, signs)
    if rough is None:
        return [("It is real for every t > 0.",), *(prover.prove(expression, 1) or [("It is affine.",)])]
    if signs.thorough and expression.has(sympy.Piecewise):
        return prover.by_pieces(expression, 1)
    raise Resists(rough, "is real for every t > 0")


class Convex:
    """The rules of disciplined convex programming, then second derivatives. `way` is -1 for concave."""

    def __init__(self, variable: Any, signs: Signs) -> None:
        self.variable, self.signs = variable, signs

    def _affine(self, node: Any) -> bool:
        if node.is_Add:
            return all(map(self._affine, node.args))
        rest = node.as_independent(self.variable, as_Add=False)[1] if node.is_Mul else node
        return not rest.has(self.variable) or rest == self.variable or (rest.is_Add and self._affine(rest))

    def prove(self, node: Any, way: int) -> list[Step]:
        if self._affine(node):
            return []
        try:
            return self._by_rule(node, way)
        except Resists as failure:
            try:
                return self.by_pieces(node, way)
            except Resists:
                raise failure from None

    def _from(self, node: Any, way: int, parts: list[tuple[Any, int]], why: str, *extra: Any) -> list[Step]:
        if any(part_way == 0 and not self._affine(part) for part, part_way in parts):
            raise Resists(node, f"is {WORDS[way]}")
        steps = [step for part, part_way in parts for step in self.prove(part, part_way)]
        return [*steps, (f"{{}} is {WORDS[way]}: {why}.", node, *extra)]

    def _by_rule(self, node: Any, way: int) -> list[Step]:
        signs, word = self.signs, WORDS[way]
        if node.is_Add or node.func in ((sympy.Max, sympy.exp) if way == 1 else (sympy.Min, sympy.log)):
            name = "a sum" if node.is_Add else node.func.__name__
            return self._from(node, way, [(part, way) for part in node.args], f"{name} of {word} parts")
        if node.is_Mul:
            constant, rest = node.as_independent(self.variable, as_Add=False)
            if constant != 1 and (sign := signs.sign(constant)):
                return self._from(
                    node, way, [(rest, way * sign)], f"the factor {{}} is {SIGN_WORDS[sign]}", constant
                )
        if node.func is sympy.Piecewise and not any(test.has(self.variable) for _, test in node.args):
            return self._from(node, way, [(value, way) for value, _ in node.args], "so is each branch")
        if node.func is sympy.Abs and way == 1:
            return self._from(node, way, [(node.args[0], signs.sign(node.args[0]))], "Abs is convex")
        if node.func in (sympy.gamma, sympy.loggamma) and way == 1:
            return self._from(node, way, [(node.args[0], 0)], "Gamma is log-convex")
        if node.is_Pow and not node.exp.has(self.variable):
            base, exponent = node.args
            if signs.holds(base):
                if signs.holds(way * (exponent - 1)) and signs.holds(exponent):
                    limit = "at least 1" if way == 1 else "in [0, 1]"
                    return self._from(node, way, [(base, way)], f"its exponent is {limit}")
                if way == 1 and signs.holds(-exponent):
                    return self._from(node, way, [(base, -1)], "its exponent is never positive")
            elif way == 1 and exponent.is_even and exponent > 0:
                return self._from(node, way, [(base, 0)], "it is an even power of an affine function")
        raise Resists(node, f"is {word}")

    def by_pieces(self, node: Any, way: int) -> list[Step]:
        """Convex on each smooth stretch, continuous, and with slopes that never turn the wrong way."""
        variable = self.variable
        if not is_elementary(node, variable) or (node.has(*KINKS) and not self.signs.thorough):
            raise Resists(node, f"is {WORDS[way]}")
        parts = pieces.split(node, variable, self.signs)
        steps: list[Step] = []
        for piece in parts:
            second = derivative(derivative(piece.formula, variable), variable)
            moved, signs = piece.view(way * second)
            if not signs.holds(moved):
                raise Resists(second, f"is {SIGN_WORDS[way]}")
            shown = ("{} ", (second,)) if sympy.count_ops(second) < 25 else ("", ())
            steps.append(
                (
                    (
                        f"On ({{}}, {{}}), {{}} is smooth and its second derivative {shown[0]}is "
                        f"{SIGN_WORDS[way]}."
                    ),
                    *(piece.low, piece.high, piece.formula, *shown[1]),
                )
            )
        for left, right in itertools.pairwise(parts):
            steps.append(self._join(node, left, right, way))
        return steps

    def _join(self, node: Any, left: Piece, right: Piece, way: int) -> Step:
        point, variable = left.high, self.variable
        there = substitute(node, {variable: point})
        for piece in (left, right):
            limit = piece.at(piece.formula, point)
            if limit is None or there.has(sympy.nan) or sympy.expand(limit - there) != 0:
                raise Resists(node, f"is continuous at {variable} = {point}")
        slopes = [derivative(piece.formula, variable) for piece in (left, right)]
        before, after = left.at(slopes[0], point), right.at(slopes[1], point)
        if before is not None and after is not None:
            if self.signs.holds(sympy.expand(way * (after - before))):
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
        raise Resists(node, f"bends the right way at {variable} = {point}")
