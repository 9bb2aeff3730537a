"""The compression (Occam) bound: a certificate for one predictor, from the length of its code.

A prior on codes gives each code of l bits a mass of at least exp(-d), with d = l log 2 + log(l (l + 1)). The
second term spreads the mass over the lengths, and a prefix-free code does not need it (Kraft's inequality).
Chernoff's bound for each predictor and a union bound give kl(x, true risk) <= (d + log(1/delta))/n, where x
is the empirical risk. This holds for one predictor and not for a posterior, so it is not in the registry.
"""

import copy
import math
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from pacregistry import margins
from pacregistry.bounds.bound import Bound
from pacregistry.certificates.certify import Certificate
from pacregistry.certificates.delta_split import (
    Ledger,
    Purpose,
    Share,
    choice_splits,
    delta_per_event,
    number_text,
)
from pacregistry.certificates.loss_scaling import LossRange, LossScale
from pacregistry.certificates.observations import Observations, observe
from pacregistry.errors import PacRegistryError
from pacregistry.evaluation.kl_inverse import kl_inverse
from pacregistry.hints import Numbers, Reals
from pacregistry.pickling import public
from pacregistry.statuses import Validity, ValidityValue


@cache
def compression_formula() -> Bound:
    """The formula that a `CompressionCertificate` shows as its bound."""
    return Bound(
        "compression",
        D="t*log(t)",
        b="klinv(x, (d + log(1/delta))/n)",
        reference="Derived from Chernoff's bound and a union. It holds for one predictor, not a posterior.",
    )


@public
@dataclass(frozen=True, eq=False, repr=False)
class CompressionCertificate(Certificate):
    """An upper bound on the true risk of one decoded predictor.

    `divergence` is minus the log prior mass of the predictor's code. `risk` is the empirical risk on all n
    examples or, with a subsample, an upper confidence bound on that risk.

    Attributes:
        bits: The length of the code.
        subsample: The number of examples on which the risk was measured, or None if on all.
    """

    bits: Reals
    subsample: Reals | None

    _kind = "compression"

    @property
    def validity(self) -> ValidityValue:
        """Always "cited": this is the Occam bound for one predictor, which `prove` does not cover."""
        return Validity.CITED

    @property
    def meaning(self) -> str:
        """The statement that the certificate makes, and its conditions, in words."""
        draws = "" if self.subsample is None else " and subsamples"
        sentence = self._statement("the decoded predictor's true risk", draws)
        sentence += " The decoder must be fixed before the data."
        if self.subsample is None:
            return sentence
        has_choices = np.any(self.ledger[Purpose.SUBSAMPLE].each != self.ledger[Purpose.SUBSAMPLE].delta)
        final = "the candidate predictors are" if has_choices else "the predictor is"
        return f"{sentence} The subsample must be drawn uniformly, once, after {final} final."


def certify_compressed(
    risk: Numbers,
    *,
    bits: Numbers,
    n: Numbers,
    delta: Numbers,
    prefix_free: bool = False,
    choices: Numbers = 1,
    loss_range: LossRange = (0, 1),
    subsample: Numbers | None = None,
    subsample_delta: Numbers | None = None,
    subsample_choices: Numbers = 1,
) -> CompressionCertificate:
    """An upper bound on the true risk of one predictor that a decoder builds from a short code.

    This is the Occam bound in its kl form. The decoder must be fixed before seeing the data.
    The numbers broadcast, and pandas objects are paired by label.

    Args:
        risk: The decoded predictor's empirical risk, in the loss's own units.
        bits: The length of the predictor's code, a whole number.
        n: The number of examples.
        delta: The bound's failure probability.
        prefix_free: Whether no code is the start of another. If not, the bound adds
            log(bits (bits + 1)) nats for a union bound over the lengths.
        choices: The number of decoders or settings that were declared before seeing the data and picked
            from afterwards. `delta` is split over them.
        loss_range: The smallest and the largest possible loss.
        subsample: The number of examples on which `risk` was measured, if not on all n. They must be drawn
            uniformly from the n, once, after the predictor is final.
        subsample_delta: The failure probability of that estimate, which adds to `delta`.
        subsample_choices: The number of predictors among which the subsample was used to pick.
            `subsample_delta` is split over them.
    """
    observed = observe(
        risk=risk,
        n=n,
        delta=delta,
        choices=choices,
        loss_range=loss_range,
        bits=bits,
        prefix_free=prefix_free,
        subsample=subsample,
        subsample_delta=subsample_delta,
        subsample_choices=subsample_choices,
    )
    return replace(certify_observed_code(observed), _inputs=copy.deepcopy(observed.keywords))


@np.errstate(over="ignore", under="ignore")
def certify_observed_code(observed: Observations, cells: int = 1, rows: int = 1) -> CompressionCertificate:
    """`certify_compressed` for checked arguments. `cells` and `rows` are as in `certify_observed`."""
    bits, prefix_free = observed.bits, observed.prefix_free
    subsample, labels = observed.subsample, observed.labels
    if bits is None:
        raise PacRegistryError("A compression bound needs bits, the length of the predictor's code.")
    scale, up = LossScale(*observed.loss_range or (0, 1)), 1 + margins.ROUNDING
    x = scale.scale_risk(scale.checked("risk", observed.risk, labels))
    shares = [Share(Purpose.COMPRESSION, labels.on(observed.delta), choice_splits(observed.choices, cells))]
    if subsample:
        splits = choice_splits(subsample.choices, rows, "rows")
        shares.append(Share(Purpose.SUBSAMPLE, labels.on(subsample.delta), splits))
        x = np.asarray(kl_inverse(x, -np.log(delta_per_event(shares[1])) / subsample.size * up))

    length_nats = 0.0 if prefix_free else np.log(bits) + np.log1p(bits)
    d = bits * math.log(2) + length_nats
    value = kl_inverse(x, (d - np.log(delta_per_event(shares[0]))) / observed.n * up)
    cost = f"code: {number_text(bits)} bits cost {number_text(d)} nats"
    cost += ", since the code is prefix-free" if prefix_free else ", with a union bound over the lengths"

    def per_run(array: Reals) -> Reals:
        return labels.on(np.full(observed.shape, array))

    return CompressionCertificate(
        compression_formula(),
        {},
        per_run(scale.unscale_upper(value)),
        per_run(scale.unscale_upper(x) if subsample else observed.risk),
        per_run(d),
        labels.on(observed.n),
        Ledger(tuple(shares), (*scale.steps, cost)),
        labels.on(bits),
        labels.on(subsample.size) if subsample else None,
        loss_range=None if scale.is_identity else observed.loss_range,
    )
