"""The five families that are grids of problems with independent errors.

Three grids are tested with losses in [0, 1]. Their union is tested again with larger losses or, if the bound
has given parameters, with losses of several scales. See `problems` for the symbols M, k and w.
"""

import math
from collections.abc import Callable

import numpy as np

from pacregistry.arguments.limits import Limits
from pacregistry.arithmetic.batches import take
from pacregistry.bounds.bound import Bound
from pacregistry.hints import Floats
from pacregistry.validity.audit.audited_bound import (
    NO_UNIT_VALUE,
    AuditedBound,
    bernoulli_losses,
    unit_losses,
)
from pacregistry.validity.audit.findings import USUAL_DELTA, Findings
from pacregistry.validity.audit.independent_errors import bisect, search_problems
from pacregistry.validity.audit.problems import MAX_LOG_COUNT, Problems, concatenate, grid, nearest_problems

# No finite formula holds for every unbounded loss. The second scale refutes a formula with a huge constant.
_UNBOUNDED_SCALES = (1e3, 1e30)
# A formula with a wrong power of the scale is too low at one extreme. Scale 1 tests its constant alone.
_GIVEN_SCALES = (1.0, 1000.0, 0.001, 10.0, 0.1)
_MIN_SCALE, _MAX_SCALE = 1e-15, 1e15


def best_of_m(limits: Limits) -> Problems:
    """Point-mass posteriors on problems of moderate size, whose counterexamples are the easiest to read."""
    return grid(
        n=limits.nearest_n((1, 2, 3, 5, 10, 20, 50, 100, 300, 1_000, 10_000, 100_000)),
        # Near 1, log(1/delta) vanishes and leaves no slack. Near 0, it outweighs every other term.
        delta=limits.nearest_delta((USUAL_DELTA, 0.5, 0.9, 0.999, 1e-4, 1e-12)),
        log_count=np.log((1, 2, 5, 20, 100, 1e4, 1e8, 1e20, 1e100)),
        error_rate=(0, 1e-4, 1e-3, 0.01, 0.03, 0.1, 0.2, 0.3, 0.4, 0.45, 0.5, 0.65, 0.8, 0.95, 1),
    )


def large_problems(limits: Limits) -> Problems:
    """Point-mass posteriors with up to 1e450000 predictors and 1e15 examples.

    A constant that is 0.5% too small fails only once 0.005 d exceeds the slack of log n in a valid bound.
    """
    coarse = grid(
        n=limits.nearest_n([30, 100, 300, *np.logspace(3, 15, 13)]),
        # The smallest delta tests the coefficient of log(1/delta), as the largest M tests that of d.
        delta=limits.nearest_delta((USUAL_DELTA, 0.999, 1e-300)),
        log_count=math.log(10) * np.array([0, 10, 100, 1_000, 10_000, 100_000]),
        error_rate=(0, 1e-9, 1e-6, 1e-4, 1e-3, 0.01, 0.1, 0.3, 0.45, 0.5, 0.7, 0.9, 0.99),
    )
    # At the largest M, log n is negligible and only x and d/n matter, so that plane is covered finely.
    small = np.outer(np.logspace(-10, -2, 9), [1, 2, 5]).ravel()
    sizes = np.outer(np.logspace(5, 14, 10), [1, 3]).reshape(-1, 1)
    fine = nearest_problems(
        n=limits.nearest_n(sizes),
        delta=limits.nearest_delta(USUAL_DELTA),
        # Where n is cut down to the largest that is claimed, log M shrinks with it, which keeps d/n.
        log_count=MAX_LOG_COUNT * np.minimum(limits.max_n / sizes, 1),
        error_rate=[0, *small, *np.linspace(0.1, 0.9, 33), *(1 - small[small > 1e-4])],
    )
    return concatenate([coarse, fine])


def spread_posteriors(limits: Limits) -> Problems:
    """Posteriors with w < 1, which reach divergences that a point mass cannot.

    Those are all finite divergences if D(0) is infinite, and the small ones if d is bounded.
    """
    return grid(
        n=limits.nearest_n((1, 10, 100, 1e3, 1e4, 1e5, 1e6, 1e9, 1e12)),
        # Near 1, log(1/delta) vanishes, so even a slight gain from the chosen predictor causes a failure.
        delta=limits.nearest_delta((USUAL_DELTA, 0.999999)),
        log_count=(100 * math.log(10), 10_000 * math.log(10), MAX_LOG_COUNT),
        error_rate=(0, 0.01, 0.3, 0.5),
        weight=(1e-4, 0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99, 0.999999),
    )


def _all_grids(limits: Limits) -> Problems:
    # A third of the moderate problems is enough to give a simple counterexample.
    moderate = take(best_of_m(limits), slice(None, None, 3))
    return concatenate([moderate, large_problems(limits), spread_posteriors(limits)])


def search_unit_losses(
    make_grid: Callable[[Limits], Problems], bound: Bound, local_search: bool = True
) -> Findings:
    """Search one grid, with an error costing 1, or the bound's `max_loss` if that is smaller."""
    if (subject := unit_losses(bound)) is None:
        return Findings(why_skipped=NO_UNIT_VALUE)
    problems = make_grid(Limits.to_explore(bound)).with_scale(subject.max_loss)
    return search_problems(subject, problems, local_search)


def search_larger_losses(bound: Bound) -> Findings:
    """Search all grids, with an error costing more than 1."""
    if bound.max_loss <= 1:
        return Findings(why_skipped="the loss is at most 1")
    if bound.family.open_of_kind("given"):
        return Findings(why_skipped="the family of given parameters covers them")
    problems = _all_grids(Limits.to_explore(bound))
    scales = _UNBOUNDED_SCALES if math.isinf(bound.max_loss) else (bound.max_loss,)
    scaled = concatenate([problems.with_scale(scale) for scale in scales])
    return search_problems(AuditedBound(bound, {}, bound.max_loss), scaled)


@np.errstate(all="ignore")
def search_given_parameters(bound: Bound) -> Findings:
    """Search all grids at several scales of the loss, with each given parameter at its tight value.

    If the user set a given parameter, the loss is scaled to satisfy its condition instead.
    """
    if not bound.family.open_of_kind("given"):
        return Findings(why_skipped="the bound has none")
    if (subject := bernoulli_losses(bound)) is None:
        return Findings(why_skipped="a given parameter has neither a bernoulli_value nor a unit_loss_value")
    problems = _all_grids(Limits.to_explore(bound))
    if subject.tight.keys() & bound.settings.keys():
        scale = _largest_admissible_scale(subject, problems.chernoff_p)
    else:
        # The grids are dense, so one random scale for each problem is enough.
        scale = np.minimum(np.random.default_rng(0).choice(_GIVEN_SCALES, problems.n.size), subject.max_loss)
    return search_problems(subject, problems.with_scale(scale))


def _largest_admissible_scale(subject: AuditedBound, p: Floats) -> Floats:
    """For each error probability p, the largest admissible scale that has five significant digits."""
    max_scale = min(subject.max_loss, _MAX_SCALE)
    ends = np.full_like(p, math.log(_MIN_SCALE)), np.full_like(p, math.log(max_scale))
    scale = np.exp(bisect(lambda z: subject.admits(p, np.exp(z)), *ends))
    unit = 10 ** (np.floor(np.log10(scale)) - 4)
    # If the boundary is a round number, it is admissible, but bisection stops just short of it.
    return np.asarray(np.minimum(np.floor(scale / unit * (1 + 1e-9)) * unit, max_scale))
