"""The two things that a file can be read as: runs to certify, and a risk prior."""

from typing import Any

import numpy as np

from pacregistry.errors import PacRegistryError
from pacregistry.priors.risk_prior import RiskPrior
from pacregistry.reports import rounding
from pacregistry.reports.certificate_table import Runs
from pacregistry.reports.files.columns import Columns
from pacregistry.reports.files.quantities import QUANTITIES, meaning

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


def runs_from_flags(flags: dict[str, float]) -> Runs:
    values = {key: np.array([value], dtype=float) for key, value in flags.items()}
    _complete(values, lambda key: PacRegistryError(f"{flag_of(key)} is needed, or a FILE that has it."))
    for key, value in flags.items():
        quantity = QUANTITIES[key]
        if not quantity.admits(value) or (quantity.whole and value % 1):
            raise PacRegistryError(f"{key} = {rounding.given(value)} must be {quantity.demand}.")
    return Runs(values, {key: [value] for key, value in flags.items() if key in ("risk", "n", *_DIVERGENCES)})


def runs_from_file(columns: Columns, flags: dict[str, float]) -> Runs:
    """A flag gives one value for every row, in place of a column."""
    size, notes = len(columns.sheet.places), []
    values: dict[str, Any] = {}
    for key, sources in _SOURCES.items():
        if key in flags:
            if named := [QUANTITIES[source].flag for source in sources if source in columns.options.columns]:
                raise PacRegistryError(f"Give only one of {flag_of(key)} and {named[0]}.")
            values[key] = np.full(size, float(flags[key]))
            unused = [repr(name) for name in columns.sheet.columns if meaning(name) in sources]
            if key == "n" and unused and not np.all(columns.read(*(columns.find("n") or ())) == flags[key]):
                raise PacRegistryError(
                    f"-n {rounding.given(flags[key])} disagrees with the column {unused[0]}. Drop the "
                    "flag, or rename the column."
                )
            notes.append(
                f"{key} = {rounding.given(flags[key])} from {flag_of(key)}"
                + f", not from {', '.join(unused)}" * bool(unused and key != "n")
            )
        elif (
            key == "test_risk" and "test_n" not in values and not set(sources) & set(columns.options.columns)
        ):
            if any(meaning(name) in sources for name in columns.sheet.columns):
                notes.append("the held-out score was not used, since its sample size is unknown (--test-n)")
        elif found := columns.find(*sources):
            values[key] = columns.read(*found)
            if found[0] == "kl_over_n" and "n" in values:
                values[key] = values[key] * values["n"]
    _complete(values, lambda key: columns.missing(_SOURCES[key], flag_of(key)))
    kept = {}
    for name, cells in columns.sheet.columns.items():
        kept[name] = [_plain(cell) for cell in (cells.tolist() if isinstance(cells, np.ndarray) else cells)]
    return Runs(values, kept, columns.notes() + [f"Also: {'; '.join(notes)}."] * bool(notes))


def _plain(cell: Any) -> Any:
    return cell if isinstance(cell, str | int | float | None) else str(cell)


def prior_from_file(columns: Columns, losses: bool, n: float) -> tuple[RiskPrior, dict[str, Any]]:
    """The prior, and the columns that it did not use."""
    sheet = columns.sheet
    if losses:
        if len(sheet.columns) != n:
            raise PacRegistryError(
                f"With --losses, {sheet.source} needs one row for each predictor and one column for "
                "each of the "
                f"{n:.0f} examples. It has {len(sheet.places)} rows and {len(sheet.columns)} columns."
            )
        total = sum(columns.read("risk", name) for name in sheet.columns)
        columns.used = {"": f"losses of one predictor a row, on {len(sheet.columns)} examples"}
        return RiskPrior(total / len(sheet.columns)), {}
    found = columns.find("risk", "accuracy")
    if found is None and len(sheet.columns) == 1 and not sheet.named:
        found = "risk", next(iter(sheet.columns))
    if found is None:
        raise PacRegistryError(
            f"{columns.missing(('risk', 'accuracy'))} For a matrix of per-example losses, pass --losses."
        )
    risks, weights = columns.read(*found), {}
    if found := columns.find("weight", "log_weight"):
        weights[f"{found[0]}s"] = columns.read(*found)
    else:
        columns.used[""] = "equal weights"
    return RiskPrior(risks, **weights), {
        name: c for name, c in sheet.columns.items() if name not in columns.used
    }
