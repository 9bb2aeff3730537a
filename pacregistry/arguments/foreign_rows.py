"""Rows and columns that do not belong to a matrix of predictors by examples.

A column of labels would pass for the best predictor, and a repeated example would inflate n. These checks
are for files and DataFrames alike, which differ in how the user waives one.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from pacregistry.arguments.frames import Frame
from pacregistry.arguments.quantities import PREDICTOR, QUANTITIES, letters
from pacregistry.errors import PacRegistryError
from pacregistry.hints import Mask

_PART = "(train|training|test|val|valid|validation|holdout|heldout|oob|bag|inbag)"
SPLIT = re.compile(
    rf"(is|in)?{_PART}(mask|flag|set|split|idx|index|indices|ids)?|prior(mask|idx|indices)"
    r"|(cv|k)?folds?|splits?|subset|partition|groups?|mask|sampleweights?|epoch|step|seed"
)
"""The names of what sorts the examples, and so may say which of them count."""
_NO_PART = re.compile(
    f"{SPLIT.pattern}|{QUANTITIES['label'].names}|{QUANTITIES['label'].doubtful}"
    "|(log)?((prior|posterior)(weights?)?|weights?)|rho|risk|mean|total|index|id"
)
_SUMMARY = re.compile(
    "(grand|sub)?totals?|sum|mean|average|avg|median|(min|max)(imum)?|var(iance)?|s[de]m?|std"
    "|(st|std|standard)(dev|deviation|err|error)"
)
_NUMBERED_PREDICTOR = re.compile(rf"{PREDICTOR}\d+")
_EXAMPLE = re.compile("(example|image|instance)(id|idx|index|name)?")
# A voter that would be expected to err this often makes no error with a chance of about exp(-10).
_MANY_ERRORS = 10


class Stray(NamedTuple):
    """A row or a column, and the end of a sentence that starts with its name."""

    name: object
    why: str


def is_summary(name: object) -> bool:
    """Whether it is a name for a row or a column that sums up the others."""
    return bool(_SUMMARY.fullmatch(letters(name)))


def strays_by_name(
    names: Iterable[Any], role: str, also: Callable[[Any], object] = lambda name: False
) -> Iterator[Stray]:
    """The names of something else than `role`, such as "an example". `also` marks more of them."""
    for name in dict.fromkeys(names):
        if _NO_PART.fullmatch(letters(name)) or also(name):
            yield Stray(name, f"would be read as {role}, though its name says otherwise")


def repeated_examples(names: Sequence[object]) -> Iterator[Stray]:
    """One name for all the examples, such as "error", says nothing about which is which."""
    counts = Counter(names)
    if 1 < len(counts) < len(names):
        [(name, count)] = counts.most_common(1)
        yield Stray(name, f"names {count:,} examples, and each would count towards n")


def copies_of_labels(names: Sequence[object], wrong: Mask, scored: Mask | None) -> Iterator[Stray]:
    """From the matrices that say where each voter errs, and where it is scored."""
    errors, counts = wrong.sum(axis=1), wrong.shape[1] if scored is None else scored.sum(axis=1)
    expected = np.median(errors / np.maximum(counts, 1)) * counts
    for position in np.flatnonzero((errors == 0) & (expected >= _MANY_ERRORS)).tolist():
        yield Stray(names[position], "never errs, though the other voters do, so it may copy the labels")


def seems_transposed(row_heading: object, columns: Iterable[object]) -> bool:
    """Whether the names say that a row is an example and a column is a predictor."""
    return bool(_EXAMPLE.fullmatch(letters(row_heading))) or all(
        _NUMBERED_PREDICTOR.fullmatch(letters(name)) for name in columns
    )


def refuse_in_frame(matrix: str, strays: Iterable[Stray]) -> None:
    for name, why in strays:
        raise PacRegistryError(
            f"{name!r} in {matrix} {why}. The result could be too low, so drop it. If the table is right as "
            f"it is, pass numpy.asarray({matrix})."
        )


def require_plain_matrix(matrix: str, frame: Frame | None) -> None:
    """Refuse a DataFrame that holds more than the matrix, or that lies the other way."""
    if frame is None:
        return
    refuse_in_frame(
        matrix, strays_by_name([] if frame.index is None else frame.index.tolist(), "a predictor", is_summary)
    )
    refuse_in_frame(matrix, strays_by_name(frame.names, "an example", is_summary))
    refuse_in_frame(matrix, repeated_examples(frame.names))
    if seems_transposed(getattr(frame.index, "name", None), frame.names):
        raise PacRegistryError(
            f"Going by its names, {matrix} has a row for each example and a column for each predictor. "
            f"Transpose it. If it is right as it is, pass numpy.asarray({matrix})."
        )
