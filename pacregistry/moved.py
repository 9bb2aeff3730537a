"""Module names that pickles from earlier releases hold, and where their classes are now."""

import importlib
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType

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


def install() -> None:
    sys.meta_path.append(_Forwarder())
