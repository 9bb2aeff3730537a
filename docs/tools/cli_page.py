"""The command-line reference, from the commands' own help."""

import dataclasses
import enum
import inspect
import re
import typing
from collections import Counter
from collections.abc import Iterator
from typing import Any

from pacregistry.cli.app import build
from pacregistry.cli.choosing import BoundOptions
from pacregistry.cli.options import Output, ReadOptions

_HEADER = "| option | meaning |\n|---|---|"
_NAMES_A_COLUMN = re.compile(r"\| `\S+` \| The column that holds [^,]* \|")
# Options that are listed once: a title, who takes them, and the class that declares them.
_SHARED = (
    ("Options for output", "Every command that prints a table takes these.", Output),
    ("Options that choose bounds", "Every command that works on bounds takes these.", BoundOptions),
    (
        "Options for files",
        "`certify`, `prior`, `losses` and `vote` take these, and `verify` the first four. "
        "See [input files](files.md).",
        ReadOptions,
    ),
)


def command_line() -> Iterator[str]:
    yield "# Command-line reference"
    yield (
        "Results go to standard output. Progress, warnings and the notes of a CSV table go to standard "
        "error. The exit status is 0 on success, 1 for a verdict that did not pass, 2 for bad input, 130 "
        "after Ctrl-C, and 141 if the reader of a pipe stopped early."
    )
    yield (
        "JSON is an object with `title`, `rows` and `notes`. JSON and CSV are at full precision, give "
        "masses as log10, and hold null or nothing, beside a status, where a value is infinite. The other "
        "formats round each figure to its safe side."
    )
    commands = build().commands
    options = {
        name: {p.name: _option(command, p) for p in command.params if not getattr(p, "hidden", False)}
        for name, command in commands.items()
    }
    shared: list[str] = []
    for title, scope, group in _SHARED:
        fields = {field.name for field in dataclasses.fields(group)}
        rows = [row for name, row in options["certify"].items() if name in fields]
        yield from (f"## {title}", scope, "\n".join([_HEADER, *rows]))
        shared += rows
    counts = Counter(row for rows in options.values() for row in rows.values() if row not in shared)
    common = [row for row, count in counts.items() if count > 1 and not _NAMES_A_COLUMN.fullmatch(row)]
    yield from ("## Common options", "Each command below names those that it takes.")
    yield "\n".join([_HEADER, *common])
    for name, command in commands.items():
        yield from (f"## {name}", inspect.cleandoc(command.help))
        rows = [row for row in options[name].values() if row not in shared]
        required = [_flag(options[name][p.name]) for p in command.params if p.required]
        optional = [_flag(row) for row in rows if row in common and _flag(row) not in required]
        if lists := [
            f"{verb} {', '.join(flags)}."
            for verb, flags in (("Needs", required), ("Takes", optional))
            if flags
        ]:
            yield " ".join(lists)
        if own := _joining_columns([row for row in rows if row not in common]):
            yield "\n".join([_HEADER, *own])


def _flag(row: str) -> str:
    """The first spelling of the option in a row."""
    return re.search(r"`\S+`", row)[0]


def _joining_columns(rows: list[str]) -> list[str]:
    """The options that only name a column share one row, since the page on files explains each."""
    columns = [row for row in rows if _NAMES_A_COLUMN.fullmatch(row)]
    if len(columns) < 2:
        return rows
    flags = ", ".join(map(_flag, columns))
    return [row for row in rows if row not in columns] + [
        f"| {flags} | The [column](files.md#columns) that holds that input. |"
    ]


def _choices(annotation: Any) -> list[str]:
    if isinstance(annotation, enum.EnumType):
        return [member.value for member in annotation]
    return [choice for part in typing.get_args(annotation) for choice in _choices(part)]


def _option(command: Any, parameter: Any) -> str:
    flags = [*parameter.opts, *parameter.secondary_opts]
    names = ", ".join(f"`{flag if flag.startswith('-') else flag.upper()}`" for flag in flags)
    choices = _choices(inspect.signature(command.callback).parameters[parameter.name].annotation)
    text = parameter.help + f" One of {', '.join(choices)}." * bool(choices)
    return f"| {names} | {text} |"
