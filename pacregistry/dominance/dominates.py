"""`dominates`: whether one bound is always at least as tight as another."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial

import sympy

from pacregistry.arguments import inputs
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.registry.lookup import BoundLike, class_b_bound
from pacregistry.dominance.branch_and_bound import by_cells
from pacregistry.inequalities.steps import Step, Steps, as_html, as_latex, say
from pacregistry.pickling import public
from pacregistry.statuses import Status, StatusValue
from pacregistry.validity.claim import NoProof
from pacregistry.validity.proof_search import OUT_OF_TIME, Search, guarded, with_more_effort
from pacregistry.validity.reversals.bound_pair import BoundPair, check_ranges
from pacregistry.validity.reversals.search import Reversal, TrialPoint


@public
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
class _DominanceProblem(BoundPair):
    """Its methods raise Stuck where they give up."""

    def search(self) -> Search:
        """A given parameter that is set is a number like any other here, as no validity is claimed."""
        bound = self.tighter
        if any(parameter.name in bound.settings for parameter in bound.family.open_of_kind("given")):
            D, b, left = bound.D, bound.b, bound.parameters
            bound = Bound(bound.name, D=D, b=b, parameters=left, min_n=bound.min_n, max_loss=bound.max_loss)
        return Search([bound])

    def by_rules(self, search: Search) -> Steps | None:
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

    def by_cells(self, search: Search) -> Steps | TrialPoint | None:
        for miss in [miss for miss in search.misses if miss.fraction == 0][-1:]:
            found = by_cells(self.claim.region, self.claim.b, miss.instance.target, self.claim.cap)
            if isinstance(found, Steps):
                words, names = miss.instance.named
                return (
                    miss.instance.converted
                    + say(f"{words} is at most {{}}.", *names, miss.instance.target)
                    + found
                )
            return found
        return None


def proved_below(tighter: Bound, looser: Bound) -> bool:
    """Whether the rules prove `dominates(tighter, looser)`. No witness is looked for, which saves time."""
    with contextlib.suppress(NoProof, TimeoutError):
        question = _DominanceProblem(tighter, looser)
        return bool(guarded(partial(question.by_rules, question.search())))
    return False


@lru_cache(maxsize=1024)
def _verdict(question: _DominanceProblem) -> Dominance:
    verdict = partial(Dominance, question.tighter, question.looser, n=question.n, delta=question.delta)
    search, reasons = question.search(), []
    suspects: list[TrialPoint] = []
    stages: list[Callable[[], Steps | Reversal | TrialPoint | None]] = [
        partial(question.by_rules, search),
        partial(question.reversal, suspects),
        partial(question.by_cells, search),
        lambda: question.reversal(suspects) if suspects else None,
    ]
    for stage in stages:
        try:
            found = guarded(stage)
        except NoProof as stuck:
            reasons.append(stuck.step)
            continue
        if isinstance(found, Steps):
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
    first, second = class_b_bound(tighter), class_b_bound(looser)
    size = None if n is None else inputs.whole("n", n)
    failure = None if delta is None else inputs.one_probability("delta", delta)
    if size is not None:
        check_ranges(first, second, n=size)
    try:
        return _verdict(_DominanceProblem(first, second, size, failure))
    except TimeoutError:
        return Dominance(first, second, Status.UNKNOWN, None, size, failure, (OUT_OF_TIME,))
