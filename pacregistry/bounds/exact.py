"""The former home of these names, until their importers are repointed."""

from pacregistry.bounds.building import rewritten, substitute, would_explode
from pacregistry.bounds.constants import by_symbol, exact

__all__ = ["by_symbol", "exact", "rewritten", "substitute", "would_explode"]
