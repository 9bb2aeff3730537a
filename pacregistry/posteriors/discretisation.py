"""Discretising a scipy.stats distribution of risks.

The support is cut into cells. Moving each cell's mass to its upper end gives a stochastically larger risk,
and so valid certificates. Moving the mass to the lower end gives valid lower bounds on those certificates.
"""

import math
from typing import Any, Literal, Protocol, TypeAlias

import numpy as np

from pacregistry.errors import PacRegistryError, ignore_warnings
from pacregistry.hints import Floats
from pacregistry.posteriors.point_masses import PointMasses, integers_up_to

Side: TypeAlias = Literal["upper", "lower"]

# scipy's tail probabilities underflow a little below this.
_MIN_MASS = 1e-300
# An unbounded distribution is cut where this much mass is left above. Further quantiles are inaccurate.
_MASS_CUT_OFF = 1e-12
# Quantiles below this one are spaced evenly in the logarithm, since the low risks determine a bound.
_LOW_TAIL = 0.01


class ScipyDistribution(Protocol):
    """A scipy.stats distribution with its parameters set, such as `beta(2, 5)` or `Binomial(n=1, p=0.9)`."""

    def support(self) -> tuple[float, float]: ...

    def logcdf(self, x: Floats, /) -> Floats: ...


def _has_point_mass(distribution: Any) -> bool:
    """For scipy's newer interface, in which every distribution has both a density and a mass function.

    The density is tested first, since the mass function of a truncated continuous distribution never returns.
    """
    if not hasattr(distribution, "logpmf"):
        return False
    median = distribution.median()
    return bool(distribution.pdf(median) == math.inf and distribution.logpmf(median) > -math.inf)


class _ScipyAdapter:
    """A common interface to scipy's two kinds of distributions, which name the same methods differently."""

    def __init__(self, distribution: Any) -> None:
        from scipy.stats import rv_discrete

        self.distribution = distribution
        try:
            self.low, self.high = map(float, distribution.support())
            self.quantile = getattr(distribution, "ppf", None) or distribution.icdf
            self.log_survival = getattr(distribution, "logsf", None) or distribution.logccdf
        except (AttributeError, TypeError):
            raise PacRegistryError(
                "distribution must be a scipy.stats distribution with its parameters set."
            ) from None
        if math.isnan(self.low):
            raise PacRegistryError("The distribution's support is NaN: scipy does not allow its parameters.")
        self.family = getattr(distribution, "dist", distribution)
        self.is_discrete = isinstance(self.family, rv_discrete) or _has_point_mass(distribution)

    @property
    def cutoff(self) -> float:
        """The upper end of the last bounded cell."""
        return self.high if math.isfinite(self.high) else float(self.quantile(1 - _MASS_CUT_OFF))

    def point_masses(self) -> PointMasses:
        """The values of a discrete distribution up to `cutoff`. The cdf is not used: some interpolate."""
        if hasattr(self.family, "xk"):
            return PointMasses(self.family.xk + (self.low - self.family.xk[0]), np.log(self.family.pk))
        steps = integers_up_to(round(self.cutoff - self.low))
        unshifted = self.distribution
        if self.family is not self.distribution:
            # scipy subtracts `loc` in floats, and gives no mass to a result that is not exactly an integer.
            shapes = {name: value for name, value in unshifted.kwds.items() if name != "loc"}
            unshifted = self.family(*unshifted.args[: self.family.numargs], **shapes)
        return PointMasses(self.low + steps.astype(float), unshifted.logpmf(unshifted.support()[0] + steps))


@np.errstate(all="ignore")
def discretise(
    distribution: ScipyDistribution, side: Side, size: int
) -> tuple[PointMasses, PointMasses, float]:
    """About `size` cells, rounded to `side` and to the opposite side, and the log mass above the cutoff.

    That mass is 0 for a bounded distribution. Otherwise it cannot be rounded up, and the upper rounding omits
    it. The upper rounding lists the same cells as the first result, so a posterior's weights apply to both.
    """
    if side not in ("upper", "lower"):
        raise PacRegistryError(f"side = {side!r} must be 'upper' or 'lower'.")
    law = _ScipyAdapter(distribution)
    if not law.low >= 0 or (side == "upper" and math.isinf(law.high)):
        raise PacRegistryError(
            f"The distribution's support is [{law.low:g}, {law.high:g}]. Risks cannot be negative, and "
            "rounding them up needs a finite maximum. Truncate the distribution."
        )
    lower, upper = (_round_discrete if law.is_discrete else _round_continuous)(law, size)
    log_above = -math.inf
    if math.isinf(law.high):
        log_above = float(law.log_survival(law.cutoff))
        upper = PointMasses(np.append(upper.risks, law.cutoff), np.append(upper.log_masses, -np.inf))
        lower = PointMasses(np.append(lower.risks, law.cutoff), np.append(lower.log_masses, log_above))
    if side == "upper":
        return _on_support_of(upper, upper), _on_support_of(lower, lower), log_above
    return _on_support_of(lower, lower), _on_support_of(upper, lower), log_above


def _on_support_of(cells: PointMasses, reference: PointMasses) -> PointMasses:
    has_mass = reference.log_masses > -np.inf
    return PointMasses(cells.risks[has_mass], cells.log_masses[has_mass])


def _cell_edges(law: _ScipyAdapter, size: int) -> Floats:
    """Half of the edges are evenly spaced. The rest are quantiles, a quarter of them in the low tail."""
    low_tail = np.geomspace(_MIN_MASS, _LOW_TAIL, size // 8 + 1)
    levels = np.append(low_tail, np.linspace(0, 1, 3 * size // 8 + 2)[1:-1])
    # scipy warns where an extreme quantile is inexact. That is harmless, since the masses come from the cdf.
    with ignore_warnings(RuntimeWarning, "scipy"):
        inner = np.asarray(law.quantile(levels), dtype=float)
    inner = inner[(inner > law.low) & (inner < law.cutoff)]
    return np.unique(np.append(np.linspace(law.low, law.cutoff, size // 2 + 1), inner))


def _round_discrete(law: _ScipyAdapter, size: int) -> tuple[PointMasses, PointMasses]:
    """The distribution rounded down, and rounded up."""
    risks, logs = exact = law.point_masses()
    if np.isnan(logs).any():
        raise PacRegistryError("The distribution's logpmf is NaN somewhere on its support.")
    if risks.size <= size:
        return exact, exact
    firsts = np.unique(np.searchsorted(risks, _cell_edges(law, size)[:-1]))
    lasts, log_masses = np.append(firsts[1:], risks.size) - 1, np.logaddexp.reduceat(logs, firsts)
    return PointMasses(risks[firsts], log_masses), PointMasses(risks[lasts], log_masses)


def _round_continuous(law: _ScipyAdapter, size: int) -> tuple[PointMasses, PointMasses]:
    """The distribution rounded down, and rounded up."""
    edges = _cell_edges(law, size)
    log_cdf = np.maximum.accumulate(law.distribution.logcdf(edges))
    log_survival = np.minimum.accumulate(law.log_survival(edges))
    if np.isnan(log_cdf).any() or np.isnan(log_survival).any():
        raise PacRegistryError("The distribution's logcdf is NaN somewhere on its support.")

    def cells(ends: Floats, below: Floats) -> PointMasses:
        from_below = below[1:] + np.log(-np.expm1(below[:-1] - below[1:]))
        from_above = log_survival[:-1] + np.log(-np.expm1(np.diff(log_survival)))
        # A difference of probabilities is accurate in the smaller of the two tails.
        logs = np.where(below[1:] < math.log(0.5), from_below, from_above)
        return PointMasses(
            np.append(law.low, ends), np.append(below[0], np.where(np.isnan(logs), -np.inf, logs))
        )

    # Where scipy's cdf underflows, lower bounds stay valid if the largest possible mass is assumed.
    largest_cdf = np.append(log_cdf[0], np.maximum(log_cdf[1:], math.log(_MIN_MASS)))
    return cells(edges[:-1], largest_cdf), cells(edges[1:], log_cdf)
