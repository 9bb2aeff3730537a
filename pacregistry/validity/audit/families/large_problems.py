"""The best of up to 1e450000 predictors, on up to 1e15 examples.

A constant that is 0.5% too small shows only once 0.005 d exceeds the log n that valid bounds have in hand.
"""

import math

import numpy as np

from pacregistry.validity.audit import independent_errors
from pacregistry.validity.audit.audited_bound import AuditedBound
from pacregistry.validity.audit.findings import USUAL_DELTA, Findings
from pacregistry.validity.audit.problems import LARGEST_LOG_COUNT, Problems, grid, joined

NAME = "large problems"

_SHARES = (0, 1e-9, 1e-6, 1e-4, 1e-3, 0.01, 0.1, 0.3, 0.45, 0.5, 0.7, 0.9, 0.99)
_LOG_COUNTS = math.log(10) * np.array([0, 10, 100, 1_000, 10_000, 100_000])


def problems(min_n: int) -> Problems:
    sizes = np.maximum([30, 100, 300, *np.logspace(3, 15, 13)], min_n)
    # The least delta tests the constant in front of log(1/delta), as the largest M tests that of d.
    coarse = grid(n=sizes, delta=[USUAL_DELTA, 0.999, 1e-300], log_count=_LOG_COUNTS, share=_SHARES)

    # At the largest M, log n is negligible and only x and d/n matter, so that plane is covered finely.
    sizes = np.maximum(np.outer(np.logspace(5, 14, 10), [1, 3]).ravel(), min_n)
    small = np.outer(np.logspace(-10, -2, 9), [1, 2, 5]).ravel()
    shares = [0, *small, *np.linspace(0.1, 0.9, 33), *(1 - small[small > 1e-4])]
    fine = grid(n=sizes, delta=USUAL_DELTA, log_count=LARGEST_LOG_COUNT, share=shares)
    return joined([coarse, fine])


def search(subject: AuditedBound) -> Findings:
    return independent_errors.on_unit_losses(NAME, subject, problems(subject.bound.min_n))
