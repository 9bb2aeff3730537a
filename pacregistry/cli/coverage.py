"""`pacregistry coverage`: how often a certificate fails on a given learning problem."""

from enum import StrEnum
from typing import Annotated

from typer import Option

import pacregistry
from pacregistry.cli.choosing import BoundOptions, Name
from pacregistry.cli.options import Assume, Delta, N, Output, Plot, number_option, warn_if_confidence
from pacregistry.cli.ranges import read_numbers


class PosteriorOption(StrEnum):
    best = "best"
    gibbs = "gibbs"


def run(
    *,
    name: Name = None,
    risks: Annotated[
        list[str], Option("--risks", help="The predictors' true risks, such as 0.3,0.5.", metavar="LIST")
    ],
    n: N,
    delta: Delta,
    prior: Annotated[
        list[str] | None, Option(help="Their prior weights; equal by default.", metavar="LIST")
    ] = None,
    posterior: Annotated[
        PosteriorOption | None, Option(help="The default is best, or gibbs with --beta.")
    ] = None,
    beta: Annotated[float | None, number_option("The Gibbs posterior's inverse temperature.")] = None,
    trials: Annotated[
        int | None, number_option("Simulate this many samples, even if an exact rate is feasible.")
    ] = None,
    seed: Annotated[int, Option(help="The seed of a simulation.", metavar="NUMBER")] = 0,
    plot: Plot = None,
    selection: BoundOptions,
    assume: Assume = False,
    out: Output,
) -> None:
    """How often a bound fails on a finite problem, in the long run and conditionally."""
    out.check_paths(*selection.files, plot=plot)
    warn_if_confidence(delta)
    gibbs = posterior == PosteriorOption.gibbs if posterior else beta is not None
    result = pacregistry.coverage(
        selection.one(name),
        read_numbers("--risks", risks),
        read_numbers("--prior", prior) if prior else None,
        n=n,
        delta=delta,
        posterior="gibbs" if gibbs else "best",
        beta=beta,
        trials=trials,
        seed=seed,
        assume=assume,
    )
    if plot:
        from pacregistry.reports.plots.style import panel_figure, save_figure

        figure = panel_figure(2)
        above, below = figure.subplots(2)
        pacregistry.plot_coverage(result, above, given="risk")
        pacregistry.plot_coverage(result, below, given="predictor")
        save_figure(figure, plot)
    out.write(pacregistry.coverage_table(result))
