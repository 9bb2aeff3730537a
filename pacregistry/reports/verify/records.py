"""Verifying the record that `Certificate.to_json` writes."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from pacregistry import margins
from pacregistry.arguments import inputs as checks
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.registry.lookup import shipped_bound
from pacregistry.bounds.statistics import LossBound, StatisticBound, VoteBound
from pacregistry.certificates.compression import compression_formula
from pacregistry.certificates.delta_split import Ledger
from pacregistry.certificates.divergences.input_kinds import single_divergence
from pacregistry.certificates.loss_scaling import read_loss_range
from pacregistry.certificates.losses_votes.losses import require_monotone_in_d
from pacregistry.certificates.records import assumptions, recomputation
from pacregistry.certificates.records.declaration import declared_bound, declares
from pacregistry.certificates.records.recomputation import OffTheGrid, Recomputed
from pacregistry.certificates.records.writing import FORMAT_VERSION
from pacregistry.errors import PacRegistryError, did_you_mean
from pacregistry.hints import Floats
from pacregistry.rare_events.tail_certificate import exponential_proof
from pacregistry.reports.verify.findings import NEEDS_THE_MATRIX, Finding
from pacregistry.validity.gate import Needs

_ALWAYS = ("risk", "n", "delta", "choices")
_DIVERGENCES = ("kl", "renyi", "divergence")
_OF_CERTIFY = (*_ALWAYS, *_DIVERGENCES, "mc_samples", "mc_delta", "loss_range")
_OF_A_CODE = (
    *_ALWAYS,
    "bits",
    "prefix_free",
    "subsample",
    "subsample_delta",
    "subsample_choices",
    "loss_range",
)
_OF_A_VOTE = (*_ALWAYS, "kl", "statistics", "n_pair", "examples", "classes", "masked")
_INPUTS = {
    "posterior": _OF_CERTIFY,
    "finite prior": (*_ALWAYS, *_DIVERGENCES, "loss_range"),
    "compression": _OF_A_CODE,
    "losses": (*_ALWAYS, *_DIVERGENCES, "kl_at_most", "statistics", "loss_range"),
    "vote": _OF_A_VOTE,
    "ensemble": _OF_A_VOTE,
    "model": (*_OF_CERTIFY, "left_out", "seed", "held_out_risk", "holdout_method"),
    "tail": (*_ALWAYS, "kl", "loss_range", "log_mass", "levels", "drawn"),
}
_NOT_NUMBERS = ("statistics", "loss_range", "prefix_free", "masked", "drawn", "seed", "holdout_method")


def _numbers(name: str, value: object) -> Floats:
    """A record spells a number that JSON cannot hold as text."""
    try:
        array = np.asarray(value, dtype=float)
    except (TypeError, ValueError, OverflowError):
        array = np.asarray(math.nan)
    if np.isnan(array).any():
        raise PacRegistryError(f"{name} = {value!r:.60} must be a number, or a list of numbers.")
    return array


def _read_inputs(record: Mapping[str, Any]) -> dict[str, Any]:
    kind, given = record["kind"], {key: value for key, value in record["inputs"].items() if value is not None}
    if kind not in _INPUTS:
        raise PacRegistryError(f"kind = {kind!r:.60} must be one of {', '.join(_INPUTS)}.")
    for key in given.keys() - _INPUTS[kind]:
        raise PacRegistryError(f"{key!r:.60} is not an input of this kind.{did_you_mean(key, _INPUTS[kind])}")
    if given.keys() >= {"kl", "kl_at_most"}:
        raise PacRegistryError("It has both kl and kl_at_most.")
    for key in set(_ALWAYS) - given.keys():
        raise KeyError(key)
    return {key: value if key in _NOT_NUMBERS else _numbers(key, value) for key, value in given.items()}


def _read_bound(record: Mapping[str, Any], given: Sequence[Bound]) -> Bound:
    if record["kind"] == "compression":
        if not declares(record["bound"], compression_formula()):
            raise PacRegistryError("Its bound is not the compression bound.")
        return compression_formula()
    bound = declared_bound(record["bound"], given)
    is_for_votes = record["kind"] in ("vote", "ensemble")
    if is_for_votes != isinstance(bound, VoteBound) or (
        isinstance(bound, LossBound) and record["kind"] != "losses"
    ):
        raise PacRegistryError(f"{bound.name} gives no certificate of the kind {record['kind']!r}.")
    return bound


def _recompute(kind: str, bound: Bound, inputs: dict[str, Any], parameters: dict[str, Floats]) -> Recomputed:
    if kind == "compression":
        return recomputation.from_code_length(inputs)
    if "kl_at_most" in inputs:
        inputs = inputs | {"kl": inputs["kl_at_most"]}
    single_divergence(*map(inputs.get, _DIVERGENCES))
    if isinstance(bound, StatisticBound):
        return recomputation.from_statistics(bound, inputs, parameters)
    if kind == "tail":
        kl = np.log(checks.count("levels", inputs["levels"])) - inputs["log_mass"]
        inputs = inputs | {"kl": np.maximum(inputs["kl"], kl)}
    # A module's certificate splits its mc_delta over the choices too.
    rows = checks.one_count("choices", inputs["choices"]) if kind == "model" else 1
    keywords = {key: inputs[key] for key in _OF_CERTIFY if key in inputs}
    return recomputation.from_risk_and_divergence(bound, keywords, parameters, rows)


def _unmet_conditions(kind: str, bound: Bound, inputs: Mapping[str, Any]) -> list[str]:
    """What this kind of certificate needs of its bound, beyond validity."""
    if isinstance(bound, VoteBound) and bound.two_classes and inputs["classes"] > 2:
        return ["it holds for two classes only"]
    try:
        if kind == "tail":
            exponential_proof(bound)
        if isinstance(bound, LossBound) and "kl_at_most" in inputs:
            require_monotone_in_d(bound)
    except PacRegistryError as error:
        return [str(error).rstrip(".")]
    return []


def _ledger_agrees(shares: Sequence[Mapping[str, Any]], ledger: Ledger) -> bool:
    def agrees(stated: Mapping[str, Any], purpose: str, delta: object, each: object) -> bool:
        events = math.prod(_numbers("a split", split["count"]) for split in stated["splits"])
        pairs = (
            (stated["delta"], delta),
            (stated["each"], each),
            (_numbers("delta", stated["delta"]) / events, each),
        )
        return stated["purpose"] == purpose and all(
            np.allclose(_numbers("a share", first), np.asarray(second), margins.SUMMATION, 0)
            for first, second in pairs
        )

    return len(shares) == len(ledger) and all(
        agrees(stated, share.purpose, share.delta, share.each)
        for stated, share in zip(shares, ledger, strict=True)
    )


def _places(record: Mapping[str, Any], shape: tuple[int, ...]) -> list[str]:
    axes = record.get("labels") or list(map(range, shape))
    return [
        ", ".join(str(axis[i]) for axis, i in zip(axes, index, strict=True)) for index in np.ndindex(shape)
    ]


def _examine(record: Mapping[str, Any], given: Sequence[Bound]) -> list[Finding]:
    inputs, bound, kind = _read_inputs(record), _read_bound(record, given), record["kind"]
    stated = _numbers("value", record["value"])
    parameters = {name: _numbers(name, value) for name, value in record["parameters"].items()}
    finding = Finding(bound.spec, _places(record, stated.shape), stated.ravel(), np.full(stated.size, np.nan))
    finding.min_loss = (read_loss_range(inputs.get("loss_range")) or (0, 1))[0]
    finding.trusted += [*assumptions.BY_KIND[kind], *assumptions.of_inputs(inputs, bound.max_loss)]
    if names := ", ".join(record["hashes"]):
        finding.trusted.append(f"The inputs were measured on the data whose hashes the record has: {names}.")
    if kind != "compression":
        is_estimate = inputs.keys() & {"mc_samples", "kl_at_most"} or kind == "tail"
        finding.examine_bound(bound, [record["validity"]], Needs.BOTH if is_estimate else Needs.VALIDITY)
        finding.faults += _unmet_conditions(kind, bound, inputs)
    if (namesake := shipped_bound(bound.name)) and not declares(record["bound"], namesake):
        finding.name += " (not the catalogue's)"
    try:
        value, ledger = _recompute(kind, bound, inputs, parameters)
    except OffTheGrid as error:
        finding.faults.append(str(error))
        return [finding]
    if value is None:
        finding.not_recomputed(NEEDS_THE_MATRIX)
    elif np.shape(value) != stated.shape:
        raise PacRegistryError(f"Its value has the shape {stated.shape}, but its inputs {np.shape(value)}.")
    else:
        finding.recomputed = np.ravel(value)
    finding.examine_confidence(_numbers("confidence", record["confidence"]), ledger.total)
    if not _ledger_agrees(record["ledger"]["shares"], ledger):
        finding.faults.append("its ledger is not the one that its inputs give")
    if "held_out_bound" not in record:
        return [finding]
    held_out = _numbers("held_out_bound", record["held_out_bound"]).reshape(1)
    return [
        finding,
        Finding("held-out", [""], held_out, np.array([recomputation.prior_network_bound(bound, inputs)])),
    ]


def examine_record(source: str, record: Mapping[str, Any], given: Sequence[Bound]) -> list[Finding]:
    if (version := record.get("format_version")) != FORMAT_VERSION:
        advice = " Upgrade pacregistry." if isinstance(version, int) and version > FORMAT_VERSION else ""
        raise PacRegistryError(
            f"{source} has format_version = {version!r:.20}, and this release reads {FORMAT_VERSION}.{advice}"
        )
    try:
        return _examine(record, given)
    except PacRegistryError as error:
        raise PacRegistryError(f"{source}: {error}") from None
    except KeyError as error:
        raise PacRegistryError(f"{source} is not a whole record: it lacks {error}.") from None
    except (TypeError, ValueError, AttributeError, IndexError, OverflowError) as error:
        # Any part of the file may have any JSON type, and the first use of a wrong one raises these.
        raise PacRegistryError(f"{source} is a damaged record: {error!s:.200}.") from None
