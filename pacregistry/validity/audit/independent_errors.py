"""The search that most families share, over M predictors of one true risk whose errors are independent.

A problem fixes n, delta, M, the loss of an error, the posterior's weight w on a chosen predictor, and that
predictor's count of errors k. The bound then fails for every true risk above some least one, where such
a predictor is likeliest to exist. Every open parameter takes its best value for the problem, which is known
before the data, so that is fair to fixed parameters too.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pacregistry.arithmetic.batches import flatten, take
from pacregistry.hints import Floats, Integers, Mask
from pacregistry.validity.audit import binomial
from pacregistry.validity.audit.audited_bound import AuditedBound, NamedFloatArrays
from pacregistry.validity.audit.conditions import NO_UNIT_VALUE, Conditions, unit_losses
from pacregistry.validity.audit.confirmation import confirm_independent
from pacregistry.validity.audit.counterexample import Case
from pacregistry.validity.audit.findings import SUSPECT, USUAL_DELTA, Findings, highest_first
from pacregistry.validity.audit.problems import (
    HIGHEST_P,
    LARGEST_LOG_COUNT,
    LARGEST_N,
    Problems,
    count_digits,
)

# Halvings that take an interval of 70 on a log scale down to 1e-12.
_HALVINGS = 46
# Rows whose failure probability is summed term by term, and rows handed on, for each way of ranking them.
_SUMMED, _HANDED_ON = 24, 3
# Each round of zooming tries _NEIGHBOURS problems around the closest one at each sample size, a factor of
# about exp(step) away. A constant 0.5% too small shows within some 15% of the place where a bound is tight.
_ZOOM_STEPS, _NEIGHBOURS, _ZOOM_CENTRES = (0.6, 0.25, 0.08), 24, 16


def boundary(holds: Callable[[Floats], Mask], inside: Floats, outside: Floats) -> Floats:
    """The last point from `inside` towards `outside` at which a test holds, if it changes only once."""
    for _ in range(_HALVINGS):
        middle = (inside + outside) / 2
        held = holds(middle)
        inside, outside = np.where(held, middle, inside), np.where(held, outside, middle)
    return inside


@dataclass(frozen=True)
class _Tried:
    """Problems on which the bound is not vacuous, with the least error probability `p` at which it fails."""

    problems: Problems
    setting: NamedFloatArrays
    p: Floats
    log_chance: Floats

    @property
    def log_ratio(self) -> Floats:
        return binomial.log_any(self.log_chance, self.problems.log_count) - np.log(self.problems.delta)

    @property
    def closeness(self) -> Floats:
        """Near 1 where a bound is tight and above 1 where it fails, at any size of problem."""
        return (self.problems.log_count - np.log(self.problems.delta)) / -self.log_chance


def _try(subject: AuditedBound, conditions: Conditions, rows: Problems) -> tuple[_Tried, int]:
    """The problems that bite, and the number on which b is not real."""
    guess, groups = rows.highest_failing, rows.groups
    setting = subject.settings | {"n": rows.n, "delta": rows.delta} | conditions.values(guess, rows.scale)
    setting = subject.tune(subject.free, rows.empirical_risk(guess), groups, setting)
    excess = subject.excess(groups, setting)
    value = subject.value(rows.empirical_risk(guess), excess, setting)
    # Below k/n a window of counts gains nothing. With no errors, a thousandth of one is as good as none.
    lowest = np.maximum(rows.errors, 1e-3) / rows.n

    def fails(p: Floats) -> Mask:
        at = setting | conditions.values(p, rows.scale)
        moved = subject.excess(groups, at) if subject.bound.D.has(*conditions.symbols) else excess
        return (subject.value(rows.empirical_risk(p), moved, at) < rows.scale * p) & conditions.met(
            p, rows.scale
        )

    if conditions.depend_on_p or np.any(rows.weight < 1):
        start = np.where(fails(guess), guess, HIGHEST_P)
        bites = fails(start)
        # Bisection runs on -log(1 - p), logarithmically, so that both ends of (0, 1) are resolved.
        ends = np.log(-np.log1p(-np.array([start, lowest])))
        p = -np.expm1(-np.exp(boundary(lambda z: fails(-np.expm1(-np.exp(z))), *ends)))
    else:
        p = np.maximum(value / rows.scale, lowest)
        bites = (p < HIGHEST_P) & conditions.met(p, rows.scale)
    setting |= conditions.values(p, rows.scale)
    allowed = subject.in_range(setting)
    tried, _ = flatten(_Tried(rows, setting, p, binomial.log_window_roughly(rows.errors, rows.n, p)))
    return take(tried, bites & allowed), int(np.sum(np.isnan(value) & allowed))


def _neighbours(tried: _Tried, step: float, random: np.random.Generator) -> Problems:
    """Problems near the closest ones. Centres differ in n, or they would all lie in one basin."""
    order = highest_first(tried.closeness)
    _, firsts = np.unique(np.round(np.log10(tried.problems.n[order])), return_index=True)
    centres = take(tried.problems, np.repeat(order[np.sort(firsts)[:_ZOOM_CENTRES]], _NEIGHBOURS))
    factors = np.exp(step * random.standard_normal((3, centres.n.size)))
    n = centres.n * factors[0]
    unit = 10 ** np.maximum(np.floor(np.log10(n)) - 1, 0)
    n = np.clip(np.round(n / unit) * unit, 1, LARGEST_N)
    odds = factors[1] * centres.errors / (centres.n - centres.errors)
    weight = 1 - np.round(1 / (1 + factors[2] * centres.weight / (1 - centres.weight)), 3)
    return replace(
        centres,
        n=n,
        errors=np.minimum(np.round(n * odds / (1 + odds)), n - 1),
        weight=np.where((weight > 0) & (weight < 1), weight, centres.weight),
    )


def _cases(family: str, subject: AuditedBound, tried: _Tried) -> list[Case]:
    """The likeliest failure, and suspects that are simple, or clear, or at a small delta."""
    rows, rough = tried.problems, tried.log_ratio
    simplicity = np.log(rows.n) + rows.log_count + np.where(rows.delta == USUAL_DELTA, 0, LARGEST_LOG_COUNT)
    suspect = np.flatnonzero(rough > 0)
    closeness = tried.closeness[suspect]
    rankings: list[Integers] = [
        highest_first(rough),
        suspect[np.lexsort((-rough[suspect], simplicity[suspect]))],
        suspect[highest_first(closeness)],
        suspect[np.lexsort((simplicity[suspect], rows.delta[suspect]))],
    ]
    cases: dict[int, _Tried] = {}
    for index, ranking in enumerate(rankings):
        best = take(tried, ranking[:_SUMMED])
        best = replace(best, log_chance=binomial.log_window(best.problems.errors, best.problems.n, best.p))
        picked = (
            np.flatnonzero(best.log_ratio > math.log(SUSPECT))[:_HANDED_ON]
            if index
            else highest_first(best.log_ratio)[:1]
        )
        cases |= {ranking[row]: take(best, row) for row in picked}
    return [_case(family, subject, one) for one in cases.values()]


def _case(family: str, subject: AuditedBound, one: _Tried) -> Case:
    row = one.problems
    leading, exponent = count_digits(row.log_count)
    scale = float(f"{row.scale:.15g}")
    return Case(
        n=int(row.n),
        delta=float(row.delta),
        predictors=int(leading) * 10 ** int(exponent),
        parameters={p.name: float(one.setting[p.name]) for p in subject.bound.family.parameters},
        errors=int(row.errors),
        true_risk=scale * float(one.p),
        failure=float(np.exp(binomial.log_any(one.log_chance, row.log_count))),
        family=family,
        scale=scale,
        weight=round(float(row.weight), 15),
        fewest_errors=max(int(row.errors) - binomial.WINDOW + 1, 0),
    )


@np.errstate(all="ignore")
def search(
    family: str, subject: AuditedBound, conditions: Conditions, rows: Problems, zoom: bool = True
) -> Findings:
    """Try these problems and, with `zoom`, others around those that come closest to failing."""
    random = np.random.default_rng(0)
    tried, unreal = _try(subject, conditions, rows)
    cases, notable = tried.p.size, _cases(family, subject, tried)
    for step in _ZOOM_STEPS if zoom else ():
        if not tried.p.size or any(case.ratio > 2 for case in notable):
            break
        tried, _ = _try(subject, conditions, _neighbours(tried, step, random))
        cases += tried.p.size
        notable += _cases(family, subject, tried)
    return Findings(cases, tuple(notable), partial(confirm_independent, conditions), unreal)


def on_unit_losses(family: str, subject: AuditedBound, rows: Problems, zoom: bool = True) -> Findings:
    """The same where an error costs 1, or the largest loss if that is less."""
    if (conditions := unit_losses(subject.bound)) is None:
        return Findings(obstacle=NO_UNIT_VALUE)
    return search(family, subject, conditions, replace(rows, scale=rows.scale * conditions.largest), zoom)
