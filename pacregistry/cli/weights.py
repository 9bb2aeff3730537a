"""The options that `losses` and `vote` share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import pacregistry
from pacregistry.cli.options import Normalize, Partial, column
from pacregistry.errors import PacRegistryError

if TYPE_CHECKING:
    from pacregistry.io.options import FileOptions
    from pacregistry.io.weights import Role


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
        inside: Mapping[str, object],
        flags: Mapping[str, object],
        names: Sequence[str],
        options: "FileOptions",
    ) -> tuple[dict[str, Any], list[str]]:
        """The weights, the prior and any other `flags`, from `inside` the main file or flags; and notes."""
        from pacregistry.io.weights import read_weights

        given = {name: value for name, value in flags.items() if value is not None}
        files: dict[Role, tuple[Path | None, str | None]] = {
            "weights": (self.weights, self.weights_column),
            "prior": (self.prior, self.prior_column),
        }
        # A KL stands in for the prior.
        known = {"prior" if name == "kl" else name for name in (*inside, *given)}
        lacking = [role for role, (path, _) in files.items() if not path and role not in known]
        found = []
        for role, (path, name) in files.items():
            if path:
                found.append(read_weights(path, role, name, names, options, lacking))
                given |= {key: pacregistry.Categorical(log_weights=v) for key, v in found[-1].logs.items()}
            elif name:
                raise PacRegistryError(f"--{role}-column names a column of the file that --{role} gives.")
        if len({tuple(file.unmatched) for file in found if file.unmatched}) > 1:
            raise PacRegistryError(
                f"{self.weights} and {self.prior} do not name the same predictors in the same order, and the "
                "matrix has no names to pair them by. Name its predictors, or put all three in one order."
            )
        for both in sorted(given.keys() & inside.keys()):
            raise PacRegistryError(
                f"Both the file and a flag give the {both}. Drop the flag, or leave the file's out with "
                "--ignore-column."
            )
        unused = [note for file in found for note in file.unused]
        if found and self.weights == self.prior:
            # One file was read twice, and a column is unused only if neither reading used it.
            unused = [note for note in found[0].unused if note in found[1].unused]
        return {**inside, **given}, [*(file.reading for file in found), *unused]
