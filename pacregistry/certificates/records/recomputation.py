"""The value and the ledger that a certificate's inputs give.

Where it can, this repeats the original computation, with its search over the open parameters. A divergence
or a statistic that was measured at the chosen parameters says nothing about other ones. The bound is then
evaluated at the chosen parameters, and the fixed ones among them must lie on the grid of the union bound.
"""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple, cast

import numpy as np

from pacregistry import margins
from pacregistry.arguments import inputs as checks
from pacregistry.arguments.labels import NO_LABELS
from pacregistry.arithmetic.batches import map_arrays
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.statistics import N_PAIR, StatisticBound, VoteBound
from pacregistry.certificates.certify import certify_observed
from pacregistry.certificates.compression import certify_observed_code
from pacregistry.certificates.delta_split import Ledger, bound_share, split_delta
from pacregistry.certificates.divergences.input_kinds import NeedsOwnDivergence
from pacregistry.certificates.holdout import held_out_upper_bound
from pacregistry.certificates.loss_scaling import LossScale, read_loss_range
from pacregistry.certificates.losses_votes.statistic_formula import StatisticFormula
from pacregistry.certificates.observations import HeldOut, Observations, observe
from pacregistry.certificates.union_grid import UnionGrid, union_grid
from pacregistry.errors import PacRegistryError
from pacregistry.hints import Floats, Reals


class Recomputed(NamedTuple):
    """`value` is None if the bound is code, which needs more than a record holds."""

    value: Reals | None
    ledger: Ledger


class OffTheGrid(PacRegistryError):
    """The chosen parameters are not among those that the union bound covers."""


def _at_chosen(bound: Bound, chosen: Mapping[str, float], grid: UnionGrid) -> Bound:
    """The bound with every open parameter set. A table may have rounded the values a little."""
    if missing := [parameter.name for parameter in bound.parameters if parameter.name not in chosen]:
        raise PacRegistryError(f"The value that was chosen for {missing[0]} of {bound.spec} is missing.")
    settings = {parameter.name: chosen[parameter.name] for parameter in bound.parameters}
    matches = np.ones(grid.size, dtype=bool)
    for name, column in grid.columns.items():
        matches &= np.isclose(column, settings[name], rtol=margins.SUMMATION, atol=0)
    if not matches.any():
        values = ", ".join(f"{name} = {settings[name]:.12g}" for name in grid.columns)
        raise OffTheGrid(f"{values} is not on the grid that its union bound covers")
    return bound.set(**settings | {name: column[matches][0] for name, column in grid.columns.items()})


def _at_chosen_parameters(
    bound: Bound, observed: Observations, parameters: Mapping[str, Floats], rows: int
) -> Recomputed:
    values, sizes = np.empty(observed.shape), np.empty(observed.shape)
    for index in np.ndindex(observed.shape):
        run, chosen = map_arrays(
            lambda array: np.asarray(np.broadcast_to(array, observed.shape)[index]),  # noqa: B023
            (observed, dict(parameters)),
        )
        grid = union_grid(bound, float(run.n), float(run.delta), float(run.choices))
        at_chosen = _at_chosen(bound, {name: float(value) for name, value in chosen.items()}, grid)
        one_event = replace(run, delta=grid.delta, choices=np.ones(()))
        values[index], sizes[index] = certify_observed(at_chosen, one_event, rows=rows).value, grid.size
    estimates = [observed.monte_carlo.share(rows)] if observed.monte_carlo else []
    share = bound_share(bound, observed.delta, observed.choices, sizes)
    return Recomputed(values, Ledger((share, *estimates)))


def from_risk_and_divergence(
    bound: Bound, inputs: Mapping[str, Any], parameters: Mapping[str, Floats], rows: int = 1
) -> Recomputed:
    """For a bound of class B(D, b), from the keywords of `certify`. mc_delta is split over the `rows`."""
    observed = observe(**inputs)
    try:
        certificate = certify_observed(bound, observed, rows=rows)
    except NeedsOwnDivergence:
        return _at_chosen_parameters(bound, observed, parameters, rows)
    return Recomputed(certificate.value, certificate.ledger)


def from_code_length(inputs: Mapping[str, Any]) -> Recomputed:
    certificate = certify_observed_code(observe(**inputs))
    return Recomputed(certificate.value, certificate.ledger)


def _number(name: str, value: object, high: float = math.inf) -> float:
    return checks.scalar(name, checks.in_range(name, value, 0, high))


def from_statistics(
    bound: StatisticBound, inputs: Mapping[str, Any], parameters: Mapping[str, Floats]
) -> Recomputed:
    """For a `LossBound` or a `VoteBound`."""
    n = checks.scalar("n", checks.sample_sizes(bound, inputs["n"]))
    delta, choices = (
        checks.one_delta("delta", inputs["delta"]),
        checks.one_count("choices", inputs["choices"]),
    )
    grid = union_grid(bound, n, delta, choices)
    chosen = _at_chosen(bound, {name: float(value) for name, value in parameters.items()}, grid)
    if bound.expression is None:
        return Recomputed(None, Ledger((grid.share,)))
    setting = {name: checks.scalar(name, v) for name, v in checks.setting(chosen, n, grid.delta).items()}
    if isinstance(bound, VoteBound) and bound.uses_pairs:
        setting[N_PAIR.name] = checks.scalar("n_pair", checks.sample_sizes(bound, inputs["n_pair"]))
    scale = LossScale.of(bound, read_loss_range(inputs.get("loss_range")))
    point = {s.name: _number(s.name, inputs["statistics"][s.name]) for s in bound.statistics[1:]}
    point["x"] = checks.scalar("risk", scale.scale_risk(scale.checked("risk", inputs["risk"])))
    point["d"] = _number("kl", inputs["kl"])
    formula = StatisticFormula(cast(StatisticBound, chosen), bound.expression, setting)
    value = formula.result(point, formula.tune(point)).value
    return Recomputed(float(scale.unscale_upper(value)), Ledger((grid.share,)))


def prior_network_bound(bound: Bound, inputs: Mapping[str, Any]) -> float:
    """The held-out bound beside a module's certificate. It has both of that certificate's deltas."""
    scale = LossScale(*read_loss_range(inputs.get("loss_range")) or (0, bound.max_loss))
    score = HeldOut(scale.checked("held_out_risk", inputs["held_out_risk"]), checks.count("n", inputs["n"]))
    delta = split_delta(inputs["delta"] + inputs["mc_delta"], inputs["choices"])
    return float(held_out_upper_bound(score, delta, inputs["holdout_method"], scale, NO_LABELS))
