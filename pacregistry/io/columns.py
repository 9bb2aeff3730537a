"""Finding the column that holds each quantity, and accounting for the columns that are left."""

import itertools
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pacregistry.errors import PacRegistryError, suggestion, warn
from pacregistry.io import numbers
from pacregistry.io.asides import settings_in
from pacregistry.io.names import STATISTIC, SUMMARY, is_unit, meaning, resemblance
from pacregistry.io.options import FileOptions
from pacregistry.io.quantities import QUANTITIES, flag_of
from pacregistry.io.reader import Data, read_sheet
from pacregistry.io.sheet import Sheet, objects, some

_LISTED = 60  # Real logs have up to 50 columns, and a message lists them all.
_CLOSING_ROWS = 4  # Such as a total, a mean, a median and a deviation.
_LABEL_COLUMNS = 10  # A row's label is its first cell that is not empty, among so many.
_ABOVE_ONE = r"(?!1(\.0+)?$)[1-9]\d*(,\d{3})*(\.0+)?|\d+(\.\d+)?[eE]\+?\d+"  # A count, as text.


def _stands_for_a_number(cell: object) -> bool:
    """A formula, or a count such as 150k."""
    return str(cell).startswith("=") or bool(numbers.ABBREVIATED.fullmatch(str(cell)))


class Found(NamedTuple):
    """The column `name` holds the quantity `key`."""

    key: str
    name: str


class Columns:
    """A sheet, with a record of what was read from it.

    Attributes:
        used: For each column that was read, how.
        settled: Columns that were not read, and need no more mention.
    """

    def __init__(self, sheet: Sheet, options: FileOptions) -> None:
        self.sheet, self.options = sheet, options
        self.used: dict[str, str] = {}
        self.flagged = {key: self._by_name(name) for key, name in options.columns.items()}
        self.settled = {name if name in self.asides else self._by_name(name) for name in options.ignored}

    @classmethod
    def of(cls, data: Data, options: FileOptions) -> "Columns":
        return cls(read_sheet(data, options), options)

    @cached_property
    def asides(self) -> dict[str, str]:
        """Settings outside the columns, or inside a column of dicts or of their text, by name."""
        firsts = (cells[0] for cells in self.sheet.columns.values() if cells.dtype == object)
        packed = [str(cell) for cell in firsts if isinstance(cell, dict) or str(cell)[:1] == "{"]
        return settings_in([*self.sheet.asides, *packed])

    @property
    def listing(self) -> str:
        return f"Its columns are {some(map(repr, self.sheet.columns), _LISTED)}."

    def _by_name(self, name: str) -> str:
        names = list(self.sheet.columns)
        matches = [name] if name in names else [c for c in names if c.lower() == name.lower().strip()]
        if len(matches) == 1:
            return matches[0]
        if name.isdecimal() and len(name) < 10 and 1 <= int(name) <= len(names):
            return names[int(name) - 1]
        raise PacRegistryError(
            f"{self.sheet.source} has no column {name!r}.{suggestion(name, names[:1000])} {self.listing}"
        )

    @cached_property
    def _meanings(self) -> dict[str, str]:
        found = ((name, meaning(self.sheet.heading(name))) for name in self.sheet.columns)
        return {name: key for name, key in found if key}

    def _free(self, names: Iterable[str]) -> list[str]:
        flagged = set(self.flagged.values())
        return [n for n in names if n not in flagged and n not in self.used and n not in self.settled]

    def named_like(self, *keys: str) -> list[Found]:
        """The columns with a usual name for one of these quantities, that have no other use yet."""
        free = self._free(name for name, key in self._meanings.items() if key in keys)
        return [Found(self._meanings[name], name) for name in free]

    def resembling(self) -> list[Found]:
        """The columns with no use yet that hold numbers, and whose names suggest a quantity."""
        return [Found(self._resemblances[name], name) for name in self._free(self._resemblances)]

    @cached_property
    def _resemblances(self) -> dict[str, str]:
        found = ((name, resemblance(self.sheet.heading(name))) for name in self.sheet.columns)
        return {name: key for name, key in found if key and self.holds_numbers(name)}

    def holds_numbers(self, name: str) -> bool:
        cells = self.sheet.columns[name]
        filled = (cell for cell in cells if cell is not None and not (isinstance(cell, str) and not cell))
        first = next(filled, None)
        first = first[0] if isinstance(first, list) and first else first
        return numbers.looks_numeric(first) or _stands_for_a_number(first)

    def find(self, *keys: str) -> Found | None:
        """The one column that holds a quantity, in any of the forms that `keys` name."""
        found = [Found(key, self.flagged[key]) for key in keys if key in self.flagged]
        if len(found) > 1:
            raise PacRegistryError(f"Give only one of {' and '.join(QUANTITIES[k].flag for k, _ in found)}.")
        found = found or self.named_like(*keys)
        if not all(self._same(found[0], other) for other in found[1:]):
            raise PacRegistryError(
                f"{self.sheet.source} has {len(found)} columns that could give the {keys[0]}. Choose "
                f"with {self._offer(found)}. In the first row they are {self._firsts(found)}."
            )
        self.settled |= {name for _, name in found[1:]}
        return found[0] if found else None

    def _same(self, first: Found, second: Found) -> bool:
        """Whether two columns say the same thing, as when a log repeats a setting."""
        headings = [self.sheet.heading(name).rpartition(".")[2] for _, name in (first, second)]
        cells = [numbers.texts_of(self.sheet.columns[name].astype(object)) for _, name in (first, second)]
        return headings[0] == headings[1] and cells[0] == cells[1]

    @staticmethod
    def _offer(found: Sequence[Found]) -> str:
        return " or ".join(f"{QUANTITIES[key].flag} {name!r}" for key, name in found[:8])

    def _firsts(self, found: Sequence[Found]) -> str:
        return some(f"{self.sheet.columns[name][0]!s:.12}".strip() or "empty" for _, name in found)

    def missing(
        self, keys: Sequence[str], one_value: bool = True, also: Sequence[Sequence[str]] = ()
    ) -> PacRegistryError:
        """The error for a quantity with no column, and those `also` missing, with what may be meant."""
        flags = " or ".join(QUANTITIES[key].flag for key in keys)
        value = f", or give one value for all rows with {flag_of(keys[0])}" if one_value else ""
        # A code length stands in for a divergence.
        wanted = [*keys, "bits"] if "kl" in keys else keys
        near = [found for found in self.resembling() if found.key in wanted]
        offer = f" Did you mean {self._offer(near)}?" if near else ""
        for forms in also:
            near = [found for found in self.resembling() if found.key in forms]
            offer += f" It lacks {forms[0]} too ({self._offer(near) + '?' if near else flag_of(forms[0])})."
        if len(self.sheet) < 50 and self.options.known(next(iter(self.sheet.columns.values())).tolist()):
            offer += " If the names run down the first column, pass --transpose."
        return PacRegistryError(
            " ".join(
                [
                    f"{self.sheet.source} has no column for {keys[0]}. Name it with {flags}{value}.{offer}",
                    self.listing,
                    *self.sheet.notes,
                ]
            )
        )

    def _mind_summaries(self) -> None:
        """A row of statistics is no run. In a prior, a deviation would pass for the best predictor."""
        sheet, rows = self.sheet, range(len(self.sheet))
        named = [name for name in sheet.index_columns if sheet.columns[name].dtype == object]
        leading = {
            name: sheet.columns[name] for name in (*named, *itertools.islice(sheet.columns, _LABEL_COLUMNS))
        }
        if sheet.index is not None and sheet.index.dtype.kind == "O":
            leading = {"": objects(sheet.index.tolist())} | leading
        for index in sorted({*rows[:_CLOSING_ROWS], *rows[-2 * _CLOSING_ROWS :]}) if len(rows) > 1 else ():
            labels = ((name, str(cells[index]).strip()) for name, cells in leading.items())
            name, label = next((pair for pair in labels if pair[1]), ("", ""))
            if name in self.settled or not STATISTIC.fullmatch(label):
                continue
            keep = f"pass --ignore-column {name!r}" if name else "rename it"
            text = (
                f"{sheet.source}, row {sheet.row(index)} is labelled {label!r}, so it looks like a summary "
                f"of the others. Remove it, or if it is a run, {keep}."
            )
            if SUMMARY.fullmatch(label) and len(rows) > 2 and index in rows[-_CLOSING_ROWS:]:
                raise PacRegistryError(text)
            self.caution(text)

    def _refuse_units(self, needed: Collection[str]) -> None:
        """A first row of units must not be left out as incomplete, since the numbers are in those units."""
        firsts = objects([self.sheet.columns[name][0] for name in itertools.islice(needed, _LISTED)])
        texts = list(map(str, firsts[~numbers.missing(firsts)]))
        if len(self.sheet) > 1 and any(map(is_unit, texts)) and not any(map(numbers.looks_numeric, texts)):
            raise PacRegistryError(
                f"{self.sheet.source}, row {self.sheet.row(0)} seems to hold units: "
                f"{some(map(repr, texts))}. Move them into the header."
            )

    def keep_runs(self, needed: Collection[str]) -> None:
        """Refuse a closing summary, and with --skip-incomplete leave out rows that lack a needed value."""
        sheet = self.sheet
        self._mind_summaries()
        self._refuse_units(needed)
        if not self.options.skip_incomplete:
            return
        gaps = np.zeros(len(sheet), dtype=bool)
        for name in needed:
            gaps |= numbers.missing(sheet.columns[name])
        if gaps.all():
            raise PacRegistryError(f"{sheet.source} has no row with all of {some(map(repr, needed))}.")
        if gaps.any():
            rows = some(map(sheet.row, np.flatnonzero(gaps).tolist()), 30)
            note = (
                f"Left out {gaps.sum():,} incomplete row(s): {rows}. They count for nothing in a prior's "
                "weights or a split of delta, which is right only if the data did not decide which they are."
            )
            self.sheet = replace(sheet.only(~gaps), notes=[*sheet.notes, note])

    def refuse_resembling(self, key: str, why: str, remedy: str) -> None:
        """Stop at a count that seems to be this quantity, since leaving it out would lower a certificate."""
        for _, name in (found for found in self.resembling() if found.key == key):
            values = numbers.parse(self.sheet.columns[name], numbers.as_thousands, lenient=True).values
            unread = _stands_for_a_number(self.sheet.columns[name][0])
            if unread or np.any((values > 1) & (values == values.round())):
                raise PacRegistryError(
                    f"{self.sheet.source}: {name!r} seems to be {why}. {remedy.format(name=repr(name))}, or "
                    f"if it is something else, pass --ignore-column {name!r}."
                )
        for name, number in self.asides.items():
            if resemblance(name) == key and name not in self.settled and re.fullmatch(_ABOVE_ONE, number):
                remedy = remedy.replace("-column {name}", f" {number}")
                raise PacRegistryError(
                    f"{self.sheet.source} says {name} = {number} outside its columns, which seems to be "
                    f"{why}. {remedy}, or if it is something else, pass --ignore-column {name!r}."
                )

    def caution(self, text: str) -> None:
        """A note that is a warning too, so that it is seen whatever the format."""
        if text not in self.sheet.notes:
            warn(text)
            self.sheet.notes.append(text)

    def notes(self, *more: str) -> list[str]:
        """What was read, with `more` about it, and what looks like an input but was not."""
        notes = [
            f"Read {len(self.sheet)} row(s): {'; '.join([*self.used.values(), *more])}.",
            *self.sheet.notes,
        ]
        if unused := [repr(name) for _, name in self.resembling()]:
            notes.append(f"Not used, though named like an input: {some(unused, 20)}.")
        if asides := [f"{name} = {value}" for name, value in self.asides.items() if name not in self.settled]:
            notes.append(f"Not used, since it is outside the columns: {some(asides, 20)}.")
        return notes
