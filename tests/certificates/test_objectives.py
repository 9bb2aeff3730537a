import math
import subprocess
import sys

import numpy as np
import pytest

import pacregistry
from pacregistry.certificates.evidence import natural_argument
from support import every_bound, refused

AT = {"n": 1000, "delta": 0.05}


@pytest.fixture(params=["torch", "jax"])
def differentiate(request):
    """Gives the value and the two slopes of f at a point."""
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


@every_bound
def test_gradients_match_finite_differences(name, differentiate):
    bound = pacregistry.get(name)
    bound = bound.set(**{p.name: p.limits[0] + 0.3 for p in bound.parameters if p.kind != "uniform"})
    loss, argument = pacregistry.objective(bound, **AT), natural_argument(bound)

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
