"""Two bounds, compared on the sample sizes, the values of delta and the range of losses that they share."""

import contextlib
from dataclasses import dataclass
from functools import cached_property, partial

import sympy

from pacregistry.arguments.limits import Limits
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.constants import exact
from pacregistry.bounds.registry.premises import shipped_premises
from pacregistry.errors import PacRegistryError
from pacregistry.symbols import delta as delta_symbol
from pacregistry.symbols import n as n_symbol
from pacregistry.validity.goal import Goal, NoProof, goal_of
from pacregistry.validity.proof_search import within_budget
from pacregistry.validity.reversals.curves import curve_of
from pacregistry.validity.reversals.search import Reversal, ReversalSearch, TrialPoint, trial_settings
from pacregistry.validity.rules.domination import given_settings

# Enough to confirm a clear witness. `prove` uses one only in an explanation, so it must not cost seconds.
_WITNESS_STEPS = 300


@dataclass(frozen=True)
class BoundPair:
    """The claim `tighter` <= `looser`. An n or delta of None means all. Methods may raise NoProof."""

    tighter: Bound
    looser: Bound
    n: int | None = None
    delta: float | None = None

    @property
    def limits(self) -> Limits:
        shared = Limits.of(self.tighter, self.looser)
        return Limits(self.n or shared.min_n, self.n or shared.max_n, self.delta or shared.max_delta)

    @property
    def max_loss(self) -> float:
        return min(self.tighter.max_loss, self.looser.max_loss)

    @cached_property
    def goal(self) -> Goal:
        values = {n_symbol: self.n, delta_symbol: self.delta}
        return goal_of(
            self.looser,
            tuple(fact for premise in shipped_premises() for fact in premise.ceilings),
            limits=self.limits,
            max_loss=self.max_loss,
            known={symbol: exact(value) for symbol, value in values.items() if value is not None},
        )

    def reversal(self, suspects: list[TrialPoint]) -> Reversal | None:
        """A confirmed point at which `tighter` is above `looser`. `suspects` are more (x, d) to try."""
        given: dict[sympy.Expr, sympy.Expr] = {}
        if self.tighter.open_of_kind("given"):
            # Given parameters take the other bound's values, or values that hold for any loss in [0, 1].
            settings = [setting for setting, _ in given_settings(self.goal, self.tighter)]
            if len(settings) == 1 and all(value.is_number for value in settings[0].values()):
                given = {parameter.symbol: value for parameter, value in settings[0].items()}
        curves = curve_of(self.tighter, given), curve_of(self.looser)
        sizes, deltas = trial_settings(Limits.to_explore(self.tighter, self.looser))
        sizes = list(filter(self._allows, [self.n] if self.n else sizes))
        return ReversalSearch(*curves, self.max_loss, suspects).find(
            sizes, [self.delta] if self.delta else deltas
        )

    def _allows(self, n: int) -> bool:
        try:
            check_ranges(self.tighter, self.looser, n=n)
        except PacRegistryError:
            return False
        return True


def check_ranges(*bounds: Bound, n: int) -> None:
    """Refuse an n outside a bound's limits, or that leaves a parameter without a value in range."""
    for bound in bounds:
        if unmet := Limits.of(bound).unmet(n):
            raise PacRegistryError(
                f"n = {n} is too {'small' if n < bound.min_n else 'large'}: {bound.spec} needs {unmet}."
            )
        for parameter in bound.family.parameters:
            parameter.at(n)
            if parameter.name in bound.settings:
                parameter.validate(bound.settings[parameter.name], n)


def witness_against(tighter: Bound, looser: Bound) -> Reversal | None:
    """A point at which `tighter` is above `looser`, if one is found. No proof is looked for."""
    with contextlib.suppress(NoProof):
        return within_budget(partial(BoundPair(tighter, looser).reversal, []), _WITNESS_STEPS)
    return None
