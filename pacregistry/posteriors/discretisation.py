"""A scipy.stats distribution of risks as finitely many atoms, rounded up or down."""

import math
from typing import Any, Literal, Protocol, TypeAlias

import numpy as np

from pacregistry.errors import PacRegistryError, ignoring
from pacregistry.hints import Floats
from pacregistry.posteriors.combinatorial_priors import PointMasses, counts

Side: TypeAlias = Literal["upper", "lower"]

# scipy's tails underflow a little below this.
_LEAST_MASS = 1e-300
# An unbounded law is cut where this much is left above, which is as far as its quantiles are accurate.
_MASS_CUT_OFF = 1e-12
# Quantiles below this one are spaced evenly in the logarithm, since the low risks decide a bound.
_LOW_TAIL = 0.01


class ScipyDistribution(Protocol):
    """A scipy.stats distribution with its parameters set, such as `beta(2, 5)` or `Binomial(n=1, p=0.9)`."""

    def support(self) -> tuple[float, float]: ...

    def logcdf(self, x: Floats, /) -> Floats: ...


def _has_point_mass(distribution: Any) -> bool:
    """For scipy's newer family, in which every law has both a density and a mass function.

    The density comes first, since the mass function of a truncated continuous law does not return.
    """
    if not hasattr(distribution, "logpmf"):
        return False
    middle = distribution.median()
    return bool(distribution.pdf(middle) == math.inf and distribution.logpmf(middle) > -math.inf)


class _Law:
    """One spelling for scipy's two families of distributions, which name the same methods differently."""

    def __init__(self, distribution: Any) -> None:
        from scipy.stats import rv_discrete

        self.distribution = distribution
        try:
            self.low, self.high = map(float, distribution.support())
            self.quantile = getattr(distribution, "ppf", None) or distribution.icdf
            self.log_above = getattr(distribution, "logsf", None) or distribution.logccdf
        except (AttributeError, TypeError):
            raise PacRegistryError(
                "distribution must be a scipy.stats distribution with its parameters set."
            ) from None
        if math.isnan(self.low):
            raise PacRegistryError("The distribution's support is NaN: scipy does not allow its parameters.")
        self.family = getattr(distribution, "dist", distribution)
        self.discrete = isinstance(self.family, rv_discrete) or _has_point_mass(distribution)

    @property
    def top(self) -> float:
        """The largest risk that gets an atom."""
        return self.high if math.isfinite(self.high) else float(self.quantile(1 - _MASS_CUT_OFF))

    def points(self) -> PointMasses:
        """Each value of a discrete law up to `top`. A cdf is no guide to these, for some interpolate."""
        if hasattr(self.family, "xk"):
            return PointMasses(self.family.xk + (self.low - self.family.xk[0]), np.log(self.family.pk))
        steps = counts(round(self.top - self.low))
        unshifted = self.distribution
        if self.family is not self.distribution:
            # scipy takes `loc` off in floats, and gives no mass to a result that is not quite whole.
            shapes = {name: value for name, value in unshifted.kwds.items() if name != "loc"}
            unshifted = self.family(*unshifted.args[: self.family.numargs], **shapes)
        return PointMasses(self.low + steps.astype(float), unshifted.logpmf(unshifted.support()[0] + steps))


@np.errstate(all="ignore")
def discretised(
    distribution: ScipyDistribution, side: Side, atoms: int
) -> tuple[PointMasses, PointMasses, float]:
    """About `atoms` cells with their mass at the end that `side` names, and with it at the other end.

    The last value is the log mass of an unbounded top cell, which has no upper end, or -inf. Rounded up, the
    cells are those that `side` shows, in the same order, so that one posterior's weights serve for both.
    """
    if side not in ("upper", "lower"):
        raise PacRegistryError(f"side = {side!r} must be 'upper' or 'lower'.")
    law = _Law(distribution)
    if not law.low >= 0 or (side == "upper" and math.isinf(law.high)):
        raise PacRegistryError(
            f"The distribution's support is [{law.low:g}, {law.high:g}]. Risks cannot be negative, and "
            "rounding them up needs a largest one. Truncate it."
        )
    upper, lower = (
        (_grouped_points if law.discrete else _cells)(law, end, atoms) for end in ("upper", "lower")
    )
    log_top = -math.inf
    if math.isinf(law.high):
        log_top = float(law.log_above(law.top))
        upper = PointMasses(np.append(upper.risks, law.top), np.append(upper.log_masses, -np.inf))
        lower = PointMasses(np.append(lower.risks, law.top), np.append(lower.log_masses, log_top))
    if side == "upper":
        return _with_mass(upper, upper), _with_mass(lower, lower), log_top
    return _with_mass(lower, lower), _with_mass(upper, lower), log_top


def _with_mass(cells: PointMasses, measure: PointMasses) -> PointMasses:
    """Those of the cells to which `measure` gives mass."""
    kept = measure.log_masses > -np.inf
    return PointMasses(cells.risks[kept], cells.log_masses[kept])


def _edges(law: _Law, atoms: int) -> Floats:
    """Half are evenly spaced. The rest are quantiles, a quarter of them in the low tail."""
    low_tail = np.geomspace(_LEAST_MASS, _LOW_TAIL, atoms // 8 + 1)
    levels = np.append(low_tail, np.linspace(0, 1, 3 * atoms // 8 + 2)[1:-1])
    # scipy warns where a far quantile is inexact. Any edge will do, since the masses come from the cdf.
    with ignoring(RuntimeWarning, "scipy"):
        inner = np.asarray(law.quantile(levels), dtype=float)
    inner = inner[(inner > law.low) & (inner < law.top)]
    return np.unique(np.append(np.linspace(law.low, law.top, atoms // 2 + 1), inner))


def _grouped_points(law: _Law, side: Side, atoms: int) -> PointMasses:
    risks, logs = law.points()
    if np.isnan(logs).any():
        raise PacRegistryError("The distribution's logpmf is NaN somewhere on its support.")
    if risks.size <= atoms:
        return PointMasses(risks, logs)
    firsts = np.unique(np.searchsorted(risks, _edges(law, atoms)[:-1]))
    lasts = np.append(firsts[1:], risks.size) - 1
    return PointMasses(risks[lasts if side == "upper" else firsts], np.logaddexp.reduceat(logs, firsts))


def _cells(law: _Law, side: Side, atoms: int) -> PointMasses:
    edges = _edges(law, atoms)
    below = np.maximum.accumulate(law.distribution.logcdf(edges))
    above = np.minimum.accumulate(law.log_above(edges))
    if np.isnan(below).any() or np.isnan(above).any():
        raise PacRegistryError("The distribution's logcdf is NaN somewhere on its support.")
    if side == "lower":
        # Where scipy's tail underflows, assuming the most mass that could hide there keeps the limit valid.
        below[1:] = np.maximum(below[1:], math.log(_LEAST_MASS))
    from_below = below[1:] + np.log(-np.expm1(below[:-1] - below[1:]))
    from_above = above[:-1] + np.log(-np.expm1(above[1:] - above[:-1]))
    # A difference is accurate in whichever tail is the smaller.
    cells = np.where(below[1:] < math.log(0.5), from_below, from_above)
    return PointMasses(
        np.append(law.low, edges[1:] if side == "upper" else edges[:-1]),
        np.append(below[0], np.where(np.isnan(cells), -np.inf, cells)),
    )
