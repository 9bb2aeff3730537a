"""`pacregistry prove`: whether a formula is a valid bound."""

from typing import Annotated

from typer import Option

import pacregistry
from pacregistry.cli.choosing import BoundOptions, Names
from pacregistry.cli.options import Output, ShowProofs


def run(
    *,
    names: Names = None,
    proofs: ShowProofs = False,
    premise: Annotated[
        list[str] | None,
        Option(help="Assume that this bound is valid, and let proofs start from it.", metavar="SPEC"),
    ] = None,
    selection: BoundOptions,
    out: Output,
) -> int:
    """Prove that a formula is a valid bound, or show where it fails.

    With --format latex the proofs are typeset for an appendix. The exit status is 1 unless every bound is
    proved or cited.
    """
    from pacregistry.progress import steps

    out.check_paths(*selection.files)
    bounds = selection.of_class_b(names)
    verdicts = [pacregistry.prove(bound, premises=premise or ()) for bound in steps(bounds)]
    out.write(pacregistry.proof_table(verdicts, steps=proofs or len(verdicts) == 1))
    return int(not all(proof.passed for proof in verdicts))
