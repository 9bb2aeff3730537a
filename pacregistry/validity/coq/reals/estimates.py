"""Upper and lower bounds on a generator: from the hypotheses, and from the Facts of the library.

A Fact applies if one of its sides is the generator, or its function applied to variables. If the other side
is the same function, the Fact is a monotonicity, and needs a second point. That is another generator of the
polynomial, or the same argument with an estimate in place of one of its own generators.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from pacregistry.validity.coq.reals.polynomials import Polynomial, Ratio, coefficients, occurring
from pacregistry.validity.coq.syntax import Lemma
from pacregistry.validity.coq.terms import Term

if TYPE_CHECKING:
    from pacregistry.validity.coq.reals.context import Context


@dataclass(frozen=True)
class Estimate:
    """`bound` may be above or below a generator, by a lemma at some values. A hypothesis has no lemma."""

    bound: Term
    lemma: str = ""
    values: Sequence[Term] = ()

    def prove(self, context: "Context") -> bool:
        """Make the sign of (generator - bound) known in the context."""
        if self.lemma and (fact := context.apply(self.lemma, self.values)):
            context.learn(fact)
            return True
        return not self.lemma


def from_hypothesis(context: "Context", hypothesis: Polynomial, index: int) -> Iterator[Estimate]:
    if len(line := coefficients(hypothesis, index)) == 2:
        yield Estimate(context.generators.factored(Ratio.of(-line[0], line[1])))


def estimates(context: "Context", index: int, others: Sequence[Term] = ()) -> Iterator[Estimate]:
    """Candidates, the likeliest first. `others` are the generators that this one may be compared with."""
    terms = context.generators.terms
    generator = terms[index]
    for hypothesis in reversed(context.hypotheses):
        # It bounds its latest generator, and its latest variable. Bounds both ways would go in circles.
        variables = {u for k in occurring(hypothesis) for u in context.variables_in(terms[k])}
        if index in (*occurring(hypothesis)[-1:], max(map(terms.index, variables), default=None)):
            yield from from_hypothesis(context, hypothesis, index)
    yield from _from_library(
        context, generator, [u for u in others if u.head == generator.head], anchored=True
    )
    # A function that the normal form took apart, such as exp(u + v), may have estimates that its parts lack.
    for call, form in list(context.normal_forms.items()):
        is_function = call.head in ("ln", "exp", "power") and call != generator
        if is_function and index not in occurring(form.ratio.bottom):
            line = [Ratio.of(c, form.ratio.bottom) for c in coefficients(form.ratio.top, index)]
            if len(line) == 2:
                intercept, slope = map(context.generators.factored, line)
                for whole in of_call(context, call):
                    yield Estimate((whole.bound - intercept) / slope, whole.lemma, whole.values)


def of_call(context: "Context", call: Term) -> Iterator[Estimate]:
    """The library's estimates of a function at one point."""
    return _from_library(context, call, [], anchored=False)


def _from_library(
    context: "Context", call: Term, others: Sequence[Term], anchored: bool
) -> Iterator[Estimate]:
    matches = [match for lemma in context.library.estimates for match in _matches(lemma, call)]
    for other in others:
        yield from _by_monotonicity(matches, other)
    direct = [
        estimate
        for lemma, setting, bound in matches
        if bound.head != call.head
        for estimate in _with_guesses(context, lemma, setting, bound)
    ]
    # An estimate by a number leaves the simplest polynomial, and one at an anchor the next simplest.
    yield from (estimate for estimate in direct if estimate.bound.is_whole_number)
    for anchor in _anchors(context, call) if anchored else ():
        yield from _by_monotonicity(matches, anchor)
    yield from (estimate for estimate in direct if not estimate.bound.is_whole_number)


_Match = tuple[Lemma, dict[Term, Term], Term]


def _matches(lemma: Lemma, call: Term) -> Iterator[_Match]:
    """For each side of the lemma that fits the call: the values of its variables, and the other side."""
    for side, other in itertools.permutations(lemma.conclusion.arguments):
        if side.head == call.head and (side == call or all(u in lemma.variables for u in side.arguments)):
            yield lemma, dict(zip(side.arguments, call.arguments, strict=True)), other


def _by_monotonicity(matches: Sequence[_Match], other: Term) -> Iterator[Estimate]:
    for lemma, setting, bound in matches:
        if bound.head == other.head and not setting.keys() & bound.arguments:
            both = setting | dict(zip(bound.arguments, other.arguments, strict=True))
            yield Estimate(other, lemma.name, [both[v] for v in lemma.variables])


def _with_guesses(
    context: "Context", lemma: Lemma, setting: dict[Term, Term], bound: Term
) -> Iterator[Estimate]:
    choices = [[setting[v]] if v in setting else context.guesses.get(v.head, []) for v in lemma.variables]
    for values in itertools.product(*choices):
        yield Estimate(bound.substitute(dict(zip(lemma.variables, values, strict=True))), lemma.name, values)


def _anchors(context: "Context", call: Term) -> Iterator[Term]:
    if call.head in ("ln", "exp", "sqrt"):
        ratio = context.normal(call.arguments[0]).ratio
        for index in reversed(occurring(ratio.top * ratio.bottom)):
            inner = context.generators.terms[index]
            bounds = dict.fromkeys(estimate.bound for estimate in estimates(context, index))
            yield from (call.substitute({inner: bound}) for bound in bounds)
