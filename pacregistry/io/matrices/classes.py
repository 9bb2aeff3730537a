"""Parses true and predicted classes: as numbers if every label is a number, and otherwise as text."""

import unicodedata
from typing import Any

import numpy as np

from pacregistry.hints import Floats, Integers, Mask
from pacregistry.io import numbers
from pacregistry.io.sheet import Cells, clean_name, object_array
from pacregistry.io.values import UNCOMPUTED_FORMULA, NumericColumns

# Among text labels these are classes, as in "None" and "Mild". Otherwise they mark a missing value.
_MAY_BE_CLASSES = ("none", "-")


def _factorise(cells: Cells) -> tuple[Cells, Floats, Integers]:
    """The distinct texts, their values as numbers or NaN, and for each cell the index of its text."""
    listed = ["" if cell is None else str(cell) for cell in cells.tolist()]
    codes = {text: code for code, text in enumerate(dict.fromkeys(listed))}
    texts = object_array(list(map(clean_name, codes)))
    values = numbers.parse_column(texts, booleans=True).with_mark(".")
    return texts, values, np.fromiter(map(codes.__getitem__, listed), np.int64, len(listed))


class ClassCodes:
    """The true `labels`, from the column `name`. `read` parses predictions by the same rules."""

    def __init__(self, columns: NumericColumns, name: str) -> None:
        texts, values, _ = _factorise(columns.sheet.columns[name])
        numeric = values[~np.isnan(values)]
        # Codes such as 1.1 and 1.10 are two classes, which only their text tells apart.
        self._numeric = len(set(numeric)) == len(set(texts[~numbers.is_missing(texts)]))
        self._some_numbers, self._whole = bool(numeric.size), bool(np.all(numeric == np.floor(numeric)))
        self._words = [] if self._numeric else [text for text in texts if text.lower() in _MAY_BE_CLASSES]
        self.labels, missing = self.read(columns, name)
        columns.refuse_missing(missing, name)

    def read(self, columns: NumericColumns, name: str, scored: Mask | bool = True) -> tuple[Cells, Mask]:
        """A column's classes, and where they are missing. A cell that is not `scored` may hold anything."""

        def refuse(bad: Mask, reason: str) -> None:
            columns.refuse(bad & scored, name, reason)

        cells = columns.sheet.columns[name]
        if self._numeric and cells.dtype != object:
            classes, missing = cells.astype(float), np.isnan(cells)
        else:
            texts, values, which = _factorise(cells)
            gaps, is_number = numbers.is_missing(texts) & ~np.isin(texts, self._words), ~np.isnan(values)
            refuse(np.array([text.startswith("=") for text in texts])[which], UNCOMPUTED_FORMULA)
            if self._numeric:
                refuse((~is_number & ~gaps)[which], "is text, but the labels are numbers")
            elif not self._some_numbers:
                refuse(is_number[which], "is a number, but the labels are text")
            classes, missing = (values if self._numeric else texts)[which], gaps[which]
        if self._numeric and self._whole:
            refuse(classes > np.floor(classes), "is not a class. Give a class, not a score or probability")
        return classes, missing


def require_one_spelling(table: NumericColumns, predicted: set[Any], labels: set[Any]) -> None:
    """Refuse "Cat" next to "cat", unless both are labels and both are predicted. Short codes are exempt."""
    words = sorted(text for text in predicted | labels if isinstance(text, str) and len(text) > 2)
    first: dict[str, str] = {}
    for word in words:
        other = first.setdefault(unicodedata.normalize("NFKC", word).casefold().rstrip("."), word)
        if other != word and not {word, other} <= predicted & labels:
            raise table.error(f"{other!r} and {word!r} seem to be one class. Spell them alike, or rename one")
