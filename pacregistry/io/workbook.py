"""Excel workbooks."""

import io
import itertools
import operator
import re
import zipfile
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any

from pacregistry.errors import PacRegistryError, ignoring
from pacregistry.io.grid import PREAMBLE, SAMPLED_CELLS, Grid, sheet_of
from pacregistry.io.numbers import Percentage
from pacregistry.io.options import FileOptions
from pacregistry.io.quantities import RISKS
from pacregistry.io.sheet import Sheet, some

# More than fit in the size limit. Only the empty cells before a far column, which are not stored, get here.
_MOST_CELLS = 50_000_000
# In a number format, text in quotes or after \, _ or * is only displayed, and brackets hold a colour.
_DISPLAYED = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]')
# A unit that is only displayed. A comma after the digits would divide by 1000, so that all is stored.
_UNIT = re.compile(r'[0#] ?["\\] ?([kKM\u2030]|thousands?|millions?)(?![A-Za-z])')

Rows = list[list[object]]


def _value(cell: Any) -> object:
    """An openpyxl cell's value. One that is displayed with a % sign or a unit keeps it."""
    value = cell.value
    if isinstance(value, int | float) and not isinstance(value, bool):
        shown = cell.number_format or ""
        if "%" in shown:
            scaled = "%" in _DISPLAYED.sub("", shown)
            return Percentage(f"{Decimal(repr(value)).scaleb(2 if scaled else 0):f}%")
        if unit := _UNIT.search(shown.replace("\\ ", " ")):
            return f"{value} {unit[1]}"
    if isinstance(value, str):
        return value.strip()
    return value if isinstance(value, int | float | None) else str(value)


def _cells(content: bytes, computed: bool) -> Iterator[tuple[str, Iterator[Any]]]:
    """Each sheet's name and rows, with formulas or with the values that are stored for them."""
    import openpyxl

    for sheet in openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=computed).worksheets:
        sheet.reset_dimensions()  # Some writers state too small a size.
        yield sheet.title, sheet.iter_rows()


def _stored(row: Sequence[Any]) -> Iterator[Any]:
    """The cells that the file holds. One in the last column brings 16,000 others, which must cost little."""
    from openpyxl.cell.read_only import EMPTY_CELL

    return itertools.compress(row, map(operator.is_not, row, itertools.repeat(EMPTY_CELL)))


def _filled_by(cell: Any) -> Iterator[tuple[int, int]]:
    """The row and column, from 0, of each cell that a formula fills. An array formula fills a range."""
    from openpyxl.utils import range_boundaries

    left, top, right, bottom = range_boundaries(getattr(cell.value, "ref", None) or cell.coordinate)
    if (right - left + 1) * (bottom - top + 1) > _MOST_CELLS:
        raise PacRegistryError(f"it is over the limit of {_MOST_CELLS:,} cells")
    return itertools.product(range(top - 1, bottom), range(left - 1, right))


def _sheets(content: bytes, pending: bool) -> dict[str, Rows]:
    """A formula that was never computed stays a formula, which is refused if its column is read.

    Writers that compute nothing store no value or 0, and mark the workbook as `pending`. LibreOffice can
    save those zeros again without the mark, so they are not trusted either if every formula gave 0.
    """
    sheets: dict[str, Rows] = {}
    formulas: dict[tuple[str, int, int], str] = {}
    count = 0
    for name, rows in _cells(content, computed=False):
        sheets[name] = []
        for row in rows:
            if (count := count + len(row) + 1) > _MOST_CELLS:
                raise PacRegistryError(f"it is over the limit of {_MOST_CELLS:,} cells")
            sheets[name].append([None] * len(row))
            for cell in _stored(row):
                sheets[name][-1][cell.column - 1] = _value(cell)
                if cell.data_type == "f":
                    text = cell.value if isinstance(cell.value, str) else "={array formula}"
                    formulas |= {(name, i, j): text for i, j in _filled_by(cell)}
    stored = {
        (name, i, j): cell
        for name, rows in (_cells(content, computed=True) if formulas else ())
        for i, row in enumerate(rows)
        for j, cell in enumerate(row)
        if (name, i, j) in formulas
    }
    doubted = pending or not any(cell.value for cell in stored.values())
    for (name, i, j), cell in stored.items():
        absent = cell.value is None and (pending or cell.data_type != "str")
        sheets[name][i][j] = formulas[name, i, j] if absent or (doubted and cell.value == 0) else _value(cell)
    return sheets


def _settings(rows: Rows, options: FileOptions) -> list[str]:
    """Another sheet as names and values, side by side or one above the other, unless it has runs itself."""
    rows = [row[:SAMPLED_CELLS] for row in rows if any(cell is not None for cell in row)]
    if any(options.key_of(cell) in RISKS for row in rows for cell in row):
        return []
    return ["\t".join(map(str, cells)) for cells in (*rows, *itertools.zip_longest(*rows[:2]))]


def read_workbook(source: str, content: bytes, archive: zipfile.ZipFile, options: FileOptions) -> Sheet:
    try:
        pending = re.search(
            rb'fullCalcOnLoad="(1|true)"|calcOnSave="(0|false)"', archive.read("xl/workbook.xml")
        )
        with ignoring(Warning, "openpyxl"):
            sheets = _sheets(content, bool(pending))
    except Exception as error:  # A damaged archive surfaces as almost any type of error.
        raise PacRegistryError(f"{source} cannot be read as an xlsx workbook: {error}.") from None
    filled = [name for name, rows in sheets.items() if any(cell is not None for row in rows for cell in row)]
    fitting = [n for n in filled if any(options.known(row[:SAMPLED_CELLS]) for row in sheets[n][:PREAMBLE])]
    names = fitting or filled or list(sheets)
    if options.sheet not in sheets and (options.sheet is not None or len(names) != 1):
        raise PacRegistryError(
            f"{source} has the sheets {', '.join(map(repr, sheets))}. Choose one with --sheet."
        )
    name = options.sheet or names[0]
    rows = sheets[name]
    sheet = sheet_of(source, Grid.of_rows(rows, range(1, len(rows) + 1)), options, ragged=True)
    if others := [other for other in filled if other != name]:
        sheet.notes.append(f"Read the sheet {name!r}, and not {some(map(repr, others))}.")
    for other in others:
        sheet.asides += _settings(sheets[other][:PREAMBLE], options)
    return sheet
