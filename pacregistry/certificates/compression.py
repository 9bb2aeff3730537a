"""A certificate for one predictor, from the length of its code.

A prior on codes of l bits gives each at least exp(-d), with d = l log 2 + log(l (l + 1)): the second term
spreads the mass over the lengths, which a prefix-free code does not need (Kraft's inequality). Chernoff's
bound for each predictor and a union over them give kl(x, risk) <= (d + log(1/delta))/n. That holds for one
predictor, and not for a posterior, so it is no PAC-Bayes bound and is not registered as one.
"""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from pacregistry import margins
from pacregistry.bounds.bound import Bound
from pacregistry.certificates.certify import Certificate
from pacregistry.certificates.ledger import Ledger, Purpose, Share, number_text, split_delta, splits_of
from pacregistry.certificates.loss_scaling import LossRange, Scale
from pacregistry.certificates.observations import Observations, observe
from pacregistry.errors import PacRegistryError
from pacregistry.evaluation.kl_inverse import kl_inverse
from pacregistry.hints import Numbers, Reals
from pacregistry.pickling import public
from pacregistry.statuses import Validity, ValidityValue


@cache
def _formula() -> Bound:
    """What a result shows as its bound."""
    return Bound(
        "compression",
        D="t*log(t)",
        b="klinv(x, (d + log(1/delta))/n)",
        reference="Derived from Chernoff's bound and a union. It holds for one predictor, not a posterior.",
    )


@public
@dataclass(frozen=True, eq=False, repr=False)
class CompressionCertificate(Certificate):
    """An upper limit on the true risk of one decoded predictor.

    `divergence` is the cost of its code in nats, and `risk` is its risk on all n examples, or the upper limit
    on that which a subsample gives.

    Attributes:
        bits: The length of the code.
        subsample: The number of examples on which the risk was measured, if not on all.
    """

    bits: Reals
    subsample: Reals | None

    @property
    def validity(self) -> ValidityValue:
        """Cited, as the Occam bound for one predictor. `prove` is about posteriors, and does not apply."""
        return Validity.CITED

    @property
    def meaning(self) -> str:
        """What the certificate says, and what it takes for granted."""
        draws = "" if self.subsample is None else " and subsamples"
        sentence = self._statement("the decoded predictor's true risk", draws)
        sentence += " The decoder must be fixed before the data."
        if self.subsample is None:
            return sentence
        picked = np.any(self.ledger[Purpose.SUBSAMPLE].each != self.ledger[Purpose.SUBSAMPLE].delta)
        final = "the candidate predictors are" if picked else "the predictor is"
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
    """An upper limit on the true risk of one predictor that a fixed decoder builds from a short code.

    The numbers broadcast, and pandas objects are paired by label.

    Args:
        risk: The decoded predictor's empirical risk, in the loss's own units.
        bits: The length of its code, a whole number.
        n: The number of examples.
        delta: The bound's failure probability.
        prefix_free: Whether no code is the start of another. If not, the length is paid for too.
        choices: The number of decoders or settings that were declared before the data and picked from.
        loss_range: The least and the largest loss.
        subsample: The number of examples behind `risk`, if they were drawn uniformly from the n, once, after
            the predictor was final.
        subsample_delta: The failure probability of that estimate, which adds to `delta`.
        subsample_choices: The number of predictors among which the subsample helped to pick.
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
    return compress_observed(observed)


@np.errstate(over="ignore", under="ignore")
def compress_observed(observed: Observations, cells: int = 1, rows: int = 1) -> CompressionCertificate:
    """The same behind the boundary. `cells` and `rows` are those of `certify_observed`."""
    code, subsample, labels = observed.code, observed.subsample, observed.labels
    if code is None:
        raise PacRegistryError("A compression bound needs bits, the length of the predictor's code.")
    scale, up = Scale(*observed.loss_range or (0, 1)), 1 + margins.FEW_ROUNDINGS
    x = scale.inward(scale.checked("risk", observed.risk, labels))
    shares = [Share(Purpose.COMPRESSION, labels.on(observed.delta), splits_of(observed.choices, cells))]
    if subsample:
        each = split_delta(subsample.delta, subsample.choices * rows)
        x = np.asarray(kl_inverse(x, -np.log(each) / subsample.size * up))
        splits = splits_of(subsample.choices, rows, "rows")
        shares.append(Share(Purpose.SUBSAMPLE, labels.on(subsample.delta), splits))

    for_length = 0.0 if code.prefix_free else np.log(code.bits) + np.log1p(code.bits)
    d = code.bits * math.log(2) + for_length
    share = split_delta(observed.delta, observed.choices * cells)
    value = kl_inverse(x, (d - np.log(share)) / observed.n * up)
    cost = f"code: {number_text(code.bits)} bits cost {number_text(d)} nats"
    cost += ", since it is prefix-free" if code.prefix_free else ", their number included"

    def spread(array: Reals) -> Reals:
        return labels.on(np.full(observed.shape, array))

    return CompressionCertificate(
        _formula(),
        {},
        spread(scale.outward(value)),
        spread(scale.outward(x) if subsample else observed.risk),
        spread(d),
        labels.on(observed.n),
        Ledger(tuple(shares), (*scale.steps, cost)),
        labels.on(code.bits),
        labels.on(subsample.size) if subsample else None,
        loss_range=None if scale.is_identity else observed.loss_range,
    )
