"""A common interface to torch and JAX, for evaluating formulas with automatic differentiation.

Neither library is imported here. Each is taken from `sys.modules` once a caller has passed one of its arrays.
"""

import functools
import sys
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from pacregistry.hints import Floats

Tensor: TypeAlias = Any
"""A torch or JAX array. Neither library is a dependency, so their types cannot be named."""
Derivatives: TypeAlias = Callable[..., Sequence[Tensor]]

EDGE = 1e-12
"""Risks are clamped to this, where slopes fit a float32. Most bounds have an infinite slope at risk 0."""


class Framework:
    """torch or JAX, at one precision. Functions with the same name in both are called through `library`."""

    library: Any
    dtype: Any
    array: Callable[[Tensor], Tensor]
    """Converts a value to this framework's array type, precision and device."""
    constant: Callable[[Tensor], Tensor]
    """Detaches a value from the gradient."""
    loggamma: Callable[[Tensor], Tensor]

    def implicit(self, solve: Callable[..., Floats], derivatives: Derivatives, *arguments: Tensor) -> Tensor:
        """Apply `solve`, an elementwise numpy function, in double precision and with a custom derivative.

        `derivatives(result, *arguments)` gives the partial derivatives of `solve`. It must use the
        framework's own operations, so that higher derivatives follow by automatic differentiation.
        """
        raise NotImplementedError

    @property
    def epsilon(self) -> float:
        return float(self.library.finfo(self.dtype).eps)

    @property
    def largest(self) -> float:
        return float(self.library.finfo(self.dtype).max)

    def clamp(self, value: Tensor, low: float, high: float) -> Tensor:
        """The value clipped to [low, high], with a straight-through gradient."""
        detached = self.constant(value)
        return self.library.clip(detached, low, high) + (value - detached)

    def where(self, condition: Tensor, a: Tensor, b: Tensor) -> Tensor:
        return self.library.where(condition, self.array(a), self.array(b))


@functools.cache
def _torch_function() -> Any:
    torch = sys.modules["torch"]

    class Implicit(torch.autograd.Function):  # type: ignore[misc, name-defined]
        @staticmethod
        def forward(solve: Callable[..., Floats], derivatives: Derivatives, *arguments: Tensor) -> Tensor:
            result = solve(*(a.detach().cpu().double().numpy() for a in arguments))
            return torch.tensor(result, dtype=arguments[0].dtype, device=arguments[0].device)

        @staticmethod
        def setup_context(context: Any, inputs: Sequence[Any], result: Tensor) -> None:
            _, context.derivatives, *arguments = inputs
            context.save_for_backward(result, *arguments)
            context.save_for_forward(result, *arguments)

        @staticmethod
        def backward(context: Any, gradient: Tensor) -> tuple[Tensor, ...]:
            return None, None, *(gradient * slope for slope in context.derivatives(*context.saved_tensors))

        @staticmethod
        def jvp(context: Any, _: None, __: None, *tangents: Tensor) -> Tensor:
            slopes = context.derivatives(*context.saved_tensors)
            return sum(tangent * slope for tangent, slope in zip(tangents, slopes, strict=True))

        @staticmethod
        def vmap(_: Any, axes: Sequence[int | None], *inputs: Any) -> tuple[Tensor, int]:
            pairs = zip(inputs[2:], axes[2:], strict=True)
            batched = [a.unsqueeze(0) if axis is None else a.movedim(axis, 0) for a, axis in pairs]
            return Implicit.apply(*inputs[:2], *torch.broadcast_tensors(*batched)), 0

    return Implicit


class Torch(Framework):
    def __init__(self, like: Tensor) -> None:
        self.library = torch = sys.modules["torch"]
        self.dtype = torch.promote_types(like.dtype, torch.float32)
        self.array = functools.partial(torch.as_tensor, dtype=self.dtype, device=like.device)
        self.constant, self.loggamma = torch.detach, torch.lgamma

    def implicit(self, solve: Callable[..., Floats], derivatives: Derivatives, *arguments: Tensor) -> Tensor:
        return _torch_function().apply(solve, derivatives, *self.library.broadcast_tensors(*arguments))


class Jax(Framework):
    def __init__(self, like: Tensor) -> None:
        self.jax = sys.modules["jax"]
        self.library = self.jax.numpy
        self.dtype = self.library.promote_types(like.dtype, "float32")
        self.array = functools.partial(self.library.asarray, dtype=self.dtype)
        self.constant, self.loggamma = self.jax.lax.stop_gradient, self.jax.lax.lgamma

    def implicit(self, solve: Callable[..., Floats], derivatives: Derivatives, *arguments: Tensor) -> Tensor:
        def on_host(*values: Tensor) -> Floats:
            return np.asarray(solve(*(np.asarray(value, float) for value in values)), self.dtype)

        def callback(*values: Tensor) -> Tensor:
            shape = self.jax.ShapeDtypeStruct(values[0].shape, self.dtype)
            return self.jax.pure_callback(on_host, shape, *values, vmap_method="broadcast_all")

        def jvp(values: Sequence[Tensor], tangents: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
            result = function(*values)
            pairs = zip(tangents, derivatives(result, *values), strict=True)
            return result, sum(tangent * slope for tangent, slope in pairs)

        function = self.jax.custom_jvp(callback)
        function.defjvp(jvp)
        return function(*self.library.broadcast_arrays(*arguments))


def framework_of(*values: object) -> Framework | None:
    """The framework of the widest torch or JAX array among the values, if there is one."""
    for module, kind, framework in (("torch", "Tensor", Torch), ("jax", "Array", Jax)):
        array_type = getattr(sys.modules.get(module), kind, ())
        arrays: list[Tensor] = [value for value in values if isinstance(value, array_type)]
        if arrays:
            return framework(max(arrays, key=lambda array: array.dtype.itemsize))
    return None
