"""Batches: nested structures of arrays that vectorised searches index, broadcast and split as one.

A batch is a frozen dataclass, a dict or a tuple, nested to any depth, like a pytree in JAX. Each of its
arrays has one entry for each point, which is one instance of a problem. A scalar is shared by all the points,
and any other value is passed through unchanged.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Self, TypeAlias, TypeVar, cast, overload

import numpy as np

from pacregistry.arithmetic import wide
from pacregistry.arithmetic.wide import Number
from pacregistry.errors import PacRegistryError
from pacregistry.hints import Floats, Integers, Mask, Reals
from pacregistry.progress import steps

Setting: TypeAlias = dict[str, Number]
"""Values for a formula's symbols, by name: n, delta and the parameters."""

B = TypeVar("B")
R = TypeVar("R")
Shape: TypeAlias = tuple[int, ...]


@dataclass(frozen=True)
class State:
    """The base of a batch that has a setting. `state | {"lam": 0.1}` is a copy with that value changed."""

    setting: Setting

    def __or__(self, values: Mapping[str, Number]) -> Self:
        return replace(self, setting={**self.setting, **values})


def map_arrays(function: Callable[[Floats], Floats], batch: B, shared: bool = False) -> B:
    """A copy of the batch with `function` applied to each array, and with `shared` to each scalar too."""
    result: object = batch
    if isinstance(batch, np.ndarray):
        result = function(batch) if batch.ndim or shared else batch
    elif isinstance(batch, dict):
        result = {name: map_arrays(function, part, shared) for name, part in batch.items()}
    elif isinstance(batch, wide.Wide):
        result = wide.Wide(*(map_arrays(function, part, shared) for part in batch))
    elif isinstance(batch, tuple):
        result = tuple(map_arrays(function, part, shared) for part in batch)
    elif fields := getattr(type(batch), "__dataclass_fields__", None):
        result = type(batch)(**{name: map_arrays(function, getattr(batch, name), shared) for name in fields})
    elif shared and isinstance(batch, np.number | np.bool_ | float):
        result = function(np.asarray(batch))
    return cast(B, result)


def _named_arrays(batch: object, name: str = "") -> Iterator[tuple[str, Floats]]:
    """The arrays of a batch with their names, leaving out scalars, in the order of `map_arrays`."""
    if isinstance(batch, np.ndarray):
        yield from [(name, batch)] if batch.ndim else []
    elif isinstance(batch, dict):
        for key, part in batch.items():
            yield from _named_arrays(part, key)
    elif isinstance(batch, tuple):
        for part in batch:
            yield from _named_arrays(part, name)
    else:
        for key in getattr(type(batch), "__dataclass_fields__", ()):
            yield from _named_arrays(getattr(batch, key), key)


def common_shape(batch: object) -> Shape:
    arrays = list(_named_arrays(batch))
    try:
        return np.broadcast_shapes(*{array.shape for _, array in arrays})
    except ValueError:
        listed = ", ".join(f"{name.lstrip('.')} {array.shape}" for name, array in arrays)
        raise PacRegistryError(f"The shapes do not broadcast together: {listed}.") from None


def take(batch: B, rows: int | slice | Integers | Mask) -> B:
    """The batch restricted to these points."""
    return map_arrays(lambda array: array[rows], batch)


def _broadcast_array(array: Floats, shape: Shape) -> Floats:
    return (array if np.shape(array) == shape else np.broadcast_to(array, shape)).reshape(-1)


@overload
def broadcast_flat(value: Reals, shape: Shape) -> Floats: ...
@overload
def broadcast_flat(value: wide.Wide, shape: Shape) -> Number: ...
def broadcast_flat(value: Number, shape: Shape) -> Number:
    """`value` broadcast to `shape`, and then flattened."""
    return wide.map_parts(lambda array: _broadcast_array(array, shape), value)


def flatten(batch: B) -> tuple[B, Shape]:
    """The batch with its arrays broadcast together and flattened, and their broadcast shape."""
    shape = common_shape(batch)
    return map_arrays(lambda array: _broadcast_array(array, shape), batch), shape


def in_blocks(function: Callable[[B], R], batch: B, size: int) -> R:
    """Apply `function` to flat blocks of `size` points, and gather its results in the broadcast shape.

    Blocks keep the temporary arrays in the processor's cache. An array of one entry is passed as a scalar.
    If there is only one point, the first number is passed as an array, so that the block has a length.
    """
    shape = common_shape(batch)
    points = math.prod(shape)
    if points == 1:
        batch = _first_as_array(map_arrays(lambda array: array.ravel()[0], batch))
    else:
        batch = map_arrays(lambda a: a.ravel()[0] if a.size == 1 else np.broadcast_to(a, shape), batch)

    gathered: list[Floats] = []
    for start in steps(range(0, max(points, 1), size)):
        rows = slice(start, start + size)
        result = function(map_arrays(lambda array: _flat_view(array)[rows], batch))  # noqa: B023
        result = map_arrays(np.atleast_1d, result, shared=True)
        arrays = [array for _, array in _named_arrays(result)]
        gathered = gathered or [np.empty(points, array.dtype) for array in arrays]
        for whole, part in zip(gathered, arrays, strict=True):
            whole[rows] = part
    filled = iter(gathered)
    return map_arrays(lambda _: next(filled).reshape(shape), result)


def _flat_view(array: Floats) -> "Floats | np.flatiter[Floats]":
    """A flat view or iterator, which avoids copying a broadcast array."""
    return array.reshape(-1) if array.flags.c_contiguous or array.ndim == 1 else array.flat


def _first_as_array(batch: B) -> B:
    """The batch of one point, with its first number made an array of length 1."""
    if isinstance(batch, np.ndarray | np.generic | float):
        return cast(B, np.reshape(batch, 1))
    if isinstance(batch, tuple):
        return cast(B, (_first_as_array(batch[0]), *batch[1:]))
    if isinstance(batch, dict):
        first = next(iter(batch))
        return cast(B, batch | {first: _first_as_array(batch[first])})
    return type(batch)(**_first_as_array(dict(vars(batch))))
