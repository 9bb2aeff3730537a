"""Confirming in ball arithmetic that a formula fails with probability above delta.

Each float in a case stands for its shortest decimal, so the problem that is confirmed is the one that is
printed. b is enclosed at every point that the argument uses. A confirmation therefore also holds for a
formula that violates A1 or A2, or that is discontinuous.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from decimal import ROUND_FLOOR, Context, Decimal
from functools import lru_cache
from typing import TypeAlias

import sympy
from flint import arb

from pacregistry.arithmetic import balls
from pacregistry.atoms import contains_atom
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.building import substitute
from pacregistry.bounds.constants import exact
from pacregistry.evaluation.backends.balls import ball, evaluate
from pacregistry.evaluation.compiled_bound import b_in_excess
from pacregistry.symbols import t
from pacregistry.time_limit import run_with_time_limit
from pacregistry.validity.audit.audited_bound import AuditedBound, round_parameters
from pacregistry.validity.audit.counterexample import Case, World
from pacregistry.validity.audit.worlds import multinomial_coefficient

# Enough to tell 1 - 1/M from 1 at M = 1e100, with 180 bits to spare.
_BITS = 512
# A true risk is rounded up to each of these numbers of digits in turn, until the case is confirmed.
_DIGITS = (4, 7, 10, 14)
# sympy finds the limit of a typical D in milliseconds. This timeout is a backstop.
_LIMIT_SECONDS = 10
# For a spread posterior, the deviation allowed between the prior's empirical and true risk, over the scale.
_PRIOR_DEVIATION = 1e-30

ExactSetting: TypeAlias = Mapping[str, sympy.Expr]
# For each group of predictors, its prior mass and the posterior's density on it. None is a density of 0.
DensityGroups: TypeAlias = Sequence[tuple[arb, arb | None]]


def confirm(subject: AuditedBound, case: Case) -> Case | None:
    """The case as a counterexample, or None: also if a value is not real, or if D(0) cannot be found."""
    try:
        with balls.precision(_BITS):
            if case.world:
                return _confirm_world(subject, case, case.world)
            return _confirm_independent(subject, case)
    except (balls.NotReal, TimeoutError):
        return None


@lru_cache(maxsize=256)
def _limit_at_zero(D: sympy.Expr) -> sympy.Expr:
    """The limit of D(t) as t decreases to 0. Substitution gives it, unless D is undefined or jumps there."""
    value = substitute(D, {t: sympy.S.Zero})
    if value.has(sympy.nan, sympy.zoo) or contains_atom(D, lambda atom: atom.regularity == "discontinuous"):
        try:
            value = run_with_time_limit(_LIMIT_SECONDS, lambda: sympy.limit(D, t, 0, "+"))
        except (NotImplementedError, sympy.PoleError):
            value = sympy.nan
    if not value.is_finite or value.has(sympy.Limit, sympy.AccumBounds):
        raise balls.NotReal("D(0) is not known to be finite")
    return value


def _excess_divergence(bound: Bound, groups: DensityGroups, values: ExactSetting) -> arb:
    """d - D(1)."""
    shifted, total = bound.family.D - bound.family.d_min, arb(0)
    for mass, density in groups:
        if density is None:
            at = {sympy.Symbol(name): value for name, value in values.items()}
            total += mass * ball(_limit_at_zero(substitute(shifted, at)))
        elif not density == 1:  # noqa: SIM201 (for balls, != means "certainly differs")
            total += mass * evaluate(shifted, {**values, "t": density})
    return total


def _in_range(bound: Bound, values: ExactSetting) -> bool:
    for parameter in bound.family.parameters:
        if parameter.integer and not values[parameter.name].is_Integer:
            return False
        ends = (parameter.low, 1, parameter.includes_low), (parameter.high, -1, parameter.includes_high)
        for end, sign, included in ends:
            if not end.is_infinite:
                end_at_n = substitute(end, {sympy.Symbol("n"): values["n"]})
                margin = ball(sign * (values[parameter.name] - end_at_n))
                if not (margin >= 0 if included else margin > 0):
                    return False
    return bool(bound.min_n <= values["n"] <= bound.max_n and values["delta"] <= exact(bound.max_delta))


def _failure_test(
    bound: Bound, case: Case, tight: ExactSetting, groups: DensityGroups
) -> Callable[[arb, arb], bool]:
    """A test of whether b at an empirical risk is provably below a true risk, for a posterior with `groups`.

    It must be so at the case's parameters, and again with the given parameters at their `tight` values. The
    test is always false if either setting is outside the bound's declared ranges.
    """
    values = {**case.parameters, "n": case.n, "delta": case.delta}
    tested = {name: exact(value) for name, value in values.items()}
    settings = [tested] if tight.items() <= tested.items() else [tested, {**tested, **tight}]
    if not all(_in_range(bound, setting) for setting in settings):
        return lambda x, risk: False
    points = [
        {name: ball(value) for name, value in setting.items()}
        | {"d": _excess_divergence(bound, groups, setting)}
        for setting in settings
    ]
    b = b_in_excess(bound.family)
    return lambda x, risk: all(evaluate(b, point | {"x": x}) < risk for point in points)


def _confirm_if_above_delta(case: Case, failure: arb) -> Case | None:
    if not failure > ball(exact(case.delta)):
        return None
    return replace(case, failure=balls.float_below(failure), confirmed=True)


def _confirm_independent(subject: AuditedBound, case: Case) -> Case | None:
    """Confirm a case with independent errors, after rounding its numbers to few digits, or return None."""
    if not case.scale <= subject.bound.max_loss:
        return None
    for digits in _DIGITS:
        context = Context(digits, ROUND_FLOOR)
        risk = float(context.next_plus(context.plus(Decimal(case.true_risk))))
        scale = exact(case.scale)
        if risk < case.scale and (values := subject.exact_values(exact(risk) / scale, scale)):
            given, tight = values
            # b is flat near its optimal parameters, so rounding them this finely barely changes it.
            parameters = round_parameters(subject.bound, case.parameters, case.n, digits + 2) | given
            rounded = replace(case, true_risk=risk, parameters=parameters)
            if confirmed := _confirm_window(subject.bound, rounded, tight):
                return confirmed
    return None


def _confirm_window(bound: Bound, case: Case, tight: ExactSetting) -> Case | None:
    """Sum the probabilities of the error counts from `case.errors` downwards, while the bound fails."""
    n, count, scale, weight = case.n, arb(case.predictors), exact(case.scale), exact(case.weight)
    risk, p = ball(exact(case.true_risk)), ball(exact(case.true_risk) / scale)
    rest = ball(1 - weight)
    groups = [(1 / count, ball(weight) * count + rest)]
    if case.predictors > 1:
        groups.append((1 - 1 / count, None if weight == 1 else rest))
    fails = _failure_test(bound, case, tight, groups)
    # Hoeffding's inequality on all M n losses bounds the probability of a larger deviation than is allowed.
    deviates = arb(0) if weight == 1 else 2 * (-2 * n * count * arb(_PRIOR_DEVIATION) ** 2).exp()
    x_from_prior = rest * (risk + ball(scale) * arb(0, _PRIOR_DEVIATION))

    k = case.errors
    log_binomial = arb(n + 1).lgamma() - arb(k + 1).lgamma() - arb(n - k + 1).lgamma()
    term, window = (log_binomial + k * p.log() + (n - k) * (-p).log1p()).exp(), arb(0)
    while k >= case.fewest_errors and fails(ball(weight * scale * k / n) + x_from_prior, risk):
        window += term
        term *= k * (1 - p) / ((n - k + 1) * p)
        k -= 1
    at_least_one = -(count * (-window).log1p()).expm1()
    return _confirm_if_above_delta(replace(case, fewest_errors=k + 1), at_least_one - deviates)


def _confirm_world(subject: AuditedBound, case: Case, world: World) -> Case | None:
    """Confirm a tiny world, keeping only the samples on which the bound provably fails, or return None."""
    # For losses in [0, 1], the values of given parameters depend on neither p nor the scale.
    if (values := subject.exact_values(sympy.S.Half, sympy.S.One)) is None:
        return None
    given, tight = values
    case = replace(case, parameters=case.parameters | given)
    chances, prior = list(map(exact, world.chances)), list(map(exact, world.prior))
    loss_matrix = sympy.Matrix([list(map(exact, row)) for row in world.losses])
    failing, failure = [], sympy.S.Zero
    for sample in world.samples:
        posterior = list(map(exact, sample.posterior))
        if not sum(chances) == sum(prior) == sum(posterior) == 1:
            return None
        loss_by_point = sympy.Matrix([posterior]) * loss_matrix
        x, risk = loss_by_point.dot(sample.counts) / case.n, loss_by_point.dot(chances)
        groups = [(ball(a), ball(b / a) if b else None) for a, b in zip(prior, posterior, strict=True)]
        on_sample = replace(case, parameters=case.parameters | sample.parameters)
        if _failure_test(subject.bound, on_sample, tight, groups)(ball(x), ball(risk)):
            failing.append(sample)
            failure += multinomial_coefficient(sample.counts) * math.prod(map(pow, chances, sample.counts))
    return _confirm_if_above_delta(replace(case, world=replace(world, samples=tuple(failing))), ball(failure))
