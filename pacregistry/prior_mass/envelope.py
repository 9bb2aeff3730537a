"""The lower envelope of all valid KL bounds, and the prior mass that they all need. Both are derived here.

Take M independent predictors with true risk p under a uniform prior, and let F(k; p) be the binomial
distribution function. With probability 1 - (1 - F(k; p))^M some predictor makes at most k errors, and the
posterior on it alone has KL = log M. If that probability is above delta, then a valid bound that meets A1
and A2 has b(k/n, log M) >= p. So

    b(x, d) >= L(floor(n x), floor(exp(d))),   L(k, M) = the supremum of such p.

L(k, M) is the Clopper-Pearson bound at the failure probability 1 - (1 - delta)^(1/M). B_min and Q-bar
increase with b, so putting L in the place of b gives a lower bound on each. On a two-point prior, the
posteriors with at most k errors are those with a weight below w_k = (k + 1)/(n r) on risk r.
"""

import math
from dataclasses import dataclass

import numpy as np

from pacregistry import margins
from pacregistry.arguments import inputs
from pacregistry.arguments.call import Arguments
from pacregistry.arithmetic.batches import common_shape, in_blocks
from pacregistry.atoms.klinv import log_complement_ratio
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.constants import to_float
from pacregistry.bounds.formulas import read_constant
from pacregistry.evaluation.binomial import binomial_upper_rounded_down, log_binomial_cdf
from pacregistry.evaluation.forms import divergence_form
from pacregistry.hints import Floats, Numbers, Reals
from pacregistry.optimize.whole_numbers import lower_bound_on_minimum

# Far above any data set, and small enough for floats to tell k/n from (k + 1)/n with digits to spare.
_MAX_N = 1e12
# From exp(36) on, floats are too far apart for a floor or an added 1 to change them.
_LOG_LARGE = 36.0
# Points in a block. Q-bar has its minimum near an end of k, and holds a few ranges of k for each point. B_min
# has a flat minimum inside, and holds up to tens of thousands.
_Q_BAR_BLOCK, _B_MIN_BLOCK = 8192, 128
_TOLERANCE = margins.ACCURACY / 2


def why_not_covered(bound: Bound) -> str:
    """Why this bound may be valid and yet lie below the envelope, or "" if it cannot."""
    if divergence_form(bound.D).kind != "kl":
        return "its divergence is not KL"
    if bound.max_loss < 1:
        return "it needs a loss below 1"
    for parameter in (p for p in bound.family.parameters if p.kind == "given"):
        value, unit = bound.settings.get(parameter.name, math.nan), parameter.unit_loss_value
        excess = math.nan if unit is None else value - to_float(read_constant(unit, parameter.name))
        # A named condition is an upper bound, so a larger value holds too.
        if not (excess >= 0 if parameter.means else excess == 0):
            return f"not every 0-1 loss meets its {parameter.name}"
    return ""


def _sample_size_and_delta(given: Arguments) -> tuple[Floats, Floats]:
    n = given.count("n")
    inputs.reject("n", n, n > _MAX_N, f"must be at most {_MAX_N:g} for the lower envelope", given.labels)
    return n, given.in_range("delta", 0, 1, "()")


def _errors(risk: Floats, n: Floats) -> Floats:
    """floor(n x): the largest k for which k/n, as a float, is at most the risk. So 0.29 is 29 in 100."""
    nearest = np.round(risk * n)
    return np.asarray(nearest - (nearest / n > risk))


def _log_predictors(kl: Floats) -> Floats:
    """log floor(exp(kl)): the largest log M that, as a float, is at most kl. So log(20) gives 20."""
    nearest = np.round(np.exp(np.minimum(kl, _LOG_LARGE)))
    return np.where(kl < _LOG_LARGE, np.log(nearest - (np.log(nearest) > kl)), kl)


def _log_complement(log_p: Floats) -> Floats:
    """log(1 - p), to full accuracy at both ends."""
    return np.where(log_p < -1, np.log1p(-np.exp(log_p)), np.log(-np.expm1(log_p)))


@np.errstate(all="ignore")
def _envelope(errors: Floats, kl: Floats, n: Floats, delta: Floats) -> Floats:
    """L, rounded down. With rate = -log(1 - delta)/M, the failure probability is 1 - exp(-rate)."""
    log_rate = np.log(-np.log1p(-delta)) - _log_predictors(kl)
    log_failure = np.where(log_rate < -_LOG_LARGE, log_rate, _log_complement(-np.exp(log_rate)))
    return binomial_upper_rounded_down(errors, n, log_failure)


def lower_envelope(risk: Numbers, *, kl: Numbers, n: Numbers, delta: Numbers) -> Reals:
    """A value that no valid KL bound can go below. It is not a bound, and never a certificate.

    It covers every bound with D(t) = t log t that meets A1 and A2, and is valid at this n and delta for
    every 0-1 loss. No such bound need attain it. At KL = 0 it is the binomial test bound. The result is
    derived here, and is rounded down. The numbers broadcast, and pandas objects are paired by label.

    Args:
        risk: The empirical risk, in [0, 1].
        kl: KL(posterior || prior) in nats.
        n: The number of examples, at most 1e12.
        delta: The failure probability.
    """
    given = Arguments(risk=risk, kl=kl, n=n, delta=delta)
    x, nats = given.in_range("risk", 0, 1), given.in_range("kl", 0, math.inf)
    sizes, deltas = _sample_size_and_delta(given)
    common_shape({"risk": x, "kl": nats, "n": sizes, "delta": deltas})
    return given.result(_envelope(_errors(x, sizes), nats, sizes, deltas))


def _largest_weight(errors: Floats, r: Floats, n: Floats) -> Floats:
    """w_k, rounded up."""
    return np.asarray((errors + 1) / (n * r) * (1 + margins.ROUNDING))


@dataclass(frozen=True)
class EnvelopeTarget:
    """A target G that the envelope is to reach, for a flat batch of points or for one."""

    target: Floats
    n: Floats
    delta: Floats

    @np.errstate(all="ignore")
    def log_predictors(self, errors: Floats) -> Floats:
        """log M_k, rounded up, where M_k is the largest M with L(k, M) <= G. It is -inf if there is none."""
        # The points of a sweep over r share their counts, so each is integrated once.
        is_shared = not common_shape(self)
        counts, position = np.unique(errors, return_inverse=True) if is_shared else (errors, slice(None))
        log_cdf = log_binomial_cdf(counts, self.n, self.target)
        log_rate = np.where(log_cdf < -_LOG_LARGE, log_cdf, np.log(-_log_complement(log_cdf)))
        log_ratio = np.log(-np.log1p(-self.delta)) - log_rate + margins.SUMMATION
        logs: Floats = np.where(log_ratio < _LOG_LARGE, np.log(np.floor(np.exp(log_ratio))), log_ratio)
        return logs[position]

    def most_errors(self) -> Floats:
        """The largest k that has an M_k, by bisection, or -1 if the target is unreachable. G is below 1."""
        shape = common_shape(self) or (1,)
        low, high = np.full(shape, -1.0), np.broadcast_to(self.n, shape)
        while np.any(high - low > 1):
            middle = np.maximum(np.floor((low + high) / 2), 0)
            reaches = self.log_predictors(middle) >= 0
            low, high = np.where(reaches, middle, low), np.where(reaches, high, middle)
        return low


@np.errstate(all="ignore")
def _log_mass_on_range(low: Floats, high: Floats, point: tuple[Floats, EnvelopeTarget]) -> Floats:
    """The log of the least u with kl(1 - w_k, u) <= log(M_k + 1). It falls as M_k and w_k grow."""
    r, goal = point
    w, budget = _largest_weight(high, r, goal.n), np.logaddexp(goal.log_predictors(low), 0)
    log_mass = np.log1p(-w) - log_complement_ratio(w, 1 - w, budget)
    return np.where(w < 1, log_mass * (1 + margins.CERTIFICATE), -np.inf)


def _log_q_bar(point: tuple[Floats, EnvelopeTarget]) -> Floats:
    last = np.broadcast_to(point[1].most_errors(), common_shape(point))
    log_mass = lower_bound_on_minimum(_log_mass_on_range, np.maximum(last, 0), point, _TOLERANCE)
    return np.where(last < 0, 0.0, log_mass)


def lower_envelope_log_q_bar(r: Numbers, target: Numbers, *, n: Numbers, delta: Numbers) -> Reals:
    """The natural log of a prior mass that every valid KL bound needs on risks below r, to reach `target`.

    No bound that `lower_envelope` covers has a lower `log_q_bar`. As there, it is 0 if even mass 1 misses the
    target, and -inf if no mass is needed. The result is derived here, and is rounded down. The numbers
    broadcast, and pandas objects are paired by label.

    Args:
        r: The empirical risk that separates good predictors from poor ones, in [0, 1].
        target: The value that the bound must not exceed.
        n: The number of examples, at most 1e12.
        delta: The failure probability.
    """
    given = Arguments(r=r, target=target, n=n, delta=delta)
    levels, targets = given.in_range("r", 0, 1), given.in_range("target", 0, math.inf, "[)")
    sizes, deltas = _sample_size_and_delta(given)
    common_shape({"r": levels, "target": targets, "n": sizes, "delta": deltas})
    goal = EnvelopeTarget(np.where(targets < 1, targets, 0.0), sizes, deltas)
    return given.result(np.where(targets < 1, in_blocks(_log_q_bar, (levels, goal), _Q_BAR_BLOCK), -np.inf))


def envelope_threshold(target: Floats, n: Floats, delta: Floats) -> Floats:
    """The r up to which the envelope needs no mass, or -inf if it cannot reach the target."""
    goal = EnvelopeTarget(np.where(target < 1, target, 0.0), n, delta)
    last = in_blocks(EnvelopeTarget.most_errors, goal, _Q_BAR_BLOCK)
    return np.where(target < 1, np.where(last < 0, -np.inf, (last + 1) / n), 1.0)


@np.errstate(all="ignore")
def _value_on_range(low: Floats, high: Floats, point: tuple[Floats, Floats, Floats, Floats]) -> Floats:
    """L at the fewest errors and the smallest KL, which is at the largest weight on r."""
    r, log_mass, n, delta = point
    w, q = _largest_weight(high, r, n), -np.expm1(log_mass)
    up, down = (1 - w) * (np.log1p(-w) - log_mass), w * np.log(w / q)
    kl = np.where(w < q, np.maximum(up * (1 - margins.CERTIFICATE) + down - margins.CERTIFICATE, 0), 0.0)
    return _envelope(low, kl, n, delta)


def envelope_b_min(r: Floats, log_mass: Floats, n: Floats, delta: Floats) -> Floats:
    """A lower bound on B_min(r, q) for every bound that the envelope covers. `log_mass` is log(1 - q)."""

    def solve(point: tuple[Floats, Floats, Floats, Floats]) -> Floats:
        r, log_mass, n, _ = point
        last = np.broadcast_to(np.floor(n * r * -np.expm1(log_mass)), common_shape(point))
        return lower_bound_on_minimum(_value_on_range, last, point, _TOLERANCE)

    values = in_blocks(solve, (inputs.in_range("r", r, 0, 1), log_mass, n, delta), _B_MIN_BLOCK)
    # With no mass on risk 0, only the prior itself has a finite KL.
    return np.where(log_mass == -np.inf, lower_envelope(r, kl=0, n=n, delta=delta), values)
