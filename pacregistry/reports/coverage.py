"""The table and the figure of a bound's failure rates."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Literal

import numpy as np

from pacregistry.certificates.coverage.failure_rates import Coverage, Rate, pooled
from pacregistry.errors import PacRegistryError
from pacregistry.reports.plots.style import COLOURS, axes_or_new, line_style, side_legend
from pacregistry.reports.selection import validity_notes
from pacregistry.reports.tables import rounding
from pacregistry.reports.tables.table import Cell, Table
from pacregistry.validity.tuned_result import validity

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# The most lines for one kind of event, so that the table fits a screen or two.
_MOST_LINES = 30
# Failures that add less than this to the long-run rate do not show in its four digits.
_NEGLIGIBLE = 1e-9


def _kind(rate: Rate) -> object:
    """Equal for events that fail always, never or almost never. Any other event is its own kind."""
    if rate.failure in (0, 1):
        return rate.failure
    return "rare" if rate.probability * rate.failure < _NEGLIGIBLE else rate


def _lines(rates: Sequence[Rate], exact: bool) -> list[list[Rate]]:
    """Neighbouring events that share a line.

    Simulated events are never grouped by their outcome, since the interval of such a group would not hold.
    """
    runs = [list(run) for _, run in itertools.groupby(rates, _kind)] if exact else [[rate] for rate in rates]
    size = math.ceil(len(runs) / _MOST_LINES)
    return [list(itertools.chain(*runs[start : start + size])) for start in range(0, len(runs), size)]


def _cells(name: str, line: list[Rate], trials: int | None) -> list[Cell]:
    ends = dict.fromkeys(f"{rate.given:.6g}" for rate in (line[0], line[-1]) if rate.given is not None)
    rate = pooled(line, trials)
    texts = [
        f"{name} {' to '.join(ends)}" if ends else "nothing (long run)",
        rounding.significant(rate.probability, digits=4),
        rounding.significant(rate.failure, digits=4),
    ]
    if trials:
        low, high = (
            rounding.significant(rate.low, rounding.DOWN, 3),
            rounding.significant(rate.high, rounding.UP, 3),
        )
        texts.append(f"{low} to {high}")
    return [Cell(text) for text in texts]


def coverage_table(result: Coverage) -> Table:
    """The long-run failure rate, beside the rates given the observed risk and given the chosen predictor.

    The rows hold every event. For people, neighbouring events are pooled into at most 30 lines of each kind.
    """
    method = "exact" if result.exact else f"{result.trials} simulated samples, seed {result.seed}"
    table = Table(
        f"Failure rates of {result.bound.spec}: n = {result.n}, delta = {result.delta:g} ({method})",
        ["given", "its probability", "failure rate", *([] if result.exact else ["95% interval"])],
    )
    groups = {"nothing": (result.overall,), "observed risk": result.by_risk, "predictor": result.by_predictor}
    shared = {"exact": result.exact, "validity": validity(result.bound)}
    for name, rates in groups.items():
        table.rows += [{"condition": name, **asdict(rate), **shared} for rate in rates]
        table.cells += [_cells(name, line, result.trials) for line in _lines(rates, result.exact)]
    table.notes = [
        "Only the long-run rate is limited by delta. Given what was observed, the rate can be anything.",
        *validity_notes([result.bound]),
    ]
    return table


def plot_coverage(
    result: Coverage, ax: "Axes | None" = None, *, given: Literal["risk", "predictor"] = "risk"
) -> "Axes":
    """The failure rate given what was observed, beside the long-run rate.

    Args:
        result: What `coverage` returned.
        ax: The axes to draw on, or None for new ones.
        given: The observed "risk", or the chosen "predictor".
    """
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
