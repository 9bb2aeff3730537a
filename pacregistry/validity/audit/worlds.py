"""Failure probabilities of many tiny worlds at once, in floating point, by enumerating their samples.

A world is a learning problem with a few data points and a few predictors. On each sample, the bound is
evaluated for a fixed list of posteriors. It fails on the sample if it is below the true risk for any of them.
"""

import itertools
import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from pacregistry.arithmetic.batches import take
from pacregistry.hints import Floats, Mask
from pacregistry.validity.audit.audited_bound import (
    ANY_UNIT_LOSS,
    AuditedBound,
    NamedFloatArrays,
    PredictorGroup,
    round_parameters,
)
from pacregistry.validity.audit.counterexample import Case, Sample, World

DECIMALS = 4
"""Probabilities are rounded to this many decimals, so that the search tests exactly what a case prints."""
MAX_SAMPLES = 41
"""Further samples are left out, which can only understate a failure probability."""
FAILURE_MARGIN = 1e-12
"""A failure in floating point must exceed this margin, since a valid bound can be exactly tight."""

# How far a posterior moves from the prior towards one predictor, or away from one.
_STEPS = (0.01, 0.05, 0.15, 0.3, 0.5, 0.75, 0.9, 1)
# b is flat near a uniform parameter's optimum, so rounding to this many digits costs under FAILURE_MARGIN.
_PARAMETER_DIGITS = 8
# A sample with a smaller probability would only lengthen a counterexample, since delta is at most 1 - 1e-9.
_NEGLIGIBLE = 1e-13


@dataclass(frozen=True)
class Worlds:
    """The fields of `World`, with a first axis over worlds. `fixed` has the values of fixed parameters."""

    n: int
    delta: Floats
    chances: Floats
    losses: Floats
    prior: Floats
    fixed: NamedFloatArrays


@dataclass(frozen=True)
class WorldOutcomes:
    """For each world and sample, the posterior that minimises b minus its true risk.

    `uniform` has the uniform parameters for that posterior, `value` its b and `risk` its true risk.
    `probability` is the probability of the sample.
    """

    worlds: Worlds
    posterior: Floats
    uniform: NamedFloatArrays
    value: Floats
    risk: Floats
    probability: Floats

    @property
    def fails(self) -> Mask:
        return (self.value - self.risk < -FAILURE_MARGIN) & (self.probability > _NEGLIGIBLE)

    @property
    def failure(self) -> Floats:
        """Each world's failure probability."""
        return np.asarray(np.sum(self.probability * self.fails, axis=-1))


def decimal_distribution(weights: Floats, decimals: int = DECIMALS, allow_zero: bool = False) -> Floats:
    """The weights normalised along the last axis, and rounded to decimals that sum to exactly 1."""
    units = np.round(weights / weights.sum(-1, keepdims=True) * 10**decimals)
    units = np.maximum(units, 0 if allow_zero else 1)
    largest = np.arange(units.shape[-1]) == units.argmax(-1)[..., None]
    units += largest * (10**decimals - units.sum(-1, keepdims=True))
    return np.asarray(units / 10**decimals)


def multinomial_coefficient(counts: Iterable[float]) -> int:
    integers = [int(k) for k in counts]
    return math.prod(map(math.comb, itertools.accumulate(integers), integers))


def _sample_counts(n: int, points: int) -> Floats:
    """Samples of size n, as a count for each point, starting with those that draw the first point most."""
    draws = itertools.islice(itertools.combinations_with_replacement(range(points), n), MAX_SAMPLES)
    return np.array([np.bincount(draw, minlength=points) for draw in draws], float)


def _posteriors(prior: Floats) -> Floats:
    """The posteriors to try, with axes (world, posterior, predictor)."""
    size, prior = prior.shape[1], prior[:, None]
    ends = [np.broadcast_to(np.eye(size), (len(prior), size, size))]
    if size > 2:
        ends.append(prior * (1 - np.eye(size)) / (1 - prior.transpose(0, 2, 1)))
    mixtures = [prior + step * (end - prior) for end in ends for step in _STEPS]
    return decimal_distribution(np.concatenate([prior, *mixtures], axis=1), DECIMALS + 2, allow_zero=True)


def enumerate_outcomes(subject: AuditedBound, worlds: Worlds) -> WorldOutcomes:
    """Evaluate the bound for each posterior on each sample, with the uniform parameters optimised."""
    counts, posteriors = _sample_counts(worlds.n, worlds.chances.shape[1]), _posteriors(worlds.prior)
    # The axes are w for the world, s for the sample, p for the posterior and z for the data point.
    loss_by_point = posteriors @ worlds.losses
    x = np.minimum(np.einsum("wpz,sz->wsp", loss_by_point, counts / worlds.n), subject.max_loss)
    risk = np.einsum("wpz,wz->wp", loss_by_point, worlds.chances)[:, None]

    setting = subject.settings | subject.given_values(*ANY_UNIT_LOSS) | {"n": np.array(worlds.n, float)}
    setting |= {name: v[:, None, None] for name, v in (worlds.fixed | {"delta": worlds.delta}).items()}
    groups = [
        PredictorGroup(mass[:, None], np.log(weight)[:, None, None])
        for mass, weight in zip(np.moveaxis(posteriors, 2, 0), worlds.prior.T, strict=True)
    ]
    uniform = subject.bound.open_of_kind("uniform")
    setting = subject.tune(uniform, x, groups, setting)
    value = subject.value(x, subject.excess(groups, setting), setting)
    value = np.where(subject.in_range(setting) & ~np.isnan(value), value, np.inf)

    worst = np.argmin(value - risk, axis=2)[..., None]

    def at_worst(array: Floats) -> Floats:
        return np.take_along_axis(np.broadcast_to(array, x.shape), worst, 2)[..., 0]

    coefficients = np.array([multinomial_coefficient(row) for row in counts], float)
    return WorldOutcomes(
        worlds,
        posterior=np.take_along_axis(posteriors, worst, 1),
        uniform={parameter.name: at_worst(setting[parameter.name]) for parameter in uniform},
        value=at_worst(value),
        risk=at_worst(risk),
        probability=coefficients * np.exp(np.log(worlds.chances) @ counts.T),
    )


def as_case(subject: AuditedBound, outcomes: WorldOutcomes) -> Case:
    """The outcomes of a single world, as a `Case` that lists the samples on which the bound fails."""
    bound, world = subject.bound, outcomes.worlds
    samples = tuple(
        Sample(
            tuple(map(int, counts)),
            tuple(outcomes.posterior[index].tolist()),
            round_parameters(bound, take(outcomes.uniform, index), world.n, _PARAMETER_DIGITS),
            float(outcomes.value[index]),
            float(outcomes.risk[index]),
        )
        for index, counts in enumerate(_sample_counts(world.n, world.chances.size))
        if outcomes.fails[index]
    )
    chosen = subject.given_values(*ANY_UNIT_LOSS) | world.fixed
    loss_matrix = tuple(map(tuple, world.losses.tolist()))
    return Case(
        n=world.n,
        delta=float(world.delta),
        predictors=world.prior.size,
        parameters={**bound.settings, **{name: float(value) for name, value in chosen.items()}},
        errors=0,
        true_risk=float(world.prior @ world.losses @ world.chances),
        failure=min(float(outcomes.failure), 1.0),
        scale=subject.max_loss,
        world=World(tuple(world.chances.tolist()), loss_matrix, tuple(world.prior.tolist()), samples),
    )
