"""pacregistry check"""

from typing import Annotated

from typer import Option

import pacregistry
from pacregistry.cli.choosing import Names, Selection
from pacregistry.cli.options import Output, number


def run(
    *,
    names: Names = None,
    proofs: Annotated[
        bool, Option("--proofs", help="Show the proofs for several bounds, as for one.")
    ] = False,
    time_limit: Annotated[
        float | None, number("--time-limit", "Seconds for each claim; 15 by default.")
    ] = None,
    selection: Selection,
    out: Output,
) -> int:
    """Prove or refute assumptions A1 and A2.

    The exit status is 1 unless every claim is proved.
    """
    from pacregistry.progress import steps
    from pacregistry.reports.declarations import check_table

    out.protect(*selection.files)
    limit = {} if time_limit is None else {"time_limit": time_limit}
    reports = [pacregistry.check(bound, **limit) for bound in steps(selection.examined(names))]
    out.write(check_table(reports, proofs or len(reports) == 1))
    return int(not all(report.passed for report in reports))
