"""Hypothesis strategies, all drawn from a bound's declaration."""

import math
from dataclasses import dataclass

import numpy as np
from hypothesis import strategies as st

from pacregistry.bounds.bound import Bound
from pacregistry.bounds.parameter import Parameter, constant
from pacregistry.bounds.registry.lookup import BoundLike, get
from pacregistry.errors import PacRegistryError
from pacregistry.evaluation.parameters.tuning import on_range
from pacregistry.posteriors.risk_prior import RiskPrior

__all__ = [
    "Problem",
    "log_masses",
    "log_uniform",
    "ordered_priors",
    "parameter_values",
    "problems",
    "risk_priors",
    "risks",
]


@dataclass(frozen=True)
class Problem:
    """A bound with every parameter set, and a sample size and delta that it allows."""

    bound: Bound
    n: int
    delta: float

    @property
    def setting(self) -> dict[str, float]:
        """The keywords n and delta."""
        return {"n": self.n, "delta": self.delta}


def log_uniform(low: float, high: float) -> st.SearchStrategy[float]:
    """Positive numbers, spread evenly over the decades."""
    return st.floats(math.log(low), math.log(high)).map(lambda z: min(max(math.exp(z), low), high))


def parameter_values(parameter: Parameter, n: int | None = None) -> st.SearchStrategy[float]:
    """Values in the range, up to four decades from each end, and the ends that it includes.

    A range that depends on the sample size needs `n`.
    """
    if n is None and parameter.depends_on_n:
        raise PacRegistryError(f"The range {parameter.interval} of {parameter.name} depends on n, so give n.")
    at_n = parameter if n is None else parameter.at(n)
    # exp(9) is about four decades.
    inside = st.floats(-9, 9).map(lambda z: float(on_range(at_n, np.float64(z))))
    return st.one_of(inside, *map(st.just, at_n.included_ends))


def _allows(bound: Bound, n: int) -> bool:
    """Whether, at this n, each range that depends on it has room, and holds any value that is set."""
    try:
        for parameter in bound.family.parameters:
            at_n = parameter.at(n)
            if parameter.name in bound.settings:
                at_n.validate(bound.settings[parameter.name])
    except PacRegistryError:
        return False
    return True


@st.composite
def problems(
    draw: st.DrawFn, bound: BoundLike, max_n: float = 1e12, min_delta: float = 1e-300, max_delta: float = 0.5
) -> Problem:
    """A value for n, delta and each open parameter. Most draws are of everyday size.

    An open given parameter takes its `unit_loss_value`, if it has one. A certificate takes a delta of at most
    1/2, and B_min any below 1.
    """
    found = get(bound)
    sizes = log_uniform(min(100, max_n), min(1e6, max_n)) | log_uniform(1, max_n)
    n = draw(sizes.map(lambda size: max(round(size), found.min_n)).filter(lambda size: _allows(found, size)))
    delta = draw(
        log_uniform(min(max(1e-3, min_delta), max_delta), min(0.5, max_delta))
        | log_uniform(min_delta, max_delta)
    )
    values = {
        parameter.name: constant(parameter.unit_loss_value, parameter.name)
        if parameter.kind == "given" and parameter.unit_loss_value is not None
        else draw(parameter_values(parameter, n))
        for parameter in found.parameters
    }
    return Problem(found.set(**values), n, delta)


def _largest_risk(bound: BoundLike) -> float:
    top = get(bound).max_loss
    return top if math.isfinite(top) else 1.0


def risks(bound: BoundLike) -> st.SearchStrategy[float]:
    """Risks from 0 to the largest loss, or to 1 if the loss is unbounded."""
    top = _largest_risk(bound)
    shares = st.floats(1e-3, 1) | log_uniform(1e-12, 1) | st.sampled_from([0.0, 1.0])
    return shares.map(lambda share: top * share)


def log_masses(lowest: float = -1e9) -> st.SearchStrategy[float]:
    """log(1 - q), from 0 down to `lowest`, and -inf."""
    sizes = (
        log_uniform(1e-3, min(100, -lowest)) | log_uniform(1e-12, -lowest) | st.sampled_from([0.0, math.inf])
    )
    return sizes.map(lambda size: -size)


def risk_priors(bound: BoundLike, max_atoms: int = 6, lowest: float = -1e6) -> st.SearchStrategy[RiskPrior]:
    """Finite priors, whose log weights go down to `lowest`."""
    atoms = st.tuples(risks(bound), log_masses(lowest).filter(math.isfinite))
    lists = st.lists(atoms, min_size=1, max_size=max_atoms)
    return lists.map(
        lambda drawn: RiskPrior(
            [risk for risk, _ in drawn], log_weights=[log for _, log in drawn], normalize=True
        )
    )


@st.composite
def ordered_priors(
    draw: st.DrawFn, bound: BoundLike, max_atoms: int = 6, lowest: float = -1e6
) -> tuple[RiskPrior, RiskPrior]:
    """Two finite priors, of which the second has stochastically larger risks. They are never the same.

    Every such pair is a coupling, in which each piece of mass moves to a risk that is no lower. The heaviest
    piece always moves, by at least a thousandth of the range. Log weights go down to `lowest`.
    """
    top = _largest_risk(bound)
    start = draw(risks(bound).map(lambda risk: 0.999 * risk))
    end = min(start + draw(st.floats(1e-3 * top, max(top - start, 1e-3 * top))), top)
    pieces = st.tuples(risks(bound), risks(bound), st.booleans(), log_masses(lowest).filter(math.isfinite))
    moves = [(start, end, 0.0)]
    for first, second, stays, log in draw(st.lists(pieces, max_size=max_atoms - 1)):
        moves.append((first, first, log) if stays else (min(first, second), max(first, second), log))
    low, high, logs = zip(*draw(st.permutations(moves)), strict=True)
    return RiskPrior(low, log_weights=logs), RiskPrior(high, log_weights=logs)
