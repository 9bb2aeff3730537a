"""A Gaussian posterior on a module's weights: train it like the module, then certify it."""

import math
from dataclasses import dataclass, fields, replace

import numpy as np
import torch
from torch import nn

from pacregistry.adapters.torch.examples import TorchData, read
from pacregistry.adapters.torch.losses import Loss, zero_one
from pacregistry.adapters.torch.prior import GaussianPrior, risk_under
from pacregistry.adapters.torch.risk import ModelRisk
from pacregistry.arguments import inputs
from pacregistry.bounds.registry.lookup import BoundLike, get
from pacregistry.certificates.certify import Certificate, certify
from pacregistry.certificates.divergences.distributions import DiagonalGaussian
from pacregistry.certificates.divergences.divergence import kl_divergence
from pacregistry.certificates.ledger import Purpose, Share, split_delta, splits_of
from pacregistry.certificates.loss_scaling import range_up_to
from pacregistry.errors import PacRegistryError
from pacregistry.pickling import public_in

# The noise for the Monte Carlo step is drawn 8 MB at a time.
_NOISE_AT_ONCE = 2**20


@public_in("pacregistry.adapters.torch")
@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ModelCertificate(Certificate):
    """An upper limit on the true risk of a `GaussianPosterior`, which draws new weights for each example.

    Attributes:
        sampled_risk: The mean empirical risk of the draws. `risk` is the upper limit on it that went into b.
        draws: The number of independent draws of the weights. Each was scored on all n examples.
        left_out: The number of examples that trained the prior, and do not count in n.
        conditions: What the certificate assumes, and the library cannot check.
    """

    sampled_risk: float
    draws: int
    left_out: int
    conditions: tuple[str, ...]

    @property
    def meaning(self) -> str:
        """What the certificate says, and on what conditions."""
        return " ".join([super().meaning, *self.conditions])


@public_in("pacregistry.adapters.torch")
class GaussianPosterior(nn.Module):  # type: ignore[misc]
    """A module whose weights are drawn afresh at each call, from a Gaussian that can be trained.

    It starts at the weights that the prior's module had, with the prior's standard deviations. Its only
    parameters are `mean` and `log_std`, so neither an optimiser nor `train()` can reach the prior. It may be
    trained on any examples, the certifying ones included.

    Args:
        prior: The prior, which holds the module.

    Attributes:
        prior: The prior that its divergence is measured from.
        mean: The mean of each weight, as one vector.
        log_std: The logarithm of each weight's standard deviation.
    """

    def __init__(self, prior: GaussianPrior) -> None:
        super().__init__()
        if not isinstance(prior, GaussianPrior):
            raise PacRegistryError(
                "Pass a GaussianPrior, as in GaussianPosterior(GaussianPrior(module, std))."
            )
        self.prior = prior
        self.mean = nn.Parameter(prior.network.weights)
        self.log_std = nn.Parameter(prior.distribution.scale.log().to(self.mean.dtype))

    @property
    def distribution(self) -> torch.distributions.Normal:
        """The posterior on the vector of weights, with gradients."""
        return torch.distributions.Normal(self.mean, self.log_std.exp(), validate_args=False)

    def forward(self, batch: torch.Tensor) -> torch.Tensor:
        """The module's outputs, under one new draw of the weights.

        Args:
            batch: The module's inputs.
        """
        return self.prior.network(self.distribution.rsample(), batch)

    def kl(self) -> torch.Tensor:
        """KL(posterior || prior) in nats, with gradients, for `objective`."""
        prior = self.prior.distribution
        alike = torch.distributions.Normal(prior.loc.to(self.mean), prior.scale.to(self.mean))
        return torch.as_tensor(kl_divergence(self.distribution, alike))

    def risk(
        self,
        data: TorchData,
        *,
        draws: int = 1000,
        loss: Loss = zero_one,
        max_loss: float | None = None,
        seed: int = 0,
    ) -> float:
        """The mean loss on `data` over draws of the weights, such as a test error. It is no certificate.

        Args:
            data: A pair (inputs, targets), or a Dataset or DataLoader of such pairs. All of it counts.
            draws: The number of draws of the weights.
            loss: From outputs and targets to one loss for each example.
            max_loss: Where the loss is clipped. It is required for any loss but the two of this package.
            seed: Fixes the draws.
        """
        weights = self.distribution
        risk = ModelRisk(
            self.prior.network, weights.loc, weights.scale, read(data, "data"), 0, loss, max_loss
        )
        return _sampled(risk, inputs.whole("draws", draws), seed)[0]

    def certify(
        self,
        bound: BoundLike,
        data: TorchData,
        *,
        delta: float,
        mc_delta: float,
        draws: int = 10_000,
        loss: Loss = zero_one,
        max_loss: float | None = None,
        choices: int = 1,
        allow_duplicates: bool = False,
        seed: int = 0,
    ) -> ModelCertificate:
        """Certify the posterior on the examples of `data` that did not train the prior.

        Args:
            bound: A bound whose D is KL or a power, or its name.
            data: A pair (inputs, targets), or a Dataset or DataLoader of such pairs. It is held in memory.
            delta: The bound's failure probability.
            mc_delta: The Monte Carlo step's.
            draws: The number of draws of the weights.
            loss: From outputs and targets to one loss for each example.
            max_loss: Where the loss is clipped. It is required for any loss but the two of this package.
            choices: The number of certificates from which this one is picked, such as for a list of priors
                that was declared before the data, or for checkpoints. It splits both deltas.
            allow_duplicates: State that equal examples were drawn independently, and are not copies.
            seed: Fixes the draws.
        """
        bound, draws, weights = get(bound), inputs.whole("draws", draws), self.distribution
        choices = inputs.whole("choices", choices)
        mc_delta = inputs.one_delta("mc_delta", mc_delta)
        if inputs.one_delta("delta", delta) + mc_delta >= 1:
            raise PacRegistryError(f"delta + mc_delta = {delta + mc_delta:g} must be below 1.")
        pair = _numbers(weights), _numbers(self.prior.distribution)
        risk = risk_under(weights, self.prior, data, loss, max_loss, allow_duplicates)

        def certificate_at(sampled_risk: float) -> Certificate:
            return certify(
                bound,
                sampled_risk,
                n=risk.n,
                delta=delta,
                divergence=pair,
                mc_samples=draws,
                mc_delta=split_delta(mc_delta, choices),
                choices=choices,
                loss_range=range_up_to(risk.max_loss, bound),
            )

        # The draws can take hours, so anything that `certify` would refuse is refused first.
        certificate_at(0.0)
        sampled_risk, clipped = _sampled(risk, draws, seed)
        plain = certificate_at(sampled_risk)
        shares = plain.ledger[Purpose.BOUND], Share(Purpose.MONTE_CARLO, mc_delta, splits_of(choices, 1))
        plain = replace(plain, ledger=replace(plain.ledger, shares=shares), clipped=clipped)
        return ModelCertificate(
            **{field.name: getattr(plain, field.name) for field in fields(plain)},
            sampled_risk=sampled_risk,
            draws=draws,
            left_out=risk.left_out,
            conditions=_conditions(risk, loss),
        )


def _numbers(weights: torch.distributions.Normal) -> DiagonalGaussian:
    return DiagonalGaussian(inputs.floats("mean", weights.loc), inputs.floats("std", weights.scale))


def _sampled(risk: ModelRisk, draws: int, seed: int) -> tuple[float, float]:
    """The mean risk of the draws, and the share of their losses that were clipped."""
    # A spawned stream shares nothing with generators that made the data or the posterior from the same seed.
    (random,) = np.random.default_rng(inputs.whole("seed", seed, 0)).spawn(1)
    block = max(_NOISE_AT_ONCE // risk.dimension, 1)
    sizes = (min(block, draws - start) for start in range(0, draws, block))
    blocks = [risk._measure(random.standard_normal((size, risk.dimension))) for size in sizes]
    mean, clipped = (math.fsum(np.concatenate(parts)) / draws for parts in zip(*blocks, strict=True))
    return min(mean, risk.max_loss), clipped


def _conditions(risk: ModelRisk, loss: Loss) -> tuple[str, ...]:
    name = "the 0-1 loss" if loss is zero_one else f"the loss clipped at {risk.max_loss:g}"
    without = f", which leave out the {risk.left_out} that trained the prior," if risk.left_out else ""
    return (
        f"The risk is the mean of {name}, in eval mode, over draws of the weights; it is not that of the "
        "mean weights.",
        f"The examples{without} must be i.i.d., and the module, the prior's scale and any preprocessing must "
        "have been chosen without them. trained_on must cover all the data that the module has seen, and no "
        "example may be an augmented copy of another.",
    )
