"""pacregistry certify"""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from pacregistry.cli.choosing import Selection
from pacregistry.cli.options import Assume, MaybeDelta, MaybeN, Observed, Output, Reading, column, number
from pacregistry.errors import PacRegistryError


class Method(StrEnum):
    kl = "kl"
    hoeffding = "hoeffding"
    binomial = "binomial"


@dataclass
class RunColumns:
    kl_column: Annotated[str | None, column("--kl-column", "KL")] = None
    kl_over_n_column: Annotated[str | None, column("--kl-over-n-column", "KL/n")] = None
    renyi_column: Annotated[str | None, column("--renyi-column", "the Renyi divergence")] = None
    divergence_column: Annotated[str | None, column("--divergence-column", "d")] = None
    n_column: Annotated[str | None, column("--n-column", "n")] = None
    delta_column: Annotated[str | None, column("--delta-column", "delta")] = None
    mc_samples_column: Annotated[str | None, column("--mc-samples-column", "the number of draws")] = None
    mc_delta_column: Annotated[str | None, column("--mc-delta-column", "their failure probability")] = None
    choices_column: Annotated[str | None, column("--choices-column", "the number of choices")] = None
    test_risk_column: Annotated[str | None, column("--test-risk-column", "the held-out risk")] = None
    test_accuracy_column: Annotated[str | None, column("--test-accuracy-column", "the held-out accuracy")] = (
        None
    )
    test_n_column: Annotated[str | None, column("--test-n-column", "the held-out sample size")] = None


def run(
    *,
    file: Annotated[
        Path | None, Argument(help="CSV, TSV, JSON, JSON Lines, xlsx, npy, or - for standard input.")
    ] = None,
    n: MaybeN = None,
    delta: MaybeDelta = None,
    observed: Observed,
    joint: Annotated[
        bool, Option("--joint", help="Make all cells hold together, so the best may be picked.")
    ] = False,
    test_risk: Annotated[
        float | None, number("--test-risk", "A held-out risk, to show its bound too.")
    ] = None,
    test_n: Annotated[float | None, number("--test-n", "The number of held-out examples.")] = None,
    holdout_method: Annotated[Method, Option(help="The held-out bound.")] = Method.kl,
    selection: Selection,
    assume: Assume = False,
    reading: Reading,
    named: RunColumns,
    out: Output,
) -> None:
    """Certificates for one run or a file of runs, under each bound.

    A flag gives one value for every row, in place of a column.
    """
    from pacregistry.reports.certificate_table import certificate_table
    from pacregistry.reports.files.columns import Columns
    from pacregistry.reports.files.runs import runs_from_file, runs_from_flags

    out.protect(file, *selection.files)
    flags = observed.given(n=n, delta=delta, test_risk=test_risk, test_n=test_n)
    bounds = selection.applicable(n, assume, bounded="mc_samples" in flags)
    max_loss = min(bound.max_loss for bound in bounds)
    if reading.percent and (file is None or {"risk", "test_risk"} & set(flags)):
        raise PacRegistryError(
            "--percent is for a file's columns. Give --risk and --test-risk as fractions, without it."
        )
    if file is None:
        runs = runs_from_flags(flags, max_loss)
    else:
        runs = runs_from_file(Columns.of_file(file, reading.options(**vars(named)), max_loss), flags, bounds)
    table = certificate_table(runs, bounds, joint=joint, holdout_method=holdout_method.value)
    table.notes += selection.caveats()
    out.write(table)
