"""Excel workbooks."""

import io
import itertools
import re
import zipfile
from collections.abc import Iterator
from decimal import Decimal
from typing import Any, NamedTuple

from pacregistry.errors import PacRegistryError, ignoring
from pacregistry.io.numbers import Percentage
from pacregistry.io.sheet import CellGrid, reach

# More than fit in the size limit. Only the empty cells before a far column, which are not stored, get here.
_MOST_CELLS = 50_000_000
# A number format has a section each for positive numbers, negative ones and 0.
_SECTION = re.compile(r'((?:"[^"]*"|\\.|[^;])*)(?:;|$)')
# In a section, what follows _ or * only pads, and brackets hold a colour or a condition.
_NOT_SHOWN = re.compile(r'("[^"]*"|\\.)|[_*].|\[[^\]]*\]')
# Text in quotes or after a backslash is shown, and scales nothing.
_LITERAL = re.compile(r'"[^"]*"|\\.')
# A unit that is only displayed. A comma after the digits would divide by 1000, so that all is stored.
_UNIT = re.compile(r'[0#] ?["\\] ?([kKM\u2030]|thousands?|millions?)(?![A-Za-z])')

_PENDING = re.compile(rb'fullCalcOnLoad="(1|true)"|calcOnSave="(0|false)"')

SheetRows = list[list[object]]
FormulaCells = dict[tuple[str, int, int], str]


class Workbook(NamedTuple):
    sheets: dict[str, CellGrid]


def _shown(number_format: str, value: float) -> str:
    """The part of a format that applies to a value, or all of it where conditions decide that."""
    sections = _SECTION.findall(number_format)[:-1] or [""]
    if not re.search(r"\[[<>=]", number_format):
        own = 1 if value < 0 else 2 if value == 0 else 0
        sections = [sections[own if own < len(sections) else 0]]
    return _NOT_SHOWN.sub(r"\1", ";".join(sections))


def _value(cell: Any) -> object:
    """An openpyxl cell's value. One that is displayed with a % sign or a unit keeps it."""
    value = cell.value
    if isinstance(value, int | float) and not isinstance(value, bool) and cell.number_format != "General":
        shown = _shown(cell.number_format or "", value)
        if "%" in shown:
            is_scaled = "%" in _LITERAL.sub("", shown)
            text = f"{Decimal(repr(value)).scaleb(2 if is_scaled else 0):f}%"
            # Under a condition, the sign may be another section's.
            return Percentage(text) if is_scaled or ";" not in shown else f"{value} in the format {shown}"
        if unit := _UNIT.search(shown.replace("\\ ", " ")):
            return f"{value} {unit[1]}"
    return value if isinstance(value, int | float) else str(value or "").strip()


def _cells(content: bytes, computed: bool) -> Iterator[tuple[str, Iterator[Any]]]:
    """Each sheet's name and rows, with formulas or with the values that are stored for them."""
    import openpyxl

    for sheet in openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=computed).worksheets:
        sheet.reset_dimensions()  # Some writers state too small a size.
        yield sheet.title, sheet.iter_rows()


def _require_cells(count: int) -> None:
    if count > _MOST_CELLS:
        raise PacRegistryError(f"it is over the limit of {_MOST_CELLS:,} cells")


def _filled_by(cell: Any) -> Iterator[tuple[int, int]]:
    """The row and column, from 0, of each cell that a formula fills. An array formula fills a range."""
    from openpyxl.utils import range_boundaries

    left, top, right, bottom = range_boundaries(getattr(cell.value, "ref", None) or cell.coordinate)
    _require_cells((right - left + 1) * (bottom - top + 1))
    return itertools.product(range(top - 1, bottom), range(left - 1, right))


def _sheets(content: bytes) -> tuple[dict[str, SheetRows], FormulaCells]:
    """The cells of each sheet, and the text of each formula by its sheet, row and column."""
    sheets, formulas, count = dict[str, SheetRows](), FormulaCells(), 0
    for name, rows in _cells(content, computed=False):
        sheets[name] = []
        for row in rows:
            _require_cells(count := count + len(row) + 1)
            sheets[name].append(["" if cell.value is None else _value(cell) for cell in row])
            for cell in (cell for cell in row if cell.data_type == "f"):
                text = cell.value if isinstance(cell.value, str) else "={array formula}"
                formulas |= {(name, i, j): text for i, j in _filled_by(cell)}
    return sheets, formulas


def _fill_in(sheets: dict[str, SheetRows], formulas: FormulaCells, content: bytes, pending: bool) -> None:
    """A formula that was never computed stays a formula, which is refused if its column is read.

    Writers that compute nothing store no value or 0, and mark the workbook as `pending`. LibreOffice can
    save those zeros again without the mark, so they are not trusted either if every formula gave 0.
    """
    stored = {
        (name, i, j): cell
        for name, rows in _cells(content, computed=True)
        for i, row in enumerate(rows)
        for j, cell in enumerate(row)
        if (name, i, j) in formulas
    }
    doubted = pending or not any(cell.value for cell in stored.values())
    for (name, i, j), cell in stored.items():
        absent = cell.value is None and (pending or cell.data_type != "str")
        sheets[name][i][j] = formulas[name, i, j] if absent or (doubted and cell.value == 0) else _value(cell)


def _grid(rows: SheetRows) -> CellGrid:
    """A workbook leaves out the empty cells at the end of a row."""
    reaches = list(map(reach, rows))
    _require_cells(sum(map(bool, reaches)) * (width := max(reaches, default=0)))
    padded = [row[:own] + [""] * (width - own) if own else [] for row, own in zip(rows, reaches, strict=True)]
    return CellGrid(padded, range(1, len(rows) + 1))


def read_workbook(source: str, content: bytes, archive: zipfile.ZipFile) -> Workbook:
    try:
        if b"purl.oclc.org/ooxml" in (about := archive.read("xl/workbook.xml")):
            raise PacRegistryError("it is Strict Open XML. Save it as an ordinary Excel workbook")
        with ignoring(Warning, "openpyxl"):
            sheets, formulas = _sheets(content)
            if formulas:
                _fill_in(sheets, formulas, content, pending=bool(_PENDING.search(about)))
        return Workbook({name: _grid(rows) for name, rows in sheets.items()})
    except Exception as error:  # A damaged archive surfaces as almost any type of error.
        raise PacRegistryError(f"{source} cannot be read as an xlsx workbook: {error}.") from None
