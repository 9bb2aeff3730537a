"""Theorems with their proofs, claims that are not theorems, and the bibliography."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from pacregistry.bounds.premise import Premise
from pacregistry.bounds.registry.lookup import is_shipped
from pacregistry.bounds.registry.premises import shipped_premises
from pacregistry.bounds.typesetting import latex_text
from pacregistry.constructions.theorems import COMPARATOR, FENCHEL
from pacregistry.inequalities.claims import Relation
from pacregistry.inequalities.steps import Step, formulas_of, printed_steps
from pacregistry.statuses import Validity
from pacregistry.validity.appendix.formulas import in_prose
from pacregistry.validity.appendix.sentences import name_as_text, sentence
from pacregistry.validity.appendix.statements import claim, definitions, functions, listed

if TYPE_CHECKING:
    from pacregistry.validity.proof import Proof

_OPENING = r"""% Needs the packages amsmath, amssymb and amsthm{}.
\ifdefined\theorem\else\newtheorem{{theorem}}{{Theorem}}\fi"""
# What comes before the statement, between it and the argument, and after both.
_THEOREM = (r"\begin{theorem}", "\\end{theorem}\n\\begin{proof}\\sloppy", r"\end{proof}")
_FRAMES: dict[str, tuple[str, str, str]] = {
    Validity.REFUTED: (
        r"\paragraph{A false claim.} The following statement is false.",
        r"\begin{sloppypar}\noindent\emph{Counterexample.}",
        r"\end{sloppypar}",
    ),
    Validity.UNKNOWN: (
        r"\paragraph{An open claim.} The following statement was neither proved nor refuted.",
        r"\begin{sloppypar}\noindent\emph{What was tried.}",
        r"\end{sloppypar}",
    ),
}
# How the remarks begin, in this release or an earlier one, that the statement and the citations replace.
_RESTATED = (
    "The bound is ",
    "The bound to be compared",
    "{} is b = ",
    "For all {}, {} is the largest",
    "This assumes",
    "{} is a premise",
    "{} is taken on",
    "Trusted, not proved",
    "It was not audited",
)
_VENUE_FIELDS = {
    "journal": r"\emph{{{}}}",
    "booktitle": r"In \emph{{{}}}",
    "series": "{}",
    "volume": "volume~{}",
    "pages": "pages {}",
    "publisher": "{}",
    "year": "{}",
}


def prose(steps: Iterable[Step], names: Mapping[str, str], stated: Sequence[str]) -> list[str]:
    """The steps as sentences, after the definitions that they need and that are not yet `stated`."""
    kept = [step for step in printed_steps(steps) if not step.text.startswith(_RESTATED)]
    reasons = {
        Relation(call, "<=", ceiling).as_sympy(): reason
        for premise in shipped_premises()
        if premise.latex
        for (call, ceiling), reason in zip(premise.ceilings, premise.latex.get("ceilings", ()), strict=True)
    }
    sentences = [text for text in definitions(formulas_of(kept)) if text not in stated]
    for step in kept:
        if (text := sentence(step, names)) not in stated:
            sentences.append(text)
        sentences += [reasons.pop(formula) for formula in formulas_of([step]) if formula in reasons]
    return sentences


def section(heading: str, status: str, statement: Sequence[str], argument: Sequence[str]) -> str:
    """A theorem and its proof or, for any other status, a paragraph that cannot be taken for one."""
    opening, middle, closing = _FRAMES.get(status, _THEOREM)
    text = "\n".join([f"% {heading}", opening, *statement, middle, *argument, closing])
    # A blank line beside a display would start a paragraph.
    text = re.sub(r"\s*\n\s*", "\n", text)
    return re.sub(r"( \\\]|\n\\end\{\w+\*\})(?=\n\\end\{proof\})", r" \\qedhere\1", text)


def _assumption(premise: Premise) -> list[str]:
    """A caller's premise, as a hypothesis of the theorem."""
    bound = premise.bound
    source = f" ({latex_text(bound.reference)})" if bound.reference and not is_shipped(bound) else ""
    ceilings = [in_prose(Relation(call, "<=", ceiling)) for call, ceiling in premise.ceilings]
    return [
        rf"\paragraph{{The assumed bound {name_as_text(bound.spec)}.}} We assume the following{source}.",
        *claim(bound),
        *(f"Moreover {ceiling} for every $n$." for ceiling in ceilings),
    ]


def validity_section(proof: "Proof") -> str:
    """The verdict on a bound's validity."""
    assumed = {premise.bound.spec: premise for premise in proof._assumed}
    built_in = {p.bound.spec: p for p in shipped_premises() if p.bound.spec not in assumed}
    texts = {name: premise.latex for name, premise in built_in.items() if premise.latex}
    names = {name: text["name"] for name, text in texts.items()}
    statement, argument = claim(proof.bound), []
    # A general theorem is named, with its argument, in the steps.
    for name in (name for name in proof.premises if name not in (COMPARATOR, FENCHEL)):
        if name not in texts:
            names[name] = f"the assumed bound {name_as_text(name)}"
            statement.insert(0, f"Suppose that {names[name]} is valid.")
            argument += [f"This is {names[name]}."] * (proof.status == Validity.CITED)
        elif proof.status == Validity.CITED:
            argument.append(texts[name].get("argument", f"This is {names[name]}."))
        elif "argument" in texts[name]:
            argument.append(f"We start from {names[name]}, which says the following.")
            restated = claim(built_in[name].bound, premise=True)
            argument += [text for text in restated if text not in functions(proof.bound)]
            argument += [texts[name]["argument"], r"\par"]
    if proof.status == Validity.PROVED:
        argument.append("We use the notation of the theorem, and write $b$ for its upper bound on $R(Q)$.")
    elif not proof.passed:
        statement.append("Write $b$ for the right side.")
    argument += prose(proof._steps, names, statement + argument)
    hypotheses = [line for premise in proof._assumed for line in _assumption(premise)]
    return "\n".join([*hypotheses, section(proof.heading, proof.status, statement, argument)])


def _bibliography(text: str) -> list[str]:
    """An entry for each key that the text cites, for BibTeX in comments and then for LaTeX itself."""
    sources = (premise.latex.get("sources", {}) for premise in shipped_premises() if premise.latex)
    known = {key: entry for entries in sources for key, entry in entries.items()}
    cited = {key: known[key] for key in sorted(re.findall(r"\\cite(?:\[.*?\])?\{(\w+)\}", text))}
    comments, items = [], []
    for key, entry in cited.items():
        kind = "article" if "journal" in entry else "inproceedings" if "booktitle" in entry else "book"
        comments += [f"% @{kind}{{{key},", *(f"%   {k} = {{{v}}}," for k, v in entry.items()), "% }"]
        authors = entry["author"].split(" and ")
        surnames = [author.split()[-1] for author in authors]
        label = f"{surnames[0]} et~al." if len(authors) > 2 else " and ".join(surnames)
        venue = ", ".join(
            form.format(entry[field]) for field, form in _VENUE_FIELDS.items() if field in entry
        )
        items.append(
            rf"\bibitem[{label}, {entry['year']}]{{{key}}} {listed(authors)}. {entry['title']}. {venue}."
        )
    advice = "% If the paper has a .bib file, move these entries there and delete the environment below."
    lines = [advice, *comments, r"\begin{thebibliography}{}", *items, r"\end{thebibliography}"]
    return ["\n".join(lines)] if cited else []


def document(sections: Sequence[str], table: str = "") -> str:
    """The sections, after a table if there is one, with what they need to compile."""
    body = "\n\n".join(filter(None, [table, *sections]))
    return "\n\n".join(
        [_OPENING.format(", and booktabs for the table" * bool(table)), body, *_bibliography(body)]
    )
