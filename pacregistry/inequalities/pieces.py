"""Cutting a variable's range into pieces on which a formula is smooth.

The cuts are at the points where a Min, Max, Abs or Piecewise switches, and where the base of a root is 0.
"""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import sympy

from pacregistry.arithmetic.intervals import Interval
from pacregistry.arithmetic.sizes import has_oversized_log
from pacregistry.bounds.building import is_oversized, safe_rewrite, substitute
from pacregistry.evaluation.derivatives import KINKS, branches
from pacregistry.inequalities.steps import Unproved

if TYPE_CHECKING:
    from pacregistry.inequalities.prover import Prover

# More than any published formula has, and few enough that a proof can list them.
MAX_PIECES = 12
# sympy factors polynomials up to this degree at once.
_HIGHEST_DEGREE = 8


@dataclass(frozen=True)
class Piece:
    """`formula` on the open interval from `low` to `high`, whose ends may hold parameters."""

    variable: sympy.Symbol
    low: sympy.Expr
    high: sympy.Expr
    formula: sympy.Expr
    prover: "Prover"
    """The prover for the variable's whole range."""

    def restrict(self, node: sympy.Expr, closed_at: sympy.Expr | None = None) -> tuple["Prover", sympy.Expr]:
        """A prover for this piece and possibly one of its ends, and the node in that prover's variable.

        If the ends are not rational numbers, the variable is mapped affinely onto a fixed range.
        """
        opens = closed_at != self.low, closed_at != self.high
        if self.low.is_Rational and (self.high.is_Rational or self.high is sympy.oo):
            return self.prover.within({self.variable: Interval.between(self.low, self.high, *opens)}), node
        if self.high is sympy.oo:
            value, side = self.low + self.variable, Interval.between(0, sympy.oo, *opens)
        else:
            value, side = self.low + (self.high - self.low) * self.variable, Interval.between(0, 1, *opens)
        return self.prover.within({self.variable: side}), substitute(node, {self.variable: value})

    def sign(self, node: sympy.Expr, strict: bool = False) -> int:
        prover, node = self.restrict(node)
        return prover.sign(node, strict) or prover.sign(
            safe_rewrite(lambda node: sympy.factor_terms(sympy.expand_mul(node)), node), strict
        )

    def require_real(self, node: sympy.Expr) -> None:
        prover, restricted = self.restrict(node)
        if not prover.is_real(restricted):
            raise Unproved(node, "is real")

    def limit(self, node: sympy.Expr, end: sympy.Expr) -> sympy.Expr | None:
        """The limit of the node at an end, if it is proved continuous up to there."""
        prover, restricted = self.restrict(node, end)
        return substitute(node, {self.variable: end}) if prover.is_real(restricted) else None


def split(prover: "Prover", formula: sympy.Expr, variable: sympy.Symbol) -> list[Piece]:
    """Smooth pieces, in order, that cover the interior of the variable's range."""
    side = prover.box[variable]
    if isinstance(side.low, float):
        raise Unproved(formula, f"is smooth, with no lower end for {variable}")
    high = sympy.oo if isinstance(side.high, float) else sympy.Rational(side.high)
    pending = [Piece(variable, sympy.Rational(side.low), high, formula, prover)]
    done: list[Piece] = []
    while pending:
        piece = pending.pop()
        if len(pending) + len(done) > MAX_PIECES:
            raise Unproved(formula, f"has at most {MAX_PIECES} smooth pieces")
        nodes = sympy.postorder_traversal(piece.formula)
        if (kink := next((u for u in nodes if u.func in KINKS and u.has(variable)), None)) is not None:
            pending += _without_kink(piece, kink)[::-1]
            continue
        inner, restricted = piece.restrict(piece.formula)
        if (singular := inner.why_not_real(restricted, smooth_in=variable)) is None:
            done.append(piece)
        else:
            roots = [u for u in sympy.ordered(piece.formula.atoms(sympy.Pow)) if not u.exp.is_Integer]
            parts = [part for root in roots for part in sympy.preorder_traversal(root.base)]
            pending += _cut(piece, parts, Unproved(singular, "is real and smooth"))[::-1]
    return done


def _without_kink(piece: Piece, kink: sympy.Expr) -> list[Piece]:
    """The piece with the one branch that the kink takes on it, or else two smaller pieces."""
    is_piecewise = kink.func is sympy.Piecewise
    for value, condition in branches(kink):
        truths = {}
        for test in sympy.ordered(condition.atoms(sympy.Rel)):
            gap = test.gts - test.lts
            piece.require_real(gap)
            # Where the branches of an Abs, Min or Max tie, either will do.
            if not (sign := piece.sign(gap, strict=is_piecewise)):
                return _cut(piece, [gap], Unproved(kink, "switches branch at a known point"))
            truths[test] = sympy.true if sign > 0 else sympy.false
        if condition.xreplace(truths) is sympy.true:
            for other, _ in [] if is_piecewise else branches(kink):
                piece.require_real(other)
            return [replace(piece, formula=substitute(piece.formula, {kink: value}))]
    raise Unproved(kink, "has a value everywhere")


def zeros(node: sympy.Expr, variable: sympy.Symbol) -> list[sympy.Expr]:
    """Candidates for the zeros in one variable, where a formula gives them. Callers verify their use."""
    constant, rest = node.as_independent(variable, as_Add=True)
    factor, power = rest.as_independent(variable, as_Add=False)
    if power.func is sympy.exp and constant != 0:
        return zeros(power.args[0] - sympy.log(-constant / factor), variable)
    if power.func is sympy.log and not is_oversized(sympy.exp, [-constant / factor]):
        return zeros(power.args[0] - sympy.exp(-constant / factor), variable)
    if power.is_Pow and not power.exp.is_Integer and not power.exp.has(variable):
        root = [-constant / factor, 1 / power.exp]
        return [] if is_oversized(sympy.Pow, root) else zeros(power.base - sympy.Pow(*root), variable)
    top = sympy.numer(sympy.together(node))
    if (
        not top.has(variable)
        or not top.is_polynomial(variable)
        or any(p.exp > _HIGHEST_DEGREE for p in top.atoms(sympy.Pow) if p.exp.is_Integer)
        or has_oversized_log(top)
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
    """The piece in two, at a zero of one of the candidates that is proved to lie inside it."""
    prover = piece.prover
    for node in candidates:
        for point in zeros(node, piece.variable):
            if (
                prover.is_real(point)
                and prover.holds(point - piece.low, strict=True)
                and (piece.high is sympy.oo or prover.holds(piece.high - point, strict=True))
            ):
                return [replace(piece, high=point), replace(piece, low=point)]
    raise failure
