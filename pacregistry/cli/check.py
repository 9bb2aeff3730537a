"""`pacregistry check`: the verdicts on A1 and A2."""

from typing import Annotated

import pacregistry
from pacregistry.cli.choosing import BoundOptions, Names
from pacregistry.cli.options import Output, ShowProofs, number_option, without_none


def run(
    *,
    names: Names = None,
    proofs: ShowProofs = False,
    time_limit: Annotated[float | None, number_option("Seconds for each claim; 15 by default.")] = None,
    selection: BoundOptions,
    out: Output,
) -> int:
    """Prove or refute assumptions A1 and A2.

    A1 says that b does not decrease in x. A2 says that D is convex and that b does not decrease in d.
    The exit status is 1 unless every claim is proved.
    """
    from pacregistry.progress import steps
    from pacregistry.reports.declarations import check_table

    out.check_paths(*selection.files)
    limit = without_none(time_limit=time_limit)
    reports = [pacregistry.check(bound, **limit) for bound in steps(selection.to_examine(names))]
    out.write(check_table(reports, proofs or len(reports) == 1))
    return int(not all(report.passed for report in reports))
