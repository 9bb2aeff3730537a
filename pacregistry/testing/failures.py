"""A search for problems on which a `LossBound` or a `VoteBound` fails with probability above delta.

In most of the problems an example is either easy or hard, and the bound's value depends only on the number k
of hard examples. The failure probability is then an exact binomial sum. The probability of a hard example is
chosen so that the true risk is just above the bound's value at some k. The prior is uniform on `copies`
independent copies of the predictor, and the posterior may select a copy that fails, with KL = log(copies).

Finding no counterexample does not prove the bound.
"""

import functools
import itertools
import math
from collections.abc import Callable, Iterator

import numpy as np
from scipy.stats import binom

from pacregistry import margins
from pacregistry.bounds.statistics import StatisticBound, VoteBound
from pacregistry.certificates.certify import Certificate, ImpossibleBound
from pacregistry.certificates.losses_votes.losses import certify_losses
from pacregistry.certificates.losses_votes.votes import certify_vote

# n, copies and delta. A small sample reveals a missing 1/n term, and many copies a wrong factor on KL. A
# large sample with KL = 0 reveals a wrong factor on the statistics, which slack hides in the other settings.
_SETTINGS = ((20, 1, 0.05), (200, 1, 1e-6), (200, 10**3, 0.5), (4000, 10**30, 0.05), (40_000, 1, 0.01))
# The values of k/n at which the bound is made to fail.
_HARD_FRACTIONS = (0, 0.02, 0.15, 0.45)
# The loss of an easy and of a hard example. With no hard one in the sample, its variance is 0.
_LOSSES = ((0, 1), (0.2, 1), (0.05, 0.6), (0, 0.3))
# The number of voters, and how many of them err on an easy and on a hard example. A tie counts as an error.
_COMMITTEES = ((2, 0, 1), (5, 0, 3), (6, 1, 3), (4, 0, 4))
# The out-of-bag test is a seeded simulation, which rejects a valid bound with at most this probability.
_TRIALS, _FALSE_ALARM = 40, 1e-9


def _certified_value(certify: Callable[..., Certificate], *arguments: object, **keywords: object) -> float:
    """The certificate's value. A negative one, which `certify` refuses, counts as 0 and so as a failure."""
    try:
        return float(certify(*arguments, **keywords))
    except ImpossibleBound:
        return 0.0


def _binomial_counterexamples(
    value_at: Callable[[int], float], easy: float, hard: float, n: int, copies: int, delta: float
) -> Iterator[str]:
    """Counterexamples for a bound with the value `value_at(k)`. `easy` and `hard` are the two losses."""
    value_at = functools.cache(value_at)
    for k in sorted({int(fraction * n) for fraction in _HARD_FRACTIONS}):
        # With a probability below k/n, the terms that dominate the sum would be far from k.
        p_hard = max((value_at(k) - easy) / (hard - easy), k / n) + margins.ACCURACY
        risk = easy + (hard - easy) * p_hard
        # The failure probability of one copy at which some copy fails with probability delta.
        allowed = -math.expm1(math.log1p(-delta) / copies) * (1 + margins.ACCURACY)
        if p_hard >= 1 or binom.cdf(k, n, p_hard) <= allowed:
            continue
        # The value need not grow with k, so only the counts at which it is seen to fail are added up.
        failing = (binom.pmf(count, n, p_hard) for count in range(k, -1, -1) if value_at(count) < risk)
        total = next((total for total in itertools.accumulate(failing) if total > allowed), None)
        if total is not None:
            rate = -math.expm1(copies * math.log1p(-min(total, 1 - margins.ROUNDING)))
            yield (
                f"Each of {n} examples is hard with probability {p_hard:.9g}, so the true risk is "
                f"{risk:.9g}. With a choice of {copies:g} independent copies and delta = {delta:g}, the "
                f"bound is below that with probability at least {rate:.3g}."
            )


def _loss_value(
    bound: StatisticBound, easy: float, hard: float, n: int, copies: int, delta: float, k: int
) -> float:
    losses = np.where(np.arange(n) < k, hard, easy)[None]
    return _certified_value(certify_losses, bound, losses, delta=delta, kl=math.log(copies))


def _vote_value(
    bound: StatisticBound, committee: tuple[int, int, int], n: int, copies: int, delta: float, k: int
) -> float:
    voters, on_easy, on_hard = committee
    wrong = np.arange(voters)[:, None] < np.where(np.arange(n) < k, on_hard, on_easy)
    # The other copies have no weight, so one voter can stand for them all, with their prior mass.
    predictions, weights = np.vstack([wrong, wrong[:1]]), [*[1] * voters, 0]
    prior = [*[1.0] * voters, voters * (copies - 1.0)]
    return _certified_value(
        certify_vote, bound, predictions, np.zeros(n, dtype=bool), weights, delta=delta, prior=prior
    )


def _out_of_bag_counterexamples(bound: StatisticBound) -> Iterator[str]:
    """Simulate ten voters that have many examples each and few in common.

    A random half of them err on each hard example. This catches a bound that uses n where it needs n2.
    """
    voters, own, common, risk, delta = 10, max(300, bound.min_n), max(2, bound.min_n), 0.35, 0.01
    mask = np.hstack([np.ones((voters, common)), np.repeat(np.eye(voters), own, axis=1)]).astype(bool)
    half = np.broadcast_to(np.arange(voters)[:, None] < voters // 2, mask.shape)
    random, labels, failures = np.random.default_rng(0), np.zeros(mask.shape[1], dtype=bool), 0
    for _ in range(_TRIALS):
        wrong = random.permuted(half, axis=0) & (random.random(len(labels)) < risk)
        failures += _certified_value(certify_vote, bound, wrong, labels, delta=delta, mask=mask) < risk
    if binom.sf(failures - 1, _TRIALS, delta) < _FALSE_ALARM:
        yield (
            f"Out of bag, with {own + common} examples for each voter and {common} for each pair, it was "
            f"below the vote's true error in {failures} of {_TRIALS} seeded trials at delta = {delta:g}."
        )


def counterexamples(bound: StatisticBound) -> Iterator[str]:
    """Descriptions of problems on which the bound fails too often, computed lazily."""
    settings = [(max(n, bound.min_n), copies, delta) for n, copies, delta in _SETTINGS]
    if isinstance(bound, VoteBound):
        for committee, setting in itertools.product(_COMMITTEES, settings):
            voters, on_easy, on_hard = committee
            value_at = functools.partial(_vote_value, bound, committee, *setting)
            for text in _binomial_counterexamples(value_at, 0, 1, *setting):
                yield f"Of {voters} voters, {on_hard} err on a hard example, and otherwise {on_easy}. {text}"
        yield from _out_of_bag_counterexamples(bound)
    else:
        for (easy, hard), setting in itertools.product(_LOSSES, settings):
            value_at = functools.partial(_loss_value, bound, easy, hard, *setting)
            for text in _binomial_counterexamples(value_at, easy, hard, *setting):
                yield f"The loss is {hard:g} on a hard example, and otherwise {easy:g}. {text}"
