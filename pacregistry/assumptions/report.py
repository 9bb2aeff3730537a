"""`check`, and the report that it returns."""

import html
import math
from dataclasses import dataclass
from functools import lru_cache

from pacregistry.assumptions.claims import Claim, Verdict
from pacregistry.declaration.bound import Bound
from pacregistry.numerics import inputs
from pacregistry.registry.lookup import BoundLike, get
from pacregistry.symbols import d, t, x

TIME_LIMIT = 15.0


@dataclass(frozen=True)
class CheckReport:
    """The verdicts on A1 and the two halves of A2. They do not say that the formula is a valid bound."""

    bound: Bound
    a1: Verdict
    a2_convex: Verdict
    a2_monotone: Verdict

    @property
    def verdicts(self) -> tuple[Verdict, Verdict, Verdict]:
        return self.a1, self.a2_convex, self.a2_monotone

    @property
    def status(self) -> str:
        """The worst of the three."""
        return min((verdict.status for verdict in self.verdicts), key=["refuted", "unknown", "proved"].index)

    @property
    def passed(self) -> bool:
        return self.status == "proved"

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


@lru_cache(maxsize=1024)
def _verdict(bound: Bound, variable: object, seconds: float) -> Verdict:
    if bound.settings and (general := _verdict(bound.family, variable, seconds)).status == "proved":
        return general
    return Claim(bound, variable).decide(seconds)


def check(bound: BoundLike, *, time_limit: float = TIME_LIMIT) -> CheckReport:
    """Prove or refute A1 and A2 for every n, delta and value of the open parameters.

    A claim that is not settled within `time_limit` seconds is unknown.
    """
    bound = get(bound)
    seconds = inputs.single("time_limit", inputs.checked("time_limit", time_limit, 0, math.inf, "()"))
    return CheckReport(bound, *(_verdict(bound, variable, seconds) for variable in (x, t, d)))
