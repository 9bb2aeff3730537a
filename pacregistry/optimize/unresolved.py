"""What happens when a search cannot rule out a lower minimum than the one that it found.

A certificate is still valid then, if a little high. A lower bound such as B_min or Q-bar would be wrong.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from pacregistry.errors import PacRegistryError, warn

_exhaustive: ContextVar[bool] = ContextVar("exhaustive", default=False)


@contextmanager
def exhaustive(required: bool = True) -> Iterator[None]:
    """Around searches whose result is stated as a lower bound, and so must be the global minimum."""
    token = _exhaustive.set(required)
    try:
        yield
    finally:
        _exhaustive.reset(token)


def is_exhaustive() -> bool:
    return _exhaustive.get()


def report_unresolved(finding: str, remedy: str) -> None:
    """Raise an error inside `exhaustive`, and otherwise warn."""
    if is_exhaustive():
        raise PacRegistryError(f"{finding} The result is a lower bound, and could be too high. {remedy}")
    warn(f"{finding} The result is valid, but a better one may exist.")
