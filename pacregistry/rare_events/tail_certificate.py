"""A PAC-Bayes certificate for the particles of multilevel splitting, with log(K/Z_k) in place of KL.

Here K is the number of levels, and Z_k the estimated prior mass of level k. Given the data and the pilot,
E[Z_k mean_i f(particle_i)] <= E_prior[f] for any f >= 0. Let f be the exponential whose moment a premise
bounds, and average over the data and the K levels. By Markov's and Jensen's inequalities, the premise then
holds for the particles of all levels simultaneously, with d = log(K/Z_k). The particle at an independent
uniform index has the same expectation, so the premise also holds for that one model.

The same follows for any bound that is derived from such premises by inequalities that hold at each x and d.
Other premises use a change of measure that log(K/Z_k) does not control, so bounds that need them are refused.
"""

import math
from dataclasses import dataclass

from pacregistry.bounds.bound import Bound
from pacregistry.certificates.certify import Certificate
from pacregistry.errors import PacRegistryError
from pacregistry.evaluation.compiled_bound import compile_bound
from pacregistry.hints import Floats
from pacregistry.pickling import public
from pacregistry.statuses import Validity
from pacregistry.validity.proof import Proof, latest_proof


@public
@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TailCertificate(Certificate):
    """An upper bound on the mean true risk of `models`, from `MeasuredTail.certify`.

    Attributes:
        models: The certified predictors as standard normal draws, one per row: the particles below one risk
            threshold, or level, or the one particle that was drawn from them.
        drawn: Whether the certificate is for one drawn particle.
        log_mass: log Z, where Z is the estimated prior mass of the selected level.
        levels: K, the number of levels in the union bound. The bound is evaluated at KL = log(K/Z).
        conditions: The assumptions of the certificate that the library cannot check.
    """

    models: Floats
    drawn: bool
    log_mass: float
    levels: int
    conditions: tuple[str, ...]

    _kind = "tail"

    @property
    def meaning(self) -> str:
        """The certificate's statement and its conditions, in words."""
        subject = "the drawn model's" if self.drawn else f"the {len(self.models)} particles' mean"
        statement = self._statement(f"{subject} true risk", " and fresh runs of the sampler")
        return " ".join([statement, *self.conditions])


def exponential_proof(bound: Bound) -> Proof:
    """The bound's proof, or an error unless the argument above applies to it."""
    if compile_bound(bound).divergence.kind != "kl":
        cause = f"has D = {bound.D}, but the particles provide a substitute only for KL"
    elif (proof := latest_proof(bound)).exponential:
        return proof
    elif proof.status == Validity.REFUTED:
        cause = f"is refuted: {proof.counterexample}"
    elif proof.passed:
        cause = f"is proved from {', '.join(proof.premises)}"
    else:
        cause = "is not proved"
    raise PacRegistryError(
        "A measured tail certifies only with a KL bound that is proved from premises with an exponential "
        f"moment, and {bound.spec} {cause}."
    )


def tail_conditions(proof: Proof, max_loss: float, drawn: bool, choices: float) -> tuple[str, ...]:
    loss = f"a loss in [0, {max_loss:g}]" if math.isfinite(max_loss) else "the loss"
    selection = (
        "No other seed, size, prior or bound may have been tried on these examples, unless choices counts it."
        if choices == 1
        else f"Its seed, sizes, prior and bound must be one of {choices:.0f} choices made in advance."
    )
    return (
        "The prior, its scale included, must be independent of these i.i.d. examples, and the risk function "
        f"must be their exact mean of {loss}.",
        *(f"It assumes that {condition.rstrip('.')}." for condition in proof.conditions),
        selection,
        f"A certificate for {'the particles' if drawn else 'the drawn model'} spends a delta of its own.",
    )
