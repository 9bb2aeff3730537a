"""Proving or refuting A1, or one half of A2: that D is convex, or that b is monotone in x or in d.

`Assumption.prove` calls `prove_convex` or `prove_monotone`. `Assumption.decide` alternates between that and a
search for a witness, each with a budget of steps.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import sympy

from pacregistry.assumptions.domain import Domain, definitions, primed
from pacregistry.assumptions.refutation import Refuter
from pacregistry.assumptions.witness import Witness
from pacregistry.atoms import atom_nodes
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.building import substitute
from pacregistry.bounds.constants import UndecidedConstant
from pacregistry.errors import PacRegistryError
from pacregistry.inequalities.claims import DivergenceAtMost
from pacregistry.inequalities.convexity import prove_convex
from pacregistry.inequalities.monotonicity import prove_monotone
from pacregistry.inequalities.steps import Part, Step, Steps, Unproved, part_text, printed_steps
from pacregistry.inequalities.tactics import Method
from pacregistry.pickling import public
from pacregistry.statuses import Status, StatusValue
from pacregistry.step_budget import OutOfSteps, attempt
from pacregistry.symbols import d, t

# A formula is cut to this many characters in a proof. The reader needs to see one at which a proof stopped.
_LONGEST_PROVED, _LONGEST_UNPROVED = 70, 400
# The hardest claim in the tests takes a third of this budget, which is a few seconds' work.
_STEPS = 40_000
# The first settings are the typical ones, where most false claims already fail.
_FIRST_SETTINGS, _ALL_SETTINGS = 4, 400


@public
@dataclass(frozen=True)
class Verdict:
    """Whether one assumption, such as that D is convex, holds for a bound.

    Attributes:
        claim: The assumption, in words.
        status: "proved", "refuted" or "unknown". It is "trusted" for a bound that brings its own code.
        witness: If the assumption is refuted, an exact point at which it fails.
        trusted: The properties of a plugin's own functions that the proof used, and did not prove.
        timed_out: Whether the time limit cut an attempt short, so that a faster machine might decide it.
    """

    claim: str
    status: StatusValue
    witness: Witness | None = None
    trusted: tuple[str, ...] = ()
    _steps: Steps = ()
    timed_out: bool = False

    @cached_property
    def steps(self) -> tuple[str, ...]:
        """The proof, the witness or the reason why neither was found, a sentence at a time."""
        length = _LONGEST_PROVED if self.status == Status.PROVED else _LONGEST_UNPROVED
        lines = [_abridged(step, length) for step in printed_steps(self._steps)]
        return (*dict.fromkeys(lines), *(f"Trusted, not proved: {fact}." for fact in self.trusted))

    @property
    def reason(self) -> str:
        """The steps as one paragraph."""
        return " ".join(self.steps)

    def __repr__(self) -> str:
        return f"{self.claim}: {self.status}. {self.reason}"

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Up to 0.2.0 a step was a tuple of a sentence and its parts."""
        steps = [s if isinstance(s, Step) else Step(s[0], s[1:]) for s in state["_steps"]]
        vars(self).update(state, _steps=tuple(steps))


def _abridged(step: Step, length: int) -> str:
    """The sentence, without the middle of any formula that is longer than `length`."""

    def abridged(part: Part) -> str:
        text = part_text(part)
        is_whole = isinstance(part, str) or len(text) <= length
        return text if is_whole else f"{text[: length // 2]} ... {text[-length // 3 :]}"

    return step.text.format(*map(abridged, step.parts))


@lru_cache(maxsize=1024)
def known_verdicts(bound: Bound) -> dict[tuple[sympy.Symbol, int], Verdict]:
    """The verdicts reached on a bound so far, by variable and direction. One that timed out is not kept."""
    return {}


@dataclass(frozen=True)
class Assumption:
    """That `formula` is convex in t, or is monotone in another `variable`, on the whole domain.

    Attributes:
        direction: 1 for non-decreasing, and -1 for non-increasing.
        D: The bound's D, unless that is refuted as convex. A witness must have a d that some posterior
            reaches under it.
    """

    statement: str
    formula: sympy.Expr
    variable: sympy.Symbol
    domain: Domain
    direction: int = 1
    D: sympy.Expr | None = None

    def prove(self, methods: Method) -> Steps:
        """A proof by these methods. It raises Unproved if it finds none."""
        domain, prover = self.domain, self.domain.prover(methods)
        formula = domain.reparametrise(self.formula)
        used = {symbol: value for symbol, value in domain.reparametrised.items() if self.formula.has(symbol)}
        steps = definitions(prover.region, used)
        if self.variable == t:
            return steps + prove_convex(prover, formula, t)
        if self.formula.has(d):
            if not prover.is_real(domain.reparametrise(domain.d_min)):
                raise Unproved(domain.d_min, "is real, as D(1) must be")
            if domain.d_max.is_finite is not False:
                text = "D is convex and grows at most linearly, so d lies in [{}, {}]."
                claim = DivergenceAtMost(*map(domain.reparametrise, (self.D, self.D, domain.d_max)))
                steps = prover.region.step(claim, text, domain.d_min, domain.d_max) + steps
            if domain.d_max == domain.d_min:
                formula = domain.reparametrise(substitute(self.formula, {d: domain.d_min}))
        variable = primed(self.variable) if self.variable in domain.reparametrised else self.variable
        return steps + prove_monotone(prover, formula, variable, self.direction)

    def refute(self, settings: int) -> Witness | None:
        """A witness at one of the first so many settings of the other symbols."""
        return Refuter(self.formula, self.variable, self.domain, self.direction, self.D).search(settings)

    def decide(self, seconds: float) -> Verdict:
        """The verdict. Quick attempts come first, so that one long search holds up no easy answer.

        Each attempt has a budget of steps. `seconds` is a backstop, of which each may use a share of the
        rest.
        """
        deadline = time.monotonic() + seconds
        attempts: list[tuple[float, Callable[[], Steps | Witness | None]]] = [
            (0.3, lambda: self.prove(Method.NONE)),
            (0.3, lambda: self.refute(_FIRST_SETTINGS)),
            (0.6, lambda: self.prove(Method.ALGEBRA)),
            (1.0, lambda: self.refute(_ALL_SETTINGS)),
        ]
        stopped: Steps = ()
        troubles: list[Step] = []
        timed_out = False
        for share, work in attempts:
            try:
                result = attempt(work, _STEPS, share * max(deadline - time.monotonic(), 0))
            except TimeoutError:
                timed_out = True
                troubles.append(Step(f"The time limit of {seconds:g} s was reached."))
            except OutOfSteps:
                troubles.append(Step("The search used up its steps."))
            except Unproved as failure:
                stopped = (
                    Step("The proof stopped at the claim that {} {}.", (failure.node, failure.property)),
                )
            except UndecidedConstant as error:
                troubles.append(Step("{}", (str(error),)))
            except PacRegistryError:
                raise
            except Exception as error:  # sympy fails in many ways on odd input, and none is a verdict.
                troubles.append(Step(f"One attempt stopped with {type(error).__name__}."))
            else:
                if isinstance(result, Witness):
                    sentence = Step("{}.", (str(result).replace("with", "With", 1),))
                    return Verdict(self.statement, Status.REFUTED, result, _steps=(sentence,))
                if result:
                    trusted = sorted({atom.trusted for atom, _ in atom_nodes(self.formula) if atom.trusted})
                    return Verdict(self.statement, Status.PROVED, None, tuple(trusted), result)
        unproved = Step("Could not prove that {}.", (self.statement.split(": ")[-1],))
        steps = (unproved, *stopped, Step("No witness against it was found."), *troubles)
        return Verdict(self.statement, Status.UNKNOWN, _steps=steps, timed_out=timed_out)
