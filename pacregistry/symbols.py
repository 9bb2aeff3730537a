"""The sympy symbols in which bounds are declared, and in which `derive` gives its results.

D is a function of the density ratio `t`. b is a function of the empirical risk `x` and the divergence `d`.
Both may use the sample size `n`, the failure probability `delta`, and the kl inverse `klinv`.

`derive` considers a two-point prior with mass `q` on the risk `r`, and the rest on risk 0. `w` is the
posterior's weight on `r`, `G` is the target for the bound, and `T` is a temperature.
"""

import sympy

from pacregistry.atoms.klinv import klinv

__all__ = ["G", "T", "d", "delta", "klinv", "n", "q", "r", "t", "w", "x"]

t, x, d, n, delta = sympy.symbols("t x d n delta")
w, r, q, G, T = sympy.symbols("w r q G T")
