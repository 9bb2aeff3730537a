"""`check`: the verdicts on A1 and on the two halves of A2, each reached by `a1_a2.Assumption.decide`."""

import html
import math
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import sympy

from pacregistry.arguments import inputs
from pacregistry.assumptions.a1_a2 import Assumption, Verdict, known_verdicts
from pacregistry.assumptions.domain import domain_of, setting_domain
from pacregistry.assumptions.statistics import statistic_verdicts
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.building import build
from pacregistry.bounds.constants import exact
from pacregistry.bounds.registry.lookup import BoundLike, get
from pacregistry.bounds.statistics import StatisticBound
from pacregistry.inequalities.steps import Step
from pacregistry.pickling import public
from pacregistry.statuses import Status, StatusValue
from pacregistry.symbols import d, t, x

# Several times what the step budgets take on an idle machine.
TIME_LIMIT = 15.0
STATEMENTS = {x: "A1: b does not decrease in x", t: "A2: D is convex", d: "A2: b does not decrease in d"}
_WORST_FIRST: list[StatusValue] = [Status.REFUTED, Status.UNKNOWN, Status.TRUSTED, Status.PROVED]


@public
@dataclass(frozen=True)
class CheckReport:
    """The verdicts on A1 and the two halves of A2. They do not say that the formula is a valid bound.

    Attributes:
        bound: The bound that was checked.
        a1: Whether b does not decrease in the empirical risk x.
        a2_convex: Whether D is convex.
        a2_monotone: Whether b does not decrease in the divergence d.
        statistics: For a `LossBound` or a `VoteBound`, whether it is monotone in each further statistic.
    """

    bound: Bound
    a1: Verdict
    a2_convex: Verdict
    a2_monotone: Verdict
    statistics: tuple[Verdict, ...] = ()

    @property
    def verdicts(self) -> tuple[Verdict, ...]:
        """The verdicts on A1 and A2, and then one for each further statistic."""
        return self.a1, self.a2_convex, self.a2_monotone, *self.statistics

    if TYPE_CHECKING:
        # mypy widens the type of a property to its enum, and would then compare it with any string.
        status: StatusValue = field(init=False)
    else:

        @property
        def status(self) -> StatusValue:
            """The worst of the verdicts: "refuted", then "unknown", "trusted" and "proved"."""
            return min((verdict.status for verdict in self.verdicts), key=_WORST_FIRST.index)

    @property
    def passed(self) -> bool:
        """Whether every claim is proved, or taken on trust from a bound that brings its own code."""
        return self.status in (Status.PROVED, Status.TRUSTED)

    def __repr__(self) -> str:
        lines = [self.bound.spec]
        for verdict in self.verdicts:
            lines += [f"  {verdict.claim}: {verdict.status}", *(f"    {step}" for step in verdict.steps)]
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        items = "".join(
            f"<dt>{html.escape(verdict.claim)}: <b>{verdict.status}</b></dt>"
            f"<dd><ol>{''.join(f'<li>{html.escape(step)}</li>' for step in verdict.steps)}</ol></dd>"
            for verdict in self.verdicts
        )
        return f"<p><code>{html.escape(self.bound.spec)}</code></p><dl>{items}</dl>"


def assumption_on(bound: Bound, variable: sympy.Symbol, may_be_convex: bool = True) -> Assumption:
    if variable == t:
        return Assumption(STATEMENTS[t], bound.D, t, setting_domain(bound))
    D = bound.D if may_be_convex else None
    return Assumption(STATEMENTS[variable], bound.b, variable, domain_of(bound), D=D)


def _with_advice(bound: Bound, assumption: Assumption, verdict: Verdict, seconds: float) -> Verdict:
    """The verdict, with the advice to cap b at the largest loss if b decreases only above that."""
    if not (verdict.witness and verdict.witness.kind == "decrease" and math.isfinite(bound.max_loss)):
        return verdict
    if min(map(float, verdict.witness.values)) < bound.max_loss:
        return verdict
    capped = replace(assumption, formula=build(sympy.Min, [assumption.formula, exact(bound.max_loss)]))
    if capped.decide(seconds).status == Status.REFUTED:
        return verdict
    cap = f"{bound.max_loss:.15g}"
    advice = Step(
        f"b was seen to decrease only where it is above the largest loss, {cap}, and so vacuous. Cap it: "
        f"declare Min({cap}, b) in place of b."
    )
    return replace(verdict, _steps=(*verdict._steps, advice))


def _verdicts(bound: Bound, seconds: float) -> tuple[Verdict, Verdict, Verdict]:
    """In the order x, t, d. What is proved for every value of a parameter holds for the one that is set."""
    general = dict(zip((x, t, d), _verdicts(bound.family, seconds), strict=True)) if bound.settings else {}
    found = {v: verdict for v, verdict in general.items() if verdict.status == Status.PROVED}
    found |= {variable: verdict for (variable, _), verdict in known_verdicts(bound).items()}
    for variable in (t, x, d):
        if variable not in found:
            may_be_convex = variable == t or found[t].status != Status.REFUTED
            assumption = assumption_on(bound, variable, may_be_convex)
            found[variable] = _with_advice(bound, assumption, assumption.decide(seconds), seconds)
            if not (found[variable].timed_out or found[t].timed_out):
                known_verdicts(bound)[variable, 1] = found[variable]
    return found[x], found[t], found[d]


def check(bound: BoundLike, *, time_limit: float = TIME_LIMIT) -> CheckReport:
    """Prove or refute A1 and A2 for every n, delta and value of the open parameters.

    A1 is that b does not decrease in the empirical risk x. A2 is that D is convex, and that b does not
    decrease in the divergence d. Both are judged on the range that d can take. B_min and Q-bar need them, but
    they do not make a formula a valid bound: `prove` is for that.

    For a `LossBound` or a `VoteBound`, the report says whether it is monotone in d and in each statistic.

    Args:
        bound: A `Bound`, or a registered name.
        time_limit: Seconds for each assumption. The search counts steps, so this is only a backstop.

    Returns:
        The three verdicts, each with its proof or its witness.
    """
    bound = get(bound)
    seconds = inputs.scalar("time_limit", inputs.in_range("time_limit", time_limit, 0, math.inf, "()"))
    if isinstance(bound, StatisticBound):
        on_x, convex, on_d, *others = statistic_verdicts(bound, seconds)
        return CheckReport(bound, on_x, convex, on_d, tuple(others))
    return CheckReport(bound, *_verdicts(bound, seconds))
