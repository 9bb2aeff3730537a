"""Proving that an expression does not decrease in one variable."""

from typing import Any

import sympy

from pacregistry.assumptions import pieces
from pacregistry.assumptions.pieces import Resists
from pacregistry.assumptions.realness import why_not_real
from pacregistry.assumptions.signs import Signs
from pacregistry.declaration.exact import substitute
from pacregistry.declaration.functions import TrustedCall, klinv
from pacregistry.numerics.calculus import derivative, is_elementary

Step = tuple[Any, ...]
"""A sentence with {} in place of expressions, then those expressions."""

WORDS = {1: "does not decrease", -1: "does not increase"}
SIGN_WORDS = {1: "never negative", -1: "never positive"}


def prove_monotone(expression: Any, variable: Any, signs: Signs) -> list[Step]:
    rough = why_not_real(expression, signs)
    if rough is None:
        return [
            ("It is real on the whole domain.",),
            *Monotone(variable, signs, expression).prove(expression, 1),
        ]
    if signs.thorough and expression.has(sympy.Piecewise):
        return Monotone(variable, signs).by_pieces(expression, 1)
    raise Resists(rough, "is real on the whole domain")


class Monotone:
    """Composition rules first, and the derivative of any part that they do not settle. `way` is 1 or -1.

    Steps that a reader takes for granted, sums and numeric factors, are spelt out only for the `whole`.
    """

    def __init__(self, variable: Any, signs: Signs, whole: Any = None) -> None:
        self.variable, self.signs, self.whole = variable, signs, whole

    def prove(self, node: Any, way: int) -> list[Step]:
        if not node.has(self.variable) or (node == self.variable and way == 1):
            return []
        try:
            return self._by_rule(node, way)
        except Resists as failure:
            if not self.signs.thorough or node == self.variable:
                raise
            for method in (self._by_derivative, self.by_pieces):
                try:
                    return method(node, way)
                except Resists:
                    continue
            raise (failure if failure.node != self.variable else self._resists(node, way)) from None

    def _resists(self, node: Any, way: int) -> Resists:
        return Resists(node, f"{WORDS[way]} in {self.variable}")

    def _all(self, node: Any, way: int, parts: list[tuple[Any, int]], why: str, *extra: Any) -> list[Step]:
        if any(part_way == 0 for part, part_way in parts if part.has(self.variable)):
            raise self._resists(node, way)
        steps = [step for part, part_way in parts for step in self.prove(part, part_way)]
        if node != self.whole and (node.is_Add or any(factor.is_number for factor in extra)):
            return steps
        return [*steps, (f"{{}} {WORDS[way]} in {self.variable}: {why}.", node, *extra)]

    def _by_rule(self, node: Any, way: int) -> list[Step]:
        signs, variable = self.signs, self.variable
        if node.is_Add or node.func in (sympy.Min, sympy.Max, sympy.exp, sympy.log, klinv):
            name = "a sum" if node.is_Add else node.func.__name__
            return self._all(node, way, [(part, way) for part in node.args], f"{name} grows with each part")
        if node.is_Mul:
            constant, rest = node.as_independent(variable, as_Add=False)
            if constant != 1:
                sign = signs.sign(constant)
                why = f"the factor {{}} is {SIGN_WORDS.get(sign)}"
                return self._all(node, way, [(rest, way * sign)], why, constant)
            ways = [signs.sign(part) for part in node.args]
            product = way * sympy.prod(ways)
            parts = [(part, product * sign) for part, sign in zip(node.args, ways, strict=True)]
            return self._all(node, way, parts, "each factor keeps its sign, and they move together")
        if node.is_Pow:
            base, exponent = node.args
            if exponent.is_Integer:
                slope = (1 if exponent > 0 else -1) * (1 if exponent % 2 else signs.sign(base))
                # A negative power has a pole at 0, which a jump in the base could step over.
                slope *= bool(exponent > 0 or signs.sign(base))
                return self._all(
                    node, way, [(base, way * slope)], "the power is monotone on its base's range"
                )
            parts = [(base, way * signs.sign(exponent)), (exponent, way * signs.sign(base - 1))]
            return self._all(node, way, parts, "the power is monotone on its base's range")
        if node.func is sympy.Abs:
            return self._all(
                node, way, [(node.args[0], way * signs.sign(node.args[0]))], "its argument keeps its sign"
            )
        if node.func is TrustedCall:
            trend = {"increasing": 1, "decreasing": -1, None: 0}[node.function.monotone]
            return self._all(node, way, [(node.args[1], way * trend)], "the plugin declares its trend")
        if node.func in (sympy.gamma, sympy.loggamma) and signs.holds(node.args[0] - sympy.Rational(3, 2)):
            return self._all(node, way, [(node.args[0], way)], "Gamma grows from 3/2 on")
        if node.func is sympy.Piecewise and not any(test.has(variable) for _, test in node.args):
            return self._all(node, way, [(value, way) for value, _ in node.args], "so does each branch")
        raise self._resists(node, way)

    def _by_derivative(self, node: Any, way: int) -> list[Step]:
        if not is_elementary(node, self.variable) or not all(map(self._joins, node.atoms(sympy.Piecewise))):
            raise self._resists(node, way)
        slope = derivative(node, self.variable)
        if not self.signs.almost_everywhere(way * slope):
            raise self._resists(node, way)
        where = ", taking each branch only where it is in force" if slope.has(sympy.Piecewise) else ""
        return [
            (f"{{}} is continuous, and its derivative in {self.variable} is {SIGN_WORDS[way]}{where}.", node)
        ]

    def _joins(self, choice: Any) -> bool:
        """Whether a two-branch Piecewise is continuous, because its branches agree where it switches."""
        if len(choice.args) != 2 or not choice.args[0].cond.is_Relational:
            return False
        (first, test), (second, _) = choice.args
        gap = test.gts - test.lts
        if any(part.has(sympy.Piecewise) for part in (first, second, gap)):
            return False
        for symbol in sympy.ordered(gap.free_symbols):
            slope = derivative(gap, symbol) if is_elementary(gap, symbol) else symbol
            if not slope.has(symbol) and self.signs.sign(slope, strict=True):
                place = -substitute(gap, {symbol: sympy.S.Zero}) / slope
                return bool(sympy.expand(substitute(first - second, {symbol: place})) == 0)
        return False

    def by_pieces(self, node: Any, way: int) -> list[Step]:
        """Monotone on each stretch, with every jump in the same direction."""
        if not node.has(sympy.Piecewise, sympy.Abs, sympy.Min, sympy.Max):
            raise self._resists(node, way)
        steps: list[Step] = []
        for piece in pieces.split(node, self.variable, self.signs):
            formula, signs = piece.view(piece.formula)
            Monotone(self.variable, signs).prove(formula, way)
            for end, outward in ((piece.low, -1), (piece.high, 1)):
                if end is sympy.oo:
                    continue
                inside, there = piece.at(piece.formula, end), substitute(node, {self.variable: end})
                if inside is None or why_not_real(there, self.signs) is not None:
                    raise Resists(node, f"is real at {self.variable} = {end}")
                if not self.signs.holds(sympy.expand(way * outward * (there - inside))):
                    raise Resists(node, f"{WORDS[way]} at {self.variable} = {end}")
            steps.append((f"From {{}} to {{}}, {{}} {WORDS[way]}.", piece.low, piece.high, piece.formula))
        return [*steps, ("No jump between those stretches goes the other way.",)]
