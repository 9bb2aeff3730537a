"""The theorems that are cited and not proved. `prove` derives the other bounds from them."""

from sympy import Rational, pi, sqrt

from pacregistry import Premise
from pacregistry.symbols import n
from pacregistry_bounds import catoni, citations, inverse_kl, other_divergences, unbounded
from pacregistry_bounds.inverse_kl import xi

_BOUNDS = {b.name: b for family in (catoni, inverse_kl, other_divergences, unbounded) for b in family.BOUNDS}

# `citations` justifies both. The first is exact at n = 1.
_XI_UPPER_BOUNDS = ((xi(n), 2 * sqrt(n)), (xi(n), sqrt(pi * n / 2) + Rational(4, 5)))

PREMISES = [
    Premise(_BOUNDS["germain"], exponential=True, ceilings=_XI_UPPER_BOUNDS, latex=citations.GERMAIN),
    Premise(_BOUNDS["catoni-2007"], exponential=True, latex=citations.CATONI_2007),
    Premise(_BOUNDS["sub-gaussian"], exponential=True, latex=citations.SUB_GAUSSIAN),
    Premise(_BOUNDS["sub-gamma"], exponential=True, latex=citations.SUB_GAMMA),
    Premise(_BOUNDS["alquier-guedj"], latex=citations.ALQUIER_GUEDJ),
    Premise(_BOUNDS["renyi"], latex=citations.RENYI),
    Premise(_BOUNDS["total-variation"], latex=citations.TOTAL_VARIATION),
    Premise(_BOUNDS["zcp"], latex=citations.ZCP),
    Premise(_BOUNDS["tempered-kl"], exponential=True, latex=citations.TEMPERED_KL),
    Premise(_BOUNDS["shifted-renyi"], latex=citations.SHIFTED_RENYI),
    Premise(_BOUNDS["tempered-sub-gaussian"], exponential=True, latex=citations.TEMPERED_SUB_GAUSSIAN),
    Premise(_BOUNDS["second-moment"], exponential=True, latex=citations.SECOND_MOMENT),
    Premise(_BOUNDS["finite-variance"], latex=citations.FINITE_VARIANCE),
]
