"""The table and the figure of `coverage`: a bound's failure rate, in the long run and conditionally."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Literal

import numpy as np

from pacregistry.certificates.coverage.failure_rates import Coverage, Rate, pooled_rate
from pacregistry.errors import PacRegistryError
from pacregistry.reports.plots.style import COLOURS, legend_below, line_style, panel_or_new
from pacregistry.reports.tables.columns import Column, make_table
from pacregistry.reports.tables.rounding import DOWN, UP, significant, to_digits
from pacregistry.reports.tables.table import Table
from pacregistry.reports.wording import validity_notes
from pacregistry.validity.tuned_result import validity

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# For each kind of event, so that the table fits a screen or two.
_MAX_LINES = 30
# Failures that add less than this to the overall rate do not show in its four digits.
_NEGLIGIBLE = 1e-9


def _pooling_key(rate: Rate) -> object:
    """Equal for events that fail always, for those that never do, and for those that almost never do."""
    if rate.failure in (0, 1):
        return rate.failure
    return "rare" if rate.probability * rate.failure < _NEGLIGIBLE else rate


def _lines(rates: Sequence[Rate], exact: bool) -> list[list[Rate]]:
    """The neighbouring events that share each displayed line.

    Simulated events are never grouped by their outcome, since the interval of such a group would not hold.
    """
    runs = [list(run) for _, run in itertools.groupby(rates, _pooling_key)] if exact else [[r] for r in rates]
    size = math.ceil(len(runs) / _MAX_LINES)
    return [list(itertools.chain(*runs[start : start + size])) for start in range(0, len(runs), size)]


def _event_text(condition: str, line: list[Rate]) -> str:
    ends = dict.fromkeys(f"{rate.given:.6g}" for rate in (line[0], line[-1]) if rate.given is not None)
    return f"{condition} {' to '.join(ends)}" if ends else "nothing (long run)"


def _interval_text(rate: Rate) -> str:
    return f"{significant(rate.low, DOWN, digits=3)} to {significant(rate.high, UP, digits=3)}"


def coverage_table(result: Coverage) -> Table:
    """A bound's long-run failure rate, and its rates given the observed risk and given the chosen predictor.

    `rows` has every event. The display pools neighbouring events into at most 30 lines of each kind.

    Args:
        result: The result of `coverage`.
    """
    groups = {"nothing": (result.overall,), "observed risk": result.by_risk, "predictor": result.by_predictor}
    lines = [(condition, line) for condition, rates in groups.items() for line in _lines(rates, result.exact)]
    rates = [pooled_rate(line, result.trials) for _, line in lines]
    columns = [
        Column(None, list(itertools.starmap(_event_text, lines)), "given"),
        Column(None, [rate.probability for rate in rates], "its probability", to_digits(4)),
        Column(None, [rate.failure for rate in rates], "failure rate", to_digits(4)),
        *([] if result.exact else [Column(None, rates, "95% interval", _interval_text)]),
    ]
    method = "exact" if result.exact else f"{result.trials} simulated samples, seed {result.seed}"
    title = f"Failure rates of {result.bound.spec}: n = {result.n}, delta = {result.delta:g} ({method})"
    note = "delta bounds only the long-run rate. The rate conditional on what was observed can be anything."
    table = make_table(title, columns, [note, *validity_notes([result.bound])])
    shared = {"exact": result.exact, "validity": validity(result.bound)}
    table.rows = [{"condition": name, **asdict(rate), **shared} for name in groups for rate in groups[name]]
    return table


def plot_coverage(
    result: Coverage, ax: "Axes | None" = None, *, given: Literal["risk", "predictor"] = "risk"
) -> "Axes":
    """Draw a bound's failure rate conditional on what was observed, beside its long-run rate and delta.

    Args:
        result: The result of `coverage`.
        ax: The axes to draw on, or None for new ones.
        given: What to condition on: the observed "risk", or the chosen "predictor".
    """
    from matplotlib.ticker import MaxNLocator

    if given not in ("risk", "predictor"):
        raise PacRegistryError(f"given = {given!r} must be 'risk' or 'predictor'.")
    ax, rates = panel_or_new(ax), result.by_risk if given == "risk" else result.by_predictor
    at, probability, failure, low, high = np.array(
        [[r.given, r.probability, r.failure, r.low, r.high] for r in rates]
    ).T
    width = 1 / result.n if given == "risk" else 0.6
    ax.bar(at, probability, width, color="lightgrey", label="probability of the event")
    spread = None if result.exact else [failure - low, high - failure]
    label = "failure rate given the event" + ("" if result.exact else " (95% interval)")
    ax.errorbar(at, failure, spread, fmt="o", markersize=3.5, elinewidth=0.6, color=COLOURS[0], label=label)
    ax.axhline(result.delta, label=f"delta = {result.delta:g}", **line_style(1))
    ax.axhline(result.failure_rate, label=f"long-run rate = {result.failure_rate:.3g}", **line_style(2))
    if given == "predictor":
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        ax.set_xlim(at.min() - 0.6, at.max() + 0.6)
    ax.set_xlabel("observed risk" if given == "risk" else "chosen predictor")
    ax.set(ylabel="probability", ylim=(-0.04, 1.04), title=f"{result.bound.spec}, n = {result.n}")
    legend_below(ax)
    return ax
