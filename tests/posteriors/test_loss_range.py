"""Finite priors for a loss in another range. Expected values are the closed form of the Gibbs posterior."""

import numpy as np
import pytest
from scipy.special import logsumexp

from pacregistry import Bound, PacRegistryError, RiskPrior, diagnose, lower_limit, optimal_posterior

LINEAR = Bound("linear", D="t*log(t)", b="x + d/50 + 1/100")
SETTING = {"n": 100, "delta": 0.05, "assume": True}
SHARES, WEIGHTS = np.array([0.1, 0.12, 0.9]), np.array([0.2, 0.3, 0.5])
MINIMUM = 0.01 - logsumexp(-50 * SHARES, b=WEIGHTS) / 50


@pytest.mark.parametrize(("low", "high"), [(0, 25), (-5, 25), (-3, -2), (0.25, 0.5)])
def test_results_are_in_the_units_of_the_loss(low, high):
    risks, minimum = low + (high - low) * SHARES, low + (high - low) * MINIMUM
    prior = RiskPrior(risks, WEIGHTS, loss_range=(low, high))
    best = optimal_posterior(LINEAR, prior, **SETTING)
    gibbs = WEIGHTS * np.exp(-50 * SHARES) / (WEIGHTS @ np.exp(-50 * SHARES))
    assert minimum <= best.value <= minimum + 1e-9 * (high - low)
    assert best.weights == pytest.approx(gibbs, abs=1e-6)
    assert best.risk == pytest.approx(gibbs @ risks, rel=1e-6)
    assert best.loss_range == (low, high)
    assert "is mapped onto [0, 1]" in best.ledger.steps[0]
    assert not best.vacuous

    # Corollary 1 is the largest B_min, each of which is the same closed form on a two-point prior.
    above = np.array([1, 0.8, 0.5])
    limit = low + (high - low) * (0.01 - np.log(1 - above + above * np.exp(-50 * SHARES)) / 50).max()
    assert limit - 1e-9 * (high - low) <= lower_limit(LINEAR, prior, **SETTING) <= limit

    step = 1e-6 * (high - low)
    verdicts = {minimum + step: "reached", minimum - step: "not reached", limit - step: "too little mass"}
    for target, verdict in (verdicts | {low: "unreachable"}).items():
        found = diagnose(LINEAR, prior, target, **SETTING)
        assert (found.verdict, found.target) == (verdict, target)
        assert found.log_mass_inclusive[-1] == 0
        assert found.r[0] == low
    assert prior.log_mass_below(risks[1]) == pytest.approx(np.log(0.2))


def test_the_call_may_state_the_range():
    expected = 25 * (0.01 - logsumexp(-50 * SHARES, b=1 / 3) / 50)
    for prior in (25 * SHARES, RiskPrior(25 * SHARES), RiskPrior(25 * SHARES, loss_range=(0, 25))):
        found = optimal_posterior(LINEAR, prior, loss_range=(0, 25), **SETTING)
        assert found.value == pytest.approx(expected, rel=1e-9)


def test_a_mean_of_losses_at_the_top_of_the_range_stays_in_it():
    losses = np.full((1, 3), 0.1)
    assert losses.mean() > 0.1
    assert RiskPrior.from_losses(losses, loss_range=(0, 0.1)).risks.tolist() == [0.1]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: RiskPrior([1, 30], loss_range=(0, 25)), r"risks\[1\] = 30 must lie in \[0, 25\]"),
        (lambda: optimal_posterior(LINEAR, [0.1, 3], **SETTING), r"risks\[1\] = 3 .* give loss_range"),
        (lambda: lower_limit(LINEAR, RiskPrior([1]), loss_range=(2, 3), **SETTING), r"must lie in \[2, 3\]"),
        (lambda: diagnose(LINEAR, [2.5], 1, loss_range=(2, 3), **SETTING), "target = 1 must lie"),
        (
            lambda: lower_limit(LINEAR, RiskPrior([1], loss_range=(0, 2)), loss_range=(0, 3), **SETTING),
            r"made for a loss in \[0, 2\]",
        ),
        (
            lambda: optimal_posterior("sub-gaussian:variance=1", [1], loss_range=(0, 3), **SETTING),
            "takes no loss range",
        ),
    ],
)
def test_refusals(call, message):
    with pytest.raises(PacRegistryError, match=message):
        call()


def test_a_prior_remembers_losses_that_its_means_hide():
    prior = RiskPrior.from_losses([[25] * 2 + [0] * 98])
    for loss_range in (None, (0, 5)):
        with pytest.raises(PacRegistryError, match="the largest loss = 25 must lie"):
            optimal_posterior(LINEAR, prior, loss_range=loss_range, **SETTING)
    assert optimal_posterior(LINEAR, prior, loss_range=(0, 25), **SETTING).value == pytest.approx(0.75)
