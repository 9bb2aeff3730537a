"""Rows that are no runs: summaries of the others, and rows that lack a value."""

from collections.abc import Collection, Iterable

import numpy as np

from pacregistry.arguments.foreign_rows import is_summary
from pacregistry.errors import option, some
from pacregistry.io import numbers
from pacregistry.io.columns import Columns
from pacregistry.io.headings import StatedUnit, doubted, stated_unit

_END_ROWS = 8  # So many rows at each end may be summaries, as `DataFrame.describe` writes eight.


def refuse_summaries(columns: Columns, labels: Iterable[str]) -> None:
    """In a prior, a row of deviations would pass for the best predictor. `labels` may name the rows."""
    sheet, rows = columns.sheet, range(len(columns.sheet))
    ends = sorted({*rows[:_END_ROWS], *rows[-_END_ROWS:]})
    named = {name: sheet.columns[name][ends] for name in columns.unread([*sheet.index_columns, *labels])}
    for name, cells in (named if sheet.index is None else {"": sheet.index[ends]} | named).items():
        summaries = list(map(is_summary, cells))
        # A label that all rows have is a setting, such as a kind of pooling.
        if any(summaries) and len(set(map(str, cells))) > 1:
            first, waiver = (
                summaries.index(True),
                f"pass {option('ignore_column', name)}" if name else "rename it",
            )
            raise columns.error(
                f"row {sheet.row(ends[first])} is labelled {cells[first]!r}, so it may be a summary. "
                f"Remove it, or if it is none, {waiver}"
            )


def keep_complete(columns: Columns, needed: Collection[str]) -> None:
    """With `skip_incomplete`, leave out the rows that lack a value in a `needed` column."""
    if not columns.options.skip_incomplete:
        return
    sheet, gaps = columns.sheet, np.zeros(len(columns.sheet), dtype=bool)
    for name in needed:
        gaps |= numbers.missing(sheet.columns[name])
        first = str(sheet.columns[name][0]).strip("()[]")
        if not numbers.looks_numeric(first) and stated_unit(f"x ({first})") is not StatedUnit.NONE:
            raise columns.fault(0, name, "seems to be a unit. Move the units into the header")
    if gaps.all():
        raise columns.error(f"no row has all of {some(map(repr, needed))}")
    if gaps.any():
        rows = some(map(sheet.row, np.flatnonzero(gaps).tolist()), 30)
        sheet.notes.append(
            f"Left out {gaps.sum():,} incomplete row(s): {rows}. They count for nothing in a prior's weights "
            "or a split of delta, which is right only if the data did not decide which they are."
        )
        # A row that is left out may be the log's line of settings.
        settings = {name: cells[gaps][0] for name, cells in sheet.columns.items() if doubted(name)}
        sheet.outside += [f"{name}={cell}" for name, cell in settings.items()]
        sheet.columns = {name: cells[~gaps] for name, cells in sheet.columns.items()}
        sheet.places, sheet.index = sheet.places[~gaps], None if sheet.index is None else sheet.index[~gaps]
