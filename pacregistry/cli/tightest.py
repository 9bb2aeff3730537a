"""`pacregistry tightest`: which bound is tightest, over a grid of risks and KL values."""

import re
from functools import partial
from typing import Annotated

from typer import Option

import pacregistry
from pacregistry.cli.choosing import BoundOptions
from pacregistry.cli.options import Assume, Delta, N, Output, Plot
from pacregistry.cli.ranges import read_numbers
from pacregistry.errors import PacRegistryError

# The default grid: risks as fractions of the largest loss, and KL as a fraction of n.
_RISKS = (0, 0.01, 0.1, 0.3, 0.5)
_KL_PER_EXAMPLE = (1e-4, 1e-3, 1e-2, 0.1, 1)
# The figure covers the same ranges with this many points along each axis.
_PLOT_POINTS = 101


def _kl_values(words: list[str]) -> list[float]:
    """Here 0,10 is a list and not a decimal comma. But no list has a number such as 000 or 05."""
    for word in words:
        if re.search(r",0\d", word):
            raise PacRegistryError(
                f"--kl {word} looks like one number with a comma in it. Commas separate the values of a list."
            )
    return read_numbers("--kl", ",".join(words).split(","))


def run(
    *,
    n: N,
    delta: Delta,
    risk: Annotated[
        list[str] | None, Option(help="Empirical risks: 0.1, 0.1,0.2 or FROM:TO:COUNT.", metavar="RANGE")
    ] = None,
    kl: Annotated[
        list[str] | None,
        Option(help="KL values in nats, not divided by n, written like --risk.", metavar="RANGE"),
    ] = None,
    plot: Plot = None,
    selection: BoundOptions,
    assume: Assume = False,
    out: Output,
) -> None:
    """Which bound gives the lowest certificate, over empirical risk and KL, and by how much.

    The map is for choosing a bound before seeing the data.
    """
    import numpy as np

    from pacregistry.arguments import inputs
    from pacregistry.reports.selection import Task
    from pacregistry.validity.gate import Needs

    out.check_paths(*selection.files, plot=plot)
    risks = risk and read_numbers("--risk", risk)
    kls = kl and _kl_values(kl)
    n = inputs.one_count("n", n)
    bounds = selection.select(Task(Needs.VALIDITY, assume, n=n, delta=delta))
    max_loss = min(1, *(bound.max_loss for bound in bounds))
    default_risks = [max_loss * fraction for fraction in _RISKS]
    default_kls = [n * fraction for fraction in _KL_PER_EXAMPLE]
    table_at = partial(pacregistry.tightest, bounds, n=n, delta=delta, assume=True)
    table = table_at(risks or default_risks, kls or default_kls)
    if plot:
        from pacregistry.reports import new_figure, save_figure

        fine_risks = risks or np.linspace(0, default_risks[-1], _PLOT_POINTS)
        fine_kls = kls or np.geomspace(default_kls[0], default_kls[-1], _PLOT_POINTS)
        drawn = table if risks and kls else table_at(fine_risks, fine_kls)
        figure = new_figure(9, 5.4)
        pacregistry.plot_tightest(drawn, figure.subplots())
        save_figure(figure, plot)
    out.write(table)
