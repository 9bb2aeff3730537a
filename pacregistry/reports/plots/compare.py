"""The figure of `compare`: Q-bar, the sufficient mass or B_min against r, with one curve for each bound."""

import math
import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from pacregistry.bounds.bound import Bound
from pacregistry.errors import PacRegistryError
from pacregistry.progress import steps
from pacregistry.reports.envelope import ENVELOPE, ENVELOPE_LABEL
from pacregistry.reports.plots.style import (
    draw_envelope,
    legend_below,
    line_style,
    log_mass_axis,
    panel_or_new,
    point_marker,
)
from pacregistry.reports.tables.table import Row, Table
from pacregistry.statuses import MassStatus, Validity

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.lines import Line2D

_SMOOTH_LEVELS = 121  # Enough for a curve to look smooth.
# Distances from a threshold, as fractions of the figure's width. Most of the rise lies within a pixel of it.
_PAST_THRESHOLD = np.geomspace(1e-6, 1e-2, 9)


def smooth_curves(table: Table, bounds: Sequence[Bound], compare_at: Callable[..., Table]) -> Table:
    """The table's rows, and more from `compare_at(bounds, levels, envelope=)` in their gaps."""
    levels = {row["r"] for row in table}
    left, right = min(levels), max(levels)
    if left == right:
        # One level makes no curve, so the figure covers the range around it.
        around = 2 * max(left, table[0].get("target", 0)) or 1
        left, right = 0.0, min(around, *(bound.max_loss for bound in bounds))
    even = np.linspace(left, right, _SMOOTH_LEVELS if len(levels) < _SMOOTH_LEVELS else 0)
    curves = Table(re.sub(r"\br = [^,]*, ", "", table.title), rows=list(table.rows))
    by_name = {bound.spec: bound for bound in bounds}
    for name, threshold in steps(list({row["bound"]: row.get("threshold") for row in table}.items())):
        near = np.empty(0) if threshold is None else threshold + (right - left) * _PAST_THRESHOLD
        if extra := sorted({r for r in np.append(even, near).tolist() if left <= r <= right} - levels):
            # The envelope comes only beside a bound.
            more = compare_at([by_name.get(name, bounds[0])], extra, envelope=name == ENVELOPE)
            curves.rows += [row for row in more if row["bound"] == name]
    return curves


def _curve_start(r: list[float], values: list[float], threshold: float | None) -> float | None:
    """The r at which Q-bar becomes positive, or None if the rows do not include a level where it is 0."""
    first = next((index for index, value in enumerate(values) if math.isfinite(value)), 0)
    if first == 0 or values[first - 1] != -math.inf:
        return None
    # Where D grows only linearly, no mass is needed for some distance past the threshold.
    return min(max(r[first - 1], threshold or 0.0), r[first])


def _label(name: str, values: list[float]) -> str:
    if math.isfinite(values[-1]):
        # Curves that differ by a factor of 10 can overlap at this scale, so the legend tells them apart.
        return name + f": {values[-1]:.4g}".replace("-", "\u2212")
    if any(map(math.isfinite, values)):
        return name
    return name + (": unreachable" if math.isnan(values[-1]) else ": no requirement")


def _draw(ax: "Axes", rows: Sequence[Row], values: list[float], index: int) -> "Line2D":
    """One curve. On an axis of log masses, whose range must already be set, it starts at the bottom edge."""
    r, style, is_envelope = [row["r"] for row in rows], line_style(index), rows[0]["bound"] == ENVELOPE
    points = [
        (level, value if math.isfinite(value) else math.nan) for level, value in zip(r, values, strict=True)
    ]
    if (start := _curve_start(r, values, rows[0].get("threshold"))) is not None:
        bottom = ax.get_ylim()[0]
        points.insert(next(i for i, value in enumerate(values) if math.isfinite(value)), (start, bottom))
        colour = "0.3" if is_envelope else style["color"]
        ax.scatter([start], [bottom], marker="^", s=30, color=colour, clip_on=False, zorder=3)
    xs, ys = zip(*points, strict=True)
    if is_envelope:
        return draw_envelope(ax, xs, ys, _label(ENVELOPE_LABEL, values))
    # A figure is seen without the table's notes.
    refuted = ", refuted" if rows[0].get("validity") == Validity.REFUTED else ""
    label = _label(f"{rows[0]['bound']}{refuted}", values)
    return ax.plot(xs, ys, label=label, **style, **point_marker(len(rows)))[0]


def _set_up_axes(ax: "Axes", table: Table, key: str) -> None:
    title, _, setting = table.title.partition(": ")
    ax.set_xlabel("risk level r")
    ax.locator_params(axis="x", nbins=6)  # More labels would touch in a paper's column.
    left, right = min(row["r"] for row in table), max(row["r"] for row in table)
    if left < right:
        ax.set_xlim(left, right)
    if key == "b_min":
        ax.set(ylabel=r"$B_\min(r, q)$", title=f"Minimum of the bound\n{setting}")
        values = [row[key] for row in table if math.isfinite(row[key])]
        ax.set_ylim(min([0, *values]), 1.05 * max(values, default=1) or 1)
        ax.grid(alpha=0.25)
        return
    # The envelope rises from far below the bounds, so only its last value sets the range.
    shown = (row for row in table if row["bound"] != ENVELOPE or row["r"] == right)
    log_mass_axis(ax, [row[key] for row in shown if row[key] is not None])
    if key == "log10_q_bar":
        ax.set(ylabel=r"$\log_{10}$ $\bar{Q}$", title=f"{title}\n{setting}")
    else:
        ax.set_ylabel(r"$\log_{10}$ sufficient mass")
        ax.set_title(f"Sufficient prior mass on risks up to r\n{setting}")


def plot_comparison(table: Table, ax: "Axes | None" = None, *, sufficient: bool = False) -> "Axes":
    """Draw log10 Q-bar, the sufficient mass or B_min against r, from `compare` or `compare_b_min`.

    A curve of Q-bar rises from the bottom edge at its threshold, left of which no mass is needed.

    Args:
        table: The result of either function.
        ax: The matplotlib axes to draw on, or None for new ones. They are returned.
        sufficient: Draw the sufficient mass in place of Q-bar.
    """
    key, status = ("log10_sufficient_mass", "sufficient_status") if sufficient else ("log10_q_bar", "status")
    if not (table and (key in table[0] or "b_min" in table[0])):
        raise PacRegistryError("plot_comparison needs a table with rows, from compare or compare_b_min.")
    ax, key = panel_or_new(ax), key if key in table[0] else "b_min"
    _set_up_axes(ax, table, key)
    ends: dict[Line2D, float] = {}
    names = dict.fromkeys(row["bound"] for row in table if row[key] is not None)
    for index, name in enumerate(names):
        rows = sorted((row for row in table if row["bound"] == name), key=lambda row: row["r"])
        values = [math.nan if row.get(status) == MassStatus.UNREACHABLE else row[key] for row in rows]
        ends[_draw(ax, rows, values, index)] = -math.inf if math.isnan(values[-1]) else values[-1]
    caption = "Each number is the value at the right edge."
    if not sufficient and any(row[status] == MassStatus.NONE for row in table):
        caption += " No mass is needed left of \u25b2, the phase transition."
    legend_below(ax, sorted(ends, key=lambda line: -ends[line]), caption)
    return ax
