"""What the user knows about d: a KL value, a Renyi value, d itself, or a posterior and a prior.

A number belongs to one D. This is the one place that decides whether it may be used with a bound.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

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
from pacregistry.errors import PacRegistryError
from pacregistry.evaluation.compiled_bound import model_of
from pacregistry.evaluation.confirmation import certificate_margin, raised, rounded_up, upper_limit
from pacregistry.evaluation.divergence_accuracy import check_divergence
from pacregistry.evaluation.forms import divergence_form
from pacregistry.evaluation.parameters.tuner import Tuner
from pacregistry.hints import Floats
from pacregistry.statuses import Word

T = TypeVar("T")

# A d that the user summed over many terms may fall this far short of D(1), relatively, by rounding alone.
_SHORT_OF_LEAST = margins.LONG_SUM / 2


class Measure(Word):
    """The kinds of number that can stand for d, by the names of their arguments."""

    KL = "kl"
    RENYI = "renyi"
    DIVERGENCE = "divergence"


_NATURAL = {"kl": Measure.KL, "power": Measure.RENYI, "general": Measure.DIVERGENCE}
_NEEDS = {
    Measure.KL: "needs its own KL",
    Measure.RENYI: "needs a Renyi divergence",
    Measure.DIVERGENCE: "needs its own divergence",
}


class NeedsOwnDivergence(PacRegistryError):
    """The value given is of another divergence than the bound's. `needs` says which, in a few words."""

    def __init__(self, message: str, needs: str = "") -> None:
        super().__init__(message)
        self.needs = needs


def natural_argument(bound: Bound) -> Measure:
    """The kind of number in which this bound's divergence is usually stated."""
    return _NATURAL[divergence_form(bound.family.D).kind]


def one_of(kl: T | None, renyi: T | None, divergence: T | None) -> tuple[Measure, T]:
    """The one that is not None, and its name."""
    values = zip(Measure, (kl, renyi, divergence), strict=True)
    given = [(measure, value) for measure, value in values if value is not None]
    if len(given) != 1:
        found = " and ".join(measure for measure, _ in given) or "none"
        raise PacRegistryError(f"Give exactly one of kl, renyi and divergence; got {found}.")
    return given[0]


def varying_symbols(*, n: bool = False, delta: bool = False) -> tuple[str, ...]:
    """Which of n and delta a call will change from the value at which the user computed d."""
    return tuple(name for name, varies in (("n", n), ("delta", delta)) if varies)


def _identity(D: sympy.Expr, measure: str) -> sympy.Expr:
    """The part of D on which the meaning of such a number rests."""
    return D if measure == Measure.DIVERGENCE else divergence_form(D).order


def require_usable(bound: Bound, measure: str, varying: Collection[str] = ()) -> None:
    """Refuse a number unless it is of this bound's D, and D stays the same while `varying` change."""
    natural = natural_argument(bound)
    if measure not in (Measure.DIVERGENCE, natural):
        raise NeedsOwnDivergence(
            f"{bound.spec} has D = {bound.D}, so a {measure} value does not apply. It needs its own "
            f"divergence: give {natural}, or a posterior and a prior.",
            _NEEDS[natural],
        )
    pinned = {symbol.name for symbol in _identity(bound.family.D, measure).free_symbols}
    for parameter in bound.parameters:
        if parameter.name in pinned:
            raise NeedsOwnDivergence(
                f"A {measure} value belongs to one D, and D = {bound.D} changes with {parameter.name}. Set "
                f"the value that it was computed for, as in '{bound.name}:{parameter.name}=...', or give a "
                "posterior and a prior.",
                f"needs {parameter.name} set",
            )
    for symbol in varying:
        if symbol in pinned:
            raise NeedsOwnDivergence(
                f"D of {bound.name} changes with {symbol}, which is "
                f"{'split' if symbol == 'delta' else 'varied'} here, so a number for d does not apply. Give "
                "a posterior and a prior.",
                "needs a posterior and a prior",
            )


def best_measure(bound: Bound, known: Collection[str]) -> Measure:
    """Of the kinds of number that are known, the one to try with this bound."""
    for measure in (natural_argument(bound), Measure.DIVERGENCE, *Measure):
        if measure in known:
            return measure
    raise PacRegistryError("Give one of kl, renyi and divergence; got none.")


def assign_measures(
    bounds: Sequence[Bound], known: Collection[str], varying: Collection[str], grids: bool = True
) -> tuple[dict[Bound, Measure], dict[Bound, str]]:
    """The number that each bound takes, and in a few words what each of the others lacks.

    With `grids`, an open fixed parameter splits delta, as it does in a certificate but not in a plan.
    """
    measures, lacking, refusals = {}, {}, []
    for bound in bounds:
        measure = best_measure(bound, known)
        split = varying_symbols(delta=grids and bool(bound.open_of_kind("fixed")))
        try:
            require_usable(bound, measure, [*varying, *split])
            measures[bound] = measure
        except NeedsOwnDivergence as error:
            lacking[bound] = error.needs
            refusals.append((natural_argument(bound) in known, error))
    if not measures:
        # The most helpful refusal is that of a bound which takes this kind of value.
        raise max(refusals, key=lambda refusal: refusal[0])[1]
    _require_one_divergence(measures)
    return measures, lacking


def _require_one_divergence(measures: dict[Bound, Measure]) -> None:
    """One column of numbers is of one D, so bounds that read it must agree on theirs."""
    for measure in (Measure.DIVERGENCE, Measure.RENYI):
        readers = {_identity(bound.D, measure): bound for bound in measures if measures[bound] is measure}
        if len(readers) > 1:
            first, second, *_ = readers.values()
            raise PacRegistryError(
                f"A {measure} value belongs to one D, but {first.spec} has D = {first.D} and {second.spec} "
                f"has D = {second.D}. Choose, with --bound, the bounds that it was computed for."
            )


@dataclass(frozen=True)
class RiskAndDivergence(State):
    """Where b is evaluated: at the risk `x`, and at the divergence for which the user gave `amount`."""

    x: Floats
    amount: Floats


class Evidence:
    """How one bound reads d, from numbers of one kind or from a posterior and a prior, and b at that d."""

    def __init__(self, bound: Bound, source: Measure | Pair, varying: Collection[str] = ()) -> None:
        if isinstance(source, Measure):
            require_usable(bound, source, varying)
        self.bound, self.source, self.model, self.top = bound, source, model_of(bound), divergence_cap(bound)
        self._known: dict[tuple[float, ...], Number] = {}
        self._tuners: dict[tuple[Parameter, ...], Tuner] = {}

    def least(self, parameters: Sequence[Parameter], point: RiskAndDivergence) -> Floats:
        """The infimum of b over the parameters, in floats."""
        return self._tuner(tuple(parameters)).least(self._in_range, point)

    def best(self, parameters: Sequence[Parameter], point: RiskAndDivergence) -> Setting:
        """Values of the parameters that reach it."""
        return self._tuner(tuple(parameters)).best(self._in_range, point) if parameters else {}

    def _tuner(self, parameters: tuple[Parameter, ...]) -> Tuner:
        """Kept for the length of one call, so that a doubt about the search is raised once."""
        if parameters not in self._tuners:
            self._tuners[parameters] = Tuner(self.model, parameters)
        return self._tuners[parameters]

    def _in_range(self, point: RiskAndDivergence) -> tuple[Floats, Number]:
        excess = self.excess(point)
        return point.x, self.top.clipped(excess, point.setting) if self.top else excess

    def certified(self, point: RiskAndDivergence, balls_for_all: bool = False) -> Floats:
        """b as a certificate states it, with every parameter in the point's setting."""
        excess, setting = self.excess(point), point.setting
        if self.source is not Measure.DIVERGENCE:
            check_divergence(self.model, setting)
        if self._may_slip_over_a_jump:
            excess = wide.multiply(excess, 1 + margins.LONG_SUM)
        if not self.top or not (at_top := self.top.reached(excess, setting)).any():
            return rounded_up(self.bound, point.x, excess, setting, balls_for_all)
        below = rounded_up(self.bound, point.x, wide.where(at_top, 0.0, excess), setting, balls_for_all)
        limit = upper_limit(self.top.formula, setting | {"x": point.x}, self.bound.name)
        limit = np.where(np.isnan(limit), np.inf, limit)
        return np.where(at_top, raised(limit, certificate_margin(setting), self.bound.max_loss), below)

    @cached_property
    def _may_slip_over_a_jump(self) -> bool:
        """Whether b jumps in d, and the excess is a rounded result and not the user's own number."""
        formula = self.model.formula
        jumps = holds_any(formula, lambda atom: atom.regularity == "jumping", symbols.d) or any(
            condition.has(symbols.d) for condition in formula.atoms(sympy.Rel)
        )
        if self.source is Measure.KL:
            return jumps and divergence_form(self.bound.D).scale != 1
        return jumps and not (self.source is Measure.DIVERGENCE and self.bound.d_min.is_Integer)

    def excess(self, point: RiskAndDivergence) -> Number:
        """d - D(1)."""
        if not isinstance(self.source, Measure):
            return self._from_pair(self.source, point.setting)
        if self.source is Measure.DIVERGENCE:
            return self._above_least(point.amount, point.setting)
        return self.model.divergence.per_posterior(point.amount, point.setting)

    def _above_least(self, d: Floats, setting: Setting) -> Floats:
        least = wide.narrow(self.model.divergence.at_one(setting))
        short = d < least - _SHORT_OF_LEAST * np.abs(least)
        if np.any(short):
            value, limit = (np.broadcast_to(a, short.shape)[short][0] for a in (d, least))
            raise PacRegistryError(
                f"divergence = {value:g} is below D(1) = {limit:g}, its least possible value."
            )
        return np.asarray(np.maximum(d - least, 0.0))

    def _from_pair(self, pair: Pair, setting: Setting) -> Number:
        """The excess is a sum over all the weights, so it is worked out once for each setting of D."""
        form = self.model.divergence
        used = {name: setting[name] for name in form.symbols}
        shape = common_shape(used)
        rows = list(zip(*(spread(value, shape) for value in used.values()), strict=True)) if used else [()]
        for row in rows:
            if row not in self._known:
                self._known[row] = pair.excess(form, dict(zip(used, row, strict=True)))
        joined = wide.join([self._known[row] for row in rows] or [np.empty(0)])
        return wide.each(lambda array: array.reshape(shape), joined)
