"""pacregistry compare"""

from typing import Annotated, Any

from typer import Argument, Option

import pacregistry
from pacregistry.cli.choosing import Selection
from pacregistry.cli.options import Assume, Delta, N, Output, Plot, Target, mind_percentages, number
from pacregistry.cli.ranges import read_numbers
from pacregistry.errors import PacRegistryError

_PLOTTED = 121


def run(
    *,
    n: N,
    delta: Delta,
    r: Annotated[
        list[str],
        Option("-r", "--r", help="Risk levels: 0.01, 0.01,0.02 or FROM:TO:COUNT.", metavar="LEVELS"),
    ],
    more: Annotated[list[str] | None, Argument(hidden=True, metavar="")] = None,
    target: Target = None,
    q: Annotated[float | None, number("--q", "Compare B_min, for this prior mass on risk r.")] = None,
    log_mass: Annotated[float | None, number("--log-mass", "The same, given as log(1 - q).")] = None,
    plot: Plot = None,
    selection: Selection,
    assume: Assume = False,
    out: Output,
) -> None:
    """The prior mass that each bound needs to reach a target.

    With --q or --log-mass in place of --target, the least value that each bound can take.
    """
    if [target, q, log_mass].count(None) != 2:
        raise PacRegistryError("Give exactly one of --target, --q and --log-mass.")
    levels = sorted(read_numbers("-r", [*r, *(more or [])]))
    out.protect(*selection.files, plot=plot)
    bounds = selection.applicable(n, assume)
    mind_percentages(target, bounds)

    def table(at: Any) -> Any:
        if target is None:
            return pacregistry.compare_b_min(
                bounds, at, q, log_mass=log_mass, n=n, delta=delta, assume=assume
            )
        return pacregistry.compare(bounds, at, target, n=n, delta=delta, assume=assume)

    result = table(levels[0] if len(levels) == 1 else levels)
    if plot:
        from pacregistry.reports import new_figure, save_figure

        # One level makes no curve, so the figure covers the range around it.
        top = min(2 * max(levels[0], target or 0) or 1, *(bound.max_loss for bound in bounds))
        curves = result if len(levels) > 1 else table(read_numbers("-r", [f"0:{top}:{_PLOTTED}"]))
        figure = new_figure(8.5, max(4.8, 0.25 * len(bounds)))
        pacregistry.plot_comparison(curves, figure.subplots())
        save_figure(figure, plot)
    out.write(result)
