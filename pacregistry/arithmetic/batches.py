"""Arrays that travel together through a search, in blocks that fit the cache.

A batch is a frozen dataclass, a dict or a tuple of arrays, nested to any depth, with one entry in each array
for each point. Numbers with no dimensions are shared by every point, and anything else is left alone.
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
    """The base of a batch whose parameters can be tuned. `state | {"lam": 0.1}` changes its setting."""

    setting: Setting

    def __or__(self, values: Mapping[str, Number]) -> Self:
        return replace(self, setting={**self.setting, **values})


def mapped(function: Callable[[Floats], Floats], batch: B, shared: bool = False) -> B:
    """A copy with `function` applied to each array that has dimensions, or with `shared` to each number."""
    result: object = batch
    if isinstance(batch, np.ndarray):
        result = function(batch) if batch.ndim or shared else batch
    elif isinstance(batch, dict):
        result = {name: mapped(function, part, shared) for name, part in batch.items()}
    elif isinstance(batch, wide.Wide):
        result = wide.Wide(*(mapped(function, part, shared) for part in batch))
    elif isinstance(batch, tuple):
        result = tuple(mapped(function, part, shared) for part in batch)
    elif fields := getattr(type(batch), "__dataclass_fields__", None):
        result = type(batch)(**{name: mapped(function, getattr(batch, name), shared) for name in fields})
    elif shared and isinstance(batch, np.number | np.bool_ | float):
        result = function(np.asarray(batch))
    return cast(B, result)


def _arrays(batch: object, name: str = "") -> Iterator[tuple[str, Floats]]:
    """The arrays that have dimensions, with their names, in the order in which `mapped` meets them."""
    if isinstance(batch, np.ndarray):
        yield from [(name, batch)] if batch.ndim else []
    elif isinstance(batch, dict):
        for key, part in batch.items():
            yield from _arrays(part, key)
    elif isinstance(batch, tuple):
        for part in batch:
            yield from _arrays(part, name)
    else:
        for key in getattr(type(batch), "__dataclass_fields__", ()):
            yield from _arrays(getattr(batch, key), key)


def common_shape(batch: object) -> Shape:
    arrays = list(_arrays(batch))
    try:
        return np.broadcast_shapes(*{array.shape for _, array in arrays})
    except ValueError:
        listed = ", ".join(f"{name.lstrip('.')} {array.shape}" for name, array in arrays)
        raise PacRegistryError(f"The shapes do not broadcast together: {listed}.") from None


def take(batch: B, rows: int | slice | Integers | Mask) -> B:
    """The batch at these points."""
    return mapped(lambda array: array[rows], batch)


def _row(array: Floats, shape: Shape) -> Floats:
    return (array if np.shape(array) == shape else np.broadcast_to(array, shape)).reshape(-1)


@overload
def spread(value: Reals, shape: Shape) -> Floats: ...
@overload
def spread(value: wide.Wide, shape: Shape) -> Number: ...
def spread(value: Number, shape: Shape) -> Number:
    """`value` broadcast to `shape`, as one row."""
    return wide.each(lambda array: _row(array, shape), value)


def flatten(batch: B) -> tuple[B, Shape]:
    """The batch with its points in one row, and the shape that they had."""
    shape = common_shape(batch)
    return mapped(lambda array: _row(array, shape), batch), shape


def in_blocks(function: Callable[[B], R], batch: B, size: int) -> R:
    """Apply `function` to flat blocks of `size` points, and gather its results in the broadcast shape.

    An array of one entry reaches `function` as a shared number. Something must carry the block's length, so
    with a single point the first number is an array.
    """
    shape = common_shape(batch)
    points = math.prod(shape)
    if points == 1:
        batch = _with_one_row(mapped(lambda array: array.ravel()[0], batch))
    else:
        batch = mapped(lambda a: a.ravel()[0] if a.size == 1 else np.broadcast_to(a, shape), batch)

    gathered: list[Floats] = []
    for start in steps(range(0, max(points, 1), size)):
        rows = slice(start, start + size)
        result = function(mapped(lambda array: _flat(array)[rows], batch))  # noqa: B023
        result = mapped(np.atleast_1d, result, shared=True)
        arrays = [array for _, array in _arrays(result)]
        gathered = gathered or [np.empty(points, array.dtype) for array in arrays]
        for whole, part in zip(gathered, arrays, strict=True):
            whole[rows] = part
    filled = iter(gathered)
    return mapped(lambda _: next(filled).reshape(shape), result)


def _flat(array: Floats) -> "Floats | np.flatiter[Floats]":
    """The entries in one row, without copying a broadcast array."""
    return array.reshape(-1) if array.flags.c_contiguous or array.ndim == 1 else array.flat


def _with_one_row(batch: B) -> B:
    """The batch of one point, with its first number made an array of length 1."""
    if isinstance(batch, np.ndarray | np.generic | float):
        return cast(B, np.reshape(batch, 1))
    if isinstance(batch, tuple):
        return cast(B, (_with_one_row(batch[0]), *batch[1:]))
    if isinstance(batch, dict):
        first = next(iter(batch))
        return cast(B, batch | {first: _with_one_row(batch[first])})
    return type(batch)(**_with_one_row(dict(vars(batch))))
