"""Open parameters in certificates and plans: ranges that depend on n, and local minima."""

import math

import numpy as np
import pytest

from pacregistry import Bound, Parameter, certify, max_divergence, max_risk, parameter_grid, sample_size
from support import KL, refused

COST = 5 + math.log(20)
CATONI = "x + lam/(8*n) + (d + log(1/delta))/lam"
GROWING = Bound("growing", D=KL, b=CATONI, parameters=[Parameter("lam", 0, "2*n")])
KNOWN = {"delta": 0.05, "assume": True}


def test_each_row_gets_a_value_inside_its_own_range():
    sizes = np.array([10, 950, 1000, 1100])
    found = certify(GROWING, 0.1, kl=[[5], [1e5]], n=sizes, **KNOWN)
    lam, each = found.parameters["lam"], found.ledger[0].each
    assert np.all(lam < 2 * sizes)
    assert np.all(lam[1] > 1.9 * sizes)
    assert found.value == pytest.approx(0.1 + lam / (8 * sizes) + ([[5], [1e5]] - np.log(each)) / lam)
    grid = [bound.settings["lam"] for bound in parameter_grid(GROWING, n=950, delta=0.05)]
    assert (lam[0, 1] in grid, each[0, 1]) == (True, 0.05 / len(grid))


def test_a_uniform_parameter_stops_at_its_end():
    bound = Bound("b", D=KL, b=CATONI, parameters=[Parameter("lam", 0, "sqrt(n)", kind="uniform")])
    sizes = np.array([100, 10**4])
    found = certify(bound, 0.1, kl=5, n=sizes, **KNOWN).value
    assert found == pytest.approx(0.1 + (1 / 8 + COST) / np.sqrt(sizes), rel=1e-10)


def test_a_set_value_must_lie_in_the_range():
    with refused("lam = 100", "at n = 10"):
        certify(GROWING.set(lam=100), 0.1, kl=5, n=[1000, 10], **KNOWN)
    with refused("lam = 100", "at n = 10"):
        max_risk(GROWING.set(lam=100), 0.9, kl=5, n=10, **KNOWN)
    assert sample_size(GROWING.set(lam=100), 0.1, 5, kl=5, **KNOWN).n == 51


def test_plans_keep_to_the_range():
    assert sample_size(GROWING, 0.1, 0.2, kl=5, **KNOWN).n == math.ceil(COST / 2 / 0.1**2)
    # Unconstrained, lam would be 3.2 n. At 2 n the gap is 1/4 + cost/2n.
    assert max_divergence(GROWING, 0.1, 0.9, n=1000, **KNOWN).value == pytest.approx(1100 - math.log(20))


def test_a_typed_range(cli):
    line = f"plan --target 0.9 --risk 0.1 -n 1000 --delta 0.05 --D '{KL}' --b '{CATONI}' --assume"
    assert "1097 (KL)" in cli(f"{line} --parameter 'lam in (0, min(2*n, 10^6)]'").out


def test_a_minimum_under_a_cap():
    b = "min(1, x + lam*(d + log(1/delta)) + 1/(8*n*lam))"
    bound = Bound("capped", D=KL, b=b, parameters=[Parameter("lam", 0, "oo", kind="uniform")])
    cost = 12500 + math.log(20)
    assert certify(bound, 0, kl=12500, n=10**4, **KNOWN).value == pytest.approx(math.sqrt(cost / 2e4))
    assert sample_size(bound, 0, 0.8, kl=12500, **KNOWN).n == math.ceil(cost / 2 / 0.8**2)
    assert max_divergence(bound, 0, 0.8, n=10**4, **KNOWN).value == pytest.approx(12800 - math.log(20))


def test_a_narrow_minimum_far_from_a_wide_one():
    b = "x + d/n + min(1/2 + (lam - 1)^2, 1/10 + 10^4*abs(lam - 7))"
    bound = Bound("narrow", D=KL, b=b, parameters=[Parameter("lam", 0, 10, kind="uniform")])
    found = certify(bound, 0.1, kl=5, n=1000, **KNOWN)
    assert (found.value, found.parameters["lam"]) == pytest.approx((0.205, 7), rel=1e-6)
    assert max_risk(bound, 0.3, kl=5, n=1000, **KNOWN).value == pytest.approx(0.195, rel=1e-6)


def test_each_run_gets_the_grid_of_its_own_delta_and_choices():
    deltas, choices = np.array([[0.05], [1e-9]]), np.array([1, 10**6, 1])
    found = certify(GROWING, 0.1, kl=5, n=1000, delta=deltas, choices=choices, assume=True)
    for row, column in np.ndindex(2, 3):
        delta = deltas[row, 0] / choices[column]
        grid = np.array([bound.settings["lam"] for bound in parameter_grid(GROWING, n=1000, delta=delta)])
        expected = min(0.1 + grid / 8000 + (5 + math.log(len(grid) / delta)) / grid)
        assert found.value[row, column] == pytest.approx(expected, rel=1e-12)
        assert found.ledger[0].each[row, column] == pytest.approx(delta / len(grid), rel=1e-15, abs=0)
