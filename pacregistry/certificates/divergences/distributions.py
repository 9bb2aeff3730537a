"""Categorical and Gaussian posteriors and priors, and reading a pair of them from what a user passes."""

import copy
import math
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import TypeAlias, TypeGuard

import numpy as np

from pacregistry import margins
from pacregistry.arguments import inputs, masses, matrices
from pacregistry.arguments.gradients import InDoubles, is_differentiable, is_traced, stack_tensors
from pacregistry.arguments.labels import Index, axes_of, index_mismatch, positions_of
from pacregistry.arithmetic.autodiff import Tensor
from pacregistry.arithmetic.batches import Setting
from pacregistry.arithmetic.wide import Number
from pacregistry.certificates.divergences import gaussians
from pacregistry.certificates.divergences.gaussians import Independent, Layer, Normal, has_class_name
from pacregistry.errors import PacRegistryError
from pacregistry.evaluation.divergence import Divergence
from pacregistry.hints import Floats, HasArray, Numbers
from pacregistry.pickling import public


@public
class Categorical:
    """A distribution on finitely many predictors.

    Args:
        weights: One weight for each predictor. A pandas Series is paired with another by label. A posterior
            is always normalised. A prior is normalised if its total is at least 1; for a smaller total, pass
            `partial` or `normalize`, here or in the call that uses the prior.
        log_weights: In place of `weights`, their logarithms, for masses too small for a float.
        partial: If a prior's masses add up to less than 1, the rest is on predictors that are not listed.
        normalize: If a prior's masses add up to less than 1, they are relative weights to be scaled up.

    Attributes:
        log_weights: The logarithms of the normalised weights.
        index: The labels of a Series, or None.
    """

    index: Index | None = None
    _tensor: Tensor = None
    _holds_logs = _partial = _normalize = False
    # The log of the weights' total as they were given. It stays 0 inside jit or vmap.
    _log_total = 0.0

    def __init__(
        self,
        weights: Numbers | None = None,
        *,
        log_weights: Numbers | None = None,
        partial: bool = False,
        normalize: bool = False,
    ) -> None:
        masses.require_one_meaning(partial, normalize)
        self._partial, self._normalize = partial, normalize
        given = log_weights if weights is None else weights
        if not is_traced(given) or (weights is not None and log_weights is not None):
            logs = masses.log_weights("weights", weights, log_weights)
            self.log_weights, self._log_total = masses.normalise(logs)
        if is_differentiable(given):
            self._tensor, self._holds_logs = stack_tensors(given), weights is None
            if self._tensor.ndim != 1:
                raise PacRegistryError(f"weights must be a list, not of shape {tuple(self._tensor.shape)}.")
        self.index = next(iter(axes_of(given)), None)

    @property
    def size(self) -> int:
        """The number of predictors."""
        return len(self.log_weights if self._tensor is None else self._tensor)

    def _with_flags(self, partial: bool, normalize: bool) -> "Categorical":
        """A copy with a call's `partial` and `normalize` added to its own."""
        masses.require_one_meaning(partial or self._partial, normalize or self._normalize)
        flagged = copy.copy(self)
        flagged._partial, flagged._normalize = partial or self._partial, normalize or self._normalize
        return flagged

    @property
    def _log_listed(self) -> float:
        """As a prior, the log of its mass on the listed predictors."""
        return masses.log_listed_mass(self._log_total, self._partial, self._normalize)

    def _log_tensor(self, precise: InDoubles) -> tuple[Tensor, Tensor]:
        """The normalised log weights and the log of their total before normalising, as tensors."""
        framework, library = precise.framework, precise.framework.library
        if self._tensor is None:
            return framework.array(self.log_weights), framework.array(self._log_total)
        logs = framework.array(self._tensor)
        if not self._holds_logs:
            # The inner `where` keeps a weight of 0 from putting NaN in the gradient.
            logs = library.where(logs == 0, -math.inf, library.log(library.where(logs == 0, 1.0, logs)))
        top = framework.constant(logs.max())
        rest = library.log(library.exp(logs - top).sum())
        return logs - top - rest, top + rest


def distributions_on_rows(
    matrix: str,
    rows: int,
    axes: tuple[Index, ...],
    weights: object,
    prior: object,
    partial: bool,
    normalize: bool,
) -> tuple[Categorical, Categorical]:
    """The posterior and the prior on the rows of the argument named `matrix`. None stands for uniform."""
    log_posterior, log_prior = (
        matrices.row_weights(name, value, matrix, rows, axes)
        for name, value in (("weights", weights), ("prior", prior))
    )
    on_rows = Categorical(log_weights=log_prior, partial=partial, normalize=normalize)
    if isinstance(prior, Categorical):
        on_rows = on_rows._with_flags(prior._partial, prior._normalize)
    # This refuses a total below 1 that neither flag explains.
    _ = on_rows._log_listed
    return Categorical(log_weights=log_posterior), on_rows


@public
class DiagonalGaussian:
    """A Gaussian distribution with diagonal covariance on a model's weights.

    Args:
        mean: The means: one array, or a list of layers such as `model.parameters()`.
        std: The standard deviations, which broadcast with the means. For layers, one value for all or a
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
        """The standard deviations as an array. Several layers are flattened and joined."""
        return self._joined("std", [layer.std for layer in self.layers])

    def _joined(self, name: str, parts: list[Tensor]) -> Floats:
        arrays = [inputs.floats(name, part) for part in parts]
        if len(arrays) == 1:
            return arrays[0]
        pairs = zip(arrays, self.layers, strict=True)
        return np.concatenate([np.broadcast_to(array, layer.shape).ravel() for array, layer in pairs])

    def __setstate__(self, state: dict[str, object]) -> None:
        # A pickle from 0.1.0 holds mean and std alone.
        vars(self).update(state if "layers" in state else {"layers": (Layer(state["mean"], state["std"]),)})


Gaussian: TypeAlias = DiagonalGaussian | Normal | Independent
DistributionLike: TypeAlias = Numbers | Categorical | Gaussian | Sequence[Gaussian] | Mapping[str, Gaussian]
"""Numbers are the weights of a `Categorical`. A list or dict of Gaussians holds a model's layers."""
PairLike: TypeAlias = tuple[DistributionLike, DistributionLike]
"""A posterior and a prior."""


def _is_distribution(value: object) -> bool:
    """Whether the value is a distribution object, even of a kind that is not supported."""
    return isinstance(value, Categorical | DiagonalGaussian | Normal) or hasattr(value, "log_prob")


def is_pair(value: object) -> TypeGuard[PairLike]:
    """Whether a `divergence` is a posterior and a prior, and not values of d."""
    if not (isinstance(value, tuple | list) and len(value) == 2):
        return False
    if any(_is_distribution(part) or isinstance(part, Mapping) for part in value):
        return True
    nested = all(isinstance(part, list | tuple) or np.ndim(part) for part in value)
    if nested and isinstance(value, list):
        raise PacRegistryError(
            "divergence is a list of two lists. Pass a tuple (posterior, prior) for two distributions, or a "
            "numpy array for values of d."
        )
    return nested


def _layers(name: str, value: object) -> tuple[Layer, ...]:
    while has_class_name(value, "Independent") and isinstance(value, Independent):
        value = value.base_dist
    if isinstance(value, DiagonalGaussian):
        return value.layers
    if isinstance(value, Normal) and has_class_name(value, "Normal"):
        return (Layer.checked(value.loc, value.scale, f" of the {name}"),)
    # torch's Categorical is among those refused: it clamps small weights, which would make d too low.
    raise PacRegistryError(
        f"The {name} holds a {type(value).__name__}. Use weights, pacregistry's Categorical or "
        "DiagonalGaussian, a Normal or an Independent of one, or a list with such a Gaussian for each layer."
    )


def _read_distribution(name: str, value: DistributionLike) -> Categorical | tuple[Layer, ...]:
    if isinstance(value, Categorical):
        return value
    if isinstance(value, Mapping) and value:
        return tuple(layer for key in sorted(value) for layer in _layers(name, value[key]))
    if isinstance(value, list | tuple) and value and _is_distribution(value[0]):
        return tuple(layer for part in value for layer in _layers(name, part))
    return _layers(name, value) if _is_distribution(value) else Categorical(value)  # type: ignore[arg-type]


class CategoricalPair:
    """A posterior and a prior on the same predictors. d is computed for each D.

    The predictors that a partial prior does not list count as one more, on which the posterior has no weight.
    """

    def __init__(self, posterior: Categorical, prior: Categorical) -> None:
        if posterior.size != prior.size:
            raise PacRegistryError(
                f"The posterior has {posterior.size} weights and the prior has {prior.size}."
            )
        self.posterior, self.prior, self._log_listed = posterior, prior, prior._log_listed
        labelled = posterior.index is not None and prior.index is not None
        positions = positions_of(prior.index, posterior.index) if labelled else slice(None)  # type: ignore[arg-type]
        if positions is None:
            raise index_mismatch("posterior", "prior")
        self._positions = positions
        self.precise = InDoubles.of(posterior._tensor, prior._tensor)

    @property
    def logs(self) -> tuple[Floats, Floats]:
        """The log weights of the posterior and of the prior, in one order."""
        if is_traced([self.posterior._tensor, self.prior._tensor]):
            raise PacRegistryError("A certificate needs numbers. Inside jit, grad or vmap, use `objective`.")
        posterior, prior = self.posterior.log_weights, self.prior.log_weights[self._positions]
        if not self._log_listed:
            return posterior, prior
        rest = masses.log_complement(self._log_listed)
        return np.append(posterior, -np.inf), np.append(prior + self._log_listed, rest)

    @property
    def arrays(self) -> dict[str, Floats]:
        """What defines the two distributions, for a record's hashes."""
        return dict(zip(("posterior_log_weights", "prior_log_weights"), self.logs, strict=True))

    def log_tensors(self, precise: InDoubles) -> tuple[Tensor, Tensor]:
        """`logs` as tensors that carry derivatives."""
        (posterior, _), (prior, total) = self.posterior._log_tensor(precise), self.prior._log_tensor(precise)
        if not self.prior._partial:
            return posterior, prior[self._positions]
        framework, library = precise.framework, precise.framework.library
        is_below_one = total < -margins.SUMMATION
        # The inner `where` keeps a total of 1 from putting NaN in the gradient.
        rest = library.where(
            is_below_one, library.log(-library.expm1(library.where(is_below_one, total, -1.0))), -math.inf
        )
        listed = prior[self._positions] + library.where(is_below_one, total, 0.0)
        no_mass = framework.array([-math.inf])
        return library.concatenate([posterior, no_mass]), library.concatenate([listed, rest[None]])

    def excess(self, divergence: Divergence, setting: Setting) -> Number:
        """The excess divergence d - D(1), at one setting of the parameters."""
        return divergence.categorical(*self.logs, setting)


def renyi_order(divergence: Divergence, setting: Setting) -> float:
    """The order of the Renyi divergence of which d is a function."""
    if divergence.kind == "general":
        raise PacRegistryError("Between Gaussians, d is known only where D is t*log(t) or a power of t.")
    return float(divergence.order(setting))


class GaussianPair:
    """A Gaussian posterior and prior, layer by layer."""

    def __init__(self, posterior: tuple[Layer, ...], prior: tuple[Layer, ...]) -> None:
        self.posterior, self.prior = posterior, prior
        self.precise = InDoubles.of(
            *(part for layer in posterior + prior for part in (layer.mean, layer.std))
        )

    @property
    def arrays(self) -> dict[str, Floats]:
        """What defines the two distributions, for a record's hashes. Layers are flattened and joined."""
        return {
            f"{name}_{part}": np.concatenate(
                [inputs.floats(part, getattr(one, part)).ravel() for one in layers]
            )
            for name, layers in (("posterior", self.posterior), ("prior", self.prior))
            for part in ("mean", "std")
        }

    def excess(self, divergence: Divergence, setting: Setting) -> Number:
        """d - D(1), computed as for a constant log density ratio equal to the Renyi divergence."""
        nats = gaussians.renyi(self.posterior, self.prior, renyi_order(divergence, setting))
        return divergence.pointwise_excess(np.float64(nats), setting)


Pair: TypeAlias = CategoricalPair | GaussianPair


def pair_of(
    posterior: DistributionLike, prior: DistributionLike, partial: bool = False, normalize: bool = False
) -> Pair:
    """The user's two distributions, checked against each other."""
    if isinstance(posterior, Mapping) and isinstance(prior, Mapping):
        if odd := sorted(posterior.keys() ^ prior.keys()):
            raise PacRegistryError(f"Only one of the posterior and the prior has the layer {odd[0]!r}.")
    elif any(isinstance(p, Mapping) for p in (posterior, prior)) and not _is_distribution(prior):
        raise PacRegistryError("If one of the posterior and the prior names its layers, the other must too.")
    first, second = _read_distribution("posterior", posterior), _read_distribution("prior", prior)
    if isinstance(first, Categorical) and isinstance(second, Categorical):
        return CategoricalPair(first, second._with_flags(partial, normalize))
    if isinstance(first, Categorical) or isinstance(second, Categorical):
        raise PacRegistryError("The posterior and the prior must both be categorical or both be Gaussian.")
    return GaussianPair(first, second)
