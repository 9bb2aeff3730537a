"""Aligns arguments by their pandas labels, and puts those labels on results.

pandas is never imported here. If the caller has not imported it, no argument can have labels.
"""

import sys
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike

from pacregistry.errors import PacRegistryError
from pacregistry.hints import Integers

T = TypeVar("T")


class Index(Protocol):
    """The methods of a pandas index that the library uses."""

    @property
    def is_unique(self) -> bool: ...
    def __len__(self) -> int: ...
    def __getitem__(self, position: int) -> object: ...
    def tolist(self) -> list[object]: ...
    def equals(self, other: "Index") -> bool: ...
    def get_indexer(self, target: "Index") -> Integers: ...


def axes_of(value: object) -> tuple[Index, ...]:
    """The index of a Series, the index and columns of a DataFrame, or else an empty tuple."""
    pandas = sys.modules.get("pandas")
    return tuple(value.axes) if pandas and isinstance(value, pandas.Series | pandas.DataFrame) else ()


def positions_of(own: Index, wanted: Index) -> Integers | slice | None:
    """The positions in `own` of the labels in `wanted`, or None if the two have different labels."""
    if own.equals(wanted):
        return slice(None)
    if len(own) != len(wanted) or not (own.is_unique and wanted.is_unique):
        return None
    positions = own.get_indexer(wanted)
    return positions if np.all(positions >= 0) else None


def first_misplaced(own: Sequence[object], other: Sequence[object], known: Collection[object]) -> int | None:
    """The first position at which two lists of names differ, and the name in `own` is among the `known`."""
    pairs = enumerate(zip(own, other, strict=False))
    return next((position for position, (name, rival) in pairs if name != rival and name in known), None)


def first_position(marked: ArrayLike) -> tuple[int, ...]:
    """The position of the first True entry."""
    return tuple(int(i) for i in np.unravel_index(np.argmax(marked), np.shape(marked)))


def index_mismatch(first: str, second: str) -> PacRegistryError:
    """The error for two arguments that `positions_of` cannot pair."""
    return PacRegistryError(
        f"{first} and {second} have different indexes. Give them the same labels, each once, or pass "
        "their values to pair them by position."
    )


@dataclass(frozen=True, eq=False)
class Labels:
    """The axes that a call's pandas arguments share. `axes` is empty if the call has no such argument."""

    axes: tuple[Index, ...] = ()

    def fit(self, shape: tuple[int, ...]) -> bool:
        return bool(self.axes) and shape == tuple(map(len, self.axes))

    def on(self, result: T) -> T:
        """The result as a Python scalar if it is 0-dimensional, or as a pandas object if the labels fit."""
        array = np.asarray(result)
        if not array.ndim:
            return cast(T, array.item())
        if not self.fit(array.shape):
            return result
        kind = sys.modules["pandas"].Series if array.ndim == 1 else sys.modules["pandas"].DataFrame
        return cast(T, kind(array, *self.axes, dtype=array.dtype))

    def entry(self, name: str, shape: tuple[int, ...], position: tuple[int, ...]) -> str:
        """One entry of an argument as the user would index it: risk[3], or risk['wide']."""
        keys: list[object] = list(position)
        if self.fit(shape):
            keys = [axis[i] for axis, i in zip(self.axes, position, strict=True)]
        words = [repr(key) if isinstance(key, str) else str(key) for key in keys]
        return f"{name}[{', '.join(words)}]" if words else name


NO_LABELS = Labels()


def align(values: Mapping[str, object]) -> tuple[dict[str, object], Labels]:
    """The values with every pandas object in one order, and the labels of that order.

    The order is that of the first DataFrame, or else of the first Series.
    """
    labelled = {name: axes for name, value in values.items() if (axes := axes_of(value))}
    _require_one_order_in_lists(values)
    if not labelled:
        return dict(values), NO_LABELS
    reference = max(labelled, key=lambda name: len(labelled[name]))
    aligned, reordered = dict(values), []
    for name, axes in labelled.items():
        orders = _indexers(name, axes, reference, labelled[reference])
        if any(isinstance(positions, np.ndarray) for positions in orders):
            reordered.append(name)
        array = np.asarray(values[name])
        for axis, positions in enumerate(orders):
            array = array[(*[slice(None)] * axis, positions)]
        aligned[name] = array
    unlabelled = [name for name, value in values.items() if name not in labelled and _has_entries(value)]
    if reordered and unlabelled:
        raise PacRegistryError(
            f"{reference} and {reordered[0]} have different indexes, with the same labels in another order, "
            f"so it is not clear which order {unlabelled[0]} is in. Give {unlabelled[0]} labels too."
        )
    return aligned, Labels(labelled[reference])


def _require_one_order_in_lists(values: Mapping[str, object]) -> None:
    """A list of pandas objects is read by position, so all the call's labels must be in the same order."""
    if "pandas" not in sys.modules:
        return
    lists = {name: value for name, value in values.items() if isinstance(value, list | tuple) and value}
    if name := next((name for name, parts in lists.items() if axes_of(parts[0])), None):
        everything = [part for parts in lists.values() for part in parts] + list(values.values())
        first, *others = (axes[-1] for part in everything if (axes := axes_of(part)))
        if not all(map(first.equals, others)):
            raise PacRegistryError(
                f"{name} is a list of pandas objects, and the labels in this call differ. Join them in a "
                "DataFrame, which is paired by label."
            )


def _has_entries(value: object) -> bool:
    return isinstance(value, list | tuple | range) or bool(getattr(value, "ndim", 0))


def _indexers(
    name: str, axes: tuple[Index, ...], reference: str, wanted: tuple[Index, ...]
) -> list[Integers | slice | None]:
    """An indexer for each axis in `wanted`. None adds the axis that a Series lacks next to a DataFrame."""
    if len(axes) == len(wanted):
        orders = [positions_of(own, other) for own, other in zip(axes, wanted, strict=True)]
        is_paired = all(positions is not None for positions in orders)
    else:
        orders = [positions_of(axes[0], other) for other in wanted]
        is_paired = any(positions is not None for positions in orders)
        if all(positions is not None for positions in orders):
            raise PacRegistryError(
                f"The labels of {name} match both the rows and the columns of {reference}. Pass it as a "
                "DataFrame of the same shape."
            )
    if not is_paired:
        raise index_mismatch(reference, name)
    return orders
