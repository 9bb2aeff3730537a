"""The order in which the rules are tried."""

import contextlib
import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

import numpy as np
import sympy

from pacregistry.bounds.bound import Bound
from pacregistry.bounds.constants import UndecidedConstant
from pacregistry.errors import PacRegistryError, warn
from pacregistry.inequalities.steps import Step, Steps, at_least, say
from pacregistry.inequalities.tactics.polynomials import TooHard
from pacregistry.step_budget import OutOfSteps, attempt
from pacregistry.symbols import d, delta, n, x
from pacregistry.validity.audit.families.aimed import Hint
from pacregistry.validity.claim import Claim, NoProof
from pacregistry.validity.rules import bases, cases, levels, scale, stitching, union_bound
from pacregistry.validity.rules.domination import Instance, instances
from pacregistry.validity.rules.pointwise import above

T = TypeVar("T")

# The hardest proof in the tests takes about a third of these steps. The clock is only a backstop.
STEPS, SECONDS = 30_000, 30
OUT_OF_TIME = Step(f"The search reached its limit of {SECONDS} s.")
_MOST_HINTS = 3
_HOLDS = "with probability at least {} every posterior's true risk is at most {}."

RuleResult = tuple[list[Instance], Steps]
"""The instances that a proof rests on, and its steps."""


def guarded(work: Callable[[], T], steps: int = STEPS) -> T:
    """The result of a search, within the budget.

    Raises:
        Stuck: If the search gives up. It would on any machine.
        TimeoutError: If the clock stops it, so that the verdict must not be cached.

    Any other error is a fault, in sympy or in a rule. It must not cost the caller a certificate, so it counts
    as giving up, but never in silence.
    """
    try:
        return attempt(work, steps, SECONDS)
    except OutOfSteps:
        raise NoProof("The search reached its limit of steps.") from None
    except (TooHard, RecursionError):
        raise NoProof("The formula is too large for the search.") from None
    except UndecidedConstant as error:
        raise NoProof("{}", str(error)) from None
    except (NoProof, TimeoutError, PacRegistryError, Warning):
        raise
    except Exception as error:
        warn(f"The search for a proof stopped with {error!r:.200}. That is a fault in pacregistry.")
        raise NoProof("The search stopped with {}.", type(error).__name__) from error


def with_more_effort(claim: Claim) -> tuple[Claim, Claim]:
    """Every rule is tried with the quick methods before any is tried with the slow ones."""
    return replace(claim, region=claim.region.hasty()), claim


@dataclass(frozen=True)
class Miss:
    """An instance that a claim's formula was not shown to be above.

    It is below the instance at a `fraction` of the sample points, and by most at the one with index `worst`.
    """

    claim: Claim
    instance: Instance
    fraction: float
    worst: int

    @property
    def point(self) -> dict[str, float]:
        return {name: float(values[self.worst]) for name, values in self.claim.region.points.items()}


@dataclass
class Search:
    """A search for a proof from `premises`. It keeps its `misses`, to explain a failure."""

    premises: Sequence[Bound]
    misses: list[Miss] = field(default_factory=list)

    def proof(self, claim: Claim) -> RuleResult | None:
        spellings = [claim] if (joined := bases.in_base_e(claim)) is claim else [joined, claim]
        claims = itertools.chain(*zip(*map(with_more_effort, spellings), strict=True))
        attempts = (self._proof(scaled) for one in claims for scaled in scale.rescaled(one))
        return next(filter(None, attempts), None)

    def _proof(self, claim: Claim) -> RuleResult | None:
        ways = [self.covers(claim, sympy.S.One), self._stitched(claim)]
        # log log n is the mark of a grid. It falls below a moment only at an n too vast for the samples.
        stitched = any(part.args[0].has(sympy.log) for part in claim.b.atoms(sympy.log) if not part.has(d))
        for instance, shown in itertools.chain(*(reversed(ways) if stitched else ways)):
            return [instance], claim.setup + shown
        used: list[Instance] = []
        shown = claim.setup
        for case in cases.separately(claim):
            if not (found := self._proof(case)):
                break
            used, shown = used + found[0], shown + found[1]
        else:
            if used:
                return used, shown
        union = union_bound.by_union(claim, self.covers)
        return (union[0], claim.setup + union[1]) if union else None

    def _stitched(self, claim: Claim) -> Iterator[union_bound.Cover]:
        for premise, rule in itertools.product(self.premises, (stitching, levels)):
            for instance, grid in rule.instances(claim, premise):
                if shown := above(claim.region, claim.b, instance.target, claim.cap):
                    yield instance, grid + say(f"So {_HOLDS}", 1 - delta, instance.target) + shown

    def covers(self, claim: Claim, share: sympy.Expr) -> Iterator[union_bound.Cover]:
        for instance, shown in self.beneath(claim, share):
            words, names = instance.named
            used = say(f"By {words}, {_HOLDS}", *names, 1 - share * delta, instance.target)
            yield instance, instance.converted + used + shown

    def beneath(self, claim: Claim, share: sympy.Expr) -> Iterator[union_bound.Cover]:
        """Instances that the formula is proved to be above. Those with its own divergence come first."""
        region = claim.region
        for convert in (False, True):
            for premise in self.premises:
                with contextlib.suppress(TooHard):
                    for instance in instances(claim, premise, share, convert):
                        if shown := above(region, claim.b, instance.target, claim.cap):
                            yield instance, shown
                        elif share == 1:
                            gaps = region.shortfall(claim.b, instance.target, claim.cap)
                            self.misses.append(
                                Miss(claim, instance, float(np.mean(gaps > 0)), int(gaps.argmax()))
                            )

    def resisted(self, witness: Callable[[Bound], object] = lambda premise: None) -> Step | None:
        """The inequality that came nearest to giving a proof. It is offered as a lemma unless it is false.

        `witness` looks for a point at which a premise is above the formula at each of its own settings. It
        tunes the formula's parameters, and so finds points that the samples miss.
        """
        if not self.misses:
            return None
        miss = min(self.misses, key=lambda miss: miss.fraction)
        b, target, cap = miss.claim.b, miss.instance.target, miss.claim.cap
        inequality = at_least(b, sympy.Min(cap, target, evaluate=False) if cap.is_finite else target)
        words, names = miss.instance.named
        if miss.fraction:
            symbols = sympy.ordered(b.free_symbols | target.free_symbols)
            where = "near " + ", ".join(f"{symbol} = {miss.point[symbol.name]:.6g}" for symbol in symbols)
        elif point := witness(miss.instance.bound):
            where = f"at {point}"
        else:
            text = f"It would follow from {words} if {{}}, which was neither proved nor refuted."
            return Step(text, (*names, inequality))
        return Step(f"The nearest premise is {words}, but {{}} fails {{}}.", (*names, inequality, where))

    def hints(self, bound: Bound) -> tuple[Hint, ...]:
        """Where the formula is furthest below the premises that it comes nearest to."""
        hints = []
        for miss in sorted((miss for miss in self.misses if miss.fraction), key=lambda miss: miss.fraction):
            point = miss.point
            scale = bound.max_loss / float(miss.claim.cap) if miss.claim.cap.is_finite else 1.0
            values = {p.name: point[p.name] for p in bound.parameters if p.name in point}
            hints.append(
                Hint(scale * point[x.name], point[d.name], int(point[n.name]), point[delta.name], values)
            )
        return tuple(hints[:_MOST_HINTS])
