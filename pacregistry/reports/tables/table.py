"""`Table`: results as rows of data at full precision and as rounded text, in any of five formats."""

import copy
import numbers
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self, TypeAlias, overload

from pacregistry.errors import PacRegistryError, did_you_mean
from pacregistry.pickling import public
from pacregistry.reports.tables import exports, latex, markup, terminal
from pacregistry.reports.tables.cells import Cell, Formatter, Page, as_cell, input_cell
from pacregistry.reports.tables.exports import ColumnData

if TYPE_CHECKING:
    import pandas

    from pacregistry.dominance.dominates import Dominance
    from pacregistry.validity.proof import Proof

_FORMATS = ("table", "json", "csv", "markdown", "latex")
_MAX_DIGITS = 17  # Enough to tell any two floats apart.
_PREVIEW_ROWS = 500  # A notebook is slow to show more.

Row: TypeAlias = dict[str, Any]
ColumnFormat: TypeAlias = tuple[Formatter | None, Sequence[ColumnData]]
"""A function that gives the text of a cell, and a column for each of its arguments."""


@public
@dataclass
class Table(Sequence[Row]):
    """A sequence of rows, each a dict. It prints as text and displays in a notebook. `add` builds one.

    Args:
        title: What the table shows.
        header: The headings of the displayed columns.
        rows: The data: one dict for each row, at full precision.
        cells: The displayed text of each row, with rounded numbers.
        notes: Sentences under the table. LaTeX has them as comments, and prints those on validity.
        footnote: The note that LaTeX prints.
        spare: Headings of the columns that a narrow terminal or page may leave out, in that order.
    """

    title: str
    header: list[str] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)
    cells: list[list[Cell]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    footnote: str = ""
    spare: Sequence[str] = ()

    # Displayed in place of this table unless columns are chosen, such as one run's certificates, sorted.
    as_list: "Table | None" = field(default=None, init=False, compare=False)
    # The headings among which a row's tightest is marked. One that is chosen alone has no marks.
    rivals: Sequence[str] = field(default=(), init=False, compare=False)
    # The verdicts that LaTeX typesets in full.
    verdicts: "Sequence[Proof | Dominance]" = field(default=(), kw_only=True)
    # Pairs of a term and the note that defines it, which is displayed only if a column's name has the term.
    legend: Sequence[tuple[str, str]] = field(default=(), init=False, compare=False)

    _columns: list[str] | None = field(default=None, init=False)
    _digits: int | None = field(default=None, init=False)
    _labels: "pandas.Index[Any] | None" = field(default=None, init=False, compare=False)

    if TYPE_CHECKING:
        _arrays: dict[str, ColumnData] = field(init=False)
        _formats: list[ColumnFormat] = field(init=False)
    else:

        def __getattr__(self, name: str) -> object:
            if name == "rows":
                self.rows = exports.rows_of(self._arrays)
            elif name == "cells":
                self.cells = list(map(list, zip(*map(_format_column, self._formats), strict=True)))
            return object.__getattribute__(self, name)

    def __dir__(self) -> list[str]:
        return list({*super().__dir__(), "rows", "cells"})

    @classmethod
    def _lazy(
        cls, title: str, header: list[str], arrays: dict[str, ColumnData], formats: list[ColumnFormat]
    ) -> Self:
        """A table held as columns. `__getattr__` builds `rows` and `cells`, which then take their place."""
        table = cls(title, header)
        table._arrays, table._formats = arrays, formats
        del table.rows, table.cells
        return table

    def add(self, row: Row, shown: Mapping[str, str | Cell]) -> None:
        """Append a row of data, and the text to display for it under each heading."""
        self.header = list(shown)
        self.rows.append(row)
        self.cells.append(list(map(as_cell, shown.values())))

    def __len__(self) -> int:
        return len(self.rows if "rows" in vars(self) else next(iter(self._arrays.values())))

    def __iter__(self) -> Iterator[Row]:
        return iter(self.rows)

    @overload
    def __getitem__(self, index: int) -> Row: ...
    @overload
    def __getitem__(self, index: slice) -> list[Row]: ...
    def __getitem__(self, index: int | slice) -> Row | list[Row]:
        return self.rows[index]

    def view(self, columns: str | Sequence[str] | None = None, digits: int | None = None) -> Self:
        """The same table, restricted to some columns or displayed with another number of digits.

        Args:
            columns: Headings or keys, in the order wanted: a list, or one string separated by commas.
            digits: The significant digits to display. Upper bounds are rounded up, and lower bounds down.
                JSON, CSV and `to_pandas` keep full precision.
        """
        if digits is not None and not (isinstance(digits, numbers.Integral) and 1 <= digits <= _MAX_DIGITS):
            raise PacRegistryError(f"digits = {digits!r} must be a whole number from 1 to {_MAX_DIGITS}.")
        viewed = copy.copy(self)
        viewed._digits = self._digits if digits is None else int(digits)
        if columns is not None:
            names = list(dict.fromkeys([*self.header, *self._data()]))
            wanted = [columns] if isinstance(columns, str) else columns
            viewed._columns = _match_names(wanted, names)
        return viewed

    def render(
        self,
        format: str = "table",
        *,
        columns: str | Sequence[str] | None = None,
        digits: int | None = None,
        width: int | None = None,
    ) -> str:
        """The table as text, in the format "table", "json", "csv", "markdown" or "latex".

        `columns` and `digits` are as in `view`. The format "table" is made to fit in `width` characters.
        """
        if format not in _FORMATS:
            raise PacRegistryError(f"format = {format!r} must be one of {', '.join(_FORMATS)}.")
        table = self.view(columns, digits)
        if format == "csv":
            return exports.as_csv(table._chosen_data())
        if format == "json":
            rows = table.rows if table._columns is None else exports.rows_of(table._chosen_data())
            return exports.as_json(table.title, rows, table.notes)
        if format == "latex":
            return table._as_latex()
        page = table._page()
        return terminal.as_text(page, width) if format == "table" else markup.as_markdown(page)

    def _as_latex(self) -> str:
        unrounded = copy.copy(self)
        unrounded._digits = None
        grid = latex.as_latex(unrounded._page(), self._digits, fit=not self._columns)
        if not self.verdicts:
            return grid
        from pacregistry.validity.appendix.document import document

        # Without a footnote, the table adds nothing if every row is typeset in full.
        is_needed = len(self.verdicts) < len(self.rows) or self._columns is not None or self.footnote
        return document([verdict._latex_section() for verdict in self.verdicts], grid if is_needed else "")

    def to_pandas(self) -> "pandas.DataFrame":
        """The rows at full precision, with the input's index. `attrs["notes"]` has the notes."""
        frame = exports.as_frame(self._chosen_data())
        if self._labels is not None and len(self._labels) == len(frame):
            frame = frame.set_axis(self._labels)
        frame.attrs["notes"] = list(self.notes)
        return frame

    def __repr__(self) -> str:
        return terminal.as_text(self._page(_PREVIEW_ROWS), terminal.width_for(sys.stdout, self.spare))

    def _repr_html_(self) -> str:
        return markup.as_html(self._page(_PREVIEW_ROWS))

    def _data(self) -> dict[str, ColumnData]:
        if "rows" not in vars(self):
            return self._arrays
        keys = dict.fromkeys(key for row in self.rows for key in row)
        return {key: [row.get(key) for row in self.rows] for key in keys}

    def _column_cells(self, position: int, max_rows: int | None = None) -> list[Cell]:
        if "cells" not in vars(self):
            return _format_column(self._formats[position], max_rows)
        return [row[position] for row in self.cells[:max_rows]]

    def _chosen_data(self) -> dict[str, ColumnData]:
        """The data of the chosen columns. A heading that matches no key gives its displayed text."""
        data = self._data()
        if self._columns is None:
            return data
        keys = {_normalised(key): key for key in data} | {key: key for key in data}
        chosen: dict[str, ColumnData] = {}
        for name in self._columns:
            spellings = (name, _normalised(name))
            if key := next(filter(None, map(keys.get, spellings)), None):
                chosen[key] = data[key]
            elif len(self.cells) == len(self):
                chosen[name] = [str(cell.text) for cell in self._column_cells(self.header.index(name))]
            else:
                raise PacRegistryError(
                    f"The column {name!r} is not in JSON and CSV. Choose from {', '.join(map(repr, data))}."
                )
        return chosen

    def _chosen_cells(self, max_rows: int | None) -> list[tuple[str, list[Cell]]]:
        """The name and the cells of each chosen column. A key that is not a heading gives its data."""
        if not self._columns:
            return [(name, self._column_cells(index, max_rows)) for index, name in enumerate(self.header)]
        positions, chosen = {heading: position for position, heading in enumerate(self.header)}, []
        data = self._data() if set(self._columns) - positions.keys() else {}
        for name in self._columns:
            if name in positions:
                cells = self._column_cells(positions[name], max_rows)
            elif len(self.cells) == len(self):
                # Nothing says which way such a value may be rounded, so it keeps all its digits.
                cells = _format_column((input_cell, [data[name]]), max_rows)
                cells = [replace(cell, text=str(cell.text)) for cell in cells]
            else:
                raise PacRegistryError(
                    f"The column {name!r} is only in JSON and CSV. Choose from {', '.join(self.header)}."
                )
            chosen.append((name, cells))
        if len(set(self._columns) & set(self.rivals)) == 1:
            return [(name, [replace(cell, best=False) for cell in cells]) for name, cells in chosen]
        return chosen

    def _page(self, max_rows: int | None = None) -> Page:
        if self.as_list is not None and not self._columns:
            page = self.as_list.view(digits=self._digits)._page()
            return replace(page, notes=self.notes, footnote=self.footnote)
        formats = zip(self.header, vars(self).get("_formats", ()), strict=False)
        from_user = {name for name, (show, _) in formats if show is input_cell}
        columns = [
            [
                Cell(name, verbatim=name in from_user),
                *((cell.with_digits(self._digits) for cell in cells) if self._digits else cells),
            ]
            for name, cells in self._chosen_cells(max_rows)
        ]
        shown = " ".join(map(_normalised, self._columns or self.header))
        idle = {note for term, note in self.legend if _normalised(term) not in shown}
        notes = [note for note in self.notes if note not in idle]
        if max_rows is not None and columns and min(len(columns[0]), len(self)) > max_rows:
            notes = [f"The first {max_rows} of {len(self):,} rows. render() gives them all.", *notes]
        return Page(self.title, columns, notes, self.footnote, () if self._columns else self.spare)


def _format_column(column_format: ColumnFormat, max_rows: int | None = None) -> list[Cell]:
    show, arguments = column_format
    values = [exports.as_list(argument[:max_rows]) for argument in arguments]
    return list(map(as_cell, map(show, *values) if show else values[0]))


def _normalised(name: str) -> str:
    return "".join(filter(str.isalnum, name.lower()))


def _match_names(wanted: Sequence[str], names: Sequence[str]) -> list[str]:
    """The names that `wanted` lists, in any case and separated by commas.

    A name may hold commas itself, as that of a bound with two parameters does, so the longest match is taken.
    """
    known = {name.lower(): name for name in reversed(names)} | {name: name for name in names}
    pieces, matches = [piece for text in wanted for piece in str(text).split(",")], []
    while pieces:
        texts = [",".join(pieces[:count]).strip() for count in range(len(pieces), 0, -1)]
        text = next((text for text in texts if text in known or text.lower() in known), None)
        if text is None:
            raise PacRegistryError(
                f"The table has no column {texts[-1]!r}.{did_you_mean(texts[-1], names[:1000])} Its columns "
                f"are {', '.join(map(repr, names[:100]))}."
            )
        matches.append(known.get(text) or known[text.lower()])
        pieces = pieces[text.count(",") + 1 :]
    if not matches:
        raise PacRegistryError("columns is empty. Name at least one.")
    return list(dict.fromkeys(matches))
