"""A module's certificate beside the held-out bound of its prior's network; its record; and its progress."""

import json
import re

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import rel_entr
from scipy.stats import beta

from pacregistry import progress, verify

torch = pytest.importorskip("torch")

from pacregistry.adapters.torch import GaussianPosterior, GaussianPrior  # noqa: E402

RANDOM = np.random.default_rng(0)
INPUTS = torch.tensor(RANDOM.standard_normal((600, 2))).float()
TARGETS = ((INPUTS[:, 0] > 0) ^ torch.tensor(RANDOM.random(600) < 0.1)).long()
DATA, FIRST = (INPUTS, TARGETS), (INPUTS[:200], TARGETS[:200])
OPTIONS = {"delta": 0.04, "mc_delta": 0.01, "draws": 500}
# The network below predicts the sign of the first feature.
ERRORS = int(((INPUTS[200:, 0] > 0) != TARGETS[200:]).sum())


def network(sign=1):
    module = torch.nn.Linear(2, 2, bias=False)
    module.weight.data = sign * torch.tensor([[-1.0, 0.0], [1.0, 0.0]])
    return module


def posterior(sign=1, std=0.05):
    return GaussianPosterior(GaussianPrior(network(sign), std, centre="module", trained_on=FIRST))


@pytest.mark.parametrize("choices", [1, 5])
def test_the_binomial_bound_on_the_same_examples_at_the_same_confidence(choices):
    model = posterior()
    model.mean.data += 0.3  # The held-out bound is for the prior's centre, and not the posterior's.
    certificate = model.certify("maurer", DATA, choices=choices, **OPTIONS)
    assert (certificate.n, certificate.held_out_risk) == (400, ERRORS / 400)
    assert certificate.held_out_bound == pytest.approx(beta.isf(0.05 / choices, ERRORS + 1, 400 - ERRORS))
    assert certificate.lower == "held-out" and "is lower than the certificate" in certificate.meaning
    assert "lower='held-out'" in repr(certificate)


def test_a_posterior_that_has_learnt_more_is_the_lower():
    model = posterior(-1, std=2)
    model.mean.data, model.log_std.data = -2 * model.mean.data, model.log_std.data - 2
    certificate = model.certify("maurer", DATA, **OPTIONS)
    assert certificate.value < 0.5 < certificate.held_out_bound
    assert certificate.lower == "certificate" and "no lower than" in certificate.meaning


def test_any_other_loss_has_the_kl_bound():
    def loss(outputs, targets):
        return 3 * (outputs.argmax(1) != targets)

    certificate, x = posterior().certify("maurer", DATA, loss=loss, max_loss=2, **OPTIONS), ERRORS / 400
    p = brentq(lambda p: rel_entr(x, p) + rel_entr(1 - x, 1 - p) - np.log(20) / 400, x, 0.9, xtol=1e-14)
    assert certificate.held_out_bound == pytest.approx(2 * p, rel=1e-9)
    assert verify(certificate.to_json()).passed


def test_a_prior_that_was_not_trained_has_none():
    """The module's own weights may have seen the certifying examples, if they are not the centre."""
    for prior in (GaussianPrior(network(), 1), GaussianPrior(network(), 1, trained_on=FIRST)):
        certificate = GaussianPosterior(prior).certify("maurer", DATA, **OPTIONS)
        assert certificate.held_out_bound is None and "held-out" not in certificate.meaning
        assert len(verify(certificate.to_json()).table) == 1


@pytest.mark.parametrize("bound", ["catoni", "renyi"])
def test_the_record(bound):
    model = posterior()
    model.mean.data += 0.05
    record = json.loads(model.certify(bound, DATA, choices=2, seed=7, **OPTIONS).to_json())
    assert [row["verdict"] for row in verify(json.dumps(record)).table] == ["confirmed"] * 2
    assert [record["inputs"][key] for key in ("left_out", "mc_delta", "seed")] == [200, 0.01, 7]
    for key in ("value", "held_out_bound"):
        assert not verify(json.dumps(record | {key: record[key] * (1 - 1e-7)})).passed
    other = json.loads(posterior().certify(bound, (INPUTS[:-1], TARGETS[:-1]), **OPTIONS).to_json())
    changed = {name for name, entry in record["hashes"].items() if entry != other["hashes"][name]}
    assert changed == {"posterior_mean", "example_digests"}


def test_progress(capsys, monkeypatch):
    options, fractions = OPTIONS | {"draws": 30_000}, []
    posterior().certify("maurer", DATA, **options, progress=fractions.append)
    assert len(fractions) > 5 and fractions == sorted(fractions) and fractions[-1] == 1
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)
    posterior().certify("maurer", DATA, **options, progress=False)
    assert capsys.readouterr() == ("", "")
    posterior().certify("maurer", DATA, **options)
    out, lines = (printed := capsys.readouterr()).out, printed.err.splitlines()
    assert not out and 3 < len(lines) <= 10
    assert all(re.fullmatch(r"Certifying: \d+% done, about \d+ (s|min) left", line) for line in lines)


def test_after_a_refit_it_is_for_the_refitted_network():
    module = torch.nn.Sequential(torch.nn.BatchNorm1d(2), network()).eval()
    module[0].running_mean += 5
    prior = GaussianPrior(module, 0.05, centre="module", trained_on=FIRST, batch_norm="refit")
    certificate = GaussianPosterior(prior).certify("maurer", DATA, **OPTIONS)
    own, users = (int((m(INPUTS[200:]).argmax(1) != TARGETS[200:]).sum()) for m in (prior.model(), module))
    assert certificate.held_out_risk == own / 400 < users / 800
    assert "it is `prior.model()`, and not the module that was passed" in certificate.meaning
