"""The symbols that declarations are written in.

D is a function of the density ratio `t`. b is a function of the empirical risk `x`, the divergence `d`,
the sample size `n` and the failure probability `delta`. `derive` answers in the posterior weight `w`,
the risk level `r`, the prior mass `q` on that level, the target `G` and the temperature `T`.
"""

import sympy

from pacregistry.atoms.klinv import klinv

__all__ = ["G", "T", "d", "delta", "klinv", "n", "q", "r", "t", "w", "x"]

t, x, d, n, delta = sympy.symbols("t x d n delta")
w, r, q, G, T = sympy.symbols("w r q G T")
