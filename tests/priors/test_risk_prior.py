import itertools
import math
from collections import Counter

import numpy as np
import pytest
from scipy import stats

from pacregistry import RiskPrior, diagnose, optimal_posterior
from support import MNIST, refused


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (([],), "empty"),
        (([0.1, math.nan],), "risks[1] = nan"),
        (([-0.1],), "risks[0] = -0.1"),
        (([0.1, 0.2], [1, -1]), "weights[1] = -1"),
        (([0.1, 0.2], [0, 0]), "all zero"),
        (([0.1, 0.2], [1]), "2 risks and 1 weights"),
        (([[0.1, 0.2]],), "from_losses"),
    ],
)
def test_bad_priors(arguments, words):
    with refused(words):
        RiskPrior(*arguments)


def test_from_losses():
    assert RiskPrior.from_losses([[0, 1, 1, 0], [0, 0, 0, 1]]).risks.tolist() == [0.5, 0.25]


def test_uninformed_priors_match_exact_counts():
    for clusters in (2, 10, 40):
        items = 10 * clusters
        ways = sum(math.comb(items, k) * 9**k for k in range(items + 1) if k <= 0.015 * items + 1e-9)
        found = RiskPrior.random_clusters(10, clusters).log_mass_below(0.015, inclusive=True)
        assert found == pytest.approx(math.log(ways) - items * math.log(10), rel=1e-12)
    assert RiskPrior.random_labelling(10, 60_000).log_mass_below(0.0165) < -50_000 * math.log(10)
    moved = Counter(
        sum(i != j for i, j in enumerate(order)) / 5 for order in itertools.permutations(range(5))
    )
    prior = RiskPrior.random_permutation(5)
    assert dict(zip(prior.risks, 120 * prior.weights, strict=True)) == pytest.approx(dict(moved))


@pytest.mark.parametrize(
    "law", [stats.beta(40, 60), stats.uniform(0.1, 0.3), stats.bernoulli(0.3), stats.beta(900, 900)]
)
def test_discretisation_brackets_the_law(law):
    r = np.linspace(0.0013, 0.9991, 301)
    upper, lower = (RiskPrior.from_distribution(law, side=side) for side in ("upper", "lower"))
    assert np.all(upper.log_mass_below(r, inclusive=True) <= law.logcdf(r) + 1e-9)
    assert np.all(lower.log_mass_below(r, inclusive=True) >= law.logcdf(r) - 1e-9)
    high, low = (optimal_posterior("maurer", prior, n=200, delta=0.05).value for prior in (upper, lower))
    assert 0 <= high - low < 2e-3


def test_a_law_with_negative_risks():
    with refused("support"):
        RiskPrior.from_distribution(stats.norm(0.3, 0.1))


@pytest.mark.parametrize(
    ("name", "clusters", "verdict"),
    [
        ("maurer", 38, "reached"),
        ("maurer", 40, "not reached"),
        ("catoni", 40, "too little mass"),
        ("zcp", 2, "unreachable"),
    ],
)
def test_verdicts(name, clusters, verdict):
    found = diagnose(name, RiskPrior.random_clusters(10, clusters), 0.015, **MNIST)
    assert found.verdict == verdict
    assert found.lower_limit <= found.posterior.value
    if verdict == "not reached":
        assert found.posterior.value == pytest.approx(0.01539, abs=5e-6)
    if verdict == "too little mass":
        assert found.shortfall > 370 * math.log(10)
        assert found.shortest_r == 0.01
