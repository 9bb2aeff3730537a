"""Reads numpy's npy and npz files, and Parquet."""

import io
from typing import Any

import numpy as np

from pacregistry.arguments.frames import frame_of
from pacregistry.errors import PacRegistryError, ignore_warnings
from pacregistry.io.sheet import Cells, Sheet, require_size, serial_names


def read_numpy(source: str, content: bytes) -> Sheet | dict[str, Any]:
    stream = io.BytesIO(content)
    try:
        with ignore_warnings(Warning, "(numpy|pacregistry.io|<unknown)"):
            loaded = np.load(stream, allow_pickle=False)
            if not isinstance(loaded, np.ndarray):
                return dict(loaded)
    except Exception as error:  # The header is parsed as Python, which raises errors of many types.
        reason = "it holds Python objects" if "pickle" in str(error) else error
        raise PacRegistryError(f"{source} cannot be read as an array of numbers: {reason}.") from None
    if stream.tell() < len(content):
        raise PacRegistryError(
            f"{source} has {len(content) - stream.tell():,} more bytes after its first array, as when "
            "np.save is called twice on one file. Join the arrays, and save them as one."
        )
    return from_array(source, loaded)


def from_array(source: str, array: Cells) -> Sheet:
    if array.dtype.names and array.ndim == 1 and array.itemsize:
        return Sheet.of(source, array.dtype.names, (array[name] for name in array.dtype.names))
    if array.dtype.kind not in "biufUO" or array.ndim not in (1, 2) or not array.size:
        raise PacRegistryError(f"{source} holds {array.dtype} of shape {array.shape}, not a list or matrix.")
    matrix = array.reshape(len(array), -1)
    require_size(source, *matrix.shape)
    return Sheet.of(source, serial_names(matrix.shape[1]), matrix.T)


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
        metadata = file.metadata
        size = sum(metadata.row_group(i).total_byte_size for i in range(metadata.num_row_groups))
        require_size(source, metadata.num_rows, metadata.num_columns, size)
        frame = frame_of(file.read(use_threads=False))
        assert frame
        sheet = Sheet.of(source, *frame.columns())
        levels = (file.schema_arrow.pandas_metadata or {}).get("index_columns", [])
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        raise PacRegistryError(f"{source} cannot be read as Parquet: {error}") from None
    # pandas stores each level of an index as a last column, or a RangeIndex as its start, stop and step.
    for level in levels:
        if isinstance(level, dict):
            steps = range(level["start"], level["stop"], level["step"])
            # A program that filters the rows may leave this metadata unchanged.
            if len(steps) == len(sheet):
                sheet.add_index(np.arange(steps.start, steps.stop, steps.step), level["name"])
        elif level in sheet.columns:
            sheet.add_index(sheet.columns.pop(level), None if level.startswith("__index_level_") else level)
    return sheet
