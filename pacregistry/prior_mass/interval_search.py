"""Certain limits on B_min and on log Q-bar, at one point."""

import math
from dataclasses import dataclass, replace

import sympy

from pacregistry.arithmetic import balls
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.exact import substitute
from pacregistry.errors import PacRegistryError
from pacregistry.evaluation.backends.balls import enclose
from pacregistry.evaluation.backends.intervals import enclosure
from pacregistry.evaluation.divergence import FAR
from pacregistry.optimize.branch_and_bound import Bracket
from pacregistry.prior_mass.ball_objective import (
    ShareInterval,
    TwoPointProblem,
    float_limits,
    formulas_of,
    steepest_slope,
)
from pacregistry.symbols import d, x

# How much further from a wrong estimate each trial goes. Seven trials then cover every float.
_STRIDE = 32
# The range of log(-log mass) that is tried: from a mass within 1e-300 of 1 to the least that is handled.
_DEPTHS = (math.log(1e-300), math.log(FAR))
# A B_min this near the target, relatively, counts as a tie, which more splitting would not break.
_TIE = 1e-25


def is_narrow(low: float, high: float, rtol: float) -> bool:
    """Whether the width is within `rtol` of the end that is nearer 0."""
    return low == high or high - low <= rtol * min(abs(low), abs(high)) < math.inf


@dataclass(frozen=True)
class ExactInputs:
    """One entry of the inputs. These numbers are read as their shortest decimals, like those in a formula."""

    family: Bound
    setting: dict[str, sympy.Rational]
    r: sympy.Rational

    def at_prior(self, risk: sympy.Rational, above: sympy.Rational = sympy.S.Zero) -> tuple[float, float]:
        """Limits on b(risk, D(1)) - `above`. Exact substitution settles ties, as at a jump or a cap."""
        values = {sympy.Symbol(name): value for name, value in self.setting.items()}
        gap = substitute(formulas_of(self.family).b, values | {x: risk, d: sympy.S.Zero}) - above
        try:
            low, high = float_limits(enclose(gap, {}))
        except balls.NotReal as failure:
            raise PacRegistryError(f"{self.family.name} is not a real number here: {failure}.") from None
        # The ball around a value very near the top of its range, as a kl inverse near 1, reaches past it.
        return low, min(high, 0.0) if enclosure(gap, {}).high <= 0 else high

    @property
    def problem(self) -> TwoPointProblem:
        """The two-atom problem, still without its masses."""
        return TwoPointProblem(formulas_of(self.family), self.setting, self.r)


def b_min_limits(
    point: ExactInputs, q: float | None, log_mass: float | None, rtol: float
) -> tuple[float, float]:
    """Limits on B_min, for a prior given by one of q and `log_mass`."""
    if q == 1 or log_mass == -math.inf:
        return point.at_prior(point.r)
    if 0 in (q, log_mass, point.r):
        return point.at_prior(sympy.S.Zero)
    found = replace(point.problem, q=q, log_mass=log_mass).least(
        lambda low, high: is_narrow(low, high, rtol), sympy.S.Zero
    )
    return found.low, found.high


class _MassSearch:
    """A log mass that provably fails, `low`, and one that provably reaches the target, `high`.

    B_min does not grow with the mass (PW Theorem 2), so log Q-bar lies between the two. Masses are tried by
    their depth, log(-log mass), in which a relative width is a difference.
    """

    def __init__(self, point: ExactInputs, target: sympy.Rational, rtol: float) -> None:
        self.point, self.target, self.rtol = point, target, rtol
        self.low, self.high = -math.inf, 0.0

    def _side(self, problem: TwoPointProblem) -> Bracket[ShareInterval]:
        """Limits on B_min - target, narrowed until they show its sign."""
        tie = _TIE * float(self.target)
        return problem.least(lambda low, high: low > 0 or high <= 0 or high - low < tie, self.target)

    def any_mass_reaches(self) -> bool:
        """Where D grows only linearly, even the least mass is better than none, and may be enough."""
        slope = steepest_slope(self.point.family)
        return slope is not None and self._side(replace(self.point.problem, slope=slope)).high <= 0

    def _try(self, depth: float) -> bool:
        """Move an end to this mass, if it lies between them. False if neither side could be proved."""
        log_mass = -math.exp(min(max(depth, _DEPTHS[0]), _DEPTHS[1]))
        if not self.low < log_mass < self.high:
            return True
        found = self._side(replace(self.point.problem, log_mass=log_mass))
        if found.low > 0:
            self.low = log_mass
        elif found.high <= 0:
            self.high = log_mass
        return found.low > 0 or found.high <= 0

    def step_out(self, depth: float) -> None:
        """Try ever further to each side of an estimate, until both ends are found."""
        step = self.rtol / 3
        while (self.low == -math.inf or self.high == 0) and step < _STRIDE * (_DEPTHS[1] - _DEPTHS[0]):
            self._try(depth + step)
            self._try(depth - step)
            step *= _STRIDE

    def close_in(self) -> None:
        while self.low > -math.inf and self.high < 0 and not is_narrow(self.low, self.high, self.rtol):
            middle = (math.log(-self.low) + math.log(-self.high)) / 2
            if not self._try(middle):
                self._try(middle + self.rtol / 3)
                self._try(middle - self.rtol / 3)
                return


def log_q_bar_limits(
    point: ExactInputs, target: sympy.Rational, estimate: float, rtol: float
) -> tuple[float, float]:
    """Limits on log Q-bar. The float solver's `estimate` only says where to try first."""
    if point.at_prior(sympy.S.Zero, target)[0] > 0:
        return 0.0, 0.0
    if point.at_prior(point.r, target)[1] <= 0:
        return -math.inf, -math.inf
    search = _MassSearch(point, target, rtol)
    search.step_out(math.log(-estimate) if -math.inf < estimate < 0 else 0.0)
    if search.low == -math.inf and search.any_mass_reaches():
        return -math.inf, -math.inf
    search.close_in()
    return search.low, search.high
