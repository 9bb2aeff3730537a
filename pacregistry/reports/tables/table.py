"""A table of results: its rows at full precision, and the cells that people read."""

import copy
import numbers
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self, TypeAlias, overload

from pacregistry.errors import PacRegistryError, suggestion
from pacregistry.pickling import public, stored
from pacregistry.reports.tables import escaping, exports, rounding

if TYPE_CHECKING:
    import pandas

FORMATS = ("table", "json", "csv", "markdown", "latex")
_MOST_DIGITS = 17  # They tell any two floats apart.
_PREVIEW = 500  # A notebook is slow to show more rows than this.

Row: TypeAlias = dict[str, Any]


@stored
@dataclass(frozen=True)
class Cell:
    """Text for people, with a typeset form if it is mathematics. `best` marks the tightest in a row.

    `verbatim` text is a user's own, and is never taken for a number.
    """

    text: str
    math: str = ""
    best: bool = False
    verbatim: bool = False

    def to(self, digits: int) -> "Cell":
        """With its number rounded to so many digits, on the safe side if it has one."""
        return replace(self, text=self.text.to(digits)) if isinstance(self.text, rounding.Figure) else self


@dataclass(frozen=True)
class Page:
    """What people see of a table. Each column starts with its heading."""

    title: str
    columns: list[list[Cell]]
    notes: list[str]
    footnote: str = ""
    spare: Sequence[str] = ()


@public
@dataclass
class Table(Sequence[Row]):
    """A sequence of rows, which prints for people and displays in a notebook. `add` builds one.

    Args:
        title: What the table shows.
        header: The names of the columns that people read.
        rows: One dict for each row, at full precision.
        cells: The shortened text of each row.
        notes: Sentences under the table. LaTeX has them as comments.
        footnote: The one note that LaTeX prints.
        spare: Columns that a narrow terminal leaves out, in this order, before it wraps the others.
    """

    title: str
    header: list[str] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)
    cells: list[list[Cell]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    footnote: str = ""
    spare: Sequence[str] = ()

    _columns: list[str] | None = field(default=None, init=False)
    _digits: int | None = field(default=None, init=False)

    def add(self, row: Row, shown: Mapping[str, str | Cell]) -> None:
        """Append a row, and the text that people see for it under each heading."""
        self.header = list(shown)
        self.rows.append(row)
        self.cells.append([cell if isinstance(cell, Cell) else Cell(cell) for cell in shown.values()])

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[Row]:
        return iter(self.rows)

    @overload
    def __getitem__(self, index: int) -> Row: ...
    @overload
    def __getitem__(self, index: slice) -> list[Row]: ...
    def __getitem__(self, index: int | slice) -> Row | list[Row]:
        return self.rows[index]

    def view(self, columns: str | Sequence[str] | None = None, digits: int | None = None) -> Self:
        """The same table, shown with only some columns or with other digits.

        Args:
            columns: Headings or keys, in the order wanted: a list, or one text with commas between them.
            digits: Significant digits, for people. Each result is rounded to its safe side. JSON, CSV and
                `to_pandas` keep full precision.
        """
        if digits is not None and not (isinstance(digits, numbers.Integral) and 1 <= digits <= _MOST_DIGITS):
            raise PacRegistryError(f"digits = {digits!r} must be a whole number from 1 to {_MOST_DIGITS}.")
        viewed = copy.copy(self)
        viewed._digits = self._digits if digits is None else int(digits)
        if columns is not None:
            viewed._columns = _chosen([columns] if isinstance(columns, str) else columns, self._names())
        return viewed

    def render(
        self,
        format: str = "table",
        *,
        columns: str | Sequence[str] | None = None,
        digits: int | None = None,
        width: int | None = None,
    ) -> str:
        """The table as "table", "json", "csv", "markdown" or "latex".

        `columns` and `digits` are as in `view`. A "table" is made to fit in `width` characters.
        """
        from pacregistry.reports.tables import markup, terminal

        if format not in FORMATS:
            raise PacRegistryError(f"format = {format!r} must be one of {', '.join(FORMATS)}.")
        table = self.view(columns, digits)
        if format == "csv":
            return exports.as_csv(table._selected())
        if format == "json":
            rows = table.rows if table._columns is None else exports.rows_of(table._selected())
            return exports.as_json(table.title, rows, table.notes)
        if format == "table":
            return terminal.as_text(table._page(), width)
        return markup.as_latex(table._page()) if format == "latex" else markup.as_markdown(table._page())

    def to_pandas(self) -> "pandas.DataFrame":
        """The rows at full precision, with the input's index. `attrs["notes"]` has the notes."""
        frame = exports.as_frame(self._selected())
        frame.attrs["notes"] = list(self.notes)
        return frame

    def __repr__(self) -> str:
        from pacregistry.reports.tables import terminal

        return terminal.as_text(self._page(_PREVIEW), terminal.width_for(self, sys.stdout))

    def _repr_html_(self) -> str:
        from pacregistry.reports.tables import markup

        return markup.as_html(self._page(_PREVIEW))

    def _data(self) -> dict[str, exports.ColumnData]:
        keys = dict.fromkeys(key for row in self.rows for key in row)
        return {key: [row.get(key) for row in self.rows] for key in keys}

    def _names(self) -> list[str]:
        return list(dict.fromkeys([*self.header, *self._data()]))

    def _shown(self, position: int, most: int | None) -> list[Cell]:
        return [row[position] for row in self.cells[:most]]

    def _selected(self) -> dict[str, exports.ColumnData]:
        """The data of the chosen columns. A heading that has no key of its own gives its text."""
        data = self._data()
        if self._columns is None:
            return data
        keys = {_plain(key): key for key in data} | {key: key for key in data}
        found: dict[str, exports.ColumnData] = {}
        for name in self._columns:
            if key := keys.get(name) or keys.get(_plain(name)):
                found[key] = data[key]
            elif len(self.cells) == len(self):
                found[name] = [str(cell.text) for cell in self._shown(self.header.index(name), None)]
            else:
                raise PacRegistryError(
                    f"{name!r} is only a heading. The keys are {', '.join(map(repr, data))}."
                )
        return found

    def _page(self, most: int | None = None) -> Page:
        names = self._columns or self.header
        positions = {name: position for position, name in enumerate(self.header)}
        data = self._data() if set(names) - positions.keys() else {}
        columns = []
        for position, name in enumerate(names):
            if name in positions:
                cells = self._shown(positions[name] if self._columns else position, most)
            elif len(self.cells) == len(self):
                cells = [input_cell(value) for value in exports.listed(data[name][:most])]
            else:
                raise PacRegistryError(
                    f"{name!r} is only in JSON and CSV. Choose from {', '.join(self.header)}."
                )
            columns.append([Cell(name), *(cell.to(self._digits) if self._digits else cell for cell in cells)])
        cut = most is not None and bool(columns) and len(columns[0]) > most and len(self) > most
        notes = [f"The first {most} of {len(self):,} rows. render() gives them all."] if cut else []
        return Page(
            self.title, columns, notes + self.notes, self.footnote, () if self._columns else self.spare
        )


def input_cell(value: object) -> Cell:
    """A value as it was given. A number in it is shortened only if digits are asked for."""
    text = rounding.given(value) if isinstance(value, float) else exports.as_text(value)
    # Text without a point, such as 007 or 12e3, is a name.
    if isinstance(value, float) or ("." in text and escaping.NUMBER.fullmatch(text)):
        return Cell(rounding.as_given(float(text), text), verbatim=isinstance(value, str))
    return Cell(text, verbatim=isinstance(value, str))


def _plain(name: str) -> str:
    return "".join(filter(str.isalnum, name.lower()))


def _chosen(wanted: Sequence[str], names: Sequence[str]) -> list[str]:
    """The names that are meant. One may hold commas itself, as a bound with two parameters does."""
    known = {name.lower(): name for name in reversed(names)} | {name: name for name in names}
    pieces, found = [piece for text in wanted for piece in str(text).split(",")], []
    while pieces:
        texts = [",".join(pieces[:count]).strip() for count in range(len(pieces), 0, -1)]
        text = next((text for text in texts if text in known or text.lower() in known), None)
        if text is None:
            raise PacRegistryError(
                f"The table has no column {texts[-1]!r}.{suggestion(texts[-1], names[:1000])} Its columns "
                f"are {', '.join(map(repr, names[:100]))}."
            )
        found.append(known.get(text) or known[text.lower()])
        pieces = pieces[text.count(",") + 1 :]
    if not found:
        raise PacRegistryError("columns is empty. Name at least one.")
    return list(dict.fromkeys(found))
