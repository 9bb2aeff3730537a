"""A file, or flags alone, read as runs to certify."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from pacregistry.declaration.bound import Bound
from pacregistry.errors import PacRegistryError
from pacregistry.numerics import inputs
from pacregistry.reports import rounding
from pacregistry.reports.certificate_table import Runs
from pacregistry.reports.files.columns import Columns
from pacregistry.reports.files.quantities import QUANTITIES, meaning, says_percent

_SOURCES = {
    "risk": ("risk", "accuracy"),
    "n": ("n",),
    "kl": ("kl", "kl_over_n"),
    **{
        key: (key,) for key in ("renyi", "divergence", "delta", "mc_samples", "mc_delta", "choices", "test_n")
    },
    "test_risk": ("test_risk", "test_accuracy"),
}
_DIVERGENCES = ("kl", "renyi", "divergence")


def flag_of(key: str) -> str:
    return "-n" if key == "n" else f"--{key.replace('_', '-')}"


def _complete(values: dict[str, Any], missing: Any) -> None:
    for key in ("risk", "n", "delta"):
        if key not in values:
            raise missing(key)
    if not any(key in values for key in _DIVERGENCES):
        raise missing("kl")
    for key, partner in (("mc_samples", "mc_delta"), ("mc_delta", "mc_samples"), ("test_risk", "test_n")):
        if key in values and partner not in values:
            raise missing(partner)


def runs_from_flags(flags: dict[str, float], max_loss: float) -> Runs:
    values = {key: np.array([value], dtype=float) for key, value in flags.items()}
    _complete(values, lambda key: PacRegistryError(f"{flag_of(key)} is needed, or a FILE that has it."))
    for key, value in flags.items():
        quantity = QUANTITIES[key]
        if not quantity.admits(value) or (quantity.whole and value % 1):
            raise PacRegistryError(f"{key} = {rounding.given(value)} must be {quantity.demand}.")
    inputs.checked("risk", flags["risk"], 0, max_loss)
    return Runs(values, {key: [value] for key, value in flags.items() if key in ("risk", "n", *_DIVERGENCES)})


def runs_from_file(columns: Columns, flags: dict[str, float], bounds: Iterable[Bound] = ()) -> Runs:
    """A flag gives one value for every row, in place of a column."""
    size, notes = len(columns.sheet.places), []
    values: dict[str, Any] = {}
    read_from: dict[str, str] = {}
    replaced: dict[str, str] = {}
    for key, sources in _SOURCES.items():
        present = [name for name in columns.sheet.columns if meaning(name) in sources]
        named = [QUANTITIES[source].flag for source in sources if source in columns.options.columns]
        if key in flags:
            if named:
                raise PacRegistryError(f"Give only one of {flag_of(key)} and {named[0]}.")
            values[key] = np.full(size, float(flags[key]))
            notes.append(f"{key} = {rounding.given(flags[key])} from {flag_of(key)}")
            if key == "n" and present:
                _require_equal(columns, present[0], flags[key], "-n")
            else:
                replaced |= dict.fromkeys(present, key)
        elif key == "test_risk" and "test_n" not in values and not named:
            notes += ["the held-out score was not used, since its size is unknown (--test-n)"] * bool(present)
        elif found := columns.find(*sources):
            values[key], read_from[key] = columns.read(*found), found[1]
            if found[0] == "kl_over_n" and "n" in values:
                values[key] = values[key] * values["n"]
    _complete(values, lambda key: columns.missing(_SOURCES[key], flag_of(key)))
    _require_one_held_out_set(columns, read_from)
    for bound in bounds:
        for name in columns.sheet.columns:
            if name.lower() in bound.settings and name.lower() in map(str, bound.family.D.free_symbols):
                _require_equal(columns, name, bound.settings[name.lower()], f"{bound.spec}, whose D it sets,")

    kept: dict[str, list[Any]] = {}
    for name, cells in columns.sheet.columns.items():
        cells = cells.tolist() if isinstance(cells, np.ndarray) else cells
        shown = f"{name} (not used)" if name in replaced and name not in columns.used else name
        kept[shown] = [cell if isinstance(cell, str | int | float | None) else str(cell) for cell in cells]
    for key, name in read_from.items():
        # The same run gives the same row, however its numbers were spelt.
        if meaning(name) == key and not says_percent(name):
            kept[name] = [int(value) if QUANTITIES[key].whole else value for value in values[key].tolist()]
    kept |= {f"{key} (used)": [flags[key]] * size for key in replaced.values()}
    return Runs(values, kept, columns.notes() + [f"Also: {'; '.join(notes)}."] * bool(notes))


def _require_equal(columns: Columns, name: str, value: float, source: str) -> None:
    differs = columns.numbers(name) != value
    if differs.any():
        index = int(np.argmax(differs))
        raise PacRegistryError(
            f"{columns.sheet.where(index, name)}: {columns.sheet.columns[name][index]} disagrees with "
            f"{source} at {rounding.given(value)}. Change the flag, split the file, or rename the column."
        )


def _require_one_held_out_set(columns: Columns, read_from: dict[str, str]) -> None:
    names = [read_from[key] for key in ("test_risk", "test_n") if key in read_from]
    kinds = {match[0] for name in names if (match := re.search("val|test", name.lower()))}
    if len(kinds) > 1 and not any(key.startswith("test_") for key in columns.options.columns):
        raise PacRegistryError(
            f"{columns.sheet.source}: {names[0]!r} and {names[1]!r} seem to be about different held-out "
            f"sets. Give the size with --test-n, or confirm it with --test-n-column {names[1]!r}."
        )
