"""Finds the table in a JSON document or a Python dict. Nested keys become columns with dotted names."""

from collections import Counter
from collections.abc import Iterator, Sequence, Sized
from itertools import chain
from typing import Any, TypeAlias

import numpy as np

from pacregistry.errors import PacRegistryError, short_list
from pacregistry.io.formats.json_text import record_of
from pacregistry.io.headings import related_quantity
from pacregistry.io.options import FileOptions
from pacregistry.io.sheet import SAMPLED_ROWS, Sheet, object_array, require_size

Record: TypeAlias = dict[str, Any]

_TOP = "."  # What the option `sheet` calls the outermost object.
# In a table with more cells than this, and less than this fraction of them filled, the rare keys are dropped.
# A column for each would take quadratic time.
_SMALL_TABLE, _MIN_FILLED = 100_000, 0.1
# The inputs that identify an object as a run or a predictor. One with only n or delta may be the settings.
_PER_RUN = {"risk", "accuracy", "kl", "kl_over_n", "renyi", "divergence", "weight", "log_weight"}


def _pairs(record: Record, prefix: str = "") -> Iterator[tuple[str, object]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _pairs(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _flatten(record: Record) -> Record:
    return record_of(list(_pairs(record))) if dict in set(map(type, record.values())) else record


def _is_list(value: object) -> bool:
    return isinstance(value, Sized) and not isinstance(value, str | bytes) and getattr(value, "ndim", 1) > 0


def from_list(source: str, rows: Sequence[Any], options: FileOptions) -> Sheet:
    """The sheet for a list of records, or for a list of the values of one column."""
    if dict not in map(type, rows):
        return Sheet.of(source, ["1"], [rows])
    for number, row in enumerate(rows, 1):
        if not isinstance(row, dict):
            raise PacRegistryError(f"{source}, row {number} is {row!r:.40}, but other rows are objects.")
    records = list(map(_flatten, rows))
    counts = Counter(chain.from_iterable(records))
    names = list(counts)
    if len(counts) * len(records) > max(_SMALL_TABLE, counts.total() / _MIN_FILLED):
        minimum = _MIN_FILLED * len(records)
        names = [
            name
            for name in names
            if counts[name] >= minimum or options.quantities_among([name]) or related_quantity(name)
        ]
    sheet = Sheet.of(source, names, ([record.get(name) for record in records] for name in names))
    if rare := sorted(counts.keys() - set(names)):
        sheet.notes.append(f"Keys that few rows have were left out: {short_list(map(repr, rare))}.")
    return sheet


def from_columns(source: str, record: Record, options: FileOptions) -> Sheet:
    """The sheet for one run, or for a list per column. The lists named for inputs set the number of rows."""
    lists = {name: value for name, value in record.items() if _is_list(value)}
    inputs = {name: value for name, value in lists.items() if options.quantities_among([name])}
    if not inputs and len(lists) < len(record):
        return _with_shared(Sheet.of(source, record, [[None]] * len(record)), record)
    lengths = {name: len(value) for name, value in (inputs or lists).items()}
    if len(set(lengths.values())) > 1:
        listing = short_list(f"{name} has {length}" for name, length in lengths.items())
        raise PacRegistryError(f"{source}: its lists differ in length: {listing}.")
    columns = {name: value for name, value in lists.items() if len(value) in lengths.values()}
    others = {name: value for name, value in record.items() if name not in columns}
    return _with_shared(Sheet.of(source, columns, columns.values()), others)


def _with_shared(sheet: Sheet, outer: Record) -> Sheet:
    """Add the values given outside the rows. Each applies to every row that has no value of its own."""
    for name, value in outer.items():
        single = value.item() if getattr(value, "ndim", None) == 0 else value
        if name in sheet.columns:
            filled = [single if cell is None else cell for cell in sheet.columns[name]]
            sheet.columns[name] = object_array(filled)
        else:
            sheet.columns[name] = np.broadcast_to(object_array([single]), len(sheet))
            sheet.shared |= {name}
    return sheet


def _from_split(source: str, document: Record) -> Sheet | None:
    """The sheet for what pandas writes with orient="split", or None for any other layout."""
    if document.keys() == {"name", "index", "data"} and isinstance(document["data"], list):
        rows = [[value] for value in document["data"]]
        document = {"columns": [document["name"] or 1], "index": document["index"], "data": rows}
    outer = dict(document)
    names, rows, labels = (outer.pop(key, None) for key in ("columns", "data", "index"))
    if not isinstance(names, list) or not isinstance(rows, list) or set(map(type, rows)) != {list}:
        return None
    if set(map(len, rows)) != {len(names)}:
        raise PacRegistryError(f"{source}: not every row has a value for each of its {len(names)} columns.")
    sheet = Sheet.of(source, names, zip(*rows, strict=True))
    if isinstance(labels, list) and len(labels) == len(sheet):
        sheet.add_index(np.array(labels) if set(map(type, labels)) == {int} else labels)
    return _with_shared(sheet, _flatten(outer))


def _from_labelled_columns(source: str, document: Record, options: FileOptions) -> Sheet | None:
    """The sheet for pandas's default layout, {column: {row label: value}}, or None for any other."""
    kinds = set(map(type, document.values()))
    if document and not kinds & {dict, list} and all(map(str.isdecimal, document)):
        document = {"1": document}
    elif kinds != {dict}:
        return None
    labels = list(dict.fromkeys(chain.from_iterable(document.values())))
    is_full = labels and all(len(column) == len(labels) for column in document.values())
    # The outer keys are columns in {"risk": {"0": ...}}. In {"seed 1": {"risk": ...}} they are runs, and
    # in {"train": {"error": ...}} parts of names. If no key names an input, only a full rectangle shows it.
    if not options.quantities_among(document):
        inner_keys_name_inputs = options.quantities_among([*labels, *_flatten(document)])
        if inner_keys_name_inputs or not is_full:
            return None
    require_size(source, len(labels), len(document))
    sheet = Sheet.of(source, document, (list(map(column.get, labels)) for column in document.values()))
    sheet.add_index(labels, "key")
    return sheet


def _runs_by_name(record: Record, options: FileOptions, path: str) -> set[str]:
    """The keys that name runs, as in {"seed 1": {"error": ...}} but not in {"train": {"error": ...}}."""
    inner_names = {}
    for key, value in record.items():
        flat = _flatten(value) if isinstance(value, dict) else {}
        if not options.quantities_among(f"{path}{key}.{name}" for name in flat):
            inner_names[key] = [name for name, item in flat.items() if not _is_list(item)]
    if not any(map(options.has_risk, inner_names.values())):
        return set()
    # Among runs, an object that lacks its risk is a run too, so that it is reported and not dropped.
    return {key for key, names in inner_names.items() if options.quantities_among(names) & _PER_RUN}


def _pop_tables(record: Record, options: FileOptions, path: str = "") -> dict[str, list[Record]]:
    """Remove the lists of objects and the runs keyed by name, and return them by their dotted paths."""
    tables: dict[str, list[Record]] = {}
    runs = _runs_by_name(record, options, path)
    for key, value in list(record.items()):
        if isinstance(value, list) and set(map(type, value)) == {dict}:
            tables[path + key] = record.pop(key)
        elif key in runs:
            tables.setdefault(path.rstrip(".") or "key", []).append({"key": key} | record.pop(key))
        elif isinstance(value, dict):
            tables |= _pop_tables(value, options, f"{path}{key}.")
    return tables


def from_object(source: str, document: Record, options: FileOptions) -> Sheet:
    """The sheet for a JSON object: one of the layouts that pandas writes, or else a nested document."""
    if document.keys() == {"schema", "data"} and isinstance(document["data"], list):
        return from_list(source, document["data"], options)
    sheet = _from_split(source, document) or _from_labelled_columns(source, document, options)
    return sheet or _from_nested(source, document, options)


def _from_nested(source: str, document: Record, options: FileOptions) -> Sheet:
    """The one table in the document that has a risk, with the values outside it as shared columns."""
    tables, outer = _pop_tables(document, options), _flatten(document)
    samples = {_TOP: [outer]} | {key: rows[:SAMPLED_ROWS] for key, rows in tables.items()}
    with_risk = [key for key, rows in samples.items() if options.has_risk(chain(*map(_flatten, rows)))]
    chosen = options.choose_sheet(source, list(samples), with_risk or list(tables) or [_TOP])
    if chosen == _TOP:
        sheet = from_columns(source, outer, options)
    else:
        # A list that is named like an input is kept, so that it is refused and not dropped.
        shared = {name: v for name, v in outer.items() if not _is_list(v) or options.quantities_among([name])}
        sheet = _with_shared(from_list(source, tables.pop(chosen), options), shared)
    if others := [key for key in (*tables, *outer) if key not in sheet.columns]:
        sheet.notes.append(f"The lists under {short_list(map(repr, others))} were not read.")
    # A single record that is not a run may be the configuration.
    sheet.other_text += [str(rows) for key, rows in tables.items() if len(rows) == 1 and key not in with_risk]
    return sheet
