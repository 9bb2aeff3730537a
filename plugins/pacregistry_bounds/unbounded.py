"""Bounds for an unbounded loss. They assume that its lower tail is sub-Gaussian or sub-gamma."""

from sympy import oo, symbols

from pacregistry import Bound, Parameter
from pacregistry.symbols import x
from pacregistry_bounds.terms import KL, PAPER, E

lam, u, variance, scale = symbols("lam u variance scale")

_SUB_GAUSSIAN = Parameter("variance", 0, oo, kind="given", means="sub-gaussian")

BOUNDS = [
    Bound(
        "sub-gaussian",
        D=KL,
        b=x + E / lam + lam * variance / 2,
        parameters=[Parameter("lam", 0, oo), _SUB_GAUSSIAN],
        max_loss=oo,
        reference=f"Alquier, Ridgway and Chopin 2016, Thm 4.1. {PAPER} "
        "The loss has cumulant at most lam^2 variance/2.",
    ),
    Bound(
        "sub-gamma",
        D=KL,
        b=x + E * scale / u + u * variance / (2 * scale * (1 - u)),
        parameters=[
            Parameter("u", 0, 1),
            Parameter("variance", 0, oo, kind="given", means="sub-gamma-variance"),
            Parameter("scale", 0, oo, kind="given", means="sub-gamma-scale"),
        ],
        max_loss=oo,
        reference="Derived from Alquier, Ridgway and Chopin 2016, Thm 4.1, at lam = u/scale; Germain, Bach, "
        "Lacoste and Lacoste-Julien 2016 give lam = 1. The loss has cumulant at most "
        "lam^2 variance/(2(1 - scale lam)).",
    ),
]
