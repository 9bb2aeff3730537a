"""Opening pickles of 0.1.0 and 0.2.0, which name each class by the module that then defined it."""

import importlib
import pkgutil
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from pacregistry import pickling

MOVED: dict[str, dict[str, str]] = {
    "assumptions.claims": {},
    "assumptions.report": {},
    "auditing.counterexample": {},
    "auditing.frequencies": {},
    "auditing.search": {},
    "certificates.certificate": {},
    "certificates.coverage": {},
    "certificates.distributions": {},
    "certificates.gaussians": {},
    "certificates.ledger": {},
    "certificates.losses": {},
    "certificates.votes": {},
    "declaration.bound": {},
    "declaration.formulas": {},
    "declaration.functions": {"klinv": "symbols:klinv"},
    "declaration.parameter": {},
    "declaration.premise": {},
    "declaration.statistics": {},
    "priors.derivation": {},
    "priors.diagnosis": {},
    "priors.enclosures": {},
    "priors.masses": {},
    "priors.measured_tail": {},
    "priors.particles": {},
    "priors.point_mass": {},
    "priors.posteriors": {},
    "priors.risk_prior": {},
    "priors.second_runs": {"Run": "pickling:SecondRun"},
    "priors.splitting": {},
    "priors.tail_certificate": {},
    "registry.lookup": {},
    "reports.certificate_layout": {
        "_Result": "reports.tables.old_pickles:OldCertificates",
        "_input_cells": "pickling:input_cell",
    },
    "reports.column_table": {"ColumnTable": "reports.tables.old_pickles:OldLazyTable"},
    "reports.derivations": {"_number_text": "reports.tables.rounding:big_float"},
    "reports.exports": {"Settings": "reports.tables.old_pickles:OldRecords"},
    "reports.proofs": {"_Argued": "reports:Table"},
    "reports.rounding": {
        "Figure": "reports.tables.old_pickles:OldNumber",
        "_shortened": "reports.tables.rounding:as_written",
        "_significant": "reports.tables.rounding:significant",
        "decimals": "reports.tables.rounding:decimals",
        "mass": "reports.tables.rounding:mass",
    },
    "reports.table": {},
    "reports.tightest_figure": {"Outcome": "pickling:MapOutcome"},
    "testing.beyond": {"LossReference": "testing:LossReference", "VoteReference": "testing:VoteReference"},
    "validity.audit": {},
    "validity.counterexample": {},
    "validity.dominance": {},
    "validity.reversals": {},
    "validity.steps": {},
}
"""The modules that old pickles name and whose classes have moved. A name in one resolves to today's public or
`stored` name with the same spelling, unless the module's entry maps it to another."""


def old_names(module: str) -> Callable[[str], object]:
    """A module-level `__getattr__` that finds what old pickles expect in that module."""
    renamed = MOVED[module.removeprefix("pacregistry.")]

    def find(name: str) -> object:
        if name in renamed:
            return pkgutil.resolve_name(f"pacregistry.{renamed[name]}")
        if name in pickling.STORED:
            return getattr(pickling, name)
        if name[0].isupper():
            return getattr(sys.modules["pacregistry"], name)
        raise AttributeError(f"module {module!r} has no attribute {name!r}")

    return find


class _Forwarder:
    """An import hook for the modules in MOVED that no longer exist, and for their packages."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        is_listed = name.startswith("pacregistry.") and any(
            f"pacregistry.{module}.".startswith(f"{name}.") for module in MOVED
        )
        return ModuleSpec(name, self, is_package=True) if is_listed else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        if module.__name__.removeprefix("pacregistry.") in MOVED:
            vars(module)["__getattr__"] = old_names(module.__name__)


def catalogue_updates(bound: Any) -> dict[str, object]:
    """The fields that make a built-in bound from an earlier release equal to today's, or {} if none do.

    The two must have the same formulas and ranges. The reference may have changed, and a parameter may have
    gained a `condition` and a `bernoulli_value`.
    """
    # The registry imports the bounds, so it can be imported only now.
    today = importlib.import_module("pacregistry.bounds.registry.lookup").shipped_bound(bound.name)
    if today is None or _mathematics(today) != _mathematics(bound):
        return {}
    if any(
        old.condition not in ("", new.condition)
        for old, new in zip(bound._declared, today._declared, strict=True)
    ):
        return {}
    unset = tuple(parameter for parameter in today._declared if parameter.name not in bound.settings)
    return {"reference": today.reference, "_declared": today._declared, "parameters": unset}


def _mathematics(bound: Any) -> tuple[object, ...]:
    ranges = [(p.name, p.interval, p.kind, p.unit_loss_value) for p in bound._declared]
    return type(bound), bound._formulas, bound.limits, ranges


def install() -> None:
    sys.meta_path.append(_Forwarder())
