"""A bound as one formula that can be compared with another, point by point."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import sympy

from pacregistry.arithmetic.intervals import Interval
from pacregistry.assumptions.domain import primed, setting_domain
from pacregistry.bounds.bound import Bound
from pacregistry.hints import Floats
from pacregistry.inequalities.rewriting import exact_subs
from pacregistry.inequalities.samples import float_values
from pacregistry.symbols import d, t
from pacregistry.validity.goal import Substitution, parameter_values
from pacregistry.validity.rules.domination import with_best_temperature

PRIOR, POSTERIOR = sympy.symbols("prior? posterior?")
"""The masses that a prior and a posterior put on the first of two predictors."""
NamedReals = Mapping[str, Floats | float]

# A parameter is searched over exp(-_REACH) to exp(_REACH) from each end of its range.
_REACH = 18.0
_GRID = np.linspace(-1.0, 1.0, 25)
# Each pass narrows the search twelvefold, and a smooth minimum's error by the square of that.
_PASSES = 5


@dataclass(frozen=True)
class Curve:
    """b and D, with a range for each symbol that stands for an open parameter.

    Attributes:
        uniform: The symbols that may be tuned on the data.
        parameters: Each open parameter in terms of those symbols and n.
    """

    b: sympy.Expr
    D: sympy.Expr
    box: Mapping[sympy.Symbol, Interval]
    uniform: tuple[sympy.Symbol, ...]
    parameters: Mapping[str, sympy.Expr]

    @property
    def fixed(self) -> list[sympy.Symbol]:
        return [symbol for symbol in self.box if symbol not in self.uniform]

    @property
    def two_point_divergence(self) -> sympy.Expr:
        first, second = POSTERIOR / PRIOR, (1 - POSTERIOR) / (1 - PRIOR)
        return PRIOR * exact_subs(self.D, {t: first}) + (1 - PRIOR) * exact_subs(self.D, {t: second})

    def formula(self, two_points: bool) -> sympy.Expr:
        """b in terms of d, or of an actual prior and posterior on two predictors."""
        return exact_subs(self.b, {d: self.two_point_divergence}) if two_points else self.b

    def placed(self, symbol: sympy.Symbol, z: Floats) -> Floats:
        """[-1, 1] mapped into the symbol's range, logarithmically towards each end."""
        low, high, size = float(self.box[symbol].low), float(self.box[symbol].high), np.exp(_REACH * z)
        if math.isfinite(low):
            return low + (high - low) * size / (1 + size) if math.isfinite(high) else low + size
        return high - 1 / size if math.isfinite(high) else size - 1 / size

    def least(
        self, formula: sympy.Expr, points: NamedReals, over: Sequence[sympy.Symbol]
    ) -> tuple[Floats, dict[str, Floats]]:
        """About the least value over these symbols at each point, in floats, and where it lies."""
        shape = np.broadcast_shapes(*map(np.shape, points.values()))
        centres = {symbol: np.zeros(shape) for symbol in over}
        grid = _GRID.reshape(-1, *[1] * len(shape))
        for width in (_GRID[1] - _GRID[0]) ** np.arange(_PASSES):
            for symbol in over:
                trials = np.clip(centres[symbol] + width * grid, -1, 1)
                tried = {s.name: self.placed(s, z) for s, z in (centres | {symbol: trials}).items()}
                values = np.nan_to_num(float_values(formula, {**points, **tried}), nan=np.inf)
                best = np.broadcast_to(values, trials.shape).argmin(axis=0)
                centres[symbol] = np.take_along_axis(trials, best[None], axis=0)[0]
        found = {symbol.name: self.placed(symbol, z) for symbol, z in centres.items()}
        return np.broadcast_to(float_values(formula, {**points, **found}), shape), found


def curve_of(bound: Bound, given: Substitution | None = None) -> Curve:
    """`given` has values for some of the open parameters."""
    b, parameters = with_best_temperature(bound)
    domain, values = setting_domain(bound), parameter_values(bound) | dict(given or {})
    unset = [parameter for parameter in parameters if parameter.symbol not in (given or {})]
    symbols = {p: primed(p.symbol) if p.symbol in domain.reparametrised else p.symbol for p in unset}
    return Curve(
        exact_subs(b, values),
        exact_subs(bound.family.D, values),
        {symbol: domain.box[symbol] for symbol in symbols.values()},
        tuple(symbol for parameter, symbol in symbols.items() if parameter.kind == "uniform"),
        {parameter.name: values[parameter.symbol] for parameter in unset},
    )
