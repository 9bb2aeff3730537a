"""`pacregistry prior`: the best certificate that a finite prior allows."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import pacregistry
from pacregistry.cli.choosing import BoundOptions
from pacregistry.cli.options import (
    Assume,
    Choices,
    Format,
    Joint,
    KeepColumn,
    LossRangeOption,
    MaybeDelta,
    MaybeN,
    Normalize,
    Output,
    Partial,
    Plot,
    RiskReadOptions,
    Target,
    column_option,
    file_option,
    warn_if_percentage,
    without_none,
)
from pacregistry.cli.terminal import say
from pacregistry.errors import PacRegistryError


@dataclass
class PriorColumns:
    weight_column: Annotated[str | None, column_option("the prior weights")] = None
    log_weight_column: Annotated[str | None, column_option("the logarithms of the prior weights")] = None
    n_column: Annotated[str | None, column_option("n")] = None
    delta_column: Annotated[str | None, column_option("delta")] = None
    choices_column: Annotated[str | None, column_option("the number of choices")] = None


def run(
    *,
    file: Annotated[
        Path, Argument(help="Empirical risks, one row for each predictor, or - for standard input.")
    ],
    n: MaybeN = None,
    delta: MaybeDelta = None,
    target: Target = None,
    choices: Choices = None,
    loss_range: LossRangeOption = None,
    joint: Joint = False,
    partial: Partial = False,
    normalize: Normalize = False,
    weights: Annotated[
        Path | None, file_option("Write the posterior weights to this CSV file.", "--save-weights")
    ] = None,
    plot: Plot = None,
    masses: Annotated[bool, Option("--masses", help="Print only the masses at each risk level.")] = False,
    selection: BoundOptions,
    assume: Assume = False,
    losses: Annotated[bool, Option("--losses", help="The file is a matrix: predictors by examples.")] = False,
    reading: RiskReadOptions,
    keep_column: KeepColumn = None,
    named: PriorColumns,
    out: Output,
) -> None:
    """The best certificate that a finite prior allows, and why a target is out of reach."""
    from pacregistry.certificates.loss_scaling import read_loss_range
    from pacregistry.io.predictors import read_predictors
    from pacregistry.io.runs import default_range
    from pacregistry.reports.plots.style import panel_figure, save_figure
    from pacregistry.reports.prior import mass_table, prior_table, write_weights
    from pacregistry.reports.selection import Task, select_for_file
    from pacregistry.reports.wording import validity_notes
    from pacregistry.validity.gate import Needs

    if (plot or masses) and target is None:
        raise PacRegistryError("--plot and --masses compare the prior with a target, so they need --target.")
    out.check_paths(file, *selection.files, plot=plot, weights=weights)
    loss_range = read_loss_range(loss_range)
    bounds = selection.select(Task(Needs.BOTH, assume, n=n, delta=delta, loss_range=loss_range))
    warn_if_percentage(target, bounds, loss_range)
    options = reading.options(keep_column, **vars(named))
    flags = without_none(n=n, delta=delta, choices=choices)
    predictors = read_predictors(file, options, flags, (loss_range, default_range(bounds)), losses)
    bounds, skipped = select_for_file(bounds, predictors.n) if n is None else (bounds, [])
    prior = pacregistry.RiskPrior(
        predictors.risks,
        log_weights=predictors.log_weights,
        loss_range=predictors.loss_range,
        partial=partial,
        normalize=normalize,
    )
    table, results = prior_table(bounds, predictors, prior, target, joint)
    diagnoses = [result.diagnosis for result in results if result.diagnosis]
    table.notes = [*predictors.notes, *table.notes, *skipped]
    if masses:
        table = mass_table(diagnoses)
        table.notes = [*predictors.notes, *table.notes, *validity_notes(bounds)]
    table.view(out.columns)  # A misspelt name is found before any file is written.

    if weights:
        write_weights(weights, predictors, prior, results)
        say(f"warning: The weights in {weights} are for the randomised predictor, not for a weighted vote.")
    if plot:
        columns = min(len(diagnoses), 2)
        rows = math.ceil(len(diagnoses) / columns)
        figure = panel_figure(rows, columns)
        for position, diagnosis in enumerate(diagnoses, 1):
            pacregistry.plot_diagnosis(diagnosis, figure.add_subplot(rows, columns, position))
        save_figure(figure, plot)

    # The masses are a second table, except that JSON nests them in each row and CSV has no room for them.
    if masses or not diagnoses or out.chosen_format == Format.csv:
        out.write(table)
    elif out.chosen_format == Format.json:
        for row, diagnosis in zip(table, diagnoses, strict=True):
            row["levels"] = mass_table([diagnosis]).rows
        out.write(table)
    else:
        out.write(table, mass_table(diagnoses))
