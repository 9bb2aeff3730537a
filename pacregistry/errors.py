"""The library's one error and one warning."""

import contextlib
import difflib
import re
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from typing import Any

from pacregistry.pickling import public

command_line = ContextVar("command_line", default=False)
"""Whether messages are for the command line, where options are flags. Otherwise they are keywords."""


@public
class PacRegistryError(ValueError):
    """Bad input, or a result that cannot be given safely. The message names the cause."""


@public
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


def option(name: str, value: object = None) -> str:
    """A keyword and any value, as the user would type them: `--decimal ,` or `decimal=','`."""
    if not command_line.get():
        return f"{name}={'' if value is None else repr(value)}"
    flag = name.replace("_", "-")
    if value is None or isinstance(value, bool):
        return "-n" if name == "n" else f"--no-{flag}" if value is False else f"--{flag}"
    if isinstance(value, dict):
        value = " ".join(f"{key}={item}" for key, item in value.items())
    is_users_text = name.endswith("_column") or name == "sheet"
    return f"{option(name)} {repr(value) if is_users_text else value}"


def suggestion(word: str, choices: Iterable[str]) -> str:
    """A "did you mean" sentence with a leading space, or nothing."""
    close = difflib.get_close_matches(word.lower(), list(choices), n=1)
    return f" Did you mean {close[0]!r}?" if close else ""


def some(items: Iterable[object], most: int = 8) -> str:
    """A list for a message, cut short if it is long."""
    listed = [f"{item!s:.80}" for item in items]
    more = f" and {len(listed) - most:,} more" if len(listed) > most else ""
    return ", ".join(listed[:most]) + more
