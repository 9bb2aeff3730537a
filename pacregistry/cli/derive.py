"""pacregistry derive"""

import pacregistry
from pacregistry.cli.choosing import Name, Selection
from pacregistry.cli.options import Assume, Output


def run(*, name: Name = None, selection: Selection, assume: Assume = False, out: Output) -> None:
    """The two-atom objective, and closed forms of B_min and Q-bar."""
    from pacregistry.reports.declarations import derivation_table

    out.protect(*selection.files)
    out.write(derivation_table(pacregistry.derive(selection.one(name), assume=assume)))
