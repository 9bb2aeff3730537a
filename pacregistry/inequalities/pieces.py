"""Cutting a variable's range at the kinks of an expression, so that each stretch is smooth."""

from dataclasses import dataclass

import sympy

from pacregistry.arithmetic.intervals import Interval
from pacregistry.arithmetic.sizes import logarithms_explode
from pacregistry.bounds.exact import rewritten, substitute, would_explode
from pacregistry.evaluation.derivatives import KINKS, branches
from pacregistry.inequalities.realness import why_not_real
from pacregistry.inequalities.sentences import Unproved
from pacregistry.inequalities.signs import Signs

# More than any published formula has, and few enough that a proof can list them.
MAX_PIECES = 12
# sympy factors polynomials up to this degree at once.
_HIGHEST_DEGREE = 8


@dataclass(frozen=True)
class Piece:
    """`formula` on the open stretch from `low` to `high`. The ends may hold parameters."""

    variable: sympy.Symbol
    low: sympy.Expr
    high: sympy.Expr
    formula: sympy.Expr
    outer: Signs

    def view(self, node: sympy.Expr, closed_at: sympy.Expr | None = None) -> tuple[sympy.Expr, Signs]:
        """`node`, and a prover, in which the variable runs over this stretch and possibly one end."""
        opens = closed_at != self.low, closed_at != self.high
        if self.low.is_Rational and (self.high.is_Rational or self.high is sympy.oo):
            return node, self.outer.within({self.variable: Interval.between(self.low, self.high, *opens)})
        if self.high is sympy.oo:
            place, side = self.low + self.variable, Interval.between(0, sympy.oo, *opens)
        else:
            place, side = self.low + (self.high - self.low) * self.variable, Interval.between(0, 1, *opens)
        return substitute(node, {self.variable: place}), self.outer.within({self.variable: side})

    def sign(self, node: sympy.Expr, strict: bool = False) -> int:
        moved, signs = self.view(node)
        return signs.sign(moved, strict) or signs.sign(
            rewritten(lambda node: sympy.factor_terms(sympy.expand_mul(node)), moved), strict
        )

    def at(self, node: sympy.Expr, end: sympy.Expr, smooth: bool = False) -> sympy.Expr | None:
        """The limit of `node` at an end, if it is continuous up to there; otherwise None."""
        moved, signs = self.view(node, end)
        real = why_not_real(moved, signs, self.variable if smooth else None) is None
        return substitute(node, {self.variable: end}) if real else None


def split(expression: sympy.Expr, variable: sympy.Symbol, signs: Signs) -> list[Piece]:
    """Smooth pieces, in order, that cover the inside of the variable's range."""
    side = signs.box[variable]
    if isinstance(side.low, float):
        raise Unproved(expression, f"is smooth, with no lower end for {variable}")
    high = sympy.oo if isinstance(side.high, float) else sympy.Rational(side.high)
    pending = [Piece(variable, sympy.Rational(side.low), high, expression, signs)]
    done: list[Piece] = []
    while pending:
        piece = pending.pop()
        if len(pending) + len(done) > MAX_PIECES:
            raise Unproved(expression, "has too many kinks")
        nodes = sympy.postorder_traversal(piece.formula)
        kink = next((node for node in nodes if node.func in KINKS and node.has(variable)), None)
        if kink is not None:
            pending += _resolve(piece, kink)[::-1]
        elif (rough := why_not_real(*piece.view(piece.formula), variable)) is None:
            done.append(piece)
        else:
            bases = [
                node.base for node in sympy.ordered(piece.formula.atoms(sympy.Pow)) if not node.exp.is_Integer
            ]
            parts = [part for base in bases for part in sympy.preorder_traversal(base)]
            pending += _cut(piece, parts, Unproved(rough, "is real and smooth"))[::-1]
    return done


def _resolve(piece: Piece, kink: sympy.Expr) -> list[Piece]:
    for value, condition in branches(kink):
        truths = {}
        for test in sympy.ordered(condition.atoms(sympy.Rel)):
            gap = test.gts - test.lts
            if why_not_real(*piece.view(gap)) is not None:
                raise Unproved(gap, "is real")
            # Where Abs, Min or Max is tied, both branches have the same value.
            way = piece.sign(gap, strict=kink.func is sympy.Piecewise)
            if not way:
                return _cut(piece, [gap], Unproved(kink, "switches branch at a known place"))
            truths[test] = sympy.true if way > 0 else sympy.false
        if condition.xreplace(truths) is sympy.true:
            unused = [v for v, _ in branches(kink) if kink.func is not sympy.Piecewise]
            for other in unused:
                if why_not_real(*piece.view(other)) is not None:
                    raise Unproved(other, "is real")
            formula = substitute(piece.formula, {kink: value})
            return [Piece(piece.variable, piece.low, piece.high, formula, piece.outer)]
    raise Unproved(kink, "has a value everywhere")


def zeros(node: sympy.Expr, variable: sympy.Symbol) -> list[sympy.Expr]:
    """Candidates for the zeros in one variable, where a formula gives them. Callers verify their use."""
    constant, rest = node.as_independent(variable, as_Add=True)
    factor, power = rest.as_independent(variable, as_Add=False)
    if power.func is sympy.exp and constant != 0:
        return zeros(power.args[0] - sympy.log(-constant / factor), variable)
    if power.func is sympy.log and not would_explode(sympy.exp, [-constant / factor]):
        return zeros(power.args[0] - sympy.exp(-constant / factor), variable)
    if power.is_Pow and not power.exp.is_Integer and not power.exp.has(variable):
        root = [-constant / factor, 1 / power.exp]
        return [] if would_explode(sympy.Pow, root) else zeros(power.base - sympy.Pow(*root), variable)
    top = sympy.numer(sympy.together(node))
    if (
        not top.has(variable)
        or not top.is_polynomial(variable)
        or any(p.exp > _HIGHEST_DEGREE for p in top.atoms(sympy.Pow) if p.exp.is_Integer)
        or logarithms_explode(top)
    ):
        return []
    found = []
    for factor, _ in sympy.factor_list(top, variable)[1]:
        if factor.has(variable) and sympy.degree(factor, variable) <= (
            2 if factor.free_symbols == {variable} else 1
        ):
            found += [root for root in sympy.roots(factor, variable) if not root.has(sympy.I)]
    return found


def _cut(piece: Piece, candidates: list[sympy.Expr], failure: Unproved) -> list[Piece]:
    signs = piece.outer
    for node in candidates:
        for point in zeros(node, piece.variable):
            if (
                why_not_real(point, signs) is None
                and signs.holds(point - piece.low, True)
                and (piece.high is sympy.oo or signs.holds(piece.high - point, True))
            ):
                stretches = (piece.low, point), (point, piece.high)
                return [Piece(piece.variable, a, b, piece.formula, signs) for a, b in stretches]
    raise failure
