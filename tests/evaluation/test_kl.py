import math

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import oracle
from pacregistry import kl_inverse
from pacregistry.testing.strategies import log_uniform
from support import refused, rows, times

xs = log_uniform(1e-300, 1) | log_uniform(1e-16, 1).map(lambda y: 1 - y) | st.floats(1e-3, 1) | st.just(0.0)
cs = log_uniform(1e-40, 1e4) | log_uniform(1e-6, 30) | st.just(0.0)


def test_reference_rows():
    for row in rows("kl_inverse.csv"):
        for found in (kl_inverse(row["x"], row["c"]), kl_inverse([row["x"]], row["c"])[0]):
            assert row["upper"] <= found <= row["upper"] * (1 + 1e-13), row


@times(60)
@given(xs, cs)
def test_upper_is_just_above_the_oracle(x, c):
    true = oracle.klinv(x, c)
    for found in (kl_inverse(x, c), kl_inverse(np.array([x]), c)[0]):
        assert true <= found <= true * (1 + 1e-13)


@times(30)
@given(xs.filter(lambda x: x > 1e-30), cs)
@example(3e-17, 1e-17)
@oracle.precise
def test_lower_is_just_below_the_oracle(x, c):
    true = 1 - oracle.klinv(1 - oracle.arb(x), c)
    found = kl_inverse(x, c, side="lower")
    if true > 1e-30:
        assert true * (1 - 1e-12) <= found <= true
    else:
        assert 0 <= found <= 1e-30


def test_closed_forms_at_the_edges():
    assert kl_inverse(0.3, math.inf) == 1
    assert kl_inverse(0.3, math.inf, side="lower") == 0
    assert kl_inverse(0, 1e-305) == pytest.approx(1e-305, rel=1e-13, abs=0)
    assert kl_inverse(1, 2, side="lower") == pytest.approx(math.exp(-2), rel=1e-13)


def test_broadcasts_across_blocks():
    x, c = np.linspace(0, 1, 300)[:, None], np.geomspace(1e-6, 1, 70)
    assert kl_inverse(x, c)[150, 69] == pytest.approx(kl_inverse(float(x[150, 0]), 1.0), rel=1e-14)
    assert type(kl_inverse(0, 1)) is float
    assert kl_inverse([], 1).shape == (0,)


@pytest.mark.parametrize(
    ("x", "c", "words"),
    [
        (math.nan, 1, "x = nan"),
        ([0.1, 1.5], 1, "x[1] = 1.5"),
        (0.1, -1, "c = -1"),
        ("a", 1, "must be a number"),
        ([0, 0], [1, 1, 1], "broadcast"),
    ],
)
def test_bad_input(x, c, words):
    with refused(words):
        kl_inverse(x, c)
