"""A comparator's moment against a plain grid."""

from functools import partial

import numpy as np
from scipy.special import gammaln, logsumexp, rel_entr
from timing import (
    AS_LONG,
    COMPARATORS,
    Row,
    timed,
)

import pacregistry
from pacregistry import Bound
from pacregistry.constructions import numerical

SIZE, LARGEST = 10_000, 2_000_000
# The last two have a sum that hardly changes with p, which is the worst case for branch and bound.
EXAMPLES = {
    "2*(x - p)^2": lambda x, p: 2 * (x - p) ** 2,
    "(x - p)^2/(x + p)": lambda x, p: (x - p) ** 2 / (x + p),
    "(sqrt(x) - sqrt(p))^2": lambda x, p: (np.sqrt(x) - np.sqrt(p)) ** 2,
    "abs(x - p)/5": lambda x, p: np.abs(x - p) / 5,
    "kl(x, p)/2": lambda x, p: (rel_entr(x, p) + rel_entr(1 - x, 1 - p)) / 2,
    "(x - p)^2/100": lambda x, p: (x - p) ** 2 / 100,
}


def _on_a_grid(Delta):
    """The baseline: the sum at 1,000 values of p. It is below the moment."""
    k = np.arange(SIZE + 1)
    binomial = gammaln(SIZE + 1) - gammaln(k + 1) - gammaln(SIZE - k + 1)
    return max(
        logsumexp(binomial + k * np.log(p) + (SIZE - k) * np.log1p(-p) + SIZE * Delta(k / SIZE, p))
        for p in np.linspace(0.0005, 0.9995, 1000)
    )


def _first_time(text, size=SIZE):
    [moment] = Bound.from_comparator("f", text).b.find(lambda part: str(part) == "log_moment(n)")

    def work():
        numerical._computed.cache_clear()
        return float(moment.atom.on_arrays(np.float64(size)))

    return timed(work, repeats=3 if size == SIZE else 1)


def _against_grid(text):
    (ours, upper), (theirs, lower) = _first_time(text), timed(lambda: _on_a_grid(EXAMPLES[text]), 3)
    assert lower <= upper <= lower + 0.01, (text, lower, upper)
    return ours / theirs


def _growth(text):
    return _first_time(text, LARGEST)[0] / _first_time(text)[0]


def _second_call():
    bound = Bound.from_comparator("f", "2*(x - p)^2")
    pacregistry.prove(bound)
    numerical._computed.cache_clear()
    first, second = (
        timed(lambda: pacregistry.certify(bound, 0.1, kl=3, n=SIZE, delta=0.05), 1)[0] for _ in "12"
    )
    return second / first


def rows():
    for text in EXAMPLES:
        work = f"the moment of `{text}`, n = {SIZE:,}"
        yield Row(COMPARATORS, work, partial(_against_grid, text), AS_LONG, "its sum at 1,000 values of p")
    for text in ("2*(x - p)^2", "(x - p)^2/100"):
        work = f"the moment of `{text}`, n = {LARGEST:,}"
        yield Row(COMPARATORS, work, partial(_growth, text), AS_LONG, f"n = {SIZE:,}")
    yield Row(COMPARATORS, "a second certificate at the same n", _second_call, AS_LONG, "the first")
