"""Rows of cells, as text files and workbooks hold them, to a Sheet: finding the header and the data."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pacregistry.errors import PacRegistryError
from pacregistry.hints import Integers, Mask
from pacregistry.io.numbers import looks_numeric
from pacregistry.io.options import FileOptions, ListShape
from pacregistry.io.sheet import Cells, Sheet, counts_up, objects, require_size, serial_names, some

PREAMBLE = 50
"""The header is looked for in this many rows."""
SAMPLED_CELLS = 200
"""And by this many cells of each, so that a wide matrix costs no more than a narrow one."""
_RULE = re.compile(r"[-=:+ ]{3,}")


@dataclass(frozen=True)
class Grid:
    """Row i is `widths[i]` of the `cells`, from `starts[i]` on. An empty cell is ""."""

    cells: Cells
    starts: Integers
    widths: Integers
    places: Integers

    @classmethod
    def of(cls, cells: Sequence[object], widths: Sequence[int], places: Iterable[int]) -> "Grid":
        sizes = np.array(widths, dtype=np.int64)
        return cls(objects([*cells, ""]), np.cumsum(sizes) - sizes, sizes, np.fromiter(places, np.int64))

    @classmethod
    def of_rows(cls, rows: Sequence[Sequence[object]], places: Iterable[int]) -> "Grid":
        cells = ["" if cell is None else cell for cell in itertools.chain.from_iterable(rows)]
        return cls.of(cells, list(map(len, rows)), places)

    def __len__(self) -> int:
        return len(self.starts)

    def only(self, keep: Mask | slice) -> "Grid":
        return Grid(self.cells, self.starts[keep], self.widths[keep], self.places[keep])

    def row(self, index: int, most: int | None = None) -> list[object]:
        return list(self.cells[self.starts[index] :][: self.widths[index]][:most])

    def column(self, position: int) -> Cells:
        # The last cell is the empty one that `of` adds.
        return self.cells[np.where(position < self.widths, self.starts + position, -1)]

    def reach(self) -> Integers:
        """The width of each row without the empty cells at its end."""
        ends = self.starts + self.widths
        if np.all(self.cells[ends - 1] != ""):
            return self.widths
        filled = np.append(-1, np.flatnonzero(self.cells != ""))
        return np.asarray(np.maximum(filled[np.searchsorted(filled, ends) - 1] + 1 - self.starts, 0))

    def transposed(self, source: str) -> "Grid":
        width = int(self.reach().max())
        require_size(source, width, len(self))
        return Grid.of_rows([list(self.column(position)) for position in range(width)], range(1, width + 1))

    def texts(self, rows: Iterable[int]) -> list[str]:
        return ["\t".join(map(str, _filled(self.row(i, SAMPLED_CELLS)))) for i in rows]

    def quoted(self, rows: Iterable[int]) -> str:
        """The text of some rows, for a note."""
        return some((repr(text.replace("\t", " ")) for text in self.texts(rows)), 3)


def _filled(row: Sequence[object]) -> list[object]:
    return [cell for cell in row if cell != ""]


def _reach(row: Sequence[object]) -> int:
    """`Grid.reach`, for one row."""
    return max((position + 1 for position, cell in enumerate(row) if cell != ""), default=0)


def _known_names(rows: Sequence[Sequence[object]], options: FileOptions) -> Iterator[int]:
    """Each row's count. One with numbers, under text that reaches as far, is data: a run called "prior"."""
    text_reach = 0
    for row in rows:
        reach, numeric = _reach(row), any(map(looks_numeric, row))
        yield 0 if numeric and reach <= text_reach else options.known(row)
        text_reach = text_reach if numeric else max(text_reach, reach)


def _header_index(source: str, grid: Grid, options: FileOptions) -> int:
    """The row with the most known names, or else the first wide one. What is above it is a title."""
    rows = [grid.row(index, SAMPLED_CELLS) for index in range(min(len(grid), PREAMBLE))]
    head = list(map(_filled, rows))
    # Of rows that tie, a title such as "Errors" comes before the header "tree, error".
    scores = list(zip(_known_names(rows, options), map(len, head), strict=True))
    index = scores.index(max(scores))
    widest = max(map(len, head))
    if options.holds_classes or not scores[index][0] or 2 * len(head[index]) < widest:
        index = next(i for i, cells in enumerate(head) if 2 * len(cells) > widest or not widest)
    if not scores[index][0] and not options.header and any(map(looks_numeric, head[index])):
        numeric = [str(cell) for cell in head[index] if looks_numeric(cell)]
        if numeric == serial_names(len(numeric), 0):
            raise PacRegistryError(
                f"{source}: row {grid.places[index]} could be data, or the numbered header that pandas "
                "writes. Say which with --no-header or --header."
            )
        raise PacRegistryError(
            f"{source} seems to have no header: row {grid.places[index]} holds numbers. Add one, or pass "
            "--no-header, after which columns are named 1, 2, and so on. If it is the header, pass --header."
        )
    for place, cells in zip(grid.places[:index], head, strict=False):
        if len(cells) >= len(head[index]) and any(map(looks_numeric, cells)):
            raise PacRegistryError(
                f"{source}: row {place} looks like data, but it is above the header in row "
                f"{grid.places[index]}."
            )
    return index


def _list_start(grid: Grid, shape: ListShape) -> int:
    """The header's row, if a list is too long by just the text above that. Otherwise 0."""
    if len(grid) in shape.lengths or len(grid) - 1 in shape.lengths:
        return 0
    for index in range(min(len(grid), PREAMBLE)):
        row = grid.row(index, SAMPLED_CELLS)
        if any(map(looks_numeric, row)):
            break
        headings = [position for position, cell in enumerate(row) if shape.is_heading(str(cell))]
        # A name that comes again below is a class, as "y" is among "y" and "n".
        alone = any(row[position] not in grid.column(position)[index + 1 :] for position in headings)
        if alone and len(grid) - index - 1 in shape.lengths:
            return index
        if headings and len(_filled(row)) > 1:  # This is no title, but the first row of a header of two.
            break
    return 0


def _title_notes(grid: Grid, index: int) -> list[str]:
    if not index:
        return []
    title = grid.quoted(range(index))
    return [f"The header is in row {grid.places[index]}; the text above it was skipped: {title}."]


def _below_header(source: str, grid: Grid, options: FileOptions) -> tuple[list[object], Grid, list[str]]:
    index = _header_index(source, grid, options)
    header, body, notes = grid.row(index), grid.only(slice(index + 1, None)), _title_notes(grid, index)
    if len(body) and all(_RULE.fullmatch(str(cell)) for cell in _filled(body.row(0))):
        body = body.only(slice(1, None))
    if not any(map(looks_numeric, header[:SAMPLED_CELLS])):
        first = next(position for position, cell in enumerate(header) if cell != "")
        repeats = body.column(first) == header[first]
        repeats[repeats] = [body.row(int(i)) == header for i in np.flatnonzero(repeats)]
        if repeats.any():
            notes.append(f"The header is repeated in row {some(body.places[repeats])}, which was skipped.")
            body = body.only(~repeats)
    if not len(body):
        raise PacRegistryError(f"{source} has a header and no rows.")
    return header, body, notes


def _require_even(source: str, body: Grid, header: Sequence[object]) -> None:
    """A row that is too short or too long has its cells under the wrong names."""
    named, reach = _reach(header), body.reach()
    uneven = (body.widths < named) | (reach > len(header))
    # A decimal comma pushes a number under the empty headings that a spreadsheet leaves at the end.
    for position in range(named, min(len(header), named + SAMPLED_CELLS)):
        uneven |= np.fromiter(map(looks_numeric, body.column(position)), bool)
    if uneven.any():
        index = int(np.argmax(uneven))
        raise PacRegistryError(
            f"{source}, row {body.places[index]} has {max(reach[index], min(body.widths[index], named))} "
            f"cell(s) where {named} are expected: {body.row(index, 20)!s:.80}. Fix or remove it, or pass "
            "--delimiter; a number with a decimal comma needs quotes or semicolons."
        )


def _counts_rows(body: Grid, named: int) -> bool:
    """Whether each row starts with its own number, and has one cell more than the header."""
    if len(body) < 2 or np.any(body.reach() != named + 1):
        return False
    firsts = body.column(0).tolist()
    return counts_up(firsts)


def sheet_of(
    source: str, grid: Grid, options: FileOptions, ragged: bool = False, numbered: bool = False
) -> Sheet:
    """`ragged` formats leave out empty cells at the end of a row. In others, a short row is a fault.

    `numbered` ones may have row numbers with no heading, as R writes a table and pandas prints one.
    """
    reach = grid.reach()
    blank, grid = grid.places[reach == 0], grid.only(reach > 0)
    if not len(grid):
        raise PacRegistryError(f"{source} is empty.")
    if options.transpose:
        upright = replace(options, transpose=False)
        sheet = sheet_of(f"{source} (transposed)", grid.transposed(source), upright, ragged)
        return replace(sheet, transposed=True)
    header: list[object]
    if options.header is False:
        start = _list_start(grid, options.list_shape) if options.list_shape else 0
        body, notes = grid.only(slice(start, None)), _title_notes(grid, start)
        header = list(range(1, 1 + (reach.max() if ragged else body.reach()[0])))
    else:
        header, body, notes = _below_header(source, grid, options)
    if ragged:
        header += [""] * int(body.widths.max() - len(header))
    else:
        header = ["", *header] if numbered and _counts_rows(body, len(header)) else header
        _require_even(source, body, header)
    require_size(source, len(body), len(header))
    sheet = Sheet.of(source, header, map(body.column, range(len(header))), body.places)
    for name, heading in sheet.headings.items():
        if not heading and np.all(sheet.columns[name] == ""):
            del sheet.columns[name]
    gaps = blank[(body.places[0] < blank) & (blank < body.places[-1])]
    if len(sheet.columns) == 1 and gaps.size:
        notes.append(
            f"Row {some(gaps)} is blank and was skipped. In one column, that may be a missing value."
        )
    sheet.notes, sheet.asides = notes, grid.texts(np.flatnonzero(grid.places < body.places[0])[:-1])
    return sheet
