from pacregistry_hellinger import BOUND

from pacregistry.testing import ReferenceValue, parametrize_with_checks

VALUES = [
    # At d = 0 it is the kl test bound. At x = 0 that is 1 - delta^(1/n).
    ReferenceValue(0.12480819, x=0.1, d=0, n=1000, delta=0.05),
    ReferenceValue(1 - 0.05**0.001, x=0, d=0, n=1000, delta=0.05),
    # At d = 0.4 the shift is 0.6, and x + 0.6 is over 1. At d = 2, the top of its range, it is 1.
    ReferenceValue(1.6, x=0.5, d=0.4, n=1000, delta=0.05),
    ReferenceValue(2, x=0.1, d=2, n=1000, delta=0.05),
]


@parametrize_with_checks([BOUND], {BOUND.name: VALUES})
def test_conformance(check):
    check()
