"""Certify a weighted forest on scikit-learn's digits, then do the same with shuffled labels.

The trees are grown on one part of the data, so they are a valid finite prior for a second part. A third
part estimates the true error. The predictor is the Gibbs classifier: one tree, drawn by its weight.
"""

import numpy as np
from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier

import pacregistry

DELTA = 0.05
BOUNDS = ["catoni", "mcallester", "maurer", "renyi", "chi-square"]


def report(title: str, images: np.ndarray, labels: np.ndarray) -> None:
    grow, certify, test = np.split(np.random.default_rng(0).permutation(len(labels)), [700, 1400])
    forest = RandomForestClassifier(100, max_features=0.5, random_state=0).fit(images[grow], labels[grow])
    losses = np.array([tree.predict(images) != labels for tree in forest.estimators_])
    prior = pacregistry.RiskPrior.from_losses(losses[:, certify])
    test_errors = losses[:, test].mean(axis=1)

    print(f"{title:<18}certificate  test error")
    for name in BOUNDS:
        posterior = pacregistry.optimal_posterior(name, prior, n=len(certify), delta=DELTA)
        print(f"{name:<18}{np.ceil(1e3 * posterior.value) / 1e3:<13.3f}{posterior.weights @ test_errors:.3f}")
    # The uniform mixture was not fitted to the second part, so for it that part is a held-out set.
    held_out = pacregistry.holdout_bound(prior.risks.mean(), n=len(certify), delta=DELTA)
    print(f"{'held-out':<18}{np.ceil(1e3 * held_out) / 1e3:<13.3f}{test_errors.mean():.3f}\n")


if __name__ == "__main__":
    images, labels = load_digits(return_X_y=True)
    report("true labels", images, labels)
    report("shuffled labels", images, np.random.default_rng(1).permutation(labels))
