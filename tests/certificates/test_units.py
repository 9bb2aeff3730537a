"""Losses in other ranges, compression, and the ledger that records each step."""

import math

import mpmath
import pytest
from hypothesis import given
from hypothesis import strategies as st

import oracle
import pacregistry
from pacregistry import Purpose, certify, certify_compressed, holdout_bound
from support import refused, times

AT = {"n": 1000, "delta": 0.05}
PAIR = [3, 1], [1, 1]
UNIT_BOUNDS = [name for name in pacregistry.names() if pacregistry.get(name).max_loss == 1]


def test_a_squared_error():
    found = certify("maurer", 0.6, kl=40, n=2000, delta=0.05, loss_range=(0, 25))
    true = 25 * oracle.klinv(0.6 / 25, (40 + math.log(2 * math.sqrt(2000) / 0.05)) / 2000)
    assert true <= found.value <= true * (1 + 1e-12)
    assert (found.risk, found.vacuous) == (0.6, False)
    assert "for a loss in [0, 25]" in found.meaning
    assert found.meaning.endswith("Here the value is 1.83086.")
    assert "[0, 25] is mapped onto [0, 1]" in str(found.ledger)
    assert holdout_bound(0.7, n=500, delta=0.05, loss_range=(0, 25)) == pytest.approx(1.2485734, abs=5e-8)


@pytest.mark.parametrize("name", UNIT_BOUNDS)
def test_every_bound_moves_with_its_range(name):
    run = AT | {"divergence": PAIR, "mc_samples": 10**4, "mc_delta": 0.01, "assume": True}
    unit, moved = certify(name, 0.125, **run), certify(name, -2, loss_range=(-3, 5), **run)
    assert (moved.value, moved.risk) == pytest.approx((8 * unit.value - 3, 8 * unit.risk - 3), rel=1e-11)


@times(4)
@given(st.floats(-1e6, 1e6), st.floats(1e-3, 1e6), st.floats(0, 1))
def test_the_change_of_units_never_rounds_down(low, width, share):
    high = low + width
    risk = min(low + share * width, high)
    with mpmath.workdps(50):
        span = mpmath.mpf(high) - low
        true = risk + span * mpmath.sqrt(-mpmath.log(0.05) / 2000)
        found = holdout_bound(risk, method="hoeffding", loss_range=(low, high), **AT)
        assert true <= found <= true + 1e-12 * (abs(low) + span)


def test_vacuous_is_judged_in_the_losses_units():
    found = certify("maurer", -1.5, kl=[1, math.inf], loss_range=(-5, -1), **AT)
    assert (found.vacuous.tolist(), found.value[1]) == ([False, True], -1)


def test_plans_in_the_losses_units():
    # Catoni's gap, tuned, is width * sqrt((KL + log(1/delta)) / 2n).
    cost, known = 40 + math.log(20), {"delta": 0.05, "loss_range": (-5, 20)}
    assert pacregistry.sample_size("catoni", -1, 2, kl=40, **known).n == math.ceil(cost / 2 * (25 / 3) ** 2)
    assert pacregistry.max_risk("catoni", 0, kl=40, n=1000, **known).value == pytest.approx(
        -25 * math.sqrt(cost / 2000)
    )
    assert pacregistry.max_divergence("catoni", -1, 2, n=1000, **known).value == pytest.approx(
        2000 * (3 / 25) ** 2 - math.log(20)
    )
    draws = pacregistry.mc_sample_size("maurer", -1, 4, kl=1, n=1000, mc_delta=0.01, **known).value
    enough, short = certify(
        "maurer", -1, kl=1, n=1000, mc_samples=[draws, draws - 1], mc_delta=0.01, **known
    ).value
    assert enough <= 4 < short


@pytest.mark.parametrize(
    ("name", "risk", "loss_range", "words"),
    [
        ("maurer", 26, (0, 25), "risk = 26 must lie in [0, 25]"),
        ("maurer", 2, None, "give loss_range"),
        ("maurer", 1, (2, 0), "two finite numbers"),
        ("maurer", 1, (0, math.inf), "two finite numbers"),
        ("maurer", 1, 25, "two finite numbers"),
        ("sub-gaussian:variance=1", 1, (0, 25), "unbounded losses"),
    ],
)
def test_ranges_that_are_refused(name, risk, loss_range, words):
    with refused(words):
        certify(name, risk, kl=1, loss_range=loss_range, **AT)


@pytest.mark.parametrize(("prefix_free", "for_length"), [(False, math.log(100 * 101)), (True, 0)])
def test_a_code_of_100_bits(prefix_free, for_length):
    found = certify_compressed(0.1, bits=100, prefix_free=prefix_free, **AT)
    true = oracle.klinv(0.1, (100 * math.log(2) + for_length + math.log(20)) / 1000)
    assert true <= found.value <= true * (1 + 1e-12)
    assert "decoder must be fixed before the data" in found.meaning
    assert "100 bits cost" in str(found.ledger)


@pytest.mark.parametrize(("picked_from", "final"), [(1, "predictor is"), (128, "candidate predictors are")])
def test_bits_per_token_from_a_subsample(picked_from, final):
    """The setting of Lotfi et al. 2024, where Hoeffding's inequality gives 8.33876944."""
    width = 18.786965
    found = certify_compressed(
        7, bits=1e4, n=1e6, delta=0.001, choices=128, loss_range=(0, width),
        subsample=1e4, subsample_delta=0.049, subsample_choices=picked_from,
    )  # fmt: skip
    x = oracle.klinv(7 / width, math.log(picked_from / 0.049) / 1e4)
    true = width * oracle.klinv(x, (1e4 * math.log(2) + math.log(1e4 * 10_001 * 128 / 0.001)) / 1e6)
    assert true <= found.value <= true * (1 + 1e-12)
    assert found.risk == pytest.approx(width * float(x), rel=1e-12)
    assert found.ledger[Purpose.COMPRESSION].each == 0.001 / 128
    assert found.ledger[Purpose.SUBSAMPLE].each == 0.049 / picked_from
    assert found.confidence == pytest.approx(0.95)
    assert f"uniformly, once, after the {final} final" in found.meaning


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"bits": 0}, "bits = 0"),
        ({"bits": 10.5}, "whole number"),
        ({"prefix_free": "no"}, "True or False"),
        ({"subsample": 10}, "subsample_delta"),
        ({"subsample_choices": 3}, "needs both"),
        ({"subsample": 1001, "subsample_delta": 0.01}, "at most n"),
        ({"subsample": 10, "subsample_delta": 0.96}, "subsample_delta = 0.96 is above 1/2"),
    ],
)
def test_codes_that_are_refused(arguments, words):
    with refused(words):
        certify_compressed(0.1, **{"bits": 10} | arguments, **AT)


def test_shares_are_found_by_purpose():
    ledger = certify("catoni", 0.1, kl=1, choices=3, mc_samples=100, mc_delta=0.01, **AT).ledger
    size = len(pacregistry.parameter_grid("catoni", n=1000, delta=0.05 / 3))
    assert ledger[Purpose.BOUND].splits == ((3, "choices"), (size, "values of lam"))
    assert ledger[Purpose.BOUND].each == pytest.approx(0.05 / 3 / size)
    assert ledger["Monte Carlo estimate"].delta == 0.01
    assert Purpose.SUBSAMPLE not in ledger
    with pytest.raises(KeyError, match="only for: PAC-Bayes bound, Monte Carlo estimate"):
        ledger[Purpose.SUBSAMPLE]
    with refused("too small to split"):
        certify("maurer", 0.1, kl=1, n=1000, delta=1e-300, choices=1e20)
