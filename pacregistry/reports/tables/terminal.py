"""Rendering a table as plain text that fits a terminal.

Until it fits, inputs are rounded, spare columns are dropped, long text is wrapped, and last the columns are
split over several blocks. A result is never left out, and a number is never broken.
"""

import itertools
import os
import shutil
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TextIO

from pacregistry.errors import short_list
from pacregistry.reports.tables import escaping
from pacregistry.reports.tables.cells import Cell, Page

_MAX_NOTE_WIDTH = 100  # Longer lines are hard to read, however wide the terminal is.
_DEFAULT_WIDTH = 120  # For a pipe or a notebook.
_GAP = "  "
_DIGITS = 6  # No certificate is shown with more, so only inputs lose any.
_MAX_KEYS = 3  # A grid of `tightest` has up to three axes.
_MIN_WRAP_WIDTH = 24  # Wrapped text has room for any float, and for a result with its remark.


def width_for(stream: TextIO | None, spare: Sequence[str]) -> int | None:
    """The terminal's width. In a pipe or a notebook, only a table with `spare` columns is narrowed."""
    if "COLUMNS" in os.environ or (stream is not None and stream.isatty()):
        return shutil.get_terminal_size().columns
    return _DEFAULT_WIDTH if spare else None


def _display_width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


@dataclass
class _TerminalColumn:
    name: str
    texts: list[str]
    width: int

    def lines(self, row: int) -> list[str]:
        text = self.texts[row]
        if _display_width(text) <= self.width:
            return [text]
        # A wide character takes two places.
        return textwrap.wrap(text, self.width if _display_width(text) == len(text) else self.width // 2)


def _total_width(columns: list[_TerminalColumn]) -> int:
    return sum(column.width + len(_GAP) for column in columns) - len(_GAP)


def _without_spare(
    columns: list[_TerminalColumn], page: Page, width: int
) -> tuple[list[_TerminalColumn], list[str]]:
    widths = {column.name: column.width + len(_GAP) for column in columns}
    excess, dropped = _total_width(columns) - width, set()
    for name in page.spare:
        if excess > 0 and name in widths:
            excess -= widths[name]
            dropped.add(name)
    # A wide column may have made room for narrow ones that went before it.
    for name in reversed(page.spare):
        if name in dropped and excess + widths[name] <= 0:
            excess += widths[name]
            dropped.remove(name)
    return [c for c in columns if c.name not in dropped], [c.name for c in columns if c.name in dropped]


def _wrap_to_fit(columns: list[_TerminalColumn], width: int) -> None:
    """Cap the columns' widths, at the largest cap with which they all fit."""
    for cap in range(width, _MIN_WRAP_WIDTH - 1, -1):
        if sum(min(column.width, cap) + len(_GAP) for column in columns) - len(_GAP) <= width:
            break
    else:
        cap = max(width // 2 - len(_GAP), min(_MIN_WRAP_WIDTH, width))
    for column in columns:
        column.width = min(column.width, cap)


def _blocks(columns: list[_TerminalColumn], width: int) -> list[list[_TerminalColumn]]:
    """Groups of columns that each fit. Each repeats the first columns that tell the rows apart."""
    keys = columns[:1]
    for count in range(1, _MAX_KEYS + 1):
        if len(set(zip(*(column.texts for column in columns[:count]), strict=True))) == len(keys[0].texts):
            keys = columns[:count] if _total_width(columns[:count]) <= width // 2 else keys
            break
    blocks = [keys.copy()]
    for column in columns[len(keys) :]:
        if _total_width([*blocks[-1], column]) > width:
            blocks.append(keys.copy() if _total_width([*keys, column]) <= width else [])
        blocks[-1].append(column)
    return blocks


def _grid(columns: list[_TerminalColumn]) -> str:
    lines = []
    for row in range(len(columns[0].texts)):
        for parts in itertools.zip_longest(*(column.lines(row) for column in columns), fillvalue=""):
            padded = (t + " " * (c.width - _display_width(t)) for t, c in zip(parts, columns, strict=True))
            lines.append(_GAP.join(padded).rstrip())
        if not row:
            lines.append(_GAP.join("-" * column.width for column in columns))
    return "\n".join(lines)


def _paragraph(text: str, width: int) -> str:
    indent = "    " if text.startswith(" ") else ""
    return textwrap.fill(escaping.visible(text), width, subsequent_indent=indent, break_on_hyphens=False)


def _column(cells: list[Cell]) -> _TerminalColumn:
    texts = [escaping.visible(cell.text).strip() + (" *" if cell.best else "") for cell in cells]
    width = max(_display_width(texts[0]) + 2, *map(_display_width, texts))
    return _TerminalColumn(cells[0].text, texts, width)


def _shortened(cell: Cell) -> Cell:
    if len(cell.text) <= _DIGITS + 2:
        return cell
    return min(cell, cell.with_digits(_DIGITS), key=lambda c: len(c.text))


def as_text(page: Page, width: int | None) -> str:
    columns, notes, title = list(map(_column, page.columns)), page.notes, escaping.visible(page.title)
    if width and page.spare and _total_width(columns) > width:
        columns = [_column(list(map(_shortened, cells))) for cells in page.columns]
    blocks = [columns] if columns else []
    if width and columns and _total_width(columns) > width:
        columns, dropped = _without_spare(columns, page, width)
        _wrap_to_fit(columns, width)
        blocks = _blocks(columns, width)
        if dropped:
            left_out = f"Left out to fit: {short_list(dropped, 5)}. --columns chooses; CSV and JSON have all."
            notes = [left_out, *notes]
    paragraphs = "\n".join(_paragraph(note, min(width or _MAX_NOTE_WIDTH, _MAX_NOTE_WIDTH)) for note in notes)
    parts = [_paragraph(title, width) if width else title, *map(_grid, blocks), paragraphs]
    return "\n\n".join(filter(None, parts))
