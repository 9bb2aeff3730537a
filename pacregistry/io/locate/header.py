"""Turns rows of cells into named columns: finds the header, and checks that the rows below it fit."""

import itertools
import statistics
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pacregistry.errors import PacRegistryError, option, short_list
from pacregistry.io.numbers import has_values, looks_numeric
from pacregistry.io.options import FileOptions
from pacregistry.io.sheet import SAMPLED_CELLS, CellGrid, Sheet, filled_width, serial_names


def from_grid(source: str, grid: CellGrid, options: FileOptions) -> Sheet:
    if not grid.rows:
        raise PacRegistryError(f"{source} is empty.")
    if options.header is False or not grid.has_header:
        return _sheet_below(source, grid, [], 0)
    index = _header_index(source, grid, options)
    header = list(map(str, grid.rows[index]))
    names_inputs = options.quantities_among(header[:SAMPLED_CELLS])
    if not names_inputs and (commented := _commented_header(grid, options)):
        return _sheet_below(source, grid, commented, 0)
    if names_inputs or options.header or not has_values(header):
        return _sheet_below(source, grid, header, index + 1)
    raise PacRegistryError(
        f"{source}: row {grid.row_numbers[index]} holds numbers, so there may be no header. Say which with "
        f"{option('header', False)} or {option('header', True)}. Without one, columns are named 1, 2, ..."
    )


def _commented_header(grid: CellGrid, options: FileOptions) -> list[str]:
    """numpy.savetxt writes the header as a comment, and not always with the delimiter between its names."""
    comments = [row if row[1:] else row[0].replace(",", " ").split() for row in grid.comments if row]
    fitting = [row for row in comments if len(row) == len(grid.rows[0]) and options.quantities_among(row)]
    return fitting[-1] if fitting else []


class _HeaderScore(NamedTuple):
    """Rows are ranked by the number of inputs that they name, and then by their width."""

    names: int
    width: int


def _header_scores(grid: CellGrid, width: int, options: FileOptions) -> list[_HeaderScore]:
    """The score of each row above the data, in a table of this width."""
    scores: list[_HeaderScore] = []
    for sampled, row in zip(grid.head, grid.rows, strict=False):
        # Below a row of full width, a row with numbers is data, even that of a run called "prior".
        if has_values(sampled) and any(above.width == width for above in scores):
            break
        scores.append(_HeaderScore(len(options.quantities_among(sampled)), min(filled_width(row), width)))
    return scores


def _header_index(source: str, grid: CellGrid, options: FileOptions) -> int:
    """The row with the highest score. A row above it that looks like data is an error."""
    head, data_has_numbers = grid.head, has_values(grid.head[-1])
    # The width is measured on the lower half of the sample, below any title.
    width = statistics.median_high(map(filled_width, grid.rows[len(head) // 2 : len(head)]))
    scores = _header_scores(grid, width, options)
    best = max(scores)
    ties = [index for index, score in enumerate(scores) if score == best]
    # In the column "Errors", "error", 0.1 the first row is a title. In "label", "y", "n" the second is data.
    index = ties[-1] if best.names and data_has_numbers else ties[0]
    if width == 1 and best.names and not data_has_numbers and head.count(head[index]) == 1:
        return index  # In one column of text, only the name distinguishes the header from the data.
    for number, row in zip(grid.row_numbers, head[:index], strict=False):
        is_as_full = sum(map(bool, row)) >= sum(map(bool, head[index]))
        if is_as_full and has_values(row) == data_has_numbers:
            raise PacRegistryError(
                f"{source}: row {number} looks like data, but it is above the header. Move it or remove it."
            )
    return index


def _sheet_below(source: str, grid: CellGrid, header: list[str], start: int) -> Sheet:
    """The rows from `start` on, as columns named by `header`, or 1, 2, ... if that is empty."""
    body = replace(grid, rows=grid.rows[start:], row_numbers=grid.row_numbers[start:])
    notes, skipped = list(grid.notes), _text_above(grid, start)
    if skipped:
        texts = (repr(" ".join(text.split())) for text in skipped)
        notes.append(f"Titles and comments were skipped: {short_list(texts, 3)}.")
    if has_values(header):  # A setting may have been typed next to the names.
        skipped.append("\t".join(header[:SAMPLED_CELLS]))
    # Concatenated files repeat the header. In one column of text, such a row is a class label instead.
    elif header in body.rows and (len(header) > 1 or has_values(grid.head[-1])):
        notes.append(f"Row {body.row_numbers[body.rows.index(header)]} repeats the header, and was skipped.")
        body = replace(body, rows=[[] if row == header else row for row in body.rows])
    if not body.rows:
        raise PacRegistryError(f"{source} has a header and no rows.")
    sheet = _to_columns(source, body, header or serial_names(max(map(filled_width, body.rows))))
    gaps = sheet.row_numbers[:-1][np.diff(sheet.row_numbers) > 1] + 1
    if len(sheet.columns) == 1 and gaps.size:
        notes.append(
            f"Row {short_list(gaps)} is blank or was skipped. In one column, that may be a missing value."
        )
    sheet.notes, sheet.other_text = notes, skipped + grid.other_text
    sheet.is_comma_separated = grid.delimiter == ","
    return sheet


def _text_above(grid: CellGrid, start: int) -> list[str]:
    """The titles and the comments. A title's cells are joined with tabs, or spaces if they are words."""
    between = " " if grid.delimiter == " " else "\t"
    titles = [between.join(filter(None, row)) for row in grid.head[: max(start - 1, 0)]]
    return titles + [(grid.delimiter or " ").join(row) for row in grid.comments]


def _to_columns(source: str, body: CellGrid, header: Sequence[str]) -> Sheet:
    """The rows as columns. A row of the wrong length is an error, since its cells may be shifted."""
    named, width = filled_width(header) if body.delimiter else len(header), len(header)
    for number, row in zip(body.row_numbers, body.rows, strict=True):
        # A decimal comma pushes a number under the empty headings that a spreadsheet leaves at the end.
        is_long = len(row) > named and (filled_width(row) > width or any(map(looks_numeric, row[named:])))
        if is_long or len(row) < named:
            raise PacRegistryError(
                f"{source}, row {number} has {max(filled_width(row), min(len(row), named))} cell(s) where "
                f"{named} are expected: {row[:20]!s:.80}. Fix or remove it, or pass {option('delimiter')}. "
                "A number with a decimal comma needs quotation marks, or semicolons as the delimiter."
            )
    rows = (row if len(row) == width else (row + [""] * width)[:width] for row in body.rows)
    cells = np.fromiter(itertools.chain.from_iterable(rows), object)
    sheet = Sheet.of(source, header, cells.reshape(-1, width).T)
    for name, heading in sheet.headings.items():
        if not heading and np.all(sheet.columns[name] == ""):
            del sheet.columns[name]
    return replace(sheet, row_numbers=np.array(body.row_numbers))
