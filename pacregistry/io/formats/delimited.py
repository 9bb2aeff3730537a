"""Splits CSV, TSV, Markdown and other delimited text into cells with the csv module, and removes comments."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import replace

from pacregistry.errors import PacRegistryError
from pacregistry.io.formats.delimiters import BLANKS, delimiter_of
from pacregistry.io.numbers import has_values, looks_numeric
from pacregistry.io.options import FileOptions
from pacregistry.io.sheet import MAX_BYTES, CellGrid, are_serial, filled_width, require_size

_SEPARATOR_LINE = re.compile(r'"?sep=([\t;,|])"?[^\S\r\n]*(?=[\r\n])')  # Excel's hint.
_RULE = re.compile(r"^(?=.*(---|===|:-))[-=+:|,;\t ]+(?=\r?$)", re.MULTILINE)  # A table's rule line.
_OPENING_COMMENTS = re.compile(r"(?:# .*\n)+")
_COMMENT = re.compile(r"#(?!(N/A|NV|[A-Z/0]+[!?])$)")  # Except spreadsheet errors such as #DIV/0!


def read_delimited(source: str, text: str, options: FileOptions) -> CellGrid:
    if line := _SEPARATOR_LINE.match(text):
        options, text = replace(options, delimiter=options.delimiter or line[1]), text[line.end() :]
    if any(rule in text for rule in ("---", "===", ":-")):
        text = _RULE.sub("", text)
    delimiter = delimiter_of(source, text, options)
    require_size(source, rows=text.count("\n") + (0 if delimiter[0] == " " else text.count(delimiter)))
    if '""' in text:
        # A one-column file writes a missing value as "". That must not be dropped as a blank row.
        text = re.sub(r'(?m)^""(?=\r?$)', "NaN", text)
    if match := _OPENING_COMMENTS.match(text):  # A quotation mark in a comment does not open a cell.
        text = match[0].replace('"', "'") + text[match.end() :]
    grid = _split(source, text, delimiter)
    grid = _without_comments(source, grid) if "#" in text else grid
    if header := _header_without_row_names(grid, text):
        header.insert(0, "")
    return grid


def _header_without_row_names(grid: CellGrid, text: str) -> list[str] | None:
    """The header, if it is one cell short: R writes `"risk" "kl"` above `"1" 0.1 20`, and pandas can too.

    This does not apply to comma-separated text, where the rows' extra cell may come from a decimal comma.
    """
    width = filled_width(grid.rows[-1]) if grid.rows and grid.delimiter != "," else 0
    start = next((index for index, row in enumerate(grid.rows) if len(row) >= width), 0)
    if not start or len(header := grid.rows[start - 1]) != width - 1:
        return None
    rows = grid.rows[start:]
    # A title may be one cell short too, if it has one cell or follows another title. The real header is
    # then below it, and has no numbers.
    may_be_title = (len(header) == 1 or start > 1) and not has_values(rows[0][1:])
    if may_be_title or any(filled_width(row) != width for row in rows):
        return None
    is_quoted = text.count('\n"') >= len(rows)
    return header if is_quoted or (len(rows) > 1 and are_serial([row[0] for row in rows])) else None


def _split(source: str, text: str, delimiter: str) -> CellGrid:
    # StringIO would hold four bytes a character.
    lines: Iterator[str] = io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", newline="")
    if delimiter == BLANKS:
        lines = (line.replace("\t", " ").strip(" \r\n") + "\n" for line in lines)
    csv.field_size_limit(max(csv.field_size_limit(), MAX_BYTES))  # A cell may hold a whole configuration.
    reader = csv.reader(lines, delimiter=delimiter[0], skipinitialspace=delimiter != " ", strict=True)
    rows, row_numbers = [], [1]
    try:
        for row in reader:
            rows.append(list(map(str.strip, row)))
            row_numbers.append(reader.line_num + 1)
    except csv.Error:
        raise PacRegistryError(
            f"{source}: row {row_numbers[-1]} has a quotation mark that does not close at the end of a cell."
        ) from None
    require_size(source, columns=max(map(len, rows), default=0))
    return CellGrid(rows, row_numbers[:-1], delimiter[0])


def _without_comments(source: str, grid: CellGrid) -> CellGrid:
    rows, comments = list(grid.rows), []
    data = [index for index, row in enumerate(rows) if not _COMMENT.match(row[0])]
    if not data:
        return grid
    typical = rows[data[-1]]
    for index in sorted(set(range(len(rows))).difference(data)):
        first, *others = row = rows[index]
        if len(row) == len(typical) > 1 and _is_name(first, index < data[0], len(data) == 1):
            continue
        if _could_be_data(row, typical) and (index > data[0] or len(typical) == 1):
            where = f"{source}, row {grid.row_numbers[index]}"
            raise PacRegistryError(f"{where} could be a comment or data. Delete the row or its #.")
        # In space-separated text, the # is a cell of its own.
        comments.append(others if first == "#" and grid.delimiter == " " else [first.lstrip("# "), *others])
        rows[index] = []
    return replace(grid, rows=rows, comments=comments)


def _is_name(cell: str, is_above_data: bool, is_in_every_row: bool) -> bool:
    """Whether a first cell with a # is a name: "#1", or "#name" in the header or in every row below it."""
    is_word = bool(cell[1:2].strip())
    return cell[1:].isdigit() or (is_word and (is_above_data or is_in_every_row))


def _could_be_data(row: list[str], typical: list[str]) -> bool:
    """Whether a comment has the shape of a data row. "# epoch 3" has three cells, but may lack numbers."""
    if len(typical) == 1:
        return looks_numeric(" ".join(row).lstrip("#"))
    pairs = zip(row[1:], typical[1:], strict=False)
    lacks_number = any(looks_numeric(other) and not looks_numeric(own) for own, other in pairs)
    return len(row) == len(typical) and not (row[0] == "#" and lacks_number)
