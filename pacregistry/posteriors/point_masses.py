"""Point masses on the axis of empirical risks, and sums of masses that are held as logarithms."""

import math
from typing import NamedTuple

import numpy as np

from pacregistry.errors import PacRegistryError
from pacregistry.hints import Floats, Integers

NEGLIGIBLE = -600.0
"""A log weight that adds nothing to a sum. exp is many times slower where it underflows, below -708."""

# Each array of this length takes 400 MB, and building a prior needs several.
_MAX_SUPPORT_SIZE = 50_000_000


class PointMasses(NamedTuple):
    """Risks, and the logarithm of the mass on each."""

    risks: Floats
    log_masses: Floats


def integers_up_to(size: int) -> Integers:
    """0, 1, ..., `size`, as the support of a prior. One that would not fit in memory is refused."""
    if size > _MAX_SUPPORT_SIZE:
        raise PacRegistryError(
            f"This prior would have {size} point masses; the limit is {_MAX_SUPPORT_SIZE}."
        )
    return np.arange(size + 1)


def log_normalise(logs: Floats) -> tuple[Floats, float]:
    """Log weights scaled to a total of 1, and the log of their former total.

    For speed in inner loops, the total counts each relative log weight as at least NEGLIGIBLE.
    """
    largest = np.argmax(logs)
    shifted = logs - logs[largest]
    others = np.exp(np.maximum(shifted, NEGLIGIBLE))
    others[largest] = 0
    log_total = math.log1p(others.sum())
    return shifted - log_total, float(logs[largest] + log_total)


@np.errstate(all="ignore")
def log_cumulative_mass(log_masses: Floats) -> Floats:
    """Entry k is the log of the sum of the first k masses. Near 1 it uses the complement, for accuracy."""
    head = np.logaddexp.accumulate(np.append(-np.inf, log_masses))
    tail = np.logaddexp.accumulate(np.append(log_masses, -np.inf)[::-1])[::-1]
    return np.where(tail < -1, np.log1p(-np.exp(tail)), head)
