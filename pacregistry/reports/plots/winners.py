"""The map of `tightest`: the winning bound over KL/n and the empirical risk."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from pacregistry.hints import Floats
from pacregistry.pickling import stored
from pacregistry.reports.plots.style import COLOURS, axis_scale, legend_below
from pacregistry.reports.tables.table import Row, Table
from pacregistry.statuses import PlainStrEnum

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis


@stored
class MapOutcome(PlainStrEnum):
    """The result of ranking the bounds at one point of the map."""

    WIN = "win"
    TIE = "tie"
    NEARLY_VACUOUS = "nearly vacuous"
    VACUOUS = "vacuous"
    UNPROVED = "unproved"


_GREYS = {MapOutcome.NEARLY_VACUOUS: "#cccccc", MapOutcome.VACUOUS: "#999999"}
# The palette without its black, which would hide the contours, and then some more for crowded maps.
_HUES = (*COLOURS[:-1], "#332288", "#999933", "#882255", "#117733", "#DDCC77", "#AA4499")
# Leads that get a contour, in percent of the runner-up's certificate. Below the first the colour is pale:
# a parameter's grid is about that coarse, and the winner there changes from one grid value to the next.
_CONTOUR_LEADS = (1, 3, 10, 30)
_STRONG, _PALE = 0.75, 0.3  # Opacities.
# With fewer points along an axis, contours would show the interpolation more than the bounds.
_MIN_CONTOUR_POINTS = 12


def _value_key(table: Table) -> str:
    """Oracle values are no certificates, so they have other keys."""
    return "certificate" if "certificate" in table[0] else "value"


def bound_keys(table: Table) -> dict[str, str]:
    """The key of each bound's own values, by the bound's name."""
    prefix = f"{_value_key(table)}_"
    return {key.removeprefix(prefix): key for key in table[0] if key.startswith(prefix)}


def doubt_about(name: str, row: Row) -> str:
    """The word for a bound that is not known to be valid. A figure is seen without the table's notes."""
    return next((doubt for doubt in ("refuted", "unproved") if name in row.get(doubt, ())), "")


def _legend_label(row: Row) -> str:
    pairs = zip(row["winners"], row["validities"], strict=True)
    winners = " = ".join(f"{name} ({verdict})" for name, verdict in pairs).replace(") (", ", ")
    if lower := row.get("lower_unproved"):
        return f"{winners or 'none'}, though\n{lower} ({doubt_about(lower, row)}) is lower"
    return str(row["outcome"]) if row["outcome"] in _GREYS else winners


def _edges(axis: "Axis", values: Floats) -> Floats:
    """Cell borders, halfway between the values as the axis shows them."""
    transform = axis.get_transform()
    at = transform.transform(values)
    halves = np.diff(at) / 2 if at.size > 1 else np.array([abs(at[0]) / 10 or 0.01])
    edges = np.concatenate([at[:1] - halves[0], at[:-1] + halves[: at.size - 1], at[-1:] + halves[-1]])
    return np.asarray(np.maximum(transform.inverted().transform(edges), 0))


def _draw_percentages(ax: "Axes", xs: Floats, ys: Floats, leads: Floats) -> None:
    """Contours, or on a coarse grid the value in each cell."""
    if min(leads.shape) >= _MIN_CONTOUR_POINTS:
        known = leads[np.isfinite(leads)]
        if levels := [level for level in _CONTOUR_LEADS if np.any(known < level) and np.any(known > level)]:
            lines = ax.contour(xs, ys, leads, levels, colors="black", linewidths=0.6)
            ax.clabel(lines, fmt="%g%%", fontsize=8)
    elif max(leads.shape) < _MIN_CONTOUR_POINTS:
        for axis, values in ((ax.xaxis, xs), (ax.yaxis, ys)):
            axis.set_ticks(values, [f"{value:.3g}" for value in values])
            axis.set_ticks([], minor=True)
        across, up = _edges(ax.xaxis, xs), _edges(ax.yaxis, ys)
        for i, j in np.argwhere(np.isfinite(leads)):
            # A cell at 0 is cut in half by the axis, so its text moves inward.
            place = xs[j] or across[1] / 2, ys[i] or up[1] / 2
            ax.annotate(f"{float(f'{leads[i, j]:.2g}'):g}%", place, ha="center", va="center", fontsize=8)


def draw_map(ax: "Axes", table: Table) -> None:
    from matplotlib.colors import to_rgba

    (xs, columns), (ys, lines) = (
        np.unique([row[key] for row in table], return_inverse=True) for key in ("kl_per_example", "risk")
    )
    regions = [_legend_label(row) for row in table]
    coloured = sorted(set(regions) - set(_GREYS))
    colours = {
        region: to_rgba(_HUES[index % len(_HUES)], _STRONG) for index, region in enumerate(coloured)
    } | {str(region): to_rgba(grey) for region, grey in _GREYS.items() if region in regions}

    image, (leads, room) = np.zeros((ys.size, xs.size, 4)), np.full((2, ys.size, xs.size), np.nan)
    image[lines, columns] = [colours[region] for region in regions]
    value, has_envelope = _value_key(table), "envelope" in table[0]
    for row, line, column in zip(table, lines, columns, strict=True):
        if row["outcome"] in _GREYS:
            continue
        if row["lead"] is not None:
            leads[line, column] = 100 * row["lead"] / (row[value] + row["lead"])
        if (distance := row.get(f"distance_{row['tightest']}")) is not None:
            room[line, column] = 100 * distance / row[value]
    image[leads < _CONTOUR_LEADS[0], 3] = _PALE
    for set_scale, values in ((ax.set_xscale, xs), (ax.set_yscale, ys)):
        name, options = axis_scale(values)
        set_scale(name, **options)
    ax.pcolormesh(_edges(ax.xaxis, xs), _edges(ax.yaxis, ys), image, rasterized=True)
    _draw_percentages(ax, xs, ys, room if has_envelope else leads)

    ax.set(xlabel="KL / n", ylabel="empirical risk")
    ax.set_title(f"{table.title}\nFor choosing a bound before seeing the data")
    _draw_legend(ax, table, colours)


def _draw_legend(ax: "Axes", table: Table, colours: Mapping[str, tuple[float, float, float, float]]) -> None:
    from matplotlib.patches import Patch

    winners = {name for row in table if row["outcome"] not in _GREYS for name in row["winners"]}
    handles = [
        Patch(facecolor=colour, label=label.replace(" = ", "\n= ")) for label, colour in colours.items()
    ]
    losers = [name for name in bound_keys(table) if name not in [*winners, *table[0].get("unproved", [])]]
    numbers = "the winner's lead over the runner-up"
    if "envelope" in table[0]:
        numbers = "how far the lower envelope (not a bound) is below the winner"
    caption = f"Numbers: {numbers}. Pale: a lead below {_CONTOUR_LEADS[0]}%."
    caption += f" Tightest nowhere here: {', '.join(losers)}." if losers else ""
    legend_below(ax, handles, caption)
