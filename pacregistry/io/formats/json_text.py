"""Parses JSON and JSON Lines, refusing repeated keys and keeping numbers that a float cannot hold."""

import json
import re
import sys
from collections import Counter
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np

from pacregistry.errors import PacRegistryError
from pacregistry.hints import Integers
from pacregistry.io.sheet import CellGrid

_SPACE = re.compile(r"[ \t\r\n\ufeff]*")


class JsonRows(NamedTuple):
    """The items of a JSON list with their positions, or the values of JSON Lines with their line numbers."""

    rows: list[Any]
    row_numbers: Integers


def record_of(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A dict of the pairs. A key with two different values is an error: `json` would keep the last."""
    record = dict(pairs)
    if len(record) < len(pairs) and any(record[key] != value for key, value in pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise PacRegistryError(f"An object has the key {key!r} more than once. Remove or rename all but one.")
    return record


def _float(text: str) -> float | str:
    """A number that a float cannot hold stays text, so that its logarithm can still be taken."""
    value = float(text)
    return value if sys.float_info.min <= abs(value) <= sys.float_info.max or not text.strip("-0.") else text


def read_json(source: str, text: str) -> dict[str, Any] | CellGrid | JsonRows:
    # `by_start` has each top-level JSON value, by the offset at which it starts.
    decoder, by_start, end = json.JSONDecoder(object_pairs_hook=record_of, parse_float=_float), {}, 0
    try:
        while (gap := _SPACE.match(text, end)) and gap.end() < len(text):
            by_start[gap.end()], end = decoder.raw_decode(text, gap.end())
    except (ValueError, RecursionError) as error:
        raise PacRegistryError(f"{source} is not valid JSON: {error}") from None
    rows = list(by_start.values())
    if len(rows) == 1 and isinstance(rows[0], dict):
        return rows[0]
    # One list is the table, and so are several lists of records that were appended to one file.
    if set(map(type, rows)) == {list} and (len(rows) == 1 or dict in map(type, rows[0])):
        rows = list(chain.from_iterable(rows))
        row_numbers = np.arange(1, len(rows) + 1)
    else:
        row_numbers = 1 + np.cumsum([text.count("\n", *span) for span in pairwise([0, *by_start])])
    if set(map(type, rows)) != {list}:
        return JsonRows(rows, row_numbers)
    cells = [["" if cell is None else cell for cell in row] for row in rows]
    return CellGrid(cells, row_numbers.tolist(), has_header=str in map(type, rows[0]))
