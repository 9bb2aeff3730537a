"""The arithmetics that run programs on torch and JAX arrays.

Neither library is imported here unless the caller has passed one of its arrays. The kl inverse is solved
by numpy in double precision, and its implicit slopes are attached to the result.
"""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from pacregistry.numerics import kl

RISK_FLOOR = 1e-12


def _klinv_with_slopes(x: Any, c: Any) -> list[Any]:
    """p, and its slopes in x and c, from differentiating kl(x, p) = c."""
    inner = np.clip(x, RISK_FLOOR, 1 - RISK_FLOOR)
    with np.errstate(all="ignore"):
        v = kl.log_shrink(inner, 1 - inner, np.maximum(c, 1e-24))
        gap = -(1 - inner) * np.expm1(-v)
        in_c = (inner + gap) * (1 - inner) * np.exp(-v) / gap
        return [kl.upper(x, c), (np.log1p(gap / inner) + v) * in_c, in_c]


class Framework:
    """Operations that torch and jax.numpy spell alike. Subclasses supply the rest."""

    key = "floats"
    library: Any
    dtype: Any
    _SPELLING = (
        ("absolute", "abs"),
        ("at_most", "less_equal"),
        ("both", "logical_and"),
        ("either", "logical_or"),
    )

    def array(self, value: Any) -> Any:
        raise NotImplementedError

    def constant(self, value: Any) -> Any:
        """The value, with no gradient."""
        raise NotImplementedError

    def on_host(self, function: Callable[..., list[Any]], outputs: int, *arguments: Any) -> list[Any]:
        """An elementwise numpy function of the arguments, with no gradient."""
        raise NotImplementedError

    def __getattr__(self, name: str) -> Any:
        function = getattr(self.library, dict(self._SPELLING).get(name, name))
        return lambda *arguments: function(*(self.array(a) if isinstance(a, float) else a for a in arguments))

    def number(self, value: Any) -> float:
        return float(value)

    def power(self, a: Any, b: Any) -> Any:
        return a**b

    def minus_one(self, value: Any, logarithm: Any) -> Any:
        return self.expm1(logarithm)

    def clamp(self, value: Any, low: float, high: float) -> Any:
        """The value moved into [low, high], with the gradient passed straight through."""
        fixed = self.constant(value)
        return self.library.clip(fixed, low, high) + (value - fixed)

    def klinv(self, x: Any, c: Any) -> Any:
        x, c = self.array(x), self.array(c)
        p, in_x, in_c = self.on_host(_klinv_with_slopes, 3, x, c)
        c = self.where(self.isinf(c), 0.0, c)
        return p + in_x * (x - self.constant(x)) + in_c * (c - self.constant(c))


class Torch(Framework):
    def __init__(self, like: Any) -> None:
        self.library = torch = sys.modules["torch"]
        self.device = like.device
        self.dtype = torch.promote_types(like.dtype, torch.float32)

    def array(self, value: Any) -> Any:
        return self.library.as_tensor(value, dtype=self.dtype, device=self.device)

    def constant(self, value: Any) -> Any:
        return value.detach()

    def loggamma(self, a: Any) -> Any:
        return self.lgamma(a)

    def on_host(self, function: Callable[..., list[Any]], outputs: int, *arguments: Any) -> list[Any]:
        plain = np.broadcast_arrays(*(a.detach().cpu().double().numpy() for a in arguments))
        return [self.array(result) for result in function(*plain)]


class Jax(Framework):
    def __init__(self, like: Any) -> None:
        self.jax = sys.modules["jax"]
        self.library = self.jax.numpy
        self.dtype = self.library.promote_types(like.dtype, "float32")

    def array(self, value: Any) -> Any:
        return self.library.asarray(value, dtype=self.dtype)

    def constant(self, value: Any) -> Any:
        return self.jax.lax.stop_gradient(value)

    def loggamma(self, a: Any) -> Any:
        return self.jax.lax.lgamma(self.array(a))

    def on_host(self, function: Callable[..., list[Any]], outputs: int, *arguments: Any) -> list[Any]:
        arrays = self.library.broadcast_arrays(*map(self.constant, arguments))
        shapes = [self.jax.ShapeDtypeStruct(arrays[0].shape, self.dtype)] * outputs

        def callback(*values: Any) -> list[Any]:
            return [np.asarray(r, self.dtype) for r in function(*(np.asarray(v, float) for v in values))]

        return list(self.jax.pure_callback(callback, shapes, *arrays, vmap_method="broadcast_all"))


def framework_of(*values: Any) -> Framework | None:
    for module, kind, arithmetic in (("torch", "Tensor", Torch), ("jax", "Array", Jax)):
        array_type = getattr(sys.modules.get(module), kind, ())
        arrays = [value for value in values if isinstance(value, array_type)]
        if arrays:
            return arithmetic(max(arrays, key=lambda array: array.dtype.itemsize))
    return None
