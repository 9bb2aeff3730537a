"""Proving that an expression is monotone in one variable."""

import math

import sympy

from pacregistry.atoms import atom_of
from pacregistry.bounds.building import build
from pacregistry.bounds.exact import rewritten, substitute
from pacregistry.evaluation.derivatives import KINKS, derivative, is_elementary
from pacregistry.inequalities import pieces
from pacregistry.inequalities.realness import why_not_real
from pacregistry.inequalities.sentences import SIGN_WORDS, Sentence, Unproved
from pacregistry.inequalities.signs import Signs

WORDS = {1: "does not decrease", -1: "does not increase"}


def prove_monotone(
    expression: sympy.Expr, variable: sympy.Symbol, signs: Signs, way: int = 1
) -> list[Sentence]:
    """The steps of a proof that it is real and does not decrease, or for `way` -1 increase; or Resists."""
    rough = why_not_real(expression, signs)
    if rough is None:
        steps = Monotone(variable, signs, expression).prove(expression, way)
        return [("It is real on the whole domain.",), *steps]
    if signs.thorough and expression.has(sympy.Piecewise):
        return Monotone(variable, signs).by_pieces(expression, way)
    raise Unproved(rough, "is real on the whole domain")


class Monotone:
    """Composition rules first, and the derivative of any part that they do not settle. `way` is 1 or -1.

    Steps that a reader takes for granted, sums and numeric factors, are spelt out only for the `whole`.
    """

    def __init__(self, variable: sympy.Symbol, signs: Signs, whole: sympy.Expr | None = None) -> None:
        self.variable, self.signs, self.whole = variable, signs, whole

    def prove(self, node: sympy.Expr, way: int) -> list[Sentence]:
        if not node.has(self.variable) or (node == self.variable and way == 1):
            return []
        try:
            return self._by_rule(node, way)
        except Unproved as failure:
            if not self.signs.thorough or node == self.variable:
                raise
            for method in (self._by_derivative, self.by_pieces):
                try:
                    return method(node, way)
                except Unproved:
                    continue
            raise (failure if failure.node != self.variable else self._resists(node, way)) from None

    def _resists(self, node: sympy.Expr, way: int) -> Unproved:
        return Unproved(node, f"{WORDS[way]} in {self.variable}")

    def _from_parts(
        self, node: sympy.Expr, way: int, parts: list[tuple[sympy.Expr, int]], why: str, *extra: sympy.Expr
    ) -> list[Sentence]:
        """The node goes its way if each part goes the way beside it, where 0 means that no way would do."""
        if any(part_way == 0 for part, part_way in parts if part.has(self.variable)):
            raise self._resists(node, way)
        steps = [step for part, part_way in parts for step in self.prove(part, part_way)]
        if node != self.whole and (node.is_Add or any(factor.is_number for factor in extra)):
            return steps
        parts_shown: tuple[object, ...] = (node, *extra)
        return [*steps, (f"{{}} {WORDS[way]} in {self.variable}: {why}.", *parts_shown)]

    def _by_rule(self, node: sympy.Expr, way: int) -> list[Sentence]:
        if node.is_Add:
            return self._from_parts(
                node, way, [(part, way) for part in node.args], "a sum grows with each part"
            )
        if node.is_Mul:
            return self._product(node, way)
        if node.func is sympy.Piecewise:
            return self._choice(node, way)
        atom = atom_of(node)
        if atom is None:
            raise self._resists(node, way)
        operands = atom.operands(node)
        trends = {
            i: atom.monotonicity(i, operands, self.signs)
            for i, u in enumerate(operands)
            if u.has(self.variable)
        }
        if atom.trusted:
            why = "the plugin declares its trend"
        elif node.is_Pow:
            why = "the power is monotone on its base's range"
        else:
            why = f"{atom.title} {'falls' if -1 in trends.values() else 'grows'} with each part"
        return self._from_parts(node, way, [(operands[i], way * trend) for i, trend in trends.items()], why)

    def _product(self, node: sympy.Expr, way: int) -> list[Sentence]:
        constant, rest = node.as_independent(self.variable, as_Add=False)
        if constant != 1:
            sign = self.signs.sign(constant)
            why = f"the factor {{}} is {SIGN_WORDS.get(sign)}"
            return self._from_parts(node, way, [(rest, way * sign)], why, constant)
        signs = [self.signs.sign(part) for part in node.args]
        parts = [(part, way * math.prod(signs) * sign) for part, sign in zip(node.args, signs, strict=True)]
        return self._from_parts(node, way, parts, "each factor keeps its sign, and they move together")

    def _choice(self, node: sympy.Piecewise, way: int) -> list[Sentence]:
        branches = [(value, way) for value, _ in node.args]
        if not any(test.has(self.variable) for _, test in node.args):
            return self._from_parts(node, way, branches, "so does each branch")
        (first, test), rest = node.args[0], build(sympy.Piecewise, node.args[1:])
        if test.is_Relational and (higher := self.signs.sign(first - rest)):
            # If the test is monotone it switches at most once, and then towards the branch that lies ahead.
            parts = [(first, way), (rest, way), (test.gts - test.lts, way * higher)]
            return self._from_parts(
                node, way, parts, "so does each branch, and so does the step between them"
            )
        raise self._resists(node, way)

    def _by_derivative(self, node: sympy.Expr, way: int) -> list[Sentence]:
        if not is_elementary(node, self.variable) or not all(map(self._joins, node.atoms(sympy.Piecewise))):
            raise self._resists(node, way)
        slope = derivative(node, self.variable)
        if not self.signs.almost_everywhere(way * slope):
            raise self._resists(node, way)
        where = ", taking each branch only where it is in force" if slope.has(sympy.Piecewise) else ""
        return [
            (f"{{}} is continuous, and its derivative in {self.variable} is {SIGN_WORDS[way]}{where}.", node)
        ]

    def _joins(self, choice: sympy.Piecewise) -> bool:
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
                return bool(rewritten(sympy.expand, substitute(first - second, {symbol: place})) == 0)
        return False

    def by_pieces(self, node: sympy.Expr, way: int) -> list[Sentence]:
        """Monotone on each stretch, with every jump in the same direction."""
        if not any(kink.has(self.variable) for kink in node.atoms(*KINKS)):
            raise self._resists(node, way)
        steps: list[Sentence] = []
        for piece in pieces.split(node, self.variable, self.signs):
            formula, signs = piece.view(piece.formula)
            Monotone(self.variable, signs).prove(formula, way)
            for end, outward in ((piece.low, -1), (piece.high, 1)):
                if end.is_infinite or (end, True) in self.signs.box[self.variable].ends:
                    continue
                inside, there = piece.at(piece.formula, end), substitute(node, {self.variable: end})
                if inside is None or why_not_real(there, self.signs) is not None:
                    raise Unproved(node, f"is real at {self.variable} = {end}")
                if not self.signs.holds(rewritten(sympy.expand, way * outward * (there - inside))):
                    raise Unproved(node, f"{WORDS[way]} at {self.variable} = {end}")
            steps.append((f"From {{}} to {{}}, {{}} {WORDS[way]}.", piece.low, piece.high, piece.formula))
        return [*steps, ("No jump between those stretches goes the other way.",)]
