"""Rows of cells to named columns: which row is the header, and whether the rows below it fit."""

import itertools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pacregistry.errors import PacRegistryError, option, some
from pacregistry.io.numbers import has_values, looks_numeric
from pacregistry.io.options import FileOptions
from pacregistry.io.sheet import PREAMBLE, SAMPLED_CELLS, Grid, Sheet, counts_up, reach, serial_names


def from_grid(source: str, grid: Grid, options: FileOptions) -> Sheet:
    if not grid.rows:
        raise PacRegistryError(f"{source} is empty.")
    if options.header is False or not grid.has_header:
        return _below(source, grid, None, 0)
    index = _header_index(source, grid, options)
    header = list(map(str, grid.rows[index]))
    is_named = options.keys_among(header[:SAMPLED_CELLS])
    # numpy.savetxt writes the header as a comment.
    commented = [row for row in grid.comments if len(row) == len(grid.rows[0]) and options.keys_among(row)]
    if commented and not is_named:
        return _below(source, grid, commented[-1], 0)
    if is_named or options.header or not has_values(header):
        return _below(source, grid, header, index + 1)
    raise PacRegistryError(
        f"{source}: row {grid.places[index]} holds numbers, so there may be no header. Say which with "
        f"{option('header', False)} or {option('header', True)}. Without one, columns are named 1, 2, ..."
    )


def _header_index(source: str, grid: Grid, options: FileOptions) -> int:
    """Of the rows above the data, the one with the most names of inputs, or else the first of full width."""
    head, reaches = grid.head, list(map(reach, grid.rows[:PREAMBLE]))
    width = max(reaches[len(head) // 2 :])  # Any title is in the upper half.
    scores: list[tuple[int, int]] = []
    for row, own in zip(head, np.minimum(reaches, width), strict=True):
        # Below a row that is as wide, a row with numbers is data, even that of a run called "prior".
        if has_values(row) and 2 * own > width and any(own <= above for _, above in scores):
            break
        scores.append((len(options.keys_among(row)), own))
    best, has_numbers = max(scores), has_values(head[-1])
    ties = [index for index, score in enumerate(scores) if score == best]
    index = ties[-1] if best[0] and has_numbers else ties[0]  # A title may be a name too, as "Errors" is.
    header = head[index]
    # In one column of text, only its name tells the header from the rows.
    is_lone_name = width == 1 and best[0] and not has_numbers and head.count(header) == 1
    for place, row in zip(grid.places, head[:index], strict=False):
        if (
            sum(map(bool, row)) >= sum(map(bool, header))
            and has_values(row) == has_numbers
            and not is_lone_name
        ):
            raise PacRegistryError(f"{source}: row {place} looks like data, but it is above the header.")
    return index


def _below(source: str, grid: Grid, header: list[str] | None, start: int) -> Sheet:
    """The rows from `start` on, under the header or else under numbers. What is above them is kept aside."""
    body, notes = replace(grid, rows=grid.rows[start:], places=grid.places[start:]), list(grid.notes)
    between = " " if grid.delimiter == " " else "\t"
    aside = [between.join(filter(None, row)) for row in grid.head[: max(start - 1, 0)]]
    aside += [(grid.delimiter or " ").join(row) for row in grid.comments]
    if aside:
        notes.append(
            f"Titles and comments were skipped: {some((repr(' '.join(t.split())) for t in aside), 3)}."
        )
    # Files that were joined repeat it. In one column of text, such a row is a class.
    if (
        header
        and not has_values(header)
        and header in body.rows
        and (header[1:] or has_values(grid.head[-1]))
    ):
        notes.append(
            f"The header is repeated in row {body.places[body.rows.index(header)]}, and was skipped."
        )
        body = replace(body, rows=[[] if row == header else row for row in body.rows])
    if not body.rows:
        raise PacRegistryError(f"{source} has a header and no rows.")
    sheet = _rectangle(source, body, header or serial_names(max(map(reach, body.rows))))
    gaps = sheet.places[:-1][np.diff(sheet.places) > 1] + 1
    if len(sheet.columns) == 1 and gaps.size:
        notes.append(f"Row {some(gaps)} is blank or no data. In one column, that may be a missing value.")
    return replace(sheet, notes=notes, outside=aside + grid.outside, between_commas=grid.delimiter == ",")


def _rectangle(source: str, body: Grid, header: Sequence[str]) -> Sheet:
    """A row that is too short or too long would have its cells in the wrong columns."""
    # R and pandas print row numbers with no heading. Between commas, they may be the start of a decimal.
    one_more = len(body.rows) > 1 and all(reach(row) == len(header) + 1 for row in body.rows)
    if one_more and body.delimiter != "," and counts_up([row[0] for row in body.rows]):
        header = ["", *header]
    # A decimal comma pushes a number under the empty headings that a spreadsheet leaves at the end of a line.
    named, width = reach(header) if body.delimiter else len(header), len(header)
    for place, row in zip(body.places, body.rows, strict=True):
        if len(row) != named and (
            len(row) < named or reach(row) > width or any(map(looks_numeric, row[named:]))
        ):
            raise PacRegistryError(
                f"{source}, row {place} has {max(reach(row), min(len(row), named))} cell(s) where {named} "
                f"are expected: {row[:20]!s:.80}. Fix or remove it, or pass {option('delimiter')}; a number "
                "with a decimal comma needs quotes or semicolons."
            )
    rows = (row if len(row) == width else (row + [""] * width)[:width] for row in body.rows)
    sheet = Sheet.of(
        source, header, np.fromiter(itertools.chain.from_iterable(rows), object).reshape(-1, width).T
    )
    for name, heading in sheet.headings.items():
        if not heading and np.all(sheet.columns[name] == ""):
            del sheet.columns[name]
    return replace(sheet, places=np.array(body.places))
