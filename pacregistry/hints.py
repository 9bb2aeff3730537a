"""Types for the numbers, arrays and mappings that the library takes and returns."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol, Required, TypeAlias, TypedDict

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.int64]
Mask: TypeAlias = NDArray[np.bool_]

Reals: TypeAlias = float | Floats
"""A float where every input was one number, and an array otherwise."""


class HasArray(Protocol):
    """A numpy, pandas, torch or JAX array."""

    def __array__(self) -> NDArray[Any]: ...


Numbers: TypeAlias = float | HasArray | Sequence[float | HasArray] | Sequence[Sequence[float]]
"""What a user may pass for numbers. Unlike numpy's ArrayLike, it leaves out strings."""


class PremiseLatex(TypedDict, total=False):
    """How a typeset proof presents a built-in premise. Every string is LaTeX.

    Attributes:
        name: What a sentence calls the premise: a noun phrase, with the citation if there is no `argument`.
        argument: Its derivation, or how it follows from its source. A proof restates a premise that has one.
        definition: The sentence that defines its `TrustedFunction`.
        ceilings: The justification of each of its ceilings.
        sources: The BibTeX fields of each key that these cite.
    """

    name: Required[str]
    argument: str
    definition: str
    ceilings: Sequence[str]
    sources: Mapping[str, Mapping[str, str]]
