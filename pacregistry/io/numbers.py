"""Cells to numbers: tensors printed as text, percentages, decimal commas and thousands.

A column's text is joined into lines, and each rule is one pass over all of it.
"""

import contextlib
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from pacregistry.hints import Floats, Mask
from pacregistry.io.sheet import Cells, objects

_WRAPPED = re.compile(
    r"^(?:(?:tensor|tf\.Tensor|(?:Device)?[Aa]rray|(?:np|numpy)\.(?:float|int)\d+)"
    r"\( *\[*([^,\[\]()\n]+)\]* *(?:, *\w+=.*)?\)|\[+([^,\[\]\n]+)\]+|=\"(.*)\"|'(.*))$",
    re.MULTILINE,
)
_TYPOGRAPHY = {"\u2212": "-", "\u00a0": " ", "\u202f": " ", "\u2009": " ", "\u2019": "'", "\u200b": ""}
# The first group of digits does not start with 0, and one sign parts all the groups.
_GROUPED = re.compile(
    r"^[-+]?[1-9]\d{0,2}(?:([ ',.])\d{3})(?:(?:\1\d{3})+|(?<![,.]\d{3})|(?=[,.]))(?:(?!\1)[,.]\d*)?$",
    re.MULTILINE,
)
_EITHER_WAY = re.compile(r"\n[-+]?[1-9]\d{0,2}[.,]\d{3}(?=\n)")
# A number in which only this sign can be the decimal mark: it does not start a group of three digits.
_EVIDENCE = {
    mark: re.compile(
        rf"^(?![-+]?[1-9]\d{{0,2}}\{mark}\d{{3}}$)[-+]?[\d '\{other}]*\{mark}\d+([eE][-+]?\d+)? ?%?$"
        rf"|^[-+]?[1-9]\d{{0,2}}(\{other}\d{{3}}){{2,}}$",
        re.MULTILINE,
    )
    for mark, other in (".,", ",.")
}
_MISSING = frozenset({"", "na", "n/a", "nan", "null", "none", "-", "--", "?", "#n/a", "<na>", "nat"})
_TYPESET_GAPS = "".join(sign for sign, plain in _TYPOGRAPHY.items() if plain in (" ", "'"))
GROUP_SIGN = rf"[ '_{_TYPESET_GAPS}](?=\d{{3}}(?!\d))"
"""What parts thousands and cannot be a decimal mark, as in 150 000 or 150_000."""
ABBREVIATED = re.compile(r"\d[\d.,]* ?[kKM]")
"""A count such as 150k. It is never read, but it must not pass for a name."""
_NUMERIC = re.compile(
    rf"\s*[-+]?[.,]?\d([\d.,]|{GROUP_SIGN})*([eE][-+]?\d+)?\s*%?\s*|(tensor|array)?[(\[].*\d.*[)\]]"
)
_DIGIT = re.compile(r"\d")  # A quick first test, for columns of millions of blanks or names.
_LONGEST = 200  # Ten times the digits of a float.


class BadCell(Exception):
    """The cell at `index` is not one number. `reason` is a sentence about it."""

    def __init__(self, index: int, reason: str) -> None:
        self.index, self.reason = index, reason


class Percentage(str):
    """A stored number that is displayed with %. Its point says nothing about how the user writes numbers."""


@dataclass
class Parsed:
    """`values` are NaN where a cell is missing. `percent` marks the cells that had a % sign."""

    values: Floats
    percent: Mask


def looks_numeric(cell: object) -> bool:
    if isinstance(cell, str):
        if len(cell) >= _LONGEST or not _DIGIT.search(cell):
            return False
        return bool(_NUMERIC.fullmatch(cell) or _NUMERIC.fullmatch(_bare(cell)))
    return isinstance(cell, int | float | np.number)


def as_thousands(text: str) -> float:
    """1,250 or 1.250 as 1250."""
    return float(text[:-4] + text[-3:])


def _joined(texts: list[str]) -> str:
    text = "\n".join(texts)
    return text if text.count("\n") < len(texts) else "\n".join(t.replace("\n", " ").strip() for t in texts)


def _bare(text: str) -> str:
    for sign, plain in _TYPOGRAPHY.items():
        text = text.replace(sign, plain)
    if re.search(r"[(\[=']", text):
        text = _WRAPPED.sub(r"\1\2\3\4", text)
    return text


def _ungrouped(match: re.Match[str]) -> str:
    return match[0].replace(match[1], "")


def plain_texts(texts: list[str]) -> list[str]:
    """Numbers as Python spells them, without % signs. 1,234 is taken for a decimal."""
    text = re.sub(r"(?m) *%$", "", _bare(_joined(texts)))
    return _GROUPED.sub(_ungrouped, text).replace(",", ".").split("\n")


def decimal_marks(columns: Iterable[Cells]) -> set[str]:
    """The decimal marks that some cell can only be read with."""
    texts = [cell for cells in columns if cells.dtype == object for cell in cells if type(cell) is str]
    text = _bare(_joined(texts))
    return {mark for mark, pattern in _EVIDENCE.items() if mark in text and pattern.search(text)}


def _is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True


def _floats(texts: list[str], lenient: bool) -> Floats:
    with contextlib.suppress(ValueError):
        return objects(texts).astype(float)
    # Only a column with gaps or faults gets here, and each distinct text is looked at once.
    odd = {text for text in set(texts) if not _is_number(text)}
    faults = set() if lenient else {text for text in odd if text.strip().lower() not in _MISSING}
    if faults:
        raise BadCell(next(index for index, text in enumerate(texts) if text in faults), "is not a number")
    return objects(["nan" if text in odd else text for text in texts]).astype(float)


def _from_text(texts: list[str], settle: Callable[[str], float], lenient: bool) -> Parsed:
    text, percent = _joined(texts), np.zeros(len(texts), dtype=bool)
    # Python reads 1_2 as 12, but such a cell is a label.
    if "_" in text:
        text = re.sub(r"(?<=\d)_(?!\d{3}(?!\d))", "__", text)
    try:
        values = objects(texts if "_" not in text else text.split("\n")).astype(float)
    except ValueError:
        text = _bare(text)
        if "%" in text:
            percent = np.strings.endswith(np.array(text.split("\n"), dtype=np.dtypes.StringDType()), "%")
        values = _floats(plain_texts(text.split("\n")), lenient)
    line = position = 0
    text = f"\n{text}\n"
    for match in _EITHER_WAY.finditer(text):
        line += text.count("\n", position, match.start())
        position = match.start()
        try:
            values[line] = settle(match[0][1:])
        except ValueError as error:
            raise BadCell(line, str(error)) from None
    return Parsed(values, percent)


def text_of(cell: object) -> str:
    if isinstance(cell, str):
        return cell.strip()
    if isinstance(cell, list) and len(cell) == 1:
        return text_of(cell[0])
    if getattr(cell, "shape", None) in ((), (1,)) and hasattr(cell, "item"):
        cell = cell.item()  # A tensor prints only four digits.
    text = str(cell)
    # The exponent says that this was stored as a number, so that its point is a decimal mark.
    return f"{text}e0" if "." in text and text[-4:-3] == "." and _is_number(text) else text


def texts_of(cells: Cells) -> list[str]:
    """Each cell of a column of objects as text that holds all of its value."""
    listed: list[str] = cells.tolist()
    return listed if set(map(type, listed)) == {str} else list(map(text_of, listed))


def parse(cells: Cells, settle: Callable[[str], float], lenient: bool = False) -> Parsed:
    """A column's numbers.

    Args:
        cells: The column.
        settle: Gives the value of a text such as 1,234, or raises ValueError to say why it cannot.
        lenient: Whether a cell that is no number counts as missing.
    """
    if cells.dtype.kind in "iuf":
        return Parsed(cells.astype(float), np.zeros(len(cells), dtype=bool))
    return _from_text(texts_of(cells.astype(object, copy=False)), settle, lenient)


def missing(cells: Cells) -> Mask:
    if cells.dtype.kind in "biuf":
        return np.asarray(np.isnan(cells))
    texts = texts_of(cells.astype(object, copy=False))
    gaps = {text for text in set(texts) if _bare(text).strip().lower() in _MISSING}
    return np.fromiter(map(gaps.__contains__, texts), bool, len(texts))


@np.errstate(all="ignore")
def tidy(results: Floats, values: Floats, places: int) -> Floats:
    """Results of exact decimal arithmetic on short `values`, so that 1 - 0.9 is 0.1 and 4.2% is 0.042.

    Below 1e3, a float holds 12 decimal places, and the result's `places` too.
    """
    return np.where((values.round(12) == values) & (abs(values) < 1e3), results.round(places), results)
