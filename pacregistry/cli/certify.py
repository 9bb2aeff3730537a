"""pacregistry certify"""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from pacregistry.cli.choosing import Selection
from pacregistry.cli.options import (
    Assume,
    LossRangeOption,
    MaybeDelta,
    MaybeN,
    Observed,
    Output,
    RiskReading,
    column,
    number,
)


class HoldoutOption(StrEnum):
    kl = "kl"
    hoeffding = "hoeffding"
    binomial = "binomial"


@dataclass
class RunColumns:
    kl_column: Annotated[str | None, column("--kl-column", "KL")] = None
    kl_over_n_column: Annotated[str | None, column("--kl-over-n-column", "KL/n")] = None
    renyi_column: Annotated[str | None, column("--renyi-column", "the Renyi divergence")] = None
    divergence_column: Annotated[str | None, column("--divergence-column", "d")] = None
    bits_column: Annotated[str | None, column("--bits-column", "the length of the code")] = None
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


@dataclass
class CodeOptions:
    """A compressed predictor."""

    bits: Annotated[float | None, number("--bits", "The length of its code, for the compression bound.")] = (
        None
    )
    prefix_free: Annotated[bool, Option("--prefix-free", help="No code word starts another.")] = False
    subsample: Annotated[
        float | None, number("--subsample", "With --bits: the risk was measured on only so many examples.")
    ] = None
    subsample_delta: Annotated[
        float | None, number("--subsample-delta", "The failure probability of that estimate.")
    ] = None


def run(
    *,
    file: Annotated[
        Path | None, Argument(help="CSV, TSV, JSON, JSON Lines, xlsx, npy, Parquet, or - for standard input.")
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
    holdout_method: Annotated[HoldoutOption, Option(help="The held-out bound.")] = HoldoutOption.kl,
    loss_range: LossRangeOption = None,
    code: CodeOptions,
    selection: Selection,
    assume: Assume = False,
    reading: RiskReading,
    named: RunColumns,
    out: Output,
) -> None:
    """Certificates for one run or a file of runs, under each bound.

    A flag gives one value for every row, in place of a column.
    """
    from pacregistry.reports.certify.table import certify_table
    from pacregistry.validity.gate import Needs

    out.protect(file, *selection.files)
    table = certify_table(
        file,
        selection.applicable(n, assume, Needs.VALIDITY, observed.mc_samples is not None, loss_range),
        joint=joint,
        n=n,
        delta=delta,
        test_risk=test_risk,
        test_n=test_n,
        holdout_method=holdout_method.value,
        loss_range=loss_range,
        assume=assume,
        **vars(observed),
        **vars(code),
        **reading.keywords(**vars(named)),
    )
    out.write(table)
