"""The tables of `prove` and `versus`: verdicts, with the steps of their proofs in the notes."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict

from pacregistry import progress
from pacregistry.arguments.limits import Limits
from pacregistry.bounds.registry.lookup import BoundLike
from pacregistry.dominance.dominates import Dominance, dominates
from pacregistry.errors import PacRegistryError
from pacregistry.reports.tables.columns import Column, make_table
from pacregistry.reports.tables.table import Table
from pacregistry.reports.wording import validity_notes
from pacregistry.statuses import Status
from pacregistry.validity.coq import coqc
from pacregistry.validity.proof import Proof
from pacregistry.validity.tuned_result import validity


def _add_steps(table: Table, verdict: Proof | Dominance) -> None:
    table.verdicts = [*table.verdicts, verdict]
    table.notes += [f"{verdict.heading}.", *(f"  {step}" for step in verdict.steps)]


def _check_in_coq(proof: Proof, seconds: float) -> coqc.CoqCheck | None:
    coqc.find_coqc()
    if not proof.passed:
        return None
    try:
        source = proof.coq()
    except PacRegistryError as error:
        return coqc.CoqCheck(coqc.CoqStatus.NOT_EXPORTED, str(error))
    return coqc.check(source, seconds)


def _coq_notes(proofs: Sequence[Proof], checks: Sequence[coqc.CoqCheck | None]) -> list[str]:
    ran = [(proof.bound.spec, check) for proof, check in zip(proofs, checks, strict=True) if check]
    notes = [f"{spec}: {check.status}. {check.reason}" for spec, check in ran if check.reason]
    return notes + [coqc.SCOPE] * (len(notes) < len(ran))


def proof_table(
    proofs: Iterable[Proof], *, steps: bool = False, coq: bool = False, coq_seconds: float = coqc.SECONDS
) -> Table:
    """The table of `pacregistry prove`: one row for each verdict, with its steps in the notes.

    Args:
        proofs: Results of `prove`.
        steps: Show the steps of every verdict, and not only of those that are refuted or unknown.
        coq: Run Coq on `Proof.coq()` for each bound that is proved or cited, and add its answer to the row.
        coq_seconds: The time limit on each run of Coq.

    Raises:
        PacRegistryError: If `coq` is set and Coq is not installed.
    """
    proofs = list(proofs)
    checks = [_check_in_coq(proof, coq_seconds) for proof in progress.steps(proofs)] if coq else []
    columns = [
        Column("bound", [proof.bound.spec for proof in proofs], "bound"),
        Column("validity", [proof.status for proof in proofs], "validity"),
        Column("premises", [list(proof.premises) for proof in proofs], "rests on", ", ".join),
        Column("conditions", [list(proof.conditions) for proof in proofs]),
        Column("resisted", [proof.resisted for proof in proofs]),
        Column("counterexample", [str(p.counterexample) if p.counterexample else None for p in proofs]),
        Column("steps", [list(proof.steps) for proof in proofs]),
    ]
    if coq:
        columns.insert(3, Column("coq", [check and check.status for check in checks], "Coq"))
        columns.append(Column("coq_reason", [(check and check.reason) or None for check in checks]))
    table = make_table("Is it a valid bound?", columns)
    if coq:
        table.notes += _coq_notes(proofs, checks)
        table.footnote = " ".join(table.notes)
    for proof in proofs:
        if steps or not proof.passed:
            _add_steps(table, proof)
        elif proof.conditions:
            table.notes.append(f"{proof.bound.spec} holds only if {'; and '.join(proof.conditions)}.")
    return table


def _outcome(forward: Dominance, backward: Dominance) -> tuple[str, str]:
    """The value of the key "outcome", and the same as a sentence."""
    first, second = forward.tighter.spec, forward.looser.spec
    if forward.status == backward.status == Status.PROVED:
        return "equal", f"{first} and {second} are equally tight, wherever they are not vacuous."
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
    """Whether one of two bounds is always at least as tight as the other: `dominates`, in both directions.

    Args:
        first: A Bound, or a registered name.
        second: The bound to compare it with.
        n: One sample size. Without it the answer is for every n.
        delta: One failure probability. Without it the answer is for every delta.

    Returns:
        A row for each direction, with its status, steps and witness. Both have the `outcome`: "first" or
        "second" for the one that is always at least as tight, "equal", "cross" or "unknown".
    """
    forward, backward = both = [
        dominates(*pair, n=n, delta=delta) for pair in ((first, second), (second, first))
    ]
    bounds = list(dict.fromkeys([forward.tighter, forward.looser]))
    outcome, sentence = _outcome(forward, backward)
    for bound in bounds:
        if given := " and ".join(parameter.name for parameter in bound.open_of_kind("given")):
            sentence += (
                f" That depends on the {given} of {bound.spec}, as the steps show. Set your own value."
            )
    setting = {"n": forward.n, "delta": forward.delta}
    scope = " and ".join(f"every {name}" if v is None else f"{name} = {v}" for name, v in setting.items())
    if (limits := Limits.of(*bounds)).is_capped and None in setting.values():
        scope += f" that both claim ({limits})"
        sentence += f" They are compared for {limits}."
    columns = [
        Column("tighter", [verdict.tighter.spec for verdict in both], "bound"),
        Column("looser", [verdict.looser.spec for verdict in both], "is never above"),
        *(Column(name, [value, value]) for name, value in setting.items()),
        Column("status", [verdict.status for verdict in both], "verdict"),
        Column("outcome", [outcome, outcome]),
        Column("tighter_validity", [validity(verdict.tighter) for verdict in both], "validity"),
        Column("steps", [list(verdict.steps) for verdict in both]),
        Column("witness", [asdict(verdict.witness) if verdict.witness else None for verdict in both]),
    ]
    table = make_table(f"Which bound is tighter, for {scope}?", columns, first=["bound", "validity"])
    table.notes, table.footnote = [sentence], sentence
    for verdict in both:
        _add_steps(table, verdict)
    table.notes += validity_notes(bounds)
    return table
