import itertools
import math
import pickle
from collections import Counter
from functools import partial

import numpy as np
import pytest
from scipy import stats

from pacregistry import Bound, RefutedBoundWarning, RiskPrior, diagnose, lower_limit, optimal_posterior
from pacregistry.posteriors.diagnosis import Outcome
from support import KL, MNIST, refused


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


@pytest.mark.parametrize("call", [optimal_posterior, lower_limit, partial(diagnose, target=0.2)])
def test_a_matrix_of_losses_fixes_n(call):
    prior = RiskPrior.from_losses(np.arange(1000) < np.array([[100], [300]]))
    call("maurer", prior, n=1000, delta=0.05)
    with refused("n = 40000", "1000 examples"):
        call("maurer", pickle.loads(pickle.dumps(prior)), n=40_000, delta=0.05)


def test_weights_are_paired_with_the_losses_by_label():
    pandas = pytest.importorskip("pandas")
    losses = pandas.DataFrame([[0, 0], [1, 1]], index=["good", "bad"])
    prior = RiskPrior.from_losses(losses, pandas.Series({"bad": 0.9, "good": 0.1}))
    assert dict(zip(prior.risks, prior.weights, strict=True)) == pytest.approx({0: 0.1, 1: 0.9})
    with refused("weights", "different indexes"):
        RiskPrior.from_losses(losses, pandas.Series({"other": 0.9, "good": 0.1}))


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


def binomial(n, p):
    if not hasattr(stats, "Binomial"):
        pytest.skip("This scipy has only the older family of distributions.")
    return stats.Binomial(n=n, p=p)


@pytest.mark.parametrize("side", ["upper", "lower"])
@pytest.mark.parametrize(
    ("law", "masses"),
    [
        (lambda: binomial(1, 0.9), {0: 0.1, 1: 0.9}),
        (lambda: binomial(2, 0.5), {0: 0.25, 1: 0.5, 2: 0.25}),
        (lambda: stats.bernoulli(0.9), {0: 0.1, 1: 0.9}),
        (lambda: stats.bernoulli(0.9, 0.1), {0.1: 0.1, 1.1: 0.9}),
        (lambda: stats.binom(n=2, p=0.5, loc=0.3), {0.3: 0.25, 1.3: 0.5, 2.3: 0.25}),
        (lambda: stats.hypergeom(4, 2, 2), {0: 1 / 6, 1: 4 / 6, 2: 1 / 6}),
        (lambda: stats.rv_discrete(values=([0.7, 0.123], [0.4, 0.6])), {0.123: 0.6, 0.7: 0.4}),
        (lambda: stats.rv_discrete(values=([0.7, 0.123], [0.4, 0.6]))(loc=0.1), {0.223: 0.6, 0.8: 0.4}),
    ],
)
def test_a_discrete_law_keeps_its_point_masses(law, masses, side):
    prior = RiskPrior.from_distribution(law(), side=side)
    assert prior.risks.tolist() == pytest.approx(list(masses), rel=1e-14)
    assert prior.weights.tolist() == pytest.approx(list(masses.values()), rel=1e-12)


def test_a_discrete_law_with_more_values_than_atoms():
    r = np.arange(301)
    exact = np.array([math.log(ways) for ways in itertools.accumulate(math.comb(300, k) for k in r)])
    exact -= 300 * math.log(2)
    upper, lower = (
        RiskPrior.from_distribution(binomial(300, 0.5), side=side, atoms=32) for side in ("upper", "lower")
    )
    assert max(len(upper), len(lower)) <= 33
    assert np.all(upper.log_mass_below(r, inclusive=True) <= exact + 1e-9)
    assert np.all(lower.log_mass_below(r, inclusive=True) >= exact - 1e-9)
    assert lower.risks @ lower.weights > 145
    assert upper.risks @ upper.weights < 155


def test_an_unbounded_discrete_law_is_rounded_down_only():
    prior = RiskPrior.from_distribution(stats.poisson(2), side="lower")
    assert prior.risks @ prior.weights == pytest.approx(2, rel=1e-9)
    with refused("Truncate"):
        RiskPrior.from_distribution(stats.poisson(2))


def test_a_law_with_negative_risks():
    with refused("support"):
        RiskPrior.from_distribution(stats.norm(0.3, 0.1))


def test_a_law_with_impossible_parameters():
    with refused("parameters"):
        RiskPrior.from_distribution(stats.beta(-1, 2))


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


def test_a_verdict_on_listed_risks_says_what_it_is_about():
    found = diagnose("maurer", np.linspace(0.7, 0.9, 200), 0.4, n=1500, delta=0.05)
    assert found.verdict is Outcome.TOO_LITTLE_MASS
    assert "these 200 predictors alone" in found.explanation
    assert "below 1/200" in repr(found)


def test_a_refuted_bound_comes_with_its_counterexample():
    bound = Bound("typed", D=KL, b="x + d/(10*n)")
    with pytest.warns(RefutedBoundWarning, match="Counterexample: n ="):
        lower_limit(bound, [0.1, 0.3], n=1000, delta=0.05)
    with refused("Counterexample: n =", "assume=True"):
        diagnose(bound, [0.1, 0.3], 0.2, n=1000, delta=0.05)


def test_a_verdict_on_a_formula_needs_no_caveat():
    found = diagnose("maurer", RiskPrior.random_permutation(10), 0.015, **MNIST)
    assert found.explanation == "The optimal posterior reaches the target."
