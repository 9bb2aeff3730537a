"""Cells as classes: numbers if every label is one, and otherwise text."""

import unicodedata
from typing import Any

import numpy as np

from pacregistry.hints import Floats, Integers, Mask
from pacregistry.io import numbers
from pacregistry.io.sheet import Cells, clean_name, objects
from pacregistry.io.values import FORMULA, NumericColumns

# Beside labels that are text, these are classes, as in "None" and "Mild". Elsewhere they mark a gap.
_MAY_BE_CLASSES = ("none", "-")


def _spellings(cells: Cells) -> tuple[Cells, Floats, Integers]:
    """The distinct texts, their numbers, and which of them each cell has."""
    listed = ["" if cell is None else str(cell) for cell in cells.tolist()]
    codes = {text: code for code, text in enumerate(dict.fromkeys(listed))}
    texts = objects(list(map(clean_name, codes)))
    values = numbers.readings(texts, truths=True).preferring(".")
    return texts, values, np.fromiter(map(codes.__getitem__, listed), np.int64, len(listed))


class ClassCodes:
    """The classes in a column of `labels`, and predictions read in the same way."""

    def __init__(self, columns: NumericColumns, name: str) -> None:
        texts, values, _ = _spellings(columns.sheet.columns[name])
        found = values[~np.isnan(values)]
        # Codes such as 1.1 and 1.10 are two classes, which only their text tells apart.
        self._numeric = len(set(found)) == len(set(texts[~numbers.missing(texts)]))
        self._some_numbers, self._whole = bool(found.size), bool(np.all(found == np.floor(found)))
        self._words = [] if self._numeric else [text for text in texts if text.lower() in _MAY_BE_CLASSES]
        self.labels, blank = self.read(columns, name)
        columns.refuse_missing(blank, name)

    def read(self, columns: NumericColumns, name: str, scored: Mask | bool = True) -> tuple[Cells, Mask]:
        """A column's classes, and where it is blank. A cell that is not `scored` may hold anything."""
        cells = columns.sheet.columns[name]
        if self._numeric and cells.dtype != object:
            classes, blank = cells.astype(float), np.isnan(cells)
        else:
            texts, values, which = _spellings(cells)
            gaps, is_number = numbers.missing(texts) & ~np.isin(texts, self._words), ~np.isnan(values)
            columns.refuse(np.array([text.startswith("=") for text in texts])[which] & scored, name, FORMULA)
            if self._numeric:
                columns.refuse(
                    (~is_number & ~gaps)[which] & scored, name, "is text, but the labels are numbers"
                )
            elif not self._some_numbers:
                columns.refuse(is_number[which] & scored, name, "is a number, but the labels are text")
            classes, blank = (values if self._numeric else texts)[which], gaps[which]
        if self._numeric and self._whole:
            columns.refuse(
                (classes > np.floor(classes)) & scored, name, "is no class, but a score or a probability"
            )
        return classes, blank


def require_one_spelling(table: NumericColumns, predicted: set[Any], labels: set[Any]) -> None:
    """A "Cat" that only votes or only labels have is a slip for "cat". Short codes such as "Aa" are not."""
    words = sorted(text for text in predicted | labels if isinstance(text, str) and len(text) > 2)
    first: dict[str, str] = {}
    for word in words:
        other = first.setdefault(unicodedata.normalize("NFKC", word).casefold().rstrip("."), word)
        if other != word and not {word, other} <= predicted & labels:
            raise table.error(f"{other!r} and {word!r} seem to be one class. Spell them alike, or rename one")
