"""Detects torch and JAX arrays that carry derivatives, which conversion to numpy would lose."""

import sys
from collections.abc import Iterator

from pacregistry.arithmetic.autodiff import Framework, Tensor, framework_of


def _leaves(value: object) -> Iterator[Tensor]:
    """The torch and JAX arrays in a value, or in its lists."""
    if isinstance(value, list | tuple):
        if not set(map(type, value)) <= {float, int}:
            yield from (leaf for part in value for leaf in _leaves(part))
    elif framework_of(value):
        yield value


def is_traced(value: object) -> bool:
    """Whether the value is a tracer of a transform such as jit, grad or vmap, and so holds no numbers."""
    torch, jax = sys.modules.get("torch"), sys.modules.get("jax")
    return any(
        (jax and isinstance(leaf, jax.core.Tracer))
        or (
            torch and isinstance(leaf, torch.Tensor) and torch._C._functorch.is_functorch_wrapped_tensor(leaf)
        )
        for leaf in _leaves(value)
    )


def is_differentiable(value: object) -> bool:
    """Whether converting the value to numpy would lose a derivative."""
    torch = sys.modules.get("torch")
    return is_traced(value) or any(
        (leaf.requires_grad and torch.is_grad_enabled())
        or torch.autograd.forward_ad.unpack_dual(leaf).tangent is not None
        for leaf in _leaves(value)
        if torch and isinstance(leaf, torch.Tensor)
    )


def stack_tensors(value: object) -> Tensor:
    """A list of tensors of one shape as one tensor, with its derivatives. Anything else is left alone."""
    framework = framework_of(*_leaves(value))
    if not (framework and isinstance(value, list | tuple)):
        return value
    return framework.library.stack([framework.array(stack_tensors(part)) for part in value])


class InDoubles:
    """Computes in the inputs' framework, in double precision if it has that, and rounds the result back.

    A divergence sums millions of terms that nearly cancel, and its value may go into a certificate.
    """

    def __init__(self, original: Framework) -> None:
        self._original, probe = original, original.array(0.0)
        # JAX has doubles only if its user turned them on, and Apple's GPUs have none.
        has_doubles = hasattr(probe, "double") and probe.device.type != "mps"
        self.framework = (framework_of(probe.double()) if has_doubles else None) or original

    @classmethod
    def of(cls, *values: object) -> "InDoubles | None":
        """None unless one of the values is differentiable."""
        framework = framework_of(*_leaves([value for value in values if is_differentiable(value)]))
        return cls(framework) if framework else None

    def at_least_zero(self, value: Tensor) -> Tensor:
        """max(value, 0) with the derivatives of `value`, for a divergence that rounding made negative."""
        fixed = self.framework.constant(value)
        return value - self.framework.where(fixed < 0, fixed, 0.0)

    def result(self, value: Tensor) -> Tensor:
        """The value in the inputs' own precision, rounded up."""
        if self._original.dtype == self.framework.dtype:
            return value
        return self._original.array(value + self._original.epsilon * abs(self.framework.constant(value)))
