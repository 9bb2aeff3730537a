"""The pinned bound."""

from sympy import log, sqrt

from pacregistry import Bound, hookimpl
from pacregistry.symbols import d, delta, n, t, x

# Replace D, b and the reference. As written, this is Maurer's bound relaxed by Pinsker's inequality.
BOUND = Bound(
    "pinned",
    D=t * log(t),
    b=x + sqrt((d + log(2 * sqrt(n) / delta)) / (2 * n)),
    reference="Maurer 2004, with Pinsker's inequality.",
)


@hookimpl
def pacregistry_bounds() -> list[Bound]:
    return [BOUND]
