"""The tables of `compare`: the prior mass Q-bar that each bound needs, or its minimum value B_min."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from pacregistry import margins
from pacregistry.arguments.call import Arguments
from pacregistry.arithmetic.batches import common_shape
from pacregistry.assumptions.check import check
from pacregistry.bounds.bound import Bound
from pacregistry.errors import PacRegistryError
from pacregistry.hints import Numbers
from pacregistry.prior_mass.b_min import least_bound
from pacregistry.prior_mass.intervals import Enclosure, b_min_interval, log_q_bar_interval
from pacregistry.prior_mass.q_bar import requirement
from pacregistry.prior_mass.threshold import threshold
from pacregistry.progress import steps
from pacregistry.reports.selection import Bounds, select_all
from pacregistry.reports.tables import rounding
from pacregistry.reports.tables.columns import Column, make_table
from pacregistry.reports.tables.rounding import DOWN, to_digits
from pacregistry.reports.tables.table import Table
from pacregistry.reports.wording import (
    TUNED_IN_ADVANCE,
    necessary_mass_text,
    parameters_text,
    sufficient_mass_text,
    validity_notes,
)
from pacregistry.statuses import MassStatus
from pacregistry.validity.tuned_result import TunedResult, validity

_FLOOR_NOTE = "Floor: no prior gives a smaller value of the bound."
_MASS_NOTES = (
    "Threshold: Q-bar is 0 for r up to this value.",
    "Q-bar: every prior that reaches the target has at least this mass on risks below r.",
    "Sufficient mass: every prior with this mass on risks up to r reaches the target.",
)
# One more than an interval of the default relative width, 1e-6, needs to show that its ends differ.
_INTERVAL_DIGITS = 8


class _Comparison:
    """The rows of a comparison: for each bound, one for each point of the broadcast inputs."""

    def __init__(self, bounds: Bounds, assume: bool, **values: Numbers | None) -> None:
        given = Arguments(**values)
        self.inputs = {name: given.floats(name) for name in values if name in given}
        self.shape = common_shape(self.inputs)
        self.varying = [name for name, array in self.inputs.items() if array.size > 1]
        self.bounds, self.assume = select_all(bounds, assume), assume
        self.row_bounds = [bound for bound in self.bounds for _ in range(math.prod(self.shape))]

    def per_row(self, results: Iterable[object]) -> list[Any]:
        """One result for each bound, each a scalar or an array over the inputs, as one value for each row."""
        arrays = (np.asarray(result, dtype=object if isinstance(result, str) else None) for result in results)
        return [value for array in arrays for value in np.broadcast_to(array, self.shape).ravel().tolist()]

    def parameters(self, results: Sequence[TunedResult]) -> list[dict[str, float]]:
        rows = []
        for result in results:
            columns = {name: self.per_row([values]) for name, values in result.parameters.items()}
            rows += [{name: columns[name][i] for name in columns} for i in range(math.prod(self.shape))]
        return rows

    def input_columns(self) -> list[Column]:
        columns = [Column("bound", self.per_row(bound.spec for bound in self.bounds), "bound")]
        for name, array in self.inputs.items():
            values, heading = self.per_row(array for _ in self.bounds), name if name in self.varying else None
            columns.append(
                Column(name, list(map(int, values)) if name == "n" else values, heading, to_digits(10))
            )
        statuses = ("assumed" if self.assume else check(bound).status for bound in self.bounds)
        return [*columns, Column("assumptions", self.per_row(statuses), "A1, A2")]

    def interval_columns(
        self, key: str, name: str, intervals: Sequence[Enclosure], unit: float = 1.0
    ) -> list[Column]:
        """An interval's ends have room for the rounding error of the division by `unit`."""
        if not intervals:
            return []
        lows = self.per_row(interval.low / unit for interval in intervals)
        highs = self.per_row(interval.high / unit for interval in intervals)
        converged = self.per_row(interval.converged for interval in intervals)

        def show(low: float, high: float, is_narrow: bool) -> str:
            return rounding.interval(low, high, _INTERVAL_DIGITS) + ("" if is_narrow else " (wide)")

        return [
            Column(f"{key}_low", lows, f"certified {name}", show, of=(lows, highs, converged)),
            Column(f"{key}_high", highs),
            Column("converged", converged),
        ]

    def table(
        self,
        title: str,
        results: list[Column],
        intervals: list[Column],
        first: list[str],
        notes: Sequence[str],
    ) -> Table:
        """`first` are the headings of the results that are displayed before the intervals."""
        verdicts = Column("validity", self.per_row(map(validity, self.bounds)), "validity")
        fixed = {name: array.item() for name, array in self.inputs.items() if array.size == 1}
        certified = [column.heading for column in intervals if column.heading]
        table = make_table(
            f"{title}: {rounding.assignments(fixed)}",
            [*self.input_columns(), *results, verdicts, *intervals],
            first=["bound", *self.varying, "validity", "A1, A2", *first, *certified],
        )
        is_tuned = any(bound.parameters for bound in self.bounds)
        table.notes = [*notes, *([TUNED_IN_ADVANCE] if is_tuned else [])]
        if certified:
            scope = " It is for the tuned parameters' values; others may give less." if is_tuned else ""
            table.notes.append(
                f"The certified interval is certain to contain {first[-1]}, given A1 and A2.{scope}"
            )
        if not all(row.get("converged", True) for row in table):
            table.notes.append("An interval marked as wide did not reach a relative width of 1e-6.")
        table.notes += validity_notes(self.bounds)
        return table


def compare(
    bounds: Bounds,
    r: Numbers,
    target: Numbers,
    *,
    n: Numbers,
    delta: Numbers,
    certified: bool = False,
    assume: bool = False,
) -> Table:
    """The prior mass that each bound needs to reach a target, with one row for each bound and r.

    A row has the bound's validity, its floor (its minimum over all priors), its threshold (up to which r
    needs no mass), the necessary mass Q-bar and the sufficient mass. Masses are log10. Numbers broadcast.

    Args:
        bounds: Bounds or their names, or None for the main ones.
        r: The risk level.
        target: The value that the bound must reach.
        n: The number of examples.
        delta: The failure probability.
        certified: Add the ends of `log_q_bar_interval`, as log10.
        assume: Skip the checks of A1, A2 and validity.
    """
    rows = _Comparison(bounds, assume, r=r, target=target, n=n, delta=delta)
    necessary, sufficient, intervals, thresholds = [], [], [], []
    for bound in steps(rows.bounds):
        needed, enough = (
            requirement(bound, r, target, n=n, delta=delta, sufficient=is_sufficient, assume=True)
            for is_sufficient in steps((False, True))
        )
        necessary.append(needed)
        sufficient.append(enough)
        if certified:
            intervals.append(log_q_bar_interval(bound, r, target, n=n, delta=delta, assume=True))
        thresholds.append(
            threshold(bound, rows.inputs["target"], n=rows.inputs["n"], delta=rows.inputs["delta"])
        )

    log_q_bars, log_enough = (
        rows.per_row(mass.log_mass for mass in each) for each in (necessary, sufficient)
    )
    statuses, enough_statuses = (
        rows.per_row(mass.status for mass in each) for each in (necessary, sufficient)
    )
    log10_q_bars = list(map(rounding.log10, log_q_bars))
    tuned, tuned_enough = rows.parameters(necessary), rows.parameters(sufficient)
    tuned_texts = list(map(_tuned_text, rows.row_bounds, tuned, tuned_enough, enough_statuses))
    columns = [
        Column("floor", rows.per_row(mass.floor for mass in necessary), "floor", to_digits(4, DOWN)),
        Column("status", statuses, "Q-bar", necessary_mass_text, of=(log_q_bars, statuses)),
        Column("log10_q_bar", log10_q_bars, "log10 Q-bar", _log10_text, of=(log10_q_bars, statuses)),
        Column("parameters", tuned),
        Column("sufficient_status", enough_statuses),
        Column(
            "log10_sufficient_mass",
            list(map(rounding.log10, log_enough)),
            "sufficient mass",
            sufficient_mass_text,
            of=(log_enough, enough_statuses),
            formerly="sufficient",
        ),
        Column("sufficient_parameters", tuned_enough),
        Column(None, tuned_texts, "tuned parameters", formerly="tuned"),
        Column(
            "threshold",
            [r if r >= 0 else None for r in rows.per_row(thresholds)],
            "threshold",
            to_digits(4, DOWN),
        ),
    ]
    return rows.table(
        "Prior mass needed on risks below r",
        columns,
        rows.interval_columns("log10_q_bar", "log10 Q-bar", intervals, math.log(10)),
        first=["floor", "threshold", "Q-bar", "log10 Q-bar"],
        notes=[_FLOOR_NOTE, *_MASS_NOTES],
    )


def _log10_text(log10_mass: float, status: str) -> str:
    return rounding.decimals(log10_mass, DOWN) if status == MassStatus.REQUIRED else ""


def _tuned_text(
    bound: Bound, necessary: dict[str, float], sufficient: dict[str, float], sufficient_status: str
) -> str:
    has_both = necessary and sufficient_status == MassStatus.REQUIRED
    return parameters_text(bound, necessary) + (
        f" (sufficient: {parameters_text(bound, sufficient)})" if has_both else ""
    )


def compare_b_min(
    bounds: Bounds,
    r: Numbers,
    q: Numbers | None = None,
    *,
    log_mass: Numbers | None = None,
    n: Numbers,
    delta: Numbers,
    certified: bool = False,
    assume: bool = False,
) -> Table:
    """B_min(r, q): each bound's minimum over posteriors, for a two-point prior.

    There is one row for each bound and r. It also has the bound's validity and its floor, which is its
    minimum over all priors. Numbers broadcast.

    Args:
        bounds: Bounds or their names, or None for the main ones.
        r: The risk on which the prior has mass q. The rest is on risk 0.
        q: That mass.
        log_mass: log(1 - q), given in place of q.
        n: The number of examples.
        delta: The failure probability.
        certified: Add the ends of `b_min_interval`.
        assume: Skip the checks of A1, A2 and validity.
    """
    if (q is None) == (log_mass is None):
        raise PacRegistryError("Give exactly one of q and log_mass, which is log(1 - q).")
    rows = _Comparison(bounds, assume, r=r, q=q, log_mass=log_mass, n=n, delta=delta)
    minima, intervals, floors = [], [], []
    for bound in steps(rows.bounds):
        minima.append(least_bound(bound, r, q, log_mass=log_mass, n=n, delta=delta, assume=True))
        if certified:
            intervals.append(b_min_interval(bound, r, q, log_mass=log_mass, n=n, delta=delta, assume=True))
        floors.append(
            least_bound(bound, 0, 0, n=rows.inputs["n"], delta=rows.inputs["delta"], assume=True).value
        )

    values, tuned = rows.per_row(minimum.value for minimum in minima), rows.parameters(minima)
    statuses = list(map(_b_min_status, values, rows.row_bounds))
    columns = [
        Column("floor", rows.per_row(floors), "floor", to_digits(4, DOWN)),
        Column("b_min", values, "B_min", _b_min_text, of=(values, statuses)),
        Column("status", statuses),
        Column(
            "parameters",
            tuned,
            "tuned parameters",
            parameters_text,
            of=(rows.row_bounds, tuned),
            formerly="tuned",
        ),
    ]
    return rows.table(
        "Minimum of the bound, for a prior with mass q on risk r and the rest on risk 0",
        columns,
        rows.interval_columns("b_min", "B_min", intervals),
        first=["floor", "B_min"],
        notes=[_FLOOR_NOTE],
    )


def _b_min_status(value: float, bound: Bound) -> str:
    """B_min is rounded down, so a bound that is capped at the largest loss lands just under it."""
    return "vacuous" if value >= bound.max_loss * (1 - margins.CANCELLATION) else "ok"


def _b_min_text(value: float, status: str) -> str:
    return rounding.significant(value, DOWN) + (" (vacuous)" if status == "vacuous" else "")
