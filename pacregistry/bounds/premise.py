"""A theorem that proofs may start from."""

from dataclasses import KW_ONLY, dataclass

import sympy

from pacregistry.atoms.trusted import TrustedCall
from pacregistry.bounds.bound import Bound
from pacregistry.errors import PacRegistryError
from pacregistry.pickling import public
from pacregistry.symbols import n


@public
@dataclass(frozen=True)
class Premise:
    """A bound that is taken on citation.

    Args:
        bound: The theorem. Its `reference` is the citation.
        exponential: Whether it follows from Markov's inequality on the prior mean of an exponential moment,
            and the change of measure. Only such theorems carry over to `measure_tail`.
        ceilings: Pairs (f(n), formula in n) for a TrustedFunction f of the bound. Each states that f(n) is
            at most the formula for every whole n >= 1, and is taken on the same citation.
    """

    bound: Bound
    _: KW_ONLY
    exponential: bool = False
    ceilings: tuple[tuple[sympy.Expr, sympy.Expr], ...] = ()

    def __post_init__(self) -> None:
        if not isinstance(self.bound, Bound):
            raise PacRegistryError(f"The premise {self.bound!r} must be a Bound.")
        ceilings = tuple((call, sympy.sympify(ceiling, strict=True)) for call, ceiling in self.ceilings)
        for call, ceiling in ceilings:
            if not (isinstance(call, TrustedCall) and call.args[1] == n and ceiling.free_symbols <= {n}):
                raise PacRegistryError(
                    f"The ceiling ({call}, {ceiling}) of {self.bound.name} must be a TrustedFunction applied "
                    "to n, and a formula in n."
                )
        object.__setattr__(self, "ceilings", ceilings)

    def states(self, bound: Bound) -> bool:
        """Whether `bound` is this theorem or a case of it, by formula and declaration, whatever its name."""
        ours, theirs = self.bound.family, bound.family
        return (
            (ours.D, ours.b, ours.parameters) == (theirs.D, theirs.b, theirs.parameters)
            and (ours.min_n, ours.max_loss) == (theirs.min_n, theirs.max_loss)
            and self.bound.settings.items() <= bound.settings.items()
        )
