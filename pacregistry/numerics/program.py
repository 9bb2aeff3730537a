"""A sympy expression as a straight-line program that any arithmetic can run.

Shared subexpressions are computed once, and forms that cancel in floats, such as 1 - exp(u) and
log(1 + u), get operations of their own. An arithmetic is an object with a function for each operation.
"""

import functools
from collections.abc import Mapping
from typing import Any

import sympy

from pacregistry.declaration.functions import TrustedCall

LOG_T = ".log_t"
_UNARY = {sympy.exp: "exp", sympy.Abs: "absolute", sympy.loggamma: "loggamma"}
_FOLDS = {sympy.Min: "minimum", sympy.Max: "maximum", sympy.And: "both", sympy.Or: "either"}


class Program:
    """With `log_of`, the caller supplies that symbol's logarithm too, which stays accurate near 1."""

    def __init__(self, expression: Any, log_of: Any = None) -> None:
        self._log_of = log_of
        self._slots: dict[tuple[str, tuple[Any, ...]], int] = {}
        self._result = self._lower(expression)
        self._constants: dict[Any, list[Any]] = {}
        steps = [(slot, *step) for step, slot in self._slots.items()]
        self._inputs = [(slot, arguments[0]) for slot, name, arguments in steps if name == "input"]
        self._steps = [step for step in steps if step[1] not in ("input", "number", "literal")]

    def __call__(self, arithmetic: Any, values: Mapping[str, Any]) -> Any:
        slots = self._start(arithmetic)
        for slot, name in self._inputs:
            slots[slot] = values[name]
        for slot, name, arguments in self._steps:
            slots[slot] = getattr(arithmetic, name)(*[slots[i] for i in arguments])
        return slots[self._result]

    def _start(self, arithmetic: Any) -> list[Any]:
        if arithmetic.key not in self._constants:
            self._constants[arithmetic.key] = [
                arithmetic.number(arguments[0]) if name == "number" else arguments[0]
                for name, arguments in self._slots
            ]
        return list(self._constants[arithmetic.key])

    def _emit(self, name: str, *arguments: Any) -> int:
        return self._slots.setdefault((name, arguments), len(self._slots))

    def _apply(self, name: str, *nodes: Any) -> int:
        return self._emit(name, *map(self._lower, nodes))

    def _fold(self, name: str, slots: list[int]) -> int:
        return functools.reduce(lambda a, b: self._emit(name, a, b), slots)

    def _lower(self, node: Any) -> int:
        if node.is_Symbol:
            return self._emit("input", node.name)
        if node in (sympy.true, sympy.false):
            return self._emit("literal", bool(node))
        if node.is_Atom:
            return self._emit("number", node)
        if node.is_Add:
            return self._sum(node)
        if node.is_Mul or node.is_Pow:
            return self._product(node)
        if node.func in _UNARY:
            return self._apply(_UNARY[node.func], *node.args)
        if node.func in _FOLDS:
            return self._fold(_FOLDS[node.func], [self._lower(argument) for argument in node.args])
        if node.func is sympy.log:
            return self._log(node.args[0])
        if node.func is sympy.gamma:
            return self._emit("exp", self._apply("loggamma", *node.args))
        if node.is_Relational:
            return self._apply("less" if node.rel_op in ("<", ">") else "at_most", node.lts, node.gts)
        if node.func is sympy.ITE:
            return self._apply("where", *node.args)
        if node.func is sympy.Not:
            return self._apply("where", node.args[0], sympy.false, sympy.true)
        if node.func is sympy.Piecewise:
            slot = self._lower(node.args[-1].expr)
            for value, condition in reversed(node.args[:-1]):
                slot = self._emit("where", self._lower(condition), self._lower(value), slot)
            return slot
        if node.func is TrustedCall:
            return self._emit("trusted", self._emit("literal", node.function), self._lower(node.args[1]))
        return self._apply(node.func.__name__, *node.args)

    def _log(self, argument: Any) -> int:
        if argument == self._log_of:
            return self._emit("input", LOG_T)
        constant, rest = argument.as_coeff_Add()
        # In 1 + (u - v)/w and the like, nothing is lost by keeping the 1 apart.
        return self._apply("log1p", rest) if constant == 1 and rest != 0 else self._apply("log", argument)

    def _minus_one(self, node: Any) -> int | None:
        """node - 1 without cancellation, where node is a power that can come near 1."""
        base, exponent = node.as_base_exp()
        if node.func is sympy.exp:
            return self._apply("expm1", node.args[0])
        if base == self._log_of or (node.is_Pow and not exponent.is_number):
            logarithm = self._emit("multiply", self._lower(exponent), self._log(base))
            return self._emit("minus_one", self._lower(node), logarithm)
        return None

    def _sum(self, node: Any) -> int:
        constant = node.as_coeff_Add()[0]
        terms = list(node.args)
        slots = []
        for term in terms if constant else []:
            factor, rest = term.as_coeff_Mul()
            if factor == -constant and rest != 1 and (slot := self._minus_one(rest)) is not None:
                slots.append(slot if factor == 1 else self._emit("multiply", self._lower(factor), slot))
                terms.remove(term)
                terms.remove(constant)
                break
        terms.sort(key=_variability)
        for term in terms:
            if slots and term.as_coeff_Mul()[0] == -1:
                slots = [self._emit("subtract", slots[0], self._lower(-term))]
            else:
                slots = [self._fold("add", [*slots, self._lower(term)])]
        return slots[0]

    def _product(self, node: Any) -> int:
        above: list[int] = []
        below: list[int] = []
        for factor in sorted(sympy.Mul.make_args(node), key=_variability):
            if not factor.is_Pow:
                above.append(self._lower(factor))
            elif factor.exp.is_Rational and factor.exp < 0:
                below.append(self._power(factor.base, -factor.exp))
            else:
                above.append(self._power(*factor.args))
        top = self._fold("multiply", above or [self._lower(sympy.S.One)])
        return self._emit("divide", top, self._fold("multiply", below)) if below else top

    def _power(self, base: Any, exponent: Any) -> int:
        if exponent == 1:
            return self._lower(base)
        if exponent == 2:
            return self._apply("multiply", base, base)
        return self._apply("sqrt", base) if exponent == sympy.S.Half else self._apply("power", base, exponent)


def _variability(node: Any) -> bool:
    """Sorts what changes during a search last, so that the rest is combined as scalars."""
    return any(symbol.name in ("x", "d", "t") for symbol in node.free_symbols)
