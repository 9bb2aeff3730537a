"""Which bounds a table shows, and how it names them."""

import math
from collections.abc import Collection, Iterable, Mapping

from pacregistry.assumptions.check import check
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.registry.lookup import BoundLike, is_shipped, registered
from pacregistry.bounds.statistics import StatisticBound
from pacregistry.certificates.loss_scaling import LossRange, why_not_scalable
from pacregistry.errors import PacRegistryError
from pacregistry.reports.tables import rounding
from pacregistry.statuses import Validity
from pacregistry.validity import gate
from pacregistry.validity.gate import Needs, admitted
from pacregistry.validity.proof import latest_proof

Bounds = BoundLike | Iterable[BoundLike] | None


def chosen(bounds: Bounds, assume: bool, needs: Needs = Needs.ASSUMPTIONS) -> list[Bound]:
    """The bounds, past the gate. None stands for those tagged "main"."""
    if bounds is None:
        bounds = registered("main")
    found = [
        admitted(bound, assume, needs) for bound in ([bounds] if isinstance(bounds, str | Bound) else bounds)
    ]
    if not found:
        raise PacRegistryError(
            "There is no bound to use. Name one; `pacregistry plugins` shows what is loaded."
        )
    return list(dict.fromkeys(found))


def applicable(
    candidates: Iterable[Bound],
    asked: Collection[Bound],
    n: float | None,
    assume: bool,
    needs: Needs,
    bounded: bool = False,
    loss_range: LossRange | None = None,
) -> tuple[list[Bound], list[str]]:
    """The candidates that apply, past the gate, and a sentence on each that was skipped.

    One that was `asked` for by name is never skipped, so that using it raises the full reason. `bounded` says
    that there is a Monte Carlo step.
    """
    bounds, skipped = [], []
    for bound in candidates:
        if bound not in asked and (reason := obstacle(bound, n, assume, needs, bounded, loss_range)):
            skipped.append(f"Skipped {bound.spec}: {reason}.")
        else:
            bounds.append(bound)
    return chosen(bounds, assume, needs), skipped


def obstacle(
    bound: Bound, n: float | None, assume: bool, needs: Needs, bounded: bool, loss_range: LossRange | None
) -> str:
    """Why the bound does not apply to such runs, or nothing if it does."""
    if isinstance(bound, StatisticBound):
        return "it takes more than a risk and a divergence"
    if given := [parameter.name for parameter in bound.open_of_kind("given")]:
        return f"it needs {' and '.join(given)} set"
    if n is not None and 1 <= n < bound.min_n:
        return f"it needs n >= {bound.min_n}"
    if bounded and math.isinf(bound.max_loss):
        return "the Monte Carlo step needs a bounded loss"
    if reason := why_not_scalable(bound, loss_range):
        return reason
    return "" if assume else gate.obstacle(bound, needs)


def validity_notes(bounds: Iterable[Bound]) -> list[str]:
    """What a reader must know before trusting these bounds' numbers: nothing, if all are valid outright."""
    return [note for bound in bounds if (note := _validity_note(bound))]


def _validity_note(bound: Bound) -> str:
    if isinstance(bound, StatisticBound):
        unproved = "rests on its plugin's word: no prover covers its kind. The conformance suite can test it."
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
            "if its formula is a valid bound, which A1 and A2 do not show; `pacregistry prove` says what "
            "resisted."
        )
    return f"{bound.spec} holds only if {'; and '.join(proof.conditions)}." if proof.conditions else ""


def assumptions(bound: Bound, assume: bool) -> str:
    return "assumed" if assume else check(bound).status


def settings_text(bound: Bound, values: Mapping[str, float]) -> str:
    """The open parameters, each with enough digits to tell it from the nearer end of its range."""
    parts = []
    for parameter in (p for p in bound.parameters if p.name in values):
        value = values[parameter.name]
        distance = min(abs(value - end) for end in parameter.limits)
        extra = max(0, int(math.log10(abs(value) / distance))) if value and 0 < distance < math.inf else 0
        parts.append(f"{parameter.name}={rounding.significant(value, digits=min(6 + extra, 17))}")
    return ", ".join(parts)
