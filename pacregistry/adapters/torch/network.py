"""A torch module as a pure function of one flat vector of weights, by `torch.func.functional_call`."""

import copy
import gc
import math
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from types import FunctionType, ModuleType

import numpy as np
import torch
from torch import nn

from pacregistry.adapters.torch.isolation import ReadTracker, storage_of
from pacregistry.errors import PacRegistryError
from pacregistry.pickling import stored

# torch counts the writes into a tensor. Initialisers make up to about ten, and each optimiser step makes one.
_MAX_WRITES_UNTRAINED = 20
# At this size one batch estimates a variance to about 10%, and the estimates are averaged over batches.
_REFIT_BATCH = 256
# A tensor this small, such as a mean for each colour channel, is taken for a constant and not for weights.
_MAX_CONSTANT_SIZE = 8

REMEDY = (
    "Pass a module whose own forward method calls its layers as attributes: no lambda or list of parameters "
    "that refers to them, no layer from outside it, and no forward that was replaced on the instance, as by "
    "torch.compile or torch.autocast."
)


@stored
class Network:
    """A private copy of a module, always in eval mode, whose trainable parameters are an argument.

    A parameter that several layers share appears once in the vector. Everything else in the module stays
    as it was when it was copied, whatever happens to the original.
    """

    # Whether the user passed `trained_on`. A pickle from 0.2.0 does not record it.
    _has_source = True

    def __init__(self, module: nn.Module, has_source: bool) -> None:
        _require_supported(module)
        self._has_source = has_source
        self._module = copy.deepcopy(module)
        self._module.eval()  # Not chained, since a module's own `train` may return None.
        # A call swaps the weights inside the one module, so threads take turns.
        self._lock = threading.RLock()
        unregistered = [array for _, array in _unregistered_arrays(module)]
        tensors = (*module.parameters(), *module.buffers(), *unregistered)
        self._originals = set(map(storage_of, tensors)) - {None}
        self.parameters: dict[str, torch.Tensor] = {
            name: value.detach() for name, value in self._module.named_parameters() if value.requires_grad
        }
        if not self.parameters:
            raise PacRegistryError("The module has no parameter that requires a gradient, so none is random.")
        self._fixed: dict[str, torch.Tensor] = {
            name: value
            for name, value in (*self._module.named_parameters(), *self._module.named_buffers())
            if name not in self.parameters
        }

    def __getstate__(self) -> dict[str, object]:
        with self._lock:
            # Copy while holding the lock, so that no other thread's weights are in the module.
            state: dict[str, object] = vars(self) | {"_originals": set(), "_lock": None}
            return copy.deepcopy(state)

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state, _originals=set(), _lock=threading.RLock())

    @property
    def weights(self) -> torch.Tensor:
        """The module's own weights as one vector, on its device."""
        return torch.cat([value.reshape(-1) for value in self.parameters.values()])

    @property
    def fixed_names(self) -> list[str]:
        """The module's frozen parameters, buffers and other arrays, none of which the divergence counts."""
        with self._lock:
            return [*self._fixed, *dict(_unregistered_arrays(self._module))]

    @property
    def fixed_tensors(self) -> list[torch.Tensor]:
        """The frozen parameters and the buffers that are dense, as real numbers."""
        dense = (t for t in self._fixed.values() if t.layout == torch.strided and not t.is_quantized)
        return [torch.view_as_real(t) if t.is_complex() else t for t in dense]

    @property
    def running_norms(self) -> dict[str, nn.Module]:
        """The batch-norm and instance-norm layers that keep running statistics, by name."""
        return {
            name: layer
            for name, layer in self._module.named_modules()
            if isinstance(layer, nn.modules.batchnorm._NormBase) and layer.track_running_stats
        }

    def refit_norms(self, inputs: torch.Tensor) -> None:
        """Replace every running statistic with its mean over batches of these inputs."""
        count, layers = math.ceil(len(inputs) / _REFIT_BATCH), self.running_norms.values()
        for layer in layers:
            layer.reset_running_stats()
            layer.train()
        momenta = [layer.momentum for layer in layers]
        for index in range(count):
            for layer in layers:
                layer.momentum = 1 / (index + 1)
            # Strided, so that inputs which are sorted by class still give mixed batches.
            with torch.no_grad():
                self._module(self.as_input(inputs[index::count]))
        for layer, momentum in zip(layers, momenta, strict=True):
            layer.eval()
            layer.momentum = momentum

    def as_input(self, batch: torch.Tensor) -> torch.Tensor:
        """A copy in the module's float type, since a module may write into its input."""
        first = next(iter(self.parameters.values()))
        return batch.to(first.device, first.dtype if batch.is_floating_point() else None, copy=True)

    def max_width(self, weights: torch.Tensor, inputs: torch.Tensor) -> int:
        """The largest number of values per example, in the inputs or in any layer's output."""
        sizes = [inputs.numel()]

        def record(_layer: nn.Module, _inputs: object, output: object) -> None:
            parts = output if isinstance(output, tuple) else (output,)
            sizes.extend(part.numel() for part in parts if isinstance(part, torch.Tensor))

        with self._lock, ExitStack() as hooks:
            for layer in self._module.modules():
                hooks.enter_context(layer.register_forward_hook(record))
            self(weights, inputs)
        return max(math.ceil(max(sizes) / len(inputs)), 1)

    def _unflatten(self, weights: torch.Tensor) -> Iterator[tuple[str, torch.Tensor]]:
        pieces = weights.split([value.numel() for value in self.parameters.values()])
        for (name, value), piece in zip(self.parameters.items(), pieces, strict=True):
            yield name, piece.reshape(value.shape).to(value.dtype)

    def shuffled_weights(self, seed: int) -> tuple[torch.Tensor, dict[str, torch.Tensor]]:
        """The module's own weights and its frozen parameters, with the entries of each in a random order."""
        generator = torch.Generator().manual_seed(seed)

        def shuffle(value: torch.Tensor) -> torch.Tensor:
            return value.detach().reshape(-1)[torch.randperm(value.numel(), generator=generator)]

        frozen = {name: value for name, value in self._fixed.items() if isinstance(value, nn.Parameter)}
        weights = torch.cat([shuffle(value) for value in self.parameters.values()])
        return weights, {name: shuffle(value).reshape(value.shape) for name, value in frozen.items()}

    def require_self_contained(self, weights: torch.Tensor, inputs: torch.Tensor) -> None:
        """Refuse a module that reads the original's tensors, or others of undeclared origin."""
        with self._lock:
            unregistered = [array for _, array in _unregistered_arrays(self._module)]
            with ReadTracker([weights, inputs, *self._fixed.values(), *unregistered]) as tracker:
                self(weights, inputs)
        for tensor in tracker.foreign:
            if isinstance(tensor, nn.Parameter) or storage_of(tensor) in self._originals:
                raise PacRegistryError(
                    f"The module reads a tensor of shape {tuple(tensor.shape)} from the original module or "
                    f"from another. It is not sampled, and the divergence does not count it. {REMEDY}"
                )
        for tensor in tracker.foreign:
            if not self._has_source and tensor.numel() > _MAX_CONSTANT_SIZE:
                raise PacRegistryError(
                    f"The module reads a tensor of shape {tuple(tensor.shape)} from outside itself, and the "
                    "prior cannot tell what data it came from. Pass trained_on: 'nothing', 'other data', or "
                    "the examples."
                )

    def __call__(
        self, weights: torch.Tensor, inputs: torch.Tensor, frozen: Mapping[str, torch.Tensor] | None = None
    ) -> torch.Tensor:
        """The outputs under these weights. `frozen` overrides some of the frozen parameters."""
        # Copies, so that a layer that keeps statistics even in eval mode learns nothing from these inputs.
        fixed = {name: value.to(weights.device, copy=True) for name, value in self._fixed.items()}
        fixed |= frozen or {}
        with self._lock, _restoring_state(self._module):
            return torch.func.functional_call(self._module, dict(self._unflatten(weights)) | fixed, (inputs,))

    def module(self, weights: torch.Tensor) -> nn.Module:
        """A new module with these weights, in eval mode."""
        with self._lock:
            module = copy.deepcopy(self._module)
        for name, piece in self._unflatten(weights):
            module.get_parameter(name).detach().copy_(piece)
        return module


@contextmanager
def _restoring_state(module: nn.Module) -> Iterator[None]:
    """Undo the changes that `functional_call` leaves in a layer that occurs twice or caches its results."""
    saved = [
        (d, dict(d)) for layer in module.modules() for d in (vars(layer), layer._parameters, layer._buffers)
    ]
    try:
        yield
    finally:
        for holder, content in saved:
            holder.clear()
            holder.update(content)


def _require_supported(module: nn.Module) -> None:
    if not isinstance(module, nn.Module):
        raise PacRegistryError(f"module must be a torch.nn.Module, not {module!r:.60}.")
    for name, layer in module.named_modules():
        if isinstance(layer, torch.jit.ScriptModule | nn.DataParallel):
            raise PacRegistryError(
                f"torch cannot swap the weights of a {type(layer).__name__}. Pass the module that it wraps."
            )
        if isinstance(layer, nn.modules.batchnorm._BatchNorm) and layer.running_mean is None:
            raise PacRegistryError(
                f"The batch norm {name!r} keeps no running statistics, so it would take them from the "
                "certifying examples. Use LayerNorm or GroupNorm, or track them on the prior's own examples."
            )
    for name, value in _unregistered_arrays(module):
        if isinstance(value, torch.Tensor) and not value.is_leaf:
            raise PacRegistryError(
                f"The module's {name} is part of a computation graph, which torch cannot copy. Detach it, "
                "or for a weight norm use torch.nn.utils.parametrizations."
            )
    for name, value in module.named_parameters():
        if nn.parameter.is_lazy(value):
            raise PacRegistryError(f"The parameter {name} is lazy. Run the module on a dummy input first.")
        if value.requires_grad and not value.is_floating_point():
            raise PacRegistryError(f"The parameter {name} is {value.dtype}, and must be real.")


def _unregistered_arrays(module: nn.Module) -> Iterator[tuple[str, object]]:
    """The arrays that are neither parameters nor buffers, each with the name of the attribute that holds it.

    They may be in a plain list of layers, or in an object such as a fitted scaler. A quantised or a traced
    layer keeps its weights in a ScriptObject.
    """
    seen = {id(known) for known in (*module.modules(), *module.parameters(), *module.buffers())}

    def arrays_in(value: object) -> Iterator[object]:
        if id(value) in seen or isinstance(value, type | ModuleType | FunctionType):
            return
        seen.add(id(value))
        if isinstance(value, torch.Tensor | np.ndarray | torch.ScriptObject):
            yield value
            return
        for inner in gc.get_referents(value):
            yield from arrays_in(inner)

    for prefix, layer in module.named_modules():
        for name, value in vars(layer).items():
            yield from ((f"{prefix}.{name}".lstrip("."), array) for array in arrays_in(value))


def evidence_of_training(module: nn.Module, names: list[str]) -> str | None:
    """A description of evidence that one of the named tensors was trained. None proves nothing."""
    for name, value in (*module.named_buffers(), *module.named_parameters()):
        if name not in names:
            continue
        if name.endswith("running_mean") and value.any():
            return f"{name} holds batch-norm statistics"
        if value.grad is not None:
            return f"{name} has a gradient"
        if not value.is_inference() and value._version > _MAX_WRITES_UNTRAINED:
            return f"{name} has been updated {value._version} times"
    return None
