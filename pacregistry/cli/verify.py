"""`pacregistry verify`: recompute the certificates in a record or a saved table."""

from pathlib import Path
from typing import Annotated

from typer import Argument

import pacregistry
from pacregistry.cli.options import Output, PluginFiles, TextOptions
from pacregistry.cli.typed import TypedBound


def run(
    *,
    file: Annotated[Path, Argument(help="A record, a JSON or CSV table, or - for standard input.")],
    plugin: PluginFiles = None,
    bound: TypedBound,
    reading: TextOptions,
    out: Output,
) -> int:
    """Recompute a certificate's record, or a saved table of certificates.

    The status is 1 if a value is below what its inputs give. The notes say what was taken on trust. No code
    in the file is run. A table only names its bounds, so give one that is not installed with --plugin, or
    type it again with --D and --b.
    """
    out.check_paths(file, *plugin or [])
    from_files = [each for path in plugin or [] for each in pacregistry.load_plugin(path)]
    verification = pacregistry.verify(file, bounds=[*from_files, *bound.typed], **vars(reading))
    out.write(verification.table)
    return int(not verification.passed)
