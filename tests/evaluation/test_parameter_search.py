"""The searches over open parameters, against closed forms."""

import math

import numpy as np
import pytest

from pacregistry import Bound, Parameter, dominates
from pacregistry.evaluation.parameters.search import coordinate_descent
from support import KL


def test_coordinate_descent_avoids_values_that_are_not_real():
    parameters = [Parameter("u", "-oo", "oo"), Parameter("v", 0, "n")]

    def f(s):
        return s["u"] - 2 * np.sqrt(s["u"] * s["c"]) + s["v"] + s["c"] / s["v"]

    c = np.array([0.25, 4.0, 400.0])
    best = coordinate_descent(f, parameters, {"c": c, "n": np.float64(10)})
    assert best["u"] == pytest.approx(c, rel=1e-5)
    assert best["v"] == pytest.approx([0.5, 2, 10], rel=1e-5)


def test_a_witness_gives_a_parameter_in_its_declared_range():
    lam = Parameter("lam", 0, "2*n", kind="uniform")
    tuned = Bound("tuned", D=KL, b="x + (d + 1)/lam + lam/(8*n)", parameters=[lam])
    witness = dominates("pinsker", tuned).witness
    assert witness.parameters["lam"] == pytest.approx(math.sqrt(8 * witness.n * (witness.d + 1)), rel=1e-4)
    assert witness.looser == pytest.approx(witness.x + math.sqrt((witness.d + 1) / (2 * witness.n)))
