"""The tables of `prove` and `versus`."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field

from pacregistry.bounds.registry.lookup import BoundLike
from pacregistry.dominance.dominates import Dominance, dominates
from pacregistry.pickling import stored
from pacregistry.reports.selection import validity_notes
from pacregistry.reports.tables.table import Row, Table
from pacregistry.statuses import Status
from pacregistry.validity.proof import Proof
from pacregistry.validity.tuned_result import validity


@stored
@dataclass(repr=False)
class _Argued(Table):
    """A table whose notes hold the steps of some verdicts. LaTeX typesets them below it."""

    verdicts: list[Proof | Dominance] = field(default_factory=list)

    def explain(self, verdict: Proof | Dominance) -> None:
        self.verdicts.append(verdict)
        self.notes += [f"{verdict.heading}.", *(f"  {step}" for step in verdict.steps)]

    def render(
        self,
        format: str = "table",
        *,
        columns: str | Sequence[str] | None = None,
        digits: int | None = None,
        width: int | None = None,
    ) -> str:
        table = super().render(format, columns=columns, digits=digits, width=width)
        return "\n\n".join([table, *(verdict.latex() for verdict in self.verdicts if format == "latex")])


def proof_table(proofs: Iterable[Proof], *, steps: bool = False) -> Table:
    """The table of `pacregistry prove`: one row for each verdict, with its steps in the notes.

    Args:
        proofs: What `prove` returned.
        steps: Show every proof. Otherwise only the refuted and the unknown are explained.
    """
    table = _Argued("Is it a valid bound?")
    for proof in proofs:
        name, case = proof.bound.spec, proof.counterexample
        row: Row = {"bound": name, "validity": proof.status, "premises": list(proof.premises)}
        row |= {"conditions": list(proof.conditions), "resisted": proof.resisted}
        row |= {"counterexample": str(case) if case else None, "steps": list(proof.steps)}
        table.add(row, {"bound": name, "validity": proof.status, "rests on": ", ".join(proof.premises)})
        if steps or not proof.passed:
            table.explain(proof)
        elif proof.conditions:
            table.notes.append(f"{name} holds only if {'; and '.join(proof.conditions)}.")
    return table


def _outcome(forward: Dominance, backward: Dominance) -> tuple[str, str]:
    """A word for programs, and a sentence."""
    first, second = forward.tighter.spec, forward.looser.spec
    if forward.status == backward.status == Status.PROVED:
        return "equal", f"{first} and {second} are equally tight, wherever they say anything."
    if forward.status == Status.PROVED:
        return "first", f"{first} is always at least as tight as {second}."
    if backward.status == Status.PROVED:
        return "second", f"{second} is always at least as tight as {first}."
    if forward.status == backward.status == Status.REFUTED:
        return "cross", f"{first} and {second} cross: neither is always at least as tight as the other."
    return "unknown", f"It is unknown whether one of {first} and {second} is always at least as tight."


def versus(
    first: BoundLike, second: BoundLike, *, n: float | None = None, delta: float | None = None
) -> Table:
    """Say whether one of two bounds is always at least as tight, or they cross. It asks `dominates` each way.

    Args:
        first: A Bound, or a registered name.
        second: Likewise.
        n: One sample size. Without it the answer is for every n.
        delta: One failure probability. Without it the answer is for every delta.

    Returns:
        A row for each direction, with its status, steps and witness. Both have the `outcome`: "first" or
        "second" for the one that is always at least as tight, "equal", "cross" or "unknown".
    """
    forward, backward = (dominates(*pair, n=n, delta=delta) for pair in ((first, second), (second, first)))
    outcome, sentence = _outcome(forward, backward)
    setting = {"n": forward.n, "delta": forward.delta}
    scope = " and ".join(f"every {name}" if v is None else f"{name} = {v}" for name, v in setting.items())
    for bound in dict.fromkeys([forward.tighter, forward.looser]):
        if given := " and ".join(parameter.name for parameter in bound.open_of_kind("given")):
            sentence += (
                f" That depends on the {given} of {bound.spec}, which the steps give. Set yours to compare."
            )
    table = _Argued(f"Which bound is tighter, for {scope}?", notes=[sentence], footnote=sentence)
    for verdict in (forward, backward):
        tighter, looser, valid = verdict.tighter.spec, verdict.looser.spec, validity(verdict.tighter)
        row: Row = {"tighter": tighter, "looser": looser, **setting, "status": verdict.status}
        row |= {"outcome": outcome, "tighter_validity": valid, "steps": list(verdict.steps)}
        row["witness"] = asdict(verdict.witness) if verdict.witness else None
        table.add(
            row, {"bound": tighter, "validity": valid, "is never above": looser, "verdict": verdict.status}
        )
        table.explain(verdict)
    table.notes += validity_notes(dict.fromkeys([forward.tighter, forward.looser]))
    return table
