"""pacregistry plan"""

from enum import StrEnum
from typing import Annotated

from typer import Option

from pacregistry.cli.choosing import Selection
from pacregistry.cli.options import (
    Assume,
    Delta,
    LossRangeOption,
    MaybeN,
    Observed,
    Output,
    mind_percentages,
    number,
)
from pacregistry.errors import PacRegistryError


class SolveOption(StrEnum):
    n = "n"
    divergence = "divergence"
    risk = "risk"
    mc_samples = "mc-samples"


def run(
    *,
    target: Annotated[float, number("--target", "The risk to certify.")],
    delta: Delta,
    n: MaybeN = None,
    observed: Observed,
    solve: Annotated[
        SolveOption | None, Option(help="What to solve for. The default is the one left out.")
    ] = None,
    loss_range: LossRangeOption = None,
    selection: Selection,
    assume: Assume = False,
    out: Output,
) -> None:
    """What it takes to reach a target.

    Leave out one of -n, --risk and --kl to get the least n, the largest risk or the largest divergence. Give
    --mc-delta without --mc-samples to get the least number of Monte Carlo draws.
    """
    from pacregistry.certificates import planning_search
    from pacregistry.certificates.loss_scaling import read_loss_range
    from pacregistry.reports.plan import plan_table
    from pacregistry.validity.gate import Needs

    out.protect(*selection.files)
    given = observed.given(n=n)
    known = {
        SolveOption.n: "n" in given,
        SolveOption.risk: "risk" in given,
        SolveOption.divergence: bool({"kl", "renyi", "divergence"} & set(given)),
        SolveOption.mc_samples: "mc_samples" in given
        or (solve != SolveOption.mc_samples and "mc_delta" not in given),
    }
    missing = [unknown for unknown, present in known.items() if not present]
    if len(missing) != 1 or solve not in (None, *missing):
        raise PacRegistryError(
            "Leave out exactly one of -n, --risk, the divergence and "
            f"--mc-samples{f', namely {solve}' if solve else ''}. Left out now: "
            f"{', '.join(missing) or 'none'}."
        )
    loss_range = read_loss_range(loss_range)
    bounds = selection.applicable(n, assume, Needs.BOTH, "mc_delta" in given, loss_range)
    if not loss_range:
        mind_percentages(target, bounds)
    unknown = planning_search.PlannedInput(missing[0].name)
    out.write(plan_table(bounds, unknown, target, given | {"delta": delta}, loss_range))
