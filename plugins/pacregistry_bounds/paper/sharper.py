"""A sharper form of the paper's Theorem 3, for every KL bound. It is derived here, and is not the paper's."""

import math
from typing import TYPE_CHECKING

import numpy as np
import sympy

import pacregistry
from pacregistry import Bound, symbols
from pacregistry.hints import Floats
from pacregistry.reports import Table, axes_or_new, line_style, new_figure, side_legend
from pacregistry_bounds import catoni_formulas as catoni
from pacregistry_bounds.paper import extensions
from pacregistry_bounds.paper.setting import (
    CAPTION,
    DELTA,
    LOG_10,
    SETTING,
    TARGET,
    Exhibit,
    N,
    column,
    scientific,
)
from pacregistry_bounds.terms import KL

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# The figure runs to twice the target, where the printed theorem gives half of Q_max.
_LAST = 2 * TARGET
# Just past the threshold, the formula is a difference of masses that agree to a few digits.
_DIGITS = 30
_POINT = {
    symbols.n: sympy.Integer(N),
    symbols.delta: sympy.Float(DELTA, _DIGITS),
    symbols.G: sympy.Float(TARGET, _DIGITS),
}


class _DerivedValues:
    """A bound's derived threshold, Q_max and lower limit, with its parameters at their best."""

    def __init__(self, bound: Bound) -> None:
        derivation = pacregistry.derive(bound)
        found = derivation.tuned or derivation
        formulas = sympy.Tuple(found.threshold, found.q_bar_max, found.q_bar_lower).xreplace(_POINT)
        threshold, most, self._lower = (formula.evalf(_DIGITS) for formula in formulas)
        self.threshold, self.log_most = float(threshold), float(sympy.log(most))

    def log_lower(self, r: float) -> float:
        if r <= self.threshold:
            return -math.inf
        return float(sympy.log(self._lower.xreplace({symbols.r: sympy.Float(r, _DIGITS)})))


def _log10_printed(r: float) -> float:
    """Theorem 3 at the alpha for which its risk level is r."""
    return float(catoni.theorem_3(1 - TARGET / r, TARGET, **SETTING)[1]) / LOG_10 if r > TARGET else -math.inf


def _rows(bound: Bound) -> list[dict[str, str | float | None]]:
    limits = _DerivedValues(bound)
    near = limits.threshold * (1 + np.geomspace(1e-5, 1, 61))
    levels = np.unique([*np.linspace(0, _LAST, 31), limits.threshold * (1 - 1e-5), *near[near < _LAST]])
    solved = np.asarray(pacregistry.log_q_bar(bound, levels, TARGET, **SETTING))
    return [
        {
            "bound": bound.spec,
            "r": r,
            "log10_q_bar": log_q_bar / LOG_10,
            "log10_q_bar_max": limits.log_most / LOG_10,
            "log10_derived_here": limits.log_lower(r) / LOG_10,
            "log10_printed": _log10_printed(r) if bound.name == "catoni" else None,
        }
        for r, log_q_bar in zip(levels.tolist(), solved.tolist(), strict=True)
    ]


def _curve(table: Table, bound: str, key: str) -> tuple[Floats, Floats]:
    """A mass against r, as a share of the bound's own Q_max."""
    part = Table(bound, rows=[row for row in table if row["bound"] == bound])
    return column(part, "r"), 10 ** (column(part, key) - column(part, "log10_q_bar_max"))


def _frame(ax: "Axes", title: str) -> None:
    ax.set(
        xlim=(0, _LAST),
        ylim=(-0.03, 1.05),
        xlabel="risk level r",
        ylabel=r"necessary mass / $Q_\max$",
        title=title,
    )
    ax.grid(alpha=0.25)


def plot_catoni(table: Table, ax: "Axes | None" = None) -> "Axes":
    """The printed theorem and the sharper one, under the Q-bar that both are limits on."""
    ax = axes_or_new(ax)
    ax.plot(*_curve(table, "catoni", "log10_q_bar"), color="0.75", linewidth=4, label=r"$\bar{Q}$, computed")
    ax.plot(*_curve(table, "catoni", "log10_derived_here"), label="ours: derived here", **line_style(0))
    ax.plot(*_curve(table, "catoni", "log10_printed"), label="Theorem 3, as printed", **line_style(1))
    _frame(ax, f"Catoni's bound, at every temperature\n{CAPTION}")
    side_legend(ax)
    return ax


def plot_every_bound(table: Table, ax: "Axes | None" = None) -> "Axes":
    """The sharper theorem for each bound in the table, beside the printed one for Catoni's."""
    ax = axes_or_new(ax)
    for index, name in enumerate(dict.fromkeys(row["bound"] for row in table)):
        ax.plot(*_curve(table, name, "log10_derived_here"), label=name.partition(":")[0], **line_style(index))
    ax.plot(
        *_curve(table, "catoni", "log10_printed"),
        color="0.5",
        linewidth=3,
        label="Theorem 3 (catoni), as printed",
    )
    _frame(ax, "Ours, for each KL bound that can reach the target")
    side_legend(ax)
    return ax


def theorem_3() -> Exhibit:
    table = Table("Theorem 3, and a sharper form that is ours")
    for bound in extensions.catalogue():
        # A bound whose floor is above the target has no phase transition: no prior reaches it.
        if bound.D == KL and pacregistry.b_min(bound, 0, 0, **SETTING) < TARGET:
            table.rows += _rows(bound)
    figure = new_figure(9, 8.5)
    above, below = figure.subplots(2, 1, height_ratios=(3, 4))
    plot_catoni(table, above)
    plot_every_bound(table, below)
    limits, (r, log_printed) = (
        _DerivedValues(pacregistry.get("catoni")),
        catoni.theorem_3(0.1, TARGET, **SETTING),
    )
    early, late = (scientific(limits.log_lower(level)) for level in (0.01, float(r)))
    text = (
        "This result is ours, not the paper's. Let Q be a bound's Q-bar max and t its threshold. If the "
        "largest KL that reaches the target is convex in the empirical risk, as pacregistry proves for each "
        "bound here, then for r > t, Q-bar lies between (Q - Q^(r/t))/(1 - Q^(r/t)) and Q. That proves the "
        f"phase transition which the paper observes. For Catoni's bound it gives {early} at r = 0.01, where "
        f"Theorem 3 gives nothing, and {late} at r = {r:.4g}, where Theorem 3 gives "
        f"{scientific(float(log_printed))}."
    )
    return Exhibit("theorem_3", table.title, text, table, figure)
