"""A file's contents as rows of cells, or as named columns, before any cell is given a meaning."""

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
PREAMBLE, SAMPLED_CELLS = 50, 200
"""A table's shape is judged by so many rows, and cells of each, so that a large one costs no more."""


@dataclass
class CellGrid:
    """Rows of cells, before one is taken for the header. An empty cell is "", and empty rows are left out.

    Attributes:
        places: The rows' numbers, as the user's editor shows them.
        delimiter: What stood between the cells, if they were text.
        comments: The cells of each line that starts with #, without that.
        notes, outside: As in `Sheet`.
    """

    rows: list[list[Any]]
    places: Sequence[int]
    delimiter: str | None = None
    has_header: bool = True
    comments: list[list[str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    outside: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        filled = [index for index, row in enumerate(self.rows) if row.count("") < len(row)]
        if len(filled) < len(self.rows):
            self.rows, self.places = [self.rows[i] for i in filled], [self.places[i] for i in filled]

    @property
    def head(self) -> list[list[str]]:
        return [list(map(str, row[:SAMPLED_CELLS])) for row in self.rows[:PREAMBLE]]


@dataclass
class Sheet:
    """Columns of equal length.

    Attributes:
        source: How messages name the file.
        headings: The name as the user wrote it, for each column that had to be renamed.
        shared: Columns that repeat one value, which stood outside the rows.
        between_commas: Whether the cells stood between commas, which implies a decimal point.
        index: The labels of a DataFrame's rows.
        index_columns: The columns that hold such labels.
        outside: Text of the file that is in no column, such as its comments.
    """

    source: str
    columns: dict[str, Cells]
    places: Integers
    notes: list[str] = field(default_factory=list)
    headings: dict[str, str] = field(default_factory=dict)
    shared: frozenset[str] = frozenset()
    between_commas: bool = False
    index: "pandas.Index[Any] | None" = None
    index_columns: tuple[str, ...] = ()
    outside: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, source: str, names: Iterable[object], columns: Iterable[Any]) -> "Sheet":
        """From names that may be blank or repeated, and lists or arrays. The rows are numbered from 1."""
        headings, cells = unique_names(names), list(map(_cells, columns))
        if not cells or not len(cells[0]):
            raise PacRegistryError(f"{source} has no {'rows' if cells else 'values'}.")
        renamed = {name: heading for name, heading in headings.items() if name != heading}
        places = np.arange(1, 1 + len(cells[0]))
        return cls(source, dict(zip(headings, cells, strict=True)), places, headings=renamed)

    def __len__(self) -> int:
        return len(self.places)

    def heading(self, name: str) -> str:
        return self.headings.get(name, name)

    def row(self, index: int) -> str:
        return str(self.places[index]) if self.index is None else repr(self.index[[index]].tolist()[0])

    def add_index(self, labels: Any, name: str | None = None) -> None:
        """Add the rows' labels as a column. It is the last, so the others keep their positions."""
        name = list(unique_names([*self.columns, name or "index"]))[-1]
        self.columns[name] = _cells(labels)
        self.index_columns += (name,)

    @property
    def shown(self) -> dict[str, Cells]:
        """The columns, but for row labels that only number the rows."""
        index = self.columns["index"] if "index" in self.index_columns else objects([])
        only_counts = index.dtype.kind in "iu" and np.all(np.diff(index) > 0)
        return {name: cells for name, cells in self.columns.items() if not (only_counts and cells is index)}


def objects(values: Sequence[object]) -> Cells:
    """One cell for each value, even if the values are lists."""
    return np.fromiter(values, object, len(values))


def _cells(values: Any) -> Cells:
    """A column from a list, a Series, or a numpy, torch or JAX array. Masked entries are missing."""
    values = values.detach().cpu().tolist() if hasattr(values, "detach") else values
    if isinstance(values, Sequence) or np.ndim(values) > 1:
        return objects(values)
    array = np.asarray(values)
    if array.dtype.kind in "biufO" and not np.ma.is_masked(values):
        return array
    listed = (values if hasattr(values, "tolist") else array).tolist()
    return objects([cell.decode("utf-8", "replace") if isinstance(cell, bytes) else cell for cell in listed])


def reach(row: Sequence[object]) -> int:
    """The width of a row without the empty cells at its end."""
    return next((position for position in range(len(row), 0, -1) if row[position - 1] != ""), 0)


def serial_names(count: int, first: int = 1) -> list[str]:
    """The names of rows or columns that have none but their positions."""
    return list(map(str, range(first, first + count)))


def counts_up(names: Sequence[str]) -> bool:
    return any(list(names) == serial_names(len(names), first) for first in (0, 1))


def require_size(source: str, rows: int = 1, columns: int = 1, size: int = 0) -> None:
    if size > MAX_BYTES:
        raise PacRegistryError(f"{source} is over the limit of {MAX_BYTES // 2**20} MiB, packed or unpacked.")
    if columns > MAX_COLUMNS:
        raise PacRegistryError(f"{source} is over the limit of {MAX_COLUMNS:,} columns.")
    if rows * columns > MAX_CELLS:
        raise PacRegistryError(f"{source} is over the limit of {MAX_CELLS:,} cells.")


def clean_name(name: object) -> str:
    """The same text, however its spaces and accents were typed."""
    text = "" if name is None else str(name).replace("\ufeff", "").replace("\u200b", "")
    return unicodedata.normalize("NFC", " ".join(text.split()))


def unique_names(names: Iterable[object]) -> dict[str, str]:
    """A name for each column, with its heading. Repeats get " (2)" and so on, and blanks their position."""
    found: dict[str, str] = {}
    copies: Counter[str] = Counter()
    for position, heading in enumerate(map(clean_name, names), 1):
        name = stem = heading or f"column {position}"
        while name in found:
            copies[stem] += 1
            name = f"{stem} ({copies[stem] + 1})"
        found[name] = heading
    return found
