"""Rows of cells to named columns: which row is the header, and whether the rows below it fit."""

import itertools
import statistics
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pacregistry.errors import PacRegistryError, option, some
from pacregistry.io.numbers import has_values, looks_numeric
from pacregistry.io.options import FileOptions
from pacregistry.io.sheet import SAMPLED_CELLS, CellGrid, Sheet, reach, serial_names


def from_grid(source: str, grid: CellGrid, options: FileOptions) -> Sheet:
    if not grid.rows:
        raise PacRegistryError(f"{source} is empty.")
    if options.header is False or not grid.has_header:
        return _below(source, grid, [], 0)
    index = _header_index(source, grid, options)
    header = list(map(str, grid.rows[index]))
    is_named = options.keys_among(header[:SAMPLED_CELLS])
    # numpy.savetxt writes the header as a comment, and not always with the delimiter between its names.
    comments = [row if row[1:] else row[0].replace(",", " ").split() for row in grid.comments if row]
    commented = [row for row in comments if len(row) == len(grid.rows[0]) and options.keys_among(row)]
    if commented and not is_named:
        return _below(source, grid, commented[-1], 0)
    if is_named or options.header or not has_values(header):
        return _below(source, grid, header, index + 1)
    raise PacRegistryError(
        f"{source}: row {grid.places[index]} holds numbers, so there may be no header. Say which with "
        f"{option('header', False)} or {option('header', True)}. Without one, columns are named 1, 2, ..."
    )


class _Merit(NamedTuple):
    """How much a row is like the header: by the inputs that it names, and then by its width."""

    names: int
    width: int


def _merits(grid: CellGrid, width: int, options: FileOptions) -> list[_Merit]:
    """Those of the rows above the data, in a table of this width."""
    merits: list[_Merit] = []
    for row, whole in zip(grid.head, grid.rows, strict=False):
        # Below a row of full width, a row with numbers is data, even that of a run called "prior".
        if has_values(row) and any(above.width == width for above in merits):
            break
        merits.append(_Merit(len(options.keys_among(row)), min(reach(whole), width)))
    return merits


def _header_index(source: str, grid: CellGrid, options: FileOptions) -> int:
    """The row of most merit. What is above it must not look like data."""
    head, data_has_numbers = grid.head, has_values(grid.head[-1])
    # Any title is in the upper half.
    width = statistics.median_high(map(reach, grid.rows[len(head) // 2 : len(head)]))
    merits = _merits(grid, width, options)
    best = max(merits)
    ties = [index for index, merit in enumerate(merits) if merit == best]
    # In "Errors", "error", 0.1 the first is a title. In "label", "y", "n" the second is data.
    index = ties[-1] if best.names and data_has_numbers else ties[0]
    if width == 1 and best.names and not data_has_numbers and head.count(head[index]) == 1:
        return index  # In one column of text, only its name tells the header from the rows.
    for place, row in zip(grid.places, head[:index], strict=False):
        is_as_full = sum(map(bool, row)) >= sum(map(bool, head[index]))
        if is_as_full and has_values(row) == data_has_numbers:
            raise PacRegistryError(f"{source}: row {place} looks like data, but it is above the header.")
    return index


def _below(source: str, grid: CellGrid, header: list[str], start: int) -> Sheet:
    """The rows from `start` on, under the header or, if that is empty, under numbers."""
    body = replace(grid, rows=grid.rows[start:], places=grid.places[start:])
    notes, aside = list(grid.notes), _text_above(grid, start)
    if aside:
        texts = (repr(" ".join(text.split())) for text in aside)
        notes.append(f"Titles and comments were skipped: {some(texts, 3)}.")
    if has_values(header):  # A setting may have been typed beside the names.
        aside.append("\t".join(header[:SAMPLED_CELLS]))
    # Files that were joined repeat the header. In one column of text, such a row is a class.
    elif header in body.rows and (len(header) > 1 or has_values(grid.head[-1])):
        notes.append(f"Row {body.places[body.rows.index(header)]} repeats the header, and was skipped.")
        body = replace(body, rows=[[] if row == header else row for row in body.rows])
    if not body.rows:
        raise PacRegistryError(f"{source} has a header and no rows.")
    sheet = _rectangle(source, body, header or serial_names(max(map(reach, body.rows))))
    gaps = sheet.places[:-1][np.diff(sheet.places) > 1] + 1
    if len(sheet.columns) == 1 and gaps.size:
        notes.append(f"Row {some(gaps)} is blank or no data. In one column, that may be a missing value.")
    return replace(sheet, notes=notes, outside=aside + grid.outside, between_commas=grid.delimiter == ",")


def _text_above(grid: CellGrid, start: int) -> list[str]:
    """The titles, with tabs between their cells unless those are a sentence's words; and the comments."""
    between = " " if grid.delimiter == " " else "\t"
    titles = [between.join(filter(None, row)) for row in grid.head[: max(start - 1, 0)]]
    return titles + [(grid.delimiter or " ").join(row) for row in grid.comments]


def _rectangle(source: str, body: CellGrid, header: Sequence[str]) -> Sheet:
    """A row that is too short or too long would have its cells in the wrong columns."""
    named, width = reach(header) if body.delimiter else len(header), len(header)
    for place, row in zip(body.places, body.rows, strict=True):
        # A decimal comma pushes a number under the empty headings that a spreadsheet leaves at the end.
        is_long = len(row) > named and (reach(row) > width or any(map(looks_numeric, row[named:])))
        if is_long or len(row) < named:
            raise PacRegistryError(
                f"{source}, row {place} has {max(reach(row), min(len(row), named))} cell(s) where {named} "
                f"are expected: {row[:20]!s:.80}. Fix or remove it, or pass {option('delimiter')}; a number "
                "with a decimal comma needs quotes or semicolons."
            )
    rows = (row if len(row) == width else (row + [""] * width)[:width] for row in body.rows)
    cells = np.fromiter(itertools.chain.from_iterable(rows), object)
    sheet = Sheet.of(source, header, cells.reshape(-1, width).T)
    for name, heading in sheet.headings.items():
        if not heading and np.all(sheet.columns[name] == ""):
            del sheet.columns[name]
    return replace(sheet, places=np.array(body.places))
