"""KL bounds of Catoni's type, which have a temperature parameter."""

from sympy import Rational, Symbol, exp, log, oo

from pacregistry import Bound, Parameter
from pacregistry.symbols import d, delta, n, x
from pacregistry_bounds.terms import KL, PAPER, SECOND_HAND, E, K

lam, C = Symbol("lam"), Symbol("C")

BOUNDS = [
    Bound(
        "catoni",
        D=KL,
        b=x + lam * (d + log(1 / delta)) + 1 / (8 * n * lam),
        parameters=[Parameter("lam", 0, oo)],
        reference="Catoni 2004. Checked against Picard-Weibel, Clerico, Moscoviz and Guedj 2025, eq. (2).",
        tags=["main"],
    ),
    Bound(
        "catoni-2007",
        D=KL,
        b=(1 - exp(-C * x - E)) / (1 - exp(-C)),
        parameters=[Parameter("C", 0, oo)],
        reference=f"Catoni 2007, Thm 1.2.6. {SECOND_HAND}",
    ),
    Bound(
        "strong-catoni",
        D=KL,
        b=(1 - exp(-C * x - K)) / (1 - exp(-C)),
        parameters=[Parameter("C", 0, oo, kind="uniform")],
        reference=f"Rodriguez-Galvez, Thobaben and Skoglund 2024, Thm 6. {PAPER}",
    ),
    Bound(
        "mcallester-2013",
        D=KL,
        b=(x + lam * E) / (1 - 1 / (2 * lam)),
        parameters=[Parameter("lam", Rational(1, 2), oo)],
        reference="McAllester 2013. Derived from catoni-2007.",
    ),
    Bound(
        "thiemann",
        D=KL,
        b=x / (1 - lam / 2) + K / (lam * (1 - lam / 2)),
        parameters=[Parameter("lam", 0, 2, kind="uniform")],
        reference=f"Thiemann, Igel, Wintenberger and Seldin 2017, Thm 3. {PAPER}",
    ),
]
