"""Bounds in divergences other than KL."""

from sympy import Abs, Min, Symbol, exp, gamma, log, oo, sqrt

from pacregistry import Bound, Parameter
from pacregistry.symbols import d, delta, klinv, n, t, x
from pacregistry_bounds.terms import PAPER

alpha, tau = Symbol("alpha"), Symbol("tau")
# The Hoelder conjugate of alpha.
s = alpha / (alpha - 1)
# The constant in the ZCP divergence.
c = 2 * sqrt(2 * n) / delta

BOUNDS = [
    Bound(
        "renyi",
        D=t**alpha,
        b=klinv(x, d ** (1 / alpha) * (gamma(s + 1) / delta) ** (1 / s) / n),
        parameters=[Parameter("alpha", 1, oo)],
        reference=f"Begin, Germain, Laviolette and Roy 2016, Thm 9, with the kl comparator. {PAPER} "
        "The moment is derived, for the one-sided kl, which is 0 where the empirical risk is above the true "
        "risk. Chernoff's bound gives P(n kl > u) <= exp(-u) for it, so the s-th moment of n kl is at most "
        "Gamma(s+1), for s = alpha/(alpha-1). That costs about 2% against the paper's numerical one.",
        tags=["main"],
    ),
    Bound(
        "chi-square",
        D=t**2,
        b=x + sqrt(d / (4 * n * delta)),
        reference=f"Begin, Germain, Laviolette and Roy 2016, Cor. 10. {PAPER}",
    ),
    Bound(
        "alquier-guedj",
        D=t**alpha,
        b=x + d ** (1 / alpha) * delta ** (-1 / s) / (2 * sqrt(n)),
        parameters=[Parameter("alpha", 2, oo, closed="left")],
        reference="Alquier and Guedj 2018, with variance 1/4. Checked in the preprint, Thm 1 and Prop. 4.",
    ),
    Bound(
        "zcp",
        D=Abs(t - 1) * sqrt(log(1 + c**2 * (t - 1) ** 2)),
        b=x + (sqrt(2) * d + 2 + 2 * sqrt(log(4 * sqrt(n) / delta))) / sqrt(n),
        reference=f"Kuzborskij, Jun, Wu, Jang and Orabona 2024, Thm 8, restated at 1 - delta. {PAPER}",
    ),
    Bound(
        "total-variation",
        D=Abs(t - 1) / 2,
        b=d + klinv(Min(1, x + d, evaluate=False), log(1 / delta) / n),
        reference="Derived: the mean of a function into [0, 1] moves by at most d between prior and "
        "posterior, and the kl test bound applies to the prior.",
    ),
    Bound(
        "shifted-renyi",
        D=t**alpha,
        b=klinv(x, (tau + d ** (1 / alpha) * (gamma(s + 1) * exp(-tau) / delta) ** (1 / s)) / n),
        parameters=[Parameter("alpha", 1, oo), Parameter("tau", 0, oo, closed="left")],
        reference="Derived: Hoelder's inequality for max(H - tau, 0), where H is n times the one-sided kl of "
        "renyi. Its s-th moment is at most Gamma(s+1) exp(-tau), for s = alpha/(alpha-1). renyi is tau = 0.",
    ),
]
