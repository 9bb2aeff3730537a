"""Why a prior does or does not reach a target."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from pacregistry.assumptions.gate import admitted
from pacregistry.declaration.bound import Bound
from pacregistry.numerics import inputs
from pacregistry.priors.masses import b_min, requirement
from pacregistry.priors.posteriors import Posterior, as_prior, optimal_posterior
from pacregistry.priors.risk_prior import cumulative
from pacregistry.registry.lookup import BoundLike

_POINTS = 128

Outcome = Literal["reached", "unreachable", "too little mass", "not reached"]
_EXPLANATIONS = {
    "reached": "The optimal posterior reaches the target.",
    "unreachable": "No prior reaches the target with this bound, n and delta.",
    "too little mass": "The prior has less mass below r = {r:.6g} than any prior that reaches the target.",
    "not reached": "The prior has the necessary mass at every r, but that is not sufficient.",
}


@dataclass(frozen=True, eq=False)
class Diagnosis:
    """A prior against a target.

    At each level in `r`, `log_mass` (on risks below r) is to be read against `log_necessary`, and
    `log_mass_inclusive` (up to and including r) against `log_sufficient`. `shortfall` is the most by which
    log_necessary exceeds log_mass, and `shortest_r` is where; it is negative if the prior has mass to spare.
    `lower_limit` is Corollary 1's limit, below which no posterior's bound can go.
    """

    bound: Bound
    target: float
    verdict: Outcome
    posterior: Posterior
    lower_limit: float
    shortfall: float
    shortest_r: float | None
    r: Any
    log_mass: Any
    log_necessary: Any
    log_mass_inclusive: Any
    log_sufficient: Any

    @property
    def explanation(self) -> str:
        return _EXPLANATIONS[self.verdict].format(r=self.shortest_r)

    def __repr__(self) -> str:
        return f"Diagnosis({self.bound.spec!r}, {self.verdict}: {self.explanation})"


def _sample(first: int, last: int) -> Any:
    """Up to about 2 _POINTS indices, closer together at the low risks."""
    steps = np.append(np.linspace(0, last - first, _POINTS), np.geomspace(1, last - first + 1, _POINTS) - 1)
    return first + np.unique(np.round(steps).astype(int))


def _largest(f: Callable[[Any], Any], size: int) -> tuple[int, float]:
    """The largest f over atoms: exact for few atoms, and otherwise from ever finer samples."""
    indices, winner = _sample(0, size - 1) if size > 4 * _POINTS else np.arange(size), (0, -math.inf)
    while True:
        values = f(indices)
        best = int(np.argmax(values))
        winner = max(winner, (int(indices[best]), float(values[best])), key=lambda item: item[1])
        first, last = indices[max(best - 1, 0)], indices[min(best + 1, indices.size - 1)]
        if last - first <= 2:
            return winner
        indices = _sample(first, last)


def lower_limit(bound: BoundLike, prior: Any, *, n: float, delta: float, assume: bool = False) -> float:
    """Corollary 1: the largest B_min(r, prior(R >= r)). No posterior has a smaller bound."""
    bound = admitted(bound, assume)
    risks, logs = as_prior(prior, bound).merged()
    below = cumulative(logs)
    return _largest(
        lambda i: b_min(bound, risks[i], log_mass=below[i], n=n, delta=delta, assume=True), risks.size
    )[1]


def diagnose(
    bound: BoundLike,
    prior: Any,
    target: float,
    *,
    n: float,
    delta: float,
    choices: int = 1,
    assume: bool = False,
) -> Diagnosis:
    """The prior's mass against the necessary and the sufficient mass, and the verdict."""
    bound = admitted(bound, assume)
    prior = as_prior(prior, bound)
    target = inputs.single("target", inputs.checked("target", target, 0, math.inf, "[)"))
    posterior = optimal_posterior(bound, prior, n=n, delta=delta, choices=choices, assume=True)
    setting: dict[str, Any] = {"n": n, "delta": delta / choices, "assume": True}
    risks, logs = prior.merged()
    below = cumulative(logs)

    def missing(indices: Any) -> Any:
        needed = requirement(bound, risks[indices], target, **setting).log_mass
        with np.errstate(invalid="ignore"):
            return np.where(needed == -np.inf, -np.inf, needed - below[indices])

    # The mass below r is constant between atoms and the need grows with r, so atoms are the worst places.
    index, shortfall = _largest(missing, risks.size)
    top = min(bound.max_loss, 1.05 * max(risks[-1], target))
    marks = [*risks[_sample(0, risks.size - 1)[::2]], risks[index], risks[-1]]
    r = np.unique([*np.linspace(0, top, 41), *np.linspace(0, min(2 * target, top), 61), *marks])
    necessary = requirement(bound, r, target, **setting)
    verdict: Outcome = "not reached"
    if posterior.value <= target:
        verdict = "reached"
    elif necessary.status[0] == "unreachable":
        verdict = "unreachable"
    elif shortfall > 0:
        verdict = "too little mass"
    return Diagnosis(
        bound,
        target,
        verdict,
        posterior,
        lower_limit(bound, prior, **setting),
        shortfall,
        float(risks[index]) if shortfall > -math.inf and verdict != "unreachable" else None,
        r,
        below[np.searchsorted(risks, r, "left")],
        necessary.log_mass,
        below[np.searchsorted(risks, r, "right")],
        requirement(bound, r, target, sufficient=True, **setting).log_mass,
    )
