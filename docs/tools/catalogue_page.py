"""The catalogue: each built-in bound with its source and its verdict, and the proved order among them."""

from collections.abc import Iterable, Iterator

from sympy import log

import pacregistry
from pacregistry import Bound, LossBound, VoteBound
from pacregistry.bounds.registry.lookup import aliases_of
from pacregistry.bounds.typesetting import latex
from pacregistry.symbols import t
from pacregistry_bounds import pacregistry_bounds

INTRODUCTION = r"""Each bound holds with probability at least $1 - \delta$ over $n$ i.i.d. examples, for a
prior chosen without them. Unless its entry says otherwise, $d$ is KL, $n \ge 1$ and the loss is in $[0, 1]$.
Each entry says how the statement was checked against its source; second hand means in another paper or the
authors' code. [The theory](explanation/theory.md) defines the symbols and the kinds of parameter."""
OTHER_NAMES = """These names work wherever a bound is named, in any case and with or without hyphens. Results
show the bound's own name. Papers use one name for several constants, so check the formula: "Langford-Seeger"
often means `maurer`, "McAllester" `pinsker`, and "Catoni" `catoni-2007`. Many papers write $1/\\lambda$
for the `lam` of `catoni`."""
# The test that has Coq check these bounds runs over the same list, and fails if any is not checked.
CHECKED_IN_COQ = """All {count} bounds in this section are [checked by Coq](how-to/coq.md) in CI, for finite
example and predictor spaces. A cited one is a premise, and a proved one follows from those."""


def _other_names(bounds: Iterable[Bound]) -> Iterator[str]:
    rows = [
        f"| {', '.join(f'`{alias}`' for alias in aliases)} | [{bound.name}](#{bound.name}) |"
        for bound in bounds
        if (aliases := aliases_of(bound))
    ]
    yield from (
        "## Other names",
        OTHER_NAMES,
        "\n".join(["| in papers and code | here |", "|---|---|", *rows]),
    )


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
    D = "" if t * log(t) == bound.D else rf"D(t) = {latex(bound.D)}, \qquad "
    yield from (f"### {bound.name}", f"$${D}b(x, d) = {latex(bound.b)}$$")
    yield " ".join([f"**{pacregistry.prove(bound).status.capitalize()}.**", *_facts(bound), bound.reference])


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
    yield from ("# The catalogue", INTRODUCTION, *_other_names(bounds), *order)
    yield "## Bounds on a risk and a divergence"
    in_class = [bound for bound in bounds if not isinstance(bound, LossBound | VoteBound)]
    yield CHECKED_IN_COQ.format(count=len(in_class))
    yield from (text for bound in in_class for text in _in_class(bound))
    for title, kind in (("per-example losses", LossBound), ("the majority vote", VoteBound)):
        yield f"## Extension: bounds for {title}"
        yield "These are cited, and Coq does not check them. See [losses and votes](how-to/losses-votes.md)."
        yield from (text for bound in bounds if isinstance(bound, kind) for text in _with_statistics(bound))
