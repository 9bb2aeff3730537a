"""The arithmetic that runs programs on numpy arrays, with no overflow."""

from typing import Any

import numpy as np

from pacregistry.declaration.functions import TrustedFunction
from pacregistry.errors import PacRegistryError
from pacregistry.numerics import kl, wide
from pacregistry.numerics.wide import Number, narrow


class Arrays:
    """Outside a function's domain the result is NaN, which callers turn into an error."""

    key = "arrays"
    both, either = np.logical_and, np.logical_or

    def __getattr__(self, name: str) -> Any:
        setattr(self, name, function := getattr(wide, name))
        return function

    def at_most(self, a: Number, b: Number) -> Any:
        return ~wide.less(b, a)

    def minus_one(self, value: Number, logarithm: Number) -> Number:
        near = np.abs(narrow(logarithm)) < 0.5
        if not near.any():
            return wide.subtract(value, 1.0)
        return wide.where(near, wide.expm1(wide.where(near, logarithm, 0.0)), wide.subtract(value, 1.0))

    def loggamma(self, a: Number) -> Number:
        from scipy.special import gammaln

        a = narrow(a)
        return np.where(a > 0, gammaln(a), np.nan)

    def klinv(self, x: Number, c: Number) -> Number:
        return kl.upper(narrow(x), narrow(c))

    def trusted(self, function: TrustedFunction, a: Number) -> Number:
        a = np.asarray(narrow(a), dtype=float)
        inside = (a >= function.domain[0]) & (a <= function.domain[1])
        result = np.full(a.shape, np.nan)
        result[inside] = function.evaluate(a[inside])
        wrong = inside & np.isfinite(a) & ~((result >= function.range[0]) & (result <= function.range[1]))
        if wrong.any():
            raise PacRegistryError(
                f"{function.name}({a[wrong][0]}) = {result[wrong][0]}, but it is declared that {function}."
            )
        return result

    def forward_kl(self, x: Number, p: Number) -> Number:
        x, p = narrow(x), narrow(p)
        return np.where((x <= p) & (p < 1), kl.kl(x, p), np.nan)

    def if_positive(self, a: Number) -> Number:
        return wide.where(wide.less(a, 0.0), np.nan, a)


ARRAYS = Arrays()
