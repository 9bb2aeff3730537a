"""One self-contained Coq file: the theorem first, then the part of the library that it needs, then its proof."""

from collections.abc import Sequence
from dataclasses import dataclass

from pacregistry.atoms.trusted import TrustedCall
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.registry.premises import shipped_premises
from pacregistry.errors import PacRegistryError
from pacregistry.time_limit import run_with_time_limit
from pacregistry.validity.coq.formulas import CannotExport
from pacregistry.validity.coq.library import Library, names_in, shipped_library
from pacregistry.validity.coq.statement import Statement, users_names
from pacregistry.validity.coq.terms import Term
from pacregistry.validity.coq.validity_proof import ValidityProof, theorem_of
from pacregistry.validity.rules.domination import ProvedCase

# A backstop. The search is limited in steps, and takes under a second for a bound of the catalogue.
_SECONDS = 60


def export(bound: Bound, cases: Sequence[ProvedCase]) -> "Export":
    try:
        return run_with_time_limit(_SECONDS, lambda: _file(bound, cases, shipped_library()))
    except CannotExport as stuck:
        raise PacRegistryError(f"The proof of {bound.spec} cannot be exported to Coq: {stuck}.") from None


def _conditions(bound: Bound, cases: Sequence[ProvedCase], library: Library) -> list[Term]:
    """The conditions on the loss that the proof used, as the library's predicates of our given parameters."""
    ours = {p.condition: Term(p.name) for p in bound.family.open_of_kind("given")}
    found = []
    for instance in (instance for case in cases for instance in case.instances if instance.conditions):
        renamed = {Term(p.name): ours[p.condition] for p in instance.bound.open_of_kind("given")}
        found.append(theorem_of(instance, library).conclusion.arguments[0].substitute(renamed))
    return list(dict.fromkeys(found))


def _file(bound: Bound, cases: Sequence[ProvedCase], library: Library) -> "Export":
    calls = (call for premise in shipped_premises() for call in premise.bound.b.atoms(TrustedCall))
    functions, conditions = {call.function for call in calls}, _conditions(bound, cases, library)
    definitions = Statement(bound, users_names(bound, library.by_name), functions, conditions).definitions()
    own_names = {p.name: Term(f"v'{index}") for index, p in enumerate(bound.family.parameters, 1)}
    script = ValidityProof(Statement(bound, own_names, functions, conditions), cases, library).script()
    statement = "\n\n".join(definitions.values())
    claims = " /\\ ".join(name for name in definitions if name not in ("D", "b"))
    interval = "From Interval Require Import Tactic.\n\n" if "interval" in names_in(script) else ""
    return Export(bound, statement, f"{interval}Theorem bound_is_valid : {claims}.\nProof.\n{script}\nQed.")


@dataclass(frozen=True)
class Export:
    """The two parts of a file that are particular to the bound: its claims, and their proof."""

    bound: Bound
    statement: str
    proof: str

    def __str__(self) -> str:
        library = shipped_library()
        stated = library.needed_by(self.statement)
        trusted = [p for p in library.paragraphs if p.file == library.files[0] or p in stated]
        lemmas = [p for p in library.needed_by(self.proof) if p not in trusted]
        return "\n\n".join([library.excerpt(trusted), self.statement, library.excerpt(lemmas), self.proof])
