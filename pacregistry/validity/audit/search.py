"""`audit`: a search for a finite problem on which a formula fails more often than delta."""

import html
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache

from pacregistry.assumptions.check import check
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.registry.lookup import BoundLike, class_b_bound
from pacregistry.errors import PacRegistryError
from pacregistry.pickling import public
from pacregistry.progress import steps
from pacregistry.validity.audit.audited_bound import AuditedBound
from pacregistry.validity.audit.counterexample import Case
from pacregistry.validity.audit.families import (
    aimed,
    best_of_m,
    given_parameters,
    large_problems,
    larger_losses,
    spread_posteriors,
    tiny_worlds,
)
from pacregistry.validity.audit.families.aimed import Hint
from pacregistry.validity.audit.findings import SUSPECT, USUAL_DELTA, Findings

# Those with the plainest counterexamples come first.
_FAMILIES: dict[str, Callable[[AuditedBound], Findings]] = {
    family.NAME: family.search
    for family in (best_of_m, large_problems, spread_posteriors, larger_losses, given_parameters, tiny_worlds)
}


@public
@dataclass(frozen=True)
class FamilyResult:
    """What one family of problems showed.

    Attributes:
        name: The family, such as "spread posteriors".
        cases: How many problems tested the bound. One on which it is vacuous does not count.
        worst: The case with the highest failure probability, relative to delta.
        counterexamples: The confirmed cases, simplest first.
        unconfirmed: How many cases failed in floats but not in ball arithmetic.
        no_bite: Why no problem tested the bound, if none did.
    """

    name: str
    cases: int
    worst: Case | None
    counterexamples: tuple[Case, ...]
    unconfirmed: int
    no_bite: str


@public
@dataclass(frozen=True)
class Audit:
    """The outcome of `audit`.

    Attributes:
        bound: The bound that was tested.
        worst: The case with the highest failure probability, relative to delta. If the audit failed, it is
            confirmed.
        counterexample: The simplest confirmed case, or None.
        cases: How many problems tested the bound. One on which it is vacuous does not count.
        families: What each family of problems showed.
    """

    bound: Bound
    worst: Case | None
    counterexample: Case | None
    cases: int
    families: tuple[FamilyResult, ...] = ()

    @property
    def passed(self) -> bool:
        """Whether no counterexample was found. That is no proof."""
        return self.counterexample is None

    @property
    def at_least_delta(self) -> Case | None:
        """The counterexample with the least delta, or None."""
        found = [self.counterexample, *(case for family in self.families for case in family.counterexamples)]
        return min(filter(None, found), key=lambda case: case.delta, default=None)

    @property
    def least_delta(self) -> float | None:
        """The least delta at which a counterexample was found, or None."""
        return case.delta if (case := self.at_least_delta) else None

    @property
    def no_bite(self) -> tuple[str, ...]:
        """The names of the families that tested nothing."""
        return tuple(family.name for family in self.families if not family.cases)

    @property
    def limits(self) -> str:
        """What the audit left untested or unsettled, in sentences."""
        idle = "; ".join(f"{family.name} ({family.no_bite})" for family in self.families if not family.cases)
        sentences = [f"No bite: {idle}."] if idle else []
        if self.passed and (count := sum(family.unconfirmed for family in self.families)):
            sentences.append(f"{count} case(s) failed in floats, but ball arithmetic did not confirm them.")
        return " ".join(sentences)

    def __repr__(self) -> str:
        if self.counterexample:
            lowest = "" if self.at_least_delta is self.counterexample else f": {self.at_least_delta}"
            return (
                f"{self.bound.spec} is not a valid bound. {self.counterexample}. Confirmed in ball "
                f"arithmetic. The least delta at which a counterexample was found is {self.least_delta!r}"
                f"{lowest}."
            )
        if not self.cases:
            return f"No problem tested {self.bound.spec}, so the audit says nothing. {self.limits}".strip()
        closest = f"Closest: {self.worst}. " if self.worst else ""
        return (
            f"{self.bound.spec} passed {self.cases} cases. Passing is no proof that it is a valid bound. "
            f"{closest}{self.limits}"
        ).strip()

    def _repr_html_(self) -> str:
        return f"<p>{html.escape(repr(self))}</p>"


@lru_cache(maxsize=512)
def _findings(bound: Bound, family: str) -> Findings:
    return _FAMILIES[family](AuditedBound(bound))


def _searches(bound: Bound, hints: Iterable[Hint]) -> Iterator[tuple[str, Findings]]:
    """Each family's findings, searched only when they are asked for."""
    hints = [*hints, *aimed.switches(bound)]
    for family in steps(list(_FAMILIES)):
        yield family, _findings(bound, family)
    if hints:
        yield aimed.NAME, aimed.search(AuditedBound(bound), hints)


def _simplicity(case: Case) -> tuple[bool, bool, float]:
    """Sorts first the cases at the usual delta, then those that a reader can check by hand."""
    return case.delta != USUAL_DELTA, case.world is not None, math.log(case.n) + case.log_predictors


def _suspects(findings: Findings) -> list[Case]:
    return sorted((case for case in findings.notable if case.ratio > SUSPECT), key=_simplicity)


def _result(bound: Bound, family: str, findings: Findings) -> FamilyResult:
    suspects = _suspects(findings)
    confirmed = list(filter(None, map(findings.confirm, suspects)))
    unconfirmed = len(suspects) - len(confirmed)
    if confirmed and confirmed[0].world:
        starts = {case.predictors: case for case in sorted(confirmed, key=lambda case: -case.delta)}
        confirmed = [tiny_worlds.at_lower_delta(AuditedBound(bound), starts[size]) for size in sorted(starts)]
    innocent = [case for case in findings.notable if case.ratio <= SUSPECT]
    worst = max(confirmed or innocent, key=lambda case: case.ratio, default=None)
    no_bite = "" if findings.cases else findings.obstacle or _idle_reason(bound)
    return FamilyResult(family, findings.cases, worst, tuple(confirmed), unconfirmed, no_bite)


def _idle_reason(bound: Bound) -> str:
    conditional = any(p.name in bound.settings for p in bound.family.open_of_kind("given"))
    return "they break the condition that was set" if conditional else "the bound is too loose to fail there"


def _missing_value(bound: Bound) -> str:
    for parameter in bound.open_of_kind("given"):
        if parameter.unit_loss_value is None and parameter.bernoulli_value is None:
            return (
                f"The given parameter {parameter.name} of {bound.name} needs a unit_loss_value, which every "
                "loss in [0, 1] satisfies, or a bernoulli_value."
            )
    return ""


def why_untested(bound: Bound) -> str:
    """Why no problem of the audit tests the bound, as a sentence, or nothing if one does."""
    if any(_findings(bound, family).cases for family in _FAMILIES):
        return ""
    return _missing_value(bound) or f"No problem tests it, since {_idle_reason(bound)}."


def audit(bound: BoundLike) -> Audit:
    """Search finite problems for one on which the bound fails with a probability above delta.

    A counterexample is confirmed in ball arithmetic, and refutes the bound. Passing is no proof. A parameter
    that is set keeps its value. Open fixed ones are chosen before the data, uniform ones on the data, and a
    given one takes its `bernoulli_value` or `unit_loss_value`.

    Args:
        bound: A bound, or its name.

    Raises:
        PacRegistryError: If an open given parameter states neither value, or if b is not real on problems
            of everyday size.
    """
    bound = class_b_bound(bound)
    if reason := _missing_value(bound):
        raise PacRegistryError(reason)
    families = tuple(_result(bound, *search) for search in _searches(bound, ()))
    found = [family.counterexamples[0] for family in families if family.counterexamples]
    # `check` proves that b is real. If it passes, only rounding took a case outside b's domain.
    if not found and _findings(bound, best_of_m.NAME).unreal and not check(bound).passed:
        raise PacRegistryError(
            f"{bound.name} is not a real number somewhere on its domain. `check` looks for the place."
        )
    cases = [family.worst for family in families if family.worst and (family.worst.confirmed or not found)]
    return Audit(
        bound,
        worst=max(cases, key=lambda case: case.ratio, default=None),
        counterexample=min(found, key=_simplicity, default=None),
        cases=sum(family.cases for family in families),
        families=families,
    )


def refute(bound: Bound, hints: Iterable[Hint] = ()) -> Case | None:
    """The first confirmed counterexample, or None. It searches as `audit` does, and also around the hints."""
    attempts = (
        findings.confirm(case) for _, findings in _searches(bound, hints) for case in _suspects(findings)
    )
    return next(filter(None, attempts), None)
