"""The library's exception and warning classes, and helpers for wording their messages."""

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
"""Whether messages should name options as command-line flags, rather than as keyword arguments."""


@public
class PacRegistryError(ValueError):
    """Raised for invalid input, or for a result that cannot be computed reliably. The message says why."""


@public
class PacRegistryWarning(UserWarning):
    """Warns that a result comes with a caveat, or that a plugin did not load."""


def warn(message: str | PacRegistryWarning) -> None:
    """Warn at the first frame outside the library, which is the line that the user wrote."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("pacregistry."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, PacRegistryWarning, stacklevel=level)


@contextlib.contextmanager
def ignore_warnings(category: type[Warning], package: str) -> Iterator[None]:
    """A thread-safe context that ignores one category of warnings from one package.

    `warnings.catch_warnings` restores the whole list of filters, so one thread can reinstall another's filter
    permanently. This adds one filter and then removes that same filter.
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
    """A context for importing optional dependencies. If one is missing, the error names the extra."""
    try:
        yield
    except ModuleNotFoundError as error:
        error.add_note(f"This needs an extra: pip install 'pacregistry[{name}]'.")
        raise


def option(name: str, value: object = None) -> str:
    """An option, with its value if given, as the user would type it: `--decimal ,` or `decimal=','`."""
    if not command_line.get():
        return f"{name}={'' if value is None else repr(value)}"
    flag = name.replace("_", "-")
    if value is None or isinstance(value, bool):
        return "-n" if name == "n" else f"--no-{flag}" if value is False else f"--{flag}"
    if isinstance(value, dict):
        value = " ".join(f"{key}={item}" for key, item in value.items())
    is_users_text = name.endswith("_column") or name == "sheet"
    return f"{option(name)} {repr(value) if is_users_text else value}"


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A "did you mean" sentence with a leading space, or "" if no choice is close to the word."""
    spelt = {choice.lower(): choice for choice in choices}
    close = difflib.get_close_matches(word.lower(), spelt, n=1)
    return f" Did you mean {spelt[close[0]]!r}?" if close else ""


def short_list(items: Iterable[object], most: int = 8) -> str:
    """A comma-separated list for a message, truncated after `most` items."""
    listed = [f"{item!s:.80}" for item in items]
    more = f" and {len(listed) - most:,} more" if len(listed) > most else ""
    return ", ".join(listed[:most]) + more
