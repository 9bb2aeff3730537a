"""One interface to pandas, polars and pyarrow tables, through narwhals."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from pacregistry.arguments.labels import Index, axes_of


class DataFrame(Protocol):
    """A table of pandas, polars or pyarrow."""

    @property
    def columns(self) -> object: ...


@dataclass(frozen=True)
class Frame:
    """A table's column `names`, and the `index` of its rows, which only pandas has."""

    names: list[object]
    index: Index | None
    _table: Any

    def columns(self) -> tuple[list[str], list[NDArray[Any]]]:
        """The columns' names and cells. MultiIndex levels and struct fields are joined with dots."""
        names = [".".join(filter(None, map(str, n))) if isinstance(n, tuple) else str(n) for n in self.names]
        named = zip(names, self._table.iter_columns(), strict=True)
        flat = [pair for name, column in named for pair in _flatten(name, column)]
        return [name for name, _ in flat], [cells for _, cells in flat]


def _flatten(name: str, column: Any) -> Iterator[tuple[str, NDArray[Any]]]:
    """Numbers come as an array of numbers, with NaN where one is missing. Other cells stay Python objects."""
    if column.dtype.is_numeric():
        yield name, column.to_numpy()
    elif hasattr(column.dtype, "fields"):
        for part in column.dtype.fields:
            yield from _flatten(f"{name}.{part.name}", column.struct.field(part.name))
    else:
        yield name, np.fromiter(column.to_list(), object)


def frame_of(value: Any) -> Frame | None:
    """The value as a Frame, or None if it is not a table."""
    if not hasattr(type(value), "columns"):
        return None
    import narwhals.stable.v2 as narwhals

    # narwhals needs distinct names, but pandas and pyarrow may repeat one.
    names, index = None, None
    if axes := axes_of(value):
        index, names = axes[0], axes[1].tolist()
        value = value.set_axis(range(len(names)), axis=1)
    elif hasattr(value, "rename_columns"):
        names = value.column_names
        value = value.rename_columns(list(map(str, range(len(names)))))
    table = narwhals.from_native(value, eager_only=True, pass_through=True)
    return None if table is value else Frame(names or list(table.columns), index, table)
