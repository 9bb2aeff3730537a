"""Building a `Table` from declared columns, which is how every report builds one."""

from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass

from pacregistry.reports.tables.cells import Formatter
from pacregistry.reports.tables.exports import ColumnData
from pacregistry.reports.tables.table import Table


@dataclass(slots=True)
class Column:
    """One column: its data, for `rows`, JSON and CSV, and its text, for the other formats.

    Attributes:
        key: Its name in the data, or None if it is only displayed.
        values: One value for each row, at full precision.
        heading: Its displayed name, or None if it is only in the data.
        show: Gives the text of a row's value. By default the value is shown as it is.
        of: The columns of arguments for `show`, if they are not just `values`.
    """

    key: str | None
    values: ColumnData
    heading: str | None = None
    show: Formatter | None = None
    _: KW_ONLY
    of: Sequence[ColumnData] = ()


def make_table(
    title: str,
    columns: Sequence[Column],
    notes: Iterable[str] = (),
    *,
    first: Iterable[str] = (),
    displayed: Sequence[int] | None = None,
    lazy: bool = False,
) -> Table:
    """The table with these columns. A column replaces an earlier one with the same key or heading.

    Args:
        title: What the table shows.
        columns: In the order of their keys, which is part of the CSV format.
        notes: Sentences under the table.
        first: Headings to display before the others, which keep their order.
        displayed: The indices of the rows to display, if not all are.
        lazy: Keep the columns as they are until `rows` or `cells` is used, so that a million rows need no
            million dicts. The table then holds each `show`, which must be `stored` for pickles.
    """
    data = {column.key: column.values for column in columns if column.key is not None}
    shown = {column.heading: column for column in columns if column.heading is not None}
    shown = {heading: shown[heading] for heading in first if heading in shown} | shown
    formats = [(column.show, column.of or (column.values,)) for column in shown.values()]
    if displayed is not None:
        formats = [(show, [[values[row] for row in displayed] for values in of]) for show, of in formats]
    table = Table._lazy(title, list(shown), data, formats)
    table.notes = list(notes)
    return table if lazy else Table(title, table.header, table.rows, table.cells, table.notes)


def stack(tables: Sequence[Table]) -> Table:
    """The rows of tables that have the same title and columns, one table after another."""
    rows = [row for table in tables for row in table.rows]
    return Table(tables[0].title, tables[0].header, rows, [line for table in tables for line in table.cells])
