"""Bounds that invert the binary kl. They differ only in the moment that they pay for."""

from typing import Any

import numpy as np
from sympy import log, oo, pi, sqrt

from pacregistry import Bound, TrustedFunction
from pacregistry.symbols import d, delta, klinv, n, x
from pacregistry_bounds.terms import KL, PAPER, SECOND_HAND, K


def _xi(m: Any) -> Any:
    """The sum over j <= m of m! / ((m - j)! m^j), which is e^m m^-m Gamma(m + 1, m)."""
    from scipy.special import gammaincc, gammaln

    small, large = np.minimum(m, 20.0), np.maximum(m, 20.0)
    # e^m m^-m m!, by Stirling's series where the logarithms would cancel.
    series = np.polyval([1 / 1188, -1 / 1680, 1 / 1260, -1 / 360, 1 / 12], (1 / large) ** 2) / large
    direct = np.exp(small - small * np.log(small) + gammaln(small + 1))
    ratio = np.where(m < 20, direct, np.sqrt(2 * np.pi * large) * np.exp(series))
    # Ramanujan's expansion takes over before m + 1 rounds to m.
    value = np.where(m < 1e7, ratio * gammaincc(m + 1, m), ratio / 2 + 2 / 3 - 4 / (135 * m))
    return np.maximum(value, 2.0)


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
]
