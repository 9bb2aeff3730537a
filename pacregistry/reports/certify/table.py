"""`certify_table`: from a table of runs to a table of certificates."""

import contextlib
from collections.abc import Mapping, Sequence
from typing import Literal, TypedDict, Unpack

import numpy as np

from pacregistry.arguments import inputs
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.registry.lookup import get, names
from pacregistry.certificates.joint import JointCertificates, certify_jointly
from pacregistry.certificates.loss_scaling import LossRange, read_loss_range
from pacregistry.certificates.observations import Observations, observe
from pacregistry.errors import PacRegistryError, option, suggestion
from pacregistry.hints import Integers
from pacregistry.io.locate.tables import TableSource
from pacregistry.io.options import FileOptions
from pacregistry.io.runs import default_range, read_runs
from pacregistry.reports.certificate_cells import large_enough
from pacregistry.reports.certify.layout import laid_out
from pacregistry.reports.certify.runs import Runs
from pacregistry.reports.selection import Bounds, applicable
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
    """The table of `pacregistry certify`: one row a run, and one column a bound.

    Each input is found among the columns by its name. A keyword such as `delta` is one number, which holds
    for every row in place of a column. The table's notes say what was read, what was not, and what was
    assumed. Its rows hold every input, so that a table that was saved reads back to the same certificates.

    Args:
        data: A pandas, polars or pyarrow table, a mapping of columns, a list of records or a path. None is
            one run, from keywords.
        bounds: One or several, each a bound or its name. The default is the main ones.
        joint: Split delta over the cells, so that all hold together and the tightest may be picked.
        all: Add every registered bound that applies.
        risk: The empirical risk.
        kl: KL(posterior || prior), in nats.
        renyi: The Renyi divergence of the bound's order, in nats.
        divergence: d itself, for the bound's own D.
        n: The number of examples.
        delta: The failure probability.
        mc_samples: The number of posterior draws, if the risk is a mean over them.
        mc_delta: The failure probability of that estimate.
        choices: The number of options, declared before the data, from which each run was picked.
        test_risk: A mean loss on held-out examples, to show its bound too.
        test_n: The number of held-out examples.
        holdout_method: The held-out bound, as in `holdout_bound`.
        loss_range: The least and the largest loss, if they are not 0 and 1.
        bits: The length of the predictor's code, for the bound of `certify_compressed`.
        prefix_free: Whether that code is prefix-free.
        subsample: The number of examples on which that predictor's risk was measured, if not on all n.
        subsample_delta: The failure probability of that estimate.
        assume: Skip the checks of the bounds.
        columns: The columns to show, as in `Table.view`.
        digits: The significant digits to show people. Certificates are rounded up.
        **reading: The command's flags on how to read a file, such as `risk_column`, `kl_over_n_column`,
            `ignore_column`, `percent`, `decimal` and `skip_incomplete`. `scale` is like {"kl": 1000}.
    """
    for name in reading.keys() - FileKeywords.__annotations__.keys():
        raise TypeError(f"{name!r} is no keyword here.{suggestion(name, FileKeywords.__annotations__)}")
    given = {"risk": risk, "kl": kl, "renyi": renyi, "divergence": divergence, "bits": bits, "n": n}
    given |= {"delta": delta, "mc_samples": mc_samples, "mc_delta": mc_delta, "choices": choices}
    given |= {
        "test_risk": test_risk,
        "test_n": test_n,
        "subsample": subsample,
        "subsample_delta": subsample_delta,
    }
    flags = {key: _one_number(key, value) for key, value in given.items() if value is not None}
    # Risks and divergences are checked where they are used, against the loss's range and the bound.
    for key in flags.keys() - {"risk", "test_risk", "kl", "renyi"}:
        inputs.quantity(key, flags[key])
    options, loss_range = FileOptions.of(reading), read_loss_range(loss_range)
    asked = [] if bounds is None else list(map(get, [bounds] if isinstance(bounds, str | Bound) else bounds))
    offered = names() if all else names("main") if bounds is None else []
    candidates = [*asked, *(get(name) for name in offered if name not in {bound.name for bound in asked})]
    chosen, skipped = applicable(
        candidates, asked, flags.get("n"), assume, Needs.VALIDITY, "mc_samples" in flags, loss_range
    )

    runs = _runs(data, flags, options, chosen, loss_range)
    values, loss_range, joint = (
        runs.values,
        runs.loss_range,
        joint or bool(runs.own_table and runs.own_table.joint),
    )
    if "bits" in values:
        prefix_free = prefix_free or bool(values.get("prefix_free", np.zeros(1)).min())
        values["prefix_free"] = np.broadcast_to(int(bool(prefix_free)), len(runs))
    if not values.keys() & {"kl", "renyi", "divergence"}:
        chosen, skipped = [], ["No divergence was given, so only the compression bound applies."]
    elif "n" not in flags:
        chosen, too_few = large_enough(chosen, values["n"].min())
        skipped += too_few
    if "mc_samples" in values and chosen:
        # The Monte Carlo step puts an upper bound in place of the risk.
        chosen, unsure = applicable(chosen, asked, None, assume, Needs.BOTH)
        skipped += unsure

    def observe_rows(rows: Integers | slice) -> Observations:
        columns = {key: column[rows] if np.ndim(column) else column for key, column in values.items()}
        return observe(
            risk=columns["risk"],
            n=columns["n"],
            delta=columns["delta"],
            kl=columns.get("kl"),
            renyi=columns.get("renyi"),
            divergence=columns.get("divergence"),
            mc_samples=columns.get("mc_samples"),
            mc_delta=columns.get("mc_delta"),
            choices=columns.get("choices", 1),
            test_risk=columns.get("test_risk"),
            test_n=columns.get("test_n"),
            loss_range=loss_range,
            bits=columns.get("bits"),
            prefix_free=prefix_free,
            subsample=columns.get("subsample"),
            subsample_delta=columns.get("subsample_delta"),
        )

    def jointly(rows: Integers) -> JointCertificates | None:
        if any(np.ptp(values[key]) for key in ("delta", "mc_delta") if key in values):
            return None
        # A number for d may not serve once delta is split, and the split may be too small for a float.
        with contextlib.suppress(PacRegistryError):
            some = observe_rows(rows)
            return certify_jointly(chosen, some, joint=True, holdout_method=holdout_method, runs=len(runs))
        return None

    observed = observe_rows(slice(None))
    together = certify_jointly(chosen, observed, joint=joint, holdout_method=holdout_method)
    table = laid_out(runs, chosen, observed, together, joint, holdout_method, jointly)
    table.notes += skipped
    return table.view(columns, digits)


def _one_number(key: str, value: object) -> float:
    array = inputs.floats(key, value)
    if array.ndim:
        raise PacRegistryError(
            f"{key} must be one number, for every row. Put several in a column of the data."
        )
    return float(array)


def _runs(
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
    if "risk" in flags:
        inputs.checked("risk", flags["risk"], *(runs.loss_range or default_range(bounds)))
    return runs
