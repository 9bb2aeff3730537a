"""`pacregistry losses`: certificates from a matrix of per-example losses."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from pacregistry.cli.choosing import BoundOptions
from pacregistry.cli.options import (
    Assume,
    Choices,
    Delta,
    Joint,
    KeepColumn,
    LossRangeOption,
    Output,
    ReadOptions,
    number_option,
    without_none,
)
from pacregistry.cli.weights import WeightFiles


def run(
    *,
    file: Annotated[
        Path,
        Argument(
            help="Losses: a row for each predictor and a column for each example. Or an npz or JSON file "
            "with the arrays losses, weights and prior. - is standard input."
        ),
    ],
    delta: Delta,
    given: WeightFiles,
    kl: Annotated[float | None, number_option("KL(posterior || prior) in nats, in place of --prior.")] = None,
    loss_range: LossRangeOption = None,
    choices: Choices = None,
    joint: Joint = False,
    selection: BoundOptions,
    assume: Assume = False,
    reading: ReadOptions,
    keep_column: KeepColumn = None,
    out: Output,
) -> None:
    """Certificates from per-example losses, under each bound.

    The rows are the posterior's whole support, never draws from it.
    """
    from pacregistry.certificates.loss_scaling import read_loss_range
    from pacregistry.certificates.losses_votes.losses import read_losses
    from pacregistry.io.matrices.losses import read_loss_file
    from pacregistry.reports.losses_votes import loss_matrix_table

    out.check_paths(file, given.weights, given.prior, *selection.files)
    candidates = selection.candidates("losses")
    default_range = (0.0, max(bound.max_loss for bound in candidates.named or candidates.offered[:1]))
    options, ranges = reading.options(keep_column), (read_loss_range(loss_range), default_range)
    contents = read_loss_file(file, options, without_none(choices=choices), ranges)
    arguments, notes = given.arguments(contents, {"kl": kl}, options)
    matrix = read_losses(**arguments, loss_range=loss_range, partial=given.partial, normalize=given.normalize)
    count = 1 if choices is None else choices
    table = loss_matrix_table(candidates, matrix, delta=delta, choices=count, joint=joint, assume=assume)
    table.notes = [*contents.notes, *notes, *table.notes]
    out.write(table)
