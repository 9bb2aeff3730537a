"""The infimum of a function over a bound's open parameters."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from pacregistry.declaration.parameter import Parameter
from pacregistry.numerics.batches import Batch, flatten
from pacregistry.numerics.search import minimise, stretched_grid

_GRID = stretched_grid(27, 30.0, 6.0, (-45.0, -37.0, 37.0, 45.0))


def on_range(parameter: Parameter, z: Any) -> Any:
    """The real line mapped onto the range, logarithmically towards each end."""
    low, high = parameter.limits
    if math.isinf(low) and math.isinf(high):
        return np.sinh(z)
    if math.isinf(high):
        value = low + np.exp(z)
    elif math.isinf(low):
        value = high - np.exp(-z)
    else:
        part = (high - low) / (1 + np.exp(np.abs(z)))
        value = np.where(z < 0, low + part, high - part)
    return np.clip(
        value,
        low if parameter.includes_low else math.nextafter(low, math.inf),
        high if parameter.includes_high else math.nextafter(high, -math.inf),
    )


def least(f: Callable[[Batch], Any], parameters: Sequence[Parameter], data: Batch, unit: float = 0.0) -> Any:
    """The infimum of f(data) over the parameters."""
    return _search(f, parameters, data, unit)[1] if parameters else f(data)


def best(f: Callable[[Batch], Any], parameters: Sequence[Parameter], data: Batch, unit: float = 0.0) -> Batch:
    """Values of the parameters that reach `least`."""
    found: Batch = {}
    for index, parameter in enumerate(parameters):
        found[parameter.name] = on_range(parameter, _search(f, parameters[index:], data | found, unit)[0])
    return found


def _search(
    f: Callable[[Batch], Any], parameters: Sequence[Parameter], data: Batch, unit: float
) -> tuple[Any, Any]:
    first, rest = parameters[0], parameters[1:]

    def objective(z: Any, batch: Batch) -> Any:
        return least(f, rest, batch | {first.name: on_range(first, z)}, unit)

    flat, shape = flatten(data)
    z, value = minimise(objective, _GRID, flat, math.prod(shape), unit)
    return z.reshape(shape), value.reshape(shape)
