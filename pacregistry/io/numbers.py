"""Cells to numbers, under each decimal mark: with percent signs, in thousands, or as tensors print."""

import contextlib
import math
import re
from collections.abc import Sequence
from itertools import repeat
from typing import NamedTuple

import numpy as np

from pacregistry.hints import Floats, Mask
from pacregistry.io.sheet import SAMPLED_CELLS, Cells, objects

_TYPOGRAPHY = str.maketrans("\u2212\u00a0\u202f\u2009\u2019", "-   '", "\u200b")
_WRAPPED = re.compile(
    r"(?:tensor|tf\.Tensor|(?:Device)?[Aa]rray|(?:np|numpy)\.(?:float|int)\d+)"
    r"\( *\[*([^,\[\]()]+)\]* *(?:, *\w+=.*)?\)|\[+([^,\[\]]+)\]+|=\"(.*)\"|'(.*)"
)
# The first group of digits does not start with 0, and one sign parts all the groups.
_NUMBER = {
    mark: re.compile(
        rf"[-+]?(?=\{mark}?\d)(\d*|[1-9]\d{{0,2}}([ '_{other}])\d{{3}}(\2\d{{3}})*)"
        rf"(\{mark}\d*)?(e[-+]?\d+)?|-?inf(inity)?",
        re.IGNORECASE,
    )
    for mark, other in (".,", ",.")
}
_LONGEST = 200  # Ten times the digits of a float. _WRAPPED would be slow on a long text.
_RATIO = re.compile(r"(\d{1,15}) ?/ ?([1-9]\d{0,14})")
_TRUTHS = {"true": 1, "false": 0}
_MISSING = frozenset({"", "na", "n/a", "nan", "null", "none", "-", "--", "?", "#n/a", "<na>", "nat"})
_DIGIT = re.compile(r"\d")  # A quick first test, for columns of millions of blanks or names.
_PLAIN = re.compile(r"-?\d+\.?\d*(?:e[-+]?\d+)?")
_UNWORKED = re.compile(r"=|\d[\d.,]* ?[kKM]$")  # A formula, or a count such as 150k.


class Percentage(str):
    """A stored number that is displayed with %. Its point says nothing about how the user writes numbers."""


class Readings(NamedTuple):
    """A column's numbers with a decimal point, and with a decimal comma. A cell that is none is NaN."""

    point: Floats
    comma: Floats
    percent: Mask

    @property
    def marks(self) -> set[str]:
        """The decimal marks that some cell can only be read with."""
        point, comma = ~np.isnan(self.point), ~np.isnan(self.comma)
        return {mark for mark, only in ((".", point & ~comma), (",", comma & ~point)) if only.any()}

    def preferring(self, mark: str) -> Floats:
        first, second = (self.point, self.comma) if mark == "." else (self.comma, self.point)
        return first if first is second else np.where(np.isnan(first), second, first)


def _bare(cell: object) -> str:
    if isinstance(cell, list) and len(cell) == 1:
        return _bare(cell[0])
    if getattr(cell, "shape", None) in ((), (1,)) and hasattr(cell, "item"):
        cell = cell.item()  # A tensor prints only four digits.
    text = str(cell).translate(_TYPOGRAPHY).strip()
    match = _WRAPPED.fullmatch(text) if len(text) < _LONGEST else None
    return next(filter(None, match.groups()), "").strip() if match else text


def spelt(cell: object, mark: str) -> str:
    """The number in a cell with this decimal mark, as Python spells it and without any % sign; or "nan"."""
    text = _bare(cell).removesuffix("%").rstrip()
    mark = mark if type(cell) is str else "."  # A number that was stored as one has no mark of the user's.
    if not (match := _NUMBER[mark].fullmatch(text)):
        return "nan"
    return (text.replace(match[2], "") if match[2] else text).replace(",", ".")


def _reading(cell: object, ratios: bool, truths: bool) -> tuple[float, float, bool]:
    if ratios and (match := _RATIO.fullmatch(_bare(cell))):
        cell = int(match[1]) / int(match[2])
    cell = _TRUTHS.get(str(cell).lower(), cell) if truths else cell
    return float(spelt(cell, ".")), float(spelt(cell, ",")), isinstance(cell, str) and "%" in cell


def readings(cells: Cells, ratios: bool = False, truths: bool = False) -> Readings:
    """With `ratios` a text such as 1/20 is a number too, and with `truths` True and False are."""
    kinds = set(map(type, cells if cells.dtype == object else cells[:1].tolist()))
    with contextlib.suppress(ValueError, OverflowError):
        if kinds <= {int, float, type(None), bool if truths else int}:
            return Readings(values := cells.astype(float, copy=False), values, np.zeros(len(cells), bool))
        if kinds == {str}:
            return Readings(*_plain_readings(cells), np.zeros(len(cells), bool))
    texts = {text: _reading(text, ratios, truths) for text in {cell for cell in cells if type(cell) is str}}
    found = np.array([texts[cell] if type(cell) is str else _reading(cell, ratios, truths) for cell in cells])
    return Readings(found[:, 0], found[:, 1], found[:, 2] > 0)


def _plain_readings(texts: Cells) -> tuple[Floats, Floats]:
    """The quick way, for a column with one decimal mark and no other sign. Any other raises ValueError."""
    joined = "".join(texts)
    if "_" in joined or ("," in joined and "." in joined):  # Python reads 1_2 as 12, and it is a label.
        raise ValueError
    if "," in joined:
        comma = objects([text.replace(",", ".") for text in texts]).astype(float)
        return np.fromiter(map(_as_thousands, texts, comma.tolist(), repeat(",")), float), comma
    point = texts.astype(float)
    if "." in joined:
        return point, np.fromiter(map(_as_thousands, texts, point.tolist(), repeat(".")), float)
    return point, point


def _as_thousands(text: str, value: float, mark: str) -> float:
    """A number's reading if `mark` parts thousands, as it can in 1.250 and not in 0.250 or 1.25."""
    if mark not in text:
        return value
    is_grouped = text[-4:-3] == mark and 1 <= abs(value) < 1000 and text[0] != "0" and text[-3:].isdigit()
    return float(text.replace(mark, "")) if is_grouped else math.nan


def looks_numeric(cell: object) -> bool:
    if not isinstance(cell, str):
        return isinstance(cell, int | float | np.number)
    return bool(_DIGIT.search(cell)) and (spelt(cell, ".") != "nan" or spelt(cell, ",") != "nan")


def has_values(row: Sequence[str]) -> bool:
    """Whether a row holds a number, or True or False."""
    return any(looks_numeric(cell) or cell.lower() in _TRUTHS for cell in row[:SAMPLED_CELLS])


def holds_numbers(cells: Cells) -> bool:
    """Whether some cell is, or may be meant as, a number. A column of mere words or of blanks is no input."""
    if cells.dtype != object:
        return cells.dtype.kind in "iuf" and not np.isnan(cells).all()
    texts = filter(None, (str(cell) for cell in cells if cell is not None))
    return any(_DIGIT.search(text) or text.startswith(("=", "inf")) for text in texts)


def roughly(cells: Cells) -> Floats:
    """The sizes in a column that is not read. A formula or 150k is infinite, and a range is its far end."""
    values = readings(cells).preferring(".").copy()
    for index in np.flatnonzero(np.isnan(values)):
        if _UNWORKED.match(text := str(cells[index])):
            values[index] = np.inf
        elif text.startswith(("[", "(")):
            ends = map(float, _PLAIN.findall(text))
            values[index] = max(ends, key=lambda end: abs(end - 0.5), default=np.nan)
    return values


def missing(cells: Cells) -> Mask:
    if cells.dtype != object:
        return np.asarray(np.isnan(cells))
    texts = list(map(str, cells))
    gaps = {text for text in set(texts) if _bare(text).lower() in _MISSING}
    return np.fromiter(map(gaps.__contains__, texts), bool, len(texts))


@np.errstate(all="ignore")
def tidy(results: Floats, values: Floats) -> Floats:
    """Results of exact decimal arithmetic on short `values`, so that 1 - 0.9 is 0.1 and 4.2% is 0.042.

    Below 1e3 a float holds 12 decimal places, and a hundredth of it holds 14.
    """
    return np.where((values.round(12) == values) & (abs(values) < 1e3), results.round(14), results)
