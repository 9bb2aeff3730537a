"""Evaluating and minimising b(x, d) at a divergence given as a number, or as a posterior and a prior.

Either form is converted to the excess divergence d - D(1), which is 0 when the posterior is the prior.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial

import numpy as np
import sympy

from pacregistry import margins, symbols
from pacregistry.arithmetic import wide
from pacregistry.arithmetic.batches import Setting, State, broadcast_flat, common_shape
from pacregistry.arithmetic.wide import Number
from pacregistry.atoms import contains_atom
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.parameter import Parameter
from pacregistry.certificates.divergences.cap import divergence_cap
from pacregistry.certificates.divergences.distributions import Pair
from pacregistry.certificates.divergences.input_kinds import DivergenceInput, require_usable_input
from pacregistry.errors import PacRegistryError
from pacregistry.evaluation.accuracy_checks import check_divergence
from pacregistry.evaluation.compiled_bound import compile_bound
from pacregistry.evaluation.forms import divergence_form
from pacregistry.evaluation.parameters.search import ParameterSearch
from pacregistry.evaluation.upward_rounding import (
    add_margin,
    b_rounded_up,
    certificate_margin,
    evaluate_rounded_up,
)
from pacregistry.hints import Floats

# A d that the user summed over many terms may fall this far below D(1), relatively, by rounding alone.
_ROUNDING_BELOW_MINIMUM = margins.SUMMATION / 2


@dataclass(frozen=True)
class RiskAndDivergence(State):
    """Where b is evaluated. `x` is the risk, and `amount` the divergence as the user's kind of number."""

    x: Floats
    amount: Floats


class BoundEvaluator:
    """One bound's b, with d read from `source`: a kind of number, or a posterior and a prior."""

    def __init__(self, bound: Bound, source: DivergenceInput | Pair, varying: Collection[str] = ()) -> None:
        if isinstance(source, DivergenceInput):
            require_usable_input(bound, source, varying)
        self.bound, self.source = bound, source
        self.model, self.cap = compile_bound(bound), divergence_cap(bound)
        self._pair_excesses: dict[tuple[float, ...], Number] = {}
        # Cached, so that a warning about a search is issued once in a call.
        self._search = cache(partial(ParameterSearch, self.model))

    def minimum(self, parameters: Sequence[Parameter], point: RiskAndDivergence) -> Floats:
        """The infimum of b over the parameters, in floats."""
        return self._search(tuple(parameters)).minimum(self._in_range, point)

    def minimiser(self, parameters: Sequence[Parameter], point: RiskAndDivergence) -> Setting:
        """The values of the parameters at which b attains `minimum`."""
        return self._search(tuple(parameters)).minimiser(self._in_range, point) if parameters else {}

    def _in_range(self, point: RiskAndDivergence) -> tuple[Floats, Number]:
        excess = self.excess(point)
        return point.x, self.cap.clip(excess, point.setting) if self.cap else excess

    def upper_bound(self, point: RiskAndDivergence, balls_for_all: bool = False) -> Floats:
        """b rounded up, as a certificate states it. The point's setting must hold every parameter."""
        excess, setting = self.excess(point), point.setting
        if self.source is not DivergenceInput.DIVERGENCE:
            check_divergence(self.model, setting)
        if self._rounding_may_cross_a_jump:
            excess = wide.multiply(excess, 1 + margins.SUMMATION)
        if not self.cap or not (at_cap := self.cap.is_reached(excess, setting)).any():
            return b_rounded_up(self.bound, point.x, excess, setting, balls_for_all)
        below = b_rounded_up(self.bound, point.x, wide.where(at_cap, 0.0, excess), setting, balls_for_all)
        capped = evaluate_rounded_up(self.cap.formula, setting | {"x": point.x}, self.bound.name)
        capped = np.where(np.isnan(capped), np.inf, capped)
        return np.where(at_cap, add_margin(capped, certificate_margin(setting), self.bound.max_loss), below)

    @cached_property
    def _rounding_may_cross_a_jump(self) -> bool:
        """Whether b is discontinuous in d, and converting the user's input to an excess rounds it."""
        formula = self.model.formula
        jumps = contains_atom(formula, lambda atom: atom.regularity == "discontinuous", symbols.d) or any(
            condition.has(symbols.d) for condition in formula.atoms(sympy.Rel)
        )
        if self.source is DivergenceInput.KL:
            return jumps and divergence_form(self.bound.D).scale != 1
        return jumps and not (self.source is DivergenceInput.DIVERGENCE and self.bound.d_min.is_Integer)

    def excess(self, point: RiskAndDivergence) -> Number:
        """The excess divergence d - D(1)."""
        if not isinstance(self.source, DivergenceInput):
            return self._excess_of_pair(self.source, point.setting)
        if self.source is DivergenceInput.DIVERGENCE:
            return self._excess_of_d(point.amount, point.setting)
        return self.model.divergence.pointwise_excess(point.amount, point.setting)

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
        columns = [broadcast_flat(value, shape) for value in used.values()]
        rows = list(zip(*columns, strict=True)) if used else [()]
        for row in rows:
            if row not in self._pair_excesses:
                self._pair_excesses[row] = pair.excess(form, dict(zip(used, row, strict=True)))
        joined = wide.concatenate([self._pair_excesses[row] for row in rows] or [np.empty(0)])
        return wide.map_parts(lambda array: array.reshape(shape), joined)
