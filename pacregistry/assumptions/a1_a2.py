"""A claim about a formula, and how it is decided."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import sympy

from pacregistry.assumptions.domain import Domain, primed
from pacregistry.assumptions.refutation import Refuter
from pacregistry.assumptions.witness import Witness
from pacregistry.atoms import applied
from pacregistry.bounds.constants import UndecidedConstant
from pacregistry.bounds.exact import substitute
from pacregistry.errors import PacRegistryError
from pacregistry.inequalities.convexity import prove_convex
from pacregistry.inequalities.monotonicity import prove_monotone
from pacregistry.inequalities.realness import why_not_real
from pacregistry.inequalities.sentences import Sentence, Unproved
from pacregistry.pickling import public
from pacregistry.statuses import Status, StatusValue
from pacregistry.step_budget import OutOfSteps, attempt
from pacregistry.symbols import d, t

# An expression is cut to this many characters in a proof. One that resisted is what the reader needs to see.
_LONGEST_PROVED, _LONGEST_STUCK = 70, 400
# The hardest claim in the tests takes a third of this budget, which is a few seconds' work.
_STEPS = 40_000
# The first settings are the ordinary ones, where most false claims already fail.
_FIRST_SETTINGS, _ALL_SETTINGS = 4, 400


@public
@dataclass(frozen=True)
class Verdict:
    """The verdict on one claim.

    Attributes:
        claim: The claim, in words.
        status: "proved", "refuted" or "unknown". It is "trusted" for a bound that brings its own code.
        witness: An exact point at which a refuted claim fails.
        trusted: What a proof took on a plugin's word.
        timed_out: Whether the clock cut an attempt short, so that a faster machine might settle the claim.
    """

    claim: str
    status: StatusValue
    witness: Witness | None = None
    trusted: tuple[str, ...] = ()
    _steps: tuple[Sentence, ...] = ()
    timed_out: bool = False

    @cached_property
    def steps(self) -> tuple[str, ...]:
        """The proof or the explanation, a sentence at a time."""
        limit = _LONGEST_PROVED if self.status == Status.PROVED else _LONGEST_STUCK
        lines = [step[0].format(*(_shortened(str(part), limit) for part in step[1:])) for step in self._steps]
        return (*dict.fromkeys(lines), *(f"Trusted, not proved: {fact}." for fact in self.trusted))

    @property
    def reason(self) -> str:
        """The steps as one paragraph."""
        return " ".join(self.steps)

    def __repr__(self) -> str:
        return f"{self.claim}: {self.status}. {self.reason}"


def _shortened(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[: limit // 2]} ... {text[-limit // 3 :]}"


@dataclass(frozen=True)
class Assumption:
    """That `formula` is convex in t, or does not decrease in another `variable`, on the whole domain.

    With `way` -1, that it does not increase. `D` is the bound's, unless it is known not to be convex: a
    witness must have a d that some posterior reaches under it.
    """

    statement: str
    formula: sympy.Expr
    variable: sympy.Symbol
    domain: Domain
    way: int = 1
    D: sympy.Expr | None = None

    def prove(self, thorough: bool) -> list[Sentence]:
        """The steps of a proof, or Resists."""
        domain, signs = self.domain, self.domain.signs(thorough)
        formula, steps = domain.placed(self.formula), domain.explain(self.formula)
        if self.variable == t:
            return steps + prove_convex(formula, t, signs)
        if self.formula.has(d):
            if why_not_real(domain.placed(domain.d_min), signs) is not None:
                raise Unproved(domain.d_min, "is real, as D(1) must be")
            if domain.d_max.is_finite is not False:
                steps.insert(
                    0, ("D is convex and at most linear, so d lies in [{}, {}].", domain.d_min, domain.d_max)
                )
            if domain.d_max == domain.d_min:
                formula = domain.placed(substitute(self.formula, {d: domain.d_min}))
        variable = primed(self.variable) if self.variable in domain.places else self.variable
        return steps + prove_monotone(formula, variable, signs, self.way)

    def refute(self, settings: int) -> Witness | None:
        return Refuter(self.formula, self.variable, self.domain, self.way, self.D).search(settings)

    def decide(self, seconds: float) -> Verdict:
        """Quick attempts first, so that neither side's long search holds up the other's easy answer.

        Each has a budget of steps. `seconds` is a backstop, of which each may use a share of what is left.
        """
        deadline = time.monotonic() + seconds
        attempts: list[tuple[float, Callable[[], list[Sentence] | Witness | None]]] = [
            (0.3, lambda: self.prove(False)),
            (0.3, lambda: self.refute(_FIRST_SETTINGS)),
            (0.6, lambda: self.prove(True)),
            (1.0, lambda: self.refute(_ALL_SETTINGS)),
        ]
        stuck: Sentence = ("No proof was found for {}.", self.formula)
        troubles: list[Sentence] = []
        timed_out = False
        for share, work in attempts:
            try:
                result = attempt(work, _STEPS, share * max(deadline - time.monotonic(), 0))
            except TimeoutError:
                timed_out = True
                troubles.append((f"The time limit of {seconds:g} s was reached.",))
            except OutOfSteps:
                troubles.append(("The search used up its steps.",))
            except Unproved as failure:
                stuck = (f"Could not show that {{}} {failure.reason}.", failure.node)
            except UndecidedConstant as error:
                troubles.append(("{}", error))
            except PacRegistryError:
                raise
            except Exception as error:  # sympy fails in many ways on odd input, and none is a verdict.
                troubles.append((f"One attempt stopped with {type(error).__name__}.",))
            else:
                if isinstance(result, Witness):
                    sentence = f"{result}.".replace("with", "With", 1)
                    return Verdict(self.statement, Status.REFUTED, result, _steps=((sentence,),))
                if result:
                    trusted = sorted({atom.trusted for atom, _ in applied(self.formula) if atom.trusted})
                    return Verdict(self.statement, Status.PROVED, None, tuple(trusted), tuple(result))
        steps = (stuck, ("No witness against it was found.",), *troubles)
        return Verdict(self.statement, Status.UNKNOWN, _steps=steps, timed_out=timed_out)
