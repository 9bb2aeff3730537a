"""Verifying a saved table of certificates, which names its bounds and holds their inputs in columns."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pacregistry.bounds.bound import Bound
from pacregistry.bounds.statistics import StatisticBound, VoteBound
from pacregistry.certificates.certify import certify
from pacregistry.certificates.joint import certify_jointly
from pacregistry.certificates.records import assumptions, recomputation
from pacregistry.errors import PacRegistryError, short_list
from pacregistry.hints import Reals
from pacregistry.io import numbers
from pacregistry.io.binding import RANGE
from pacregistry.io.options import FileOptions
from pacregistry.io.runs import default_range, read_runs
from pacregistry.io.saved_tables import used_name
from pacregistry.io.sheet import Sheet
from pacregistry.progress import steps
from pacregistry.reports.certify.layout import COMPRESSION, HELD_OUT, by_name
from pacregistry.reports.certify.runs import Runs
from pacregistry.reports.verify.findings import NEEDS_THE_MATRIX, Finding
from pacregistry.reports.verify.saved_columns import WHOLE_TABLE, SavedColumns, examine_named_bound
from pacregistry.validity.gate import Needs

_EARLIER = (
    "A release before 0.3.0 wrote this table without all its inputs. Where it has no column for one, delta "
    "is what its confidence leaves, and there is one choice and no Monte Carlo step."
)
_ONE_AT_A_TIME = "Each value holds by itself, and none was picked for being the lowest."
# An error count that was computed from a saved risk is this close to a whole number.
_WHOLE_COUNT = 1e-6


def _holdout_method(table: SavedColumns, runs: Runs) -> str:
    """An earlier table does not name its method, so it gets the lowest one that its inputs allow."""
    if len(methods := set(table.texts("holdout_method"))) > 1:
        raise table.error("the rows differ in 'holdout_method'")
    if (method := methods.pop()) or "test_risk" not in runs.values:
        return method or "kl"
    errors = runs.values["test_risk"] * runs.values["test_n"]
    is_error_rate = runs.loss_range in (None, (0, 1)) and np.allclose(errors, errors.round(), 0, _WHOLE_COUNT)
    return "binomial" if is_error_rate else "kl"


def _read_runs(table: SavedColumns, bounds: Sequence[Bound]) -> Runs:
    """An input that an earlier table does not state gets the value that gives the lowest certificate."""
    flags, loss_range, options, names = {}, None, table.options, table.sheet.columns
    if table.is_earlier:
        if "delta" not in names:
            failure = 1 - table.values("confidence", required=True) - np.nan_to_num(table.values("mc_delta"))
            flags["delta"] = float(f"{failure.max():.12g}")
        if COMPRESSION in names:
            flags["prefix_free"] = 1
        loss_range = default_range(bounds) if np.isfinite(default_range(bounds)[1]) else None
        # Naming a column ends the reader's doubts about it, which were resolved when the table was made.
        keys = [key for key in ("risk", "n", "kl", "bits") if key in names and used_name(key) not in names]
        options = replace(options, columns={key: key for key in keys})
    runs = Runs.of_table(*read_runs(table.sheet, options, flags, loss_range, bounds))
    table.checked |= {*runs.inputs, *RANGE}
    return runs


def _certificate_columns(table: SavedColumns) -> list[str]:
    """The user's own columns may have a status too."""
    columns = table.sheet.columns
    with_status = [name.removesuffix(" status") for name in columns if name.endswith(" status")]
    names = [name for name in with_status if name in (HELD_OUT, COMPRESSION) or table.names_a_bound(name)]
    with_validity = [name.removesuffix(" validity") for name in columns if name.endswith(" validity")]
    names += [name for name in with_validity if name in columns and name not in names]
    # A table that was certified again keeps its earlier values as "NAME (input)".
    names = [name for name in names if name in columns or f"{name} (input)" not in columns]
    for name in (name for name in names if name not in columns):
        raise table.error(f"there is a column '{name} status', but no column {name!r}. {WHOLE_TABLE}")
    return [name for name in names if not numbers.is_missing(columns[name]).all()]


def _is_prefix_free(runs: Runs) -> bool:
    return "bits" in runs.values and bool(np.all(runs.values.get("prefix_free", 0)))


def _assumed_of_runs(name: str, runs: Runs, stated: dict[str, object]) -> list[str]:
    used = {key: 1 for key in runs.values if key.startswith("test") == (name == HELD_OUT)}
    if name == HELD_OUT:
        return assumptions.of_inputs(used | stated, 1)
    used["prefix_free"] = name == COMPRESSION and _is_prefix_free(runs)
    kind = "compression" if name == COMPRESSION else "posterior"
    return [
        *assumptions.BY_KIND[kind],
        *assumptions.of_inputs(used | {"loss_range": stated["loss_range"]}, 1),
    ]


def _examine_runs(table: SavedColumns) -> list[Finding]:
    """A table of `certify`, with a row for each run and a column for each bound."""
    names = _certificate_columns(table)
    bounds = {name: table.bound(name) for name in names if name not in (HELD_OUT, COMPRESSION)}
    runs = _read_runs(table, list(bounds.values()))
    observed, method = runs.observe(_is_prefix_free(runs)), _holdout_method(table, runs)
    certified = certify_jointly(list(bounds.values()), observed, joint=table.is_joint, holdout_method=method)
    results, findings = by_name(certified, observed, len(runs)), []
    for name in names:
        if (result := results.get(bounds[name].spec if name in bounds else name)) is None:
            if not table.is_earlier:
                raise table.error(f"it lacks the inputs of {name!r}. {WHOLE_TABLE}")
            findings.append(table.finding(name, table.values(name), np.full(len(runs), np.nan)))
            findings[-1].not_recomputed("the table lacks its inputs")
            continue
        finding = replace(
            table.finding(name, table.values(name), result.values), min_loss=result.loss_range[0]
        )
        finding.examine_confidence(table.values("confidence"), observed.failure)
        finding.trusted += _assumed_of_runs(
            name, runs, {"loss_range": result.loss_range, "holdout_method": method}
        )
        if name in bounds:
            needs = Needs.BOTH if observed.monte_carlo else Needs.VALIDITY
            examine_named_bound(finding, bounds[name], table.texts(f"{name} validity"), needs)
        findings.append(finding)
    return findings


def _inputs_by_row(table: SavedColumns) -> list[dict[str, Any]]:
    """The inputs in a table with a row for each bound. The rows of a joint table count as choices."""
    columns = {key: table.values(key, required=True) for key in ("risk", "n", "divergence")}
    columns["delta"] = table.values_or("delta", 1 - table.values("confidence"))
    columns["choices"] = table.values_or("choices", np.ones(len(table.sheet)))
    columns["n_pair"] = table.values("n_pair")
    if table.is_joint:
        columns["choices"] = columns["choices"] * len(table.sheet)
        if np.ptp(columns["delta"]):
            raise table.error("its rows hold jointly, so they must all have one delta")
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


def _examine_bounds(table: SavedColumns) -> list[Finding]:
    """A table of `prior`, `losses` or `vote`, with a row for each bound."""
    stated, confidence, specs = table.values("certificate"), table.values("confidence"), table.texts("bound")
    rows, parameters, claimed = (
        _inputs_by_row(table),
        table.named_values("parameters"),
        table.texts("validity"),
    )
    findings = []
    for row in steps(np.flatnonzero(~np.isnan(stated)).tolist()):
        bound, inputs, place = table.bound(specs[row]), rows[row], int(table.sheet.row_numbers[row])
        finding = Finding(bound.spec, [place], stated[row : row + 1], np.full(1, np.nan))
        finding.min_loss = (inputs["loss_range"] or (0, 1))[0]
        finding.trusted += assumptions.BY_KIND["vote" if isinstance(bound, VoteBound) else "posterior"]
        finding.trusted += assumptions.of_inputs(inputs, bound.max_loss)
        examine_named_bound(finding, bound, [claimed[row]], Needs.VALIDITY)
        finding.examine_confidence(confidence[row], inputs["delta"])
        try:
            if (value := _value_of_row(bound, inputs, parameters[row])) is None:
                finding.not_recomputed(NEEDS_THE_MATRIX)
            elif np.isinf(inputs["divergence"]) and value > stated[row]:
                finding.not_recomputed("its divergence is missing, or too large for a float")
            else:
                finding.recomputed = np.ravel(value)
        except recomputation.OffTheGrid as error:
            finding.faults.append(str(error))
        except KeyError as error:
            raise table.error(f"row {place} lacks the statistic {error}. {WHOLE_TABLE}") from None
        except PacRegistryError as error:
            raise table.error(f"row {place}: {str(error).rstrip('.')}") from None
        findings.append(finding)
    return findings


def _examine_map(table: SavedColumns) -> list[Finding]:
    """A table of `tightest`, with a row for each point and a column for each bound."""
    if "certificate" not in table.sheet.columns:
        raise table.error("it holds oracle values, which are no certificates")
    risk, kl, n, delta = (table.values(key, required=True) for key in ("risk", "kl", "n", "delta"))
    findings, lowest = [], np.full(len(table.sheet), np.inf)
    for key in (key for key in table.sheet.columns if key.startswith("certificate_")):
        bound = table.bound(key.removeprefix("certificate_"))
        values = np.asarray(certify(bound, risk, kl=kl, n=n, delta=delta, assume=True).value)
        finding, lowest = table.finding(bound.spec, table.values(key), values), np.minimum(lowest, values)
        finding.trusted += [*assumptions.BY_KIND["posterior"], *assumptions.of_inputs({}, bound.max_loss)]
        examine_named_bound(finding, bound, (), Needs.VALIDITY)
        findings.append(finding)
    return [*findings, table.finding("the tightest", table.values("certificate"), lowest)] if findings else []


def examine_table(sheet: Sheet, options: FileOptions, given: Sequence[Bound]) -> list[Finding]:
    table, names = SavedColumns(sheet, options, given), sheet.columns.keys()
    table.restore_infinite_divergences()
    is_joint = False
    if "holds" in names and _certificate_columns(table):
        findings, is_joint = _examine_runs(table), table.is_joint
    elif names >= {"bound", "certificate", "status"}:
        findings, is_joint = _examine_bounds(table), table.is_joint
    elif names >= {"winners", "kl_per_example"} and "holds" not in names:
        findings, table.is_earlier = _examine_map(table), False
    else:
        raise table.error(
            "this is neither the record of a certificate, nor a whole table of certificates from `certify`, "
            "`prior`, `losses`, `vote` or `tightest` in JSON or CSV"
        )
    remarks = [_EARLIER] * table.is_earlier
    if not is_joint and sum(finding.stated.size for finding in findings) > 1:
        remarks.append(_ONE_AT_A_TIME)
    if others := table.unchecked():
        remarks.append(f"These columns of numbers were not checked: {short_list(others, len(others))}.")
    for finding in findings[-1:]:
        finding.trusted += remarks
    return findings
