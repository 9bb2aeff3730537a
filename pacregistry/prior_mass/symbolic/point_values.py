"""The values of a derivation's formulas at one point."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import sympy
from flint import arb

from pacregistry.arguments import inputs
from pacregistry.arguments.call import Arguments
from pacregistry.arithmetic import balls
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.exact import exact, substitute
from pacregistry.evaluation.backends.balls import enclose
from pacregistry.prior_mass.b_min import least_bound
from pacregistry.prior_mass.q_bar import requirement
from pacregistry.prior_mass.symbolic.display import Line
from pacregistry.prior_mass.symbolic.q_max import as_float, least_mass
from pacregistry.symbols import G, delta, n, q, r, x

_FLOAT_BITS = 53
# With an unbounded loss, an r this many times the target stands in for the largest.
_FAR_RISK = 1e6


@dataclass(frozen=True)
class DerivedValue:
    """A formula's `number`, or the condition that `fails`. It has neither if the point lacks a symbol."""

    number: sympy.Float | None = None
    fails: sympy.Rel | None = None


@dataclass(frozen=True)
class SymbolValues:
    """Values for the symbols of formulas. `tuned` are those that a search found for open parameters."""

    values: Mapping[sympy.Symbol, sympy.Rational]
    tuned: Mapping[str, float]

    def value_of(self, line: Line) -> DerivedValue:
        """The budget is taken at x = 0, and the dual at its infimum."""
        point = replace(self, values={**self.values, x: sympy.S.Zero})
        for condition in line.conditions:
            if point._has(condition) and not point._meets(condition):
                return DerivedValue(fails=condition)
        if line.name == "b_min_dual":
            # Its infimum is B_min. The dual may have several dips in T, and the solver misses none.
            return DerivedValue(self._solved(line.source.bound, "b_min"))
        number = None if line.formula is None else point._number(line.formula)
        if number is None and line.key in ("b_min", "q_bar"):
            # There is no closed form, or it cancels: as PW write it, a tiny Q-bar is 1 minus nearly 1.
            return DerivedValue(self._solved(line.source.bound, line.key))
        return DerivedValue(number)

    def _has(self, expression: sympy.Basic) -> bool:
        return bool(expression.free_symbols <= self.values.keys())

    def _ball(self, expression: sympy.Expr) -> arb:
        try:
            return enclose(expression, {symbol.name: value for symbol, value in self.values.items()})
        except balls.NotReal:
            return balls.UNKNOWN

    def _meets(self, condition: sympy.Rel) -> bool:
        """Whether an inequality certainly holds."""
        gap = self._ball(condition.gts - condition.lts)
        return bool(gap >= 0 if "=" in condition.rel_op else gap > 0)

    def _number(self, expression: sympy.Expr) -> sympy.Float | None:
        """None if the point lacks one of its symbols, or its digits cannot be had."""
        if not self._has(expression):
            return None
        if expression.has(least_mass):
            found = substitute(expression, self.values).evalf()
            return sympy.Float(found) if found.is_Number and found.is_finite else None
        ball = self._ball(expression)
        sharp = ball.is_finite() and ball.rel_accuracy_bits() > _FLOAT_BITS
        return as_float(ball, _FLOAT_BITS) if sharp else None

    def _solved(self, bound: Bound, name: str) -> sympy.Float | None:
        """B_min or Q-bar from the numerical solver, if the point has its arguments."""
        symbols = (r, q if name == "b_min" else G, n, delta)
        if not self._has(sympy.Tuple(*symbols)):
            return None
        level, second, size, chance = (float(self.values[symbol]) for symbol in symbols)
        bound = bound.set(**{parameter.name: self.tuned[parameter.name] for parameter in bound.parameters})
        if name == "b_min":
            return sympy.Float(least_bound(bound, level, second, n=size, delta=chance, assume=True).value)
        log_mass = requirement(bound, level, second, n=size, delta=chance, assume=True).log_mass
        return sympy.Float(sympy.exp(log_mass))


def point_for(bound: Bound, given: Arguments) -> SymbolValues:
    """The point that the arguments n, delta, target, r and q give. All but the first two may be None.

    Open parameters are tuned for Q-bar if there is a target, and otherwise for B_min.
    """
    setting = given.setting(bound)
    values = {symbol: inputs.single(symbol.name, np.asarray(setting[symbol.name])) for symbol in (n, delta)}
    if "target" in given:
        values[G] = inputs.single("target", given.checked("target", 0, math.inf, "()"))
    if "r" in given:
        values[r] = inputs.single("r", given.risk("r", bound))
    if "q" in given:
        values[q] = inputs.single("q", given.checked("q", 0, 1))
    tuned = _tuned(bound, values) if bound.parameters else {}
    values |= {sympy.Symbol(name): value for name, value in tuned.items()}
    return SymbolValues({symbol: exact(value) for symbol, value in values.items()}, tuned)


def _tuned(bound: Bound, at: Mapping[sympy.Symbol, float]) -> dict[str, float]:
    if G in at:
        level = at.get(r, min(bound.max_loss, _FAR_RISK * at[G]))
        found = requirement(bound, level, at[G], n=at[n], delta=at[delta], assume=True).parameters
    else:
        found = least_bound(
            bound, at.get(r, 0), at.get(q, 0), n=at[n], delta=at[delta], assume=True
        ).parameters
    return {name: float(value) for name, value in found.items()}
