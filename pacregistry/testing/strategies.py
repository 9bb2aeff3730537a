"""Hypothesis strategies for inputs that a bound's declaration allows."""

import math
from dataclasses import dataclass

import numpy as np
from hypothesis import strategies as st

from pacregistry.arguments import inputs
from pacregistry.arguments.limits import Limits
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.parameter import Parameter
from pacregistry.bounds.registry.lookup import BoundLike, get
from pacregistry.errors import PacRegistryError
from pacregistry.evaluation.parameters.ranges import map_to_range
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
    """Numbers from `low` to `high`, both positive, drawn on a logarithmic scale."""
    return st.floats(math.log(low), math.log(high)).map(lambda z: min(max(math.exp(z), low), high))


def parameter_values(parameter: Parameter, n: int | None = None) -> st.SearchStrategy[float]:
    """Values in a parameter's range, including any end that belongs to it.

    Interior values are drawn on a logarithmic scale towards each end, over about four orders of magnitude. A
    range that depends on the sample size needs `n`.
    """
    if n is None and parameter.depends_on_n:
        raise PacRegistryError(f"The range {parameter.interval} of {parameter.name} depends on n, so give n.")
    at_n = parameter if n is None else parameter.at(n)
    # exp(9) is about four orders of magnitude.
    inside = st.floats(-9, 9).map(lambda z: float(map_to_range(at_n, np.float64(z))))
    return st.one_of(inside, *map(st.just, at_n.included_ends))


def _is_valid_size(bound: Bound, n: int) -> bool:
    """Whether each parameter's range is non-empty at this n, and contains the value if one is set."""
    try:
        inputs.require_ranges(bound, np.array(float(n)))
    except PacRegistryError:
        return False
    return True


@st.composite
def problems(
    draw: st.DrawFn, bound: BoundLike, max_n: float = 1e12, min_delta: float = 1e-300, max_delta: float = 0.5
) -> Problem:
    """`Problem`s for a bound: a value for n, for delta, and for each parameter that is not set.

    Draws favour n from 100 to 1e6, and delta of at least 0.001. They stay within the bound's limits. A given
    parameter takes its `unit_loss_value`, if it has one in its range. Certificates need delta <= 1/2, whereas
    B_min accepts any delta below 1.
    """
    declared = get(bound)
    limits = Limits.to_explore(declared)
    max_n, max_delta = min(max_n, limits.max_n), min(max_delta, limits.max_delta)
    min_delta = min(min_delta, max_delta)
    sizes = log_uniform(min(100, max_n), min(1e6, max_n)) | log_uniform(1, max_n)
    counts = sizes.map(lambda size: max(round(size), declared.min_n))
    n = draw(counts.filter(lambda count: _is_valid_size(declared, count)))
    usual_deltas = log_uniform(min(max(1e-3, min_delta), max_delta), min(0.5, max_delta))
    delta = draw(usual_deltas | log_uniform(min_delta, max_delta))
    values = {
        parameter.name: draw(parameter_values(parameter, n))
        if (unit := parameter.for_unit_loss(n)) is None
        else unit
        for parameter in declared.parameters
    }
    return Problem(declared.set(**values), n, delta)


def _largest_risk(bound: BoundLike) -> float:
    max_risk = get(bound).max_loss
    return max_risk if math.isfinite(max_risk) else 1.0


def risks(bound: BoundLike) -> st.SearchStrategy[float]:
    """Risks from 0 to the bound's `max_loss`, or to 1 if the loss is unbounded."""
    max_risk = _largest_risk(bound)
    fractions = st.floats(1e-3, 1) | log_uniform(1e-12, 1) | st.sampled_from([0.0, 1.0])
    return fractions.map(lambda fraction: max_risk * fraction)


def log_masses(lowest: float = -1e9) -> st.SearchStrategy[float]:
    """Logarithms of a prior mass, from 0 down to `lowest`, and -inf."""
    usual = log_uniform(1e-3, min(100, -lowest))
    sizes = usual | log_uniform(1e-12, -lowest) | st.sampled_from([0.0, math.inf])
    return sizes.map(lambda size: -size)


def risk_priors(bound: BoundLike, max_atoms: int = 6, lowest: float = -1e6) -> st.SearchStrategy[RiskPrior]:
    """Risk priors with at most `max_atoms` point masses, whose unnormalised log weights reach `lowest`."""
    point_masses = st.tuples(risks(bound), log_masses(lowest).filter(math.isfinite))
    lists = st.lists(point_masses, min_size=1, max_size=max_atoms)
    return lists.map(
        lambda drawn: RiskPrior(
            [risk for risk, _ in drawn], log_weights=[log for _, log in drawn], normalize=True
        )
    )


@st.composite
def ordered_priors(
    draw: st.DrawFn, bound: BoundLike, max_atoms: int = 6, lowest: float = -1e6
) -> tuple[RiskPrior, RiskPrior]:
    """Pairs of distinct risk priors, of which the second has stochastically larger risks.

    A pair is drawn as a monotone coupling of at most `max_atoms` point masses, each of which moves to a risk
    that is no lower. The heaviest always moves, by at least a thousandth of the range of the loss.
    Unnormalised log weights reach `lowest`.
    """
    max_risk = _largest_risk(bound)
    start = draw(risks(bound).map(lambda risk: 0.999 * risk))
    end = min(start + draw(st.floats(1e-3 * max_risk, max(max_risk - start, 1e-3 * max_risk))), max_risk)
    pieces = st.tuples(risks(bound), risks(bound), st.booleans(), log_masses(lowest).filter(math.isfinite))
    moves = [(start, end, 0.0)]
    for first, second, stays, log in draw(st.lists(pieces, max_size=max_atoms - 1)):
        moves.append((first, first, log) if stays else (min(first, second), max(first, second), log))
    low, high, logs = zip(*draw(st.permutations(moves)), strict=True)
    return RiskPrior(low, log_weights=logs), RiskPrior(high, log_weights=logs)
