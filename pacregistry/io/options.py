"""What a user has said about a file."""

import codecs
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypedDict

from pacregistry.errors import PacRegistryError, suggestion
from pacregistry.io.names import meaning
from pacregistry.io.quantities import QUANTITIES

_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


class FileKeywords(TypedDict, total=False):
    """The flags of `pacregistry certify` that say how to read its file, as keywords."""

    risk_column: str | None
    accuracy_column: str | None
    kl_column: str | None
    kl_over_n_column: str | None
    renyi_column: str | None
    divergence_column: str | None
    bits_column: str | None
    n_column: str | None
    delta_column: str | None
    mc_samples_column: str | None
    mc_delta_column: str | None
    choices_column: str | None
    test_risk_column: str | None
    test_accuracy_column: str | None
    test_n_column: str | None
    ignore_column: str | Sequence[str] | None
    scale: Mapping[str, float] | None
    header: bool | None
    percent: bool | None
    decimal: str | None
    delimiter: str | None
    encoding: str | None
    sheet: str | None
    transpose: bool
    skip_incomplete: bool


@dataclass(frozen=True)
class ListShape:
    """What is known of a list beforehand: how long it may be, and the names that would head it."""

    lengths: Sequence[int]
    is_heading: Callable[[str], bool]


@dataclass(frozen=True)
class FileOptions:
    """None leaves a question to the reader, which answers it only if the file is unambiguous.

    Attributes:
        columns: The name of the column that holds a quantity, by the quantity's key.
        ignored: Columns that are no input, whatever they are called.
        scale: What to multiply a quantity's column by, by the quantity's key.
        holds_classes: The cells are classes, so one that reads "n" or "error" is no sign of a header.
        list_shape: Tells a title from the first rows of a list, which is read as if it had no header.
    """

    columns: Mapping[str, str] = field(default_factory=dict)
    ignored: Sequence[str] = ()
    scale: Mapping[str, float] = field(default_factory=dict)
    header: bool | None = None
    percent: bool | None = None
    decimal: str | None = None
    delimiter: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    transpose: bool = False
    skip_incomplete: bool = False
    holds_classes: bool = False
    list_shape: ListShape | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise PacRegistryError(f"--decimal {self.decimal} must be . or ,")
        if self.delimiter is not None and (len(self.delimiter) != 1 or self.delimiter in '"\r\n'):
            raise PacRegistryError(f"--delimiter {self.delimiter!r} must be one character, tab or space.")
        try:
            "".encode(codecs.lookup(self.encoding or "utf-8").name)
        except (LookupError, ValueError):
            raise PacRegistryError(
                f"--encoding {self.encoding!r} is not known. Name one such as utf-8, utf-16 or cp1252."
            ) from None
        for key, factor in self.scale.items():
            if key not in QUANTITIES:
                raise PacRegistryError(f"--scale {key}: there is no such input.{suggestion(key, QUANTITIES)}")
            if not 0 < factor < math.inf:
                raise PacRegistryError(f"--scale {key}={factor} must be a positive number.")

    @classmethod
    def of(cls, keywords: Mapping[str, Any]) -> "FileOptions":
        """From flags or keywords, named as in `FileKeywords`."""
        given = {name: value for name, value in keywords.items() if value is not None}
        ignored = given.pop("ignore_column", ())
        columns = {key: str(given.pop(f"{key}_column")) for key in QUANTITIES if f"{key}_column" in given}
        for name in given.keys() - FileKeywords.__annotations__.keys():
            raise TypeError(f"{name!r} is no keyword here.{suggestion(name, FileKeywords.__annotations__)}")
        if "delimiter" in given:
            given["delimiter"] = _DELIMITER_NAMES.get(given["delimiter"], given["delimiter"])
        return cls(columns, [ignored] if isinstance(ignored, str) else list(ignored), **given)

    @cached_property
    def _keys(self) -> dict[str, str]:
        # A number is a position, so a cell that holds it is no sign of a header.
        return {name.lower(): key for key, name in self.columns.items() if not name.isdigit()}

    def key_of(self, name: object) -> str | None:
        """The quantity that a column of this name holds, by a flag or by custom."""
        return (self._keys.get(name.strip().lower()) or meaning(name)) if isinstance(name, str) else None

    def known(self, names: Sequence[object]) -> int:
        """How many of these cells are names of quantities."""
        return sum(self.key_of(name) is not None for name in names)
