"""Excel workbooks and numpy arrays."""

import io
import warnings
import zipfile
from typing import Any

import numpy as np

from pacregistry.errors import PacRegistryError
from pacregistry.reports.files.sheet import Layout, Sheet, from_rows, is_blank, unique_names

_MOST_CELLS = 50_000_000


def _value(cell: Any) -> Any:
    """A cell formatted as a percentage holds a fraction. The sign keeps it from being divided again."""
    if isinstance(cell.value, int | float) and "%" in (cell.number_format or ""):
        return f"{cell.value * 100:.15g}%"
    return cell.value if isinstance(cell.value, int | float | str | None) else str(cell.value)


def _cells(worksheet: Any) -> list[tuple[int, list[Any]]]:
    worksheet.reset_dimensions()
    rows, count = [], 0
    for place, row in enumerate(worksheet.iter_rows(), 1):
        count += len(row) + 1
        if count > _MOST_CELLS:
            raise PacRegistryError(f"it has more than {_MOST_CELLS} cells")
        values = [_value(cell) for cell in row]
        rows += [] if all(map(is_blank, values)) else [(place, values)]
    return rows


def read_workbook(source: str, content: bytes, layout: Layout, limit: int) -> Sheet:
    import openpyxl

    try:
        archive = zipfile.ZipFile(io.BytesIO(content))
        if "[Content_Types].xml" not in archive.namelist():
            raise PacRegistryError(
                "it is a zip or npz archive of other files. Unpack it, or save one array as npy"
            )
        if sum(entry.file_size for entry in archive.infolist()) > limit:
            raise PacRegistryError(f"unpacked, it is over the limit of {limit // 2**20} MiB")
        with warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            sheets = {worksheet.title: _cells(worksheet) for worksheet in book.worksheets}
    except Exception as error:  # A damaged archive surfaces as almost any type of error.
        raise PacRegistryError(f"{source} cannot be read as an xlsx workbook: {error}.") from None
    names = [name for name, rows in sheets.items() if rows] or list(sheets)
    if layout.sheet is None and len(names) > 1:
        fitting = [
            n for n in names if any(layout.known(str(cell)) for _, row in sheets[n][:50] for cell in row)
        ]
        names = fitting or names
    if layout.sheet not in sheets and (layout.sheet is not None or len(names) != 1):
        raise PacRegistryError(
            f"{source} has the sheets {', '.join(map(repr, sheets))}. Choose one with --sheet."
        )
    name = layout.sheet or names[0]
    sheet = from_rows(source, sheets[name], layout, ragged=True)
    sheet.notes += [f"Read the sheet {name!r}."] * (len(sheets) > 1)
    return sheet


def read_array(source: str, content: bytes) -> Sheet:
    try:
        with warnings.catch_warnings(action="ignore"):
            array = np.load(io.BytesIO(content), allow_pickle=False)
    except Exception as error:  # The header is parsed as Python, so errors of many types come out.
        reason = "it holds Python objects" if "pickle" in str(error) else error
        raise PacRegistryError(f"{source} cannot be read as an array of numbers: {reason}.") from None
    if array.dtype.names and array.ndim == 1 and array.size and array.itemsize:
        columns = zip(
            unique_names(array.dtype.names), (array[name].tolist() for name in array.dtype.names), strict=True
        )
        return Sheet(source, dict(columns), range(1, len(array) + 1))
    if array.dtype.kind not in "biuf" or array.ndim not in (1, 2) or not array.size:
        raise PacRegistryError(
            f"{source} holds {array.dtype} of shape {array.shape}, not a list or a matrix of numbers."
        )
    matrix = array.reshape(len(array), -1)
    columns = zip(map(str, range(1, matrix.shape[1] + 1)), matrix.T, strict=True)
    return Sheet(source, dict(columns), range(1, len(array) + 1))
