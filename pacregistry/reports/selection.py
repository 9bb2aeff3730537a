"""Which bounds a table shows, and how it names them."""

import math
from collections.abc import Iterable
from typing import Any

from pacregistry.assumptions.gate import admitted
from pacregistry.assumptions.report import check
from pacregistry.declaration.bound import Bound
from pacregistry.errors import PacRegistryError
from pacregistry.registry.lookup import BoundLike, registered
from pacregistry.reports import rounding

Bounds = BoundLike | Iterable[BoundLike] | None


def chosen(bounds: Bounds, assume: bool) -> list[Bound]:
    """The bounds, past the gate. None stands for those tagged "main"."""
    if bounds is None:
        bounds = registered("main")
    found = [admitted(bound, assume) for bound in ([bounds] if isinstance(bounds, str | Bound) else bounds)]
    if not found:
        raise PacRegistryError(
            "There is no bound to use. Name one; `pacregistry plugins` shows what is loaded."
        )
    return list(dict.fromkeys(found))


def assumptions(bound: Bound, assume: bool) -> str:
    return "assumed" if assume else check(bound).status


def settings_text(bound: Bound, values: dict[str, Any]) -> str:
    """The open parameters, each with enough digits to tell it from the nearer end of its range."""
    parts = []
    for parameter in (p for p in bound.parameters if p.name in values):
        value = values[parameter.name]
        distance = min(abs(value - end) for end in parameter.limits)
        extra = max(0, int(math.log10(abs(value) / distance))) if value and 0 < distance < math.inf else 0
        parts.append(f"{parameter.name}={rounding.significant(value, digits=min(6 + extra, 17))}")
    return ", ".join(parts)
