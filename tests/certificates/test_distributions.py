import math

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.stats import norm

from pacregistry import (
    Bound,
    Categorical,
    DiagonalGaussian,
    certify,
    divergence,
    kl_divergence,
    renyi_divergence,
)
from support import refused


@pytest.mark.parametrize(
    ("D", "posterior", "prior", "expected"),
    [
        ("t*log(t)", [1, 0], [1, 3], math.log(4)),
        ("t*log(t)", [1, 1], [1, 0], math.inf),
        ("t*log(t)", [1, 0], [1, 0], 0),
        ("t^2", [1, 1], [1, 3], 4 / 3),
        ("-log(t)", [1, 0], [1, 1], math.inf),
        ("-log(t)", [1, 1], [1, 0], math.log(2)),
        ("abs(t - 1)/2", [1, 1, 0], [0, 1, 3], 0.75),
        ("(sqrt(t) - 1)^2", [1, 0], [0, 1], 2),
    ],
)
def test_categorical(D, posterior, prior, expected):
    assert divergence(Bound("b", D=D, b="x"), posterior, prior) == pytest.approx(expected, rel=1e-13)


@pytest.mark.parametrize("alpha", [0.5, 1, 1.001, 50])
def test_a_point_mass_on_a_tiny_prior_mass(alpha):
    assert renyi_divergence([1, 0], Categorical(log_weights=[-1e6, 0]), alpha) == pytest.approx(
        1e6, rel=1e-12
    )


@pytest.mark.parametrize("alpha", [0.5, 1, 1.5, 2])
def test_gaussians_against_quadrature(alpha):
    p, q = norm(0.3, 1.2), norm(-0.1, 1.0)
    if alpha == 1:
        one = quad(lambda z: p.pdf(z) * (p.logpdf(z) - q.logpdf(z)), -40, 40)[0]
    else:
        one = math.log(
            quad(lambda z: math.exp(alpha * p.logpdf(z) + (1 - alpha) * q.logpdf(z)), -40, 40)[0]
        ) / (alpha - 1)
    posterior = DiagonalGaussian(np.full(2_000_000, 0.3), 1.2)
    assert renyi_divergence(posterior, DiagonalGaussian(-0.1, 1), alpha) == pytest.approx(2e6 * one, rel=1e-8)


def test_gaussian_extremes():
    assert renyi_divergence(DiagonalGaussian(0, 2), DiagonalGaussian(0, 1), 2) == math.inf
    assert kl_divergence(DiagonalGaussian(0, 1e-200), DiagonalGaussian(0, 1e200)) == pytest.approx(
        400 * math.log(10) - 0.5
    )


def test_bounds_with_different_d_on_one_gaussian_posterior():
    pair, at = (
        (DiagonalGaussian(np.full(10**6, 0.05), 1), DiagonalGaussian(0, 1)),
        {"n": 10**6, "delta": 0.05},
    )
    assert certify("maurer", 0.1, divergence=pair, **at).divergence == pytest.approx(1250)
    found = certify("renyi", 0.1, divergence=pair, **at)
    again = certify(
        found.bound, 0.1, renyi=1250 * found.parameters["alpha"], n=10**6, delta=found.ledger[0].each
    )
    assert 0.1 < found.value == pytest.approx(again.value, rel=1e-10)
    assert found.value < 0.12
    with refused("Between Gaussians"):
        certify("total-variation", 0.1, divergence=pair, **at)
