"""`pacregistry vote`: certificates for a weighted majority vote."""

from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from pacregistry.cli.choosing import BoundSpecs
from pacregistry.cli.options import (
    Choices,
    Delta,
    Joint,
    KeepColumn,
    Output,
    PluginFiles,
    ReadOptions,
    column_option,
    file_option,
    load_plugins,
    without_none,
)
from pacregistry.cli.weights import WeightFiles
from pacregistry.errors import PacRegistryError


class Missing(StrEnum):
    in_bag = "in-bag"
    abstained = "abstained"


def run(
    *,
    file: Annotated[
        Path,
        Argument(
            help="Predicted classes: a row for each example, a column for each voter, and a column of "
            "labels. Or an npz or JSON file with the arrays predictions, labels and mask."
        ),
    ],
    delta: Delta,
    bound: BoundSpecs = None,
    plugin: PluginFiles = None,
    optimal: Annotated[
        bool, Option("--optimal", help="Use the weights that minimise each bound, as --weights optimal does.")
    ] = False,
    given: WeightFiles,
    saved: Annotated[
        Path | None, file_option("Write each bound's weights to this CSV file.", "--save-weights")
    ] = None,
    choices: Choices = None,
    joint: Joint = False,
    label_column: Annotated[str | None, column_option("the true classes")] = None,
    labels: Annotated[
        Path | None, file_option("The true classes, if they are in a file of their own.")
    ] = None,
    mask: Annotated[
        Path | None, file_option("Laid out as the predictions, with 1 where a voter may be scored.")
    ] = None,
    missing: Annotated[
        Missing | None, Option(help="What a missing prediction means. An abstention counts as an error.")
    ] = None,
    reading: ReadOptions,
    keep_column: KeepColumn = None,
    out: Output,
) -> None:
    """Certificates for a weighted majority vote, under each bound.

    Where a voter was trained on an example, leave that cell blank, or give --mask.
    """
    from pacregistry.certificates.losses_votes.votes import read_vote
    from pacregistry.io.matrices.votes import read_votes
    from pacregistry.reports import write_text
    from pacregistry.reports.losses_votes import majority_vote_table
    from pacregistry.reports.selection import Candidates
    from pacregistry.reports.tables.exports import as_csv

    if str(given.weights) == "optimal":
        optimal, given.weights = True, None
    if optimal and given.weights:
        raise PacRegistryError("Give --optimal or --weights, not both.")
    out.check_paths(file, labels, mask, given.weights, given.prior, *plugin or [], weights=saved)
    load_plugins(plugin)
    candidates = Candidates.of(bound or None, "vote")
    options = replace(reading.options(keep_column, label_column=label_column), missing=missing)
    contents = read_votes(file, options, without_none(choices=choices), labels, mask)
    arguments, notes = given.arguments(contents, {"weights": "optimal" if optimal else None}, options)
    arguments = {"weights": None, "prior": None, **arguments}
    vote = read_vote(**arguments, names=contents.names, partial=given.partial, normalize=given.normalize)
    count = 1 if choices is None else choices
    table, results = majority_vote_table(candidates, vote, delta=delta, choices=count, joint=joint)
    table.notes = [*contents.notes, *notes, *table.notes]
    if saved:
        table.view(out.columns)  # A misspelt name is found before any file is written.
        weights = {result.untuned.spec: result.weights.tolist() for result in results}
        write_text(saved, as_csv({"voter": list(contents.names), **weights}) + "\n")
    out.write(table)
