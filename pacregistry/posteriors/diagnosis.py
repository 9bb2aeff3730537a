"""`diagnose` and `lower_limit`: why a prior does or does not reach a target.

Both apply the corollaries of Picard-Weibel et al. 2025 at each risk r of the prior. By Corollary 1, no
posterior has a bound below B_min(r, q), where q is the prior's mass on risks of at least r. By Corollary 2, a
prior that reaches the target has a mass of at least Q-bar(r, target) on risks below r.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from pacregistry.arguments import inputs
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.registry.lookup import BoundLike
from pacregistry.certificates.delta_split import split_delta
from pacregistry.certificates.loss_scaling import LossRange, LossScale
from pacregistry.errors import PacRegistryError
from pacregistry.hints import Floats, Integers, Numbers
from pacregistry.pickling import public
from pacregistry.posteriors.optimal_posterior import Posterior, best_posterior, read_prior
from pacregistry.posteriors.point_masses import log_cumulative_mass
from pacregistry.posteriors.risk_prior import RiskPrior
from pacregistry.prior_mass.b_min import b_min
from pacregistry.prior_mass.q_bar import Requirement, requirement
from pacregistry.statuses import VALIDITY_LABELS, MassStatus, PlainStrEnum
from pacregistry.validity.gate import Needs, checked_bound

# Each risk costs a search over posteriors, so a large prior is sampled: this many risks at even ranks, and
# this many at geometrically spaced ranks.
_SAMPLES = 128
# Up to this size, trying every risk costs no more than two rounds of sampling.
_MAX_EXHAUSTIVE = 4 * _SAMPLES
# The reported levels step by 1/40 of the range, and by 1/30 of the target near it, where the masses bend.
_LEVELS_OVERALL, _LEVELS_NEAR_TARGET = 41, 61
# The levels extend slightly beyond the largest risk, so that a figure shows the last step.
_HEADROOM = 1.05


@public
class Outcome(PlainStrEnum):
    """The verdict of `diagnose`: whether a prior's optimal posterior reaches a target, and if not, why."""

    REACHED = "reached"
    UNREACHABLE = "unreachable"
    TOO_LITTLE_MASS = "too little mass"
    NOT_REACHED = "not reached"
    UNKNOWN = "unknown"


OutcomeValue: TypeAlias = (
    Literal[Outcome.REACHED, Outcome.UNREACHABLE, Outcome.TOO_LITTLE_MASS]
    | Literal[Outcome.NOT_REACHED, Outcome.UNKNOWN]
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
        "No posterior on the known risks reaches the target. Whether the whole prior does depends on risks "
        "that were not observed."
    ),
}


@public
@dataclass(frozen=True, eq=False)
class Diagnosis:
    """The result of `diagnose`. Risks and bounds are in the units of the loss, and logarithms are natural.

    Attributes:
        bound: The bound that was used.
        target: The value that the certificate should not exceed.
        verdict: Whether the prior reaches the target, and if not, why.
        posterior: The prior's optimal posterior.
        lower_limit: A lower bound on the certificate of every posterior, as from `lower_limit`.
        shortfall: The maximum over r of `log_necessary` minus `log_mass`. It is negative if the prior has
            more than the necessary mass at every r.
        shortest_r: The risk level of that maximum. It is None if no mass is necessary, or if the verdict is
            "unreachable" or "unknown".
        r: The risk levels of the four arrays below.
        log_mass: The prior's log mass on risks below r, including any mass whose risk is not known.
        log_necessary: The log of Q-bar: the minimum `log_mass` of any prior that reaches the target.
        log_mass_inclusive: The prior's log mass on risks up to and including r.
        log_sufficient: The `log_mass_inclusive` with which every prior reaches the target.
        caveat: The scope of the verdict, for listed or measured risks. It is empty for a prior that comes
            from a formula, and for "unreachable", which holds for every prior.
        estimated: Whether the prior comes from `measure_tail`, so that its masses and `lower_limit` are
            estimates.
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
        """The verdict as a sentence, with the caveat, and a warning if the bound is not proved valid."""
        doubt = VALIDITY_LABELS.get(self.posterior.validity)
        return " ".join(filter(None, (self.finding, self.caveat, doubt and f"The bound is {doubt}.")))

    def __repr__(self) -> str:
        return f"Diagnosis({self.bound.spec!r}, {self.verdict}: {self.explanation})"


def _sample_indices(first: int, last: int) -> Integers:
    """Up to about 2 _SAMPLES indices from `first` to `last`, denser towards `first`."""
    steps = np.append(np.linspace(0, last - first, _SAMPLES), np.geomspace(1, last - first + 1, _SAMPLES) - 1)
    return np.unique(np.round(first + steps).astype(np.int64))


def _maximise_over_indices(f: Callable[[Integers], Floats], size: int) -> tuple[int, float]:
    """The maximiser and maximum of f on range(size): exact for small sizes, and otherwise by zooming in."""
    indices = _sample_indices(0, size - 1) if size > _MAX_EXHAUSTIVE else np.arange(size)
    incumbent = 0, -math.inf
    while True:
        values = f(indices)
        best = int(np.argmax(values))
        incumbent = max(incumbent, (int(indices[best]), float(values[best])), key=lambda item: item[1])
        first, last = indices[max(best - 1, 0)], indices[min(best + 1, indices.size - 1)]
        if last - first <= 2:
            return incumbent
        indices = _sample_indices(first, last)


def _largest_b_min(bound: Bound, risks: Floats, log_below: Floats, n: float, delta: float) -> float:
    def b_min_at(indices: Integers) -> Floats:
        r, log_mass = risks[indices], log_below[indices]
        return np.asarray(b_min(bound, r, log_mass=log_mass, n=n, delta=delta, assume=True))

    return _maximise_over_indices(b_min_at, risks.size)[1]


def lower_limit(
    bound: BoundLike,
    prior: RiskPrior | Numbers,
    *,
    n: float,
    delta: float,
    loss_range: LossRange | None = None,
    assume: bool = False,
) -> float:
    """A lower bound on the certificate of every posterior on this prior.

    It is the maximum over r of B_min(r, q), where q is the prior's mass on risks of at least r (Corollary 1
    of Picard-Weibel et al. 2025). A prior from `measure_tail` is refused, since its masses have no upper
    bound.

    Args:
        bound: A bound, or its name.
        prior: A `RiskPrior`, or the empirical risks of predictors with equal prior masses.
        n: The number of examples that the risks average over.
        delta: The failure probability.
        loss_range: The minimum and maximum loss, if they differ from the bound's and the prior does not
            state them. Risks and results are then in the units of that loss.
        assume: Skip `check` (assumptions A1 and A2) and `prove` (validity).
    """
    bound = checked_bound(bound, assume)
    prior, loss_range = read_prior(prior, bound, loss_range)
    prior.require_n(n)
    if prior.estimated:
        raise PacRegistryError(
            "prior is a measured tail, which may have missed mass on low risks, so it gives no lower bound "
            "on the certificate. `diagnose` gives an estimate of one."
        )
    risks, logs = prior._most_favourable()
    lower_bound = _largest_b_min(bound, risks, log_cumulative_mass(logs), n, delta)
    return LossScale.of(bound, loss_range).unscale_lower(lower_bound)


def _reported_levels(risks: Floats, shortest: int, target: float, max_loss: float) -> Floats:
    """The risk levels at which a diagnosis reports the masses."""
    highest = min(max_loss, _HEADROOM * max(risks[-1], target))
    overall = np.linspace(0, highest, _LEVELS_OVERALL)
    near_target = np.linspace(0, min(2 * target, highest), _LEVELS_NEAR_TARGET)
    sampled = risks[[*_sample_indices(0, risks.size - 1)[::2], shortest, -1]]
    return np.unique(np.concatenate([overall, near_target, sampled]))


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
    """Whether a prior's optimal posterior reaches a target, and if not, why.

    At each risk level r, the result compares the prior's mass with the necessary mass Q-bar, without which no
    prior reaches the target, and with the sufficient mass, with which every prior does.

    Args:
        bound: A bound, or its name.
        prior: A `RiskPrior`, or the empirical risks of predictors with equal prior masses.
        target: The value that the certificate should not exceed.
        n: The number of examples that the risks average over.
        delta: The failure probability.
        choices: The number of options, fixed before seeing the data, that this one was selected from. A union
            bound is applied over them.
        loss_range: The minimum and maximum loss, if they differ from the bound's and the prior does not
            state them. Risks and results are then in the units of that loss.
        assume: Skip `check` (assumptions A1 and A2) and `prove` (validity).
    """
    bound = checked_bound(bound, assume, Needs.BOTH)
    prior, loss_range = read_prior(prior, bound, loss_range)
    prior.require_n(n)
    scale = LossScale.of(bound, loss_range)
    target = inputs.scalar("target", inputs.in_range("target", target, scale.low, math.inf, "[)"))
    scaled_target = scale.scale_target(target)
    posterior = best_posterior(bound, prior, loss_range, n, delta, choices)
    delta_each = float(split_delta(delta, choices))
    risks, logs = prior._most_favourable()
    log_below, least_favourable = log_cumulative_mass(logs), prior._rounded_to("upper")

    def required(r: Floats, sufficient: bool = False) -> Requirement:
        return requirement(bound, r, scaled_target, sufficient=sufficient, n=n, delta=delta_each, assume=True)

    def shortfall_at(indices: Integers) -> Floats:
        needed = required(risks[indices]).log_mass
        with np.errstate(invalid="ignore"):
            return np.where(needed == -np.inf, -np.inf, needed - log_below[indices])

    # Q-bar grows with r and the mass below r is a step function, so only the prior's own risks need checking.
    shortest, shortfall = _maximise_over_indices(shortfall_at, risks.size)
    r = _reported_levels(risks, shortest, scaled_target, bound.max_loss)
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
        lower_limit=scale.unscale_lower(_largest_b_min(bound, risks, log_below, n, delta_each)),
        shortfall=shortfall,
        shortest_r=float(scale.unscale(risks[shortest])) if has_shortest else None,
        r=scale.unscale(r),
        log_mass=log_below[np.searchsorted(risks, r, "left")],
        log_necessary=np.asarray(necessary.log_mass),
        log_mass_inclusive=np.asarray(least_favourable.log_mass_below(r, inclusive=True)),
        log_sufficient=np.asarray(required(r, sufficient=True).log_mass),
        caveat="" if verdict == Outcome.UNREACHABLE else prior.caveat,
        estimated=prior.estimated,
    )
