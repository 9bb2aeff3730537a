"""Rendering a table as Markdown or HTML."""

import html

from pacregistry.reports.tables import escaping
from pacregistry.reports.tables.cells import Cell, Page


def as_markdown(page: Page) -> str:
    from tabulate import tabulate

    def show(cell: Cell) -> str:
        text = "$" + cell.math.replace("|", r"\vert ") + "$" if cell.math else escaping.markdown(cell.text)
        return f"**{text}**" if cell.best else text

    head, *body = [list(map(show, row)) for row in zip(*page.columns, strict=True)] or [[]]
    grid = tabulate(body, head, tablefmt="github", disable_numparse=True)
    parts = [escaping.markdown(page.title), grid, *map(escaping.markdown, page.notes)]
    return "\n\n".join(filter(None, parts))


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
