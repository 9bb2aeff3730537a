"""Bounds for an unbounded loss. Each assumes a condition on its lower tail, or on one of its moments."""

from sympy import oo, sqrt, symbols

from pacregistry import Bound, Parameter
from pacregistry.symbols import d, delta, n, t, x
from pacregistry_bounds.terms import KL, PAPER, SECOND_HAND, E, tempered

lam, u, variance, scale, m2, v = symbols("lam u variance scale m2 v")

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
    Bound(
        "tempered-sub-gaussian",
        D=KL,
        b=x + sqrt(2 * variance * tempered),
        parameters=[Parameter("s", 0, 1), _SUB_GAUSSIAN],
        max_loss=oo,
        reference="Derived as tempered-kl is, with H = n max(true risk - empirical risk, 0)^2/(2 variance).",
    ),
    Bound(
        "second-moment",
        D=KL,
        b=x + E / lam + lam * m2 / 2,
        parameters=[Parameter("lam", 0, oo), Parameter("m2", 0, oo, kind="given", means="second-moment")],
        max_loss=oo,
        reference="Derived: exp(-u) <= 1 - u + u^2/2 for u >= 0, so the lower tail of a non-negative loss is "
        "sub-Gaussian, with its second moment for the variance.",
    ),
    Bound(
        "finite-variance",
        D=t**2,
        b=x + sqrt(v * d / (n * delta)),
        parameters=[Parameter("v", 0, oo, kind="given", means="variance")],
        max_loss=oo,
        reference="Alquier and Guedj 2018, by the inequalities of Cauchy and Schwarz and of Markov. "
        f"{SECOND_HAND}",
    ),
]
