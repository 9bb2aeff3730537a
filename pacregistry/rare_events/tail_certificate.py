"""The certificate that a measured tail gives.

Given the data and the pilot, E[Z_k mean_i f(particle_i)] <= prior[f] for any f >= 0. Take for f the
exponential in a premise's moment, and average over the data and the K levels. By Markov and Jensen the
premise then holds at every level at once, for the particles, with d = -log Z_k + log K in place of KL. A
particle at an independent uniform index has the same expectation, so it holds for that one model too.

A bound that is proved from such premises, by inequalities that hold at each x and d, follows them. Other
premises change measure in ways for which the particles' d says nothing.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from pacregistry import margins
from pacregistry.bounds.bound import Bound
from pacregistry.certificates.certify import Certificate, certify
from pacregistry.certificates.loss_scaling import range_up_to
from pacregistry.errors import PacRegistryError
from pacregistry.evaluation.compiled_bound import model_of
from pacregistry.hints import Floats
from pacregistry.pickling import public
from pacregistry.rare_events.second_runs import Stage
from pacregistry.statuses import Validity
from pacregistry.validity.proof import Proof, latest_proof


@public
@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TailCertificate(Certificate):
    """An upper limit on the mean true risk of `models`, from `MeasuredTail.certify`.

    Attributes:
        models: The certified predictors as standard normal draws, one a row: a level's particles, or the one
            that was drawn from them.
        drawn: Whether it is for one drawn model.
        log_mass: The estimate log Z of the prior's mass under the level that was picked.
        levels: K, the number of levels that were paid for. The KL that went into the bound is log(K/Z).
        conditions: What the certificate assumes, and the library cannot check.
    """

    models: Floats
    drawn: bool
    log_mass: float
    levels: int
    conditions: tuple[str, ...]

    @property
    def meaning(self) -> str:
        """What the certificate says, and on what conditions."""
        subject = "the drawn model's" if self.drawn else f"the {len(self.models)} particles' mean"
        statement = self._statement(f"{subject} true risk", " and fresh runs of the sampler")
        return " ".join([statement, *self.conditions])


def certify_best_stage(
    bound: Bound,
    stages: Sequence[Stage],
    *,
    levels: int,
    index: int | None,
    max_loss: float,
    n: float,
    delta: float,
    choices: float,
) -> TailCertificate:
    """The least certificate over these stages, for all particles or for the one at `index`."""
    proof = _exponential_proof(bound)
    loss_range = _loss_range(bound, max_loss)
    rows = slice(None) if index is None else slice(index, index + 1)
    kept = [(stage, stage.draws[rows]) for stage in stages if stage.draws is not None]
    risks = np.array([_mean_from_above(stage.risks[rows]) for stage, _ in kept])
    # log Z is a sum over the levels.
    kls = np.array([math.log(levels) - stage.log_mass for stage, _ in kept]) * (1 + margins.LONG_SUM)

    def at(which: int | slice) -> Certificate:
        return certify(
            bound, risks[which], kl=kls[which], n=n, delta=delta, choices=choices, loss_range=loss_range
        )

    best = int(np.argmin(at(slice(None)).value))
    plain, (stage, models) = at(best), kept[best]
    paid = f"levels: picking one of {levels} adds log {levels} to KL, and takes no more of delta"
    plain = replace(plain, ledger=replace(plain.ledger, steps=(*plain.ledger.steps, paid)))
    if stage.clipped is not None:
        plain = replace(plain, clipped=float(stage.clipped[rows].mean()))
    return TailCertificate(
        **{field.name: getattr(plain, field.name) for field in fields(plain)},
        models=models.copy(),
        drawn=index is not None,
        log_mass=stage.log_mass,
        levels=levels,
        conditions=_conditions(proof, max_loss, index is not None, choices),
    )


def _mean_from_above(risks: Floats) -> float:
    return min(math.fsum(risks) / len(risks) * (1 + margins.FEW_ROUNDINGS), float(risks.max()))


def _exponential_proof(bound: Bound) -> Proof:
    if model_of(bound).divergence.kind != "kl":
        cause = f"has D = {bound.D}, and the particles give only a stand-in for KL"
    elif (proof := latest_proof(bound)).exponential:
        return proof
    elif proof.status == Validity.REFUTED:
        cause = f"is refuted: {proof.counterexample}"
    elif proof.passed:
        cause = f"rests on {', '.join(proof.premises)}"
    else:
        cause = "is not proved"
    raise PacRegistryError(
        "A measured tail certifies only with a KL bound that is proved from premises with an exponential "
        f"moment, and {bound.spec} {cause}."
    )


def _loss_range(bound: Bound, max_loss: float) -> tuple[float, float] | None:
    if math.isinf(max_loss) and math.isfinite(bound.max_loss):
        raise PacRegistryError(
            f"{bound.name} is for a loss of at most {bound.max_loss:g}, and this tail has an unbounded one."
        )
    return range_up_to(max_loss, bound)


def _conditions(proof: Proof, max_loss: float, drawn: bool, choices: float) -> tuple[str, ...]:
    limit = f"a loss in [0, {max_loss:g}]" if math.isfinite(max_loss) else "the loss"
    tried = (
        "No other seed, size, prior or bound may have been tried on these examples, unless choices counts it."
        if choices == 1
        else f"Its seed, sizes, prior and bound must be one of {choices:.0f} choices made in advance."
    )
    return (
        "The prior, its scale included, must be independent of these i.i.d. examples, and the risk function "
        f"must be their exact mean of {limit}.",
        *(f"It assumes that {condition.rstrip('.')}." for condition in proof.conditions),
        tried,
        f"A certificate for {'the particles' if drawn else 'the drawn model'} spends a delta of its own.",
    )
