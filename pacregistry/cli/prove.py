"""pacregistry prove"""

from typing import Annotated

from typer import Option

import pacregistry
from pacregistry.cli.choosing import Names, Selection
from pacregistry.cli.options import Output


def run(
    *,
    names: Names = None,
    proofs: Annotated[
        bool, Option("--proofs", help="Show the proofs for several bounds, as for one.")
    ] = False,
    premise: Annotated[
        list[str] | None,
        Option(help="Take this bound on your word, and let proofs start from it.", metavar="SPEC"),
    ] = None,
    selection: Selection,
    out: Output,
) -> int:
    """Prove that a formula is a valid bound, or show where it fails.

    With --format latex the proofs are typeset for an appendix. The exit status is 1 unless every bound is
    proved or cited.
    """
    from pacregistry.progress import steps

    out.protect(*selection.files)
    found = [pacregistry.prove(bound, premises=premise or ()) for bound in steps(selection.ordinary(names))]
    out.write(pacregistry.proof_table(found, steps=proofs or len(found) == 1))
    return int(not all(proof.passed for proof in found))
