"""Named arrays that travel together through a search, in blocks that fit the cache.

A batch maps names to numbers. Entries with no dimensions are shared by every point. Names that are not
symbols of a formula start with a dot, so that they cannot meet a plugin's parameter.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from pacregistry.errors import PacRegistryError
from pacregistry.numerics import wide
from pacregistry.numerics.progress import steps

Batch = dict[str, Any]


def common_shape(data: Batch) -> tuple[int, ...]:
    shapes = {name.lstrip("."): size for name, value in data.items() if (size := wide.shape(value))}
    try:
        return np.broadcast_shapes(*shapes.values())
    except ValueError:
        listed = ", ".join(f"{name} {size}" for name, size in shapes.items())
        raise PacRegistryError(f"The shapes do not broadcast together: {listed}.") from None


def take(data: Batch, rows: Any) -> Batch:
    return {
        name: wide.each(lambda a: a[rows], value) if wide.shape(value) else value
        for name, value in data.items()
    }


def spread(value: Any, shape: tuple[int, ...]) -> Any:
    """`value` broadcast to `shape`, as one row."""
    return wide.each(lambda a: (a if np.shape(a) == shape else np.broadcast_to(a, shape)).reshape(-1), value)


def flatten(data: Batch) -> tuple[Batch, tuple[int, ...]]:
    shape = common_shape(data)
    return {name: spread(value, shape) if wide.shape(value) else value for name, value in data.items()}, shape


def in_blocks(function: Callable[[Batch], Batch], data: Batch, size: int) -> Batch:
    """Apply `function` to flat blocks of `size` points, and gather its results in the broadcast shape."""
    shape = common_shape(data)
    points = math.prod(shape)
    shared = {name: wide.each(lambda a: np.ravel(a)[0], v) for name, v in data.items() if _single(v)}
    # Something must carry the length of the block.
    varying = {name: v for name, v in data.items() if name not in shared} or dict([next(iter(data.items()))])
    sources = {name: wide.each(lambda a: _flat_view(a, shape), value) for name, value in varying.items()}
    results: Batch = {}
    for start in steps(range(0, max(points, 1), size)):
        rows = slice(start, start + size)
        block = {name: wide.each(lambda a: a[rows], value) for name, value in sources.items()}  # noqa: B023
        for name, value in function(shared | block).items():
            if name not in results:
                results[name] = np.empty(points, dtype=np.asarray(value).dtype)
            results[name][rows] = value
    return {name: value.reshape(shape) for name, value in results.items()}


def _single(value: Any) -> bool:
    return math.prod(wide.shape(value)) == 1


def _flat_view(array: Any, shape: tuple[int, ...]) -> Any:
    view = np.broadcast_to(array, shape)
    return view.reshape(-1) if view.flags.c_contiguous or view.ndim == 1 else view.flat
