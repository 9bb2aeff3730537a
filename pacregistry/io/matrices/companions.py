"""Reads a companion file of a matrix (weights, labels or a mask), and checks that its order matches."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from os.path import commonprefix
from pathlib import Path

from pacregistry.arguments.labels import first_misplaced
from pacregistry.errors import PacRegistryError, option
from pacregistry.io.columns import Columns
from pacregistry.io.formats import read_document
from pacregistry.io.formats.workbook import Workbook
from pacregistry.io.locate.tables import sheet_of
from pacregistry.io.matrices.matrix import MatrixLayout
from pacregistry.io.numbers import looks_numeric
from pacregistry.io.options import FileOptions
from pacregistry.io.sheet import CellGrid, Sheet, are_serial, clean_name
from pacregistry.io.values import NumericColumns


def read_companion(path: Path, lengths: Sequence[int], entries: str, options: FileOptions) -> NumericColumns:
    """A file whose number of rows is one of `lengths`, which decides whether its first row is a header.

    `entries` says what the rows stand for, such as "predictors", in an error.
    """
    (source, document), sheets = read_document(path, options), []
    for header in (False, True) if isinstance(document, CellGrid | Workbook) else (False,):
        try:
            sheets.append(_as_column(sheet_of(source, document, replace(options, header=header)), lengths))
        except PacRegistryError as error:  # Without a header, a title is a row that is too short.
            failure = error
    for length, sheet in product(lengths, sheets):
        if len(sheet) == length and _has_right_header(sheet, options):
            return NumericColumns(sheet, options)
    if not sheets:
        raise failure
    raise PacRegistryError(f"{source} has {len(sheets[0]):,} row(s), but there are {lengths[0]:,} {entries}.")


def _as_column(sheet: Sheet, lengths: Sequence[int]) -> Sheet:
    """A list that was written across one row, as a column."""
    names = [name for name in sheet.columns if name not in sheet.index_columns]
    if len(sheet) == 1 < len(names) and len(names) in lengths:
        sheet = Sheet.of(sheet.source, ["1"], [[sheet.columns[name][0] for name in names]])
        sheet.add_index(names)
    return sheet


def _has_right_header(sheet: Sheet, options: FileOptions) -> bool:
    """Whether no entry was taken for the header, and no header for an entry."""
    # Headings may be the positions 0, 1, 2. One such as 0.25 is an entry.
    if not are_serial(list(filter(looks_numeric, sheet.columns))):
        return False
    # A first entry such as "label" is a heading. The class "y" is not, since it comes again.
    return not any(
        options.quantities_among(cells[:1]) and cells[0] not in cells[1:] for cells in sheet.columns.values()
    )


def _stems(names: Sequence[str]) -> list[str]:
    """The names without their common prefix and suffix, such as "oob_" in a mask."""
    start, end = (len(commonprefix([name[::step] for name in names])) for step in (1, -1))  # noqa: RUF071
    return [name[start : len(name) - end] for name in names]


def require_same_order(table: Columns, own: Sequence[str], theirs: Sequence[str]) -> None:
    """Labels and masks pair by position, so a name that both files have must be in the same place."""
    ours, others = (_stems(own), _stems(theirs)) if set(_stems(own)) == set(_stems(theirs)) else (own, theirs)
    # Numbers alone may count from 0 in one file and from 1 in the other.
    shared = set(others) if set(ours) == set(others) else {name for name in others if not name.isdecimal()}
    if (position := first_misplaced(ours, others, shared)) is not None:
        problem = f"it has {own[position]!r} where the predictions have {theirs[position]!r}"
        raise table.error(f"{problem}. Put both in the same order")


def require_same_rows(own: MatrixLayout, votes: MatrixLayout, transposed: bool) -> None:
    """A file's rows must be in the order of the votes' rows, or of their columns if it is `transposed`."""
    theirs = votes.names if transposed else votes.rows
    if not transposed and own.identifier in votes.table.sheet.columns and own.identifier not in votes.names:
        theirs = list(map(clean_name, votes.table.sheet.columns[own.identifier]))
    names = own.rows or theirs
    if own.rows and theirs:
        require_same_order(own.table, own.rows, theirs)
    elif all(map(str.isdecimal, names)) and not are_serial(names) and are_serial(sorted(names, key=int)):
        remedy = "remove them" if own.rows else f"pass {option('ignore_column', votes.identifier)}"
        raise own.table.error(
            "only one of this file and the predictions numbers its rows, and those numbers are shuffled. "
            f"Sort the numbered one. If both are already in the same order, {remedy}"
        )
