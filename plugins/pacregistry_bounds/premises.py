"""The theorems that are cited and not proved. `prove` derives the other bounds from them."""

from sympy import Rational, pi, sqrt

from pacregistry import Premise
from pacregistry.symbols import n
from pacregistry_bounds import catoni, inverse_kl, other_divergences, unbounded
from pacregistry_bounds.inverse_kl import xi

_BOUNDS = {b.name: b for family in (catoni, inverse_kl, other_divergences, unbounded) for b in family.BOUNDS}

# Two upper bounds on xi(n). The first is Lemma 19 of Germain et al. 2015, and is exact at n = 1. For the
# second, xi(n) is 1 plus Ramanujan's Q(n), and xi(n) - sqrt(pi n/2) falls from 0.747 at n = 1 towards 2/3.
_XI_UPPER_BOUNDS = ((xi(n), 2 * sqrt(n)), (xi(n), sqrt(pi * n / 2) + Rational(4, 5)))

PREMISES = [
    Premise(_BOUNDS["germain"], exponential=True, ceilings=_XI_UPPER_BOUNDS),
    Premise(_BOUNDS["catoni-2007"], exponential=True),
    Premise(_BOUNDS["sub-gaussian"], exponential=True),
    Premise(_BOUNDS["sub-gamma"], exponential=True),
    Premise(_BOUNDS["alquier-guedj"]),
    Premise(_BOUNDS["renyi"]),
    Premise(_BOUNDS["total-variation"]),
    Premise(_BOUNDS["zcp"]),
]
