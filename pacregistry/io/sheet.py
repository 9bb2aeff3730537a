"""A file's contents as named columns, before any cell is given a meaning."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pacregistry.errors import PacRegistryError
from pacregistry.hints import Integers, Mask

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
_INDEX = "index"  # What pandas calls row labels that have no name.


@dataclass
class Sheet:
    """Columns of equal length.

    Attributes:
        source: How messages name the file.
        places: The rows' numbers, as the user's editor shows them.
        headings: The name as the user wrote it, for each column that had to be renamed.
        shared: Columns that repeat one value, which stood outside the rows.
        point: Whether the format itself implies that the decimal mark is a point.
        transposed: Whether the file's rows became these columns.
        index: The labels of a DataFrame's rows.
        index_columns: The columns in which a file stores such labels.
        asides: Text of the file that is in no column, such as its comments.
    """

    source: str
    columns: dict[str, Cells]
    places: Integers
    notes: list[str] = field(default_factory=list)
    headings: dict[str, str] = field(default_factory=dict)
    shared: frozenset[str] = frozenset()
    point: bool = False
    transposed: bool = False
    index: "pandas.Index[Any] | None" = None
    index_columns: tuple[str, ...] = ()
    asides: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        if not self.columns:
            raise PacRegistryError(f"{self.source} holds no values.")
        if not len(self.places):
            raise PacRegistryError(f"{self.source} has no rows.")

    @classmethod
    def of(
        cls, source: str, names: Iterable[object], columns: Iterable[Cells], places: Integers | None = None
    ) -> "Sheet":
        """From names that may be blank or repeated. Rows are numbered from 1 unless `places` is given."""
        headings, listed = unique_names(names), list(columns)
        if places is None:
            places = np.arange(1, 1 + (len(listed[0]) if listed else 0))
        renamed = {name: heading for name, heading in headings.items() if name != heading}
        return cls(source, dict(zip(headings, listed, strict=True)), places, headings=renamed)

    def __len__(self) -> int:
        return len(self.places)

    def heading(self, name: str) -> str:
        return self.headings.get(name, name)

    def row(self, index: int) -> str:
        return (
            str(self.places[index]) if self.index is None else repr(self.index[index : index + 1].tolist()[0])
        )

    def where(self, index: int, column: str) -> str:
        return f"{self.source}, row {self.row(index)}, column {column!r}"

    def with_index(self, labels: Sequence[object] | Cells, name: str | None = None) -> "Sheet":
        """With the rows' labels as a column. It is the last, so the others keep their positions."""
        name = list(unique_names([*self.columns, name or _INDEX]))[-1]
        columns = self.columns | {name: labels if isinstance(labels, np.ndarray) else objects(labels)}
        return replace(self, columns=columns, index_columns=(*self.index_columns, name))

    @property
    def shown(self) -> dict[str, Cells]:
        """The columns, but for row labels that only number the rows."""
        counts = _INDEX in self.index_columns and _increases(self.columns[_INDEX])
        return {name: cells for name, cells in self.columns.items() if not (counts and name == _INDEX)}

    def only(self, keep: Mask) -> "Sheet":
        return replace(
            self,
            columns={name: cells[keep] for name, cells in self.columns.items()},
            places=self.places[keep],
            index=None if self.index is None else self.index[keep],
        )


def _increases(cells: Cells) -> bool:
    return cells.dtype.kind in "iu" and bool(np.all(np.diff(cells) > 0))


def objects(values: Sequence[object]) -> Cells:
    """One cell for each value, even if the values are lists."""
    return np.fromiter(values, object, len(values))


def serial_names(count: int, first: int = 1) -> list[str]:
    """The names of rows or columns that have none but their positions."""
    return list(map(str, range(first, first + count)))


def counts_up(names: Sequence[str]) -> bool:
    return any(list(names) == serial_names(len(names), first) for first in (0, 1))


def require_size(source: str, rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise PacRegistryError(f"{source} is over the limit of {MAX_COLUMNS:,} columns.")
    if rows * columns > MAX_CELLS:
        raise PacRegistryError(f"{source} is over the limit of {MAX_CELLS:,} cells.")


def too_large(source: str) -> PacRegistryError:
    return PacRegistryError(f"{source} is over the limit of {MAX_BYTES // 2**20} MiB, packed or unpacked.")


def clean_name(name: object) -> str:
    return "" if name is None else " ".join(str(name).replace("\ufeff", "").replace("\u200b", "").split())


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


def some(items: Iterable[object], most: int = 8) -> str:
    """A list for a message, cut short if it is long."""
    listed = [f"{item!s:.80}" for item in items]
    more = f" and {len(listed) - most:,} more" if len(listed) > most else ""
    return ", ".join(listed[:most]) + more
