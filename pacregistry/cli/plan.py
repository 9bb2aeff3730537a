"""`pacregistry plan`: the sample size, risk or divergence that reaches a target."""

from enum import StrEnum
from typing import Annotated

from typer import Option

from pacregistry.cli.choosing import BoundOptions
from pacregistry.cli.options import (
    Assume,
    Delta,
    LossRangeOption,
    MaybeN,
    Measurements,
    Output,
    number_option,
    warn_if_percentage,
    without_none,
)
from pacregistry.errors import PacRegistryError


class SolveOption(StrEnum):
    n = "n"
    divergence = "divergence"
    risk = "risk"
    mc_samples = "mc-samples"


def run(
    *,
    target: Annotated[float, number_option("The risk to certify.")],
    delta: Delta,
    n: MaybeN = None,
    observed: Measurements,
    solve: Annotated[
        SolveOption | None, Option(help="What to solve for. The default is the one left out.")
    ] = None,
    loss_range: LossRangeOption = None,
    selection: BoundOptions,
    assume: Assume = False,
    out: Output,
) -> None:
    """The sample size, empirical risk or divergence needed to reach a target.

    Leave out one of -n, --risk and --kl to get the minimum n, the largest risk or the largest divergence.
    Give --mc-delta without --mc-samples to get the minimum number of Monte Carlo draws.
    """
    from pacregistry.certificates import planning_search
    from pacregistry.certificates.loss_scaling import read_loss_range
    from pacregistry.reports.plan import plan_table
    from pacregistry.reports.selection import Task
    from pacregistry.validity.gate import Needs

    out.check_paths(*selection.files)
    given = without_none(**vars(observed), n=n)
    wants_draws = solve == SolveOption.mc_samples or "mc_delta" in given
    known = {
        SolveOption.n: "n" in given,
        SolveOption.risk: "risk" in given,
        SolveOption.divergence: bool({"kl", "renyi", "divergence"} & set(given)),
        SolveOption.mc_samples: "mc_samples" in given or not wants_draws,
    }
    missing = [unknown for unknown, present in known.items() if not present]
    if len(missing) != 1 or solve not in (None, *missing):
        raise PacRegistryError(
            "Leave out exactly one of -n, --risk, the divergence and "
            f"--mc-samples{f', namely {solve}' if solve else ''}. Left out now: "
            f"{', '.join(missing) or 'none'}."
        )
    loss_range = read_loss_range(loss_range)
    task = Task(Needs.BOTH, assume, n=n, delta=delta, monte_carlo="mc_delta" in given, loss_range=loss_range)
    bounds = selection.select(task)
    if not loss_range:
        warn_if_percentage(target, bounds)
    unknown = planning_search.PlannedInput(missing[0].name)
    out.write(plan_table(bounds, unknown, target, given | {"delta": delta}, loss_range))
