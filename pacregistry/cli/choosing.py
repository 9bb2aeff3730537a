"""The options that say which bounds a command works on."""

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
    from pacregistry.validity.gate import Needs

Names = Annotated[
    list[str] | None, Argument(help="Bounds, each NAME or NAME:PARAMETER=VALUE.", metavar="[NAME]...")
]
Name = Annotated[str | None, Argument(help="A bound: NAME or NAME:PARAMETER=VALUE.", metavar="NAME")]

# The ends are formulas, which may hold brackets and commas of their own: (0, min(n, 10)].
_RANGE = re.compile(r"\s*(\w+)\s*(?:=|:|\bin\b)\s*([(\[])(.+)([)\]])[\s,:]*(\w*)\s*")
_VALUE = re.compile(r"\s*(\w+)\s*=([^,]+)")
_CLOSED: dict[str, "Closed"] = {"()": "neither", "[)": "left", "(]": "right", "[]": "both"}


@dataclass
class Selection:
    bound: Annotated[
        list[str] | None, Option(help="NAME or NAME:PARAMETER=VALUE. Repeat for more.", metavar="SPEC")
    ] = None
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
            help="Its parameter: 'lam in (0, oo)', 'lam in (0, 2*n) uniform' or 'lam=0.1'.",
            metavar="RANGE",
        ),
    ] = None
    min_n: Annotated[int, Option(help="Its least n.", metavar="NUMBER")] = 1
    max_loss: Annotated[float, Option(help="Its largest loss, or inf.", metavar="NUMBER")] = 1.0

    @property
    def files(self) -> list[Path]:
        return self.plugin or []

    def local(self) -> list["Bound"]:
        """The bounds of --plugin files."""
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
        if self.generator is None and self.formula is None:
            if self.parameter or (self.min_n, self.max_loss) != (1, 1):
                raise PacRegistryError(
                    "--parameter, --min-n and --max-loss describe a bound typed with --D and --b. To set a "
                    "registered bound's parameter, use --bound NAME:PARAMETER=VALUE."
                )
            return []
        if self.generator is None or self.formula is None:
            raise PacRegistryError("A typed bound needs both --D, such as 't*log(t)', and --b.")
        declared = [_parameter(text) for text in self.parameter or []]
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

    def examined(self, names: Sequence[str] | None) -> list["Bound"]:
        """For commands about the bounds themselves. A plugin file's bounds replace the default."""
        return self._resolve(names or [], beside_main=False)

    def ordinary(self, names: Sequence[str] | None) -> list["Bound"]:
        """`examined`, without a plugin file's bounds for losses and votes. One that is named stays."""
        from pacregistry.bounds.statistics import StatisticBound

        bounds = self.examined(names)
        others = [bound for bound in bounds if isinstance(bound, StatisticBound)]
        if names or self.bound or len(others) == len(bounds):
            return bounds
        for bound in others:
            say(f"Skipped {bound.name}: it takes more than a risk and a divergence.")
        return [bound for bound in bounds if bound not in others]

    def one(self, name: str | None) -> "Bound":
        bounds = self.examined([name] if name else None)
        if len(bounds) != 1:
            raise PacRegistryError("Name one bound. `pacregistry list` shows the names.")
        return bounds[0]

    def applicable(
        self,
        n: float | None,
        assume: bool,
        needs: "Needs",
        bounded: bool = False,
        loss_range: tuple[float, float] | None = None,
    ) -> list["Bound"]:
        """For commands that give numbers. A bound that was not asked for is skipped if it does not apply."""
        from pacregistry.reports.selection import applicable

        candidates = self._resolve([], beside_main=True)
        asked = [*map(pacregistry.get, self.bound or []), *self.typed]
        bounds, skipped = applicable(candidates, asked, n, assume, needs, bounded, loss_range)
        for sentence in skipped:
            say(sentence)
        return bounds

    def _resolve(self, names: Sequence[str], beside_main: bool) -> list["Bound"]:
        local = self.local()
        bounds = [*map(pacregistry.get, [*names, *(self.bound or [])]), *self.typed]
        if self.every:
            named = {bound.name for bound in bounds}
            bounds += [pacregistry.get(name) for name in pacregistry.names() if name not in named]
        elif not bounds:
            bounds = [
                *map(pacregistry.get, pacregistry.names("main") if beside_main or not local else []),
                *local,
            ]
        if not bounds:
            raise PacRegistryError(
                "No bound is registered as main. `pacregistry plugins` shows what is loaded."
            )
        return list(dict.fromkeys(bounds))


def _ends(text: str) -> list[str]:
    """The text split at each comma that is outside all brackets."""
    parts, depth = [""], 0
    for character in text:
        depth += (character in "([") - (character in ")]")
        if character == "," and not depth:
            parts.append("")
        else:
            parts[-1] += character
    return parts


def _parameter(text: str) -> tuple["Parameter", str]:
    """The parameter that the text declares, and its value if the text sets one."""
    if (match := _RANGE.fullmatch(text)) and len(ends := _ends(match[3])) == 2:
        name, left, _, right, kind = match.groups()
        closed = _CLOSED[left + right]
        return pacregistry.Parameter(name, *ends, closed=closed, kind=cast("Kind", kind or "fixed")), ""
    if match := _VALUE.fullmatch(text):
        return pacregistry.Parameter(match[1], "-oo", "oo"), match[2]
    raise PacRegistryError(
        f"Cannot read --parameter {text!r}. Write it like 'lam in (0, oo)', 'lam in (0, 2*n)' or 'lam=0.1'."
    )
