"""The gate in front of every result that needs A1 and A2, or a valid bound."""

from pacregistry.assumptions.report import check
from pacregistry.declaration.bound import Bound
from pacregistry.errors import PacRegistryError, PacRegistryWarning, warn
from pacregistry.registry.lookup import BoundLike, ordinary
from pacregistry.statuses import Status
from pacregistry.validity.proof import prove


class RefutedBoundWarning(PacRegistryWarning):
    """A number was computed from a formula that is not a valid bound. The message has the counterexample."""


def admitted(bound: BoundLike, assume: bool) -> Bound:
    """The bound, unless A1 or A2 is refuted. It warns if one is unknown, or if the bound itself is refuted.

    With `assume` the caller vouches for the bound, and nothing is checked.
    """
    bound = ordinary(bound)
    if assume:
        return bound
    verdicts = check(bound).verdicts
    for verdict in verdicts:
        if verdict.status == Status.REFUTED:
            # Whoever goes on will get no warning, so this is the place to say that the bound is false too.
            sentences = (
                f'{bound.spec} breaks "{verdict.claim}", which this result needs. {verdict.reason}',
                _refutation(bound),
                "To go on regardless, pass assume=True or --assume.",
            )
            raise PacRegistryError(" ".join(filter(None, sentences)))
    for verdict in verdicts:
        if verdict.status == Status.UNKNOWN:
            warn(f'This result needs "{verdict.claim}", which is unknown for {bound.spec}. {verdict.reason}')
    if message := _refutation(bound):
        warn(RefutedBoundWarning(message))
    return bound


def _refutation(bound: Bound) -> str:
    if case := prove(bound).counterexample:
        return f"{bound.spec} is refuted as a bound, so its numbers certify nothing. Counterexample: {case}."
    return ""
