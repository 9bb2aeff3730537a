"""The options that choose a command's bounds: by name, from plugin files, or typed as formulas."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import pacregistry
from pacregistry.cli.options import PluginFiles
from pacregistry.cli.terminal import say
from pacregistry.cli.typed import TypedBound
from pacregistry.errors import PacRegistryError

if TYPE_CHECKING:
    from pacregistry import Bound
    from pacregistry.reports.selection import Candidates, Task

Names = Annotated[
    list[str] | None, Argument(help="Bounds, each NAME or NAME:PARAMETER=VALUE.", metavar="[NAME]...")
]
Name = Annotated[str | None, Argument(help="A bound: NAME or NAME:PARAMETER=VALUE.", metavar="NAME")]
BoundSpecs = Annotated[
    list[str] | None, Option(help="A bound: NAME or NAME:PARAMETER=VALUE. Repeat for more.", metavar="SPEC")
]


@dataclass
class _ByName:
    bound: BoundSpecs = None
    every: Annotated[bool, Option("--all", help="Every bound that applies, not only the main ones.")] = False
    plugin: PluginFiles = None


@dataclass
class BoundOptions(TypedBound, _ByName):
    @property
    def files(self) -> list[Path]:
        return self.plugin or []

    def plugin_bounds(self) -> list["Bound"]:
        """Load the --plugin files, and return their bounds."""
        bounds: dict[str, tuple[Path, Bound]] = {}
        for path in {path.resolve(): path for path in self.files}.values():
            for bound in pacregistry.load_plugin(path):
                first, other = bounds.setdefault(bound.name, (path, bound))
                if other is not bound:
                    raise PacRegistryError(
                        f"{first} and {path} both name a bound {bound.name!r}. Rename one."
                    )
        return [bound for _, bound in bounds.values()]

    def named(self, names: Sequence[str] | None = None) -> list["Bound"]:
        """The bounds given as arguments, by --bound, and by --D and --b. Load the plugin files first."""
        return [*map(pacregistry.get, [*(names or []), *(self.bound or [])]), *self.typed]

    def candidates(self, kind: str = "", names: Sequence[str] | None = None) -> "Candidates":
        """By default, the main bounds and those of plugin files. `kind` is as in `Candidates.of`."""
        from pacregistry.reports.selection import Candidates

        from_files = self.plugin_bounds()
        # With --all, the registry already lists the files' bounds of class B(D, b).
        extra = [] if self.every and not kind else from_files
        return Candidates.of(self.named(names) or None, kind, self.every, extra)

    def select(self, task: "Task") -> list["Bound"]:
        """For a command that computes with the bounds: those that apply. It says which are skipped."""
        bounds, skipped = task.select(self.candidates())
        for note in skipped:
            say(note)
        return bounds

    def to_examine(self, names: Sequence[str] | None) -> list["Bound"]:
        """For a command about the bounds themselves. Those of plugin files replace the main ones."""
        from pacregistry.reports.selection import Candidates

        if names or self.bound or self.every or self.typed:
            bounds = self.candidates(names=names).bounds
        else:
            bounds = self.plugin_bounds() or Candidates.of(None).bounds
        if not bounds:
            raise PacRegistryError(
                "No bound is registered as main. `pacregistry plugins` shows what is loaded."
            )
        return bounds

    def of_class_b(self, names: Sequence[str] | None) -> list["Bound"]:
        """`to_examine`, skipping a plugin file's bounds for losses and votes unless there are no others."""
        from pacregistry.bounds.statistics import StatisticBound
        from pacregistry.reports.selection import OUTSIDE_THE_CLASS, skip_note

        bounds = self.to_examine(names)
        others = [bound for bound in bounds if isinstance(bound, StatisticBound)]
        if names or self.bound or len(others) == len(bounds):
            return bounds
        for bound in others:
            say(skip_note(bound, OUTSIDE_THE_CLASS))
        return [bound for bound in bounds if bound not in others]

    def one(self, name: str | None) -> "Bound":
        bounds = self.to_examine([name] if name else None)
        if len(bounds) != 1:
            raise PacRegistryError("Name one bound. `pacregistry list` shows the names.")
        return bounds[0]
