"""The user's options for reading a file."""

import codecs
import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from pacregistry.arguments.quantities import QUANTITIES
from pacregistry.errors import PacRegistryError, did_you_mean, option, short_list
from pacregistry.io.headings import quantity_of

_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


@dataclass(frozen=True)
class FileOptions:
    """How to read a file. An option that is None is inferred, and an ambiguous file is then an error.

    Attributes:
        columns: The name of the column that holds a quantity, by the quantity's key.
        ignored: Columns that must not be read, whatever their names.
        kept: Columns that belong to a matrix, even if they look like other data.
        scale: What to multiply a quantity's column by, by the quantity's key.
        missing: What a missing prediction means: "in-bag" or "abstained".
        wanted: The keys of the quantities that the command reads.
    """

    columns: Mapping[str, str] = field(default_factory=dict)
    ignored: Sequence[str] = ()
    kept: Sequence[str] = ()
    scale: Mapping[str, float] = field(default_factory=dict)
    header: bool | None = None
    percent: bool | None = None
    decimal: str | None = None
    delimiter: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    transpose: bool = False
    skip_incomplete: bool = False
    missing: str | None = None
    wanted: Collection[str] = ()

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise PacRegistryError(f"{option('decimal', self.decimal)} must be . or ,")
        if self.delimiter is not None and (len(self.delimiter) != 1 or self.delimiter in '"\r\n'):
            raise PacRegistryError(
                f"{option('delimiter', self.delimiter)} must be one character, or the word tab or space."
            )
        try:
            "".encode(codecs.lookup(self.encoding or "utf-8").name)
        except (LookupError, ValueError):
            raise PacRegistryError(
                f"{option('encoding', self.encoding)} is not known. Name one such as utf-8, utf-16 or cp1252."
            ) from None
        for key, factor in self.scale.items():
            if key not in QUANTITIES or not 0 < factor < math.inf:
                hint = "" if key in QUANTITIES else did_you_mean(key, QUANTITIES)
                raise PacRegistryError(
                    f"{option('scale', {key: factor})} must give an input's name and a positive factor.{hint}"
                )

    @classmethod
    def of(cls, keywords: Mapping[str, Any]) -> "FileOptions":
        """From the flags of a command, or the keywords of `certify_table`."""
        given = {name: value for name, value in keywords.items() if value is not None}
        ignored = given.pop("ignore_column", ())
        columns = {key: str(given.pop(f"{key}_column")) for key in QUANTITIES if f"{key}_column" in given}
        if "delimiter" in given:
            given["delimiter"] = _DELIMITER_NAMES.get(given["delimiter"], given["delimiter"])
        return cls(columns, [ignored] if isinstance(ignored, str) else list(ignored), **given)

    def for_companion(self, columns: Mapping[str, str]) -> "FileOptions":
        """The options for a file of weights or labels, which inherits only the decimal mark and encoding."""
        return FileOptions(columns, decimal=self.decimal, encoding=self.encoding)

    @cached_property
    def _flagged(self) -> dict[str, str]:
        # A number in a flag is a column's position, so a cell with that number is not a column name.
        return {name.lower(): key for key, name in self.columns.items() if not name.isdigit()}

    def quantities_among(self, names: Iterable[object]) -> set[str]:
        """The keys of the wanted quantities that these names refer to, by a flag or by their usual names."""
        keys = {self._flagged.get(n.strip().lower()) or quantity_of(n) for n in names if isinstance(n, str)}
        return {key for key in self.wanted if key in keys}

    def has_risk(self, names: Iterable[object]) -> bool:
        return not self.quantities_among(names).isdisjoint({"risk", "accuracy"})

    def choose_sheet(self, source: str, names: Sequence[str], with_data: Sequence[str]) -> str:
        """The workbook sheet or JSON key that holds the table: the one given, or the only one with data."""
        if self.sheet in names or (self.sheet is None and len(with_data) == 1):
            return self.sheet or with_data[0]
        flags = short_list(option("sheet", name) for name in (with_data if self.sheet is None else names))
        problem = "data in more than one place" if self.sheet is None else f"no sheet or key {self.sheet!r}"
        raise PacRegistryError(f"{source} has {problem}. Choose one of {flags}.")
