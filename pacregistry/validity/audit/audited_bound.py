"""The bound under audit, in floats: its value for a posterior, and its best parameters."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from pacregistry import margins
from pacregistry.arithmetic import wide
from pacregistry.arithmetic.batches import State
from pacregistry.arithmetic.wide import Number
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.parameter import Parameter
from pacregistry.evaluation.compiled_bound import model_of
from pacregistry.evaluation.parameters import tuning
from pacregistry.hints import Floats, Mask, Reals

NamedFloatArrays: TypeAlias = dict[str, Floats]
"""n, delta and parameters, by name. Unlike d, they always fit floats."""

# Several parameters are tuned one at a time, since a nested search costs 50 times more for each.
_SWEEPS = 3


class PredictorGroup(NamedTuple):
    """Predictors on which the posterior has one density: its mass on them, and the log of the prior's."""

    mass: Floats
    log_prior: Floats


@dataclass(frozen=True)
class _AuditPoints(State):
    x: Floats
    groups: tuple[Floats, ...]
    excess: Number | None

    @property
    def values(self) -> NamedFloatArrays:
        return {name: wide.narrow(value) for name, value in self.setting.items()}


class AuditedBound:
    """Every setting passed in holds n, delta and all the parameters that are not being tuned."""

    def __init__(self, bound: Bound) -> None:
        self.bound = bound
        self.model = model_of(bound)
        self.free = [parameter for parameter in bound.parameters if parameter.kind != "given"]
        self.settings: NamedFloatArrays = {name: np.array(value) for name, value in bound.settings.items()}

    def excess(self, groups: Sequence[PredictorGroup], setting: NamedFloatArrays) -> Number:
        """d - D(1)."""
        divergence = self.model.divergence
        total: Number = np.float64(0)
        for mass, log_prior in groups:
            kept = mass > 0
            cost = wide.multiply(
                mass, divergence.per_posterior(np.where(kept, np.log(mass) - log_prior, 0.0), {**setting})
            )
            dropped = ~kept & (log_prior > -np.inf)
            if dropped.any():
                cost = wide.where(dropped, np.exp(log_prior) * divergence.limit(-1, {**setting}), cost)
            total = wide.add(total, cost)
        # Rounding can leave the sum just outside the range of d, at either end, where b need not be real.
        total = wide.multiply(total, 1 - margins.FEW_ROUNDINGS)
        return wide.where(np.abs(wide.narrow(total)) < margins.FEW_ROUNDINGS, wide.absolute(total), total)

    def value(self, x: Floats, excess: Number, setting: NamedFloatArrays) -> Floats:
        """b, rounded up. Where d is infinite the formula claims nothing, and b is infinite too."""
        value = self.model.value(x, excess, {**setting}) * (1 + margins.CERTIFICATE)
        return np.where(wide.log(excess) == np.inf, np.inf, value)

    def middle(self, parameters: Sequence[Parameter], n: Floats) -> NamedFloatArrays:
        """A value of each parameter from the middle of its range."""
        return {parameter.name: tuning.on_range(parameter, np.zeros(()), n) for parameter in parameters}

    def tune(
        self,
        parameters: Sequence[Parameter],
        x: Floats,
        groups: Sequence[PredictorGroup],
        setting: NamedFloatArrays,
    ) -> NamedFloatArrays:
        """The setting, with values of these parameters that make b about as low as it can be."""
        if not parameters:
            return setting
        setting = self.middle(parameters, setting["n"]) | setting
        moves_d = any(self.bound.D.has(parameter.symbol) for parameter in parameters)
        columns = tuple(column for group in groups for column in group) if moves_d else ()
        points = _AuditPoints({**setting}, x, columns, None if moves_d else self.excess(groups, setting))
        for parameter in list(parameters) * (_SWEEPS if len(parameters) > 1 else 1):
            points |= tuning.best(self._objective, [parameter], points)
        return points.values

    def _objective(self, points: _AuditPoints) -> Floats:
        excess = points.excess
        if excess is None:
            excess = self.excess(
                list(map(PredictorGroup, points.groups[::2], points.groups[1::2])), points.values
            )
        value = self.value(points.x, excess, points.values)
        return np.where(np.isnan(value), np.inf, value)

    def in_range(self, setting: NamedFloatArrays) -> Mask:
        """Where each parameter is within its ends, which may depend on n."""
        inside = np.asarray(setting["n"] >= self.bound.min_n)
        for parameter in self.bound.family.parameters:
            (low, high), value = tuning.limits(parameter, setting["n"]), setting[parameter.name]
            inside = inside & (value >= low if parameter.includes_low else value > low)
            inside = inside & (value <= high if parameter.includes_high else value < high)
        return inside


def shortened(bound: Bound, values: Mapping[str, Reals], n: int, digits: int) -> dict[str, float]:
    """The values, each open parameter's cut to this many digits of its distance from 0 or its ends."""
    short = {name: float(value) for name, value in values.items()}
    for parameter in (p for p in bound.parameters if p.name in values):
        value = short[parameter.name]
        distance = min(abs(value - float(end)) for end in (0, *tuning.limits(parameter, np.float64(n))))
        if 0 < distance < math.inf:
            value = round(value, digits - 1 - math.floor(math.log10(distance)))
        short[parameter.name] = value
    return short
