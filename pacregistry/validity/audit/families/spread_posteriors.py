"""Posteriors with weight w on the best of M predictors, and the rest on the prior.

They reach the divergences that a point posterior cannot: any finite one if D(0) is infinite, and the small
ones if d is bounded. M is vast, so that the prior's empirical risk is its true risk.
"""

import math

import numpy as np

from pacregistry.validity.audit import independent_errors
from pacregistry.validity.audit.audited_bound import AuditedBound
from pacregistry.validity.audit.findings import USUAL_DELTA, Findings
from pacregistry.validity.audit.problems import LARGEST_LOG_COUNT, Problems, grid

NAME = "spread posteriors"

_SIZES = (1, 10, 100, 1e3, 1e4, 1e5, 1e6, 1e9, 1e12)
# Near 1, log(1/delta) vanishes, and the least gain from the chosen predictor shows.
_DELTAS = (USUAL_DELTA, 0.999999)
_LOG_COUNTS = (100 * math.log(10), 10_000 * math.log(10), LARGEST_LOG_COUNT)
_SHARES = (0, 0.01, 0.3, 0.5)
_WEIGHTS = (1e-4, 0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99, 0.999999)


def problems(min_n: int) -> Problems:
    sizes = np.maximum(_SIZES, min_n)
    return grid(n=sizes, delta=_DELTAS, log_count=_LOG_COUNTS, share=_SHARES, weight=_WEIGHTS)


def search(subject: AuditedBound) -> Findings:
    return independent_errors.on_unit_losses(NAME, subject, problems(subject.bound.min_n))
