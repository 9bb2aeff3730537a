"""The hooks that a plugin may implement."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

import pluggy

if TYPE_CHECKING:
    from pacregistry.bounds.bound import Bound

GROUP = "pacregistry"
hookimpl = pluggy.HookimplMarker(GROUP)
_hookspec = pluggy.HookspecMarker(GROUP)


@_hookspec
def pacregistry_bounds() -> "Iterable[Bound]":
    """Return the plugin's bounds, as a list of `Bound`, `LossBound` and `VoteBound`."""
    return []


@_hookspec
def pacregistry_premises() -> Iterable[object]:
    """Return a list of `Premise`. This hook is called only on pacregistry's own distribution."""
    return []


@_hookspec
def pacregistry_aliases() -> dict[str, list[str]]:
    """Return the other names of each bound. This hook is called only on pacregistry's own distribution."""
    return {}


@_hookspec
def pacregistry_commands() -> Iterable[Callable[..., object]]:
    """Return the plugin's commands, as a list of functions that typer can turn into commands."""
    return []
