"""Gaussian priors and posteriors on the weights of any `torch.nn.Module`. Needs the `torch` extra."""

from pacregistry.errors import needs_extra

with needs_extra("torch"):
    from pacregistry.adapters.torch.losses import bounded_cross_entropy, zero_one
    from pacregistry.adapters.torch.posterior import GaussianPosterior, ModelCertificate
    from pacregistry.adapters.torch.prior import GaussianPrior
    from pacregistry.adapters.torch.risk import ModelRisk

__all__ = [
    "GaussianPosterior",
    "GaussianPrior",
    "ModelCertificate",
    "ModelRisk",
    "bounded_cross_entropy",
    "zero_one",
]
