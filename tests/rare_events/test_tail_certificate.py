"""The certificates of a measured tail: their value, their models, and what they refuse."""

import math

import numpy as np
import pytest
from scipy import optimize, special

from pacregistry import Bound, measure_tail
from support import KL, E, K, refused

SETTING = {"n": 400, "delta": 0.05}


def negative_share(z):
    return (z < 0).mean(axis=1)


def measured(risk=negative_share, **options):
    return measure_tail(risk, 30, particles=32, steps=10, **options)


@pytest.fixture(scope="module")
def tail():
    return measured()


def maurer(x, d):
    def excess(p):
        return special.rel_entr(x, p) + special.rel_entr(1 - x, 1 - p) - (d + math.log(2 * 20 / 0.05)) / 400

    return optimize.brentq(excess, x + 1e-12, 1 - 1e-12, xtol=1e-15)


@pytest.mark.parametrize("drawn", [False, True])
def test_the_value_is_the_smallest_bound_over_the_levels(tail, drawn):
    found = tail.certify("maurer", drawn=drawn, **SETTING)
    rows = [tail.drawn_index] if drawn else slice(None)
    stages = tail.runs[0].stages
    best = min(maurer(s.risks[rows].mean(), math.log(len(stages)) - s.log_mass) for s in stages)
    assert best <= found.value < best * (1 + 1e-9)
    assert found.models.shape == (1 if drawn else 32, 30)
    assert found.risk == pytest.approx(negative_share(found.models).mean())
    assert found.divergence == pytest.approx(math.log(found.levels) - found.log_mass)
    assert f"adds log {len(stages)} to KL" in str(found.ledger)


def test_the_drawn_index_is_uniform_and_ignores_the_run():
    def index(risk, seed):
        return measure_tail(risk, 1, down_to=0.9, particles=4, steps=1, seed=seed).drawn_index

    indices = [index(lambda z: np.zeros(len(z)), seed) for seed in range(120)]
    assert np.bincount(indices).min() >= 18
    assert indices[:10] == [index(lambda z: negative_share(z) / 2, seed) for seed in range(10)]


def test_the_union_bound_covers_the_levels_whose_models_are_not_kept(tail):
    sparse = measured(keep=3)
    assert sum(stage.draws is not None for stage in sparse.runs[0].stages) <= 4
    assert sparse.runs[0].stages[-1].draws is not None
    first, second = (t.certify("maurer", **SETTING) for t in (sparse, tail))
    assert first.levels == second.levels
    assert first.value >= second.value


def test_the_union_bound_covers_choices_and_grids(tail):
    assert tail.certify("maurer", choices=5, **SETTING).value == pytest.approx(
        tail.certify("maurer", n=400, delta=0.01).value
    )
    tuned = tail.certify("catoni-2007", **SETTING)
    count, _ = tuned.ledger["PAC-Bayes bound"].grid
    assert count > 1
    assert tuned.value == pytest.approx(tail.certify(tuned.bound, n=400, delta=0.05 / count).value)


def test_the_meaning_states_the_conditions(tail):
    meaning = tail.certify("sub-gaussian:variance=0.25,lam=1", drawn=True, **SETTING).meaning
    for words in (
        "drawn model's",
        "runs of the sampler",
        "scale",
        "exact mean",
        "cumulant",
        "seed",
        "of its own",
    ):
        assert words in meaning


@pytest.mark.parametrize(
    ("bound", "cause"),
    [
        ("renyi:alpha=2", "has D"),
        ("total-variation", "has D"),
        (Bound("typed", D=KL, b=f"x + 2*{E}"), "refuted"),
        # It holds, by Pinsker's inequality, but what is known of it comes from the total variation.
        (Bound("typed", D=KL, b="sqrt(d/2) + klinv(min(1, x + sqrt(d/2)), log(1/delta)/n)"), "typed"),
    ],
)
def test_other_premises_are_refused(tail, bound, cause):
    with refused("exponential moment", cause):
        tail.certify(bound, **SETTING)


def test_a_typed_bound_with_a_proof_is_accepted(tail):
    found = tail.certify(Bound("typed", D=KL, b=f"x + sqrt({K})"), **SETTING)
    assert found.value == pytest.approx(found.risk + math.sqrt((found.divergence + math.log(800)) / 400))


def test_a_larger_loss_scales_the_bound_even_where_the_risks_are_small(tail):
    scaled = measured(lambda z: 4 * negative_share(z), max_loss=4).certify("maurer", **SETTING)
    assert scaled.value == pytest.approx(4 * tail.certify("maurer", **SETTING).value)
    with refused("unbounded"):
        measured(max_loss=math.inf).certify("maurer", **SETTING)


def test_n_comes_from_the_risk_function_or_the_caller(tail):
    def stated(z):
        return negative_share(z)

    stated.n = 400
    assert measured(stated).certify("maurer", delta=0.05).value == tail.certify("maurer", **SETTING).value
    with refused("n = 4000", "400 examples"):
        measured(stated).certify("maurer", n=4000, delta=0.05)
    with refused("Pass n"):
        tail.certify("maurer", delta=0.05)
