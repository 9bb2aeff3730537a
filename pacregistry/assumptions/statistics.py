"""Whether a `LossBound` or a `VoteBound` is monotone in d and in each of its statistics.

A certificate evaluates the formula at the exact statistics, so it needs none of this. Monotonicity matters
only where an upper or lower bound stands in for a statistic.
"""

from dataclasses import replace

import sympy

from pacregistry.arithmetic.intervals import NON_NEGATIVE, POSITIVE, Interval
from pacregistry.assumptions.a1_a2 import Assumption, Verdict, known_verdicts
from pacregistry.assumptions.domain import Domain, setting_domain
from pacregistry.bounds.statistics import N_PAIR, StatisticBound
from pacregistry.evaluation.backends.intervals import enclosure
from pacregistry.inequalities.claims import HasCurvature
from pacregistry.inequalities.monotonicity import MONOTONE_WORDS
from pacregistry.inequalities.region import Region
from pacregistry.inequalities.steps import Step
from pacregistry.statuses import Status
from pacregistry.symbols import d, n, t, x


def _domain(bound: StatisticBound) -> Domain:
    """Each statistic ranges over its own interval, whatever the others are."""
    domain = setting_domain(bound)
    box = {**domain.box, d: NON_NEGATIVE, N_PAIR: domain.box[n]}
    box |= {s.symbol: Interval.between(0, enclosure(s.largest, {}).high) for s in bound.statistics}
    if bound.least_over:
        # The minimum of several formulas is monotone if each is, and their number does not depend on the
        # data.
        box[bound.least_over[0]] = Interval.between(1, sympy.oo)
    return replace(domain, box=box)


def monotonicity_verdict(
    bound: StatisticBound, variable: sympy.Symbol, seconds: float, direction: int = 1
) -> Verdict:
    """Whether the bound does not decrease in a variable, or with `direction` -1 does not increase."""
    statement = f"b {MONOTONE_WORDS[direction]} in {variable}"
    if bound.formula is None:
        if variable == d:
            return Verdict(statement, Status.TRUSTED, trusted=(f"{bound.name} brings its own code",))
        return Verdict(
            statement, Status.TRUSTED, _steps=(Step("Its code reads the losses themselves, and no x."),)
        )
    if (variable, direction) in known_verdicts(bound):
        return known_verdicts(bound)[variable, direction]
    verdict = Assumption(statement, bound.formula, variable, _domain(bound), direction).decide(seconds)
    if not verdict.timed_out:
        known_verdicts(bound)[variable, direction] = verdict
    return verdict


def _either_direction(bound: StatisticBound, variable: sympy.Symbol, seconds: float) -> Verdict:
    """That the bound increases in the variable; or else that it decreases; or else what is known of each."""
    rising = monotonicity_verdict(bound, variable, seconds)
    is_not_real = rising.witness and rising.witness.kind == "nonreal"
    if rising.status in (Status.PROVED, Status.TRUSTED) or is_not_real:
        return rising
    falling = monotonicity_verdict(bound, variable, seconds, -1)
    # A report's verdicts on x and d are always about increase, as they are for a bound of class B(D, b).
    if falling.status == Status.PROVED and variable not in (x, d):
        return falling
    reverse = Step('"{}" is {}.', (falling.claim, str(falling.status)))
    consequence = Step("This matters only where a bound on {} would stand in for its value.", (variable,))
    return replace(rising, _steps=(*rising._steps, reverse, consequence))


def statistic_verdicts(bound: StatisticBound, seconds: float) -> list[Verdict]:
    """The verdicts on x, on D, on d, and then on each further statistic."""
    text = "d is the KL divergence, and {} has slope {}, which increases."
    steps = Region({t: POSITIVE}).step(HasCurvature(bound.D, t, 1), text, bound.D, bound.D.diff(t))
    convex = Verdict("D is convex", Status.PROVED, _steps=steps)
    on_x, *others = (_either_direction(bound, statistic.symbol, seconds) for statistic in bound.statistics)
    return [on_x, convex, _either_direction(bound, d, seconds), *others]
