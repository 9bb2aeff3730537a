"""A table of certificates: one row a run, one column a bound."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pacregistry.certificates.certificate import Certificate, certify
from pacregistry.certificates.evidence import NeedsOwnDivergence, natural_argument, require_usable
from pacregistry.certificates.holdout import holdout_bound
from pacregistry.declaration.bound import Bound
from pacregistry.errors import PacRegistryError
from pacregistry.numerics.forms import divergence_form
from pacregistry.numerics.progress import steps
from pacregistry.reports import rounding
from pacregistry.reports.table import Cell, Table

HELD_OUT = "held-out"


@dataclass
class Runs:
    """`values` holds an array for each of certify's inputs that is known. `kept` holds columns to pass on."""

    values: dict[str, Any]
    kept: dict[str, list[Any]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @property
    def size(self) -> int:
        return len(self.values["risk"])


def usable_argument(bound: Bound, known: Any, varying: tuple[str, ...]) -> str:
    """Which of the known divergences this bound takes."""
    names = [name for name in (natural_argument(bound), "divergence", "kl", "renyi") if name in known]
    require_usable(bound, names[0], varying)
    return names[0]


def require_one_divergence(bounds: list[Bound], arguments: dict[Bound, str]) -> None:
    """One column of numbers is of one D, so bounds that read it must agree on theirs."""
    for name in ("divergence", "renyi"):
        readers = {_identity(bound, name): bound for bound in bounds if arguments.get(bound) == name}
        if len(readers) > 1:
            first, second, *_ = readers.values()
            raise PacRegistryError(
                f"A {name} value belongs to one D, but {first.spec} has D = {first.D} and {second.spec} has "
                f"D = {second.D}. Choose, with --bound, the bounds that it was computed for."
            )


def _identity(bound: Bound, name: str) -> Any:
    return bound.D if name == "divergence" else divergence_form(bound.D).order


def assign_arguments(
    bounds: list[Bound], known: Any, varying: tuple[str, ...]
) -> tuple[dict[Bound, str], dict[Bound, str]]:
    """The argument that each bound takes, and what each of the others lacks."""
    arguments, lacking, errors = {}, {}, []
    for bound in bounds:
        try:
            split = (
                ("delta",) * any(p.kind == "fixed" for p in bound.parameters) if "n" not in varying else ()
            )
            arguments[bound] = usable_argument(bound, known, varying + split)
        except NeedsOwnDivergence as error:
            lacking[bound] = error.needs
            # The most helpful refusal is that of a bound which takes this kind of value.
            errors.append((natural_argument(bound) not in known, error))
    if not arguments:
        raise min(errors, key=lambda item: item[0])[1]
    require_one_divergence(bounds, arguments)
    return arguments, lacking


def certificate_table(runs: Runs, bounds: list[Bound], *, joint: bool, holdout_method: Any = "kl") -> Table:
    """The bounds have passed the gate already."""
    values, size = runs.values, runs.size
    choices = values.get("choices", np.ones(size))
    splitting = np.any(choices > 1) or (joint and size * len(bounds) > 1)
    arguments, lacking = assign_arguments(bounds, values, ("delta",) * bool(splitting))
    held_out = "test_risk" in values
    cells = size * (len(arguments) + held_out) if joint else 1
    for name in ("delta", "mc_delta"):
        if joint and name in values and np.ptp(values[name]):
            raise PacRegistryError(f"--joint needs one {name} for the whole table, but the rows differ.")

    columns: dict[str, Certificate] = {}
    for bound in steps(list(arguments)):
        mc_delta = values["mc_delta"] / (size if joint else 1) if "mc_delta" in values else None
        columns[bound.spec] = certify(
            bound,
            values["risk"],
            n=values["n"],
            delta=values["delta"] / cells,
            mc_samples=values.get("mc_samples"),
            mc_delta=mc_delta,
            choices=choices,
            assume=True,
            **{arguments[bound]: values[arguments[bound]]},
        )
    numbers = {name: certificate.value for name, certificate in columns.items()}
    if held_out:
        numbers[HELD_OUT] = holdout_bound(
            values["test_risk"], n=values["test_n"], delta=values["delta"] / cells, method=holdout_method
        )

    failure = values["delta"] + values.get("mc_delta", 0)
    table = Table("Certificates: upper limits on the true risk")
    results = [*(bound.spec for bound in bounds), *[HELD_OUT] * held_out]
    taken = {*results, *(f"{name} {suffix}" for name in results for suffix in ("status", "parameters"))}
    taken |= {"tightest", "confidence", "holds"}
    kept = {f"{name} (input)" if name in taken else name: column for name, column in runs.kept.items()}
    vacuous = {name: certificate.vacuous for name, certificate in columns.items()}
    for index in steps(range(size)):
        row = {name: column[index] for name, column in kept.items()}
        shown: dict[str, str | Cell] = {
            name: Cell(_as_text(value), verbatim=isinstance(value, str)) for name, value in row.items()
        }
        useful = {
            name: float(v[index])
            for name, v in numbers.items()
            if not (vacuous[name][index] if name in vacuous else v[index] >= 1)
        }
        tightest = min(useful, key=useful.__getitem__, default=None)
        for name in results:
            if name not in numbers:
                shown[name] = next(needs for bound, needs in lacking.items() if bound.spec == name)
                row |= {name: None, f"{name} status": shown[name]}
                continue
            value = float(numbers[name][index])
            row |= {name: value, f"{name} status": "ok" if name in useful else "vacuous"}
            if name in columns and (tuned := columns[name].untuned.parameters):
                row[f"{name} parameters"] = {
                    p.name: float(columns[name].parameters[p.name][index]) for p in tuned
                }
            text = rounding.significant(value, rounding.UP, 5) + " (vacuous)" * (name not in useful)
            shown[name] = Cell(
                text, best=len(numbers) > 1 and tightest is not None and value == useful[tightest]
            )
        row |= {
            "tightest": tightest,
            "confidence": 1 - float(failure[index]),
            "holds": "jointly" if joint else "cell by cell",
        }
        table.add(row, shown)
    table.notes = [*runs.notes, *_ledger_notes(values, columns, failure, cells, joint)]
    holds = "All cells hold together" if joint else "Each cell holds by itself"
    table.footnote = f"{holds}, with confidence {_span(1 - failure)}."
    if held_out:
        table.notes.append(
            f"{HELD_OUT}: the {holdout_method} test bound, for a predictor chosen without the "
            "held-out examples."
        )
    return table


def _as_text(value: Any) -> str:
    return rounding.given(value) if isinstance(value, float) else "" if value is None else str(value)


def _span(values: Any) -> str:
    return " to ".join(dict.fromkeys(f"{end:.12g}" for end in (np.min(values), np.max(values))))


def _ledger_notes(
    values: dict[str, Any], columns: dict[str, Certificate], failure: Any, cells: int, joint: bool
) -> list[str]:
    rows = len(failure)
    spent = f"delta = {_span(values['delta'])}" + (f", split over {cells} cells" if cells > 1 else "")
    if np.any(values.get("choices", 1) > 1):
        spent += f", split over {_span(values['choices'])} choices"
    notes = [f"Ledger: {spent}."]
    if "mc_delta" in values:
        shared = f", split over {rows} rows" if joint and rows > 1 else ""
        notes[0] += f" Monte Carlo step: mc_delta = {_span(values['mc_delta'])}{shared}."
    for name, certificate in columns.items():
        share = certificate.ledger[0]
        for count, what in share.splits[1:]:
            notes.append(
                f"{name} splits its share again over {_span(count)} {what}, leaving "
                f"{_span(share.each)} for each."
            )
    limit = f"with probability at most {_span(failure)} over fresh samples"
    if joint:
        return [
            *notes,
            f"All cells hold together: any fails {limit}. Picking the tightest (marked) is valid.",
        ]
    picking = " Picking the tightest (marked) is not covered; --joint pays for that." * (
        rows * len(columns) > 1 or "test_risk" in values
    )
    return [*notes, f"Each cell holds by itself: it is below the true risk {limit}.{picking}"]
