"""Every safety margin, with the numerical error that it covers. All of them are relative errors.

A computed result is moved by its margin in the conservative direction: a certificate up, and B_min down. Each
margin is well above the error that it covers, and well below ACCURACY, which the manual promises.
"""

import numpy as np

from pacregistry.hints import Reals

ACCURACY = 1e-9
"""The largest error that the manual allows in a certificate, in B_min or in a log mass."""

ROUNDING = 1e-15
"""Covers a short formula without cancellation: nine float operations, each with an error of 1.1e-16."""

KL_INVERSE = 4 * ROUNDING
"""Covers the kl inverse. This is ten times the error of Halley's method, which is at most 4e-16."""

TRUSTED_FUNCTION = 1e-13
"""The accuracy that a plugin promises for a `TrustedFunction`."""

CERTIFICATE = 100 * ROUNDING
"""Covers the rounding in d, in the split of delta and in b, or the error of a special function in scipy."""

PLAN = 3 * CERTIFICATE
"""Exceeds a certificate's margin plus its error, so that the certificate for a plan reaches the target."""

TARGET = 30 * ROUNDING
"""Covers the rounding of b when solving for a prior mass, and is applied to the target.

Where B_min is nearly constant in the mass, that rounding would move the mass by more than any margin on it.
"""

SEARCH_TOLERANCE = 2e-13
"""The stopping tolerance of a search, a little above the rounding error of the values that it compares."""

SEARCH = 100 * SEARCH_TOLERANCE
"""Covers B_min and log masses. Searches over the posterior and each parameter nest, and their errors add."""

SUMMATION = 2e-12
"""Covers a sum over millions of predictors or examples, with terms from logarithms as large as 1e6."""

CANCELLATION_TOLERANCE = ACCURACY / 10
"""The largest error tolerated in the float value of a formula. Beyond it, cancellation has lost too much."""


def delta_power_margin(delta: Reals) -> Reals:
    """The extra margin for a power of delta, whose exponent's error of 4e-16 is magnified by log(1/delta)."""
    return -4e-16 * np.log(delta)
