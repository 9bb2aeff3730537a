"""The gate in front of every result that needs A1 and A2."""

from pacregistry.assumptions.report import check
from pacregistry.declaration.bound import Bound
from pacregistry.errors import PacRegistryError, warn
from pacregistry.registry.lookup import BoundLike, get


def admitted(bound: BoundLike, assume: bool) -> Bound:
    """The bound, after an error if an assumption is refuted and a warning if one is unknown."""
    bound = get(bound)
    verdicts = () if assume else check(bound).verdicts
    for verdict in verdicts:
        if verdict.status == "refuted":
            raise PacRegistryError(
                f'{bound.spec} breaks "{verdict.claim}", which this result needs. {verdict.reason} '
                "To go on regardless, pass assume=True or --assume."
            )
    for verdict in verdicts:
        if verdict.status == "unknown":
            warn(f'This result needs "{verdict.claim}", which is unknown for {bound.spec}. {verdict.reason}')
    return bound
