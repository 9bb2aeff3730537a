"""The voters' weights that minimise a bound.

Any weights are valid, so a search that stops early or in a local minimum only loosens the certificate.
"""

from collections.abc import Mapping

import numpy as np

from pacregistry import margins
from pacregistry.arguments import masses
from pacregistry.certificates.losses_votes.statistic_formula import Evaluator, NamedFloats, StatisticFormula
from pacregistry.certificates.losses_votes.vote_statistics import Tally
from pacregistry.hints import Floats

# The relative step of a central difference, where its rounding and its truncation are both near 1e-10.
_STEP = 1e-5
# Starting points from the prior to the best voter alone, about a factor of two apart in temperature.
_STARTS = 16
# A round tunes the parameters and then the weights. Forests settle in five rounds of some thirty steps.
_MOST_ROUNDS, _MOST_STEPS = 30, 1000


class _WeightObjective:
    """The bound as a function of the square roots of the weights.

    In those, KL curves equally in every direction, and a small weight can still grow. In logits, it cannot.
    """

    def __init__(self, formula: StatisticFormula, tallies: Mapping[str, Tally], log_prior: Floats) -> None:
        self.formula, self.tallies, self.log_prior = formula, tallies, log_prior
        self.highs = np.array([*(float(s.largest) for s in formula.bound.statistics), np.inf])

    def measure(self, weights: Floats) -> tuple[NamedFloats, Floats]:
        """The statistics and d, and a row with the gradient of each."""
        held = weights > 0
        log_density = np.zeros(len(weights))
        log_density[held] = np.log(weights[held]) - self.log_prior[held]
        found = {name: tally(weights) for name, tally in self.tallies.items()}
        found["d"] = max(float(weights @ log_density), 0.0), log_density
        point = {
            name: min(value, high) for (name, (value, _)), high in zip(found.items(), self.highs, strict=True)
        }
        return point, np.array([gradient for _, gradient in found.values()])

    def __call__(self, roots: Floats, evaluate: Evaluator) -> tuple[float, Floats]:
        total = roots @ roots
        weights = roots**2 / total
        point, gradients = self.measure(weights)
        centre = np.array(list(point.values()))
        # A statistic matters on the scale of 1/n, and d on that of log(1/delta).
        step = _STEP * (centre + np.append(np.full(len(self.tallies), 1 / self.formula.setting["n"]), 1))
        above, below = np.minimum(centre + np.diag(step), self.highs), np.maximum(centre - np.diag(step), 0)
        trials = np.vstack([centre, above, below])
        values = evaluate(dict(zip(point, trials.T, strict=True)))
        if not np.isfinite(values).all():
            return np.inf, np.zeros(len(roots))
        rises, falls = values[1:].reshape(2, -1)
        gradient = (rises - falls) / np.diag(above - below) @ gradients
        return float(values[0]), 2 * roots / total * (gradient - weights @ gradient)


def _start(objective: _WeightObjective, error_rates: Floats) -> tuple[Floats, NamedFloats]:
    """The best Gibbs posterior, tuned. A bound that is capped, and so flat, at the prior may not be there."""
    coldest = 10 * objective.formula.setting["n"]
    logs = objective.log_prior - np.append(0, np.geomspace(1, coldest, _STARTS))[:, None] * error_rates
    starts = np.exp(logs - logs.max(axis=1, keepdims=True))
    starts /= starts.sum(axis=1, keepdims=True)
    best, tuned, _ = objective.formula.best_of([objective.measure(weights)[0] for weights in starts])
    return starts[best], tuned


def _descend(
    objective: _WeightObjective, weights: Floats, tuned: NamedFloats
) -> tuple[float, Floats, NamedFloats]:
    """A local minimum, and where it is: L-BFGS on the weights, in turn with the tuning of the symbols."""
    from scipy.optimize import minimize

    formula, options = objective.formula, {"maxiter": _MOST_STEPS, "ftol": margins.FEW_ROUNDINGS, "gtol": 0}
    for _ in range(_MOST_ROUNDS):
        # A root that is 0, as where the prior is, has no gradient and stays 0.
        found = minimize(
            objective, np.sqrt(weights), (formula.in_data(tuned),), "L-BFGS-B", jac=True, options=options
        )
        weights, value = found.x**2 / (found.x @ found.x), found.fun
        if formula.is_tuned:
            _, tuned, value = formula.best_of([objective.measure(weights)[0]])
        if not value < found.fun * (1 - margins.SEARCH):
            break
    return value, weights, tuned


def optimal_weights(
    formula: StatisticFormula, tallies: Mapping[str, Tally], log_prior: Floats, error_rates: Floats
) -> tuple[Floats, NamedFloats]:
    """The weights and the tuned symbols."""
    objective = _WeightObjective(formula, tallies, log_prior)
    value, weights, tuned = _descend(objective, *_start(objective, error_rates))
    # One voter who outweighs the rest can be a local minimum of a bound that rewards disagreement.
    if weights.max() > 1 / 2:
        prior = np.exp(masses.normalised(log_prior)[0])
        other = _descend(objective, prior, formula.tune(objective.measure(prior)[0]))
        if other[0] < value:
            _, weights, tuned = other
    return weights, tuned
