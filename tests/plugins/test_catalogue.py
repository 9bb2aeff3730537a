import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pacregistry
from pacregistry import Bound, certify, log_q_bar, prove
from pacregistry.testing import ReferenceValue, conformance, parametrize_with_checks, strategies
from pacregistry_bounds.inverse_kl import xi
from support import KL, MNIST, times

[BUILT_IN] = (plugin.bounds for plugin in pacregistry.plugins() if plugin.name == "pacregistry:builtin")
LOG_20 = math.log(20)
ZCP_C = 2 * math.sqrt(2000) / 0.05
ZCP_D = 0.95 * (math.sqrt(math.log1p((19 * ZCP_C) ** 2)) + math.sqrt(math.log1p(ZCP_C**2)))


def at(value, d=LOG_20, **parameters):
    """One predictor out of 20, with risk 0.1 on 1000 examples."""
    return ReferenceValue(value, x=0.1, d=d, n=1000, delta=0.05, parameters=parameters, tolerance=5e-8)


VALUES = {
    "catoni": [at(0.17241465, lam=0.01)],
    "mcallester": [at(0.18034965)],
    "maurer": [at(0.14804014)],
    "renyi": [at(0.14348270, 20**0.1, alpha=1.1), at(0.18591364, 20, alpha=2)],
    "chi-square": [at(0.41622777, 20)],
    "alquier-guedj": [at(0.95837422, 400, alpha=3), at(0.41622777, 20, alpha=2)],
    "zcp": [at(0.69879166, ZCP_D)],
    "total-variation": [at(1.95, 0.95)],
    "catoni-2007": [at(0.15909572, C=1)],
    "mcallester-1999": [at(0.22505297)],
    "mcallester-2013": [at(0.14931057, lam=2)],
    "seeger": [at(0.15493661)],
    "germain": [at(0.14684626)],
    "pinsker": [at(0.17119863)],
    "thiemann": [at(0.16036930, lam=0.5)],
    "quadratic": [at(0.15629569)],
    "tolstikhin-seldin": [at(0.16530695)],
    "mixed-rate": [at(0.15516846)],
    "strong-catoni": [at(0.16498422, C=1)],
    "garcia-perez": [at(0.15280744)],
    "betting": [at(0.14772359)],
    "sub-gaussian": [at(0.1 + LOG_20 / 250 + 0.5, lam=0.5, variance=2)],
    "sub-gamma": [at(0.1 + LOG_20 / 125 + 0.5, u=0.5, scale=2, variance=2)],
    "tempered-kl": [at(0.1455703661, s=0.9)],
    "shifted-renyi": [at(0.1404175709, 20, alpha=2, tau=6), at(0.18591364, 20, alpha=2, tau=0)],
    "tempered-sub-gaussian": [at(0.1 + math.sqrt(math.log(800) / 125), s=0.5, variance=2)],
    "second-moment": [at(0.1 + LOG_20 / 250 + 0.5, lam=0.5, m2=2)],
    "finite-variance": [at(0.1 + math.sqrt(0.8), 20, v=2)],
}


@parametrize_with_checks(BUILT_IN, VALUES, examples=settings().max_examples)
def test_conformance(check):
    check()


def test_every_bound_has_a_value():
    assert {bound.name for bound in BUILT_IN} == set(VALUES)
    assert len(VALUES) == 28


@pytest.mark.parametrize(
    ("check", "b", "arguments"),
    [
        (conformance.check_stochastic_order, "(x - 1/2)^2 + d/n", [25]),
        (conformance.check_inversion, "x + (d - 1)^2/10", [100]),
        (conformance.check_assumptions, "(x - 1/2)^2 + d/n", []),
        (conformance.check_audit, "x + d/n", []),
        (conformance.check_validity, "x + d/n", []),
        (conformance.check_reference_values, "x + d/n", [[at(0.1)]]),
    ],
)
def test_each_check_can_fail(check, b, arguments):
    with pytest.raises(AssertionError):
        check(Bound("wrong", D=KL, b=b), *arguments)


def test_a_bound_of_unknown_validity_conforms():
    # Its flaw lies beyond every sample size that the audit tries.
    b = "Piecewise((x, n > 1e20), (klinv(x, (d + log(2*sqrt(n)/delta))/n), True))"
    bound = Bound("open", D=KL, b=b)
    assert prove(bound).status == "unknown"
    conformance.check_validity(bound)
    conformance.check_audit(bound)


@times(5)
@given(
    strategies.problems("maurer"),
    strategies.risks("maurer"),
    st.just(0.0) | strategies.log_uniform(1e-3, 1e6),
)
def test_identities(problem, x, kl):
    names = [
        "germain",
        "maurer",
        "mixed-rate",
        "quadratic",
        "tolstikhin-seldin",
        "pinsker",
        "thiemann",
        "strong-catoni",
    ]
    b = {name: certify(name, x, kl=kl, **problem.setting).value for name in names}
    assert b["thiemann"] == pytest.approx(b["quadratic"], rel=1e-9)
    assert b["strong-catoni"] == pytest.approx(b["maurer"], rel=1e-9)
    for smaller, larger in [*itertools.pairwise(names[:5]), ("maurer", "pinsker")]:
        assert b[smaller] <= b[larger] * (1 + 1e-12)


def test_a_shift_lies_between_renyi_and_tuned_catoni():
    """The figures are from a 30-digit computation."""
    masses = [
        log_q_bar(name, 0.0165, 0.015, **MNIST) for name in ("renyi", "shifted-renyi:alpha=2", "catoni-2007")
    ]
    assert np.array(masses) / math.log(10) == pytest.approx([-390.492, -391.803, -392.370], abs=1e-3)


@pytest.mark.parametrize("delta", [0.05, 0.9])
@pytest.mark.parametrize("q", [1e-9, 0.3, 0.999])
def test_the_closed_form_for_a_shift_is_its_minimum(q, delta):
    """At the larger delta and a small divergence, the best tau is the end of its range."""
    bound, shifts = pacregistry.get("shifted-renyi:alpha=1.2"), np.linspace(0, 12, 61)
    tuned = pacregistry.b_min(bound, 0.3, q, n=100, delta=delta)
    on_grid = min(pacregistry.b_min(bound.set(tau=tau), 0.3, q, n=100, delta=delta) for tau in shifts)
    assert on_grid * (1 - 1e-3) < tuned <= on_grid * (1 + 1e-9)


def test_xi_against_its_sum():
    sizes = [1, 2, 3, 19, 20, 21, 99, 100, 101, 300]
    sums = [float(sum(Fraction(math.perm(m, j), m**j) for j in range(m + 1))) for m in sizes]
    for m in (60_000, 9_999_999, 10**7, 10**10):
        sizes.append(m)
        sums.append(
            1
            + math.fsum(np.exp(np.cumsum(np.log1p(-np.arange(12 * math.isqrt(m), dtype=np.longdouble) / m))))
        )
    assert xi.evaluate(np.array(sizes, dtype=float)) == pytest.approx(sums, rel=1e-13)
    assert "xi" in pacregistry.check("germain").a1.trusted[0]
