"""KL bounds in closed form, with a square root of the complexity term."""

from sympy import Min, log, sqrt

from pacregistry import Bound
from pacregistry.symbols import d, delta, n, x
from pacregistry_bounds.terms import KL, PAPER, SECOND_HAND, K

h = K * (1 - x) / 2

BOUNDS = [
    Bound(
        "mcallester",
        D=KL,
        b=x + sqrt((d + log(n / delta)) / (2 * (n - 1))),
        min_n=2,
        reference="McAllester, as in Shalev-Shwartz and Ben-David 2014. Checked against Foong 2020, eq. (5).",
        tags=["main"],
    ),
    Bound(
        "mcallester-1999",
        D=KL,
        b=x + sqrt((d + log(1 / delta) + 5 * log(n) / 2 + 8) / (2 * n - 1)),
        reference=f"McAllester 1999, Thm 1. {SECOND_HAND}",
    ),
    Bound(
        "pinsker",
        D=KL,
        b=x + sqrt(K / 2),
        reference='Begin, Germain, Laviolette and Roy 2016, Cor. 6; the "classic" objective of Perez-Ortiz, '
        f"Rivasplata, Shawe-Taylor and Szepesvari 2021. {PAPER}",
    ),
    Bound(
        "quadratic",
        D=KL,
        b=(sqrt(x + K / 2) + sqrt(K / 2)) ** 2,
        reference=f"Perez-Ortiz, Rivasplata, Shawe-Taylor and Szepesvari 2021, eq. (8). {PAPER}",
    ),
    Bound(
        "tolstikhin-seldin",
        D=KL,
        b=x + sqrt(2 * x * K) + 2 * K,
        reference=f"Tolstikhin and Seldin 2013, eq. (3). {SECOND_HAND}",
    ),
    Bound(
        "mixed-rate",
        D=KL,
        b=x + sqrt(2 * x * K) + K,
        reference=f"Rodriguez-Galvez, Thobaben and Skoglund 2024, Thm 9. {PAPER}",
    ),
    # From kl(x, p) >= (p - x)^2 / (2 p (1 - x)). Without the cap at 1, b would decrease in x near x = 1.
    Bound(
        "garcia-perez",
        D=KL,
        b=Min(1, (sqrt(x + h) + sqrt(h)) ** 2, evaluate=False),
        reference="Garcia-Perez, Parrado-Hernandez and Shawe-Taylor 2025. Checked against the authors' code.",
    ),
]
