"""Prior masses that add up to less than 1, and priors whose risks are rounded."""

import math

import numpy as np
import pytest
from scipy import optimize, special, stats

import pacregistry
from pacregistry import Categorical, RiskPrior, certify, kl_divergence, lower_limit, optimal_posterior
from support import refused

AT = {"n": 1000, "delta": 0.05}
TINY, RISKS = [1e-30, 1e-30], [0.05, 0.06]
LOSSES = np.arange(1000) < np.array([[50], [60]])
HALVES = [0.5, 0.5]
# KL of equal halves from the two tiny masses.
NATS = math.log(0.5e30)
ASKS = "add up to 2e-30", "partial=True", "normalize=True"


def maurer(risk, kl):
    level = (kl + math.log(2 * math.sqrt(1000) / 0.05)) / 1000

    def gap(p):
        return special.rel_entr(risk, p) + special.rel_entr(1 - risk, 1 - p) - level

    return optimize.brentq(gap, risk, 1 - 1e-12, xtol=1e-14)


def test_a_risk_prior():
    with refused(*ASKS):
        RiskPrior(RISKS, TINY)
    kept = optimal_posterior("maurer", RiskPrior(RISKS, TINY, partial=True), **AT)
    assert kept.value == pytest.approx(maurer(0.05, 30 * math.log(10)), rel=1e-6)
    assert (round(kept.value, 4), kept.weights.sum()) == (0.1805, pytest.approx(1))
    for whole in (RiskPrior(RISKS, TINY, normalize=True), RiskPrior(RISKS, [7, 7]), RiskPrior(RISKS, HALVES)):
        assert optimal_posterior("maurer", whole, **AT).value == pytest.approx(0.0820, abs=5e-5)


def test_the_rest_of_a_partial_prior_may_be_perfect():
    prior = RiskPrior(RISKS, TINY, partial=True)
    assert lower_limit("maurer", prior, **AT) <= maurer(0, 0)
    assert pacregistry.diagnose("maurer", prior, 0.1, **AT).verdict == "unknown"
    assert pacregistry.diagnose("maurer", prior, 0.2, **AT).verdict == "reached"


@pytest.mark.parametrize("weights", [[0.333, 0.333, 0.333], np.full(3, 1 / 3, np.float32), [0.1] * 10])
def test_masses_that_were_rounded_need_neither_partial_nor_normalize(weights):
    assert RiskPrior([0.1] * len(weights), weights).weights.sum() == pytest.approx(1)


def test_divergences():
    for prior in (TINY, Categorical(TINY), Categorical(log_weights=np.log(TINY))):
        with refused(*ASKS):
            kl_divergence(HALVES, prior)
    assert kl_divergence(HALVES, TINY, partial=True) == pytest.approx(NATS) == pytest.approx(68.38, abs=5e-3)
    assert kl_divergence(HALVES, Categorical(TINY, partial=True)) == pytest.approx(NATS)
    assert kl_divergence(HALVES, TINY, normalize=True) == 0 == kl_divergence(TINY, HALVES)
    assert pacregistry.renyi_divergence(HALVES, TINY, 2, partial=True) == pytest.approx(NATS)
    with refused("not both"):
        kl_divergence(HALVES, TINY, partial=True, normalize=True)


def test_the_unlisted_mass_counts_where_d_charges_for_it():
    """The posterior has no weight on half of the prior, so the total variation is 1/2."""
    variation = pacregistry.Bound("variation", D="abs(t - 1)/2", b="x + d + 1")
    assert pacregistry.divergence(variation, HALVES, [0.25, 0.25], partial=True) == pytest.approx(0.5)


def test_a_partial_prior_has_gradients():
    torch = pytest.importorskip("torch")
    prior = torch.tensor([0.1, 0.3], dtype=torch.float64, requires_grad=True)
    kl = kl_divergence(HALVES, prior, partial=True)
    kl.backward()
    assert kl.item() == pytest.approx((math.log(5) + math.log(5 / 3)) / 2)
    assert prior.grad.tolist() == pytest.approx([-5, -5 / 3])


@pytest.mark.parametrize(
    "call",
    [
        lambda **said: certify("maurer", 0.055, divergence=(HALVES, TINY), **AT, **said),
        lambda **said: pacregistry.certify_losses("maurer", LOSSES, HALVES, prior=TINY, delta=0.05, **said),
    ],
)
def test_certificates(call):
    with refused(*ASKS):
        call()
    assert call(partial=True).value == pytest.approx(maurer(0.055, NATS))
    assert call(normalize=True).value == pytest.approx(maurer(0.055, 0))


@pytest.mark.parametrize(("weights", "risk", "nats"), [(HALVES, 0.055, NATS), ("optimal", 0.05, 69.0775528)])
def test_votes(weights, risk, nats):
    labels = np.arange(1000) % 2
    arguments = "vote-first-order", labels ^ LOSSES, labels, weights
    with refused(*ASKS):
        pacregistry.certify_vote(*arguments, prior=TINY, delta=0.05)
    found = pacregistry.certify_vote(*arguments, prior=TINY, delta=0.05, partial=True)
    assert found.value == pytest.approx(2 * maurer(risk, nats), rel=1e-5)


def test_plans():
    with refused(*ASKS):
        pacregistry.max_risk("maurer", target=0.2, divergence=(HALVES, TINY), **AT)
    found = pacregistry.max_risk("maurer", target=0.2, divergence=(HALVES, TINY), partial=True, **AT)
    assert maurer(found.value, NATS) == pytest.approx(0.2)


@pytest.mark.parametrize("side", ["upper", "lower"])
def test_each_call_rounds_a_distribution_to_its_safe_side(side):
    """The best Gibbs posterior on Beta(20, 20) itself, by quadrature, lies between the two."""
    law, risks = stats.beta(20, 20), np.linspace(0, 1, 200_001)[1:-1]

    def gibbs(temperature):
        logs = law.logpdf(risks) - temperature * risks
        log_total = special.logsumexp(logs)
        mean = np.exp(logs - log_total) @ risks
        return maurer(mean, -temperature * mean - log_total - math.log(5e-6))

    best = optimize.minimize_scalar(gibbs, bounds=(100, 5000)).fun
    prior = RiskPrior.from_distribution(law, atoms=20, side=side)
    assert lower_limit("maurer", prior, **AT) <= 0.05263 < best
    assert optimal_posterior("maurer", prior, **AT).value >= best == pytest.approx(0.1001, abs=1e-4)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "law", [stats.beta(2, 5), lambda: stats.truncate(stats.Normal(mu=0.5, sigma=0.1), 0, 1)]
)
def test_distributions_that_scipy_finds_awkward(law):
    law = law() if not hasattr(law, "cdf") else law
    prior = RiskPrior.from_distribution(law)
    assert math.exp(prior.log_mass_below(0.4)) == pytest.approx(law.cdf(0.4), abs=0.01)


def test_the_command_says_how_it_counts_the_mass_that_is_not_listed(cli, tmp_path):
    (tmp_path / "part.csv").write_text("risk,prior\n0.05,1e-30\n0.06,1e-30\n")
    line = "prior part.csv -n 1000 --delta 0.05 --bound maurer --target 0.1"
    assert "Mass whose risk is not known" in cli(f"{line} --partial").out
    assert "Mass whose risk is not known" not in cli(f"{line} --normalize").out
