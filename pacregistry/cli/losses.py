"""pacregistry losses"""

from pathlib import Path
from typing import Annotated

from typer import Argument

import pacregistry
from pacregistry.cli.choosing import Selection
from pacregistry.cli.options import (
    Assume,
    Choices,
    Delta,
    Joint,
    KeepColumn,
    LossRangeOption,
    Output,
    Reading,
    number,
)
from pacregistry.cli.weights import WeightFiles


def run(
    *,
    file: Annotated[
        Path,
        Argument(
            help="Losses: one row a predictor, one column an example. Or an npz or JSON file with the arrays "
            "losses, weights and prior. - is standard input."
        ),
    ],
    delta: Delta,
    given: WeightFiles,
    kl: Annotated[
        float | None, number("--kl", "KL(posterior || prior) in nats, in place of --prior.")
    ] = None,
    loss_range: LossRangeOption = None,
    choices: Choices = None,
    joint: Joint = False,
    selection: Selection,
    assume: Assume = False,
    reading: Reading,
    keep_column: KeepColumn = None,
    out: Output,
) -> None:
    """Certificates from per-example losses, under each bound.

    The rows are the posterior's whole support, never draws from it.
    """
    from pacregistry.certificates.loss_scaling import read_loss_range
    from pacregistry.certificates.losses_votes.losses import read_losses
    from pacregistry.io.matrices.losses import read_loss_file
    from pacregistry.reports.losses_votes import matrix_table

    out.protect(file, given.weights, given.prior, *selection.files)
    local = selection.local()
    asked = [*map(pacregistry.get, selection.bound or []), *selection.typed]
    candidates = [*asked]
    if selection.every or not asked:
        names = [*pacregistry.names(None if selection.every else "main"), *pacregistry.names("losses")]
        others = [*map(pacregistry.get, names), *local]
        candidates += [bound for bound in others if bound.name not in {named.name for named in asked}]
    ends = (0.0, max(bound.max_loss for bound in asked or candidates[:1]))
    options, flags = reading.options(keep_column), {} if choices is None else {"choices": choices}
    found = read_loss_file(file, options, flags, (read_loss_range(loss_range), ends))
    arguments, notes = given.arguments(found, {"kl": kl}, options)
    matrix = read_losses(**arguments, loss_range=loss_range, partial=given.partial, normalize=given.normalize)
    count = 1 if choices is None else choices
    table = matrix_table(candidates, asked, matrix, delta=delta, choices=count, joint=joint, assume=assume)
    table.notes = [*found.notes, *notes, *table.notes]
    out.write(table)
