"""JSON and JSON Lines. Nested keys become columns with dotted names."""

import json
import re
import sys
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import TypeAlias

import numpy as np

from pacregistry.errors import PacRegistryError
from pacregistry.io.grid import Grid, sheet_of
from pacregistry.io.names import resemblance
from pacregistry.io.options import FileOptions
from pacregistry.io.quantities import RISKS
from pacregistry.io.sheet import Cells, Sheet, objects, require_size, some, unique_names

Record: TypeAlias = dict[str, object]

TOP = "."
"""What --sheet calls the outermost object."""
_SPACE = re.compile(r"[ \t\r\n\ufeff]*")
# With more cells than this and few of them filled, passing every key on would take quadratic time.
_SMALL, _FILLED = 100_000, 0.1


def _object(pairs: Sequence[tuple[str, object]]) -> Record:
    """A repeated key is kept, so that it is not settled in silence by the order."""
    record = dict(pairs)
    if len(record) == len(pairs):
        return record
    return dict(zip(unique_names(key for key, _ in pairs), (value for _, value in pairs), strict=True))


def _float(text: str) -> float | str:
    """A number that a float cannot hold stays text."""
    value = float(text)
    if sys.float_info.min <= abs(value) <= sys.float_info.max or not text.strip("-0."):
        return value
    return text


def _documents(source: str, text: str) -> dict[int, object]:
    """Each JSON value in the text, by the position at which it starts."""
    decoder, found, end = json.JSONDecoder(object_pairs_hook=_object, parse_float=_float), {}, 0
    try:
        while (gap := _SPACE.match(text, end)) and gap.end() < len(text):
            found[gap.end()], end = decoder.raw_decode(text, gap.end())
    except json.JSONDecodeError as error:
        raise PacRegistryError(
            f"{source} is not valid JSON at line {error.lineno}, column {error.colno}: {error.msg}."
        ) from None
    except ValueError:
        raise PacRegistryError(f"{source} holds a number with thousands of digits.") from None
    return found


def _pairs(record: Record, prefix: str = "") -> Iterator[tuple[str, object]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _pairs(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _flat(record: Record) -> Record:
    return _object(list(_pairs(record))) if dict in set(map(type, record.values())) else record


def _has_risk(record: Record, options: FileOptions, prefix: str = "") -> bool:
    return any(options.key_of(prefix + name) in RISKS for name in _flat(record))


def _sheet(source: str, names: Sequence[str], columns: Sequence[Sequence[object]]) -> Sheet:
    sheet = Sheet.of(source, names, map(objects, columns))
    for name in sheet.columns:
        # `_object` numbered the repeats of a key.
        if (repeat := re.fullmatch(r"(.*) \([2-9]\)", name)) and repeat[1] in sheet.columns:
            sheet.headings[name] = repeat[1]
    return sheet


def from_records(source: str, rows: Sequence[Record], options: FileOptions) -> Sheet:
    records = list(map(_flat, rows))
    counts = Counter(chain.from_iterable(records))
    names, cells = list(counts), len(counts) * len(records)
    if cells > _SMALL and counts.total() < _FILLED * cells:
        names = [name for name in names if counts[name] >= _FILLED * len(records) or options.key_of(name)]
    sheet = _sheet(source, names, [[record.get(name) for record in records] for name in names])
    if rare := sorted(counts.keys() - set(names), key=lambda name: (not resemblance(name), name)):
        sheet.notes.append(f"Keys that few rows have were left out: {some(map(repr, rare))}.")
    return sheet


def _from_list(source: str, rows: Sequence[object], options: FileOptions) -> Sheet:
    if not rows:
        raise PacRegistryError(f"{source} has no rows.")
    if len(lists := [row for row in rows if isinstance(row, list)]) == len(rows):
        headed = options.header is not False and any(isinstance(cell, str) for cell in lists[0])
        grid = Grid.of_rows(lists, range(1, len(rows) + 1))
        return sheet_of(source, grid, options if headed else replace(options, header=False))
    records = [row for row in rows if isinstance(row, dict)]
    if not records:
        return _sheet(source, ["1"], [rows])
    for place, row in enumerate(rows, 1):
        if not isinstance(row, dict):
            raise PacRegistryError(f"{source}, row {place} is {row!r:.40}, where the other rows are objects.")
    return from_records(source, records, options)


def _take_tables(record: Record, options: FileOptions, path: str = "") -> dict[str, list[Record]]:
    """Remove the lists of objects, and the runs that are filed by name, and return them by their keys."""
    tables: dict[str, list[Record]] = {}
    for key, value in list(record.items()):
        if isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
            tables[path + key] = value
        elif not isinstance(value, dict):
            continue
        # In {"train": {"error": ...}} the key is part of the name, and in {"seed 1": {...}} it is a run's.
        elif _is_run(value, options) and not any(options.key_of(f"{path}{key}.{n}") for n in _flat(value)):
            tables.setdefault(path.rstrip(".") or "key", []).append({"key": key} | value)
        else:
            tables |= _take_tables(value, options, f"{path}{key}.")
            continue
        del record[key]
    return tables


def _is_run(record: Record, options: FileOptions) -> bool:
    return any(options.key_of(name) in RISKS and not isinstance(v, list) for name, v in _flat(record).items())


def _with_shared(sheet: Sheet, outer: Record) -> Sheet:
    """Values that stand beside the rows hold for each row that has none of its own."""
    for name, value in outer.items():
        if name in sheet.columns:
            own = sheet.columns[name]
            sheet.columns[name] = objects([value if cell is None else cell for cell in own])
            if any(cell not in (None, value) for cell in own):
                sheet.notes.append(f"A row's own {name!r} was used in place of the one outside the rows.")
        else:
            sheet.columns[name] = np.broadcast_to(objects([value]), len(sheet))
            sheet.shared |= {name}
    return sheet


def _from_columns(source: str, record: Record, options: FileOptions) -> Sheet:
    """One run, or a list for each quantity."""
    lists = {name: value for name, value in record.items() if isinstance(value, list)}
    inputs = {name: value for name, value in lists.items() if options.key_of(name)}
    if not inputs and len(lists) < len(record):
        return from_records(source, [record], options)
    lengths = {name: len(value) for name, value in (inputs or lists).items()}
    if len(set(lengths.values())) > 1:
        listing = some(f"{name} has {length}" for name, length in lengths.items())
        raise PacRegistryError(f"{source}: its lists differ in length: {listing}.")
    columns = {name: value for name, value in lists.items() if len(value) in lengths.values()}
    sheet = _sheet(source, list(columns), list(columns.values()))
    return _with_shared(sheet, {name: value for name, value in record.items() if name not in columns})


def _labels(keys: list[object]) -> Cells:
    """Row numbers as numbers, though JSON writes a key as text."""
    numbered = all(re.fullmatch(r"0|[1-9]\d{0,15}", str(key), re.ASCII) for key in keys)
    return np.array(keys, np.int64) if numbered else objects(keys)


def _from_pandas(source: str, document: Record, options: FileOptions) -> Sheet | None:
    """pandas writes a column as an object whose keys are the rows' labels, and a frame as several."""
    columns = {name: value for name, value in document.items() if isinstance(value, dict)}
    if document and not columns and all(map(str.isdecimal, document)):
        values = list(document.values())
        if list in set(map(type, values)):
            return None
        return _sheet(source, ["1"], [values]).with_index(_labels(list(document)))
    if not columns or len(columns) < len(document):
        return None
    labels = dict.fromkeys(chain.from_iterable(columns.values()))
    named = options.known(list(columns))
    if not named and (
        not labels
        or any(len(column) < len(labels) for column in columns.values())
        or any(options.key_of(name) or resemblance(name) for name in (*labels, *_flat(document)))
    ):
        return None
    require_size(source, len(labels), len(columns))
    sheet = _sheet(
        source, ["key", *columns], [list(labels), *(list(map(c.get, labels)) for c in columns.values())]
    )
    if not named:
        sheet.notes.append("The outer keys were taken for the columns, as pandas writes them.")
    return sheet


def _from_object(source: str, document: Record, options: FileOptions) -> Sheet:
    if document.keys() == {"schema", "data"} and isinstance(rows := document["data"], list):
        return _from_list(source, rows, options)
    if document.keys() == {"name", "index", "data"} and isinstance(values := document["data"], list):
        # A Series, which pandas splits as it does a frame.
        document = {
            "columns": [document["name"] or 1],
            "index": document["index"],
            "data": [[v] for v in values],
        }
    header, data = document.get("columns"), document.get("data")
    if isinstance(header, list) and isinstance(data, list) and all(isinstance(row, list) for row in data):
        outer = {name: value for name, value in document.items() if name not in ("columns", "data", "index")}
        sheet = _from_list(source, [list(map(str, header)), *data], replace(options, header=True))
        if isinstance(labels := document.get("index"), list) and len(labels) == len(sheet):
            sheet = sheet.with_index(_labels(labels))
        return _with_shared(sheet, _flat(outer))
    if frame := _from_pandas(source, document, options):
        return frame

    tables = _take_tables(document, options)
    outer = _flat(document)
    with_risk = [key for key, rows in tables.items() if any(_has_risk(row, options) for row in rows[:50])]
    choices = [*([TOP] if _has_risk(outer, options) else []), *with_risk] or list(tables) or [TOP]
    if options.sheet not in (TOP, *tables) and (options.sheet is not None or len(choices) > 1):
        raise PacRegistryError(
            f"{source} has runs in more than one place, or not in that one. Choose with "
            f"{' or '.join(f'--sheet {key!r}' for key in choices[:8])}, where {TOP!r} is the outermost "
            "object."
        )
    chosen = options.sheet or choices[0]
    if chosen == TOP:
        sheet = _from_columns(source, outer, options)
    else:
        # A list that is named like an input is kept, so that it is refused and not passed over.
        shared = {name: v for name, v in outer.items() if not isinstance(v, list) or options.key_of(name)}
        sheet = _with_shared(from_records(source, tables[chosen], options), shared)
        if unread := [repr(name) for name in outer if name not in shared and resemblance(name)]:
            sheet.notes.append(f"Not used, though named like an input: the list(s) {some(unread)}.")
    if others := [key for key in tables if key != chosen]:
        sheet.notes.append(
            f"The records under {some(map(repr, others))} were not read; --sheet chooses them."
        )
    # One record that is no run may be the configuration.
    sheet.asides += [str(tables[key]) for key in others if len(tables[key]) == 1 and key not in with_risk]
    return sheet


def from_nested(source: str, document: Mapping[str, object], options: FileOptions) -> Sheet:
    """A dict with dicts in it, read as the same object in a file would be."""

    def copied(value: object) -> object:
        if isinstance(value, Mapping):
            return {str(key): copied(item) for key, item in value.items()}
        if getattr(value, "ndim", 0) and hasattr(value, "tolist"):
            return value.tolist()
        return list(map(copied, value)) if isinstance(value, list | tuple) else value

    return _from_object(source, {str(key): copied(value) for key, value in document.items()}, options)


def read_json(source: str, text: str, options: FileOptions) -> Sheet:
    documents = _documents(source, text)
    values = list(documents.values())
    if len(values) == 1 and isinstance(values[0], dict):
        return _from_object(source, values[0], options)
    lists = [value for value in values if isinstance(value, list)]
    if len(lists) == len(values) and (len(lists) == 1 or any(isinstance(v, dict) for v in lists[0])):
        return _from_list(source, list(chain.from_iterable(lists)), options)
    sheet, starts = _from_list(source, values, options), list(documents)
    if options.transpose:
        return sheet
    lines = np.cumsum([text.count("\n", *span) for span in zip([0, *starts], starts, strict=False)]) + 1
    return replace(sheet, places=lines[sheet.places - 1])
