"""Refuses summary rows such as Mean or Total, and drops incomplete rows when asked to."""

from collections.abc import Collection, Iterable

import numpy as np

from pacregistry.arguments.suspects import is_summary
from pacregistry.errors import option, short_list
from pacregistry.io import numbers
from pacregistry.io.columns import Columns
from pacregistry.io.headings import StatedUnit, related_quantity, stated_unit

_END_ROWS = 8  # This many rows at each end may be summaries, since `DataFrame.describe` writes eight.


def refuse_summaries(columns: Columns, labels: Iterable[str]) -> None:
    """Refuse a row whose label, in the index or in a column in `labels`, is that of a summary statistic.

    In a prior, a row of standard deviations would be taken for the best predictor.
    """
    sheet, rows = columns.sheet, range(len(columns.sheet))
    ends = sorted({*rows[:_END_ROWS], *rows[-_END_ROWS:]})
    named = {name: sheet.columns[name][ends] for name in columns.unread([*sheet.index_columns, *labels])}
    for name, cells in (named if sheet.index is None else {"": sheet.index[ends]} | named).items():
        summaries = list(map(is_summary, cells))
        # A label that all rows have is a setting, such as a kind of pooling.
        if any(summaries) and len(set(map(str, cells))) > 1:
            first = summaries.index(True)
            remedy = f"pass {option('ignore_column', name)}" if name else "rename it"
            raise columns.error(
                f"row {sheet.row_label(ends[first])} is labelled {cells[first]!r}, so it may be a summary "
                f"of the others. If so, remove it. If not, {remedy}"
            )


def drop_incomplete(columns: Columns, needed: Collection[str]) -> None:
    """With `skip_incomplete`, leave out the rows that lack a value in a `needed` column."""
    if not columns.options.skip_incomplete:
        return
    sheet, gaps = columns.sheet, np.zeros(len(columns.sheet), dtype=bool)
    for name in needed:
        gaps |= numbers.is_missing(sheet.columns[name])
        first = str(sheet.columns[name][0]).strip("()[]")
        if not numbers.looks_numeric(first) and stated_unit(f"x ({first})") is not StatedUnit.NONE:
            raise columns.cell_error(0, name, "seems to be a unit. Move the units into the header")
    if gaps.all():
        raise columns.error(f"no row has all of {short_list(map(repr, needed))}")
    if gaps.any():
        rows = short_list(map(sheet.row_label, np.flatnonzero(gaps).tolist()), 30)
        sheet.notes.append(
            f"Left out {gaps.sum():,} incomplete row(s): {rows}. They are not counted in a prior's weights "
            "or in a union bound, which is valid only if the data did not determine which rows they are."
        )
        # A row that is left out may be the log's row of settings, which `conflicts` must still see.
        settings = {name: cells[gaps][0] for name, cells in sheet.columns.items() if related_quantity(name)}
        sheet.other_text += [f"{name}={cell}" for name, cell in settings.items()]
        sheet.columns = {name: cells[~gaps] for name, cells in sheet.columns.items()}
        sheet.row_numbers = sheet.row_numbers[~gaps]
        sheet.index = None if sheet.index is None else sheet.index[~gaps]
