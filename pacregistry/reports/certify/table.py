"""`certify_table`: from a table of runs to a table of certificates."""

import contextlib
from collections.abc import Collection, Mapping, Sequence
from typing import Literal, TypedDict, Unpack

import numpy as np

from pacregistry.arguments import inputs
from pacregistry.bounds.bound import Bound
from pacregistry.certificates.joint import JointCertificates, certify_jointly
from pacregistry.certificates.loss_scaling import LossRange, read_loss_range
from pacregistry.errors import PacRegistryError, did_you_mean, option
from pacregistry.hints import Integers
from pacregistry.io.locate.tables import TableSource
from pacregistry.io.options import FileOptions
from pacregistry.io.runs import default_range, read_runs
from pacregistry.reports.certify.layout import runs_table
from pacregistry.reports.certify.runs import Runs
from pacregistry.reports.selection import Bounds, Candidates, Task, select_for_file
from pacregistry.reports.tables.table import Table
from pacregistry.validity.gate import Needs


class FileKeywords(TypedDict, total=False):
    """The flags of `pacregistry certify` that say how to read its file, as keywords."""

    risk_column: str | None
    accuracy_column: str | None
    kl_column: str | None
    kl_over_n_column: str | None
    renyi_column: str | None
    divergence_column: str | None
    bits_column: str | None
    n_column: str | None
    delta_column: str | None
    mc_samples_column: str | None
    mc_delta_column: str | None
    choices_column: str | None
    test_risk_column: str | None
    test_accuracy_column: str | None
    test_n_column: str | None
    ignore_column: str | Sequence[str] | None
    scale: Mapping[str, float] | None
    header: bool | None
    percent: bool | None
    decimal: str | None
    delimiter: str | None
    encoding: str | None
    sheet: str | None
    transpose: bool
    skip_incomplete: bool


def certify_table(
    data: "TableSource | None",
    bounds: Bounds = None,
    *,
    joint: bool = False,
    all: bool = False,
    risk: float | None = None,
    kl: float | None = None,
    renyi: float | None = None,
    divergence: float | None = None,
    n: float | None = None,
    delta: float | None = None,
    mc_samples: float | None = None,
    mc_delta: float | None = None,
    choices: float | None = None,
    test_risk: float | None = None,
    test_n: float | None = None,
    holdout_method: Literal["kl", "hoeffding", "binomial"] = "kl",
    loss_range: LossRange | None = None,
    bits: float | None = None,
    prefix_free: bool = False,
    subsample: float | None = None,
    subsample_delta: float | None = None,
    assume: bool = False,
    columns: str | Sequence[str] | None = None,
    digits: int | None = None,
    **reading: Unpack[FileKeywords],
) -> Table:
    """The table of `pacregistry certify`: one row for each run, and one column for each bound.

    Each input is found among the columns by its name. A keyword such as `delta` is one number, which holds
    for every row in place of a column. The table's notes say what was read, what was not, and what was
    assumed. Its rows hold every input, so that a table that was saved reads back to the same certificates.

    Args:
        data: A pandas, polars or pyarrow table, a mapping of columns, a list of records or a path. None is
            one run, from keywords.
        bounds: One or several, each a bound or its name. The default is `names("main")`.
        joint: Apply a union bound over all the certificates, so that the tightest may be chosen.
        all: Add every registered bound that applies.
        risk: The empirical risk.
        kl: KL(posterior || prior), in nats.
        renyi: The Renyi divergence of the bound's order, in nats.
        divergence: d itself, for the bound's own D.
        n: The number of examples.
        delta: The failure probability.
        mc_samples: The number of posterior draws, if the risk is a mean over them.
        mc_delta: The failure probability of that Monte Carlo estimate.
        choices: The number of options, declared before the data, from which each run was chosen. It splits
            `delta` and not `mc_delta`, so choose before making the draws. `joint` splits both.
        test_risk: A mean loss on held-out examples, for the bound of `holdout_bound`. With `test_n` and
            `delta` it is enough by itself, and `choices` then counts the predictors that it picked among.
        test_n: The number of held-out examples.
        holdout_method: The held-out bound, as in `holdout_bound`.
        loss_range: The smallest and the largest loss, if they are not 0 and 1.
        bits: The length of the predictor's code, for the bound of `certify_compressed`.
        prefix_free: Whether that code is prefix-free.
        subsample: The number of examples on which that predictor's risk was measured, if not on all n.
        subsample_delta: The failure probability of that estimate.
        assume: Skip `check` (assumptions A1 and A2) and `prove` (validity).
        columns: The columns to show, as in `Table.view`.
        digits: The significant digits to display. Certificates are rounded up.
        **reading: The command's flags on how to read a file, such as `risk_column`, `kl_over_n_column`,
            `ignore_column`, `percent`, `decimal` and `skip_incomplete`. `scale={"kl": 1000}` multiplies the
            KL column by 1000.
    """
    for name in reading.keys() - FileKeywords.__annotations__.keys():
        raise TypeError(
            f"{name!r} is not a keyword of certify_table.{did_you_mean(name, FileKeywords.__annotations__)}"
        )
    given = {"risk": risk, "kl": kl, "renyi": renyi, "divergence": divergence, "bits": bits, "n": n}
    given |= {"delta": delta, "mc_samples": mc_samples, "mc_delta": mc_delta, "choices": choices}
    given |= {"test_risk": test_risk, "test_n": test_n}
    given |= {"subsample": subsample, "subsample_delta": subsample_delta}
    flags = {key: _one_number(key, value) for key, value in given.items() if value is not None}
    # Risks and divergences are checked where they are used, against the loss's range and the bound.
    for key in flags.keys() - {"risk", "test_risk", "kl", "renyi"}:
        inputs.quantity(key, flags[key])
    options, loss_range = FileOptions.of(reading), read_loss_range(loss_range)
    candidates = Candidates.of(bounds, every=all)
    task = Task(
        Needs.VALIDITY,
        assume,
        n=flags.get("n"),
        delta=flags.get("delta"),
        monte_carlo="mc_samples" in flags,
        loss_range=loss_range,
    )
    selected, skipped = task.select(candidates)

    runs = _read_runs(data, flags, options, selected, loss_range)
    values = runs.values
    joint = joint or bool(runs.saved_table and runs.saved_table.joint)
    if "bits" in values:
        prefix_free = prefix_free or bool(values.get("prefix_free", np.zeros(1)).min())
        values["prefix_free"] = np.broadcast_to(int(bool(prefix_free)), len(runs))
    if values.keys() & {"kl", "renyi", "divergence"}:
        selected, more_skipped = _select_for_runs(selected, candidates.named, runs, flags, assume)
        skipped += more_skipped
    else:
        selected, skipped = [], ["No divergence was given, so no PAC-Bayes bound applies."]

    def certify_rows_jointly(rows: Integers) -> JointCertificates | None:
        if any(np.ptp(values[key]) for key in ("delta", "mc_delta") if key in values):
            return None
        # A value of d may not apply once delta is split, and the split may be too small for a float.
        with contextlib.suppress(PacRegistryError):
            some = runs.observe(prefix_free, rows)
            return certify_jointly(selected, some, joint=True, holdout_method=holdout_method, runs=len(runs))
        return None

    observed = runs.observe(prefix_free)
    certified = certify_jointly(selected, observed, joint=joint, holdout_method=holdout_method)
    table = runs_table(runs, selected, observed, certified, joint, holdout_method, certify_rows_jointly)
    table.notes += skipped
    return table.view(columns, digits)


def _select_for_runs(
    bounds: list[Bound], named: Sequence[Bound], runs: Runs, flags: Collection[str], assume: bool
) -> tuple[list[Bound], list[str]]:
    """The selected bounds that still apply once the runs have been read, and notes on the rest."""
    from_file = (None if key in flags else runs.values.get(key) for key in ("n", "delta"))
    bounds, skipped = select_for_file(bounds, *from_file)
    if "mc_samples" not in runs.values:
        return bounds, skipped
    # The Monte Carlo step puts an upper bound in place of the risk, which needs A1.
    candidates = Candidates([bound for bound in bounds if bound in named], bounds)
    bounds, more_skipped = Task(Needs.BOTH, assume).select(candidates)
    return bounds, skipped + more_skipped


def _one_number(key: str, value: object) -> float:
    array = inputs.floats(key, value)
    if array.ndim:
        raise PacRegistryError(
            f"{key} must be one number, for every row. Put several in a column of the data."
        )
    return float(array)


def _read_runs(
    data: "TableSource | None",
    flags: dict[str, float],
    options: FileOptions,
    bounds: Sequence[Bound],
    loss_range: LossRange | None,
) -> Runs:
    if options.percent and (data is None or flags.keys() & {"risk", "test_risk"}):
        raise PacRegistryError(
            f"{option('percent', True)} is for a file's columns. Give {option('risk')} and "
            f"{option('test_risk')} as fractions, without it."
        )
    if data is None and (options.columns or options.scale):
        raise PacRegistryError("A column is named or scaled, but there is no file to find it in.")
    if data is None:
        runs = Runs.of_flags(flags, loss_range)
    else:
        runs = Runs.of_table(*read_runs(data, options, flags, loss_range, bounds))
    for key in sorted(flags.keys() & {"risk", "test_risk"}):
        inputs.in_range(key, flags[key], *(runs.loss_range or default_range(bounds)))
    return runs
