"""pacregistry versus"""

from typing import Annotated

from typer import Argument

import pacregistry
from pacregistry.cli.choosing import Selection
from pacregistry.cli.options import MaybeDelta, MaybeN, Output, Plot, mind_confidence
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
    selection: Selection,
    out: Output,
) -> int:
    """Prove that one of two bounds is always at least as tight, or show where they cross.

    The answer is for every n and delta, unless they are given. The exit status is 1 if it is unknown.
    """
    out.protect(*selection.files, plot=plot)
    mind_confidence(delta)
    selection.local()
    bounds = [*map(pacregistry.get, [*(names or []), *(selection.bound or [])]), *selection.typed]
    if len(bounds) != 2 or selection.every:
        raise PacRegistryError(
            "versus takes two bounds: two names, or one name and a formula typed with --D and --b. "
            "To compare more, use `pacregistry tightest`."
        )
    first, second = bounds
    table = pacregistry.versus(first, second, n=n, delta=delta)
    out.write(table)
    if plot:
        from pacregistry.reports.plots.style import new_figure, save_figure

        save_figure(pacregistry.plot_versus(first, second, new_figure(), n=n, delta=delta), plot)
    return int(table[0]["outcome"] == "unknown")
