"""The options of `losses` and `vote` that give the posterior's and the prior's weights in files."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import pacregistry
from pacregistry.cli.options import Normalize, Partial, column_option, file_option
from pacregistry.errors import PacRegistryError

if TYPE_CHECKING:
    from pacregistry.hints import Floats
    from pacregistry.io.matrices.matrix import MatrixFile
    from pacregistry.io.options import FileOptions


@dataclass
class WeightFiles:
    weights: Annotated[Path | None, file_option("The posterior's weights. The default is uniform.")] = None
    weights_column: Annotated[str | None, column_option("the weights, in the file of --weights")] = None
    prior: Annotated[Path | None, file_option("The prior's weights. The default is uniform.")] = None
    prior_column: Annotated[str | None, column_option("the weights, in the file of --prior")] = None
    partial: Partial = False
    normalize: Normalize = False

    def arguments(
        self, matrix: "MatrixFile", flags: Mapping[str, object], options: "FileOptions"
    ) -> tuple[dict[str, Any], list[str]]:
        """The keyword arguments from the matrix's file, these files and other `flags`, and notes."""
        given = {name: value for name, value in flags.items() if value is not None}
        in_matrix = {*matrix.arrays, *matrix.log_weights}
        # A KL value stands in for the prior.
        known = {"prior" if name == "kl" else name for name in (*in_matrix, *given)}
        log_weights, notes = self._read(matrix, known, options)
        for name in sorted({*given, *log_weights} & in_matrix):
            raise PacRegistryError(
                f"Both the file and a flag give the {name}. Drop the flag, or leave the file's out with "
                "--ignore-column."
            )
        log_weights = matrix.log_weights | log_weights
        weights = {role: pacregistry.Categorical(log_weights=logs) for role, logs in log_weights.items()}
        return matrix.arrays | weights | given, notes

    def _read(
        self, matrix: "MatrixFile", known: set[str], options: "FileOptions"
    ) -> tuple[dict[str, "Floats"], list[str]]:
        """The log weights by role, "weights" or "prior", and notes. `known` roles are given elsewhere."""
        from pacregistry.io.matrices.weights import read_weights

        files = {"weights": (self.weights, self.weights_column), "prior": (self.prior, self.prior_column)}
        lacking = [role for role, (path, _) in files.items() if not path and role not in known]
        found, logs = [], dict[str, "Floats"]()
        for role, (path, name) in files.items():
            if path:
                own_options = options.for_companion({"weight": name} if name else {})
                found.append(read_weights(path, role, matrix.names, own_options, lacking))
                logs |= found[-1].logs
            elif name:
                raise PacRegistryError(f"--{role}-column names a column of the file that --{role} gives.")
        if len({tuple(file.unmatched) for file in found if file.unmatched}) > 1:
            raise PacRegistryError(
                f"{self.weights} and {self.prior} do not name the same predictors in the same order, and the "
                "matrix has no names to pair them by. Name its predictors, or put all three in one order."
            )
        if found and self.weights == self.prior:  # One file was read twice.
            found[0].columns.used |= found.pop().columns.used
        return logs, [
            f"{file.columns.sheet.source}: {note}" for file in found for note in file.columns.usage_notes()
        ]
