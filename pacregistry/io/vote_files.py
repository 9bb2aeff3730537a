"""The labels and the mask that go with a table of predictions, and whether their order is the same."""

from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path

import numpy as np

from pacregistry.boundary.strays import LABELS, sorts_examples
from pacregistry.errors import PacRegistryError
from pacregistry.hints import Mask
from pacregistry.io.classes import Classes, truths
from pacregistry.io.columns import Columns
from pacregistry.io.layout import entries, row_names
from pacregistry.io.options import FileOptions, ListShape
from pacregistry.io.sheet import counts_up, serial_names
from pacregistry.io.weights import read_list


@dataclass(frozen=True)
class Layout:
    """The predictions' `table`, with the names of its voters' columns, and of its rows if those have any."""

    columns: list[str]
    rows: list[str]
    table: Columns

    @property
    def length(self) -> int:
        return len(self.table.sheet)

    def rows_by(self, identifier: str | None) -> list[str]:
        """The rows' names in a column that another file has too, or else their usual ones."""
        shared = identifier in self.table.sheet.columns and identifier not in self.columns
        return row_names(self.table, identifier) if shared else self.rows


def named_like_labels(columns: Columns) -> list[str]:
    sheet = columns.sheet
    return [n for n in sheet.columns if LABELS.fullmatch(sheet.heading(n)) and n not in columns.settled]


def label_column(columns: Columns) -> str:
    named = [columns.flagged["label"]] if "label" in columns.flagged else named_like_labels(columns)
    if len(named) != 1:
        raise PacRegistryError(
            f"{columns.sheet.source} has {len(named) or 'no'} columns named like the true labels. Name the "
            f"one with --label-column, or give a file of them with --labels. {columns.listing}"
        )
    return named[0]


def _cores(names: list[str]) -> list[str]:
    """The names without a start and an end that all of them share, as "oob_" in a mask's."""

    def shared(texts: list[str]) -> int:
        return sum(1 for _ in takewhile(lambda letters: len(set(letters)) == 1, zip(*texts, strict=False)))

    start, end = shared(names), shared([name[::-1] for name in names])
    return [name[start : len(name) - end] for name in names]


def _is_shuffled(names: list[str]) -> bool:
    return all(map(str.isdecimal, names)) and not counts_up(names) and counts_up(sorted(names, key=int))


def _require_same_order(path: Path, own: list[str], theirs: list[str], layout: Layout) -> None:
    """Entries pair by position, so a name that both files have must be in the same place."""
    if not (own and theirs) and _is_shuffled(own or theirs):
        layout.table.caution(
            f"Only one of {path} and the predictions numbers its rows, and those numbers are out of order. "
            "They were paired by position. If that is wrong, these certificates may be too low."
        )
    ours, others = own, theirs
    if set(own) != set(theirs):
        cores = _cores(own), _cores(theirs)
        if set(cores[0]) == set(cores[1]):
            ours, others = cores
    # Numbers alone may count from 0 in one file and from 1 in the other.
    shared = set(others) if set(ours) == set(others) else {name for name in others if not name.isdecimal()}
    for place, (name, other) in enumerate(zip(ours, others, strict=False)):
        if name != other and name in shared:
            raise PacRegistryError(
                f"{path} has {own[place]!r} where the predictions have {theirs[place]!r}. Put both in the "
                "same order."
            )


def labels_in(path: Path, layout: Layout, options: FileOptions) -> tuple[Classes, bool]:
    """The labels in a file of their own, and whether their number says that an example is a column."""
    shape = ListShape(
        (layout.length, len(layout.columns)),
        lambda name: name == options.columns.get("label") or bool(LABELS.fullmatch(name)),
    )
    columns = read_list(path, shape, "examples", options)
    layout.table.sheet.notes += columns.sheet.notes
    if "label" in options.columns:
        columns = Columns(columns.sheet, FileOptions({"label": options.columns["label"]}))
    names, identifier = entries(columns, text_is_label=False)
    name = names[0] if len(names) == 1 and not columns.flagged else label_column(columns)
    for other in names:
        if other != name and sorts_examples(other):
            raise PacRegistryError(
                f"{path}: {other!r} seems to say which examples may be used. Keep only those in every file, "
                "and remove it."
            )
    across = len(columns.sheet) != layout.length
    _require_same_order(
        path, row_names(columns, identifier), layout.columns if across else layout.rows_by(identifier), layout
    )
    return Classes(columns, name), across


def mask_in(path: Path, layout: Layout, options: FileOptions) -> Mask:
    """A mask with one row for each column of the predictions' file."""
    names, rows = layout.columns, layout.length
    columns = Columns.of(path, replace(options, columns={}, ignored=(), sheet=None))
    own, identifier = entries(columns, text_is_label=True)
    own = names if set(own) == set(names) else own
    mask = np.array([truths(columns, name) for name in own])
    if mask.shape not in ((len(names), rows), (rows, len(names))):
        raise PacRegistryError(
            f"{path} is {len(columns.sheet):,} by {len(own):,}, but the predictions are {rows:,} by "
            f"{len(names):,}."
        )
    alike = len(mask) == len(names)
    # The columns of a file with no header are numbered from 1, which says nothing of their order.
    if own != serial_names(len(own)):
        _require_same_order(path, own, names if alike else layout.rows, layout)
    _require_same_order(
        path, row_names(columns, identifier), layout.rows_by(identifier) if alike else names, layout
    )
    return mask if alike else mask.T
