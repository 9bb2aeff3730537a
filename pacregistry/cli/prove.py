"""`pacregistry prove`: whether a formula is a valid bound."""

import dataclasses
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

from typer import Option

import pacregistry
from pacregistry.cli.choosing import BoundOptions, Names
from pacregistry.cli.options import Format, Output, ShowProofs, number_option
from pacregistry.cli.terminal import say
from pacregistry.errors import PacRegistryError
from pacregistry.validity.coq import coqc

if TYPE_CHECKING:
    from pacregistry.validity.proof import Proof

ProofFormat = StrEnum("ProofFormat", [*Format, "coq"])  # type: ignore[misc]


@dataclasses.dataclass
class ProofOutput(Output):
    """Where and how to write a table, or else a proof for Coq."""

    format: Annotated[
        ProofFormat | None, Option(help="The default is table, or what --output ends in: .v for coq.")
    ] = None  # type: ignore[assignment]

    @property
    def is_coq(self) -> bool:
        return self.format == "coq" if self.format else bool(self.output and self.output.suffix == ".v")


def run(
    *,
    names: Names = None,
    proofs: ShowProofs = False,
    premise: Annotated[
        list[str] | None,
        Option(help="Assume that this bound is valid, and let proofs start from it.", metavar="SPEC"),
    ] = None,
    coq: Annotated[bool, Option("--coq", help="Have Coq check each proof, premises included.")] = False,
    coq_seconds: Annotated[
        float, number_option(f"The time limit on each run of Coq. The default is {coqc.SECONDS:g}.")
    ] = coqc.SECONDS,
    selection: BoundOptions,
    out: ProofOutput,
) -> int:
    """Prove that a formula is a valid bound, or show where it fails.

    With --format latex the proofs are typeset for an appendix. With --format coq one proof is written as a
    self-contained Coq file. The exit status is 1 unless every bound is proved or cited and, with --coq,
    checked.
    """
    from pacregistry.progress import steps

    out.check_paths(*selection.files)
    bounds = selection.of_class_b(names)
    if out.is_coq:
        _check_one_file(out, len(bounds))
    if coq:
        coqc.find_coqc()
    verdicts = [pacregistry.prove(bound, premises=premise or ()) for bound in steps(bounds)]
    if out.is_coq:
        return _write_coq(verdicts[0], out, coq_seconds if coq else None)
    table = pacregistry.proof_table(
        verdicts, steps=proofs or len(verdicts) == 1, coq=coq, coq_seconds=coq_seconds
    )
    out.write(table)
    is_checked = not coq or all(row["coq"] == coqc.CoqStatus.CHECKED for row in table)
    return int(not (is_checked and all(proof.passed for proof in verdicts)))


def _check_one_file(out: ProofOutput, count: int) -> None:
    if count != 1:
        raise PacRegistryError(f"A Coq file holds one bound, and {count} were chosen. Name just one.")
    if out.output and out.output.suffix == ".v" and not out.output.stem.isidentifier():
        raise PacRegistryError(
            f"Coq refuses the file name {out.output.name}. Use a letter, and then letters, digits or _."
        )


def _write_coq(proof: "Proof", out: ProofOutput, seconds: float | None) -> int:
    """Write the proof, and have Coq check it if there is a time limit for that."""
    if not proof.passed:
        say(f"{proof.heading}, so there is no proof to export, and nothing was written.")
        return 1
    source = proof.coq()
    out.write_text(source.rstrip())
    if seconds is None:
        return 0
    check = coqc.check(source, seconds)
    say(f"{proof.bound.spec}: {check.status}. {check.reason or coqc.SCOPE}")
    return int(check.status != coqc.CoqStatus.CHECKED)
