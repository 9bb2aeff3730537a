"""`dominates`: whether one bound is always at least as tight as another."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial

import sympy

from pacregistry.boundary import inputs
from pacregistry.declaration.bound import Bound
from pacregistry.declaration.exact import exact
from pacregistry.errors import PacRegistryError
from pacregistry.registry.lookup import BoundLike, ordinary
from pacregistry.registry.premises import shipped
from pacregistry.statuses import Status, StatusValue
from pacregistry.symbols import delta as delta_symbol
from pacregistry.symbols import n as n_symbol
from pacregistry.validity.claim import Claim, Stuck, claim_of
from pacregistry.validity.curves import curve_of
from pacregistry.validity.reversals import Contest, Point, Reversal
from pacregistry.validity.rules.cells import by_cells
from pacregistry.validity.rules.domination import given_settings
from pacregistry.validity.search import OUT_OF_TIME, Search, guarded, with_more_effort
from pacregistry.validity.steps import Shown, Step, as_html, as_latex, say

# Enough to confirm a clear witness. `prove` wants one only for its wording, so it must not cost seconds.
_STEPS_FOR_A_WITNESS = 300


@dataclass(frozen=True, repr=False)
class Dominance:
    """Whether `tighter`, capped at the largest loss, is never above `looser`.

    Attributes:
        tighter: The bound that is claimed to be the smaller.
        looser: The other.
        status: "proved", "refuted" or "unknown".
        witness: If refuted, where `tighter` is above `looser`.
        n: The sample size that the verdict is for, or None for every one.
        delta: Likewise the failure probability.
    """

    tighter: Bound
    looser: Bound
    status: StatusValue
    witness: Reversal | None = None
    n: int | None = None
    delta: float | None = None
    _steps: tuple[Step, ...] = ()

    @cached_property
    def steps(self) -> tuple[str, ...]:
        """The proof, the witness, or what is missing, a sentence at a time."""
        return tuple(map(str, self._steps))

    @property
    def heading(self) -> str:
        """The claim and the status."""
        return f"{self.tighter.spec} <= {self.looser.spec}: {self.status}"

    def latex(self) -> str:
        """The steps as LaTeX for an appendix. It needs amsmath."""
        return as_latex(self.heading, self._steps)

    def __repr__(self) -> str:
        return "\n".join([self.heading, *(f"  {step}" for step in self.steps)])

    def _repr_html_(self) -> str:
        return as_html(self.heading, self._steps)


@dataclass(frozen=True)
class _Question:
    """Its methods raise Stuck where they give up."""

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
    def claim(self) -> Claim:
        values = {n_symbol: self.n, delta_symbol: self.delta}
        return claim_of(
            self.looser,
            tuple(fact for premise in shipped() for fact in premise.ceilings),
            min_n=self.n or self.min_n,
            max_loss=self.max_loss,
            known={symbol: exact(value) for symbol, value in values.items() if value is not None},
        )

    def search(self) -> Search:
        """A given parameter that is set is a number like any other here, as no validity is claimed."""
        bound = self.tighter
        if any(parameter.name in bound.settings for parameter in bound.family.open_of_kind("given")):
            D, b, left = bound.D, bound.b, bound.parameters
            bound = Bound(bound.name, D=D, b=b, parameters=left, min_n=bound.min_n, max_loss=bound.max_loss)
        return Search([bound])

    def by_rules(self, search: Search) -> Shown | None:
        for claim in with_more_effort(self.claim):
            for instance, shown in search.beneath(claim, sympy.S.One):
                words, names = instance.named
                start = (
                    say("The bound to be compared with is {}.", claim.written)
                    + claim.setup
                    + instance.converted
                )
                return start + say(f"{words} is at most {{}}.", *names, instance.target) + shown
        return None

    def by_cells(self, search: Search) -> Shown | Point | None:
        for miss in [miss for miss in search.misses if miss.fraction == 0][-1:]:
            found = by_cells(self.claim.region, self.claim.b, miss.instance.target, self.claim.cap)
            if isinstance(found, Shown):
                words, names = miss.instance.named
                return (
                    miss.instance.converted
                    + say(f"{words} is at most {{}}.", *names, miss.instance.target)
                    + found
                )
            return found
        return None

    def reversal(self, suspects: list[Point]) -> Reversal | None:
        given: dict[sympy.Expr, sympy.Expr] = {}
        if self.tighter.open_of_kind("given"):
            # The tighter bound has no choice in these: they are the other's, or hold for any loss in [0, 1].
            offers = [setting for setting, _ in given_settings(self.claim, self.tighter)]
            if len(offers) == 1 and all(value.is_number for value in offers[0].values()):
                given = {parameter.symbol: value for parameter, value in offers[0].items()}
        contest = Contest(curve_of(self.tighter, given), curve_of(self.looser), self.max_loss, self.min_n)
        found = contest.reversal(self.n, self.delta, suspects)
        return found if found and self._in_range(found.n) else None

    def _in_range(self, n: int) -> bool:
        try:
            _check_ranges(self.tighter, self.looser, n=n)
        except PacRegistryError:
            return False
        return True


def _check_ranges(*bounds: Bound, n: int) -> None:
    for bound in bounds:
        if n < bound.min_n:
            raise PacRegistryError(f"n = {n} is too small: {bound.spec} needs n >= {bound.min_n}.")
        for parameter in bound.family.parameters:
            parameter.at(n)
            if parameter.name in bound.settings:
                parameter.validate(bound.settings[parameter.name], n)


def proved_below(tighter: Bound, looser: Bound) -> bool:
    """Whether the rules prove `dominates(tighter, looser)`. No witness is looked for, which saves time."""
    with contextlib.suppress(Stuck, TimeoutError):
        question = _Question(tighter, looser)
        return bool(guarded(partial(question.by_rules, question.search())))
    return False


def witness_against(tighter: Bound, looser: Bound) -> Reversal | None:
    """A point at which `tighter` is above `looser`, if one is found. No proof is looked for."""
    with contextlib.suppress(Stuck):
        return guarded(partial(_Question(tighter, looser).reversal, []), _STEPS_FOR_A_WITNESS)
    return None


@lru_cache(maxsize=1024)
def _verdict(question: _Question) -> Dominance:
    verdict = partial(Dominance, question.tighter, question.looser, n=question.n, delta=question.delta)
    search, reasons = question.search(), []
    suspects: list[Point] = []
    stages: list[Callable[[], Shown | Reversal | Point | None]] = [
        partial(question.by_rules, search),
        partial(question.reversal, suspects),
        partial(question.by_cells, search),
        lambda: question.reversal(suspects) if suspects else None,
    ]
    for stage in stages:
        try:
            found = guarded(stage)
        except Stuck as stuck:
            reasons.append(stuck.step)
            continue
        if isinstance(found, Shown):
            return verdict(Status.PROVED, _steps=found.steps)
        if isinstance(found, Reversal):
            said = Step("{} is above {} at {}.", (question.tighter.spec, question.looser.spec, str(found)))
            return verdict(Status.REFUTED, found, _steps=(said,))
        if found:
            suspects.append(found)
    steps = (
        *reasons,
        search.resisted() or Step("No rule gave a proof."),
        Step("No witness against it was found."),
    )
    return verdict(Status.UNKNOWN, _steps=tuple(dict.fromkeys(steps)))


def dominates(
    tighter: BoundLike, looser: BoundLike, *, n: float | None = None, delta: float | None = None
) -> Dominance:
    """Prove that one bound is never above another, for any prior and posterior, or find where it is.

    The two are compared on the sample sizes and the range of losses that they share, and `tighter` is capped
    at the largest loss. Open uniform parameters are at their infimum. For each setting of `looser`'s fixed
    parameters, one setting of `tighter`'s must serve at every risk and divergence. Neither need be valid.

    Args:
        tighter: A Bound, or a registered name.
        looser: Likewise.
        n: One sample size. Without it the verdict is for every n.
        delta: One failure probability. Without it the verdict is for every delta.

    Returns:
        The verdict, with its steps or its witness.
    """
    first, second = ordinary(tighter), ordinary(looser)
    size = None if n is None else inputs.whole("n", n)
    failure = None if delta is None else inputs.one_probability("delta", delta)
    if size is not None:
        _check_ranges(first, second, n=size)
    try:
        return _verdict(_Question(first, second, size, failure))
    except TimeoutError:
        return Dominance(first, second, Status.UNKNOWN, None, size, failure, (OUT_OF_TIME,))
