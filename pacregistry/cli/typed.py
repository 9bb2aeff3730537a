"""The options that declare a bound on the command line."""

import math
import re
from dataclasses import dataclass, fields
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import pacregistry
from pacregistry.cli.options import number_option
from pacregistry.errors import PacRegistryError

if TYPE_CHECKING:
    from pacregistry import Bound, Parameter
    from pacregistry.bounds.parameter import Closed

# The ends are formulas, which may hold brackets and commas of their own: (0, min(n, 10)].
_RANGE = re.compile(r"\s*(\w+)\s*(?:=|:|\bin\b)\s*([(\[])(.+)([)\]])([\w\s,:=-]*)")
_VALUE = re.compile(r"\s*(\w+)\s*=([^,]+?)((?:[\s,]+(?:given|integer|means)\b[\w\s,:=-]*)?)")
_CLOSED: dict[str, "Closed"] = {"()": "neither", "[)": "left", "(]": "right", "[]": "both"}
_NO_RANGE = (-math.inf, math.inf)  # That of a parameter that is typed as a value alone.
_KINDS = ("fixed", "uniform", "given")


def _formula_option(flag: str, text: str) -> object:
    return Option(flag, help=text, metavar="FORMULA")


@dataclass
class TypedBound:
    generator: Annotated[str | None, _formula_option("--D", "D(t) of a bound typed here, or KL.")] = None
    formula: Annotated[
        str | None, _formula_option("--b", "b(x, d) of that bound, or auto to derive one from D.")
    ] = None
    comparator: Annotated[
        str | None, _formula_option("--comparator", "In place of --D and --b, a convex function of x and p.")
    ] = None
    where: Annotated[
        list[str] | None,
        Option(help="A named subterm of those formulas: 'K = d + log(1/delta)'.", metavar="NAME=FORMULA"),
    ] = None
    parameter: Annotated[
        list[str] | None,
        Option(
            "--parameter",
            "--param",
            help="A parameter of that bound: 'lam=0.1', 'lam in (0, oo)', 'k in [1, n] uniform integer' or "
            "'v in (0, oo) given variance'.",
            metavar="RANGE",
        ),
    ] = None
    min_n: Annotated[int, Option(help="The smallest n for which it holds.", metavar="NUMBER")] = 1
    max_n: Annotated[float | None, number_option("The largest n for which it holds.")] = None
    max_delta: Annotated[
        str | None, Option(help="The largest delta for which it holds.", metavar="NUMBER")
    ] = None
    max_loss: Annotated[
        str, Option(help="The largest loss for which it holds, or inf.", metavar="NUMBER")
    ] = "1"

    @cached_property
    def typed(self) -> list["Bound"]:
        """The bound that these options declare, if they do."""
        if self.generator is None and self.formula is None and self.comparator is None:
            if any(getattr(self, field.name) not in (field.default, []) for field in fields(TypedBound)):
                raise PacRegistryError(
                    "--parameter, --where, --min-n, --max-n, --max-delta and --max-loss describe a bound "
                    "typed with --D and --b. To set a registered bound's parameter, use --bound "
                    "NAME:PARAMETER=VALUE."
                )
            return []
        parameters, values = _read_parameters(self.parameter or [])
        where = _read_subterms(self.where or [])
        self._require_used(parameters, where)
        if self.comparator is not None or self._is_automatic:
            # A theorem must hold on a parameter's whole range, so a value with no range is a constant.
            constants = [p.name for p in parameters if p.name in values and p.limits == _NO_RANGE]
            where |= {name: values.pop(name) for name in constants if name not in self._derived_names}
            parameters = [p for p in parameters if p.name not in constants or p.name in values]
        return [self._family(parameters, values, where).set(**values)]

    def _require_used(self, parameters: list["Parameter"], where: dict[str, str]) -> None:
        """A name that no formula has is a slip. A given parameter is exempt, since it states a condition."""
        from pacregistry.bounds.subterms import names_in

        if twice := where.keys() & {parameter.name for parameter in parameters}:
            raise PacRegistryError(f"Both --where and --parameter define {min(twice)}.")
        names = [*where, *(parameter.name for parameter in parameters if parameter.kind != "given")]
        formulas = filter(None, [self.generator, self.formula, self.comparator, *where.values()])
        used = set(self._derived_names).union(*(names_in(formula, names) for formula in formulas))
        if unused := [name for name in names if name not in used]:
            hint = " The parameters of --b auto are lam and c." if self._is_automatic else ""
            raise PacRegistryError(f"{unused[0]} is declared, but no formula uses it.{hint}")

    @property
    def _derived_names(self) -> tuple[str, ...]:
        return ("lam", "c") if self._is_automatic else ()

    @property
    def _is_automatic(self) -> bool:
        return self.formula is not None and self.formula.strip() == "auto"

    def _family(
        self, parameters: list["Parameter"], values: dict[str, str], where: dict[str, str]
    ) -> "Bound":
        options: dict[str, Any] = {"min_n": self.min_n, "max_n": self.max_n, "max_delta": self.max_delta}
        options["where"] = where
        if (self._is_automatic or self.comparator is not None) and self.max_loss != "1":
            raise PacRegistryError("--comparator and --b auto are for a loss in [0, 1], so drop --max-loss.")
        if self.comparator is not None:
            if self.generator is not None or self.formula is not None:
                raise PacRegistryError("--comparator declares both D and b, so drop --D and --b.")
            return pacregistry.Bound.from_comparator(
                "typed", self.comparator, parameters=parameters, **options
            )
        if self.generator is None or self.formula is None:
            raise PacRegistryError("A typed bound needs both --D, such as 't*log(t)', and --b.")
        if not self._is_automatic:
            options |= {"parameters": parameters, "max_loss": self.max_loss}
            return pacregistry.Bound("typed", D=self.generator, b=self.formula, **options)
        if any(p.name not in values or p.limits != _NO_RANGE for p in parameters):
            raise PacRegistryError(
                "--b auto declares the parameters lam and c. --parameter can only set them, as in 'lam=3'."
            )
        return pacregistry.Bound.from_divergence("typed", self.generator, **options)


def _read_subterms(texts: list[str]) -> dict[str, str]:
    subterms = {}
    for text in texts:
        name, _, formula = map(str.strip, text.partition("="))
        if not formula or name in subterms:
            raise PacRegistryError(
                f"Cannot read --where {text!r}. Define each name once, like 'K = d + log(1/delta)'."
            )
        subterms[name] = formula
    return subterms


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


def _qualities(text: str) -> dict[str, Any]:
    """The keywords of `Parameter` for the words after a range: a kind, "integer", and what it means."""
    from pacregistry.bounds.conditions import MEANINGS

    words = [word for word in re.findall(r"[\w-]+", text) if word not in ("means", "kind", "True")]
    kinds = [word for word in words if word in _KINDS]
    others = [word for word in words if word not in (*_KINDS, "integer")]
    if len(kinds) > 1 or len(others) > 1:
        raise PacRegistryError(f"A parameter has one kind and one meaning at most, not {text.strip(' ,')!r}.")
    if others and not kinds and others[0] not in MEANINGS:
        return {"kind": others[0]}  # It is refused, with the kinds that there are.
    kind = kinds[0] if kinds else "given" if others else "fixed"
    return {"kind": kind, "integer": "integer" in words, "means": others[0] if others else None}


def _read_parameters(texts: list[str]) -> tuple[list["Parameter"], dict[str, str]]:
    """The parameters and their values. One option may give a parameter's range, and another its value."""
    declared = [_read_parameter(text) for text in texts]
    ranged = {parameter.name for parameter, value in declared if not value}
    parameters, values = [], {}
    for parameter, value in declared:
        if value and parameter.name in values:
            raise PacRegistryError(f"--parameter sets {parameter.name} twice.")
        if value:
            values[parameter.name] = value
        if not (value and parameter.name in ranged and parameter.qualities == ["fixed"]):
            parameters.append(parameter)
    return parameters, values


def _read_parameter(text: str) -> tuple["Parameter", str]:
    """The parameter that the text declares, and its value if the text sets one."""
    if (match := _RANGE.fullmatch(text)) and len(ends := _split_ends(match[3])) == 2:
        name, left, _, right, words = match.groups()
        return pacregistry.Parameter(name, *ends, closed=_CLOSED[left + right], **_qualities(words)), ""
    if match := _VALUE.fullmatch(text):
        keywords = _qualities(match[3])
        return pacregistry.Parameter(
            match[1], 0 if keywords.get("means") else "-oo", "oo", **keywords
        ), match[2]
    raise PacRegistryError(
        f"Cannot read --parameter {text!r}. Write it like 'lam in (0, oo)', 'lam in (0, 2*n)' or 'lam=0.1'."
    )
