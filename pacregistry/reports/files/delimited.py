"""CSV, TSV and their relatives."""

import csv
import io
import itertools
import re
import warnings
from collections.abc import Iterator

import numpy as np

from pacregistry.errors import PacRegistryError
from pacregistry.reports.files.sheet import Layout, Sheet, find_header, from_rows, unique_names

_DELIMITERS = ("\t", ";", ",", "|", " ")
_SAMPLE = 60
_LARGE = 2_000_000


def _rows(text: str, delimiter: str, skipped: int, strict: bool = True) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=strict
    )
    place = 1
    try:
        for row in reader:
            yield place + skipped, [cell.strip() for cell in (row if delimiter != " " else filter(None, row))]
            place = reader.line_num + 1
    except csv.Error as error:
        raise csv.Error(
            f"row {place + skipped} cannot be read ({error}). Check its quotation marks"
        ) from None


def _sample(text: str, delimiter: str, skipped: int = 0) -> list[tuple[int, list[str]]]:
    rows = (item for item in _rows(text[:_LARGE], delimiter, skipped, strict=False) if any(item[1]))
    return list(itertools.islice(rows, _SAMPLE))


def _delimiter(text: str, layout: Layout) -> str:
    """The one that shows the most known names, and then the one that cuts rows most evenly."""

    def merit(delimiter: str) -> tuple[int, bool, float]:
        try:
            rows = [row for _, row in _sample(text, delimiter)]
        except csv.Error:
            return 0, False, 0
        known, header = max(((sum(map(layout.known, row)), len(row)) for row in rows), default=(0, 0))
        widths = [len(row) for row in rows] or [0]
        width = header if known else widths[-1]
        even = widths.count(width) / len(widths)
        if delimiter == " " and (even < 0.6 or any(sign in text[:2000] for sign in "\t;,")):
            return 0, False, 0
        return known, width > 1 or bool(known), round(even, 1)

    return max(_DELIMITERS, key=merit)


def read_delimited(source: str, text: str, layout: Layout) -> Sheet:
    if hint := re.match(r'"?sep=([\t;,|])"?[^\S\r\n]*(\r\n|\r|\n)', text):
        delimiter, text, skipped = hint[1], text[hint.end() :], 1
    else:
        delimiter, skipped = _delimiter(text, layout), 0
    if '""' in text:
        # This is how a one-column file spells a missing value. It must not pass for a blank row.
        text = re.sub(r'(?m)^""(?=\r?$)', "NaN", text)
    try:
        sheet = (
            _plain_numbers(source, text, delimiter, layout) if len(text) > _LARGE and not skipped else None
        )
        sheet = sheet or _with_comments(source, _rows(text, delimiter, skipped), layout)
    except csv.Error as error:
        raise PacRegistryError(f"{source}: {error}.") from None
    return sheet


def _with_comments(source: str, rows: Iterator[tuple[int, list[str]]], layout: Layout) -> Sheet:
    """A line that starts with # is a comment, unless it has as many cells as the data."""
    listed = list(rows)
    width = next((len(row) for _, row in reversed(listed) if any(row) and not row[0].startswith("#")), 0)
    comments = {
        place
        for place, row in listed
        if row and row[0].startswith("# ") and (len(row) != width or width == 1)
    }
    comments -= (
        {place for place, row in listed[:1] if len(row) == width and layout.known(row[0])} if width else set()
    )
    sheet = from_rows(source, (item for item in listed if item[0] not in comments), layout)
    for index, cell in enumerate(next(iter(sheet.columns.values()))):
        if str(cell).startswith("# "):
            raise PacRegistryError(
                f"{source}, row {sheet.places[index]} could be a comment or data. Delete it, or its #."
            )
    if comments:
        sheet.notes.append(f"{len(comments)} comment line(s) starting with # were skipped.")
    return sheet


def _plain_numbers(source: str, text: str, delimiter: str, layout: Layout) -> Sheet | None:
    """A large file of bare numbers, read by numpy. Anything else is left to the careful reader."""
    head = _sample(text, delimiter)
    if not head or head[0][0] != 1 or (layout.header and find_header(source, list(head), layout)):
        return None
    lines = text.count("\n") + (not text.endswith("\n")) - layout.header
    try:
        with warnings.catch_warnings(action="ignore"):
            stream = io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8")
            values = np.loadtxt(
                stream, delimiter=delimiter, skiprows=int(layout.header), comments=None, ndmin=2
            )
    except ValueError:
        return None
    if values.shape != (lines, len(head[0][1])):
        return None
    names = unique_names(head[0][1] if layout.header else range(1, values.shape[1] + 1))
    places = range(1 + layout.header, 1 + layout.header + lines)
    return Sheet(source, dict(zip(names, values.T, strict=True)), places)
