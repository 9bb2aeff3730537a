"""Diagonal Gaussians in one layer or several, and the closed form of the Renyi divergence between two."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from types import ModuleType
from typing import Protocol, runtime_checkable

import numpy as np

from pacregistry.arguments import inputs
from pacregistry.arguments.call import Arguments
from pacregistry.arguments.gradients import InDoubles, is_differentiable, is_traced, stack_tensors
from pacregistry.arguments.labels import axes_of
from pacregistry.arithmetic.autodiff import Tensor
from pacregistry.errors import PacRegistryError
from pacregistry.hints import Numbers
from pacregistry.pickling import stored

# Weights in a block, so that a model of any size needs no large temporary arrays.
_BLOCK = 65536


@runtime_checkable
class Normal(Protocol):
    """The class named Normal in torch, Pyro, NumPyro and Distrax."""

    @property
    def loc(self) -> Numbers: ...
    @property
    def scale(self) -> Numbers: ...


@runtime_checkable
class Independent(Protocol):
    """Those libraries' wrapper of the same name, which only regroups the dimensions of a distribution."""

    @property
    def base_dist(self) -> "Normal | Independent": ...


def has_class_name(value: object, name: str) -> bool:
    """Whether the value's class has this name, or inherits its density from one that has.

    Attributes cannot tell: a Laplace distribution has a loc and a scale too, but a different divergence.
    """
    for kind in type(value).__mro__:
        if kind.__name__ == name or "log_prob" in vars(kind):
            return kind.__name__ == name
    return False


@stored
@dataclass(frozen=True)
class Layer:
    """Means and standard deviations that broadcast: arrays, pandas objects or differentiable tensors.

    `from_list` says that the rows were the entries of a list, and so may be layers that share one shape.
    """

    mean: Tensor
    std: Tensor
    from_list: bool = False

    @property
    def shape(self) -> tuple[int, ...]:
        return np.broadcast_shapes(self.mean.shape, self.std.shape)

    def rows(self) -> tuple["Layer", ...]:
        def row(array: Tensor, i: int) -> Tensor:
            return array[i % len(array)] if array.ndim == len(self.shape) else array

        return tuple(Layer(row(self.mean, i), row(self.std, i)) for i in range(self.shape[0]))

    @classmethod
    def checked(cls, mean: object, std: object, where: str = "") -> "Layer":
        if axes_of(mean) and axes_of(std):
            given = Arguments(mean=mean, std=std)
            mean, std = map(given.labels.on, np.broadcast_arrays(given.floats("mean"), given.floats("std")))
        layer = cls(
            _checked_parameter(f"mean{where}", mean, -math.inf), _checked_parameter(f"std{where}", std, 0)
        )
        _common_shape({f"mean{where}": layer.mean, f"std{where}": layer.std})
        return layer


def _checked_parameter(name: str, value: object, low: float) -> Tensor:
    if not is_differentiable(value):
        array = inputs.in_range(name, value, low, math.inf, "()")
        return value if axes_of(value) else array
    tensor = stack_tensors(value)
    # The test stays on the tensor's device. Only a failure is copied, to name the entry.
    if not is_traced(tensor) and not ((tensor > low) & (tensor < math.inf)).all():
        inputs.in_range(name, tensor, low, math.inf, "()")
    return tensor


def _common_shape(arrays: Mapping[str, Tensor]) -> tuple[int, ...]:
    """The shape of the weights. A column against a row would broadcast into more than the model has."""
    shapes = {name: tuple(array.shape) for name, array in arrays.items()}
    try:
        shape = np.broadcast_shapes(*shapes.values())
        if math.prod(shape) <= max(map(math.prod, shapes.values())):
            return shape
    except ValueError:
        pass
    listed = ", ".join(f"{name} {shape}" for name, shape in shapes.items())
    raise PacRegistryError(
        f"One of these must have the shape of the weights, and the rest broadcast: {listed}."
    )


def _as_list(value: object) -> object:
    """A generator or a container of layers, such as torch's ParameterList, as a list."""
    is_array = hasattr(value, "__array__") or isinstance(value, str | bytes | Mapping | set | frozenset)
    return list(value) if isinstance(value, Iterable) and not is_array else value


def _entry_shapes(value: object) -> list[tuple[int, ...]]:
    """The shape of each entry of a list. Anything else has no entries."""
    if not isinstance(value, list):
        return []
    if set(map(type, value)) <= {float, int}:
        return [()] * len(value)
    return [tuple(p.shape) if hasattr(p, "shape") else inputs.floats("a layer", p).shape for p in value]


def _holds_arrays(value: object) -> bool:
    return isinstance(value, list) and bool(value) and bool(getattr(value[0], "ndim", 0))


def _are_layers(mean: object, std: object) -> bool:
    """Whether the lists have one entry for each layer, and are not the rows of arrays that broadcast."""
    means, stds = _entry_shapes(mean), _entry_shapes(std)
    if len(set(means)) > 1 or len(set(stds)) > 1:
        return True
    if not _holds_arrays(mean) or len(means) != len(stds) or len(stds[0]) >= len(means[0]):
        return False
    stacked_std = (len(stds), *stds[0])
    if len(stds) > 1 and all(a in (1, b) for a, b in zip(stacked_std[::-1], means[0][::-1], strict=False)):
        raise PacRegistryError(
            f"std has {len(stds)} entries, which could be one for each layer of mean or run along a "
            "layer's own shape. Give std the shape of mean, or pass a list with a Gaussian for each layer."
        )
    return True


def split_into_layers(mean: object, std: object) -> tuple[Layer, ...]:
    """One layer, unless the arguments can be read only as lists of layers."""
    mean, std = _as_list(mean), _as_list(std)
    if not _are_layers(mean, std):
        return (replace(Layer.checked(mean, std), from_list=_holds_arrays(mean)),)
    count = max(len(value) for value in (mean, std) if isinstance(value, list))
    means, stds = (value if isinstance(value, list) else [value] * count for value in (mean, std))
    if len(means) != len(stds):
        raise PacRegistryError(f"mean has {len(means)} layers and std has {len(stds)}.")
    return tuple(Layer.checked(means[i], stds[i], f" of layer {i}") for i in range(count))


def _unstack_to_match(own: Sequence[Layer], other: Sequence[Layer]) -> Sequence[Layer]:
    """Layers of one shape were stacked when read. Separate them if the other side has that many layers."""
    stacked_layers = len(own) == 1 < len(other) and own[0].from_list and own[0].shape[0] == len(other)
    return own[0].rows() if stacked_layers else own


def _pair_layers(posterior: Sequence[Layer], prior: Sequence[Layer]) -> list[dict[str, Tensor]]:
    """For each layer, its four arrays by name, in one order of labels."""
    posterior, prior = _unstack_to_match(posterior, prior), _unstack_to_match(prior, posterior)
    if len(prior) == 1 and math.prod(prior[0].shape) == 1:
        prior = [prior[0]] * len(posterior)
    if len(posterior) != len(prior):
        raise PacRegistryError(
            f"The posterior has {len(posterior)} layer(s) and the prior has {len(prior)}. Give the prior a "
            "Gaussian for each layer, or one mean and one std for them all."
        )
    paired = []
    for index, (own, other) in enumerate(zip(posterior, prior, strict=True)):
        where = f" of layer {index}" if len(posterior) > 1 else ""
        names = [f"{side} {part}{where}" for side in ("posterior", "prior") for part in ("mean", "std")]
        values = dict(zip(names, (own.mean, own.std, other.mean, other.std), strict=True))
        given = Arguments(**values)
        arrays = {name: given.floats(name) if axes_of(value) else value for name, value in values.items()}
        _common_shape(arrays)
        paired.append(arrays)
    return paired


def _twice_renyi(
    library: ModuleType, alpha: float, mean: Tensor, std: Tensor, prior_mean: Tensor, prior_std: Tensor
) -> Tensor:
    """Twice the Renyi divergence of N(mean, std^2) from N(prior_mean, prior_std^2), for each weight.

    Each `where` inside a logarithm keeps the branch that is not taken from putting NaN in a gradient.
    """
    where, log, log1p = library.where, library.log, library.log1p
    shift = ((mean - prior_mean) / prior_std) ** 2
    close = abs(std - prior_std) < prior_std / 2
    log_ratio = 2 * where(
        close, log1p(where(close, std - prior_std, 0.0) / prior_std), log(std) - log(prior_std)
    )
    if alpha == 1:
        return library.expm1(log_ratio) - log_ratio + shift
    # (alpha prior_std^2 + (1 - alpha) std^2)/prior_std^2 - 1. The divergence is finite only above -1.
    mixed = (1 - alpha) * library.expm1(log_ratio)
    is_finite = mixed > -1
    mixed = where(is_finite, mixed, 0.0)
    log_mixed = where(library.isinf(mixed), math.log(abs(1 - alpha)) + log_ratio, log1p(mixed))
    value = alpha * shift / (1 + mixed) - log_ratio - log_mixed / (alpha - 1)
    return where(is_finite | library.isnan(log_ratio), value, math.copysign(math.inf, alpha))


@np.errstate(all="ignore")
def renyi(posterior: Sequence[Layer], prior: Sequence[Layer], alpha: float) -> float:
    """The Renyi divergence in nats, with no derivatives. Order 1 is KL."""
    total = 0.0
    for arrays in _pair_layers(posterior, prior):
        operands = [inputs.floats(name, array) for name, array in arrays.items()]
        for block in np.nditer(operands, ["external_loop", "buffered", "zerosize_ok"], buffersize=_BLOCK):
            total += float(np.sum(_twice_renyi(np, alpha, *block))) / 2
    return max(total, 0.0) if alpha > 0 else total


def differentiable_renyi(
    posterior: Sequence[Layer], prior: Sequence[Layer], alpha: float, precise: InDoubles
) -> Tensor:
    """`renyi` as a tensor that carries derivatives."""
    framework = precise.framework
    total = sum(
        _twice_renyi(framework.library, alpha, *map(framework.array, arrays.values())).sum() / 2
        for arrays in _pair_layers(posterior, prior)
    )
    return precise.at_least_zero(total) if alpha > 0 else total
