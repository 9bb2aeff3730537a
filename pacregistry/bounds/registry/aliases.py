"""The other names of the built-in bounds. Plugins cannot add any, so an alias means the same everywhere."""

import unicodedata
from functools import cache

from pacregistry.bounds.registry import discovery

# The Unicode categories of accents, spaces, dashes and underscores.
_IGNORED = {"Mn", "Zs", "Pd", "Pc"}


def plain_spelling(name: str) -> str:
    """The name without case, accents, spaces, dashes or underscores, so that f_quad is fquad."""
    letters = unicodedata.normalize("NFKD", name).casefold().replace("λ", "lambda")
    return "".join(letter for letter in letters if unicodedata.category(letter) not in _IGNORED)


@cache
def aliases() -> dict[str, list[str]]:
    """The aliases of each built-in bound that has any."""
    return {
        name: others
        for plugin in discovery.own_plugins()
        for table in plugin.call("pacregistry_aliases", lambda item: isinstance(item, dict), "a dict")
        for name, others in table.items()
    }
