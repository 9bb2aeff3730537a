"""The `paper` command. Its modules are imported only when it runs, so that other commands start fast."""

from pathlib import Path
from typing import Annotated

from typer import Option


def paper(
    out: Annotated[Path, Option(help="The folder for the report, figures and data.", metavar="DIR")],
) -> None:
    """Reproduce the 2025 paper of Picard-Weibel and others, and extend it to every bound."""
    from pacregistry_bounds.paper.report import write_report

    print(f"Wrote {write_report(out)}, with its figures and data beside it.")
