"""The two hooks that a plugin may implement."""

from typing import Any

import pluggy

GROUP = "pacregistry"
hookimpl = pluggy.HookimplMarker(GROUP)
_hookspec = pluggy.HookspecMarker(GROUP)


@_hookspec
def pacregistry_bounds() -> Any:
    """Return the plugin's bounds, as a list of `Bound`."""


@_hookspec
def pacregistry_commands() -> Any:
    """Return the plugin's commands, as a list of functions that typer can turn into commands."""
