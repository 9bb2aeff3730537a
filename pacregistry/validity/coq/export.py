"""One self-contained Coq file: the theorem, then the part of the library that it needs, then its proof."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, replace

from pacregistry.bounds.bound import Bound
from pacregistry.bounds.conditions import declared_conditions
from pacregistry.bounds.registry.premises import shipped_functions
from pacregistry.errors import PacRegistryError
from pacregistry.inequalities.tactics.polynomials import TooHard
from pacregistry.time_limit import run_with_time_limit
from pacregistry.validity.coq.domain import ProofDomain
from pacregistry.validity.coq.formulas import CannotExport
from pacregistry.validity.coq.library import names_in, shipped_library
from pacregistry.validity.coq.statement import LINE_LENGTH, Statement, users_names
from pacregistry.validity.coq.terms import Term
from pacregistry.validity.coq.validity_proof import ValidityProof
from pacregistry.validity.rules.domination import ProvedCase

THEOREM = "bound_is_valid"
# A backstop. Each inequality is limited in steps, and a bound of the catalogue takes about a second in all.
_SECONDS = 60

_SCOPE = (
    "The theorem is for finite example and predictor spaces, of any size, and for posteriors that have a "
    "density against the prior and a finite d. It says nothing about other cases, such as continuous data or "
    "a Gaussian prior or posterior. D(0) is the limit of D from above. If that is infinite, a posterior that "
    "leaves out a predictor of the prior is not covered."
)
_UNBOUNDED = "The loss takes finitely many values in each problem, though no common upper bound is assumed."
_MOVING_RANGE = "Nothing is claimed at an n for which a range is empty, or leaves out a value that is set."
_GUIDE = (
    "Part 1 defines these words. Part 2 states [claim]: the bound is valid, and each term of D and b is "
    f"defined. Part 4 proves [{THEOREM} : claim] from the lemmas of part 3. To check it, run coqc on this "
    "file. That prints the axioms used, which should be at most the standard library's sig_forall_dec, "
    "sig_not_dec, functional_extensionality_dep and classic."
)
_WITH_INTERVAL = (
    "This proof also needs the library Interval, and so the axioms for machine integers and floats."
)


@dataclass(frozen=True)
class Export:
    """The parts of a file that are particular to one bound. As a string it is the whole file."""

    summary: str
    statement: str
    proof: str

    def __str__(self) -> str:
        library = shipped_library()
        definitions = [*library.paragraphs_of("Validity.v"), *library.needed_by(self.statement)]
        lemmas = [p for p in library.needed_by(self.proof) if p not in definitions]
        parts = {
            "Definitions": library.excerpt(definitions),
            "The theorem": self.statement,
            "Lemmas, from the library of pacregistry": library.excerpt(lemmas),
            "The proof, as pacregistry generated it": self.proof,
        }
        sections = (
            f"(** * Part {k}. {title} *)\n\n{text}" for k, (title, text) in enumerate(parts.items(), 1)
        )
        return "\n\n".join([self.summary, *sections, f"Print Assumptions {THEOREM}.\n"])


def export(bound: Bound, cases: Sequence[ProvedCase]) -> Export:
    """The Coq proof of a bound, from the cases of its proof by the built-in premises."""
    try:
        return run_with_time_limit(_SECONDS, lambda: _export(bound, cases))
    except CannotExport as stuck:
        reason = str(stuck)
    except TimeoutError:
        reason = f"the search for a Coq proof was stopped after {_SECONDS} s"
    except (TooHard, RecursionError):
        reason = "the formula is too large for the search for a Coq proof"
    raise PacRegistryError(f"The proof of {bound.spec} cannot be exported to Coq: {reason}.")


def statement_of(bound: Bound, conditions: Sequence[Term] = ()) -> Statement:
    """The theorem in the user's names."""
    return Statement(bound, users_names(bound), shipped_functions().values(), conditions)


def _export(bound: Bound, cases: Sequence[ProvedCase]) -> Export:
    statement = statement_of(bound, _conditions(bound, cases))
    own_names = {name: Term(f"v'{index}") for index, name in enumerate(statement.names, 1)}
    script = ValidityProof(ProofDomain(replace(statement, names=own_names)), cases).script(shipped_library())
    needs_interval = "interval" in names_in(script)
    imports = "From Interval Require Import Tactic.\n\n" * needs_interval
    proof = f"{imports}Theorem {THEOREM} : claim.\nProof.\n{script}\nQed."
    return Export(_summary(statement, needs_interval), statement.in_coq(), proof)


def _conditions(bound: Bound, cases: Sequence[ProvedCase]) -> list[Term]:
    """The conditions on the loss that the proof used, as the library's predicates of our given parameters."""
    used = {assumption for case in cases for u in case.instances for assumption in u.conditions.assumptions}
    given = {p.assumption: p.symbol for p in bound.family.open_of_kind("given") if p.assumption in used}
    return [
        Term(known.condition.predicate, *(Term(symbol.name) for symbol in known.constants))
        for known in declared_conditions(given)
    ]


def _summary(statement: Statement, needs_interval: bool) -> str:
    """The theorem in words, as a comment. It has names and formulas alone, and neither can end a comment."""
    bound, family = statement.bound, statement.bound.family
    D, b = (
        " ".join((text or str(u)).split()) for text, u in zip(bound._typed, (family.D, family.b), strict=True)
    )
    sizes = f">= {bound.min_n}" if statement.max_n is None else f"in [{bound.min_n}, {bound.max_n}]"
    fixed = [
        f"a whole n {sizes}",
        f"delta in (0, {bound.max_delta!r}]" if bound.max_delta < 1 else "delta in (0, 1)",
    ]
    uniform: list[str] = []
    for parameter in family.parameters:
        name = statement.names[parameter.name]
        written = f" (written {name} below)" * (name.text != parameter.name)
        value = f" = {bound.settings[parameter.name]!r}" if parameter.name in bound.settings else ""
        is_uniform = parameter in bound.open_of_kind("uniform")
        (uniform if is_uniform else fixed).append(
            f"{'integer ' * parameter.integer}{parameter.name}{written}{value} in {parameter.interval}"
        )
    loss = (
        f"a loss in [0, {repr(bound.max_loss).removesuffix('.0')}]"
        if statement.max_loss
        else "a non-negative loss"
    )
    loss += "".join(
        f" that meets [{condition}]" for condition in statement.assumptions[bool(statement.max_loss) :]
    )
    remarks = {
        _UNBOUNDED: not statement.max_loss,
        _MOVING_RANGE: any(p.depends_on_n for p in family.parameters),
    }
    paragraphs = [
        f"Theorem ({bound.spec}). Fix {', '.join(fixed)}, a data distribution, a prior, and {loss}. With "
        "probability at least 1 - delta over n i.i.d. examples, "
        f"{''.join(f'for every {u}, ' for u in uniform)}the true risk of every posterior is at most",
        f"b = {b},",
        "where x is its empirical risk, and d is the prior mean, at its density t, of",
        f"D = {D}.",
        " ".join([_SCOPE, *(remark for remark, applies in remarks.items() if applies)]),
        f"{_GUIDE} {_WITH_INTERVAL * needs_interval}",
    ]
    filled = (
        textwrap.fill(text, LINE_LENGTH - 7, break_long_words=False, break_on_hyphens=False)
        for text in paragraphs
    )
    return "(** " + textwrap.indent("\n\n".join(filled), "    ").lstrip() + " *)"
