"""The exact held-out bound, against the binomial sum in 60 digits."""

import mpmath
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from pacregistry import holdout_bound
from support import times


@mpmath.workdps(60)
def chance_of_at_most(errors, n, p):
    p = mpmath.mpf(p)
    total = term = mpmath.exp(n * mpmath.log1p(-p))
    for k in range(errors):
        term *= (n - k) * p / ((k + 1) * (1 - p))
        total += term
    return total


@times(6)
@given(
    st.integers(0, 400),
    st.integers(0, 15).flatmap(lambda digits: st.integers(1, 10**digits)),
    st.floats(1e-6, 0.5) | st.floats(-300, -6).map(lambda power: 10**power),
)
# scipy's quantile is low at these two.
@example(1, 10**9 - 1, 0.05)
# An earlier method gave NaN here.
@example(0, 71518328, 6.91687587171102e-306)
@example(35, 2 * 10**9 - 35, 0.3)
def test_never_low_and_barely_high(errors, right, delta):
    n = errors + right
    upper = holdout_bound(errors / n, n=n, delta=delta, method="binomial")
    assert upper == 1 or chance_of_at_most(errors, n, upper) <= delta
    assert chance_of_at_most(errors, n, upper * (1 - 1e-11)) > delta


def test_a_loss_at_the_two_ends_of_its_range():
    upper = holdout_bound(-0.8, n=1000, delta=0.05, method="binomial", loss_range=(-1, 1))
    assert float(chance_of_at_most(100, 1000, (upper + 1) / 2)) == pytest.approx(0.05, rel=1e-9)


def test_counts_too_large_to_recover_exactly_from_a_risk():
    n = 10**15
    risks = [errors / n for errors in range(123456789012345, 123456789012395)]
    # The normal approximation, whose error is of the order of 1/n.
    expected = [risk + 1.6448536269514722 * (risk * (1 - risk) / n) ** 0.5 for risk in risks]
    assert holdout_bound(risks, n=n, delta=0.05, method="binomial") == pytest.approx(expected, rel=1e-11)
