"""Checks voters' predictions against the true labels, and reduces them to a matrix of errors.

An entry is *scored* if it counts towards the voter's risk. A mask says which entries are: in bagging, those
where the example is out of the voter's bag.
"""

import math
import numbers
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pacregistry.arguments import inputs, matrices
from pacregistry.arguments.frames import Frame, frame_of
from pacregistry.arguments.labels import Labels, axes_of, first_misplaced, first_position
from pacregistry.arguments.suspects import copies_of_labels, refuse_in_frame, require_no_suspects
from pacregistry.errors import PacRegistryError, warn
from pacregistry.hints import HasArray, Mask

ClassArray: TypeAlias = NDArray[Any]
"""Numbers or text."""
ClassesLike: TypeAlias = HasArray | Sequence[object]

# Under a mask that is independent of the data, the unscored error rate almost never exceeds twice the scored
# one plus this many errors per voter.
_BEYOND_CHANCE = 20
# Unscored entries with an error rate above this may be placeholders, not predictions.
_LIKE_GUESSING = 0.4
# Voters that err this many times less often where they are scored have memorised those examples.
_MEMORISED = 10


class TrainingVotes(np.ndarray[Any, Any]):
    """Marks predictions on the voters' training rows. A slice keeps this type, and arithmetic drops it."""

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False, /) -> Any:
        return array[()] if return_scalar else np.asarray(array)


@dataclass(frozen=True)
class Ballots:
    """Where each voter errs. The matrices have a row for each voter and a column for each example.

    Attributes:
        wrong: True where a voter is scored and errs.
        scored: True where a voter may be scored, or None if that is everywhere.
        classes: The classes that occur in the labels or the scored predictions.
        labels: The pandas labels of the predictions.
        names: The voters' names in a file, if they came from one.
    """

    wrong: Mask
    scored: Mask | None
    classes: list[object]
    labels: Labels
    names: Sequence[str]

    def voter(self, position: int) -> str:
        """The voter's name, or its row as the user would index it."""
        if self.names:
            return repr(self.names[position])
        return Labels(self.labels.axes[:1]).entry("predictions", self.wrong.shape[:1], (position,))


def _class_array(name: str, value: object) -> ClassArray:
    if inputs.has_masked_entries(value):
        raise PacRegistryError(f"{name} has masked entries. Pass its data, and mark the scored ones in mask.")
    if hasattr(value, "detach"):
        value = value.detach().cpu()
    matrices.require_equal_rows(name, value)
    try:
        array = np.asarray(value)
    except (TypeError, ValueError):
        return inputs.floats(name, value)
    # numpy would turn the numbers and NaNs in a list that also holds text into text.
    if array.dtype.kind in "US" and isinstance(value, list | tuple):
        return np.array(value, dtype=object)
    return array


def _kind(entry: object) -> str:
    if isinstance(entry, str):
        return "text"
    if isinstance(entry, bytes):
        return "bytes"
    return "a number" if isinstance(entry, numbers.Real | np.bool_) and entry == entry else "missing"


def _first_entry(name: str, array: ClassArray, bad: Mask, labels: Labels) -> tuple[str, str]:
    """The first entry at which `bad` is True, as `name[i, j] = value`, and its kind."""
    position = first_position(bad)
    entry = array[position]
    shown = entry.item() if isinstance(entry, np.generic) else entry
    return f"{labels.entry(name, bad.shape, position)} = {shown!r:.60}", _kind(entry)


def _require_kind(
    name: str, array: ClassArray, kind: str, scored: Mask | None, labels: Labels, like: str
) -> None:
    """Refuse a scored entry that is missing or is not of `kind`, the kind of the label shown in `like`."""
    if array.dtype.kind in "OT":
        bad = np.frompyfunc(_kind, 1, 1)(array.astype(object, copy=False)) != kind
    elif _kind(array.dtype.type(0) if array.dtype.kind in "biufUS" else None) != kind:
        bad = np.ones(array.shape, dtype=bool)
    elif array.dtype.kind == "f":
        bad = np.isnan(array)
    else:
        return
    bad = bad if scored is None else bad & scored
    if bad.any():
        entry, found = _first_entry(name, array, bad, labels)
        if found == "missing":
            raise PacRegistryError(f"{entry} is not a class. Give a number or text, with none missing.")
        raise PacRegistryError(f"{entry} is {found}, but {like} is {kind}. Give both the same type.")


def _read_mask(mask: object, shape: tuple[int, ...], labels: Labels, predictions: Frame | None) -> Mask:
    array = _class_array("mask", matrices.in_order("mask", mask, "predictions", labels.axes))
    if array.shape != shape:
        raise PacRegistryError(f"mask has shape {array.shape}, but predictions has shape {shape}.")
    if array.dtype != bool:
        array = inputs.floats("mask", array)
        demand = "must be True, where the voter may be scored, or False"
        inputs.reject("mask", array, (array != 0) & (array != 1), demand, labels)
    # Unless both tables are pandas DataFrames they pair by position, so shared names must be in order.
    frame = frame_of(mask)
    if frame and predictions and (frame.index is None or predictions.index is None):
        position = first_misplaced(frame.names, predictions.names, set(predictions.names))
        if position is not None:
            raise PacRegistryError(
                f"mask has the column {frame.names[position]!r} where predictions has "
                f"{predictions.names[position]!r}. Put both in the same order."
            )
    return array.astype(bool, copy=False)


def _are_whole(classes: Iterable[object]) -> bool:
    return all(isinstance(c, numbers.Real) and (math.isinf(c) or c == math.floor(c)) for c in classes)


def _other_classes(predictions: ClassArray, wrong: Mask, known: list[Any], labels: Labels) -> list[object]:
    """The predicted classes that are not among the `known` classes of the labels."""
    if predictions.dtype.kind in "biu":
        # The usual case needs no search: the labels have every whole number in the predictions' range.
        low, high = int(predictions.min()), int(predictions.max())
        if high - low < len(known) and set(range(low, high + 1)) <= set(known):
            return []
    guesses = predictions[wrong]
    if guesses.dtype.kind not in "OT":  # numpy discards the known classes faster than a set does.
        guesses = guesses[~np.isin(guesses, known)]
    others = set(guesses.tolist()) - set(known)
    if _are_whole(known) and not _are_whole(others):
        values = predictions.astype(float)
        entry, _ = _first_entry("predictions", predictions, wrong & (values != np.floor(values)), labels)
        raise PacRegistryError(
            f"{entry} is not a class. Give each voter's class, not a score or probability."
        )
    return sorted(others)


def _refuse_inverted(votes: ClassArray, differs: Mask, wrong: Mask, scored: Mask, are_real: bool) -> None:
    """Refuse a mask that seems to mark the in-bag entries, where voters err far less than out of bag.

    `are_real` says that the unscored entries are known to be predictions, not placeholders.
    """
    count, errors = np.count_nonzero(scored), np.count_nonzero(wrong)
    if not 0 < count < scored.size:
        return
    scored_rate = errors / count
    unscored_rate = (np.count_nonzero(differs) - errors) / (scored.size - count)
    if unscored_rate <= 2 * scored_rate + _BEYOND_CHANCE / scored.shape[1]:
        return
    if unscored_rate < _LIKE_GUESSING or are_real:
        unscored = votes[~scored]
        is_inverted = (unscored != unscored[0]).any()
    else:
        # A placeholder is usually the same for every voter, whereas predictions disagree.
        disputed = (differs & ~scored).any(axis=0) & (~differs & ~scored).any(axis=0)
        is_inverted = _MEMORISED * scored_rate < unscored_rate and disputed.any()
    if is_inverted:
        raise PacRegistryError(
            f"The voters' error rate is {scored_rate:.3g} where mask is True and {unscored_rate:.3g} where "
            "it is False, so mask seems to be the wrong way round. It must be True where a voter was not "
            "trained. If it is correct, put one constant in every prediction that it leaves out."
        )


def _read_labels(labels: object, shape: tuple[int, ...], axes: Labels) -> ClassArray:
    """The true labels, in the order of the columns of predictions that have this shape and these axes."""
    truth = _class_array("labels", matrices.in_order("labels", labels, "predictions", axes.axes[1:]))
    if truth.shape != shape[1:]:
        hint = " It may need transposing." if truth.shape == shape[:1] else ""
        raise PacRegistryError(
            f"labels has shape {truth.shape}, but predictions has {shape[1]} columns, one for each "
            f"example, and {shape[0]} rows, one for each voter.{hint}"
        )
    return truth


def _are_training_votes(predictions: object, scored: Mask | None) -> bool:
    """Whether any predictions are on the voters' training rows. Scoring all of those is an error."""
    parts = predictions if isinstance(predictions, list | tuple) else [predictions]
    on_training_rows = any(isinstance(part, TrainingVotes) for part in parts)
    if on_training_rows and (scored is None or scored.all()):
        raise PacRegistryError(
            "predictions come from an ensemble's votes on rows that it was fitted on, where its members' "
            "error rates are far too low. Call `votes` on a validation set alone, or use certify_ensemble, "
            "or pass a mask that is True only out of bag."
        )
    return on_training_rows


def _warn_if_recoded(known: list[Any], others: list[object], votes: ClassArray, scored: Mask | None) -> None:
    """Predictions such as 0 and 1 for the labels -1 and 1 suggest two codings of the same classes."""
    predicted = votes if scored is None else votes[scored]
    if unpredicted := set(known) - set(predicted.ravel().tolist()):
        warn(
            f"The voters predict {others[0]!r}, which is not among the labels, and never "
            f"{min(unpredicted)!r}, which is. Check that predictions and labels code the classes alike."
        )


def read_ballots(predictions: object, labels: object, mask: object, names: Sequence[str] = ()) -> Ballots:
    """Check the arguments of `certify_vote`. pandas objects are paired by label."""
    axes = Labels(axes_of(predictions))
    votes = _class_array("predictions", predictions)
    matrices.require_matrix("predictions", votes.shape, "voter")
    require_no_suspects("predictions", frame := frame_of(predictions))
    if not axes.axes:
        first = predictions[0] if isinstance(predictions, list | tuple) else None
        columns = {"predictions[0]": axes_of(first), "labels": axes_of(labels), "mask": axes_of(mask)[1:]}
        matrices.require_one_order("predictions", columns)
    truth = _read_labels(labels, votes.shape, axes)
    scored = None if mask is None else _read_mask(mask, votes.shape, axes, frame)
    on_training_rows = _are_training_votes(predictions, scored)

    examples = Labels(axes.axes[1:] or axes_of(labels))
    like, kind = _first_entry("labels", truth, np.ones(truth.shape, dtype=bool), examples)
    _require_kind("labels", truth, "text" if kind == "missing" else kind, None, examples, like)
    _require_kind("predictions", votes, kind, scored, axes, like)
    try:
        wrong = differs = votes != truth
    except (TypeError, ValueError):
        # An entry that is not scored may hold a value that cannot be compared, such as pandas's NA.
        votes = np.where(True if scored is None else scored, votes, truth)
        wrong = differs = votes != truth
    if scored is not None:
        wrong = differs & scored
        _refuse_inverted(votes, differs, wrong, scored, on_training_rows)
    if frame:
        voters = range(len(votes)) if frame.index is None else frame.index.tolist()
        refuse_in_frame("predictions", copies_of_labels(voters, wrong, scored))

    known = sorted(set(truth.tolist()))
    if others := _other_classes(votes, wrong, known, axes):
        _warn_if_recoded(known, others, votes, scored)
    ballots = Ballots(wrong, scored, [*known, *others], axes, names)
    if scored is not None and not (any_scored := scored.any(axis=1)).all():
        raise PacRegistryError(
            f"The voter {ballots.voter(int(np.argmin(any_scored)))} has no example on which it may be scored."
        )
    return ballots
