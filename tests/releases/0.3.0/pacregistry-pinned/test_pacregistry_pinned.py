from pacregistry.testing import ReferenceValue, parametrize_with_checks
from pacregistry_pinned import BOUND

# Take values from your paper, or work them out without this code. This one is
# 0.1 + sqrt((3 + log(2 sqrt(1000)/0.05))/2000).
VALUES = [ReferenceValue(0.17121361, x=0.1, d=3, n=1000, delta=0.05)]


@parametrize_with_checks([BOUND], {BOUND.name: VALUES})
def test_conformance(check):
    check()
