"""Posteriors and priors as distributions, and what else may stand for one."""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import TypeAlias, TypeGuard

import numpy as np

from pacregistry.arithmetic.autodiff import Tensor
from pacregistry.arithmetic.wide import Number
from pacregistry.boundary import inputs
from pacregistry.boundary.gradients import Precise, is_differentiable, is_traced, stacked
from pacregistry.boundary.labels import Index, axes_of, different_indexes, order
from pacregistry.certificates import gaussians
from pacregistry.certificates.gaussians import Independent, Layer, Normal, is_named, unwrapped
from pacregistry.errors import PacRegistryError
from pacregistry.hints import Floats, HasArray, Numbers
from pacregistry.numerics.batches import Setting
from pacregistry.numerics.divergence import Divergence


class Categorical:
    """A distribution on finitely many predictors.

    Args:
        weights: Their weights, which are normalised. A pandas Series is paired with another by label.
        log_weights: In place of `weights`, their logarithms, for masses too small for a float.

    Attributes:
        log_weights: The normalised logarithms.
        index: The labels of a Series, or None.
    """

    index: Index | None = None
    _tensor: Tensor = None
    _holds_logs = False

    def __init__(self, weights: Numbers | None = None, *, log_weights: Numbers | None = None) -> None:
        given = log_weights if weights is None else weights
        if not is_traced(given) or (weights is not None and log_weights is not None):
            self.log_weights = inputs.log_weights("weights", weights, log_weights)
        if is_differentiable(given):
            self._tensor, self._holds_logs = stacked(given), weights is None
            if self._tensor.ndim != 1:
                raise PacRegistryError(f"weights must be a list, not of shape {tuple(self._tensor.shape)}.")
        self.index = next(iter(axes_of(given)), None)

    @property
    def size(self) -> int:
        """The number of predictors."""
        return len(self.log_weights if self._tensor is None else self._tensor)

    def _log_tensor(self, precise: Precise) -> Tensor:
        framework, library = precise.framework, precise.framework.library
        if self._tensor is None:
            return framework.array(self.log_weights)
        logs = framework.array(self._tensor)
        if not self._holds_logs:
            # The inner choice keeps a weight of 0 from putting NaN in the gradient.
            logs = library.where(logs == 0, -math.inf, library.log(library.where(logs == 0, 1.0, logs)))
        logs = logs - framework.constant(logs.max())
        return logs - library.log(library.exp(logs).sum())


class DiagonalGaussian:
    """Independent normal weights.

    Args:
        mean: Their means: one array, or a list of layers such as `model.parameters()`.
        std: Their standard deviations, which broadcast with the means. For layers, one value for all or a
            list with an entry for each.
    """

    def __init__(self, mean: Numbers | Iterable[HasArray], std: Numbers | Iterable[HasArray]) -> None:
        self.layers = gaussians.split_into_layers(mean, std)

    @cached_property
    def mean(self) -> Floats:
        """The means as an array. Several layers are flattened and joined."""
        return self._joined("mean", [layer.mean for layer in self.layers])

    @cached_property
    def std(self) -> Floats:
        """The standard deviations, likewise."""
        return self._joined("std", [layer.std for layer in self.layers])

    def _joined(self, name: str, parts: list[Tensor]) -> Floats:
        arrays = [inputs.floats(name, part) for part in parts]
        if len(arrays) == 1:
            return arrays[0]
        shapes = (layer.shape for layer in self.layers)
        return np.concatenate(
            [np.broadcast_to(a, shape).ravel() for a, shape in zip(arrays, shapes, strict=True)]
        )

    def __setstate__(self, state: dict[str, object]) -> None:
        # A pickle from 0.1.0 holds mean and std alone.
        vars(self).update(state if "layers" in state else {"layers": (Layer(state["mean"], state["std"]),)})


Gaussian: TypeAlias = DiagonalGaussian | Normal | Independent
Distribution: TypeAlias = Numbers | Categorical | Gaussian | Sequence[Gaussian] | Mapping[str, Gaussian]
"""Numbers are the weights of a `Categorical`. A list or dict of Gaussians holds a model's layers."""
PairLike: TypeAlias = tuple[Distribution, Distribution]
"""A posterior and a prior."""


def _is_law(value: object) -> bool:
    """Whether it is an object that stands for a distribution, even one that cannot be used."""
    return isinstance(value, Categorical | DiagonalGaussian | Normal) or hasattr(value, "log_prob")


def is_pair(value: object) -> TypeGuard[PairLike]:
    """Whether a `divergence` is a posterior and a prior, and not values of d."""
    if not (isinstance(value, tuple | list) and len(value) == 2):
        return False
    if any(_is_law(part) or isinstance(part, Mapping) for part in value):
        return True
    nested = all(isinstance(part, list | tuple) or np.ndim(part) for part in value)
    if nested and isinstance(value, list):
        raise PacRegistryError(
            "divergence is a list of two lists. Pass a tuple (posterior, prior) for two distributions, or a "
            "numpy array for values of d."
        )
    return nested


def _layers(name: str, value: object) -> tuple[Layer, ...]:
    value = unwrapped(value)
    if isinstance(value, DiagonalGaussian):
        return value.layers
    if isinstance(value, Normal) and is_named(value, "Normal"):
        return (Layer.checked(value.loc, value.scale, f" of the {name}"),)
    # torch's Categorical is among those refused: it clamps small weights, which would make d too low.
    raise PacRegistryError(
        f"The {name} holds a {type(value).__name__}. Use weights, pacregistry's Categorical or "
        "DiagonalGaussian, a Normal or an Independent of one, or a list with such a Gaussian for each layer."
    )


def _read(name: str, value: Distribution) -> Categorical | tuple[Layer, ...]:
    if isinstance(value, Categorical):
        return value
    if isinstance(value, Mapping) and value:
        return tuple(layer for key in sorted(value) for layer in _layers(name, value[key]))
    if isinstance(value, list | tuple) and value and _is_law(value[0]):
        return tuple(layer for part in value for layer in _layers(name, part))
    return _layers(name, value) if _is_law(value) else Categorical(value)  # type: ignore[arg-type]


class CategoricalPair:
    """A posterior and a prior on the same predictors. d is computed afresh for each D."""

    def __init__(self, posterior: Categorical, prior: Categorical) -> None:
        if posterior.size != prior.size:
            raise PacRegistryError(
                f"The posterior has {posterior.size} weights and the prior has {prior.size}."
            )
        self.posterior, self.prior = posterior, prior
        labelled = posterior.index is not None and prior.index is not None
        positions = order(prior.index, posterior.index) if labelled else slice(None)  # type: ignore[arg-type]
        if positions is None:
            raise different_indexes("posterior", "prior")
        self._positions = positions
        self.precise = Precise.of(posterior._tensor, prior._tensor)

    @property
    def logs(self) -> tuple[Floats, Floats]:
        """The log weights of the posterior and of the prior, in one order."""
        if is_traced([self.posterior._tensor, self.prior._tensor]):
            raise PacRegistryError("A certificate needs numbers. Inside jit, grad or vmap, use `objective`.")
        return self.posterior.log_weights, self.prior.log_weights[self._positions]

    def log_tensors(self, precise: Precise) -> tuple[Tensor, Tensor]:
        """The same, with their derivatives."""
        return self.posterior._log_tensor(precise), self.prior._log_tensor(precise)[self._positions]

    def excess(self, divergence: Divergence, setting: Setting) -> Number:
        """d - D(1), at one setting of the parameters."""
        return divergence.categorical(*self.logs, setting)


def renyi_order(divergence: Divergence, setting: Setting) -> float:
    """The order of the Renyi divergence that decides d."""
    if divergence.kind == "general":
        raise PacRegistryError("Between Gaussians, d is known only where D is t*log(t) or a power of t.")
    return float(divergence.order(setting))


class GaussianPair:
    """A Gaussian posterior and prior, layer by layer."""

    def __init__(self, posterior: tuple[Layer, ...], prior: tuple[Layer, ...]) -> None:
        self.posterior, self.prior = posterior, prior
        self.precise = Precise.of(*(part for layer in posterior + prior for part in (layer.mean, layer.std)))

    def excess(self, divergence: Divergence, setting: Setting) -> Number:
        """d - D(1), which is that of a constant log density equal to the Renyi divergence."""
        nats = gaussians.renyi(self.posterior, self.prior, renyi_order(divergence, setting))
        return divergence.per_posterior(np.float64(nats), setting)


Pair: TypeAlias = CategoricalPair | GaussianPair


def pair_of(posterior: Distribution, prior: Distribution) -> Pair:
    """The user's two distributions, checked against each other."""
    if isinstance(posterior, Mapping) and isinstance(prior, Mapping):
        if odd := sorted(posterior.keys() ^ prior.keys()):
            raise PacRegistryError(f"Only one of the posterior and the prior has the layer {odd[0]!r}.")
    elif any(isinstance(p, Mapping) for p in (posterior, prior)) and not _is_law(prior):
        raise PacRegistryError("If one of the posterior and the prior names its layers, the other must too.")
    first, second = _read("posterior", posterior), _read("prior", prior)
    if isinstance(first, Categorical) and isinstance(second, Categorical):
        return CategoricalPair(first, second)
    if isinstance(first, Categorical) or isinstance(second, Categorical):
        raise PacRegistryError("The posterior and the prior must both be categorical or both be Gaussian.")
    return GaussianPair(first, second)
