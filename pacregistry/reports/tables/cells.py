"""The text of a table, as opposed to its full-precision data: single cells, and the page that holds them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

from pacregistry.pickling import stored
from pacregistry.reports.tables import escaping, exports, rounding


@stored
@dataclass(frozen=True)
class Cell:
    """The displayed text of one value.

    Attributes:
        text: Plain text.
        math: LaTeX for the same text, if it is a formula.
        best: Whether to mark the value as the tightest.
        verbatim: Whether the text is a user's own, and so must not be typeset as a number.
    """

    text: str
    math: str = ""
    best: bool = False
    verbatim: bool = False

    def with_digits(self, digits: int) -> "Cell":
        """The cell with its number, if it holds one, rounded again in the same direction."""
        if isinstance(self.text, rounding.RoundedNumber):
            return replace(self, text=self.text.with_digits(digits))
        return self


Formatter: TypeAlias = Callable[..., "str | Cell"]


@dataclass(frozen=True)
class Page:
    """What is displayed of a `Table`, whose fields it shares. Each column starts with its heading."""

    title: str
    columns: list[list[Cell]]
    notes: list[str]
    footnote: str = ""
    spare: Sequence[str] = ()


def as_cell(value: object) -> Cell:
    """None gives an empty cell."""
    if isinstance(value, Cell):
        return value
    return Cell(value if isinstance(value, str) else "" if value is None else str(value))


@stored
def input_cell(value: object) -> Cell:
    """A user's value as it was given. A number is shortened only if fewer digits are asked for."""
    text = rounding.in_full(value) if isinstance(value, float) else exports.as_text(value)
    # Text without a decimal point, such as 007 or 12e3, is a name.
    if isinstance(value, float) or ("." in text and escaping.NUMBER.fullmatch(text)):
        text = rounding.as_written(float(text), text)
    return Cell(text, verbatim=isinstance(value, str))
