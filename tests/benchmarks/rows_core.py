"""Benchmarks of the kl inverse, B_min, Q-bar, posteriors and start-up."""

import subprocess
import sys
import tracemalloc
import warnings
from functools import cache, partial

import baselines
import numpy as np
from baselines import DELTA, N
from scipy.special import logsumexp
from timing import (
    AS_INSTALLED,
    AS_LONG,
    AS_MUCH,
    COMMANDS,
    FASTER,
    MASSES,
    POSTERIORS,
    SCALE,
    Row,
    timed,
)

import pacregistry
from pacregistry import Bound, RiskPrior

SETTING = {"n": N, "delta": DELTA}
K = "(d + log(2*sqrt(n)/delta))/n"
TYPED = {
    "maurer": Bound("typed", D="t*log(t)", b=f"klinv(x, {K})"),
    "mcallester": Bound("typed", D="t*log(t)", b="x + sqrt((d + log(n/delta))/(2*(n - 1)))", min_n=2),
    "renyi:alpha=2": Bound("typed", D="t^2", b="klinv(x, sqrt(2*d/delta)/n)"),
}
# This one is timed, not used: it is no valid bound.
warnings.filterwarnings("ignore", category=pacregistry.RefutedBoundWarning)
NO_FAST_PATH = Bound("typed", D="(sqrt(t) - 1)^2", b=f"x + sqrt({K}/2)")
RANDOM = np.random.default_rng(0)


def speed_up(product, baseline, columns, sample, tolerance):
    """How many times faster an element. The baseline runs on an even sample of the same points."""
    ours, values = timed(lambda: product(*columns), 3)
    rows = np.linspace(0, len(values) - 1, sample).astype(int)
    points = list(zip(*(column[rows].tolist() for column in columns), strict=True))
    theirs, expected = timed(lambda: [baseline(*point) for point in points], 2)
    np.testing.assert_allclose(values[rows], expected, rtol=tolerance)
    return theirs / sample / (ours / len(values))


def kl_pairs(size):
    return RANDOM.uniform(0, 0.5, size), 10 ** RANDOM.uniform(-5, 0, size)


def one_pair():
    def one_at_a_time(x, c):
        return np.array([pacregistry.kl_inverse(*pair) for pair in zip(x.tolist(), c.tolist(), strict=True)])

    return speed_up(one_at_a_time, baselines.kl_inverse, kl_pairs(5_000), 5_000, 1e-10)


def q_bar(bound, b, lowest, target=0.015):
    product = partial(pacregistry.log_q_bar, bound, target=target, **SETTING)
    baseline = partial(baselines.log_q_bar, b, target=target, lowest=lowest)
    return speed_up(product, baseline, [np.linspace(0.0165, 0.5, 10_000)], 30, 1e-6)


def b_min(bound):
    columns = RANDOM.uniform(0.01, 0.5, 100_000), -(10 ** RANDOM.uniform(-1, 2.5, 100_000))

    def product(r, log_mass):
        return pacregistry.b_min(bound, r, log_mass=log_mass, **SETTING)

    return speed_up(product, partial(baselines.b_min, baselines.maurer), columns, 300, 1e-6)


def posterior_in_logsumexps(bound):
    risks = RANDOM.beta(5, 15, 1_000_000)
    ours, found = timed(lambda: pacregistry.optimal_posterior(bound, RiskPrior(risks), **SETTING))
    np.testing.assert_allclose(found.value, baselines.maurer_by_gibbs_scan(risks), rtol=1e-8)
    return ours / timed(lambda: logsumexp(risks), 20)[0]


def posterior_against_cvxpy(bound):
    # cvxpy's default solver fails on some random draws, so the risks are evenly spaced.
    risks = np.linspace(0.05, 0.5, 10_000)
    ours, found = timed(lambda: pacregistry.optimal_posterior(bound, RiskPrior(risks), **SETTING), 20)
    theirs, expected = timed(lambda: baselines.catoni_by_cvxpy(risks, 0.01), 3)
    np.testing.assert_allclose(found.value, expected, rtol=1e-4)
    return theirs / ours


def process(arguments, expected):
    def run(*words):
        line = [sys.executable, *words]
        return subprocess.run(line, check=True, capture_output=True, text=True, env=AS_INSTALLED).stdout

    ours, output = timed(lambda: run("-m", "pacregistry", *arguments.split()), 3)
    assert expected in output
    return ours / timed(lambda: run("-c", "import sympy, scipy.special"), 3)[0]


# Each gives the work at a size, and the number of float arrays of that size that go in and come out.
SCALING = {
    "kl_inverse": lambda size: (partial(pacregistry.kl_inverse, *kl_pairs(size)), 3),
    "optimal_posterior": lambda size: (
        partial(pacregistry.optimal_posterior, "maurer", RANDOM.beta(5, 15, size), **SETTING),
        2,
    ),
    "log_q_bar": lambda size: (
        partial(pacregistry.log_q_bar, "mcallester", np.linspace(0.0165, 0.5, size), 0.015, **SETTING),
        2,
    ),
}


@cache
def traced(name, size):
    """The time, and the peak memory as a multiple of the arrays, from one run of the work."""
    work, arrays = SCALING[name](size)
    tracemalloc.start()
    # The result is dropped at once, so that a repeat does not hold two.
    seconds = timed(lambda: bool([work()]), 1 if name == "log_q_bar" else 2)[0]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10 * arrays * 8 * size + 300e6
    return seconds, peak / (arrays * 8 * size)


def growth(name):
    return traced(name, 10**7)[0] / traced(name, 10**6)[0]


def memory(name):
    return traced(name, 10**7)[1]


def many_pairs():
    return speed_up(pacregistry.kl_inverse, baselines.kl_inverse, kl_pairs(10**6), 5_000, 1e-10)


def rows():
    for size, measure in (("1e6 pairs", many_pairs), ("one pair", one_pair)):
        yield Row(MASSES, f"`kl_inverse`, {size}", measure, FASTER, "scipy's `brentq` on each")
    nested = "nested scipy searches"
    for name, b, lowest in (
        ("maurer", baselines.maurer, -2_000),
        ("mcallester", baselines.mcallester, -2_000),
        ("renyi:alpha=2", baselines.renyi_2, -100),
    ):
        yield Row(
            MASSES, f"`log_q_bar`, `{name}`, 10,000 risks", partial(q_bar, name, b, lowest), FASTER, nested
        )
        yield Row(
            MASSES, "the same, typed as strings", partial(q_bar, TYPED[name], b, lowest), FASTER, nested
        )
    general = partial(q_bar, NO_FAST_PATH, baselines.hellinger_pinsker, -100, 0.009)
    yield Row(MASSES, "`log_q_bar`, Hellinger's D (no fast path), 10,000 risks", general, FASTER, nested)
    catoni = Bound("typed", D="t*log(t)", b="x + (d - log(delta))/100 + 100/(8*n)")
    for section, work, measure, bounds, unit, baseline in (
        (
            MASSES,
            "`b_min`, `maurer`, 100,000 priors",
            b_min,
            ("maurer", TYPED["maurer"]),
            FASTER,
            "scipy's `minimize_scalar`",
        ),
        (
            POSTERIORS,
            "`maurer`, 1e6 risks",
            posterior_in_logsumexps,
            ("maurer", TYPED["maurer"]),
            AS_LONG,
            "one `logsumexp`",
        ),
        (
            POSTERIORS,
            "`catoni:lam=0.01`, 10,000 risks",
            posterior_against_cvxpy,
            ("catoni:lam=0.01", catoni),
            FASTER,
            "cvxpy",
        ),
    ):
        for label, bound in zip((work, "the same, typed as strings"), bounds, strict=True):
            yield Row(section, label, partial(measure, bound), unit, baseline)
    compare = "compare -n 60000 --delta 0.035 --target 0.015 -r 0.0165"
    imports = "importing sympy and `scipy.special`"
    yield Row(COMMANDS, "the README's main job", partial(process, compare, "-389.680"), AS_LONG, imports)
    yield Row(COMMANDS, "`--help`", partial(process, "--help", "compare"), AS_LONG, imports)
    for name in SCALING:
        yield Row(SCALE, f"`{name}`, 1e7 values", partial(growth, name), AS_LONG, "1e6 values")
        yield Row(SCALE, "its peak memory", partial(memory, name), AS_MUCH, "its input and output")
