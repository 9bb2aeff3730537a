"""Problems on which a bound with more statistics may fail more often than delta.

In most, an example is either easy or hard, and the bound's value depends only on the number k of hard ones.
Its failure probability is then a binomial sum. The chance of a hard example is put just where the value at
some k is too low. Among `copies` independent copies of the predictor, a posterior can pick one that fails,
at a KL of log(copies). Finding nothing is no proof.
"""

import functools
import itertools
import math
from collections.abc import Callable, Iterator

import numpy as np
from scipy.stats import binom

from pacregistry import margins
from pacregistry.bounds.statistics import StatisticBound
from pacregistry.certificates.certify import Certificate, ImpossibleBound
from pacregistry.certificates.losses_votes.losses import certify_losses
from pacregistry.certificates.losses_votes.votes import certify_vote

# n, copies and delta. A small sample shows a missing 1/n term, and many copies a wrong factor on KL. A large
# sample with no KL shows a wrong factor on the statistics, which the slack hides in the others.
_SETTINGS = ((20, 1, 0.05), (200, 1, 1e-6), (200, 10**3, 0.5), (4000, 10**30, 0.05), (40_000, 1, 0.01))
_HARD_SHARES = (0, 0.02, 0.15, 0.45)
# The loss of an easy and of a hard example. With no hard one in the sample, its variance is 0.
_LOSSES = ((0, 1), (0.2, 1), (0.05, 0.6), (0, 0.3))
# Voters, and how many err together on an easy and on a hard example. A tie loses the vote.
_COMMITTEES = ((2, 0, 1), (5, 0, 3), (6, 1, 3), (4, 0, 4))
# Out of bag, trials are seeded. A valid bound is reported with at most this chance.
_TRIALS, _FALSE_ALARM = 40, 1e-9


def _value(certify: Callable[..., Certificate], *arguments: object, **keywords: object) -> float:
    """A negative value is refused as a certificate. Here it counts as 0, which fails like any low value."""
    try:
        return float(certify(*arguments, **keywords))
    except ImpossibleBound:
        return 0.0


def _too_often(
    value_at: Callable[[int], float], easy: float, hard: float, n: int, copies: int, delta: float
) -> Iterator[str]:
    """Counterexamples, where the true risk is `easy` or `hard` in the proportion of those examples."""
    value_at = functools.cache(value_at)
    for most in sorted({int(share * n) for share in _HARD_SHARES}):
        # A lower chance than most/n would put the bulk of the sum many counts away.
        chance = max((value_at(most) - easy) / (hard - easy), most / n) + margins.ACCURACY
        risk = easy + (hard - easy) * chance
        # One copy may fail this often, if the first of them all to fail is to keep within delta.
        allowed = -math.expm1(math.log1p(-delta) / copies) * (1 + margins.ACCURACY)
        if chance >= 1 or binom.cdf(most, n, chance) <= allowed:
            continue
        # The value need not grow with k, so only the counts at which it is seen to fail are added up.
        failing = (binom.pmf(k, n, chance) for k in range(most, -1, -1) if value_at(k) < risk)
        total = next((total for total in itertools.accumulate(failing) if total > allowed), None)
        if total is not None:
            rate = -math.expm1(copies * math.log1p(-min(total, 1 - margins.FEW_ROUNDINGS)))
            yield (
                f"Each of {n} examples is hard with probability {chance:.9g}, so the true risk is "
                f"{risk:.9g}. With a choice of {copies:g} independent copies and delta = {delta:g}, the "
                f"bound is below that with probability at least {rate:.3g}."
            )


def _settings(bound: StatisticBound) -> Iterator[tuple[int, int, float]]:
    return ((max(n, bound.min_n), copies, delta) for n, copies, delta in _SETTINGS)


def _loss_value(
    bound: StatisticBound, easy: float, hard: float, n: int, copies: int, delta: float, k: int
) -> float:
    losses = np.where(np.arange(n) < k, hard, easy)[None]
    return _value(certify_losses, bound, losses, delta=delta, kl=math.log(copies))


def of_losses(bound: StatisticBound) -> Iterator[str]:
    """Counterexamples to a `LossBound`, with exact failure probabilities."""
    for (easy, hard), setting in itertools.product(_LOSSES, _settings(bound)):
        value_at = functools.partial(_loss_value, bound, easy, hard, *setting)
        for found in _too_often(value_at, easy, hard, *setting):
            yield f"The loss is {hard:g} on a hard example, and otherwise {easy:g}. {found}"


def _vote_value(
    bound: StatisticBound, committee: tuple[int, int, int], n: int, copies: int, delta: float, k: int
) -> float:
    voters, on_easy, on_hard = committee
    wrong = np.arange(voters)[:, None] < np.where(np.arange(n) < k, on_hard, on_easy)
    # The other copies have no weight, so one voter can stand for them all, with their prior mass.
    predictions, weights = np.vstack([wrong, wrong[:1]]), [*[1] * voters, 0]
    prior = [*[1.0] * voters, voters * (copies - 1.0)]
    return _value(
        certify_vote, bound, predictions, np.zeros(n, dtype=bool), weights, delta=delta, prior=prior
    )


def _out_of_bag(bound: StatisticBound) -> Iterator[str]:
    """Ten voters with many examples each and few in common, of whom a random half err on a hard example."""
    voters, own, common, risk, delta = 10, max(300, bound.min_n), max(2, bound.min_n), 0.35, 0.01
    mask = np.hstack([np.ones((voters, common)), np.repeat(np.eye(voters), own, axis=1)]).astype(bool)
    half = np.broadcast_to(np.arange(voters)[:, None] < voters // 2, mask.shape)
    random, labels, failures = np.random.default_rng(0), np.zeros(mask.shape[1], dtype=bool), 0
    for _ in range(_TRIALS):
        wrong = random.permuted(half, axis=0) & (random.random(len(labels)) < risk)
        failures += _value(certify_vote, bound, wrong, labels, delta=delta, mask=mask) < risk
    if binom.sf(failures - 1, _TRIALS, delta) < _FALSE_ALARM:
        yield (
            f"Out of bag, with {own + common} examples for each voter and {common} for each pair, it was "
            f"below the vote's true error in {failures} of {_TRIALS} seeded trials at delta = {delta:g}."
        )


def of_votes(bound: StatisticBound) -> Iterator[str]:
    """Counterexamples to a `VoteBound`, on correlated voters: exact on a validation set, then out of bag."""
    for committee, setting in itertools.product(_COMMITTEES, _settings(bound)):
        for found in _too_often(functools.partial(_vote_value, bound, committee, *setting), 0, 1, *setting):
            voters, on_easy, on_hard = committee
            yield f"Of {voters} voters, {on_hard} err on a hard example, and otherwise {on_easy}. {found}"
    yield from _out_of_bag(bound)
