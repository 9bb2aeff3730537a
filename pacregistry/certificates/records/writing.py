"""Writing a certificate's record."""

import importlib.metadata
import json
import math
import platform
from typing import Any

import numpy as np

import pacregistry
from pacregistry.arguments.labels import axes_of
from pacregistry.certificates.certify import Certificate
from pacregistry.certificates.delta_split import Ledger
from pacregistry.certificates.records import assumptions
from pacregistry.certificates.records.declaration import declaration
from pacregistry.errors import PacRegistryError

FORMAT = "pacregistry certificate"
FORMAT_VERSION = 3
"""That of everything which the library stores. Versions 1 and 2 had no records."""

# The libraries that take part in computing a value.
_LIBRARIES = ("numpy", "scipy", "sympy", "python-flint")
_COUNTS = ("count", "n", "n_pair", "choices", "mc_samples", "bits", "subsample", "subsample_choices")
_LARGEST_EXACT_COUNT = 2**53


def _plain(value: Any, is_count: bool = False) -> Any:
    """JSON data. JSON has no infinite numbers, so those become the text "inf" or "-inf"."""
    if isinstance(value, dict):
        return {str(key): _plain(item, key in _COUNTS) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item, is_count) for item in value]
    if isinstance(value, str | int | None):
        return value
    if not isinstance(value, float):
        return _plain(np.asarray(value, dtype=float).tolist(), is_count)
    if not math.isfinite(value):
        return str(float(value))
    return int(value) if is_count and value < _LARGEST_EXACT_COUNT else value


def _ledger(ledger: Ledger) -> dict[str, object]:
    shares = [
        {
            "purpose": share.purpose,
            "delta": share.delta,
            "splits": [{"count": count, "of": what} for count, what in share.splits],
            "each": share.each,
        }
        for share in ledger
    ]
    return {"shares": shares, "steps": ledger.steps}


def record_text(certificate: Certificate) -> str:
    if certificate._inputs is None:
        raise PacRegistryError(
            "This certificate was made by a release before 0.3.0, which did not keep its inputs. Compute it "
            "again to get a record."
        )
    bound, kind, inputs = certificate.untuned, certificate._kind, certificate._inputs
    assumed = [*assumptions.BY_KIND[kind], *assumptions.of_inputs(inputs, bound.max_loss)]
    assumed += getattr(certificate, "conditions", ())
    assumed += [] if kind == "compression" else assumptions.of_bound(bound)
    held_out = getattr(certificate, "held_out_bound", None)
    record = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "kind": kind,
        "value": certificate.value,
        **({} if held_out is None else {"held_out_bound": held_out}),
        "confidence": certificate.confidence,
        "labels": [list(map(str, axis.tolist())) for axis in axes_of(certificate.value)],
        "bound": declaration(bound),
        "validity": certificate.validity,
        "parameters": {
            parameter.name: certificate.parameters[parameter.name] for parameter in bound.parameters
        },
        "inputs": inputs,
        "hashes": certificate._hashes or {},
        "ledger": _ledger(certificate.ledger),
        "assumptions": assumed,
        "versions": {
            "pacregistry": pacregistry.__version__,
            "python": platform.python_version(),
            **{name: importlib.metadata.version(name) for name in _LIBRARIES},
        },
    }
    return json.dumps(_plain(record), indent=2, allow_nan=False)
