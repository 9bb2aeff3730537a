"""A posterior and a prior on the predictors of a matrix: in its own columns, or in files of their own.

The role of each is the name of its argument and of its flag: "weights" for the posterior, or "prior".
"""

import math
import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pacregistry.arguments.masses import ROUNDED_SUM
from pacregistry.arguments.quantities import PREDICTORS, letters
from pacregistry.errors import option, some
from pacregistry.hints import Floats
from pacregistry.io.columns import ColumnMatch, Columns
from pacregistry.io.headings import doubted, last_part, meaning
from pacregistry.io.matrices.lists import read_list
from pacregistry.io.matrices.matrix import Matrix, is_text
from pacregistry.io.options import FileOptions
from pacregistry.io.sheet import counts_up
from pacregistry.io.values import NumericColumns

WEIGHTS = ("weight", "log_weight", "posterior", "log_posterior")
_MENTIONS_LOGARITHM = re.compile(r"(?<![a-z])(log|ln(?![a-z]))")


class WeightFile(NamedTuple):
    """The log weights that a file gives, and the names of its rows if those could not be used."""

    logs: dict[str, Floats]
    columns: Columns
    unmatched: list[str]


def _role(found: ColumnMatch) -> str | None:
    """None for a name such as "weight", which could be either's."""
    if found.key.endswith("posterior"):
        return "weights"
    return "prior" if re.search("prior|^pi$", letters(found.name)) else None


def _read(reader: NumericColumns, role: str, found: ColumnMatch) -> Floats:
    logs = reader.read(found)
    how = " as logarithms" if found.key.startswith("log_") else ""
    reader.used[found.name] = f"the {'prior' if role == 'prior' else 'posterior'} from {found.name!r}{how}"
    return logs


def take_weights(table: NumericColumns, default: str) -> dict[str, Floats]:
    """The log weights in a matrix's own file. A column that could be either's has the `default` role."""
    flagged, logs = [ColumnMatch(*pair) for pair in table.flagged.items() if pair[0] in WEIGHTS], {}
    for found in flagged or table.named_like(*WEIGHTS):
        role = _role(found) or default
        if role in logs or table.options.transpose:
            why = "so does another column" if role in logs else "a row is an example"
            waiver = option("ignore_column", found.name)
            raise table.error(f"{found.name!r} seems to hold weights, but {why}. Pass {waiver}")
        logs[role] = _read(table, role, found)
    return logs


def read_weights(
    path: Path, role: str, predictors: Sequence[str], options: FileOptions, lacking: Collection[str]
) -> WeightFile:
    """The weights for `role`, and those for a `lacking` one if a column is named for it."""
    table = read_list(path, [len(predictors)], "predictors", replace(options, wanted=WEIGHTS))
    own = Matrix(table, [n for n in table.sheet.columns if _may_name_rows(table, n)], like=predictors)
    logs = {role: _read(table, role, _column(own, role))}
    for found in table.named_like(*WEIGHTS):
        if (other := _role(found) or role) in lacking and other not in logs:
            logs[other] = _read(table, other, found)
    if order := _order(own, predictors):
        table.used[own.identifier] = f"paired by the names in {own.identifier!r}"
        return WeightFile({key: values[order] for key, values in logs.items()}, table, [])
    table.used[""] = "paired by position"
    return WeightFile(logs, table, [] if counts_up(own.rows) else own.rows)


def _may_name_rows(table: NumericColumns, name: str) -> bool:
    """Text that repeats itself is a remark, unless it stands first."""
    cells, is_first = table.sheet.columns[name], name == next(iter(table.sheet.columns))
    is_distinct = len(set(map(str, cells))) == len(cells)
    return name.lower() in PREDICTORS or (is_text(cells) and (is_first or is_distinct))


def _column(own: Matrix, role: str) -> ColumnMatch:
    """The one column that is flagged; or else named for this role; or for any weights; or for nothing."""
    table, named = own.table, own.table.named_like(*WEIGHTS)
    others = list(table.flagged.values()) or [name for name in own.names if not meaning(name)]
    unnamed = [ColumnMatch("weight", name) for name in others]
    for_role, for_either = ([found for found in named if _role(found) == each] for each in (role, None))
    best = unnamed if table.flagged else for_role or for_either or unnamed or named
    if len(best) != 1:
        flag, listing = option(f"{role}_column"), table.with_values(table.sheet.columns)
        raise table.error(f"name the column for {option(role)} with {flag}. Its columns are {listing}")
    if best == unnamed and _holds_logarithms(table, name := best[0].name):
        return ColumnMatch("log_weight", name)
    return best[0]


def _holds_logarithms(table: NumericColumns, name: str) -> bool:
    """A name such as "logistic" or "log_q" does not say. Its values do, if they fit only one reading."""
    if not _MENTIONS_LOGARITHM.search(name.lower()):
        return False
    is_listed = meaning(name) in WEIGHTS or doubted(name) == "weight"
    if is_listed and _MENTIONS_LOGARITHM.match(last_part(name).lower()):
        return True
    values, _ = table.in_units(ColumnMatch("weight", name))
    table.refuse_missing(np.isnan(values), name)
    if values.max() <= 0:
        return True
    if values.min() >= 0 and math.isclose(values.sum(), 1, rel_tol=ROUNDED_SUM):
        return False
    raise table.error(f"{name!r} could hold weights or their logarithms. Rename it 'weight' or 'log_weight'")


def _order(own: Matrix, predictors: Sequence[str]) -> list[int] | None:
    """The positions of the predictors among a file's rows, or None where the names cannot pair them."""
    positions = {name: position for position, name in enumerate(own.rows)}
    if len(set(predictors)) < len(predictors) or len(positions) < 2:
        return None
    # Rows 0, 1, 2 are mere positions, and rows a, b, c cannot be found among predictors 1, 2, 3.
    # Rows 2, 0, 1 are neither: they show an order, so they must match.
    has_words = not all(map(str.isdecimal, own.rows))
    if positions.keys() != set(predictors) and (counts_up(own.rows) or (has_words and counts_up(predictors))):
        return None
    if absent := [name for name in predictors if name not in positions]:
        raise own.table.error(
            f"its column {own.identifier!r} does not name {some(map(repr, absent), 3)}. Use the predictors' "
            "own names, or leave the column out to pair the rows by position"
        )
    return [positions[name] for name in predictors]
