"""`pacregistry versus`: whether one of two bounds is always the tighter."""

from typing import Annotated

from typer import Argument

import pacregistry
from pacregistry.cli.choosing import BoundOptions
from pacregistry.cli.options import MaybeDelta, MaybeN, Output, Plot, warn_if_confidence
from pacregistry.errors import PacRegistryError


def run(
    *,
    names: Annotated[
        list[str] | None,
        Argument(
            help="Two bounds, each NAME or NAME:PARAMETER=VALUE; or one, with --D and --b.", metavar="A B"
        ),
    ] = None,
    n: MaybeN = None,
    delta: MaybeDelta = None,
    plot: Plot = None,
    selection: BoundOptions,
    out: Output,
) -> int:
    """Prove that one of two bounds is always at least as tight, or show where they cross.

    The answer is for every n and delta, unless they are given. The exit status is 1 if it is unknown.
    """
    out.check_paths(*selection.files, plot=plot)
    warn_if_confidence(delta)
    selection.plugin_bounds()
    bounds = selection.named(names)
    if len(bounds) != 2 or selection.every:
        raise PacRegistryError(
            "versus takes two bounds: two names, or one name and a formula typed with --D and --b. "
            "To compare more, use `pacregistry tightest`."
        )
    first, second = bounds
    table = pacregistry.versus(first, second, n=n, delta=delta)
    out.write(table)
    if plot:
        from pacregistry.reports import new_figure, save_figure

        save_figure(pacregistry.plot_versus(first, second, new_figure(), n=n, delta=delta), plot)
    return int(table[0]["outcome"] == "unknown")
