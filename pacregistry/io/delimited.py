"""CSV, TSV and their relatives. The csv module cuts the text, whatever its size."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from pacregistry.errors import PacRegistryError
from pacregistry.io.grid import PREAMBLE, SAMPLED_CELLS, Grid, sheet_of
from pacregistry.io.numbers import looks_numeric
from pacregistry.io.options import FileOptions
from pacregistry.io.sheet import Sheet, require_size

if TYPE_CHECKING:
    from _csv import Reader

_DELIMITERS = "\t;,| "
_ANY_DELIMITER = re.compile(f"[{_DELIMITERS.strip(' ')}]")  # But a space, which any title has.
_SAMPLED_CHARACTERS = 200_000
_SEPARATOR_LINE = re.compile(r'"?sep=([\t;,|])"?[^\S\r\n]*(?=[\r\n])')
_OPENING_COMMENTS = re.compile(r"(?:(?:#.*)?\r?\n)*+")
_SPREADSHEET_ERROR = re.compile(r"#(N/A|NV|[A-Z/0]+[!?])")
_ONE_NUMBER = re.compile(r"[-+]?\d+(,\d+([eE][-+]?\d+)?)? ?%?")


def _lines(text: str) -> Iterator[str]:
    # StringIO would hold four bytes a character.
    return io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", newline="")


def _reader(text: str, delimiter: str, strict: bool) -> "Reader":
    lines = _lines(text)
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip(" \r\n") + "\n" for line in lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _merit(sample: str, delimiter: str, options: FileOptions) -> tuple[int, bool, float, bool]:
    """The known names in the header, whether it cuts at all, how evenly, and whether a heading is blank.

    Punctuation in a name is passed over, so only the last tells that "risk," is two headings.
    """
    try:
        rows = list(itertools.islice(filter(any, _reader(sample, delimiter, False)), PREAMBLE + 10))
    except csv.Error:
        return 0, False, 0, False
    widths = Counter(len(row) for row in reversed(rows) if not row[0].startswith("#"))
    width, count = widths.most_common(1)[0] if widths else (0, 0)
    rows = [row[1:] if row[0] == "#" else row for row in rows]
    # With spaces, any sentence that mentions the risk would pass for a header.
    known, header, blank = max(
        (
            (options.known(row[:SAMPLED_CELLS]), len(row), "" in row)
            for row in rows
            if delimiter != " " or len(row) == width
        ),
        default=(0, 0, False),
    )
    even = (widths[header] if known else count) / max(widths.total(), 1)
    if delimiter == " " and known < 2 and (even < 0.6 or re.search("[;,]", sample[:2000])):
        return 0, False, 0, False
    return known, width > 1 or bool(known), round(even, 1), blank and bool(known)


def _without_title(sample: str, options: FileOptions) -> str:
    """Above a row of names, a title such as "Errors" must not pass for the header of a single column."""
    title, *rest = re.split(r"[\r\n]+", sample.lstrip(), maxsplit=2)
    names = _ANY_DELIMITER.split(rest[0]) if rest else []
    alone = options.known([title]) and not _ANY_DELIMITER.search(title)
    return "\n".join(rest) if alone and len(names) > 1 and not any(map(looks_numeric, names)) else sample


def _delimiter(source: str, text: str, options: FileOptions) -> str:
    # A whole configuration may stand above the table in comments. Only their last lines can be its header.
    start = match.end() if (match := _OPENING_COMMENTS.match(text)) else 0
    sample = "".join(text[:start].splitlines(keepends=True)[-10:]) + text[start : start + _SAMPLED_CHARACTERS]
    sample = _without_title(sample, options)
    merits = {delimiter: _merit(sample, delimiter, options) for delimiter in _DELIMITERS}
    best = max(merits, key=merits.__getitem__)
    if best != "," or merits[best][0]:
        return best
    # No header shows that the commas are delimiters, so they may be decimal marks.
    lines = [line.strip() for line in sample.splitlines()[:PREAMBLE] if line.strip()]
    one_column = all(map(_ONE_NUMBER.fullmatch, lines[options.header is not False :]))
    if options.decimal == "," and (one_column or '"' not in sample):
        return max(_DELIMITERS.replace(",", ""), key=merits.__getitem__)
    if one_column and options.decimal is None and _ONE_NUMBER.fullmatch(lines[0]) and options.header is False:
        raise PacRegistryError(
            f"{source}: a line such as {max(lines, key=len)!r:.40} could be one number or two. Say which "
            "with --decimal , or --delimiter ,"
        )
    return best


def _grid(source: str, text: str, delimiter: str) -> Grid:
    reader = _reader(text, delimiter, strict=True)
    cells: list[str] = []
    widths: list[int] = []
    ends = [0]
    try:
        for row in reader:
            cells += row
            widths.append(len(row))
            ends.append(reader.line_num)
    except csv.Error as error:
        raise PacRegistryError(
            f"{source}: row {ends[-1] + 1} cannot be read ({error}). Check its quotation marks."
        ) from None
    return Grid.of(list(map(str.strip, cells)), widths, np.array(ends[:-1]) + 1)


def _numbers_beside(grid: Grid, index: int) -> list[bool]:
    """Which of a row's cells after the first are numbers."""
    return list(map(looks_numeric, grid.row(index, SAMPLED_CELLS)[1:]))


def _without_comments(source: str, grid: Grid, options: FileOptions) -> tuple[Grid, Grid]:
    """The table, and the lines that start with #, unless they are the header or as wide as the data."""
    firsts = grid.column(0).astype("U2")
    marked = np.strings.startswith(firsts, "#")
    marked[marked] = [not _SPREADSHEET_ERROR.fullmatch(cell) for cell in grid.column(0)[marked]]
    data = np.flatnonzero(~marked & (grid.reach() > 0))
    if not data.size:
        return grid, grid.only(slice(0))
    width = grid.widths[data[-1]]
    comments = marked & ((grid.widths != width) | (width == 1) | (firsts == "#"))
    above = np.flatnonzero(marked[: data[0]])
    if options.header is not False and not options.known(grid.row(data[0], SAMPLED_CELLS)):
        # numpy.savetxt writes the header as a comment. A lone # is a cell of its own between spaces.
        for index in above[::-1][:PREAMBLE]:
            extra = int(firsts[index] == "#" and grid.widths[index] == width + 1)
            if grid.widths[index] == width + extra and options.known(grid.row(index, SAMPLED_CELLS)):
                grid.starts[index] += extra
                grid.widths[index] -= extra
                grid.cells[grid.starts[index]] = grid.cells[grid.starts[index]].lstrip("# ") or "#"
                comments[index] = marked[index] = False
                break
    comments[above] |= marked[above] & (firsts[above] == "# ")
    doubtful = marked & ~comments & (firsts == "# ")
    if width == 1:
        doubtful[marked] = [
            looks_numeric(" ".join(map(str, grid.row(i))).lstrip("#"))
            for i in np.flatnonzero(marked).tolist()
        ]
    else:
        # Under the header, a lone # may be the name of a row that is shaped like the others.
        lone = np.flatnonzero((firsts == "#") & (grid.widths == width) & (grid.places > grid.places[data[0]]))
        usual = _numbers_beside(grid, data[-1])
        for index in lone.tolist():
            own = _numbers_beside(grid, index)
            doubtful[index] = own == usual or all(own)
    for index in np.flatnonzero(doubtful)[:1]:
        raise PacRegistryError(
            f"{source}, row {grid.places[index]} could be a comment or data. Delete it, or its #."
        )
    return grid.only(~comments), grid.only(comments)


def read_delimited(source: str, text: str, options: FileOptions) -> Sheet:
    delimiter = options.delimiter
    if line := _SEPARATOR_LINE.match(text):
        delimiter, text = delimiter or line[1], text[line.end() :]
    delimiter = delimiter or _delimiter(source, text, options)
    if delimiter != " ":
        first_line = text[: max(text.find("\n"), 0) or len(text)].partition("\r")[0]
        require_size(source, 1, first_line.count(delimiter))
        require_size(source, text.count(delimiter) + text.count("\n"), 1)
    if '""' in text:
        # This is how a one-column file spells a missing value. It must not pass for a blank row.
        text = re.sub(r'(?m)^""(?=\r?$)', "NaN", text)
    grid = _grid(source, text, delimiter)
    grid, comments = _without_comments(source, grid, options) if "#" in text else (grid, grid.only(slice(0)))
    # Between commas, a first cell that the header lacks may be the whole part of a decimal.
    sheet = sheet_of(source, grid, options, numbered=delimiter != ",")
    if count := len(comments):
        sheet.notes.append(f"{count} comment line(s) were skipped: {comments.quoted(range(min(count, 3)))}.")
        sheet.asides += comments.texts(range(count))
    return replace(sheet, point=delimiter == ",")
