"""Writing each exhibit to its own files, and all of them to one self-contained HTML page."""

import base64
import html
from pathlib import Path

import pacregistry
from pacregistry.reports import save_figure, steps, write_text
from pacregistry_bounds.paper import envelope, extensions, figures, printed, sharper
from pacregistry_bounds.paper.exhibit import Exhibit
from pacregistry_bounds.paper.setting import DELTA, TARGET, N

_PARTS = {
    "The paper": (
        figures.figure_1,
        figures.figure_2,
        figures.figure_3,
        printed.table_1,
        printed.numbers,
        printed.errata,
    ),
    "Extensions of the paper": (
        sharper.theorem_3,
        extensions.every_bound,
        envelope.distances,
        envelope.curves,
        extensions.band,
        extensions.clusters,
    ),
}
_TITLE = "How good is PAC-Bayes at explaining generalisation? Recomputed"
_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; max-width: 64rem; margin: 2rem auto; padding: 0 1rem }
h2 { border-bottom: 2px solid #0072b2; margin-top: 2.5rem }
img { max-width: 100%; max-height: 48rem } section > div { overflow-x: auto }
table { border-collapse: collapse; font-size: 14px; font-variant-numeric: tabular-nums }
caption { text-align: left; font-style: italic; padding-bottom: .3rem }
th, td { text-align: left; vertical-align: top; padding: .25rem .7rem; border-bottom: 1px solid #ddd }
th { border-bottom: 2px solid #555 }
#numbers td:nth-child(2), #numbers td:nth-child(3) { white-space: nowrap }
"""


def _write_exhibit(exhibit: Exhibit, folder: Path) -> str:
    """Write the exhibit's data and figure, and return its section of the page."""
    write_text(folder / f"{exhibit.name}.csv", exhibit.table.render("csv") + "\n")
    heading = html.escape(exhibit.heading)
    if exhibit.figure is None:
        body = exhibit.table._repr_html_()
    else:
        for kind in ("pdf", "png"):
            save_figure(exhibit.figure, folder / f"{exhibit.name}.{kind}")
        image = base64.b64encode((folder / f"{exhibit.name}.png").read_bytes()).decode()
        body = f'<img alt="{heading}" src="data:image/png;base64,{image}">'
    return (
        f'<section id="{exhibit.name}"><h3>{heading}</h3><p>{html.escape(exhibit.text)}</p>{body}</section>'
    )


def write_report(folder: Path) -> Path:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise pacregistry.PacRegistryError(f"Cannot make the folder {folder}: {error.strerror}.") from None
    exhibits = {make: make() for make in steps([make for part in _PARTS.values() for make in part])}
    body = "".join(
        f"<h2>{title}</h2>" + "".join(_write_exhibit(exhibits[make], folder) for make in part)
        for title, part in _PARTS.items()
    )
    write_text(
        page := folder / "report.html",
        f'<!doctype html>\n<html lang="en"><meta charset="utf-8"><title>{_TITLE}</title>'
        f'<meta name="viewport" content="width=device-width, initial-scale=1"><style>{_STYLE}</style>'
        f"<h1>{_TITLE}</h1><p>The paper is by Picard-Weibel, Clerico, Moscoviz and Guedj, 2025 (arXiv "
        f"2503.08231). This page was computed by pacregistry {pacregistry.__version__}. Unless stated "
        f"otherwise, there are n = {N} examples, delta = {DELTA}, and the target is G = {TARGET}. A prior "
        "reaches the target if some posterior has a bound of at most G. Q-bar, the necessary mass, is the "
        "smallest mass that such a prior can put on predictors with empirical risk below r. It is 0 for r up "
        "to the threshold, and tends to Q_max as r grows."
        f"</p>{body}</html>\n",
    )
    return page
