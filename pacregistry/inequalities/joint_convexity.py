"""Proving that a formula is jointly convex in two variables, on an open box.

The composition rules come first, with one for powers such as u^2/v. A part that they do not decide may be a
function of one affine combination, which `convexity` handles. Otherwise a smooth part needs a Hessian of the
right sign. A kinked one is cut along a line: each side must have the curvature, and the two sides must meet
with a slope that does not turn the wrong way. `sign` is 1 for convex, and -1 for concave.
"""

import contextlib
from dataclasses import dataclass

import sympy

from pacregistry.arithmetic.intervals import Interval
from pacregistry.atoms import atom_of
from pacregistry.bounds.building import safe_rewrite
from pacregistry.evaluation.composition import curved_operands
from pacregistry.evaluation.derivatives import KINKS, branches, derivative, is_differentiable, is_smooth
from pacregistry.inequalities.claims import HasJointCurvature, Relation
from pacregistry.inequalities.convexity import prove_convex
from pacregistry.inequalities.prover import Prover
from pacregistry.inequalities.rewriting import as_affine, exact_subs, subexpressions
from pacregistry.inequalities.steps import Part, Steps, Unproved

_WORDS = {1: "convex", -1: "concave"}


@dataclass(frozen=True)
class JointCurvature:
    """Proofs for formulas that are real on the prover's region, where `first` and `second` lie in (0, 1)."""

    prover: Prover
    first: sympy.Symbol
    second: sympy.Symbol

    @property
    def variables(self) -> tuple[sympy.Symbol, sympy.Symbol]:
        return self.first, self.second

    def prove(self, node: sympy.Expr, sign: int = 1) -> Steps:
        """A proof that the node has this curvature. It raises Unproved if it finds none."""
        if self._slopes(node):
            return ()
        for method in (
            self._by_rule,
            self._as_powers,
            self._in_one_variable,
            self._by_hessian,
            self._by_sides,
        ):
            with contextlib.suppress(Unproved):
                if steps := method(node, sign):
                    return steps
        raise Unproved(node, f"is jointly {_WORDS[sign]}")

    def _slopes(self, node: sympy.Expr) -> tuple[sympy.Expr, sympy.Expr] | None:
        """The two partial derivatives, if the node is affine as it is written."""
        first, second = (as_affine(node, variable) for variable in self.variables)
        return (first[0], second[0]) if first and second and not first[0].has(self.second) else None

    def is_seldom_zero(self, node: sympy.Expr) -> bool:
        """Whether the node is proved to have no zero, or to be affine with a slope that is never 0."""
        node = safe_rewrite(sympy.expand, self.prover.region.normal_form(node))
        return any(self.prover.sign(u, strict=True) for u in (node, *(self._slopes(node) or ())))

    def _step(self, node: sympy.Expr, sign: int, reason: str, *parts: Part) -> Steps:
        text = f"{{}} is jointly {_WORDS[sign]}, since {reason}." if reason else ""
        return self.prover.region.step(HasJointCurvature(node, self.variables, sign), text, node, *parts)

    def _of_operands(self, operands: list[tuple[sympy.Expr, int]]) -> Steps | None:
        """A curvature of 0 means affine."""
        if any(needed == 0 and not self._slopes(operand) for operand, needed in operands):
            return None
        return tuple(step for operand, needed in operands for step in self.prove(operand, needed))

    def _by_rule(self, node: sympy.Expr, sign: int) -> Steps | None:
        operands = curved_operands(node, self.variables, sign, self.prover)
        if operands is None or (steps := self._of_operands(operands)) is None:
            return None
        atom = atom_of(node)
        reason = atom and f"{atom.title} is {_WORDS[sign]} there, and the composition rule applies"
        return steps + self._step(node, sign, reason or "each of its terms is" * node.is_Add)

    def _as_powers(self, node: sympy.Expr, sign: int) -> Steps | None:
        """u^a/v^b is convex if a >= b + 1, and u^a v^b is concave if a + b <= 1, for u >= 0 and v > 0."""
        if not node.is_Mul or len(node.args) != 2 or not all(u.has(*self.variables) for u in node.args):
            return None
        powers = [factor.as_base_exp() for factor in node.args]
        if not all(exponent.is_Rational for _, exponent in powers):
            return None
        (v, b), (u, a) = sorted(powers, key=lambda power: power[1])
        holds = self.prover.holds
        if sign == 1 and b < 0 and a >= 1 - b and holds(v, strict=True) and (holds(u) or a.is_even):
            operands, form = [(u, int(holds(u))), (v, -1)], "a perspective of a convex power"
        elif sign == -1 and b > 0 and a + b <= 1 and holds(u) and holds(v):
            operands, form = [(u, -1), (v, -1)], "a geometric mean of concave functions"
        else:
            return None
        steps = self._of_operands(operands)
        return None if steps is None else steps + self._step(node, sign, f"it is {form}")

    def _in_one_variable(self, node: sympy.Expr, sign: int) -> Steps | None:
        u = self.prover.region.fresh_symbol("u")
        for line in [*subexpressions(node, sympy.Add), *self.variables]:
            slopes = self._slopes(line)
            for variable, slope in zip(self.variables, slopes or (), strict=False):
                if not (slope.is_Rational and slope != 0):
                    continue
                solved = {variable: variable + safe_rewrite(sympy.expand_mul, (u - line) / slope)}
                profile = exact_subs(node, solved)
                if not profile.has(*self.variables):
                    side = self.prover.region.range(line)
                    prove_convex(self.prover.within({u: Interval(side.low, side.high)}), sign * profile, u)
                    return self._step(node, sign, f"it is a {_WORDS[sign]} function of {{}}", line)
        return None

    def _by_hessian(self, node: sympy.Expr, sign: int, side: sympy.Expr | None = None) -> Steps | None:
        """`side` maps the second variable, from all of (0, 1) onto the part that the claim is for."""
        prover = self.prover
        if not all(is_differentiable(node, variable) for variable in self.variables):
            return None
        if not is_smooth(node, *self.variables) or any(
            prover.why_not_real(node, v) is not None for v in self.variables
        ):
            return None
        along_first, along_second = (derivative(node, variable) for variable in self.variables)
        a, c = derivative(along_first, self.first), derivative(along_second, self.second)
        conditions = [sign * a, sign * c, a * c - derivative(along_first, self.second) ** 2]
        if side is not None:
            conditions = [exact_subs(condition, {self.second: side}) for condition in conditions]
        forms = (prover.region.normal_form(condition) for condition in conditions)
        if not all(prover.holds(form) or prover.holds(safe_rewrite(sympy.expand, form)) for form in forms):
            return None
        claims = prover.region.step([Relation(condition, ">=", 0) for condition in conditions])
        kind = "positive" if sign == 1 else "negative"
        return (
            claims
            if side is not None
            else claims + self._step(node, sign, f"its Hessian is {kind} semidefinite")
        )

    def _by_sides(self, node: sympy.Expr, sign: int) -> Steps | None:
        kinks = [kink for kink in subexpressions(node, *KINKS) if kink.has(*self.variables)]
        if not kinks or not (test := branches(kinks[-1])[0][1]).is_Relational:
            return None
        (value, _), *others = branches(kinks[-1])
        otherwise = others[0][0] if len(others) == 1 else sympy.Piecewise(*others, evaluate=False)
        above, below = (exact_subs(node, {kinks[-1]: branch}) for branch in (value, otherwise))
        gap = self._straightened(test.gts - test.lts)
        if not self.prover.is_real(above, below):
            return None
        if not gap.has(*self.variables):
            sides = self.prove(above, sign) + self.prove(below, sign)
            return sides + self._step(node, sign, "each of its branches is")
        if not self._joins(above - below, gap, sign):
            return None
        sides = self._on_side(above, gap, sign) + self._on_side(below, -gap, sign)
        reason = "it is so on each side of the line {}, where it is continuous and its slope " + (
            "does not decrease" if sign == 1 else "does not increase"
        )
        return sides + self._step(node, sign, reason, Relation(test.lhs, "=", test.rhs))

    def _straightened(self, gap: sympy.Expr) -> sympy.Expr:
        """v - u for g(v) - g(u) with a strictly increasing g, since the two have the same sign."""
        u, v = self.variables
        g = sympy.Add(*(term for term in sympy.Add.make_args(gap) if not term.has(u)))
        if not g.has(v) or gap != g - exact_subs(g, {v: u}) or not (is_smooth(g) and is_differentiable(g, v)):
            return gap
        direction = self.prover.why_not_real(g, v) is None and self.prover.sign(derivative(g, v), strict=True)
        return direction * (v - u) if direction else gap

    def _joins(self, jump: sympy.Expr, gap: sympy.Expr, sign: int) -> bool:
        """Whether `jump` is 0 on the line `gap` = 0, and grows with `sign` times `gap` there."""
        for variable, slope in zip(self.variables, self._slopes(gap) or (), strict=False):
            if not (self.prover.sign(slope, strict=True) and is_differentiable(jump, variable)):
                continue
            on_line = {variable: safe_rewrite(sympy.expand_mul, variable - gap / slope)}
            across = derivative(jump, variable) / slope
            value, growth = (exact_subs(u, on_line) for u in (jump, across))
            # Where another kink lies along this line, the formula for the slope would be that of one side.
            others = (u.lhs - u.rhs for u in subexpressions(across, sympy.Rel) if u.has(*self.variables))
            if not all(self.is_seldom_zero(exact_subs(u, on_line)) for u in others):
                continue
            if not self.prover.is_real(value, growth):
                continue
            value, growth = map(self.prover.region.normal_form, (value, growth))
            if all(self.prover.holds(u) for u in (value, -value, sign * growth)):
                return True
        return False

    def _on_side(self, node: sympy.Expr, gap: sympy.Expr, sign: int) -> Steps:
        """The curvature on the whole box, or else only where `gap` > 0, if that is a side of the diagonal."""
        with contextlib.suppress(Unproved):
            return self.prove(node, sign)
        u, v = self.variables
        side = {v - u: u + (1 - u) * v, u - v: u * v}.get(gap)
        if side is None or not (steps := self._by_hessian(node, sign, side)):
            raise Unproved(node, f"is jointly {_WORDS[sign]}")
        return steps
