"""Problems aimed at a point: one that a caller suspects, or one where the formula switches branch."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import sympy

from pacregistry.arithmetic import wide
from pacregistry.bounds.bound import Bound
from pacregistry.hints import Floats, Mask
from pacregistry.validity.audit import independent_errors
from pacregistry.validity.audit.audited_bound import AuditedBound
from pacregistry.validity.audit.conditions import ANY_UNIT_LOSS, Conditions, bernoulli_losses
from pacregistry.validity.audit.findings import USUAL_DELTA, Findings
from pacregistry.validity.audit.problems import LARGEST_LOG_COUNT, Problems, grid, joined, nearest

NAME = "aimed problems"

# What a hint leaves open.
_SIZES = (1, 10, 100, 1e4, 1e6)
_DELTAS = (USUAL_DELTA, 0.9)
_SHARES = (0, 0.01, 0.1, 0.45, 0.9)
_LOG_COUNTS = (0.0, 3.0, 30.0, 1e3)
# A formula that is a little too low at (x, d, n) fails only when d and n are both far larger.
_MAGNIFICATIONS = (1, 1e2, 1e4, 1e6)
# A weight is printed, so it is kept short.
_WEIGHT_DECIMALS = 6
# More hints than this would take longer than all the other families.
_MOST_HINTS = 40


@dataclass(frozen=True)
class Hint:
    """A point at which a formula looks too low, such as where a proof by domination failed.

    What is left out is searched. Open parameters are always tuned, so `parameters` serves only to read d.
    """

    x: float | None = None
    d: float | None = None
    n: int | None = None
    delta: float | None = None
    parameters: Mapping[str, float] = field(default_factory=dict)


def switches(bound: Bound) -> Iterator[Hint]:
    """Hints at, and on both sides of, each number that a condition in b compares x, d, n or delta with."""
    for condition in sorted(bound.b.atoms(sympy.Rel), key=sympy.default_sort_key):
        symbol, number = sorted(condition.args, key=lambda side: bool(side.is_number))
        if number.is_number and str(symbol) in ("x", "d", "delta"):
            # One side is a thousandth away, which three digits of M can still tell apart.
            for value in (float(f"{float(number) * factor:.12g}") for factor in (1, 0.999, 1.001)):
                yield {"x": Hint(x=value), "d": Hint(d=value), "delta": Hint(delta=value)}[str(symbol)]
        elif number.is_number and str(symbol) == "n":
            yield from (Hint(n=int(number) + step) for step in (0, -1, 1))


def _reaching(
    subject: AuditedBound, conditions: Conditions, rows: Problems, hint: Hint, d: float
) -> tuple[Floats, Floats]:
    """The log M at which a point posterior has this d, and the w at which a spread one has."""
    setting = subject.middle(subject.free, rows.n)
    setting |= {name: np.array(value, float) for name, value in hint.parameters.items()} | subject.settings
    setting |= {"n": rows.n, "delta": rows.delta} | conditions.values(*ANY_UNIT_LOSS)
    excess = d - wide.narrow(subject.model.divergence.at_one({**setting}))

    def short(**changes: Floats) -> Mask:
        return wide.narrow(subject.excess(replace(rows, **changes).groups, setting)) <= excess

    zeros, vast = np.zeros_like(rows.n), np.full_like(rows.n, LARGEST_LOG_COUNT)
    log_count = independent_errors.boundary(lambda z: short(log_count=z), zeros, vast)
    weight = independent_errors.boundary(lambda w: short(log_count=vast, weight=w), zeros, zeros + 1)
    return log_count, np.clip(weight.round(_WEIGHT_DECIMALS), 10.0**-_WEIGHT_DECIMALS, 1)


def _problems(subject: AuditedBound, conditions: Conditions, hint: Hint, scale: float) -> Problems:
    shares = np.array(_SHARES if hint.x is None else [hint.x / scale])
    sizes = np.maximum(_SIZES if hint.n is None else float(hint.n), subject.bound.min_n)
    deltas = hint.delta if hint.delta is not None and 0 < hint.delta < 1 else _DELTAS
    if hint.d is None:
        return grid(n=sizes, delta=deltas, log_count=_LOG_COUNTS, share=shares)
    rows = grid(n=sizes, delta=deltas, log_count=0, share=0)
    log_count, weight = _reaching(subject, conditions, rows, hint, hint.d)
    factor, share = np.array(_MAGNIFICATIONS)[:, None], shares[:, None, None]
    # d/n stays as n grows, and so does d itself, since either may be what matters.
    counts = (factor * log_count, log_count)
    points = [nearest(n=factor * rows.n, delta=rows.delta, log_count=count, share=share) for count in counts]
    # A spread posterior's x is mostly the true risk, whatever the hint says.
    spread = nearest(n=factor * rows.n, delta=rows.delta, log_count=LARGEST_LOG_COUNT, share=0, weight=weight)
    return joined([*points, spread])


@np.errstate(all="ignore")
def search(subject: AuditedBound, hints: Iterable[Hint]) -> Findings:
    conditions = bernoulli_losses(subject.bound)
    usable = [h for h in hints if all(v is None or math.isfinite(v) for v in (h.x, h.d, h.n, h.delta))]
    if conditions is None or not usable:
        return Findings(obstacle="there is nothing to aim at")
    scale = conditions.largest if math.isfinite(conditions.largest) else 1.0
    rows = joined([_problems(subject, conditions, hint, scale) for hint in usable[:_MOST_HINTS]])
    return independent_errors.search(NAME, subject, conditions, replace(rows, scale=rows.scale * scale))
