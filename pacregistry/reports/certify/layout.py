"""Certificates as a table: its keys, its cells, and the notes that say what it means."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from pacregistry.bounds.bound import Bound
from pacregistry.certificates.certify import Certificate
from pacregistry.certificates.joint import JointCertificates
from pacregistry.certificates.ledger import Purpose
from pacregistry.certificates.loss_scaling import LossRange, range_text
from pacregistry.certificates.observations import Observations
from pacregistry.hints import Floats, Integers, Mask, Reals
from pacregistry.io.numbers import looks_numeric
from pacregistry.io.sheet import Cells, objects
from pacregistry.pickling import stored
from pacregistry.reports.certificate_cells import (
    NEARLY_VACUOUS,
    certificate_cell,
    certificate_status,
    doubts,
    picking_note,
    says_little,
    unless_invalid,
)
from pacregistry.reports.certify.runs import Runs
from pacregistry.reports.selection import settings_text, validity_notes
from pacregistry.reports.tables import exports
from pacregistry.reports.tables.column_table import CellsOfRows, ColumnTable
from pacregistry.reports.tables.table import Cell, Table, input_cell
from pacregistry.statuses import DOUBTS, Validity
from pacregistry.validity.tuned_result import validity

HELD_OUT, COMPRESSION = "held-out", "compression"
_TITLE = "Certificates: upper limits on the true risk"
_DIGITS = 5
_MOST_ACROSS = 6  # One run under more bounds than this reads better as a list.
_PROBE = 50  # So many rows show what kind of column it is.


@stored
@dataclass
class _CertificateColumn:
    """One column of limits. `weak` ones are vacuous or nearly so. The test-set bounds are cited theorems."""

    values: Floats
    vacuous: Mask
    weak: Mask
    validity: str = Validity.CITED
    parameters: dict[str, Floats] = field(default_factory=dict)

    @classmethod
    def of(cls, values: Reals, ends: LossRange, size: int) -> "_CertificateColumn":
        column, (low, high) = np.broadcast_to(values, size), ends
        return cls(column, column >= high, says_little(column, low, high))

    @property
    def useful(self) -> Floats:
        return np.where(self.vacuous | (self.validity in DOUBTS), np.inf, self.values)

    def cells(self, best: Mask, rows: slice) -> list[Cell]:
        parts = (array[rows].tolist() for array in (self.values, self.vacuous, self.weak, best))
        return list(map(partial(certificate_cell, digits=_DIGITS, validity=self.validity), *parts))


def _results(together: JointCertificates, observed: Observations, size: int) -> dict[str, _CertificateColumn]:
    results = {}
    for bound, certificate in together.certificates.items():
        result = _CertificateColumn.of(certificate.value, observed.loss_range or (0, bound.max_loss), size)
        result.validity = validity(bound)
        result.parameters = {
            p.name: np.broadcast_to(certificate.parameters[p.name], size) for p in bound.parameters
        }
        results[bound.spec] = result
    if together.compressed:
        results[COMPRESSION] = _CertificateColumn.of(
            together.compressed.value, observed.loss_range or (0, 1), size
        )
    if column := together.held_out:
        results[HELD_OUT] = _CertificateColumn.of(column.value, (column.scale.low, column.scale.high), size)
    return results


@stored
def _input_cells(cells: Cells, rows: slice) -> list[Cell]:
    return list(map(input_cell, cells[rows].tolist()))


def laid_out(
    runs: Runs,
    bounds: Sequence[Bound],
    observed: Observations,
    together: JointCertificates,
    joint: bool,
    method: str,
    jointly: Callable[[Integers], JointCertificates | None],
) -> Table:
    """One row a run. A bound that does not apply keeps its keys, and people read of it in a note.

    `jointly` gives some of the rows as they would be in a joint table, or None if there can be no such table.
    """
    size, results = len(runs), _results(together, observed, len(runs))
    useful = np.array([result.useful for result in results.values()])
    least = useful.min(axis=0)

    def constant(value: object) -> Cells:
        return np.broadcast_to(objects([value]), size)

    lacking = {bound.spec: needs for bound, needs in together.lacking.items()}
    data: dict[str, exports.ColumnData] = {}
    for name in dict.fromkeys([*(bound.spec for bound in bounds), *results]):
        if result := results.get(name):
            statuses = objects([certificate_status(vacuous, result.validity) for vacuous in (False, True)])
            data |= {name: result.values, f"{name} status": statuses[result.vacuous * 1]}
            data |= {f"{name} parameters": exports.Settings(result.parameters)} if result.parameters else {}
        else:
            data |= {name: constant(None), f"{name} status": constant(lacking[name])}
    data["tightest"] = objects([*results, None])[np.where(least < np.inf, useful.argmin(axis=0), -1)]
    data["confidence"] = np.broadcast_to(1 - observed.failure, size)
    data["holds"] = constant("jointly" if joint else "cell by cell")
    data |= {f"{bound.spec} validity": constant(str(validity(bound))) for bound in bounds}

    kept = {f"{name} (input)" if name in data else name: cells for name, cells in runs.kept.items()}
    data |= runs.stated(bounds, kept | data)
    if runs.own_table:
        for name, result in results.items():
            runs.own_table.require_no_lower(name, result.values)
    visible = _index_column(runs) | kept
    shown: dict[str, CellsOfRows] = {name: partial(_input_cells, cells) for name, cells in visible.items()}
    for (name, result), values in zip(results.items(), useful, strict=True):
        shown[name] = partial(
            result.cells, (values == least) & (least < np.inf) & (joint and len(results) > 1)
        )
    table = ColumnTable(_TITLE, kept | data, shown, runs.index)
    table.spare, table.rivals = _spare(visible, runs.inputs), list(results)
    if size == 1 and len(bounds) > _MOST_ACROSS:
        table.as_list = _as_list(
            table, {name: kept[name] for name in runs.inputs if name in kept}, results, bounds
        )

    picking = [] if joint or useful.size == 1 else _picking_notes(useful, observed, jointly)
    table.notes = [*runs.notes, *_ledger_notes(observed, together, size, joint), *picking]
    table.notes += _held_out_notes(observed, together, method) + _bound_notes(together, results)
    holds = "All cells hold together" if joint else "Each cell holds by itself"
    confidence = f"{holds}, with confidence {_span(1 - observed.failure)}."
    table.footnote = " ".join([confidence, *picking]) + doubts(list(together.certificates))
    if together.held_out and observed.monte_carlo:
        table.footnote += " The held-out cell is for the predictor that was scored, and not the posterior."
    return table


def _picking_notes(
    useful: Floats, observed: Observations, jointly: Callable[[Integers], JointCertificates | None]
) -> list[str]:
    """The least certificate of the joint table. It is looked for in the rows where some column is least."""
    if useful.min() == np.inf:
        return []
    rows = np.unique(useful.argmin(axis=1))
    together = jointly(rows)
    results = _results(together, observed, rows.size) if together else {}
    name = min(results, key=lambda name: results[name].useful.min(), default="")
    if not name or results[name].useful.min() == np.inf:
        return ["Picking the tightest is not covered."]
    values = results[name].useful
    place = f" in row {rows[values.argmin()] + 1}" if useful.shape[1] > 1 else ""
    return [picking_note(name + place, values.min(), _DIGITS)]


def _index_column(runs: Runs) -> dict[str, Cells]:
    """A DataFrame's labels, unless they only count the rows."""
    if runs.index is None or (runs.index.name is None and runs.index.dtype.kind == "i"):
        return {}
    name = ", ".join(str(name) for name in runs.index.names if name is not None) or "index"
    return {} if name in runs.kept else {name: objects(runs.index.tolist())}


def _spare(columns: dict[str, Cells], inputs: Sequence[str]) -> list[str]:
    """What a narrow terminal may leave out: columns that never change, then the others, then the inputs.

    One column stays, to tell the rows apart: a name that differs if there is one, or else the first value
    that does.
    """
    heads = {name: list(map(str, cells[:_PROBE])) for name, cells in columns.items()}
    variety = {name: len(set(head)) for name, head in heads.items()}
    label = max(
        heads, key=lambda name: (variety[name] > 1, 0 if looks_numeric(heads[name][0]) else variety[name])
    )
    others = [name for name in reversed(columns) if name != label]
    return sorted(others, key=lambda name: (name in inputs, variety[name] > 1))


def _as_list(
    wide: Table, inputs: dict[str, Cells], results: dict[str, _CertificateColumn], bounds: Sequence[Bound]
) -> Table:
    """One run's certificates, from the tightest."""
    given = ", ".join(f"{name} = {input_cell(cells.tolist()[0]).text}" for name, cells in inputs.items())
    table, cells = Table(f"{_TITLE}, for {given}"), dict(zip(wide.header, wide.cells[0], strict=True))
    by_name = {bound.spec: bound for bound in bounds}
    for name, result in sorted(results.items(), key=lambda item: (item[1].useful[0], item[1].values[0])):
        tuned = {parameter: float(values[0]) for parameter, values in result.parameters.items()}
        shown: dict[str, str | Cell] = {
            "bound": name,
            "certificate": cells[name],
            "validity": result.validity,
        }
        table.add({}, shown | {"parameters": settings_text(by_name[name], tuned) if tuned else ""})
    return table


def _span(values: Reals) -> str:
    return " to ".join(dict.fromkeys(f"{end:.12g}" for end in (np.min(values), np.max(values))))


def _grid_note(name: str, certificate: Certificate) -> list[str]:
    share = certificate.ledger[Purpose.BOUND]
    if share.grid is None:
        return []
    count, what = share.grid
    return [
        f"{name} splits its share again over {_span(count)} {what}, leaving {_span(share.each)} for each."
    ]


def _ledger_notes(observed: Observations, together: JointCertificates, rows: int, joint: bool) -> list[str]:
    ledger = f"Ledger: delta = {_span(observed.delta)}"
    ledger += f", split over {together.cells} cells" if together.cells > 1 else ""
    ledger += f", split over {_span(observed.choices)} choices." if np.any(observed.choices > 1) else "."
    shared = f", split over {rows} rows" if joint and rows > 1 else ""
    if observed.monte_carlo:
        ledger += f" Monte Carlo step: mc_delta = {_span(observed.monte_carlo.delta)}{shared}."
    if together.compressed and Purpose.SUBSAMPLE in together.compressed.ledger:
        spent = _span(together.compressed.ledger[Purpose.SUBSAMPLE].delta)
        ledger += f" Subsample, drawn once after the predictor was final: subsample_delta = {spent}{shared}."
    if observed.loss_range:
        ledger += f" The loss is in {range_text(observed.loss_range)}, and the limits are in its units."
    notes = [ledger]
    for bound, certificate in together.certificates.items():
        notes += _grid_note(bound.spec, certificate)
    limit = f"with probability at most {_span(observed.failure)} over fresh samples"
    limit += unless_invalid(list(together.certificates))
    if joint:
        return [
            *notes,
            f"All cells hold together: any fails {limit}. Picking the tightest (marked) is valid.",
        ]
    return [*notes, f"Each cell holds by itself: it is below the true risk {limit}."]


def _held_out_notes(observed: Observations, together: JointCertificates, method: str) -> list[str]:
    if not observed.held_out:
        return []
    if not together.held_out:
        return ["The held-out score was not used: no test bound holds for an unbounded loss."]
    scale = together.held_out.scale
    loss = (
        "" if (scale.low, scale.high) == (0, 1) else f", with a loss in {range_text((scale.low, scale.high))}"
    )
    note = f"{HELD_OUT}: the {method} test bound, for a predictor chosen without the held-out examples{loss}."
    if observed.monte_carlo:
        note += (
            " It has no Monte Carlo step, so it is for the one predictor that was scored on them, and not "
            "for the posterior, as the other cells are."
        )
    return [note]


def _bound_notes(together: JointCertificates, results: dict[str, _CertificateColumn]) -> list[str]:
    def grouped(words: dict[Bound, str]) -> list[tuple[str, str]]:
        return [(", ".join(b.spec for b in words if words[b] == w), w) for w in dict.fromkeys(words.values())]

    notes = []
    if together.compressed:
        notes.append(
            f"{COMPRESSION}: for the one predictor that a decoder, fixed before the data, makes of the bits."
        )
    if statuses := grouped({bound: validity(bound) for bound in together.certificates}):
        notes.append(f"Validity: {'; '.join(f'{names} {status}' for names, status in statuses)}.")
    notes += validity_notes(together.certificates)
    if reasons := grouped(together.lacking):
        notes.append(f"Not applicable: {'; '.join(f'{names} ({needs})' for names, needs in reasons)}.")
    if any(np.any(result.weak & ~result.vacuous) for result in results.values()):
        notes.append(NEARLY_VACUOUS)
    return notes
