"""Reads a posterior and a prior over a matrix's predictors, from its own file or from separate files.

The *role* of a column is the name of its argument and flag: "weights" for the posterior, or "prior".
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pacregistry.arguments.masses import adds_up_to_one
from pacregistry.arguments.quantities import PREDICTOR_WORDS, alphanumerics
from pacregistry.errors import option, short_list
from pacregistry.hints import Floats
from pacregistry.io.columns import ColumnMatch, Columns
from pacregistry.io.headings import quantity_of, related_quantity, without_prefix
from pacregistry.io.matrices.companions import read_companion
from pacregistry.io.matrices.matrix import MatrixLayout, is_text
from pacregistry.io.options import FileOptions
from pacregistry.io.sheet import are_serial
from pacregistry.io.values import NumericColumns

WEIGHTS = ("weight", "log_weight", "posterior", "log_posterior")
_MENTIONS_LOGARITHM = re.compile(r"(?<![a-z])(log|ln(?![a-z]))")


class WeightFile(NamedTuple):
    """A file's log weights by role, and the names of its rows if they could not be matched to predictors."""

    logs: dict[str, Floats]
    columns: Columns
    unmatched: list[str]


def _role(column: ColumnMatch) -> str | None:
    """The role that a column's name implies, or None for a name such as "weight" that fits both."""
    if column.key.endswith("posterior"):
        return "weights"
    return "prior" if re.search("prior|^pi$", alphanumerics(column.name)) else None


def _read_role(reader: NumericColumns, role: str, column: ColumnMatch) -> Floats:
    logs = reader.read(column)
    how = " as logarithms" if column.key.startswith("log_") else ""
    reader.used[column.name] = f"the {'prior' if role == 'prior' else 'posterior'} from {column.name!r}{how}"
    return logs


def take_weights(table: NumericColumns, default: str) -> dict[str, Floats]:
    """The log weights in a matrix's own file. A column that fits both roles gets the `default` role."""
    flagged, logs = [ColumnMatch(*pair) for pair in table.flagged.items() if pair[0] in WEIGHTS], {}
    for column in flagged or table.named_like(*WEIGHTS):
        role = _role(column) or default
        if role in logs or table.options.transpose:
            reason = "so does another column" if role in logs else "each row is an example"
            ignore = option("ignore_column", column.name)
            raise table.error(f"{column.name!r} seems to hold weights, but {reason}. Pass {ignore}")
        logs[role] = _read_role(table, role, column)
    return logs


def read_weights(
    path: Path, role: str, predictors: Sequence[str], options: FileOptions, lacking: Collection[str]
) -> WeightFile:
    """The log weights for `role`, and for each role in `lacking` that a column is named for."""
    table = read_companion(path, [len(predictors)], "predictors", replace(options, wanted=WEIGHTS))
    row_names = [name for name in table.sheet.columns if _may_name_rows(table, name)]
    layout = MatrixLayout(table, row_names, like=predictors)
    logs = {role: _read_role(table, role, _choose_column(layout, role))}
    for column in table.named_like(*WEIGHTS):
        if (other := _role(column) or role) in lacking and other not in logs:
            logs[other] = _read_role(table, other, column)
    if order := _row_order(layout, predictors):
        table.used[layout.identifier] = f"paired by the names in {layout.identifier!r}"
        return WeightFile({key: values[order] for key, values in logs.items()}, table, [])
    table.used[""] = "paired by position"
    return WeightFile(logs, table, [] if are_serial(layout.rows) else layout.rows)


def _may_name_rows(table: NumericColumns, name: str) -> bool:
    """A column of text with repeated values holds remarks, unless it is the first column."""
    cells, is_first = table.sheet.columns[name], name == next(iter(table.sheet.columns))
    is_distinct = len(set(map(str, cells))) == len(cells)
    return name.lower() in PREDICTOR_WORDS or (is_text(cells) and (is_first or is_distinct))


def _choose_column(layout: MatrixLayout, role: str) -> ColumnMatch:
    """The column of weights. Preferred in turn: flagged, named for this role, for either, or unnamed."""
    table, named = layout.table, layout.table.named_like(*WEIGHTS)
    others = list(table.flagged.values()) or [name for name in layout.names if not quantity_of(name)]
    unnamed = [ColumnMatch("weight", name) for name in others]
    for_role, for_either = ([column for column in named if _role(column) == each] for each in (role, None))
    best = unnamed if table.flagged else for_role or for_either or unnamed or named
    if len(best) != 1:
        flag, listing = option(f"{role}_column"), table.describe(table.sheet.columns)
        raise table.error(f"name the column for {option(role)} with {flag}. The columns are {listing}")
    if best == unnamed and _holds_logarithms(table, name := best[0].name):
        return ColumnMatch("log_weight", name)
    return best[0]


def _holds_logarithms(table: NumericColumns, name: str) -> bool:
    """Whether a column holds log weights. For an unclear name such as "log_q", the values must decide."""
    if not _MENTIONS_LOGARITHM.search(name.lower()):
        return False
    is_listed = quantity_of(name) in WEIGHTS or related_quantity(name) == "weight"
    if is_listed and _MENTIONS_LOGARITHM.match(without_prefix(name).lower()):
        return True
    values, _ = table.in_units(ColumnMatch("weight", name))
    table.refuse_missing(np.isnan(values), name)
    if values.max() <= 0:
        return True
    if values.min() >= 0 and adds_up_to_one(values):
        return False
    raise table.error(f"{name!r} could hold weights or their logarithms. Rename it 'weight' or 'log_weight'")


def _row_order(layout: MatrixLayout, predictors: Sequence[str]) -> list[int] | None:
    """The positions of the predictors among a file's rows, or None if the names cannot pair them."""
    positions = {name: position for position, name in enumerate(layout.rows)}
    if len(set(predictors)) < len(predictors) or len(positions) < 2:
        return None
    # Rows 0, 1, 2 are mere positions, and rows a, b, c cannot be found among predictors 1, 2, 3.
    # Rows 2, 0, 1 do state an order, so they must match the predictors' names.
    has_words = not all(map(str.isdecimal, layout.rows))
    is_positional = are_serial(layout.rows) or (has_words and are_serial(predictors))
    if is_positional and positions.keys() != set(predictors):
        return None
    if absent := [name for name in predictors if name not in positions]:
        raise layout.table.error(
            f"its column {layout.identifier!r} does not name {short_list(map(repr, absent), 3)}. Use the "
            "predictors' own names, or leave the column out to pair the rows by position"
        )
    return [positions[name] for name in predictors]
