"""Fixed pseudo-random points, and float values at them. They guide a search, and never prove anything."""

import math
import sys
import zlib
from collections.abc import Mapping
from functools import lru_cache

import numpy as np
import sympy

from pacregistry.arithmetic import wide
from pacregistry.arithmetic.intervals import End, Interval
from pacregistry.evaluation.backends.arrays import ARRAYS
from pacregistry.evaluation.compiler import compile_expression
from pacregistry.hints import Floats
from pacregistry.symbols import n

COUNT = 400
"""Enough that most false inequalities fail at one, and few enough to cost less than a proof."""
# Far above rounding error, so that two equal sides seldom seem to differ.
_RELATIVE_SLACK, _ABSOLUTE_SLACK = 1e-8, 1e-12
# A value that overflows downwards counts as minus this, so that its slack is finite.
_HUGE = 1e300
# The share of the points that lie on each closed end of a range.
_ON_AN_END = 0.08


def float_values(node: sympy.Expr, values: Mapping[str, wide.Number]) -> Floats:
    """The formula in floats, with NaN where it is not real."""
    with np.errstate(all="ignore"):
        return np.asarray(wide.narrow(compile_expression(node)(ARRAYS, values)), dtype=float)


def _as_float(end: End) -> float:
    """The end as a float. One that is too large for a float counts as infinite."""
    if -sys.float_info.max <= end <= sys.float_info.max:
        return float(end)
    return math.inf if end > 0 else -math.inf


@lru_cache(maxsize=1024)
@np.errstate(all="ignore")
def sample_points(name: str, side: Interval) -> Floats:
    """Values of the named symbol in its range, spread over many orders of magnitude towards each end."""
    source = np.random.default_rng(zlib.crc32(name.encode()))
    size = 10 ** np.clip(source.normal(0.0, source.choice([1.0, 2.5], COUNT)), -5, 7)
    low, high = _as_float(side.low), _as_float(side.high)
    if name == n.name:
        points = np.minimum(np.floor(low + np.maximum(size, 1 / size) ** 1.5), high - side.high_open)
    elif math.isfinite(low) and math.isfinite(high):
        points = low + (high - low) / (1 + size)
    elif math.isfinite(low) or math.isfinite(high):
        points = low + size if math.isfinite(low) else high - size
    else:
        points = size * source.choice([-1, 1], COUNT)
    lot = source.random(COUNT)
    points = np.where((lot < _ON_AN_END) & (not side.low_open), low, points)
    return np.where((lot > 1 - _ON_AN_END) & (not side.high_open), high, points)


def shortfall(larger: Floats, smaller: Floats) -> Floats:
    """By how much `larger` is below `smaller`, beyond rounding. It is 0 where it is not, or at a NaN."""
    with np.errstate(all="ignore"):
        larger = np.maximum(larger, -_HUGE)
        gap = smaller - larger - _RELATIVE_SLACK * (np.abs(larger) + np.abs(smaller)) - _ABSOLUTE_SLACK
        return np.where(gap > 0, gap, 0.0)
