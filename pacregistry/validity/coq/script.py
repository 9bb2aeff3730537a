"""A Coq proof as a graph of facts. A search records many, and only those that it used are printed."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pacregistry.validity.coq.terms import Term

INFERRED = Term("_")
"""The statement of a fact that Coq is left to read off its proof."""
# The prime keeps these names apart from the library's and from users' parameters.
_FACT_NAME = re.compile(r"H'(\d+)")


@dataclass(frozen=True, eq=False)
class Fact:
    """A statement that is proved or assumed. It prints as its name, by which other proofs refer to it.

    Attributes:
        statement: What is claimed, or INFERRED.
        proof: A tactic, or a proof term if the statement is inferred. A hypothesis has none.
        scope: What stands for the hypotheses under which the fact holds.
        branches: The proofs of the goals that the tactic leaves.
    """

    index: int
    statement: Term
    proof: str
    scope: object
    branches: Sequence["Branch"] = ()

    def __str__(self) -> str:
        return f"H'{self.index}"


@dataclass(frozen=True)
class Branch:
    """The proof of one goal: introduce some variables and hypotheses, and reach `conclusion` in `scope`."""

    scope: object
    introduced: Sequence[object]
    conclusion: Fact


def keeping(*proofs: object) -> str:
    """The tactic that clears every fact that these do not name, so that a search in Coq stays small."""
    indices = dict.fromkeys(_FACT_NAME.findall(" ".join(map(str, proofs))))
    return " ".join(["clear -", *(f"H'{index}" for index in indices)]) if indices else "clear"


class Script:
    def __init__(self) -> None:
        self.facts: list[Fact] = []

    def record(self, statement: Term, proof: str, scope: object, branches: Sequence[Branch]) -> Fact:
        self.facts.append(Fact(len(self.facts), statement, proof, scope, branches))
        return self.facts[-1]

    def text(self, conclusion: Fact) -> str:
        """The tactics that prove the conclusion. A fact is recorded after those that it uses."""
        used = {conclusion.index}
        by_scope: dict[object, list[Fact]] = defaultdict(list)
        for fact in reversed(self.facts):
            if fact.index in used and fact.proof:
                by_scope[fact.scope].insert(0, fact)
                used |= set(map(int, _FACT_NAME.findall(fact.proof)))
                used |= {branch.conclusion.index for branch in fact.branches}
        return "\n".join(_lines(Branch(conclusion.scope, (), conclusion), by_scope, "  "))


def _lines(branch: Branch, by_scope: dict[object, list[Fact]], indent: str) -> Iterator[str]:
    if branch.introduced:
        yield f"{indent}intros {' '.join(map(str, branch.introduced))}."
    for fact in by_scope[branch.scope]:
        if fact.statement == INFERRED:
            yield f"{indent}pose proof ({fact.proof}) as {fact}."
        elif not fact.branches:
            yield f"{indent}assert ({fact} : {fact.statement}) by ({fact.proof})."
        else:
            yield f"{indent}assert ({fact} : {fact.statement}); [{fact.proof} |]."
            for inner in fact.branches:
                yield from (indent + "{", *_lines(inner, by_scope, indent + "  "), indent + "}")
    yield f"{indent}exact {branch.conclusion}."
