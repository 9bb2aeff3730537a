"""The premises of validity proofs: the built-in ones, and those that a caller supplies."""

from collections.abc import Iterable
from functools import cache

from pacregistry.bounds.bound import Bound
from pacregistry.bounds.premise import Premise
from pacregistry.bounds.registry import discovery, hooks
from pacregistry.bounds.registry.lookup import BoundLike, get


@cache
def shipped_premises() -> tuple[Premise, ...]:
    """The built-in premises. Other plugins cannot add any, or each could declare its own bounds valid."""
    own = [plugin for plugin in discovery.installed_plugins() if plugin.name.partition(":")[0] == hooks.GROUP]
    return tuple(
        premise
        for plugin in own
        for premise in plugin.call("pacregistry_premises", lambda p: isinstance(p, Premise), "a Premise")
    )


def as_premises(given: Iterable[Premise | BoundLike] | Premise | BoundLike) -> tuple[Premise, ...]:
    """A caller's premises as `Premise`s. Each may also be given as a Bound or a registered name."""
    items = [given] if isinstance(given, Premise | Bound | str) else given
    return tuple(item if isinstance(item, Premise) else Premise(get(item)) for item in items)
