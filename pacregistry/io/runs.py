"""A table, or single values alone, read as runs to certify."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from pacregistry.declaration.bound import Bound
from pacregistry.errors import PacRegistryError
from pacregistry.hints import Floats
from pacregistry.io import doubts
from pacregistry.io.columns import Columns, Found
from pacregistry.io.names import is_sampled, meaning
from pacregistry.io.quantities import DIVERGENCES, QUANTITIES, RISKS, flag_of
from pacregistry.io.sheet import Cells
from pacregistry.io.values import Values

if TYPE_CHECKING:
    import pandas

# Each input, and the forms in which a column may hold it.
_FORMS = {
    "risk": RISKS,
    "n": ("n",),
    "kl": ("kl", "kl_over_n"),
    **{key: (key,) for key in ("renyi", "divergence", "bits", "delta", "mc_samples", "mc_delta", "choices")},
    "test_n": ("test_n",),
    "test_risk": ("test_risk", "test_accuracy"),
}
_PARTNERS = {"mc_samples": "mc_delta", "mc_delta": "mc_samples", "test_risk": "test_n"}


@dataclass
class Runs:
    """What is known about each run.

    Attributes:
        values: An array for each input that is known, by the name of its keyword in `certify_table`.
        kept: The input's columns, to pass on.
        inputs: Those of them that the values came from.
        index: The labels of a DataFrame's rows.
    """

    values: dict[str, Floats]
    kept: dict[str, Cells]
    inputs: list[str]
    notes: list[str] = field(default_factory=list)
    index: "pandas.Index[Any] | None" = None

    def __len__(self) -> int:
        return len(self.values["risk"])


def _lacking(known: Iterable[str]) -> list[str]:
    """The inputs that are needed and not known."""
    keys = set(known)
    needed = ["risk", "n", "delta", *([] if keys & set(DIVERGENCES) else ["kl"])]
    needed += [partner for key, partner in _PARTNERS.items() if key in keys]
    return [key for key in needed if key not in keys]


def _constants(flags: Mapping[str, float], size: int) -> dict[str, Floats]:
    """Risks and divergences are checked where they are used, against the loss's range and the bound."""
    for key, value in flags.items():
        quantity = QUANTITIES[key]
        if not quantity.score and key not in ("kl", "renyi") and not quantity.admits(np.array([value]))[0]:
            raise PacRegistryError(f"{key} = {value:.15g} must be {quantity.demand}.")
    return {key: np.full(size, float(value)) for key, value in flags.items()}


def runs_from_flags(flags: Mapping[str, float]) -> Runs:
    if lacking := _lacking(flags):
        raise PacRegistryError(f"{flag_of(lacking[0])} is needed, or a FILE that has it.")
    values = _constants(flags, 1)
    kept = {key: array for key, array in values.items() if key in ("risk", "n", *DIVERGENCES)}
    return Runs(values, kept, list(kept))


def runs_from_table(
    reader: Values, flags: Mapping[str, float], bounds: Iterable[Bound] = (), subsample: float | None = None
) -> Runs:
    """A flag gives one value for every row, in place of a column."""
    columns = reader.columns
    plan, remarks = _plan(reader, flags)
    if lacking := _lacking([*plan, *flags]):
        raise columns.missing(_FORMS[lacking[0]], also=[_FORMS[key] for key in lacking[1:]])
    replaced = {name: key for key in flags if key != "n" for _, name in columns.named_like(*_FORMS[key])}
    columns.settled |= replaced.keys()
    columns.keep_runs([name for _, name in plan.values()])
    values = _constants(flags, len(columns.sheet)) | {key: reader.read(found) for key, found in plan.items()}
    if "n" in flags:
        require_same_n(reader, flags["n"])
    _require_nothing_overlooked(columns, plan, values)
    remarks += _parameter_columns(reader, bounds)

    kept = {f"{n} (not used)" if n in replaced else n: cells for n, cells in columns.sheet.shown.items()}
    for key, (_, name) in plan.items():
        # The same run gives the same row, however its numbers were spelt.
        if meaning(name) == key and name in reader.as_written:
            exact = QUANTITIES[key].whole and values[key].max() < 2**63
            kept[name] = values[key].astype(np.int64) if exact else values[key]
    stated = {f"{key} (used)": values[key] for key in replaced.values()}
    if "kl" in plan and plan["kl"].key == "kl_over_n":
        values["kl"] = values["kl"] * values["n"]
    elif "kl" in plan:
        doubts.mind_kl(columns, plan["kl"].name, values["kl"])
    if "risk" in plan and "mc_samples" not in values:
        doubts.mind_sampling(columns, plan["risk"])
    _mind_subsample(reader, subsample, "bits" in values)
    doubts.mind_n(columns, values["n"])
    if "risk" in plan:
        doubts.mind_range(columns, plan["risk"], reader.risk.low, reader.risk.high)
    given = [f"{key} = {value:.15g} from {flag_of(key)}" for key, value in flags.items()]
    remarks = [f"{name!r} was not used" for name in replaced] + remarks
    notes = columns.notes() + ([f"Also: {'; '.join(given + remarks)}."] if given or remarks else [])
    inputs = [*(name for _, name in plan.values()), *stated]
    return Runs(values, kept | stated, inputs, notes, columns.sheet.index)


def _plan(reader: Values, flags: Mapping[str, float]) -> tuple[dict[str, Found], list[str]]:
    """The column for each input that no flag gives, and remarks on a held-out score that cannot be used."""
    columns, plan = reader.columns, {}
    for key, forms in _FORMS.items():
        named = [QUANTITIES[form].flag for form in forms if form in columns.flagged]
        if key in flags and named:
            raise PacRegistryError(f"Give only one of {flag_of(key)} and {named[0]}.")
        if key not in flags and not key.startswith("test_") and (found := columns.find(*forms)):
            plan[key] = found
    asked = "test_risk" in flags or any(form in columns.flagged for form in _FORMS["test_risk"])
    scores = columns.named_like(*_FORMS["test_risk"])
    if not asked and not scores:
        if "test_n" in flags or "test_n" in columns.flagged:
            raise columns.missing(_FORMS["test_risk"])
        return plan, []
    size = None if "test_n" in flags else columns.find("test_n")
    if size and "test_n" not in columns.flagged:
        # validation_size = 0.1 is a share of the data, and not a number of examples.
        size = (
            size if np.any(reader.parse(size.name, QUANTITIES["test_n"], lenient=True).values >= 1) else None
        )
    if not size and not asked and "test_n" not in flags:
        columns.settled |= {name for _, name in scores}
        names = " and ".join(repr(name) for _, name in scores)
        return plan, [f"the held-out score in {names} was not used, since its size is unknown (--test-n)"]
    score = None if "test_risk" in flags else columns.find(*_FORMS["test_risk"])
    return plan | {key: found for key, found in (("test_n", size), ("test_risk", score)) if found}, []


def require_same_n(reader: Values, n: float) -> None:
    """Of several columns, such as n_train and n_bound, the least is the one that a bound may use."""
    sizes = {
        found: np.fmin.reduce(reader.parse(found.name, QUANTITIES["n"]).values, initial=np.inf)
        for found in reader.columns.named_like("n")
    }
    if sizes:
        reader.require_equal(min(sizes, key=sizes.__getitem__), n, "-n")


def _mind_subsample(reader: Values, subsample: float | None, compressed: bool) -> None:
    """A column of its size must agree with the flag. Without one it stops a code length, and else warns."""
    columns = reader.columns
    if subsample is not None:
        for key, name in columns.resembling():
            if key == "subsample":
                reader.require_equal(Found("n", name), subsample, "--subsample")
        return
    if compressed:
        why = "the number of examples on which the risk was measured"
        columns.refuse_resembling("subsample", why, "Pay for that with --subsample and --subsample-delta")
    doubts.mind_subsample(columns)


def require_choices_read(columns: Columns) -> None:
    columns.refuse_resembling(
        "choices", "a number of options that were picked from", "Pay for them with --choices-column {name}"
    )


def _require_nothing_overlooked(columns: Columns, plan: Mapping[str, Found], known: Iterable[str]) -> None:
    """Refuse each guess that could lower a certificate, unless a flag has confirmed it."""
    sheet, guessed = columns.sheet, {key: f.name for key, f in plan.items() if f.key not in columns.flagged}
    if "choices" not in known:
        require_choices_read(columns)
    if "mc_samples" not in known:
        columns.refuse_resembling(
            "mc_samples",
            "the number of posterior draws behind the risk",
            "Pay for that estimate with --mc-samples-column {name} and --mc-delta",
        )
        if "risk" in guessed and is_sampled(guessed["risk"]):
            raise PacRegistryError(
                f"{sheet.source}: {guessed['risk']!r} seems to be a Monte Carlo estimate. Pay for it with "
                f"--mc-samples and --mc-delta, or if it is exact, pass {QUANTITIES[plan['risk'].key].flag} "
                f"{guessed['risk']!r}."
            )
    measured = [key for key in plan if key == "risk" or key in DIVERGENCES]
    outside = [key for key in measured if plan[key].name in sheet.shared]
    for key in outside if len(outside) < len(measured) and len(sheet) > 1 else ():
        if key in guessed:
            raise PacRegistryError(
                f"{sheet.source} has one {guessed[key]!r} beside {len(sheet)} rows, and it may belong to "
                f"only one of them. If it holds for all, pass {QUANTITIES[plan[key].key].flag} "
                f"{guessed[key]!r}."
            )
    names = [guessed[key] for key in ("test_risk", "test_n") if key in guessed]
    if len({match[0] for name in names if (match := re.search("val|test", name.lower()))}) > 1:
        raise PacRegistryError(
            f"{sheet.source}: {names[0]!r} and {names[1]!r} seem to be about different held-out sets. Give "
            f"the size with --test-n, or confirm it with --test-n-column {names[1]!r}."
        )


def _parameter_columns(reader: Values, bounds: Iterable[Bound]) -> list[str]:
    """A divergence is of one D, so a column named after a parameter of D must agree with the bound."""
    columns, remarks = reader.columns, {}
    names = [
        name for name in columns.sheet.columns if name not in columns.used and name not in columns.settled
    ]
    for bound in bounds:
        parameters = {parameter.name for parameter in bound.family.parameters}
        for name in names:
            if (symbol := name.lower().rpartition(".")[2]) not in parameters:
                continue
            if symbol in bound.settings and symbol in map(str, bound.family.D.free_symbols):
                reader.require_equal(
                    Found("divergence", name), bound.settings[symbol], f"{bound.spec}, whose D it sets,"
                )
            else:
                remarks[name] = (
                    f"{name!r} does not set a bound's parameter, as {bound.name}:{symbol}=... would"
                )
    return list(remarks.values())
