"""Two priors that no bound of class B(D, b) can tell apart, but that bounds on per-example losses can.

A bound b(x, d) sees a prior only through its predictors' empirical risks (Picard-Weibel et al. 2025).
Here each predictor of one prior has a twin in the other, with the same risk. One has a loss of 0 or 1 on
each example. Its twin has nearly the same loss on all of them.
"""

import math

import numpy as np

import pacregistry

N, DELTA = 1000, 0.05
risks = np.arange(100, 500, 4) / N
priors = {
    "all or nothing": (np.arange(N) < np.round(N * risks)[:, None]).astype(float),
    "steady": risks[:, None] + np.resize([-0.05, 0.05], N),
}


def show(name: str, values: list[float]) -> None:
    print(f"{name:<24}" + "".join(f"{math.ceil(1e4 * value) / 1e4:>16.4f}" for value in values))


if __name__ == "__main__":
    print(" " * 24 + "".join(f"{name:>16}" for name in priors))
    for name in ("maurer", "catoni", "germain"):
        best = [
            pacregistry.optimal_posterior(name, pacregistry.RiskPrior.from_losses(losses), n=N, delta=DELTA)
            for losses in priors.values()
        ]
        show(f"{name}, at its best", [posterior.value for posterior in best])
    # These bounds hold for any posterior, so reuse the ones that were optimal for germain.
    for name in pacregistry.names("losses"):
        pairs = zip(priors.values(), best, strict=True)
        show(
            name,
            [pacregistry.certify_losses(name, losses, p.weights, delta=DELTA).value for losses, p in pairs],
        )
