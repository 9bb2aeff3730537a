"""Options that several commands share."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import BadParameter, Option

from pacregistry.cli.terminal import clear_progress, say
from pacregistry.errors import PacRegistryError

if TYPE_CHECKING:
    from pacregistry.reports.files.columns import Options
    from pacregistry.reports.table import Table


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise BadParameter(f"{text!r} is not a number. Write it like 0.05, 60000 or 6e4.") from None


def number(flag: str, text: str, *aliases: str) -> Any:
    return Option(flag, *aliases, help=text, metavar="NUMBER", show_default=False, parser=_number)


def column(flag: str, holds: str) -> Any:
    return Option(flag, help=f"The column that holds {holds}.", metavar="NAME")


_N = number("-n", "The number of examples.", "--n")
_DELTA = number("--delta", "The failure probability.")
N = Annotated[float, _N]
MaybeN = Annotated[float | None, _N]
Delta = Annotated[float, _DELTA]
MaybeDelta = Annotated[float | None, _DELTA]
Target = Annotated[float | None, number("--target", "The risk to certify.")]
Choices = Annotated[float | None, number("--choices", "How many options, such as priors, were picked from.")]
Assume = Annotated[bool, Option("--assume", help="Skip the check of A1 and A2.")]
Plot = Annotated[Path | None, Option(help="Draw a figure into this .png, .pdf or .svg file.", metavar="FILE")]
PluginFiles = Annotated[
    list[Path] | None, Option(help="Run this plugin file and use its bounds.", metavar="FILE.py")
]


def mind_percentages(target: float | None, bounds: list[Any]) -> None:
    if target is not None and target > max(bound.max_loss for bound in bounds):
        say(
            f"warning: The target {target:g} is above the largest loss. For {target:g}%, write "
            f"{target / 100:g}."
        )


class Format(StrEnum):
    table = "table"
    json = "json"
    csv = "csv"
    markdown = "markdown"
    latex = "latex"


_SUFFIXES = {".json": Format.json, ".csv": Format.csv, ".md": Format.markdown, ".tex": Format.latex}
_OTHER_SUFFIXES = (".xlsx", ".xls", ".npy", ".pdf", ".png", ".tsv", ".html", ".jsonl")


@dataclasses.dataclass
class Output:
    format: Annotated[Format | None, Option(help="The default is table, or what --output ends in.")] = None
    output: Annotated[
        Path | None, Option("--output", "-o", help="Write the table to this file.", metavar="FILE")
    ] = None

    def protect(self, *inputs: Path | None, plot: Path | None = None, other: Path | None = None) -> None:
        """Find faults in the output paths before the work, not after it."""
        from pacregistry.reports.figures import image_format
        from pacregistry.reports.output import refuse_clashes

        if str(self.output) == "-":
            self.output = None
        if other and other.suffix.lower() in _OTHER_SUFFIXES:
            raise PacRegistryError(f"{other} would be written as CSV, so it should end in .csv.")
        refuse_clashes([self.output, plot, other], inputs)
        if plot:
            image_format(plot)
        if self.output and self.output.suffix.lower() in _OTHER_SUFFIXES:
            raise PacRegistryError(
                f"There is no such table format, so {self.output} should end in one of "
                f"{', '.join(_SUFFIXES)}."
            )

    @property
    def chosen(self) -> Format:
        return self.format or _SUFFIXES.get(self.output.suffix.lower() if self.output else "", Format.table)

    def write(self, *tables: "Table") -> None:
        from pacregistry.reports.output import write_text

        text = "\n\n".join(table.render(self.chosen) for table in tables)
        clear_progress()
        if self.output:
            write_text(self.output, text + "\n")
        else:
            print(text)
        if self.chosen == Format.csv:
            for note in (note for table in tables for note in table.notes):
                say(note)


@dataclasses.dataclass
class Observed:
    """What was measured on a posterior."""

    risk: Annotated[float | None, number("--risk", "The empirical risk.")] = None
    kl: Annotated[float | None, number("--kl", "KL(posterior || prior), in nats.")] = None
    renyi: Annotated[
        float | None, number("--renyi", "The Renyi divergence of the bound's order, in nats.")
    ] = None
    divergence: Annotated[float | None, number("--divergence", "d itself, for the bound's own D.")] = None
    mc_samples: Annotated[float | None, number("--mc-samples", "Posterior draws behind the risk.")] = None
    mc_delta: Annotated[float | None, number("--mc-delta", "The failure probability of that estimate.")] = (
        None
    )
    choices: Choices = None

    def given(self, **more: float | None) -> dict[str, float]:
        return {name: value for name, value in (vars(self) | more).items() if value is not None}


@dataclasses.dataclass
class Reading:
    """How to read a file."""

    risk_column: Annotated[str | None, column("--risk-column", "the empirical risk")] = None
    accuracy_column: Annotated[str | None, column("--accuracy-column", "1 - risk")] = None
    header: Annotated[
        bool | None,
        Option(
            "--header/--no-header",
            help="Whether there is one. If not, columns are named 1, 2, ...",
            show_default=False,
        ),
    ] = None
    percent: Annotated[
        bool | None,
        Option("--percent/--no-percent", help="Whether risks are percentages.", show_default=False),
    ] = None
    decimal: Annotated[str | None, Option(help="The decimal mark, . or ,", metavar="MARK")] = None
    sheet: Annotated[str | None, Option(help="The sheet of a workbook.", metavar="NAME")] = None

    def options(self, **more: str | None) -> "Options":
        from pacregistry.reports.files.columns import Options

        named = {
            name.removesuffix("_column"): v
            for name, v in (vars(self) | more).items()
            if name.endswith("_column") and v
        }
        return Options(named, self.header, self.percent, self.decimal, self.sheet)


def expand_groups(command: Callable[..., Any]) -> Callable[..., Any]:
    """Let a command take a dataclass of options as one argument. typer sees the fields."""
    groups: dict[str, Any] = {}
    flat: list[inspect.Parameter] = []
    for name, parameter in inspect.signature(command, eval_str=True).parameters.items():
        if dataclasses.is_dataclass(parameter.annotation) and isinstance(parameter.annotation, type):
            groups[name] = parameter.annotation
            flat += inspect.signature(parameter.annotation).parameters.values()
        else:
            flat.append(parameter)

    @functools.wraps(command)
    def expanded(**values: Any) -> Any:
        built = {
            name: kind(**{f.name: values.pop(f.name) for f in dataclasses.fields(kind)})
            for name, kind in groups.items()
        }
        return command(**values, **built)

    keywords = [parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY) for parameter in flat]
    vars(expanded)["__signature__"] = inspect.Signature(keywords)
    expanded.__annotations__ = {parameter.name: parameter.annotation for parameter in keywords}
    return expanded
