"""Failure probabilities in floats, for many tiny worlds at once, by enumerating their samples."""

import itertools
import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from pacregistry.arithmetic.batches import take
from pacregistry.hints import Floats, Mask
from pacregistry.validity.audit.audited_bound import AuditedBound, NamedFloatArrays, PredictorGroup, shortened
from pacregistry.validity.audit.conditions import ANY_UNIT_LOSS, Conditions
from pacregistry.validity.audit.counterexample import Case, Sample, World

# How far a posterior goes from the prior towards one predictor, or away from one.
_STEPS = (0.01, 0.05, 0.15, 0.3, 0.5, 0.75, 0.9, 1)
# Probabilities have this many decimals, so that the search tries exactly what a case prints.
DECIMALS = 4
# b is flat around a uniform parameter's best value, so rounding to this costs less than CLEAR.
_PARAMETER_DIGITS = 8
# Further samples are left out, which can only understate a failure probability.
MOST_SAMPLES = 41
# A sample that is rarer than this would only lengthen a counterexample, since delta is at most 1 - 1e-9.
_NEGLIGIBLE = 1e-13
# A failure must be this clear in floats, since valid bounds can be exactly tight.
CLEAR = 1e-12


@dataclass(frozen=True)
class Worlds:
    """Arrays whose first axis is the world. `losses` has predictors by points, and `fixed` the parameters."""

    n: int
    delta: Floats
    chances: Floats
    losses: Floats
    prior: Floats
    fixed: NamedFloatArrays


@dataclass(frozen=True)
class WorldOutcomes:
    """For each world and sample, the posterior whose b is furthest below its true risk."""

    worlds: Worlds
    posterior: Floats
    uniform: NamedFloatArrays
    value: Floats
    risk: Floats
    chance: Floats

    @property
    def fails(self) -> Mask:
        return (self.value - self.risk < -CLEAR) & (self.chance > _NEGLIGIBLE)

    @property
    def failure(self) -> Floats:
        return np.asarray(np.sum(self.chance * self.fails, axis=-1))


def probabilities(weights: Floats, least: int = 1, decimals: int = DECIMALS) -> Floats:
    """Short decimals that sum to exactly 1 along the last axis, each at least `least` in the last place."""
    units = np.maximum(np.round(weights / weights.sum(-1, keepdims=True) * 10**decimals), least)
    largest = np.arange(units.shape[-1]) == units.argmax(-1)[..., None]
    units += largest * (10**decimals - units.sum(-1, keepdims=True))
    return np.asarray(units / 10**decimals)


def _samples(n: int, points: int) -> Floats:
    """Each way to draw n points, as counts, starting with those that are richest in the first point."""
    draws = itertools.islice(itertools.combinations_with_replacement(range(points), n), MOST_SAMPLES)
    return np.array([np.bincount(draw, minlength=points) for draw in draws], float)


def orderings(counts: Iterable[float]) -> int:
    """The number of sequences with these counts."""
    whole = [int(k) for k in counts]
    return math.prod(map(math.comb, itertools.accumulate(whole), whole))


def _posteriors(prior: Floats) -> Floats:
    """Worlds by posteriors by predictors."""
    size, prior = prior.shape[1], prior[:, None]
    ends = [np.broadcast_to(np.eye(size), (len(prior), size, size))]
    if size > 2:
        ends.append(prior * (1 - np.eye(size)) / (1 - prior.transpose(0, 2, 1)))
    moved = [prior + step * (end - prior) for end in ends for step in _STEPS]
    return probabilities(np.concatenate([prior, *moved], axis=1), 0, DECIMALS + 2)


def enumerated(subject: AuditedBound, conditions: Conditions, worlds: Worlds) -> WorldOutcomes:
    """Try the posteriors on every sample. Uniform parameters are tuned for each."""
    counts, posteriors = _samples(worlds.n, worlds.chances.shape[1]), _posteriors(worlds.prior)
    by_point = posteriors @ worlds.losses
    x = np.minimum(np.einsum("wpz,sz->wsp", by_point, counts / worlds.n), conditions.largest)
    risk = np.einsum("wpz,wz->wp", by_point, worlds.chances)[:, None]

    setting = subject.settings | conditions.values(*ANY_UNIT_LOSS) | {"n": np.array(worlds.n, float)}
    setting |= {name: v[:, None, None] for name, v in (worlds.fixed | {"delta": worlds.delta}).items()}
    groups = [
        PredictorGroup(mass[:, None], np.log(weight)[:, None, None])
        for mass, weight in zip(np.moveaxis(posteriors, 2, 0), worlds.prior.T, strict=True)
    ]
    uniform = subject.bound.open_of_kind("uniform")
    setting = subject.tune(uniform, x, groups, setting)
    value = subject.value(x, subject.excess(groups, setting), setting)
    value = np.where(subject.in_range(setting) & ~np.isnan(value), value, np.inf)

    best = np.argmin(value - risk, axis=2)[..., None]

    def at_best(array: Floats) -> Floats:
        return np.take_along_axis(np.broadcast_to(array, x.shape), best, 2)[..., 0]

    ways = np.array([orderings(row) for row in counts], float)
    return WorldOutcomes(
        worlds,
        posterior=np.take_along_axis(posteriors, best, 1),
        uniform={parameter.name: at_best(setting[parameter.name]) for parameter in uniform},
        value=at_best(value),
        risk=at_best(risk),
        chance=ways * np.exp(np.log(worlds.chances) @ counts.T),
    )


def as_case(family: str, subject: AuditedBound, conditions: Conditions, one: WorldOutcomes) -> Case:
    """The outcomes of a single world."""
    world = one.worlds
    samples = tuple(
        Sample(
            tuple(map(int, counts)),
            tuple(one.posterior[index].tolist()),
            shortened(subject.bound, take(one.uniform, index), world.n, _PARAMETER_DIGITS),
            float(one.value[index]),
            float(one.risk[index]),
        )
        for index, counts in enumerate(_samples(world.n, world.chances.size))
        if one.fails[index]
    )
    parameters = subject.settings | conditions.values(*ANY_UNIT_LOSS) | world.fixed
    losses = tuple(map(tuple, world.losses.tolist()))
    return Case(
        n=world.n,
        delta=float(world.delta),
        predictors=world.prior.size,
        parameters={name: float(value) for name, value in parameters.items()},
        errors=0,
        true_risk=float(world.prior @ world.losses @ world.chances),
        failure=min(float(one.failure), 1.0),
        family=family,
        scale=conditions.largest,
        world=World(tuple(world.chances.tolist()), losses, tuple(world.prior.tolist()), samples),
    )
