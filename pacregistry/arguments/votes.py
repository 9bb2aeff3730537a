"""Voters' predictions and the true labels, checked and reduced to who is wrong where."""

import math
import numbers
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pacregistry.arguments import inputs, matrices
from pacregistry.arguments.foreign_rows import copies_of_labels, refuse_in_frame, require_plain_matrix
from pacregistry.arguments.frames import frame_of
from pacregistry.arguments.labels import Labels, axes_of
from pacregistry.errors import PacRegistryError, warn
from pacregistry.hints import HasArray, Mask

ClassArray: TypeAlias = NDArray[Any]
"""Numbers or text."""
ClassesLike: TypeAlias = HasArray | Sequence[object]

# A mask that ignores the data all but never doubles the error rate and adds this many errors to each voter.
_BEYOND_CHANCE = 20
# Unscored entries that are wrong more often than this may be filling, and not predictions.
_LIKE_GUESSING = 0.4
# Voters that err this many times less often where they are scored have learnt those examples by heart.
_BY_HEART = 10


class TrainingVotes(np.ndarray[Any, Any]):
    """Predictions on rows that the voters were fitted on. Slices keep the mark, and arithmetic drops it."""

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False, /) -> Any:
        return array[()] if return_scalar else np.asarray(array)


@dataclass(frozen=True)
class Ballots:
    """Matrices of voters by examples.

    Attributes:
        wrong: True where a voter is scored and errs.
        scored: True where a voter may be scored, or None if that is everywhere.
        classes: Those among the labels and the scored predictions.
        labels: The pandas labels of the predictions.
        names: The voters' names in a file, if they came from one.
    """

    wrong: Mask
    scored: Mask | None
    classes: list[object]
    labels: Labels
    names: Sequence[str]

    def voter(self, position: int) -> str:
        """A row as its owner would write it."""
        if self.names:
            return repr(self.names[position])
        return Labels(self.labels.axes[:1]).entry("predictions", self.wrong.shape[:1], (position,))


def _array(name: str, value: object) -> ClassArray:
    if inputs.has_masked_entries(value):
        raise PacRegistryError(f"{name} has masked entries. Pass its data, and say with mask what is scored.")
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


def _first(name: str, array: ClassArray, bad: Mask, labels: Labels) -> tuple[str, str]:
    """The first entry that `bad` marks, as `name[i, j] = value`, and its kind."""
    position = tuple(int(i) for i in np.unravel_index(np.argmax(bad), bad.shape))
    entry = array[position]
    shown = entry.item() if isinstance(entry, np.generic) else entry
    return f"{labels.entry(name, bad.shape, position)} = {shown!r:.60}", _kind(entry)


def _of_kind(name: str, array: ClassArray, kind: str, scored: Mask | None, labels: Labels, like: str) -> None:
    """Refuse a scored entry that is missing, or that could never equal a label of this kind."""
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
        entry, found = _first(name, array, bad, labels)
        if found == "missing":
            raise PacRegistryError(f"{entry} is no class. A class is a number or text, and is never missing.")
        raise PacRegistryError(f"{entry} is {found}, but {like} is {kind}. Give both the same type.")


def _scored(mask: object, shape: tuple[int, ...], labels: Labels) -> Mask:
    mask = matrices.in_order("mask", mask, "predictions", labels.axes)
    array = _array("mask", mask)
    if array.shape != shape:
        raise PacRegistryError(f"mask has shape {array.shape}, but predictions has shape {shape}.")
    if array.dtype != bool:
        array = inputs.floats("mask", array)
        demand = "must be True, where the voter may be scored, or False"
        inputs.reject("mask", array, (array != 0) & (array != 1), demand, labels)
    return array.astype(bool, copy=False)


def _whole(classes: Iterable[object]) -> bool:
    return all(isinstance(c, numbers.Real) and (math.isinf(c) or c == math.floor(c)) for c in classes)


def _other_classes(predictions: ClassArray, wrong: Mask, known: list[Any], labels: Labels) -> list[object]:
    """The predicted classes that no label has."""
    if predictions.dtype.kind in "biu":
        # The usual case needs no search: the labels have every whole number in the predictions' range.
        low, high = int(predictions.min()), int(predictions.max())
        if high - low < len(known) and set(range(low, high + 1)) <= set(known):
            return []
    guesses = predictions[wrong]
    others = set(
        guesses.tolist() if guesses.dtype.kind in "OT" else guesses[~np.isin(guesses, known)].tolist()
    )
    others -= set(known)
    if _whole(known) and not _whole(others):
        values = predictions.astype(float)
        entry, _ = _first("predictions", predictions, wrong & (values != np.floor(values)), labels)
        raise PacRegistryError(f"{entry} is no class. Give each voter's class, not a score or probability.")
    return sorted(others)


def _refuse_inverted(votes: ClassArray, differs: Mask, wrong: Mask, scored: Mask, are_real: bool) -> None:
    """Voters do better in their bags than out of them, so a mask of the bags gives far too low a bound.

    `are_real` says that the unscored entries are known to be predictions.
    """
    count, errors = np.count_nonzero(scored), np.count_nonzero(wrong)
    if not 0 < count < scored.size:
        return
    inside, outside = errors / count, (np.count_nonzero(differs) - errors) / (scored.size - count)
    if outside <= 2 * inside + _BEYOND_CHANCE / scored.shape[1]:
        return
    if outside < _LIKE_GUESSING or are_real:
        unscored = votes[~scored]
        is_inverted = (unscored != unscored[0]).any()
    else:
        # Filling is the same for every voter, as a rule. Predictions are not.
        disputed = (differs & ~scored).any(axis=0) & (~differs & ~scored).any(axis=0)
        is_inverted = _BY_HEART * inside < outside and disputed.any()
    if is_inverted:
        raise PacRegistryError(
            f"The voters' error rate is {inside:.3g} where mask is True, and {outside:.3g} where it is "
            "False, so mask seems to be the wrong way round. It must be True where a voter was not trained. "
            "If it is right, put one constant in every prediction that it leaves out."
        )


def read_ballots(predictions: object, labels: object, mask: object, names: Sequence[str] = ()) -> Ballots:
    """Check the arguments of `certify_vote`. pandas objects are paired by label."""
    axes = Labels(axes_of(predictions))
    votes = _array("predictions", predictions)
    matrices.require_matrix("predictions", votes.shape, "voter")
    require_plain_matrix("predictions", frame := frame_of(predictions))
    if not axes.axes:
        first = predictions[0] if isinstance(predictions, list | tuple) else None
        columns = {"predictions[0]": axes_of(first), "labels": axes_of(labels), "mask": axes_of(mask)[1:]}
        matrices.require_one_order("predictions", columns)
    truth = _array("labels", matrices.in_order("labels", labels, "predictions", axes.axes[1:]))
    if truth.shape != votes.shape[1:]:
        hint = " It may need transposing." if truth.shape == votes.shape[:1] else ""
        raise PacRegistryError(
            f"labels has shape {truth.shape}, but predictions has {votes.shape[1]} columns, one for each "
            f"example, and {votes.shape[0]} rows, one for each voter.{hint}"
        )
    scored = None if mask is None else _scored(mask, votes.shape, axes)
    matrices.require_same_columns("mask", frame_of(mask), "predictions", frame)
    parts = predictions if isinstance(predictions, list | tuple) else [predictions]
    on_training_rows = any(isinstance(part, TrainingVotes) for part in parts)
    if on_training_rows and (scored is None or scored.all()):
        raise PacRegistryError(
            "predictions come from an ensemble's votes on rows that it was fitted on, where its members err "
            "far too seldom. Call `votes` on a validation set alone, or use certify_ensemble, or a mask that "
            "is True only out of bag."
        )
    examples = Labels(axes.axes[1:] or axes_of(labels))
    like, kind = _first("labels", truth, np.ones(truth.shape, dtype=bool), examples)
    _of_kind("labels", truth, "text" if kind == "missing" else kind, None, examples, like)
    _of_kind("predictions", votes, kind, scored, axes, like)

    try:
        wrong = differs = votes != truth
    except (TypeError, ValueError):
        # What stands in an entry that is not scored, such as pandas's NA, may not be comparable.
        votes = np.where(True if scored is None else scored, votes, truth)
        wrong = differs = votes != truth
    if scored is not None:
        wrong = differs & scored
        _refuse_inverted(votes, differs, wrong, scored, on_training_rows)
    if frame:
        voters = range(len(votes)) if frame.index is None else frame.index.tolist()
        refuse_in_frame("predictions", copies_of_labels(voters, wrong, scored))
    known = sorted(set(truth.tolist()))
    others = _other_classes(votes, wrong, known, axes)
    if others and (
        unvoted := set(known) - set((votes if scored is None else votes[scored]).ravel().tolist())
    ):
        warn(
            f"The voters predict {others[0]!r}, which no label is, and never {min(unvoted)!r}, which a label "
            "is. Do the predictions and the labels name the classes in the same way?"
        )
    ballots = Ballots(wrong, scored, [*known, *others], axes, names)
    if scored is not None and not (any_scored := scored.any(axis=1)).all():
        raise PacRegistryError(
            f"The voter {ballots.voter(int(np.argmin(any_scored)))} has no example on which it may be scored."
        )
    return ballots
