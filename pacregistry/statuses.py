"""The statuses of results, as string enums. A member equals its string, and prints as that string.

A field is annotated with the `...Value` alias beside its enum. That lets a type checker accept
`status == "proved"` and `status == Status.PROVED`, and reject a misspelling of either.
"""

from enum import StrEnum
from typing import TYPE_CHECKING, Literal, Protocol, TypeAlias

from pacregistry.pickling import public

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


class PlainStrEnum(StrEnum):
    """A string enum whose repr is that of its string."""

    def __repr__(self) -> str:
        return repr(self.value)


class StatusArray(Protocol):
    """For array input, a numpy array or a pandas Series of statuses.

    Its `==` is left unstated, so that a misspelt status is still caught where a field may hold either.
    """

    def __array__(self) -> "NDArray[np.object_]": ...
    def __getitem__(self, index: int, /) -> PlainStrEnum: ...
    def __len__(self) -> int: ...
    def tolist(self) -> list[PlainStrEnum]: ...


@public
class Status(PlainStrEnum):
    """The verdict on an assumption or on dominance: "proved", "refuted", "unknown" or "trusted"."""

    PROVED = "proved"
    REFUTED = "refuted"
    UNKNOWN = "unknown"
    TRUSTED = "trusted"
    """Assumed without proof, because the bound is computed by a plugin's code."""


StatusValue: TypeAlias = (
    Literal[Status.PROVED, Status.REFUTED, Status.UNKNOWN, Status.TRUSTED]
    | Literal["proved", "refuted", "unknown", "trusted"]
)


@public
class Validity(PlainStrEnum):
    """Whether a formula is a valid PAC-Bayes bound.

    A "cited" bound is a theorem that is assumed on the strength of its reference, and a "proved" one was
    derived from such theorems. A "refuted" one has a counterexample. "unknown" means none of these.
    """

    PROVED = "proved"
    CITED = "cited"
    REFUTED = "refuted"
    UNKNOWN = "unknown"


ValidityValue: TypeAlias = (
    Literal[Validity.PROVED, Validity.CITED, Validity.REFUTED, Validity.UNKNOWN]
    | Literal["proved", "cited", "refuted", "unknown"]
)

VALIDITY_LABELS: dict[str, str] = {Validity.UNKNOWN: "unproved", Validity.REFUTED: "refuted"}
"""The label shown beside every number from a bound that is not known to be valid."""


@public
class MassStatus(PlainStrEnum):
    """How much prior mass on low risks is needed for a bound to reach a target.

    "required" means a positive mass, "none" that a mass of 0 is enough, and "unreachable" that even a
    mass of 1 is not.
    """

    REQUIRED = "required"
    NONE = "none"
    UNREACHABLE = "unreachable"


MassStatusValue: TypeAlias = Literal[
    MassStatus.REQUIRED, MassStatus.NONE, MassStatus.UNREACHABLE, "required", "none", "unreachable"
]


@public
class PlanStatus(PlainStrEnum):
    """Whether some value of what a plan solves for, such as n, makes the target "reachable"."""

    REACHABLE = "reachable"
    UNREACHABLE = "unreachable"


PlanStatusValue: TypeAlias = Literal[PlanStatus.REACHABLE, PlanStatus.UNREACHABLE, "reachable", "unreachable"]
