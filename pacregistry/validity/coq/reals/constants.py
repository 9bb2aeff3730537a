"""The sign of a constant, by Coq's `interval`. Ball arithmetic tells in advance what precision it needs."""

from typing import TYPE_CHECKING

from flint import arb

from pacregistry.arithmetic import balls
from pacregistry.validity.coq.reals.polynomials import Polynomial
from pacregistry.validity.coq.reals.samples import ARITHMETIC
from pacregistry.validity.coq.script import Fact
from pacregistry.validity.coq.terms import Term, at_most

if TYPE_CHECKING:
    from pacregistry.validity.coq.reals.context import Context

# In bits. Coq gets twice the precision at which balls show the sign, since it rounds in its own way.
_PRECISIONS = (32, 256, 2048)
_ON_BALLS = ARITHMETIC | {"ln": arb.log, "exp": arb.exp, "sqrt": arb.sqrt, "PI": arb.pi}


def by_intervals(context: "Context", p: Polynomial) -> Fact | None:
    term = context.generators.expanded(p)
    if not all(part.is_whole_number or part.head in _ON_BALLS for part in term.parts()):
        return None
    for bits in _PRECISIONS:
        with balls.precision(bits):
            if _enclosure(term) > 0:
                return context.record(
                    at_most(0, term, strict=True), f"clear; interval with (i_prec {2 * bits})"
                )
    return None


def _enclosure(term: Term) -> arb:
    return arb(term.head) if term.is_whole_number else _ON_BALLS[term.head](*map(_enclosure, term.arguments))
