"""In which direction a bound moves with each of its statistics.

A certificate evaluates the formula at the exact statistics, so it needs none of this. Only what puts a
limit in place of a statistic does.
"""

from dataclasses import replace
from functools import lru_cache

import sympy

from pacregistry.arithmetic.intervals import NON_NEGATIVE, Interval
from pacregistry.assumptions.a1_a2 import Assumption, Verdict
from pacregistry.assumptions.domain import Domain, setting_domain
from pacregistry.bounds.statistics import N_PAIR, StatisticBound
from pacregistry.evaluation.backends.intervals import enclosure
from pacregistry.inequalities.monotonicity import WORDS
from pacregistry.statuses import Status
from pacregistry.symbols import d, n, t, x


def _domain(bound: StatisticBound) -> Domain:
    """Each statistic ranges over its own interval, whatever the others are."""
    domain = setting_domain(bound)
    box = {**domain.box, d: NON_NEGATIVE, N_PAIR: domain.box[n]}
    box |= {s.symbol: Interval.between(0, enclosure(s.largest, {}).high) for s in bound.statistics}
    if bound.least_over:
        # The least of several formulas moves as they all do, and their number does not depend on the data.
        box[bound.least_over[0]] = Interval.between(1, sympy.oo)
    return replace(domain, box=box)


@lru_cache(maxsize=1024)
def _memory(bound: StatisticBound) -> dict[tuple[sympy.Symbol, int], Verdict]:
    """The verdicts reached on a bound, by variable and way."""
    return {}


def moves(bound: StatisticBound, variable: sympy.Symbol, seconds: float, way: int = 1) -> Verdict:
    """The verdict on the claim that the bound does not decrease in a variable, or with `way` -1 increase."""
    statement = f"b {WORDS[way]} in {variable}"
    if bound.formula is None:
        if variable == d:
            return Verdict(statement, Status.TRUSTED, trusted=(f"{bound.name} brings its own code",))
        return Verdict(
            statement, Status.TRUSTED, _steps=(("The code reads the losses themselves, and no x.",),)
        )
    if (variable, way) in _memory(bound):
        return _memory(bound)[variable, way]
    verdict = Assumption(statement, bound.formula, variable, _domain(bound), way).decide(seconds)
    # What the clock decided may come out otherwise next time.
    if not verdict.timed_out:
        _memory(bound)[variable, way] = verdict
    return verdict


def _direction(bound: StatisticBound, variable: sympy.Symbol, seconds: float) -> Verdict:
    """That it grows; or else that it falls; or else what is known against each."""
    grows = moves(bound, variable, seconds)
    if grows.status in (Status.PROVED, Status.TRUSTED) or (grows.witness and grows.witness.kind == "nonreal"):
        return grows
    falls = moves(bound, variable, seconds, -1)
    # A report's verdicts on x and d are always about growth, as they are within the class.
    if falls.status == Status.PROVED and variable not in (x, d):
        return falls
    other_way = (f'"{falls.claim}" is {falls.status}.',)
    blocked = (f"This blocks only what would put a limit in place of {variable}.",)
    return replace(grows, _steps=(*grows._steps, other_way, blocked))


def directions(bound: StatisticBound, seconds: float) -> list[Verdict]:
    """The verdicts on x, on D, on d, and then on each further statistic."""
    convex = Verdict(
        "D is convex",
        Status.PROVED,
        _steps=(("d is KL, and {} has slope {}, which grows.", bound.D, bound.D.diff(t)),),
    )
    on_x, *others = (_direction(bound, statistic.symbol, seconds) for statistic in bound.statistics)
    return [on_x, convex, _direction(bound, d, seconds), *others]
