"""Bounds from per-example losses, and for majority votes."""

import tracemalloc
from functools import cache, partial

import numpy as np
from timing import (
    AS_LONG,
    AS_MUCH,
    FASTER,
    LOSSES,
    Row,
    timed,
)

import pacregistry

TREES, EXAMPLES = 500, 20_000


@cache
def forest(examples=EXAMPLES):
    """Predictions, labels and out-of-bag masks, of unequal trees that find the same examples hard."""
    random = np.random.default_rng(0)
    chance = random.uniform(0.8, 1.2, (TREES, 1)) * random.beta(0.5, 3, examples)
    labels = random.integers(2, size=examples)
    return labels ^ (random.random(chance.shape) < chance), labels, random.random(chance.shape) < np.exp(-1)


@cache
def pair_loop():
    """The time that a numpy loop over the pairs i <= j takes to count, and the two counts."""
    predictions, labels, mask = forest()

    def count():
        wrong, (overlap, both) = predictions != labels, np.zeros((2, TREES, TREES))
        for i in range(TREES):
            for j in range(i, TREES):
                common = mask[i] & mask[j]
                overlap[i, j] = overlap[j, i] = common.sum()
                both[i, j] = both[j, i] = (wrong[i] & wrong[j] & common).sum()
        return overlap, both

    return timed(count, repeats=1)


def optimal_vote(name, examples=EXAMPLES):
    predictions, labels, mask = forest(examples)
    return pacregistry.certify_vote(name, predictions, labels, "optimal", delta=0.05, mask=mask)


def vote_speed(name):
    baseline, (overlap, both) = pair_loop()
    seconds, found = timed(partial(optimal_vote, name))
    if "e" in found.statistics:
        np.testing.assert_allclose(found.statistics["e"], found.weights @ (both / overlap) @ found.weights)
    assert found.n == overlap.diagonal().min()
    assert found.n_pair in (None, overlap.min())
    return baseline / seconds


@cache
def losses(examples=10_000):
    random = np.random.default_rng(0)
    return random.beta(random.uniform(0.3, 1, (1000, 1)), 4, (1000, examples))


def coin_betting(examples=10_000):
    return pacregistry.certify_losses("coin-betting", losses(examples), np.arange(1, 1001), delta=0.05)


def coin_betting_passes():
    matrix = losses()
    seconds, found = timed(coin_betting, repeats=3)
    relaxed = pacregistry.certify_losses("betting-bernstein", matrix, found.weights, delta=0.05)
    assert found.risk < found.value < relaxed.value
    return seconds / timed(lambda: np.log(matrix))[0]


def peak_over(work, matrix):
    work()
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / matrix.nbytes


def rows():
    for name in pacregistry.names("vote"):
        work = f"`{name}`, optimal weights, {TREES} trees by {EXAMPLES:,} examples"
        yield Row(LOSSES, work, partial(vote_speed, name), FASTER, "counting pairs in a numpy loop")
    yield Row(
        LOSSES, "`coin-betting`, 1,000 by 10,000 losses", coin_betting_passes, AS_LONG, "`np.log` of them"
    )
    for name, measure in (
        ("vote-tandem", lambda: peak_over(partial(optimal_vote, "vote-tandem"), forest(EXAMPLES)[0])),
        ("coin-betting", lambda: peak_over(coin_betting, losses(10_000))),
    ):
        yield Row(LOSSES, f"`{name}`, extra memory", measure, AS_MUCH, "its input")
