"""A parameter's range in floats, and the map from the real line onto it.

Searches and samplers work in a coordinate z on the real line, which is logarithmic in the distance from each
finite end of the range. One grid of z then suits every parameter.
"""

import math

import numpy as np

from pacregistry.arithmetic import wide
from pacregistry.arithmetic.wide import Number
from pacregistry.bounds.parameter import Parameter
from pacregistry.evaluation.backends.arrays import ARRAYS
from pacregistry.evaluation.compiler import compile_expression
from pacregistry.hints import Floats, Reals


def range_ends(parameter: Parameter, n: Number | None) -> tuple[Reals, Reals]:
    """The ends of the range at sample size n, which may be None if they do not depend on n."""
    if not parameter.depends_on_n:
        return parameter.limits
    assert n is not None
    ends = zip((parameter.low, parameter.high), parameter.limits, strict=True)
    low, high = (
        wide.narrow(compile_expression(end)(ARRAYS, {"n": n})) if end.free_symbols else value
        for end, value in ends
    )
    return low, high


def map_to_range(parameter: Parameter, z: Reals, n: Number | None = None) -> Floats:
    """The parameter's value at coordinate z and sample size n. It increases with z, and stays in range."""
    low, high = range_ends(parameter, n)
    if parameter.low.is_infinite and parameter.high.is_infinite:
        return np.sinh(z)
    if parameter.high.is_infinite:
        value = low + np.exp(z)
    elif parameter.low.is_infinite:
        value = high - np.exp(-z)
    else:
        distance = (high - low) / (1 + np.exp(np.abs(z)))
        value = np.where(z < 0, low + distance, high - distance)
    return np.clip(
        value,
        low if parameter.includes_low else np.nextafter(low, math.inf),
        high if parameter.includes_high else np.nextafter(high, -math.inf),
    )
