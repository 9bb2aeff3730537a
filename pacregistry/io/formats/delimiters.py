"""Detects the delimiter: the character that splits the most consecutive lines into equally many cells.

A tie is broken by the number of digits that stay in numeric cells, and a remaining tie is an error.
"""

import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from pacregistry.errors import PacRegistryError, option
from pacregistry.io.numbers import has_values, looks_numeric
from pacregistry.io.options import FileOptions
from pacregistry.io.sheet import SAMPLED_CELLS, SAMPLED_ROWS

ONE_COLUMN = "\x1f"
"""The delimiter of a file with one column: a control character that typed text never contains."""
BLANKS = " \t"
"""Stands for any run of spaces and tabs. The delimiter " " is one space, so that a cell can be empty."""

_CANDIDATES = "\t;,|"
_LINE = re.compile(r"(?<![^\r\n])(?!#)[^\r\n]*\S[^\r\n]*")  # Neither blank nor a comment.
_QUOTED = re.compile(r'(?<![^\s,;|])"(?:[^"]|"")*+"')
_ONE_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?([eE][-+]?\d+)? ?%?")


class _Rectangle(NamedTuple):
    """A delimiter's score: its longest run of lines with equally many cells, and the digits in the last line.

    Only digits in numeric cells count. A split at a decimal comma, or inside a name, leaves fewer of those.
    """

    height: int
    digits: int


def _sample(text: str) -> list[str]:
    """The first lines, with every possible delimiter masked inside quotation marks."""
    lines = "\n".join(match[0] for match in itertools.islice(_LINE.finditer(text), SAMPLED_ROWS + 10))
    lines = _QUOTED.sub(lambda match: re.sub(r"[\s,;|]", "_", match[0]), lines) if '"' in lines else lines
    return lines.split("\n") if lines else []


def _split(lines: list[str], char: str) -> Iterator[list[str]]:
    return (line.split(None if char == BLANKS else char) for line in lines)


def _rectangle(lines: list[str], char: str) -> _Rectangle:
    best = _Rectangle(0, 0)
    for width, rows in itertools.groupby(_split(lines, char), len):
        if width > 1:
            heads = [cells[:SAMPLED_CELLS] for cells in rows]
            numbers = "".join(filter(looks_numeric, (cell.strip(' "') for cell in heads[-1])))
            best = max(best, _Rectangle(len(heads), sum(map(str.isdigit, numbers))))
    return best


def _is_one_column_of_numbers(source: str, lines: list[str], options: FileOptions) -> bool:
    """A line such as 0,25 is one number, unless the header has a comma with no space after it."""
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


def _is_one_column_of_text(lines: list[str], char: str) -> bool:
    """Whether the text is a list of class labels that contain this character."""
    rows = [cells[:SAMPLED_CELLS] for cells in _split(lines, char)]
    widths = list(map(len, rows))
    if not any(map(has_values, rows)):
        # As in "Action|Comedy" and then "Drama", or "big dog" and "cat" in any order.
        return 1 in (widths if char in (" ", BLANKS) else widths[widths.index(max(widths)) :])
    # As in "class 1" and "class 2", under the header "label".
    return len(rows) > 2 and widths == [1, *[2] * len(rows[1:])] and len({row[0] for row in rows[1:]}) == 1


def _spaces_are_delimiter(by_spaces: _Rectangle, by_other: _Rectangle, char: str, lines: list[str]) -> bool:
    """Any name or title may contain spaces, so spaces must beat the best other candidate on both scores."""
    enough = min(2, len(lines))
    if by_other.height < enough:
        return by_spaces.height >= enough or bool(by_spaces.digits and not by_other.height)
    # Tabs lose a tie in digits, since columns may be aligned with several of them.
    wins_digits = by_spaces.digits >= by_other.digits if char == "\t" else by_spaces.digits > by_other.digits
    return by_spaces.height > by_other.height and wins_digits


def delimiter_of(source: str, text: str, options: FileOptions) -> str:
    lines = _sample(text)
    if options.delimiter not in (None, " ") or not lines:
        return options.delimiter or ONE_COLUMN
    rectangles = {char: _rectangle(lines, char) for char in (*_CANDIDATES, " ", BLANKS)}
    spaces = " " if rectangles[" "].height > rectangles[BLANKS].height else BLANKS
    if options.delimiter == " ":
        return spaces
    if _is_one_column_of_numbers(source, lines, options):
        return ONE_COLUMN
    best = max(rectangles[char] for char in _CANDIDATES)
    char, *rivals = (char for char in _CANDIDATES if rectangles[char] == best)
    if _spaces_are_delimiter(rectangles[spaces], best, char, lines):
        char = spaces
    elif best.height and rivals:
        problem = f"{source} could have {char!r} or {rivals[0]!r} as its delimiter"
        raise PacRegistryError(f"{problem}. Say which with {option('delimiter')}.")
    return ONE_COLUMN if char != "," and _is_one_column_of_text(lines, char) else char
