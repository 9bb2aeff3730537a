"""`dominates`: whether one bound is always at least as tight as another.

The tighter bound is taken as the only premise, and the rules of `prove` derive the looser one from it. If
they fail, `validity.reversals` looks for a point at which the order is reversed. Last comes branch and bound.
"""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial

import sympy

from pacregistry.arguments import inputs
from pacregistry.arguments.limits import Limits
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.registry.lookup import BoundLike, class_b_bound
from pacregistry.dominance.branch_and_bound import by_branch_and_bound
from pacregistry.errors import PacRegistryError
from pacregistry.inequalities.claims import IsReal
from pacregistry.inequalities.steps import PrintsSteps, Step, Steps, kl_inverse_definition
from pacregistry.pickling import public
from pacregistry.statuses import Status, StatusValue
from pacregistry.symbols import d, x
from pacregistry.validity.appendix.document import document, prose, section
from pacregistry.validity.appendix.statements import comparison
from pacregistry.validity.goal import NoProof
from pacregistry.validity.proof_search import OUT_OF_TIME, ProofSearch, quick_then_thorough, within_budget
from pacregistry.validity.reversals.bound_pair import BoundPair, check_ranges
from pacregistry.validity.reversals.search import Reversal, TrialPoint
from pacregistry.validity.rules.domination import Instance


@public
@dataclass(frozen=True, repr=False)
class Dominance(PrintsSteps):
    """The verdict on the claim that `tighter`, capped at the largest loss, is never above `looser`.

    Attributes:
        tighter: The bound that is claimed to be the smaller.
        looser: The bound that is claimed to be the larger.
        status: "proved", "refuted" or "unknown".
        witness: If refuted, a point at which `tighter` is above `looser`.
        n: The sample size that the verdict is for, or None for every one.
        delta: The failure probability that the verdict is for, or None for every one.
    """

    tighter: Bound
    looser: Bound
    status: StatusValue
    witness: Reversal | None = None
    n: int | None = None
    delta: float | None = None
    _steps: Steps = ()

    @property
    def heading(self) -> str:
        """The claim and the status, as in "maurer <= pinsker: proved"."""
        return f"{self.tighter.spec} <= {self.looser.spec}: {self.status}"

    def latex(self) -> str:
        """A theorem and its proof, or a false or an open claim, as in `Proof.latex`."""
        return document([self._latex_section()])

    def _latex_section(self) -> str:
        statement = comparison(self.tighter, self.looser, self.n, self.delta)
        steps = (
            (Step("{} is above b at {}.", (self.tighter.spec, str(self.witness))),)
            if self.witness
            else self._steps
        )
        argument = prose(steps, {self.tighter.spec: "the bound $b'$"}, statement)
        return section(self.heading, self.status, statement, argument)


@dataclass(frozen=True)
class _DominanceProblem(BoundPair):
    """The attempts to prove that the first bound of a pair is the tighter."""

    def search(self) -> ProofSearch:
        """A given parameter that is set is a number like any other here, as no validity is claimed."""
        bound = self.tighter
        if any(parameter.name in bound.settings for parameter in bound.family.open_of_kind("given")):
            D, b, left = bound.D, bound.b, bound.parameters
            bound = Bound(bound.name, D=D, b=b, parameters=left, **bound.limits)
        return ProofSearch([bound])

    def _with_opening(self, instance: Instance, steps: Steps) -> Steps:
        """The steps that b is above the instance, after those that introduce the two."""
        goal = self.goal
        text = "{} is b = {}, where {} is the empirical risk and {} is its divergence."
        opening = goal.region.step(IsReal(goal.written), text, self.looser.spec, goal.written, x, d)
        steps = instance.steps(goal, "{name} is at most {}.", instance.target) + steps
        if (limits := Limits.of(self.tighter, self.looser)).is_capped:
            opening = (Step("The bounds are compared where both are claimed: {}.", (str(limits),)), *opening)
        return goal.setup + opening + kl_inverse_definition(opening + steps) + steps

    def by_rules(self, search: ProofSearch) -> Steps | None:
        for goal in quick_then_thorough(self.goal):
            for instance, steps in search.instances_below(goal, sympy.S.One):
                return self._with_opening(instance, steps)
        return None

    def by_branch_and_bound(self, search: ProofSearch) -> Steps | TrialPoint | None:
        """A proof for the last instance that no sample point refuted, or a point where it seems to fail."""
        for failure in [failure for failure in search.failures if failure.fraction == 0][-1:]:
            found = by_branch_and_bound(self.goal.prover, self.goal.b, failure.instance.target, self.goal.cap)
            return self._with_opening(failure.instance, found) if isinstance(found, tuple) else found
        return None


def proved_below(tighter: Bound, looser: Bound) -> bool:
    """Whether the rules prove `dominates(tighter, looser)`. No witness is looked for, which saves time."""
    with contextlib.suppress(NoProof, TimeoutError):
        problem = _DominanceProblem(tighter, looser)
        return bool(within_budget(partial(problem.by_rules, problem.search())))
    return False


@lru_cache(maxsize=1024)
def _verdict(problem: _DominanceProblem) -> Dominance:
    verdict = partial(Dominance, problem.tighter, problem.looser, n=problem.n, delta=problem.delta)
    search, reasons = problem.search(), []
    suspects: list[TrialPoint] = []
    stages: list[Callable[[], Steps | Reversal | TrialPoint | None]] = [
        partial(problem.by_rules, search),
        partial(problem.reversal, suspects),
        partial(problem.by_branch_and_bound, search),
        lambda: problem.reversal(suspects) if suspects else None,
    ]
    for stage in stages:
        try:
            found = within_budget(stage)
        except NoProof as failure:
            reasons.append(failure.step)
            continue
        if isinstance(found, tuple):
            return verdict(Status.PROVED, _steps=found)
        if isinstance(found, Reversal):
            said = Step("{} is above {} at {}.", (problem.tighter.spec, problem.looser.spec, str(found)))
            return verdict(Status.REFUTED, found, _steps=(said,))
        if found:
            suspects.append(found)
    steps = (
        *reasons,
        search.missing_inequality() or Step("No rule gave a proof."),
        Step("No witness against it was found."),
    )
    return verdict(Status.UNKNOWN, _steps=tuple(dict.fromkeys(steps)))


def dominates(
    tighter: BoundLike, looser: BoundLike, *, n: float | None = None, delta: float | None = None
) -> Dominance:
    """Prove that one bound is never above another, for any prior and posterior, or find where it is.

    The two are compared on the n, the delta and the range of losses that they share, and `tighter` is capped
    at the largest loss. Open uniform parameters are at their infimum. For each setting of `looser`'s fixed
    parameters, one setting of `tighter`'s must serve at every risk and divergence. Neither need be valid.

    Args:
        tighter: The bound that is claimed to be the smaller: a Bound, or a registered name.
        looser: The bound that is claimed to be the larger.
        n: One sample size. Without it the verdict is for every n.
        delta: One failure probability. Without it the verdict is for every delta.

    Returns:
        The verdict, with its steps or its witness.
    """
    first, second = class_b_bound(tighter), class_b_bound(looser)
    size = None if n is None else inputs.one_count("n", n)
    failure = None if delta is None else inputs.one_probability("delta", delta)
    if Limits.of(first, second).is_empty:
        claims = (f"{bound.spec} is for {Limits.of(bound).sizes_text}" for bound in (first, second))
        raise PacRegistryError(f"The bounds share no sample size: {', and '.join(claims)}.")
    for bound in (first, second) if failure else ():
        inputs.deltas(bound, failure)
    if size is not None:
        check_ranges(first, second, n=size)
    try:
        return _verdict(_DominanceProblem(first, second, size, failure))
    except TimeoutError:
        return Dominance(first, second, Status.UNKNOWN, None, size, failure, (OUT_OF_TIME,))
