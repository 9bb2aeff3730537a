"""The figure of `tightest`: each bound as a curve against n, the risk or KL, or else a map of the winners."""

from typing import TYPE_CHECKING

import numpy as np

from pacregistry.errors import PacRegistryError
from pacregistry.reports.plots.style import (
    axis_scale,
    draw_envelope,
    legend_below,
    line_style,
    panel_or_new,
    point_marker,
)
from pacregistry.reports.plots.winners import bound_keys, doubt_about, draw_map
from pacregistry.reports.tables.table import Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_AXIS_LABELS = {"n": "number of examples n", "risk": "empirical risk", "kl": "KL (nats)"}
# Against a logarithmic axis, values that span more than this factor get one too.
_LINEAR_VALUES = 10
# Room above and below the curves, as a share of their range. The hatching needs more.
_MARGINS = np.array([-0.12, 0.04])


def require_drawable(varying: list[str]) -> None:
    """`varying` names those of n, risk and kl that have several values."""
    if "n" in varying and len(varying) > 1:
        raise PacRegistryError("A figure against n needs one risk and one KL value.")


def _draw_curves(ax: "Axes", table: Table, against: str) -> None:
    rows = sorted(table, key=lambda row: row[against])
    first, xs = rows[0], np.array([row[against] for row in rows], dtype=float)
    curves = {name: np.array([row[key] for row in rows]) for name, key in bound_keys(table).items()}
    for index, (name, values) in enumerate(curves.items()):
        label = f"{name}, {doubt_about(name, first)}".removesuffix(", ")
        label = label.replace(" (oracle)", " (oracle, no certificate)")
        ax.plot(xs, values, label=label, **line_style(index), **point_marker(len(rows)))
    envelope = np.array([row["envelope"] for row in rows if "envelope" in row])

    # A vacuous value says nothing, so the curves leave the figure at the largest loss.
    drawn = np.concatenate([*curves.values(), envelope])
    drawn = np.unique(np.minimum(drawn[np.isfinite(drawn)], first.get("max_loss", 1)))
    name, options = axis_scale(xs)
    ax.set_xscale(name, **options)
    if drawn.size > 1:
        ax.set_yscale("log" if name != "linear" and 0 < _LINEAR_VALUES * drawn[0] < drawn[-1] else "linear")
        ends = (scale := ax.yaxis.get_transform()).transform(drawn[[0, -1]])
        ax.set_ylim(*scale.inverted().transform(ends + _MARGINS * np.ptp(ends)))
    if envelope.size:
        draw_envelope(ax, xs, envelope)

    names = {"n": "n", "risk": "risk", "kl": "KL", "delta": "delta"}
    ax.set_title(", ".join(f"{name} = {first[key]:.10g}" for key, name in names.items() if key != against))
    ax.set(xlim=(xs[0], xs[-1]), xlabel=_AXIS_LABELS[against], ylabel="value of the bound")
    ax.grid(alpha=0.25)
    legend_below(ax)


def plot_tightest(table: Table, ax: "Axes | None" = None) -> "Axes":
    """Draw the table of `tightest`, at a size for one column of a paper.

    If just one of n, the risk and KL varies, each bound is a curve against it, with any envelope beneath.

    Otherwise the figure is a map over KL/n and the empirical risk. Colours show the winner, or the bounds
    that tie, with their validity. Numbers show its lead, as a share of the runner-up's certificate, and below
    1% the colour is pale. With the envelope, the numbers show how far that is below the winner. Regions where
    every bound is vacuous, or nearly so, are grey.

    Args:
        table: The result of `tightest`.
        ax: The axes to draw on, or None for new ones.
    """
    if not (isinstance(table, Table) and len(table) and "winners" in table[0]):
        raise PacRegistryError("plot_tightest needs the table that tightest returns.")
    varying = [key for key in _AXIS_LABELS if any(row[key] != table[0][key] for row in table)]
    require_drawable(varying)
    ax = panel_or_new(ax)
    if len(varying) == 1:
        _draw_curves(ax, table, varying[0])
    else:
        draw_map(ax, table)
    return ax
