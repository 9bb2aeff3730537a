"""How tables name the lower envelope, measure a bound's distance from it, and say what it is."""

from collections.abc import Mapping

import numpy as np

from pacregistry import margins
from pacregistry.bounds.bound import Bound
from pacregistry.hints import Floats
from pacregistry.prior_mass.envelope import why_not_covered
from pacregistry.reports.tables import rounding
from pacregistry.reports.wording import group_names

ENVELOPE = "lower envelope"
"""No bound can have this name, since it holds a space."""
NOT_A_BOUND = "not a bound"
ENVELOPE_LABEL = f"{ENVELOPE} ({NOT_A_BOUND})"
ENVELOPE_FOOTNOTE = " The lower envelope is not a bound: no valid KL bound is below it."

_DEFINITION = (
    "Lower envelope: every KL bound that meets A1 and A2 and holds for all 0-1 losses is at least this. "
    "It is derived here, need not be attained, and is never a certificate. A bound's distance from it is the "
    "most that a better bound could gain."
)


def distances(bound: Bound, values: Floats, envelope: Floats) -> list[float | None]:
    """How far each value is above the envelope, or None if the envelope does not cover the bound."""
    if why_not_covered(bound):
        return [None] * values.size
    with np.errstate(invalid="ignore"):
        # Both are rounded, so a smaller difference has no sign.
        is_equal = np.isclose(values, envelope, rtol=2 * margins.ACCURACY, atol=0)
        return list(np.where(is_equal, 0.0, values - envelope).tolist())


def distance_text(distance: float | None) -> str:
    """Rounded up, since it is the most that another bound could gain."""
    return "" if distance is None else rounding.significant(distance, rounding.UP, digits=4)


def envelope_notes(gaps: Mapping[Bound, list[float | None]]) -> list[str]:
    """What the envelope is, which bounds it does not cover, and which are below it by their `distances`."""
    reasons = group_names({bound.spec: why_not_covered(bound) for bound in gaps})
    outside = "; ".join(f"{names} ({reason})" for reason, names in reasons.items() if reason)
    below = [bound.spec for bound, values in gaps.items() if any((gap or 0) < 0 for gap in values)]
    return [
        _DEFINITION,
        *([f"The envelope does not cover: {outside}."] if outside else []),
        *(
            f"{name} is below the envelope, so it is not a valid bound that meets A1 and A2."
            for name in below
        ),
    ]
