"""The three claims about a bound, and how each one is decided."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import sympy

from pacregistry.assumptions import intervals
from pacregistry.assumptions.convex import prove_convex
from pacregistry.assumptions.intervals import Interval
from pacregistry.assumptions.monotone import Step, prove_monotone
from pacregistry.assumptions.pieces import Resists
from pacregistry.assumptions.realness import why_not_real
from pacregistry.assumptions.refute import Refuter
from pacregistry.assumptions.signs import Signs
from pacregistry.assumptions.witness import Witness
from pacregistry.declaration.bound import Bound
from pacregistry.declaration.exact import exact, substitute
from pacregistry.declaration.functions import TrustedCall
from pacregistry.errors import PacRegistryError
from pacregistry.symbols import d, delta, n, t, x
from pacregistry.time_limit import within

STATEMENTS = {x: "A1: b does not decrease in x", t: "A2: D is convex", d: "A2: b does not decrease in d"}
_LONGEST_PART = 70


@dataclass(frozen=True)
class Verdict:
    """`status` is "proved", "refuted" or "unknown". `trusted` lists what a proof took on a plugin's word."""

    claim: str
    status: Literal["proved", "refuted", "unknown"]
    witness: Witness | None = None
    trusted: tuple[str, ...] = ()
    _steps: tuple[Step, ...] = ()

    @cached_property
    def steps(self) -> tuple[str, ...]:
        """The proof or the explanation, a sentence at a time."""
        limit = _LONGEST_PART if self.status == "proved" else 400
        lines = [
            text.format(*(_shortened(str(part), limit) for part in parts)) for text, *parts in self._steps
        ]
        return (*dict.fromkeys(lines), *(f"Trusted, not proved: {fact}." for fact in self.trusted))

    @property
    def reason(self) -> str:
        return " ".join(self.steps)

    def __repr__(self) -> str:
        return f"{self.claim}: {self.status}. {self.reason}"


def _shortened(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[: limit // 2]} ... {text[-limit // 3 :]}"


class Claim:
    """That D is convex (for `variable` t), or that b does not decrease in x or in d."""

    def __init__(self, bound: Bound, variable: Any) -> None:
        self.bound, self.variable = bound, variable
        self.formula = bound.D if variable == t else bound.b
        self.box = {
            t: intervals.POSITIVE,
            x: Interval.between(0, exact(bound.max_loss)),
            d: intervals.NON_NEGATIVE,
            n: Interval.between(bound.min_n, sympy.oo),
            delta: Interval.between(0, 1, True, True),
            **{
                p.symbol: Interval.between(p.low, p.high, not p.includes_low, not p.includes_high)
                for p in bound.parameters
            },
        }

    def prove(self, thorough: bool) -> list[Step]:
        signs = Signs(self.box, thorough)
        if self.variable == t:
            return prove_convex(self.formula, t, signs)
        least = self.bound.d_min if self.formula.has(d) else sympy.S.Zero
        if why_not_real(least, signs) is not None:
            raise Resists(least, "is real, as D(1) must be")
        if least.is_Rational:
            return prove_monotone(
                self.formula, self.variable, signs.within({d: Interval.between(least, sympy.oo)})
            )
        steps = prove_monotone(substitute(self.formula, {d: least + d}), self.variable, signs)
        return [("Below, d stands for its excess over D(1) = {}.", least), *steps]

    def refute(self, settings: int) -> Witness | None:
        box = dict(self.box)
        for parameter in self.bound.parameters:
            # A witness must lie inside the true range, so irrational ends are rounded inwards.
            low, high = (Interval.between(end, end) for end in (parameter.low, parameter.high))
            box[parameter.symbol] = box[parameter.symbol].meet(Interval(low.high, high.low, False, False))
        least = self.bound.d_min if self.formula.has(d) else sympy.S.Zero
        return Refuter(self.formula, self.variable, box, least).search(settings)

    def decide(self, seconds: float) -> Verdict:
        """Quick attempts first, so that neither side's long search holds up the other's easy answer."""
        statement, deadline = STATEMENTS[self.variable], time.monotonic() + seconds
        attempts: list[tuple[float, Callable[[], Any]]] = [
            (0.3, lambda: self.prove(False)),
            (0.3, lambda: self.refute(4)),
            (0.6, lambda: self.prove(True)),
            (1.0, lambda: self.refute(400)),
        ]
        stuck: Step = ("No proof was found for {}.", self.formula)
        late: list[Step] = []
        for share, attempt in attempts:
            try:
                result = within(share * max(deadline - time.monotonic(), 0), attempt)
            except TimeoutError:
                late = [(f"The time limit of {seconds:g} s was reached.",)]
            except Resists as failure:
                stuck = (f"Could not show that {{}} {failure.reason}.", failure.node)
            except PacRegistryError:
                raise
            except Exception as error:  # sympy fails in many ways on odd input, and none is a verdict.
                late = [(f"One attempt stopped with {type(error).__name__}.",)]
            else:
                if isinstance(result, Witness):
                    return Verdict(
                        statement, "refuted", result, _steps=((f"{result}.".replace("with", "With", 1),),)
                    )
                if result:
                    trusted = sorted({str(call.function) for call in self.formula.atoms(TrustedCall)})
                    return Verdict(statement, "proved", None, tuple(trusted), tuple(result))
        return Verdict(statement, "unknown", _steps=(stuck, ("No witness against it was found.",), *late))
