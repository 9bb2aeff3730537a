"""The file of `pacregistry losses`: a matrix, with any posterior, prior and KL that it holds."""

from dataclasses import dataclass
from pathlib import Path

from pacregistry.certificates.distributions import Categorical
from pacregistry.errors import PacRegistryError
from pacregistry.io.bundles import as_array, read_bundle
from pacregistry.io.matrices import losses_of, open_matrix
from pacregistry.io.options import FileOptions
from pacregistry.io.sheet import Cells, serial_names
from pacregistry.io.values import Values
from pacregistry.io.weights import take_weights


@dataclass(frozen=True)
class LossFile:
    """A `matrix` of predictors by examples. `given` holds the other arguments of `certify_losses`."""

    matrix: Cells
    names: list[str]
    notes: list[str]
    given: dict[str, object]


def read_loss_file(path: Path, options: FileOptions, loss_range: tuple[float, float]) -> LossFile:
    """A table with one row a predictor, or with `transpose` one column; or a bundle of named arrays."""
    if bundle := read_bundle(path, options, "losses", ("weights", "prior", "kl")):
        given, notes = dict(bundle.arguments), bundle.notes
        matrix = as_array(given.pop("losses"))
        matrix = matrix.T if options.transpose else matrix
        names = serial_names(len(matrix))
    else:
        reader = Values(open_matrix(path, options), *loss_range)
        if not options.transpose:
            # Rows that are left out must go before their weights are read.
            reader.columns.keep_runs(list(reader.columns.sheet.columns))
        given = {role: Categorical(log_weights=logs) for role, logs in take_weights(reader).items()}
        found = losses_of(reader)
        matrix, names, notes = found.matrix, found.names, found.notes
    other_way = f"{'drop' if options.transpose else 'pass'} --transpose"
    if matrix.shape[1:] == (1,) and len(matrix) > 1:
        raise PacRegistryError(
            f"{path} has {len(matrix):,} predictors on one example. For one predictor's losses, {other_way}."
        )
    if matrix.ndim == 2 and len(matrix) > matrix.shape[1]:
        notes = [
            *notes,
            f"There are more predictors than examples. If that is the wrong way round, {other_way}.",
        ]
    return LossFile(matrix, names, notes, given)
