"""A sheet's columns by name, and the account of which were read and which were not."""

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pacregistry.errors import PacRegistryError, some, suggestion
from pacregistry.hints import Mask
from pacregistry.io.headings import meaning, settings_in
from pacregistry.io.options import FileOptions
from pacregistry.io.sheet import Sheet

_LISTED = 150  # Real logs have about a hundred columns, and an error lists them all.
_NOTED = 20  # A note under a table lists only a line or two of them.


class ColumnMatch(NamedTuple):
    """The column `name` holds the quantity `key`."""

    key: str
    name: str


class Columns:
    """A sheet, with the column that is `flagged` for each quantity.

    `used` has a phrase for each column that was read, and under "" one about the whole table.
    """

    def __init__(self, sheet: Sheet, options: FileOptions) -> None:
        self.sheet, self.options = sheet, options
        self.flagged = {key: self.named(name) for key, name in options.columns.items()}
        outside = self.outside if options.ignored else {}
        self.ignored = {name if name in outside else self.named(name) for name in options.ignored}
        self.used: dict[str, str] = {}

    @cached_property
    def meanings(self) -> dict[str, str]:
        """The key of each column that has the name of a wanted quantity."""
        keys = ((name, meaning(self.sheet.heading(name))) for name in self.sheet.columns)
        return {name: key for name, key in keys if key and key in self.options.wanted}

    @property
    def outside(self) -> dict[str, str]:
        """The settings that stand outside the columns, or inside a column of dicts or of their text."""
        firsts = (cells[0] for cells in self.sheet.columns.values() if isinstance(cells[0], dict | str))
        return settings_in([*self.sheet.outside, *(text for text in map(str, firsts) if text[:1] == "{")])

    def named(self, name: str) -> str:
        """The column that a user means by a name, in any case, or by a position."""
        names = list(self.sheet.columns)
        matches = [name] if name in names else [c for c in names if c.lower() == name.lower().strip()]
        if len(matches) == 1:
            return matches[0]
        if name.isdecimal() and len(name) < 10 and 1 <= int(name) <= len(names):
            return names[int(name) - 1]
        listing = some(map(repr, names), _LISTED)
        raise self.error(f"no column is {name!r}.{suggestion(name, names[:1000])} Its columns are {listing}")

    def unread(self, names: Iterable[str] | None = None) -> list[str]:
        """Those of the names, or of all the columns, that have no use yet."""
        taken = {*self.flagged.values(), *self.ignored, *self.used}
        return [name for name in (self.sheet.columns if names is None else names) if name not in taken]

    def named_like(self, *keys: str) -> list[ColumnMatch]:
        """The unread columns that have a name of one of these quantities, in the order of the keys."""
        names = self.unread(self.meanings)
        return [ColumnMatch(key, name) for key in keys for name in names if self.meanings[name] == key]

    def with_values(self, names: Iterable[str]) -> str:
        """Columns for the user to choose from, each with its first value."""
        firsts = {name: next(filter(None, map(_shown, self.sheet.columns[name])), "empty") for name in names}
        return some((f"{name!r} = {first}" for name, first in firsts.items()), _LISTED)

    def error(self, text: str) -> PacRegistryError:
        return PacRegistryError(f"{self.sheet.source}: {text}.")

    def fault(self, index: int, name: str, text: str) -> PacRegistryError:
        """The error for one cell, which `text` goes on about."""
        cell, end = _shown(self.sheet.columns[name][index]) or "the value", "" if text.endswith(",") else "."
        return PacRegistryError(
            f"{self.sheet.source}, row {self.sheet.row(index)}, column {name!r}: {cell} {text}{end}"
        )

    def refuse(self, bad: Mask, name: str, text: str) -> None:
        if bad.any():
            raise self.fault(int(np.argmax(bad)), name, text)

    def account(self, given: Iterable[str] = ()) -> list[str]:
        """Notes on what was read or `given`, and on what was not read."""
        phrases = filter(None, [*self.used.values(), *given])
        notes = [f"Read {len(self.sheet)} row(s): {'; '.join(phrases)}.", *self.sheet.notes]
        unread = [repr(name) for name in self.sheet.shown if name not in self.used]
        unread += [f"{name} = {value} outside the columns" for name, value in self.outside.items()]
        return notes + ([f"Not read as an input: {some(unread, _NOTED)}."] if unread else [])


def _shown(cell: object) -> str:
    return "" if cell is None or str(cell) == "nan" else f"{cell!s:.40}".strip()
