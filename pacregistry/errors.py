"""The library's one error and one warning."""

import contextlib
import difflib
import re
import sys
import warnings
from collections.abc import Iterable, Iterator
from typing import Any


class PacRegistryError(ValueError):
    """Bad input, or a result that cannot be given safely. The message names the cause."""


class PacRegistryWarning(UserWarning):
    """A result that comes with a caveat, or a plugin that did not load."""


def warn(message: str | PacRegistryWarning) -> None:
    """Warn at the first frame outside the library, which is the line that the user wrote."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("pacregistry."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, PacRegistryWarning, stacklevel=level)


@contextlib.contextmanager
def ignoring(category: type[Warning], package: str) -> Iterator[None]:
    """Silence one package's warnings of one kind.

    `catch_warnings` restores the whole list of filters, so two threads can leave each other's installed for
    good. This adds one filter and takes the same one out.
    """
    filters: Any = warnings.filters
    entry = ("ignore", None, category, re.compile(rf"{package}\b"), 0)
    filters.insert(0, entry)
    try:
        yield
    finally:
        with contextlib.suppress(ValueError):  # Someone has reset the filters meanwhile.
            filters.remove(entry)


@contextlib.contextmanager
def needs_extra(name: str) -> Iterator[None]:
    """Around the imports of a module that works only with an extra installed."""
    try:
        yield
    except ModuleNotFoundError as error:
        error.add_note(f"This needs an extra: pip install 'pacregistry[{name}]'.")
        raise


def suggestion(word: str, choices: Iterable[str]) -> str:
    """A "did you mean" sentence with a leading space, or nothing."""
    close = difflib.get_close_matches(word.lower(), list(choices), n=1)
    return f" Did you mean {close[0]!r}?" if close else ""
