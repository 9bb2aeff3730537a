"""Reads a file or a Python table as a `Sheet`, choosing the worksheet and transposing if asked."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from pacregistry.arguments.frames import DataFrame, frame_of
from pacregistry.arguments.labels import axes_of, index_mismatch, positions_of
from pacregistry.errors import PacRegistryError, option, short_list
from pacregistry.io.formats import Document, read_document
from pacregistry.io.formats.arrays import from_array
from pacregistry.io.formats.json_text import JsonRows
from pacregistry.io.formats.workbook import Workbook
from pacregistry.io.headings import related_quantity
from pacregistry.io.locate import records
from pacregistry.io.locate.header import from_grid
from pacregistry.io.numbers import has_values
from pacregistry.io.options import FileOptions
from pacregistry.io.sheet import SAMPLED_CELLS, CellGrid, Sheet, are_serial, require_size

TableSource: TypeAlias = (
    str | os.PathLike[str] | DataFrame | Mapping[str, object] | Sequence[Mapping[str, object]]
)


def read_sheet(data: TableSource | Sheet, options: FileOptions) -> Sheet:
    """Read a file, standard input for "-", a DataFrame, a mapping of columns or a list of records."""
    if isinstance(data, Sheet):
        return data
    if isinstance(data, str | os.PathLike):
        return sheet_of(*read_document(Path(data), options), options)
    if options.transpose:
        raise PacRegistryError("transpose applies only to files. Transpose the table before you pass it.")
    if isinstance(data, np.ndarray):
        return from_array("the array", data)
    if isinstance(data, Mapping):
        return _from_mapping("the table", _as_json_types(data), options)
    if isinstance(data, Sequence) and all(isinstance(row, Mapping) for row in data):
        return records.from_list("the table", _as_json_types(list(data)), options)
    return _from_frame(data, options)


def sheet_of(source: str, document: Document, options: FileOptions) -> Sheet:
    """The table in a decoded file."""
    if isinstance(document, Workbook):
        document = _choose_worksheet(source, document, options)
    if isinstance(document, CellGrid) and options.transpose:
        require_size(source, max(map(len, document.rows), default=0), len(document.rows))
        rows = list(map(list, zip_longest(*document.rows, fillvalue="")))
        document = replace(document, rows=rows, row_numbers=range(1, len(rows) + 1))
        source += " (transposed)"
    if isinstance(document, CellGrid):
        return from_grid(source, document, options)
    try:
        sheet = document if isinstance(document, Sheet) else _from_json_or_npz(source, document, options)
    except RecursionError:
        raise PacRegistryError(f"{source} is nested too deeply.") from None
    if options.transpose and not are_serial(list(sheet.columns)):
        raise PacRegistryError(f"{source} names its columns, so {option('transpose', True)} does not apply.")
    return from_array(source, np.array(list(sheet.columns.values()))) if options.transpose else sheet


def _choose_worksheet(source: str, workbook: Workbook, options: FileOptions) -> CellGrid:
    """The only worksheet that names inputs; failing that, the only one with numbers, or with any cells."""
    heads = {name: grid.head for name, grid in workbook.sheets.items() if grid.rows}
    fitting = [name for name, rows in heads.items() if options.quantities_among(chain(*rows))]
    fitting = fitting or [name for name, rows in heads.items() if any(map(has_values, rows))]
    chosen = options.choose_sheet(source, list(workbook.sheets), fitting or list(heads or workbook.sheets))
    others = {name: rows for name, rows in heads.items() if name != chosen}
    notes = [f"Read the sheet {chosen!r}, and not {short_list(map(repr, others))}."] if others else []
    grid = replace(workbook.sheets[chosen], notes=notes, other_text=[])
    for rows in others.values():
        # A worksheet without runs may hold settings, each to the right of its name or below it.
        if not options.has_risk(chain(*rows)):
            grid.other_text += map("\t".join, (*rows, *zip(*rows[:2], strict=False)))
    return grid


def _from_json_or_npz(source: str, document: JsonRows | dict[str, Any], options: FileOptions) -> Sheet:
    if isinstance(document, JsonRows):
        return replace(records.from_list(source, document.rows, options), row_numbers=document.row_numbers)
    if set(map(type, document.values())) != {np.ndarray}:
        return records.from_object(source, document, options)
    if len(document) == 1 and not options.quantities_among(document):
        return from_array(source, *document.values())
    return _from_mapping(source, document, options)


def _as_json_types(value: Any) -> Any:
    """A copy in which mappings are dicts with text keys, and sequences of mappings are lists."""
    if isinstance(value, Mapping):
        return {str(key): _as_json_types(item) for key, item in value.items()}
    is_nested = isinstance(value, list | tuple) and value and isinstance(value[0], Mapping)
    return list(map(_as_json_types, value)) if is_nested else value


def _from_mapping(source: str, columns: dict[str, Any], options: FileOptions) -> Sheet:
    """The sheet for a mapping of columns. Series are paired by label, and nested dicts are read as JSON."""
    series = [name for name, column in columns.items() if axes_of(column)]
    index = columns[series[0]].index if series else None
    for name in series:
        if (positions := positions_of(columns[name].index, columns[series[0]].index)) is None:
            raise index_mismatch(series[0], name)
        columns[name] = columns[name].iloc[positions]
    if any(isinstance(v[0] if isinstance(v, list) and v else v, dict) for v in columns.values()):
        return records.from_object(source, columns, options)
    # In a mapping, a single number next to the lists is meant for every row, so it needs no confirmation.
    return replace(records.from_columns(source, columns, options), shared=frozenset(), index=index)


def _from_frame(data: Any, options: FileOptions) -> Sheet:
    if len(axes_of(data)) == 1:  # A pandas Series is a row of a table, or else its column of risks.
        is_row = len(options.quantities_among(data.index[:SAMPLED_CELLS])) > 1
        data = data.to_frame().T if is_row else data.to_frame(data.name or "risk")
    if (frame := frame_of(data)) is None:
        raise PacRegistryError(f"data = {data!r:.60} must be a DataFrame, a mapping of columns or a path.")
    sheet = Sheet.of("the DataFrame", *frame.columns())
    if frame.index is not None:
        sheet.index = data.index
        sheet.other_text = [f"{key}={value}" for key, value in data.attrs.items() if key != "notes"]
        for level in data.index.names:
            is_relevant = options.quantities_among([level]) or related_quantity(str(level))
            if is_relevant and level not in sheet.columns:
                sheet.add_index(data.index.get_level_values(level), level)
    return sheet
