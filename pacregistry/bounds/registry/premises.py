"""The premises of validity proofs: the built-in ones, and those that a caller supplies."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

from pacregistry.atoms.trusted import TrustedCall, TrustedFunction
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.premise import Premise
from pacregistry.bounds.registry import discovery
from pacregistry.bounds.registry.lookup import BoundLike, get


@cache
def shipped_premises() -> tuple[Premise, ...]:
    """The built-in premises. Other plugins cannot add any, or each could declare its own bounds valid."""
    return tuple(
        premise
        for plugin in discovery.own_plugins()
        for premise in plugin.call("pacregistry_premises", lambda p: isinstance(p, Premise), "a Premise")
    )


def shipped_functions() -> dict[str, TrustedFunction]:
    """The numerical functions in the built-in premises, by name."""
    calls = (call for premise in shipped_premises() for call in premise.bound.b.atoms(TrustedCall))
    return {call.function.name: call.function for call in calls}


def coq_library_folder() -> Path:
    """Where the built-in plugin keeps the Coq proofs of its premises."""
    [module] = (module for plugin in discovery.own_plugins() for module in plugin.manager.get_plugins())
    return Path(module.__file__).with_name("coq")


def as_premises(given: Iterable[Premise | BoundLike] | Premise | BoundLike) -> tuple[Premise, ...]:
    """A caller's premises as `Premise`s. Each may also be given as a Bound or a registered name."""
    items = [given] if isinstance(given, Premise | Bound | str) else given
    return tuple(item if isinstance(item, Premise) else Premise(get(item)) for item in items)
