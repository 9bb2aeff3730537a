"""Writes the pages that come from the code. Run it after changing a bound, a flag or a public name."""

import dataclasses
import enum
import inspect
import re
import typing
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pacregistry
import pacregistry.reports
import pacregistry.testing
from pacregistry.assumptions.claims import Verdict
from pacregistry.assumptions.report import CheckReport
from pacregistry.assumptions.witness import Witness
from pacregistry.auditing.counterexample import Case
from pacregistry.auditing.frequencies import Coverage, Rate
from pacregistry.auditing.search import Audit
from pacregistry.certificates.certificate import Certificate
from pacregistry.certificates.ledger import Ledger, Share
from pacregistry.certificates.planning import Solution
from pacregistry.cli.app import build
from pacregistry.declaration.typesetting import latex
from pacregistry.priors.derivation import Derivation
from pacregistry.priors.diagnosis import Diagnosis
from pacregistry.priors.masses import LeastBound, Requirement
from pacregistry.priors.posteriors import Posterior
from pacregistry.registry.lookup import PluginInfo
from pacregistry_bounds import catoni_formulas, pacregistry_bounds

RESULTS = [
    CheckReport,
    Verdict,
    Witness,
    Derivation,
    Requirement,
    LeastBound,
    Certificate,
    Posterior,
    Ledger,
    Share,
    Solution,
    Diagnosis,
    Audit,
    Case,
    Coverage,
    Rate,
    PluginInfo,
]


def catalogue() -> Iterator[str]:
    yield "# The catalogue"
    yield (
        "Each bound holds with probability at least $1 - \\delta$ over $n$ i.i.d. examples, for a prior "
        "chosen without them. Unless its entry says otherwise, $n \\ge 1$ and the loss is in $[0, 1]$. "
        "Each entry says how the statement was checked against its source; second hand means in another "
        "paper or the authors' code. [The theory](theory.md) defines the symbols and the kinds of "
        "parameter."
    )
    for bound in pacregistry_bounds():
        yield f"## {bound.name}"
        yield from (f"$${name} = {latex(f)}$$" for name, f in (("D(t)", bound.D), ("b(x, d)", bound.b)))
        facts = [f"`{parameter}`." for parameter in bound.parameters]
        facts += [f"It needs n >= {bound.min_n}."] * (bound.min_n > 1) + ["The loss is unbounded."] * (
            bound.max_loss > 1
        )
        yield " ".join([*facts, *["It is a main bound."] * ("main" in bound.tags), bound.reference])


def command_line() -> Iterator[str]:
    yield "# Command-line reference"
    yield (
        "Results go to standard output. Progress, warnings and the notes of a CSV table go to standard "
        "error. The exit status is 0 on success, 1 for a check or audit that did not pass, 2 for bad "
        "input, and 130 after Ctrl-C."
    )
    yield (
        "JSON is an object with `title`, `rows` and `notes`. JSON and CSV are at full precision, give "
        "masses as log10, and hold null or nothing, beside a status, where a value is infinite. The other "
        "formats round each figure to its safe side."
    )
    commands = build().commands
    lines = {
        name: [_option(command, p) for p in command.params if not getattr(p, "hidden", False)]
        for name, command in commands.items()
    }
    shared = [line for line in lines["compare"] if sum(line in others for others in lines.values()) >= 8]
    header = "| option | meaning |\n|---|---|"
    yield "## Shared options"
    yield "Every command that prints a table takes the last two. Those that work on bounds take the rest."
    yield "\n".join([header, *shared])
    for name, command in commands.items():
        yield from (f"## {name}", inspect.cleandoc(command.help))
        if own := [line for line in lines[name] if line not in shared]:
            yield "\n".join([header, *own])


def _choices(annotation: Any) -> list[str]:
    if isinstance(annotation, enum.EnumType):
        return [member.value for member in annotation]
    return [choice for part in typing.get_args(annotation) for choice in _choices(part)]


def _option(command: Any, parameter: Any) -> str:
    flags = [*parameter.opts, *parameter.secondary_opts]
    names = ", ".join(f"`{flag if flag.startswith('-') else flag.upper()}`" for flag in flags)
    choices = _choices(inspect.signature(command.callback).parameters[parameter.name].annotation)
    text = (
        parameter.help + f" One of {', '.join(choices)}." * bool(choices) + " Required." * parameter.required
    )
    return f"| {names} | {text} |"


def _entry(name: str, item: Any) -> Iterator[str]:
    signature = ""
    if not (isinstance(item, type) and issubclass(item, Exception)):
        parameters = [
            p for p in inspect.signature(item).parameters.values() if p.name not in ("self", "draw")
        ]
        signature = str(inspect.Signature([p.replace(annotation=p.empty) for p in parameters]))
    yield f"**`{name}{re.sub(r'<function .*?>', '...', signature)}`**"
    yield inspect.getdoc(item) or ""
    for member, value in vars(item).items() if isinstance(item, type) else ():
        if not member.startswith("_") and isinstance(value, classmethod | type(_entry)) and value.__doc__:
            yield from _entry(f"{name}.{member}", getattr(item, member))


def api() -> Iterator[str]:
    yield "# API reference"
    yield (
        "A `bound` argument is a `Bound`, a registered name, or a name with settings such as "
        '`"catoni:lam=0.01"`. Numbers '
        "broadcast as in numpy, and scalars give floats. `assume=True` skips the check of A1 and A2. Bad "
        "input raises `PacRegistryError`. Only what this page lists is public, with `pacregistry.hookimpl` "
        "and `pacregistry.symbols`."
    )
    for module in (
        pacregistry,
        pacregistry.testing,
        pacregistry.testing.strategies,
        pacregistry.reports,
        catoni_formulas,
    ):
        yield f"## {module.__name__}"
        for name in module.__all__:
            if inspect.isfunction(item := getattr(module, name)) or inspect.isclass(item):
                yield from filter(None, _entry(name, item))
    yield "## Results"
    for kind in RESULTS:
        fields = [field.name for field in dataclasses.fields(kind)]
        fields += [name for name, _ in inspect.getmembers(kind, inspect.isdatadescriptor)] + [
            "bound"
        ] * hasattr(kind, "bound")
        yield f"**{kind.__name__}**: " + ", ".join(
            f"`{name}`" for name in dict.fromkeys(fields) if not name.startswith("_")
        )
        yield inspect.getdoc(kind) or ""


def pages() -> dict[Path, str]:
    note = "<!-- Written by docs/tools/generate.py. -->"
    makers = {"catalogue.md": catalogue, "cli.md": command_line, "api.md": api}
    return {
        Path(__file__).parent.parent / name: "\n\n".join([*make(), note]) + "\n"
        for name, make in makers.items()
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, "utf-8")
