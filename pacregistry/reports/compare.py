"""The tables of `compare`: the prior mass Q-bar that each bound needs, or its minimum value B_min."""

import itertools
import math
from collections.abc import Callable
from functools import partial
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
from pacregistry.prior_mass.envelope import (
    envelope_b_min,
    envelope_threshold,
    lower_envelope,
    lower_envelope_log_q_bar,
)
from pacregistry.prior_mass.intervals import Enclosure, b_min_interval, log_q_bar_interval
from pacregistry.prior_mass.q_bar import Requirement, mass_status, requirement
from pacregistry.prior_mass.threshold import threshold
from pacregistry.progress import steps
from pacregistry.reports.envelope import (
    ENVELOPE,
    ENVELOPE_FOOTNOTE,
    NOT_A_BOUND,
    distance_text,
    distances,
    envelope_notes,
)
from pacregistry.reports.selection import Bounds, select_all
from pacregistry.reports.tables import rounding
from pacregistry.reports.tables.cells import Cell
from pacregistry.reports.tables.columns import Column, make_table, stack
from pacregistry.reports.tables.rounding import DOWN, log10, to_digits
from pacregistry.reports.tables.table import Table
from pacregistry.reports.wording import (
    necessary_mass_text,
    parameters_text,
    sufficient_mass_text,
    validity_notes,
)
from pacregistry.statuses import MassStatus
from pacregistry.validity.tuned_result import TunedResult, validity

# A term in the headings, and the note that defines it.
_LEGEND = (
    ("floor", "Floor: no prior gives a smaller value of the bound."),
    ("threshold", "Threshold: Q-bar is 0 for r up to this value."),
    ("Q-bar", "Q-bar: every prior that reaches the target has at least this mass on risks below r."),
    ("sufficient", "Sufficient: every prior with this mass on risks up to r reaches the target."),
    (
        "sufficient",
        '"No mass suffices" means that even mass 1 on risks up to r does not guarantee the target.',
    ),
)
# One more than an interval of the default relative width, 1e-6, needs to show that its ends differ.
_INTERVAL_DIGITS = 8


class _Grid:
    """The broadcast inputs of a comparison. Each bound has one row for each of their points."""

    def __init__(self, **values: Numbers | None) -> None:
        given = Arguments(**values)
        self.inputs = {name: given.floats(name) for name in values if name in given}
        self.shape = common_shape(self.inputs)
        self.varying = [name for name, array in self.inputs.items() if array.size > 1]
        constants = {name: array.item() for name, array in self.inputs.items() if array.size == 1}
        self.setting = rounding.assignments(constants)

    def flat(self, result: object) -> list[Any]:
        """A scalar, or an array over some of the inputs, as one value for each point."""
        array = np.asarray(result, dtype=object if isinstance(result, str) else None)
        return list(np.broadcast_to(array, self.shape).ravel().tolist())

    def parameters(self, result: TunedResult) -> list[dict[str, float]]:
        columns = {name: self.flat(values) for name, values in result.parameters.items()}
        return [{name: columns[name][point] for name in columns} for point in range(math.prod(self.shape))]

    def table(self, title: str, bound: Bound, assume: bool, results: list[Column], first: list[str]) -> Table:
        """One bound's rows. `first` are the headings of the `results` to display first."""
        status = Column("assumptions", self.flat("assumed" if assume else check(bound).status), "A1, A2")
        first = ["bound", *self.varying, "validity", "A1, A2", *first]
        columns = [*self._input_columns(bound.spec), status, *results]
        return make_table(f"{title}: {self.setting}", columns, first=first)

    def _input_columns(self, name: str) -> list[Column]:
        columns = [Column("bound", self.flat(name), "bound")]
        for key, array in self.inputs.items():
            values = list(map(int if key == "n" else float, self.flat(array)))
            columns.append(Column(key, values, key if key in self.varying else None, to_digits(10)))
        return columns

    def envelope_table(self, results: list[Column]) -> Table:
        """The envelope's rows, which have only some of a bound's columns."""
        floor = lower_envelope(0, kl=0, n=self.inputs["n"], delta=self.inputs["delta"])
        validity_column = Column("validity", self.flat(NOT_A_BOUND), "validity")
        return make_table(
            "", [*self._input_columns(ENVELOPE), validity_column, _floor_column(self, floor), *results]
        )

    def interval_columns(self, key: str, name: str, interval: Enclosure, unit: float = 1.0) -> list[Column]:
        """The interval's ends have room for the rounding error of the division by `unit`."""
        lows, highs = self.flat(interval.low / unit), self.flat(interval.high / unit)
        converged = self.flat(interval.converged)
        return [
            Column(f"{key}_low", lows, f"certified {name}", _interval_text, of=(lows, highs, converged)),
            Column(f"{key}_high", highs),
            Column("converged", converged),
        ]


def _interval_text(low: float, high: float, converged: bool) -> str:
    return rounding.interval(low, high, digits=_INTERVAL_DIGITS) + ("" if converged else " (wide)")


def _floor_column(grid: _Grid, floor: object) -> Column:
    return Column("floor", grid.flat(floor), "floor", to_digits(4, DOWN))


def _add_envelope(table: Table, bounds: list[Bound], envelope: Table, key: str, heading: str) -> None:
    """Add each bound's distance from the envelope in the column `key`, and then the envelope's own rows."""
    lowest = np.array([row[key] for row in envelope])
    values = np.reshape([row[key] for row in table], (len(bounds), len(envelope)))
    gaps = {bound: distances(bound, own, lowest) for bound, own in zip(bounds, values, strict=True)}
    table.header.append(heading)
    for row, cells, gap in zip(table.rows, table.cells, itertools.chain(*gaps.values()), strict=True):
        # A target that the bound cannot reach has no mass to compare.
        row["distance"] = None if row["status"] == MassStatus.UNREACHABLE else gap
        cells.append(Cell(distance_text(row["distance"])))
    for row, cells in zip(envelope.rows, envelope.cells, strict=True):
        shown = dict(zip(envelope.header, cells, strict=True))
        table.rows.append(dict.fromkeys(table[0]) | row)
        table.cells.append([shown.get(name, Cell("")) for name in table.header])
    table.notes += envelope_notes(gaps)
    table.footnote = (table.footnote + ENVELOPE_FOOTNOTE).strip()


def _comparison(
    bounds: list[Bound], bound_table: Callable[[Bound], Table], quantity: str, certified: bool
) -> Table:
    """Every bound's rows, with the notes. `quantity` is the result that is tuned, and may be `certified`."""
    table = stack(list(map(bound_table, steps(bounds))))
    is_tuned = any(bound.parameters for bound in bounds)
    table.legend = [(heading, note) for heading, note in _LEGEND if heading in table.header]
    notes = [note for _, note in table.legend]
    if is_tuned:
        notes.append(
            f"With tuned parameters, {quantity} holds only if they are set to those values before seeing the "
            "data. Other columns use their own best values."
        )
    if certified:
        scope = " It is for the tuned parameters' values; others may give less." if is_tuned else ""
        notes.append(f"The certified interval is certain to contain {quantity}, given A1 and A2.{scope}")
    if not all(row.get("converged", True) for row in table):
        notes.append("An interval marked as wide did not reach a relative width of 1e-6.")
    table.notes = notes + validity_notes(bounds)
    return table


def compare(
    bounds: Bounds,
    r: Numbers,
    target: Numbers,
    *,
    n: Numbers,
    delta: Numbers,
    certified: bool = False,
    envelope: bool = False,
    assume: bool = False,
) -> Table:
    """The prior mass that each bound needs to reach a target, with one row for each bound and r.

    A row has the bound's validity, its floor (its minimum over all priors), its threshold (up to which r
    needs no mass), the necessary mass Q-bar and the sufficient mass. Masses are log10. Numbers broadcast.

    Args:
        bounds: Bounds or their names, or None for `names("main")`.
        r: The risk level.
        target: The value that the bound must reach.
        n: The number of examples.
        delta: The failure probability.
        certified: Add the ends of `log_q_bar_interval`, as log10.
        envelope: Add rows for `lower_envelope_log_q_bar`, and each bound's `distance` from it, as log10.
        assume: Skip `check` (assumptions A1 and A2) and `prove` (validity).
    """
    grid, selected = _Grid(r=r, target=target, n=n, delta=delta), select_all(bounds, assume)

    def bound_table(bound: Bound) -> Table:
        necessary, sufficient = (
            requirement(bound, r, target, n=n, delta=delta, sufficient=is_sufficient, assume=True)
            for is_sufficient in steps((False, True))
        )
        columns = _mass_columns(grid, bound, necessary, sufficient)
        if certified:
            interval = log_q_bar_interval(bound, r, target, n=n, delta=delta, assume=True)
            columns += grid.interval_columns("log10_q_bar", "log10 Q-bar", interval, math.log(10))
        first = ["floor", "threshold", "Q-bar", "log10 Q-bar", "certified log10 Q-bar"]
        return grid.table("Prior mass needed on risks below r", bound, assume, columns, first)

    table = _comparison(selected, bound_table, "Q-bar", certified)
    if envelope:
        _add_envelope(table, selected, _envelope_masses(grid), "log10_q_bar", "log10 ratio to envelope")
    return table


def _envelope_masses(grid: _Grid) -> Table:
    r, target, n, delta = (grid.inputs[name] for name in ("r", "target", "n", "delta"))
    logs = grid.flat(lower_envelope_log_q_bar(r, target, n=n, delta=delta))
    statuses = list(map(mass_status, logs))
    thresholds = _threshold_column(grid, envelope_threshold(target, n, delta))
    return grid.envelope_table([*_necessary_columns(logs, statuses), thresholds])


def _necessary_columns(logs: list[float], statuses: list[MassStatus]) -> list[Column]:
    return [
        Column("status", statuses, "Q-bar", necessary_mass_text, of=(logs, statuses)),
        Column("log10_q_bar", list(map(log10, logs)), "log10 Q-bar", _log10_text, of=(logs, statuses)),
    ]


def _threshold_column(grid: _Grid, thresholds: object) -> Column:
    values = [r if r >= 0 else None for r in grid.flat(thresholds)]
    return Column("threshold", values, "threshold", to_digits(4, DOWN))


def _mass_columns(grid: _Grid, bound: Bound, necessary: Requirement, sufficient: Requirement) -> list[Column]:
    enough_logs, enough_statuses = grid.flat(sufficient.log_mass), grid.flat(sufficient.status)
    tuned, enough_tuned = grid.parameters(necessary), grid.parameters(sufficient)
    given = grid.inputs

    def tuned_text(values: dict[str, float], enough: dict[str, float], status: str) -> str:
        if values and status == MassStatus.REQUIRED:
            return parameters_text(bound, values) + f" (sufficient: {parameters_text(bound, enough)})"
        return parameters_text(bound, values)

    return [
        _floor_column(grid, necessary.floor),
        *_necessary_columns(grid.flat(necessary.log_mass), grid.flat(necessary.status)),
        Column(None, enough_logs, "sufficient", sufficient_mass_text, of=(enough_logs, enough_statuses)),
        Column("parameters", tuned, "tuned", tuned_text, of=(tuned, enough_tuned, enough_statuses)),
        Column("sufficient_status", enough_statuses),
        Column("log10_sufficient_mass", list(map(log10, enough_logs))),
        Column("sufficient_parameters", enough_tuned),
        _threshold_column(grid, threshold(bound, given["target"], n=given["n"], delta=given["delta"])),
        Column("validity", grid.flat(validity(bound)), "validity"),
    ]


def _log10_text(log_mass: float, status: str) -> str:
    return rounding.decimals(log10(log_mass), DOWN) if status == MassStatus.REQUIRED else ""


def compare_b_min(
    bounds: Bounds,
    r: Numbers,
    q: Numbers | None = None,
    *,
    log_mass: Numbers | None = None,
    n: Numbers,
    delta: Numbers,
    certified: bool = False,
    envelope: bool = False,
    assume: bool = False,
) -> Table:
    """B_min(r, q): each bound's minimum over posteriors, for a two-point prior.

    There is one row for each bound and r. It also has the bound's validity and its floor, which is its
    minimum over all priors. Numbers broadcast.

    Args:
        bounds: Bounds or their names, or None for `names("main")`.
        r: The risk on which the prior has mass q. The rest is on risk 0.
        q: That mass.
        log_mass: log(1 - q), given in place of q.
        n: The number of examples.
        delta: The failure probability.
        certified: Add the ends of `b_min_interval`.
        envelope: Add rows for the B_min of `lower_envelope`, and each bound's `distance` from it.
        assume: Skip `check` (assumptions A1 and A2) and `prove` (validity).
    """
    if (q is None) == (log_mass is None):
        raise PacRegistryError("Give exactly one of q and log_mass, which is log(1 - q).")
    grid, selected = _Grid(r=r, q=q, log_mass=log_mass, n=n, delta=delta), select_all(bounds, assume)
    title = "Minimum of the bound, for a prior with mass q on risk r and the rest on risk 0"

    def bound_table(bound: Bound) -> Table:
        minimum = least_bound(bound, r, q, log_mass=log_mass, n=n, delta=delta, assume=True)
        floor = least_bound(bound, 0, 0, n=grid.inputs["n"], delta=grid.inputs["delta"], assume=True)
        values, tuned = grid.flat(minimum.value), grid.parameters(minimum)
        # B_min is rounded down, so a bound that is capped at the largest loss lands just under it.
        vacuous_from = bound.max_loss * (1 - margins.CANCELLATION_TOLERANCE)
        statuses = ["vacuous" if value >= vacuous_from else "ok" for value in values]
        columns = [
            _floor_column(grid, floor.value),
            Column("b_min", values, "B_min", _b_min_text, of=(values, statuses)),
            Column("status", statuses),
            Column("parameters", tuned, "tuned", partial(parameters_text, bound)),
            Column("validity", grid.flat(validity(bound)), "validity"),
        ]
        if certified:
            interval = b_min_interval(bound, r, q, log_mass=log_mass, n=n, delta=delta, assume=True)
            columns += grid.interval_columns("b_min", "B_min", interval)
        return grid.table(title, bound, assume, columns, first=["floor", "B_min", "certified B_min"])

    table = _comparison(selected, bound_table, "B_min", certified)
    if envelope:
        _add_envelope(table, selected, _envelope_minima(grid), "b_min", "B_min - envelope")
    return table


def _envelope_minima(grid: _Grid) -> Table:
    given = grid.inputs
    with np.errstate(divide="ignore"):
        log_mass = np.log1p(-given["q"]) if "q" in given else given["log_mass"]
    values = grid.flat(envelope_b_min(given["r"], log_mass, given["n"], given["delta"]))
    return grid.envelope_table([Column("b_min", values, "B_min", to_digits(6, DOWN))])


def _b_min_text(value: float, status: str) -> str:
    return rounding.significant(value, DOWN) + (" (vacuous)" if status == "vacuous" else "")
