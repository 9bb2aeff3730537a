"""A file's contents as named columns, before any cell is given a meaning."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from pacregistry.errors import PacRegistryError

_PREAMBLE = 50
_SUMMARY = re.compile(r"((grand |sub)?totals?|sum|mean|average|avg|median|std|stdev):?", re.IGNORECASE)
_NUMERIC = re.compile(
    r"\s*[-+\u2212]?[\d.,]*\d[\d.,]*([eE][-+]?\d+)?\s*%?\s*|(tensor|array)?[(\[].*\d.*[)\]]"
)


@dataclass
class Sheet:
    """`places` are the rows' numbers as the user's editor shows them."""

    source: str
    columns: dict[str, Any]
    places: Sequence[int]
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        if not self.columns:
            raise PacRegistryError(f"{self.source} holds no values.")

    def where(self, index: int, column: str) -> str:
        return f"{self.source}, row {self.places[index]}, column {column!r}"


@dataclass(frozen=True)
class Layout:
    """`header` is False for a file with none. `known` says whether the caller looks for a name.

    With `certain`, the user has said that there is a header, so it may be made of numbers.
    """

    header: bool = True
    known: Callable[[str], bool] = lambda name: False
    sheet: str | None = None
    certain: bool = False


def is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def looks_numeric(cell: Any) -> bool:
    return (
        len(cell) < 200 and bool(_NUMERIC.fullmatch(cell))
        if isinstance(cell, str)
        else isinstance(cell, int | float)
    )


def _clean(name: Any) -> str:
    return " ".join(str(name).replace("\ufeff", "").replace("\u200b", "").split()) if name is not None else ""


def unique_names(names: Iterable[Any]) -> list[str]:
    """Repeated names get " (2)" and so on, and blank ones their position."""
    found: dict[str, None] = {}
    for position, name in enumerate(map(_clean, names), 1):
        name = candidate = name or f"column {position}"
        copies = 1
        while candidate in found:
            copies += 1
            candidate = f"{name} ({copies})"
        found[candidate] = None
    return list(found)


def _filled(row: Sequence[Any]) -> list[Any]:
    return [cell for cell in row if not is_blank(cell)]


def find_header(source: str, rows: list[tuple[int, Sequence[Any]]], layout: Layout) -> int:
    """The index of the header among the first rows that are not blank. What is above it is a title."""
    head = [_filled(row) for _, row in rows[:_PREAMBLE]]
    scores = [sum(layout.known(_clean(cell)) for cell in cells) for cells in head]
    index = scores.index(max(scores))
    if not scores[index]:
        widest = max(map(len, head))
        index = next(i for i, cells in enumerate(head) if 2 * len(cells) > widest)
        if any(map(looks_numeric, head[index])) and not layout.certain:
            if list(map(str, head[index])) == list(map(str, range(len(head[index])))):
                raise PacRegistryError(
                    f"{source}: row {rows[index][0]} could be data, or the numbered header that pandas "
                    "writes. Say which with --no-header or --header."
                )
            raise PacRegistryError(
                f"{source} seems to have no header: row {rows[index][0]} holds numbers. Add one, or pass "
                "--no-header, after which columns are named 1, 2, and so on."
            )
    for (place, _), cells in zip(rows[:index], head, strict=False):
        if len(cells) >= len(head[index]) and any(map(looks_numeric, cells)):
            raise PacRegistryError(
                f"{source}: row {place} looks like data, but it is above the header in row {rows[index][0]}."
            )
    return index


def from_rows(
    source: str, numbered: Iterable[tuple[int, Sequence[Any]]], layout: Layout, ragged: bool = False
) -> Sheet:
    """`ragged` formats leave out empty cells at the end of a row. In others, a short row is a fault."""
    rows = [(place, row) for place, row in numbered if not all(map(is_blank, row))]
    if not rows:
        raise PacRegistryError(f"{source} is empty.")
    notes = []
    if layout.header:
        index = find_header(source, rows, layout)
        notes += [f"The header is in row {rows[index][0]}; the text above it was skipped."] * bool(index)
        header, rows = list(rows[index][1]), rows[index + 1 :]
    else:
        header = [str(position + 1) for position in range(len(rows[0][1]))]
    worded = layout.header and not any(map(looks_numeric, header))
    repeats = [place for place, row in rows if list(row) == header] if worded else []
    if repeats:
        notes.append(f"The header is repeated in row {', '.join(map(str, repeats[:10]))}, which was skipped.")
        rows = [(place, row) for place, row in rows if list(row) != header]
    if not rows:
        raise PacRegistryError(f"{source} has a header and no rows.")
    for place, row in rows[-4:]:
        if isinstance(label := _filled(row)[0], str) and _SUMMARY.fullmatch(label.strip()) and len(rows) > 2:
            raise PacRegistryError(
                f"{source}, row {place} is labelled {label!r}, so it looks like a summary of the others. "
                "Remove or rename it."
            )
    if ragged:
        header += [None] * (max(len(row) for _, row in rows) - len(header))
    needed = max(position + 1 for position, name in enumerate(header) if not is_blank(name))
    for place, row in rows:
        if len(row) != len(header) and not ragged and (len(row) < needed or _filled(row[len(header) :])):
            raise PacRegistryError(
                f"{source}, row {place} has {len(row)} cell(s) where {len(header)} are expected: "
                f"{list(row)!s:.80}. Fix or remove it; a number with a decimal comma needs quotes or "
                "semicolons."
            )
    columns = {}
    for position, name in enumerate(unique_names(header)):
        column = [row[position] if position < len(row) else None for _, row in rows]
        if not is_blank(header[position]) or _filled(column):
            columns[name] = column
    return Sheet(source, columns, [place for place, _ in rows], notes)
