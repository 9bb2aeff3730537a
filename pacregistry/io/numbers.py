"""Parses cells as numbers, once with a decimal point and once with a decimal comma.

A cell may have a % sign, thousands separators, or a wrapper such as "tensor(...)". `values` chooses between
the two results.
"""

import contextlib
import math
import re
from collections.abc import Sequence
from functools import partial
from itertools import repeat
from typing import NamedTuple

import numpy as np

from pacregistry.hints import Floats, Mask
from pacregistry.io.sheet import SAMPLED_CELLS, Cells, object_array

_TYPOGRAPHY = str.maketrans("\u2212\u00a0\u202f\u2009\u2019", "-   '", "\u200b")
_WRAPPED = re.compile(
    r"(?:tensor|tf\.Tensor|(?:Device)?[Aa]rray|(?:np|numpy)\.(?:float|int)\d+)"
    r"\( *\[*([^,\[\]()]+)\]* *(?:, *\w+=.*)?\)|\[+([^,\[\]]+)\]+|=\"(.*)\"|'(.*)"
)
# The first group of digits does not start with 0, and all the groups have the same separator.
_NUMBER = {
    mark: re.compile(
        rf"[-+]?(?=\{mark}?\d)(\d*|[1-9]\d{{0,2}}([ '_{other}])\d{{3}}(\2\d{{3}})*)"
        rf"(\{mark}\d*)?(e[-+]?\d+)?|-?inf(inity)?",
        re.IGNORECASE,
    )
    for mark, other in (".,", ",.")
}
_MAX_LENGTH = 200  # Ten times the digits of a float. _WRAPPED would be slow on a long text.
_RATIO = re.compile(r"(\d{1,15}) ?/ ?([1-9]\d{0,14})")
_BOOLEANS = {"true": 1, "false": 0}
_MISSING = frozenset({"", "na", "n/a", "nan", "null", "none", "-", "--", "?", "#n/a", "<na>", "nat"})
_DIGIT = re.compile(r"\d")  # A quick first test, for columns of millions of blanks or names.
_PLAIN = re.compile(r"-?\d+\.?\d*(?:e[-+]?\d+)?")
_UNKNOWN_SIZE = re.compile(r"=|\d[\d.,]* ?[kKM]$")  # A formula, or a count such as 150k.


class Percentage(str):
    """A workbook's number that is displayed with %. Its decimal point is the library's, not the user's."""


class ParsedColumn(NamedTuple):
    """A column's values with a decimal point and with a decimal comma, or NaN; and which cells have a %."""

    point: Floats
    comma: Floats
    percent: Mask

    @property
    def marks(self) -> set[str]:
        """Each decimal mark that is the only one with which some cell can be parsed."""
        point, comma = ~np.isnan(self.point), ~np.isnan(self.comma)
        return {mark for mark, only in ((".", point & ~comma), (",", comma & ~point)) if only.any()}

    def with_mark(self, mark: str) -> Floats:
        """The values with this decimal mark, or with the other where only that one parses."""
        first, second = (self.point, self.comma) if mark == "." else (self.comma, self.point)
        return first if first is second else np.where(np.isnan(first), second, first)


def _unwrap(cell: object) -> str:
    if isinstance(cell, list) and len(cell) == 1:
        return _unwrap(cell[0])
    if getattr(cell, "shape", None) in ((), (1,)) and hasattr(cell, "item"):
        cell = cell.item()  # A tensor prints only four digits.
    text = str(cell).translate(_TYPOGRAPHY).strip()
    match = _WRAPPED.fullmatch(text) if len(text) < _MAX_LENGTH else None
    return next(filter(None, match.groups()), "").strip() if match else text


def to_literal(cell: object, mark: str) -> str:
    """A cell's number, read with this decimal mark, as a Python literal without any % sign; or "nan"."""
    text = _unwrap(cell).removesuffix("%").rstrip()
    mark = mark if type(cell) is str else "."  # A cell that is stored as a number prints with a point.
    if not (match := _NUMBER[mark].fullmatch(text)):
        return "nan"
    return (text.replace(match[2], "") if match[2] else text).replace(",", ".")


def _parse_cell(cell: object, fractions: bool, booleans: bool) -> tuple[float, float, bool]:
    if fractions and (match := _RATIO.fullmatch(_unwrap(cell))):
        cell = int(match[1]) / int(match[2])
    cell = _BOOLEANS.get(str(cell).lower(), cell) if booleans else cell
    has_percent = isinstance(cell, str) and "%" in cell
    return float(to_literal(cell, ".")), float(to_literal(cell, ",")), has_percent


def parse_column(cells: Cells, fractions: bool = False, booleans: bool = False) -> ParsedColumn:
    """With `fractions` a text such as 1/20 is a number, and with `booleans` True and False are 1 and 0."""
    kinds = set(map(type, cells if cells.dtype == object else cells[:1].tolist()))
    with contextlib.suppress(ValueError, OverflowError):
        if kinds <= {int, float, type(None), bool if booleans else int}:
            return ParsedColumn(values := cells.astype(float, copy=False), values, np.zeros(len(cells), bool))
        if kinds == {str}:
            return ParsedColumn(*_parse_plain(cells), np.zeros(len(cells), bool))
    parse = partial(_parse_cell, fractions=fractions, booleans=booleans)
    texts = {text: parse(text) for text in {cell for cell in cells if type(cell) is str}}
    parsed = np.array([texts[cell] if type(cell) is str else parse(cell) for cell in cells])
    return ParsedColumn(parsed[:, 0], parsed[:, 1], parsed[:, 2] > 0)


def _parse_plain(texts: Cells) -> tuple[Floats, Floats]:
    """The fast path, for a column of plain numbers with one decimal mark. Any other raises ValueError."""
    joined = "".join(texts)
    if "_" in joined or ("," in joined and "." in joined):  # Python reads 1_2 as 12, but it is a label.
        raise ValueError
    if "," in joined:
        comma = object_array([text.replace(",", ".") for text in texts]).astype(float)
        return np.fromiter(map(_as_thousands, texts, comma.tolist(), repeat(",")), float), comma
    point = texts.astype(float)
    if "." in joined:
        return point, np.fromiter(map(_as_thousands, texts, point.tolist(), repeat(".")), float)
    return point, point


def _as_thousands(text: str, value: float, mark: str) -> float:
    """The value if `mark` separates thousands, or NaN if it cannot: it can in 1.250, but not in 0.250."""
    if mark not in text:
        return value
    is_grouped = text[-4:-3] == mark and 1 <= abs(value) < 1000 and text[0] != "0" and text[-3:].isdigit()
    return float(text.replace(mark, "")) if is_grouped else math.nan


def looks_numeric(cell: object) -> bool:
    if not isinstance(cell, str):
        return isinstance(cell, int | float | np.number)
    return bool(_DIGIT.search(cell)) and (to_literal(cell, ".") != "nan" or to_literal(cell, ",") != "nan")


def has_values(row: Sequence[str]) -> bool:
    """Whether a row holds a number, or True or False."""
    return any(looks_numeric(cell) or cell.lower() in _BOOLEANS for cell in row[:SAMPLED_CELLS])


def holds_numbers(cells: Cells) -> bool:
    """Whether some cell is, or may be meant as, a number. A column of words or blanks is not an input."""
    if cells.dtype != object:
        return cells.dtype.kind in "iuf" and not np.isnan(cells).all()
    texts = filter(None, (str(cell) for cell in cells if cell is not None))
    return any(_DIGIT.search(text) or text.startswith(("=", "inf")) for text in texts)


def lenient_values(cells: Cells) -> Floats:
    """The values of an unread column, parsed leniently for the checks in `conflicts`.

    A formula or a count such as 150k gives infinity. An interval gives the end that is further from 1/2.
    """
    values = parse_column(cells).with_mark(".").copy()
    for index in np.flatnonzero(np.isnan(values)):
        if _UNKNOWN_SIZE.match(text := str(cells[index])):
            values[index] = np.inf
        elif text.startswith(("[", "(")):
            ends = map(float, _PLAIN.findall(text))
            values[index] = max(ends, key=lambda end: abs(end - 0.5), default=np.nan)
    return values


def is_missing(cells: Cells) -> Mask:
    if cells.dtype != object:
        return np.asarray(np.isnan(cells))
    texts = list(map(str, cells))
    gaps = {text for text in set(texts) if _unwrap(text).lower() in _MISSING}
    return np.fromiter(map(gaps.__contains__, texts), bool, len(texts))


@np.errstate(all="ignore")
def round_decimals(results: Floats, values: Floats) -> Floats:
    """`results` as decimal arithmetic gives them where `values` are short decimals, so that 1 - 0.9 is 0.1.

    A float below 1e3 holds 12 decimal places, and a hundredth of it holds 14.
    """
    return np.where((values.round(12) == values) & (abs(values) < 1e3), results.round(14), results)
