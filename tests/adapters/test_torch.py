"""The torch adapter: what it counts, and each easy mistake that it refuses."""

import math
import runpy
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

import pacregistry
from support import ROOT, refused

torch = pytest.importorskip("torch")

from torch import nn  # noqa: E402
from torch.utils import data as loaders  # noqa: E402

from pacregistry.adapters.torch import (  # noqa: E402
    GaussianPosterior,
    GaussianPrior,
    bounded_cross_entropy,
    zero_one,
)

INPUTS = torch.tensor(np.random.default_rng(0).standard_normal((100, 4))).float()
TARGETS = (INPUTS[:, 0] > 0).long()
DATA, DATASET = (INPUTS, TARGETS), loaders.TensorDataset(INPUTS, TARGETS)
DELTAS = {"delta": 0.04, "mc_delta": 0.01}


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


class Applying(nn.Module):
    def __init__(self, function, layer=None):
        super().__init__()
        self.function, self.layer = function, layer or nn.Linear(4, 2)

    def forward(self, batch):
        return self.function(self.layer, batch)


def with_batch_norm():
    return nn.Sequential(nn.Linear(4, 4), nn.BatchNorm1d(4), nn.Dropout(), nn.Linear(4, 2))


def with_shared_weights():
    module = nn.Sequential(nn.Linear(4, 4, bias=False), nn.Tanh(), nn.Linear(4, 4, bias=False))
    module[2].weight = module[0].weight
    return module


def draws(risk, count=5):
    return np.random.default_rng(1).standard_normal((count, risk.dimension))


def test_the_risk_function_is_the_exact_error():
    risk = GaussianPrior(nn.Linear(4, 2), {"weight": 2, "bias": 0.5}).risk_function(DATA)
    z = draws(risk)
    scores = INPUTS.numpy() @ (2 * z[:, :8].reshape(5, 2, 4).transpose(0, 2, 1)) + 0.5 * z[:, None, 8:]
    assert risk(z).tolist() == (scores.argmax(2) != TARGETS.numpy()).mean(1).tolist()
    assert (risk.dimension, risk.n, risk.max_loss) == (10, 100, 1)


@pytest.mark.parametrize(
    ("build", "dimension"),
    [
        (with_batch_norm, 38),
        (with_shared_weights, 16),
        (lambda: nn.Sequential(nn.ELU(inplace=True), nn.Linear(4, 2)).double(), 10),
        (lambda: nn.Sequential(nn.Unflatten(1, (1, 4)), nn.Conv1d(1, 2, 4), nn.Flatten()), 10),
        (lambda: Applying(lambda lstm, x: lstm(x[..., None])[0][:, -1], nn.LSTM(1, 2, batch_first=True)), 40),
    ],
)
@pytest.mark.parametrize("values_at_once", [2**21, 120])
def test_each_draw_is_a_module_with_that_risk(build, dimension, values_at_once, monkeypatch):
    monkeypatch.setattr("pacregistry.adapters.torch.risk._VALUES_AT_ONCE", values_at_once)
    module = build()
    risk = GaussianPrior(module, 1, trained_on="nothing").risk_function(DATA)
    batch = INPUTS.to(next(module.parameters()).dtype)
    errors = [(risk.model(z)(batch.clone()).argmax(1) != TARGETS).sum().item() / 100 for z in draws(risk)]
    assert (risk.dimension, risk(draws(risk)).tolist()) == (dimension, errors)
    assert module.training


def test_a_tail_takes_n_and_the_loss_range_from_the_adapter():
    risk = GaussianPrior(nn.Linear(4, 2), 1).risk_function(DATA, loss=zero_one, max_loss=3)
    tail = pacregistry.measure_tail(risk, risk.dimension, down_to=0.2, particles=8, steps=2)
    certificate = tail.certify("germain", delta=0.05)
    assert (certificate.n, certificate.loss_range) == (100, (0, 3))
    with refused("goes up to 3"):
        pacregistry.measure_tail(risk, risk.dimension, max_loss=1)
    with refused("a row of 10"):
        pacregistry.measure_tail(risk, 11)


def test_the_posterior_has_the_closed_forms():
    module = nn.Linear(4, 2, bias=False)
    module.weight.data = torch.tensor([[0.0, 0, 0, 0], [3, 0, 0, 0]])
    posterior = GaussianPosterior(GaussianPrior(module, 2))
    posterior.log_std.data.fill_(0)
    kl = 9 / 8 + 8 * (math.log(2) + 1 / 8 - 1 / 2)
    posterior.kl().backward()
    assert posterior.kl().item() == pytest.approx(kl)
    assert posterior.mean.grad.tolist() == pytest.approx([0, 0, 0, 0, 3 / 4, 0, 0, 0])
    assert posterior.log_std.grad.tolist() == pytest.approx([1 / 4 - 1] * 8)

    found = posterior.certify("maurer", DATA, draws=4000, **DELTAS)
    margins = 3 * INPUTS[:, 0].abs() / (math.sqrt(2) * INPUTS.norm(dim=1))
    assert found.sampled_risk == pytest.approx(stats.norm.sf(margins).mean(), abs=0.01)
    assert found.sampled_risk == posterior.risk(DATA, draws=4000)
    expected = pacregistry.certify("maurer", found.sampled_risk, kl=kl, n=100, mc_samples=4000, **DELTAS)
    assert found.value == pytest.approx(expected.value)
    assert "Monte Carlo" in found.meaning
    assert "0-1 loss" in found.meaning


def test_training_moves_the_posterior_and_nothing_else():
    module = with_batch_norm()
    prior = GaussianPrior(module, 0.3, centre="module", trained_on="nothing")
    risk = prior.risk_function(DATA)
    before = risk(draws(risk))
    posterior = GaussianPosterior(prior).train()
    start = posterior.certify("maurer", DATA, draws=200, **DELTAS).value
    bound = pacregistry.objective("maurer", n=prior.count(DATA), delta=0.04)
    optimiser = torch.optim.Adam(posterior.parameters(), lr=0.05)
    for _ in range(60):
        optimiser.zero_grad()
        bound(bounded_cross_entropy(posterior(INPUTS), TARGETS, floor=0.1), kl=posterior.kl()).backward()
        optimiser.step()
        module(INPUTS)
    assert posterior.certify("maurer", DATA, draws=200, **DELTAS).value < start - 0.05
    assert prior.risk_function(DATA)(draws(risk)).tolist() == before.tolist()


@pytest.mark.parametrize(
    "used",
    [
        (INPUTS[:30], TARGETS[:30]),
        (INPUTS[:30].double().numpy()[::-1], TARGETS[:30].numpy()[::-1]),
        loaders.DataLoader(loaders.Subset(DATASET, range(30)), 8, shuffle=True, drop_last=True),
        loaders.DataLoader(DATASET, 8, sampler=loaders.SubsetRandomSampler(range(30))),
    ],
)
def test_the_priors_examples_are_left_out(used):
    module = nn.Linear(4, 2)
    risk = GaussianPrior(module, 1, centre="module", trained_on=used).risk_function(
        loaders.DataLoader(DATASET, 32, shuffle=True, drop_last=True)
    )
    rest = GaussianPrior(module, 1, centre="module", trained_on="other data").risk_function(
        (INPUTS[30:], TARGETS[30:])
    )
    assert (risk.n, risk.left_out) == (70, 30)
    assert risk(draws(risk)).tolist() == rest(draws(risk)).tolist()


def test_the_priors_examples_must_be_told_from_the_rest():
    prior = GaussianPrior(nn.Linear(4, 2), 1, centre="module", trained_on=(INPUTS[:30], TARGETS[:30]))
    assert "leave out the 30" in GaussianPosterior(prior).certify("maurer", DATA, draws=5, **DELTAS).meaning
    with refused("Only 10 of the 30"):
        prior.count((INPUTS[20:], TARGETS[20:]))
    with refused("none is left"):
        prior.count((INPUTS[:30], TARGETS[:30]))
    with refused("another form", "trained_on"):
        prior.count((INPUTS / 2, TARGETS))
    assert prior.count((INPUTS[30:], TARGETS[30:])) == 70


@pytest.mark.parametrize("targets", [INPUTS, nn.functional.one_hot(TARGETS), 1 - TARGETS])
def test_inputs_that_trained_the_prior_with_other_targets_do_not_count(targets):
    prior = GaussianPrior(nn.Linear(4, 2), 1, centre="module", trained_on=(INPUTS[:30], targets[:30]))
    with refused("30 inputs", "other targets"):
        prior.count(DATA)


def test_copies_do_not_count_unless_they_are_declared_independent():
    prior = GaussianPrior(nn.Linear(4, 2), 1, trained_on=(INPUTS[:30], TARGETS[:30]))
    with refused("100 of the 200", "allow_duplicates"):
        prior.count(DATASET + DATASET)
    assert prior.count(DATASET + DATASET, allow_duplicates=True) == 170


class Augmented(loaders.TensorDataset):
    def __getitem__(self, index):
        image, label = super().__getitem__(index)
        return image + torch.randn(4), label


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (Augmented(*DATA), "augmentation"),
        (loaders.DataLoader(DATASET, sampler=loaders.WeightedRandomSampler([1] * 100, 100)), "reweight"),
        (loaders.DataLoader(DATASET, sampler=loaders.RandomSampler(DATASET, replacement=True)), "repeat"),
        (loaders.DataLoader(DATASET, sampler=loaders.RandomSampler(DATASET, num_samples=500)), "repeat"),
        (loaders.DataLoader(DATASET, batch_sampler=[[0, 1], [1, 2]]), "its own way"),
        (INPUTS, "must be a pair"),
        ((INPUTS, np.array(["a", "b"] * 50)), "Encode them"),
        ((INPUTS, TARGETS[:50]), "100 inputs and 50 targets"),
        ((INPUTS[:0], TARGETS[:0]), "no examples"),
        ((INPUTS, TARGETS[:, None]), "one class for each"),
        ((INPUTS, 2 * TARGETS - 1), "from 0 to 1"),
    ],
)
def test_bad_data(data, words):
    with refused(words):
        GaussianPrior(nn.Linear(4, 2), 1).risk_function(data)


def trained(module):
    optimiser = torch.optim.SGD(module.parameters(), lr=0.1)
    for _ in range(30):
        nn.functional.cross_entropy(module(INPUTS), TARGETS).backward()
        optimiser.step()
        optimiser.zero_grad()
    return module


@pytest.mark.parametrize("claim", [None, "nothing"])
def test_a_module_that_has_seen_data_must_say_which(claim):
    normed, frozen = with_batch_norm(), trained(nn.Sequential(nn.Linear(4, 4), nn.Linear(4, 2)))
    normed(INPUTS)
    frozen[0].requires_grad_(False)
    with refused("batch-norm statistics"):
        GaussianPrior(normed, 1, trained_on=claim)
    with refused("0.weight has been updated"):
        GaussianPrior(frozen, 1, trained_on=claim)
    with refused("has seen data"):
        GaussianPrior(trained(nn.Linear(4, 2)), 1, centre="module", trained_on=claim)


@pytest.mark.parametrize("norm", [nn.BatchNorm1d, nn.InstanceNorm1d])
def test_statistics_from_the_certifying_examples_are_refused_or_refitted(norm, monkeypatch):
    monkeypatch.setattr("pacregistry.adapters.torch.network._REFIT_BATCH", 10)
    module = nn.Sequential(
        nn.Unflatten(1, (2, 2)), norm(2, track_running_stats=True), nn.Flatten(), nn.Linear(4, 2)
    )
    module(INPUTS)
    used, leaked = (INPUTS[:30], TARGETS[:30]), module[1].running_mean.tolist()
    for claim in ("nothing", used):
        with refused("batch-norm statistics"):
            GaussianPrior(module, 1, trained_on=claim)
    with refused("needs the examples"):
        GaussianPrior(module, 1, trained_on="other data", batch_norm="refit")

    def mean_under(choice):
        risk = GaussianPrior(module, 1, trained_on=used, batch_norm=choice).risk_function(DATA)
        return risk.model(draws(risk)[0])[1].running_mean.tolist()

    assert mean_under("refit") == pytest.approx(INPUTS[:30].reshape(30, 2, 2).mean((0, 2)).tolist(), abs=1e-6)
    assert mean_under("keep") == leaked


def test_any_value_taken_from_the_module_needs_a_source():
    scaled = nn.Linear(4, 2)
    scaled.scale = INPUTS.std(0)
    with refused("takes scale", "trained_on"):
        GaussianPrior(scaled, 1)
    for hidden in ([nn.Linear(4, 4)], {"scaler": SimpleNamespace(mean=np.ones(4))}):
        scaled.scale = hidden
        with refused("takes scale", "trained_on"):
            GaussianPrior(scaled, 1)
    with refused("takes weight, bias", "trained_on"):
        GaussianPrior(nn.Linear(4, 2), 1, centre="module")
    assert not GaussianPrior(trained(nn.Linear(4, 2)), 1).distribution.loc.any()


@pytest.mark.parametrize(
    ("build", "words"),
    [
        (lambda: Applying(lambda layer, x: layer(nn.functional.dropout(x))), "different outputs"),
        (lambda: Applying(lambda layer, x: layer(x - x.mean(0))), "others in its batch"),
        (lambda: Applying(lambda layer, x: (layer(x), x)), "must return a tensor"),
        (lambda: nn.Sequential(nn.BatchNorm1d(4, track_running_stats=False)), "no running statistics"),
        (lambda: nn.Linear(4, 1), "at least two classes"),
        (lambda: nn.LazyLinear(2), "lazy"),
        (nn.ReLU, "no parameter"),
        (lambda: nn.DataParallel(nn.Linear(4, 2)), "module that it wraps"),
    ],
)
def test_bad_modules(build, words):
    with refused(words):
        GaussianPrior(build(), 1).risk_function(DATA)


def test_another_loss_is_clipped_or_refused():
    prior, each = GaussianPrior(nn.Linear(4, 2), 5), nn.CrossEntropyLoss(reduction="none")
    with refused("unbounded", "max_loss"):
        prior.risk_function(DATA, loss=each)
    with refused("one value for each"):
        prior.risk_function(DATA, loss=nn.CrossEntropyLoss(), max_loss=2)
    with refused("at least 0"):
        prior.risk_function(DATA, loss=lambda *batch: -each(*batch), max_loss=2)(np.ones((1, 10)))
    risk = prior.risk_function(DATA, loss=each, max_loss=2)
    expected = [each(risk.model(z)(INPUTS), TARGETS).clamp(max=2).mean().item() for z in draws(risk)]
    assert risk(draws(risk)) == pytest.approx(expected, rel=1e-5)
    found = GaussianPosterior(prior).certify("maurer", DATA, loss=each, max_loss=2, draws=5, **DELTAS)
    assert found.loss_range == (0, 2)


@pytest.mark.parametrize(
    ("loss", "max_loss", "words"),
    [
        (zero_one, 0.5, "goes up to 1"),
        (lambda outputs, targets: ((outputs[:, :1] - targets) ** 2).mean(1), 9, "others in its batch"),
        (lambda outputs, targets: zero_one(outputs, targets) / len(targets), 1, "batch size"),
        (lambda outputs, targets: 0.1, 1, "gave a float"),
        ("error", 1, "must be a function"),
    ],
)
def test_bad_losses(loss, max_loss, words):
    with refused(words):
        GaussianPrior(nn.Linear(4, 2), 1).risk_function(DATA, loss=loss, max_loss=max_loss)


def test_the_bounded_cross_entropy_can_be_certified():
    risk = GaussianPrior(nn.Linear(4, 2), 1).risk_function(DATA, loss=bounded_cross_entropy)
    assert risk(np.zeros((2, 10))) == pytest.approx(math.log(1e-4 + 0.9999 / 2) / math.log(1e-4))


def test_choices_split_both_deltas():
    posterior = GaussianPosterior(GaussianPrior(nn.Linear(4, 2), 1))
    picked = posterior.certify("maurer", DATA, draws=50, choices=4, **DELTAS)
    assert picked.value == posterior.certify("maurer", DATA, draws=50, delta=0.01, mc_delta=0.0025).value
    assert picked.confidence == pytest.approx(0.95)


def test_a_wide_layer_does_not_fill_the_memory(monkeypatch):
    monkeypatch.setattr("pacregistry.adapters.torch.risk._VALUES_AT_ONCE", 5000)
    batches = []

    def noted(layer, batch):
        batches.append(len(batch))
        return layer(batch)

    risk = GaussianPrior(Applying(noted, nn.Linear(4, 500)), 1).risk_function(DATA)
    batches.clear()
    risk(draws(risk, 1))
    assert batches == [10] * 10


def test_the_losses_at_their_ends():
    scores = torch.tensor([[1e4, 0], [0, 1e4], [0, 0], [math.nan, 0]])
    classes = torch.zeros(4)
    assert zero_one(scores, classes).tolist() == [0, 1, 1, 1]
    found = bounded_cross_entropy(scores[:3], classes[:3], floor=0.01, reduction="none")
    assert found.tolist() == pytest.approx([0, 1, math.log(0.505) / math.log(0.01)], abs=1e-7)


@pytest.mark.slow
def test_the_digits_example_at_its_quick_setting(capsys, monkeypatch):
    pytest.importorskip("sklearn")
    monkeypatch.setattr(sys, "argv", ["digits_tail.py", "--quick"])
    # A Path would become the module's __file__, which torch reads as text while it imports.
    runpy.run_path(str(ROOT / "docs" / "examples" / "digits_tail.py"))
    rows = [line.split() for line in capsys.readouterr().out.splitlines()[1:]]
    assert [row[:2] for row in rows] == [[m, k] for m in ("linear", "network") for k in ("true", "shuffled")]
    for _, labels, _, _, certificate, error, one_model, gaussian, *_ in rows:
        assert float(error) < float(certificate)
        assert (float(certificate) < 0.75) == (labels == "true")
        assert labels == "true" or min(map(float, (certificate, one_model, gaussian))) > 0.9


@pytest.mark.parametrize(
    "layers", [lambda layer: [layer, layer], lambda layer: [nn.utils.spectral_norm(layer)]]
)
def test_a_model_comes_back_from_layers_that_torch_leaves_changed(layers):
    module = nn.Sequential(*layers(nn.Linear(4, 4)), nn.Linear(4, 2))
    risk = GaussianPrior(module, 1, trained_on="nothing").risk_function(DATA)
    draws = np.random.default_rng(0).standard_normal((3, risk.dimension))
    risks = risk(draws)
    errors = [(risk.model(draw)(INPUTS).argmax(1) != TARGETS).sum().item() for draw in draws]
    assert risks * 100 == pytest.approx(errors)


def test_inputs_of_unequal_length():
    def padded(batch):
        inputs, targets = zip(*batch, strict=True)
        return nn.utils.rnn.pad_sequence(inputs, batch_first=True), torch.tensor(targets)

    prior, growing = GaussianPrior(nn.Linear(4, 2), 1), [(torch.ones(k), 0) for k in range(1, 300)]
    for collate in (None, padded):
        with refused("differ in shape", "Pad each"):
            prior.count(loaders.DataLoader(growing, collate_fn=collate))


def test_a_frame_of_mixed_numeric_columns():
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame(INPUTS.numpy()).astype({0: "Float64"})
    frame[3] = frame[3] > 0
    risk = GaussianPrior(nn.Linear(4, 2), 1).risk_function((frame, TARGETS))
    # These weights predict class 1 where the last column is True.
    weights = np.array([[0, 0, 0, 0, 0, 0, 0, 2, 1, 0]], dtype=float)
    assert risk(weights) * 100 == pytest.approx([((INPUTS[:, 3] > 0) != TARGETS).sum().item()])
