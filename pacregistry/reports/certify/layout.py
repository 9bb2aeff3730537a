"""Laying out the certificates of several runs: one row for each run and one column for each bound."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from pacregistry.bounds.bound import Bound
from pacregistry.certificates.delta_split import CHOOSE_BEFORE_DRAWING, Purpose
from pacregistry.certificates.joint import JointCertificates
from pacregistry.certificates.loss_scaling import LossRange, range_text
from pacregistry.certificates.observations import Observations
from pacregistry.hints import Floats, Integers, Mask, Reals
from pacregistry.io.numbers import looks_numeric
from pacregistry.io.sheet import Cells, object_array
from pacregistry.reports.certificate_cells import (
    NEARLY_VACUOUS_NOTE,
    NO_CHOICE_NOTE,
    best_joint_note,
    certificate_cell,
    certificate_status,
    guarantee,
    holds_value,
    is_weak,
    loss_caveats,
)
from pacregistry.reports.certify.runs import Runs
from pacregistry.reports.tables.cells import input_cell
from pacregistry.reports.tables.columns import Column, make_table
from pacregistry.reports.tables.exports import record_column
from pacregistry.reports.tables.table import Table
from pacregistry.reports.wording import group_names, parameters_text, validity_notes, validity_summary
from pacregistry.statuses import VALIDITY_LABELS, Validity
from pacregistry.validity.tuned_result import validity

HELD_OUT, COMPRESSION = "held-out", "compression"
_TITLE = "Certificates: upper bounds on the true risk"
_MAX_BOUNDS_ACROSS = 6  # One run under more bounds than this reads better as a list.
_PROBE = 50  # This many leading rows show whether a column varies.
# Gives some rows as they would be under `joint`, or None if `joint` is impossible.
_CertifyRows = Callable[[Integers], JointCertificates | None]


@dataclass
class _Certificates:
    """One bound's certificates, for all the runs. The held-out and compression bounds are cited theorems."""

    values: Floats
    loss_range: LossRange
    validity: str = Validity.CITED
    parameters: dict[str, Floats] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.vacuous = self.values >= self.loss_range[1]
        self.weak = is_weak(self.values, *self.loss_range)

    @property
    def eligible(self) -> Floats:
        """The values, with inf for those that cannot be the tightest: vacuous, unproved or refuted."""
        return np.where(self.vacuous | (self.validity in VALIDITY_LABELS), np.inf, self.values)

    def columns(self, name: str, marked: Mask) -> list[Column]:
        show = partial(certificate_cell, validity=self.validity)
        statuses = object_array([certificate_status(vacuous, self.validity) for vacuous in (False, True)])
        return [
            Column(name, self.values, name, show, of=(self.values, self.vacuous, self.weak, marked)),
            Column(f"{name} status", statuses[self.vacuous.astype(int)]),
            *([Column(f"{name} parameters", record_column(self.parameters))] if self.parameters else []),
        ]


def by_name(joint: JointCertificates, observed: Observations, size: int) -> dict[str, _Certificates]:
    per_run = partial(np.broadcast_to, shape=size)
    results = {}
    for bound, certificate in joint.certificates.items():
        parameters = {p.name: per_run(certificate.parameters[p.name]) for p in bound.parameters}
        loss_range = observed.loss_range or (0, bound.max_loss)
        values = per_run(certificate.value)
        results[bound.spec] = _Certificates(values, loss_range, validity(bound), parameters)
    if joint.compressed:
        results[COMPRESSION] = _Certificates(per_run(joint.compressed.value), observed.loss_range or (0, 1))
    if held_out := joint.held_out:
        results[HELD_OUT] = _Certificates(per_run(held_out.value), (held_out.scale.low, held_out.scale.high))
    return results


def runs_table(
    runs: Runs,
    bounds: Sequence[Bound],
    observed: Observations,
    certified: JointCertificates,
    joint: bool,
    holdout_method: str,
    certify_rows_jointly: _CertifyRows,
) -> Table:
    """The table of certificates, with its notes."""
    results = by_name(certified, observed, len(runs))
    eligible = np.array([result.eligible for result in results.values()])
    if runs.saved_table:
        for name, result in results.items():
            runs.saved_table.require_no_lower(name, result.values)
    columns = _result_columns(results, eligible, bounds, certified, observed, joint)
    if certified.held_out:
        columns.append(Column("holdout_method", np.broadcast_to(object_array([holdout_method]), len(runs))))
    table, inputs = _with_inputs(runs, bounds, columns)
    table.rivals = list(results)
    if len(runs) == 1 and len(bounds) > _MAX_BOUNDS_ACROSS:
        table.as_list = _sorted_list(table, inputs, results, bounds)

    has_choice = not joint and eligible.size > 1
    caveats = loss_caveats(list(certified.certificates), observed.loss_range)
    caveats += _best_joint_notes(eligible, observed, certify_rows_jointly) if has_choice else []
    note, table.footnote = guarantee(list(certified.certificates), observed.failure, joint, caveats)
    table.notes = [
        *runs.notes,
        *_ledger_notes(observed, certified, len(runs) if joint else 1),
        note,
        *caveats,
        *_held_out_notes(observed, certified, holdout_method),
        *_bound_notes(certified, results),
    ]
    if certified.held_out and observed.monte_carlo:
        table.footnote += " The held-out bound is for the predictor that was scored, and not the posterior."
    return table


def _with_inputs(
    runs: Runs, bounds: Sequence[Bound], results: list[Column]
) -> tuple[Table, dict[str, Cells]]:
    """The table of the user's columns, the `results` and any inputs not yet in it; and the input columns."""
    data = {column.key: column.values for column in results if column.key}
    kept = {f"{name} (input)" if name in data else name: cells for name, cells in runs.kept.items()}
    index = _index_column(runs)
    columns = [
        *(Column(None, cells, name, input_cell) for name, cells in index.items()),
        *(Column(name, cells, name, input_cell) for name, cells in kept.items()),
        *results,
        *(Column(key, cells) for key, cells in runs.missing_inputs(bounds, kept | data).items()),
    ]
    table = make_table(_TITLE, columns, lazy=True)
    table.spare, table._labels = _spare_columns(index | kept, runs.inputs), runs.index
    return table, {name: kept[name] for name in runs.inputs if name in kept}


def _result_columns(
    results: dict[str, _Certificates],
    eligible: Floats,
    bounds: Sequence[Bound],
    certified: JointCertificates,
    observed: Observations,
    joint: bool,
) -> list[Column]:
    """A bound that does not apply keeps its keys, with what it lacks as its status, and is not displayed."""
    minimum = eligible.min(axis=0)
    is_marked = (minimum < np.inf) & (joint and len(results) > 1)
    marks = dict(zip(results, (eligible == minimum) & is_marked, strict=True))
    lacking = {bound.spec: needs for bound, needs in certified.lacking.items()}

    def constant(key: str, value: object) -> Column:
        return Column(key, np.broadcast_to(object_array([value]), minimum.size))

    columns = []
    for name in dict.fromkeys([*(bound.spec for bound in bounds), *results]):
        if name in results:
            columns += results[name].columns(name, marks[name])
        else:
            columns += [constant(name, None), constant(f"{name} status", lacking[name])]
    tightest = np.where(minimum < np.inf, eligible.argmin(axis=0), -1)
    return [
        *columns,
        Column("tightest", object_array([*results, None])[tightest]),
        Column("confidence", np.broadcast_to(1 - observed.failure, minimum.size)),
        constant("holds", holds_value(joint)),
        *(constant(f"{bound.spec} validity", str(validity(bound))) for bound in bounds),
    ]


def _index_column(runs: Runs) -> dict[str, Cells]:
    """A DataFrame's labels, unless they only count the rows."""
    if runs.index is None or (runs.index.name is None and runs.index.dtype.kind == "i"):
        return {}
    name = ", ".join(str(name) for name in runs.index.names if name is not None) or "index"
    return {} if name in runs.kept else {name: object_array(runs.index.tolist())}


def _spare_columns(columns: dict[str, Cells], inputs: Sequence[str]) -> list[str]:
    """What a narrow terminal may leave out: the user's other columns, then inputs, and constant ones first.

    One column stays, to tell the rows apart: a text column that varies if there is one, or else the first
    numeric one that does.
    """
    heads = {name: list(map(str, cells[:_PROBE])) for name, cells in columns.items()}
    variety = {name: len(set(head)) for name, head in heads.items()}
    label = max(
        heads, key=lambda name: (variety[name] > 1, 0 if looks_numeric(heads[name][0]) else variety[name])
    )
    others = [name for name in reversed(columns) if name != label]
    return sorted(others, key=lambda name: (name in inputs, variety[name] > 1))


def _sorted_list(
    table: Table, inputs: dict[str, Cells], results: dict[str, _Certificates], bounds: Sequence[Bound]
) -> Table:
    """The table of a single run, transposed, with the tightest certificate first."""
    names = sorted(results, key=lambda name: (results[name].eligible[0], results[name].values[0]))
    cells = dict(zip(table.header, table.cells[0], strict=True))
    tuned = {}
    for bound in (bound for bound in bounds if bound.spec in results):
        parameters = {name: float(values[0]) for name, values in results[bound.spec].parameters.items()}
        tuned[bound.spec] = parameters_text(bound, parameters)
    columns = [
        Column(None, names, "bound"),
        Column(None, [cells[name] for name in names], "certificate"),
        Column(None, [results[name].validity for name in names], "validity"),
        Column(None, list(map(tuned.get, names)), "parameters"),
    ]
    given = ", ".join(f"{name} = {input_cell(values.tolist()[0]).text}" for name, values in inputs.items())
    return make_table(f"{_TITLE}, for {given}", columns)


def _best_joint_notes(
    eligible: Floats, observed: Observations, certify_rows_jointly: _CertifyRows
) -> list[str]:
    """The smallest certificate under `joint`, sought only in the rows where some bound has its minimum."""
    if eligible.min() == np.inf:
        return []
    rows = np.unique(eligible.argmin(axis=1))
    certified = certify_rows_jointly(rows)
    results = by_name(certified, observed, rows.size) if certified else {}
    name = min(results, key=lambda name: results[name].eligible.min(), default="")
    if not name or (values := results[name].eligible).min() == np.inf:
        return [NO_CHOICE_NOTE]
    place = f" in row {rows[values.argmin()] + 1}" if eligible.shape[1] > 1 else ""
    return [best_joint_note(name + place, values.min())]


def _span(values: Reals) -> str:
    """The one value, or "a to b" if the rows differ."""
    return " to ".join(dict.fromkeys(f"{end:.12g}" for end in (np.min(values), np.max(values))))


def _ledger_notes(observed: Observations, certified: JointCertificates, joint_rows: int) -> list[str]:
    """How the failure probability is divided. `joint_rows` is the number of rows that hold simultaneously."""
    ledger = f"Ledger: delta = {_span(observed.delta)}"
    ledger += f", split over {certified.cells} cells" if certified.cells > 1 else ""
    ledger += f", split over {_span(observed.choices)} choices." if np.any(observed.choices > 1) else "."
    split = f", split over {joint_rows} rows" if joint_rows > 1 else ""
    if observed.monte_carlo:
        ledger += f" Monte Carlo step: mc_delta = {_span(observed.monte_carlo.delta)}{split}."
        if np.any(observed.choices > 1):
            ledger += f" {CHOOSE_BEFORE_DRAWING}"
    if certified.compressed and Purpose.SUBSAMPLE in certified.compressed.ledger:
        delta = _span(certified.compressed.ledger[Purpose.SUBSAMPLE].delta)
        ledger += f" Subsample, drawn once after the predictor was final: subsample_delta = {delta}{split}."
    if observed.loss_range:
        ledger += f" The loss is in {range_text(observed.loss_range)}, and the certificates are in its units."
    notes = [ledger]
    for bound, certificate in certified.certificates.items():
        if (share := certificate.ledger[Purpose.BOUND]).grid is not None:
            count, what = share.grid
            notes.append(
                f"{bound.spec} applies a union bound over {_span(count)} {what}, with delta = "
                f"{_span(share.each)} for each."
            )
    return notes


def _held_out_notes(observed: Observations, certified: JointCertificates, method: str) -> list[str]:
    if not observed.held_out:
        return []
    if not certified.held_out:
        return ["The held-out score was not used: no test bound holds for an unbounded loss."]
    ends = certified.held_out.scale.low, certified.held_out.scale.high
    loss = "" if ends == (0, 1) else f", with a loss in {range_text(ends)}"
    note = f"{HELD_OUT}: the {method} test bound, for a predictor chosen without the held-out examples{loss}."
    if np.any(observed.choices > 1):
        if certified.certificates or certified.compressed:
            note += " The choices do not split its delta."
        else:
            note += " They may have been used to pick it from the choices."
    if observed.monte_carlo:
        note += (
            " It has no Monte Carlo step, so it is for the one predictor that was scored on them. The other "
            "certificates are for the posterior."
        )
    return [note]


def _bound_notes(certified: JointCertificates, results: dict[str, _Certificates]) -> list[str]:
    notes = []
    if certified.compressed:
        notes.append(
            f"{COMPRESSION}: for the one predictor that the bits encode, under a decoder fixed in advance."
        )
    if certified.certificates:
        notes.append(validity_summary({bound.spec: bound for bound in certified.certificates}))
    notes += validity_notes(certified.certificates)
    if reasons := group_names({bound.spec: needs for bound, needs in certified.lacking.items()}):
        notes.append(
            f"Not applicable: {'; '.join(f'{names} ({needs})' for needs, names in reasons.items())}."
        )
    if any(np.any(result.weak & ~result.vacuous) for result in results.values()):
        notes.append(NEARLY_VACUOUS_NOTE)
    return notes
