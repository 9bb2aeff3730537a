"""Train a Gaussian linear classifier on scikit-learn's digits by minimising `maurer`, then certify it."""

import math

import torch
from sklearn.datasets import load_digits

import pacregistry
from pacregistry import DiagonalGaussian

N, DELTA, DRAWS, MC_DELTA = 1500, 0.04, 10_000, 0.01

torch.manual_seed(0)
pixels, digits = load_digits(return_X_y=True)
order = torch.randperm(len(digits))
images, labels = torch.tensor(pixels / 16 - 0.3).float()[order], torch.tensor(digits)[order]

# The prior is N(0, 1) on each weight. It and the scaling above are chosen without the data.
mean = torch.zeros(64, 10, requires_grad=True)
log_std = torch.zeros(64, 10, requires_grad=True)


def scores(rows: slice, draws: int) -> torch.Tensor:
    return images[rows] @ (mean + log_std.exp() * torch.randn(draws, 64, 10))


def error(rows: slice, draws: int) -> float:
    wrong = sum(int((scores(rows, 100).argmax(-1) != labels[rows]).sum()) for _ in range(draws // 100))
    return wrong / (draws * len(labels[rows]))


bound = pacregistry.objective("maurer", n=N, delta=DELTA)
optimiser = torch.optim.Adam([mean, log_std], lr=0.03)
for _ in range(400):
    # A smooth surrogate for the 0-1 loss. Only the certificate below needs the real one.
    smooth_risk = 1 - scores(slice(N), 4).softmax(-1)[:, torch.arange(N), labels[:N]].mean()
    kl = (mean**2 + (2 * log_std).expm1() - 2 * log_std).sum() / 2
    optimiser.zero_grad()
    bound(smooth_risk, kl=kl).backward()
    optimiser.step()

with torch.no_grad():
    pair = DiagonalGaussian(mean, log_std.exp()), DiagonalGaussian(0, 1)
    risk = error(slice(N), DRAWS)
    certificate = pacregistry.certify(
        "maurer", risk, divergence=pair, n=N, delta=DELTA, mc_samples=DRAWS, mc_delta=MC_DELTA
    )
    print(f"empirical risk {risk:.3f}\nKL {certificate.divergence:.1f}")
    print(
        f"certificate {math.ceil(1e3 * certificate.value) / 1e3:.3f}\ntest error "
        f"{error(slice(N, None), 1000):.3f}"
    )
    print(certificate.ledger)
