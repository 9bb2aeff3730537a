"""The problems of the first three families, with errors that cost more than 1."""

import math
from dataclasses import replace

import numpy as np

from pacregistry.arithmetic.batches import take
from pacregistry.validity.audit import independent_errors
from pacregistry.validity.audit.audited_bound import AuditedBound
from pacregistry.validity.audit.conditions import Conditions
from pacregistry.validity.audit.families import best_of_m, large_problems, spread_posteriors
from pacregistry.validity.audit.findings import Findings
from pacregistry.validity.audit.problems import Problems, joined

NAME = "larger losses"

# No finite formula holds for every unbounded loss. The second scale is for one with a huge constant.
_UNBOUNDED_SCALES = (1e3, 1e30)


def problems(min_n: int) -> Problems:
    # Every third problem of everyday size is enough to give a simple counterexample.
    everyday = take(best_of_m.problems(min_n), slice(None, None, 3))
    return joined([everyday, large_problems.problems(min_n), spread_posteriors.problems(min_n)])


def search(subject: AuditedBound) -> Findings:
    bound = subject.bound
    if bound.max_loss <= 1:
        return Findings(obstacle="the loss is at most 1")
    if bound.family.open_of_kind("given"):
        return Findings(obstacle="they are tried with the given parameters")
    rows = problems(bound.min_n)
    scales = _UNBOUNDED_SCALES if math.isinf(bound.max_loss) else (bound.max_loss,)
    rows = joined([replace(rows, scale=np.full_like(rows.n, scale)) for scale in scales])
    return independent_errors.search(NAME, subject, Conditions(bound, {}, bound.max_loss), rows)
