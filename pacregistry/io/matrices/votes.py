"""Reads voters' predictions, the true labels, and the mask of the examples on which each voter is scored."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from pacregistry.arguments.quantities import PREDICTOR_WORDS, alphanumerics
from pacregistry.arguments.suspects import SPLIT, Suspect, copies_of_labels, suspects_by_name
from pacregistry.errors import PacRegistryError, option
from pacregistry.hints import Mask
from pacregistry.io import numbers
from pacregistry.io.binding import Flags, Inputs
from pacregistry.io.conflicts import require_no_conflict
from pacregistry.io.formats import read_document
from pacregistry.io.headings import quantity_of
from pacregistry.io.locate.tables import sheet_of
from pacregistry.io.matrices import matrix
from pacregistry.io.matrices.classes import ClassCodes, require_one_spelling
from pacregistry.io.matrices.companions import read_companion, require_same_order, require_same_rows
from pacregistry.io.matrices.matrix import CELLS, Flattened, MatrixFile, MatrixLayout
from pacregistry.io.matrices.weights import WEIGHTS, take_weights
from pacregistry.io.options import FileOptions
from pacregistry.io.rows import drop_incomplete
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
    main_options = replace(options, columns={}) if labels else replace(options, wanted=["label"])
    table = Inputs(sheet_of(source, document, main_options), main_options, flags)
    if labels:
        layout = MatrixLayout(table)
        classes = _read_labels(labels, layout, options)
    else:
        drop_incomplete(table, [label := _label_column(table)])
        table.used[label] = f"labels from {label!r}"
        layout, classes = MatrixLayout(table), ClassCodes(table, label)
    arguments, names = _from_matrix(layout, classes, _read_mask(mask, layout) if mask else None)
    table.sheet.notes += [f"{file} was paired by position." for file in (labels, mask) if file]
    return MatrixFile(arguments, {}, names, _check_and_summarise(table))


def _check_and_summarise(table: Inputs) -> list[str]:
    table.stated_range = 0, 1  # The loss is the 0-1 loss.
    require_no_conflict(table)
    return table.notes()


def _from_arrays(source: str, arrays: dict[str, Cells], options: FileOptions, flags: Flags) -> MatrixFile:
    usual = [name for name in arrays if quantity_of(name) == "label" and name not in options.ignored]
    named = [options.columns["label"]] if options.columns.get("label") in arrays else usual
    if len(named) != 1:
        flag = option("label_column")
        raise PacRegistryError(f"{source} has {len(named)} arrays named like labels. Name one with {flag}.")
    labels, shape = arrays.pop(named[0]), max((array.shape for array in arrays.values()), key=len)
    # The number of labels gives the matrix's orientation, unless it is square.
    rows_are_examples, is_square = labels.shape == shape[:1], shape[:1] == shape[1:]
    transpose = options.transpose or (rows_are_examples and not is_square)
    options = replace(options, columns={}, transpose=False, wanted=["predictions", "mask", *WEIGHTS])
    sheet = matrix.sheet_of_arrays(source, arrays, replace(options, transpose=transpose))
    table = Inputs(sheet, options, flags)
    table.used[""] = f"labels from {named[0]!r}"
    packed = {key: matrix.packed_matrix(table, key) for key in ("predictions", "mask")}
    log_weights = take_weights(table, "weights")
    matrix.require_no_other_arrays(table)
    names = serial_names(len(table.sheet))
    return MatrixFile({"labels": labels, **packed}, log_weights, names, _check_and_summarise(table))


def _from_matrix(
    layout: MatrixLayout, classes: ClassCodes, mask: Mask | None
) -> tuple[dict[str, object], list[str]]:
    """The arrays and the voters' names. A column is a voter if there is a label for each row."""
    table, transposed = layout.table, len(classes.labels) != len(layout.table.sheet)
    role = "an example" if transposed else "a voter"
    matrix.refuse(table, suspects_by_name(map(table.sheet.heading, layout.names), role))
    layout.check(role, rows_are_examples=not transposed)
    names = layout.names
    predictions, scored = _read_predictions(Flattened(table, names), classes, mask)
    if transposed:
        names, predictions, scored = layout.rows or serial_names(len(table.sheet)), predictions.T, scored.T
    matrix.refuse(table, _suspect_voters(names, predictions, classes.labels, scored))
    if predictions.dtype == object:
        require_one_spelling(table, set(predictions[scored]), set(classes.labels))
    table.used[""] = f"{len(names)} voters, one per {'row' if transposed else 'column'}"
    mask = None if mask is None and scored.all() else scored
    return {"predictions": predictions, "labels": classes.labels, "mask": mask}, names


def _label_column(table: NumericColumns) -> str:
    named = list(table.flagged.values()) or [name for _, name in table.named_like("label")]
    if len(named) != 1:
        raise table.error(
            f"{len(named)} columns are named like labels. Name one with {option('label_column')}, or "
            f"give a file of them with {option('labels')}. It has {table.describe(table.sheet.columns)}"
        )
    return named[0]


def _read_labels(path: Path, votes: MatrixLayout, options: FileOptions) -> ClassCodes:
    lengths = len(votes.table.sheet), len(votes.names)
    options = replace(options.for_companion(options.columns), wanted=["label"])
    table = read_companion(path, lengths, "examples", options)
    layout = MatrixLayout(table)
    label = layout.names[0] if len(layout.names) == 1 and not table.flagged else _label_column(table)
    for name in layout.names:
        if name != label and SPLIT.fullmatch(alphanumerics(name)):
            raise table.error(f"{name!r} may say which examples count. Keep only their rows, and remove it")
    require_same_rows(layout, votes, transposed=len(table.sheet) != lengths[0])
    votes.table.sheet.notes += [f"{path}: {note}" for note in table.sheet.notes]
    return ClassCodes(table, label)


def _read_mask(path: Path, votes: MatrixLayout) -> Mask:
    """The mask in a file, with one row for each column of the votes."""
    options = replace(votes.table.options, columns={}, ignored=(), sheet=None, wanted=())
    shape = len(votes.names), len(votes.table.sheet)
    table = read_companion(path, shape[::-1], "rows of predictions", options)
    row_names = [name for name in table.unread()[:1] if matrix.is_text(table.sheet.columns[name])]
    layout = MatrixLayout(table, row_names)
    # Other columns are ignored, unless they are numbered and so may be examples.
    others = set(layout.names) - set(votes.names)
    has_all = set(votes.names) <= set(layout.names) and not any(map(str.isdigit, others))
    flat = Flattened(table, names := votes.names if has_all else layout.names)
    values = numbers.parse_column(flat.sheet.columns[CELLS], booleans=True).with_mark(".")
    flat.refuse(~np.isin(values, (0, 1)), CELLS, "must be 1 or True if the voter is scored, and 0 if not")
    if flat.shape not in (shape, shape[::-1]):
        raise table.error(f"its shape is {flat.shape[::-1]}, but that of the predictions is {shape[::-1]}")
    transposed, mask = flat.shape != shape, values.reshape(flat.shape) == 1
    if names != serial_names(len(names)):  # Without a header, the columns' numbers show no order.
        require_same_order(table, names, votes.rows if transposed else votes.names)
    require_same_rows(layout, votes, transposed)
    return np.asarray(mask.T if transposed else mask)


def _read_predictions(flat: Flattened, classes: ClassCodes, mask: Mask | None) -> tuple[Cells, Mask]:
    """The classes, and where they are scored, with one row for each column of the file."""
    scored = np.ones(flat.shape, dtype=bool) if mask is None else mask
    predictions, missing = classes.read(flat, CELLS, scored.ravel())
    predictions, gaps = predictions.reshape(flat.shape), missing.reshape(flat.shape) & scored
    # Every voter's bag holds some examples. So gaps need no flag if they are empty and every column has some.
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
        flat.sheet.notes.append(f"{gaps.sum():,} missing predictions count as in-bag, and are not scored.")
    return predictions, scored & ~gaps


def _suspect_voters(names: Sequence[str], votes: Cells, labels: Cells, scored: Mask) -> Iterator[Suspect]:
    """The voters whose values look like remarks, row numbers or a copy of the labels."""
    yield from copies_of_labels(names, (votes != labels) & scored, scored)
    classes = set(labels.tolist())
    value_sets = [set(row[mask].tolist()) for row, mask in zip(votes, scored, strict=True)]
    is_long = "predictions" in map(quantity_of, names)
    any_votes = any(classes & values for values in value_sets)
    for name, values in zip(names, value_sets, strict=True):
        if (is_long and name.lower() in PREDICTOR_WORDS) or (any_votes and values and not values & classes):
            yield Suspect(name, "does not seem to hold predictions. A long table needs pivoting")
        elif len(values) > 2 * len(classes) + 1:  # More like a serial number than like a voter.
            yield Suspect(name, "takes far more values than there are classes")
