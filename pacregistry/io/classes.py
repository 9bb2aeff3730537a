"""Cells as classes: numbers if every label is one, and otherwise text."""

import math

import numpy as np

from pacregistry.hints import Mask
from pacregistry.io import numbers
from pacregistry.io.columns import Columns
from pacregistry.io.sheet import Cells, objects
from pacregistry.io.values import Values

_TRUTHS = {"true": 1.0, "false": 0.0}
# Beside labels that are text, these are classes, as in "None" and "Mild". Elsewhere they mark a gap.
_MAY_BE_CLASSES = ("none", "-")


def _texts(cells: Cells) -> list[str]:
    return ["" if cell is None else str(cell) for cell in cells.tolist()]


def _gaps(texts: list[str]) -> set[str]:
    return {text for text, gap in zip(texts, numbers.missing(objects(texts)), strict=True) if gap}


def _number(text: str) -> float:
    """NaN for text that is no number."""
    try:
        return float(numbers.plain_texts([text])[0])
    except ValueError:
        return _TRUTHS.get(text.strip().lower(), math.nan)


class Classes:
    """The classes in a column of `labels`, and predictions read in the same way."""

    def __init__(self, columns: Columns, name: str) -> None:
        spellings = list(set(_texts(columns.sheet.columns[name])))
        gaps = _gaps(spellings)
        values = {text.strip(): _number(text) for text in spellings if text not in gaps}
        found = [value for value in values.values() if not math.isnan(value)]
        # Codes such as 1.1 and 1.10 are two classes, which only their text tells apart.
        self._numeric = len(set(found)) == len(values)
        self._some_numbers, self._whole = bool(found), all(value.is_integer() for value in found)
        self._words = set() if self._numeric else {t for t in gaps if t.strip().lower() in _MAY_BE_CLASSES}
        self._example = min(values, default="")
        self.labels, blank = self.read(columns, name)
        if blank.any():
            raise Values(columns).missing(int(np.argmax(blank)), name)

    def read(self, columns: Columns, name: str, scored: Mask | bool = True) -> tuple[Cells, Mask]:
        """A column's classes, and where it is blank. A cell that is not `scored` may hold anything."""
        cells = columns.sheet.columns[name]
        if self._numeric and cells.dtype != object:
            classes = cells.astype(float)
            blank, odd = np.isnan(classes), np.zeros(len(cells), dtype=bool)
        else:
            classes, blank, odd = self._from_text(cells)
        for row in np.flatnonzero(odd & scored)[:1].tolist():
            kind, wanted = ("text", "numbers") if self._numeric else ("a number", "text")
            reason = f"is {kind}, but the labels are {wanted}, such as {self._example!r}"
            raise Values(columns).unreadable(row, name, reason)
        if self._numeric and self._whole:
            for row in np.flatnonzero((classes != np.floor(classes)) & ~blank & scored)[:1].tolist():
                raise Values(columns).fault(row, name, "is no class, but a score or a probability")
        return classes, blank

    def _from_text(self, cells: Cells) -> tuple[Cells, Mask, Mask]:
        """The classes, the blanks, and the cells of another type. Each distinct text is looked at once."""
        texts = _texts(cells)
        codes = {text: code for code, text in enumerate(dict.fromkeys(texts))}
        gaps = _gaps(list(codes)) - self._words
        blank, values = np.array([text in gaps for text in codes]), np.array(list(map(_number, codes)))
        if self._numeric:
            classes, odd = values, np.isnan(values) & ~blank
        else:
            classes = objects([text.strip() for text in codes])
            formulas = np.array([text.startswith("=") for text in codes])
            odd = formulas | (~np.isnan(values) & (not self._some_numbers))
        which = np.fromiter(map(codes.__getitem__, texts), np.int64, len(texts))
        return classes[which], blank[which], odd[which]


def truths(columns: Columns, name: str) -> Mask:
    """A column of True and False, or of 1 and 0."""
    cells = columns.sheet.columns[name]
    if cells.dtype == object:
        texts = _texts(cells)
        values = {text: _number(text) for text in set(texts)}
        cells = np.fromiter(map(values.__getitem__, texts), float, len(texts))
    for row in np.flatnonzero((cells != 0) & (cells != 1))[:1].tolist():
        raise Values(columns).fault(row, name, "must be 1 or True, where the voter may be scored, or else 0")
    return np.asarray(cells == 1)
