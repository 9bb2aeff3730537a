"""A table of certificates: several bounds on the same runs, with any held-out and compression bounds.

With `joint`, a union bound over the cells makes them hold simultaneously, so that the best may be picked.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pacregistry.bounds.bound import Bound
from pacregistry.certificates.certify import Certificate, certify_observed
from pacregistry.certificates.compression import CompressionCertificate, certify_observed_code
from pacregistry.certificates.delta_split import split_delta
from pacregistry.certificates.divergences.input_kinds import assign_inputs, varying_symbols
from pacregistry.certificates.holdout import held_out_upper_bound
from pacregistry.certificates.loss_scaling import LossScale
from pacregistry.certificates.observations import Observations
from pacregistry.errors import PacRegistryError
from pacregistry.hints import Floats
from pacregistry.progress import steps


@dataclass(frozen=True)
class HeldOutColumn:
    """The test-set bound of each run, for a loss in the range of `scale`."""

    value: Floats
    scale: LossScale


@dataclass(frozen=True)
class JointCertificates:
    """The columns of a table of certificates.

    Attributes:
        certificates: The certificates of each bound that can use the divergence given.
        lacking: For each other bound, a phrase for what it needs.
        held_out: The test-set bound. It is None without a held-out risk, and for an unbounded loss.
        compressed: The compression bound, if the runs have codes.
        cells: The number of cells over which delta was split: 1 unless they hold jointly.
    """

    certificates: dict[Bound, Certificate]
    lacking: dict[Bound, str]
    held_out: HeldOutColumn | None
    compressed: CompressionCertificate | None
    cells: int


def certify_jointly(
    bounds: Sequence[Bound],
    observed: Observations,
    *,
    joint: bool = False,
    holdout_method: str = "kl",
    runs: int = 0,
) -> JointCertificates:
    """Certify every run under every bound that applies. The bounds have already been checked.

    With `joint`, delta is split over all the cells that hold a number, and mc_delta or subsample_delta over
    the runs. `runs` is the number of runs in the whole table, if `observed` holds only some.
    """
    runs, has_code = runs or math.prod(observed.shape), observed.bits is not None
    if joint:
        _require_constant_deltas(observed)
    if bounds and observed.subsample:
        raise PacRegistryError(
            f"{bounds[0].spec} needs the risk on all n examples. A subsample is only for bits."
        )
    usable, lacking = _usable_bounds(bounds, observed, joint, runs)
    scale = _held_out_scale(usable, observed)
    columns = len(usable) + bool(scale) + has_code
    cells, rows = (max(runs * columns, 1), max(runs, 1)) if joint else (1, 1)
    certificates = {bound: certify_observed(bound, observed, cells, rows) for bound in steps(usable)}
    held_out = None
    if scale and observed.held_out:
        scale.checked("test_risk", observed.held_out.risk, observed.labels)
        # Choices are made on the training sample if there is one, and otherwise on the held-out examples.
        delta = split_delta(observed.delta, cells, 1 if usable or has_code else observed.choices)
        values = held_out_upper_bound(observed.held_out, delta, holdout_method, scale, observed.labels)
        held_out = HeldOutColumn(np.broadcast_to(values, observed.shape), scale)
    compressed = certify_observed_code(observed, cells, rows) if has_code else None
    return JointCertificates(certificates, lacking, held_out, compressed, cells)


def _require_constant_deltas(observed: Observations) -> None:
    parts = ("delta", observed), ("mc_delta", observed.monte_carlo), ("subsample_delta", observed.subsample)
    for name, part in parts:
        if part and part.delta.size and np.ptp(part.delta):
            raise PacRegistryError(f"--joint needs one {name} for the whole table, but the rows differ.")


def _usable_bounds(
    bounds: Sequence[Bound], observed: Observations, joint: bool, runs: int
) -> tuple[list[Bound], dict[Bound, str]]:
    """The bounds that can use the divergence given, and what each other bound needs."""
    if not bounds or observed.pair:
        return list(bounds), {}
    has_several_cells = runs * len(bounds) > 1 or bool(observed.held_out) or observed.bits is not None
    is_split = bool(np.any(observed.choices > 1)) or (joint and has_several_cells)
    usable, lacking = assign_inputs(bounds, observed.divergences, varying_symbols(delta=is_split))
    return list(usable), lacking


def _held_out_scale(bounds: Sequence[Bound], observed: Observations) -> LossScale | None:
    """The range of the held-out loss: the one given, or else the widest finite one that a bound assumes."""
    if not observed.held_out:
        return None
    if observed.loss_range:
        return LossScale(*observed.loss_range)
    finite = [bound.max_loss for bound in bounds if math.isfinite(bound.max_loss)]
    finite += [] if bounds and observed.bits is None else [1.0]
    return LossScale(0, max(finite)) if finite else None
