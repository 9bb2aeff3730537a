"""`pacregistry tightest`: which bound is tightest, over a grid of risks, KL values and sample sizes."""

import re
from functools import partial
from typing import Annotated, Any

from typer import Option

import pacregistry
from pacregistry.cli.choosing import BoundOptions
from pacregistry.cli.options import Assume, Delta, Envelope, Output, Plot
from pacregistry.cli.ranges import read_numbers
from pacregistry.errors import PacRegistryError

# The default grid: risks as fractions of the largest loss, and KL as a fraction of n.
_RISKS = (0, 0.01, 0.1, 0.3, 0.5)
_KL_PER_EXAMPLE = (1e-4, 1e-3, 1e-2, 0.1, 1)
# A map covers the same ranges with this many points along each axis, and a curve has twice as many.
_PLOT_POINTS = 101


def _large_numbers(flag: str, words: list[str]) -> list[float]:
    """Here 0,10 is a list and not a decimal comma. But no list has a number such as 000 or 05."""
    for word in words:
        if re.search(r",0\d", word):
            raise PacRegistryError(
                f"{flag} {word} looks like one number with a comma in it. Commas separate the values of a "
                "list."
            )
    return read_numbers(flag, ",".join(words).split(","))


def _sample_sizes(words: list[str]) -> list[float]:
    """The values in a range are rounded to whole numbers."""
    return [round(n, 0) if ":" in word else n for word in words for n in _large_numbers("-n", [word])]


def _for_curves(values: list[float], is_count: bool) -> list[float]:
    """Enough values for a smooth curve, from the smallest of these to the largest."""
    import numpy as np

    from pacregistry.reports.plots.style import LINEAR_SPAN

    low, high = min(values), max(values)
    spaced = (np.geomspace if 0 < LINEAR_SPAN * low < high else np.linspace)(low, high, 2 * _PLOT_POINTS - 1)
    return list(np.round(spaced) if is_count else spaced)


def run(
    *,
    n: Annotated[
        list[str], Option("-n", "--n", help="Numbers of examples, written like --risk.", metavar="RANGE")
    ],
    delta: Delta,
    risk: Annotated[
        list[str] | None, Option(help="Empirical risks: 0.1, 0.1,0.2 or FROM:TO:COUNT.", metavar="RANGE")
    ] = None,
    kl: Annotated[
        list[str] | None,
        Option(help="KL values in nats, not divided by n, written like --risk.", metavar="RANGE"),
    ] = None,
    envelope: Envelope = False,
    oracle: Annotated[
        bool,
        Option("--oracle", help="Tune open fixed parameters with no union bound. That gives no certificate."),
    ] = False,
    plot: Plot = None,
    selection: BoundOptions,
    assume: Assume = False,
    out: Output,
) -> None:
    """Which bound gives the lowest certificate, over empirical risk, KL and n, and by how much.

    The map is for choosing a bound before seeing the data. If just one of the three is a range, --plot draws
    each bound as a curve against it.
    """
    import numpy as np

    from pacregistry.arguments import inputs
    from pacregistry.reports.plots.style import panel_figure, save_figure
    from pacregistry.reports.plots.tightest import require_drawable
    from pacregistry.reports.selection import Task
    from pacregistry.validity.gate import Needs

    out.check_paths(*selection.files, plot=plot)
    risks, kls = risk and read_numbers("--risk", risk), kl and _large_numbers("--kl", kl)
    sizes = [inputs.one_count("n", size) for size in dict.fromkeys(_sample_sizes(n))]
    if len(sizes) > 1 and not (risks and kls):
        raise PacRegistryError("With several values of -n, give --risk and --kl too.")
    bounds = selection.select(Task(Needs.VALIDITY, assume, n=np.array(sizes, dtype=float), delta=delta))
    max_loss = min(1, *(bound.max_loss for bound in bounds))
    axes: dict[str, Any] = {
        "risk": risks or [max_loss * fraction for fraction in _RISKS],
        "kl": kls or [sizes[0] * fraction for fraction in _KL_PER_EXAMPLE],
        "n": list(sizes),
    }
    varying = [name for name, values in axes.items() if len(set(values)) > 1]
    if plot:
        require_drawable(varying)
    table_at = partial(
        pacregistry.tightest, bounds, delta=delta, envelope=envelope, oracle=oracle, assume=True
    )
    table = table_at(**axes)
    if plot:
        if len(varying) == 1:
            finer: dict[str, Any] = {name: _for_curves(axes[name], name == "n") for name in varying}
        else:
            finer = {} if risks else {"risk": list(np.linspace(0, max(axes["risk"]), _PLOT_POINTS))}
            finer |= {} if kls else {"kl": list(np.geomspace(min(axes["kl"]), max(axes["kl"]), _PLOT_POINTS))}
        figure = panel_figure()
        pacregistry.plot_tightest(table_at(**axes | finer) if finer else table, figure.subplots())
        save_figure(figure, plot)
    out.write(table)
