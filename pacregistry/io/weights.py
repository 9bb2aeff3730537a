"""A posterior and a prior on the predictors of a matrix: in files of their own, or in its columns."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, TypeAlias

from pacregistry.errors import PacRegistryError
from pacregistry.hints import Floats
from pacregistry.io.columns import Columns, Found
from pacregistry.io.layout import entries, is_text, names_predictors, row_names
from pacregistry.io.names import meaning, resemblance, words
from pacregistry.io.options import FileOptions, ListShape
from pacregistry.io.quantities import COSTLY, WEIGHTS
from pacregistry.io.reader import read_sheet
from pacregistry.io.sheet import Cells, Sheet, counts_up, objects, some
from pacregistry.io.values import Values

Role: TypeAlias = Literal["weights", "prior"]
"""The argument, and the flag, that gives the posterior or the prior."""

_TITLES = {"weights": "posterior", "prior": "prior"}
_POSTERIOR = re.compile(r"(log[ _]?)?(posterior([ _]?weights?)?|rho)", re.IGNORECASE)


@dataclass(frozen=True)
class WeightFile:
    """The log weights that a file gives.

    Attributes:
        reading: A note on what was read.
        unused: Notes on the columns and the text that were not.
        unmatched: The rows' names, if they could not be used.
    """

    logs: dict[Role, Floats]
    reading: str
    unused: list[str]
    unmatched: list[str]


def _heads_a_number(cells: Cells) -> bool:
    return is_text(cells[:1]) and not is_text(cells[1:])


def _upright(source: str, columns: Sequence[Cells]) -> Sheet:
    """A list that was written across the last row."""
    return Sheet.of(source, ["1"], [objects([cells[-1] for cells in columns])])


def read_list(path: Path, shape: ListShape, of: str, options: FileOptions) -> Columns:
    """A file with one row for each of some things, which `of` names.

    The flags about a header are for the main file. Here the number of rows tells whether there is one.
    """
    listed = FileOptions(header=False, decimal=options.decimal, encoding=options.encoding, list_shape=shape)
    sheet, lengths = read_sheet(path, listed), shape.lengths
    notes = [f"{sheet.source}: {note}" for note in sheet.notes]
    own = {name: cells for name, cells in sheet.columns.items() if name not in sheet.index_columns}
    columns = list(own.values())
    unnamed_text = not sheet.index_columns and list(own)[-1].isdecimal() and columns[0].dtype == object
    if len(sheet) == 1 and len(columns) > 1 and len(columns) in lengths:
        sheet = _upright(sheet.source, columns)
        sheet = sheet if counts_up(list(own)) else sheet.with_index(list(own))
    elif len(sheet) == 2 and len(columns) in lengths and all(map(_heads_a_number, columns)):
        sheet = _upright(sheet.source, columns).with_index([cells[0] for cells in columns])
    elif unnamed_text and len(sheet) - 1 in lengths and len(sheet) != lengths[0]:
        sheet = Sheet.of(sheet.source, (c[0] for c in columns), (c[1:] for c in columns), sheet.places[1:])
    if len(sheet) not in lengths:
        raise PacRegistryError(
            f"{sheet.source} has {len(sheet):,} row(s), with any header, but there are {lengths[0]:,} {of}."
        )
    return Columns(replace(sheet, notes=notes), FileOptions(decimal=options.decimal))


def _key(heading: str) -> str:
    return "log_weight" if heading.lower().startswith("log") else "weight"


def _role(heading: str) -> Role | Literal["either"] | None:
    """Which distribution a column of this name holds."""
    if _POSTERIOR.fullmatch(heading):
        return "weights"
    if meaning(heading) in WEIGHTS:
        return "prior" if "prior" in "".join(words(heading)) else "either"
    return None


def _column(columns: Columns, role: Role, names: list[str]) -> str:
    """The one column that is named for this role; or else for any weights; or else for nothing."""
    heading = columns.sheet.heading
    usable = [n for n in names if _role(heading(n)) or (columns.holds_numbers(n) and not meaning(heading(n)))]
    for wanted in (role, "either", None):
        if found := [name for name in usable if _role(heading(name)) == wanted]:
            break
    if len(found or names) != 1:
        raise PacRegistryError(
            f"{columns.sheet.source}: name the column for --{role} with --{role}-column. {columns.listing}"
        )
    return (found or names)[0]


def _unnamed(predictors: Sequence[str], rows: Sequence[str]) -> bool:
    """Whether the matrix only numbers what the file names. Numbers out of order are not paired blindly."""
    return counts_up(predictors) and not all(map(str.isdecimal, rows))


def _label(columns: Columns, others: list[str], predictors: Sequence[str]) -> str | None:
    """The column that names the rows: one with the predictors' own names, or else the likeliest."""
    sheet = columns.sheet
    texts = [name for name in others if is_text(sheet.columns[name])]
    distinct = [name for name in texts if len(set(row_names(columns, name))) == len(sheet)]
    matching = [name for name in distinct if set(row_names(columns, name)) == set(predictors)]
    naming = [name for name in others if names_predictors(sheet.heading(name))]
    return next(iter([*matching, *naming, *distinct]), None)


def _order(columns: Columns, label: str, predictors: Sequence[str]) -> list[int] | None:
    """The file's rows in the predictors' order, if both have distinct names."""
    names = row_names(columns, label)
    rows = {name: row for row, name in enumerate(names)}
    if len(set(predictors)) < len(predictors):
        return None
    if rows.keys() != set(predictors) and (counts_up(names) or _unnamed(predictors, names)):
        return None
    if absent := [name for name in predictors if name not in rows]:
        raise PacRegistryError(
            f"{columns.sheet.source}: its column {label!r} does not name {some(map(repr, absent), 3)}. Use "
            "the predictors' own names, or leave the column out to pair the rows by position."
        )
    return [rows[name] for name in predictors]


def read_weights(
    path: Path,
    role: Role,
    column: str | None,
    predictors: Sequence[str],
    options: FileOptions,
    lacking: Collection[Role],
) -> WeightFile:
    """The weights for `role`, and those for a `lacking` one if a column is named for it."""
    shape = ListShape([len(predictors)], lambda name: name == column or _role(name) is not None)
    columns = read_list(path, shape, "predictors", options)
    sheet, (names, first) = columns.sheet, entries(columns, text_is_label=True)
    if column is None:
        read = {role: _column(columns, role, [n for n in names if not names_predictors(n)] or names)}
    else:
        read = {role: Columns(sheet, FileOptions({"weight": column})).flagged["weight"]}
    others = [name for name in sheet.columns if name != read[role]]
    for other in lacking:
        if named := [name for name in others if _role(sheet.heading(name)) == other]:
            read[other] = _column(columns, other, named)
    label = _label(columns, others, predictors) or (first if first in others else None)
    order = _order(columns, label, predictors) if label else None
    logs = {key: Values(columns).read(Found(_key(n), n))[order or slice(None)] for key, n in read.items()}

    sources = " and ".join(f"the {_TITLES[key]} from {name!r}" for key, name in read.items())
    pairing = f"the names in {label!r}" if order else "position"
    unread = [n for n in others if n not in read.values() and (_role(n) or resemblance(n) in COSTLY)]
    unused = [f"Not used in {sheet.source}, though named like an input: {name!r}." for name in unread]
    unpaired = [] if order else row_names(columns, label)
    unmatched = [] if counts_up(unpaired) else unpaired
    reading = f"Read {sources} in {sheet.source}, paired by {pairing}."
    return WeightFile(logs, reading, [*sheet.notes, *unused], unmatched)


def take_weights(reader: Values) -> dict[Role, Floats]:
    """The log weights in a matrix's own columns. Those that are not called a prior are the posterior."""
    columns, found = reader.columns, dict[Role, Floats]()
    for name in [name for name in columns.sheet.columns if name not in columns.settled]:
        if named := _role(heading := columns.sheet.heading(name)):
            role: Role = "prior" if named == "prior" else "weights"
            if role in found or reader.options.transpose:
                why = "repeats another column" if role in found else "cannot, where a row is an example"
                raise PacRegistryError(
                    f"{columns.sheet.source}: {name!r} seems to hold the predictors' weights, but {why}. "
                    f"Pass --ignore-column {name!r}."
                )
            found[role] = reader.read(Found(_key(heading), name))
            columns.used[name] = f"the {_TITLES[role]} from {name!r}"
    return found
