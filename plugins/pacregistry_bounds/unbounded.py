"""Bounds for an unbounded loss. They assume that its lower tail is sub-Gaussian or sub-gamma."""

from sympy import Rational, oo, symbols

from pacregistry import Bound, Parameter
from pacregistry.symbols import x
from pacregistry_bounds.terms import KL, PAPER, E

lam, u, variance, scale = symbols("lam u variance scale")

# A predictor's cumulant generating function at s is log E exp(s (its true risk - its loss)).
_GAUSSIAN = "every predictor's loss has cumulant at most s^2 variance/2 for all s > 0"
_GAMMA = "every predictor's loss has cumulant at most s^2 variance/(2 (1 - scale s)) for 0 < s < 1/scale"


def _variance(condition: str, bernoulli_value: str) -> Parameter:
    """By Hoeffding's lemma, a loss in [0, 1] satisfies either condition with variance 1/4, at any scale."""
    return Parameter(
        "variance",
        0,
        oo,
        kind="given",
        unit_loss_value=Rational(1, 4),
        bernoulli_value=bernoulli_value,
        condition=condition,
    )


_SCALE = Parameter(
    "scale",
    0,
    oo,
    kind="given",
    unit_loss_value=1,
    bernoulli_value=scale,
    condition="scale is the one in that limit on the cumulant",
)

BOUNDS = [
    Bound(
        "sub-gaussian",
        D=KL,
        b=x + E / lam + lam * variance / 2,
        parameters=[Parameter("lam", 0, oo), _variance(_GAUSSIAN, "scale^2/4")],
        max_loss=oo,
        reference=f"Alquier, Ridgway and Chopin 2016, Thm 4.1. {PAPER} "
        "The loss has cumulant at most lam^2 variance/2.",
    ),
    Bound(
        "sub-gamma",
        D=KL,
        b=x + E * scale / u + u * variance / (2 * scale * (1 - u)),
        # By Bernstein's inequality, a bounded loss satisfies this condition with its true variance.
        parameters=[Parameter("u", 0, 1), _variance(_GAMMA, "scale^2*p*(1 - p)"), _SCALE],
        max_loss=oo,
        reference="Derived from Alquier, Ridgway and Chopin 2016, Thm 4.1, at lam = u/scale; Germain, Bach, "
        "Lacoste and Lacoste-Julien 2016 give lam = 1. The loss has cumulant at most "
        "lam^2 variance/(2(1 - scale lam)).",
    ),
]
