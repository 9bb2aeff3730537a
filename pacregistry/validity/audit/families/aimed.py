"""Problems built around a point (x, d, n, delta): a hint from the prover, or a branch point of b."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import sympy

from pacregistry.arithmetic import wide
from pacregistry.bounds.bound import Bound
from pacregistry.evaluation.parameters.ranges import map_to_range
from pacregistry.hints import Floats, Mask
from pacregistry.validity.audit.audited_bound import ANY_UNIT_LOSS, AuditedBound, bernoulli_losses
from pacregistry.validity.audit.findings import USUAL_DELTA, Findings
from pacregistry.validity.audit.independent_errors import bisect, search_problems
from pacregistry.validity.audit.problems import MAX_LOG_COUNT, Problems, concatenate, grid, nearest_problems

# The values tried for each coordinate that a hint leaves out.
_SIZES = (1, 10, 100, 1e4, 1e6)
_DELTAS = (USUAL_DELTA, 0.9)
_ERROR_RATES = (0, 0.01, 0.1, 0.45, 0.9)
_LOG_COUNTS = (0.0, 3.0, 30.0, 1e3)
# A formula that is slightly too low at (x, d, n) fails only when d and n are both far larger.
_MAGNIFICATIONS = (1, 1e2, 1e4, 1e6)
# A counterexample prints the weight w, so w is rounded.
_WEIGHT_DECIMALS = 6
# More hints than this would take longer than all the other families together.
_MAX_HINTS = 40


@dataclass(frozen=True)
class Hint:
    """A point at which a formula looks too low, such as one at which a proof by domination failed.

    Coordinates that are None are searched. Open parameters are always optimised, so `parameters` is used only
    to evaluate D when matching d.
    """

    x: float | None = None
    d: float | None = None
    n: int | None = None
    delta: float | None = None
    parameters: Mapping[str, float] = field(default_factory=dict)


def branch_points(bound: Bound) -> Iterator[Hint]:
    """Hints at, and on both sides of, each number that a condition in b compares with x, d, n or delta."""
    for condition in sorted(bound.b.atoms(sympy.Rel), key=sympy.default_sort_key):
        symbol, number = sorted(condition.args, key=lambda side: bool(side.is_number))
        if number.is_number and str(symbol) in ("x", "d", "delta"):
            # The sides are 0.1% away, which an M of three significant digits can still resolve.
            for value in (float(f"{float(number) * factor:.12g}") for factor in (1, 0.999, 1.001)):
                yield {"x": Hint(x=value), "d": Hint(d=value), "delta": Hint(delta=value)}[str(symbol)]
        elif number.is_number and str(symbol) == "n" and math.isfinite(float(number)):
            yield from (Hint(n=int(number) + step) for step in (0, -1, 1))


def _match_divergence(
    subject: AuditedBound, base: Problems, d: float, parameters: Mapping[str, float]
) -> tuple[Floats, Floats]:
    """The log M at which a point-mass posterior has divergence d, and the w at which a spread one has."""
    setting = {p.name: map_to_range(p, np.zeros(()), base.n) for p in subject.tunable}
    setting |= {name: np.array(value, float) for name, value in parameters.items()} | subject.settings
    setting |= {"n": base.n, "delta": base.delta} | subject.given_values(*ANY_UNIT_LOSS)
    # The excess divergence is d - D(1).
    excess = d - wide.narrow(subject.compiled.divergence.at_one({**setting}))

    def is_at_most_d(**changes: Floats) -> Mask:
        return wide.narrow(subject.excess(replace(base, **changes).groups, setting)) <= excess

    zeros, largest = np.zeros_like(base.n), np.full_like(base.n, MAX_LOG_COUNT)
    log_count = bisect(lambda z: is_at_most_d(log_count=z), zeros, largest)
    weight = bisect(lambda w: is_at_most_d(log_count=largest, weight=w), zeros, zeros + 1)
    return log_count, np.clip(weight.round(_WEIGHT_DECIMALS), 10.0**-_WEIGHT_DECIMALS, 1)


def _problems_near(subject: AuditedBound, hint: Hint, scale: float) -> Problems:
    rates = np.array(_ERROR_RATES if hint.x is None else [hint.x / scale])
    sizes = subject.limits.nearest_n(_SIZES if hint.n is None else float(hint.n))
    deltas = subject.limits.nearest_delta(hint.delta if hint.delta and 0 < hint.delta < 1 else _DELTAS)
    if hint.d is None:
        return grid(n=sizes, delta=deltas, log_count=_LOG_COUNTS, error_rate=rates)
    base = grid(n=sizes, delta=deltas, log_count=0, error_rate=0)
    log_count, weight = _match_divergence(subject, base, hint.d, hint.parameters)
    factor = np.minimum(np.array(_MAGNIFICATIONS)[:, None], subject.limits.max_n / base.n)
    n = factor * base.n
    # As n grows, one set of problems keeps d/n and the other keeps d, since the flaw may depend on either.
    point_masses = [
        nearest_problems(n=n, delta=base.delta, log_count=count, error_rate=rates[:, None, None])
        for count in (factor * log_count, log_count)
    ]
    # A spread posterior's empirical risk is mostly the true risk, so it cannot follow the hint's x.
    spread = nearest_problems(n=n, delta=base.delta, log_count=MAX_LOG_COUNT, error_rate=0, weight=weight)
    return concatenate([*point_masses, spread])


@np.errstate(all="ignore")
def search_near_hints(bound: Bound, hints: Iterable[Hint]) -> Findings:
    subject = bernoulli_losses(bound)
    finite = [h for h in hints if all(v is None or math.isfinite(v) for v in (h.x, h.d, h.n, h.delta))]
    if subject is None or not finite:
        return Findings(why_skipped="there is no point to search near")
    scale = subject.max_loss if math.isfinite(subject.max_loss) else 1.0
    problems = concatenate([_problems_near(subject, hint, scale) for hint in finite[:_MAX_HINTS]])
    return search_problems(subject, problems.with_scale(scale))
