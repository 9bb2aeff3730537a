"""The named conditions on a loss, which a given parameter declares with `means`, and which implies which.

Each condition holds for every predictor. A predictor's cumulant at s is log E exp(s (true risk - loss)), so
the sub-Gaussian and sub-gamma conditions are about the lower tail of the loss alone.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

import sympy

Means: TypeAlias = Literal[
    "variance", "second-moment", "sub-gaussian", "sub-gamma-variance", "sub-gamma-scale"
]
Constants: TypeAlias = tuple[sympy.Expr, ...]


@dataclass(frozen=True)
class LossCondition:
    """A property of the loss.

    Attributes:
        constants: The `means` of the parameters that it needs. Each is an upper bound, so may be raised.
        predicate: Its name in the Coq library.
        words: The condition, with the position of each constant in braces.
        in_short: The same by its name, for a step of a proof.
        latex: The same as a sentence of a theorem, with the positions in angle brackets.
    """

    constants: tuple[Means, ...]
    predicate: str
    words: str
    in_short: str
    latex: str


_EVERY_LOSS = r"Assume that the loss $\ell$ of every predictor on a random example satisfies" + "\n"
_CUMULANT = _EVERY_LOSS + r"\[ \log \mathbb{E}\, e^{s (\mathbb{E} \ell - \ell)} \leq "

VARIANCE = LossCondition(
    ("variance",),
    "variance_at_most",
    "every predictor's loss has variance at most {0}",
    "the variance of the loss is at most {}",
    _EVERY_LOSS + r"\[ \mathbb{E}\, (\ell - \mathbb{E} \ell)^2 \leq <0>. \]",
)
SECOND_MOMENT = LossCondition(
    ("second-moment",),
    "second_moment_at_most",
    "every predictor's loss has second moment at most {0}",
    "the second moment of the loss is at most {}",
    _EVERY_LOSS + r"\[ \mathbb{E}\, \ell^2 \leq <0>. \]",
)
SUB_GAUSSIAN = LossCondition(
    ("sub-gaussian",),
    "is_sub_gaussian",
    "every predictor's loss has cumulant at most s^2 {0}/2 for all s > 0",
    "the lower tail of the loss is sub-Gaussian with variance proxy {}",
    _CUMULANT + r"\frac{s^2 \cdot <0>}{2} \quad \text{for all } s > 0. \]",
)
SUB_GAMMA = LossCondition(
    ("sub-gamma-variance", "sub-gamma-scale"),
    "is_sub_gamma",
    "every predictor's loss has cumulant at most s^2 {0}/(2 (1 - {1} s)) for 0 < s < 1/{1}",
    "the lower tail of the loss is sub-gamma with variance proxy {} and scale {}",
    _CUMULANT + r"\frac{s^2 \cdot <0>}{2 (1 - s \cdot <1>)} \quad \text{for all } 0 < s < \frac{1}{<1>}. \]",
)
CONDITIONS = (VARIANCE, SECOND_MOMENT, SUB_GAUSSIAN, SUB_GAMMA)


class Meaning(NamedTuple):
    """The fields of a `Parameter` that its `means` supplies."""

    unit_loss_value: sympy.Expr | int
    bernoulli_value: str
    condition: str


_QUARTER = sympy.Rational(1, 4)
MEANINGS: dict[Means, Meaning] = {
    "variance": Meaning(_QUARTER, "scale^2*p*(1 - p)", VARIANCE.words.format("v")),
    "second-moment": Meaning(1, "scale^2*p", SECOND_MOMENT.words.format("m2")),
    # Hoeffding's lemma.
    "sub-gaussian": Meaning(_QUARTER, "scale^2/4", SUB_GAUSSIAN.words.format("variance")),
    # By Bernstein's inequality, a bounded loss is sub-gamma with its true variance.
    "sub-gamma-variance": Meaning(_QUARTER, "scale^2*p*(1 - p)", SUB_GAMMA.words.format("variance", "scale")),
    "sub-gamma-scale": Meaning(1, "scale", "scale is the one in that limit on the cumulant"),
}


@dataclass(frozen=True)
class Implication:
    """That one condition gives another.

    Attributes:
        constants: Those of `target`, from the largest loss and those of `source`.
        lemma: Its name in the Coq library.
        reason: The argument, as the opening of a sentence.
    """

    source: LossCondition
    target: LossCondition
    constants: Callable[..., Constants]
    lemma: str
    reason: str


IMPLICATIONS = (
    Implication(
        SECOND_MOMENT,
        SUB_GAUSSIAN,
        lambda max_loss, m2: (m2,),
        "second_moment_implies_sub_gaussian",
        "Since the loss is non-negative, by the second-order Taylor bound on its Laplace transform",
    ),
    # Every scale would do, and one is enough to lead on to the variance.
    Implication(
        SUB_GAUSSIAN,
        SUB_GAMMA,
        lambda max_loss, v: (v, sympy.S.One),
        "sub_gaussian_implies_sub_gamma",
        "Since a sub-Gaussian tail is sub-gamma at every scale",
    ),
    Implication(
        SUB_GAMMA,
        VARIANCE,
        lambda max_loss, v, scale: (v,),
        "sub_gamma_implies_variance",
        "Since the variance is the cumulant's second derivative at 0",
    ),
    Implication(
        VARIANCE,
        SUB_GAMMA,
        lambda max_loss, v: (v, max_loss / 3),
        "variance_implies_sub_gamma",
        "Since the loss is bounded, by Bernstein's inequality",
    ),
)


@dataclass(frozen=True)
class KnownCondition:
    """A condition that the loss meets with these constants: as it was declared, or `by` an implication."""

    condition: LossCondition
    constants: Constants
    by: "tuple[Implication, KnownCondition] | None" = None

    @property
    def chain(self) -> "list[KnownCondition]":
        """The conditions that lead to this one, from the declared one on."""
        return [*(self.by[1].chain if self.by else ()), self]


def declared_conditions(given: Mapping[str, sympy.Expr]) -> Iterator[KnownCondition]:
    """The named conditions for which `given` has every constant, by its `means`."""
    for condition in CONDITIONS:
        if given.keys() >= set(condition.constants):
            yield KnownCondition(condition, tuple(given[means] for means in condition.constants))


def implied_conditions(given: Mapping[str, sympy.Expr], max_loss: sympy.Expr) -> Sequence[KnownCondition]:
    """Every condition that follows from the declared ones, for a loss in [0, `max_loss`]. Nearest first."""
    known = list(declared_conditions(given))
    for source in known:  # The list grows as it is read.
        for rule in (rule for rule in IMPLICATIONS if rule.source is source.condition):
            constants = rule.constants(max_loss, *source.constants)
            is_new = all((rule.target, constants) != (old.condition, old.constants) for old in known)
            if is_new and sympy.oo not in constants:
                known.append(KnownCondition(rule.target, constants, (rule, source)))
    return [condition for condition in known if condition.by]
