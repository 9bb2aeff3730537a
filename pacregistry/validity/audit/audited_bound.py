"""The bound under audit, with the losses on which it may be tested.

A test loss equals `scale` with probability p, and is 0 otherwise. A given parameter is assumed to be an upper
bound on some property of the loss, such as its variance. The loss then satisfies the parameter's condition at
one *tight* value, and at every larger value. In case that assumption is wrong, a counterexample at a larger
value is accepted only if the bound also fails at the tight value.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import ROUND_CEILING, Context
from typing import NamedTuple, TypeAlias

import numpy as np
import sympy

from pacregistry import margins
from pacregistry.arguments.limits import Limits
from pacregistry.arithmetic import wide
from pacregistry.arithmetic.batches import State
from pacregistry.arithmetic.intervals import round_outward
from pacregistry.arithmetic.wide import Number
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.building import substitute
from pacregistry.bounds.constants import exact
from pacregistry.bounds.formulas import read_constant
from pacregistry.bounds.parameter import Parameter
from pacregistry.constructions.numerical import roughly
from pacregistry.evaluation.backends.arrays import ARRAYS
from pacregistry.evaluation.backends.balls import ball
from pacregistry.evaluation.compiled_bound import compile_bound
from pacregistry.evaluation.compiler import compile_expression
from pacregistry.evaluation.parameters.ranges import lies_in_range, range_ends
from pacregistry.evaluation.parameters.search import coordinate_descent
from pacregistry.hints import Floats, Mask, Reals

NamedFloatArrays: TypeAlias = dict[str, Floats]
"""n, delta and parameters, by name. Unlike d, they always fit floats."""
NO_UNIT_VALUE = "a given parameter has no unit_loss_value"
ANY_UNIT_LOSS = np.array(0.5), np.array(1.0)
"""Arbitrary values of p and scale for `unit_losses`, whose parameter values depend on neither."""

# A counterexample prints the tight value, so it is rounded up to fewer digits than a float holds.
_PRINTED = Context(12, ROUND_CEILING)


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
    """A bound on losses up to `max_loss`. A `setting` holds n, delta and the parameters not being tuned.

    Attributes:
        limits: The n and delta to try.
        tight: Each given parameter's tight value, in terms of p and scale.
        tunable: The open parameters that are fixed or uniform.
        settings: The values of the parameters that are set.
    """

    def __init__(self, bound: Bound, tight: dict[str, sympy.Expr], max_loss: float) -> None:
        # The constant of a named condition is known to be an upper bound, so it may be rounded up.
        whole = {p.name for p in bound.family.parameters if p.integer and p.means}
        self.tight = {name: sympy.ceiling(value) if name in whole else value for name, value in tight.items()}
        self.bound, self.max_loss = bound, max_loss
        self.compiled, self.limits = compile_bound(bound), Limits.to_explore(bound)
        self.tunable = [parameter for parameter in bound.parameters if parameter.kind != "given"]
        self.settings: NamedFloatArrays = {name: np.array(value) for name, value in bound.settings.items()}

    def _tight_values(self, p: Floats, scale: Floats) -> NamedFloatArrays:
        return {
            name: wide.narrow(compile_expression(formula)(ARRAYS, {"p": p, "scale": scale}))
            for name, formula in self.tight.items()
        }

    def given_values(self, p: Floats, scale: Floats) -> NamedFloatArrays:
        """The value to test for each given parameter: the one that the user set, or else the tight one."""
        return {name: self.settings.get(name, value) for name, value in self._tight_values(p, scale).items()}

    def admits(self, p: Floats, scale: Floats) -> Mask:
        """Whether the loss satisfies the conditions at the values that the user set."""
        admitted = np.ones(np.broadcast(p, scale).shape, bool)
        for name, value in self._tight_values(p, scale).items():
            admitted &= value <= self.bound.settings.get(name, math.inf)
        return admitted

    def exact_values(
        self, p: sympy.Rational, scale: sympy.Rational
    ) -> tuple[dict[str, float], dict[str, sympy.Expr]] | None:
        """The values to test and the exact tight values, or None unless the loss is provably admissible."""
        loss = {sympy.Symbol("p"): p, sympy.Symbol("scale"): scale}
        tight = {name: substitute(formula, loss) for name, formula in self.tight.items()}
        tested = {}
        for name, value in tight.items():
            upper = value if value.is_Rational else round_outward(ball(value), 1)
            if isinstance(upper, float):
                return None
            rounded = float(_PRINTED.divide(int(upper.numerator), int(upper.denominator)))
            tested[name] = self.bound.settings.get(name, rounded)
            if not ball(exact(tested[name]) - value) >= 0:
                return None
        return tested, tight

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

    @roughly()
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
        """Where n and delta are within the limits, and each parameter is in its range at that n."""
        n, delta = setting["n"], setting["delta"]
        inside = np.asarray((n == self.limits.nearest_n(n)) & (delta <= self.limits.max_delta))
        for parameter in self.bound.family.parameters:
            inside = inside & lies_in_range(parameter, setting[parameter.name], n)
        return inside


def unit_losses(bound: Bound) -> AuditedBound | None:
    """The bound on all losses in [0, 1], or None if a given parameter has no `unit_loss_value`."""
    tight = {}
    for parameter in bound.family.open_of_kind("given"):
        if parameter.unit_loss_value is None:
            return None
        tight[parameter.name] = read_constant(parameter.unit_loss_value, parameter.name)
    return AuditedBound(bound, tight, min(bound.max_loss, 1.0))


def bernoulli_losses(bound: Bound) -> AuditedBound | None:
    """The bound on scaled Bernoulli losses, or None if a given parameter declares no value for them."""
    tight, max_loss = {}, bound.max_loss
    for parameter in bound.family.open_of_kind("given"):
        if parameter.bernoulli_value is not None:
            tight[parameter.name] = parameter.bernoulli_value
        elif parameter.unit_loss_value is not None:
            tight[parameter.name] = read_constant(parameter.unit_loss_value, parameter.name)
            max_loss = min(max_loss, 1.0)
        else:
            return None
    return AuditedBound(bound, tight, max_loss)


def round_parameters(bound: Bound, values: Mapping[str, Reals], n: int, digits: int) -> dict[str, float]:
    """The values, with each open parameter rounded to `digits` digits of its distance from 0 or an end."""
    rounded = {name: float(value) for name, value in values.items()}
    for parameter in (p for p in bound.parameters if p.name in values):
        value = rounded[parameter.name]
        distance = min(abs(value - float(end)) for end in (0, *range_ends(parameter, np.float64(n))))
        if 0 < distance < math.inf:
            rounded[parameter.name] = round(value, digits - 1 - math.floor(math.log10(distance)))
    return rounded
