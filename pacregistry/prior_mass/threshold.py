"""The threshold of the phase transition: Q-bar is 0 for every r up to this risk.

A prior that has all its mass on risk r is its own posterior, with the bound b(r, D(1)). By A1 that is
non-decreasing in r, so a root search finds the largest r at which it reaches the target.
"""

import math

import numpy as np

from pacregistry import margins
from pacregistry.arguments.call import Arguments
from pacregistry.arithmetic.batches import Setting, flatten
from pacregistry.bounds.bound import Bound
from pacregistry.hints import Floats, Numbers
from pacregistry.optimize.roots import find_root
from pacregistry.prior_mass.b_min_search import TwoPointSearch

# Risks that bracket the threshold. The search starts in the middle, where most thresholds lie.
_TRIAL_RISKS = (0.0, 1e-12, 1e-6, 1e-3, 0.1, 1.0, 1e3, 1e12, 1e300)
# An absolute tolerance that gives a float's relative precision, for any threshold above 1e-14.
_PRECISION = 1e-30


def threshold(bound: Bound, target: Numbers, *, n: Numbers, delta: Numbers) -> Floats:
    """The threshold at the best parameter values, rounded down. It is -inf if the target is unreachable."""
    given, search = Arguments(target=target, n=n, delta=delta), TwoPointSearch(bound).parameter_search
    goal = given.in_range("target", 0, math.inf, "[)")
    # A bound that stops at a cap, or at the largest loss, reaches it exactly. Such a target is left alone.
    goal = goal * (1 - margins.PLAN * ((goal != search.compiled.cap) & (goal != bound.max_loss)))
    batch, shape = flatten((goal, given.setting(bound)))

    def overshoot(x: Floats, part: tuple[Floats, Setting]) -> Floats:
        return search.minimum_at_prior(np.minimum(x, bound.max_loss), part[1]) - part[0]

    risk = find_root(overshoot, _TRIAL_RISKS, batch, math.prod(shape), _PRECISION)
    return np.minimum(risk, bound.max_loss).reshape(shape)
