"""Files that go with a matrix, and have an entry for each of its predictors or examples; and their order."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from os.path import commonprefix
from pathlib import Path

from pacregistry.errors import PacRegistryError, option
from pacregistry.io.columns import Columns
from pacregistry.io.formats import read_document
from pacregistry.io.formats.workbook import Workbook
from pacregistry.io.locate.tables import sheet_of
from pacregistry.io.matrices.matrix import Matrix
from pacregistry.io.numbers import looks_numeric
from pacregistry.io.options import FileOptions
from pacregistry.io.sheet import CellGrid, Sheet, clean_name, counts_up
from pacregistry.io.values import NumericColumns


def read_list(path: Path, lengths: Sequence[int], of: str, options: FileOptions) -> NumericColumns:
    """A file with one of the `lengths`, whose entries are what `of` names. That shows if it has a header."""
    (source, document), sheets = read_document(path, options), []
    for header in (False, True) if isinstance(document, CellGrid | Workbook) else (False,):
        try:
            sheets.append(_upright(sheet_of(source, document, replace(options, header=header)), lengths))
        except PacRegistryError as error:  # Without a header, a title is a row that is too short.
            fault = error
    for length, sheet in product(lengths, sheets):
        if len(sheet) == length and _has_right_header(sheet, options):
            return NumericColumns(sheet, options)
    if not sheets:
        raise fault
    raise PacRegistryError(f"{source} has {len(sheets[0]):,} row(s) in all, for {lengths[0]:,} {of}.")


def _upright(sheet: Sheet, lengths: Sequence[int]) -> Sheet:
    """A list that was written across one row, as a column."""
    names = [name for name in sheet.columns if name not in sheet.index_columns]
    if len(sheet) == 1 < len(names) and len(names) in lengths:
        sheet = Sheet.of(sheet.source, ["1"], [[sheet.columns[name][0] for name in names]])
        sheet.add_index(names)
    return sheet


def _has_right_header(sheet: Sheet, options: FileOptions) -> bool:
    """Whether no entry was taken for the header, and no header for an entry."""
    # Headings may be the positions 0, 1, 2. One such as 0.25 is an entry.
    if not counts_up(list(filter(looks_numeric, sheet.columns))):
        return False
    # A first entry such as "label" is a heading. The class "y" is not, since it comes again.
    return not any(
        options.keys_among(cells[:1]) and cells[0] not in cells[1:] for cells in sheet.columns.values()
    )


def _cores(names: Sequence[str]) -> list[str]:
    """The names without a start and an end that all of them share, as "oob_" in a mask's."""
    start, end = (len(commonprefix([name[::step] for name in names])) for step in (1, -1))  # noqa: RUF071
    return [name[start : len(name) - end] for name in names]


def require_same_order(table: Columns, own: Sequence[str], theirs: Sequence[str]) -> None:
    """Labels and masks pair by position, so a name that both files have must be in the same place."""
    ours, others = (_cores(own), _cores(theirs)) if set(_cores(own)) == set(_cores(theirs)) else (own, theirs)
    # Numbers alone may count from 0 in one file and from 1 in the other.
    shared = set(others) if set(ours) == set(others) else {name for name in others if not name.isdecimal()}
    for place, (name, other) in enumerate(zip(ours, others, strict=False)):
        if name != other and name in shared:
            found = f"it has {own[place]!r} where the predictions have {theirs[place]!r}"
            raise table.error(f"{found}. Put both in the same order")


def require_same_rows(own: Matrix, votes: Matrix, across: bool) -> None:
    """A file's rows must be in the order of the votes' rows, or of their columns if it lies `across` them."""
    theirs = votes.names if across else votes.rows
    if not across and own.identifier in votes.table.sheet.columns and own.identifier not in votes.names:
        theirs = list(map(clean_name, votes.table.sheet.columns[own.identifier]))
    if own.rows and theirs:
        require_same_order(own.table, own.rows, theirs)
    elif _are_shuffled_positions(own.rows or theirs):
        waiver = "remove them" if own.rows else f"pass {option('ignore_column', votes.identifier)}"
        raise own.table.error(
            "only one of this file and the predictions numbers its rows, and those numbers are shuffled. "
            f"Sort it. If both are in the same order as they stand, {waiver}"
        )


def _are_shuffled_positions(names: Sequence[str]) -> bool:
    return all(map(str.isdecimal, names)) and not counts_up(names) and counts_up(sorted(names, key=int))
