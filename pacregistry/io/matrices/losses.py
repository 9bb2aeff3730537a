"""A file of per-example losses, with any weights that stand beside them."""

from dataclasses import replace
from pathlib import Path

from pacregistry.arguments.foreign_rows import is_summary, seems_transposed, strays_by_name
from pacregistry.arguments.inputs import checked, floats
from pacregistry.arguments.quantities import PREDICTORS
from pacregistry.errors import option
from pacregistry.hints import Floats
from pacregistry.io.binding import Flags, Inputs, Ranges
from pacregistry.io.columns import ColumnMatch
from pacregistry.io.doubts import require_no_doubt
from pacregistry.io.formats import read_document
from pacregistry.io.headings import meaning
from pacregistry.io.locate.tables import sheet_of
from pacregistry.io.matrices import matrix
from pacregistry.io.matrices.weights import WEIGHTS, take_weights
from pacregistry.io.options import FileOptions
from pacregistry.io.rows import keep_complete
from pacregistry.io.sheet import serial_names


def read_loss_file(path: Path, options: FileOptions, flags: Flags, ranges: Ranges) -> matrix.MatrixFile:
    """The arguments of `certify_losses`."""
    table = open_losses(path, replace(options, wanted=["losses", "kl", *WEIGHTS]), flags)
    table.bind_range(*ranges)
    # One KL beside named arrays is the posterior's. A column of them is refused with the matrix.
    kl = {own.key: table.constant(own) for own in table.named_like("kl") if own.name in table.sheet.shared}
    log_weights, (losses, names) = take_weights(table, "weights"), losses_in(table)
    if losses.shape[1] == 1 < len(losses):
        raise table.error(f"each row has one example. For one predictor's losses, {other_way(options)}")
    if len(losses) > losses.shape[1]:
        table.sheet.notes.append(f"There are more predictors than examples. If not, {other_way(options)}.")
    require_no_doubt(table)
    return matrix.MatrixFile({"losses": losses, **kl}, log_weights, names, table.notes())


def other_way(options: FileOptions) -> str:
    return f"{'drop' if options.transpose else 'pass'} {option('transpose', True)}"


def open_losses(path: Path, options: FileOptions, flags: Flags) -> Inputs:
    """The file with its header at the top, whichever way the matrix lies."""
    (source, document), upright = read_document(path, options), replace(options, transpose=False)
    if arrays := matrix.named_arrays(document, "losses"):
        return Inputs(matrix.sheet_of_arrays(source, arrays, options), upright, flags)
    table = Inputs(sheet_of(source, document, upright), options, flags)
    keep_complete(table, [] if options.transpose else table.unread())
    return table


def _may_name_rows(table: Inputs) -> list[str]:
    """A first column of text, and any with a name such as "tree"."""
    unread = table.unread()
    named = [name for name in unread if name.lower() in PREDICTORS]
    texts = [name for name in (*unread[:1], *named) if matrix.is_text(table.sheet.columns[name])]
    # Where a row is an example, numbers under "tree" are one predictor's losses. But a long table, with the
    # columns "example", "tree" and "loss", numbers its predictors there.
    is_long = bool(table.named_like("losses"))
    return texts if table.options.transpose and not is_long else texts + named


def losses_in(table: Inputs) -> tuple[Floats, list[str]]:
    """The predictors' losses by example, and their names. The other inputs must have been read first."""
    transposed, own = table.options.transpose, matrix.Matrix(table, _may_name_rows(table))
    if (array := matrix.packed(table, "losses")) is not None:
        matrix.require_nothing_beside(table)
        fractions = floats("losses", array) / 100 if table.options.percent else array
        losses, names = checked("losses", fractions, *table.loss_range), serial_names(array.shape[1])
    else:
        _check(own)
        flat, names = matrix.Flattened(table, own.names), own.names
        losses = flat.read(ColumnMatch("losses", matrix.CELLS)).reshape(flat.shape).T
    table.used[""] = f"the losses of one predictor a {'column' if transposed else 'row'}"
    return (losses.T, names) if transposed else (losses, own.rows or serial_names(len(losses)))


def _check(own: matrix.Matrix) -> None:
    table, transposed = own.table, own.table.options.transpose
    headings = dict.fromkeys(map(table.sheet.heading, own.names))
    role = "a predictor" if transposed else "an example"
    # A matrix may call all its columns "error". One that calls only a few so has other things in it.
    if any(meaning(heading) not in ("risk", "losses") for heading in headings):
        matrix.refuse(table, strays_by_name(headings, role, lambda name: meaning(name) or is_summary(name)))
    own.check(role, rows_are_examples=transposed)
    if not transposed and seems_transposed(own.identifier, headings):
        raise table.error(
            f"by the names, a row is an example. Pass {option('transpose', True)}, or rename them"
        )
