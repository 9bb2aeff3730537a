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
from pacregistry.optimize.branch_and_bound import Bracket
from pacregistry.prior_mass.b_min_in_balls import ShareInterval, TwoPointProblem, is_narrow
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
    """A lower and an upper bound on log Q-bar. A wrong `estimate` only costs time."""
    if problem.enclose_at_prior(sympy.S.Zero, target)[0] > 0:
        return 0.0, 0.0
    if problem.enclose_at_prior(problem.r, target)[1] <= 0:
        return -math.inf, -math.inf
    search = _MassBisection(problem, target, rtol)
    search.bracket(math.log(-estimate) if -math.inf < estimate < 0 else 0.0)
    if search.low == -math.inf and search.every_positive_mass_suffices():
        return -math.inf, -math.inf
    search.bisect()
    return search.low, search.high


class _MassBisection:
    """The log mass `low` is proved to miss the target, and `high` is proved to reach it.

    Masses are tried by their depth, log(-log mass), in which a relative width of the log is a difference.
    """

    def __init__(self, problem: TwoPointProblem, target: sympy.Rational, rtol: float) -> None:
        self.problem, self.target, self.rtol = problem, target, rtol
        self.low, self.high = -math.inf, 0.0

    def bracket(self, depth: float) -> None:
        """Try ever further to each side of an estimated depth, until both ends are found."""
        step = self.rtol / 3
        while (self.low == -math.inf or self.high == 0) and step < _STRIDE * (_DEPTHS[1] - _DEPTHS[0]):
            self._try(depth + step)
            self._try(depth - step)
            step *= _STRIDE

    def bisect(self) -> None:
        while self.low > -math.inf and self.high < 0 and not is_narrow(self.low, self.high, self.rtol):
            middle = (math.log(-self.low) + math.log(-self.high)) / 2
            if not self._try(middle):
                self._try(middle + self.rtol / 3)
                self._try(middle - self.rtol / 3)
                return

    def every_positive_mass_suffices(self) -> bool:
        """If D grows only linearly, B_min jumps as the mass leaves 0, and may jump past the target."""
        slope = _asymptotic_slope(self.problem.family)
        return slope is not None and self._gap(replace(self.problem, asymptotic_slope=slope)).high <= 0

    def _try(self, depth: float) -> bool:
        """Move an end to this mass, if it lies between the ends. False if neither side could be proved."""
        log_mass = -math.exp(min(max(depth, _DEPTHS[0]), _DEPTHS[1]))
        if not self.low < log_mass < self.high:
            return True
        gap = self._gap(replace(self.problem, log_mass=log_mass))
        if gap.low > 0:
            self.low = log_mass
        elif gap.high <= 0:
            self.high = log_mass
        return gap.low > 0 or gap.high <= 0

    def _gap(self, problem: TwoPointProblem) -> Bracket[ShareInterval]:
        """Bounds on B_min - target, narrowed until they show its sign."""
        tie = _TIE * float(self.target)
        return problem.enclose_gap(self.target, lambda low, high: low > 0 or high <= 0 or high - low < tie)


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
