"""What a release promises, in a form that can be stored and compared with a later one."""

import inspect
import math
import numbers
import pkgutil
import re
import sys
from collections.abc import Mapping

import numpy as np
import sympy

import pacregistry
from pacregistry.cli.app import build

MODULES = (
    "pacregistry",
    "pacregistry.adapters.sklearn",
    "pacregistry.adapters.torch",
    "pacregistry.reports",
    "pacregistry.symbols",
    "pacregistry.testing",
    "pacregistry.testing.strategies",
    "pacregistry_bounds.catoni_formulas",
)

# A derived formula is pinned by its value here, since sympy may spell it another way.
POINT = {"n": 5000, "delta": 0.05, "lam": 0.01, "r": 0.2, "q": 0.9, "w": 0.5, "G": 0.1, "T": 1, "x": 0}


def signature(function):
    """[name, kind, default] for each parameter. The default is None where there is none."""

    def default(parameter):
        value = parameter.default
        if value is parameter.empty:
            return None
        return re.sub(r"<function .*?>", "...", repr(str(value) if isinstance(value, str) else value))

    return [[p.name, p.kind.name, default(p)] for p in inspect.signature(function).parameters.values()]


def signatures():
    """Every public name, as "module:name", with its signature if it has one."""
    found = {}
    for module in MODULES:
        for name in pkgutil.resolve_name(module).__all__:
            item = pkgutil.resolve_name(f"{module}:{name}")
            is_class = inspect.isclass(item) and not issubclass(item, Exception | sympy.Basic)
            found[f"{module}:{name}"] = signature(item) if is_class or inspect.isfunction(item) else None
            for member in dir(item) if is_class else ():
                method = getattr(item, member)
                if not member.startswith("_") and (inspect.isfunction(method) or inspect.ismethod(method)):
                    found[f"{module}:{name}.{member}"] = signature(method)
    return found


def flags():
    """Each command's options, and whether each is required."""
    return {
        name: {
            flag if flag.startswith("-") else "ARGUMENT": option.required
            for option in command.params
            for flag in (*option.opts, *option.secondary_opts)
        }
        for name, command in build().commands.items()
    }


def public_attributes(value):
    return [name for name in dir(value) if not name.startswith("_") and hasattr(value, name)]


def plain(value):
    """A result as JSON data: every public attribute, all the way down."""
    if isinstance(value, pacregistry.Bound) and not hasattr(value, "statistics"):
        fields = {name: plain(getattr(value, name)) for name in ("spec", "min_n", "max_loss", "parameters")}
        return fields | {"D": str(value.D), "b": str(value.b)}
    if isinstance(value, pacregistry.Bound):
        return value.spec
    if isinstance(value, sympy.Basic) and value.free_symbols and not value.is_Symbol:
        number = value.subs(POINT)
        return float(number) if number.is_number else str(value)
    if isinstance(value, sympy.Basic | str):
        return str(value)
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, int) and value > sys.float_info.max:
        # A counterexample's number of predictors can have more digits than JSON may hold.
        return {"log": math.log(value)}
    if value is None or isinstance(value, bool | int | float):
        return value
    if isinstance(value, numbers.Rational):
        return str(value)
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    members = {name: getattr(value, name) for name in public_attributes(value)}
    return {name: plain(item) for name, item in members.items() if not inspect.isroutine(item)}
