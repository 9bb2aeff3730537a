"""pandas, polars and pyarrow tables give the same numbers, and the same errors."""

import math

import numpy as np
import pandas
import polars
import pyarrow
import pytest

from losses_votes import exact
from pacregistry import RiskPrior, certify_losses, certify_table, certify_vote
from support import refused

pytestmark = pytest.mark.parametrize("table", [pandas.DataFrame, polars.DataFrame, pyarrow.table])
LOSSES = {f"x{i}": [float(i < 10), float(i < 30)] for i in range(100)}
USES = [
    lambda frame: certify_losses("maurer", frame, delta=0.05),
    lambda frame: certify_vote("vote-first-order", frame, np.zeros(frame.shape[1]), delta=0.05),
    RiskPrior.from_losses,
]


def maurer(risk, kl, n):
    return pytest.approx(float(exact.klinv(risk, (kl + math.log(2 * math.sqrt(n) / 0.05)) / n)), rel=1e-9)


def test_runs(table):
    runs = {"run": ["a", "b", "c"], "error": ["4.2%", None, "1%"], "kl": [310, 5, 20], "n": [20000, 9, 500]}
    with refused("column 'error'", "skip_incomplete=True"):
        certify_table(table(runs), delta=0.05)
    rows = certify_table(table(runs), "maurer", delta=0.05, skip_incomplete=True)
    assert [(row["run"], row["maurer"]) for row in rows] == [
        ("a", maurer(0.042, 310, 20000)),
        ("c", maurer(0.01, 20, 500)),
    ]
    with refused("'n_prior' may be"):
        certify_table(table(runs | {"n_prior": [5, 5, 5]}), delta=0.05, skip_incomplete=True)


def test_settings_in_a_struct_are_not_ignored(table):
    with refused("choices", "ignore_column="):
        certify_table(table({"risk": [0.1], "kl": [9], "n": [99], "sweep": [{"choices": 5}]}), delta=0.05)


def test_a_plain_matrix(table):
    assert certify_losses("maurer", table(LOSSES), delta=0.05).value == maurer(0.2, 0, 100)


@pytest.mark.parametrize("use", USES)
def test_a_column_of_weights_is_not_an_example(table, use):
    with refused("'weight' in", "numpy.asarray("):
        use(table(LOSSES | {"weight": [0.0, 1.0]}))


@pytest.mark.parametrize("use", USES)
def test_a_matrix_the_wrong_way_round(table, use):
    with refused("Transpose"):
        use(table({f"model_{i}": [0.0, 1.0, 1.0] for i in range(2)}))


def test_a_mask_with_its_columns_in_another_order(table):
    mask = {name: [True, name != "x50"] for name in reversed(LOSSES)}
    with refused("mask has the column 'x99' where predictions has 'x0'"):
        certify_vote(
            "vote-first-order", table(LOSSES), np.zeros(100), mask=polars.DataFrame(mask), delta=0.05
        )
