import math
import subprocess
import sys
from functools import partial

import mpmath
import numpy as np
import pytest

import pacregistry
from pacregistry.certificates.divergences.input_kinds import natural_input
from support import every_bound, refused

AT = {"n": 1000, "delta": 0.05}


@pytest.fixture(params=["torch", "jax"])
def differentiate(request):
    """Gives the value and the two partial derivatives of f at a point."""
    library = pytest.importorskip(request.param)

    def with_torch(f, point, dtype="float64"):
        leaves = [library.tensor(value, dtype=getattr(library, dtype), requires_grad=True) for value in point]
        value = f(*leaves)
        return [item.item() for item in (value, *library.autograd.grad(value, leaves))]

    def with_jax(f, point, dtype="float64"):
        library.config.update("jax_enable_x64", True)
        leaves = [library.numpy.asarray(value, dtype) for value in point]
        value, slopes = library.jit(library.value_and_grad(f, (0, 1)))(*leaves)
        return [float(item) for item in (value, *slopes)]

    return with_torch if request.param == "torch" else with_jax


@pytest.mark.slow
@every_bound
def test_gradients_match_finite_differences(name, differentiate):
    bound = pacregistry.get(name)
    bound = bound.set(**{p.name: p.limits[0] + 0.3 for p in bound.parameters if p.kind != "uniform"})
    loss, argument = pacregistry.objective(bound, **AT), natural_input(bound)

    def f(risk, value):
        return loss(risk, **{argument: value})

    def certified(risk, value):
        return pacregistry.certify(bound, risk, **{argument: value}, **AT).value

    x, c, h = 0.1, 0.4, 1e-5
    slopes = [(certified(x + a, c + b) - certified(x - a, c - b)) / (2 * h) for a, b in ((h, 0), (0, h))]
    assert differentiate(f, (x, c)) == pytest.approx([certified(x, c), *slopes], rel=1e-6)
    for dtype in ("float32", "float64"):
        at_zero = differentiate(f, (0.0, c), dtype)
        assert np.isfinite(at_zero).all()
        assert at_zero[0] == pytest.approx(certified(0, c), rel=1e-4)
        assert at_zero[1] > 0


def test_a_large_renyi_value_does_not_overflow_in_single_precision(differentiate):
    loss = pacregistry.objective("renyi:alpha=2", n=1e30, delta=0.05)
    value, *slopes = differentiate(lambda x, c: loss(x, renyi=c), (0.1, 120.0), "float32")
    assert value == pytest.approx(pacregistry.kl_inverse(0.1, math.exp(60) * math.sqrt(40) / 1e30), rel=1e-5)
    assert np.isfinite(slopes).all()


@pytest.mark.parametrize("renyi", [170.0, 176.0, 180.0, 1e4])
def test_a_bound_that_has_reached_its_cap_still_has_a_gradient(differentiate, renyi):
    loss = pacregistry.objective("renyi:alpha=2", **AT)
    found = differentiate(lambda x, c: loss(x, renyi=c), (0.1, renyi), "float32")
    assert found == pytest.approx([1, 1, 1 / (AT["n"] + renyi)], rel=1e-6)


@pytest.mark.parametrize(
    ("given", "expected"), [(1.0, [0.75**0.5, 0.25 / 0.75**0.5]), (2.0, [1, 0]), (5.0, [1, 0])]
)
def test_a_divergence_above_its_maximum_counts_as_the_maximum(differentiate, given, expected):
    bound = pacregistry.Bound("b", D="(sqrt(t) - 1)^2", b="x + sqrt(d*(1 - d/4))")
    loss = pacregistry.objective(bound, assume=True, **AT)
    found = differentiate(lambda x, c: loss(x, divergence=c), (0.1, given))
    assert found == pytest.approx([0.1 + expected[0], 1, expected[1]])


@pytest.fixture(params=["torch", "jax"])
def transforms(request):
    """A library's functional transforms, and its arrays in double precision."""
    library = pytest.importorskip(request.param)
    if request.param == "torch":
        return library.func, partial(library.tensor, dtype=library.float64)
    library.config.update("jax_enable_x64", True)
    return library, library.numpy.asarray


def maurer(x, kl):
    """To 40 digits, with the root of kl found by mpmath."""
    c = (kl + mpmath.log(2 * mpmath.sqrt(1000) / mpmath.mpf("0.05"))) / 1000
    return mpmath.findroot(
        lambda p: x * mpmath.log(x / p) + (1 - x) * mpmath.log((1 - x) / (1 - p)) - c, 0.15
    )


def test_second_derivatives(transforms):
    func, array = transforms
    loss = pacregistry.objective("maurer", **AT)
    found = func.hessian(lambda point: loss(point[0], kl=point[1]))(array([0.1, 3.0]))
    with mpmath.workdps(40):
        exact = [float(mpmath.diff(maurer, (0.1, 3), orders)) for orders in ((2, 0), (1, 1), (1, 1), (0, 2))]
    assert np.ravel(found).tolist() == pytest.approx(exact, rel=1e-9)


def test_a_tuned_parameter_has_first_derivatives_only(transforms):
    func, array = transforms
    tuned, same = (pacregistry.objective(name, **AT) for name in ("strong-catoni", "maurer"))
    risks = array([0.05, 0.1, 0.3])
    found, expected = (func.vmap(func.grad(partial(loss, kl=3.0)))(risks) for loss in (tuned, same))
    assert found.tolist() == pytest.approx(expected.tolist(), rel=1e-5)
    with mpmath.workdps(40):
        assert expected[1].item() == pytest.approx(float(mpmath.diff(maurer, (0.1, 3), (1, 0))), rel=1e-9)
    with refused("only its first derivatives", "strong-catoni:C=..."):
        func.hessian(partial(tuned, kl=3.0))(risks[0])


def test_refusals():
    with refused("lam", "set before the data"):
        pacregistry.objective("catoni", **AT)
    with refused("needs its own divergence"):
        pacregistry.objective("chi-square", **AT)(0.1, kl=1.0)


def test_the_libraries_are_never_imported_otherwise():
    code = (
        "import sys, pacregistry as p; p.objective('maurer', n=9, delta=.1)(.1, kl=1); "
        "print({'torch', 'jax'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


@pytest.mark.parametrize("library", ["torch", "jax.numpy"])
def test_a_risk_outside_the_range_is_refused_outside_jit(library):
    array = pytest.importorskip(library).asarray
    with refused("outside [0, 1]", "loss_range"):
        pacregistry.objective("maurer", **AT)(array(2.3), kl=array(1.0))
    with refused("kl is negative or NaN"):
        pacregistry.objective("maurer", **AT)(array(0.3), kl=array(math.nan))


def test_a_loss_range_scales_the_objective(differentiate):
    loss = pacregistry.objective("pinsker", loss_range=(1, 5), **AT)
    gap = math.sqrt((3 + math.log(2 * math.sqrt(1000) / 0.05)) / 2000)
    found = differentiate(lambda risk, kl: loss(risk, kl=kl), (2.3, 3))
    assert found == pytest.approx([2.3 + 4 * gap, 1, 4 / (4000 * gap)])


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("per_example", [20, 1000])
def test_training_can_start_where_the_bound_is_vacuous(differentiate, per_example, dtype):
    loss = pacregistry.objective("maurer", **AT)
    value, by_risk, by_kl = differentiate(
        lambda risk, kl: loss(risk, kl=kl), (0.5, 1000 * per_example), dtype
    )
    assert value == pytest.approx(1)
    assert (by_risk, by_kl) == pytest.approx([1, 1 / (1000 * (1 + per_example))], rel=1e-3)
