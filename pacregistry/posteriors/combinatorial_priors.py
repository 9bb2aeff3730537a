"""Risks and log masses of the risk priors that come from a formula."""

import math
from typing import NamedTuple

import numpy as np

from pacregistry.errors import PacRegistryError
from pacregistry.hints import Floats, Integers

# Each array of this length takes 400 MB, and building a prior needs several.
_MOST_ATOMS = 50_000_000


class PointMasses(NamedTuple):
    """Risks, and the logarithm of the mass on each."""

    risks: Floats
    log_masses: Floats


def counts(size: int) -> Integers:
    """0, 1, ..., size."""
    if size > _MOST_ATOMS:
        raise PacRegistryError(f"This prior would have {size} atoms; the limit is {_MOST_ATOMS}.")
    return np.arange(size + 1)


def labelling(classes: int, items: int) -> PointMasses:
    """The number of wrong labels is Binomial(items, 1 - 1/classes)."""
    from scipy.special import gammaln

    wrong = counts(items)
    ways = gammaln(items + 1) - gammaln(wrong + 1) - gammaln(items - wrong + 1)
    return PointMasses(wrong / items, ways + wrong * math.log(classes - 1) - items * math.log(classes))


def permutation(classes: int) -> PointMasses:
    """Exactly m classes move with probability (the sum over j <= m of (-1)^j / j!) / (classes - m)!."""
    from scipy.special import gammaln

    moved = counts(classes)
    with np.errstate(under="ignore"):
        deranged = np.cumsum((-1.0) ** moved * np.exp(-gammaln(moved + 1)))
    possible = moved != 1
    moved, deranged = moved[possible], deranged[possible]
    return PointMasses(moved / classes, np.log(deranged) - gammaln(classes - moved + 1))
