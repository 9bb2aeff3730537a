"""Opening pickles from earlier releases: classes that have moved, and built-in bounds described anew."""

import importlib
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

# A name is looked for in each of the new modules in turn.
MOVED = {
    "pacregistry.auditing": (),
    "pacregistry.auditing.counterexample": ("pacregistry.validity.counterexample",),
    "pacregistry.auditing.frequencies": ("pacregistry.certificates.coverage",),
    "pacregistry.auditing.search": ("pacregistry.validity.audit",),
    "pacregistry.declaration.functions": ("pacregistry.atoms.trusted", "pacregistry.atoms.klinv"),
}


class _Forwarder:
    """An import hook that stands in for the modules in MOVED."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self, is_package=True) if name in MOVED else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        for name in reversed(MOVED[module.__name__]):
            members = vars(importlib.import_module(name))
            vars(module).update({key: value for key, value in members.items() if not key.startswith("__")})


def catalogue_updates(bound: Any) -> dict[str, object]:
    """Today's reference and parameters for a built-in bound from an earlier release, to make them equal.

    The mathematics must be the same. A parameter may since have gained a `condition` and a `bernoulli_value`.
    """
    # The registry imports the bounds, so it can be imported only now.
    today = importlib.import_module("pacregistry.registry.lookup").shipped_bound(bound.name)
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
    return type(bound), bound._formulas, bound.min_n, bound.max_loss, ranges


def install() -> None:
    sys.meta_path.append(_Forwarder())
