"""Case analysis: on a comparison that a normal form depends on, and on the smallest sample sizes."""

from collections.abc import Callable
from math import ceil, floor
from typing import TYPE_CHECKING

from pacregistry.validity.coq.reals.polynomials import Ratio, coefficients
from pacregistry.validity.coq.reals.signs import NotDefined
from pacregistry.validity.coq.script import Branch, Fact
from pacregistry.validity.coq.terms import N, Term, at_most, number

if TYPE_CHECKING:
    from pacregistry.validity.coq.reals.context import Context

# Each case analysis may double the proof. This is twice the depth that the rules' 16 branches need.
_MOST_NESTED_CASES = 8


class Undecided(Exception):
    """The normal form depends on whether low <= high, which the hypotheses were not seen to decide."""

    def __init__(self, low: Term, high: Term) -> None:
        self.low, self.high = low, high


def by_cases(context: "Context", claim: Term, work: Callable[["Context"], Fact | None]) -> Fact | None:
    """`work`'s proof of the claim, in each case of every comparison that it needs and cannot decide."""
    try:
        return work(context)
    except NotDefined:
        return None
    except Undecided as open_question:
        return by_comparison(context, claim, open_question.low, open_question.high, work)


def by_comparison(
    context: "Context", claim: Term, low: Term, high: Term, work: Callable[["Context"], Fact | None]
) -> Fact | None:
    """`work`'s proof of the claim where low <= high, and where not."""
    if context.nested_cases == _MOST_NESTED_CASES:
        return None
    if (size := _threshold(context, high - low)) is not None:
        lemma, cases = f"size_cases n {size} {size + 1} eq_refl", (at_most(N, size), at_most(size + 1, N))
    else:
        lemma = f"order_cases {low.at_level(0)} {high.at_level(0)}"
        cases = (at_most(low, high), at_most(high, low, strict=True))
    branches = []
    for condition in cases:
        case = context.child()
        case.nested_cases += 1
        hypothesis = case.assume(condition)
        case.case_hypotheses += case.hypotheses[len(context.hypotheses) :]
        if not (fact := by_cases(case, claim, work)):
            return None
        branches.append(Branch(case, [hypothesis], fact))
    return context.record(claim, f"apply ({lemma})", branches)


def _threshold(context: "Context", gap: Term) -> int | None:
    """k, if gap >= 0 on just one side of a step from n = k to n = k + 1."""
    ratio = context.normal(gap).ratio
    line = [
        Ratio.of(c, ratio.bottom).value for c in coefficients(ratio.top, context.generators.terms.index(N))
    ]
    if len(line) != 2 or line[0] is None or line[1] is None:
        return None
    root = -line[0] / line[1]
    return ceil(root) - 1 if line[1] > 0 else floor(root)


def by_sizes(context: "Context", claim: Term, first: int, count: int) -> Fact | None:
    """Prove a claim for `count` sample sizes from the `first` singly, and for the rest together."""
    if count == 0:
        return context.show(claim)
    if not (least := context.show(at_most(first, N))):
        return None
    exactly, beyond = context.child(), context.child()
    more = beyond.assume(at_most(first + 1, N))
    if below := context.show(at_most(N, first + 1, strict=True)):
        rest: Fact | None = beyond.record(claim, f"exact (no_such_size {more} {below})")
    else:
        rest = by_sizes(beyond, claim, first + 1, count - 1)
    if not rest:
        return None
    equal = exactly.assume(Term("=", N, number(first)))
    if not (single := exactly.show(claim)):
        return None
    branches = [Branch(exactly, [equal], single), Branch(beyond, [more], rest)]
    return context.record(claim, f"apply (least_size_cases n {first} {first + 1} eq_refl {least})", branches)
