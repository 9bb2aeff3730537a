import itertools
import math

import numpy as np
import pytest
from scipy.stats import binom

import pacregistry
from pacregistry import coverage
from support import refused


def test_foongs_example():
    result = coverage("mcallester", [0.5], n=100, delta=0.05)
    assert result.failure_rate == pytest.approx(sum(math.comb(100, k) for k in range(31)) / 2**100)
    assert [rate.failure for rate in result.by_risk] == [1] * 31 + [0] * 70


@pytest.mark.parametrize("beta", [None, 6.0])
def test_coverage_against_enumeration_and_simulation(beta):
    risks, prior, n = np.array([0.45, 0.6, 0.5]), np.array([0.5, 0.2, 0.3]), 6
    chosen, failed = np.zeros(3), np.zeros(3)
    for errors in map(np.array, itertools.product(range(n + 1), repeat=3)):
        weights = np.eye(3)[errors.argmin()] if beta is None else prior * np.exp(-beta * errors / n)
        weights /= weights.sum()
        kl = sum(w * math.log(w / p) for w, p in zip(weights, prior, strict=True) if w)
        value = weights @ errors / n + 0.2 * (kl - math.log(0.9)) + 1 / (8 * n * 0.2)
        chance = binom.pmf(errors, n, risks).prod() * weights
        chosen, failed = chosen + chance, failed + chance * (value < weights @ risks)
    problem = {"n": n, "delta": 0.9, "posterior": "gibbs" if beta else "best", "beta": beta}
    exact, simulated = (coverage("catoni:lam=0.2", risks, prior, trials=m, **problem) for m in (None, 20_000))
    assert 0.01 < exact.failure_rate == pytest.approx(failed.sum())
    assert [rate.failure for rate in exact.by_predictor] == pytest.approx(failed / chosen)
    assert simulated.overall.low < failed.sum() < simulated.overall.high
    assert "95% interval" in repr(pacregistry.coverage_table(simulated))


def test_too_many_trials_are_refused(cli):
    line = "coverage maurer --risks 0.5 -n 100 --delta 0.05 --trials 1000000000000"
    assert "at most 100,000,000" in cli(line, 2).err
    with refused("trials", "1,000 predictor", "at most 10,000,000"):
        coverage("maurer", np.full(1000, 0.5), n=100, delta=0.05, trials=10**8)


def test_a_long_table_is_pooled_for_people_and_whole_in_the_rows():
    result = coverage("pinsker", np.linspace(0.5, 0.5001, 200), n=20_000_000, delta=0.05, trials=3000)
    table = pacregistry.coverage_table(result)
    assert len(table) == 1 + len(result.by_risk) + len(result.by_predictor) > 1000
    assert len(table.cells) <= 61
    lines = [[cell.text for cell in line] for line in table.cells if line[0].text.startswith("observed")]
    assert sum(float(line[1]) for line in lines) == pytest.approx(1, abs=1e-3)
    # With no failure among m samples, the Clopper-Pearson upper bound is 1 - 0.025^(1/m).
    seen = round(float(lines[0][1]) * 3000)
    assert float(lines[0][3].removeprefix("0 to ")) == pytest.approx(1 - 0.025 ** (1 / seen), rel=1e-2)


def test_a_labelled_prior_is_paired_by_label():
    pandas = pytest.importorskip("pandas")
    risks, prior = pandas.Series({"a": 0.45, "b": 0.6}), pandas.Series({"b": 0.1, "a": 0.9})
    problem = {"n": 6, "delta": 0.9}
    expected = coverage("catoni:lam=0.2", [0.45, 0.6], [0.9, 0.1], **problem)
    assert coverage("catoni:lam=0.2", risks, prior, **problem) == expected
    assert coverage("catoni:lam=0.2", [0.45, 0.6], [0.1, 0.9], **problem) != expected
