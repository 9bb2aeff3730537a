"""A file's uninterpreted cells, as rows (`CellGrid`) or as named columns (`Sheet`), and the size limits."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pacregistry.errors import PacRegistryError
from pacregistry.hints import Integers

if TYPE_CHECKING:
    import pandas

Cells: TypeAlias = NDArray[Any]
"""A column: an array of numbers, or of objects such as text and None."""

MAX_BYTES = 2**30
"""Three times a text file of ten million runs."""
MAX_CELLS = 200_000_000
"""Three times the losses of 1,000 predictors on 60,000 examples."""
MAX_COLUMNS = 2_000_000
"""More than the examples of ImageNet."""
SAMPLED_ROWS, SAMPLED_CELLS = 50, 200
"""The layout is inferred from this many rows and cells per row, so its cost does not grow with the file."""


@dataclass
class CellGrid:
    """Rows of cells, before the header is identified. An empty cell is "", and empty rows are dropped.

    Attributes:
        row_numbers: The number of each row, as the user's editor shows it.
        delimiter: The delimiter, if the file was delimited text.
        has_header: False if the format rules a header out.
        comments: The cells of each line that starts with #, without the #.
        notes, other_text: As in `Sheet`.
    """

    rows: list[list[Any]]
    row_numbers: Sequence[int]
    delimiter: str | None = None
    has_header: bool = True
    comments: list[list[str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    other_text: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        filled = [index for index, row in enumerate(self.rows) if row.count("") < len(row)]
        if len(filled) < len(self.rows):
            self.rows = [self.rows[index] for index in filled]
            self.row_numbers = [self.row_numbers[index] for index in filled]

    @property
    def head(self) -> list[list[str]]:
        """The sampled rows and cells, as text."""
        return [list(map(str, row[:SAMPLED_CELLS])) for row in self.rows[:SAMPLED_ROWS]]


@dataclass
class Sheet:
    """Named columns of equal length.

    Attributes:
        source: How messages name the file.
        row_numbers: How messages number the rows.
        notes: Remarks to print under the result.
        headings: The name as the user wrote it, for each column that had to be renamed.
        shared: Columns made by repeating one value that the file gives outside its rows.
        is_comma_separated: Whether the delimiter was a comma, which suggests a decimal point.
        index: The labels of a DataFrame's rows.
        index_columns: The columns that hold row labels.
        other_text: Text that is in no column, such as comments and titles. It may state settings.
    """

    source: str
    columns: dict[str, Cells]
    row_numbers: Integers
    notes: list[str] = field(default_factory=list)
    headings: dict[str, str] = field(default_factory=dict)
    shared: frozenset[str] = frozenset()
    is_comma_separated: bool = False
    index: "pandas.Index[Any] | None" = None
    index_columns: tuple[str, ...] = ()
    other_text: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, source: str, names: Iterable[object], columns: Iterable[Any]) -> "Sheet":
        """A sheet from lists or arrays, whose names may be blank or repeated. Rows are numbered from 1."""
        headings, cells = unique_names(names), list(map(_cells, columns))
        if not cells or not len(cells[0]):
            raise PacRegistryError(f"{source} has no {'rows' if cells else 'values'}.")
        renamed = {name: heading for name, heading in headings.items() if name != heading}
        row_numbers = np.arange(1, 1 + len(cells[0]))
        return cls(source, dict(zip(headings, cells, strict=True)), row_numbers, headings=renamed)

    def __len__(self) -> int:
        return len(self.row_numbers)

    def heading(self, name: str) -> str:
        return self.headings.get(name, name)

    def row_label(self, index: int) -> str:
        return str(self.row_numbers[index]) if self.index is None else repr(self.index[[index]].tolist()[0])

    def add_index(self, labels: Any, name: str | None = None) -> None:
        """Add the rows' labels as a column. It comes last, so that the other columns keep their positions."""
        name = list(unique_names([*self.columns, name or "index"]))[-1]
        self.columns[name] = _cells(labels)
        self.index_columns += (name,)

    @property
    def output_columns(self) -> dict[str, Cells]:
        """The columns to show in the output: all except an index that merely numbers the rows."""
        index = self.columns["index"] if "index" in self.index_columns else object_array([])
        is_counter = index.dtype.kind in "iu" and np.all(np.diff(index) > 0)
        return {name: cells for name, cells in self.columns.items() if not (is_counter and cells is index)}


def object_array(values: Sequence[object]) -> Cells:
    """An object array with one cell for each value, even if the values are lists."""
    return np.fromiter(values, object, len(values))


def _cells(values: Any) -> Cells:
    """A column from a list, a Series, or a numpy, torch or JAX array. Masked entries are missing."""
    values = values.detach().cpu().tolist() if hasattr(values, "detach") else values
    if isinstance(values, Sequence) or np.ndim(values) > 1:
        return object_array(values)
    array = np.asarray(values)
    if array.dtype.kind in "biufO" and not np.ma.is_masked(values):
        return array
    listed = (values if hasattr(values, "tolist") else array).tolist()
    return object_array(
        [cell.decode("utf-8", "replace") if isinstance(cell, bytes) else cell for cell in listed]
    )


def filled_width(row: Sequence[object]) -> int:
    """The width of a row without the empty cells at its end."""
    return next((position for position in range(len(row), 0, -1) if row[position - 1] != ""), 0)


def serial_names(count: int, first: int = 1) -> list[str]:
    """The names "1", "2", ... for rows or columns that have none."""
    return list(map(str, range(first, first + count)))


def are_serial(names: Sequence[str]) -> bool:
    """Whether the names are 0, 1, 2, ... or 1, 2, 3, ..."""
    return any(list(names) == serial_names(len(names), first) for first in (0, 1))


def require_size(source: str, rows: int = 1, columns: int = 1, size: int = 0) -> None:
    if size > MAX_BYTES:
        raise PacRegistryError(f"{source} is over the limit of {MAX_BYTES // 2**20} MiB, packed or unpacked.")
    if columns > MAX_COLUMNS:
        raise PacRegistryError(f"{source} is over the limit of {MAX_COLUMNS:,} columns.")
    if rows * columns > MAX_CELLS:
        raise PacRegistryError(f"{source} is over the limit of {MAX_CELLS:,} cells.")


def clean_name(name: object) -> str:
    """A name with its white space and Unicode form normalised."""
    text = "" if name is None else str(name).replace("\ufeff", "").replace("\u200b", "")
    return unicodedata.normalize("NFC", " ".join(text.split()))


def unique_names(names: Iterable[object]) -> dict[str, str]:
    """Each column's heading, under a unique name: "risk (2)" for a repeat, and "column 3" for a blank."""
    headings: dict[str, str] = {}
    copies: Counter[str] = Counter()
    for position, heading in enumerate(map(clean_name, names), 1):
        name = stem = heading or f"column {position}"
        while name in headings:
            copies[stem] += 1
            name = f"{stem} ({copies[stem] + 1})"
        headings[name] = heading
    return headings
