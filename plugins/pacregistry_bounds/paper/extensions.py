"""What the paper leaves open: other bounds, sufficient mass, and where uninformed priors give out."""

import dataclasses
import itertools
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

import pacregistry
from pacregistry import Bound, LossBound, RiskPrior, VoteBound
from pacregistry.reports import Table, axes_or_new, line_style, log_mass_axis, new_figure, side_legend
from pacregistry_bounds import pacregistry_bounds
from pacregistry_bounds.paper.setting import CLASSES, LOG_10, SETTING, TARGET, Exhibit, column

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# The risk level at which the paper quotes its masses.
_R = 0.0165


def catalogue() -> list[Bound]:
    """The built-in bounds of the paper's class. Given parameters take values that suit a loss in [0, 1]."""
    return [
        bound.set(**{p.name: p.unit_loss_value for p in bound.parameters if p.unit_loss_value is not None})
        for bound in pacregistry_bounds()
        if not isinstance(bound, LossBound | VoteBound)
    ]


def every_bound() -> Exhibit:
    table = pacregistry.compare(catalogue(), _R, TARGET, **SETTING)
    text = (
        "The paper's requirement, for each bound in the catalogue. Bounds that are fast near risk 0 need "
        "hundreds of decades less mass than Catoni's. No mass suffices at this r, since it is above the "
        "target."
    )
    return Exhibit("every_bound", "The requirement under every bound", text, table)


def plot_band(table: Table, ax: "Axes | None" = None) -> "Axes":
    """The necessary and the sufficient mass of one bound, from `compare`."""
    ax = axes_or_new(ax)
    r, needed, enough = (column(table, key) for key in ("r", "log10_q_bar", "log10_sufficient_mass"))
    log_mass_axis(ax, np.append(needed, enough))
    bottom = ax.get_ylim()[0]
    ax.fill_between(
        r,
        np.maximum(needed, bottom),
        np.maximum(enough, bottom),
        color="0.88",
        label="depends on the rest\nof the prior",
    )
    ax.plot(r, np.maximum(needed, 2 * bottom), label="necessary", **line_style(1))
    ax.plot(r, np.where(enough < 0, enough, np.nan), label="sufficient", **line_style(0))
    ax.set(
        xlim=(r[0], r[-1]), xlabel="risk level r", ylabel=r"$\log_{10}$ prior mass", title=table[0]["bound"]
    )
    ax.locator_params(axis="x", nbins=5)
    return ax


def band() -> Exhibit:
    figure = new_figure(10, 7)
    names = [bound.name for bound in catalogue() if "main" in bound.tags]
    table = Table("Necessary and sufficient mass")
    for name, ax in zip(names, figure.subplots(2, 2).flat, strict=False):
        edge = pacregistry.compare(name, 0, TARGET, **SETTING)[0]["threshold"]
        near = edge + np.outer([-1, 1], np.geomspace(1e-7, 1e-3, 20))
        part = pacregistry.compare(
            name, np.unique(np.append(np.linspace(0, 0.02, 81), near)), TARGET, **SETTING
        )
        plot_band(part, ax)
        table.rows += part.rows
    side_legend(figure.axes[1])
    text = (
        "A prior whose mass below r falls under the necessary curve anywhere cannot reach the target. One "
        "whose mass up to r rises over the sufficient curve anywhere does reach it. The first starts, and "
        "the second ends, at the threshold: the largest empirical risk that the bound can certify."
    )
    return Exhibit("band", "Necessary and sufficient mass", text, table, figure)


def _first_miss(value: Callable[[RiskPrior], float], start: int) -> int:
    return next(c for c in itertools.count(start) if value(RiskPrior.random_clusters(CLASSES, c)) > TARGET)


def cluster_limits(bound: Bound) -> tuple[int, int]:
    """The least numbers of clusters at which the prior misses the target, and lacks the necessary mass."""
    # This prior's risks are known before any data, so the best parameters can be set in advance, for free.
    free = [dataclasses.replace(parameter, kind="uniform") for parameter in bound.parameters]
    planned = Bound(
        bound.name, D=bound.D, b=bound.b, parameters=free, min_n=bound.min_n, max_loss=bound.max_loss
    )

    def best(prior: RiskPrior) -> float:
        quick = float(pacregistry.optimal_posterior(bound, prior, **SETTING).value)
        if quick <= TARGET or not free:
            return quick
        # `planned` has the A1 and A2 of `bound`. For other priors it is not valid, so the gate would warn.
        return float(pacregistry.optimal_posterior(planned, prior, **SETTING, assume=True).value)

    misses = _first_miss(best, 1)
    # A prior that reaches the target has the necessary mass, so the second search starts at the first's end.
    return misses, _first_miss(lambda prior: pacregistry.lower_limit(bound, prior, **SETTING), misses)


def clusters() -> Exhibit:
    table = Table(f"Uninformed priors on {CLASSES} classes, by clusters in each class")
    for bound in catalogue():
        misses, lacks = cluster_limits(bound)
        row = {
            "bound": bound.spec,
            "first to miss the target": misses,
            "first to lack the necessary mass": lacks,
        }
        table.add(row, {name: str(value) for name, value in row.items()})
    prior = RiskPrior.random_clusters(CLASSES, 40)
    mass = prior.log_mass_below(_R)
    short, spare = (
        sign * (pacregistry.log_q_bar(name, _R, TARGET, **SETTING) - mass) / LOG_10
        for name, sign in (("catoni", 1), ("maurer", -1))
    )
    found = pacregistry.diagnose("maurer", prior, TARGET, **SETTING)
    text = (
        f"With 40 clusters the prior misses Catoni's necessary mass at r = {_R} by {short:.0f} decades, and "
        f"exceeds Maurer's by {spare:.0f}. Yet its best Maurer bound is {found.posterior.value:.5f}. "
        f"{found.explanation} Open parameters take their best values, which for such a prior are known "
        "before the data."
    )
    return Exhibit("clusters", "Where uninformed priors give out", text, table)
