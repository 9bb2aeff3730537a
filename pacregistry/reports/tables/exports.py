"""A table's data at full precision: JSON, CSV and pandas."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from pacregistry.errors import PacRegistryError
from pacregistry.hints import Floats
from pacregistry.io.sheet import Cells, object_array
from pacregistry.progress import steps
from pacregistry.reports.tables import escaping

if TYPE_CHECKING:
    import pandas

_CELLS_PER_CHUNK = 400_000  # CSV is formatted in chunks, to limit its memory.
_PROBE = 200  # This many leading values show whether a column has many repeats.
_NEEDS_QUOTES = re.compile('[,"\n]')
_FORMULA_START = re.compile(r",\s*[-=+@]")


ColumnData: TypeAlias = Sequence[Any] | Cells


def record_column(arrays: Mapping[str, Floats]) -> Cells:
    """A column whose values are dicts with these keys. It is held as a structured array."""
    return np.asarray(np.rec.fromarrays(list(arrays.values()), dtype=[(key, float) for key in arrays]))


def _record_keys(column: ColumnData) -> tuple[str, ...]:
    return (column.dtype.names or ()) if isinstance(column, np.ndarray) else ()


def as_list(column: ColumnData) -> list[Any]:
    if not isinstance(column, np.ndarray):
        return list(column)
    keys = _record_keys(column)
    return rows_of({key: column[key] for key in keys}) if keys else column.tolist()


def rows_of(data: Mapping[str, ColumnData]) -> list[dict[str, Any]]:
    return [dict(zip(data, row, strict=True)) for row in zip(*map(as_list, data.values()), strict=True)]


def _json_value(value: object) -> object:
    """Plain Python values, with None for what JSON cannot hold."""
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, str | int | None):
        return value
    if isinstance(value, dict):
        return {name: _json_value(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_json_value(item) for item in value]
    plain = value.tolist() if hasattr(value, "tolist") else value
    return str(value) if type(plain) is type(value) else _json_value(plain)


def as_json(title: str, rows: Sequence[object], notes: Sequence[str]) -> str:
    return json.dumps(_json_value({"title": title, "rows": rows, "notes": notes}), indent=2, allow_nan=False)


def as_text(value: object) -> str:
    value = _json_value(value)
    if isinstance(value, dict):
        return ",".join(f"{name}={item}" for name, item in value.items())
    if isinstance(value, list):
        return "; ".join(map(str, value))
    return "" if value is None else str(value)


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _number_fields(values: Cells) -> list[str]:
    """Formatting floats dominates the time, so a value that repeats is formatted once."""
    if len(values) > _PROBE and 2 * len(set(values[:_PROBE].tolist())) <= _PROBE:
        distinct, inverse = np.unique(values, return_inverse=True)
        return as_list(object_array(list(map(as_text, distinct.tolist())))[inverse])
    return list(map(repr if np.isfinite(values).all() else as_text, values.tolist()))


def _fields(column: ColumnData) -> list[str]:
    """A column as CSV fields. The csv module would take longer than computing the certificates does."""
    if isinstance(column, np.ndarray):
        if keys := _record_keys(column):
            template = _quoted(",".join(f"{key}={{}}" for key in keys))
            return list(map(template.format, *(_number_fields(column[key]) for key in keys)))
        if column.strides == (0,) and len(column) > 1:  # One value, broadcast.
            return _fields(column[:1]) * len(column)
        if column.dtype.kind in "biuf" and column.itemsize <= 8:
            return _number_fields(column)
    return _text_fields(as_list(column))


def _text_fields(texts: list[Any]) -> list[str]:
    kinds = set(map(type, texts))
    if kinds == {type(None)}:
        return [""] * len(texts)
    if kinds != {str}:
        texts = list(map(as_text, texts))
    distinct = set(texts)
    # One test of all the texts together shows that most columns need no escaping.
    joined = "," + ",".join(distinct)
    plain = joined.isprintable() and '"' not in joined and joined.count(",") == len(distinct)
    if plain and not _FORMULA_START.search(joined):
        return texts
    escaped = {text: _quoted(escaping.spreadsheet(text)) for text in distinct}
    return list(map(escaped.__getitem__, texts))


def as_csv(data: Mapping[str, ColumnData]) -> str:
    """A cell that a spreadsheet would run as a formula gets a leading apostrophe."""
    size, step = max(map(len, data.values()), default=0), _CELLS_PER_CHUNK // max(len(data), 1) + 1
    parts = [",".join(_fields(list(data)))]
    for start in steps(range(0, size, step)):
        fields = [_fields(column[start : start + step]) for column in data.values()]
        # In one column, an empty field would be a blank line.
        fields = fields if len(fields) > 1 else [[text or '""' for text in fields[0]]]
        parts.append("\n".join(map(",".join, zip(*fields, strict=True))))
    return "\n".join(parts)


def as_frame(data: Mapping[str, ColumnData]) -> "pandas.DataFrame":
    try:
        import pandas
    except ImportError:
        raise PacRegistryError("to_pandas needs pandas: pip install 'pacregistry[pandas]'.") from None
    columns = {name: as_list(c) if _record_keys(c) else c for name, c in data.items()}
    return pandas.DataFrame(columns).infer_objects()
