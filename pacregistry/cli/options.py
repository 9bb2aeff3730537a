"""Options that several commands share."""

import dataclasses
import functools
import inspect
from collections.abc import Callable, Sequence
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import BadParameter, Option

import pacregistry
from pacregistry.cli.terminal import result_stream, say, show
from pacregistry.errors import PacRegistryError

if TYPE_CHECKING:
    from pacregistry.bounds.bound import Bound
    from pacregistry.io.options import FileOptions
    from pacregistry.reports.tables.table import Table


def _read_number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise BadParameter(f"{text!r} is not a number. Write it like 0.05, 60000 or 6e4.") from None


def number_option(text: str, *flags: str) -> object:
    """Without `flags`, the flag is the name of the parameter."""
    return Option(*flags, help=text, metavar="NUMBER", show_default=False, parser=_read_number)


def file_option(text: str, *flags: str) -> object:
    return Option(*flags, help=text, metavar="FILE")


def column_option(holds: str) -> object:
    return Option(help=f"The column that holds {holds}.", metavar="NAME")


_N = number_option("The number of examples.", "-n", "--n")
_DELTA = number_option("The failure probability.")
N = Annotated[float, _N]
MaybeN = Annotated[float | None, _N]
Delta = Annotated[float, _DELTA]
MaybeDelta = Annotated[float | None, _DELTA]
Target = Annotated[float | None, number_option("The risk to certify.")]
Choices = Annotated[
    float | None,
    number_option("The number of options, such as priors, fixed before the data and picked from afterwards."),
]
Joint = Annotated[
    bool, Option("--joint", help="Apply a union bound over the table, so that the tightest may be chosen.")
]
LossRangeOption = Annotated[
    tuple[float, float] | None,
    Option(help="The smallest and the largest loss, if not 0 and 1.", metavar="A B"),
]
Partial = Annotated[
    bool,
    Option("--partial", help="The prior's masses add up to less than 1: the rest is on unlisted predictors."),
]
Normalize = Annotated[
    bool, Option("--normalize", help="The prior's masses are relative weights: scale them to add up to 1.")
]
KeepColumn = Annotated[
    list[str] | None,
    Option(help="Keep this column in the matrix, whatever its name or values suggest.", metavar="NAME"),
]
ShowProofs = Annotated[bool, Option("--proofs", help="Show the proofs for several bounds, as for one.")]
Assume = Annotated[
    bool, Option("--assume", help="Skip `check` (assumptions A1 and A2) and `prove` (validity).")
]
Envelope = Annotated[
    bool,
    Option(
        "--envelope", help="Add the lower envelope of all valid KL bounds, and each bound's distance from it."
    ),
]
Plot = Annotated[Path | None, file_option("Draw a figure into this .png, .pdf or .svg file.")]
PluginFiles = Annotated[
    list[Path] | None, Option(help="Run this plugin file and use its bounds.", metavar="FILE.py")
]


def warn_if_confidence(delta: float | None) -> None:
    """For commands that accept every delta. Those that certify refuse such a delta."""
    if delta is not None and 1 / 2 < delta < 1:
        say(f"warning: {delta:g} is taken as a failure probability. For that confidence, give {1 - delta:g}.")


def warn_if_percentage(
    target: float | None, bounds: Sequence["Bound"], loss_range: tuple[float, float] | None = None
) -> None:
    if target is not None and target > (loss_range[1] if loss_range else max(b.max_loss for b in bounds)):
        advice = f"For {target:g}%, write {target / 100:g}."
        say(f"warning: The target {target:g} is above the largest loss. {advice}")


class Format(StrEnum):
    table = "table"
    json = "json"
    csv = "csv"
    markdown = "markdown"
    latex = "latex"


_SUFFIXES = {".json": Format.json, ".csv": Format.csv, ".md": Format.markdown, ".tex": Format.latex}
_UNSUPPORTED_SUFFIXES = (".xlsx", ".xls", ".npy", ".pdf", ".png", ".tsv", ".html", ".jsonl", ".parquet")


@dataclasses.dataclass
class Output:
    """Where and how to write a table."""

    format: Annotated[Format | None, Option(help="The default is table, or what --output ends in.")] = None
    output: Annotated[Path | None, file_option("Write the table to this file.", "--output", "-o")] = None
    columns: Annotated[
        list[str] | None, Option(help="Show only these columns, in this order.", metavar="NAME,NAME...")
    ] = None
    digits: Annotated[
        int | None,
        Option(min=1, max=17, help="Significant digits to show. JSON and CSV keep all.", metavar="NUMBER"),
    ] = None

    def check_paths(
        self, *inputs: Path | None, plot: Path | None = None, weights: Path | None = None
    ) -> None:
        """Check the output paths before the work. `plot` is a figure, and `weights` a CSV file."""
        from pacregistry.reports.output import check_output_paths
        from pacregistry.reports.plots.style import image_format

        if str(self.output) == "-":
            self.output = None
        if weights and weights.suffix.lower() in _UNSUPPORTED_SUFFIXES:
            raise PacRegistryError(f"{weights} would be written as CSV, so it should end in .csv.")
        check_output_paths([self.output, plot, weights], inputs)
        if plot:
            image_format(plot)
        if self.output and self.output.suffix.lower() in _UNSUPPORTED_SUFFIXES:
            raise PacRegistryError(
                f"There is no such table format, so {self.output} should end in one of "
                f"{', '.join(_SUFFIXES)}."
            )

    @property
    def chosen_format(self) -> Format:
        return self.format or _SUFFIXES.get(self.output.suffix.lower() if self.output else "", Format.table)

    def write_text(self, text: str) -> None:
        from pacregistry.reports.output import write_text

        if self.output:
            write_text(self.output, text + "\n")
        else:
            show(text)

    def write(self, *tables: "Table") -> None:
        """--columns applies only to the first table."""
        from pacregistry.reports.tables.terminal import width_for

        text = "\n\n".join(
            table.render(
                self.chosen_format,
                columns=None if index else self.columns,
                digits=self.digits,
                width=None if self.output else width_for(result_stream(), table.spare),
            )
            for index, table in enumerate(tables)
        )
        self.write_text(text)
        # CSV has no place for notes, and nobody opens a .tex file to read its comments.
        if self.chosen_format == Format.csv or (self.chosen_format == Format.latex and self.output):
            for note in (note for table in tables for note in table.notes):
                say(note)


@dataclasses.dataclass
class Measurements:
    """What was measured on a posterior."""

    risk: Annotated[float | None, number_option("The empirical risk.")] = None
    kl: Annotated[float | None, number_option("KL(posterior || prior), in nats.")] = None
    renyi: Annotated[float | None, number_option("The Renyi divergence of the bound's order, in nats.")] = (
        None
    )
    divergence: Annotated[float | None, number_option("d itself, for the bound's own D.")] = None
    mc_samples: Annotated[
        float | None, number_option("The number of posterior draws, if the risk is a mean over them.")
    ] = None
    mc_delta: Annotated[
        float | None, number_option("The failure probability of that estimate. --choices does not split it.")
    ] = None
    choices: Choices = None


def without_none(**values: float | None) -> dict[str, float]:
    """The options that were given."""
    return {name: value for name, value in values.items() if value is not None}


@dataclasses.dataclass
class TextOptions:
    """How a file's text is laid out."""

    decimal: Annotated[str | None, Option(help="The decimal mark, . or ,", metavar="MARK")] = None
    delimiter: Annotated[
        str | None, Option(help="The separator of cells: a character, tab or space.", metavar="SIGN")
    ] = None
    encoding: Annotated[str | None, Option(help="The text's encoding, such as cp1250.", metavar="NAME")] = (
        None
    )
    sheet: Annotated[
        str | None,
        Option(help="The sheet of a workbook, or the JSON key that holds the rows.", metavar="NAME"),
    ] = None


@dataclasses.dataclass
class ReadOptions(TextOptions):
    """How to read a file."""

    header: Annotated[
        bool | None,
        Option(
            "--header/--no-header",
            help="Whether the file has a header. If not, columns are named 1, 2, ...",
            show_default=False,
        ),
    ] = None
    percent: Annotated[
        bool | None,
        Option("--percent/--no-percent", help="Whether risks are percentages.", show_default=False),
    ] = None
    transpose: Annotated[bool, Option("--transpose", help="The file's columns are its rows.")] = False
    skip_incomplete: Annotated[
        bool, Option("--skip-incomplete", help="Leave out rows that lack a value, and say which.")
    ] = False
    ignore_column: Annotated[
        list[str] | None,
        Option(help="Do not read this column as an input, whatever its name.", metavar="NAME"),
    ] = None

    def keywords(self, **more: str | None) -> dict[str, Any]:
        """These options as keywords of `certify_table`, with `more` that name columns."""
        return vars(self) | more

    def options(self, kept: Sequence[str] | None, **more: str | None) -> "FileOptions":
        from pacregistry.io.options import FileOptions

        return dataclasses.replace(FileOptions.of(self.keywords(**more)), kept=kept or ())


@dataclasses.dataclass
class RiskReadOptions(ReadOptions):
    """How to read a file with a column of risks."""

    risk_column: Annotated[str | None, column_option("the empirical risk")] = None
    accuracy_column: Annotated[str | None, column_option("1 - risk")] = None
    scale: Annotated[
        list[str] | None, Option(help="Multiply an input's column, as in kl=1000.", metavar="INPUT=FACTOR")
    ] = None

    def keywords(self, **more: str | None) -> dict[str, Any]:
        return super().keywords(**more) | {"scale": dict(map(_read_factor, self.scale or []))}


def _read_factor(text: str) -> tuple[str, float]:
    name, _, factor = text.partition("=")
    try:
        return name.strip().replace("-", "_"), float(factor)
    except ValueError:
        raise PacRegistryError(f"Cannot read --scale {text!r}. Write it like kl=1000.") from None


def load_plugins(files: PluginFiles) -> None:
    for path in files or []:
        pacregistry.load_plugin(path)


def expand_groups(command: Callable[..., object]) -> Callable[..., object]:
    """Let a command take a dataclass of options as one argument, while typer sees each field."""
    groups: dict[str, type] = {}
    flat: list[inspect.Parameter] = []
    for name, parameter in inspect.signature(command, eval_str=True).parameters.items():
        if dataclasses.is_dataclass(parameter.annotation) and isinstance(parameter.annotation, type):
            groups[name] = parameter.annotation
            flat += inspect.signature(parameter.annotation).parameters.values()
        else:
            flat.append(parameter)

    @functools.wraps(command)
    def expanded(**values: object) -> object:
        built = {
            name: kind(**{f.name: values.pop(f.name) for f in dataclasses.fields(kind)})
            for name, kind in groups.items()
        }
        return command(**values, **built)

    keywords = [parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY) for parameter in flat]
    vars(expanded)["__signature__"] = inspect.Signature(keywords)
    expanded.__annotations__ = {parameter.name: parameter.annotation for parameter in keywords}
    return expanded
