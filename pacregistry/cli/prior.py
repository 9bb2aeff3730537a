"""pacregistry prior"""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import pacregistry
from pacregistry.cli.choosing import Selection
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
    RiskReading,
    Target,
    column,
    mind_percentages,
)
from pacregistry.cli.terminal import say
from pacregistry.errors import PacRegistryError


@dataclass
class PriorColumns:
    weight_column: Annotated[str | None, column("--weight-column", "the prior weights")] = None
    log_weight_column: Annotated[str | None, column("--log-weight-column", "their logarithms")] = None
    n_column: Annotated[str | None, column("--n-column", "n")] = None
    delta_column: Annotated[str | None, column("--delta-column", "delta")] = None
    choices_column: Annotated[str | None, column("--choices-column", "the number of choices")] = None


def run(
    *,
    file: Annotated[Path, Argument(help="Empirical risks, one predictor a row, or - for standard input.")],
    n: MaybeN = None,
    delta: MaybeDelta = None,
    target: Target = None,
    choices: Choices = None,
    loss_range: LossRangeOption = None,
    joint: Joint = False,
    partial: Partial = False,
    normalize: Normalize = False,
    weights: Annotated[
        Path | None,
        Option("--save-weights", help="Write the posterior weights to this CSV file.", metavar="FILE"),
    ] = None,
    plot: Plot = None,
    masses: Annotated[bool, Option("--masses", help="Print only the masses at each risk level.")] = False,
    selection: Selection,
    assume: Assume = False,
    losses: Annotated[bool, Option("--losses", help="The file is a matrix: predictors by examples.")] = False,
    reading: RiskReading,
    keep_column: KeepColumn = None,
    named: PriorColumns,
    out: Output,
) -> None:
    """The best certificate that a finite prior allows, and why a target is out of reach."""
    from pacregistry.certificates.loss_scaling import read_loss_range
    from pacregistry.io.predictors import read_predictors
    from pacregistry.io.runs import default_range
    from pacregistry.reports import new_figure, save_figure
    from pacregistry.reports.certificate_cells import large_enough
    from pacregistry.reports.prior import analyse, mass_table, write_weights
    from pacregistry.reports.selection import validity_notes
    from pacregistry.validity.gate import Needs

    if (plot or masses) and target is None:
        raise PacRegistryError("--plot and --masses set the prior against a target, so they need --target.")
    out.protect(file, *selection.files, plot=plot, other=weights)
    loss_range = read_loss_range(loss_range)
    bounds = selection.applicable(n, assume, Needs.BOTH, loss_range=loss_range)
    mind_percentages(target, bounds, loss_range)
    options = reading.options(keep_column, **vars(named))
    flags = {key: v for key, v in (("n", n), ("delta", delta), ("choices", choices)) if v is not None}
    found = read_predictors(file, options, flags, (loss_range, default_range(bounds)), losses)
    bounds, skipped = large_enough(bounds, found.n) if n is None else (bounds, [])
    prior = pacregistry.RiskPrior(
        found.risks,
        log_weights=found.log_weights,
        loss_range=found.loss_range,
        partial=partial,
        normalize=normalize,
    )
    table, results = analyse(bounds, found, prior, target, joint)
    diagnoses = [best.diagnosis for best in results if best.diagnosis]
    table.notes = [*found.notes, *table.notes, *skipped]
    shown = mass_table(diagnoses) if masses else table
    shown.view(out.columns)  # A misspelt name is found before any file is written.

    if weights:
        write_weights(weights, found, prior, results)
        say(f"warning: The weights in {weights} are for the randomised predictor, not for a weighted vote.")
    if plot:
        across = 1 if len(bounds) == 1 else 2
        figure = new_figure(7 * across, 3.8 * -(-len(bounds) // across))
        for index, diagnosis in enumerate(diagnoses):
            pacregistry.plot_diagnosis(
                diagnosis, figure.add_subplot(-(-len(bounds) // across), across, index + 1)
            )
        save_figure(figure, plot)
    if masses:
        shown.notes = [*found.notes, *validity_notes(bounds)]
        out.write(shown)
    elif diagnoses and out.chosen not in (Format.json, Format.csv):
        out.write(table, mass_table(diagnoses))
    else:
        if diagnoses and out.chosen == Format.json:
            for row, diagnosis in zip(table, diagnoses, strict=True):
                row["levels"] = mass_table([diagnosis]).rows
        out.write(table)
