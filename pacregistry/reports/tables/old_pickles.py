"""The classes that tables pickled by 0.2.0 name. Each turns into today's equivalent as it is unpickled."""

from functools import partial
from typing import Any

from pacregistry.reports.certificate_cells import certificate_cell
from pacregistry.reports.tables.cells import input_cell
from pacregistry.reports.tables.exports import record_column
from pacregistry.reports.tables.rounding import RoundedNumber
from pacregistry.reports.tables.table import ColumnFormat, Table


class OldNumber(str):
    """It held a partial application of the function that writes it."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        write = state.pop("redo")
        vars(self).update(state, style=write.func.__name__, arguments=write.args)
        self.__class__ = RoundedNumber  # type: ignore[assignment]


class OldRecords:
    """A column of dicts, as one array for each key."""

    arrays: dict[str, Any]


class OldCertificates:
    """A column of certificates. Pickles refer to its method, which is never called."""

    def cells(self) -> None: ...


class OldLazyTable(Table):
    """The table of `certify`. For each heading it held a partial application that made the cells."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        formats = list(map(_column_format, state.pop("_makers")))
        arrays = {
            key: record_column(column.arrays) if isinstance(column, OldRecords) else column
            for key, column in state["_arrays"].items()
        }
        vars(self).update(state, _arrays=arrays, _formats=formats)
        self.__class__ = Table  # type: ignore[assignment]


def _column_format(maker: Any) -> ColumnFormat:
    if maker.func is input_cell:
        return input_cell, maker.args
    old = maker.func.__self__
    show = partial(certificate_cell, validity=old.validity)
    return show, (old.values, old.vacuous, old.weak, *maker.args)
