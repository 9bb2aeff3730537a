"""How far a tighter bound could loosen the paper's requirement. The answer is derived here."""

import numpy as np

import pacregistry
from pacregistry.reports import panel_figure
from pacregistry_bounds.paper import extensions
from pacregistry_bounds.paper.exhibit import Exhibit
from pacregistry_bounds.paper.setting import QUOTED_R, SETTING, TARGET
from pacregistry_bounds.terms import KL

# From just past the envelope's threshold, 0.0141, to twice the target.
_LEVELS = np.linspace(0.0142, 2 * TARGET, 80)
# The usual bound, and the one that comes nearest to the envelope.
_DRAWN = ("maurer", "catoni-2007")
# Orders of magnitude, which leave room below the envelope and above Maurer's bound.
_LOG10_RANGE = (-394, -389)


def distances() -> Exhibit:
    bounds = [bound for bound in extensions.catalogue() if bound.D == KL]
    table = pacregistry.compare(bounds, QUOTED_R, TARGET, **SETTING, envelope=True)
    masses = {row["bound"]: row["log10_q_bar"] for row in table}
    lowest = masses.pop("lower envelope")
    nearest = min(masses, key=masses.__getitem__)
    text = (
        "This result is derived here, and is not the paper's. The paper ends by asking how far a tighter "
        f"bound would loosen its requirement. At r = {QUOTED_R}, no KL bound that meets A1 and A2, and is "
        f"valid for every 0-1 loss, needs less prior mass than 10^{lowest:.2f}. Maurer's bound needs "
        f"10^{masses['maurer']:.2f}, and {nearest} at its best parameters 10^{masses[nearest]:.2f}. The "
        "reason is that among M independent predictors of one true risk, the best looks good by chance."
    )
    shown = table.view("bound,validity,threshold,log10 Q-bar,log10 ratio to envelope")
    return Exhibit("envelope", "The mass that every KL bound needs (derived here)", text, shown)


def curves() -> Exhibit:
    table = pacregistry.compare(_DRAWN, _LEVELS, TARGET, **SETTING, envelope=True)
    figure = panel_figure()
    ax = pacregistry.plot_comparison(table, figure.subplots())
    ax.set(yscale="linear", ylim=_LOG10_RANGE)
    text = (
        "The same against r, with the lower envelope that is derived here. No valid KL bound has its Q-bar "
        "in the hatched region. The envelope is not itself a bound."
    )
    return Exhibit("envelope_curves", "The room that is left (derived here)", text, table, figure)
