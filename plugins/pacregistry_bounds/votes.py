"""Bounds on the error of the weighted majority vote.

Second-order bounds apply a PAC-Bayes bound to pairs of voters. The posterior on pairs has twice the KL
divergence, and each pair is scored on at least n2 examples.
"""

import sympy
from sympy import Max, Min, Rational, Symbol, log, oo, sqrt

from pacregistry import Parameter, Statistic, VoteBound
from pacregistry.symbols import d, delta, klinv, n, x
from pacregistry_bounds.inverse_kl import xi
from pacregistry_bounds.terms import AUTHORS_CODE, PAPER

BOTH_WRONG = Statistic("e", "loss*other", meaning="the rate at which two voters are both wrong")
ONE_WRONG = Statistic("s", "abs(loss - other)", meaning="the rate at which exactly one of two is wrong")
e, s, n2, mu = BOTH_WRONG.symbol, ONE_WRONG.symbol, Symbol("n2"), Symbol("mu")
HALF = Rational(1, 2)
MASEGOSA = f"Masegosa, Lorenzen, Igel and Seldin 2020. {AUTHORS_CODE}"


def _klinv_lower(rate: sympy.Expr, c: sympy.Expr) -> sympy.Expr:
    """The smallest p with kl(rate, p) <= c."""
    return 1 - klinv(1 - rate, c)


def K1(share: sympy.Expr) -> sympy.Expr:
    """The complexity term for single voters, with this share of delta."""
    return (d + log(2 * sqrt(n) / share)) / n


def K2(share: sympy.Expr) -> sympy.Expr:
    """The complexity term for pairs of voters."""
    return (2 * d + log(2 * sqrt(n2) / share)) / n2


def _c_bound() -> sympy.Expr:
    gibbs = Min(HALF, klinv(x, (d + log(2 * xi(n) / delta)) / n), evaluate=False)
    disagreement = _klinv_lower(s, (2 * d + log(2 * xi(n2) / delta)) / n2)
    # The Max changes nothing for s <= 1/2, and only an out-of-bag estimate can be higher. There it keeps the
    # denominator positive, and can only raise the bound.
    return 1 - (1 - 2 * gibbs) ** 2 / Max(1 - 2 * disagreement, 1 / (2 * n2), evaluate=False)


def _chebyshev_cantelli() -> sympy.Expr:
    # One event bounds the Gibbs risk on both sides, and the sign of mu determines which side is needed.
    mu_gibbs = Max(mu, 0) * _klinv_lower(x, K1(delta / 2)) + Min(mu, 0) * klinv(x, K1(delta / 2))
    return (klinv(e, K2(delta / 2)) - 2 * mu_gibbs + mu**2) / (HALF - mu) ** 2


BOUNDS = [
    VoteBound("vote-first-order", b=2 * klinv(x, K1(delta)), reference=MASEGOSA),
    VoteBound("vote-tandem", b=4 * klinv(e, K2(delta)), statistics=[BOTH_WRONG], reference=MASEGOSA),
    VoteBound(
        "vote-disagreement",
        b=4 * klinv(x, K1(delta / 2)) - 2 * _klinv_lower(s, K2(delta / 2)),
        statistics=[ONE_WRONG],
        two_classes=True,
        reference=MASEGOSA,
    ),
    VoteBound(
        "vote-c",
        b=_c_bound(),
        statistics=[ONE_WRONG],
        two_classes=True,
        reference=f"Germain, Lacasse, Laviolette, Marchand and Roy 2015, PAC-Bound 1. {PAPER}",
    ),
    VoteBound(
        "vote-cctnd",
        b=_chebyshev_cantelli(),
        statistics=[BOTH_WRONG],
        parameters=[Parameter("mu", -oo, HALF, kind="uniform")],
        reference=f"Wu et al. 2021. {AUTHORS_CODE}",
    ),
]
