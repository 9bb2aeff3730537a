"""Figures. Each function draws on the matplotlib axes given, or on new ones, and returns them."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from pacregistry.auditing.frequencies import Coverage
from pacregistry.errors import PacRegistryError
from pacregistry.priors.diagnosis import Diagnosis
from pacregistry.reports.output import replacing
from pacregistry.reports.table import Table

# Okabe and Ito's palette, without its yellow. Line styles repeat on a different cycle.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_DASHES = ("-", "--", "-.", ":")
IMAGE_FORMATS = ("png", "pdf", "svg", "eps", "jpg", "jpeg")


def line_style(index: int) -> dict[str, Any]:
    """A colour and a dash pattern that colour-blind readers can tell apart, for up to 28 lines."""
    return {
        "color": COLOURS[index % len(COLOURS)],
        "linestyle": _DASHES[index % len(_DASHES)],
        "linewidth": 1.8,
    }


def new_figure(width: float = 8.0, height: float = 4.8) -> Any:
    """A figure that needs no display."""
    from matplotlib.figure import Figure

    return Figure(figsize=(width, height), layout="constrained")


def axes_or_new(ax: Any) -> Any:
    """The axes given, or new pyplot ones for None."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(figsize=(8, 4.8), layout="constrained")[1]


def image_format(path: Path) -> str:
    kind = path.suffix.lower().lstrip(".")
    if kind not in IMAGE_FORMATS:
        raise PacRegistryError(
            f"The figure {path} must end in one of {', '.join('.' + f for f in IMAGE_FORMATS)}."
        )
    return kind


def save_figure(figure: Any, path: Path) -> None:
    """Write the figure whole or not at all, in the format that the name ends in."""
    with replacing(path) as stream:
        figure.savefig(stream, format=image_format(path), dpi=150)


def log_mass_axis(ax: Any, values: Any) -> None:
    """Scale the y axis for log10 masses. Where they lie decades apart, the axis is itself logarithmic."""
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


def side_legend(ax: Any, **options: Any) -> None:
    """A legend to the right of the axes, where it hides no curve."""
    entries = len(ax.get_legend_handles_labels()[1])
    ax.legend(
        loc="upper left",
        bbox_to_anchor=(1.01, 1),
        fontsize=9 if entries < 15 else 8,
        frameon=False,
        handlelength=3,
        **options,
    )


def plot_comparison(table: Table, ax: Any = None, *, sufficient: bool = False) -> Any:
    """log10 Q-bar, the sufficient mass or B_min against r, from `compare` or `compare_b_min`."""
    ax = axes_or_new(ax)
    key, status = ("log10_sufficient_mass", "sufficient_status") if sufficient else ("log10_q_bar", "status")
    key = key if key in table[0] else "b_min"
    drawn, lines = [], []
    for index, name in enumerate(dict.fromkeys(row["bound"] for row in table)):
        rows = sorted((row for row in table if row["bound"] == name), key=lambda row: row["r"])
        values = [np.nan if row.get(status) in ("none", "unreachable") else row[key] for row in rows]
        if np.isnan(values).all():
            name += " (unreachable)" if rows[-1][status] == "unreachable" else " (no requirement)"
        elif np.isfinite(values[-1]):
            # Curves that differ by a decade can overlap at this scale, so the legend tells them apart.
            name += f" ({values[-1]:.4g})".replace("-", "\u2212")
        marker = "o" if len(rows) < 16 else ""
        lines += ax.plot(
            [row["r"] for row in rows], values, label=name, marker=marker, markersize=4, **line_style(index)
        )
        drawn += values
    title, _, setting = table.title.partition(": ")
    ax.set_xlabel("risk level r")
    if key == "b_min":
        ax.set(ylabel=r"$B_\min(r, q)$", title=f"Least bound\n{setting}")
        ax.grid(alpha=0.25)
    else:
        log_mass_axis(ax, drawn)
        title = "Prior mass on risks up to r that is sufficient" if sufficient else title
        ax.set(
            ylabel=r"$\log_{10}$ sufficient mass" if sufficient else r"$\log_{10} \bar{Q}$",
            title=f"{title}\n{setting}",
        )
        levels = [row["r"] for row in table]
        ax.update_datalim([(min(levels), 0), (max(levels), 0)])
        ax.autoscale(axis="x")
        if not sufficient and any(row[status] == "none" for row in table):
            ax.set_xlabel("risk level r (left of where a curve starts, no mass is required)")
    lines.sort(key=lambda line: -np.nan_to_num(line.get_ydata()[-1], nan=-np.inf))
    side_legend(ax, handles=lines, title="bound (value at the right)")
    return ax


def plot_diagnosis(diagnosis: Diagnosis, ax: Any = None) -> Any:
    """The prior's mass below each r, against the necessary and the sufficient mass."""
    ax, r = axes_or_new(ax), diagnosis.r
    has, needs, enough = (
        np.where(np.isfinite(logs), logs / math.log(10), np.nan)
        for logs in (diagnosis.log_mass_inclusive, diagnosis.log_necessary, diagnosis.log_sufficient)
    )
    ax.plot(r, has, drawstyle="steps-post", color="black", label="the prior's mass")
    ax.plot(r, needs, label="necessary", **line_style(1))
    ax.plot(r, np.where(enough < 0, enough, np.nan), label="sufficient", **line_style(2))
    ax.axvline(diagnosis.target, color="grey", linewidth=0.8, label="target")
    if diagnosis.shortfall > 0 and diagnosis.shortest_r is not None:
        ax.axvline(diagnosis.shortest_r, label="falls shortest", **(line_style(3) | {"linewidth": 1.4}))
    log_mass_axis(ax, np.concatenate([has, needs, enough]))
    ax.set(xlabel="risk level r", ylabel=r"$\log_{10}$ mass on risks below r")
    ax.set_title(f"{diagnosis.bound.spec}: {diagnosis.verdict}")
    side_legend(ax)
    return ax


def plot_coverage(result: Coverage, ax: Any = None, *, given: str = "risk") -> Any:
    """The failure rate given the observed "risk" or the chosen "predictor", beside the long-run rate."""
    from matplotlib.ticker import MaxNLocator

    if given not in ("risk", "predictor"):
        raise PacRegistryError(f"given = {given!r} must be 'risk' or 'predictor'.")
    ax, rates = axes_or_new(ax), result.by_risk if given == "risk" else result.by_predictor
    at, chance, failure, low, high = np.array(
        [[r.given, r.probability, r.failure, r.low, r.high] for r in rates]
    ).T
    width = 1 / result.n if given == "risk" else 0.6
    ax.bar(at, chance, width, color="lightgrey", label="probability of observing it")
    spread = None if result.exact else [failure - low, high - failure]
    label = "failure rate given it" + ("" if result.exact else " (95% interval)")
    ax.errorbar(at, failure, spread, fmt="o", markersize=3.5, elinewidth=0.6, color=COLOURS[0], label=label)
    ax.axhline(result.delta, label=f"delta = {result.delta:g}", **line_style(1))
    ax.axhline(result.failure_rate, label=f"long-run rate = {result.failure_rate:.3g}", **line_style(2))
    if given == "predictor":
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        ax.set_xlim(at.min() - 0.6, at.max() + 0.6)
    ax.set(
        xlabel="observed risk" if given == "risk" else "chosen predictor",
        ylabel="probability",
        ylim=(-0.04, 1.04),
    )
    ax.set_title(f"{result.bound.spec}, n = {result.n}")
    side_legend(ax)
    return ax
