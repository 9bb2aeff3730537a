"""torch and JAX arrays that carry derivatives, which must not be converted on their way in."""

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
    """Whether it stands in for numbers inside a transform such as jit, grad or vmap, and has none to read."""
    torch, jax = sys.modules.get("torch"), sys.modules.get("jax")
    return any(
        (jax and isinstance(leaf, jax.core.Tracer))
        or (
            torch and isinstance(leaf, torch.Tensor) and torch._C._functorch.is_functorch_wrapped_tensor(leaf)
        )
        for leaf in _leaves(value)
    )


def is_differentiable(value: object) -> bool:
    """Whether converting it to numpy would lose a derivative."""
    torch = sys.modules.get("torch")
    return is_traced(value) or any(
        (leaf.requires_grad and torch.is_grad_enabled())
        or torch.autograd.forward_ad.unpack_dual(leaf).tangent is not None
        for leaf in _leaves(value)
        if torch and isinstance(leaf, torch.Tensor)
    )


def stacked(value: object) -> Tensor:
    """A list of tensors of one shape as one tensor, with its derivatives. Anything else is left alone."""
    framework = framework_of(*_leaves(value))
    if not (framework and isinstance(value, list | tuple)):
        return value
    return framework.library.stack([framework.array(stacked(part)) for part in value])


class Precise:
    """The framework of some inputs, in double precision where it has that, and the way back.

    A divergence sums millions of terms that nearly cancel, and its value may go into a certificate.
    """

    def __init__(self, own: Framework) -> None:
        self._own, probe = own, own.array(0.0)
        # JAX has doubles only if its user turned them on, and Apple's GPUs have none.
        has_doubles = hasattr(probe, "double") and probe.device.type != "mps"
        self.framework = (framework_of(probe.double()) if has_doubles else None) or own

    @classmethod
    def of(cls, *values: object) -> "Precise | None":
        """None unless one of the values is differentiable."""
        own = framework_of(*_leaves([value for value in values if is_differentiable(value)]))
        return cls(own) if own else None

    def at_least_zero(self, value: Tensor) -> Tensor:
        """A divergence that rounding may have left just below 0, with its derivatives as they were."""
        fixed = self.framework.constant(value)
        return value - self.framework.where(fixed < 0, fixed, 0.0)

    def result(self, value: Tensor) -> Tensor:
        """The value in the inputs' own precision, rounded up."""
        if self._own.dtype == self.framework.dtype:
            return value
        return self._own.array(value + self._own.epsilon * abs(self.framework.constant(value)))
