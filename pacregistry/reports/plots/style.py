"""What all figures share: colours, axes, legends and saving."""

import math
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from pacregistry.errors import PacRegistryError
from pacregistry.hints import Floats
from pacregistry.reports.envelope import ENVELOPE_LABEL
from pacregistry.reports.output import atomic_write

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D

# Okabe and Ito's palette, without its yellow. Line styles repeat on a different cycle.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_DASHES = ("-", "--", "-.", ":")
_IMAGE_FORMATS = ("png", "pdf", "svg", "eps", "jpg", "jpeg")

PANEL_SIZE = 4.2, 3.2
"""In inches, without a legend. Shrunk to a paper's column of 3.25 inches, 9-point text is 7 points high."""
_LEGEND_POINTS, _TITLE_POINTS = 9, 10
# The characters of a legend that span a panel, and that a legend's entry needs for its handle.
_PANEL_CHARACTERS, _HANDLE_CHARACTERS = 58, 6
# The legend starts this many points below the axes, clear of the tick labels and the axis label.
_LEGEND_DROP = 37
# Marks a figure that was made here, and so may grow to hold its legends.
_GROWS = "panels"
# Pixels across an image, at least: 350 to the inch in a paper's column.
_MIN_PIXELS = 1150
_MARKED_POINTS = 16  # A curve with fewer points has a marker on each.
# Values that span more than this factor, and are not evenly spaced, get a logarithmic axis.
LINEAR_SPAN = 50


def line_style(index: int) -> dict[str, Any]:
    """Keywords for `plot` that give line number `index`, of up to 28, a style that is colour-blind safe."""
    return {
        "color": COLOURS[index % len(COLOURS)],
        "linestyle": _DASHES[index % len(_DASHES)],
        "linewidth": 1.8,
    }


def point_marker(points: int) -> dict[str, Any]:
    return {"marker": "o" if points < _MARKED_POINTS else "", "markersize": 4}


def new_figure(width: float = 8.0, height: float = 4.8) -> "Figure":
    """A matplotlib figure of this size in inches, which needs no display."""
    from matplotlib.figure import Figure

    return Figure(figsize=(width, height), layout="constrained")


def panel_figure(rows: int = 1, columns: int = 1) -> "Figure":
    """A figure for so many panels, each of which fits a paper's column. It grows with `legend_below`."""
    figure = new_figure(PANEL_SIZE[0] * columns, PANEL_SIZE[1] * rows)
    figure.set_gid(_GROWS)
    return figure


def axes_or_new(ax: "Axes | None") -> "Axes":
    """`ax` itself, or for None the axes of a new pyplot figure."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(figsize=(8, 4.8), layout="constrained")[1]


def panel_or_new(ax: "Axes | None") -> "Axes":
    """`axes_or_new`, with a new figure like those of `panel_figure`."""
    if ax is None:
        ax = axes_or_new(None)
        ax.figure.set(size_inches=PANEL_SIZE, gid=_GROWS)
    return ax


def image_format(path: Path) -> str:
    kind = path.suffix.lower().lstrip(".")
    if kind not in _IMAGE_FORMATS:
        raise PacRegistryError(
            f"The figure {path} must end in one of {', '.join('.' + f for f in _IMAGE_FORMATS)}."
        )
    return kind


def save_figure(figure: "Figure", path: Path) -> None:
    """Write the figure to a file, atomically, in the format of the file's extension."""
    from matplotlib import rc_context

    # Some conferences reject a file with matplotlib's default Type 3 fonts. Type 42 is TrueType.
    with atomic_write(path) as stream, rc_context({"pdf.fonttype": 42, "ps.fonttype": 42}):
        figure.savefig(stream, format=image_format(path), dpi=max(150, _MIN_PIXELS / figure.get_figwidth()))


def axis_scale(values: Floats) -> tuple[str, dict[str, float]]:
    """The name and the options of a scale for these sorted values."""
    positive, gaps = values[values > 0], np.diff(values)
    if positive.size < 2 or positive[-1] < LINEAR_SPAN * positive[0] or np.allclose(gaps, gaps[0], 1e-3, 0):
        return "linear", {}
    return ("log", {}) if values[0] > 0 else ("symlog", {"linthresh": positive[0], "linscale": 0.5})


def draw_envelope(ax: "Axes", xs: ArrayLike, ys: ArrayLike, label: str = ENVELOPE_LABEL) -> "Line2D":
    """A thin line over a hatched region, unlike any bound's curve. The y range must already be set."""
    ax.fill_between(xs, ax.get_ylim()[0], ys, facecolor="none", hatch="////", edgecolor="0.8", linewidth=0)
    return ax.plot(xs, ys, color="0.3", linewidth=0.8, label=label, zorder=3)[0]


def log_mass_axis(ax: "Axes", values: ArrayLike) -> None:
    """Scale the y axis for these log10 masses. If any is below -40, the axis is itself logarithmic."""
    from matplotlib.ticker import FuncFormatter, NullLocator

    values = np.asarray(values, dtype=float)
    lowest = min(values[np.isfinite(values)].min(initial=0), -0.1)
    if lowest < -40:
        ax.set_yscale("symlog", linthresh=1, linscale=0.4)
        steps = (1, 3) if lowest > -2e4 else (1,)
        ax.set_yticks([0, *(-m * 10.0**k for k in range(int(math.log10(-lowest)) + 2) for m in steps)])
        ax.yaxis.set_minor_locator(NullLocator())
        ax.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.0f}".replace("-", "\u2212")))
        ax.set_ylim(1.7 * lowest, 0.3)
    else:
        ax.set_ylim(1.08 * lowest, -0.04 * lowest)
    ax.grid(alpha=0.25)


def side_legend(ax: "Axes", **options: Any) -> None:
    """Put a legend to the right of the axes, where it hides no curve. `options` go to `ax.legend`."""
    entries = len(ax.get_legend_handles_labels()[1])
    ax.legend(
        loc="upper left",
        bbox_to_anchor=(1.01, 1),
        fontsize=9 if entries < 15 else 8,
        frameon=False,
        handlelength=3,
        **options,
    )


def _legend_columns(labels: list[str]) -> int:
    """Two if they fit a panel, and otherwise one. matplotlib fills the left column first."""
    widths = [max(map(len, label.split("\n"))) + _HANDLE_CHARACTERS for label in labels]
    left, right = np.array_split(widths, 2)
    return 2 if left.max(initial=0) + right.max(initial=0) <= _PANEL_CHARACTERS else 1


def legend_below(ax: "Axes", handles: "Sequence[Artist] | None" = None, caption: str = "") -> None:
    """Finish a panel with a legend and a caption under it, where they take none of a column's width."""
    from matplotlib.transforms import ScaledTranslation

    figure: Any = ax.figure
    ax.title.set_fontsize(_TITLE_POINTS)
    handles = ax.get_legend_handles_labels()[0] if handles is None else handles
    legend = ax.legend(
        handles=handles,
        loc="upper center",
        # A panel's centre is a little left of that of its axes, which have labels on their left.
        bbox_to_anchor=(0.42, 0),
        bbox_transform=ax.transAxes + ScaledTranslation(0, -_LEGEND_DROP / 72, figure.dpi_scale_trans),
        ncols=_legend_columns([str(handle.get_label()) for handle in handles]),
        fontsize=_LEGEND_POINTS,
        frameon=False,
        borderaxespad=0,
        borderpad=0.1,
        columnspacing=1,
        labelspacing=0.3,
        handlelength=2.5,
    )
    height = legend.get_window_extent().height
    if caption:
        text = textwrap.fill(caption, _PANEL_CHARACTERS, break_on_hyphens=False)
        place: dict[str, Any] = {
            "xycoords": legend,
            "textcoords": "offset points",
            "ha": "center",
            "va": "top",
        }
        height += (
            ax.annotate(text, (0.5, 0), (0, -4), fontsize=_LEGEND_POINTS, **place).get_window_extent().height
        )
    if figure.get_gid() == _GROWS and (panel := ax.get_subplotspec()) and panel.is_first_col():
        figure.set_figheight(figure.get_figheight() + height / figure.dpi)
