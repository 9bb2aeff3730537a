"""Verifying a saved table of certificates, which names its bounds and holds their inputs in columns."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pacregistry.bounds.bound import Bound
from pacregistry.bounds.registry.lookup import get, is_shipped, split_spec
from pacregistry.bounds.statistics import StatisticBound, VoteBound
from pacregistry.certificates.certify import certify
from pacregistry.certificates.joint import certify_jointly
from pacregistry.certificates.records import assumptions, recomputation
from pacregistry.errors import PacRegistryError, command_line, short_list
from pacregistry.hints import Floats, Reals
from pacregistry.io import numbers
from pacregistry.io.binding import RANGE, Inputs
from pacregistry.io.columns import ColumnMatch
from pacregistry.io.options import FileOptions
from pacregistry.io.runs import default_range, read_runs
from pacregistry.io.saved_tables import used_name
from pacregistry.io.sheet import Sheet
from pacregistry.progress import steps
from pacregistry.reports.certify.layout import COMPRESSION, HELD_OUT, by_name
from pacregistry.reports.certify.runs import Runs
from pacregistry.reports.verify.findings import NEEDS_THE_MATRIX, Finding
from pacregistry.validity.gate import Needs

_EARLIER = (
    "A release before 0.3.0 wrote this table without all its inputs. Where it has no column for one, delta "
    "is what its confidence leaves, and there is one choice and no Monte Carlo step."
)
_WHOLE_TABLE = "Verify the table as it was saved, with all its columns"


class _SavedColumns(Inputs):
    """A saved table's columns, and the bounds that their names stand for."""

    def __init__(self, sheet: Sheet, options: FileOptions, given: Sequence[Bound]) -> None:
        super().__init__(sheet, replace(options, wanted=("risk", "delta", "kl", "divergence")), {})
        self._given = {bound.name: bound.family for bound in given}
        self.is_earlier = RANGE[1] not in sheet.columns

    def values(self, name: str, required: bool = False) -> Floats:
        """A column's numbers, with NaN for a cell that is empty or a column that is absent."""
        if name not in self.sheet.columns:
            if required:
                raise self.error(f"there is no column {name!r}. {_WHOLE_TABLE}")
            return np.full(len(self.sheet), np.nan)
        # Read as a divergence, which may be any number, or as a count.
        values, is_percent = self.parse(ColumnMatch("n" if name in ("n", "n_pair") else "divergence", name))
        if required:
            self.refuse(np.isnan(values), name, "is missing")
        return np.where(is_percent, values / 100, values)

    def texts(self, name: str) -> list[str]:
        cells = self.sheet.columns.get(name, np.full(len(self.sheet), ""))
        return ["" if cell is None else str(cell).strip() for cell in cells]

    def named_values(self, name: str) -> list[dict[str, Any]]:
        """Each row's parameters or statistics. CSV has them as "a=1,b=2", and JSON has a key for each."""
        rows: list[dict[str, Any]] = [split_spec(f":{text}")[1] for text in self.texts(name)]
        for key in (key for key in self.sheet.columns if key.startswith(f"{name}.")):
            for row, value in zip(rows, self.values(key), strict=True):
                row |= {} if np.isnan(value) else {key.removeprefix(f"{name}."): value}
        try:
            return [{key: float(value) for key, value in row.items()} for row in rows]
        except ValueError as error:
            raise self.error(f"the column {name!r} cannot be read: {error}") from None

    def bound(self, spec: str) -> Bound:
        name, settings = split_spec(spec)
        try:
            return get(self._given.get(name, name), **settings)
        except PacRegistryError as error:
            how = "--plugin, or with --D and --b" if command_line.get() else "bounds="
            advice = f"A table only names its bounds, so give one that is not installed with {how}"
            raise self.error(f"{error} {advice}") from None

    def finding(self, name: str, stated: Floats, recomputed: Floats) -> Finding:
        """For a whole column. An empty cell claims nothing."""
        rows = np.flatnonzero(~np.isnan(stated))
        return Finding(name, self.sheet.row_numbers[rows].tolist(), stated[rows], recomputed[rows])

    def examine_bound(self, finding: Finding, bound: Bound, claimed: Sequence[str], needs: Needs) -> None:
        finding.examine_bound(bound, claimed, needs)
        if not is_shipped(bound):
            finding.trusted.append(f"The table's {bound.name} is the bound that has this name here.")


def _holdout_method(table: _SavedColumns, runs: Runs) -> str:
    """An earlier table does not name its method, so it gets the lowest one that its inputs allow."""
    if len(methods := set(table.texts("holdout_method"))) > 1:
        raise table.error("the rows differ in 'holdout_method'")
    if (method := methods.pop()) or "test_risk" not in runs.values:
        return method or "kl"
    errors = runs.values["test_risk"] * runs.values["test_n"]
    return "binomial" if runs.loss_range is None and np.allclose(errors, errors.round(), 0, 1e-6) else "kl"


def _read_runs(table: _SavedColumns, bounds: Sequence[Bound]) -> Runs:
    """An input that an earlier table does not state gets the value that gives the lowest certificate."""
    flags, loss_range, options, names = {}, None, table.options, table.sheet.columns
    if table.is_earlier:
        if "delta" not in names:
            failure = 1 - table.values("confidence", required=True) - np.nan_to_num(table.values("mc_delta"))
            flags["delta"] = float(f"{failure.max():.12g}")
        if COMPRESSION in names:
            flags["prefix_free"] = 1
        loss_range = default_range(bounds) if np.isfinite(default_range(bounds)[1]) else None
        # Naming a column ends the reader's doubts about it, which were settled when the table was made.
        keys = [key for key in ("risk", "n", "kl", "bits") if key in names and used_name(key) not in names]
        options = replace(options, columns={key: key for key in keys})
    return Runs.of_table(*read_runs(table.sheet, options, flags, loss_range, bounds))


def _examine_runs(table: _SavedColumns) -> list[Finding]:
    """A table of `certify`, with a row for each run and a column for each bound."""
    columns = table.sheet.columns
    names = [name for name in columns if f"{name} status" in columns or f"{name} validity" in columns]
    names = [name for name in names if not numbers.is_missing(columns[name]).all()]
    bounds = {name: table.bound(name) for name in names if name not in (HELD_OUT, COMPRESSION)}
    runs = _read_runs(table, list(bounds.values()))
    observed, method = runs.observe(), _holdout_method(table, runs)
    is_joint = "jointly" in table.texts("holds")
    certified = certify_jointly(list(bounds.values()), observed, joint=is_joint, holdout_method=method)
    results, findings = by_name(certified, observed, len(runs)), []
    for name in names:
        if (result := results.get(bounds[name].spec if name in bounds else name)) is None:
            if not table.is_earlier:
                raise table.error(f"it lacks the inputs of {name!r}. {_WHOLE_TABLE}")
            findings.append(table.finding(name, table.values(name), np.full(len(runs), np.nan)))
            findings[-1].not_recomputed("the table lacks its inputs")
            continue
        finding = table.finding(name, table.values(name), result.values)
        finding.examine_confidence(table.values("confidence"), observed.failure)
        used = {key: 1 for key in runs.values if key.startswith("test") == (name == HELD_OUT)}
        used |= {"prefix_free": name == COMPRESSION and observed.prefix_free}
        stated = {"loss_range": result.loss_range, "holdout_method": method if name == HELD_OUT else None}
        if name != HELD_OUT:
            finding.trusted += assumptions.BY_KIND["posterior" if name in bounds else "compression"]
        finding.trusted += assumptions.of_inputs(used | stated, 1)
        if name in bounds:
            needs = Needs.BOTH if observed.monte_carlo else Needs.VALIDITY
            table.examine_bound(finding, bounds[name], table.texts(f"{name} validity"), needs)
        findings.append(finding)
    # A certificate whose status was cut from the table looks like any column of the user's.
    own = {*names, *runs.inputs, *RANGE, "confidence"}
    if findings and (others := [n for n in columns if n not in own and numbers.looks_numeric(columns[n][0])]):
        findings[-1].trusted.append(f"These columns of numbers were not checked: {short_list(others)}.")
    return findings


def _inputs_by_row(table: _SavedColumns) -> list[dict[str, Any]]:
    """The inputs in a table with a row for each bound. The rows of a joint table count as choices."""
    columns = {key: table.values(key, required=True) for key in ("risk", "n")}
    columns |= {key: table.values(key) for key in ("divergence", "n_pair")}
    if table.is_earlier:
        columns |= {
            "delta": 1 - table.values("confidence", required=True),
            "choices": np.ones(len(table.sheet)),
        }
    else:
        columns |= {key: table.values(key, required=True) for key in ("delta", "choices")}
    columns["choices"] = columns["choices"] * (len(table.sheet) if "jointly" in table.texts("holds") else 1)
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    ranges = zip(*map(table.values, RANGE), strict=True)
    for row, ends, statistics in zip(rows, ranges, table.named_values("statistics"), strict=True):
        row |= {"loss_range": None if np.isnan(ends).all() else ends, "statistics": statistics}
    return rows


def _value_of_row(bound: Bound, inputs: dict[str, Any], parameters: dict[str, Any]) -> Reals | None:
    if isinstance(bound, StatisticBound):
        return recomputation.from_statistics(bound, inputs | {"kl": inputs["divergence"]}, parameters).value
    keywords = {key: inputs[key] for key in inputs.keys() - {"n_pair", "statistics"}}
    return recomputation.from_risk_and_divergence(bound, keywords, parameters).value


def _examine_bounds(table: _SavedColumns) -> list[Finding]:
    """A table of `prior`, `losses` or `vote`, with a row for each bound."""
    stated, confidence, findings = table.values("certificate"), table.values("confidence"), []
    rows, parameters, claimed = (
        _inputs_by_row(table),
        table.named_values("parameters"),
        table.texts("validity"),
    )
    specs = table.texts("bound")
    for row in steps(np.flatnonzero(~np.isnan(stated)).tolist()):
        bound, inputs, place = table.bound(specs[row]), rows[row], table.sheet.row_label(row)
        finding = Finding(bound.spec, [int(place)], stated[row : row + 1], np.full(1, np.nan))
        finding.trusted += assumptions.BY_KIND["vote" if isinstance(bound, VoteBound) else "posterior"]
        finding.trusted += assumptions.of_inputs(inputs, bound.max_loss)
        table.examine_bound(finding, bound, [claimed[row]], Needs.VALIDITY)
        finding.examine_confidence(confidence[row], inputs["delta"])
        try:
            if np.isnan(inputs["divergence"]):
                finding.not_recomputed("its divergence is missing, or too large for a float")
            elif (value := _value_of_row(bound, inputs, parameters[row])) is None:
                finding.not_recomputed(NEEDS_THE_MATRIX)
            else:
                finding.recomputed = np.ravel(value)
        except recomputation.OffTheGrid as error:
            finding.faults.append(str(error))
        except KeyError as error:
            raise table.error(f"row {place} lacks the statistic {error}. {_WHOLE_TABLE}") from None
        except PacRegistryError as error:
            raise table.error(f"row {place}: {str(error).rstrip('.')}") from None
        findings.append(finding)
    return findings


def _examine_map(table: _SavedColumns) -> list[Finding]:
    """A table of `tightest`, with a row for each point and a column for each bound."""
    risk, kl, n, delta = (table.values(key, required=True) for key in ("risk", "kl", "n", "delta"))
    findings, lowest = [], np.full(len(table.sheet), np.inf)
    for key in (key for key in table.sheet.columns if key.startswith("certificate_")):
        bound = table.bound(key.removeprefix("certificate_"))
        values = np.asarray(certify(bound, risk, kl=kl, n=n, delta=delta, assume=True).value)
        finding, lowest = table.finding(bound.spec, table.values(key), values), np.minimum(lowest, values)
        finding.trusted += [*assumptions.BY_KIND["posterior"], *assumptions.of_inputs({}, bound.max_loss)]
        table.examine_bound(finding, bound, (), Needs.VALIDITY)
        findings.append(finding)
    return [*findings, table.finding("the tightest", table.values("certificate"), lowest)] if findings else []


def examine_table(sheet: Sheet, options: FileOptions, given: Sequence[Bound]) -> list[Finding]:
    table, names = _SavedColumns(sheet, options, given), sheet.columns.keys()
    if names >= {"winners", "certificate"}:
        return _examine_map(table)
    is_by_bound = names >= {"bound", "certificate", "status"} and not any(
        n.endswith(" status") for n in names
    )
    if not (is_by_bound or "holds" in names):
        raise table.error(
            "this is neither the record of a certificate, nor a whole table of certificates from `certify`, "
            "`prior`, `losses`, `vote` or `tightest` in JSON or CSV"
        )
    findings = _examine_bounds(table) if is_by_bound else _examine_runs(table)
    if findings and table.is_earlier:
        findings[0].trusted.insert(0, _EARLIER)
    return findings
