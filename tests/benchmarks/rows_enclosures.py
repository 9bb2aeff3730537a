"""Benchmarks of the certified intervals, at the default relative width of 1e-6."""

from functools import partial

from baselines import DELTA, N
from timing import (
    AS_LONG,
    MASSES,
    Row,
    timed,
)

import pacregistry

SETTING = {"n": N, "delta": DELTA}
TARGET = 0.015
# From a mass at which the best posterior is on risk 0 to one at which it is the prior.
R, LOG_MASSES = 0.0165, (-3.0, -30.0, -100.0, -1000.0)


def seconds(name):
    """The slowest of B_min at four masses, and of Q-bar far from the threshold and just past it."""
    edge = pacregistry.compare(name, R, TARGET, **SETTING)[0]["threshold"]
    calls = [partial(pacregistry.b_min_interval, name, R, log_mass=mass) for mass in LOG_MASSES]
    calls += [partial(pacregistry.log_q_bar_interval, name, r, TARGET) for r in (R, 1.001 * edge)]
    results = [timed(partial(call, **SETTING), 2) for call in calls]
    assert all(found.converged for _, found in results)
    return max(time for time, _ in results)


def against_plain(name):
    ours, found = timed(lambda: pacregistry.log_q_bar_interval(name, R, TARGET, **SETTING))
    theirs, value = timed(lambda: pacregistry.log_q_bar(name, R, TARGET, **SETTING))
    assert found.low <= value <= found.high
    return ours / theirs


def rows():
    names = "catoni", "mcallester", "maurer", "renyi"
    for name in names:
        yield Row(
            MASSES,
            f"`log_q_bar_interval`, `{name}`",
            partial(against_plain, name),
            AS_LONG,
            "one `log_q_bar`",
        )
    yield Row(
        MASSES, "the slowest of 24 intervals for those bounds", lambda: max(map(seconds, names)), "s", ""
    )
