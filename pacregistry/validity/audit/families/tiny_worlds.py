"""The family of tiny worlds: learning problems small enough for their samples to be enumerated.

The predictors differ in risk, the prior is not uniform, and each sample gets a posterior of its own. That
matters because a formula such as klinv(x, (d + log(1/delta))/n) is valid for point-mass posteriors, by the
union bound, and for the prior, but not for both at once. For the same reason, only this family can tell a
uniform parameter from a fixed one.
"""

import itertools
import math
from collections.abc import Iterable
from dataclasses import replace
from functools import partial

import numpy as np

from pacregistry.arithmetic.batches import take
from pacregistry.bounds.bound import Bound
from pacregistry.evaluation.parameters.ranges import map_to_range
from pacregistry.hints import Floats
from pacregistry.validity.audit.audited_bound import ANY_UNIT_LOSS, NO_UNIT_VALUE, AuditedBound, unit_losses
from pacregistry.validity.audit.confirmation import confirm
from pacregistry.validity.audit.counterexample import Case
from pacregistry.validity.audit.findings import Findings, argsort_descending
from pacregistry.validity.audit.worlds import (
    DECIMALS,
    FAILURE_MARGIN,
    MAX_SAMPLES,
    Worlds,
    as_case,
    decimal_distribution,
    enumerate_outcomes,
)

# Exact sample probabilities have some 10 n digits. Two points give n + 1 samples, and three about n^2/2.
_MAX_N, _MAX_N_FOR_THREE_POINTS = 10_000, 3
# With more rare points, a formula fails at a smaller delta.
_MAX_POINTS = 5
# Near 1, log(1/delta) leaves no slack. `minimise_delta` then lowers the delta of a counterexample.
_DELTAS = (0.9, 0.999, 0.999999999)
# The total probability of the rare points, and the factor by which the prior overweights their predictors. A
# failure needs a factor slightly above 1 at n = 1, and above e n at larger n.
_RARE_PROBABILITIES = (0.5, 0.4, 0.3, 0.2, 0.1, 0.03, 0.001)
_PRIOR_ODDS = (1 / 3, 0.8, 1, 1.03, 1.07, 1.15, 1.3, 2, 4, 20, 400)
_RANDOM_WORLDS = 120
# The evolution strategy in `minimise_delta`: its generations, the worlds in each, and how many survive.
_GENERATIONS, _CHILDREN, _PARENTS = 30, 80, 6


def _with_fixed(subject: AuditedBound, worlds: Worlds, random: np.random.Generator) -> Worlds:
    """The worlds with a random value of each open fixed parameter, which all samples of a world share."""
    fixed = {}
    for parameter in subject.bound.open_of_kind("fixed"):
        values = map_to_range(parameter, random.normal(0, 2, worlds.delta.size), np.float64(worlds.n))
        fixed[parameter.name] = np.array([float(f"{value:.4g}") for value in values])
    return replace(worlds, fixed=fixed)


def _rare_point_worlds(n: int, max_loss: float, points: int) -> Worlds:
    """One common point and some rare ones. Each point has a predictor that errs on all the other points."""
    delta, rare, odds = np.array(list(itertools.product(_DELTAS, _RARE_PROBABILITIES, _PRIOR_ODDS))).T
    # If some samples are not enumerated, the rare points are made so rare that those samples are negligible.
    rarity = 1 if n < MAX_SAMPLES else n

    def distribution(first: Floats, rest: Floats, decimals: int) -> Floats:
        return decimal_distribution(np.stack([first, *[rest / (points - 1)] * (points - 1)], 1), decimals)

    chances = distribution(1 - rare / rarity, rare / rarity, DECIMALS + math.ceil(math.log10(rarity)))
    prior = distribution(1 - rare, rare * odds, DECIMALS)
    losses = np.broadcast_to(max_loss * (1 - np.eye(points)), (delta.size, points, points))
    return Worlds(n, delta, chances, losses, prior, {})


def _random_worlds(n: int, max_loss: float, random: np.random.Generator) -> Worlds:
    """Three points and three predictors. Unlike in other families, a loss may also be half of `max_loss`."""
    chances, prior = decimal_distribution(random.exponential(size=(2, _RANDOM_WORLDS, 3)) ** 2, decimals=2)
    losses = max_loss * random.choice([0, 0.5, 1], (_RANDOM_WORLDS, 3, 3), p=[0.4, 0.2, 0.4])
    return Worlds(n, random.choice([0.05, 0.5, *_DELTAS], _RANDOM_WORLDS), chances, losses, prior, {})


def _on_bounded_losses(bound: Bound) -> AuditedBound | None:
    """The bound on losses in [0, 1], or up to a finite `max_loss` if it has no given parameters."""
    if math.isfinite(bound.max_loss) and not bound.family.open_of_kind("given"):
        return AuditedBound(bound, {}, bound.max_loss)
    return unit_losses(bound)


@np.errstate(all="ignore")
def search_tiny_worlds(bound: Bound) -> Findings:
    n, random = bound.min_n, np.random.default_rng(0)
    if (subject := _on_bounded_losses(bound)) is None:
        return Findings(why_skipped=NO_UNIT_VALUE)
    if n > _MAX_N:
        return Findings(why_skipped=f"they have at most {_MAX_N:,} examples")
    if not subject.admits(*ANY_UNIT_LOSS):
        return Findings()
    max_loss = subject.max_loss
    batches = [_rare_point_worlds(n, max_loss, 2)]
    if n <= _MAX_N_FOR_THREE_POINTS:
        batches += [_rare_point_worlds(n + 1, max_loss, 2), _random_worlds(n, max_loss, random)]
    if n == 1:
        batches.append(_rare_point_worlds(1, max_loss, _MAX_POINTS))
    if n + 1 < (limits := subject.limits).max_n <= _MAX_N:
        batches.append(_rare_point_worlds(int(limits.max_n), max_loss, 2))
    tested, candidates = 0, _descend_to_max_delta(bound)
    for worlds in (replace(u, delta=limits.nearest_delta(u.delta)) for u in batches if u.n <= limits.max_n):
        outcomes = enumerate_outcomes(subject, _with_fixed(subject, worlds, random))
        tested += int(np.sum(outcomes.value.min(axis=1) < max_loss))
        worst = argsort_descending(outcomes.failure / worlds.delta)[:2]
        candidates += [as_case(subject, take(outcomes, row)) for row in worst if outcomes.failure[row] > 0]
    return Findings(tested, tuple(candidates), partial(confirm, subject))


def _descend_to_max_delta(bound: Bound) -> list[Case]:
    """Worlds that fail within a limit on delta. They are easiest to reach from those that fail beyond it."""
    if bound.max_delta == 1:
        return []
    unlimited = bound._replace(max_delta=1.0)
    findings = search_tiny_worlds(unlimited)
    failing = filter(None, (findings.confirm(case) for case in findings.candidates if case.ratio > 1))
    lowest = (minimise_delta(unlimited, case) for case in starting_worlds(failing))
    return [replace(case, confirmed=False) for case in lowest if case.delta <= bound.max_delta]


def starting_worlds(cases: Iterable[Case]) -> list[Case]:
    """For each number of predictors, the case with the smallest delta."""
    starts = {case.predictors: case for case in sorted(cases, key=lambda case: -case.delta)}
    return [starts[size] for size in sorted(starts)]


def _mutate(parents: Worlds, step: float, random: np.random.Generator) -> Worlds:
    """Random worlds near the parents, each with a smaller delta than its parent."""
    worlds = take(parents, random.integers(parents.delta.size, size=_CHILDREN))
    steps = step * random.exponential(size=(_CHILDREN, 1))

    def perturb(weights: Floats) -> Floats:
        # In half of the children only the first weight changes, so that equal rare points stay equal.
        noise = random.standard_normal(weights.shape)
        noise[::2, 1:] = 0
        return decimal_distribution(weights * np.exp(steps * noise))

    # delta moves on a logit scale, and keeps three significant digits of min(delta, 1 - delta).
    odds = worlds.delta / (1 - worlds.delta) * np.exp(-3 * steps[:, 0] * random.exponential(size=_CHILDREN))
    decimals = 2 - np.floor(np.log10(np.minimum(odds, 1) / (1 + odds))).astype(int)
    delta = np.array(list(map(round, (odds / (1 + odds)).tolist(), decimals.tolist())))
    return replace(worlds, delta=delta, chances=perturb(worlds.chances), prior=perturb(worlds.prior))


@np.errstate(all="ignore")
def minimise_delta(bound: Bound, case: Case) -> Case:
    """The confirmed counterexample with the smallest delta that an evolution strategy reaches from `case`."""
    subject, world, random = _on_bounded_losses(bound), case.world, np.random.default_rng(0)
    if subject is None or world is None:
        return case
    fixed = {p.name: np.array([case.parameters[p.name]]) for p in bound.open_of_kind("fixed")}
    delta, chances, losses, prior = (
        np.array([a]) for a in (case.delta, world.chances, world.losses, world.prior)
    )
    parents, winners = Worlds(case.n, delta, chances, losses, prior, fixed), []
    for step in np.geomspace(0.7, 0.02, _GENERATIONS):
        outcomes = enumerate_outcomes(subject, _mutate(parents, step, random))
        failing = np.flatnonzero(outcomes.failure > outcomes.worlds.delta * (1 + FAILURE_MARGIN))
        best = failing[argsort_descending(-outcomes.worlds.delta[failing])[:_PARENTS]]
        if best.size:
            parents = take(outcomes.worlds, best)
            winners.append(take(outcomes, best[0]))
    for winner in sorted(winners, key=lambda winner: float(winner.worlds.delta)):
        if confirmed := confirm(subject, as_case(subject, winner)):
            return replace(confirmed, family=case.family)
    return case
