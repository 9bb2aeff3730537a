"""The built-in bounds. They are registered through the same hooks as any other plugin's."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from pacregistry import hookimpl

if TYPE_CHECKING:
    from pacregistry import Bound, Premise


@hookimpl
def pacregistry_bounds() -> "list[Bound]":
    from pacregistry_bounds import (
        catoni,
        inverse_kl,
        other_divergences,
        per_example,
        square_root,
        unbounded,
        votes,
    )

    families = (catoni, square_root, inverse_kl, other_divergences, unbounded, per_example, votes)
    return [bound for family in families for bound in family.BOUNDS]


@hookimpl
def pacregistry_premises() -> "list[Premise]":
    from pacregistry_bounds.premises import PREMISES

    return PREMISES


@hookimpl
def pacregistry_aliases() -> dict[str, list[str]]:
    from pacregistry_bounds.aliases import ALIASES

    return ALIASES


@hookimpl
def pacregistry_commands() -> list[Callable[..., None]]:
    from pacregistry_bounds.paper import paper

    return [paper]
