"""Two bounds on the sample sizes and losses that they share, and a point at which the first is the larger."""

import contextlib
from dataclasses import dataclass
from functools import cached_property, partial

import sympy

from pacregistry.bounds.bound import Bound
from pacregistry.bounds.exact import exact
from pacregistry.bounds.registry.premises import shipped
from pacregistry.errors import PacRegistryError
from pacregistry.symbols import delta as delta_symbol
from pacregistry.symbols import n as n_symbol
from pacregistry.validity.goal import Goal, NoProof, goal_of
from pacregistry.validity.proof_search import within_budget
from pacregistry.validity.reversals.curves import curve_of
from pacregistry.validity.reversals.search import Contest, Reversal, TrialPoint
from pacregistry.validity.rules.domination import given_settings

# Enough to confirm a clear witness. `prove` wants one only for its wording, so it must not cost seconds.
_STEPS_FOR_A_WITNESS = 300


@dataclass(frozen=True)
class BoundPair:
    """Two bounds, at one n and delta, or at every one where that is None. Methods may raise NoProof."""

    tighter: Bound
    looser: Bound
    n: int | None = None
    delta: float | None = None

    @property
    def min_n(self) -> int:
        return max(self.tighter.min_n, self.looser.min_n)

    @property
    def max_loss(self) -> float:
        return min(self.tighter.max_loss, self.looser.max_loss)

    @cached_property
    def goal(self) -> Goal:
        values = {n_symbol: self.n, delta_symbol: self.delta}
        return goal_of(
            self.looser,
            tuple(fact for premise in shipped() for fact in premise.ceilings),
            min_n=self.n or self.min_n,
            max_loss=self.max_loss,
            known={symbol: exact(value) for symbol, value in values.items() if value is not None},
        )

    def reversal(self, suspects: list[TrialPoint]) -> Reversal | None:
        given: dict[sympy.Expr, sympy.Expr] = {}
        if self.tighter.open_of_kind("given"):
            # The tighter bound has no choice in these: they are the other's, or hold for any loss in [0, 1].
            offers = [setting for setting, _ in given_settings(self.goal, self.tighter)]
            if len(offers) == 1 and all(value.is_number for value in offers[0].values()):
                given = {parameter.symbol: value for parameter, value in offers[0].items()}
        contest = Contest(curve_of(self.tighter, given), curve_of(self.looser), self.max_loss, self.min_n)
        found = contest.reversal(self.n, self.delta, suspects)
        return found if found and self._in_range(found.n) else None

    def _in_range(self, n: int) -> bool:
        try:
            check_ranges(self.tighter, self.looser, n=n)
        except PacRegistryError:
            return False
        return True


def check_ranges(*bounds: Bound, n: int) -> None:
    for bound in bounds:
        if n < bound.min_n:
            raise PacRegistryError(f"n = {n} is too small: {bound.spec} needs n >= {bound.min_n}.")
        for parameter in bound.family.parameters:
            parameter.at(n)
            if parameter.name in bound.settings:
                parameter.validate(bound.settings[parameter.name], n)


def witness_against(tighter: Bound, looser: Bound) -> Reversal | None:
    """A point at which `tighter` is above `looser`, if one is found. No proof is looked for."""
    with contextlib.suppress(NoProof):
        return within_budget(partial(BoundPair(tighter, looser).reversal, []), _STEPS_FOR_A_WITNESS)
    return None
