"""Several bounds on the same runs, and the held-out bound beside them, with delta split among them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pacregistry.bounds.bound import Bound
from pacregistry.certificates.certify import Certificate, certify_observed
from pacregistry.certificates.compression import CompressionCertificate, compress_observed
from pacregistry.certificates.divergences.given import assign_measures, varying_symbols
from pacregistry.certificates.holdout import held_out_limit
from pacregistry.certificates.ledger import split_delta
from pacregistry.certificates.loss_scaling import Scale
from pacregistry.certificates.observations import Observations
from pacregistry.errors import PacRegistryError
from pacregistry.hints import Floats, Mask
from pacregistry.progress import steps


@dataclass(frozen=True)
class HeldOutColumn:
    """The test-set bound of each run, for a loss in the range of `scale`."""

    value: Floats
    scale: Scale

    @property
    def vacuous(self) -> Mask:
        return self.value >= self.scale.high


@dataclass(frozen=True)
class JointCertificates:
    """The columns of a table of certificates.

    Attributes:
        certificates: For each bound that applies.
        lacking: For each of the others, what it needs, in a few words.
        held_out: None without a held-out score, and for an unbounded loss, which no test-set bound covers.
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
    """Certify every run under every bound that applies. The bounds have passed the gate.

    With `joint`, delta is split over all the cells that hold a number, and mc_delta or subsample_delta over
    the runs. `runs` is their number in the whole table, if only some of them are `observed`.
    """
    runs = runs or math.prod(observed.shape)
    if joint:
        _require_one("delta", observed.delta)
    if joint and observed.monte_carlo:
        _require_one("mc_delta", observed.monte_carlo.delta)
    if joint and observed.subsample:
        _require_one("subsample_delta", observed.subsample.delta)
    if bounds and observed.subsample:
        raise PacRegistryError(
            f"{bounds[0].spec} needs the risk on all n examples. A subsample is only for bits."
        )
    usable, lacking = list(bounds), dict[Bound, str]()
    if bounds and not observed.pair:
        several = runs * len(bounds) > 1 or bool(observed.held_out or observed.code)
        varying = varying_symbols(delta=bool(np.any(observed.choices > 1)) or (joint and several))
        measures, lacking = assign_measures(bounds, observed.divergences, varying)
        usable = list(measures)
    scale = _held_out_scale(usable, observed)
    cells = max(runs * (len(usable) + bool(scale) + bool(observed.code)), 1) if joint else 1
    rows = max(runs, 1) if joint else 1
    certificates = {bound: certify_observed(bound, observed, cells, rows) for bound in steps(usable)}
    column = None
    if scale and observed.held_out:
        scale.checked("test_risk", observed.held_out.risk, observed.labels)
        share = split_delta(observed.delta, cells)
        limits = held_out_limit(observed.held_out, share, holdout_method, scale, observed.labels)
        column = HeldOutColumn(np.broadcast_to(limits, observed.shape), scale)
    compressed = compress_observed(observed, cells, rows) if observed.code else None
    return JointCertificates(certificates, lacking, column, compressed, cells)


def _require_one(name: str, values: Floats) -> None:
    if values.size and np.ptp(values):
        raise PacRegistryError(f"--joint needs one {name} for the whole table, but the rows differ.")


def _held_out_scale(bounds: Sequence[Bound], observed: Observations) -> Scale | None:
    """The range of the held-out loss: the one given, or else the widest that a bound beside it assumes."""
    if not observed.held_out:
        return None
    if observed.loss_range:
        return Scale(*observed.loss_range)
    finite = [bound.max_loss for bound in bounds if math.isfinite(bound.max_loss)]
    finite += [1.0] if observed.code else []
    return Scale(0, max(finite)) if finite else None
