"""Phrases and notes that several reports share: on validity, on tuned parameters and on prior masses."""

from collections.abc import Iterable, Mapping
from typing import TypeVar

from pacregistry.bounds.bound import Bound
from pacregistry.bounds.registry.lookup import is_shipped
from pacregistry.bounds.statistics import StatisticBound
from pacregistry.reports.tables import rounding
from pacregistry.statuses import MassStatus, Validity
from pacregistry.validity.proof import latest_proof
from pacregistry.validity.tuned_result import validity

T = TypeVar("T")


def validity_notes(bounds: Iterable[Bound]) -> list[str]:
    """A note on each bound that is refuted, unproved, or valid only under a condition."""
    return list(filter(None, map(_validity_note, bounds)))


def _validity_note(bound: Bound) -> str:
    if isinstance(bound, StatisticBound):
        unproved = "is unproved: the prover covers only class B(D, b). The conformance suite can test it."
        return "" if is_shipped(bound) else f"{bound.spec} {unproved}"
    proof = latest_proof(bound)
    if proof.status == Validity.REFUTED:
        return (
            f"{bound.spec} is refuted: it is not a valid bound, and its numbers certify nothing. "
            f"Counterexample: {proof.counterexample}."
        )
    if proof.status == Validity.UNKNOWN:
        return (
            f"{bound.spec} is unproved: it is neither proved nor refuted. Its numbers are certificates only "
            "if its formula is a valid bound, which A1 and A2 do not show. `pacregistry prove` says which "
            "step could not be proved."
        )
    return f"{bound.spec} holds only if {'; and '.join(proof.conditions)}." if proof.conditions else ""


def validity_footnote(bounds: Iterable[Bound]) -> str:
    """Short sentences on the bounds not known to be valid, to append to the footnote that LaTeX prints."""
    words: dict[str, str] = {
        Validity.REFUTED: "is refuted, and certifies nothing",
        Validity.UNKNOWN: "is not proved valid",
    }
    return "".join(f" {b.spec} {words[validity(b)]}." for b in bounds if validity(b) in words)


def validity_summary(bounds: Mapping[str, Bound]) -> str:
    """The validity of each of these named bounds, in one sentence."""
    groups = group_names({name: validity(bound) for name, bound in bounds.items()})
    return f"Validity: {'; '.join(f'{names} {status}' for status, names in groups.items())}."


def group_names(values: Mapping[str, T]) -> dict[T, str]:
    """For each distinct value, the names that have it, joined by commas."""
    return {
        value: ", ".join(name for name in values if values[name] == value)
        for value in dict.fromkeys(values.values())
    }


def parameters_text(bound: Bound, values: Mapping[str, float]) -> str:
    """The open parameters' values, each with enough digits to tell it from the nearer end of its range."""
    parts = []
    for parameter in (p for p in bound.parameters if p.name in values):
        value = values[parameter.name]
        distance = min(abs(value - end) for end in parameter.limits)
        parts.append((parameter.name, float(value), float(distance)))
    return rounding.parameters(parts)


def necessary_mass_text(log_mass: float, status: str) -> str:
    if status == MassStatus.REQUIRED:
        return rounding.mass(log_mass, rounding.DOWN)
    return "no requirement" if status == MassStatus.NONE else "unreachable"


def sufficient_mass_text(log_mass: float, status: str) -> str:
    if status == MassStatus.REQUIRED:
        return rounding.mass(log_mass, rounding.UP)
    return "any mass suffices" if status == MassStatus.NONE else "no mass suffices"
