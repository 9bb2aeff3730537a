"""KL, Renyi and f-divergences of a posterior from a prior: sums if categorical, closed forms if Gaussian.

The result is a float, or a tensor if the inputs carry derivatives. An excess is d - D(1).
"""

import math
from functools import lru_cache

import numpy as np
import sympy

from pacregistry.arguments import inputs
from pacregistry.arguments.gradients import InDoubles
from pacregistry.arithmetic import wide
from pacregistry.arithmetic.autodiff import Tensor
from pacregistry.arithmetic.batches import Setting
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.registry.lookup import BoundLike, get
from pacregistry.certificates.divergences import gaussians
from pacregistry.certificates.divergences.distributions import (
    CategoricalPair,
    DistributionLike,
    GaussianPair,
    Pair,
    pair_of,
    renyi_order,
)
from pacregistry.errors import PacRegistryError, warn
from pacregistry.evaluation.accuracy_checks import check_divergence
from pacregistry.evaluation.backends.arrays import Tensors
from pacregistry.evaluation.compiled_bound import compile_bound
from pacregistry.evaluation.compiler import Program
from pacregistry.evaluation.divergence import Divergence, divergence_of
from pacregistry.symbols import t


def kl_divergence(
    posterior: DistributionLike, prior: DistributionLike, *, partial: bool = False, normalize: bool = False
) -> float | Tensor:
    """KL(posterior || prior) in nats.

    Args:
        posterior: A list of weights or a `Categorical`; or a `DiagonalGaussian`, a torch `Normal` or an
            `Independent` of one; or a list or dict of such Gaussians, one for each layer.
        prior: In any form that `posterior` may take. A Gaussian with one mean and one std may serve as the
            prior of every layer.
        partial: If the prior's masses add up to less than 1, the rest is on predictors that are not listed.
        normalize: If the prior's masses add up to less than 1, they are relative weights to be scaled up.

    Returns:
        A float. If an input is a torch or JAX array that carries derivatives, a scalar array that does too.
    """
    return renyi_divergence(posterior, prior, 1, partial=partial, normalize=normalize)


def renyi_divergence(
    posterior: DistributionLike,
    prior: DistributionLike,
    alpha: float,
    *,
    partial: bool = False,
    normalize: bool = False,
) -> float | Tensor:
    """The Renyi divergence of the posterior from the prior, in nats.

    The other arguments, and the type of the result, are as for `kl_divergence`.

    Args:
        alpha: The order, one number above 0. Order 1 is KL.
    """
    alpha = inputs.scalar("alpha", inputs.in_range("alpha", alpha, 0, math.inf, "()"))
    pair = pair_of(posterior, prior, partial, normalize)
    if pair.precise:
        return pair.precise.result(_differentiable_renyi(pair, alpha, pair.precise))
    if isinstance(pair, GaussianPair):
        return gaussians.renyi(pair.posterior, pair.prior, alpha)
    return _categorical_renyi(pair, alpha)


@lru_cache
def _power_divergence(sign: int) -> Divergence:
    """The divergence of D = sign * t^alpha, which is convex for sign = sign(alpha - 1). Sign 0 gives KL."""
    D = sign * t ** sympy.Symbol("alpha") if sign else t * sympy.log(t)
    return divergence_of(D, sympy.S(sign))


def _categorical_renyi(pair: CategoricalPair, alpha: float) -> float:
    sign = int(np.sign(alpha - 1))
    excess = pair.excess(_power_divergence(sign), {"alpha": np.float64(alpha)})
    if not sign:
        return float(wide.narrow(excess))
    if alpha < 1 and wide.narrow(excess) > 0.5:
        # The sum is 1 - excess, which cancels far from the prior.
        from scipy.special import logsumexp

        log_posterior, log_prior = pair.logs
        return float(logsumexp(alpha * log_posterior + (1 - alpha) * log_prior) / (alpha - 1))
    return float(wide.narrow(wide.log1p(wide.multiply(excess, float(sign)))) / (alpha - 1))


def _differentiable_renyi(pair: Pair, alpha: float, precise: InDoubles) -> Tensor:
    if isinstance(pair, GaussianPair):
        return gaussians.differentiable_renyi(pair.posterior, pair.prior, alpha, precise)
    framework, library = precise.framework, precise.framework.library
    log_posterior, log_prior = pair.log_tensors(precise)
    support = log_posterior != -math.inf
    # Predictors without weight add nothing. They get finite stand-ins, which keep NaN out of the gradient.
    log_ratio = library.where(support, log_posterior, 0.0) - library.where(support, log_prior, 0.0)
    if alpha == 1:
        value = (library.exp(log_posterior) * log_ratio).sum()
    else:
        terms = log_posterior + (alpha - 1) * log_ratio
        top = framework.constant(terms.max())
        top = library.where(library.isinf(top), 0.0, top)
        value = (top + library.log(library.exp(terms - top).sum())) / (alpha - 1)
    return precise.at_least_zero(value)


def divergence(
    bound: BoundLike,
    posterior: DistributionLike,
    prior: DistributionLike,
    *,
    n: float | None = None,
    delta: float | None = None,
    partial: bool = False,
    normalize: bool = False,
) -> float | Tensor:
    """The bound's own divergence d: the prior's expectation of D(t), where t = dposterior/dprior.

    The other arguments, and the type of the result, are as for `kl_divergence`.

    Args:
        bound: A bound, or its name, with the parameters of D set. For Gaussians, D must be t log t or a power
            of t.
        n: The number of examples, as one number. It is needed only if D depends on n.
        delta: The failure probability, as one number. It is needed only if D depends on delta.
    """
    bound = get(bound)
    form = compile_bound(bound).divergence
    setting: Setting = {name: np.float64(value) for name, value in bound.settings.items()}
    if n is not None:
        setting["n"] = np.float64(inputs.scalar("n", inputs.sample_sizes(bound, n)))
    if delta is not None:
        setting["delta"] = np.float64(inputs.scalar("delta", inputs.deltas(bound, delta)))
    if missing := " and ".join(name for name in form.symbols if name not in setting):
        raise PacRegistryError(f"D of {bound.name} depends on {missing}, so give a value for it.")
    check_divergence(compile_bound(bound), setting)
    pair = pair_of(posterior, prior, partial, normalize)
    if pair.precise:
        return pair.precise.result(_differentiable_d(bound, pair, setting, pair.precise))
    exact = wide.add(pair.excess(form, setting), form.at_one(setting))
    value = float(wide.narrow(exact))
    if math.isinf(value) and isinstance(exact, wide.Wide):
        warn("d is finite but too large for a float. Pass the pair to certify, or use renyi_divergence.")
    return value


def _differentiable_d(bound: Bound, pair: Pair, setting: Setting, precise: InDoubles) -> Tensor:
    form = compile_bound(bound).divergence
    d_min = float(wide.narrow(form.at_one(setting)))
    if isinstance(pair, CategoricalPair) and (form.kind == "general" or form.order(setting) < 0):
        return d_min + _differentiable_sum(bound, pair, setting, precise)
    alpha = renyi_order(form, setting)
    nats = _differentiable_renyi(pair, alpha, precise)
    unscaled = nats if alpha == 1 else precise.framework.library.expm1((alpha - 1) * nats)
    return d_min + float(form.scale(setting)) * unscaled


@lru_cache(maxsize=64)
def _general_form(family: Bound) -> tuple[Program, Divergence]:
    """D(t) - D(1), and the general `Divergence`, which gives the limits of that same function."""
    return Program(family.D - family.d_min), Divergence(family.D, family.d_min, steep=False)


def _differentiable_sum(bound: Bound, pair: CategoricalPair, setting: Setting, precise: InDoubles) -> Tensor:
    """The prior's mean of D(t) - D(1)."""
    (excess_term, form), framework = _general_form(bound.family), precise.framework
    library, where = framework.library, framework.library.where
    log_posterior, log_prior = pair.log_tensors(precise)
    dropped, added = log_posterior == -math.inf, log_prior == -math.inf
    shared = ~(dropped | added)
    values = {name: framework.array(float(wide.narrow(value))) for name, value in setting.items()}
    values["t"] = library.exp(where(shared, log_posterior, 0.0) - where(shared, log_prior, 0.0))
    excess = (library.exp(log_prior) * where(shared, excess_term(Tensors(framework), values), 0.0)).sum()
    # Where only one distribution has mass, the term is a limit of D at t = 0 or infinity, and may be inf.
    for alone, logs, direction in ((dropped & ~added, log_prior, -1), (added & ~dropped, log_posterior, 1)):
        with np.errstate(all="ignore"):
            term = where(alone, framework.array(float(form.limit(direction, setting))), 0.0)
        infinite = library.isinf(term)
        excess = excess + where(infinite, term, library.exp(logs) * where(infinite, 0.0, term)).sum()
    # A density that overflows leaves NaN. Infinity is a safe upper bound.
    return precise.at_least_zero(where(library.isnan(excess), math.inf, excess))
