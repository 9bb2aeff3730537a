"""Posteriors and priors as distributions, and the divergences between them."""

import math
from typing import Any

import numpy as np
import sympy

from pacregistry.errors import PacRegistryError, warn
from pacregistry.numerics import inputs, wide
from pacregistry.numerics.batches import Batch, common_shape
from pacregistry.numerics.divergence import Divergence, divergence_of
from pacregistry.numerics.model import model_of
from pacregistry.registry.lookup import BoundLike, get
from pacregistry.symbols import t

_BLOCK = 65536


def _require_one_shape(arrays: Batch) -> None:
    """A column against a row would broadcast into more weights than the model has."""
    if math.prod(common_shape(arrays)) > max(array.size for array in arrays.values()):
        shapes = ", ".join(f"{name} {array.shape}" for name, array in arrays.items())
        raise PacRegistryError(f"One of these must have the shape of the weights: {shapes}.")


class Categorical:
    """A distribution on finitely many predictors. Weights are normalised."""

    def __init__(self, weights: Any = None, *, log_weights: Any = None) -> None:
        self.log_weights = inputs.log_weights("weights", weights, log_weights)


class DiagonalGaussian:
    """Independent normal weights. `mean` and `std`, the standard deviation, broadcast together."""

    def __init__(self, mean: Any, std: Any) -> None:
        self.mean = inputs.checked("mean", mean, -math.inf, math.inf, "()")
        self.std = inputs.checked("std", std, 0, math.inf, "()")
        _require_one_shape({"mean": self.mean, "std": self.std})


class Pair:
    """A posterior and a prior, from which d is computed afresh for each D."""

    def __init__(self, posterior: Any, prior: Any) -> None:
        inputs.aligned(posterior=posterior, prior=prior)
        kinds = (Categorical, DiagonalGaussian)
        self.posterior, self.prior = (
            p if isinstance(p, kinds) else Categorical(p) for p in (posterior, prior)
        )
        if type(self.posterior) is not type(self.prior):
            raise PacRegistryError(
                "The posterior and the prior must both be categorical or both be Gaussian."
            )
        if isinstance(self.prior, Categorical):
            sizes = [vars(p)["log_weights"].size for p in (self.posterior, self.prior)]
            if sizes[0] != sizes[1]:
                raise PacRegistryError(f"The posterior has {sizes[0]} weights and the prior has {sizes[1]}.")

    def supports(self, divergence: Divergence) -> bool:
        return isinstance(self.prior, Categorical) or divergence.form.kind != "general"

    def excess(self, divergence: Divergence, data: Batch) -> wide.Number:
        """d - D(1), at one setting of the parameters."""
        if isinstance(self.posterior, Categorical) and isinstance(self.prior, Categorical):
            return divergence.categorical(self.posterior.log_weights, self.prior.log_weights, data)
        if not self.supports(divergence):
            raise PacRegistryError("Between Gaussians, d is known only where D is t*log(t) or a power of t.")
        order = float(divergence.order(data))
        # In both forms, the excess is that of a constant log density equal to the Renyi divergence.
        return divergence.per_posterior(np.float64(self.gaussian_renyi(order)), data)

    @np.errstate(all="ignore")
    def gaussian_renyi(self, alpha: float) -> float:
        sides = (("posterior", self.posterior), ("prior", self.prior))
        arrays = {f"{side} {name}": array for side, p in sides for name, array in vars(p).items()}
        _require_one_shape(arrays)
        total = 0.0
        flags: Any = ["external_loop", "buffered", "zerosize_ok"]
        for mean, std, centre, spread in np.nditer(list(arrays.values()), flags, buffersize=_BLOCK):
            shift = ((mean - centre) / spread) ** 2
            close = np.abs(std - spread) < spread / 2
            log_ratio = 2 * np.where(close, np.log1p((std - spread) / spread), np.log(std) - np.log(spread))
            if alpha == 1:
                total += np.sum(np.expm1(log_ratio) - log_ratio + shift) / 2
                continue
            mixed = (1 - alpha) * np.expm1(log_ratio)
            if np.any(mixed <= -1):
                return math.copysign(math.inf, alpha)
            log_mixed = np.where(np.isinf(mixed), math.log(abs(1 - alpha)) + log_ratio, np.log1p(mixed))
            total += np.sum(alpha * shift / (1 + mixed) - log_ratio - log_mixed / (alpha - 1)) / 2
        return float(max(total, 0.0) if alpha > 0 else total)


def kl_divergence(posterior: Any, prior: Any) -> float:
    """KL(posterior || prior) in nats, for two lists of weights, `Categorical`s or `DiagonalGaussian`s."""
    return renyi_divergence(posterior, prior, 1)


def renyi_divergence(posterior: Any, prior: Any, alpha: float) -> float:
    """The Renyi divergence of order `alpha` in nats. Order 1 is KL."""
    alpha = inputs.single("alpha", inputs.checked("alpha", alpha, 0, math.inf, "()"))
    pair = Pair(posterior, prior)
    if isinstance(pair.prior, DiagonalGaussian):
        return pair.gaussian_renyi(alpha)
    if alpha == 1:
        return float(wide.narrow(pair.excess(divergence_of(t * sympy.log(t), sympy.S.Zero), {})))
    order, sign = sympy.Symbol("alpha"), 1 if alpha > 1 else -1
    excess = pair.excess(divergence_of(sign * t**order, sympy.S(sign)), {"alpha": np.float64(alpha)})
    if alpha < 1 and excess > 0.5:
        from scipy.special import logsumexp

        logs = [vars(p)["log_weights"] for p in (pair.posterior, pair.prior)]
        return float(logsumexp(alpha * logs[0] + (1 - alpha) * logs[1]) / (alpha - 1))
    return float(wide.narrow(wide.log1p(wide.multiply(excess, float(sign)))) / (alpha - 1))


def divergence(bound: BoundLike, posterior: Any, prior: Any, *, n: Any = None, delta: Any = None) -> float:
    """d for this bound's D. `n` and `delta` are needed only where D holds them."""
    bound = get(bound)
    form = model_of(bound).divergence
    data: Batch = {name: np.float64(value) for name, value in bound.settings.items()}
    if n is not None:
        data["n"] = np.float64(inputs.single("n", inputs.count("n", n, bound.min_n)))
    if delta is not None:
        data["delta"] = np.float64(inputs.single("delta", inputs.probability("delta", delta)))
    if missing := [name for name in form.symbols if name not in data]:
        raise PacRegistryError(
            f"D of {bound.name} depends on {' and '.join(missing)}, so give a value for it."
        )
    exact = wide.add(Pair(posterior, prior).excess(form, data), form.at_one(data))
    value = float(wide.narrow(exact))
    if math.isinf(value) and isinstance(exact, wide.Wide):
        warn("d is finite but too large for a float. Pass the pair to certify, or use renyi_divergence.")
    return value
