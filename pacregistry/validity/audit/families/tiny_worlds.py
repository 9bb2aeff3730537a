"""Worlds of a few points and predictors, with their samples enumerated.

The predictors differ in risk, the prior is uneven, and each sample gets a posterior of its own. That matters
because a formula such as klinv(x, (d + log(1/delta))/n) is safe for point posteriors, by the union bound, and
for the prior, but not for both at once. For the same reason, only this family tells a uniform parameter from
a fixed one.
"""

import itertools
import math
from dataclasses import replace
from functools import partial

import numpy as np

from pacregistry.arithmetic.batches import take
from pacregistry.evaluation.parameters import tuning
from pacregistry.hints import Floats
from pacregistry.validity.audit.audited_bound import AuditedBound
from pacregistry.validity.audit.conditions import ANY_UNIT_LOSS, NO_UNIT_VALUE, Conditions, unit_losses
from pacregistry.validity.audit.confirmation import confirm_world
from pacregistry.validity.audit.counterexample import Case
from pacregistry.validity.audit.findings import Findings, highest_first
from pacregistry.validity.audit.worlds import (
    CLEAR,
    DECIMALS,
    MOST_SAMPLES,
    Worlds,
    as_case,
    enumerated,
    probabilities,
)

NAME = "tiny worlds"

# Exact probabilities have some 10 n digits. Two points have n + 1 samples, and three have about n^2/2.
_LARGEST_N, _LARGEST_N_FOR_THREE = 10_000, 3
# More rare points let a failure reach a smaller delta.
_MOST_POINTS = 5
# Near 1, log(1/delta) leaves no slack. A failure that is found there is then followed down.
_DELTAS = (0.9, 0.999, 0.999999999)
# The rare points' probability, and by what factor the prior favours the predictors for them. A failure
# needs a factor a little above 1 at n = 1, and one above e n at larger n.
_CHANCES = (0.5, 0.4, 0.3, 0.2, 0.1, 0.03, 0.001)
_PRIOR_ODDS = (1 / 3, 0.8, 1, 1.03, 1.07, 1.15, 1.3, 2, 4, 20, 400)
_RANDOM_WORLDS = 120
# The descent of delta: its generations, the worlds in each, and how many of the best are parents.
_GENERATIONS, _CHILDREN, _PARENTS = 30, 80, 6


def _with_fixed(subject: AuditedBound, worlds: Worlds, random: np.random.Generator) -> Worlds:
    """The worlds with a random value of each open fixed parameter, which all their samples share."""
    draws = {
        parameter.name: tuning.on_range(
            parameter, random.normal(0, 2, worlds.delta.size), np.float64(worlds.n)
        )
        for parameter in subject.bound.open_of_kind("fixed")
    }
    return replace(
        worlds, fixed={name: np.array([float(f"{v:.4g}") for v in z]) for name, z in draws.items()}
    )


def _specialists(n: int, loss: float, points: int) -> Worlds:
    """One common point and some rare ones, each with a predictor that errs on all the others."""
    delta, chance, odds = np.array(list(itertools.product(_DELTAS, _CHANCES, _PRIOR_ODDS))).T
    # If not every sample is enumerated, the rare points are made rare enough for the rest not to matter.
    rarity = 1 if n < MOST_SAMPLES else n

    def spread(common: Floats, rare: Floats, decimals: int) -> Floats:
        return probabilities(np.stack([common, *[rare / (points - 1)] * (points - 1)], 1), decimals=decimals)

    chances = spread(1 - chance / rarity, chance / rarity, DECIMALS + math.ceil(math.log10(rarity)))
    prior = spread(1 - chance, chance * odds, DECIMALS)
    losses = np.broadcast_to(loss * (1 - np.eye(points)), (delta.size, points, points))
    return Worlds(n, delta, chances, losses, prior, {})


def _random(n: int, loss: float, random: np.random.Generator) -> Worlds:
    """Three points and three predictors. A loss may also be half the largest, as in no other family."""
    chances, prior = probabilities(random.exponential(size=(2, _RANDOM_WORLDS, 3)) ** 2, decimals=2)
    losses = loss * random.choice([0, 0.5, 1], (_RANDOM_WORLDS, 3, 3), p=[0.4, 0.2, 0.4])
    return Worlds(n, random.choice([0.05, 0.5, *_DELTAS], _RANDOM_WORLDS), chances, losses, prior, {})


def _conditions(subject: AuditedBound) -> Conditions | None:
    """Without given parameters, the losses go up to the largest that is declared."""
    conditions, largest = unit_losses(subject.bound), subject.bound.max_loss
    if conditions and not conditions.own and math.isfinite(largest):
        return replace(conditions, largest=largest)
    return conditions


@np.errstate(all="ignore")
def search(subject: AuditedBound) -> Findings:
    least, random = subject.bound.min_n, np.random.default_rng(0)
    if (conditions := _conditions(subject)) is None:
        return Findings(obstacle=NO_UNIT_VALUE)
    if least > _LARGEST_N:
        return Findings(obstacle=f"they have at most {_LARGEST_N:,} examples")
    if not conditions.met(*ANY_UNIT_LOSS):
        return Findings()
    loss = conditions.largest
    batches = [_specialists(least, loss, 2)]
    if least <= _LARGEST_N_FOR_THREE:
        batches += [_specialists(least + 1, loss, 2), _random(least, loss, random)]
    if least == 1:
        batches.append(_specialists(1, loss, _MOST_POINTS))
    cases, notable = 0, []
    for worlds in batches:
        found = enumerated(subject, conditions, _with_fixed(subject, worlds, random))
        cases += int(np.sum(found.value.min(axis=1) < conditions.largest))
        order = highest_first(found.failure / worlds.delta)[:2]
        notable += [
            as_case(NAME, subject, conditions, take(found, row)) for row in order if found.failure[row] > 0
        ]
    return Findings(cases, tuple(notable), partial(confirm_world, conditions))


def _children(parents: Worlds, step: float, random: np.random.Generator) -> Worlds:
    """Worlds near the parents, each at a delta below theirs."""
    worlds = take(parents, random.integers(parents.delta.size, size=_CHILDREN))
    steps = step * random.exponential(size=(_CHILDREN, 1))

    def moved(weights: Floats) -> Floats:
        # Half the children move only the first weight, which keeps equal rare points equal.
        noise = random.standard_normal(weights.shape)
        noise[::2, 1:] = 0
        return probabilities(weights * np.exp(steps * noise))

    # delta moves on a logit scale, and keeps three digits of its distance from the nearer end.
    odds = worlds.delta / (1 - worlds.delta) * np.exp(-3 * steps[:, 0] * random.exponential(size=_CHILDREN))
    places = 2 - np.floor(np.log10(np.minimum(odds, 1) / (1 + odds))).astype(int)
    delta = np.array(
        [
            round(value, place)
            for value, place in zip((odds / (1 + odds)).tolist(), places.tolist(), strict=True)
        ]
    )
    return replace(worlds, delta=delta, chances=moved(worlds.chances), prior=moved(worlds.prior))


@np.errstate(all="ignore")
def at_lower_delta(subject: AuditedBound, case: Case) -> Case:
    """Follow a confirmed counterexample to as small a delta as a local search can."""
    conditions, world, random = _conditions(subject), case.world, np.random.default_rng(0)
    if conditions is None or world is None:
        return case
    fixed = {p.name: np.array([case.parameters[p.name]]) for p in subject.bound.open_of_kind("fixed")}
    delta, chances, losses, prior = (
        np.array([a]) for a in (case.delta, world.chances, world.losses, world.prior)
    )
    parents, trail = Worlds(case.n, delta, chances, losses, prior, fixed), []
    for step in np.geomspace(0.7, 0.02, _GENERATIONS):
        found = enumerated(subject, conditions, _children(parents, step, random))
        failing = np.flatnonzero(found.failure > found.worlds.delta * (1 + CLEAR))
        best = failing[highest_first(-found.worlds.delta[failing])[:_PARENTS]]
        if best.size:
            parents = take(found.worlds, best)
            trail.append(take(found, best[0]))
    trail.sort(key=lambda one: float(one.worlds.delta))
    confirmed = (confirm_world(conditions, as_case(NAME, subject, conditions, one)) for one in trail)
    return next(filter(None, confirmed), case)
