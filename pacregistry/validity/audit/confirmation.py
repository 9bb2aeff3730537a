"""Confirming, in ball arithmetic, that a formula fails more often than delta.

A case is read as it prints, each float as its shortest decimal. b is enclosed at every point that the
argument uses, so it holds for formulas that break A1 or A2, or that jump.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from decimal import ROUND_FLOOR, Context, Decimal
from functools import lru_cache, wraps
from typing import TypeAlias

import sympy
from flint import arb

from pacregistry.arithmetic import balls
from pacregistry.atoms import holds_any
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.exact import exact, substitute
from pacregistry.evaluation.backends.balls import ball, evaluate
from pacregistry.evaluation.compiled_bound import b_in_excess
from pacregistry.symbols import t
from pacregistry.time_limit import within
from pacregistry.validity.audit.audited_bound import shortened
from pacregistry.validity.audit.conditions import Conditions
from pacregistry.validity.audit.counterexample import MEAN_ERROR, Case
from pacregistry.validity.audit.worlds import orderings

LEAST_SPREAD_COUNT = 1e100
"""With this many predictors, the prior's empirical risk is within MEAN_ERROR of the truth all but surely."""

# Enough to tell 1 - 1/M from 1 at M = 1e100, with 180 bits to spare.
_BITS = 512
# A true risk is rounded up to the first of these numbers of digits that leaves the case a counterexample.
_DIGITS = (4, 7, 10, 14)
# sympy takes milliseconds over the limit of an ordinary D. This is a backstop.
_LIMIT_SECONDS = 10

ExactSetting: TypeAlias = Mapping[str, sympy.Expr]
Confirmer: TypeAlias = Callable[[Conditions, Case], Case | None]


def _in_balls(confirm: Confirmer) -> Confirmer:
    """Set the precision. A case is not confirmed if something in it is not real, or D(0) is not found."""

    @wraps(confirm)
    def guarded(conditions: Conditions, case: Case) -> Case | None:
        try:
            with balls.precision(_BITS):
                return confirm(conditions, case)
        except (balls.NotReal, TimeoutError):
            return None

    return guarded


@lru_cache(maxsize=256)
def _at_zero(D: sympy.Expr) -> sympy.Expr:
    """D(0), which is a limit. Substitution gives it unless D is undefined there, or may jump."""
    value = substitute(D, {t: sympy.S.Zero})
    if value.has(sympy.nan, sympy.zoo) or holds_any(D, lambda atom: atom.regularity == "jumping"):
        try:
            value = within(_LIMIT_SECONDS, lambda: sympy.limit(D, t, 0, "+"))
        except (NotImplementedError, sympy.PoleError):
            value = sympy.nan
    if not value.is_finite or value.has(sympy.Limit, sympy.AccumBounds):
        raise balls.NotReal("D(0) is not known to be finite")
    return value


def _excess(bound: Bound, groups: Sequence[tuple[arb, arb | None]], values: ExactSetting) -> arb:
    """d - D(1), from each group's prior mass and the posterior's density on it, which is None for 0."""
    family, total = bound.family, arb(0)
    above_one = family.D - family.d_min
    for mass, density in groups:
        if density is None:
            at = {sympy.Symbol(name): value for name, value in values.items()}
            total += mass * ball(_at_zero(substitute(above_one, at)))
        elif not density == 1:  # noqa: SIM201 (for balls, != means "certainly differs")
            total += mass * evaluate(above_one, {**values, "t": density})
    return total


def _b(bound: Bound, x: arb, excess: arb, values: Mapping[str, arb | sympy.Expr]) -> arb:
    return evaluate(b_in_excess(bound.family), {**values, "x": x, "d": excess})


def _in_range(bound: Bound, values: ExactSetting) -> bool:
    for parameter in bound.family.parameters:
        ends = (parameter.low, 1, parameter.includes_low), (parameter.high, -1, parameter.includes_high)
        for end, side, included in ends:
            if not end.is_infinite:
                room = ball(
                    side * (values[parameter.name] - substitute(end, {sympy.Symbol("n"): values["n"]}))
                )
                if not (room >= 0 if included else room > 0):
                    return False
    return bool(values["n"] >= bound.min_n)


def _settings(case: Case, parameters: Mapping[str, float], own: ExactSetting) -> list[ExactSetting]:
    """The exact values under test and, if they differ, the same with the loss's own given values."""
    tested = {name: exact(value) for name, value in {**parameters, "n": case.n, "delta": case.delta}.items()}
    return (
        [tested]
        if all(tested[name] == value for name, value in own.items())
        else [tested, tested | dict(own)]
    )


def _confirmed(case: Case, failure: arb) -> Case | None:
    if not failure > ball(exact(case.delta)):
        return None
    return replace(case, failure=balls.float_below(failure), confirmed=True)


@_in_balls
def confirm_independent(conditions: Conditions, case: Case) -> Case | None:
    """The case with a short true risk at which it certainly fails too often, or None."""
    for digits in _DIGITS:
        context = Context(digits, ROUND_FLOOR)
        risk = float(context.next_plus(context.plus(Decimal(case.true_risk))))
        if risk < case.scale and (
            given := conditions.exactly(exact(risk) / exact(case.scale), exact(case.scale))
        ):
            # b is flat around its best parameter, so as many digits as the risk has cost next to nothing.
            parameters = shortened(conditions.bound, case.parameters, case.n, digits + 2) | given[0]
            rounded = replace(case, true_risk=risk, parameters=parameters)
            if found := _independent(conditions.bound, rounded, _settings(case, parameters, given[1])):
                return found
    return None


def _independent(bound: Bound, case: Case, settings: list[ExactSetting]) -> Case | None:
    if not (all(_in_range(bound, values) for values in settings) and case.scale <= bound.max_loss):
        return None
    n, count, scale, weight = case.n, arb(case.predictors), exact(case.scale), exact(case.weight)
    risk, p = ball(exact(case.true_risk)), ball(exact(case.true_risk) / scale)
    rest = ball(1 - weight)
    groups = [(1 / count, ball(weight) * count + rest)]
    if case.predictors > 1:
        groups.append((1 - 1 / count, None if weight == 1 else rest))
    # Hoeffding's inequality, on all M n losses. The prior's share of x is then known to MEAN_ERROR.
    stray = arb(0) if weight == 1 else 2 * (-2 * n * count * arb(MEAN_ERROR) ** 2).exp()
    from_prior = rest * (risk + ball(scale) * arb(0, MEAN_ERROR))
    points = [
        (_excess(bound, groups, values), {name: ball(value) for name, value in values.items()})
        for values in settings
    ]

    def fails(k: int) -> bool:
        x = ball(weight * scale * k / n) + from_prior
        return all(_b(bound, x, excess, values) < risk for excess, values in points)

    k = case.errors
    ways = arb(n + 1).lgamma() - arb(k + 1).lgamma() - arb(n - k + 1).lgamma()
    term, chance = (ways + k * p.log() + (n - k) * (-p).log1p()).exp(), arb(0)
    while k >= case.fewest_errors and fails(k):
        chance += term
        term *= k * (1 - p) / ((n - k + 1) * p)
        k -= 1
    return _confirmed(replace(case, fewest_errors=k + 1), -(count * (-chance).log1p()).expm1() - stray)


@_in_balls
def confirm_world(conditions: Conditions, case: Case) -> Case | None:
    """The case with the samples on which it certainly fails, if they are together likelier than delta."""
    world, bound = case.world, conditions.bound
    # Under the conditions of a unit loss, a given parameter's value depends on neither argument.
    given = conditions.exactly(sympy.S.Half, sympy.S.One)
    if world is None or given is None:
        return None
    chances, prior = [exact(c) for c in world.chances], [exact(w) for w in world.prior]
    losses = sympy.Matrix([[exact(loss) for loss in row] for row in world.losses])
    kept, failure = [], sympy.S.Zero
    for sample in world.samples:
        posterior = [exact(weight) for weight in sample.posterior]
        if not sum(chances) == sum(prior) == sum(posterior) == 1:
            return None
        by_point = sympy.Matrix([posterior]) * losses
        x, risk = by_point.dot(sample.counts) / case.n, by_point.dot(chances)
        groups = [(ball(a), ball(b / a) if b else None) for a, b in zip(prior, posterior, strict=True)]
        if all(
            _in_range(bound, values)
            and _b(bound, ball(x), _excess(bound, groups, values), values) < ball(risk)
            for values in _settings(case, case.parameters | given[0] | sample.parameters, given[1])
        ):
            kept.append(sample)
            powers = (chance**k for chance, k in zip(chances, sample.counts, strict=True))
            failure += orderings(sample.counts) * math.prod(powers)
    found = replace(case, parameters=case.parameters | given[0], world=replace(world, samples=tuple(kept)))
    return _confirmed(found, ball(failure))
