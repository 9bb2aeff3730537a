"""Assembling the commands, and turning errors into exit statuses."""

import atexit
import gc
import pkgutil
import sys
import warnings
from collections.abc import Callable, Sequence
from typing import Annotated, Any, TypeAlias

import typer
from typer.core import TyperCommand, TyperGroup

import pacregistry
from pacregistry.cli import terminal
from pacregistry.cli.options import PluginFiles, expand_groups, load_plugins
from pacregistry.cli.terminal import say
from pacregistry.errors import PacRegistryError, PacRegistryWarning, command_line

Command: TypeAlias = Callable[..., object]

# The last two are what a shell reports for a process ended by SIGINT and by SIGPIPE.
BAD_INPUT, INTERRUPTED, PIPE_CLOSED = 2, 130, 141

_SECTIONS = {
    "Is a formula a valid bound": ("prove", "audit", "check"),
    "Which bound is tighter, and how much prior mass does it need": (
        "compare",
        "derive",
        "versus",
        "tightest",
        "prior",
    ),
    "Certify a model": ("certify", "losses", "vote", "verify", "plan", "coverage"),
    "The registry": ("list", "show", "plugins", "new-plugin"),
}
# Each command is the function `run` in the module of its name, apart from these. It is imported when needed.
_ELSEWHERE = {"list": "inventory:list_bounds", "show": "inventory:show", "plugins": "inventory:plugins"}
_COMMANDS = {
    name: _ELSEWHERE.get(name, f"{name.replace('-', '_')}:run")
    for names in _SECTIONS.values()
    for name in names
}
# Some typer releases use click's classes, and others a private copy, so they cannot be imported by name.
_UsageError: Any = typer.BadParameter.__base__


class _GroupWithSections(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        sections = {**_SECTIONS, "From plugins": [name for name in self.commands if name not in _COMMANDS]}
        column = max(map(len, self.commands))
        for title, names in sections.items():
            rows = [
                (name.ljust(column), self.commands[name].get_short_help_str(sys.maxsize))
                for name in names
                if name in self.commands
            ]
            if rows:
                with formatter.section(title):
                    formatter.write_dl(rows)


class _EachOptionOnce(TyperCommand):
    """click keeps the last value of an option that is repeated, and silently drops the others."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        given = self.make_parser(ctx).parse_args(args=list(args))[2]
        for option in given:
            if given.count(option) > 1 and not (option.multiple or getattr(option, "is_flag", False)):
                raise PacRegistryError(f"{option.opts[0]} is given more than once, and takes one value.")
        return super().parse_args(ctx, args)


def _version(wanted: bool) -> None:
    if wanted:
        terminal.show(f"pacregistry {pacregistry.__version__}")
        raise typer.Exit


def _root(
    plugin: PluginFiles = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Declare, prove, compare and use PAC-Bayes generalisation bounds."""
    with terminal.results_only():
        load_plugins(plugin)


def _built_in(name: str) -> Command:
    command = expand_groups(pkgutil.resolve_name(f"pacregistry.cli.{_COMMANDS[name]}"))
    return terminal.results_only()(command)


def _plugin_commands() -> dict[str, Command]:
    from pacregistry.bounds.registry import discovery

    found: dict[str, Command] = {}
    for plugin in discovery.installed_plugins():
        for command in plugin.call("pacregistry_commands", callable, "a function"):
            name = getattr(command, "__name__", "").replace("_", "-")
            try:
                if name in _COMMANDS or name in found:
                    raise ValueError("the name is taken")
                trial = typer.Typer(add_completion=False)
                trial.command(name)(command)
                typer.main.get_command(trial)
                found[name] = expand_groups(command)
            except Exception as error:
                say(f"warning: The command {name!r} of {plugin.name} was skipped: {error}")
        if plugin.error:
            say(f"warning: The plugin {plugin.name} did not load: {plugin.error}")
    return found


def build(wanted: str | None = None) -> TyperGroup:
    """The command tree. If `wanted` is a built-in command, the tree has only that, which is faster."""
    app = typer.Typer(
        cls=_GroupWithSections, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False
    )
    app.callback(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})(_root)
    if wanted in _COMMANDS:
        commands = {wanted: _built_in(wanted)}
    else:
        with terminal.results_only():
            commands = {name: _built_in(name) for name in _COMMANDS} | _plugin_commands()
    for name, command in commands.items():
        app.command(name, cls=_EachOptionOnce)(command)
    return typer.main.get_group(app)


def _run(words: list[str]) -> object:
    with warnings.catch_warnings(action="default", category=PacRegistryWarning), terminal.progress_bar():
        warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")
        command = build(None if words[0].startswith("-") else words[0])
        token = command_line.set(True)
        try:
            status = command.main(words, prog_name="pacregistry", standalone_mode=False)
        except SystemExit as stop:
            # typer turns a closed pipe into status 1, which here means a verdict that did not pass.
            if isinstance(stop.__context__, BrokenPipeError):
                raise stop.__context__ from None
            raise
        finally:
            command_line.reset(token)
    if sys.stdout:
        sys.stdout.flush()
    return status


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command line, and return its exit status."""
    if arguments is None:
        # This is our own short process. At the default threshold, a tenth of it goes on garbage collection.
        gc.set_threshold(50_000)
        atexit.register(gc.freeze)
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status = _run(list(sys.argv[1:] if arguments is None else arguments) or ["--help"])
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
        terminal.abandon_output()
        return PIPE_CLOSED
    except OSError as error:
        terminal.abandon_output()
        say(f"error: Cannot use {error.filename or 'standard input or output'}: {error.strerror or error}.")
        return BAD_INPUT
    if status == INTERRUPTED:
        say("Interrupted.")
    return status if isinstance(status, int) else 0
