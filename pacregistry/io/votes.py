"""Files that hold voters' predictions, the true labels, and where each voter may be scored."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from pacregistry.errors import PacRegistryError
from pacregistry.hints import Mask
from pacregistry.io.bundles import Bundle, as_array, read_bundle
from pacregistry.io.classes import Classes
from pacregistry.io.columns import Columns
from pacregistry.io.layout import (
    entries,
    names_predictors,
    refuse_strays,
    require_distinct_examples,
    row_names,
)
from pacregistry.io.options import FileOptions
from pacregistry.io.sheet import Cells, serial_names, some
from pacregistry.io.vote_files import Layout, label_column, labels_in, mask_in, named_like_labels

# A voter like the others then makes no error with a chance of about exp(-20).
_MANY_ERRORS = 20
_PREDICTIONS = re.compile("(y[ _]?)?pred(icted|ictions?|s)?", re.IGNORECASE)


@dataclass(frozen=True)
class Votes:
    """The arguments of `certify_vote`, with the voters' `names`. `given` holds any weights and prior."""

    predictions: Cells
    labels: Cells
    mask: Mask | None
    names: list[str]
    notes: list[str]
    given: dict[str, object] = field(default_factory=dict)


def _mind_strays(
    columns: Columns, names: list[str], predictions: Cells, labels: Cells, scored: Mask | None
) -> None:
    """Every other column is taken for a voter, so a copy of the labels or a row number would be one."""
    counted = np.ones(predictions.shape, dtype=bool) if scored is None else scored
    errors, classes = ((predictions != labels) & counted).sum(axis=1), set(labels.tolist())
    flawless = [name for name, count in zip(names, errors, strict=True) if not count]
    if flawless and np.median(errors) >= _MANY_ERRORS:
        columns.caution(
            f"{some(map(repr, flawless))} never errs, though the other voters do. If it is a copy of the "
            "labels, these certificates are too low: pass --ignore-column."
        )
    values = [set(row[used].tolist()) for row, used in zip(predictions, counted, strict=True)]
    # Beyond this many values, a column is more like a serial number than like a voter.
    most = 2 * len(classes) + 1
    has_predictions = any(map(_PREDICTIONS.fullmatch, names))
    some_give_classes = any(classes & own for own in values)
    for name, own in zip(names, values, strict=True):
        gives_no_class = some_give_classes and not own & classes
        if (has_predictions and names_predictors(name)) or (gives_no_class and 1 < len(own) <= most):
            raise PacRegistryError(
                f"{columns.sheet.source}: {name!r} does not seem to hold predictions. A long table needs "
                f"pivoting, to one column for each voter. Otherwise pass --ignore-column {name!r}."
            )
        if gives_no_class and len(own) == 1:
            columns.caution(
                f"{name!r} is always {min(own)!r}, which no label is. If it is no voter, pass "
                "--ignore-column."
            )
    if foreign := [name for name, own in zip(names, values, strict=True) if len(own) > most]:
        columns.caution(
            f"{some(map(repr, foreign))} takes far more values than there are classes. If it is no voter, "
            "pass --ignore-column."
        )


def _mind_abstentions(columns: Columns, names: list[str], blank: Mask) -> None:
    """Every bag holds some examples, and an empty cell is how a bag is written."""
    firsts = (columns.sheet.columns[name][np.argmax(gaps)] for name, gaps in zip(names, blank, strict=True))
    if not blank.any(axis=1).all() or any(isinstance(cell, str) and cell.strip() for cell in firsts):
        columns.caution(
            "Missing predictions were not scored. If a voter abstained there, and was not trained there, "
            "these certificates are too low: write a class that no label has."
        )


def _from_table(path: Path, labels: Path | None, mask: Path | None, options: FileOptions) -> Votes:
    flagged = {} if labels else options.columns
    columns = Columns.of(path, replace(options, columns=flagged, holds_classes=True))
    if not labels:
        label = label_column(columns)
        columns.keep_runs([label])
        columns.used[label] = f"labels from {label!r}"
    # The labels would be a voter that is never wrong.
    for other in (name for name in named_like_labels(columns) if name not in columns.used):
        raise PacRegistryError(
            f"{columns.sheet.source}: {other!r} seems to hold labels, and not a voter's predictions. Rename "
            f"it, or pass --ignore-column {other!r}."
        )
    sheet, (names, identifier) = columns.sheet, entries(columns, text_is_label=False)
    if not names:
        raise PacRegistryError(f"{sheet.source} has labels, and no column of predictions.")
    layout = Layout(names, row_names(columns, identifier), columns)
    classes, across = labels_in(labels, layout, options) if labels else (Classes(columns, label), False)
    refuse_strays(columns, names, "predictions")
    if not across:
        require_distinct_examples(columns, identifier)
    scored = mask_in(mask, layout, options) if mask else None
    read = [classes.read(columns, n, True if scored is None else scored[i]) for i, n in enumerate(names)]
    predictions, blank = (np.array(part) for part in zip(*read, strict=True))
    columns.settled |= {*names, *([identifier] if identifier else [])}

    about = []
    if scored is not None:
        for column, row in np.argwhere(blank & scored)[:1].tolist():
            raise PacRegistryError(f"{sheet.where(row, names[column])} is blank, but {mask} has it scored.")
    elif blank.any():
        scored = ~blank
        about = [f"{blank.sum():,} blank predictions are taken as in the voter's bag, and are not scored"]
        _mind_abstentions(columns, names, blank)
    if across:
        names = layout.rows or serial_names(len(sheet))
        predictions, scored = predictions.T, None if scored is None else scored.T
    _mind_strays(columns, names, predictions, classes.labels, scored)
    voters = f"{len(names)} voters, one a {'row' if across else 'column'} ({some(map(repr, names), 3)})"
    named = [f"names from {identifier!r}"] if identifier else []
    named += [
        f"{what} from {file}, by position" for what, file in (("labels", labels), ("mask", mask)) if file
    ]
    return Votes(predictions, classes.labels, scored, names, columns.notes(voters, *named, *about))


def _from_bundle(path: Path, bundle: Bundle, options: FileOptions) -> Votes:
    given = dict(bundle.arguments)
    if "labels" not in given:
        raise PacRegistryError(f"{path} has no array named like the labels. Name it with --label-column.")
    predictions, labels, mask = (as_array(given.pop(key, None)) for key in ("predictions", "labels", "mask"))
    # The number of labels tells which way the matrix lies, unless it is square.
    if options.transpose or (labels.shape == predictions.shape[:1] != predictions.shape[1:]):
        predictions, mask = predictions.T, mask.T
    names = serial_names(len(predictions))
    return Votes(
        predictions, labels, mask if "mask" in bundle.arguments else None, names, bundle.notes, given
    )


def read_votes(
    path: Path, options: FileOptions, labels: Path | None = None, mask: Path | None = None
) -> Votes:
    """A table with one row an example and one column a voter, or a bundle of named arrays.

    A table's labels are one of its columns, or in a file of their own. A blank cell is not scored.
    """
    bundle = read_bundle(path, options, "predictions", ("labels", "mask", "weights", "prior"))
    if bundle is None:
        return _from_table(path, labels, mask, options)
    if labels or mask:
        raise PacRegistryError(f"{path} holds named arrays. Put the labels and any mask in it too.")
    return _from_bundle(path, bundle, options)
