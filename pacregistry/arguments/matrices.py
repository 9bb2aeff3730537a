"""Checks a matrix with a row for each predictor and a column for each example, and pairs arguments with it.

In these functions `name` is the argument being checked, and `matrix` is the name of the matrix argument.
"""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from pacregistry.arguments import masses
from pacregistry.arguments.labels import Index, Labels, axes_of, index_mismatch, positions_of
from pacregistry.errors import PacRegistryError
from pacregistry.hints import Floats


def require_matrix(name: str, shape: tuple[int, ...], rows: str) -> None:
    if len(shape) != 2 or 0 in shape:
        raise PacRegistryError(
            f"{name} must have one row for each {rows} and one column for each example, and at least one "
            f"of each. Its shape is {shape}."
        )


def require_equal_rows(name: str, value: object) -> None:
    """Refuse a list of rows that differ in length, or whose pandas labels differ."""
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
    """A pandas object's values, ordered like the matrix's axes `wanted`. Any other value is unchanged."""
    own = axes_of(value)
    if not wanted or len(own) != len(wanted):
        return value
    array = np.asarray(value)
    for axis, (labels, target) in enumerate(zip(own, wanted, strict=True)):
        positions = positions_of(labels, target)
        if positions is None:
            raise index_mismatch(matrix, name)
        array = array.take(np.arange(len(target))[positions], axis=axis)
    return array


def _row_labels(weights: object) -> tuple[Index, ...]:
    """The labels of a Series, or of the Series from which a `Categorical` was made."""
    index = getattr(weights, "index", None) if hasattr(weights, "log_weights") else None
    return axes_of(weights)[:1] if index is None else (index,)


def require_one_order(matrix: str, labelled: Mapping[str, tuple[Index, ...]]) -> None:
    """With an unlabelled matrix, arguments pair by position, so any labels that they have must agree."""
    indexes = [(name, axes[0]) for name, axes in labelled.items() if axes]
    for (first, own), (second, theirs) in pairwise(indexes):
        if not own.equals(theirs):
            raise PacRegistryError(
                f"{first} and {second} have different indexes, and only a DataFrame can pair them. Pass "
                f"{matrix} as one, or pass their values to pair them by position."
            )


def require_one_row_order(matrix: str, axes: tuple[Index, ...], **arguments: object) -> None:
    """`require_one_order` for arguments with an entry for each row, if the matrix has no `axes`."""
    if not axes:
        require_one_order(matrix, {name: _row_labels(value) for name, value in arguments.items()})


def row_weights(name: str, value: object, matrix: str, rows: int, axes: tuple[Index, ...]) -> Floats:
    """One log weight for each row, not normalised. None gives the uniform distribution."""
    if value is None:
        return np.full(rows, -np.log(rows))
    if hasattr(value, "log_weights"):
        labelled = Labels(_row_labels(value)).on(value.log_weights + getattr(value, "_log_total", 0.0))
        logs = masses.log_weights(name, None, in_order(name, labelled, matrix, axes[:1]))
    else:
        logs = masses.log_weights(name, in_order(name, value, matrix, axes[:1]), None)
    if len(logs) != rows:
        raise PacRegistryError(
            f"{name} has {len(logs)} entries, but {matrix} has {rows} rows. Each row is one predictor, and "
            "each column one example."
        )
    return logs
