"""The hashes that stand for a model or a matrix in a record."""

import hashlib
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Hashes: TypeAlias = dict[str, dict[str, object]]


def hashes(**arrays: NDArray[Any] | None) -> Hashes:
    """The shape, the type and the SHA-256 of each array that is given, over its bytes in row-major order."""
    return {
        name: {
            "shape": list(array.shape),
            "dtype": array.dtype.str,
            "sha256": hashlib.sha256(np.ascontiguousarray(array).data).hexdigest(),
        }
        for name, array in arrays.items()
        if array is not None
    }
