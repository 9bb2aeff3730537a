"""A bound as a formula that can be compared with another's, point by point."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import sympy

from pacregistry.arithmetic import wide
from pacregistry.arithmetic.batches import Setting, common_shape
from pacregistry.arithmetic.intervals import Interval
from pacregistry.assumptions.domain import primed, setting_domain
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.parameter import Parameter
from pacregistry.evaluation.forms import two_point_divergence
from pacregistry.evaluation.parameters.search import coordinate_descent
from pacregistry.hints import Floats, Reals
from pacregistry.inequalities.rewriting import exact_subs
from pacregistry.inequalities.samples import float_values
from pacregistry.symbols import d
from pacregistry.validity.goal import Substitution, parameter_values
from pacregistry.validity.rules.domination import with_best_temperature

REACH = 18.0
"""Parameters are searched from exp(-REACH) to exp(REACH) away from each end of their range. Further out,
rounding errors in a user's formula could pass for a minimum, and a witness would be hard to read."""
_GRID = np.linspace(-1.0, 1.0, 25)


@dataclass(frozen=True)
class Curve:
    """b and D, in terms of open parameters whose ranges have constant, rational ends.

    A parameter with other ends, such as (0, 2 n), is replaced by its position in that range, under its name.
    An integer parameter stays as it was declared, since a position would not tell which values are whole.

    Attributes:
        box: The range of each of the `parameters`, over all n.
        declared_values: The value of each parameter as it was declared, in terms of the `parameters` and n.
    """

    b: sympy.Expr
    D: sympy.Expr
    parameters: tuple[Parameter, ...]
    box: Mapping[sympy.Symbol, Interval]
    declared_values: Mapping[str, sympy.Expr]

    @property
    def uniform(self) -> list[Parameter]:
        return [parameter for parameter in self.parameters if parameter.kind == "uniform"]

    @property
    def fixed(self) -> list[Parameter]:
        """The parameters that may not depend on the data."""
        return [parameter for parameter in self.parameters if parameter.kind != "uniform"]

    def box_at(self, n: float) -> dict[sympy.Symbol, Interval]:
        whole = {p.symbol: Interval.between(*p.whole_ends_at(n)) for p in self.parameters if p.integer}
        return {**self.box, **whole}

    def formula(self, two_points: bool) -> sympy.Expr:
        """b in terms of d, or with `two_points` in terms of a prior and a posterior on two predictors."""
        return exact_subs(self.b, {d: two_point_divergence(self.D)}) if two_points else self.b

    def minimise(
        self, two_points: bool, points: Mapping[str, Reals], over: Sequence[Parameter], reach: float = REACH
    ) -> tuple[Floats, dict[str, Floats]]:
        """An approximate minimum of `formula` over these parameters at each point, and their values there."""
        formula = self.formula(two_points)

        def value(setting: Setting) -> Floats:
            return float_values(formula, {name: wide.narrow(number) for name, number in setting.items()})

        start: Setting = dict(points)
        best = coordinate_descent(value, over, start, reach * _GRID)
        minimum = np.broadcast_to(value(best), common_shape(best))
        return minimum, {parameter.name: wide.narrow(best[parameter.name]) for parameter in over}


def curve_of(bound: Bound, given: Substitution | None = None) -> Curve:
    """The bound as a `Curve`. `given` has values for some of the open parameters."""
    b, parameters = with_best_temperature(bound)
    unset = [parameter for parameter in parameters if parameter.symbol not in (given or {})]
    domain, unprimed = setting_domain(bound), {primed(p.symbol): p.symbol for p in unset}
    values = {symbol: exact_subs(value, unprimed) for symbol, value in parameter_values(bound).items()}
    values |= {p.symbol: p.symbol for p in unset if p.integer} | dict(given or {})
    box = {
        p.symbol: domain.box[
            primed(p.symbol) if p.symbol in domain.reparametrised and not p.integer else p.symbol
        ]
        for p in unset
    }
    return Curve(
        exact_subs(b, values),
        exact_subs(bound.family.D, values),
        tuple(
            p
            if p.integer
            else Parameter(p.name, box[p.symbol].low, box[p.symbol].high, closed=p.closed, kind=p.kind)
            for p in unset
        ),
        box,
        {parameter.name: values[parameter.symbol] for parameter in unset},
    )
