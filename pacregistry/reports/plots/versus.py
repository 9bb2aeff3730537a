"""The figure of `versus`: where each of two bounds is the tighter, and by how much."""

from typing import TYPE_CHECKING

import numpy as np

from pacregistry.bounds.bound import Bound
from pacregistry.bounds.registry.lookup import BoundLike
from pacregistry.dominance.dominates import dominates
from pacregistry.dominance.slices import Slice, slices
from pacregistry.reports.plots.style import PANEL_SIZE
from pacregistry.statuses import Validity
from pacregistry.validity.tuned_result import validity

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.collections import QuadMesh
    from matplotlib.figure import Figure

# The edges of the colour bands, in per cent of the larger bound. Within the first, the two count as equal.
_GAINS = (1e-4, 0.1, 1, 10, 50, 100)
# Blue against orange, which colour-blind readers can tell apart.
_FIRST = ("#08306b", "#2171b5", "#6baed6", "#bdd7e7", "#e3eef9")
_SECOND = ("#feedde", "#fdd0a2", "#fd8d3c", "#d94801", "#7f2704")
_BOTH_VACUOUS = "#d0d0d0"


def _name(bound: Bound) -> str:
    """A figure is seen without the table's notes."""
    return f"{bound.spec} (refuted)" if validity(bound) == Validity.REFUTED else bound.spec


def _title(part: Slice, bounds: tuple[Bound, Bound]) -> str:
    lines = [f"n = {part.plane.n}, delta = {part.plane.delta:g}"]
    if part.plane.posterior is not None:
        lines.append(f"posterior mass {part.plane.posterior:g} on one of two predictors")
    for bound, setting in zip(bounds, part.plane.settings, strict=True):
        if setting:
            lines.append(f"{bound.name} at " + ", ".join(f"{name} = {v:.4g}" for name, v in setting.items()))
    return "\n".join(lines)


def _draw(ax: "Axes", part: Slice, bounds: tuple[Bound, Bound]) -> "QuadMesh":
    from matplotlib.colors import BoundaryNorm, ListedColormap

    first, second = part.values
    with np.errstate(all="ignore"):
        gain = 100 * (first - second) / np.maximum(np.abs(first), np.abs(second))
    gain = np.ma.masked_invalid(np.where(np.minimum(first, second) < part.cap, gain, np.nan))
    colours = ListedColormap([*_FIRST, "white", *_SECOND])
    norm = BoundaryNorm([*(-edge for edge in reversed(_GAINS)), *_GAINS], colours.N)
    ax.set_facecolor(_BOTH_VACUOUS)
    ax.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(part.risks[1])), linscale=0.7)
    if part.plane.posterior is None:
        ax.set_yscale("symlog", linthresh=np.abs(part.heights[part.heights != 0]).min(), linscale=0.3)
        ax.set_ylabel("divergence d")
    else:
        ax.set(yscale="log", ylabel="prior mass on that predictor")
    # Each cell takes the value at its lower left corner.
    mesh = ax.pcolormesh(part.risks, part.heights, gain[:-1, :-1], cmap=colours, norm=norm, rasterized=True)
    for loser, marker in enumerate("os"):
        if places := [mark[:2] for mark in part.marks if mark[2] == loser]:
            name = bounds[loser].spec
            label = (
                f"each setting of {name} loses at one of these" if places[1:] else f"witness against {name}"
            )
            risks, heights = zip(*places, strict=True)
            ax.scatter(risks, heights, 60, "white", marker=marker, edgecolors="k", label=label, clip_on=False)
    if part.marks:
        ax.legend(loc="upper center", bbox_to_anchor=(0.5, -0.2), fontsize=9, frameon=False)
    ax.set(xlim=(part.risks[0], part.risks[-1]), ylim=(part.heights[0], part.heights[-1]))
    ax.set_xlabel("empirical risk x")
    ax.set_title(_title(part, bounds), fontsize=10)
    return mesh


def plot_versus(
    first: BoundLike,
    second: BoundLike,
    figure: "Figure | None" = None,
    *,
    n: float | None = None,
    delta: float | None = None,
) -> "Figure":
    """Draw where each of two bounds is the tighter, over the empirical risk and the divergence.

    There is a panel through each witness of `versus`, or one if they share a setting. Uniform parameters are
    tuned at every point, and the panel's title gives the others. The colours are computed in floats.

    Args:
        first: A Bound, or a registered name.
        second: The bound to compare it with.
        figure: An empty matplotlib figure to draw on, or None for a new one. It is returned.
        n: The sample size, as in `versus`.
        delta: The failure probability, as in `versus`.
    """
    forward, backward = (dominates(*pair, n=n, delta=delta) for pair in ((first, second), (second, first)))
    bounds, parts = (forward.tighter, forward.looser), slices(forward, backward)
    if figure is None:
        from matplotlib import pyplot

        figure = pyplot.figure(layout="constrained")
    # The panels are stacked, to fit a paper's column. The title and a legend need the extra height.
    figure.set_size_inches(PANEL_SIZE[0], 0.7 + (PANEL_SIZE[1] + 0.4) * len(parts))
    panels = list(figure.subplots(len(parts), squeeze=False).flat)
    ticks = [sign * edge for edge in _GAINS[1:] for sign in (-1, 1)]
    for ax, part in zip(panels, parts, strict=True):
        bar = figure.colorbar(_draw(ax, part, bounds), ax=ax, ticks=[0, *ticks], label="lower by")
        bar.set_ticklabels(["equal", *(f"{abs(tick):g}%" for tick in ticks)])
    one, other = map(_name, bounds)
    figure.suptitle(
        f"Blue: {one} is tighter.\nOrange: {other} is tighter.\nGrey: neither gives a useful value.",
        fontsize=10,
    )
    return figure
