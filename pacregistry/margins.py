"""Every safety margin, and the error that it covers. All are relative.

A result is moved to its safe side by its margin. Each margin is well above the error beneath it, and well
inside ACCURACY, which the manual promises.
"""

import numpy as np

from pacregistry.hints import Reals

ACCURACY = 1e-9
"""The error that the manual allows a certificate, B_min or a log mass."""

FEW_ROUNDINGS = 1e-15
"""A short formula without cancellation. One float operation errs by 1.1e-16, so this covers nine."""

KL_INVERSE = 4 * FEW_ROUNDINGS
"""Halley's method lands within 4e-16 of the kl inverse. This is ten times that."""

TRUSTED_FUNCTION = 1e-13
"""The accuracy that a plugin promises for a function of its own."""

CERTIFICATE = 100 * FEW_ROUNDINGS
"""The rounding of d, of the share of delta and of b, or of a special function from scipy."""

PLAN = 3 * CERTIFICATE
"""More than a certificate's margin and error together, so that a plan's certificate reaches the target."""

TARGET = 30 * FEW_ROUNDINGS
"""Where B_min is flat, b's rounding moves a mass by more than any margin on it. The target moves instead."""

SEARCH_TOLERANCE = 2e-13
"""Where a search stops: a little above the noise of the formulas that it compares."""

SEARCH = 100 * SEARCH_TOLERANCE
"""B_min and log masses. Their searches nest, in the posterior and in each parameter, and the errors add."""

LONG_SUM = 2e-12
"""A sum over millions of atoms or examples, whose terms come from logarithms as large as 1e6."""

CANCELLATION = ACCURACY / 10
"""A formula whose float value is further than this from its exact value has lost too much to be used."""


def power_of_delta(delta: Reals) -> Reals:
    """What a power of a tiny delta adds: its exponent is off by up to 4e-16, which log(delta) magnifies."""
    return -4e-16 * np.log(delta)
