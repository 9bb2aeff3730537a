"""`Premise`, a cited theorem from which validity proofs start."""

from dataclasses import KW_ONLY, dataclass, field

import sympy

from pacregistry.atoms.trusted import TrustedCall
from pacregistry.bounds.bound import Bound
from pacregistry.errors import PacRegistryError
from pacregistry.hints import PremiseLatex
from pacregistry.pickling import public
from pacregistry.symbols import n


@public
@dataclass(frozen=True)
class Premise:
    """A theorem that `prove` may assume without proof, when it derives other bounds.

    Args:
        bound: The theorem, stated as a `Bound`. Its `reference` is the citation.
        exponential: Whether the theorem follows from the change-of-measure inequality, and Markov's
            inequality applied to the prior mean of an exponential moment. A certificate from `measure_tail`
            may rest only on such theorems.
        ceilings: Upper bounds on the `TrustedFunction`s in the theorem, which are assumed on the same
            citation. A pair (f(n), g), where g is a formula in n, states that f(n) <= g for every integer
            n >= 1.
        latex: For a built-in premise, its citation or derivation in `Proof.latex`. Any other premise is
            typeset as an assumption, with its `reference`.
    """

    bound: Bound
    _: KW_ONLY
    exponential: bool = False
    ceilings: tuple[tuple[sympy.Expr, sympy.Expr], ...] = ()
    latex: PremiseLatex | None = field(default=None, compare=False, repr=False)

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
        """Whether `bound` is this theorem, perhaps with more parameters set. Names are not compared."""
        ours, theirs = self.bound.family, bound.family
        return (
            (ours.D, ours.b, ours.parameters) == (theirs.D, theirs.b, theirs.parameters)
            and ours.limits == theirs.limits
            and self.bound.settings.items() <= bound.settings.items()
        )
