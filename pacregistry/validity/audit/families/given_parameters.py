"""Losses of several scales, with each given parameter at its value for that loss.

A missing or a spare square on a scale shows here. Where the user set a value, the loss is scaled to meet it.
"""

import math
from dataclasses import replace

import numpy as np

from pacregistry.hints import Floats
from pacregistry.validity.audit import independent_errors
from pacregistry.validity.audit.audited_bound import AuditedBound
from pacregistry.validity.audit.conditions import Conditions, bernoulli_losses
from pacregistry.validity.audit.families import larger_losses
from pacregistry.validity.audit.findings import Findings
from pacregistry.validity.audit.problems import Problems

NAME = "given parameters"

# A wrong power of the scale is too low at one end or the other. At 1, only a wrong constant is.
_SCALES = (1.0, 1000.0, 0.001, 10.0, 0.1)
_SMALLEST_SCALE, _LARGEST_SCALE = 1e-15, 1e15


def _largest_allowed(conditions: Conditions, rows: Problems) -> Floats:
    """For each problem, the largest scale of five digits at which the loss keeps to what the user set."""
    p, top = rows.highest_failing, min(conditions.largest, _LARGEST_SCALE)
    ends = np.full_like(p, math.log(_SMALLEST_SCALE)), np.full_like(p, math.log(top))
    scale = np.exp(independent_errors.boundary(lambda z: conditions.met(p, np.exp(z)), *ends))
    unit = 10 ** (np.floor(np.log10(scale)) - 4)
    # Bisection stops just short of a round limit, which is itself allowed.
    return np.asarray(np.minimum(np.floor(scale / unit * (1 + 1e-9)) * unit, top))


@np.errstate(all="ignore")
def search(subject: AuditedBound) -> Findings:
    bound = subject.bound
    if not bound.family.open_of_kind("given"):
        return Findings(obstacle="the bound has none")
    if (conditions := bernoulli_losses(bound)) is None:
        return Findings(obstacle="a given parameter has neither a bernoulli_value nor a unit_loss_value")
    rows = larger_losses.problems(bound.min_n)
    if conditions.own.keys() & bound.settings.keys():
        scale = _largest_allowed(conditions, rows)
    else:
        # The problems lie close together, so each needs only one of the scales.
        scale = np.minimum(np.random.default_rng(0).choice(_SCALES, rows.n.size), conditions.largest)
    return independent_errors.search(NAME, subject, conditions, replace(rows, scale=scale))
