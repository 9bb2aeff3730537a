"""Finds the rows and columns of a loss or prediction matrix that are neither a predictor nor an example.

A column of labels would be taken for the best predictor, and a repeated example would inflate n. Files and
DataFrames get the same checks, and differ only in how the user overrides one.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from pacregistry.arguments.frames import Frame
from pacregistry.arguments.quantities import PREDICTOR, QUANTITIES, alphanumerics
from pacregistry.errors import PacRegistryError
from pacregistry.hints import Mask

_SUBSET = "(train|training|test|val|valid|validation|holdout|heldout|oob|bag|inbag)"
SPLIT = re.compile(
    rf"(is|in)?{_SUBSET}(mask|flag|set|split|idx|index|indices|ids)?|prior(mask|idx|indices)"
    r"|(cv|k)?folds?|splits?|subset|partition|groups?|mask|sampleweights?|epoch|step|seed"
)
"""Names of columns that divide the examples into subsets, and so may say which examples count."""
_OTHER_DATA = re.compile(
    f"{SPLIT.pattern}|{QUANTITIES['label'].names}|{QUANTITIES['label'].related}"
    "|(log)?((prior|posterior)(weights?)?|weights?)|rho|risk|mean|total|index|id"
)
_SUMMARY = re.compile(
    "(grand|sub)?totals?|sum|mean|average|avg|median|(min|max)(imum)?|var(iance)?|s[de]m?|std"
    "|(st|std|standard)(dev|deviation|err|error)"
)
_NUMBERED_PREDICTOR = re.compile(rf"{PREDICTOR}\d+")
_EXAMPLE = re.compile("(example|image|instance)(id|idx|index|name)?")
# A voter that is expected to make this many errors makes none with probability about exp(-10).
_MANY_ERRORS = 10


class Suspect(NamedTuple):
    """A row or a column that may not belong to the matrix. "<name> <reason>" is a sentence."""

    name: object
    reason: str


def is_summary(name: object) -> bool:
    """Whether this is the name of a summary statistic, such as "mean" or "total"."""
    return bool(_SUMMARY.fullmatch(alphanumerics(name)))


def suspects_by_name(
    names: Iterable[Any], role: str, also: Callable[[Any], object] = lambda name: False
) -> Iterator[Suspect]:
    """The names that do not fit `role`, such as "an example", and those for which `also` is true."""
    for name in dict.fromkeys(names):
        if _OTHER_DATA.fullmatch(alphanumerics(name)) or also(name):
            yield Suspect(name, f"would be read as {role}, but its name suggests other data")


def repeated_examples(names: Sequence[object]) -> Iterator[Suspect]:
    """The most frequent name, if it repeats. One name for all the examples, such as "error", is allowed."""
    counts = Counter(names)
    if 1 < len(counts) < len(names):
        [(name, count)] = counts.most_common(1)
        yield Suspect(name, f"names {count:,} examples, and each would count towards n")


def copies_of_labels(names: Sequence[object], wrong: Mask, scored: Mask | None) -> Iterator[Suspect]:
    """The voters with no error, where the median error rate predicts many. A row is a voter."""
    errors, counts = wrong.sum(axis=1), wrong.shape[1] if scored is None else scored.sum(axis=1)
    expected = np.median(errors / np.maximum(counts, 1)) * counts
    for position in np.flatnonzero((errors == 0) & (expected >= _MANY_ERRORS)).tolist():
        yield Suspect(names[position], "never errs, unlike the other voters, so it may be the true labels")


def seems_transposed(row_heading: object, columns: Iterable[object]) -> bool:
    """Whether the names say that a row is an example and a column is a predictor."""
    are_predictors = (_NUMBERED_PREDICTOR.fullmatch(alphanumerics(name)) for name in columns)
    return bool(_EXAMPLE.fullmatch(alphanumerics(row_heading))) or all(are_predictors)


def refuse_in_frame(matrix: str, suspects: Iterable[Suspect]) -> None:
    for name, reason in suspects:
        raise PacRegistryError(
            f"{name!r} in {matrix} {reason}. Using it could make the result too low, so drop it. If the "
            f"table is correct, pass numpy.asarray({matrix})."
        )


def require_no_suspects(matrix: str, frame: Frame | None) -> None:
    """Refuse a DataFrame that has a suspect row or column, or that seems to be transposed."""
    if frame is None:
        return
    rows = [] if frame.index is None else frame.index.tolist()
    refuse_in_frame(matrix, suspects_by_name(rows, "a predictor", is_summary))
    refuse_in_frame(matrix, suspects_by_name(frame.names, "an example", is_summary))
    refuse_in_frame(matrix, repeated_examples(frame.names))
    if seems_transposed(getattr(frame.index, "name", None), frame.names):
        raise PacRegistryError(
            f"Judging by its names, {matrix} has a row for each example and a column for each predictor. "
            f"Transpose it. If it is correct, pass numpy.asarray({matrix})."
        )
