"""pacregistry audit"""

import pacregistry
from pacregistry.cli.choosing import Names, Selection
from pacregistry.cli.options import Output


def run(*, names: Names = None, selection: Selection, out: Output) -> int:
    """Search for a problem on which a bound fails more often than delta.

    The exit status is 1 if one is found. Passing is no proof.
    """
    from pacregistry.progress import steps
    from pacregistry.reports.audit import audit_table

    out.protect(*selection.files)
    audits = [pacregistry.audit(bound) for bound in steps(selection.ordinary(names))]
    out.write(audit_table(audits))
    return int(not all(result.passed for result in audits))
