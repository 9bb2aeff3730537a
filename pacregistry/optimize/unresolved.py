"""What happens when a search cannot rule out a lower minimum than the one that it found.

An upper bound, such as a certificate, is still valid then, so the user gets a warning. A lower bound, such as
B_min or Q-bar, could be wrong, so the user gets an error.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from pacregistry.errors import PacRegistryError, warn

_required: ContextVar[bool] = ContextVar("global_minimum_required", default=False)


@contextmanager
def requiring_global_minimum(required: bool = True) -> Iterator[None]:
    """The context for searches whose result is reported as a lower bound."""
    token = _required.set(required)
    try:
        yield
    finally:
        _required.reset(token)


def is_global_minimum_required() -> bool:
    return _required.get()


def report_unresolved(finding: str, remedy: str) -> None:
    """Raise an error inside `requiring_global_minimum`, and otherwise warn."""
    if is_global_minimum_required():
        raise PacRegistryError(f"{finding} The result is a lower bound, and could be too high. {remedy}")
    warn(f"{finding} The result is valid, but a better one may exist.")
