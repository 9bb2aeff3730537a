"""`pacregistry compare`: Q-bar or B_min for several bounds, side by side."""

from functools import partial
from typing import Annotated

from typer import Argument, Option

import pacregistry
from pacregistry.cli.choosing import BoundOptions
from pacregistry.cli.options import (
    Assume,
    Delta,
    Envelope,
    N,
    Output,
    Plot,
    Target,
    number_option,
    warn_if_confidence,
    warn_if_percentage,
)
from pacregistry.cli.ranges import read_numbers
from pacregistry.errors import PacRegistryError


def run(
    *,
    n: N,
    delta: Delta,
    r: Annotated[
        list[str],
        Option("-r", "--r", help="Risk levels: 0.01, 0.01,0.02 or FROM:TO:COUNT.", metavar="LEVELS"),
    ],
    more: Annotated[list[str] | None, Argument(hidden=True, metavar="MORE LEVELS")] = None,
    target: Target = None,
    q: Annotated[float | None, number_option("Compare B_min, for this prior mass on risk r.")] = None,
    log_mass: Annotated[float | None, number_option("log(1 - q), in place of --q.")] = None,
    certified: Annotated[
        bool, Option("--certified", help="Add intervals that are certain to contain the true values.")
    ] = False,
    envelope: Envelope = False,
    plot: Plot = None,
    selection: BoundOptions,
    assume: Assume = False,
    out: Output,
) -> None:
    """The prior mass that each bound needs to reach a target.

    With --q or --log-mass in place of --target, B_min: each bound's minimum over posteriors, for a
    prior with mass q on risk r and the rest on risk 0.
    """
    from pacregistry.reports.selection import Task
    from pacregistry.validity.gate import Needs

    if [target, q, log_mass].count(None) != 2:
        raise PacRegistryError("Give exactly one of --target, --q and --log-mass.")
    for name in (word for word in more or [] if word[:1].isalpha()):
        raise PacRegistryError(f"{name!r} is not a risk level. To choose a bound, write --bound {name}.")
    levels = sorted(read_numbers("-r", [*r, *(more or [])]))
    out.check_paths(*selection.files, plot=plot)
    warn_if_confidence(delta)
    bounds = selection.select(Task(Needs.ASSUMPTIONS, assume, n=n, delta=delta))
    warn_if_percentage(target, bounds)

    if target is None:
        comparison = partial(pacregistry.compare_b_min, q=q, log_mass=log_mass, n=n, delta=delta)
    else:
        comparison = partial(pacregistry.compare, target=target, n=n, delta=delta)
    level = levels[0] if len(levels) == 1 else levels
    result = comparison(bounds, level, certified=certified, envelope=envelope, assume=assume)
    if plot:
        from pacregistry.reports.plots.compare import plot_comparison, smooth_curves
        from pacregistry.reports.plots.style import panel_figure, save_figure

        # The bounds have passed the gate, which would only repeat its warnings.
        curves = smooth_curves(result, bounds, partial(comparison, assume=True))
        figure = panel_figure()
        plot_comparison(curves, figure.subplots())
        save_figure(figure, plot)
    out.write(result)
