"""A table of results, and its five formats."""

import csv
import html
import io
import json
import math
import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from pacregistry.errors import PacRegistryError
from pacregistry.reports import escaping

FORMATS = ("table", "json", "csv", "markdown", "latex")


@dataclass(frozen=True)
class Cell:
    """Text for people, with a typeset form if it is mathematics. `best` marks the tightest in a row.

    `verbatim` text is a user's own, and is never taken for a number.
    """

    text: str
    math: str = ""
    best: bool = False
    verbatim: bool = False


@dataclass
class Table(Sequence[dict[str, Any]]):
    """A sequence of `rows`, each a dict at full precision, and the shortened `cells` that people read.

    LaTeX has the `notes` as comments, and prints only the `footnote`.
    """

    title: str
    header: list[str] = field(default_factory=list)
    rows: list[dict[str, Any]] = field(default_factory=list)
    cells: list[list[Cell]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    footnote: str = ""

    def add(self, row: dict[str, Any], shown: Mapping[str, Any]) -> None:
        """Append a row, and the text that people see for it under each heading."""
        self.header = list(shown)
        self.rows.append(row)
        self.cells.append([cell if isinstance(cell, Cell) else Cell(cell) for cell in shown.values()])

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return iter(self.rows)

    def __getitem__(self, index: Any) -> Any:
        return self.rows[index]

    def render(self, format: str = "table") -> str:
        """The table as "table", "json", "csv", "markdown" or "latex"."""
        if format not in FORMATS:
            raise PacRegistryError(f"format = {format!r} must be one of {', '.join(FORMATS)}.")
        return str(getattr(self, f"_as_{format}")())

    def __repr__(self) -> str:
        return self._as_table()

    def _grid(self, show: Any, style: str | Any) -> str:
        from tabulate import tabulate

        header, body = (
            [show(Cell(name)) for name in self.header],
            [[show(c) for c in row] for row in self.cells],
        )
        return tabulate(body, header, tablefmt=style, disable_numparse=True)

    def _as_table(self) -> str:
        grid = self._grid(lambda cell: escaping.visible(cell.text) + " *" * cell.best, "simple")
        notes = "\n".join(
            textwrap.fill(
                escaping.visible(note),
                100,
                subsequent_indent="    " * note.startswith(" "),
                break_on_hyphens=False,
            )
            for note in self.notes
        )
        return "\n\n".join(filter(None, [escaping.visible(self.title), grid, notes]))

    def _as_markdown(self) -> str:
        def show(cell: Cell) -> str:
            text = (
                "$" + cell.math.replace("|", r"\vert ") + "$" if cell.math else escaping.markdown(cell.text)
            )
            return f"**{text}**" if cell.best else text

        parts = [
            escaping.markdown(self.title),
            self._grid(show, "github"),
            *map(escaping.markdown, self.notes),
        ]
        return "\n\n".join(filter(None, parts))

    def _as_latex(self) -> str:
        def show(cell: Cell) -> str:
            formula = cell.math
            if escaping.NUMBER.fullmatch(cell.text) and not cell.verbatim:
                formula = re.sub(r"[eE]\+?(-?)0*(\d+)", r" \\times 10^{\1\2}", cell.text)
            if formula:
                return rf"$\mathbf{{{formula}}}$" if cell.best else f"${formula}$"
            return escaping.latex(cell.text)

        head, *body = (
            " & ".join(map(show, row)) + r" \\" for row in [list(map(Cell, self.header)), *self.cells]
        )
        comments = [f"% {escaping.visible(line)}" for line in (self.title, *self.notes)]
        note = rf"\multicolumn{{{len(self.header)}}}{{l}}{{\footnotesize {escaping.latex(self.footnote)}}} \\"
        foot = [note] if self.footnote else []
        start = rf"\begin{{tabular}}{{{'l' * len(self.header)}}}"
        return "\n".join(
            [*comments, start, r"\toprule", head, r"\midrule", *body, r"\bottomrule", *foot, r"\end{tabular}"]
        )

    def _repr_html_(self) -> str:
        def show(cell: Cell) -> str:
            text = html.escape(escaping.visible(cell.text))
            return f"<b>{text}</b>" if cell.best else text

        head = "".join(f"<th>{show(Cell(name))}</th>" for name in self.header)
        body = "".join(
            "<tr>" + "".join(f"<td>{show(cell)}</td>" for cell in row) + "</tr>" for row in self.cells
        )
        notes = "".join(f"<p>{show(Cell(note))}</p>" for note in self.notes)
        # The classes stop a notebook from typesetting dollar signs in users' text.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><table><caption>{show(Cell(self.title))}</caption>'
            f"<thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>{notes}</div>"
        )

    def _as_json(self) -> str:
        document = {"title": self.title, "rows": self.rows, "notes": self.notes}
        return json.dumps(_strict(document), indent=2, allow_nan=False)

    def _as_csv(self) -> str:
        def show(value: Any) -> Any:
            if isinstance(value, dict):
                value = ",".join(f"{name}={item}" for name, item in value.items())
            if isinstance(value, list):
                value = "; ".join(map(str, value))
            return escaping.spreadsheet(value) if isinstance(value, str) else value

        names = list(dict.fromkeys(name for row in self.rows for name in row))
        text = io.StringIO()
        lines = [names, *([row.get(name) for name in names] for row in _strict(self.rows))]
        csv.writer(text, lineterminator="\n").writerows(map(show, line) for line in lines)
        return text.getvalue().removesuffix("\n")


def _strict(value: Any) -> Any:
    """Plain Python values, with None for what JSON cannot hold."""
    if isinstance(value, dict):
        return {name: _strict(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(item) for item in value]
    value = value.item() if hasattr(value, "item") else value
    return None if isinstance(value, float) and not math.isfinite(value) else value
