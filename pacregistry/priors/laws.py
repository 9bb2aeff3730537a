"""Risks and log masses of the risk priors that come from a formula."""

import math
from typing import Any

import numpy as np

from pacregistry.errors import PacRegistryError

_MOST_ATOMS = 50_000_000


def _counts(size: int) -> Any:
    if size > _MOST_ATOMS:
        raise PacRegistryError(f"This prior would have {size} atoms; the limit is {_MOST_ATOMS}.")
    return np.arange(size + 1)


def labelling(classes: int, items: int) -> tuple[Any, Any]:
    """The number of wrong labels is Binomial(items, 1 - 1/classes)."""
    from scipy.special import gammaln

    wrong = _counts(items)
    ways = gammaln(items + 1) - gammaln(wrong + 1) - gammaln(items - wrong + 1)
    return wrong / items, ways + wrong * math.log(classes - 1) - items * math.log(classes)


def permutation(classes: int) -> tuple[Any, Any]:
    """Exactly m classes move with probability (the sum over j <= m of (-1)^j / j!) / (classes - m)!."""
    from scipy.special import gammaln

    moved = _counts(classes)
    with np.errstate(under="ignore"):
        deranged = np.cumsum((-1.0) ** moved * np.exp(-gammaln(moved + 1)))
    possible = moved != 1
    return moved[possible] / classes, np.log(deranged[possible]) - gammaln(classes - moved[possible] + 1)


@np.errstate(all="ignore")
def discretised(distribution: Any, side: str, atoms: int) -> tuple[Any, Any]:
    """Each cell's mass, at its upper or lower end. Half the edges are even, half are quantiles."""
    if side not in ("upper", "lower"):
        raise PacRegistryError(f"side = {side!r} must be 'upper' or 'lower'.")
    try:
        low, high = map(float, distribution.support())
        quantile = getattr(distribution, "ppf", None) or distribution.icdf
        log_tail = getattr(distribution, "logsf", None) or distribution.logccdf
    except (AttributeError, TypeError):
        raise PacRegistryError(
            "distribution must be a scipy.stats distribution with its parameters set."
        ) from None
    if not low >= 0 or (side == "upper" and math.isinf(high)):
        raise PacRegistryError(
            f"The distribution's support is [{low:g}, {high:g}]. Risks cannot be negative, and rounding them "
            "up needs a largest one. Truncate it."
        )
    levels = np.append(
        np.geomspace(1e-300, 0.01, atoms // 8 + 1), np.linspace(0, 1, 3 * atoms // 8 + 2)[1:-1]
    )
    inner = np.asarray(quantile(levels), dtype=float)
    top = high if math.isfinite(high) else float(quantile(1 - 1e-12))
    edges = np.unique(np.append(np.linspace(low, top, atoms // 2 + 1), inner[(inner > low) & (inner < top)]))
    below, above = np.maximum.accumulate(distribution.logcdf(edges)), np.minimum.accumulate(log_tail(edges))
    if side == "lower":
        # Where scipy's tail underflows, assuming the most mass that could hide there keeps the limit valid.
        below[1:] = np.maximum(below[1:], math.log(1e-300))
    from_below = below[1:] + np.log(-np.expm1(below[:-1] - below[1:]))
    from_above = above[:-1] + np.log(-np.expm1(above[1:] - above[:-1]))
    cells = np.where(below[1:] < -0.7, from_below, from_above)
    if np.isnan(below).any() or np.isnan(above).any():
        raise PacRegistryError("The distribution's logcdf is NaN somewhere on its support.")
    cells = np.where(np.isnan(cells), -np.inf, cells)
    risks = np.concatenate([[low], edges[1:] if side == "upper" else edges[:-1], [top]])
    logs = np.concatenate([below[:1], cells, above[-1:]])
    return risks[logs > -np.inf], logs[logs > -np.inf]
