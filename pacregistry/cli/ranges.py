"""Lists and ranges of numbers, as typed on the command line."""

import math

from pacregistry.errors import PacRegistryError

MOST_VALUES = 100_000
_DEFAULT_COUNT = 41


def read_numbers(flag: str, words: list[str]) -> list[float]:
    """Each word is a number, numbers joined by commas, or FROM:TO[:COUNT]."""
    values: list[float] = []
    for word in words:
        parts = word.split(",")
        if parts[0] == "0" and len(parts) == 2 and parts[1].isdigit() and parts[1] != "1":
            raise PacRegistryError(f"{flag} {word} looks like a decimal comma. Write 0.{parts[1]}.")
        for part in parts:
            try:
                first, *rest = map(float, part.split(":"))
                last, count = (*rest, _DEFAULT_COUNT)[:2] if rest else (first, 1)
                if rest and (
                    len(rest) > 2
                    or count % 1
                    or not 2 <= count <= MOST_VALUES
                    or not math.isfinite(last - first)
                ):
                    raise ValueError
            except ValueError:
                raise PacRegistryError(
                    f"Cannot read {flag} {word}. Give a number, a list like 0.01,0.02, or FROM:TO:COUNT "
                    f"with a COUNT from 2 to {MOST_VALUES}."
                ) from None
            steps = range(int(count))
            values += (
                [float(f"{first + (last - first) * i / (count - 1):.14g}") for i in steps]
                if rest
                else [first]
            )
    return values
