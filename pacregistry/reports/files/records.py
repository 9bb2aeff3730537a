"""JSON and JSON Lines. Nested keys become columns with dotted names."""

import json
from typing import Any

from pacregistry.errors import PacRegistryError
from pacregistry.reports.files.sheet import Layout, Sheet, from_rows, unique_names


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    return dict(zip(unique_names(key or " " for key, _ in pairs), (value for _, value in pairs), strict=True))


def _documents(source: str, text: str) -> list[tuple[int, Any]]:
    """Each JSON value in the text, with the line on which it starts."""
    decoder, position, line = json.JSONDecoder(object_pairs_hook=_object), 0, 1
    found: list[tuple[int, Any]] = []
    try:
        while True:
            start = position
            while start < len(text) and text[start] in " \t\r\n\ufeff":
                start += 1
            if start == len(text):
                return found
            value, end = decoder.raw_decode(text, start)
            line += text.count("\n", position, start)
            found.append((line, value))
            line, position = line + text.count("\n", start, end), end
    except json.JSONDecodeError as error:
        raise PacRegistryError(
            f"{source} is not valid JSON at line {error.lineno}, column {error.colno}: {error.msg}."
        ) from None
    except ValueError:
        raise PacRegistryError(f"{source} holds a number with thousands of digits.") from None


def _flat(record: dict[str, Any], prefix: str = "") -> list[tuple[str, Any]]:
    pairs = []
    for key, value in record.items():
        pairs += _flat(value, f"{prefix}{key}.") if isinstance(value, dict) else [(prefix + key, value)]
    return pairs


def _rows_of(document: Any, layout: Layout) -> list[Any]:
    """The rows of one document, in the shapes that pandas and experiment loggers write."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        return [document["columns"], *document["data"]]
    values = list(document.values())
    tables = [
        key
        for key, v in document.items()
        if isinstance(v, list) and v and all(isinstance(i, dict) for i in v)
    ]
    if len(tables) == 1:
        shared = {key: v for key, v in document.items() if not isinstance(v, list | dict)}
        return [row | {key: v for key, v in shared.items() if key not in row} for row in document[tables[0]]]
    lists = {key: value for key, value in document.items() if isinstance(value, list)}
    if any(map(layout.known, lists)) or (lists and len(lists) == len(values)):
        lengths = {len(value) for value in lists.values()}
        if len(lengths) > 1:
            raise PacRegistryError(
                f"its lists differ in length: {', '.join(f'{k} has {len(v)}' for k, v in lists.items())}"
            )
        return [document | {key: value[i] for key, value in lists.items()} for i in range(lengths.pop())]
    if values and all(isinstance(value, dict) for value in values):
        if any(map(layout.known, document)):
            keys = dict.fromkeys(key for value in values for key in value)
            return [
                {"key": key} | {name: column.get(key) for name, column in document.items()} for key in keys
            ]
        if len(values) == 1 and all(isinstance(v, dict | list) for v in values[0].values()):
            return _rows_of(values[0], layout)
        if len(values) == 1 or set(values[0]) & set(values[1]):
            return [{"key": key} | value for key, value in document.items()]
    return [document]


def read_json(source: str, text: str, layout: Layout) -> Sheet:
    numbered = _documents(source, text)
    if len(numbered) == 1:
        try:
            numbered = list(enumerate(_rows_of(numbered[0][1], layout), 1))
        except PacRegistryError as error:
            raise PacRegistryError(f"{source}: {error}.") from None
    if not numbered:
        raise PacRegistryError(f"{source} has no rows.")
    places, rows = [place for place, _ in numbered], [row for _, row in numbered]
    if all(isinstance(row, list) for row in rows):
        headed = layout.header and any(isinstance(cell, str) for cell in rows[0])
        return from_rows(source, numbered, Layout(headed, layout.known))
    if not any(isinstance(row, dict) for row in rows):
        return Sheet(source, {"1": rows}, places)
    for place, row in numbered:
        if not isinstance(row, dict):
            raise PacRegistryError(f"{source}, row {place} is {row!r:.40}, where the other rows are objects.")
    records = [_object(_flat(row)) for row in rows]
    names = dict.fromkeys(name for record in records for name in record)
    return Sheet(source, {name: [record.get(name) for record in records] for name in names}, places)
