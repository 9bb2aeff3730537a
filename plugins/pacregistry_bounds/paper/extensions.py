"""What the paper leaves open: other bounds, the sufficient mass, and when uninformed priors fail."""

import dataclasses
import itertools
from collections.abc import Callable
from functools import partial

import numpy as np
from matplotlib.axes import Axes

import pacregistry
from pacregistry import Bound, LossBound, RiskPrior, VoteBound
from pacregistry.reports import Table, axes_or_new, legend_below, line_style, log_mass_axis, panel_figure
from pacregistry_bounds import pacregistry_bounds
from pacregistry_bounds.paper.exhibit import LOG_10, R_LABEL, Exhibit, column
from pacregistry_bounds.paper.setting import CLASSES, QUOTED_R, SETTING, TARGET


def catalogue() -> list[Bound]:
    """The built-in bounds of class B(D, b), with given parameters at their values for a loss in [0, 1]."""
    return [
        bound.set(**{p.name: p.unit_loss_value for p in bound.parameters if p.unit_loss_value is not None})
        for bound in pacregistry_bounds()
        if not isinstance(bound, LossBound | VoteBound)
    ]


def every_bound() -> Exhibit:
    table = pacregistry.compare(catalogue(), QUOTED_R, TARGET, **SETTING)
    text = (
        "Q-bar for each bound in the catalogue. For bounds with a fast rate near risk 0, it is hundreds of "
        "orders of magnitude smaller than for Catoni's. No mass suffices at this r, since r is above the "
        "target."
    )
    return Exhibit("every_bound", "The necessary mass for every bound", text, table)


def plot_band(table: Table, ax: Axes | None = None) -> Axes:
    """The necessary and the sufficient mass of one bound against r, from a table that `compare` returns."""
    ax = axes_or_new(ax)
    r, necessary, sufficient = (column(table, key) for key in ("r", "log10_q_bar", "log10_sufficient_mass"))
    log_mass_axis(ax, np.append(necessary, sufficient))
    bottom = ax.get_ylim()[0]
    lower, upper = np.maximum(necessary, bottom), np.maximum(sufficient, bottom)
    ax.fill_between(r, lower, upper, color="0.88", label="depends on the rest\nof the prior")
    ax.plot(r, np.maximum(necessary, 2 * bottom), label="necessary", **line_style(1))
    ax.plot(r, np.where(sufficient < 0, sufficient, np.nan), label="sufficient", **line_style(0))
    ax.set(xlim=(r[0], r[-1]), xlabel=R_LABEL, ylabel=r"$\log_{10}$ prior mass", title=table[0]["bound"])
    ax.locator_params(axis="x", nbins=5)
    return ax


def band() -> Exhibit:
    figure = panel_figure(2, 2)
    names = [bound.name for bound in catalogue() if "main" in bound.tags]
    tables = []
    for name, ax in zip(names, figure.subplots(2, 2).flat, strict=False):
        threshold = pacregistry.compare(name, 0, TARGET, **SETTING)[0]["threshold"]
        near = threshold + np.outer([-1, 1], np.geomspace(1e-7, 1e-3, 20))
        r = np.unique(np.append(np.linspace(0, 0.02, 81), near))
        tables.append(pacregistry.compare(name, r, TARGET, **SETTING))
        plot_band(tables[-1], ax)
    table = Table("Necessary and sufficient mass", rows=[row for part in tables for row in part])
    legend_below(figure.axes[2])
    text = (
        "If a prior's mass on risks below r is under the necessary curve for some r, the prior cannot reach "
        "the target. If its mass on risks up to r is over the sufficient curve for some r, it does reach the "
        "target. The necessary curve starts, and the sufficient curve ends, at the threshold: the largest "
        "empirical risk at which the bound can reach the target."
    )
    return Exhibit("band", table.title, text, table, figure)


def _fewest_clusters_above_target(value: Callable[[RiskPrior], float], start: int) -> int:
    return next(c for c in itertools.count(start) if value(RiskPrior.random_clusters(CLASSES, c)) > TARGET)


def _failing_cluster_counts(bound: Bound) -> tuple[int, int]:
    """The fewest clusters per class at which the prior misses the target, and lacks the necessary mass."""
    # This prior's distribution of risks is known before the data, so the best parameters can be set in
    # advance, with no union bound. Declaring them uniform makes `optimal_posterior` find that value.
    free = [dataclasses.replace(parameter, kind="uniform") for parameter in bound.parameters]
    planned = Bound(bound.name, D=bound.D, b=bound.b, parameters=free, **bound.limits)

    def best_bound(prior: RiskPrior) -> float:
        value = float(pacregistry.optimal_posterior(bound, prior, **SETTING).value)
        if value <= TARGET or not free:
            return value
        # `planned` satisfies A1 and A2 as `bound` does. It is not valid for every prior, hence `assume`.
        return float(pacregistry.optimal_posterior(planned, prior, **SETTING, assume=True).value)

    misses = _fewest_clusters_above_target(best_bound, 1)
    # A prior that reaches the target has the necessary mass, so the second search starts from `misses`.
    lacks = _fewest_clusters_above_target(partial(pacregistry.lower_limit, bound, **SETTING), misses)
    return misses, lacks


def clusters() -> Exhibit:
    table = Table(f"Uninformed priors on {CLASSES} classes: fewest clusters per class for each failure")
    for bound in catalogue():
        misses, lacks = _failing_cluster_counts(bound)
        row = {"first to miss the target": misses, "first to lack the necessary mass": lacks}
        shown = {"misses the target": str(misses), "lacks the necessary mass": str(lacks)}
        table.add({"bound": bound.spec, **row}, {"bound": bound.spec, **shown})
    prior = RiskPrior.random_clusters(CLASSES, 40)
    log_mass = prior.log_mass_below(QUOTED_R)
    shortfall = (pacregistry.log_q_bar("catoni", QUOTED_R, TARGET, **SETTING) - log_mass) / LOG_10
    surplus = (log_mass - pacregistry.log_q_bar("maurer", QUOTED_R, TARGET, **SETTING)) / LOG_10
    diagnosis = pacregistry.diagnose("maurer", prior, TARGET, **SETTING)
    text = (
        f"With 40 clusters per class, the prior's mass below r = {QUOTED_R} is {shortfall:.0f} orders of "
        f"magnitude smaller than Catoni's bound needs, and {surplus:.0f} larger than Maurer's needs. Yet the "
        f"best value of Maurer's bound is {diagnosis.posterior.value:.5f}. {diagnosis.explanation} Open "
        "parameters take their best values, which for such a prior are known before the data."
    )
    return Exhibit("clusters", "When uninformed priors fail", text, table)
