"""Warnings for a plain reading that would be too low if a column is not what it seems."""

import re
from collections.abc import Callable

import numpy as np

from pacregistry.hints import Floats, Reals
from pacregistry.io import numbers
from pacregistry.io.columns import Columns, Found
from pacregistry.io.names import meaning, words
from pacregistry.io.quantities import QUANTITIES, WEIGHTS

_LEAST_LIKELY_KL = 1.0  # A posterior that has learnt anything is more than one nat from its prior.
# Words in the name of a KL that was divided by something, or multiplied by a coefficient.
_RESCALED = re.compile(r"per|mean|avg|average|norm\w*|scaled|weighted|loss|over|example|sample|batch|[nk]")
_SAMPLED = re.compile("sampled|estimated?|monte|montecarlo|mc")
_COEFFICIENT = re.compile("weight|scale|beta|lambda|factor|target|max|limit")
_RANGE, _RATE = re.compile("loss|max|min|range"), re.compile("errors?|err|01")
_TOO_LOW = "these certificates are too low"


def _unused(columns: Columns, key: str, test: Callable[[str, Floats], object]) -> str | None:
    """The first column that resembles a quantity which no flag has placed, and that passes the test."""
    for found in columns.resembling() if key not in columns.flagged else ():
        cells = columns.sheet.columns[found.name]
        if found.key == key and test(found.name, numbers.parse(cells, _as_decimal, lenient=True).values):
            return found.name
    return None


def _as_decimal(text: str) -> float:
    return numbers.as_thousands(text) if "," in text else float(text)


def _says(name: str, pattern: re.Pattern[str]) -> bool:
    return any(map(pattern.fullmatch, words(name)))


def mind_kl(columns: Columns, name: str, kl: Floats) -> None:
    """Some published logs have KL/n under the name KL, and others one KL for each layer."""
    flagged, usual = "kl" in columns.flagged, meaning(columns.sheet.heading(name))
    # A column of another name is read only by a flag, so there the flag confirms nothing.
    if "kl" not in columns.options.scale and not (flagged and usual):
        confirm = f"--kl-column {name!r}" if usual else "--scale kl=1"
        advice = f"{_TOO_LOW}: pass --kl-over-n-column {name!r}. If it is KL, {confirm} confirms that."
        if 0 < np.median(kl) < _LEAST_LIKELY_KL:
            columns.caution(f"{name!r} is mostly below {_LEAST_LIKELY_KL:g} nat. If it holds KL/n, {advice}")
        elif not usual and _says(name, _RESCALED):
            columns.caution(f"Going by its name, {name!r} may be rescaled. If it holds KL/n, {advice}")
    if other := _unused(columns, "kl", lambda name, own: np.any(own > kl) and not _says(name, _COEFFICIENT)):
        columns.caution(
            f"{other!r} is larger than {name!r}, which was read. If that is not the whole KL, "
            f"{_TOO_LOW}. --kl-column chooses."
        )


def mind_n(columns: Columns, n: Reals) -> None:
    """The examples that a prior was trained on do not count, and n_samples may be the number of draws."""
    # A value below 1 is a share of the examples.
    if name := _unused(columns, "n", lambda _, own: np.any((own >= 1 / n) & (own < n))):
        columns.caution(
            f"{name!r} was not used. If it counts posterior draws, or shows that the bound has fewer "
            f"than n examples that the prior never saw, {_TOO_LOW}. --ignore-column {name!r} says that "
            "it does neither."
        )


def mind_subsample(columns: Columns) -> None:
    """A share below 1 is a setting of the training."""
    if name := _unused(columns, "subsample", lambda _, own: np.any(own > 1)):
        columns.caution(
            f"{name!r} was not used. If the risk was measured on only so many examples, {_TOO_LOW}. "
            f"--ignore-column {name!r} says that it was not."
        )


def mind_range(columns: Columns, risk: Found, low: float, high: float) -> None:
    """A risk may lie in [0, 1] although the loss does not. An error rate has no other loss behind it."""

    def is_beyond(name: str, own: Floats) -> bool:
        return all(map(_RANGE.fullmatch, words(name.rpartition(".")[2]))) and bool(
            np.any((own < low) | (own > high))
        )

    is_rate = risk.key == "accuracy" or _says(risk.name, _RATE)
    if not is_rate and (name := _unused(columns, "loss_range", is_beyond)):
        columns.caution(
            f"{name!r} was not used, and lies outside [{low:g}, {high:g}]. If the risk is a mean of such "
            f"losses, {_TOO_LOW}: pass --loss-range. --ignore-column {name!r} says that it is not."
        )


def mind_sampling(columns: Columns, risk: Found) -> None:
    """For a risk with no Monte Carlo step. A flag on a usual name such as mc_risk says that it is exact."""
    if not meaning(columns.sheet.heading(risk.name)) and _says(risk.name, _SAMPLED):
        columns.caution(
            f"{risk.name!r} was read as exact. If it is a mean over posterior draws, {_TOO_LOW}: `certify` "
            "pays for that with --mc-samples and --mc-delta."
        )


def mind_weights(columns: Columns) -> None:
    """For a prior that was given equal weights."""
    for key, name in [found for found in columns.resembling() if found.key in WEIGHTS][:1]:
        columns.caution(
            f"The prior has equal weights. If {name!r} holds its weights, pass {QUANTITIES[key].flag} "
            f"{name!r}, or else --ignore-column {name!r}."
        )
