"""The voters' weights that minimise a bound, by L-BFGS alternating with the tuning of its symbols.

The bound holds for all weights, so stopping early or in a local minimum only loosens the certificate.
"""

from collections.abc import Mapping
from functools import partial

import numpy as np

from pacregistry import margins
from pacregistry.arguments import masses
from pacregistry.certificates.losses_votes.statistic_formula import (
    FloatFormula,
    NamedFloats,
    StatisticFormula,
)
from pacregistry.certificates.losses_votes.vote_statistics import WeightedStatistic
from pacregistry.hints import Floats

# The relative step of a central difference, where its rounding and its truncation are both near 1e-10.
_STEP = 1e-5
# Starting points from the prior to the best voter alone, about a factor of two apart in temperature.
_STARTS = 16
# A round tunes the parameters and then the weights. Random forests take about five rounds of thirty steps.
_MAX_ROUNDS, _MAX_STEPS = 30, 1000


class WeightSearch:
    """Minimises the bound as a function of the square roots of the weights.

    In these coordinates KL has the same curvature in every direction, and a small weight can still grow. In
    logits its gradient would vanish.
    """

    def __init__(
        self, formula: StatisticFormula, statistics: Mapping[str, WeightedStatistic], log_prior: Floats
    ) -> None:
        self.formula, self.statistics, self.log_prior = formula, statistics, log_prior
        self.highs = np.array([*(float(s.largest) for s in formula.bound.statistics), np.inf])

    def _point_and_gradients(self, weights: Floats) -> tuple[NamedFloats, Floats]:
        """The statistics and d, and a row with the gradient of each."""
        support = weights > 0
        log_density = np.zeros(len(weights))
        log_density[support] = np.log(weights[support]) - self.log_prior[support]
        values = {name: statistic(weights) for name, statistic in self.statistics.items()}
        values["d"] = max(float(weights @ log_density), 0.0), log_density
        point = {
            name: min(value, high)
            for (name, (value, _)), high in zip(values.items(), self.highs, strict=True)
        }
        return point, np.array([gradient for _, gradient in values.values()])

    def _point(self, weights: Floats) -> NamedFloats:
        return self._point_and_gradients(weights)[0]

    def _value_and_gradient(self, roots: Floats, evaluate: FloatFormula) -> tuple[float, Floats]:
        total = roots @ roots
        weights = roots**2 / total
        point, gradients = self._point_and_gradients(weights)
        centre = np.array(list(point.values()))
        # A statistic matters on the scale of 1/n, and d on that of log(1/delta).
        step = _STEP * (centre + np.append(np.full(len(self.statistics), 1 / self.formula.setting["n"]), 1))
        above, below = np.minimum(centre + np.diag(step), self.highs), np.maximum(centre - np.diag(step), 0)
        trials = np.vstack([centre, above, below])
        values = evaluate(dict(zip(point, trials.T, strict=True)))
        if not np.isfinite(values).all():
            return np.inf, np.zeros(len(roots))
        at_above, at_below = values[1:].reshape(2, -1)
        gradient = (at_above - at_below) / np.diag(above - below) @ gradients
        return float(values[0]), 2 * roots / total * (gradient - weights @ gradient)

    def _descend(self, weights: Floats, tuned: NamedFloats) -> tuple[float, Floats, NamedFloats]:
        """A local minimum: its value, its weights and its tuned symbols."""
        from scipy.optimize import minimize

        options = {"maxiter": _MAX_STEPS, "ftol": margins.ROUNDING, "gtol": 0}
        for _ in range(_MAX_ROUNDS):
            # A weight of 0, as where the prior has no mass, has no gradient and stays 0.
            objective = partial(self._value_and_gradient, evaluate=self.formula.function_of_statistics(tuned))
            descent = minimize(objective, np.sqrt(weights), method="L-BFGS-B", jac=True, options=options)
            weights, value = descent.x**2 / (descent.x @ descent.x), descent.fun
            if self.formula.is_tuned:
                _, tuned, value = self.formula.best_of([self._point(weights)])
            if not value < descent.fun * (1 - margins.SEARCH):
                break
        return value, weights, tuned

    def run(self, error_rates: Floats) -> tuple[Floats, NamedFloats]:
        """The best weights that the search finds, and the tuned symbols for them."""
        # Start from the best Gibbs posterior. At the prior, a capped bound may be flat.
        betas = np.append(0, np.geomspace(1, 10 * self.formula.setting["n"], _STARTS))
        logs = self.log_prior - betas[:, None] * error_rates
        starts = np.exp(logs - logs.max(axis=1, keepdims=True))
        starts /= starts.sum(axis=1, keepdims=True)
        best, tuned, _ = self.formula.best_of([self._point(weights) for weights in starts])
        value, weights, tuned = self._descend(starts[best], tuned)
        # One voter that outweighs the rest can be a local minimum of a bound that rewards disagreement.
        if weights.max() > 1 / 2:
            prior = np.exp(masses.normalise(self.log_prior)[0])
            other = self._descend(prior, self.formula.tune(self._point(prior)))
            if other[0] < value:
                _, weights, tuned = other
        return weights, tuned
