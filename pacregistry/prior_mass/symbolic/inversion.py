"""Solving `formula <= level` symbolically for the largest value of a variable, in a monotone formula.

Functions are inverted from the outside in. Each step keeps an invariant: on the domain, and under the
conditions collected so far, formula <= level holds exactly where sign * side <= sign * value. A sum with
square roots is solved by squaring. The inequality is assumed to hold where the variable is 0, so the only
conditions collected are those that keep the solution finite.
"""

from dataclasses import dataclass, replace

import sympy

from pacregistry.arithmetic.intervals import REAL_LINE, Interval
from pacregistry.atoms import atom_nodes, atom_of
from pacregistry.atoms.base import Atom, Inverse, SignCondition
from pacregistry.bounds.building import substitute
from pacregistry.inequalities.prover import Prover
from pacregistry.prior_mass.symbolic.structure import coefficients, monotonicity_in, power

_VALUE = sympy.Symbol(".value")


@dataclass(frozen=True)
class _Inequality:
    """sign * side <= sign * value, provided that the `conditions` of the last step hold."""

    side: sympy.Expr
    value: sympy.Expr
    sign: int = 1
    conditions: tuple[SignCondition, ...] = ()


@dataclass(frozen=True)
class _Radical:
    """factor * sqrt(radicand). The radicand is a quadratic's coefficients, from the constant term up."""

    factor: sympy.Expr
    radicand: list[sympy.Expr]


def largest_solution(
    formula: sympy.Expr,
    variable: sympy.Symbol,
    level: sympy.Symbol,
    prover: Prover,
    maximum: sympy.Expr = sympy.oo,
) -> Inverse | None:
    """The largest `variable` with formula <= `level`, or None if the formula cannot be inverted.

    The variable ranges from 0 to `maximum`. `prover` must include the range of `level`.
    """
    step: _Inequality | None = _Inequality(formula, level)
    conditions: list[SignCondition] = []
    while step and step.side != variable:
        step = _Inverter(variable, maximum, prover).invert_outermost(step)
        for condition in step.conditions if step else ():
            if not prover.holds(condition.expression, condition.strict):
                conditions.append(condition)
                prover = _assuming(condition, level, prover)
    return Inverse(step.value, tuple(conditions)) if step and step.sign == 1 else None


def _assuming(condition: SignCondition, level: sympy.Symbol, prover: Prover) -> Prover:
    """`prover`, narrowed by an upper bound on the level, such as G < 1. Later steps may need it."""
    cap = condition.expression + level
    if not cap.is_Rational:
        return prover
    below = prover.box[level].intersection(Interval.between(-sympy.oo, cap, high_open=condition.strict))
    return prover.within({level: below}) if below.low < below.high else prover


class _Inverter:
    def __init__(self, variable: sympy.Symbol, maximum: sympy.Expr, prover: Prover) -> None:
        self.variable, self.maximum, self.prover = variable, maximum, prover

    def invert_outermost(self, step: _Inequality) -> _Inequality | None:
        side, step = step.side, replace(step, conditions=())
        if side.is_Add or side.is_Mul:
            constant, rest = side.as_independent(self.variable, as_Add=side.is_Add)
            if rest == side:
                return self._solve_affine(step) or self._solve_radicals(step)
            if side.is_Add:
                return replace(step, side=rest, value=step.value - constant)
            sign = self.prover.sign(constant, strict=True)
            return _Inequality(rest, step.value / constant, step.sign * sign) if sign else None
        atom = atom_of(side)
        return self._invert_atom(atom, step) if atom else None

    def _invert_atom(self, atom: Atom, step: _Inequality) -> _Inequality | None:
        operands = atom.operands(step.side)
        varying = [index for index, operand in enumerate(operands) if operand.has(self.variable)]
        if len(varying) != 1:
            return None
        [index] = varying
        monotonicity = atom.monotonicity(index, operands, self.prover)
        inverse = self._atom_inverse(atom, step.side, index)
        if not monotonicity or inverse is None:
            return None
        # A condition holds where the variable is 0. It can be dropped if it only weakens as the level grows.
        free = self.prover.within({_VALUE: REAL_LINE})
        conditions = tuple(
            replace(condition, expression=substitute(condition.expression, {_VALUE: step.value}))
            for condition in inverse.conditions
            if condition.expression.has(_VALUE)
            and monotonicity_in(condition.expression, _VALUE, free) != step.sign
        )
        value = substitute(inverse.expression, {_VALUE: step.value})
        return _Inequality(operands[index], value, step.sign * monotonicity, conditions)

    def _atom_inverse(self, atom: Atom, node: sympy.Expr, index: int) -> Inverse | None:
        """The inverse in operand `index`, at _VALUE. Its conditions include those that make it real."""
        operands = atom.operands(node)
        if node.func in (sympy.Min, sympy.Max):
            sign = 1 if node.func is sympy.Max else -1
            others = (operand for place, operand in enumerate(operands) if place != index)
            return Inverse(
                _VALUE, tuple(SignCondition(sign * (_VALUE - other), strict=True) for other in others)
            )
        if node.is_Pow and index == 0:
            return self._power_inverse(node)
        inverse = atom.inverse(index, _VALUE, *operands)
        if inverse is None:
            return None
        parts = (pair for pair in atom_nodes(inverse.expression) if pair[1].has(_VALUE))
        real = [condition for inner, part in parts for condition in inner.domain(*inner.operands(part))]
        return Inverse(inverse.expression, (*inverse.conditions, *real))

    def _power_inverse(self, node: sympy.Expr) -> Inverse | None:
        """An integer power is invertible only if its base has a constant sign, which the atom cannot know."""
        sign = self.prover.sign(node.base) if node.exp.is_Integer else 1
        if not sign:
            return None
        size = _VALUE * (sign**node.exp if node.exp.is_Integer else 1)
        return Inverse(sign * power(size, 1 / node.exp), (SignCondition(size, strict=True),))

    def _solve_affine(self, step: _Inequality) -> _Inequality | None:
        line = coefficients(step.side, self.variable, 1)
        sign = self.prover.sign(line[1], strict=True) if line else 0
        if not (line and sign):
            return None
        return _Inequality(self.variable, (step.value - line[0]) / line[1], step.sign * sign)

    def _solve_radicals(self, step: _Inequality) -> _Inequality | None:
        """Solve for a sum of an affine part and square roots. Its solution is unique, if one exists."""
        terms = sympy.Add.make_args(step.side)
        polynomial = sympy.Add(*(term for term in terms if term.is_polynomial(self.variable)))
        line = coefficients(polynomial, self.variable, 1)
        found = [self._as_radical(term) for term in terms if not term.is_polynomial(self.variable)]
        radicals = [radical for radical in found if radical]
        if step.sign != 1 or line is None or len(radicals) != len(found):
            return None
        value, slope, root = step.value - line[0], line[1], None
        if len(radicals) == 1:
            root = self._one_radical(slope, radicals[0], value)
        elif len(radicals) == 2 and slope == 0:
            first, second = radicals
            root = self._two_radicals(first, second, value) or self._two_radicals(second, first, value)
        if root is None:
            return None
        # Unless the sum is proved unbounded, it must exceed the value at `maximum`.
        rates = [slope, *(part.factor**2 * part.radicand[1] for part in radicals if part.radicand[2] == 0)]
        if all(map(self.prover.holds, rates)) and self.prover.holds(sympy.Add(*rates), strict=True):
            return _Inequality(self.variable, root)
        if self.maximum.is_infinite:
            return None
        margin = substitute(step.side, {self.variable: self.maximum}) - step.value
        return _Inequality(self.variable, root, conditions=(SignCondition(margin, strict=True),))

    def _as_radical(self, term: sympy.Expr) -> _Radical | None:
        factor, roots = term.as_independent(self.variable, as_Add=False)
        if not all(root.is_Pow and root.exp == sympy.S.Half for root in sympy.Mul.make_args(roots)):
            return None
        inside = sympy.Mul(*(root.base for root in sympy.Mul.make_args(roots)))
        # A factor such as x may be 0, so it is moved outside the root, to avoid dividing by it.
        constant, rest = inside.as_independent(self.variable, as_Add=False)
        if self.prover.holds(constant) and self.prover.holds(rest):
            factor, inside = factor * sympy.sqrt(constant), rest
        radicand = coefficients(inside, self.variable, 2)
        return _Radical(factor, radicand) if radicand and self.prover.holds(factor) else None

    def _one_radical(self, slope: sympy.Expr, part: _Radical, value: sympy.Expr) -> sympy.Expr | None:
        """The v with slope v + factor sqrt(radicand) = value."""
        constant, linear, square = part.radicand
        if square == 0:
            return self._from_quadratic(part, slope / linear, part.factor, value + slope * constant / linear)
        if sympy.cancel(part.factor**2 * square - slope**2) != 0:
            return None
        # Squaring both sides cancels v^2.
        return (value**2 - part.factor**2 * constant) / (2 * slope * value + part.factor**2 * linear)

    def _two_radicals(self, first: _Radical, second: _Radical, value: sympy.Expr) -> sympy.Expr | None:
        """The v at which the two radicals sum to `value`, from squaring first = value - second."""
        if first.radicand[2] != 0 or second.radicand[2] != 0:
            return None
        ratio = first.radicand[1] / second.radicand[1]
        offset = sympy.factor(first.radicand[0] - ratio * second.radicand[0])
        square = sympy.factor(first.factor**2 * ratio - second.factor**2)
        return self._from_quadratic(
            second, square, 2 * value * second.factor, value**2 - first.factor**2 * offset
        )

    def _from_quadratic(
        self, part: _Radical, a: sympy.Expr, b: sympy.Expr, c: sympy.Expr
    ) -> sympy.Expr | None:
        """The v at which y = sqrt(radicand) is the only root y >= 0 of a y^2 + b y = c, given b >= 0."""
        constant, linear, _ = part.radicand
        sign = self.prover.sign(a, strict=True)
        if not self.prover.sign(linear, strict=True):
            return None
        if a == 0:
            y = c / b
        elif sign == 1 or (sign == -1 and self.prover.holds(-c, strict=True)):
            y = (sign * sympy.sqrt(b**2 + 4 * a * c) - b) / (2 * a)
        else:
            return None
        return y**2 / linear - constant / linear
