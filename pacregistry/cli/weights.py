"""The options that `losses` and `vote` share."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import pacregistry
from pacregistry.cli.options import Normalize, Partial, column
from pacregistry.errors import PacRegistryError

if TYPE_CHECKING:
    from pacregistry.hints import Floats
    from pacregistry.io.matrices.matrix import MatrixFile
    from pacregistry.io.options import FileOptions


@dataclass
class WeightFiles:
    weights: Annotated[
        Path | None, Option(help="The posterior's weights. The default is equal ones.", metavar="FILE")
    ] = None
    weights_column: Annotated[str | None, column("--weights-column", "them, in that file")] = None
    prior: Annotated[
        Path | None, Option(help="The prior's weights. The default is uniform.", metavar="FILE")
    ] = None
    prior_column: Annotated[str | None, column("--prior-column", "them, in that file")] = None
    partial: Partial = False
    normalize: Normalize = False

    def arguments(
        self,
        main: "MatrixFile",
        flags: Mapping[str, object],
        options: "FileOptions",
    ) -> tuple[dict[str, Any], list[str]]:
        """The arguments in the `main` file, in these files and in any other `flags`; and notes."""
        from pacregistry.io.matrices.weights import read_weights

        given = {name: value for name, value in flags.items() if value is not None}
        files = {"weights": (self.weights, self.weights_column), "prior": (self.prior, self.prior_column)}
        # A KL stands in for the prior.
        known = {"prior" if name == "kl" else name for name in (*main.arrays, *main.log_weights, *given)}
        lacking = [role for role, (path, _) in files.items() if not path and role not in known]
        found, logs = [], dict[str, "Floats"]()
        for role, (path, name) in files.items():
            if path:
                own_options = options.for_list({"weight": name} if name else {})
                found.append(read_weights(path, role, main.names, own_options, lacking))
                logs |= found[-1].logs
            elif name:
                raise PacRegistryError(f"--{role}-column names a column of the file that --{role} gives.")
        if len({tuple(file.unmatched) for file in found if file.unmatched}) > 1:
            raise PacRegistryError(
                f"{self.weights} and {self.prior} do not name the same predictors in the same order, and the "
                "matrix has no names to pair them by. Name its predictors, or put all three in one order."
            )
        for both in sorted({*given, *logs} & {*main.arrays, *main.log_weights}):
            raise PacRegistryError(
                f"Both the file and a flag give the {both}. Drop the flag, or leave the file's out with "
                "--ignore-column."
            )
        if found and self.weights == self.prior:  # One file was read twice.
            found[0].columns.used |= found.pop().columns.used
        notes = [f"{file.columns.sheet.source}: {note}" for file in found for note in file.columns.account()]
        weights = {
            role: pacregistry.Categorical(log_weights=own) for role, own in (main.log_weights | logs).items()
        }
        return main.arrays | weights | given, notes
