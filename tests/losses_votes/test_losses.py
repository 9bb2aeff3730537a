import math
import pickle
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pacregistry
from losses_votes import exact
from losses_votes.exact import assert_just_above
from pacregistry import certify, certify_losses
from support import refused, rows

NAMES = [
    "empirical-bernstein",
    "unexpected-bernstein",
    "split-kl:mu=0.1",
    "coin-betting",
    "betting-bernstein",
]
CASES = rows("losses_votes/per_example.json")
LOSSES = np.random.default_rng(0).beta(0.5, 4, (3, 200))
every_name = pytest.mark.parametrize("name", NAMES)


def matrix(case):
    return [[loss for loss, count in row for _ in range(count)] for row in case["loss_counts"]]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["n"])
def test_reference_values(case):
    for name, value in case["expected"].items():
        found = certify_losses(name, matrix(case), case["weights"], delta=case["delta"], kl=case["kl"])
        assert_just_above(found, value, rounding=5e-14 * value)
        assert found.n == case["n"]
        again = exact.of_losses(name, matrix(case), case["weights"], case["kl"], case["delta"])
        assert float(again) == pytest.approx(value, rel=1e-12)


@given(
    values=st.lists(
        st.lists(st.sampled_from([0, 1, 0.1]) | st.floats(0, 1), min_size=1, max_size=3),
        min_size=1,
        max_size=3,
    ),
    n=st.sampled_from([2, 3, 17, 400, 20_000]),
    delta=st.sampled_from([1e-12, 0.05, 0.5]),
    kl=st.floats(0, 3),
    seed=st.integers(0, 99),
)
def test_against_thirty_digits(values, n, delta, kl, seed):
    random = np.random.default_rng(seed)
    losses = np.array([random.choice(row, n, p=random.dirichlet([0.5] * len(row))) for row in values], float)
    weights = random.dirichlet([1] * len(values))
    # The exact search brackets exp(H) from exp(-20) up, which leaves out only bounds within 2e-9 of 1.
    for name in NAMES:
        found = certify_losses(name, losses, weights, delta=delta, kl=kl)
        if name == "coin-betting" and found.value > 1 - 1e-7:
            assert exact.of_losses("germain", losses, weights, kl, delta) > 1 - 1e-5
        else:
            assert_just_above(found, exact.of_losses(name, losses, weights, kl, delta), rounding=1e-17)


@pytest.mark.parametrize("loss", [0, 1e-9, 0.3, 1])
@pytest.mark.parametrize("kl", [0, 1e5, math.inf])
def test_coin_betting_on_a_constant_loss_has_a_closed_form(loss, kl):
    n = 10**6
    regret = exact.log(exact.sqrt(exact.mp.pi) * exact.mp.gamma(n + 1) / exact.mp.gamma(n + 0.5))
    true = 1 - (1 - exact.F(loss)) * exact.mp.exp(-(kl + regret + exact.log(20)) / n)
    assert_just_above(certify_losses("coin-betting", np.full((1, n), loss), delta=0.05, kl=kl), true)


def test_coin_betting_is_below_its_two_relaxations():
    for kl in (0, 5, 100):
        value = certify_losses("coin-betting", LOSSES, delta=0.05, kl=kl).value
        assert all(value < certify_losses(n, LOSSES, delta=0.05, kl=kl).value for n in ("betting", NAMES[-1]))


@pytest.mark.parametrize("name", ["maurer", "catoni", "thiemann", "chi-square", "renyi:alpha=2", "zcp"])
def test_a_bound_of_class_b_gives_what_certify_gives(name):
    weights, prior = [0.6, 0.4, 0], [0.2, 0.3, 0.5]
    found = certify_losses(name, LOSSES, weights, delta=0.05, prior=prior)
    plain = certify(name, LOSSES.mean(axis=1) @ weights, n=200, delta=0.05, divergence=(weights, prior))
    assert_just_above(found, plain.value)
    assert str(found.ledger) == str(plain.ledger)
    assert "whole support" in found.meaning


@every_name
def test_kl_comes_from_the_weights_and_the_prior(name):
    for prior in (None, [1, 2, 5]):
        found = certify_losses(name, LOSSES, [3, 0, 1], delta=0.05, prior=prior)
        kl = float(exact.divergence([3, 0, 1], prior or [1, 1, 1]))
        assert found.divergence == pytest.approx(kl, rel=1e-13)
        assert found.value == pytest.approx(
            certify_losses(name, LOSSES[::2], [3, 1], delta=0.05, kl=kl).value
        )
    assert certify_losses(name, LOSSES, delta=0.05, prior=[0, 1, 1]).vacuous


@pytest.mark.parametrize("name", [*NAMES, "maurer"])
def test_a_loss_range(name):
    unit = certify_losses(name, LOSSES, delta=0.05)
    found = certify_losses(name, 25 * LOSSES - 5, delta=0.05, loss_range=(-5, 20))
    assert (found.value + 5) / 25 == pytest.approx(unit.value, rel=1e-10)
    assert found.risk == pytest.approx(25 * LOSSES.mean() - 5, rel=1e-10)
    assert "[-5, 20]" in found.meaning
    assert "[-5, 20]" in str(found.ledger)
    assert not found.vacuous


def test_delta_is_split_over_the_grid_and_the_choices():
    grid = pacregistry.get("split-kl").grids["mu"]
    found = certify_losses("split-kl", LOSSES, delta=0.06, choices=3)
    each = {mu: exact.of_losses("split-kl", LOSSES, [1] * 3, 0, 0.02 / len(grid), mu) for mu in grid}
    assert_just_above(found, min(each.values()))
    assert found.bound == pacregistry.get("split-kl", mu=min(each, key=each.get))
    assert found.ledger["PAC-Bayes bound"].each == pytest.approx(0.02 / len(grid))


def test_the_variance_is_each_predictors_own():
    found = certify_losses("betting-bernstein", [[0.0] * 4, [1.0] * 4, [0, 0, 1, 1]], delta=0.05)
    assert found.statistics == {"w": pytest.approx(0.25 / 3)}


def test_refuted_monotonicity_blocks_only_an_upper_bound_on_kl():
    exact_kl = certify_losses("empirical-bernstein", LOSSES, delta=0.05, kl=2).value
    with refused("kl_at_most", "does not decrease in d", "refuted"):
        certify_losses("empirical-bernstein", LOSSES, delta=0.05, kl_at_most=2)
    assert (
        certify_losses("empirical-bernstein", LOSSES, delta=0.05, kl_at_most=2, assume=True).value == exact_kl
    )
    for name in ("betting-bernstein", "coin-betting", "maurer"):
        at_most, known = (
            certify_losses(name, LOSSES, delta=0.05, **{key: 2}) for key in ("kl_at_most", "kl")
        )
        assert at_most.value == known.value


def test_pandas_pairs_by_label():
    pd = pytest.importorskip("pandas")
    frame, weights = pd.DataFrame(LOSSES.copy(), index=list("abc")), pd.Series({"c": 0.1, "a": 0.7, "b": 0.2})
    found = certify_losses("coin-betting", frame, weights, delta=0.05)
    assert found.value == pytest.approx(
        certify_losses("coin-betting", LOSSES, [0.7, 0.2, 0.1], delta=0.05).value
    )
    assert found.weights["c"] == pytest.approx(0.1)
    with refused("different indexes"):
        certify_losses("maurer", frame, weights.rename({"c": "z"}), delta=0.05)
    frame.loc["b", 7] = 2
    with refused("losses['b', 7] = 2"):
        certify_losses("coin-betting", frame, delta=0.05)


@pytest.mark.parametrize("name", ["coin-betting", "split-kl", "maurer"])
@pytest.mark.parametrize(
    ("losses", "arguments", "words"),
    [
        ([[0, 1], [0.5, math.nan]], {}, ["losses[1, 1] = nan"]),
        ([[0, 1.5], [0, 0]], {"weights": [0, 1]}, ["losses[0, 1] = 1.5", "[0, 1]"]),
        ([[0, -3]], {"loss_range": (-2, 2)}, ["losses[0, 1] = -3", "[-2, 2]"]),
        ([0, 1], {}, ["one row for each predictor", "(2,)"]),
        ([[]], {}, ["(1, 0)"]),
        ([[0, 1], [0]], {}, ["losses[1] has 1 entries"]),
        ([["0", "1"]], {}, ["losses[0, 0]", "is text"]),
        ([[0, 1, 1]], {"weights": [1, 1, 1]}, ["weights has 3 entries", "1 rows"]),
        ([[0, 1], [1, 1]], {"weights": [1, -1]}, ["weights[1] = -1"]),
        ([[0, 1], [1, 1]], {"prior": [1, math.nan]}, ["prior[1] = nan"]),
        ([[0, 1]], {"kl": 1, "prior": [1]}, ["at most one of"]),
        ([[0, 1]], {"kl": -1}, ["kl = -1"]),
        ([[0, 1]], {"delta": [0.1, 0.2]}, ["delta must be one number"]),
        ([[0, 1]], {"weights": "optimal"}, ["optimal_posterior"]),
    ],
)
def test_bad_input_is_named(name, losses, arguments, words):
    with refused(*words):
        certify_losses(name, losses, **({"delta": 0.05} | arguments))


def test_other_refusals():
    with refused("n = 1", "at least 2"):
        certify_losses("empirical-bernstein", [[0.5]], delta=0.05)
    with refused("vote-tandem", "certify_vote"):
        certify_losses("vote-tandem", LOSSES, delta=0.05)
    with refused("chi-square", "kl value does not apply"):
        certify_losses("chi-square", LOSSES, delta=0.05, kl=1)
    with refused("add up to 0.05", "partial=True"):
        certify_losses("coin-betting", LOSSES[:1], delta=0.05, prior=[0.05])


@every_name
def test_results_pickle_and_memory_is_linear(name):
    losses = np.random.default_rng(0).random((1500, 100))
    certify_losses(name, losses[:2], delta=0.05)
    tracemalloc.start()
    found = certify_losses(name, losses, delta=0.05)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3 * losses.nbytes
    again = pickle.loads(pickle.dumps(found))
    assert (again.value, again.bound, again.meaning) == (found.value, found.bound, found.meaning)
    assert ("trusted" in found.meaning) == (name == "coin-betting")


def test_losses_that_were_clamped_in_single_precision():
    top = np.log(1e4)
    with refused("In single precision", repr(float(np.float32(top)))):
        certify_losses("maurer", np.array([[0, top]], np.float32), delta=0.05, loss_range=(0, top))
