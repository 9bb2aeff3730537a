"""The theorems that proofs start from."""

from collections.abc import Iterable
from functools import cache

from pacregistry.bounds.bound import Bound
from pacregistry.bounds.premise import Premise
from pacregistry.bounds.registry import discovery, hooks
from pacregistry.bounds.registry.lookup import BoundLike, get


@cache
def shipped() -> tuple[Premise, ...]:
    """The premises of pacregistry's own distribution. No other plugin is asked: none can vouch for itself."""
    own = [plugin for plugin in discovery.installed() if plugin.name.partition(":")[0] == hooks.GROUP]
    return tuple(
        premise
        for plugin in own
        for premise in plugin.call("pacregistry_premises", lambda it: isinstance(it, Premise), "a Premise")
    )


def as_premises(given: Iterable[Premise | BoundLike] | Premise | BoundLike) -> tuple[Premise, ...]:
    """A caller's own premises, each of which may be a Bound or a registered name."""
    items = [given] if isinstance(given, Premise | Bound | str) else given
    return tuple(item if isinstance(item, Premise) else Premise(get(item)) for item in items)
