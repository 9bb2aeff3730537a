"""Figures of a prior's mass below each risk level, against the necessary and the sufficient mass."""

import math
from typing import TYPE_CHECKING

import numpy as np

from pacregistry.bounds.registry.lookup import BoundLike
from pacregistry.hints import Floats, Reals
from pacregistry.posteriors.diagnosis import Diagnosis, Outcome, diagnose
from pacregistry.prior_mass.q_bar import log_sufficient_mass
from pacregistry.rare_events.measured_tail import MeasuredTail
from pacregistry.rare_events.pilot import TailStatus
from pacregistry.reports.plots.style import COLOURS, legend_below, line_style, log_mass_axis, panel_or_new

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# More points than a printed figure has room for.
_TAIL_POINTS = 400
# A tail whose lowest log mass is under a tenth of the other curves' would be flat on a linear axis.
_MAX_DEPTH_RATIO = 10


def plot_diagnosis(diagnosis: Diagnosis, ax: "Axes | None" = None) -> "Axes":
    """Draw the prior's mass below each r, against the necessary and the sufficient mass.

    For listed or measured risks, a caption gives the diagnosis's caveat.

    Args:
        diagnosis: The result of `diagnose`.
        ax: The matplotlib axes to draw on, or None for new ones.
    """
    axes: Axes = panel_or_new(ax)
    prior_mass = _log10_mass(diagnosis.log_mass_inclusive)
    label, dashes = ("the prior's mass (estimate)", ":") if diagnosis.estimated else ("the prior's mass", "-")
    axes.plot(diagnosis.r, prior_mass, drawstyle="steps-post", color="black", linestyle=dashes, label=label)
    required = _draw_requirements(axes, diagnosis)
    if diagnosis.shortfall > 0 and diagnosis.shortest_r is not None:
        axes.axvline(diagnosis.shortest_r, label="largest shortfall", **(line_style(3) | {"linewidth": 1.4}))
    log_mass_axis(axes, np.append(prior_mass, required))
    _label_axes(axes, diagnosis, diagnosis.caveat)
    return axes


def plot_tail(
    tail: MeasuredTail,
    bound: BoundLike,
    target: float,
    *,
    n: float | None = None,
    delta: float,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw a measured tail against the necessary and the sufficient mass.

    The estimate is dotted, with the repeats' range around it. The lower bound is solid, and holds at every r
    at once. The risks that the measurement did not reach are hatched.

    Args:
        tail: The result of `measure_tail`.
        bound: A bound, or its name.
        target: The certificate that is wanted.
        n: The number of examples behind the risks. It may be left out if the risk function stated it.
        delta: The bound's failure probability. The lower bound on the mass has its own, of the same size.
        ax: The matplotlib axes to draw on, or None for new ones.
    """
    n = tail.examples(n)
    diagnosis = diagnose(bound, tail.prior, target, n=n, delta=delta)
    axes: Axes = panel_or_new(ax)
    risks = tail.prior.risks
    by_mass = risks[np.linspace(0, risks.size - 1, _TAIL_POINTS).astype(int)]
    r = np.unique(np.append(by_mass, np.linspace(risks[0], diagnosis.r[-1], _TAIL_POINTS)))
    log_lower = tail.lower_log_mass(r, delta=delta, curve=True)
    estimate, lower = _log10_mass(tail.log_mass_up_to(r)), _log10_mass(log_lower)

    axes.plot(r, estimate, ":", drawstyle="steps-post", color="black", label="measured (estimate)")
    lower_label = f"lower bound, with\nconfidence 1 \u2212 {delta:g}"
    axes.plot(r, lower, drawstyle="steps-post", color=COLOURS[0], linewidth=1.8, label=lower_label)
    required = _draw_requirements(axes, diagnosis, " (exact)")
    _scale_for_tail(axes, np.append(estimate, lower), required)
    if len(tail.runs) > 1:
        spread = tail.spread(r)
        # A repeat that found nothing takes the band to the foot of the axes.
        low, high = np.nan_to_num(_log10_mass(spread.low), nan=axes.get_ylim()[0]), _log10_mass(spread.high)
        label = f"range of {len(spread.log_masses)} repeats\n(estimates)"
        axes.fill_between(r, low, high, step="post", color="0.8", linewidth=0, label=label)
    if risks[0] > 0:
        axes.axvspan(0, risks[0], fill=False, hatch="//", edgecolor="0.8", linewidth=0, label="not measured")

    caption = diagnosis.caveat or diagnosis.finding
    if tail.status != TailStatus.COMPLETE:
        caption += f" Status: {tail.status}."
    enough = np.asarray(log_sufficient_mass(diagnosis.bound, r, target, n=n, delta=delta, assume=True))
    if np.any(log_lower >= enough):
        caption += " The lower bound itself passes the sufficient mass, at the confidence shown."
    _label_axes(axes, diagnosis, caption)
    axes.title.set_text(f"{axes.get_title()}\ntarget {target:g}, n = {n:.0f}, delta = {delta:g}")
    return axes


def _log10_mass(logs: Reals) -> Floats:
    """log10, with a gap in the curve where the mass is 0."""
    return np.where(np.isfinite(logs), logs / math.log(10), np.nan)


def _draw_requirements(axes: "Axes", diagnosis: Diagnosis, note: str = "") -> Floats:
    """Draw the necessary mass, the sufficient mass and the target. Return the log10 masses drawn."""
    needs, enough = _log10_mass(diagnosis.log_necessary), _log10_mass(diagnosis.log_sufficient)
    axes.plot(diagnosis.r, needs, label=f"necessary{note}", **line_style(1))
    axes.plot(diagnosis.r, np.where(enough < 0, enough, np.nan), label=f"sufficient{note}", **line_style(2))
    axes.axvline(diagnosis.target, color="grey", linewidth=0.8, label="target")
    return np.append(needs, enough)


def _scale_for_tail(axes: "Axes", measured: Floats, required: Floats) -> None:
    """A linear axis if possible, since a few orders of magnitude between the curves decide the verdict."""
    everything = np.append(measured, required)
    deepest = min(np.nanmin(everything), -1)
    if deepest < _MAX_DEPTH_RATIO * np.nanmin(measured):
        log_mass_axis(axes, everything)
    else:
        axes.set_ylim(1.05 * deepest, -0.04 * deepest)
        axes.grid(alpha=0.25)


def _label_axes(axes: "Axes", diagnosis: Diagnosis, caption: str) -> None:
    axes.set(xlabel="risk level r", ylabel=r"$\log_{10}$ mass on risks below r")
    is_estimate = diagnosis.estimated and diagnosis.verdict != Outcome.UNREACHABLE
    axes.set_title(f"{diagnosis.bound.spec}: {diagnosis.verdict}{' (estimate)' if is_estimate else ''}")
    legend_below(axes, caption=caption)
