"""The lower envelope, against binomial sums in 50 digits, and against the bounds that must lie above it."""

import math
from fractions import Fraction

import mpmath
import numpy as np
import pandas
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy.stats import binom

import pacregistry
from pacregistry import Bound, Parameter, lower_envelope, lower_envelope_log_q_bar
from pacregistry.prior_mass.envelope import envelope_b_min, why_not_covered
from pacregistry.testing.strategies import log_uniform, problems
from support import KL, MNIST, K, refused, times

deltas = st.floats(0.01, 0.99) | log_uniform(1e-200, 0.01)


def cdfs(n, p, last):
    """F(0; p), ..., F(last; p)."""
    total, term = 0, mpmath.exp(n * mpmath.log1p(-p))
    for k in range(last + 1):
        total += term
        term *= (n - k) * p / ((k + 1) * (1 - p))
        yield total


def bisect(is_below, low, high):
    for _ in range(70):
        middle = (low + high) / 2
        low, high = (middle, high) if is_below(middle) else (low, middle)
    return low


@mpmath.workdps(50)
def fails_too_often(p, errors, count, n, delta):
    """Whether one of `count` predictors of risk p makes at most so many errors with probability > delta."""
    *_, cdf = cdfs(n, mpmath.mpf(p), errors)
    return cdf >= 1 or count * mpmath.log1p(-cdf) < mpmath.log1p(-mpmath.mpf(delta))


@mpmath.workdps(50)
def exact_log_mass(r, target, n, delta):
    """Every k is tried. r is read as its decimal."""
    best, r = mpmath.mpf(0), Fraction(str(r))
    for k, cdf in enumerate(cdfs(n, mpmath.mpf(target), n - 1)):
        if cdf > delta:
            break
        if k + 1 >= n * r:
            return -math.inf
        w = mpmath.mpf(k + 1) / n * r.denominator / r.numerator
        budget = mpmath.log(mpmath.floor(mpmath.log1p(-delta) / mpmath.log1p(-cdf)) + 1)

        def is_too_small(log_u, w=w, budget=budget):
            up = (1 - w) * (mpmath.log(1 - w) - log_u)
            return up + w * (mpmath.log(w) - mpmath.log1p(-mpmath.exp(log_u))) > budget

        if not is_too_small(min(best, mpmath.log(1 - w))):
            best = bisect(is_too_small, -(budget + 1) / (1 - w), mpmath.log(1 - w))
    return best


@pytest.mark.parametrize(
    ("risk", "kl", "n", "errors", "count", "value"),
    [
        (0.1, 0, 1000, 100, 1, 0.1169915321),
        (0.1, math.log(20), 1000, 100, 20, 0.1293193525),
        (0.02, 180, 30000, 600, mpmath.exp(180), 0.03930455365),
    ],
)
def test_values_from_a_30_digit_computation(risk, kl, n, errors, count, value):
    found = lower_envelope(risk, kl=kl, n=n, delta=0.05)
    assert found == pytest.approx(value, rel=1e-9)
    assert fails_too_often(found, errors, count, n, 0.05)


@pytest.mark.parametrize(
    ("r", "target", "n", "delta", "log10_mass"),
    [(0.0165, 0.015, 60000, 0.035, -392.7781615), (0.3, 0.1, 1000, 0.05, -44.62600681)],
)
def test_masses_from_a_30_digit_computation(r, target, n, delta, log10_mass):
    found = lower_envelope_log_q_bar(r, target, n=n, delta=delta)
    assert found / math.log(10) == pytest.approx(log10_mass, abs=1e-7)
    assert found <= exact_log_mass(r, target, n, delta)


@times(12)
@given(st.integers(0, 300), log_uniform(1, 1e11), st.just(0.0) | log_uniform(0.1, 1e7), deltas)
@example(0, 71518328, 0.0, 6.91687587171102e-306)
@example(0, 100, 0.7, 1 - 2**-53)
@example(7, 1, 0.0, 0.4995)
def test_the_value_is_never_high_and_barely_low(errors, right, kl, delta):
    n = errors + round(right)
    found = lower_envelope(errors / n, kl=kl, n=n, delta=delta)
    with mpmath.workdps(50):
        count = mpmath.floor(mpmath.exp(kl))
    assert fails_too_often(found, errors, count, n, delta)
    assert found > 1 - 1e-9 or not fails_too_often(found * (1 + 1e-9), errors, count, n, delta)


@times(8)
@given(st.floats(0.001, 1), st.floats(0.001, 0.999), st.integers(1, 300), deltas)
@example(0.141, 0.15, 300, 0.9)
def test_the_mass_is_never_high_and_barely_low(r, target, n, delta):
    found, exact = lower_envelope_log_q_bar(r, target, n=n, delta=delta), exact_log_mass(r, target, n, delta)
    assert found <= exact
    assert found == pytest.approx(float(exact), rel=1e-9)


@times(4)
@given(st.floats(0.01, 1), st.floats(0.01, 0.999), st.integers(2, 400))
def test_b_min_is_the_minimum_over_posteriors(r, q, n):
    """Each posterior on a fine grid, and each just short of another error."""
    w = np.append(np.linspace(0, q, 50), np.arange(1, math.floor(n * r * q) + 1) / (n * r) * (1 - 1e-12))
    kl = np.maximum((1 - w) * np.log((1 - w) / (1 - q)) + w * np.log(np.maximum(w, 1e-300) / q), 0)
    lowest = lower_envelope(r * w, kl=kl, n=n, delta=0.05).min()
    found = envelope_b_min(*map(np.asarray, (r, math.log1p(-q), float(n), 0.05)))
    # `lowest` is itself rounded down by 2e-12.
    assert lowest * (1 - 1e-8) <= found <= lowest * (1 + 2e-12)


def test_whole_numbers_are_rounded_down():
    def at(risk, kl):
        return lower_envelope(risk, kl=kl, n=100, delta=0.05)

    # In floats, 0.29 * 100 is below 29, and exp(log(20)) below 20.
    assert at(0.29, 0) == at(0.2999, 0) > at(math.nextafter(0.29, 0), 0) == at(0.28, 0)
    assert at(0, math.log(20)) == at(0, math.log(20.99)) > at(0, math.nextafter(math.log(20), 0))
    assert binom.cdf(29, 100, at(0.29, math.log(1.99))) == pytest.approx(0.05, rel=1e-9)


def test_the_ends():
    assert lower_envelope([1, 0], kl=[0, math.inf], n=10, delta=0.05) == pytest.approx([1, 1], rel=1e-11)
    # No errors in 10 certify 1 - 0.05^(1/10) = 0.2589 at best.
    masses = lower_envelope_log_q_bar([0.9, 0.9, 0.1, 0], [0.25, 1, 0.26, 0.26], n=10, delta=0.05)
    assert masses.tolist() == [0, -math.inf, -math.inf, -math.inf]


def test_arguments_broadcast_and_are_checked():
    r, n = pandas.Series({"a": 0.3, "b": 0.0165}), pandas.Series({"b": 60000, "a": 1000})
    found = lower_envelope_log_q_bar(r, [0.1, 0.015], n=n.loc[r.index], delta=[0.05, 0.035]) / math.log(10)
    assert found.to_dict() == pytest.approx({"a": -44.62600681, "b": -392.7781615})
    assert lower_envelope(np.zeros((3, 1)), kl=[0, 1], n=10, delta=0.05).shape == (3, 2)
    with refused("risk = 1.5"):
        lower_envelope(1.5, kl=0, n=10, delta=0.05)
    with refused("at most 1e+12"):
        lower_envelope_log_q_bar(0.1, 0.1, n=1e13, delta=0.05)
    with refused("do not broadcast", "risk (2,)", "kl (3,)"):
        lower_envelope([0, 1], kl=[0, 1, 2], n=10, delta=0.05)


def for_unit_losses(bound):
    return bound.set(**{p.name: p.unit_loss_value for p in bound.parameters if p.kind == "given"})


KL_BOUNDS = [
    for_unit_losses(bound)
    for bound in map(pacregistry.get, pacregistry.names())
    if str(bound.D) == KL and bound.max_loss >= 1
] + [
    Bound("textbook", D=KL, b="x + sqrt((d + log(2/delta))/n)"),
    Bound.from_divergence("fenchel", KL).set(lam=0.75, c=3),
]
every_kl_bound = pytest.mark.parametrize("bound", KL_BOUNDS, ids=lambda bound: bound.name)


@pytest.mark.slow
@every_kl_bound
@times(2)
@given(st.data(), st.floats(0, 1), st.just(0.0) | log_uniform(0.1, 1e4), st.floats(0, 1))
def test_every_proved_kl_bound_is_above_it(bound, data, risk, kl, target):
    assert pacregistry.prove(bound).passed and not why_not_covered(bound)
    problem = data.draw(problems(bound))
    at = problem.setting | {"delta": min(problem.delta, 0.5)}
    # The envelope is nearest to a bound just where it steps up.
    risks, kls = [[risk], [math.floor(risk * problem.n) / problem.n], [0]], [kl, 0, math.log(2)]
    assert np.all(
        pacregistry.certify(problem.bound, risks, kl=kls, **at).value >= lower_envelope(risks, kl=kls, **at)
    )
    levels, targets = [risk, target, 1], [[target], [target / 10]]
    masses = pacregistry.log_q_bar(problem.bound, levels, targets, **at)
    assert np.all(masses >= lower_envelope_log_q_bar(levels, targets, **at) * (1 + 1e-9) - 1e-9)


@every_kl_bound
def test_tuned_bounds_need_more_mass(bound):
    r = [0.005, 0.0141, 0.0142, 0.0165, 0.5]
    assert np.all(
        pacregistry.log_q_bar(bound, r, 0.015, **MNIST) >= lower_envelope_log_q_bar(r, 0.015, **MNIST)
    )


def test_bounds_that_it_does_not_cover():
    own = Parameter("v", 0, 9, kind="given", condition="v is the number of classes", unit_loss_value=2)
    with_own = Bound("own", D=KL, b=f"x + sqrt(v*{K})", parameters=own)
    assert "not KL" in why_not_covered(pacregistry.get("renyi"))
    assert "below 1" in why_not_covered(Bound("small", D=KL, b=f"x + sqrt({K})", max_loss=0.5))
    assert "variance" in why_not_covered(pacregistry.get("sub-gaussian:variance=0.2"))
    assert not why_not_covered(pacregistry.get("sub-gaussian:variance=0.3"))
    assert why_not_covered(with_own.set(v=3)) and not why_not_covered(with_own.set(v=2))
