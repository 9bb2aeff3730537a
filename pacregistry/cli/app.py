"""Assembling the commands, and turning errors into exit statuses."""

import os
import sys
import warnings
from collections.abc import Callable, Sequence
from typing import Annotated, Any

import typer

import pacregistry
from pacregistry.cli import (
    audit,
    certify,
    check,
    compare,
    coverage,
    derive,
    inventory,
    new_plugin,
    plan,
    prior,
)
from pacregistry.cli.options import PluginFiles, expand_groups
from pacregistry.cli.terminal import progress_bar, say
from pacregistry.errors import PacRegistryError, PacRegistryWarning

BAD_INPUT, INTERRUPTED = 2, 130

_COMMANDS: dict[str, Callable[..., Any]] = {
    "compare": compare.run,
    "certify": certify.run,
    "prior": prior.run,
    "plan": plan.run,
    "list": inventory.list_bounds,
    "show": inventory.show,
    "plugins": inventory.plugins,
    "check": check.run,
    "audit": audit.run,
    "coverage": coverage.run,
    "derive": derive.run,
    "new-plugin": new_plugin.run,
}
# Some typer releases use click's exceptions, and others a private copy.
_UsageError: Any = typer.BadParameter.__base__


def _version(wanted: bool) -> None:
    if wanted:
        print(f"pacregistry {pacregistry.__version__}")
        raise typer.Exit


def _root(
    plugin: PluginFiles = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Declare, check, compare and use PAC-Bayes generalisation bounds."""
    for path in plugin or []:
        pacregistry.load_plugin(path)


def _plugin_commands(wanted: str | None) -> dict[str, Callable[..., Any]]:
    from pacregistry.registry import discovery

    found: dict[str, Callable[..., Any]] = {}
    for plugin in discovery.installed("" if wanted else "pacregistry_commands"):
        for command in plugin.call("pacregistry_commands", callable, "a function"):
            name = getattr(command, "__name__", "").replace("_", "-")
            try:
                if name in _COMMANDS or name in found:
                    raise ValueError("the name is taken")
                trial = typer.Typer(add_completion=False)
                trial.command(name)(command)
                typer.main.get_command(trial)
                found[name] = command
            except Exception as error:
                say(f"warning: The command {name!r} of {plugin.name} was skipped: {error}")
        if plugin.error:
            say(f"warning: The plugin {plugin.name} did not load: {plugin.error}")
    return found


def build(wanted: str | None = None) -> Any:
    """The command tree. Plugins are asked for theirs unless a built-in command is `wanted`."""
    app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
    app.callback(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})(_root)
    commands = {wanted: _COMMANDS[wanted]} if wanted in _COMMANDS else _COMMANDS | _plugin_commands(wanted)
    for name, command in commands.items():
        app.command(name)(expand_groups(command))
    return typer.main.get_command(app)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command line, and return its exit status."""
    words = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings(action="default", category=PacRegistryWarning), progress_bar():
            warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")
            command = build(None if words[0].startswith("-") else words[0])
            status = command.main(words, prog_name="pacregistry", standalone_mode=False)
        sys.stdout.flush()
    except PacRegistryError as error:
        say(f"error: {error}")
        return BAD_INPUT
    except _UsageError as error:
        say(f"error: {error.format_message()}")
        return BAD_INPUT
    except MemoryError:
        say("error: There is not enough memory for this input.")
        return BAD_INPUT
    except (KeyboardInterrupt, typer.Abort):
        status = INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    if status == INTERRUPTED:
        say("Interrupted.")
    return status if isinstance(status, int) else 0
