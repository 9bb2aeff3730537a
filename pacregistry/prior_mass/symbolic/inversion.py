"""The largest value of a variable at which a non-decreasing formula stays within a level.

The formula is undone from the outside in. Each step keeps this true: on the domain, and under the conditions
gathered so far, formula <= level exactly where way * side <= way * value. The formula is taken to be within
the level where the variable is 0, so only conditions that keep the answer finite are gathered.
"""

from dataclasses import dataclass, replace

import sympy

from pacregistry.arithmetic.intervals import EVERYTHING, Interval
from pacregistry.atoms import applied, atom_of
from pacregistry.atoms.base import Atom, Inverse, SignCondition
from pacregistry.bounds.exact import substitute
from pacregistry.inequalities.prover import Prover
from pacregistry.prior_mass.symbolic.structure import coefficients, monotonicity_in, power

_VALUE = sympy.Symbol(".value")


@dataclass(frozen=True)
class _Inequality:
    """way * side <= way * value, provided that the `needs` of the last step hold."""

    side: sympy.Expr
    value: sympy.Expr
    way: int = 1
    needs: tuple[SignCondition, ...] = ()


@dataclass(frozen=True)
class _Radical:
    """factor * sqrt(radicand), with the radicand's coefficients in the variable, from the constant up."""

    factor: sympy.Expr
    radicand: list[sympy.Expr]


def largest(
    formula: sympy.Expr,
    variable: sympy.Symbol,
    level: sympy.Symbol,
    prover: Prover,
    top: sympy.Expr = sympy.oo,
) -> Inverse | None:
    """The largest `variable` with formula <= `level`, or None if the formula cannot be undone.

    The variable runs from 0 to `top`. `prover` must know the range of `level`.
    """
    step: _Inequality | None = _Inequality(formula, level)
    conditions: list[SignCondition] = []
    while step and step.side != variable:
        step = _Inverter(variable, top, prover).undo(step)
        for need in step.needs if step else ():
            if not prover.holds(need.expression, need.strict):
                conditions.append(need)
                prover = _knowing(need, level, prover)
    return Inverse(step.value, tuple(conditions)) if step and step.way == 1 else None


def _knowing(need: SignCondition, level: sympy.Symbol, prover: Prover) -> Prover:
    """A cap on the level, such as G < 1, is what later steps need for their signs."""
    cap = need.expression + level
    if not cap.is_Rational:
        return prover
    below = prover.box[level].meet(Interval.between(-sympy.oo, cap, high_open=need.strict))
    return prover.within({level: below}) if below.low < below.high else prover


class _Inverter:
    def __init__(self, variable: sympy.Symbol, top: sympy.Expr, prover: Prover) -> None:
        self.variable, self.top, self.prover = variable, top, prover

    def undo(self, step: _Inequality) -> _Inequality | None:
        side, step = step.side, replace(step, needs=())
        if side.is_Add or side.is_Mul:
            constant, rest = side.as_independent(self.variable, as_Add=side.is_Add)
            if rest == side:
                return self._affine(step) or self._radicals(step)
            if side.is_Add:
                return replace(step, side=rest, value=step.value - constant)
            sign = self.prover.sign(constant, strict=True)
            return _Inequality(rest, step.value / constant, step.way * sign) if sign else None
        atom = atom_of(side)
        return self._atom(atom, step) if atom else None

    def _atom(self, atom: Atom, step: _Inequality) -> _Inequality | None:
        operands = atom.operands(step.side)
        moving = [index for index, operand in enumerate(operands) if operand.has(self.variable)]
        if len(moving) != 1:
            return None
        [index] = moving
        trend, inverse = (
            atom.monotonicity(index, operands, self.prover),
            self._inverse(atom, step.side, index),
        )
        if not trend or inverse is None:
            return None
        # A condition that only gets easier as the value leaves its starting point holds already.
        free = self.prover.within({_VALUE: EVERYTHING})
        needs = tuple(
            replace(need, expression=substitute(need.expression, {_VALUE: step.value}))
            for need in inverse.conditions
            if need.expression.has(_VALUE) and monotonicity_in(need.expression, _VALUE, free) != step.way
        )
        return _Inequality(
            operands[index], substitute(inverse.expression, {_VALUE: step.value}), step.way * trend, needs
        )

    def _inverse(self, atom: Atom, node: sympy.Expr, index: int) -> Inverse | None:
        """The atom's inverse at _VALUE, with all that makes it real among its conditions."""
        operands = atom.operands(node)
        if node.func in (sympy.Min, sympy.Max):
            way = 1 if node.func is sympy.Max else -1
            others = (operand for place, operand in enumerate(operands) if place != index)
            return Inverse(
                _VALUE, tuple(SignCondition(way * (_VALUE - other), strict=True) for other in others)
            )
        if node.is_Pow and index == 0:
            # A whole power has an inverse only where its base keeps its sign, which the atom cannot know.
            sign = self.prover.sign(node.base) if node.exp.is_Integer else 1
            size = _VALUE * (sign**node.exp if node.exp.is_Integer and sign else 1)
            return (
                Inverse(sign * power(size, 1 / node.exp), (SignCondition(size, strict=True),))
                if sign
                else None
            )
        inverse = atom.inverse(index, _VALUE, *operands)
        if inverse is None:
            return None
        parts = (pair for pair in applied(inverse.expression) if pair[1].has(_VALUE))
        real = [need for inner, part in parts for need in inner.domain(*inner.operands(part))]
        return Inverse(inverse.expression, (*inverse.conditions, *real))

    def _affine(self, step: _Inequality) -> _Inequality | None:
        line = coefficients(step.side, self.variable, 1)
        sign = self.prover.sign(line[1], strict=True) if line else 0
        return (
            _Inequality(self.variable, (step.value - line[0]) / line[1], step.way * sign)
            if line and sign
            else None
        )

    def _radicals(self, step: _Inequality) -> _Inequality | None:
        """A sum of an affine part and square roots. The root is the only one, so it is right if it exists."""
        terms = sympy.Add.make_args(step.side)
        plain = sympy.Add(*(term for term in terms if term.is_polynomial(self.variable)))
        line = coefficients(plain, self.variable, 1)
        found = [self._radical(term) for term in terms if not term.is_polynomial(self.variable)]
        radicals = [radical for radical in found if radical]
        if step.way != 1 or line is None or len(radicals) != len(found):
            return None
        value, slope, root = step.value - line[0], line[1], None
        if len(radicals) == 1:
            root = self._one_radical(slope, radicals[0], value)
        elif len(radicals) == 2 and slope == 0:
            first, second = radicals
            root = self._two_radicals(first, second, value) or self._two_radicals(second, first, value)
        if root is None:
            return None
        rates = [slope, *(part.factor**2 * part.radicand[1] for part in radicals if part.radicand[2] == 0)]
        if all(map(self.prover.holds, rates)) and self.prover.holds(sympy.Add(*rates), strict=True):
            return _Inequality(self.variable, root)
        if self.top.is_infinite:
            return None
        reached = SignCondition(substitute(step.side, {self.variable: self.top}) - step.value, strict=True)
        return _Inequality(self.variable, root, needs=(reached,))

    def _radical(self, term: sympy.Expr) -> _Radical | None:
        factor, roots = term.as_independent(self.variable, as_Add=False)
        if not all(root.is_Pow and root.exp == sympy.S.Half for root in sympy.Mul.make_args(roots)):
            return None
        inside = sympy.Mul(*(root.base for root in sympy.Mul.make_args(roots)))
        # A factor such as x may be 0, so it goes outside the root, where nothing is divided by it.
        constant, rest = inside.as_independent(self.variable, as_Add=False)
        if self.prover.holds(constant) and self.prover.holds(rest):
            factor, inside = factor * sympy.sqrt(constant), rest
        radicand = coefficients(inside, self.variable, 2)
        return _Radical(factor, radicand) if radicand and self.prover.holds(factor) else None

    def _one_radical(self, slope: sympy.Expr, part: _Radical, value: sympy.Expr) -> sympy.Expr | None:
        """The v with slope v + factor sqrt(radicand) = value."""
        constant, linear, square = part.radicand
        if square == 0:
            return self._from_root(part, slope / linear, part.factor, value + slope * constant / linear)
        if sympy.cancel(part.factor**2 * square - slope**2) != 0:
            return None
        # Squaring both sides cancels v^2.
        return (value**2 - part.factor**2 * constant) / (2 * slope * value + part.factor**2 * linear)

    def _two_radicals(self, first: _Radical, second: _Radical, value: sympy.Expr) -> sympy.Expr | None:
        """The v at which they sum to `value`, from squaring first = value - second."""
        if first.radicand[2] != 0 or second.radicand[2] != 0:
            return None
        ratio = first.radicand[1] / second.radicand[1]
        offset = sympy.factor(first.radicand[0] - ratio * second.radicand[0])
        square = sympy.factor(first.factor**2 * ratio - second.factor**2)
        return self._from_root(second, square, 2 * value * second.factor, value**2 - first.factor**2 * offset)

    def _from_root(self, part: _Radical, a: sympy.Expr, b: sympy.Expr, c: sympy.Expr) -> sympy.Expr | None:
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
