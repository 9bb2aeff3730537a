"""The infimum of any function over a bound's open parameters, by a grid. To tune b itself, use `Tuner`."""

import math
from collections.abc import Callable, Sequence
from typing import TypeVar, cast

import numpy as np

from pacregistry.arithmetic import wide
from pacregistry.arithmetic.batches import Setting, State, flatten
from pacregistry.arithmetic.wide import Number
from pacregistry.bounds.parameter import Parameter
from pacregistry.errors import PacRegistryError
from pacregistry.evaluation.backends.arrays import ARRAYS
from pacregistry.evaluation.compiler import compiled
from pacregistry.hints import Floats, Reals
from pacregistry.optimize.brent import minimise, stretched_grid

S = TypeVar("S", bound=Setting | State)

REACH = 45.0
"""A parameter is searched from exp(-REACH) to exp(REACH) away from each end of its range."""

# Steps of about 1 near the middle. At 37 a value's distance from an end of size 1 falls below one float.
GRID = stretched_grid(27, 30.0, 6.0, (-REACH, -37.0, 37.0, REACH))

MOST_NESTED = 3
"""The most parameters that are searched together. Each multiplies the time by about 50."""


def require_few(parameters: Sequence[Parameter]) -> None:
    """Refuse a nested search over more than MOST_NESTED parameters."""
    if len(parameters) > MOST_NESTED:
        names = [parameter.name for parameter in parameters]
        example = ",".join(f"{name}=..." for name in names[MOST_NESTED:])
        raise PacRegistryError(
            f"The open parameters {', '.join(names)} interact, and the limit for a joint search is "
            f"{MOST_NESTED}. Set the others, as in 'NAME:{example}'."
        )


def limits(parameter: Parameter, n: Number | None) -> tuple[Reals, Reals]:
    """The ends of the range at sample size n, which may be None if they do not depend on it."""
    if not parameter.depends_on_n:
        return parameter.limits
    assert n is not None
    ends = zip((parameter.low, parameter.high), parameter.limits, strict=True)
    low, high = (
        wide.narrow(compiled(end)(ARRAYS, {"n": n})) if end.free_symbols else value for end, value in ends
    )
    return low, high


def on_range(parameter: Parameter, z: Reals, n: Number | None = None) -> Floats:
    """The real line mapped onto the range at sample size n, logarithmically towards each end."""
    low, high = limits(parameter, n)
    if parameter.low.is_infinite and parameter.high.is_infinite:
        return np.sinh(z)
    if parameter.high.is_infinite:
        value = low + np.exp(z)
    elif parameter.low.is_infinite:
        value = high - np.exp(-z)
    else:
        part = (high - low) / (1 + np.exp(np.abs(z)))
        value = np.where(z < 0, low + part, high - part)
    return np.clip(
        value,
        low if parameter.includes_low else np.nextafter(low, math.inf),
        high if parameter.includes_high else np.nextafter(high, -math.inf),
    )


def setting_of(batch: Setting | State) -> Setting:
    return batch.setting if isinstance(batch, State) else batch


def updated(batch: S, values: Setting) -> S:
    return cast(S, batch | values)


def moved(batch: S, parameter: Parameter, z: Reals) -> S:
    """The batch with the parameter at `on_range` of z."""
    return updated(batch, {parameter.name: on_range(parameter, z, setting_of(batch).get("n"))})


def least(f: Callable[[S], Floats], parameters: Sequence[Parameter], data: S, unit: float = 0.0) -> Floats:
    """The infimum of f(data) over the parameters."""
    return search(f, parameters, data, unit)[1] if parameters else f(data)


def best(f: Callable[[S], Floats], parameters: Sequence[Parameter], data: S, unit: float = 0.0) -> Setting:
    """Values of the parameters that reach `least`."""
    for index, parameter in enumerate(parameters):
        data = moved(data, parameter, search(f, parameters[index:], data, unit)[0])
    return {parameter.name: setting_of(data)[parameter.name] for parameter in parameters}


def search(
    f: Callable[[S], Floats], parameters: Sequence[Parameter], data: S, unit: float = 0.0
) -> tuple[Floats, Floats]:
    """The best z of the first parameter, with the others tuned for each z, and the least value."""
    require_few(parameters)
    first, rest = parameters[0], parameters[1:]
    flat, shape = flatten(data)
    z, value = minimise(
        lambda z, batch: least(f, rest, moved(batch, first, z), unit), GRID, flat, math.prod(shape), unit
    )
    return z.reshape(shape), value.reshape(shape)
