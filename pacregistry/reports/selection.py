"""Which bounds a report uses: those that the user named, and those offered by default that apply."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import TypeAlias

from pacregistry.arguments.limits import Limits
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.registry.lookup import BoundLike, get, registered_bounds
from pacregistry.bounds.statistics import StatisticBound, VoteBound
from pacregistry.certificates.divergences.input_kinds import (
    DivergenceInput,
    NeedsOwnDivergence,
    require_usable_input,
)
from pacregistry.certificates.loss_scaling import LossRange, why_not_scalable
from pacregistry.errors import PacRegistryError
from pacregistry.hints import Reals
from pacregistry.validity import gate
from pacregistry.validity.gate import Needs, checked_bound

Bounds: TypeAlias = BoundLike | Iterable[BoundLike] | None

OUTSIDE_THE_CLASS = "it takes more than a risk and a divergence"


@dataclass(frozen=True)
class Candidates:
    """The bounds to select from.

    Attributes:
        named: Those that the user asked for. They are never skipped, so using one raises the full reason.
        offered: Those that are skipped, with a note, if they do not apply.
    """

    named: Sequence[Bound]
    offered: Sequence[Bound] = ()

    @classmethod
    def of(
        cls, bounds: Bounds, kind: str = "", every: bool = False, extra: Sequence[Bound] = ()
    ) -> "Candidates":
        """`bounds` are named. If they are None, or with `every`, registered bounds and `extra` are offered.

        Of class B(D, b) it offers the main bounds, or `every` one, except for a vote. It also offers the
        bounds of this `kind`: "losses" or "vote".
        """
        given = [bounds] if isinstance(bounds, str | Bound) else () if bounds is None else bounds
        named = list(map(get, given))
        if bounds is not None and not every:
            return cls(named)
        offered = [] if kind == VoteBound.kind else registered_bounds(None if every else "main")
        offered += [*(registered_bounds(kind) if kind else ()), *extra]
        taken = {bound.name for bound in named}
        return cls(named, [bound for bound in offered if bound.name not in taken])

    @property
    def bounds(self) -> list[Bound]:
        return list(dict.fromkeys([*self.named, *self.offered]))


@dataclass(frozen=True)
class Task:
    """What a report will do with its bounds, as far as that decides which of them apply.

    Attributes:
        needs: What the result needs of a bound of class B(D, b).
        assume: Whether the user vouches for that.
        kind: "losses" or "vote" if the data are per-example losses or a vote. Otherwise they are a risk and a
            divergence.
        n: The sample size or sizes, if they are known.
        delta: The failure probability, likewise.
        monte_carlo: Whether the risk is a mean over posterior draws.
        loss_range: The range of the loss, if the user gave one.
        kl_only: Whether a KL value is all that is known of the posterior's divergence.
        classes: The number of classes in a vote.
    """

    needs: Needs = Needs.VALIDITY
    assume: bool = False
    _: KW_ONLY
    kind: str = ""
    n: Reals | None = None
    delta: float | None = None
    monte_carlo: bool = False
    loss_range: LossRange | None = None
    kl_only: bool = False
    classes: int = 2

    def select(self, candidates: Candidates) -> tuple[list[Bound], list[str]]:
        """The bounds to use, and a note on each that is skipped.

        They have passed the gate, except with a `kind`: `get_loss_bound` or `get_vote_bound` checks those.
        """
        obstacles = {b: "" if b in candidates.named else self._obstacle(b) for b in candidates.bounds}
        notes = [skip_note(bound, reason) for bound, reason in obstacles.items() if reason]
        if len(notes) == len(obstacles):
            advice = notes or ["Name one; `pacregistry plugins` shows what is loaded."]
            raise PacRegistryError(" ".join(["There is no bound to use.", *advice]))
        bounds = [bound for bound, reason in obstacles.items() if not reason]
        if not self.kind:
            bounds = [checked_bound(bound, self.assume, self.needs) for bound in bounds]
        return bounds, notes

    def _obstacle(self, bound: Bound) -> str:
        """Why the bound does not apply, or "" if it does. The gate is last, since it may run the provers."""
        reason = self._wrong_data(bound) or _unset_parameters(bound)
        if reason := reason or _outside_limits(bound, self.n, self.delta):
            return reason
        if isinstance(bound, StatisticBound):
            return ""
        if self.monte_carlo and math.isinf(bound.max_loss):
            return "the Monte Carlo step needs a bounded loss"
        if reason := why_not_scalable(bound, self.loss_range):
            return reason
        return "" if self.assume else gate.obstacle(bound, self.needs)

    def _wrong_data(self, bound: Bound) -> str:
        if self.kind == VoteBound.kind:
            if not isinstance(bound, VoteBound):
                return "it is not for a majority vote"
            if bound.two_classes and self.classes > 2:
                return f"it is for two classes, and there are {self.classes}"
        elif isinstance(bound, StatisticBound):
            if bound.kind != self.kind:
                return "it is for a majority vote" if self.kind else OUTSIDE_THE_CLASS
        elif self.kl_only:
            try:
                require_usable_input(bound, DivergenceInput.KL)
            except NeedsOwnDivergence as error:
                return f"it {error.needs}"
        return ""


def _unset_parameters(bound: Bound) -> str:
    """A uniform parameter is tuned, and a fixed one chosen from a grid unless that is costly."""
    if isinstance(bound, StatisticBound):
        names = [p.name for p in bound.parameters if p.kind != "uniform" and p.name not in bound.grids]
    else:
        names = [p.name for p in bound.parameters if p.kind == "given" or p.is_costly]
    return f"it needs {' and '.join(names)} set" if names else ""


def _outside_limits(bound: Bound, n: Reals | None, delta: Reals | None) -> str:
    """A value that no bound allows is left for the error that names it."""
    unmet = "" if Limits().unmet(n, delta) else Limits.of(bound).unmet(n, delta)
    return unmet and f"it needs {unmet}"


def skip_note(bound: Bound, reason: str) -> str:
    return f"Skipped {bound.spec}: {reason}."


def select_all(bounds: Bounds, assume: bool, needs: Needs = Needs.ASSUMPTIONS) -> list[Bound]:
    """The bounds, or for None the main ones, once they have passed the gate. Nothing is skipped."""
    return Task(needs, assume).select(Candidates(Candidates.of(bounds).bounds))[0]


def select_for_file(
    bounds: Sequence[Bound], n: Reals | None, delta: Reals | None = None
) -> tuple[list[Bound], list[str]]:
    """Of the selected bounds, those that hold for each n and delta in a file, and notes on the rest.

    If none holds, all are kept, so that using one raises the reason.
    """
    reasons = {bound: _outside_limits(bound, n, delta) for bound in bounds}
    kept = [bound for bound in bounds if not reasons[bound]] or list(bounds)
    return kept, [skip_note(bound, reasons[bound]) for bound in bounds if bound not in kept]
