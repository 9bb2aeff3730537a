"""Rendering a table as LaTeX, Markdown or HTML."""

import html
import re
import textwrap

from pacregistry.reports.tables import escaping
from pacregistry.reports.tables.cells import Cell, Page

# The footnote's lines are kept about as long as the table is wide, so that they do not stretch it.
_SHORTEST_FOOTNOTE_LINE = 60


def as_markdown(page: Page) -> str:
    from tabulate import tabulate

    def show(cell: Cell) -> str:
        text = "$" + cell.math.replace("|", r"\vert ") + "$" if cell.math else escaping.markdown(cell.text)
        return f"**{text}**" if cell.best else text

    head, *body = [list(map(show, row)) for row in zip(*page.columns, strict=True)] or [[]]
    grid = tabulate(body, head, tablefmt="github", disable_numparse=True)
    parts = [escaping.markdown(page.title), grid, *map(escaping.markdown, page.notes)]
    return "\n\n".join(filter(None, parts))


def _latex_cell(cell: Cell) -> str:
    formula = cell.math
    if escaping.NUMBER.fullmatch(cell.text) and not cell.verbatim:
        formula = re.sub(r"[eE]\+?(-?)0*(\d+)", r" \\times 10^{\1\2}", cell.text)
    if formula:
        return rf"$\mathbf{{{formula}}}$" if cell.best else f"${formula}$"
    return escaping.latex(cell.text)


def _footnote_lines(text: str, width: int) -> list[str]:
    """A sentence that does not fit on a line starts the next, so that a warning stays in one piece."""
    lines: list[str] = []
    for sentence in re.split(r"(?<=\.) ", text) if text else ():
        if lines and len(lines[-1]) + len(sentence) < width:
            lines[-1] += f" {sentence}"
        else:
            lines += textwrap.wrap(sentence, width, break_on_hyphens=False)
    return lines


def as_latex(page: Page) -> str:
    """A booktabs table."""
    rows = list(zip(*page.columns, strict=True)) or [()]
    head, *body = (" & ".join(map(_latex_cell, row)) + r" \\" for row in rows)
    # Fractions in neighbouring rows would touch.
    body = [row + r" \addlinespace" * (r"\frac" in row) for row in body]
    comments = [f"% {escaping.visible(line)}" for line in (page.title, *page.notes)]
    count, width = len(page.columns), sum(max(len(cell.text) for cell in c) + 2 for c in page.columns)
    foot = [
        rf"\multicolumn{{{count}}}{{l}}{{\footnotesize {escaping.latex(line)}}} \\"
        for line in _footnote_lines(page.footnote, max(width, _SHORTEST_FOOTNOTE_LINE))
    ]
    start = rf"\begin{{tabular}}{{{'l' * count}}}"
    return "\n".join(
        [*comments, start, r"\toprule", head, r"\midrule", *body, r"\bottomrule", *foot, r"\end{tabular}"]
    )


def as_html(page: Page) -> str:
    def show(cell: Cell) -> str:
        text = html.escape(escaping.visible(cell.text))
        return f"<b>{text}</b>" if cell.best else text

    names, *rows = list(zip(*page.columns, strict=True)) or [()]
    head = "".join(f"<th>{show(cell)}</th>" for cell in names)
    body = "".join("<tr>" + "".join(f"<td>{show(cell)}</td>" for cell in row) + "</tr>" for row in rows)
    notes = "".join(f"<p>{show(Cell(note))}</p>" for note in page.notes)
    # The classes stop a notebook from typesetting dollar signs in users' text.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><table><caption>{show(Cell(page.title))}</caption>'
        f"<thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>{notes}</div>"
    )
