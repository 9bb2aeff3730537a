"""Cells to numbers: tensors printed as text, percentages, decimal commas and thousands."""

import math
import re
from decimal import Decimal, InvalidOperation
from typing import Any

from pacregistry.errors import PacRegistryError

_WRAPPERS = re.compile(
    r"(?:tensor|tf\.Tensor|(?:Device)?[Aa]rray|(?:np|numpy)\.(?:float|int)\d+)\(\s*\[*([^,\[\]()]+)\]*\s*(?:,\s*\w+=.*)?\)"
    r"|\[+([^,\[\]]+)\]+|=\"(.*)\"|'(.*)"
)
_TYPOGRAPHY = str.maketrans(
    {"\u2212": "-", "\u00a0": " ", "\u202f": " ", "\u2009": " ", "\u2019": "'", "\u200b": None}
)
_PLAIN = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,4})?|\+?inf(inity)?", re.IGNORECASE)
_EITHER_WAY = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_MISSING = {"", "na", "n/a", "nan", "null", "none", "-", "--", "?", "#n/a", "<na>"}
_LONGEST = 400


def bare(cell: str) -> tuple[str, bool]:
    """The number inside a cell's wrapping, and whether it had a percent sign."""
    text = cell.translate(_TYPOGRAPHY).strip()
    if len(text) <= _LONGEST and (match := _WRAPPERS.fullmatch(text)):
        text = next(group for group in match.groups() if group is not None).strip()
    return text.removesuffix("%").strip(), text.endswith("%")


def _read_with(text: str, mark: str) -> Decimal | None:
    """The number, if the text is one when `mark` is the decimal mark."""
    other = "," if mark == "." else r"\."
    grouped = re.match(rf"[-+]?[1-9]\d{{0,2}}(?:([ '_]|{other})\d{{3}})+(?={re.escape(mark)}|$)", text)
    if grouped:
        text = grouped[0].replace(grouped[1], "") + text[grouped.end() :]
    if mark == ",":
        text = text.replace(",", ".") if "." not in text else ""
    try:
        return Decimal(text) if _PLAIN.fullmatch(text) else None
    except InvalidOperation:
        return None


def decimal_marks(cells: list[Any]) -> set[str]:
    """The decimal marks that some cell can only be read with."""
    marks = set()
    for cell in cells:
        if (
            isinstance(cell, str)
            and len(cell) <= _LONGEST
            and ("," in cell or ("." in cell and "." not in marks))
        ):
            fits = [mark for mark in ".," if _read_with(bare(cell)[0], mark) is not None]
            marks.update(fits if len(fits) == 1 else [])
    return marks


def number(cell: Any, marks: set[str], whole: bool) -> tuple[Decimal, bool]:
    """The exact number in a cell, and whether it had a percent sign. `marks` are those seen in the file."""
    if isinstance(cell, list) and len(cell) == 1:
        return number(cell[0], marks, whole)
    if isinstance(cell, int | float) and not isinstance(cell, bool) and cell == cell:
        return Decimal(repr(cell)), False
    text, percent = bare(cell) if isinstance(cell, str) else (str(cell), False)
    if text.lower() in _MISSING:
        raise PacRegistryError(
            f"the value is missing{f' ({cell!r})' if isinstance(cell, str) and text else ''}. Fill it in "
            "or remove the row"
        )
    readings = (
        {mark: _read_with(text, mark) for mark in ".,"}
        if isinstance(cell, str) and len(text) <= _LONGEST
        else {}
    )
    values = {mark: value for mark, value in readings.items() if value is not None}
    if not values:
        raise PacRegistryError(f"{cell!r:.60} is not a number")
    if not _EITHER_WAY.fullmatch(text):
        return values.popitem()[1], percent
    if whole and "," in text and marks != {","}:
        return values["."], percent
    # With no sign of commas anywhere, 1.234 is an ordinary decimal. A count such as 30.000 is not.
    if len(marks) == 1 or (not marks and "." in text and not whole):
        return values[next(iter(marks), ".")], percent
    raise PacRegistryError(
        f"{text} could be {values['.']} or {values[',']}. Settle it with --decimal . or --decimal ,"
    )


def as_float(value: Decimal) -> float:
    result = float(value)
    if math.isinf(result) and value.is_finite():
        raise PacRegistryError(f"{value:.3e} is too large")
    return result
