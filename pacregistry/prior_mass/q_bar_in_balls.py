"""A rigorous enclosure of log Q-bar at one point, by bisection on the mass.

B_min is non-increasing in the prior's mass on risk 0 (PW Theorem 2). So Q-bar lies between a mass for which
B_min is proved to exceed the target, and one for which it is proved not to. `b_min_in_balls` gives the
proofs. The float solver only suggests where to start.
"""

import math
from dataclasses import replace
from functools import lru_cache

import sympy

from pacregistry.arithmetic.intervals import Interval
from pacregistry.assumptions.divergence_range import end_limits
from pacregistry.assumptions.domain import domain_of
from pacregistry.bounds.bound import Bound
from pacregistry.evaluation.divergence import MAX_LOG_RATIO
from pacregistry.inequalities.tactics import Method
from pacregistry.prior_mass.b_min_in_balls import TwoPointProblem, is_narrow
from pacregistry.step_budget import OutOfSteps, attempt
from pacregistry.symbols import t

# The factor by which each trial moves further from a wrong estimate. Seven trials then cover every float.
_STRIDE = 32
# The range of log(-log mass) that is tried: from a mass within 1e-300 of 1 to the smallest that is handled.
_DEPTHS = (math.log(1e-300), math.log(MAX_LOG_RATIO))
# A B_min this near the target, relatively, counts as a tie, which more splitting would not break.
_TIE = 1e-25
# Ten times the steps that the divergences in use need, and the clock as a backstop for sympy's limits.
_SLOPE_STEPS, _SLOPE_SECONDS = 20_000, 15.0


def enclose_log_q_bar(
    problem: TwoPointProblem, target: sympy.Rational, estimate: float, rtol: float
) -> tuple[float, float]:
    """A lower and an upper bound on log Q-bar. A wrong `estimate` only costs time.

    The log mass `low` is proved to miss the target, and `high` is proved to reach it. Masses are tried by
    their depth, log(-log mass), in which a relative width of the log is a difference.
    """
    if problem.enclose_at_prior(sympy.S.Zero, target)[0] > 0:
        return 0.0, 0.0
    if problem.enclose_at_prior(problem.r, target)[1] <= 0:
        return -math.inf, -math.inf
    low, high = -math.inf, 0.0

    def try_depth(depth: float) -> bool:
        """Move an end to this mass, if it lies between the ends. False if neither side could be proved."""
        nonlocal low, high
        log_mass = -math.exp(min(max(depth, _DEPTHS[0]), _DEPTHS[1]))
        if not low < log_mass < high:
            return True
        reaches = _reaches(replace(problem, log_mass=log_mass), target)
        if reaches is not None:
            low, high = (low, log_mass) if reaches else (log_mass, high)
        return reaches is not None

    # Try ever further to each side of the estimate, until both ends are found.
    start, step = math.log(-estimate) if -math.inf < estimate < 0 else 0.0, rtol / 3
    while (low == -math.inf or high == 0) and step < _STRIDE * (_DEPTHS[1] - _DEPTHS[0]):
        try_depth(start + step)
        try_depth(start - step)
        step *= _STRIDE
    # If D grows only linearly, B_min jumps as the mass leaves 0, and may jump past the target.
    slope = _asymptotic_slope(problem.family) if low == -math.inf else None
    if slope is not None and _reaches(replace(problem, asymptotic_slope=slope), target):
        return -math.inf, -math.inf
    while low > -math.inf and high < 0 and not is_narrow(low, high, rtol):
        middle = (math.log(-low) + math.log(-high)) / 2
        if not try_depth(middle):
            try_depth(middle + rtol / 3)
            try_depth(middle - rtol / 3)
            break
    return low, high


def _reaches(problem: TwoPointProblem, target: sympy.Rational) -> bool | None:
    """Whether B_min <= target, or None if neither that nor its opposite is proved."""
    tie = _TIE * float(target)
    low, high = problem.enclose_gap(target, lambda low, high: low > 0 or high <= 0 or high - low < tie)
    return False if low > 0 else True if high <= 0 else None


@lru_cache(maxsize=256)
def _asymptotic_slope(family: Bound) -> sympy.Expr | None:
    """An S with D(t) - D(1) <= S (t - 1) for every t >= 1, if D is proved to grow only linearly."""
    domain = domain_of(family)

    def prove() -> sympy.Expr | None:
        prover = domain.prover(Method.ALGEBRA)
        slope = end_limits(family.D, prover)[1]
        if slope is None or slope.is_infinite:
            return None
        gap = slope * (t - 1) + family.d_min - family.D
        # If d is bounded, the proof of that has already shown this inequality.
        holds = domain.d_max is not sympy.oo or prover.within({t: Interval.between(1, sympy.oo)}).holds(gap)
        return slope if holds else None

    try:
        return attempt(prove, _SLOPE_STEPS, _SLOPE_SECONDS)
    except (OutOfSteps, TimeoutError):
        return None
