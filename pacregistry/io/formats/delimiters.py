"""Which sign stands between the cells of a text: the one that cuts its lines into a rectangle."""

import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from pacregistry.errors import PacRegistryError, option
from pacregistry.io.numbers import has_values, looks_numeric
from pacregistry.io.options import FileOptions
from pacregistry.io.sheet import PREAMBLE, SAMPLED_CELLS

ONE_COLUMN = "\x1f"
"""A delimiter that no typed text holds."""
BLANKS = " \t"
"""Stands for any run of spaces and tabs. The delimiter " " is one space, so that a cell can be empty."""

_SIGNS = "\t;,|"
_LINE = re.compile(r"(?<![^\r\n])(?!#)[^\r\n]*\S[^\r\n]*")  # Neither blank nor a comment.
_QUOTED = re.compile(r'(?<![^\s,;|])"(?:[^"]|"")*+"')
_ONE_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?([eE][-+]?\d+)? ?%?")


class _Rectangle(NamedTuple):
    """The most lines in a row that a sign cuts into equally many cells, and the digits in the last one.

    Only digits in cells that are numbers count. A cut at a decimal comma, or inside a name, leaves fewer.
    """

    height: int
    digits: int


def _sample(text: str) -> list[str]:
    """The first lines, with no sign left inside quotation marks."""
    lines = "\n".join(match[0] for match in itertools.islice(_LINE.finditer(text), PREAMBLE + 10))
    lines = _QUOTED.sub(lambda match: re.sub(r"[\s,;|]", "_", match[0]), lines) if '"' in lines else lines
    return lines.split("\n") if lines else []


def _cut(lines: list[str], sign: str) -> Iterator[list[str]]:
    return (line.split(None if sign == BLANKS else sign) for line in lines)


def _rectangle(lines: list[str], sign: str) -> _Rectangle:
    best = _Rectangle(0, 0)
    for width, rows in itertools.groupby(_cut(lines, sign), len):
        if width > 1:
            heads = [cells[:SAMPLED_CELLS] for cells in rows]
            numbers = "".join(filter(looks_numeric, (cell.strip(' "') for cell in heads[-1])))
            best = max(best, _Rectangle(len(heads), sum(map(str.isdigit, numbers))))
    return best


def _is_one_column_of_numbers(source: str, lines: list[str], options: FileOptions) -> bool:
    """A line such as 0,25 is two numbers only under a header that has a comma with no space after it."""
    numbers = list(itertools.takewhile(_ONE_NUMBER.fullmatch, map(str.strip, reversed(lines))))
    if numbers and len(numbers) < len(lines):
        return not re.search(",(?! )", lines[-len(numbers) - 1])
    if not any("," in line for line in numbers):
        return bool(numbers)
    if options.decimal is None and options.header is False:
        raise PacRegistryError(
            f"{source}: a line such as {max(numbers, key=len)!r:.40} could be one number or two. Say which "
            f"with {option('decimal', ',')} or {option('delimiter', ',')}"
        )
    return options.decimal == ","


def _is_one_column_of_text(lines: list[str], sign: str) -> bool:
    """Whether the sign is part of the classes in a list of labels."""
    rows = [cells[:SAMPLED_CELLS] for cells in _cut(lines, sign)]
    widths = list(map(len, rows))
    if not any(map(has_values, rows)):
        # As in "Action|Comedy" and then "Drama", or "big dog" and "cat" in any order.
        return 1 in (widths if sign in (" ", BLANKS) else widths[widths.index(max(widths)) :])
    # As in "class 1" and "class 2", under the header "label".
    return len(rows) > 2 and widths == [1, *[2] * len(rows[1:])] and len({row[0] for row in rows[1:]}) == 1


def _spaces_are_delimiter(by_spaces: _Rectangle, by_sign: _Rectangle, sign: str, lines: list[str]) -> bool:
    """Any name or title may hold spaces, so they must do better than the best other sign on both counts."""
    enough = min(2, len(lines))
    if by_sign.height < enough:
        return by_spaces.height >= enough or bool(by_spaces.digits and not by_sign.height)
    # Tabs lose a tie in digits, since columns may be aligned with several of them.
    wins_digits = by_spaces.digits >= by_sign.digits if sign == "\t" else by_spaces.digits > by_sign.digits
    return by_spaces.height > by_sign.height and wins_digits


def delimiter_of(source: str, text: str, options: FileOptions) -> str:
    lines = _sample(text)
    if options.delimiter not in (None, " ") or not lines:
        return options.delimiter or ONE_COLUMN
    rectangles = {sign: _rectangle(lines, sign) for sign in (*_SIGNS, " ", BLANKS)}
    spaces = " " if rectangles[" "].height > rectangles[BLANKS].height else BLANKS
    if options.delimiter == " ":
        return spaces
    if _is_one_column_of_numbers(source, lines, options):
        return ONE_COLUMN
    best = max(rectangles[sign] for sign in _SIGNS)
    sign, *rivals = (sign for sign in _SIGNS if rectangles[sign] == best)
    if _spaces_are_delimiter(rectangles[spaces], best, sign, lines):
        sign = spaces
    elif best.height and rivals:
        found = f"{source} could have {sign!r} or {rivals[0]!r} between its cells"
        raise PacRegistryError(f"{found}. Say which with {option('delimiter')}.")
    return ONE_COLUMN if sign != "," and _is_one_column_of_text(lines, sign) else sign
