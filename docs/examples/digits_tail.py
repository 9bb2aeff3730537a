"""Measure the risk tail of two priors on scikit-learn's digits, and certify the models in it.

Each model is tried with true and with shuffled labels, and compared with a Gaussian posterior that is trained
from the same prior.
"""

import argparse
import math
import time
import warnings
from pathlib import Path

import torch
from sklearn.datasets import load_digits
from torch import nn

import pacregistry
from pacregistry.adapters.torch import GaussianPosterior, GaussianPrior, bounded_cross_entropy, zero_one

N, DELTA, MC_DELTA, TARGET = 1500, 0.05, 0.01, 0.3

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--quick", action="store_true", help="take seconds, and give far looser certificates")
parser.add_argument("--plot", type=Path, metavar="FOLDER", help="save a figure of each tail there")
options = parser.parse_args()
sampler = {"particles": 8, "steps": 4, "budget": 6000} if options.quick else {"particles": 40, "steps": 30}
training_steps, draws = (60, 100) if options.quick else (1500, 10_000)
# The tails of shuffled labels end early, and the table says how each one ended.
warnings.filterwarnings("ignore", ".*It got down to risk", pacregistry.PacRegistryWarning)

torch.manual_seed(0)
pixels, digits = load_digits(return_X_y=True)
order = torch.randperm(len(digits))
images, labels = torch.tensor(pixels / 16 - 0.3).float()[order], torch.tensor(digits)[order]
labellings = {"true": labels, "shuffled": labels[torch.randperm(len(labels))]}

# Each weight is N(0, 1). With no biases the predictions ignore that scale, so there is none to tune.
modules = {
    "linear": nn.Linear(64, 10, bias=False),
    "network": nn.Sequential(nn.Linear(64, 16, bias=False), nn.ReLU(), nn.Linear(16, 10, bias=False)),
}


def trained_gaussian(prior, train):
    posterior = GaussianPosterior(prior)
    bound = pacregistry.objective("maurer", n=prior.count(train), delta=DELTA - MC_DELTA)
    optimiser = torch.optim.Adam(posterior.parameters(), lr=0.1)
    decay = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, training_steps)
    for _ in range(training_steps):
        risk = bounded_cross_entropy(posterior(train[0]), train[1], floor=0.05)
        optimiser.zero_grad()
        bound(risk, kl=posterior.kl()).backward()
        optimiser.step()
        decay.step()
    return posterior.certify("maurer", train, delta=DELTA - MC_DELTA, mc_delta=MC_DELTA, draws=draws)


def rounded_up(certificate):
    return f"{math.ceil(1e3 * certificate.value) / 1e3:.3f}"


ROW = "{:8} {:9} {:>6} {:>10} {:>11} {:>10} {:>9} {:>8} {:>7}  {}"
print(
    ROW.format(
        *["model", "labels", "risk", "log10 mass", "certificate", "test error"],
        *["one model", "Gaussian", "seconds", "status"],
    )
)
for name, module in modules.items():
    for kind, targets in labellings.items():
        train, test = (images[:N], targets[:N]), (images[N:], targets[N:])
        start = time.process_time()
        prior = GaussianPrior(module, std=1)
        risk = prior.risk_function(train)
        # Shuffled labels have no low risks to find, so the search gets a smaller budget.
        budget = {"budget": 100_000} if kind == "shuffled" else {}
        tail = pacregistry.measure_tail(risk, risk.dimension, down_to=0.045, **(budget | sampler))
        particles = tail.certify("maurer", delta=DELTA)
        seconds = time.process_time() - start

        errors = [zero_one(risk.model(draw)(test[0]), test[1]).mean() for draw in particles.models]
        print(
            ROW.format(
                name,
                kind,
                f"{particles.risk:.3f}",
                f"{particles.log_mass / math.log(10):.1f}",
                rounded_up(particles),
                f"{sum(errors) / len(errors):.3f}",
                rounded_up(tail.certify("maurer", delta=DELTA, drawn=True)),
                rounded_up(trained_gaussian(prior, train)),
                f"{seconds:.0f}",
                tail.status,
            ),
            flush=True,
        )
        if options.plot:
            figure = pacregistry.plot_tail(tail, "maurer", TARGET, delta=DELTA).figure
            figure.savefig(options.plot / f"{name}_{kind}.png", dpi=275)
