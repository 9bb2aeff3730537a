"""Evaluating a derivation's formulas in ball arithmetic, with the numerical solver as a fallback."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import sympy
from flint import arb

from pacregistry.arguments import inputs
from pacregistry.arguments.call import Arguments
from pacregistry.arithmetic import balls
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.building import substitute
from pacregistry.bounds.constants import exact
from pacregistry.evaluation.backends.balls import enclose
from pacregistry.prior_mass.b_min import LeastBound, least_bound
from pacregistry.prior_mass.q_bar import Requirement, requirement
from pacregistry.prior_mass.symbolic.display import Line
from pacregistry.prior_mass.symbolic.q_max import ball_to_float, least_mass
from pacregistry.symbols import G, delta, n, q, r, x

_FLOAT_BITS = 53
# With an unbounded loss, this multiple of the target represents the largest risk.
_INFINITE_RISK_FACTOR = 1e6


@dataclass(frozen=True)
class DerivedValue:
    """A formula's `number`, or its `failed_condition`. Both are None if a symbol has no value."""

    number: sympy.Float | None = None
    failed_condition: sympy.Rel | None = None


@dataclass(frozen=True)
class SymbolValues:
    """Exact values for the symbols of a derivation. `tuned` has those that were optimised numerically."""

    values: Mapping[sympy.Symbol, sympy.Rational]
    tuned: Mapping[str, float]

    def value_of(self, line: Line) -> DerivedValue:
        """The value of a line's formula. For the dual, that is its infimum."""
        for condition in line.conditions:
            if self._determines(condition) and not self._satisfies(condition):
                return DerivedValue(failed_condition=condition)
        if line.name == "b_min_dual":
            # The dual may have several local minima in T, so its infimum B_min comes from the global solver.
            return DerivedValue(self._solve_numerically(line.source.bound, "b_min"))
        number = None if line.formula is None else self._evaluate(line.formula)
        if number is None and line.key in ("b_min", "q_bar"):
            # There is no closed form, or cancellation has left it with too few digits.
            number = self._solve_numerically(line.source.bound, line.key)
        return DerivedValue(number)

    def _determines(self, expression: sympy.Basic) -> bool:
        return bool(expression.free_symbols <= self.values.keys())

    def _ball(self, expression: sympy.Expr) -> arb:
        try:
            return enclose(expression, {symbol.name: value for symbol, value in self.values.items()})
        except balls.NotReal:
            return balls.UNKNOWN

    def _satisfies(self, condition: sympy.Rel) -> bool:
        """Whether ball arithmetic proves the inequality."""
        gap = self._ball(condition.gts - condition.lts)
        return bool(gap >= 0 if "=" in condition.rel_op else gap > 0)

    def _evaluate(self, expression: sympy.Expr) -> sympy.Float | None:
        """None if a symbol has no value, or if the result is not accurate to a float's precision."""
        if not self._determines(expression):
            return None
        if expression.has(least_mass):
            found = substitute(expression, self.values).evalf()
            return sympy.Float(found) if found.is_Number and found.is_finite else None
        ball = self._ball(expression)
        is_accurate = ball.is_finite() and ball.rel_accuracy_bits() > _FLOAT_BITS
        return ball_to_float(ball, _FLOAT_BITS) if is_accurate else None

    def _solve_numerically(self, bound: Bound, name: str) -> sympy.Float | None:
        """The value of "b_min" or "q_bar", or None if one of its arguments has no value."""
        if not self._determines(sympy.Tuple(r, q if name == "b_min" else G)):
            return None
        bound = bound.set(**{parameter.name: self.tuned[parameter.name] for parameter in bound.parameters})
        at = {symbol: float(value) for symbol, value in self.values.items()}
        return sympy.Float(
            _b_min(bound, at).value if name == "b_min" else sympy.exp(_q_bar(bound, at).log_mass)
        )


def _b_min(bound: Bound, at: Mapping[sympy.Symbol, float]) -> LeastBound:
    return least_bound(bound, at.get(r, 0), at.get(q, 0), n=at[n], delta=at[delta], assume=True)


def _q_bar(bound: Bound, at: Mapping[sympy.Symbol, float]) -> Requirement:
    level = at.get(r, min(bound.max_loss, _INFINITE_RISK_FACTOR * at[G]))
    return requirement(bound, level, at[G], n=at[n], delta=at[delta], assume=True)


def read_symbol_values(bound: Bound, given: Arguments) -> SymbolValues:
    """Values for the symbols, from the arguments n and delta, and optionally target, r and q.

    x is 0, which is where the budget is evaluated. Open parameters minimise Q-bar if there is a target, and
    otherwise B_min.
    """
    setting = given.setting(bound)
    values = {symbol: inputs.scalar(symbol.name, np.asarray(setting[symbol.name])) for symbol in (n, delta)}
    if "target" in given:
        values[G] = inputs.scalar("target", given.in_range("target", 0, math.inf, "()"))
    if "r" in given:
        values[r] = inputs.scalar("r", given.risk("r", bound))
    if "q" in given:
        values[q] = inputs.scalar("q", given.in_range("q", 0, 1))
    solver = _q_bar if G in values else _b_min
    optimal = solver(bound, values).parameters if bound.parameters else {}
    tuned = {name: float(value) for name, value in optimal.items()}
    values |= {x: 0.0} | {sympy.Symbol(name): value for name, value in tuned.items()}
    return SymbolValues({symbol: exact(value) for symbol, value in values.items()}, tuned)
