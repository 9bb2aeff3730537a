"""A finite risk prior: the law of the empirical risk under the prior."""

import math
from typing import Any, Literal

import numpy as np

from pacregistry.errors import PacRegistryError
from pacregistry.numerics import inputs
from pacregistry.priors import laws


class RiskPrior:
    """Predictors with these empirical `risks` and prior `weights`, which are normalised and equal by default.

    `log_weights` reaches masses that a float cannot hold. The attributes keep the order given.
    """

    def __init__(self, risks: Any, weights: Any = None, *, log_weights: Any = None) -> None:
        inputs.aligned(risks=risks, weights=weights, log_weights=log_weights)
        self.risks = np.array(inputs.checked("risks", risks, 0, math.inf, "[)"), ndmin=1)
        if self.risks.ndim != 1:
            raise PacRegistryError(
                f"risks has shape {self.risks.shape}, and must be one list. For a matrix of losses, use "
                "RiskPrior.from_losses."
            )
        if not self.risks.size:
            raise PacRegistryError("risks is empty. A prior needs at least one predictor.")
        if weights is None and log_weights is None:
            self.log_weights = np.full(self.risks.size, -math.log(self.risks.size))
        else:
            self.log_weights = inputs.log_weights("weights", weights, log_weights)
        if self.log_weights.size != self.risks.size:
            raise PacRegistryError(f"There are {self.risks.size} risks and {self.log_weights.size} weights.")
        self.risks.flags.writeable = self.log_weights.flags.writeable = False

    @classmethod
    def from_losses(cls, losses: Any, weights: Any = None, *, log_weights: Any = None) -> "RiskPrior":
        """From a matrix with one row for each predictor and one column for each example."""
        losses = inputs.checked("losses", losses, 0, math.inf, "[)")
        if losses.ndim != 2 or not losses.size:
            raise PacRegistryError(f"losses has shape {losses.shape}, and must be predictors by examples.")
        return cls(losses.mean(axis=1), weights, log_weights=log_weights)

    @classmethod
    def from_distribution(
        cls, distribution: Any, *, side: Literal["upper", "lower"] = "upper", atoms: int = 4096
    ) -> "RiskPrior":
        """From a scipy.stats distribution of risks.

        "upper" rounds each risk up, so certificates stay valid. "lower" rounds down, for lower limits.
        """
        risks, log_weights = laws.discretised(distribution, side, _whole("atoms", atoms, 2))
        return cls(risks, log_weights=log_weights)

    @classmethod
    def random_clusters(cls, classes: int, clusters: int) -> "RiskPrior":
        """Each class is made of `clusters` equal clusters, and each cluster gets a label at random."""
        return cls.random_labelling(classes, _whole("classes", classes, 2) * _whole("clusters", clusters, 1))

    @classmethod
    def random_labelling(cls, classes: int, n: int) -> "RiskPrior":
        """Each of `n` examples gets one of `classes` labels at random."""
        risks, log_weights = laws.labelling(_whole("classes", classes, 2), _whole("n", n, 1))
        return cls(risks, log_weights=log_weights)

    @classmethod
    def random_permutation(cls, classes: int) -> "RiskPrior":
        """Equal classes are told apart perfectly, and their names are permuted at random."""
        risks, log_weights = laws.permutation(_whole("classes", classes, 2))
        return cls(risks, log_weights=log_weights)

    @property
    def weights(self) -> Any:
        """The masses as floats, in which those below 1e-308 are 0."""
        with np.errstate(under="ignore"):
            return np.exp(self.log_weights)

    def merged(self) -> tuple[Any, Any]:
        """The distinct risks that have mass, in increasing order, and their log masses."""
        live = self.log_weights > -np.inf
        risks, logs = self.risks[live], self.log_weights[live]
        if logs.min() == logs.max():
            risks, counts = np.unique(risks, return_counts=True)
            return risks, np.log(counts / logs.size)
        order = np.argsort(risks)
        risks, logs = risks[order], logs[order]
        starts = np.flatnonzero(np.diff(risks, prepend=-1))
        with np.errstate(under="ignore"):
            return risks[starts], np.logaddexp.reduceat(logs, starts)

    def log_mass_below(self, r: Any, *, inclusive: bool = False) -> Any:
        """The log of the mass on risks below `r`, or with `inclusive` up to and including it."""
        risks, logs = self.merged()
        index = np.searchsorted(risks, inputs.checked("r", r, 0, math.inf), "right" if inclusive else "left")
        return inputs.plain(cumulative(logs)[index])

    def __len__(self) -> int:
        return int(self.risks.size)

    def __repr__(self) -> str:
        return f"RiskPrior({len(self)} atoms, risks from {self.risks.min():g} to {self.risks.max():g})"


@np.errstate(all="ignore")
def cumulative(log_masses: Any) -> Any:
    """Entry k is the log mass of the first k atoms. Near 1 it comes from the other end, for accuracy."""
    head = np.logaddexp.accumulate(np.append(-np.inf, log_masses))
    tail = np.logaddexp.accumulate(np.append(log_masses, -np.inf)[::-1])[::-1]
    return np.where(tail < -1, np.log1p(-np.exp(tail)), head)


def _whole(name: str, value: Any, least: int) -> int:
    return int(inputs.single(name, inputs.count(name, value, least)))
