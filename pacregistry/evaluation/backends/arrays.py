"""The back ends for numpy arrays, and for torch and JAX arrays."""

import operator

import numpy as np
import sympy

from pacregistry.arithmetic import wide
from pacregistry.arithmetic.autodiff import Framework, Tensor
from pacregistry.arithmetic.wide import Number
from pacregistry.atoms.base import Operation
from pacregistry.hints import Mask


class Arrays:
    """numpy arrays, which switch to an unlimited exponent where they would overflow.

    Outside a function's domain the result is NaN, which callers turn into an error.
    """

    key = "arrays"

    def __init__(self) -> None:
        self.add, self.subtract = wide.add, wide.subtract
        self.multiply, self.divide = wide.multiply, wide.divide
        self.less, self.where = wide.less, wide.where
        self.both, self.either = np.logical_and, np.logical_or

    def number(self, value: sympy.Basic) -> Number:
        return bool(value) if value.is_Boolean else wide.from_sympy(value)

    def at_most(self, a: Number, b: Number) -> Mask:
        return ~wide.less(b, a)

    def apply(self, operation: Operation, *operands: Number) -> Number:
        return operation.on_arrays(*operands)


ARRAYS = Arrays()


class Tensors:
    """torch or JAX arrays. Constants stay Python floats, to take the other operand's device and dtype."""

    key = "tensors"
    add, subtract, multiply, divide = operator.add, operator.sub, operator.mul, operator.truediv
    less, at_most, both, either = operator.lt, operator.le, operator.and_, operator.or_

    def __init__(self, framework: Framework) -> None:
        self.framework = framework

    def number(self, value: sympy.Basic) -> Tensor:
        return bool(value) if value.is_Boolean else float(value)

    def where(self, condition: Tensor, a: Tensor, b: Tensor) -> Tensor:
        a, b = (self.framework.array(v) if isinstance(v, float) else v for v in (a, b))
        return self.framework.library.where(condition, a, b)

    def apply(self, operation: Operation, *operands: Tensor) -> Tensor:
        return operation.on_tensors(self.framework, *map(self.framework.array, operands))
