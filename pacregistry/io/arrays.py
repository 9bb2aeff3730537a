"""Data that is in arrays already: npy, npz, Parquet, DataFrames and mappings of columns."""

import io
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from pacregistry.errors import PacRegistryError
from pacregistry.io.names import resemblance
from pacregistry.io.options import FileOptions
from pacregistry.io.sheet import MAX_BYTES, Cells, Sheet, objects, require_size, some, too_large

if TYPE_CHECKING:
    import pandas


def _cells(values: Any) -> Cells:
    """A column from a list, a Series, or a numpy, torch or JAX array. Masked entries are missing."""
    if hasattr(values, "detach"):
        values = values.detach().cpu().tolist()
    if isinstance(values, Sequence):
        return objects(values)
    array = np.asarray(values)
    if array.ndim == 1 and array.dtype.kind in "biufO" and not np.ma.is_masked(values):
        return array
    listed = (values if hasattr(values, "tolist") else array).tolist()
    return objects([cell.decode("utf-8", "replace") if isinstance(cell, bytes) else cell for cell in listed])


def _repeated(value: Any, size: int) -> Cells:
    """One value in every row. An array with no dimensions, as in an npz, stands for its number."""
    return objects([value.item() if hasattr(value, "ndim") else value]).repeat(size)


def from_frame(source: str, frame: "pandas.DataFrame") -> Sheet:
    """The levels of a column's name are joined with dots, as nested JSON keys are.

    A level of the index that is named like an input counts as a column.
    """
    names = [".".join(filter(None, map(str, n))) if isinstance(n, tuple) else n for n in frame.columns]
    levels = [n for n in frame.index.names if isinstance(n, str) and resemblance(n) and n not in names]
    columns = [*map(frame.index.get_level_values, levels), *(column for _, column in frame.items())]
    sheet = Sheet.of(source, [*levels, *names], map(_cells, columns))
    sheet.index, sheet.asides = frame.index, [f"{k}={v}" for k, v in frame.attrs.items() if k != "notes"]
    return sheet


def from_mapping(source: str, columns: Mapping[str, Any]) -> Sheet:
    """One number in place of a column holds for every row. Series must have the same labels."""
    labelled = {name: column for name, column in columns.items() if hasattr(column, "reindex")}
    index: Any = next((column.index for column in labelled.values()), None)
    aligned = dict(columns)
    for name, column in labelled.items():
        if not column.index.equals(index):
            if not column.index.is_unique or len(column) != len(index) or set(column.index) != set(index):
                raise PacRegistryError(
                    f"{next(iter(labelled))} and {name} have different indexes. Align them, or pass their "
                    "values."
                )
            aligned[name] = column.reindex(index)
    lists = {
        name: _cells(column)
        for name, column in aligned.items()
        if isinstance(column, list | tuple | range) or getattr(column, "ndim", 0) > 0
    }
    sizes = {len(cells) for cells in lists.values()} or {1}
    if len(sizes) > 1:
        listing = some(f"{name} has {len(cells)}" for name, cells in lists.items())
        raise PacRegistryError(f"{source}: its columns differ in length: {listing}.")
    size = sizes.pop()
    singles = {name: _repeated(value, size) for name, value in aligned.items() if name not in lists}
    sheet = Sheet.of(source, aligned, map((lists | singles).__getitem__, aligned))
    sheet.index = index
    return sheet


def from_array(source: str, array: Cells, options: FileOptions) -> Sheet:
    if array.dtype.names and array.ndim == 1 and array.size and array.itemsize:
        return Sheet.of(source, array.dtype.names, (_cells(array[name]) for name in array.dtype.names))
    if array.dtype.kind not in "biuf" or array.ndim not in (1, 2) or not array.size:
        raise PacRegistryError(
            f"{source} holds {array.dtype} of shape {array.shape}, not a list or a matrix of numbers."
        )
    matrix = array.reshape(len(array), -1)
    matrix = matrix.T if options.transpose else matrix
    require_size(source, *matrix.shape)
    return replace(Sheet.of(source, range(1, matrix.shape[1] + 1), matrix.T), transposed=options.transpose)


def read_numpy(source: str, content: bytes, options: FileOptions) -> Sheet:
    """An npy file, or an npz archive whose arrays are columns."""
    stream = io.BytesIO(content)
    try:
        with warnings.catch_warnings(action="ignore"):
            loaded = np.load(stream, allow_pickle=False)
            arrays = {} if isinstance(loaded, np.ndarray) else dict(loaded)
    except Exception as error:  # The header is parsed as Python, so errors of many types come out.
        reason = "it holds Python objects" if "pickle" in str(error) else error
        raise PacRegistryError(f"{source} cannot be read as an array of numbers: {reason}.") from None
    if len(arrays) > 1:
        return from_mapping(source, arrays)
    if arrays:
        [(name, loaded)] = arrays.items()
        if options.key_of(name) and loaded.ndim == 1:
            return from_mapping(source, arrays)
    elif stream.tell() < len(content):
        raise PacRegistryError(
            f"{source} has {len(content) - stream.tell():,} more bytes after its first array, as when "
            "np.save is called twice on one file. Join the arrays, and save them as one."
        )
    return from_array(source, loaded, options)


def read_parquet(source: str, content: bytes) -> Sheet:
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        raise PacRegistryError(
            f"{source} is Parquet, which needs pyarrow: pip install 'pacregistry[parquet]'."
        ) from None
    try:
        file = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(content))
        about = file.metadata
        require_size(source, about.num_rows, about.num_columns)
        if sum(about.row_group(i).total_byte_size for i in range(about.num_row_groups)) > MAX_BYTES:
            raise too_large(source)
        table = file.read(use_threads=False)
        while any(map(pyarrow.types.is_struct, table.schema.types)):
            table = table.flatten()
        numeric = pyarrow.types.is_integer, pyarrow.types.is_floating
        columns = [
            column.to_numpy() if any(test(column.type) for test in numeric) else objects(column.to_pylist())
            for column in table.columns
        ]
        levels = (file.schema_arrow.pandas_metadata or {}).get("index_columns", [])
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        raise PacRegistryError(f"{source} cannot be read as Parquet: {error}.") from None
    # pandas stores an index as last columns, or if its steps are even, as its ends alone.
    stored = {name: cells for name, cells in zip(table.column_names, columns, strict=True) if name in levels}
    kept = [place for place, name in enumerate(table.column_names) if name not in stored]
    sheet = Sheet.of(source, (table.column_names[i] for i in kept), (columns[i] for i in kept))
    for level in levels:
        if isinstance(level, dict):
            steps = range(level["start"], level["stop"], level["step"])
            # A program that filters the rows may leave the description as it was.
            if len(steps) == len(sheet):
                sheet = sheet.with_index(np.arange(steps.start, steps.stop, steps.step), level["name"])
        elif level in stored:
            sheet = sheet.with_index(stored[level], None if level.startswith("__index_level_") else level)
    return sheet
