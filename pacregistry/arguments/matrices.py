"""A matrix of predictors by examples, and the weights on its rows."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from pacregistry.arguments import masses
from pacregistry.arguments.frames import Frame
from pacregistry.arguments.labels import Index, Labels, axes_of, different_indexes, order
from pacregistry.errors import PacRegistryError
from pacregistry.hints import Floats


def require_matrix(name: str, shape: tuple[int, ...], rows: str) -> None:
    if len(shape) != 2 or 0 in shape:
        raise PacRegistryError(
            f"{name} must have one row for each {rows} and one column for each example, and at least one "
            f"of each. Its shape is {shape}."
        )


def require_equal_rows(name: str, value: object) -> None:
    """Name the row that makes a list of lists ragged, or that has its examples in another order."""
    if isinstance(value, list | tuple) and all(
        isinstance(row, list | tuple) or np.ndim(row) for row in value
    ):
        for position, row in enumerate(value):
            if len(row) != len(value[0]):
                raise PacRegistryError(
                    f"{name}[{position}] has {len(row)} entries, and {name}[0] has {len(value[0])}. Every "
                    "row needs one for each example."
                )
        require_one_order(name, {f"{name}[{i}]": axes_of(row) for i, row in enumerate(value)})


def in_order(name: str, value: object, matrix: str, wanted: tuple[Index, ...]) -> object:
    """A pandas object in the order of the matrix's labels `wanted`. Anything else pairs by position."""
    own = axes_of(value)
    if not wanted or len(own) != len(wanted):
        return value
    array = np.asarray(value)
    for axis, (labels, target) in enumerate(zip(own, wanted, strict=True)):
        positions = order(labels, target)
        if positions is None:
            raise different_indexes(matrix, name)
        array = array.take(np.arange(len(target))[positions], axis=axis)
    return array


def require_same_columns(name: str, own: Frame | None, matrix: str, theirs: Frame | None) -> None:
    """Tables pair by position unless both are pandas's, so names that they share must be in one order."""
    if own and theirs and (own.index is None or theirs.index is None):
        shared = set(own.names) & set(theirs.names)
        for first, second in zip(own.names, theirs.names, strict=True):
            if first != second and first in shared:
                raise PacRegistryError(
                    f"{name} has the column {first!r} where {matrix} has {second!r}. Put both in one order."
                )


def _rows_of(weights: object) -> tuple[Index, ...]:
    """The labels of a Series, or of the one from which a `Categorical` was made."""
    index = getattr(weights, "index", None) if hasattr(weights, "log_weights") else None
    return axes_of(weights)[:1] if index is None else (index,)


def require_one_order(matrix: str, labelled: Mapping[str, tuple[Index, ...]]) -> None:
    """Beside a matrix with no labels, arguments pair by position, so those that have labels must agree."""
    for (first, own), (second, theirs) in pairwise(
        (name, axes[0]) for name, axes in labelled.items() if axes
    ):
        if not own.equals(theirs):
            raise PacRegistryError(
                f"{first} and {second} have different indexes, and only a DataFrame can pair them. Pass "
                f"{matrix} as one, or pass their values to pair them by position."
            )


def require_one_row_order(matrix: str, axes: tuple[Index, ...], **arguments: object) -> None:
    """The same for arguments with an entry for each row, unless the matrix's own `axes` can pair them."""
    if not axes:
        require_one_order(matrix, {name: _rows_of(value) for name, value in arguments.items()})


def row_weights(name: str, value: object, matrix: str, rows: int, axes: tuple[Index, ...]) -> Floats:
    """The log weights as they were given, one for each row. None gives equal ones, which add up to 1."""
    if value is None:
        return np.full(rows, -np.log(rows))
    if hasattr(value, "log_weights"):
        labelled = Labels(_rows_of(value)).on(value.log_weights + getattr(value, "_log_total", 0.0))
        logs = masses.log_weights(name, None, in_order(name, labelled, matrix, axes[:1]))
    else:
        logs = masses.log_weights(name, in_order(name, value, matrix, axes[:1]), None)
    if len(logs) != rows:
        raise PacRegistryError(
            f"{name} has {len(logs)} entries, but {matrix} has {rows} rows. Each row is one predictor, and "
            "each column one example."
        )
    return logs
