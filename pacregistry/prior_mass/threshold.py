"""The threshold of the phase transition: the largest risk at which the prior itself reaches a target."""

import math

import numpy as np

from pacregistry import margins
from pacregistry.arguments.call import Arguments
from pacregistry.arithmetic.batches import Setting, flatten
from pacregistry.bounds.bound import Bound
from pacregistry.hints import Floats, Numbers
from pacregistry.optimize.roots import ladder
from pacregistry.prior_mass.b_min_search import TwoPointSearch

# Risks that bracket the threshold. The search starts in the middle, where most thresholds lie.
_RUNGS = (0.0, 1e-12, 1e-6, 1e-3, 0.1, 1.0, 1e3, 1e12, 1e300)
# A float's relative precision, for any threshold above 1e-14.
_PRECISION = 1e-30


def threshold(bound: Bound, target: Numbers, *, n: Numbers, delta: Numbers) -> Floats:
    """Rounded down, with open parameters tuned. It is -inf where the target is below the floor."""
    given, tuner = Arguments(target=target, n=n, delta=delta), TwoPointSearch(bound).tuner
    goal = given.checked("target", 0, math.inf, "[)")
    # A bound that stops at a cap, or at the largest loss, reaches it exactly. Such a target is left alone.
    goal = goal * (1 - margins.PLAN * ((goal != tuner.model.cap) & (goal != bound.max_loss)))
    data, shape = flatten((goal, given.setting(bound)))

    def overshoot(x: Floats, part: tuple[Floats, Setting]) -> Floats:
        return tuner.at_prior(np.minimum(x, bound.max_loss), part[1]) - part[0]

    low, _ = ladder(overshoot, _RUNGS, data, math.prod(shape), _PRECISION)
    return np.minimum(low, bound.max_loss).reshape(shape)
