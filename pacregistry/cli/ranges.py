"""Lists and ranges of numbers, as typed on the command line."""

import math

from pacregistry.errors import PacRegistryError

_MAX_COUNT = 100_000
_DEFAULT_COUNT = 41


def read_numbers(flag: str, words: list[str]) -> list[float]:
    """Each word is a number, numbers joined by commas, or FROM:TO[:COUNT]."""
    values: list[float] = []
    for word in words:
        parts = word.split(",")
        if parts[0] == "0" and len(parts) == 2 and parts[1].isdigit() and parts[1] != "1":
            raise PacRegistryError(f"{flag} {word} looks like a decimal comma. Write 0.{parts[1]}.")
        try:
            for part in parts:
                values += _read_range(part) if ":" in part else [float(part)]
        except ValueError:
            raise PacRegistryError(
                f"Cannot read {flag} {word}. Give a number, a list like 0.01,0.02, or FROM:TO:COUNT with a "
                f"COUNT from 2 to {_MAX_COUNT}."
            ) from None
    return values


def _read_range(text: str) -> list[float]:
    """Evenly spaced values. They are rounded to 14 digits, so that 0.1:0.3:3 gives 0.2 exactly."""
    first, last, *rest = map(float, text.split(":"))
    [count] = rest or [_DEFAULT_COUNT]
    if count % 1 or not 2 <= count <= _MAX_COUNT or not math.isfinite(last - first):
        raise ValueError(text)
    return [float(f"{first + (last - first) * i / (count - 1):.14g}") for i in range(int(count))]
