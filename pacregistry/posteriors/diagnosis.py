"""Why a prior does or does not reach a target."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from pacregistry.arguments import inputs
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.registry.lookup import BoundLike
from pacregistry.certificates.ledger import split_delta
from pacregistry.certificates.loss_scaling import LossRange, Scale
from pacregistry.errors import PacRegistryError
from pacregistry.hints import Floats, Integers, Numbers
from pacregistry.pickling import public
from pacregistry.posteriors.optimal_posterior import Posterior, best_posterior, read_prior
from pacregistry.posteriors.risk_prior import RiskPrior, cumulative
from pacregistry.prior_mass.b_min import b_min
from pacregistry.prior_mass.q_bar import Requirement, requirement
from pacregistry.statuses import DOUBTS, MassStatus, Word
from pacregistry.validity.gate import Needs, admitted

# Each atom costs a search over posteriors, so long priors are sampled, this many atoms on each of two scales.
_POINTS = 128
# Up to here, trying every atom costs no more than the two rounds of samples that would replace it.
_MOST_TRIED_IN_FULL = 4 * _POINTS
# The reported levels step by 1/40 of the range, and by 1/30 of the target near it, where the masses bend.
_LEVELS_OVERALL, _LEVELS_NEAR_TARGET = 41, 61
# They run a little past the largest risk, so that a figure shows the last step.
_HEADROOM = 1.05


@public
class Outcome(Word):
    """The verdict on a prior against a target."""

    REACHED = "reached"
    UNREACHABLE = "unreachable"
    TOO_LITTLE_MASS = "too little mass"
    NOT_REACHED = "not reached"
    UNKNOWN = "unknown"


OutcomeValue: TypeAlias = (
    Literal[
        Outcome.REACHED, Outcome.UNREACHABLE, Outcome.TOO_LITTLE_MASS, Outcome.NOT_REACHED, Outcome.UNKNOWN
    ]
    | Literal["reached", "unreachable", "too little mass", "not reached", "unknown"]
)

_FINDINGS: dict[str, str] = {
    Outcome.REACHED: "The optimal posterior {reaches} the target.",
    Outcome.UNREACHABLE: "No prior reaches the target with this bound, n and delta.",
    Outcome.TOO_LITTLE_MASS: (
        "The prior {has} less mass below r = {r:.6g} than any prior that reaches the target."
    ),
    Outcome.NOT_REACHED: "The prior {has} the necessary mass at every r, but that is not sufficient.",
    Outcome.UNKNOWN: (
        "The risks that are known do not reach the target. Whether the prior does depends on risks that were "
        "not seen."
    ),
}


@public
@dataclass(frozen=True, eq=False)
class Diagnosis:
    """A prior against a target. Risks and limits are in the loss's own units.

    Attributes:
        bound: The bound that was asked about.
        target: The certificate that is wanted.
        verdict: Whether the prior reaches the target, and if not, why.
        posterior: The prior's optimal posterior.
        lower_limit: Corollary 1's limit, below which no posterior's bound can go.
        shortfall: The most by which `log_necessary` exceeds `log_mass`. It is negative if the prior has mass
            to spare.
        shortest_r: The risk level at which that happens, if any mass is required.
        r: The risk levels of the four arrays below.
        log_mass: The prior's log mass on risks below r. Mass whose risk is not known counts as below.
        log_necessary: The least `log_mass` of any prior that reaches the target.
        log_mass_inclusive: The prior's log mass on risks up to and including r.
        log_sufficient: The `log_mass_inclusive` with which every prior reaches the target.
        caveat: What the verdict is about, for listed or measured risks. It is empty for a prior that comes
            from a formula, and for "unreachable", which is about every prior.
        estimated: Whether the prior was measured, which makes its masses and `lower_limit` estimates.
    """

    bound: Bound
    target: float
    verdict: OutcomeValue
    posterior: Posterior
    lower_limit: float
    shortfall: float
    shortest_r: float | None
    r: Floats
    log_mass: Floats
    log_necessary: Floats
    log_mass_inclusive: Floats
    log_sufficient: Floats
    caveat: str = ""
    estimated: bool = False

    @property
    def finding(self) -> str:
        """The verdict as a sentence, without the caveat."""
        has, reaches = ("appears to have", "appears to reach") if self.estimated else ("has", "reaches")
        return _FINDINGS[self.verdict].format(r=self.shortest_r, has=has, reaches=reaches)

    @property
    def explanation(self) -> str:
        """The verdict as a sentence, and what it is about."""
        doubt = DOUBTS.get(self.posterior.validity)
        return " ".join(filter(None, (self.finding, self.caveat, doubt and f"The bound is {doubt}.")))

    def __repr__(self) -> str:
        return f"Diagnosis({self.bound.spec!r}, {self.verdict}: {self.explanation})"


def _sample(first: int, last: int) -> Integers:
    """Up to about 2 _POINTS indices, closer together at the low risks."""
    steps = np.append(np.linspace(0, last - first, _POINTS), np.geomspace(1, last - first + 1, _POINTS) - 1)
    return np.unique(np.round(first + steps).astype(np.int64))


def _largest(f: Callable[[Integers], Floats], size: int) -> tuple[int, float]:
    """The largest f over atoms: exact for few atoms, and otherwise from ever finer samples."""
    indices = _sample(0, size - 1) if size > _MOST_TRIED_IN_FULL else np.arange(size)
    winner = 0, -math.inf
    while True:
        values = f(indices)
        best = int(np.argmax(values))
        winner = max(winner, (int(indices[best]), float(values[best])), key=lambda item: item[1])
        first, last = indices[max(best - 1, 0)], indices[min(best + 1, indices.size - 1)]
        if last - first <= 2:
            return winner
        indices = _sample(first, last)


def _corollary_1(bound: Bound, risks: Floats, below: Floats, n: float, delta: float) -> float:
    def least_bounds(indices: Integers) -> Floats:
        return np.asarray(
            b_min(bound, risks[indices], log_mass=below[indices], n=n, delta=delta, assume=True)
        )

    return _largest(least_bounds, risks.size)[1]


def lower_limit(
    bound: BoundLike,
    prior: RiskPrior | Numbers,
    *,
    n: float,
    delta: float,
    loss_range: LossRange | None = None,
    assume: bool = False,
) -> float:
    """Corollary 1: the largest B_min(r, prior(R >= r)). No posterior has a smaller bound.

    A measured prior is refused, since nothing limits its mass from above.

    Args:
        bound: A bound, or its name.
        prior: A `RiskPrior`, or the risks of equally weighted predictors.
        n: The number of examples behind the risks.
        delta: The failure probability.
        loss_range: The least and the largest loss, if they are not the bound's own and the prior does not
            state them. Risks and results are then in the loss's own units.
        assume: Skip the checks of the bound.
    """
    bound = admitted(bound, assume)
    prior, loss_range = read_prior(prior, bound, loss_range)
    prior.require_n(n)
    if prior.estimated:
        raise PacRegistryError(
            "prior is a measured tail, which may have missed mass on low risks, so it gives no lower limit. "
            "`diagnose` gives an estimate of one."
        )
    risks, logs = prior._most_favourable()
    limit = _corollary_1(bound, risks, cumulative(logs), n, delta)
    return Scale.of(bound, loss_range).lower_limit_outward(limit)


def _levels(risks: Floats, shortest: int, target: float, max_loss: float) -> Floats:
    """The risk levels at which a diagnosis reports the masses."""
    top = min(max_loss, _HEADROOM * max(risks[-1], target))
    overall = np.linspace(0, top, _LEVELS_OVERALL)
    near_target = np.linspace(0, min(2 * target, top), _LEVELS_NEAR_TARGET)
    atoms = risks[[*_sample(0, risks.size - 1)[::2], shortest, -1]]
    return np.unique(np.concatenate([overall, near_target, atoms]))


def diagnose(
    bound: BoundLike,
    prior: RiskPrior | Numbers,
    target: float,
    *,
    n: float,
    delta: float,
    choices: int = 1,
    loss_range: LossRange | None = None,
    assume: bool = False,
) -> Diagnosis:
    """Set a prior's mass against the necessary and the sufficient mass, and give a verdict.

    Args:
        bound: A bound, or its name.
        prior: A `RiskPrior`, or the risks of equally weighted predictors.
        target: The certificate that is wanted.
        n: The number of examples behind the risks.
        delta: The failure probability.
        choices: The number of options, declared before the data, from which this one was picked.
        loss_range: The least and the largest loss, if they are not the bound's own and the prior does not
            state them. Risks and results are then in the loss's own units.
        assume: Skip the checks of the bound.
    """
    bound = admitted(bound, assume, Needs.BOTH)
    prior, loss_range = read_prior(prior, bound, loss_range)
    prior.require_n(n)
    scale = Scale.of(bound, loss_range)
    target = inputs.single("target", inputs.checked("target", target, scale.low, math.inf, "[)"))
    goal = scale.target_inward(target)
    posterior = best_posterior(bound, prior, loss_range, n, delta, choices)
    each = float(split_delta(delta, choices))
    risks, logs = prior._most_favourable()
    below, least_favourable = cumulative(logs), prior._rounded("upper")

    def required(r: Floats, sufficient: bool = False) -> Requirement:
        return requirement(bound, r, goal, sufficient=sufficient, n=n, delta=each, assume=True)

    def missing(indices: Integers) -> Floats:
        needed = required(risks[indices]).log_mass
        with np.errstate(invalid="ignore"):
            return np.where(needed == -np.inf, -np.inf, needed - below[indices])

    # The mass below r is constant between atoms and the need grows with r, so atoms are the worst places.
    shortest, shortfall = _largest(missing, risks.size)
    r = _levels(risks, shortest, goal, bound.max_loss)
    necessary = required(r)
    is_known = not prior.estimated and prior._log_rest == -math.inf
    verdict: OutcomeValue = Outcome.NOT_REACHED if is_known else Outcome.UNKNOWN
    if posterior.value <= target:
        verdict = Outcome.REACHED
    elif np.asarray(necessary.status)[0] == MassStatus.UNREACHABLE:
        verdict = Outcome.UNREACHABLE
    elif shortfall > 0:
        verdict = Outcome.TOO_LITTLE_MASS
    has_shortest = shortfall > -math.inf and verdict not in (Outcome.UNREACHABLE, Outcome.UNKNOWN)
    return Diagnosis(
        bound=bound,
        target=target,
        verdict=verdict,
        posterior=posterior,
        lower_limit=scale.lower_limit_outward(_corollary_1(bound, risks, below, n, each)),
        shortfall=shortfall,
        shortest_r=float(scale.level_outward(risks[shortest])) if has_shortest else None,
        r=scale.level_outward(r),
        log_mass=below[np.searchsorted(risks, r, "left")],
        log_necessary=np.asarray(necessary.log_mass),
        log_mass_inclusive=np.asarray(least_favourable.log_mass_below(r, inclusive=True)),
        log_sufficient=np.asarray(required(r, sufficient=True).log_mass),
        caveat="" if verdict == Outcome.UNREACHABLE else prior.caveat,
        estimated=prior.estimated,
    )
