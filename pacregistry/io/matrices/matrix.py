"""One labelled matrix, for `losses`, `vote` and `prior --losses`.

In a table, every column that has no other use belongs to the matrix. In an npz or JSON file of named arrays
the matrix is packed into one column, with a list in each row, and the other arrays are columns beside it.
"""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from pacregistry.arguments.foreign_rows import SPLIT, Stray, repeated_examples
from pacregistry.arguments.masses import ROUNDED_SUM
from pacregistry.arguments.quantities import PREDICTOR, letters
from pacregistry.errors import PacRegistryError, option
from pacregistry.hints import Floats
from pacregistry.io import numbers
from pacregistry.io.columns import Columns
from pacregistry.io.headings import doubted, meaning
from pacregistry.io.locate import records
from pacregistry.io.options import FileOptions
from pacregistry.io.rows import refuse_summaries
from pacregistry.io.sheet import Cells, Sheet, clean_name, counts_up
from pacregistry.io.values import NumericColumns

CELLS = "cells"
_IDENTIFIER = re.compile(
    r"unnamed: 0|key|index|idx|(u|uu|gu)?id|names?|example|sample|row|file|path"
    rf"|\w+[ _](id|idx|index|name|path)|(example|sample|row|file|{PREDICTOR})(id|index|name)",
    re.IGNORECASE,
)
# Among at least this many columns that differ only in a number, as tree_1 and tree_2 do, another stands out.
_LEAST_SERIES = 3


class MatrixFile(NamedTuple):
    """The `arrays` and the `log_weights` in a file, by argument; and the predictors' `names`."""

    arrays: dict[str, Any]
    log_weights: dict[str, Floats]
    names: list[str]
    notes: list[str]


def is_text(cells: Cells) -> bool:
    return cells.dtype == object and not any(numbers.has_values([str(cell)]) for cell in cells)


class Matrix:
    """The `names` of a table's own columns, and those of its `rows`, which are in the column `identifier`."""

    def __init__(self, table: NumericColumns, others: Iterable[str] = (), like: Sequence[str] = ()) -> None:
        """An identifier or one of the `others` may name the rows. Names `like` another file's come first."""
        sheet, names = table.sheet, table.unread()
        maybe = {*others, *sheet.index_columns, *filter(_IDENTIFIER.fullmatch, names)}
        maybe |= {name for name in names[:1] if not sheet.heading(name)}  # As pandas writes an index.
        naming = [name for name in names if name in maybe and name not in table.options.kept]
        if naming == names and not table.flagged:  # Some column must hold the values.
            naming = naming[:-1]
        rows = {name: list(map(clean_name, sheet.columns[name])) for name in naming}

        def merit(name: str) -> tuple[bool, bool, bool]:
            """Text says more about which row is which than row numbers do."""
            return set(rows[name]) == set(like), is_text(sheet.columns[name]), not counts_up(rows[name])

        self.table, self.names = table, [name for name in names if name not in rows]
        self.identifier = max(rows, key=merit, default="")
        self.rows = rows.get(self.identifier, [])

    def check(self, role: str, rows_are_examples: bool) -> None:
        """Refuse a column that may be no `role`, and examples that count twice. Mark the rest as read."""
        table, headings = self.table, list(map(self.table.sheet.heading, self.names))
        if not headings:
            raise table.error("no column is left for the matrix")
        refuse_summaries(table, filter(None, [self.identifier]))
        refuse(table, _unlike_the_series(headings, role))
        refuse(table, repeated_examples([] if rows_are_examples else headings))
        for name, why in repeated_examples(self.rows if rows_are_examples else []):
            raise table.error(
                f"{name!r} in {self.identifier!r} {why}. A long table needs pivoting, to one column for each "
                f"predictor. If the examples do all differ, pass {option('ignore_column', self.identifier)}"
            )
        table.used |= dict.fromkeys(self.names, "")
        table.used[self.identifier] = f"names from {self.identifier!r}" if self.identifier else ""


class Flattened(NumericColumns):
    """Some columns of a table, end to end in one that is named `CELLS`. An error names the table's cell."""

    def __init__(self, table: NumericColumns, names: Sequence[str]) -> None:
        sheet = replace(table.sheet, columns={CELLS: np.concatenate([table.sheet.columns[n] for n in names])})
        super().__init__(sheet, replace(table.options, columns={}, ignored=()))
        self._table, self._names, self.loss_range = table, names, table.loss_range
        self.shape = len(names), len(table.sheet)

    def fault(self, index: int, name: str, text: str) -> PacRegistryError:
        column, row = divmod(index, self.shape[1])
        if is_text(self._table.sheet.columns[name := self._names[column]]):
            text += f". If the column is no part of the matrix, pass {option('ignore_column', name)}"
        return self._table.fault(row, name, text)


def _unlike_the_series(headings: Sequence[str], role: str) -> Iterator[Stray]:
    # Each name with its numbers as 0. One pass over them all is quick on a million columns.
    stems = re.sub(r"\d+", "0", "\n".join(headings)).split("\n")
    [(usual, count)] = Counter(stems).most_common(1)
    odd = [heading for heading, stem in zip(headings, stems, strict=True) if "0" not in stem]
    if "0" in usual and count >= max(_LEAST_SERIES, len(odd) + 1):
        for name in odd:
            yield Stray(name, f"would be read as {role}, though it is named unlike the others")


def refuse(table: Columns, strays: Iterable[Stray]) -> None:
    for name, why in strays:
        if name not in table.options.kept:
            raise table.error(
                f"{name!r} {why}. The result could be too low, so pass {option('ignore_column', name)}. "
                f"If it belongs to the matrix, pass {option('keep_column', name)}"
            )


def as_array(value: object) -> Cells:
    """JSON's lists keep each entry's own type, so that a wrong one can be named."""
    return value if isinstance(value, np.ndarray) else np.array(value, dtype=object)


def named_arrays(document: object, key: str) -> dict[str, Cells]:
    """The members of an npz or JSON file, if one is a matrix under a name of the quantity `key`."""
    members = document if isinstance(document, dict) and key in map(meaning, document) else {}
    arrays = {name: as_array(value) for name, value in members.items() if value is not None}
    return arrays if any(meaning(name) == key and array.ndim > 1 for name, array in arrays.items()) else {}


def sheet_of_arrays(source: str, arrays: dict[str, Cells], options: FileOptions) -> Sheet:
    """With a row for each predictor."""
    upright = {name: array.T if options.transpose else array for name, array in arrays.items()}
    sheet = records.from_columns(source, upright, options)
    # A matrix stays one array, so that it is never copied.
    sheet.columns |= {name: a for name, a in upright.items() if a.ndim > 1 and name not in sheet.shared}
    return sheet


def packed(table: Columns, key: str) -> Cells | None:
    """The matrix that is packed into a column with a name of the quantity `key`."""
    for _, name in table.named_like(key):
        cells = table.sheet.columns[name]
        if as_array(cells[0]).ndim:
            shapes = [as_array(row).shape for row in cells]
            table.refuse(np.array([own != shapes[0] for own in shapes]), name, "differs in length")
            table.used[name] = f"{key} from {name!r}"
            return cells if cells.ndim > 1 else np.array(list(map(as_array, cells)))
    return None


def require_nothing_beside(table: Columns) -> None:
    """Beside a packed matrix, an unread array may be a mask, a split of the examples, weights or a KL."""
    for name in table.unread():
        cells = table.sheet.columns[name]
        array = as_array(cells[0] if name in table.sheet.shared else cells.tolist())
        is_input = doubted(name) in ("kl", "n") or meaning(name) == "kl_over_n"
        if is_input or (array.size > 1 and (SPLIT.fullmatch(letters(name)) or _may_matter(array))):
            flag = option("ignore_column", name)
            raise table.error(f"{name!r} is not read, and may change the result. Rename it, or pass {flag}")


def _may_matter(array: Cells) -> bool:
    """Whether it is a matrix, a mask, or weights or their logarithms."""
    if array.ndim > 1 or isinstance(array[0], bool | np.bool_):
        return True
    values = numbers.roughly(array)
    return any(math.isclose(w.sum(), 1, rel_tol=ROUNDED_SUM) for w in (values, np.exp(np.minimum(values, 1))))
