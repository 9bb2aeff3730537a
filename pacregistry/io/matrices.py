"""Files that hold a matrix of per-example losses."""

from dataclasses import dataclass, replace

import numpy as np

from pacregistry.boundary.strays import LOSSES
from pacregistry.errors import PacRegistryError
from pacregistry.hints import Floats
from pacregistry.io import numbers
from pacregistry.io.columns import Columns, Found
from pacregistry.io.layout import (
    entries,
    is_text,
    names_predictors,
    refuse_strays,
    refuse_transposed,
    require_distinct_examples,
    row_names,
    truths_as_numbers,
)
from pacregistry.io.names import SUMMARY, meaning
from pacregistry.io.options import FileOptions
from pacregistry.io.quantities import RISKS, WEIGHTS
from pacregistry.io.reader import Data, read_sheet
from pacregistry.io.sheet import Sheet, objects, require_size, serial_names, some
from pacregistry.io.values import Values

_BLOCK = 500_000  # Cells converted at one time.


@dataclass(frozen=True)
class Losses:
    """A `matrix` of predictors by examples, with the predictors' `names` and any prior `log_weights`."""

    matrix: Floats
    names: list[str]
    log_weights: Floats | None
    notes: list[str]


def open_matrix(data: Data, options: FileOptions) -> Columns:
    """The file as it is written. Its header is at the top, whichever way the matrix lies."""
    return Columns(_unpacked(read_sheet(data, replace(options, transpose=False))), options)


def _unpacked(sheet: Sheet) -> Sheet:
    """A matrix that is stored under one name, beside its weights, with a column for each of its own."""
    packed = [name for name, cells in sheet.columns.items() if isinstance(cells[0], list)]
    if len(packed) != 1 or not LOSSES.fullmatch(packed[0]):
        return sheet
    rows = sheet.columns[packed[0]].tolist()
    if not all(isinstance(row, list) and len(row) == len(rows[0]) for row in rows):
        raise PacRegistryError(f"{sheet.source}: the rows of {packed[0]!r} differ in length.")
    require_size(sheet.source, len(rows), len(rows[0]))
    others = {name: cells for name, cells in sheet.columns.items() if name != packed[0]}
    own = {f"{packed[0]} {i}": objects(cells) for i, cells in enumerate(zip(*rows, strict=True), 1)}
    return replace(sheet, columns=others | own)


def _losses_in(reader: Values, name: str) -> Floats:
    if np.isnan(reader.parse(name, reader.risk, lenient=True).values).all():
        raise PacRegistryError(
            f"{reader.columns.sheet.source}: {name!r} holds no number. If it is not a column of losses, pass "
            f"--ignore-column {name!r}."
        )
    return reader.read(Found("risk", name))


def _matrix(reader: Values, names: list[str]) -> Floats:
    """The columns side by side. Many short ones are converted together."""
    sheet, rows = reader.columns.sheet, len(reader.columns.sheet)
    matrix, step = np.empty((len(names), rows)), max(_BLOCK // rows, 1)
    for start in range(0, len(names), step):
        part = names[start : start + step]
        cells = np.concatenate([truths_as_numbers(sheet.columns[name]) for name in part])
        try:
            parsed = numbers.parse(cells, lambda text: reader.settle(text, reader.risk))
            values = parsed.values / 100 if reader.options.percent else parsed.values
            plain = not parsed.percent.any() and reader.risk.admits(values).all()
        except numbers.BadCell:
            plain = False
        if not plain:
            # One column at a time, which reads percent signs and names the cell at fault.
            sheet.columns |= {name: truths_as_numbers(sheet.columns[name]) for name in part}
            values = np.concatenate([_losses_in(reader, name) for name in part])
        matrix[start : start + step] = values.reshape(len(part), rows)
    return matrix.T


def losses_of(reader: Values) -> Losses:
    """The losses in the columns that have no other use yet. One row is a predictor, unless transposed."""
    columns, transposed = reader.columns, reader.options.transpose
    weights = columns.find(*WEIGHTS)
    if weights and transposed:
        raise PacRegistryError(
            f"{columns.sheet.source}: with --transpose a row is an example, so {weights.name!r} cannot hold "
            f"the predictors' weights. If it is no predictor either, pass --ignore-column {weights.name!r}."
        )
    columns.keep_runs([] if transposed else list(columns.sheet.columns))
    log_weights = reader.read(weights) if weights else None
    sheet, (names, label) = columns.sheet, entries(columns, text_is_label=True)
    # Where a row is an example, "tree" may be a predictor. Beside "loss", it numbers those of a long table.
    if not transposed or any(map(LOSSES.fullmatch, names)):
        for name in [name for name in names if names_predictors(name)][: len(names) - 1]:
            names.remove(name)
            columns.settled.add(name)
            label = label if label and is_text(sheet.columns[label]) and not transposed else name
    if not names:
        raise PacRegistryError(f"{sheet.source} has no column of losses.")
    odd = [n for n in names if SUMMARY.fullmatch(sheet.heading(n)) or meaning(sheet.heading(n))]
    # A matrix may call all its columns "error". One that calls only a few so has other things in it.
    if odd and (len(odd) < len(names) or not all(meaning(sheet.heading(name)) in RISKS for name in odd)):
        raise PacRegistryError(
            f"{sheet.source}: {odd[0]!r} does not seem to hold per-example losses. Leave it out with "
            f"--ignore-column {odd[0]!r}, or rename it."
        )
    refuse_strays(columns, names, "per-example losses")
    if transposed:
        require_distinct_examples(columns, label)
    else:
        refuse_transposed(columns, names, label)
    read = dict(columns.used)
    matrix = _matrix(reader, names)
    columns.used = read
    columns.settled |= {*names, *([label] if label else [])}
    rows = row_names(columns, label) or serial_names(len(sheet))
    matrix, predictors = (matrix.T, names) if transposed else (matrix, rows)
    each = f"column ({some(map(repr, names), 5)})" if transposed else "row"
    about = f"losses of one predictor a {each}, on {matrix.shape[1]} examples"
    return Losses(
        matrix, predictors, log_weights, columns.notes(about, *([f"names from {label!r}"] if label else []))
    )
