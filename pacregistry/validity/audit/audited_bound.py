"""The bound under audit, in floats: its value for a posterior, and its best parameter values."""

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
from pacregistry.evaluation.compiled_bound import compile_bound
from pacregistry.evaluation.parameters.ranges import map_to_range, range_ends
from pacregistry.evaluation.parameters.search import coordinate_descent
from pacregistry.hints import Floats, Mask, Reals

NamedFloatArrays: TypeAlias = dict[str, Floats]
"""n, delta and parameters, by name. Unlike d, they always fit floats."""


class PredictorGroup(NamedTuple):
    """Predictors on which the posterior's density is constant: their posterior mass and log prior mass."""

    mass: Floats
    log_prior: Floats


@dataclass(frozen=True)
class _AuditPoints(State):
    """Posteriors with risk x. The `excess` is computed once, unless a tuned parameter occurs in D."""

    x: Floats
    groups: tuple[tuple[Floats, Floats], ...]
    excess: Number | None

    @property
    def values(self) -> NamedFloatArrays:
        return {name: wide.narrow(value) for name, value in self.setting.items()}


class AuditedBound:
    """A `setting` holds n, delta and all the parameters that are not being tuned.

    Attributes:
        tunable: The open parameters that are fixed or uniform.
        settings: The values of the parameters that are set.
    """

    def __init__(self, bound: Bound) -> None:
        self.bound = bound
        self.compiled = compile_bound(bound)
        self.tunable = [parameter for parameter in bound.parameters if parameter.kind != "given"]
        self.settings: NamedFloatArrays = {name: np.array(value) for name, value in bound.settings.items()}

    def excess(self, groups: Sequence[tuple[Floats, Floats]], setting: NamedFloatArrays) -> Number:
        """The excess divergence d - D(1) of the posterior that these groups make up."""
        divergence = self.compiled.divergence
        total: Number = np.float64(0)
        for mass, log_prior in groups:
            kept = mass > 0
            term = wide.multiply(
                mass, divergence.pointwise_excess(np.where(kept, np.log(mass) - log_prior, 0.0), {**setting})
            )
            dropped = ~kept & (log_prior > -np.inf)
            if dropped.any():
                term = wide.where(dropped, np.exp(log_prior) * divergence.limit(-1, {**setting}), term)
            total = wide.add(total, term)
        # Rounding can leave the sum just outside the range of d, at either end, where b need not be real.
        total = wide.multiply(total, 1 - margins.ROUNDING)
        return wide.where(np.abs(wide.narrow(total)) < margins.ROUNDING, wide.absolute(total), total)

    def value(self, x: Floats, excess: Number, setting: NamedFloatArrays) -> Floats:
        """b, rounded up. Where d is infinite the formula claims nothing, and b is infinite too."""
        value = self.compiled.value(x, excess, {**setting}) * (1 + margins.CERTIFICATE)
        return np.where(wide.log(excess) == np.inf, np.inf, value)

    def midpoints(self, parameters: Sequence[Parameter], n: Floats) -> NamedFloatArrays:
        """A value of each parameter from the middle of its range."""
        return {parameter.name: map_to_range(parameter, np.zeros(()), n) for parameter in parameters}

    def tune(
        self,
        parameters: Sequence[Parameter],
        x: Floats,
        groups: Sequence[PredictorGroup],
        setting: NamedFloatArrays,
    ) -> NamedFloatArrays:
        """The setting, with values of these parameters that nearly minimise b."""
        if not parameters:
            return setting
        if any(self.bound.D.has(parameter.symbol) for parameter in parameters):
            points = _AuditPoints({**setting}, x, tuple(groups), None)
        else:
            points = _AuditPoints({**setting}, x, (), self.excess(groups, setting))
        return coordinate_descent(self._objective, parameters, points).values

    def _objective(self, points: _AuditPoints) -> Floats:
        excess = self.excess(points.groups, points.values) if points.excess is None else points.excess
        return self.value(points.x, excess, points.values)

    def in_range(self, setting: NamedFloatArrays) -> Mask:
        """Where n is large enough for the bound, and each parameter is in its range at that n."""
        inside = np.asarray(setting["n"] >= self.bound.min_n)
        for parameter in self.bound.family.parameters:
            (low, high), value = range_ends(parameter, setting["n"]), setting[parameter.name]
            inside = inside & (value >= low if parameter.includes_low else value > low)
            inside = inside & (value <= high if parameter.includes_high else value < high)
        return inside


def round_parameters(bound: Bound, values: Mapping[str, Reals], n: int, digits: int) -> dict[str, float]:
    """The values, with each open parameter rounded to `digits` digits of its distance from 0 or an end."""
    rounded = {name: float(value) for name, value in values.items()}
    for parameter in (p for p in bound.parameters if p.name in values):
        value = rounded[parameter.name]
        distance = min(abs(value - float(end)) for end in (0, *range_ends(parameter, np.float64(n))))
        if 0 < distance < math.inf:
            value = round(value, digits - 1 - math.floor(math.log10(distance)))
        rounded[parameter.name] = value
    return rounded
