"""The catalogue: each built-in bound with its source and its verdict, and the proved order among them."""

from collections.abc import Iterable, Iterator

import pacregistry
from pacregistry import Bound, LossBound, VoteBound
from pacregistry.bounds.typesetting import latex
from pacregistry_bounds import pacregistry_bounds

INTRODUCTION = r"""Each bound holds with probability at least $1 - \delta$ over $n$ i.i.d. examples, for a
prior chosen without them. Unless its entry says otherwise, $n \ge 1$ and the loss is in $[0, 1]$. Each entry
says how the statement was checked against its source; second hand means in another paper or the authors'
code.
[The theory](theory.md) defines the symbols and the kinds of parameter."""
# The test that has Coq check these bounds runs over the same list, and fails if any is not checked.
CHECKED_IN_COQ = """CI runs [`prove --coq`](coq.md) on each of the {count} bounds in this section, proved or
cited. So each is checked by Coq, for finite example and predictor spaces."""


def _facts(bound: Bound) -> list[str]:
    facts = [f"`{parameter}`." for parameter in bound.parameters]
    if bound.min_n > 1:
        facts.append(f"It needs n >= {bound.min_n}.")
    if bound.max_loss > 1:
        facts.append("The loss is unbounded.")
    if "main" in bound.tags:
        facts.append("It is a main bound.")
    return facts


def _in_class(bound: Bound) -> Iterator[str]:
    yield from (f"### {bound.name}", f"$$D(t) = {latex(bound.D)}$$", f"$$b(x, d) = {latex(bound.b)}$$")
    validity = f"Validity: **{pacregistry.prove(bound).status}**, and checked by Coq."
    yield " ".join([*_facts(bound), bound.reference, validity])


def _with_statistics(bound: LossBound | VoteBound) -> Iterator[str]:
    yield f"### {bound.name}"
    yield (
        "It is no formula, and its code is trusted."
        if bound.formula is None
        else f"$${latex(bound.formula)}$$"
    )
    facts = [f"`{statistic}`." for statistic in bound.statistics[1:]] + _facts(bound)
    if bound.least_over:
        symbol, count = bound.least_over
        facts.append(f"The bound is the least of these for ${latex(symbol)} = 1, \\dots, {latex(count)}$.")
    if isinstance(bound, VoteBound) and bound.two_classes:
        facts.append("It is for two classes.")
    yield " ".join([*facts, bound.reference])


def catalogue(order: Iterable[str]) -> Iterator[str]:
    """`order` is the section on the proved order."""
    bounds = pacregistry_bounds()
    yield from ("# The catalogue", INTRODUCTION, *order, "## Bounds on a risk and a divergence")
    in_class = [bound for bound in bounds if not isinstance(bound, LossBound | VoteBound)]
    yield CHECKED_IN_COQ.format(count=len(in_class))
    yield from (text for bound in in_class for text in _in_class(bound))
    for title, kind in (("per-example losses", LossBound), ("the majority vote", VoteBound)):
        yield f"## Bounds for {title}"
        yield "Here $d$ is KL. Coq does not check these. See [losses and votes](losses-votes.md)."
        yield from (text for bound in bounds if isinstance(bound, kind) for text in _with_statistics(bound))
