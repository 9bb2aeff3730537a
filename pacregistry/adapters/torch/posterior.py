"""A trainable Gaussian posterior on a module's weights, certified with a Monte Carlo estimate of its risk."""

import math
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import Literal

import numpy as np
import torch
from torch import nn

from pacregistry.adapters.torch.examples import TorchData, read_examples
from pacregistry.adapters.torch.losses import Loss, zero_one
from pacregistry.adapters.torch.prior import GaussianPrior, certifying_risk
from pacregistry.adapters.torch.risk import ModelRisk
from pacregistry.arguments import inputs
from pacregistry.bounds.registry.lookup import BoundLike, get
from pacregistry.certificates.certify import Certificate, certify, round_up_text
from pacregistry.certificates.delta_split import Purpose, Share, choice_splits, split_delta
from pacregistry.certificates.divergences.distributions import DiagonalGaussian
from pacregistry.certificates.divergences.divergence import kl_divergence
from pacregistry.certificates.loss_scaling import range_for_max_loss
from pacregistry.certificates.records.hashes import Hashes, hashes
from pacregistry.certificates.records.recomputation import prior_network_bound
from pacregistry.errors import PacRegistryError
from pacregistry.pickling import public_in
from pacregistry.progress import ProgressLines, reporting_to, steps

# The noise for the Monte Carlo step is drawn 8 MB at a time.
_NOISE_AT_ONCE = 2**20
_REFITTED = (
    "The prior's own network has refitted batch-norm statistics, so it is `prior.model()`, and not the "
    "module that was passed."
)


@public_in("pacregistry.adapters.torch")
@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ModelCertificate(Certificate):
    """An upper bound on the true risk of a `GaussianPosterior` that draws new weights for each example.

    Attributes:
        sampled_risk: The Monte Carlo estimate of the empirical risk: its mean over the draws. The bound is
            evaluated at `risk`, which is an upper confidence bound on the posterior's exact empirical risk.
        draws: The number of independent draws of the weights. Each was scored on all n examples.
        left_out: The number of examples that trained the prior, and do not count in n.
        conditions: Sentences that state what the certificate assumes and the library cannot check.
        held_out_risk: For a prior that is centred on a trained network, the mean loss of `prior.model()` on
            the same n examples, which it has not seen. Otherwise None.
        held_out_bound: The test bound on the true risk of `prior.model()`, at the same total confidence,
            or None. It is the binomial bound for the 0-1 loss, and the kl bound for any other.
    """

    sampled_risk: float
    draws: int
    left_out: int
    conditions: tuple[str, ...]
    held_out_risk: float | None = None
    held_out_bound: float | None = None

    _kind = "model"

    @property
    def lower(self) -> Literal["certificate", "held-out"]:
        """Which of `value` and `held_out_bound` is the lower."""
        return (
            "held-out"
            if self.held_out_bound is not None and self.held_out_bound < self.value
            else "certificate"
        )

    @property
    def meaning(self) -> str:
        """What the certificate says and on what conditions, and how any held-out bound compares."""
        sentences = [super().meaning, *self.conditions]
        if self.held_out_bound is not None:
            sentences.append(
                "The prior's own network has not seen these examples, so at the same confidence they give it "
                f"a held-out bound of {round_up_text(self.held_out_bound)}, which is "
                f"{'lower' if self.lower == 'held-out' else 'no lower'} than the certificate. Each holds by "
                "itself. To quote the lower of the two, `choices` must count both."
            )
        return " ".join(sentences)

    def __repr__(self) -> str:
        if self.held_out_bound is None:
            return super().__repr__()
        return f"{super().__repr__()[:-1]}, held_out_bound={self.held_out_bound!r}, lower={self.lower!r})"


@public_in("pacregistry.adapters.torch")
class GaussianPosterior(nn.Module):  # type: ignore[misc]
    """A module whose weights are drawn afresh at each call, from a Gaussian that can be trained.

    Its initial mean is the module's weights when the prior was made, and its initial standard deviations are
    the prior's. Its only parameters are `mean` and `log_std`, so neither an optimiser nor `train()` can
    change the prior. It may be trained on any examples, including those that it will be certified on.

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
        """The mean loss on `data` over draws of the weights, such as a test error. It is not a certificate.

        Args:
            data: A pair (inputs, targets), or a Dataset or DataLoader of such pairs. Nothing is left out.
            draws: The number of draws of the weights.
            loss: A function from a batch's outputs and targets to one loss for each example.
            max_loss: The value at which the loss is clipped. It is required unless the loss is `zero_one` or
                `bounded_cross_entropy`.
            seed: The seed of the random draws.
        """
        weights = self.distribution
        risk = ModelRisk(
            self.prior.network, weights.loc, weights.scale, read_examples(data, "data"), 0, loss, max_loss
        )
        return _monte_carlo_risk(risk, inputs.one_count("draws", draws), seed)[0]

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
        progress: bool | Callable[[float], object] = True,
    ) -> ModelCertificate:
        """Certify the posterior on the examples of `data` that did not train the prior.

        If the prior is centred on a trained network, the result also has that network's held-out bound.

        Args:
            bound: A bound in the KL divergence or with D(t) a power of t, or the name of one.
            data: A pair (inputs, targets), or a Dataset or DataLoader of such pairs. It is held in memory.
            delta: The bound's failure probability.
            mc_delta: The failure probability of the Monte Carlo bound on the empirical risk. The certificate
                holds with probability at least 1 - delta - mc_delta.
            draws: The number of draws of the weights.
            loss: A function from a batch's outputs and targets to one loss for each example.
            max_loss: The value at which the loss is clipped. It is required unless the loss is `zero_one` or
                `bounded_cross_entropy`.
            choices: The number of certificates from which this one is picked, such as a number of priors
                declared before seeing the data, or of checkpoints. A union bound divides both deltas by it.
            allow_duplicates: Declare that equal examples were drawn independently, and are not copies.
            seed: The seed of the random draws.
            progress: If the draws take over five seconds, print their progress on standard error, in up to
                ten lines. A function is called with the fraction that is done instead. False shows nothing.
        """
        bound, draws, weights = get(bound), inputs.one_count("draws", draws), self.distribution
        choices = inputs.one_count("choices", choices)
        mc_delta = inputs.one_delta("mc_delta", mc_delta)
        if inputs.one_delta("delta", delta) + mc_delta >= 1:
            raise PacRegistryError(f"delta + mc_delta = {delta + mc_delta:g} must be below 1.")
        pair = _as_diagonal_gaussian(weights), _as_diagonal_gaussian(self.prior.distribution)
        risk = certifying_risk(weights, self.prior, data, loss, max_loss, allow_duplicates)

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
                loss_range=range_for_max_loss(risk.max_loss, bound),
            )

        # The draws can take hours, so anything that `certify` would refuse is refused first.
        certificate_at(0.0)
        with reporting_to(
            progress if callable(progress) else ProgressLines("Certifying") if progress else None
        ):
            sampled_risk, clipped = _monte_carlo_risk(risk, draws, seed)
        base = certificate_at(sampled_risk)
        shares = base.ledger[Purpose.BOUND], Share(Purpose.MONTE_CARLO, mc_delta, choice_splits(choices, 1))
        recorded = (base._inputs or {}) | {"mc_delta": mc_delta, "left_out": risk.left_out, "seed": int(seed)}
        held_out_risk, held_out_bound, conditions = None, None, _conditions(risk, loss)
        if self.prior._is_trained:
            held_out_risk = float(risk._at_weights(self.prior.distribution.loc[None])[0][0])
            is_error_rate = loss is zero_one and (base.loss_range or (0, bound.max_loss)) == (0, 1)
            recorded |= {
                "held_out_risk": held_out_risk,
                "holdout_method": "binomial" if is_error_rate else "kl",
            }
            held_out_bound = prior_network_bound(bound, recorded)
            conditions += (_REFITTED,) * self.prior._refitted
        base = replace(
            base,
            ledger=replace(base.ledger, shares=shares),
            clipped=clipped,
            _inputs=recorded,
            _hashes=(base._hashes or {}) | _model_hashes(risk),
        )
        return ModelCertificate(
            **{field.name: getattr(base, field.name) for field in fields(base)},
            sampled_risk=sampled_risk,
            draws=draws,
            left_out=risk.left_out,
            conditions=conditions,
            held_out_risk=held_out_risk,
            held_out_bound=held_out_bound,
        )


def _model_hashes(risk: ModelRisk) -> Hashes:
    """Of the certifying examples, and of the module's tensors that are not drawn."""
    examples = np.frombuffer(b"".join(risk._examples.digests), np.uint8).reshape(risk.n, -1)
    fixed = (tensor.detach().cpu().double().numpy().ravel() for tensor in risk._network.fixed_tensors)
    return hashes(example_digests=examples, fixed_tensors=np.concatenate([np.empty(0), *fixed]))


def _as_diagonal_gaussian(weights: torch.distributions.Normal) -> DiagonalGaussian:
    return DiagonalGaussian(inputs.floats("mean", weights.loc), inputs.floats("std", weights.scale))


def _monte_carlo_risk(risk: ModelRisk, draws: int, seed: int) -> tuple[float, float]:
    """The mean risk of the draws, and the fraction of their losses that were clipped."""
    # A spawned stream is independent of any generators that made the data or posterior from the same seed.
    (random,) = np.random.default_rng(inputs.one_count("seed", seed, 0)).spawn(1)
    block = max(_NOISE_AT_ONCE // risk.dimension, 1)
    sizes = (min(block, draws - start) for start in steps(range(0, draws, block)))
    blocks = [risk._risks_and_clipping(random.standard_normal((size, risk.dimension))) for size in sizes]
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
