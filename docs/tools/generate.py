"""Writes the pages that come from the code. Run it after changing a bound, a flag or a public name."""

from pathlib import Path

import pacregistry
from api_page import api
from catalogue_page import catalogue
from cli_page import command_line
from order import proved_order
from order_drawing import drawing, section

FIGURE = "figures/order.svg"


def pages() -> dict[Path, str]:
    note = "<!-- Written by docs/tools/generate.py. -->"
    order = proved_order(pacregistry.names())
    parts = {"catalogue.md": catalogue(section(order, FIGURE)), "cli.md": command_line(), "api.md": api()}
    texts = {name: "\n\n".join([*paragraphs, note]) + "\n" for name, paragraphs in parts.items()}
    return {
        Path(__file__).parents[1] / name: text for name, text in {**texts, FIGURE: drawing(order)}.items()
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, "utf-8")
