"""Type aliases for the numbers and arrays that the library takes and returns."""

from collections.abc import Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.int64]
Mask: TypeAlias = NDArray[np.bool_]

Reals: TypeAlias = float | Floats
"""A float where every input was one number, and an array otherwise."""


class HasArray(Protocol):
    """A numpy, pandas, torch or JAX array."""

    def __array__(self) -> NDArray[Any]: ...


Numbers: TypeAlias = float | HasArray | Sequence[float | HasArray] | Sequence[Sequence[float]]
"""What a user may pass for numbers. Unlike numpy's ArrayLike, it leaves out strings."""
