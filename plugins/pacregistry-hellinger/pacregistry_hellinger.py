"""A PAC-Bayes bound in the squared Hellinger distance."""

from sympy import Min, log, sqrt

from pacregistry import Bound, hookimpl
from pacregistry.symbols import d, delta, klinv, n, t, x

# Le Cam's inequality: total variation is at most sqrt(d (1 - d/4)).
shift = sqrt(d * (1 - d / 4))

BOUND = Bound(
    "hellinger",
    D=(sqrt(t) - 1) ** 2,
    b=shift + klinv(Min(1, x + shift), log(1 / delta) / n),
    reference="Derived from total-variation, by Le Cam's inequality.",
)


@hookimpl
def pacregistry_bounds() -> list[Bound]:
    return [BOUND]
