"""Files that hold voters' predictions, the true labels, and where each voter may be scored."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from pacregistry.arguments.foreign_rows import SPLIT, Stray, copies_of_labels, strays_by_name
from pacregistry.arguments.quantities import PREDICTORS, letters
from pacregistry.errors import PacRegistryError, option
from pacregistry.hints import Mask
from pacregistry.io import numbers
from pacregistry.io.binding import Flags, Inputs
from pacregistry.io.doubts import require_no_doubt
from pacregistry.io.formats import read_document
from pacregistry.io.headings import meaning
from pacregistry.io.locate.tables import sheet_of
from pacregistry.io.matrices import matrix
from pacregistry.io.matrices.classes import ClassCodes, require_one_spelling
from pacregistry.io.matrices.lists import read_list, require_same_order, require_same_rows
from pacregistry.io.matrices.matrix import CELLS, Flattened, Matrix, MatrixFile
from pacregistry.io.matrices.weights import WEIGHTS, take_weights
from pacregistry.io.options import FileOptions
from pacregistry.io.rows import keep_complete
from pacregistry.io.sheet import Cells, serial_names
from pacregistry.io.values import NumericColumns


def read_votes(
    path: Path, options: FileOptions, flags: Flags, labels: Path | None, mask: Path | None
) -> MatrixFile:
    """The arguments of `certify_vote`, from a table with a column for each voter or from named arrays."""
    source, document = read_document(path, options)
    arrays = matrix.named_arrays(document, "predictions")
    if arrays and (labels or mask):
        raise PacRegistryError(f"{source} holds named arrays. Put the labels and any mask in it too.")
    if arrays:
        return _from_arrays(source, arrays, options, flags)
    own_options = replace(options, columns={}) if labels else replace(options, wanted=["label"])
    table = Inputs(sheet_of(source, document, own_options), own_options, flags)
    if labels:
        own = Matrix(table)
        classes = _labels_in(labels, own, options)
    else:
        keep_complete(table, [label := _label_column(table)])
        table.used[label] = f"labels from {label!r}"
        own, classes = Matrix(table), ClassCodes(table, label)
    found, names = _from_matrix(own, classes, _mask_in(mask, own) if mask else None)
    table.sheet.notes += [f"{file} was paired by position." for file in (labels, mask) if file]
    return MatrixFile(found, {}, names, _notes(table))


def _notes(table: Inputs) -> list[str]:
    table.stated_range = 0, 1  # The loss is an error.
    require_no_doubt(table)
    return table.notes()


def _from_arrays(source: str, arrays: dict[str, Cells], options: FileOptions, flags: Flags) -> MatrixFile:
    usual = [name for name in arrays if meaning(name) == "label" and name not in options.ignored]
    named = [options.columns["label"]] if options.columns.get("label") in arrays else usual
    if len(named) != 1:
        flag = option("label_column")
        raise PacRegistryError(f"{source} has {len(named)} arrays named like the labels. Pass {flag}.")
    labels, shape = arrays.pop(named[0]), max((array.shape for array in arrays.values()), key=len)
    # The number of labels tells which way the matrix lies, unless it is square.
    rows_are_examples, is_square = labels.shape == shape[:1], shape[:1] == shape[1:]
    transpose = options.transpose or (rows_are_examples and not is_square)
    options = replace(options, columns={}, transpose=False, wanted=["predictions", "mask", *WEIGHTS])
    sheet = matrix.sheet_of_arrays(source, arrays, replace(options, transpose=transpose))
    table = Inputs(sheet, options, flags)
    table.used[""] = f"labels from {named[0]!r}"
    found = {"labels": labels, **{key: matrix.packed(table, key) for key in ("predictions", "mask")}}
    log_weights = take_weights(table, "weights")
    matrix.require_nothing_beside(table)
    return MatrixFile(found, log_weights, serial_names(len(table.sheet)), _notes(table))


def _from_matrix(own: Matrix, classes: ClassCodes, mask: Mask | None) -> tuple[dict[str, object], list[str]]:
    """The arrays, and the voters' names. If a row has a cell for each label, it is a voter."""
    table, across = own.table, len(classes.labels) != len(own.table.sheet)
    role = "an example" if across else "a voter"
    matrix.refuse(table, strays_by_name(map(table.sheet.heading, own.names), role))
    own.check(role, rows_are_examples=not across)
    names, (predictions, scored) = own.names, _predictions(Flattened(table, own.names), classes, mask)
    if across:
        names, predictions, scored = own.rows or serial_names(len(table.sheet)), predictions.T, scored.T
    matrix.refuse(table, _no_voters(names, predictions, classes.labels, scored))
    if predictions.dtype == object:
        require_one_spelling(table, set(predictions[scored]), set(classes.labels))
    table.used[""] = f"{len(names)} voters, one a {'row' if across else 'column'}"
    mask = None if mask is None and scored.all() else scored
    return {"predictions": predictions, "labels": classes.labels, "mask": mask}, names


def _label_column(table: NumericColumns) -> str:
    named = list(table.flagged.values()) or [name for _, name in table.named_like("label")]
    if len(named) != 1:
        raise table.error(
            f"{len(named)} columns are named like the labels. Name one with {option('label_column')}, or "
            f"give a file of them with {option('labels')}. It has {table.with_values(table.sheet.columns)}"
        )
    return named[0]


def _labels_in(path: Path, votes: Matrix, options: FileOptions) -> ClassCodes:
    lengths = len(votes.table.sheet), len(votes.names)
    table = read_list(path, lengths, "examples", replace(options.for_list(options.columns), wanted=["label"]))
    own = Matrix(table)
    label = own.names[0] if len(own.names) == 1 and not table.flagged else _label_column(table)
    for name in own.names:
        if name != label and SPLIT.fullmatch(letters(name)):
            raise table.error(f"{name!r} may say which examples count. Keep only those, and remove it")
    require_same_rows(own, votes, across=len(table.sheet) != lengths[0])
    votes.table.sheet.notes += [f"{path}: {note}" for note in table.sheet.notes]
    return ClassCodes(table, label)


def _mask_in(path: Path, votes: Matrix) -> Mask:
    """A mask with one row for each column of the votes."""
    options = replace(votes.table.options, columns={}, ignored=(), sheet=None, wanted=())
    shape = len(votes.names), len(votes.table.sheet)
    table = read_list(path, shape[::-1], "rows of predictions", options)
    own = Matrix(table, [name for name in table.unread()[:1] if matrix.is_text(table.sheet.columns[name])])
    # Other columns are left aside, unless they are numbered and so may be examples.
    others = set(own.names) - set(votes.names)
    has_all = set(votes.names) <= set(own.names) and not any(map(str.isdigit, others))
    flat = Flattened(table, names := votes.names if has_all else own.names)
    values = numbers.readings(flat.sheet.columns[CELLS], truths=True).preferring(".")
    flat.refuse(~np.isin(values, (0, 1)), CELLS, "must be 1 or True, where the voter is scored, or else 0")
    if flat.shape not in (shape, shape[::-1]):
        raise table.error(f"its shape is {flat.shape[::-1]}, and that of the predictions is {shape[::-1]}")
    across, mask = flat.shape != shape, values.reshape(flat.shape) == 1
    if names != serial_names(len(names)):  # With no header, the columns are numbered in any order.
        require_same_order(table, names, votes.rows if across else votes.names)
    require_same_rows(own, votes, across)
    return np.asarray(mask.T if across else mask)


def _predictions(flat: Flattened, classes: ClassCodes, mask: Mask | None) -> tuple[Cells, Mask]:
    """The classes, and where they are scored, with one row for each column of the file."""
    scored = np.ones(flat.shape, dtype=bool) if mask is None else mask
    predictions, blank = classes.read(flat, CELLS, scored.ravel())
    predictions, gaps = predictions.reshape(flat.shape), blank.reshape(flat.shape) & scored
    # Every voter's bag holds some examples, and an empty cell is how a bag is written.
    is_word = any(isinstance(cell, str) and cell for cell in flat.sheet.columns[CELLS][gaps.ravel()])
    if not flat.options.missing and (mask is not None or is_word or not gaps.any(axis=1).all()):
        in_bag, abstained = option("missing", "in-bag"), option("missing", "abstained")
        advice = f"If the voter was trained on that example, pass {in_bag}. If it abstained, pass {abstained}"
        flat.refuse(gaps.ravel(), CELLS, f"is missing. {advice}")
    if flat.options.missing == "abstained":
        predictions[gaps] = classes.labels.max() + (" abstained" if predictions.dtype == object else 1)
        flat.sheet.notes.append(f"{gaps.sum():,} missing predictions count as errors.")
        return predictions, scored
    if gaps.any():
        flat.sheet.notes.append(f"{gaps.sum():,} missing predictions are in the voter's bag, and not scored.")
    return predictions, scored & ~gaps


def _no_voters(names: Sequence[str], predictions: Cells, labels: Cells, scored: Mask) -> Iterator[Stray]:
    """Every other column is a voter, so a remark, a row number or a copy of the labels would be one."""
    yield from copies_of_labels(names, (predictions != labels) & scored, scored)
    classes = set(labels.tolist())
    values = [set(row[used].tolist()) for row, used in zip(predictions, scored, strict=True)]
    is_long, some_vote = "predictions" in map(meaning, names), any(classes & own for own in values)
    for name, own in zip(names, values, strict=True):
        if (is_long and name.lower() in PREDICTORS) or (some_vote and own and not own & classes):
            yield Stray(name, "does not seem to hold predictions. A long table needs pivoting")
        elif len(own) > 2 * len(classes) + 1:  # More like a serial number than like a voter.
            yield Stray(name, "takes far more values than there are classes")
