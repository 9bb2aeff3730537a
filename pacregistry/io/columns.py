"""Looks up a sheet's columns, records which were read, and words errors about them."""

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pacregistry.errors import PacRegistryError, did_you_mean, short_list
from pacregistry.hints import Mask
from pacregistry.io.headings import quantity_of, settings_in
from pacregistry.io.options import FileOptions
from pacregistry.io.sheet import Sheet

_MAX_IN_ERROR = 150  # Real logs have about a hundred columns, and an error lists them all.
_MAX_IN_NOTE = 20  # A note under a table should take only a line or two.


class ColumnMatch(NamedTuple):
    """The column `name` holds the quantity `key`."""

    key: str
    name: str


class Columns:
    """A sheet, and what has been done with each of its columns.

    Attributes:
        flagged: The column that a flag names, by the quantity's key.
        ignored: The columns and settings that the user excluded.
        used: A phrase for the notes, for each column that was read. The one under "" is about the table.
    """

    def __init__(self, sheet: Sheet, options: FileOptions) -> None:
        self.sheet, self.options = sheet, options
        self.flagged = {key: self.resolve(name) for key, name in options.columns.items()}
        settings = self.settings if options.ignored else {}
        self.ignored = {name if name in settings else self.resolve(name) for name in options.ignored}
        self.used: dict[str, str] = {}

    @cached_property
    def meanings(self) -> dict[str, str]:
        """The key of the wanted quantity that each column's name refers to, if there is one."""
        keys = ((name, quantity_of(self.sheet.heading(name))) for name in self.sheet.columns)
        return {name: key for name, key in keys if key and key in self.options.wanted}

    @property
    def settings(self) -> dict[str, str]:
        """The settings in comments, titles and other sheets, and in a column of dicts or of printed dicts."""
        firsts = (cells[0] for cells in self.sheet.columns.values() if isinstance(cells[0], dict | str))
        return settings_in([*self.sheet.other_text, *(text for text in map(str, firsts) if text[:1] == "{")])

    def resolve(self, name: str) -> str:
        """The column that a flag refers to: by its name, ignoring case, or by its position from 1."""
        names = list(self.sheet.columns)
        matches = [name] if name in names else [c for c in names if c.lower() == name.lower().strip()]
        if len(matches) == 1:
            return matches[0]
        if name.isdecimal() and len(name) < 10 and 1 <= int(name) <= len(names):
            return names[int(name) - 1]
        listing = short_list(map(repr, names), _MAX_IN_ERROR)
        hint = did_you_mean(name, names[:1000])
        raise self.error(f"there is no column {name!r}.{hint} The columns are {listing}")

    def unread(self, names: Iterable[str] | None = None) -> list[str]:
        """The `names`, by default all the columns, that are not flagged, ignored or already read."""
        taken = {*self.flagged.values(), *self.ignored, *self.used}
        return [name for name in (self.sheet.columns if names is None else names) if name not in taken]

    def named_like(self, *keys: str) -> list[ColumnMatch]:
        """The unread columns whose names refer to these quantities, in the order of the keys."""
        names = self.unread(self.meanings)
        return [ColumnMatch(key, name) for key in keys for name in names if self.meanings[name] == key]

    def describe(self, names: Iterable[str]) -> str:
        """A list of columns for an error message, each with its first value."""
        firsts = {n: next(filter(None, map(_cell_text, self.sheet.columns[n])), "empty") for n in names}
        return short_list((f"{name!r} = {first}" for name, first in firsts.items()), _MAX_IN_ERROR)

    def error(self, text: str) -> PacRegistryError:
        return PacRegistryError(f"{self.sheet.source}: {text}.")

    def cell_error(self, index: int, name: str, text: str) -> PacRegistryError:
        """The error "file, row, column: <cell> <text>". No full stop follows `--decimal ,`."""
        where = f"{self.sheet.source}, row {self.sheet.row_label(index)}, column {name!r}"
        cell = _cell_text(self.sheet.columns[name][index]) or "the value"
        return PacRegistryError(f"{where}: {cell} {text}{'' if text.endswith(',') else '.'}")

    def refuse(self, bad: Mask, name: str, text: str) -> None:
        """Raise `cell_error` for the first row of the column `name` in which `bad` is True, if any."""
        if bad.any():
            raise self.cell_error(int(np.argmax(bad)), name, text)

    def usage_notes(self, given: Iterable[str] = ()) -> list[str]:
        """Notes that list the columns that were read, the inputs `given` by flags, and what was not read."""
        phrases = filter(None, [*self.used.values(), *given])
        notes = [f"Read {len(self.sheet)} row(s): {'; '.join(phrases)}.", *self.sheet.notes]
        unread = [repr(name) for name in self.sheet.output_columns if name not in self.used]
        unread += [f"{name} = {value} outside the columns" for name, value in self.settings.items()]
        return notes + ([f"Not read as an input: {short_list(unread, _MAX_IN_NOTE)}."] if unread else [])


def _cell_text(cell: object) -> str:
    return "" if cell is None or str(cell) == "nan" else f"{cell!s:.40}".strip()
