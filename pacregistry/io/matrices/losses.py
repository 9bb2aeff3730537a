"""Reads a matrix of per-example losses, and any weights or KL in the same file."""

from dataclasses import replace
from pathlib import Path

from pacregistry.arguments.inputs import floats, in_range
from pacregistry.arguments.quantities import PREDICTOR_WORDS
from pacregistry.arguments.suspects import is_summary, seems_transposed, suspects_by_name
from pacregistry.errors import option
from pacregistry.hints import Floats
from pacregistry.io.binding import Flags, Inputs, Ranges
from pacregistry.io.columns import ColumnMatch
from pacregistry.io.conflicts import require_no_conflict
from pacregistry.io.formats import read_document
from pacregistry.io.headings import quantity_of
from pacregistry.io.locate.tables import sheet_of
from pacregistry.io.matrices import matrix
from pacregistry.io.matrices.weights import WEIGHTS, take_weights
from pacregistry.io.options import FileOptions
from pacregistry.io.rows import drop_incomplete
from pacregistry.io.sheet import serial_names


def read_loss_file(path: Path, options: FileOptions, flags: Flags, ranges: Ranges) -> matrix.MatrixFile:
    """The arguments of `certify_losses`."""
    table = open_losses(path, replace(options, wanted=["losses", "kl", *WEIGHTS]), flags)
    table.bind_range(*ranges)
    kl = _stated_kl(table)
    log_weights, (losses, names) = take_weights(table, "weights"), read_loss_matrix(table)
    advice = transpose_advice(options)
    if losses.shape[1] == 1 < len(losses):
        raise table.error(f"each row has one example. For one predictor's losses, {advice}")
    if len(losses) > losses.shape[1]:
        table.sheet.notes.append(f"There are more predictors than examples. If that is wrong, {advice}.")
    require_no_conflict(table)
    return matrix.MatrixFile({"losses": losses, **kl}, log_weights, names, table.notes())


def _stated_kl(table: Inputs) -> dict[str, float]:
    """The argument `kl`, if it is a single number among named arrays. A column of KLs is refused later."""
    stated = {c.name: table.constant(c) for c in table.named_like("kl") if c.name in table.sheet.shared}
    if len(set(stated.values())) > 1:
        raise table.error(
            f"{len(stated)} values could be the kl: {table.describe(stated)}. Exclude all but one with "
            f"{option('ignore_column')}"
        )
    return {"kl": next(iter(stated.values()))} if stated else {}


def transpose_advice(options: FileOptions) -> str:
    return f"{'omit' if options.transpose else 'pass'} {option('transpose', True)}"


def open_losses(path: Path, options: FileOptions, flags: Flags) -> Inputs:
    """The file's table. `transpose` applies to named arrays here, and to a table in `read_loss_matrix`."""
    (source, document), untransposed = read_document(path, options), replace(options, transpose=False)
    if arrays := matrix.named_arrays(document, "losses"):
        return Inputs(matrix.sheet_of_arrays(source, arrays, options), untransposed, flags)
    table = Inputs(sheet_of(source, document, untransposed), options, flags)
    drop_incomplete(table, [] if options.transpose else table.unread())
    return table


def _row_name_columns(table: Inputs) -> list[str]:
    """The columns that may name the rows: a first column of text, and any with a name such as "tree"."""
    unread = table.unread()
    named = [name for name in unread if name.lower() in PREDICTOR_WORDS]
    texts = [name for name in (*unread[:1], *named) if matrix.is_text(table.sheet.columns[name])]
    # Where a row is an example, numbers under "tree" are one predictor's losses. But a long table, with the
    # columns "example", "tree" and "loss", numbers its predictors there.
    is_long = bool(table.named_like("losses"))
    return texts if table.options.transpose and not is_long else texts + named


def read_loss_matrix(table: Inputs) -> tuple[Floats, list[str]]:
    """The losses, with a row for each predictor, and the predictors' names. Read the other inputs first."""
    transposed, layout = table.options.transpose, matrix.MatrixLayout(table, _row_name_columns(table))
    if (array := matrix.packed_matrix(table, "losses")) is not None:
        matrix.require_no_other_arrays(table)
        fractions = floats("losses", array) / 100 if table.options.percent else array
        losses, names = in_range("losses", fractions, *table.loss_range), serial_names(array.shape[1])
    else:
        _check_names(layout)
        flat, names = matrix.Flattened(table, layout.names), layout.names
        losses = flat.read(ColumnMatch("losses", matrix.CELLS)).reshape(flat.shape).T
    table.used[""] = f"losses, with one predictor per {'column' if transposed else 'row'}"
    return (losses.T, names) if transposed else (losses, layout.rows or serial_names(len(losses)))


def _check_names(layout: matrix.MatrixLayout) -> None:
    table, transposed = layout.table, layout.table.options.transpose
    headings = dict.fromkeys(map(table.sheet.heading, layout.names))
    role = "a predictor" if transposed else "an example"
    # A matrix may call all its columns "error". If only some have such a name, those hold other data.
    if any(quantity_of(heading) not in ("risk", "losses") for heading in headings):
        suspects = suspects_by_name(headings, role, lambda name: quantity_of(name) or is_summary(name))
        matrix.refuse(table, suspects)
    layout.check(role, rows_are_examples=transposed)
    if not transposed and seems_transposed(layout.identifier, headings):
        raise table.error(
            f"its names suggest that each row is an example. Pass {option('transpose', True)}, or rename them"
        )
