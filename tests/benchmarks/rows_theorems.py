"""A comparator's moment against a plain grid, and what the premises added to `compare --all`."""

import subprocess
import sys
from functools import cache

import numpy as np
from scipy.special import gammaln, logsumexp, rel_entr
from timing import AS_INSTALLED, timed

import pacregistry
from pacregistry import Bound
from pacregistry.constructions import numerical

SIZE = 10_000
# The last two have a sum that hardly changes with p, which is the worst case for branch and bound.
COMPARATORS = {
    "2*(x - p)^2": lambda x, p: 2 * (x - p) ** 2,
    "(x - p)^2/(x + p)": lambda x, p: (x - p) ** 2 / (x + p),
    "(sqrt(x) - sqrt(p))^2": lambda x, p: (np.sqrt(x) - np.sqrt(p)) ** 2,
    "abs(x - p)/5": lambda x, p: np.abs(x - p) / 5,
    "kl(x, p)/2": lambda x, p: (rel_entr(x, p) + rel_entr(1 - x, 1 - p)) / 2,
    "(x - p)^2/100": lambda x, p: (x - p) ** 2 / 100,
}
NEWEST = {"tempered-kl", "shifted-renyi"}
MAIN_JOB = "compare -n 60000 --delta 0.035 --target 0.015 -r 0.0165"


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
    (ours, upper), (theirs, lower) = _first_time(text), timed(lambda: _on_a_grid(COMPARATORS[text]), 3)
    assert lower <= upper <= lower + 0.01, (text, lower, upper)
    return ours / theirs


def _second_call():
    bound = Bound.from_comparator("f", "2*(x - p)^2")
    pacregistry.prove(bound)
    numerical._computed.cache_clear()
    first, second = (
        timed(lambda: pacregistry.certify(bound, 0.1, kl=3, n=SIZE, delta=0.05), 1)[0] for _ in "12"
    )
    return second / first


@cache
def _compare(*options):
    command = [sys.executable, "-m", "pacregistry", *MAIN_JOB.split(), *options]
    return timed(lambda: subprocess.run(command, env=AS_INSTALLED, check=True, capture_output=True), 3)[0]


def _compare_all():
    bounds = map(pacregistry.get, set(pacregistry.names()) - NEWEST)
    earlier = [f"--bound={bound.name}" for bound in bounds if not bound.open_of_kind("given")]
    return _compare("--all") / _compare(*earlier)


def rows():
    for text in COMPARATORS:
        yield f"moment of {text} at n = {SIZE}", "times a grid of 1000", lambda text=text: _against_grid(text)
    yield "moment: a second certificate at that n", "times the first", _second_call
    for text in ("2*(x - p)^2", "(x - p)^2/100"):
        yield (
            f"moment of {text} at n = 2000000",
            f"times n = {SIZE}",
            lambda text=text: _first_time(text, 2_000_000)[0] / _first_time(text)[0],
        )
    yield "compare --all", "times as long as without two premises", _compare_all
