"""A lower bound on Q-bar for every KL bound. It sharpens the paper's Theorem 3, and is not in the paper."""

import math

import numpy as np
import sympy
from matplotlib.axes import Axes

import pacregistry
from pacregistry import Bound, symbols
from pacregistry.hints import Floats
from pacregistry.reports import Table, axes_or_new, legend_below, line_style, panel_figure
from pacregistry_bounds import catoni_formulas as catoni
from pacregistry_bounds.paper import extensions
from pacregistry_bounds.paper.exhibit import LOG_10, R_LABEL, Exhibit, column, scientific
from pacregistry_bounds.paper.setting import CAPTION, DELTA, QUOTED_R, SETTING, TARGET, N
from pacregistry_bounds.terms import KL

# The figure runs to twice the target, where the printed theorem gives half of Q_max.
_MAX_R = 2 * TARGET
# Just above the threshold, the formula subtracts nearly equal masses, so it is evaluated to extra digits.
_DIGITS = 30
_PAPER_SETTING = {
    symbols.n: sympy.Integer(N),
    symbols.delta: sympy.Float(DELTA, _DIGITS),
    symbols.G: sympy.Float(TARGET, _DIGITS),
}


class _DerivedValues:
    """A bound's threshold, Q_max and lower bound on Q-bar, from `derive`, at its best parameters."""

    def __init__(self, bound: Bound) -> None:
        derivation = pacregistry.derive(bound)
        best = derivation.tuned or derivation
        formulas = sympy.Tuple(best.threshold, best.q_bar_max, best.q_bar_lower).xreplace(_PAPER_SETTING)
        threshold, q_max, self._lower = (formula.evalf(_DIGITS) for formula in formulas)
        self.threshold, self.log_q_max = float(threshold), float(sympy.log(q_max))

    def log_lower_bound(self, r: float) -> float:
        if r <= self.threshold:
            return -math.inf
        return float(sympy.log(self._lower.xreplace({symbols.r: sympy.Float(r, _DIGITS)})))


def _with_closed_form(bound: Bound) -> Bound:
    """The bound, with its parameters set for the paper's r if their best values have no formula."""
    if not bound.parameters or pacregistry.derive(bound).tuned:
        return bound
    return pacregistry.requirement(bound, QUOTED_R, TARGET, **SETTING).bound


def _log10_printed(r: float) -> float:
    """The log10 mass that the paper's Theorem 3 gives at r, which fixes its alpha."""
    return float(catoni.theorem_3(1 - TARGET / r, TARGET, **SETTING)[1]) / LOG_10 if r > TARGET else -math.inf


def _rows(bound: Bound) -> list[dict[str, str | float | None]]:
    derived = _DerivedValues(bound)
    near = derived.threshold * (1 + np.geomspace(1e-5, 1, 61))
    risks = np.unique([*np.linspace(0, _MAX_R, 31), derived.threshold * (1 - 1e-5), *near[near < _MAX_R]])
    computed = np.asarray(pacregistry.log_q_bar(bound, risks, TARGET, **SETTING))
    return [
        {
            "bound": bound.spec,
            "r": r,
            "log10_q_bar": log_q_bar / LOG_10,
            "log10_q_bar_max": derived.log_q_max / LOG_10,
            "log10_derived_here": derived.log_lower_bound(r) / LOG_10,
            "log10_printed": _log10_printed(r) if bound.name == "catoni" else None,
        }
        for r, log_q_bar in zip(risks.tolist(), computed.tolist(), strict=True)
    ]


def _curve(table: Table, bound: str, key: str) -> tuple[Floats, Floats]:
    """r, and a mass as a fraction of the bound's own Q_max."""
    part = Table(bound, rows=[row for row in table if row["bound"] == bound])
    return column(part, "r"), 10 ** (column(part, key) - column(part, "log10_q_bar_max"))


def _label_axes(ax: Axes, title: str) -> None:
    ax.set(xlim=(0, _MAX_R), ylim=(-0.03, 1.05))
    ax.set(xlabel=R_LABEL, ylabel=r"necessary mass / $Q_\max$", title=title)
    ax.grid(alpha=0.25)
    ax.locator_params(axis="x", nbins=6)
    legend_below(ax)


def plot_catoni(table: Table, ax: Axes | None = None) -> Axes:
    """Q-bar for Catoni's bound, with two lower bounds on it: the paper's Theorem 3 and the sharper one."""
    ax = axes_or_new(ax)
    ax.plot(*_curve(table, "catoni", "log10_q_bar"), color="0.75", linewidth=4, label=r"$\bar{Q}$, computed")
    ax.plot(
        *_curve(table, "catoni", "log10_derived_here"), label="sharper bound, derived here", **line_style(0)
    )
    ax.plot(*_curve(table, "catoni", "log10_printed"), label="Theorem 3, as printed", **line_style(1))
    _label_axes(ax, f"Necessary mass for Catoni's bound, tuned\n{CAPTION}")
    return ax


def plot_every_bound(table: Table, ax: Axes | None = None) -> Axes:
    """The sharper lower bound for each bound in the table, beside the paper's Theorem 3 for Catoni's."""
    ax = axes_or_new(ax)
    for index, name in enumerate(dict.fromkeys(row["bound"] for row in table)):
        ax.plot(*_curve(table, name, "log10_derived_here"), label=name.partition(":")[0], **line_style(index))
    printed = _curve(table, "catoni", "log10_printed")
    ax.plot(*printed, color="0.5", linewidth=3, label="Theorem 3, as printed")
    _label_axes(ax, "The sharper bound, for each KL bound\nthat can reach the target")
    return ax


def theorem_3() -> Exhibit:
    rows = []
    for bound in extensions.catalogue():
        # If even the best prior has a bound above the target, there is no phase transition to plot.
        if bound.D == KL and pacregistry.b_min(bound, 0, 0, **SETTING) < TARGET:
            rows += _rows(_with_closed_form(bound))
    table, figure = Table("A sharper form of Theorem 3", rows=rows), panel_figure(2)
    above, below = figure.subplots(2, 1)
    plot_catoni(table, above)
    plot_every_bound(table, below)
    derived = _DerivedValues(pacregistry.get("catoni"))
    r, log_printed = map(float, catoni.theorem_3(0.1, TARGET, **SETTING))
    text = (
        "This result is ours, not the paper's. Let Q be a bound's Q_max and t its threshold. Suppose that "
        "the largest KL divergence that reaches the target is convex in the empirical risk, as pacregistry "
        "proves for each bound here. Then for r > t, Q-bar lies between (Q - Q^(r/t))/(1 - Q^(r/t)) and Q. "
        "That proves the phase transition which the paper observes. For Catoni's bound, this lower bound is "
        f"{scientific(derived.log_lower_bound(0.01))} at r = 0.01, where Theorem 3 does not apply, and "
        f"{scientific(derived.log_lower_bound(r))} at r = {r:.4g}, where Theorem 3 gives "
        f"{scientific(log_printed)}."
    )
    return Exhibit("theorem_3", table.title, text, table, figure)
