"""Which sign stands between the cells of a text: the one that cuts its lines into a rectangle."""

import itertools
import re
from collections.abc import Callable
from typing import NamedTuple

from pacregistry.errors import PacRegistryError, option
from pacregistry.io.numbers import looks_numeric
from pacregistry.io.options import FileOptions
from pacregistry.io.sheet import PREAMBLE, SAMPLED_CELLS

BLANKS = " \t"
"""Stands for any run of spaces and tabs. The delimiter " " is one space, so that a cell can be empty."""
ONE_COLUMN = "\x1f"
"""A delimiter that no typed text holds."""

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


def _rectangle(lines: list[str], cut: Callable[[str], list[str]]) -> _Rectangle:
    best = _Rectangle(0, 0)
    for width, rows in itertools.groupby(map(cut, lines), len):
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


def _is_one_column_of_text(lines: list[str]) -> bool:
    """Such as the classes "cat" and "big dog", or "class 1" and "class 2" under the header "label"."""
    widths, last = [len(line.split()) for line in lines], lines[-1].split()
    if not any(map(looks_numeric, last)):
        return 1 in widths
    return widths[0] == 1 and set(widths[1:]) == {2} and len({line.split()[0] for line in lines[1:]}) == 1


def delimiter_of(source: str, text: str, options: FileOptions) -> str:
    lines = _sample(text)
    if options.delimiter not in (None, " ") or not lines:
        return options.delimiter or ONE_COLUMN
    blanks, single = _rectangle(lines, str.split), _rectangle(lines, lambda line: line.split(" "))
    spaces, spaced = (" ", single) if single.height > blanks.height else (BLANKS, blanks)
    if options.delimiter == " ":
        return spaces
    if _is_one_column_of_numbers(source, lines, options):
        return ONE_COLUMN
    found = {sign: _rectangle(lines, re.compile(re.escape(sign)).split) for sign in "\t;,|"}
    best = max(found.values())
    # Any name or title may hold spaces, so they must do better than the other signs on both counts.
    least = min(2, len(lines))
    spaces_win = best.height < least or (spaced.height > best.height and spaced.digits > best.digits)
    if spaces_win and spaced.height >= least and not _is_one_column_of_text(lines):
        return spaces
    first, *others = (sign for sign, rectangle in found.items() if rectangle == best)
    if best.height and others:
        raise PacRegistryError(
            f"{source} could have {first!r} or {others[0]!r} between its cells. Say which with "
            f"{option('delimiter')}."
        )
    return first if best.height else ONE_COLUMN
