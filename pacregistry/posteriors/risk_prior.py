"""A finite risk prior: the law of the empirical risk under the prior."""

import copy
import math
from typing import Literal, TypeAlias

import numpy as np

from pacregistry.arguments import inputs, masses
from pacregistry.arguments.call import Arguments
from pacregistry.arguments.foreign_rows import require_plain_matrix
from pacregistry.arguments.frames import frame_of
from pacregistry.arguments.labels import Labels, axes_of
from pacregistry.arguments.quantities import Ends
from pacregistry.certificates.loss_scaling import LossRange, Scale, read_loss_range
from pacregistry.errors import PacRegistryError
from pacregistry.hints import Floats, Numbers, Reals
from pacregistry.pickling import public
from pacregistry.posteriors import combinatorial_priors, discretisation
from pacregistry.statuses import Word


@public
class PriorOrigin(Word):
    """Where a risk prior came from: a list of predictors, a formula, or `measure_tail`."""

    LISTED = "listed"
    LAW = "law"
    MEASURED = "measured"


PriorOriginValue: TypeAlias = Literal[
    PriorOrigin.LISTED, PriorOrigin.LAW, PriorOrigin.MEASURED, "listed", "law", "measured"
]


def _ends(loss_range: LossRange | None) -> tuple[float, float, Ends]:
    return (*loss_range, "[]") if loss_range else (0, math.inf, "[)")


def mean_losses(matrix: Floats) -> Floats:
    """Each row's mean. That of equal losses could round past them, and so out of their range."""
    return np.asarray(np.clip(matrix.mean(axis=1), matrix.min(), matrix.max()))


@public
class RiskPrior:
    """Finitely many predictors, each with an empirical risk and a prior mass, in the order given.

    Args:
        risks: The empirical risk of each predictor.
        weights: Their prior masses. The default is equal masses. A total above 1 is scaled down, and one
            below 1 needs `partial` or `normalize`.
        log_weights: The masses as natural logarithms, which reach those that a float cannot hold.
        loss_range: The least and the largest loss, if they are not the bound's own. Results on this prior are
            then in the loss's own units.
        partial: The rest of the mass is on predictors that are not listed. Certificates then use the listed
            ones alone, and lower limits allow for the others having any risk.
        normalize: The weights are relative, and are to be scaled up to 1.

    Attributes:
        risks: The empirical risk of each predictor.
        log_weights: The natural logarithm of each predictor's mass.
        n: The number of examples behind the risks, where it is known. Results for another n are refused.
        loss_range: The range of the loss, if one was given.
        origin: Where the risks came from, which decides what a verdict on them is about.
    """

    n: int | None = None
    loss_range: LossRange | None = None
    origin: PriorOriginValue = PriorOrigin.LISTED
    # The least and the largest loss behind the risks, whose means may lie in a range that they do not.
    _extremes: tuple[float, ...] = ()
    # The log of the mass on predictors that are not listed.
    _log_rest = -math.inf
    # For a distribution that was discretised, the side that the risks are rounded to, and the other rounding.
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
        self.risks: Floats = np.array(given.checked("risks", *_ends(self.loss_range)), ndmin=1)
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
            self.log_weights, log_total = masses.normalised(logs)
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
        """From a matrix of losses, whose number of columns sets `n`.

        Args:
            losses: One row for each predictor, and one column for each example.
            weights: The predictors' prior masses. The default is equal masses.
            log_weights: The masses as natural logarithms.
            loss_range: The least and the largest loss, if they are not the bound's own.
            partial: As for `RiskPrior`.
            normalize: Likewise.
        """
        matrix = inputs.checked("losses", losses, *_ends(read_loss_range(loss_range)))
        if matrix.ndim != 2 or not matrix.size:
            raise PacRegistryError(f"losses has shape {matrix.shape}, and must be predictors by examples.")
        require_plain_matrix("losses", frame_of(losses))
        # The rows of a DataFrame keep their labels, by which the weights are paired with them.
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
    def _of_law(cls, law: combinatorial_priors.PointMasses) -> "RiskPrior":
        prior = cls(law.risks, log_weights=law.log_masses, normalize=True)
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
        """From a scipy.stats distribution of risks.

        Its risks are rounded to a grid. Certificates use them rounded up, and lower limits rounded down.

        Args:
            distribution: A distribution with its parameters set, such as `beta(2, 5)`.
            side: Which rounding `risks` shows: "upper" or "lower". An unbounded distribution needs "lower".
            atoms: About how many atoms to use. A discrete distribution with no more values is taken as it is.
        """
        shown, opposite, log_rest = discretisation.discretised(
            distribution, side, inputs.whole("atoms", atoms, 2)
        )
        prior = cls._of_law(shown)
        prior._side, prior._opposite = side, cls._of_law(opposite)
        prior._opposite._log_rest = log_rest
        return prior

    @classmethod
    def random_clusters(cls, classes: int, clusters: int) -> "RiskPrior":
        """Each class is made of equal clusters, and each cluster gets a label at random.

        Args:
            classes: The number of classes.
            clusters: The number of clusters in each class.
        """
        return cls.random_labelling(
            classes, inputs.whole("classes", classes, 2) * inputs.whole("clusters", clusters, 1)
        )

    @classmethod
    def random_labelling(cls, classes: int, n: int) -> "RiskPrior":
        """Each example gets a label at random.

        Args:
            classes: The number of classes.
            n: The number of examples.
        """
        return cls._of_law(
            combinatorial_priors.labelling(inputs.whole("classes", classes, 2), inputs.whole("n", n, 1))
        )

    @classmethod
    def random_permutation(cls, classes: int) -> "RiskPrior":
        """Equal classes are told apart perfectly, and their names are permuted at random.

        Args:
            classes: The number of classes.
        """
        return cls._of_law(combinatorial_priors.permutation(inputs.whole("classes", classes, 2)))

    @property
    def estimated(self) -> bool:
        """Whether the masses were measured, so that results from them are estimates and not certificates."""
        return self.origin == PriorOrigin.MEASURED

    @property
    def caveat(self) -> str:
        """What a verdict on this prior is about. It is empty for a prior that comes from a formula."""
        if self.origin == PriorOrigin.LAW:
            return ""
        if self.estimated:
            risks, log_masses = self.merged()
            return (
                f"This is an estimate, from a tail measured down to risk {risks[0]:.4g} and log10 mass "
                f"{log_masses[0] / math.log(10):z.1f}, and it claims nothing about lower risks. The prior "
                "may have more mass than was measured, or less."
            )
        if self._log_rest > -math.inf:
            return (
                f"The certificate is about these {len(self)} predictors. The rest of the prior's mass may "
                "lie at any risk."
            )
        if len(self) == 1:
            return "This is about this one predictor alone, and not about a prior that it was drawn from."
        return (
            f"This is about these {len(self)} predictors alone. If they are draws from another prior, it "
            f"says nothing about that prior's masses below 1/{len(self)}."
        )

    def require_n(self, n: float) -> None:
        """Raise an error if the risks are known to be means over another number of examples.

        Args:
            n: The number of examples that a result is asked for.
        """
        if self.n is not None and inputs.whole("n", n, 1) != self.n:
            raise PacRegistryError(
                f"n = {inputs.whole('n', n, 1)}, but these risks are means over {self.n} examples. Pass "
                f"n={self.n}. A matrix of losses has one row for each predictor and one column for each "
                "example."
            )

    @property
    def weights(self) -> Floats:
        """The masses as floats, in which those below 1e-308 are 0."""
        with np.errstate(under="ignore"):
            return np.exp(self.log_weights)

    def merged(self) -> tuple[Floats, Floats]:
        """The distinct risks that have mass, in increasing order, and their log masses."""
        live = self.log_weights > -np.inf
        risks, logs = self.risks[live], self.log_weights[live]
        if logs.min() == logs.max():
            risks, counts = np.unique(risks, return_counts=True)
            is_whole = self._log_rest == -math.inf
            return risks, np.log(counts / logs.size) if is_whole else np.log(counts) + logs[0]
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
        index = np.searchsorted(
            risks, given.checked("r", _ends(self.loss_range)[0], math.inf), "right" if inclusive else "left"
        )
        return given.result(cumulative(np.append(logs, self._log_rest))[index])

    def _mapped(self, scale: Scale) -> "RiskPrior":
        """This prior in a bound's units, with each risk rounded up."""
        for name, loss in zip(("the least loss", "the largest loss"), self._extremes, strict=False):
            scale.checked(name, loss)
        mapped = copy.copy(self)
        mapped._extremes = ()
        mapped.risks, mapped.loss_range = scale.inward(scale.checked("risks", self.risks)), None
        if self._opposite is not None:
            mapped._opposite = self._opposite._mapped(scale)
        return mapped

    def _rounded(self, side: discretisation.Side) -> "RiskPrior":
        """The prior with its risks rounded to this side. Only a discretised distribution has two."""
        return self if self._opposite is None or side == self._side else self._opposite

    def _most_favourable(self) -> tuple[Floats, Floats]:
        """`merged`, with each risk as low as it may be, so that a lower limit from them holds.

        Mass that is not listed may lie at risk 0. So may the lowest that a measurement reached, since it did
        not look below that.
        """
        prior = self._rounded("lower")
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
        kind = "estimated " if self.estimated else ""
        return f"RiskPrior({len(self)} {kind}atoms, risks from {self.risks.min():g} to {self.risks.max():g})"


@np.errstate(all="ignore")
def cumulative(log_masses: Floats) -> Floats:
    """Entry k is the log mass of the first k atoms. Near 1 it comes from the other end, for accuracy."""
    head = np.logaddexp.accumulate(np.append(-np.inf, log_masses))
    tail = np.logaddexp.accumulate(np.append(log_masses, -np.inf)[::-1])[::-1]
    return np.where(tail < -1, np.log1p(-np.exp(tail)), head)
