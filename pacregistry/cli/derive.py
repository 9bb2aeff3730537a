"""pacregistry derive"""

from typing import Annotated

import pacregistry
from pacregistry.cli.choosing import Name, Selection
from pacregistry.cli.options import (
    Assume,
    MaybeDelta,
    MaybeN,
    Output,
    Target,
    mind_confidence,
    mind_percentages,
    number,
)


def run(
    *,
    name: Name = None,
    n: MaybeN = None,
    delta: MaybeDelta = None,
    target: Target = None,
    r: Annotated[float | None, number("-r", "The risk level.", "--r")] = None,
    q: Annotated[float | None, number("--q", "The prior mass on risk r.")] = None,
    selection: Selection,
    assume: Assume = False,
    out: Output,
) -> None:
    """Formulas for the floor, the phase transition, B_min and Q-bar.

    With -n and --delta, and any of --target, -r and --q, their values too.
    """
    from pacregistry.reports.derive import derivation_table

    out.protect(*selection.files)
    mind_confidence(delta)
    bound = selection.one(name)
    mind_percentages(target, [bound])
    out.write(
        derivation_table(pacregistry.derive(bound, assume=assume), n=n, delta=delta, target=target, r=r, q=q)
    )
