"""`RiskPrior`: the distribution of the empirical risk under a prior, as finitely many point masses."""

import copy
import math
from typing import Literal, TypeAlias

import numpy as np

from pacregistry.arguments import inputs, masses
from pacregistry.arguments.call import Arguments
from pacregistry.arguments.frames import frame_of
from pacregistry.arguments.labels import Labels, axes_of
from pacregistry.arguments.quantities import Ends
from pacregistry.arguments.suspects import require_no_suspects
from pacregistry.certificates.loss_scaling import LossRange, LossScale, read_loss_range
from pacregistry.errors import PacRegistryError
from pacregistry.hints import Floats, Numbers, Reals
from pacregistry.pickling import public
from pacregistry.posteriors import discretisation
from pacregistry.posteriors.point_masses import integers_up_to, log_cumulative_mass
from pacregistry.statuses import PlainStrEnum


@public
class PriorOrigin(PlainStrEnum):
    """Where a risk prior came from: a list of predictors, a formula, or `measure_tail`."""

    LISTED = "listed"
    LAW = "law"
    MEASURED = "measured"


PriorOriginValue: TypeAlias = Literal[
    PriorOrigin.LISTED, PriorOrigin.LAW, PriorOrigin.MEASURED, "listed", "law", "measured"
]


def _allowed_risks(loss_range: LossRange | None) -> tuple[float, float, Ends]:
    return (*loss_range, "[]") if loss_range else (0, math.inf, "[)")


def mean_losses(matrix: Floats) -> Floats:
    """Each row's mean, clipped because rounding could carry a mean of equal losses out of their range."""
    return np.asarray(np.clip(matrix.mean(axis=1), matrix.min(), matrix.max()))


@public
class RiskPrior:
    """A prior on finitely many predictors, described by the empirical risk and the prior mass of each.

    The best value of any bound depends on the prior only through these. The predictors keep their order.

    Args:
        risks: The empirical risk of each predictor.
        weights: Their prior masses. The default is equal masses. A total above 1 is scaled down, and one
            below 1 needs `partial` or `normalize`.
        log_weights: The masses as natural logarithms, for masses too small for a float.
        loss_range: The minimum and maximum loss, if they differ from the bound's. Results on this prior are
            then in the units of that loss.
        partial: Whether the missing mass is on predictors that are not listed. Certificates then use only
            the listed ones, and `lower_limit` allows the others to have any risk.
        normalize: Whether the weights are relative, and are to be scaled to a total of 1.

    Attributes:
        risks: The empirical risk of each predictor.
        log_weights: The natural logarithm of each predictor's mass.
        n: The number of examples that the risks average over, if known. Results for another n are refused.
        loss_range: The range of the loss, if one was given.
        origin: Where the risks came from, which determines the `caveat` on results.
    """

    n: int | None = None
    loss_range: LossRange | None = None
    origin: PriorOriginValue = PriorOrigin.LISTED
    # The minimum and maximum individual loss. They may lie outside a range that contains all the means.
    _extremes: tuple[float, ...] = ()
    # The log of the mass on predictors that are not listed.
    _log_rest = -math.inf
    # For a discretised distribution: the side to which `risks` are rounded, and the opposite rounding.
    _side: discretisation.Side | None = None
    _opposite: "RiskPrior | None" = None

    def __init__(
        self,
        risks: Numbers,
        weights: Numbers | None = None,
        *,
        log_weights: Numbers | None = None,
        loss_range: LossRange | None = None,
        partial: bool = False,
        normalize: bool = False,
    ) -> None:
        given = Arguments(risks=risks, weights=weights, log_weights=log_weights)
        self.loss_range = read_loss_range(loss_range)
        self.risks: Floats = np.array(given.in_range("risks", *_allowed_risks(self.loss_range)), ndmin=1)
        if self.risks.ndim != 1:
            raise PacRegistryError(
                f"risks has shape {self.risks.shape}, and must be one list. For a matrix of losses, use "
                "RiskPrior.from_losses."
            )
        if not self.risks.size:
            raise PacRegistryError("risks is empty. A prior needs at least one predictor.")
        if weights is None and log_weights is None:
            self.log_weights: Floats = np.full(self.risks.size, -math.log(self.risks.size))
        else:
            logs = masses.log_weights("weights", given["weights"], given["log_weights"])
            self.log_weights, log_total = masses.normalise(logs)
            if log_listed := masses.log_listed_mass(log_total, partial, normalize):
                self.log_weights, self._log_rest = logs.copy(), masses.log_complement(log_listed)
        if self.log_weights.size != self.risks.size:
            raise PacRegistryError(f"There are {self.risks.size} risks and {self.log_weights.size} weights.")
        self.risks.flags.writeable = self.log_weights.flags.writeable = False

    @classmethod
    def from_losses(
        cls,
        losses: Numbers,
        weights: Numbers | None = None,
        *,
        log_weights: Numbers | None = None,
        loss_range: LossRange | None = None,
        partial: bool = False,
        normalize: bool = False,
    ) -> "RiskPrior":
        """The prior whose risks are the row means of a matrix of losses. The number of columns sets `n`.

        Args:
            losses: One row for each predictor, and one column for each example.
            weights: The predictors' prior masses. The default is equal masses.
            log_weights: The masses as natural logarithms.
            loss_range: The minimum and maximum loss, if they differ from the bound's.
            partial: Whether the missing mass is on predictors that are not listed.
            normalize: Whether the weights are relative, and are to be scaled to a total of 1.
        """
        matrix = inputs.in_range("losses", losses, *_allowed_risks(read_loss_range(loss_range)))
        if matrix.ndim != 2 or not matrix.size:
            raise PacRegistryError(f"losses has shape {matrix.shape}, and must be predictors by examples.")
        require_no_suspects("losses", frame_of(losses))
        # The rows of a DataFrame keep their labels, so that labelled weights are aligned with them.
        risks = Labels(axes_of(losses)[:1]).on(mean_losses(matrix))
        prior = cls(
            risks,
            weights,
            log_weights=log_weights,
            loss_range=loss_range,
            partial=partial,
            normalize=normalize,
        )
        prior.n, prior._extremes = matrix.shape[1], (float(matrix.min()), float(matrix.max()))
        return prior

    @classmethod
    def _from_formula(cls, risks: Floats, log_masses: Floats) -> "RiskPrior":
        prior = cls(risks, log_weights=log_masses, normalize=True)
        prior.origin = PriorOrigin.LAW
        return prior

    @classmethod
    def from_distribution(
        cls,
        distribution: discretisation.ScipyDistribution,
        *,
        side: discretisation.Side = "upper",
        atoms: int = 4096,
    ) -> "RiskPrior":
        """A discretisation of a scipy.stats distribution of risks.

        The risks are rounded to a grid: up for certificates, and down for `lower_limit`. Both stay valid.

        Args:
            distribution: A distribution with its parameters set, such as `beta(2, 5)`.
            side: Which rounding `risks` shows: "upper" or "lower". An unbounded distribution needs "lower".
            atoms: The approximate number of point masses. A discrete distribution with at most this many
                values is not rounded.
        """
        size = inputs.one_count("atoms", atoms, 2)
        shown, opposite, log_rest = discretisation.discretise(distribution, side, size)
        prior = cls._from_formula(*shown)
        prior._side, prior._opposite = side, cls._from_formula(*opposite)
        prior._opposite._log_rest = log_rest
        return prior

    @classmethod
    def random_clusters(cls, classes: int, clusters: int) -> "RiskPrior":
        """The prior that labels each cluster uniformly at random, if the classes consist of equal clusters.

        Args:
            classes: The number of classes.
            clusters: The number of clusters in each class.
        """
        total = inputs.one_count("classes", classes, 2) * inputs.one_count("clusters", clusters, 1)
        return cls.random_labelling(classes, total)

    @classmethod
    def random_labelling(cls, classes: int, n: int) -> "RiskPrior":
        """The prior that labels each example uniformly at random: errors are Binomial(n, 1 - 1/classes).

        Args:
            classes: The number of classes.
            n: The number of examples.
        """
        from scipy.special import gammaln

        classes, n = inputs.one_count("classes", classes, 2), inputs.one_count("n", n, 1)
        wrong = integers_up_to(n)
        log_binomial = gammaln(n + 1) - gammaln(wrong + 1) - gammaln(n - wrong + 1)
        log_masses = log_binomial + wrong * math.log(classes - 1) - n * math.log(classes)
        return cls._from_formula(wrong / n, log_masses)

    @classmethod
    def random_permutation(cls, classes: int) -> "RiskPrior":
        """The prior that separates equally large classes perfectly, but permutes their labels at random.

        Args:
            classes: The number of classes.
        """
        from scipy.special import gammaln

        classes = inputs.one_count("classes", classes, 2)
        # Exactly m labels move with probability (the sum over j <= m of (-1)^j / j!) / (classes - m)!.
        moved = integers_up_to(classes)
        with np.errstate(under="ignore"):
            deranged = np.cumsum((-1.0) ** moved * np.exp(-gammaln(moved + 1)))
        moved, deranged = moved[moved != 1], deranged[moved != 1]
        return cls._from_formula(moved / classes, np.log(deranged) - gammaln(classes - moved + 1))

    @property
    def estimated(self) -> bool:
        """Whether the masses come from `measure_tail`, so that results are estimates and not certificates."""
        return self.origin == PriorOrigin.MEASURED

    @property
    def caveat(self) -> str:
        """The scope of a verdict on this prior, in words. It is empty for a prior from a formula."""
        if self.origin == PriorOrigin.LAW:
            return ""
        if self.estimated:
            risks, log_masses = self.merged()
            return (
                f"This is an estimate, from a tail measured down to risk {risks[0]:.4g} and log10 mass "
                f"{log_masses[0] / math.log(10):z.1f}. Nothing is known about lower risks, and the true "
                "mass may be larger or smaller than the estimate."
            )
        if self._log_rest > -math.inf:
            return (
                f"The certificate uses only these {len(self)} predictors. The rest of the prior's mass may "
                "lie at any risk."
            )
        if len(self) == 1:
            return "The verdict covers this one predictor alone, and not a prior that it was drawn from."
        return (
            f"The verdict covers these {len(self)} predictors alone. If they are draws from another prior, "
            f"they say nothing about that prior's masses below 1/{len(self)}."
        )

    def require_n(self, n: float) -> None:
        """Raise an error if the risks are known to be means over another number of examples.

        Args:
            n: The number of examples that a result is asked for.
        """
        if self.n is not None and inputs.one_count("n", n, 1) != self.n:
            raise PacRegistryError(
                f"n = {inputs.one_count('n', n, 1)}, but these risks are means over {self.n} examples. Pass "
                f"n={self.n}. A matrix of losses has one row for each predictor and one column for each "
                "example."
            )

    @property
    def weights(self) -> Floats:
        """The prior masses as floats. Those too small for a float are 0."""
        with np.errstate(under="ignore"):
            return np.exp(self.log_weights)

    def merged(self) -> tuple[Floats, Floats]:
        """The distinct risks that have mass, in increasing order, and their log masses."""
        has_mass = self.log_weights > -np.inf
        risks, logs = self.risks[has_mass], self.log_weights[has_mass]
        if logs.min() == logs.max():
            risks, counts = np.unique(risks, return_counts=True)
            is_complete = self._log_rest == -math.inf
            return risks, np.log(counts / logs.size) if is_complete else np.log(counts) + logs[0]
        order = np.argsort(risks)
        risks, logs = risks[order], logs[order]
        starts = np.flatnonzero(np.diff(risks, prepend=-np.inf))
        with np.errstate(under="ignore"):
            return risks[starts], np.logaddexp.reduceat(logs, starts)

    def log_mass_below(self, r: Numbers, *, inclusive: bool = False) -> Reals:
        """The natural log of the mass on risks below `r`.

        Args:
            r: A risk, or an array of them.
            inclusive: Count the mass at `r` too.
        """
        risks, logs = self.merged()
        given = Arguments(r=r)
        levels = given.in_range("r", _allowed_risks(self.loss_range)[0], math.inf)
        index = np.searchsorted(risks, levels, "right" if inclusive else "left")
        return given.result(log_cumulative_mass(np.append(logs, self._log_rest))[index])

    def _in_bound_units(self, scale: LossScale) -> "RiskPrior":
        """This prior with its risks rescaled to a bound's range of losses, and rounded up."""
        for name, loss in zip(("the smallest loss", "the largest loss"), self._extremes, strict=False):
            scale.checked(name, loss)
        mapped = copy.copy(self)
        mapped._extremes = ()
        mapped.risks, mapped.loss_range = scale.scale_risk(scale.checked("risks", self.risks)), None
        if self._opposite is not None:
            mapped._opposite = self._opposite._in_bound_units(scale)
        return mapped

    def _rounded_to(self, side: discretisation.Side) -> "RiskPrior":
        """The prior with its risks rounded to this side. Only a discretised distribution is rounded."""
        return self if self._opposite is None or side == self._side else self._opposite

    def _most_favourable(self) -> tuple[Floats, Floats]:
        """`merged`, with every uncertain risk at its lowest possible value, as needed for lower bounds.

        Mass that is not listed moves to risk 0. So does the mass on the lowest risk of a measured tail, since
        the measurement did not explore below that risk.
        """
        prior = self._rounded_to("lower")
        risks, logs = prior.merged()
        if self.estimated:
            return np.append(0.0, risks[1:]), logs
        if prior._log_rest == -math.inf:
            return risks, logs
        if risks[0] == 0:
            return risks, np.append(np.logaddexp(logs[0], prior._log_rest), logs[1:])
        return np.append(0.0, risks), np.append(prior._log_rest, logs)

    def __len__(self) -> int:
        return int(self.risks.size)

    def __repr__(self) -> str:
        noun = "point mass" if len(self) == 1 else "point masses"
        count = f"{len(self)} estimated {noun}" if self.estimated else f"{len(self)} {noun}"
        return f"RiskPrior({count}, risks from {self.risks.min():g} to {self.risks.max():g})"
