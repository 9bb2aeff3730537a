import math

from pacregistry_one_sided import BOUND

from pacregistry.testing import ReferenceValue, parametrize_with_checks

# log I(100), by summing over k at 30 digits. Its supremum is at p = 0.1187.
LOG_MOMENT = 0.367703010867


def by_hand(x, d):
    """The larger root of (p - x)^2 = 2 p K."""
    K = (d + LOG_MOMENT + math.log(1 / 0.05)) / 100
    return x + K + math.sqrt(2 * x * K + K**2)


# The computed log I may be 1e-3 too high, so allow a relative error of 3e-4.
VALUES = [
    ReferenceValue(by_hand(x, d), x=x, d=d, n=100, delta=0.05, tolerance=3e-4) for x, d in [(0, 0), (0.1, 3)]
]


@parametrize_with_checks([BOUND], {BOUND.name: VALUES})
def test_conformance(check):
    check()
