"""`pacregistry audit`: search for a learning problem on which a formula fails."""

import pacregistry
from pacregistry.cli.choosing import BoundOptions, Names
from pacregistry.cli.options import Output


def run(*, names: Names = None, selection: BoundOptions, out: Output) -> int:
    """Search for a problem on which a bound fails more often than delta.

    The exit status is 1 if one is found. Passing does not prove that the bound is valid.
    """
    from pacregistry.progress import steps
    from pacregistry.reports.audit import audit_table

    out.check_paths(*selection.files)
    audits = [pacregistry.audit(bound) for bound in steps(selection.of_class_b(names))]
    out.write(audit_table(audits))
    return int(not all(result.passed for result in audits))
