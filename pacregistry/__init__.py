"""PAC-Bayes generalisation bounds: declare them, check them, compare them and certify with them.

Names are imported on first use, so that the command line starts without sympy.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pacregistry._api import *  # noqa: F403

_HOMES = {
    "errors": ["PacRegistryError", "PacRegistryWarning"],
    "declaration.bound": ["Bound"],
    "declaration.parameter": ["Parameter"],
    "declaration.functions": ["TrustedFunction"],
    "registry.hooks": ["hookimpl"],
    "registry.lookup": ["get", "names", "plugins", "load_plugin"],
    "numerics.kl": ["kl_inverse"],
    "assumptions.report": ["check"],
    "priors.masses": ["b_min", "least_bound", "requirement", "q_bar", "log_q_bar", "sufficient_mass", "log_sufficient_mass"],
    "priors.risk_prior": ["RiskPrior"],
    "auditing.search": ["audit"],
    "auditing.frequencies": ["coverage"],
    "priors.posteriors": ["optimal_posterior"],
    "priors.diagnosis": ["diagnose", "lower_limit"],
    "certificates.certificate": ["certify"],
    "certificates.grids": ["parameter_grid"],
    "certificates.holdout": ["holdout_bound"],
    "certificates.objectives": ["objective"],
    "certificates.planning": ["sample_size", "max_divergence", "max_risk", "mc_sample_size"],
    "certificates.distributions": ["Categorical", "DiagonalGaussian", "divergence", "kl_divergence", "renyi_divergence"],
}
_MODULES = {name: module for module, names in _HOMES.items() for name in names}
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'pacregistry' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"pacregistry.{_MODULES[name]}"), name)
    return value
