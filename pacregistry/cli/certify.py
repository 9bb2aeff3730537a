"""`pacregistry certify`: certificates from risks and divergences, typed or in a file."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from pacregistry.cli.choosing import BoundOptions
from pacregistry.cli.options import (
    Assume,
    Joint,
    LossRangeOption,
    MaybeDelta,
    MaybeN,
    Measurements,
    Output,
    RiskReadOptions,
    column_option,
    number_option,
)


class HoldoutOption(StrEnum):
    kl = "kl"
    hoeffding = "hoeffding"
    binomial = "binomial"


@dataclass
class RunColumns:
    kl_column: Annotated[str | None, column_option("KL")] = None
    kl_over_n_column: Annotated[str | None, column_option("KL/n")] = None
    renyi_column: Annotated[str | None, column_option("the Renyi divergence")] = None
    divergence_column: Annotated[str | None, column_option("d")] = None
    bits_column: Annotated[str | None, column_option("the length of the code")] = None
    n_column: Annotated[str | None, column_option("n")] = None
    delta_column: Annotated[str | None, column_option("delta")] = None
    mc_samples_column: Annotated[str | None, column_option("the number of posterior draws")] = None
    mc_delta_column: Annotated[str | None, column_option("mc-delta")] = None
    choices_column: Annotated[str | None, column_option("the number of choices")] = None
    test_risk_column: Annotated[str | None, column_option("the held-out risk")] = None
    test_accuracy_column: Annotated[str | None, column_option("the held-out accuracy")] = None
    test_n_column: Annotated[str | None, column_option("the held-out sample size")] = None


@dataclass
class CodeOptions:
    """A compressed predictor."""

    bits: Annotated[
        float | None, number_option("The length of the predictor's code, for the compression bound.")
    ] = None
    prefix_free: Annotated[
        bool, Option("--prefix-free", help="With --bits: no code word is a prefix of another.")
    ] = False
    subsample: Annotated[
        float | None, number_option("With --bits: the risk was measured on only this many examples.")
    ] = None
    subsample_delta: Annotated[
        float | None, number_option("The failure probability of the subsample's estimate.")
    ] = None


def run(
    *,
    file: Annotated[
        Path | None, Argument(help="CSV, TSV, JSON, JSON Lines, xlsx, npy, Parquet, or - for standard input.")
    ] = None,
    n: MaybeN = None,
    delta: MaybeDelta = None,
    observed: Measurements,
    joint: Joint = False,
    test_risk: Annotated[
        float | None, number_option("A held-out risk, alone or beside the other bounds.")
    ] = None,
    test_n: Annotated[float | None, number_option("The number of held-out examples.")] = None,
    holdout_method: Annotated[HoldoutOption, Option(help="The held-out bound.")] = HoldoutOption.kl,
    loss_range: LossRangeOption = None,
    code: CodeOptions,
    selection: BoundOptions,
    assume: Assume = False,
    reading: RiskReadOptions,
    named: RunColumns,
    out: Output,
) -> None:
    """Certificates for one run or a file of runs, under each bound.

    A flag gives one value for every row, in place of a column. For any model that was scored on held-out
    examples, --test-risk, --test-n and --delta are enough.
    """
    from pacregistry.reports.certify.table import certify_table
    from pacregistry.reports.selection import Task
    from pacregistry.validity.gate import Needs

    out.check_paths(file, *selection.files)
    task = Task(
        Needs.VALIDITY,
        assume,
        n=n,
        delta=delta,
        monte_carlo=observed.mc_samples is not None,
        loss_range=loss_range,
    )
    table = certify_table(
        file,
        selection.select(task),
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
