"""Values at fixed sample points. They choose what to try to prove, and never prove anything."""

import math
import zlib
from collections.abc import Mapping
from functools import lru_cache

import numpy as np
import sympy

from pacregistry.arithmetic import wide
from pacregistry.arithmetic.intervals import Interval
from pacregistry.evaluation.backends.arrays import ARRAYS
from pacregistry.evaluation.compiler import compiled
from pacregistry.hints import Floats
from pacregistry.symbols import n

COUNT = 400
# Far above rounding error. Too small a slack would lose proofs, and too large a one only costs time.
_RELATIVE_SLACK, _ABSOLUTE_SLACK = 1e-8, 1e-12
ROUNDING = 1e-13
"""The error of a sum, relative to the sizes of its terms, with room for the error in each."""
# A value that overflows downwards counts as this, so that its slack is finite.
_VAST = 1e300
# The share of the points that lie on each end that the range includes.
_ON_AN_END = 0.08


def evaluated(node: sympy.Expr, values: Mapping[str, Floats | float]) -> Floats:
    """The node in floats, with NaN where it is not real."""
    with np.errstate(all="ignore"):
        return np.asarray(wide.narrow(compiled(node)(ARRAYS, values)), dtype=float)


@lru_cache(maxsize=1024)
def drawn(name: str, side: Interval, count: int = COUNT) -> Floats:
    """Points of the interval, spread over many orders of magnitude towards each end."""
    source = np.random.default_rng(zlib.crc32(name.encode()))
    size = 10 ** np.clip(source.normal(0.0, source.choice([1.0, 2.5], count)), -5, 7)
    low, high = float(side.low), float(side.high)
    if name == n.name:
        points = np.minimum(np.floor(low + np.maximum(size, 1 / size) ** 1.5), high)
    elif math.isfinite(low) and math.isfinite(high):
        points = low + (high - low) / (1 + size)
    elif math.isfinite(low) or math.isfinite(high):
        points = low + size if math.isfinite(low) else high - size
    else:
        points = size * source.choice([-1, 1], count)
    lot = source.random(count)
    points = np.where((lot < _ON_AN_END) & (not side.low_open), low, points)
    return np.where((lot > 1 - _ON_AN_END) & (not side.high_open), high, points)


def falls_short(larger: Floats, smaller: Floats) -> Floats:
    """By how much `larger` is below `smaller`, beyond any rounding. It is 0 where it is not, or at a NaN."""
    with np.errstate(all="ignore"):
        larger = np.maximum(larger, -_VAST)
        gap = smaller - larger - _RELATIVE_SLACK * (np.abs(larger) + np.abs(smaller)) - _ABSOLUTE_SLACK
        return np.where(gap > 0, gap, 0.0)
