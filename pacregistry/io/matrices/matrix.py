"""Separates a matrix from the rest of its file, which is a table or a set of named arrays.

In a table, every column that has no other use belongs to the matrix. In an npz or JSON file of named arrays,
the matrix is *packed* into one column, with a list in each row, and the other arrays are further columns.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from pacregistry.arguments.masses import adds_up_to_one
from pacregistry.arguments.quantities import PREDICTOR, alphanumerics
from pacregistry.arguments.suspects import SPLIT, Suspect, repeated_examples
from pacregistry.errors import PacRegistryError, option
from pacregistry.hints import Floats
from pacregistry.io import numbers
from pacregistry.io.columns import Columns
from pacregistry.io.headings import quantity_of, related_quantity
from pacregistry.io.locate import records
from pacregistry.io.options import FileOptions
from pacregistry.io.rows import refuse_summaries
from pacregistry.io.sheet import Cells, Sheet, are_serial, clean_name
from pacregistry.io.values import NumericColumns

CELLS = "cells"
_IDENTIFIER = re.compile(
    r"unnamed: 0|key|index|idx|(u|uu|gu)?id|names?|example|sample|row|file|path"
    rf"|\w+[ _](id|idx|index|name|path)|(example|sample|row|file|{PREDICTOR})(id|index|name)",
    re.IGNORECASE,
)
# Among at least this many columns that differ only in a number, as tree_1 and tree_2 do, another stands out.
_MIN_SERIES = 3


class MatrixFile(NamedTuple):
    """A file's `arrays` and `log_weights`, each by the name of its argument, and the predictors' `names`."""

    arrays: dict[str, Any]
    log_weights: dict[str, Floats]
    names: list[str]
    notes: list[str]


def is_text(cells: Cells) -> bool:
    return cells.dtype == object and not any(numbers.has_values([str(cell)]) for cell in cells)


class MatrixLayout:
    """A table's unread columns, divided into the matrix and the columns that name its rows.

    Attributes:
        names: The columns of the matrix.
        identifier: The column that best names the rows, or "".
        rows: The names in that column, or an empty list.
    """

    def __init__(self, table: NumericColumns, others: Iterable[str] = (), like: Sequence[str] = ()) -> None:
        """An index, an ID or one of the `others` may name the rows. One that holds the names `like` wins."""
        sheet, names = table.sheet, table.unread()
        candidates = {*others, *sheet.index_columns, *filter(_IDENTIFIER.fullmatch, names)}
        candidates |= {name for name in names[:1] if not sheet.heading(name)}  # As pandas writes an index.
        identifiers = [name for name in names if name in candidates and name not in table.options.kept]
        if identifiers == names and not table.flagged:  # Some column must hold the values.
            identifiers = identifiers[:-1]
        rows = {name: list(map(clean_name, sheet.columns[name])) for name in identifiers}

        def score(name: str) -> tuple[bool, bool, bool]:
            """Text identifies a row better than a row number does."""
            return set(rows[name]) == set(like), is_text(sheet.columns[name]), not are_serial(rows[name])

        self.table, self.names = table, [name for name in names if name not in rows]
        self.identifier = max(rows, key=score, default="")
        self.rows = rows.get(self.identifier, [])

    def check(self, role: str, rows_are_examples: bool) -> None:
        """Refuse summary rows, oddly named columns and repeated examples, and mark the matrix as read.

        `role` is what a column stands for, such as "a voter".
        """
        table, headings = self.table, list(map(self.table.sheet.heading, self.names))
        if not headings:
            raise table.error("no column is left for the matrix")
        refuse_summaries(table, filter(None, [self.identifier]))
        refuse(table, _unlike_the_series(headings, role))
        refuse(table, repeated_examples([] if rows_are_examples else headings))
        for name, reason in repeated_examples(self.rows if rows_are_examples else []):
            raise table.error(
                f"{name!r} in {self.identifier!r} {reason}. A long table needs pivoting, to one column per "
                f"predictor. If the examples are distinct, pass {option('ignore_column', self.identifier)}"
            )
        table.used |= dict.fromkeys(self.names, "")
        table.used[self.identifier] = f"names from {self.identifier!r}" if self.identifier else ""


class Flattened(NumericColumns):
    """A matrix's columns joined into one, named `CELLS`, for parsing. An error names the original cell."""

    def __init__(self, table: NumericColumns, names: Sequence[str]) -> None:
        sheet = replace(table.sheet, columns={CELLS: np.concatenate([table.sheet.columns[n] for n in names])})
        super().__init__(sheet, replace(table.options, columns={}, ignored=()))
        self._table, self._names, self.loss_range = table, names, table.loss_range
        self.shape = len(names), len(table.sheet)

    def cell_error(self, index: int, name: str, text: str) -> PacRegistryError:
        column, row = divmod(index, self.shape[1])
        if is_text(self._table.sheet.columns[name := self._names[column]]):
            text += f". If the column is not part of the matrix, pass {option('ignore_column', name)}"
        return self._table.cell_error(row, name, text)


def _unlike_the_series(headings: Sequence[str], role: str) -> Iterator[Suspect]:
    # Each name with its numbers replaced by 0. One regex pass over all names is fast on a million columns.
    stems = re.sub(r"\d+", "0", "\n".join(headings)).split("\n")
    [(usual, count)] = Counter(stems).most_common(1)
    odd = [heading for heading, stem in zip(headings, stems, strict=True) if "0" not in stem]
    if "0" in usual and count >= max(_MIN_SERIES, len(odd) + 1):
        for name in odd:
            yield Suspect(name, f"would be read as {role}, but is named unlike the others")


def refuse(table: Columns, suspects: Iterable[Suspect]) -> None:
    """Raise for the first suspect that the user has not chosen to keep."""
    for name, reason in suspects:
        if name not in table.options.kept:
            ignore, keep = option("ignore_column", name), option("keep_column", name)
            raise table.error(
                f"{name!r} {reason}. Reading it could make the result too low, so pass {ignore}. If it "
                f"belongs to the matrix, pass {keep}"
            )


def as_array(value: object) -> Cells:
    """A JSON list becomes an object array, so that an error can name an entry of the wrong type."""
    return value if isinstance(value, np.ndarray) else np.array(value, dtype=object)


def named_arrays(document: object, key: str) -> dict[str, Cells]:
    """The members of an npz or JSON file, if one is a matrix named for the quantity `key`, or else {}."""
    members = document if isinstance(document, dict) and key in map(quantity_of, document) else {}
    arrays = {name: as_array(value) for name, value in members.items() if value is not None}
    has_matrix = any(quantity_of(name) == key and array.ndim > 1 for name, array in arrays.items())
    return arrays if has_matrix else {}


def sheet_of_arrays(source: str, arrays: dict[str, Cells], options: FileOptions) -> Sheet:
    """The named arrays as a sheet with a row for each predictor."""
    oriented = {name: array.T if options.transpose else array for name, array in arrays.items()}
    sheet = records.from_columns(source, oriented, options)
    # A matrix stays one array, so that it is never copied.
    sheet.columns |= {name: a for name, a in oriented.items() if a.ndim > 1 and name not in sheet.shared}
    return sheet


def packed_matrix(table: Columns, key: str) -> Cells | None:
    """The matrix that is packed into a column named for the quantity `key`, if there is one."""
    for _, name in table.named_like(key):
        cells = table.sheet.columns[name]
        if as_array(cells[0]).ndim:
            shapes = [as_array(row).shape for row in cells]
            table.refuse(np.array([s != shapes[0] for s in shapes]), name, "differs in length from row 1")
            table.used[name] = f"{key} from {name!r}"
            return cells if cells.ndim > 1 else np.array(list(map(as_array, cells)))
    return None


def require_no_other_arrays(table: Columns) -> None:
    """Refuse an unread array next to a packed matrix if it may be a mask, a data split, weights or a KL."""
    for name in table.unread():
        cells = table.sheet.columns[name]
        array = as_array(cells[0] if name in table.sheet.shared else cells.tolist())
        is_input = related_quantity(name) in ("kl", "n") or quantity_of(name) == "kl_over_n"
        if is_input or (array.size > 1 and (SPLIT.fullmatch(alphanumerics(name)) or _may_be_input(array))):
            flag = option("ignore_column", name)
            raise table.error(f"{name!r} is not read, but may affect the result. Rename it, or pass {flag}")


def _may_be_input(array: Cells) -> bool:
    """Whether the array is a matrix, a mask, or normalised weights or their logarithms."""
    if array.ndim > 1 or isinstance(array[0], bool | np.bool_):
        return True
    values = numbers.lenient_values(array)
    return adds_up_to_one(values) or adds_up_to_one(np.exp(np.minimum(values, 1)))
