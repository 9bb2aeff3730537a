"""The command-line reference, from the commands' own help."""

import enum
import inspect
import typing
from collections.abc import Iterator
from typing import Any

from pacregistry.cli.app import build

# An option that this many commands share is listed once.
_MANY = 8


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
    lines = {
        name: [_option(command, p) for p in command.params if not getattr(p, "hidden", False)]
        for name, command in commands.items()
    }
    shared = [line for line in lines["compare"] if sum(line in others for others in lines.values()) >= _MANY]
    header = "| option | meaning |\n|---|---|"
    yield "## Shared options"
    yield "Each command that works on bounds takes the first, and each that prints a table takes the last."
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
