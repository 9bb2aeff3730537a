"""What all figures share: colours, axes, legends and saving."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from pacregistry.errors import PacRegistryError
from pacregistry.reports.output import atomic_write

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# Okabe and Ito's palette, without its yellow. Line styles repeat on a different cycle.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_DASHES = ("-", "--", "-.", ":")
_IMAGE_FORMATS = ("png", "pdf", "svg", "eps", "jpg", "jpeg")


def line_style(index: int) -> dict[str, Any]:
    """Keywords for `plot` that give line number `index`, of up to 28, a style that is colour-blind safe."""
    return {
        "color": COLOURS[index % len(COLOURS)],
        "linestyle": _DASHES[index % len(_DASHES)],
        "linewidth": 1.8,
    }


def new_figure(width: float = 8.0, height: float = 4.8) -> "Figure":
    """A matplotlib figure of this size in inches, which needs no display."""
    from matplotlib.figure import Figure

    return Figure(figsize=(width, height), layout="constrained")


def axes_or_new(ax: "Axes | None") -> "Axes":
    """`ax` itself, or for None the axes of a new pyplot figure."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(figsize=(8, 4.8), layout="constrained")[1]


def image_format(path: Path) -> str:
    kind = path.suffix.lower().lstrip(".")
    if kind not in _IMAGE_FORMATS:
        raise PacRegistryError(
            f"The figure {path} must end in one of {', '.join('.' + f for f in _IMAGE_FORMATS)}."
        )
    return kind


def save_figure(figure: "Figure", path: Path) -> None:
    """Write the figure to a file, atomically, in the format of the file's extension."""
    with atomic_write(path) as stream:
        figure.savefig(stream, format=image_format(path), dpi=150)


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
