"""`pacregistry derive`: B_min, Q-bar and the threshold as formulas."""

from typing import Annotated

import pacregistry
from pacregistry.cli.choosing import BoundOptions, Name
from pacregistry.cli.options import (
    Assume,
    MaybeDelta,
    MaybeN,
    Output,
    Target,
    number_option,
    warn_if_confidence,
    warn_if_percentage,
)


def run(
    *,
    name: Name = None,
    n: MaybeN = None,
    delta: MaybeDelta = None,
    target: Target = None,
    r: Annotated[float | None, number_option("The risk level.", "-r", "--r")] = None,
    q: Annotated[float | None, number_option("The prior mass on risk r.")] = None,
    selection: BoundOptions,
    assume: Assume = False,
    out: Output,
) -> None:
    """Formulas for the floor, the phase transition, B_min and Q-bar.

    With -n and --delta, and any of --target, -r and --q, their values too.
    """
    out.check_paths(*selection.files)
    warn_if_confidence(delta)
    bound = selection.one(name)
    warn_if_percentage(target, [bound])
    derivation = pacregistry.derive(bound, assume=assume)
    out.write(pacregistry.derivation_table(derivation, n=n, delta=delta, target=target, r=r, q=q))
