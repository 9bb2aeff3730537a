"""A Table that holds its data in arrays, so that a million rows need no million dicts."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias

from pacregistry.pickling import stored
from pacregistry.reports.tables import exports
from pacregistry.reports.tables.table import Cell, Page, Row, Table

if TYPE_CHECKING:
    import pandas

CellsOfRows: TypeAlias = Callable[[slice], list[Cell]]
"""Makes the cells of one column, for some rows. It must pickle."""


@stored
class ColumnTable(Table):
    """`rows` and `cells` are made when they are first used, and from then on they are what is shown.

    Attributes:
        as_list: Another layout for people, such as one run's certificates in order.
        rivals: The columns among which a row's tightest is marked. One that is shown alone has no marks.
    """

    def __init__(
        self,
        title: str,
        data: Mapping[str, exports.ColumnData],
        shown: Mapping[str, CellsOfRows],
        labels: "pandas.Index[Any] | None" = None,
    ) -> None:
        self.title, self.header, self.notes = title, list(shown), []
        self.as_list: Table | None = None
        self.rivals: list[str] = []
        self._arrays, self._makers, self._labels = dict(data), list(shown.values()), labels

    @cached_property
    def rows(self) -> list[Row]:  # type: ignore[override]
        return exports.rows_of(self._arrays)

    @cached_property
    def cells(self) -> list[list[Cell]]:  # type: ignore[override]
        return list(map(list, zip(*(make(slice(None)) for make in self._makers), strict=True)))

    def __len__(self) -> int:
        return len(self.rows if "rows" in vars(self) else next(iter(self._arrays.values())))

    def to_pandas(self) -> "pandas.DataFrame":
        frame = super().to_pandas()
        return (
            frame if self._labels is None or len(self._labels) != len(frame) else frame.set_axis(self._labels)
        )

    def _data(self) -> dict[str, exports.ColumnData]:
        return super()._data() if "rows" in vars(self) else self._arrays

    def _shown(self, position: int, most: int | None) -> list[Cell]:
        return (
            super()._shown(position, most) if "cells" in vars(self) else self._makers[position](slice(most))
        )

    def _page(self, most: int | None = None) -> Page:
        if self._columns and len(set(self._columns) & set(self.rivals)) == 1:
            page = super()._page(most)
            return replace(page, columns=[[replace(c, best=False) for c in cells] for cells in page.columns])
        if self.as_list is None or self._columns:
            return super()._page(most)
        listing = self.as_list.view(digits=self._digits)
        listing.notes, listing.footnote = self.notes, self.footnote
        return listing._page()
