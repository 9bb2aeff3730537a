"""Reads xlsx workbooks with openpyxl, keeping displayed units and detecting uncomputed formulas."""

import io
import itertools
import re
import zipfile
from collections.abc import Iterator
from decimal import Decimal
from typing import Any, NamedTuple

from pacregistry.errors import PacRegistryError, ignore_warnings
from pacregistry.io.numbers import Percentage
from pacregistry.io.sheet import CellGrid, filled_width

# More than a file within the size limit can store. Only unstored empty cells before a far column exceed it.
_MAX_CELLS = 50_000_000
# A number format has a section each for positive numbers, negative ones and 0.
_SECTION = re.compile(r'((?:"[^"]*"|\\.|[^;])*)(?:;|$)')
# In a section, what follows _ or * only pads, and brackets hold a colour or a condition.
_NOT_SHOWN = re.compile(r'("[^"]*"|\\.)|[_*].|\[[^\]]*\]')
# Text in quotes or after a backslash is shown, and scales nothing.
_LITERAL = re.compile(r'"[^"]*"|\\.')
# A unit that is displayed after a scaled value. Formats like 0,"k" store the full value, and do not match.
_UNIT = re.compile(r'[0#] ?["\\] ?([kKM\u2030]|thousands?|millions?)(?![A-Za-z])')

# The workbook's settings say that its formulas have not been computed yet.
_PENDING = re.compile(rb'fullCalcOnLoad="(1|true)"|calcOnSave="(0|false)"')

SheetRows = list[list[object]]
FormulaCells = dict[tuple[str, int, int], str]


class Workbook(NamedTuple):
    sheets: dict[str, CellGrid]


def _format_section(number_format: str, value: float) -> str:
    """The section of a number format that applies to a value, or all sections if conditions choose one."""
    sections = _SECTION.findall(number_format)[:-1] or [""]
    if not re.search(r"\[[<>=]", number_format):
        index = 1 if value < 0 else 2 if value == 0 else 0
        sections = [sections[index if index < len(sections) else 0]]
    return _NOT_SHOWN.sub(r"\1", ";".join(sections))


def _value(cell: Any) -> object:
    """An openpyxl cell's value. A number that is displayed with a % sign or a unit becomes text with it."""
    value = cell.value
    if isinstance(value, int | float) and not isinstance(value, bool) and cell.number_format != "General":
        shown = _format_section(cell.number_format or "", value)
        if "%" in shown:
            is_scaled = "%" in _LITERAL.sub("", shown)
            text = f"{Decimal(repr(value)).scaleb(2 if is_scaled else 0):f}%"
            # Under a condition, the % sign may belong to another section.
            return Percentage(text) if is_scaled or ";" not in shown else f"{value} in the format {shown}"
        if unit := _UNIT.search(shown.replace("\\ ", " ")):
            return f"{value} {unit[1]}"
    return value if isinstance(value, int | float) else str(value or "").strip()


def _worksheets(content: bytes, computed: bool) -> Iterator[tuple[str, Iterator[Any]]]:
    """Each sheet's name and rows, with formulas or with the values that are stored for them."""
    import openpyxl

    for sheet in openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=computed).worksheets:
        sheet.reset_dimensions()  # Some writers state too small a size.
        yield sheet.title, sheet.iter_rows()


def _require_cells(count: int) -> None:
    if count > _MAX_CELLS:
        raise PacRegistryError(f"it is over the limit of {_MAX_CELLS:,} cells")


def _formula_range(cell: Any) -> Iterator[tuple[int, int]]:
    """The row and column, from 0, of each cell that a formula fills. An array formula fills a range."""
    from openpyxl.utils import range_boundaries

    left, top, right, bottom = range_boundaries(getattr(cell.value, "ref", None) or cell.coordinate)
    _require_cells((right - left + 1) * (bottom - top + 1))
    return itertools.product(range(top - 1, bottom), range(left - 1, right))


def _cells_and_formulas(content: bytes) -> tuple[dict[str, SheetRows], FormulaCells]:
    """The cells of each sheet, and the text of each formula by its sheet, row and column."""
    sheets, formulas, count = dict[str, SheetRows](), FormulaCells(), 0
    for name, rows in _worksheets(content, computed=False):
        sheets[name] = []
        for row in rows:
            _require_cells(count := count + len(row) + 1)
            sheets[name].append(["" if cell.value is None else _value(cell) for cell in row])
            for cell in (cell for cell in row if cell.data_type == "f"):
                text = cell.value if isinstance(cell.value, str) else "={array formula}"
                formulas |= {(name, i, j): text for i, j in _formula_range(cell)}
    return sheets, formulas


def _add_results(sheets: dict[str, SheetRows], formulas: FormulaCells, content: bytes, pending: bool) -> None:
    """Replace each formula by its stored result. An uncomputed formula stays, and is refused if it is read.

    Libraries that compute nothing store no result or 0, and mark the workbook as `pending`. LibreOffice can
    save those zeros again without the mark, so zeros are also distrusted if every formula gave 0.
    """
    stored = {
        (name, i, j): cell
        for name, rows in _worksheets(content, computed=True)
        for i, row in enumerate(rows)
        for j, cell in enumerate(row)
        if (name, i, j) in formulas
    }
    distrust_zeros = pending or not any(cell.value for cell in stored.values())
    for (name, i, j), cell in stored.items():
        absent = cell.value is None and (pending or cell.data_type != "str")
        is_uncomputed = absent or (distrust_zeros and cell.value == 0)
        sheets[name][i][j] = formulas[name, i, j] if is_uncomputed else _value(cell)


def _grid(rows: SheetRows) -> CellGrid:
    """The rows padded to one width, since a workbook omits the empty cells at the end of a row."""
    widths = list(map(filled_width, rows))
    _require_cells(sum(map(bool, widths)) * (width := max(widths, default=0)))
    padded = [row[:own] + [""] * (width - own) if own else [] for row, own in zip(rows, widths, strict=True)]
    return CellGrid(padded, range(1, len(rows) + 1))


def read_workbook(source: str, content: bytes, archive: zipfile.ZipFile) -> Workbook:
    try:
        if b"purl.oclc.org/ooxml" in (settings := archive.read("xl/workbook.xml")):
            raise PacRegistryError("it is Strict Open XML. Save it as an ordinary Excel workbook")
        with ignore_warnings(Warning, "openpyxl"):
            sheets, formulas = _cells_and_formulas(content)
            if formulas:
                _add_results(sheets, formulas, content, pending=bool(_PENDING.search(settings)))
        return Workbook({name: _grid(rows) for name, rows in sheets.items()})
    except Exception as error:  # A damaged archive surfaces as almost any type of error.
        raise PacRegistryError(f"{source} cannot be read as an xlsx workbook: {error}.") from None
