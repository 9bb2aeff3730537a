"""What a certificate assumes and no program can check, in sentences."""

from collections.abc import Mapping
from typing import Any

from pacregistry.atoms.trusted import TrustedCall
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.statistics import StatisticBound, VoteBound
from pacregistry.certificates.loss_scaling import range_text
from pacregistry.statuses import Validity
from pacregistry.validity.proof import latest_proof
from pacregistry.validity.tuned_result import validity

PREPROCESSING = (
    "The rows must be i.i.d., and any preprocessing and settings must have been chosen without them."
)
HELD_OUT = "The held-out examples are i.i.d., and played no part in making the predictor."
_PRIOR = (
    "The n examples are i.i.d. The prior, the bound, its set parameters and the list of choices were fixed "
    "without them."
)
_VOTERS = (
    "The examples are i.i.d., and no voter depends on one on which it is scored. The prior, any mask, the "
    "bound and the list of choices were fixed without them."
)

BY_KIND = {
    "posterior": (_PRIOR,),
    "finite prior": (_PRIOR,),
    "losses": (_PRIOR, "The rows of the matrix are the posterior's whole support, and not draws from it."),
    "vote": (_VOTERS,),
    "ensemble": (_VOTERS, PREPROCESSING),
    "compression": (
        "The n examples are i.i.d. The decoder and the list of choices were fixed without them.",
    ),
    "model": (_PRIOR,),
    "tail": (_PRIOR, "The sampler's seed and sizes are among the choices."),
}
"""Each kind of certificate, by its name in a record, with what all of that kind assume."""


def of_inputs(inputs: Mapping[str, Any], max_loss: float) -> list[str]:
    """What the absence or the presence of an input states."""
    sentences = [f"The loss is always in {range_text(inputs.get('loss_range') or (0, max_loss))}."]
    if "mc_samples" in inputs:
        sentences.append(
            "The Monte Carlo draws are independent, and were made after the posterior was final."
        )
    elif "subsample" in inputs:
        sentences.append("The subsample was drawn uniformly, once, after the predictors were final.")
    elif "risk" in inputs:
        sentences.append("The empirical risk is exact, and not an estimate.")
    if inputs.get("prefix_free"):
        sentences.append("No code is the start of another.")
    if "held_out_risk" in inputs or "test_risk" in inputs:
        sentences.append(HELD_OUT)
    if inputs.get("holdout_method") == "binomial":
        sentences.append("The held-out loss takes only the two ends of its range.")
    return sentences


def of_bound(bound: Bound) -> list[str]:
    """What the bound's validity rests on."""
    status, name = validity(bound), bound.spec
    if status == Validity.REFUTED:
        return []
    if status == Validity.UNKNOWN:
        sentences = [f"{name} is a valid bound. That is not proved."]
    elif status == Validity.CITED:
        sentences = [f"{name} is a theorem, which is cited and not proved here."]
    else:
        sentences = [f"{name} is proved from cited premises: {', '.join(latest_proof(bound).premises)}."]
    if isinstance(bound, VoteBound) and bound.two_classes:
        sentences.append(f"For {name}, there are only two classes.")
    if not isinstance(bound, StatisticBound):
        sentences += [f"For {name}, {condition}." for condition in latest_proof(bound).conditions]
    functions = {str(call.function) for formula in bound._formulas for call in formula.atoms(TrustedCall)}
    return sentences + [f"{name} uses installed code: {function}." for function in sorted(functions)]
