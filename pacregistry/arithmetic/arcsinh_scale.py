"""The arcsinh transform, an increasing map that takes a wide float of any size and sign to a plain float."""

import math

import numpy as np

from pacregistry.arithmetic import wide
from pacregistry.arithmetic.wide import Number
from pacregistry.hints import Floats, Reals

# Beyond these, arcsinh(a) is log(2a) and sinh(a) is exp(a)/2 to every digit, and floats still hold both.
_LARGE, _LARGE_LOG = 1e100, 600


def to_arcsinh(a: Number) -> Floats:
    floats = wide.narrow(a)
    if not isinstance(a, wide.Wide):
        return np.asarray(np.arcsinh(floats))
    asymptotic = np.sign(floats) * (wide.log(wide.absolute(a)) + math.log(2))
    return np.where(np.abs(floats) < _LARGE, np.arcsinh(floats), asymptotic)


def from_arcsinh(a: Reals) -> Number:
    """The inverse of `to_arcsinh`."""
    small = np.abs(a) < _LARGE_LOG
    if np.all(small):
        return np.sinh(a)
    return wide.where(small, np.sinh(a * small), wide.multiply(wide.exp(np.abs(a)), np.copysign(0.5, a)))
