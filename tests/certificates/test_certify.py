import math
import pickle

import numpy as np
import pytest
from scipy.stats import binom

import oracle
import pacregistry
from pacregistry import certify, holdout_bound
from support import KL, refused

AT = {"n": 1000, "delta": 0.05}
PAIR = [1] + [0] * 19, [1] * 20


def test_monte_carlo_step_and_choices():
    found = certify(
        "maurer", 0.02, kl=180, n=30_000, delta=0.025, mc_samples=150_000, mc_delta=0.01, choices=4
    )
    risk = oracle.klinv(0.02, math.log(2 / 0.01) / 150_000)
    true = oracle.klinv(risk, (180 + math.log(2 * math.sqrt(30_000) * 4 / 0.025)) / 30_000)
    assert true <= found.value <= true * (1 + 1e-12)
    assert [(share.delta, share.each) for share in found.ledger] == [(0.025, 0.00625), (0.01, 0.01)]
    assert found.confidence == pytest.approx(0.965)
    assert "at least 1 - 0.035" in found.meaning
    assert "the choice must be made before those draws" in found.meaning
    assert "choice" not in certify("maurer", 0.02, kl=1, mc_samples=9, mc_delta=0.01, **AT).meaning
    assert pickle.loads(pickle.dumps(found)).bound == found.bound


@pytest.mark.parametrize("name", ["catoni", "catoni-2007", "mcallester-2013", "renyi"])
@pytest.mark.parametrize("count", [1, 20])
def test_an_open_fixed_parameter_fails_at_most_delta_of_the_time(name, count):
    n, delta, k = 200, 0.2, np.arange(201)
    found = certify(name, k / n, divergence=(np.eye(count)[0], np.ones(count)), n=n, delta=delta)
    useful = found.value < 1
    worst = binom.cdf(k[useful], n, found.value[useful]).max()
    assert 0 < 1 - (1 - worst) ** count <= delta


def test_an_open_fixed_parameter_splits_delta_over_its_grid():
    found, size = certify("catoni", 0.1, kl=5, **AT), len(pacregistry.parameter_grid("catoni", **AT))
    unsplit, split = (0.1 + math.sqrt((5 + math.log(k / 0.05)) / 2000) for k in (1, size))
    assert unsplit < split <= found.value <= 0.1 + 1.02 * (split - 0.1)
    assert found.ledger[0].each == 0.05 / size
    assert certify(found.bound, 0.1, kl=5, n=1000, delta=0.05 / size).value == found.value


def test_arrays_equal_single_calls():
    n, kl = np.array([[100], [10**6]]), np.array([0, 3, 400])
    for name in ("catoni", "thiemann"):
        singles = [[certify(name, 0.1, kl=c, n=m, delta=0.05).value for c in kl] for [m] in n]
        assert certify(name, 0.1, kl=kl, n=n, delta=0.05).value == pytest.approx(np.array(singles), rel=1e-12)


def test_renyi_values_of_any_size():
    assert certify("renyi:alpha=2", 0.1, renyi=math.log(20), **AT).value == pytest.approx(
        0.18591364, abs=1e-8
    )
    found = certify("chi-square", 0.1, renyi=1000, n=1e12, delta=0.05)
    assert found.value == pytest.approx(math.exp(500) / math.sqrt(2e11), rel=1e-12)
    assert found.vacuous


@pytest.mark.parametrize("renyi", [1e17, 1e20, 1e300])
def test_a_huge_divergence_never_looks_small(renyi):
    assert certify("chi-square", 0.05, renyi=renyi, **AT).value == math.inf
    assert certify("renyi:alpha=3", 0.05, renyi=renyi, **AT).value == 1
    assert pacregistry.max_divergence("chi-square", 0.05, 0.3, **AT).value == pytest.approx(math.log(12.5))


@pytest.mark.parametrize(
    ("D", "d_min", "curvature"), [("t*log(t)", "0", 1), ("t^2/3", "1/3", 2 / 3), ("exp(t)", "e", math.e)]
)
@pytest.mark.parametrize("shift", [0, 2e-9])
def test_an_infinite_slope_at_the_prior(D, d_min, curvature, shift):
    bound = pacregistry.Bound("b", D=D, b=f"x + sqrt(d - {d_min}) + 1/10")
    found = certify(bound, 0, divergence=([0.5 + shift, 0.5 - shift], [0.5, 0.5]), assume=True, **AT).value
    assert found == pytest.approx(0.1 + shift * math.sqrt(2 * curvature), rel=1e-12, abs=0)


def test_an_infinite_divergence_is_vacuous():
    assert [certify(name, 0, kl=math.inf, **AT).value for name in ("maurer", "catoni", "mixed-rate")] == [
        1,
        math.inf,
        math.inf,
    ]


@pytest.mark.parametrize(
    ("name", "arguments", "words"),
    [
        ("renyi", {"renyi": 3}, "changes with alpha"),
        ("renyi", {"divergence": 3}, "changes with alpha"),
        ("chi-square", {"kl": 3}, "needs its own divergence"),
        ("maurer", {"renyi": 3}, "needs its own divergence"),
        ("zcp", {"divergence": 3, "choices": 2}, "changes with delta"),
        ("chi-square", {"divergence": 0.5}, "below D(1) = 1"),
        ("maurer", {}, "exactly one"),
        ("maurer", {"kl": PAIR}, "as divergence"),
        ("maurer", {"divergence": [[1, 2], [3, 6]]}, "list of two lists"),
        ("maurer", {"kl": 1, "divergence": 1}, "exactly one"),
        ("maurer", {"kl": -1}, "kl = -1"),
        ("maurer", {"kl": 1, "mc_samples": 10}, "mc_delta"),
        ("maurer", {"kl": 1, "mc_samples": 10, "mc_delta": 0.96}, "mc_delta = 0.96 is above 1/2"),
        ("maurer", {"kl": 1, "choices": 0}, "choices = 0"),
        ("sub-gaussian", {"kl": 1}, "needs variance"),
        ("sub-gaussian:variance=1", {"kl": 1, "mc_samples": 10, "mc_delta": 0.1}, "bounded loss"),
    ],
)
def test_refusals(name, arguments, words):
    with refused(words):
        certify(name, 0.1, **arguments, **AT)


def test_a_column_of_means_against_a_row_of_deviations():
    with refused("shape of the weights"):
        pacregistry.DiagonalGaussian(np.ones((9, 1)), np.ones(9))


def test_a_pair_follows_the_split_of_delta():
    split = certify("zcp", 0.1, divergence=PAIR, choices=5, **AT)
    d = pacregistry.divergence("zcp", *PAIR, n=1000, delta=0.01)
    assert split.value == pytest.approx(
        certify("zcp", 0.1, divergence=d, n=1000, delta=0.01).value, rel=1e-13
    )


def test_held_out_bounds():
    found = [holdout_bound(0.1, method=method, **AT) for method in ("hoeffding", "kl", "binomial")]
    assert found == pytest.approx([0.13870228, 0.12480819, 0.11699153], abs=5e-9)
    for n, delta in ((1, 0.5), (1e12, 1e-300), (1e6, 0.5)):
        true = -math.expm1(math.log(delta) / n)
        assert true <= holdout_bound(0, n=n, delta=delta, method="binomial") <= true * (1 + 1e-9)
    assert holdout_bound(1, method="binomial", **AT) == 1
    with refused("whole number of errors"):
        holdout_bound(0.1005, method="binomial", **AT)


@pytest.mark.parametrize("rows", [256, 257, 20_000])
def test_one_row_that_cancels_among_many(rows):
    bound = pacregistry.Bound("b", D=KL, b="x + (sqrt(1 + (d + log(1/delta))/n) - 1)*sqrt(n)")
    n = np.full(rows, 1000.0)
    n[101] = 1e15
    true = math.expm1(math.log1p((10 + math.log(20)) / 1e15) / 2) * math.sqrt(1e15)
    assert true <= certify(bound, 0, kl=10, n=n, delta=0.05, assume=True).value[101] <= true * (1 + 1e-12)


@pytest.mark.parametrize("name", ["catoni", "mcallester", "maurer", "thiemann"])
def test_the_largest_n(name):
    assert 0.1 <= certify(name, 0.1, kl=1, n=1.7e308, delta=0.05).value <= 0.1 + 1e-9


@pytest.mark.parametrize("d", [2, 2.5, math.inf])
def test_a_divergence_above_its_maximum_counts_as_the_maximum(d):
    """b is x + 1 at d = 2, the maximum for this D, and decreases beyond."""
    bound = pacregistry.Bound("b", D="(sqrt(t) - 1)^2", b="x + d*(4 - d)/4")
    assert 1.1 <= certify(bound, 0.1, divergence=d, assume=True, **AT).value <= 1.1 + 1e-12
    # The target is met at d = 1, which is 2 - 2 exp(-renyi/2).
    plan = pacregistry.max_divergence(bound, 0.1, 0.85, assume=True, **AT)
    assert (plan.quantity, plan.value) == ("renyi", pytest.approx(2 * math.log(2)))


def test_the_type_of_the_grid_size_in_a_ledger():
    prior, losses = pacregistry.RiskPrior([0.1, 0.3], [0.5, 0.5]), np.full((2, 100), 0.1)
    for result, kind in (
        (pacregistry.optimal_posterior("catoni", prior, **AT), int),
        (certify("catoni", 0.1, kl=5, **AT), float),
        (pacregistry.certify_losses("split-kl", losses, delta=0.05), float),
    ):
        assert type(result.ledger[0].grid[0]) is kind
