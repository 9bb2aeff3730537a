"""KL bounds that invert the binary kl. They differ only in their bound on its exponential moment."""

import math

import numpy as np
from sympy import log, oo, pi, sqrt

from pacregistry import Bound, Parameter, TrustedFunction
from pacregistry.hints import Floats
from pacregistry.symbols import d, delta, klinv, n, x
from pacregistry_bounds.terms import KL, PAPER, SECOND_HAND, K, tempered

# Stirling's series for m log(e^m m^-m m!/sqrt(2 pi m)), in 1/m^2. From 20 on it is accurate to rounding.
_STIRLING, _STIRLING_FROM = (1 / 1188, -1 / 1680, 1 / 1260, -1 / 360, 1 / 12), 20.0
# Ramanujan's series for his theta(m), in 1/m. From 100 on it is accurate to rounding.
_THETA = (334144 / 492567075, 8992 / 12629925, -16 / 8505, -8 / 2835, 4 / 135, 1 / 3)
_THETA_FROM = 100.0
# For smaller m, the series for the lower incomplete gamma function has terms below 1e-20 after this many.
_TERMS = 120


def _xi(m: Floats) -> Floats:
    """The sum over j <= m of m! / ((m - j)! m^j), which is e^m m^-m Gamma(m + 1, m).

    scipy.special is avoided: every command evaluates xi, and the import would be a tenth of its run time.
    """
    m, inverse = np.unique(m, return_inverse=True)
    # m! scaled by (e/m)^m, by Stirling's series where the logarithms would cancel.
    factorial = np.sqrt(2 * np.pi * m) * np.exp(np.polyval(_STIRLING, (1 / m) ** 2) / m)
    factorial[m < _STIRLING_FROM] = [math.exp(k) * k**-k * math.gamma(k + 1) for k in m[m < _STIRLING_FROM]]
    value = factorial / 2 + 1 - np.polyval(_THETA, 1 / m)
    small = m < _THETA_FROM
    k = m[small, None]
    value[small] = factorial[small] - np.cumprod(k / (k + np.arange(1, _TERMS)), axis=1).sum(axis=1)
    return np.asarray(np.maximum(value, 2.0)[inverse])


xi = TrustedFunction("xi", _xi, domain=(1, oo), range=(2, oo), monotone="increasing")

BOUNDS = [
    Bound(
        "maurer",
        D=KL,
        b=klinv(x, K),
        reference=f"Maurer 2004, Thm 5, for n >= 8; all n by Germain et al. 2015, Lemma 19. {SECOND_HAND}",
        tags=["main"],
    ),
    Bound(
        "seeger",
        D=KL,
        b=klinv(x, (d + log((n + 1) / delta)) / n),
        reference=f"Langford and Seeger; Langford 2005, Thm 5.1. {PAPER}",
    ),
    Bound(
        "germain",
        D=KL,
        b=klinv(x, (d + log(xi(n) / delta)) / n),
        reference=f"Germain, Lacasse, Laviolette, Marchand and Roy 2015, Thm 20. {PAPER} "
        "xi(n) is the sum over j <= n of n!/((n-j)! n^j).",
    ),
    Bound(
        "betting",
        D=KL,
        b=klinv(x, (d + log(sqrt(pi * (n + 1)) / delta)) / n),
        reference="Jang, Jun, Kuzborskij and Orabona 2023, as relaxed in Rodriguez-Galvez, Thobaben and "
        f"Skoglund 2024, Remark 17. It holds for all n at once. {SECOND_HAND}",
    ),
    Bound(
        "tempered-kl",
        D=KL,
        b=klinv(x, tempered),
        parameters=[Parameter("s", 0, 1)],
        reference="Derived: let H be n kl where the true risk is above the empirical one, and 0 elsewhere. "
        "Chernoff's bound gives P(H > u) <= exp(-u), so E exp(s H) <= 1/(1 - s). It has no log n.",
    ),
]
