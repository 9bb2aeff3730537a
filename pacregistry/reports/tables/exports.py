"""A table's data at full precision: JSON, CSV and pandas."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from pacregistry.errors import PacRegistryError
from pacregistry.hints import Floats
from pacregistry.io.sheet import Cells, objects
from pacregistry.progress import steps
from pacregistry.reports.tables import escaping

if TYPE_CHECKING:
    import pandas

_CELLS_AT_A_TIME = 400_000
_PROBE = 200  # So many values show whether a column repeats itself.
_NEEDS_QUOTES = re.compile('[,"\n]')
_MAY_RUN = re.compile(r",\s*[-=+@]")


@dataclass(frozen=True)
class Settings:
    """A column whose cells are dicts, held as one array for each key."""

    arrays: Mapping[str, Floats]

    def __len__(self) -> int:
        return len(next(iter(self.arrays.values())))

    def __getitem__(self, rows: slice) -> "Settings":
        return Settings({name: array[rows] for name, array in self.arrays.items()})


ColumnData: TypeAlias = list[Any] | Cells | Settings


def listed(column: ColumnData) -> list[Any]:
    if isinstance(column, Settings):
        return rows_of(column.arrays)
    return column if isinstance(column, list) else column.tolist()


def rows_of(data: Mapping[str, ColumnData]) -> list[dict[str, Any]]:
    return [dict(zip(data, row, strict=True)) for row in zip(*map(listed, data.values()), strict=True)]


def _strict(value: object) -> object:
    """Plain Python values, with None for what JSON cannot hold."""
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, str | int | None):
        return value
    if isinstance(value, dict):
        return {name: _strict(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(item) for item in value]
    plain = value.tolist() if hasattr(value, "tolist") else value
    return str(value) if type(plain) is type(value) else _strict(plain)


def as_json(title: str, rows: Sequence[object], notes: Sequence[str]) -> str:
    return json.dumps(_strict({"title": title, "rows": rows, "notes": notes}), indent=2, allow_nan=False)


def as_text(value: object) -> str:
    value = _strict(value)
    if isinstance(value, dict):
        return ",".join(f"{name}={item}" for name, item in value.items())
    if isinstance(value, list):
        return "; ".join(map(str, value))
    return "" if value is None else str(value)


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _number_fields(values: Cells) -> list[str]:
    """Writing out a float is what takes the time, so one that repeats is written once."""
    if len(values) > _PROBE and 2 * len(set(values[:_PROBE].tolist())) <= _PROBE:
        distinct, inverse = np.unique(values, return_inverse=True)
        return listed(objects(list(map(as_text, distinct.tolist())))[inverse])
    return list(map(repr if np.isfinite(values).all() else as_text, values.tolist()))


def _fields(column: ColumnData) -> list[str]:
    """A column as CSV fields. The csv module would take longer over them than the certificates do."""
    if isinstance(column, Settings):
        template = _quoted(",".join(f"{name}={{}}" for name in column.arrays))
        return list(map(template.format, *map(_number_fields, column.arrays.values())))
    if isinstance(column, np.ndarray) and column.strides == (0,) and len(column) > 1:
        return _fields(column[:1]) * len(column)
    if isinstance(column, np.ndarray) and column.dtype.kind in "biuf" and column.itemsize <= 8:
        return _number_fields(column)
    texts = listed(column)
    kinds = set(map(type, texts))
    if kinds == {type(None)}:
        return [""] * len(texts)
    if kinds != {str}:
        texts = list(map(as_text, texts))
    distinct = set(texts)
    joined = "," + ",".join(distinct)
    plain = joined.isprintable() and '"' not in joined and joined.count(",") == len(distinct)
    if plain and not _MAY_RUN.search(joined):
        return texts
    escaped = {text: _quoted(escaping.spreadsheet(text)) for text in distinct}
    return list(map(escaped.__getitem__, texts))


def as_csv(data: Mapping[str, ColumnData]) -> str:
    """A cell that a spreadsheet would run as a formula gets a leading apostrophe."""
    size, step = max(map(len, data.values()), default=0), _CELLS_AT_A_TIME // max(len(data), 1) + 1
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
    columns = {name: listed(c) if isinstance(c, Settings) else c for name, c in data.items()}
    return pandas.DataFrame(columns).infer_objects()
