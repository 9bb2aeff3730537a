"""Which bounds a table shows, and how it names them."""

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


def settings_text(parameters: dict[str, Any]) -> str:
    """Enough digits to tell a value from the whole number next to it."""
    digits = {name: 6 + max(0, -_magnitude(value - round(value)) - 1) for name, value in parameters.items()}
    return ", ".join(
        f"{name}={rounding.significant(value, digits=min(digits[name], 17) if abs(value) >= 0.5 else 6)}"
        for name, value in parameters.items()
    )


def _magnitude(value: float) -> int:
    return int(f"{value:e}".partition("e")[2])
