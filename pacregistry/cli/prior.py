"""pacregistry prior"""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import pacregistry
from pacregistry.cli.choosing import Selection
from pacregistry.cli.options import (
    Assume,
    Choices,
    Delta,
    Format,
    N,
    Output,
    Plot,
    Reading,
    Target,
    column,
    mind_percentages,
)
from pacregistry.errors import PacRegistryError


def run(
    *,
    file: Annotated[Path, Argument(help="Empirical risks, one predictor a row, or - for standard input.")],
    n: N,
    delta: Delta,
    target: Target = None,
    choices: Choices = None,
    joint: Annotated[
        bool, Option("--joint", help="Split delta over the bounds, so the best may be picked.")
    ] = False,
    weights: Annotated[
        Path | None,
        Option("--save-weights", help="Write the posterior weights to this CSV file.", metavar="FILE"),
    ] = None,
    plot: Plot = None,
    masses: Annotated[bool, Option("--masses", help="Print only the masses at each risk level.")] = False,
    selection: Selection,
    assume: Assume = False,
    losses: Annotated[bool, Option("--losses", help="The file is a matrix: predictors by examples.")] = False,
    reading: Reading,
    weight_column: Annotated[str | None, column("--weight-column", "the prior weights")] = None,
    log_weight_column: Annotated[str | None, column("--log-weight-column", "their logarithms")] = None,
    out: Output,
) -> None:
    """The best certificate that a finite prior allows, and why a target is out of reach."""
    from pacregistry.reports import new_figure, prior_tables, save_figure
    from pacregistry.reports.files.columns import Columns
    from pacregistry.reports.files.predictors import prior_from_file

    if (plot or masses) and target is None:
        raise PacRegistryError("--plot and --masses set the prior against a target, so they need --target.")
    out.protect(file, *selection.files, plot=plot, other=weights)
    bounds = selection.applicable(n, assume)
    mind_percentages(target, bounds)
    options = reading.options(weight_column=weight_column, log_weight_column=log_weight_column)
    columns = Columns.of_file(file, options, min(bound.max_loss for bound in bounds))
    prior, labels = prior_from_file(columns, losses, n)
    setting: dict[str, Any] = {"n": n, "delta": delta, "choices": 1 if choices is None else choices}
    table, posteriors, diagnoses = prior_tables.analyse(bounds, prior, target, joint, **setting)
    table.notes = [*columns.notes(), *table.notes, *selection.caveats()]

    if weights:
        prior_tables.write_weights(weights, prior, posteriors, labels)
    if plot:
        across = 1 if len(bounds) == 1 else 2
        figure = new_figure(7 * across, 3.8 * -(-len(bounds) // across))
        for index, diagnosis in enumerate(diagnoses):
            pacregistry.plot_diagnosis(
                diagnosis, figure.add_subplot(-(-len(bounds) // across), across, index + 1)
            )
        save_figure(figure, plot)
    if masses:
        out.write(prior_tables.mass_table(diagnoses))
    elif diagnoses and out.chosen not in (Format.json, Format.csv):
        out.write(table, prior_tables.mass_table(diagnoses))
    else:
        if diagnoses and out.chosen == Format.json:
            for row, diagnosis in zip(table, diagnoses, strict=True):
                row["levels"] = prior_tables.mass_table([diagnosis]).rows
        out.write(table)
