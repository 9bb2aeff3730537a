"""The options that choose a command's bounds: by name, from plugin files, or typed as formulas."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

from typer import Argument, Option

import pacregistry
from pacregistry.cli.options import PluginFiles
from pacregistry.cli.terminal import say
from pacregistry.errors import PacRegistryError

if TYPE_CHECKING:
    from pacregistry import Bound, Parameter
    from pacregistry.bounds.parameter import Closed, Kind
    from pacregistry.reports.selection import Candidates, Task

Names = Annotated[
    list[str] | None, Argument(help="Bounds, each NAME or NAME:PARAMETER=VALUE.", metavar="[NAME]...")
]
Name = Annotated[str | None, Argument(help="A bound: NAME or NAME:PARAMETER=VALUE.", metavar="NAME")]
BoundSpecs = Annotated[
    list[str] | None, Option(help="A bound: NAME or NAME:PARAMETER=VALUE. Repeat for more.", metavar="SPEC")
]

# The ends are formulas, which may hold brackets and commas of their own: (0, min(n, 10)].
_RANGE = re.compile(r"\s*(\w+)\s*(?:=|:|\bin\b)\s*([(\[])(.+)([)\]])[\s,:]*(\w*)\s*")
_VALUE = re.compile(r"\s*(\w+)\s*=([^,]+)")
_CLOSED: dict[str, "Closed"] = {"()": "neither", "[)": "left", "(]": "right", "[]": "both"}


@dataclass
class BoundOptions:
    bound: BoundSpecs = None
    every: Annotated[bool, Option("--all", help="Every bound that applies, not only the main ones.")] = False
    plugin: PluginFiles = None
    generator: Annotated[str | None, Option("--D", help="D(t) of a bound typed here.", metavar="FORMULA")] = (
        None
    )
    formula: Annotated[
        str | None, Option("--b", help="b(x, d) of a bound typed here.", metavar="FORMULA")
    ] = None
    parameter: Annotated[
        list[str] | None,
        Option(
            "--parameter",
            "--param",
            help="A parameter of that bound: 'lam in (0, oo)', 'lam in (0, 2*n) uniform' or 'lam=0.1'.",
            metavar="RANGE",
        ),
    ] = None
    min_n: Annotated[int, Option(help="The smallest n for which it holds.", metavar="NUMBER")] = 1
    max_loss: Annotated[
        float, Option(help="The largest loss for which it holds, or inf.", metavar="NUMBER")
    ] = 1.0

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

    @cached_property
    def typed(self) -> list["Bound"]:
        """The bound that --D and --b declare, if they do."""
        if self.generator is None and self.formula is None:
            if self.parameter or (self.min_n, self.max_loss) != (1, 1):
                raise PacRegistryError(
                    "--parameter, --min-n and --max-loss describe a bound typed with --D and --b. To set a "
                    "registered bound's parameter, use --bound NAME:PARAMETER=VALUE."
                )
            return []
        if self.generator is None or self.formula is None:
            raise PacRegistryError("A typed bound needs both --D, such as 't*log(t)', and --b.")
        declared = [_read_parameter(text) for text in self.parameter or []]
        parameters = [parameter for parameter, _ in declared]
        bound = pacregistry.Bound(
            "typed",
            D=self.generator,
            b=self.formula,
            parameters=parameters,
            min_n=self.min_n,
            max_loss=self.max_loss,
        )
        return [bound.set(**{parameter.name: value for parameter, value in declared if value})]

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


def _split_ends(text: str) -> list[str]:
    """The text split at each comma that is outside all brackets."""
    parts, depth = [""], 0
    for character in text:
        depth += (character in "([") - (character in ")]")
        if character == "," and not depth:
            parts.append("")
        else:
            parts[-1] += character
    return parts


def _read_parameter(text: str) -> tuple["Parameter", str]:
    """The parameter that the text declares, and its value if the text sets one."""
    if (match := _RANGE.fullmatch(text)) and len(ends := _split_ends(match[3])) == 2:
        name, left, _, right, kind = match.groups()
        closed = _CLOSED[left + right]
        return pacregistry.Parameter(name, *ends, closed=closed, kind=cast("Kind", kind or "fixed")), ""
    if match := _VALUE.fullmatch(text):
        return pacregistry.Parameter(match[1], "-oo", "oo"), match[2]
    raise PacRegistryError(
        f"Cannot read --parameter {text!r}. Write it like 'lam in (0, oo)', 'lam in (0, 2*n)' or 'lam=0.1'."
    )
