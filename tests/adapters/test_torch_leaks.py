"""Ways in which trained weights can enter a certificate uncounted, each beside the nearest correct use.

The labels are coin flips, so every true risk is 1/2, and no correct certificate is below that.
"""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest

import pacregistry
from support import refused

torch = pytest.importorskip("torch")

from torch import nn  # noqa: E402

from pacregistry.adapters.torch import GaussianPosterior, GaussianPrior  # noqa: E402

RANDOM = np.random.default_rng(0)
PIXELS = torch.tensor(RANDOM.integers(0, 256, (400, 48))).float()
X, Y = (PIXELS / 255 - 0.5) / 0.29, torch.tensor(RANDOM.integers(0, 2, 400))
FIRST, SECOND = slice(200), slice(200, None)
SETTING = {"delta": 0.04, "mc_delta": 0.01, "draws": 100}


def fresh():
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(48, 32), nn.ReLU(), nn.Linear(32, 2))


def memorising(rows):
    module = fresh()
    optimiser = torch.optim.Adam(module.parameters(), 0.02)
    for _ in range(80):
        optimiser.zero_grad()
        nn.functional.cross_entropy(module(X[rows]), Y[rows]).backward()
        optimiser.step()
    assert (module(X[rows]).argmax(1) == Y[rows]).all()
    return module


@pytest.fixture(scope="module")
def on_all():
    return memorising(slice(None))


@pytest.fixture(scope="module")
def on_first():
    return memorising(FIRST)


def certificate(module, data=(X, Y), std=1.0, **prior):
    return GaussianPosterior(GaussianPrior(module, std, **prior)).certify("maurer", data, **SETTING)


class Indirect(nn.Module):
    """Its forward calls whatever `body_of` makes of the module."""

    def __init__(self, layers, body_of):
        super().__init__()
        self.layers, self.head = layers, nn.Linear(48, 2)
        self.body = body_of(self)

    def forward(self, batch):
        return self.body(batch) + 1e-3 * self.head(batch)


class Autocast(nn.Sequential):
    @torch.autocast("cpu")
    def forward(self, batch):
        return super().forward(batch)


def wrapped(module, wrapper):
    module.forward = wrapper(module.forward)
    return module


def through_data(module):
    first, _, last = module.layers
    return lambda batch: (batch @ first.weight.data.T + first.bias.data).relu() @ last.weight.data.T


def through_a_view(module):
    """The closure holds no layer and no Parameter, only the same memory."""
    weight = module.layers[0].weight.detach().T
    return lambda batch: (batch @ weight)[:, :2]


@pytest.mark.parametrize(
    "build",
    [
        lambda layers: Indirect(layers, through_a_view),
        lambda layers: Indirect(layers, lambda module: lambda batch: module.layers(batch)),
        lambda layers: Indirect(layers, through_data),
        lambda layers: wrapped(layers, torch.autocast("cpu")),
        lambda layers: wrapped(layers, lambda forward: torch.compile(forward, backend="eager")),
    ],
)
def test_a_copy_that_runs_the_original_is_refused(on_all, build):
    with refused("from the original module", "lambda"):
        certificate(build(copy.deepcopy(on_all)))


@pytest.mark.parametrize(
    "build",
    [
        lambda layers: Indirect(layers, lambda module: module.layers.forward),
        lambda layers: Autocast(*layers),
        lambda layers: torch.compile(layers, backend="eager"),
    ],
)
def test_a_copy_that_runs_its_own_layers_is_certified(on_all, build):
    assert 0.5 <= certificate(build(copy.deepcopy(on_all))).value < 1


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "hidden",
    [
        lambda layers: torch.ao.quantization.quantize_dynamic(layers),
        lambda layers: partial(nn.functional.linear, weight=layers[0].weight.detach()[:2].clone()),
    ],
)
def test_weights_that_torch_does_not_list_need_a_source(on_all, hidden):
    module = Indirect(nn.Identity(), lambda _: hidden(on_all))
    with refused("cannot tell what data they came from", "trained_on"):
        certificate(module)


def test_a_tensor_from_outside_needs_a_source_unless_it_is_a_small_constant(on_all):
    def reading(tensor):
        return Indirect(nn.Identity(), lambda _: lambda batch: batch[:, : len(tensor)] @ tensor)

    learnt = on_all[0].weight.detach().T[:, :2]
    with refused("from outside itself", "trained_on"):
        certificate(reading(learnt))
    assert certificate(reading(learnt), trained_on="other data").n == 400
    assert certificate(reading(torch.ones(3, 2))).value >= 0.5
    literal = Indirect(nn.Identity(), lambda _: lambda batch: batch @ torch.tensor([[1.0, 0.0]] * 48))
    assert certificate(literal).value >= 0.5


def test_a_module_that_ignores_its_weights_is_refused():
    class Ignoring(nn.Linear):
        def forward(self, batch):
            return batch[:, :2]

    with refused("the same whatever its weights are"):
        certificate(Ignoring(48, 2))


def test_two_posteriors_of_one_prior_in_threads():
    prior = GaussianPrior(fresh(), 1)
    posteriors = [GaussianPosterior(prior) for _ in range(4)]
    for seed, posterior in enumerate(posteriors):
        posterior.mean.data.normal_(generator=torch.Generator().manual_seed(seed))

    def risk(posterior):
        return posterior.certify("maurer", (X, Y), **SETTING, seed=0).risk

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(risk, posteriors)) == list(map(risk, posteriors))


@pytest.mark.parametrize(
    "form",
    [
        PIXELS,
        PIXELS.byte(),
        PIXELS / 255,
        X.half(),
        X.bfloat16(),
        X.reshape(-1, 4, 4, 3).permute(0, 3, 1, 2)[..., :3],
        X + 0.1 * torch.tensor(RANDOM.standard_normal(X.shape)).float(),
    ],
    ids=["raw", "bytes", "unit", "half", "bfloat16", "cropped", "noisy"],
)
def test_the_priors_examples_in_another_form_are_refused(on_first, form):
    with refused("trained_on"):
        certificate(on_first, std=1e-3, centre="module", trained_on=(form[FIRST], Y[FIRST]))


@pytest.mark.parametrize("features", [1, 2, 4])
def test_a_few_features_are_recognised_after_any_rescaling(features):
    table = torch.tensor(RANDOM.standard_normal((400, features))).float()
    prior = GaussianPrior(nn.Linear(features, 2), 1, trained_on=(table[FIRST], Y[FIRST]))
    with refused("another form", "trained_on"):
        prior.count(((table - table.mean(0)) / table.std(0), Y))
    assert prior.count((table[SECOND], Y[SECOND])) == 200


@pytest.mark.parametrize(
    "values", [np.arange(400.0), RANDOM.integers(0, 60, 400), RANDOM.standard_normal(400).round(1)]
)
def test_values_on_a_grid_are_not_taken_for_copies(values):
    table = torch.tensor(np.column_stack([values, RANDOM.standard_normal(400)])).float()
    prior = GaussianPrior(nn.Linear(2, 2), 1, trained_on=(table[::2], Y[::2]))
    assert prior.count((table[1::2], Y[1::2])) == 200


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("rows", [slice(None), SECOND])
def test_the_priors_examples_may_be_in_the_data_or_not(on_first, rows):
    found = certificate(on_first, (X[rows], Y[rows]), 1e-3, centre="module", trained_on=(X[FIRST], Y[FIRST]))
    assert found.n == 200
    assert found.value >= 0.5


def test_the_wrong_half_is_refused(on_first):
    with refused("trained on the certifying ones", "trained_on"):
        certificate(on_first, std=1e-3, centre="module", trained_on=(X[SECOND], Y[SECOND]))


def test_a_loaded_checkpoint_is_not_untrained(on_all):
    loaded = fresh()
    assert certificate(loaded, std=1e-3, centre="module", trained_on="nothing").value >= 0.5
    loaded.load_state_dict(on_all.state_dict())
    prior = GaussianPrior(loaded, 1e-3, centre="module", trained_on="nothing")
    for stored in (prior, pickle.loads(pickle.dumps(prior))):
        with refused("trained_on='nothing' cannot be right", "'other data'"):
            stored.risk_function((X, Y))


def test_an_untrained_module_may_be_lucky():
    """It always says the class that nine labels in ten have."""
    module, labels = fresh(), (torch.arange(400) % 10 == 0).long()
    module[2].bias.data = torch.tensor([5.0, -5.0])
    assert certificate(module, (X, labels), 1e-3, centre="module", trained_on="nothing").value < 0.5


def squared(outputs, targets):
    return (outputs[:, 0] - targets) ** 2


def test_a_small_max_loss_scales_the_certificate():
    """A loss times 1/100, clipped at 1/100, has a hundredth of the certificate."""
    posterior, data = GaussianPosterior(GaussianPrior(fresh(), 1e-2)), (X, 0.3 * Y)
    whole = posterior.certify("maurer", data, loss=squared, max_loss=1, seed=0, **SETTING)
    small = posterior.certify(
        "maurer", data, loss=lambda *pair: squared(*pair) / 100, max_loss=0.01, seed=0, **SETTING
    )
    assert small.value == pytest.approx(whole.value / 100, rel=1e-6)
    assert small.loss_range == (0, 0.01)


def test_the_share_that_was_clipped_is_shown():
    """The outputs are about 0, so the loss is about 4 where the label is 1."""
    module = nn.Linear(48, 1)
    prior = GaussianPrior(module, 1e-4, centre="zero")
    posterior = GaussianPosterior(prior)
    posterior.mean.data.zero_()
    found = posterior.certify("maurer", (X, 2 * Y), loss=squared, max_loss=1, **SETTING)
    share = Y.double().mean().item()
    assert found.clipped == pytest.approx(share)
    assert f"{share:.1%}" in str(found)
    assert not posterior.certify("maurer", (X, 2 * Y), loss=squared, max_loss=5, **SETTING).clipped
    risk = prior.risk_function((X, 2 * Y), loss=squared, max_loss=1)
    tail = pacregistry.measure_tail(risk, risk.dimension, down_to=0.9, particles=8, steps=2)
    assert tail.certify("maurer", delta=0.05).clipped == pytest.approx(share)


def test_a_module_whose_train_returns_nothing():
    class Quiet(nn.Sequential):
        def train(self, mode=True):
            super().train(mode)

    assert certificate(Quiet(*fresh())).value >= 0.5
