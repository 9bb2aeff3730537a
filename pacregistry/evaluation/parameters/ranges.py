"""A parameter's range in floats, and the map from the real line onto it.

Searches and samplers work in a coordinate z on the real line, which is logarithmic in the distance from each
finite end of the range. One grid of z then suits every parameter. An integer parameter is rounded.
"""

import math
from functools import lru_cache

import numpy as np

from pacregistry import margins
from pacregistry.arithmetic import wide
from pacregistry.arithmetic.wide import Number
from pacregistry.bounds.parameter import Parameter, is_whole
from pacregistry.evaluation.backends.arrays import ARRAYS
from pacregistry.evaluation.compiler import compile_expression
from pacregistry.hints import Floats, Mask, Reals

# A costly parameter takes only the 57 values at these coordinates, so that each is computed once. A
# temperature is then within 30% of its best value, which widens the gap above the empirical risk by at most
# 3%.
_COSTLY_STEP, _COSTLY_REACH = 0.5, 14.0


def range_ends(parameter: Parameter, n: Number | None) -> tuple[Reals, Reals]:
    """The ends of the range at sample size n, which may be None if they do not depend on n.

    For an integer parameter they are its first and last value.
    """
    if not parameter.depends_on_n:
        return parameter.limits
    assert n is not None
    ends = zip((parameter.low, parameter.high), parameter.limits, strict=True)
    low, high = (
        wide.narrow(compile_expression(end)(ARRAYS, {"n": n})) if end.free_symbols else value
        for end, value in ends
    )
    return _whole_ends(parameter, low, high, wide.narrow(n)) if parameter.integer else (low, high)


_exact_whole_ends = lru_cache(maxsize=4096)(Parameter.whole_ends_at)


@np.errstate(invalid="ignore")
def _whole_ends(parameter: Parameter, low: Reals, high: Reals, n: Reals) -> tuple[Floats, Floats]:
    first = np.ceil(low) if parameter.includes_low else np.floor(low) + 1
    last = np.floor(high) if parameter.includes_high else np.ceil(high) - 1
    first, last, sizes = map(np.array, np.broadcast_arrays(first, last, n))
    for formula, end in ((parameter.low, low), (parameter.high, high)):
        if not is_whole(formula):
            # Rounding may put an end such as n^(1/3) on the wrong side of a whole number.
            in_doubt = np.abs(end - np.round(end)) <= margins.CERTIFICATE * np.maximum(np.abs(end), 1)
            for size in np.unique(sizes[np.broadcast_to(in_doubt, sizes.shape)]):
                first[sizes == size], last[sizes == size] = _exact_whole_ends(parameter, size)
    return first, last


def lies_in_range(parameter: Parameter, value: Reals, n: Number) -> Mask:
    """Whether the parameter may take the value at sample size n."""
    low, high = range_ends(parameter, n)
    if parameter.integer:
        return np.asarray((value >= low) & (value <= high) & (value == np.round(value)))
    above = value >= low if parameter.includes_low else value > low
    return np.asarray(above & (value <= high if parameter.includes_high else value < high))


def map_to_range(parameter: Parameter, z: Reals, n: Number | None = None) -> Floats:
    """The parameter's value at coordinate z and sample size n. It increases with z, and stays in range."""
    low, high = range_ends(parameter, n)
    if parameter.is_costly:
        z = np.clip(np.round(z / _COSTLY_STEP) * _COSTLY_STEP, -_COSTLY_REACH, _COSTLY_REACH)
    if parameter.low.is_infinite and parameter.high.is_infinite:
        value = np.sinh(z)
    elif parameter.high.is_infinite:
        value = low + np.exp(z)
    elif parameter.low.is_infinite:
        value = high - np.exp(-z)
    else:
        distance = (high - low) / (1 + np.exp(np.abs(z)))
        value = np.where(z < 0, low + distance, high - distance)
    if parameter.integer:
        # Adding 0 turns -0 into 0.
        return np.asarray(np.clip(np.round(value), low, high) + 0.0, float)
    return np.clip(
        value,
        low if parameter.includes_low else np.nextafter(low, math.inf),
        high if parameter.includes_high else np.nextafter(high, -math.inf),
    )
