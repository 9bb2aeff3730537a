"""The statuses that results carry. Each is equal to its string, and prints as it.

A field is annotated with the `...Value` alias beside its enum. That lets a type checker accept
`status == "proved"` and `status == Status.PROVED`, and reject a misspelling of either.
"""

from enum import StrEnum
from typing import TYPE_CHECKING, Literal, Protocol, TypeAlias

from pacregistry.pickling import public

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


class Word(StrEnum):
    def __repr__(self) -> str:
        return repr(self.value)


class StatusArray(Protocol):
    """For array input, a numpy array or a pandas Series of statuses.

    Its `==` is left unstated, so that a misspelt status is still caught where a field may hold either.
    """

    def __array__(self) -> "NDArray[np.object_]": ...
    def __getitem__(self, index: int, /) -> Word: ...
    def __len__(self) -> int: ...
    def tolist(self) -> list[Word]: ...


@public
class Status(Word):
    """The verdict on a claim, such as an assumption or that one bound dominates another."""

    PROVED = "proved"
    REFUTED = "refuted"
    UNKNOWN = "unknown"
    TRUSTED = "trusted"
    """Taken on the word of a plugin that brings its own code."""


StatusValue: TypeAlias = (
    Literal[Status.PROVED, Status.REFUTED, Status.UNKNOWN, Status.TRUSTED]
    | Literal["proved", "refuted", "unknown", "trusted"]
)


@public
class Validity(Word):
    """Whether a formula is a valid bound. A cited one is a theorem that proofs start from."""

    PROVED = "proved"
    CITED = "cited"
    REFUTED = "refuted"
    UNKNOWN = "unknown"


ValidityValue: TypeAlias = (
    Literal[Validity.PROVED, Validity.CITED, Validity.REFUTED, Validity.UNKNOWN]
    | Literal["proved", "cited", "refuted", "unknown"]
)

DOUBTS: dict[str, str] = {Validity.UNKNOWN: "unproved", Validity.REFUTED: "refuted"}
"""The word that stands beside every number from a bound that is not known to be valid."""


@public
class MassStatus(Word):
    """Whether a target needs some prior mass, needs none, or is out of reach of every prior."""

    REQUIRED = "required"
    NONE = "none"
    UNREACHABLE = "unreachable"


MassStatusValue: TypeAlias = Literal[
    MassStatus.REQUIRED, MassStatus.NONE, MassStatus.UNREACHABLE, "required", "none", "unreachable"
]


@public
class PlanStatus(Word):
    """Whether some value of the planned input reaches the target."""

    REACHABLE = "reachable"
    UNREACHABLE = "unreachable"


PlanStatusValue: TypeAlias = Literal[PlanStatus.REACHABLE, PlanStatus.UNREACHABLE, "reachable", "unreachable"]
