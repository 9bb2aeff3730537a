"""The gate in front of every result that needs A1 and A2, or a valid bound."""

from enum import Flag, auto
from functools import lru_cache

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
    """What a result would be wrong without."""

    NOTHING = 0
    ASSUMPTIONS = auto()
    """A1 and A2. Searches over posteriors need them, as does an upper bound in place of x or d."""
    VALIDITY = auto()
    """That the formula is not refuted. Everything that is called a certificate needs it."""
    BOTH = ASSUMPTIONS | VALIDITY


# A check that ran out of time is kept too, so that a loop of certificates does not repeat it.
_first_check = lru_cache(maxsize=1024)(check)


def admitted(bound: BoundLike, assume: bool, needs: Needs = Needs.ASSUMPTIONS) -> Bound:
    """The bound, or an error if A1 or A2 is refuted or if the bound lacks what the result `needs`.

    What is lacking but not needed gives a warning. With `assume` the caller vouches for the bound, and
    nothing is checked.
    """
    bound = class_b_bound(bound)
    if assume:
        return bound
    verdicts = (check if Needs.ASSUMPTIONS in needs else _first_check)(bound).verdicts
    refutation = _refutation(bound)

    def refuse(*sentences: str) -> PacRegistryError:
        return PacRegistryError(" ".join(filter(None, (*sentences, refutation, _OVERRIDE))))

    for verdict in verdicts:
        if verdict.status == Status.REFUTED:
            raise refuse(f'{bound.spec} breaks "{verdict.claim}", which this result needs.', verdict.reason)
    if refutation and Needs.VALIDITY in needs:
        raise refuse()
    for verdict in verdicts:
        if verdict.status == Status.UNKNOWN:
            unknown = f'"{verdict.claim}" is unknown for {bound.spec}'
            if Needs.ASSUMPTIONS in needs:
                raise refuse(f"{unknown}, and this result needs it.", verdict.reason)
            warn(f"{unknown}, so give it the exact risk and divergence, not upper bounds. {verdict.reason}")
    if refutation:
        warn(RefutedBoundWarning(refutation))
    return bound


def obstacle(bound: Bound, needs: Needs) -> str:
    """In a few words, why `admitted` would refuse the bound, or nothing if it would not."""
    status = check(bound).status
    if status == Status.REFUTED or (status == Status.UNKNOWN and Needs.ASSUMPTIONS in needs):
        return f"A1 or A2 is {status}"
    return "it is refuted as a bound" if Needs.VALIDITY in needs and _refutation(bound) else ""


def _refutation(bound: Bound) -> str:
    if case := latest_proof(bound).counterexample:
        return f"{bound.spec} is refuted as a bound, so its numbers certify nothing. Counterexample: {case}."
    return ""
