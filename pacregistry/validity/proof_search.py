"""The search for a proof of validity: the order in which the `rules` are tried, within a budget of steps.

The goal is first put in equivalent forms (`bases`, `scale`). For each form, the search looks for one instance
of a premise that lies below b (`domination`, `unions.whole_numbers`, or a rule in DERIVING_RULES). If there
is none, it splits b into `cases`, or into branches under a union bound (`unions.branches`). All this is done
with the quick tactics first, and then with algebra.
"""

import contextlib
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

import numpy as np
import sympy

from pacregistry.bounds.bound import Bound
from pacregistry.bounds.constants import UndecidedConstant
from pacregistry.errors import PacRegistryError, warn
from pacregistry.inequalities.claims import at_least_capped
from pacregistry.inequalities.steps import Step, Steps
from pacregistry.inequalities.tactics import Method
from pacregistry.inequalities.tactics.polynomials import TooHard
from pacregistry.step_budget import OutOfSteps, attempt
from pacregistry.symbols import d, delta, n, x
from pacregistry.validity.audit.families.aimed import Hint
from pacregistry.validity.goal import Goal, NoProof
from pacregistry.validity.rules import bases, cases, scale
from pacregistry.validity.rules.domination import Instance, ProvedCase, ProvedInstance, instances
from pacregistry.validity.rules.pointwise import prove_above, prove_above_where
from pacregistry.validity.rules.unions import branches, geometric_grid, levels, stitching, whole_numbers

T = TypeVar("T")

DERIVING_RULES = (stitching.instances, levels.instances, geometric_grid.instances)
"""The rules that derive a new bound from a premise. Each yields such bounds, with their proofs."""

# The hardest proof in the tests takes about a third of these steps. The clock is only a backstop.
STEPS, SECONDS = 30_000, 30
OUT_OF_TIME = Step(f"The search reached its limit of {SECONDS} s.")
# Each hint costs the audit a search around it.
_MOST_HINTS = 3

RuleResult = tuple[list[ProvedCase], Steps]
"""What each case of a proof rests on, and the proof's steps."""


def within_budget(work: Callable[[], T], steps: int = STEPS) -> T:
    """The result of a search that stays within the budget.

    Raises:
        NoProof: If the search gives up, as it would on any machine.
        TimeoutError: If the clock stops it, so that the verdict must not be cached.

    Any other error is a fault, in sympy or in a rule. It must not cost the caller a certificate, so it counts
    as giving up, with a warning.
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


def quick_then_thorough(goal: Goal) -> tuple[Goal, Goal]:
    """The goal with a prover that uses no algebra, and then with the full one."""
    return replace(goal, prover=goal.prover.without(Method.ALGEBRA)), goal


@dataclass(frozen=True)
class FailedComparison:
    """An instance that the goal's b was not proved to be above.

    b is below the instance at a `fraction` of the sample points, and furthest at the one with index `worst`.
    """

    goal: Goal
    instance: Instance
    fraction: float
    worst: int

    @property
    def point(self) -> dict[str, float]:
        return {name: float(values[self.worst]) for name, values in self.goal.region.points.items()}


@dataclass
class ProofSearch:
    """A search for a proof from `premises`. It keeps its `failures`, to explain a verdict of unknown."""

    premises: Sequence[Bound]
    failures: list[FailedComparison] = field(default_factory=list)

    def proof(self, goal: Goal) -> RuleResult | None:
        spellings = [goal] if (joined := bases.in_base_e(goal)) is goal else [joined, goal]
        goals = itertools.chain(*zip(*map(quick_then_thorough, spellings), strict=True))
        attempts = (self._proof(scaled) for one in goals for scaled in scale.rescalings(one))
        return next(filter(None, attempts), None)

    def _proof(self, goal: Goal) -> RuleResult | None:
        sources = [self._from_premises(goal, sympy.S.One), self._from_derived_bounds(goal)]
        # A term log log n suggests a grid, so those rules go first. A direct comparison with a premise would
        # fail only at an n beyond the sample points, and so would use up steps.
        has_grid = any(part.args[0].has(sympy.log) for part in goal.b.atoms(sympy.log) if not part.has(d))
        for instance, steps in itertools.chain(*(reversed(sources) if has_grid else sources)):
            return [ProvedCase([instance], goal)], goal.setup + steps
        found = self._by_cases(goal) or branches.by_union_bound(goal, self._from_premises)
        return found and (found[0], goal.setup + found[1])

    def _by_cases(self, goal: Goal) -> RuleResult | None:
        used: list[ProvedCase] = []
        steps: Steps = ()
        for case in cases.split_into_cases(goal):
            if not (found := self._proof(case)):
                return None
            used, steps = used + found[0], steps + found[1]
        return (used, steps) if used else None

    def _from_derived_bounds(self, goal: Goal) -> Iterator[ProvedInstance]:
        yield from whole_numbers.by_union_bound(goal, self._from_premises)
        for rule, premise in itertools.product(DERIVING_RULES, self.premises):
            for instance, derivation in rule(goal, premise):
                if steps := prove_above(goal.prover, goal.b, instance.target, goal.cap):
                    yield instance, derivation + steps

    def _from_premises(self, goal: Goal, share: sympy.Expr) -> Iterator[ProvedInstance]:
        text = "By {name}, with probability at least {} every posterior's true risk is at most {}."
        for instance, steps in self.instances_below(goal, share):
            yield instance, instance.steps(goal, text, 1 - share * delta, instance.target) + steps

    def instances_below(self, goal: Goal, share: sympy.Expr) -> Iterator[ProvedInstance]:
        """Instances at this share of delta that b is proved to be above.

        Those with its own D come first, and of these the ones that need no condition but its own.
        """

        def needs_implication(premise: Bound) -> bool:
            return bool(goal.given) and any(
                p.assumption not in goal.given for p in premise.open_of_kind("given")
            )

        for convert, premise in itertools.product(
            (False, True), sorted(self.premises, key=needs_implication)
        ):
            with contextlib.suppress(TooHard):
                for instance in instances(goal, premise, share, convert):
                    if steps := prove_above_where(goal.prover, goal.b, instance.target, goal.cap, goal.facts):
                        yield instance, steps
                    elif share == 1:
                        gaps = goal.region.shortfall(goal.b, instance.target, goal.cap)
                        failure = FailedComparison(
                            goal, instance, float(np.mean(gaps > 0)), int(gaps.argmax())
                        )
                        self.failures.append(failure)

    def missing_inequality(self, witness: Callable[[Bound], object] = lambda premise: None) -> Step | None:
        """The inequality that came nearest to giving a proof. It is offered as a lemma unless it is false.

        `witness` looks for a point at which a premise is above b at each of its own settings. It tunes the
        parameters of b, and so finds points that the samples miss.
        """
        if not self.failures:
            return None
        nearest = min(self.failures, key=lambda failure: failure.fraction)
        b, target = nearest.goal.b, nearest.instance.target
        words, names = nearest.instance.description
        parts = *names, at_least_capped(b, target, nearest.goal.cap)
        if nearest.fraction:
            symbols = sympy.ordered(b.free_symbols | target.free_symbols)
            where = "near " + ", ".join(f"{symbol} = {nearest.point[symbol.name]:.6g}" for symbol in symbols)
        elif point := witness(nearest.instance.bound):
            where = f"at {point}"
        else:
            return Step(
                f"The claim would follow from {words} if {{}}, which was neither proved nor refuted.", parts
            )
        return Step(f"The nearest premise is {words}, but {{}} fails {{}}.", (*parts, where))

    def hints(self, bound: Bound) -> tuple[Hint, ...]:
        """For the audit: the points at which b is furthest below the premises that it comes nearest to."""
        hints = []
        for failure in sorted((f for f in self.failures if f.fraction), key=lambda f: f.fraction):
            point, cap = failure.point, failure.goal.cap
            if not all(map(math.isfinite, point.values())):
                continue
            risk = point[x.name] * (bound.max_loss / float(cap) if cap.is_finite else 1.0)
            values = {p.name: point[p.name] for p in bound.parameters if p.name in point}
            hints.append(Hint(risk, point[d.name], int(point[n.name]), point[delta.name], values))
        return tuple(hints[:_MOST_HINTS])
