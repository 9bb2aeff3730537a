"""Evaluating and minimising b(x, d) at a divergence given as a number, or as a posterior and a prior.

Either form is converted to the excess divergence d - D(1), which is 0 when the posterior is the prior.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import sympy

from pacregistry import margins, symbols
from pacregistry.arithmetic import wide
from pacregistry.arithmetic.batches import Setting, State, common_shape, spread
from pacregistry.arithmetic.wide import Number
from pacregistry.atoms import holds_any
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.parameter import Parameter
from pacregistry.certificates.divergences.cap import divergence_cap
from pacregistry.certificates.divergences.distributions import Pair
from pacregistry.certificates.divergences.input_kinds import Measure as Measure
from pacregistry.certificates.divergences.input_kinds import NeedsOwnDivergence as NeedsOwnDivergence
from pacregistry.certificates.divergences.input_kinds import assign_measures as assign_measures
from pacregistry.certificates.divergences.input_kinds import natural_argument as natural_argument
from pacregistry.certificates.divergences.input_kinds import require_usable as require_usable
from pacregistry.certificates.divergences.input_kinds import varying_symbols as varying_symbols
from pacregistry.errors import PacRegistryError
from pacregistry.evaluation.compiled_bound import model_of
from pacregistry.evaluation.confirmation import certificate_margin, raised, rounded_up, upper_limit
from pacregistry.evaluation.divergence_accuracy import check_divergence
from pacregistry.evaluation.forms import divergence_form
from pacregistry.evaluation.parameters.tuner import Tuner
from pacregistry.hints import Floats

# A d that the user summed over many terms may fall this far below D(1), relatively, by rounding alone.
_ROUNDING_BELOW_MINIMUM = margins.LONG_SUM / 2


@dataclass(frozen=True)
class RiskAndDivergence(State):
    """Where b is evaluated. `x` is the risk, and `amount` the divergence as the user's kind of number."""

    x: Floats
    amount: Floats


class BoundEvaluator:
    """One bound's b, with d read from `source`: a kind of number, or a posterior and a prior."""

    def __init__(self, bound: Bound, source: Measure | Pair, varying: Collection[str] = ()) -> None:
        if isinstance(source, Measure):
            require_usable(bound, source, varying)
        self.bound, self.source, self.model, self.cap = bound, source, model_of(bound), divergence_cap(bound)
        self._pair_excesses: dict[tuple[float, ...], Number] = {}
        self._tuners: dict[tuple[Parameter, ...], Tuner] = {}

    def minimum(self, parameters: Sequence[Parameter], point: RiskAndDivergence) -> Floats:
        """The infimum of b over the parameters, in floats."""
        return self._tuner(tuple(parameters)).least(self._in_range, point)

    def minimiser(self, parameters: Sequence[Parameter], point: RiskAndDivergence) -> Setting:
        """The values of the parameters at which b attains `minimum`."""
        return self._tuner(tuple(parameters)).best(self._in_range, point) if parameters else {}

    def _tuner(self, parameters: tuple[Parameter, ...]) -> Tuner:
        """Cached, so that a warning about the search is issued once in a call."""
        if parameters not in self._tuners:
            self._tuners[parameters] = Tuner(self.model, parameters)
        return self._tuners[parameters]

    def _in_range(self, point: RiskAndDivergence) -> tuple[Floats, Number]:
        excess = self.excess(point)
        return point.x, self.cap.clip(excess, point.setting) if self.cap else excess

    def upper_bound(self, point: RiskAndDivergence, balls_for_all: bool = False) -> Floats:
        """b rounded up, as a certificate states it. The point's setting must hold every parameter."""
        excess, setting = self.excess(point), point.setting
        if self.source is not Measure.DIVERGENCE:
            check_divergence(self.model, setting)
        if self._rounding_may_cross_a_jump:
            excess = wide.multiply(excess, 1 + margins.LONG_SUM)
        if not self.cap or not (at_cap := self.cap.is_reached(excess, setting)).any():
            return rounded_up(self.bound, point.x, excess, setting, balls_for_all)
        below = rounded_up(self.bound, point.x, wide.where(at_cap, 0.0, excess), setting, balls_for_all)
        capped = upper_limit(self.cap.formula, setting | {"x": point.x}, self.bound.name)
        capped = np.where(np.isnan(capped), np.inf, capped)
        return np.where(at_cap, raised(capped, certificate_margin(setting), self.bound.max_loss), below)

    @cached_property
    def _rounding_may_cross_a_jump(self) -> bool:
        """Whether b is discontinuous in d, and converting the user's input to an excess rounds it."""
        formula = self.model.formula
        jumps = holds_any(formula, lambda atom: atom.regularity == "jumping", symbols.d) or any(
            condition.has(symbols.d) for condition in formula.atoms(sympy.Rel)
        )
        if self.source is Measure.KL:
            return jumps and divergence_form(self.bound.D).scale != 1
        return jumps and not (self.source is Measure.DIVERGENCE and self.bound.d_min.is_Integer)

    def excess(self, point: RiskAndDivergence) -> Number:
        """The excess divergence d - D(1)."""
        if not isinstance(self.source, Measure):
            return self._excess_of_pair(self.source, point.setting)
        if self.source is Measure.DIVERGENCE:
            return self._excess_of_d(point.amount, point.setting)
        return self.model.divergence.per_posterior(point.amount, point.setting)

    def _excess_of_d(self, d: Floats, setting: Setting) -> Floats:
        d_min = wide.narrow(self.model.divergence.at_one(setting))
        too_low = d < d_min - _ROUNDING_BELOW_MINIMUM * np.abs(d_min)
        if np.any(too_low):
            value, minimum = (np.broadcast_to(a, too_low.shape)[too_low][0] for a in (d, d_min))
            raise PacRegistryError(
                f"divergence = {value:g} is below D(1) = {minimum:g}, its minimum possible value."
            )
        return np.asarray(np.maximum(d - d_min, 0.0))

    def _excess_of_pair(self, pair: Pair, setting: Setting) -> Number:
        """Cached for each setting of D's symbols, since it is a sum over all the weights."""
        form = self.model.divergence
        used = {name: setting[name] for name in form.symbols}
        shape = common_shape(used)
        rows = list(zip(*(spread(value, shape) for value in used.values()), strict=True)) if used else [()]
        for row in rows:
            if row not in self._pair_excesses:
                self._pair_excesses[row] = pair.excess(form, dict(zip(used, row, strict=True)))
        joined = wide.join([self._pair_excesses[row] for row in rows] or [np.empty(0)])
        return wide.each(lambda array: array.reshape(shape), joined)
