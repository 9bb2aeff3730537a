"""torch and JAX arrays, their distributions and layers, and derivatives through divergences."""

import math

import numpy as np
import pytest

import pacregistry
from pacregistry import Bound, Categorical, DiagonalGaussian, certify, kl_divergence, renyi_divergence
from support import refused

torch = pytest.importorskip("torch")
laws = torch.distributions

AT = {"n": 1000, "delta": 0.05}
STANDARD = laws.Normal(0.0, 1.0)


def leaf(values):
    return torch.tensor(values, dtype=torch.float64, requires_grad=True)


def test_narrow_floats_and_lists_of_tensors():
    jnp = pytest.importorskip("jax.numpy")
    expected = certify("maurer", [0.125, 0.25], kl=3, **AT).value.tolist()
    for risk in (
        jnp.array([0.125, 0.25], dtype=jnp.bfloat16),
        torch.tensor([0.125, 0.25], dtype=torch.bfloat16),
        [leaf(0.125), torch.tensor(0.25)],
        [jnp.bfloat16(0.125), 0.25],
    ):
        assert certify("maurer", risk, kl=leaf(3.0), **AT).value.tolist() == expected


def test_every_way_to_give_layers_agrees_with_torch():
    weight, bias, std = leaf([[1.0, -2, 0.5], [0, 3, 1]]), leaf([0.5, 2]), leaf([0.3, 1.5])
    normals = [laws.Normal(weight, std[0]), laws.Normal(bias, std[1])]
    expected = sum(laws.kl_divergence(normal, STANDARD).sum() for normal in normals)
    slopes = torch.autograd.grad(expected, (weight, bias, std), retain_graph=True)
    for posterior, prior in (
        (normals, STANDARD),
        ([laws.Independent(normal, 1) for normal in normals], [STANDARD, DiagonalGaussian(0, 1)]),
        (dict(zip("wb", normals, strict=True)), {"b": STANDARD, "w": STANDARD}),
        (DiagonalGaussian([weight, bias], list(std)), STANDARD),
        (DiagonalGaussian(iter([weight, bias]), list(std)), DiagonalGaussian([0 * weight, 0 * bias], 1)),
    ):
        found = kl_divergence(posterior, prior)
        torch.testing.assert_close(found, expected)
        torch.testing.assert_close(torch.autograd.grad(found, (weight, bias, std), retain_graph=True), slopes)
        assert certify("maurer", 0.1, divergence=(posterior, prior), **AT).divergence == pytest.approx(
            expected.item()
        )


@pytest.mark.parametrize("ones", [np.ones, torch.ones])
def test_layers_that_share_a_shape(ones):
    priors = [DiagonalGaussian(0, 0.5), DiagonalGaussian(0, 2)]
    expected = 3 * (1 / 0.5**2 + 9 / 2**2) / 2
    assert kl_divergence(DiagonalGaussian([ones(3), 3 * ones(3)], [0.5, 2]), priors) == pytest.approx(
        expected
    )
    stacked = DiagonalGaussian([ones(3), 3 * ones(3)], [0.5 * ones(3), 2 * ones(3)])
    assert kl_divergence(stacked, priors) == pytest.approx(expected)
    with refused("one for each layer of mean or run along"):
        DiagonalGaussian([ones(2), 3 * ones(2)], [0.5, 2])
    with refused("Give the prior a Gaussian for each layer"):
        kl_divergence([DiagonalGaussian(ones(2), 1)] * 2, DiagonalGaussian(0, [0.5, 2]))


@pytest.mark.parametrize(
    "law", [laws.Laplace(0.0, 1.0), laws.LogNormal(0.0, 1.0), laws.Categorical(torch.tensor([1e-20, 1]))]
)
def test_other_distributions_are_not_mistaken_for_gaussians(law):
    with refused("holds a", type(law).__name__):
        kl_divergence(law, STANDARD)


def test_layers_must_have_the_same_names():
    with refused("has the layer 'b'"):
        kl_divergence({"w": STANDARD, "b": STANDARD}, {"w": STANDARD})


@pytest.mark.parametrize(
    ("D", "f"),
    [
        ("t*log(t)", lambda t: torch.xlogy(t, t)),
        ("t^2", lambda t: t**2),
        ("-sqrt(t)", lambda t: -t.sqrt()),
        ("1/t", lambda t: 1 / t),
        ("abs(t - 1)/2", lambda t: (t - 1).abs() / 2),
        ("(t - 1)^2", lambda t: (t - 1) ** 2),
        ("-log(t)", lambda t: -t.log()),
    ],
)
def test_d_and_its_gradient_follow_the_definition(D, f):
    bound, prior = Bound("b", D=D, b="x"), torch.tensor([0.25, 0.25, 0.5], dtype=torch.float64)
    for weights in (leaf([1.0, 2, 4]), leaf([1.0, 2, 0])):
        expected = (prior * f(weights / weights.sum() / prior)).sum()
        found = pacregistry.divergence(bound, weights, prior)
        torch.testing.assert_close(found, expected)
        if weights.all():
            torch.testing.assert_close(*(torch.autograd.grad(d, weights) for d in (found, expected)))


@pytest.mark.parametrize(
    ("D", "expected"),
    [("t*log(t)", math.inf), ("t^2", math.inf), ("abs(t - 1)/2", 0.5), ("-sqrt(t)", -(0.5**0.5))],
)
def test_mass_that_the_prior_lacks(D, expected):
    found = pacregistry.divergence(Bound("b", D=D, b="x"), leaf([1.0, 1]), [1, 0])
    assert found.item() == pytest.approx(expected)


def test_a_tiny_prior_mass_gives_no_nan():
    prior = Categorical(log_weights=[-1e4, 0])
    assert pacregistry.divergence("maurer", leaf([1.0, 0]), prior).item() == pytest.approx(1e4)
    assert pacregistry.divergence("total-variation", leaf([1.0, 0]), prior).item() >= 1


def test_transforms():
    jax = pytest.importorskip("jax")

    def renyi(mean):
        return renyi_divergence(DiagonalGaussian(mean, 0.8), DiagonalGaussian(0, 1), 2)

    # The mean enters as alpha mean^2 / (2 (alpha + (1 - alpha) std^2)).
    expected = pytest.approx([2 / 1.36, 4 / 1.36], rel=1e-6)
    assert torch.func.grad(renyi)(torch.tensor([1.0, 2])).tolist() == expected
    assert jax.jit(jax.grad(renyi))(jax.numpy.array([1.0, 2])).tolist() == expected


def test_an_objective_reaches_the_parameters_through_a_divergence():
    mean = leaf([1.0, 2])
    kl = kl_divergence(laws.Normal(mean, 1.0), STANDARD)
    pacregistry.objective("catoni:lam=0.01", **AT)(leaf(0.1), kl=kl).backward()
    assert mean.grad.tolist() == pytest.approx([0.01, 0.02])


def test_single_precision_is_rounded_up():
    mean = torch.full((1000,), 0.1, requires_grad=True)
    true = 500 * mean[0].item() ** 2
    assert true <= kl_divergence(laws.Normal(mean, 1.0), STANDARD).item() <= true * (1 + 1e-6)
