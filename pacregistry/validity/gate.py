"""The gate that a bound must pass before it is used: `check` for A1 and A2, and `prove` for validity."""

from collections.abc import Sequence
from enum import Flag, auto
from functools import lru_cache

from pacregistry.assumptions.a1_a2 import Verdict
from pacregistry.assumptions.check import check
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.registry.lookup import BoundLike, class_b_bound
from pacregistry.errors import PacRegistryError, PacRegistryWarning, warn
from pacregistry.pickling import public
from pacregistry.statuses import Status
from pacregistry.validity.proof import latest_proof

_OVERRIDE = "To go on regardless, pass assume=True or --assume."


@public
class RefutedBoundWarning(PacRegistryWarning):
    """A result describes a formula that is not a valid bound. The message has the counterexample."""


class Needs(Flag):
    """The properties of a bound without which a result would be wrong."""

    NOTHING = 0
    ASSUMPTIONS = auto()
    """A1 and A2. Searches over posteriors need them, as does an upper bound in place of x or d."""
    VALIDITY = auto()
    """That the formula is not refuted as a bound. Every certificate needs it."""
    BOTH = ASSUMPTIONS | VALIDITY


# Unlike `check`, this keeps a report that ran out of time, so that a loop of certificates does not repeat it.
_first_check = lru_cache(maxsize=1024)(check)


def checked_bound(bound: BoundLike, assume: bool, needs: Needs = Needs.ASSUMPTIONS) -> Bound:
    """The bound, or an error if A1 or A2 is refuted or if the bound lacks what the result `needs`.

    A property that is lacking but not needed gives a warning. With `assume` the caller vouches for the bound,
    which only has to be of class B(D, b).
    """
    bound = class_b_bound(bound)
    if assume:
        return bound
    verdicts = (check if Needs.ASSUMPTIONS in needs else _first_check)(bound).verdicts
    failed, refutation = _failed_assumption(verdicts, needs), _refutation(bound)
    if failed or (refutation and Needs.VALIDITY in needs):
        sentences = (_failure_text(bound, failed) if failed else "", refutation, _OVERRIDE)
        raise PacRegistryError(" ".join(filter(None, sentences)))
    for verdict in verdicts:
        if verdict.status == Status.UNKNOWN:
            warn(
                f'"{verdict.claim}" is unknown for {bound.spec}, so give the exact risk and divergence, not '
                f"upper bounds on them. {verdict.reason}"
            )
    if refutation:
        warn(RefutedBoundWarning(refutation))
    return bound


def obstacle(bound: Bound, needs: Needs) -> str:
    """In a few words, why `checked_bound` would refuse the bound, or "" if it would not."""
    if failed := _failed_assumption(check(bound).verdicts, needs):
        return f"A1 or A2 is {failed.status}"
    return "it is refuted as a bound" if Needs.VALIDITY in needs and _refutation(bound) else ""


def _failed_assumption(verdicts: Sequence[Verdict], needs: Needs) -> Verdict | None:
    """A claim of A1 or A2 that is refuted, or else one that is unknown and needed."""
    fatal = (Status.REFUTED, Status.UNKNOWN) if Needs.ASSUMPTIONS in needs else (Status.REFUTED,)
    return next((verdict for status in fatal for verdict in verdicts if verdict.status == status), None)


def _failure_text(bound: Bound, verdict: Verdict) -> str:
    if verdict.status == Status.REFUTED:
        return f'{bound.spec} breaks "{verdict.claim}", which this result needs. {verdict.reason}'
    return f'"{verdict.claim}" is unknown for {bound.spec}, and this result needs it. {verdict.reason}'


def _refutation(bound: Bound) -> str:
    if case := latest_proof(bound).counterexample:
        return f"{bound.spec} is refuted as a bound, so its numbers certify nothing. Counterexample: {case}."
    return ""
