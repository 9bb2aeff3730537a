"""The best of M predictors, on problems of everyday size. Its counterexamples are the easiest to read."""

import numpy as np

from pacregistry.validity.audit import independent_errors
from pacregistry.validity.audit.audited_bound import AuditedBound
from pacregistry.validity.audit.findings import USUAL_DELTA, Findings
from pacregistry.validity.audit.problems import Problems, grid

NAME = "best of M"

_SIZES = (1, 2, 3, 5, 10, 20, 50, 100, 300, 1_000, 10_000, 100_000)
# Near 1, log(1/delta) vanishes and hides nothing. Near 0, it outweighs every other term.
_DELTAS = (USUAL_DELTA, 0.5, 0.9, 0.999, 1e-4, 1e-12)
_PREDICTORS = (1, 2, 5, 20, 100, 1e4, 1e8, 1e20, 1e100)
_SHARES = (0, 1e-4, 1e-3, 0.01, 0.03, 0.1, 0.2, 0.3, 0.4, 0.45, 0.5, 0.65, 0.8, 0.95, 1)


def problems(min_n: int) -> Problems:
    return grid(n=np.maximum(_SIZES, min_n), delta=_DELTAS, log_count=np.log(_PREDICTORS), share=_SHARES)


def search(subject: AuditedBound) -> Findings:
    return independent_errors.on_unit_losses(NAME, subject, problems(subject.bound.min_n), zoom=False)
