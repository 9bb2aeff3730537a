"""`audit`: search each family of problems for a counterexample to a formula, and report the outcome."""

import html
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial

from pacregistry.assumptions.check import check
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.registry.lookup import BoundLike, class_b_bound
from pacregistry.errors import PacRegistryError
from pacregistry.pickling import public
from pacregistry.progress import steps
from pacregistry.validity.audit.counterexample import Case
from pacregistry.validity.audit.families import grids
from pacregistry.validity.audit.families.aimed import Hint, branch_points, search_near_hints
from pacregistry.validity.audit.families.tiny_worlds import (
    minimise_delta,
    search_tiny_worlds,
    starting_worlds,
)
from pacregistry.validity.audit.findings import SUSPECT_RATIO, USUAL_DELTA, Findings

# The families with the simplest counterexamples come first. The names are values in JSON and CSV output.
_FAMILIES: dict[str, Callable[[Bound], Findings]] = {
    "best of M": partial(grids.search_unit_losses, grids.best_of_m, local_search=False),
    "large problems": partial(grids.search_unit_losses, grids.large_problems),
    "spread posteriors": partial(grids.search_unit_losses, grids.spread_posteriors),
    "larger losses": grids.search_larger_losses,
    "given parameters": grids.search_given_parameters,
    "tiny worlds": search_tiny_worlds,
}
_AIMED = "aimed problems"


@public
@dataclass(frozen=True)
class FamilyResult:
    """The outcome of `audit` on one family of learning problems.

    Attributes:
        name: The name of the family, such as "spread posteriors".
        cases: The number of problems tested, not counting those on which the bound is vacuous.
        worst: The case with the highest ratio of failure probability to delta.
        counterexamples: The cases that ball arithmetic confirmed, simplest first.
        unconfirmed: The number of cases that failed in floating point, but could not be confirmed.
        no_bite: If `cases` is 0, the reason why the family could not test the bound. Otherwise empty.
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
        worst: The case with the highest ratio of failure probability to delta. If the audit found a
            counterexample, this case is one too.
        counterexample: The simplest case that ball arithmetic confirmed, or None.
        cases: The number of problems tested, not counting those on which the bound is vacuous.
        families: The outcome for each family of problems.
    """

    bound: Bound
    worst: Case | None
    counterexample: Case | None
    cases: int
    families: tuple[FamilyResult, ...] = ()

    @property
    def passed(self) -> bool:
        """Whether no counterexample was found. Passing does not prove that the bound is valid."""
        return self.counterexample is None

    @property
    def at_least_delta(self) -> Case | None:
        """The counterexample with the smallest delta, or None."""
        found = [self.counterexample, *(case for family in self.families for case in family.counterexamples)]
        return min(filter(None, found), key=lambda case: case.delta, default=None)

    @property
    def least_delta(self) -> float | None:
        """The smallest delta at which a counterexample was found, or None."""
        return case.delta if (case := self.at_least_delta) else None

    @property
    def no_bite(self) -> tuple[str, ...]:
        """The names of the families in which no problem could test the bound."""
        return tuple(family.name for family in self.families if not family.cases)

    @property
    def limits(self) -> str:
        """Sentences that list the families which tested nothing, and count any unconfirmed failures."""
        skipped = "; ".join(f"{each.name} ({each.no_bite})" for each in self.families if not each.cases)
        sentences = [f"Not tested on: {skipped}."] if skipped else []
        if self.passed and (count := sum(family.unconfirmed for family in self.families)):
            sentences.append(f"{count} case(s) failed in floats, but ball arithmetic did not confirm them.")
        return " ".join(sentences)

    def __repr__(self) -> str:
        if self.counterexample:
            smallest = "" if self.at_least_delta is self.counterexample else f": {self.at_least_delta}"
            return (
                f"{self.bound.spec} is not a valid bound. {self.counterexample}. Confirmed in ball "
                "arithmetic. The smallest delta at which a counterexample was found is "
                f"{self.least_delta!r}{smallest}."
            )
        if not self.cases:
            return f"No problem tested {self.bound.spec}, so the audit says nothing. {self.limits}".strip()
        closest = f"Closest to failing: {self.worst}. " if self.worst else ""
        return (
            f"{self.bound.spec} passed {self.cases} cases. Passing is no proof that it is a valid bound. "
            f"{closest}{self.limits}"
        ).strip()

    def _repr_html_(self) -> str:
        return f"<p>{html.escape(repr(self))}</p>"


@lru_cache(maxsize=512)
def _findings(bound: Bound, family: str) -> Findings:
    return _FAMILIES[family](bound).in_family(family)


def _search_families(bound: Bound, hints: Iterable[Hint] = ()) -> Iterator[tuple[str, Findings]]:
    """Each family's name and findings. The search is lazy, so a caller can stop at a counterexample."""
    hints = [*hints, *branch_points(bound)]
    for family in steps(list(_FAMILIES)):
        yield family, _findings(bound, family)
    if hints:
        yield _AIMED, search_near_hints(bound, hints).in_family(_AIMED)


def _simplest_first(case: Case) -> tuple[bool, bool, float]:
    """A sort key that prefers the usual delta, then cases that a reader can check by hand."""
    return case.delta != USUAL_DELTA, case.world is not None, math.log(case.n) + case.log_predictors


def _suspects(findings: Findings) -> list[Case]:
    return sorted((case for case in findings.candidates if case.ratio > SUSPECT_RATIO), key=_simplest_first)


def _highest_ratio(cases: Iterable[Case]) -> Case | None:
    return max(cases, key=lambda case: case.ratio, default=None)


def _confirm_family(bound: Bound, family: str, findings: Findings) -> FamilyResult:
    suspects = _suspects(findings)
    confirmed = list(filter(None, map(findings.confirm, suspects)))
    unconfirmed = len(suspects) - len(confirmed)
    if confirmed and confirmed[0].world:
        confirmed = [minimise_delta(bound, case) for case in starting_worlds(confirmed)]
    worst = _highest_ratio(confirmed or [case for case in findings.candidates if case.ratio <= SUSPECT_RATIO])
    reason = "" if findings.tested else findings.why_skipped or _why_nothing_can_fail(bound)
    return FamilyResult(family, findings.tested, worst, tuple(confirmed), unconfirmed, reason)


def _why_nothing_can_fail(bound: Bound) -> str:
    if any(parameter.name in bound.settings for parameter in bound.family.open_of_kind("given")):
        return "the losses tried violate the condition that was set"
    return "the bound is too loose to fail on the problems tried"


def _why_given_value_is_missing(bound: Bound) -> str:
    for parameter in bound.open_of_kind("given"):
        if parameter.unit_loss_value is None and parameter.bernoulli_value is None:
            return (
                f"The given parameter {parameter.name} of {bound.name} needs a unit_loss_value, which every "
                "loss in [0, 1] satisfies, or a bernoulli_value."
            )
    return ""


def why_untested(bound: Bound) -> str:
    """A sentence that says why no problem of the audit tests the bound, or "" if some problem does."""
    if any(_findings(bound, family).tested for family in _FAMILIES):
        return ""
    return _why_given_value_is_missing(bound) or f"No problem tests it, since {_why_nothing_can_fail(bound)}."


def audit(bound: BoundLike) -> Audit:
    """Search finite learning problems for one on which the bound fails with probability above delta.

    A counterexample is confirmed in ball arithmetic, and refutes the bound. Passing does not prove it valid.

    A parameter that is set keeps its value. Among those left open, a fixed parameter is chosen for each
    problem before the data, a uniform parameter may be chosen on each sample, and a given parameter takes its
    `bernoulli_value` or `unit_loss_value`.

    Args:
        bound: A bound, or its name.

    Raises:
        PacRegistryError: If an open given parameter declares neither of those values, or if b is not a real
            number on problems of moderate size.
    """
    bound = class_b_bound(bound)
    if reason := _why_given_value_is_missing(bound):
        raise PacRegistryError(reason)
    families = tuple(_confirm_family(bound, *search) for search in _search_families(bound))
    refuting = [family for family in families if family.counterexamples]
    # `check` proves that b is real. If it passes, only rounding took a problem outside the domain of b.
    if not refuting and _findings(bound, "best of M").not_real and not check(bound).passed:
        raise PacRegistryError(
            f"{bound.name} is not a real number somewhere on its domain. Run `check` to look for the point."
        )
    simplest = (family.counterexamples[0] for family in refuting)
    return Audit(
        bound,
        worst=_highest_ratio(family.worst for family in refuting or families if family.worst),
        counterexample=min(simplest, key=_simplest_first, default=None),
        cases=sum(family.cases for family in families),
        families=families,
    )


def refute(bound: Bound, hints: Iterable[Hint] = ()) -> Case | None:
    """The first confirmed counterexample, or None. It searches as `audit` does, and also near the hints."""
    for _, findings in _search_families(bound, hints):
        for suspect in _suspects(findings):
            if confirmed := findings.confirm(suspect):
                return confirmed
    return None
