"""The paper's three figures. Each plotting function draws its table on the axes given, and returns them."""

from collections.abc import Callable, Mapping

import numpy as np
from matplotlib import cm, colors
from matplotlib.axes import Axes

import pacregistry
from pacregistry.hints import Floats, Numbers
from pacregistry.reports import Table, axes_or_new, legend_below, line_style, log_mass_axis, panel_figure
from pacregistry_bounds import catoni_formulas as catoni
from pacregistry_bounds.paper.exhibit import LOG_10, R_LABEL, Exhibit, column
from pacregistry_bounds.paper.setting import CAPTION, SETTING, TARGET, N

_CLASSES = (2, 3, 5, 10, 20, 50, 100)
# A log10 mass far below any axis. It stands in for -inf, so that a curve is drawn falling off the plot.
_NO_MASS = -1e3
_LOG10_Q_MAX = float(catoni.log_q_bar_max(TARGET, **SETTING)) / LOG_10
_Q_BAR = r"$\log_{10} \bar{Q}$"
_MINIMUM = "minimum over all temperatures"


def _curve(table: Table, name: str) -> tuple[Floats, Floats]:
    return column(table, "r"), np.maximum(column(table, name), _NO_MASS)


def _risk_grid(temperatures: list[float]) -> Floats:
    """An even grid of r, refined near each point at which the Q-bar of a temperature becomes positive."""
    lam = np.append(temperatures, catoni.threshold_temperature(**SETTING))
    starts = -lam * catoni.log_q_bar_max(TARGET, lam, **SETTING)
    r = np.append(np.linspace(0, 0.02, 201), starts[:, None] + np.geomspace(1e-8, 3e-4, 12))
    return np.unique(np.append(r, starts[-1] - 1e-8))


def _log10_q_bar(r: Floats, lam: float | None = None) -> Floats:
    bound = pacregistry.get("catoni", **({} if lam is None else {"lam": lam}))
    return np.asarray(pacregistry.log_q_bar(bound, r, TARGET, **SETTING) / LOG_10)


def plot_figure_1(table: Table, ax: Axes | None = None) -> Axes:
    """Q-bar against r: its minimum over temperatures, and its value at the best temperature for large r."""
    ax = axes_or_new(ax)
    ax.plot(*_curve(table, "log10_q_bar"), color="black", linewidth=2.4, label=_MINIMUM)
    label = r"at $\lambda_{\mathrm{opt}} = 1/(4Gn)$"
    ax.plot(*_curve(table, "log10_q_bar_at_best"), label=label, **line_style(1))
    threshold = float(catoni.threshold(TARGET, **SETTING))
    label = f"phase transition, r = {threshold:.6f}"
    ax.plot([threshold], [_LOG10_Q_MAX], "o", color=line_style(0)["color"], label=label)
    ax.set(xlim=(0, 0.02), ylim=(_LOG10_Q_MAX - 2.5, _LOG10_Q_MAX + 0.7), xlabel=R_LABEL, ylabel=_Q_BAR)
    ax.set_title(f"Necessary mass for Catoni's bound\n{CAPTION}")
    ax.grid(alpha=0.25)
    ax.locator_params(axis="x", nbins=5)
    legend_below(ax)
    return ax


def plot_figure_2(table: Table, ax: Axes | None = None) -> Axes:
    """Q-bar against r at each temperature, and their minimum."""
    ax = axes_or_new(ax)
    temperatures = {name: float(name.partition("=")[2]) for name in table[0] if "=" in name}
    norm = colors.LogNorm(min(temperatures.values()), max(temperatures.values()))
    scale = cm.ScalarMappable(norm, "viridis")
    for name, lam in temperatures.items():
        ax.plot(*_curve(table, name), color=scale.to_rgba(np.array(lam)), linewidth=1)
    ax.plot(*_curve(table, "log10_q_bar"), color="black", linewidth=2.4, label=_MINIMUM)
    ax.figure.colorbar(scale, ax=ax, label=r"temperature $\lambda$")
    ax.set(xlim=(0, 0.02), ylim=(-13, 0.4), xlabel=R_LABEL, ylabel=_Q_BAR)
    ax.locator_params(axis="x", nbins=5)
    ax.set_title(f"Catoni's bound at {len(temperatures)} temperatures\n{CAPTION}")
    legend_below(ax)
    return ax


def plot_figure_3(table: Table, ax: Axes | None = None) -> Axes:
    """For priors that label each cluster at random, the mass on risks up to the target."""
    ax = axes_or_new(ax)
    classes, clusters, mass = (column(table, name) for name in ("classes", "clusters", "log10_mass"))
    for index, count in enumerate(np.unique(classes)):
        rows = classes == count
        ax.plot(clusters[rows], mass[rows], label=f"{count:.0f} classes", **line_style(index))
    ax.axhline(_LOG10_Q_MAX, color="grey", linewidth=1, label="necessary mass for\nCatoni's bound")
    log_mass_axis(ax, mass)
    ax.set(xlabel="clusters per class", ylabel=rf"$\log_{{10}}$ mass on risks up to {TARGET}")
    ax.set_title("Priors that label each cluster at random")
    legend_below(ax)
    return ax


def _exhibit(
    number: int, text: str, columns: Mapping[str, Numbers], plot: Callable[[Table, Axes], Axes]
) -> Exhibit:
    rows = zip(*(np.asarray(values).tolist() for values in columns.values()), strict=True)
    table = Table(f"Figure {number}", rows=[dict(zip(columns, row, strict=True)) for row in rows])
    figure = panel_figure()
    plot(table, figure.subplots())
    return Exhibit(f"figure_{number}", table.title, text, table, figure)


def figure_1() -> Exhibit:
    best = float(catoni.best_temperature(TARGET, n=N))
    r = _risk_grid([best])
    text = (
        "For r up to the threshold, Q-bar is 0 at some temperature. Just above the threshold, its minimum "
        "over temperatures is already almost Q_max. At the temperature that is best for large r, Q-bar "
        "becomes positive before the threshold."
    )
    columns = {"r": r, "log10_q_bar": _log10_q_bar(r), "log10_q_bar_at_best": _log10_q_bar(r, best)}
    return _exhibit(1, text, columns, plot_figure_1)


def figure_2() -> Exhibit:
    temperatures = np.geomspace(*catoni.temperature_window(TARGET, **SETTING), 42)[1:-1].tolist()
    r = _risk_grid(temperatures)
    columns = {"r": r, "log10_q_bar": _log10_q_bar(r)}
    columns |= {f"lam={lam!r}": _log10_q_bar(r, lam) for lam in temperatures}
    text = (
        "The temperatures are spaced geometrically inside the temperature window. At a temperature outside "
        "that window, no prior reaches the target."
    )
    return _exhibit(2, text, columns, plot_figure_2)


def figure_3() -> Exhibit:
    classes, clusters = (axis.ravel() for axis in np.meshgrid(_CLASSES, np.arange(1, 51), indexing="ij"))
    priors = map(pacregistry.RiskPrior.random_clusters, classes.tolist(), clusters.tolist())
    mass = [prior.log_mass_below(TARGET, inclusive=True) / LOG_10 for prior in priors]
    text = (
        "The masses are exact binomial tail probabilities. A curve steps up where one more cluster can be "
        "mislabelled without the risk exceeding the target."
    )
    return _exhibit(3, text, {"classes": classes, "clusters": clusters, "log10_mass": mass}, plot_figure_3)
