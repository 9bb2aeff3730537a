"""Each fast path against the general one."""

import numpy as np
import pytest

import pacregistry
from pacregistry import Bound, Parameter, RiskPrior
from pacregistry.evaluation.compiled_bound import compile_bound
from pacregistry.evaluation.forms import DivergenceForm, affine_slopes, solve_for_divergence
from support import KL, MNIST, K, refused

# Formulas made up to exercise a solver need not be valid bounds.
pytestmark = pytest.mark.filterwarnings("ignore::pacregistry.validity.gate.RefutedBoundWarning")

PINSKER = f"x + sqrt({K}/2)"


def same_results(fast, general):
    r, prior = np.linspace(0.001, 0.9, 9), RiskPrior([0.01, 0.02, 0.1, 0.5], log_weights=[-9, -4, -1, 0])
    for call in (
        lambda b: pacregistry.b_min(b, r[:, None], log_mass=[-1e-3, -3, -1e3, -1e8], **MNIST),
        lambda b: pacregistry.log_q_bar(b, r, 0.05, **MNIST),
        lambda b: pacregistry.log_sufficient_mass(b, r, 0.3, **MNIST),
        lambda b: pacregistry.optimal_posterior(b, prior, assume=True, **MNIST).value,
    ):
        np.testing.assert_allclose(call(fast), call(general), rtol=1e-9)


@pytest.mark.parametrize(
    ("D", "kind"),
    [
        (KL, "kl"),
        ("2*t*log(t) + 3*t", "kl"),
        ("t^2", "power"),
        ("(sqrt(t) - 1)^2", "power"),
        ("1/t", "power"),
    ],
)
def test_forms_of_d(D, kind, monkeypatch):
    fast, general = (Bound(name, D=D, b=PINSKER) for name in ("fast", "general"))
    assert compile_bound(fast).divergence.kind == kind
    monkeypatch.setattr(
        "pacregistry.evaluation.divergence.divergence_form", lambda _: DivergenceForm("general")
    )
    assert compile_bound(general).divergence.kind == "general"
    same_results(fast, general)


def test_a_posterior_next_to_the_prior_keeps_its_digits():
    found = pacregistry.divergence(
        Bound("b", D="(sqrt(t) - 1)^2", b="x"), [0.3 + 1e-9, 0.7 - 1e-9], [0.3, 0.7]
    )
    assert found == pytest.approx(1e-18 / (4 * 0.21), rel=1e-5, abs=0)


@pytest.mark.parametrize("b", [f"klinv(x, {K})", "x + d/100 + 1/n", f"(1 - exp(-x - {K}))/(1 - exp(-1))"])
def test_forms_of_b(b):
    fast, general = (Bound("b", D=KL, b=formula) for formula in (b, f"max({b}, 0)"))
    assert solve_for_divergence(fast.b) is not None
    assert solve_for_divergence(general.b) is None
    assert affine_slopes(general.b) is None
    same_results(fast, general)


def test_a_b_that_saturates_in_d_allows_any_divergence():
    bound = Bound("b", D=KL, b="x + (1 - 1/sqrt(1 + d))/10")
    assert pacregistry.requirement(bound, 0.9, 0.2, **MNIST).status == "none"


def test_two_open_parameters():
    positive = [Parameter(name, 0, "oo") for name in "uv"]
    bound = Bound("b", D=KL, b="x + (u + 4/u + v + 9/v)/100 + d", parameters=positive)
    found = pacregistry.least_bound(bound, 0.3, 1, **MNIST)
    assert found.value == pytest.approx(0.4, rel=1e-9)
    assert found.parameters == pytest.approx({"u": 2, "v": 3}, rel=1e-5)


def test_a_formula_that_cancels_is_refused():
    bound = Bound("b", D=KL, b="x + d + sqrt(n^2 + 1) - n")
    with refused("loses its accuracy"):
        pacregistry.b_min(bound, 0, 0, n=10**7, delta=0.1, assume=True)


def test_no_silent_nan():
    with refused("not a real number"):
        pacregistry.b_min(Bound("b", D=KL, b="x + sqrt(d - 1)"), 0.1, 0.5, assume=True, **MNIST)
