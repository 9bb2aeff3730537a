"""Compiles a sympy expression to a straight-line program that runs on any arithmetic.

Common subexpressions are computed once. Forms that cancel in floats, such as 1 - exp(u) and log(1 + u), are
compiled to expm1 and log1p.
"""

import functools
from collections.abc import Hashable, Mapping
from typing import Protocol, TypeAlias, TypeVar, cast

import sympy

from pacregistry.atoms import atom_of, exp, log, power
from pacregistry.atoms.base import Operation

LOG_T = "log t"
"""The input that holds the logarithm of a program's `log_of` symbol. No parameter can have this name."""

V = TypeVar("V")
_Content: TypeAlias = str | sympy.Basic | tuple[str | Operation, tuple[int, ...]]
"""What a slot holds: an input's name, a constant, or an operation with the slots of its operands."""


class Arithmetic(Protocol[V]):
    """A back end. It also has add, subtract, multiply, divide, less, at_most, both, either and where."""

    @property
    def key(self) -> Hashable:
        """Programs cache their converted constants under this key."""

    def number(self, value: sympy.Basic) -> V:
        """A constant, or True or False."""

    def apply(self, operation: Operation, *operands: V) -> V: ...


class Program:
    """A compiled expression. Call it with an arithmetic and the values of its symbols, by name.

    With `log_of`, the caller also supplies that symbol's logarithm, as LOG_T, which stays accurate near 1.
    """

    def __init__(self, expression: sympy.Basic, log_of: sympy.Symbol | None = None) -> None:
        lowering = _Lowering(log_of)
        self._result = lowering.lower(expression)
        self._contents = list(lowering.slots)
        self._inputs = [(slot, name) for slot, name in enumerate(self._contents) if isinstance(name, str)]
        self._steps = [(slot, step) for slot, step in enumerate(self._contents) if isinstance(step, tuple)]
        self._constants: dict[Hashable, list[object]] = {}

    def __call__(self, arithmetic: Arithmetic[V], values: Mapping[str, V]) -> V:
        slots = self._initial_slots(arithmetic)
        for slot, name in self._inputs:
            slots[slot] = values[name]
        for slot, (operation, operands) in self._steps:
            if isinstance(operation, str):
                slots[slot] = getattr(arithmetic, operation)(*[slots[i] for i in operands])
            else:
                slots[slot] = arithmetic.apply(operation, *[slots[i] for i in operands])
        return slots[self._result]

    def _initial_slots(self, arithmetic: Arithmetic[V]) -> list[V]:
        """The slots, with the constants in place."""
        key = arithmetic.key
        if key not in self._constants:
            self._constants[key] = [
                arithmetic.number(item) if isinstance(item, sympy.Basic) else None for item in self._contents
            ]
        return cast(list[V], self._constants[key].copy())


# The cache is sized for proofs, which evaluate every subexpression of a formula.
compile_expression = functools.lru_cache(maxsize=4096)(Program)


class _Lowering:
    """Each method emits the steps for an expression, and returns the slot that will hold its value."""

    def __init__(self, log_of: sympy.Symbol | None) -> None:
        self.log_of = log_of
        self.slots: dict[_Content, int] = {}
        # Inside a floor or a ceiling, a quotient that is an integer must be computed as exactly that integer.
        self.inside_step = False

    def _slot(self, content: _Content) -> int:
        return self.slots.setdefault(content, len(self.slots))

    def _emit(self, operation: str | Operation, *operands: int) -> int:
        return self._slot((operation, operands))

    def _apply(self, operation: str | Operation, *nodes: sympy.Basic) -> int:
        return self._emit(operation, *map(self.lower, nodes))

    def _fold(self, name: str, slots: list[int]) -> int:
        return functools.reduce(lambda a, b: self._emit(name, a, b), slots)

    def lower(self, node: sympy.Basic) -> int:
        if node.is_Symbol:
            return self._slot(node.name)
        if node.is_Atom:
            return self._slot(node)
        if node.is_Add:
            return self._sum(node)
        if node.is_Mul or node.is_Pow:
            return self._product(node)
        if node.func is sympy.log:
            return self._log(node.args[0])
        if atom := atom_of(node):
            outside = self.inside_step
            self.inside_step |= atom.regularity == "discontinuous"
            slot = self._apply(atom, *atom.operands(node))
            self.inside_step = outside
            return slot
        return self._conditional(node)

    def _conditional(self, node: sympy.Basic) -> int:
        if node.is_Relational:
            return self._apply("less" if node.rel_op in ("<", ">") else "at_most", node.lts, node.gts)
        if node.func in (sympy.And, sympy.Or):
            return self._fold("both" if node.func is sympy.And else "either", [*map(self.lower, node.args)])
        if node.func is sympy.ITE:
            return self._apply("where", *node.args)
        if node.func is sympy.Not:
            return self._apply("where", node.args[0], sympy.false, sympy.true)
        if node.func is not sympy.Piecewise:
            raise TypeError(f"{node.func} is not an atom")
        slot = self.lower(node.args[-1].expr)
        for value, condition in reversed(node.args[:-1]):
            slot = self._emit("where", self.lower(condition), self.lower(value), slot)
        return slot

    def _log(self, argument: sympy.Expr) -> int:
        if argument == self.log_of:
            return self._slot(LOG_T)
        constant, rest = argument.as_coeff_Add()
        # In 1 + (u - v)/w and the like, log1p of the second term is at least as accurate.
        return (
            self._apply(log.LOG1P, rest) if constant == 1 and rest != 0 else self._apply(log.ATOM, argument)
        )

    def _minus_one(self, node: sympy.Expr) -> int | None:
        """node - 1 without cancellation, where node is a power that can come near 1."""
        base, exponent = node.as_base_exp()
        if node.func is sympy.exp:
            return self._apply(exp.EXPM1, node.args[0])
        if base == self.log_of or (node.is_Pow and not exponent.is_number):
            logarithm = self._emit("multiply", self.lower(exponent), self._log(base))
            return self._emit(exp.MINUS_ONE, self.lower(node), logarithm)
        return None

    def _sum(self, node: sympy.Expr) -> int:
        constant = node.as_coeff_Add()[0]
        terms = list(node.args)
        total = None
        for term in terms if constant else []:
            factor, rest = term.as_coeff_Mul()
            if factor == -constant and rest != 1 and (slot := self._minus_one(rest)) is not None:
                total = slot if factor == 1 else self._emit("multiply", self.lower(factor), slot)
                terms.remove(term)
                terms.remove(constant)
                break
        terms.sort(key=_varies_in_searches)
        if total is None:
            total = self.lower(terms.pop(0))
        for term in terms:
            negated = term.as_coeff_Mul()[0] == -1
            total = self._emit(
                "subtract" if negated else "add", total, self.lower(-term if negated else term)
            )
        return total

    def _product(self, node: sympy.Expr) -> int:
        factors = sorted(sympy.Mul.make_args(node), key=_varies_in_searches)
        numerator, denominator = self._exact_quotients(factors) if self.inside_step else ([], [])
        for factor in factors:
            if not factor.is_Pow:
                numerator.append(self.lower(factor))
            elif factor.exp.is_Rational and factor.exp < 0:
                denominator.append(self._power(factor.base, -factor.exp))
            else:
                numerator.append(self._power(*factor.args))
        top = self._fold("multiply", numerator or [self.lower(sympy.S.One)])
        return self._emit("divide", top, self._fold("multiply", denominator)) if denominator else top

    def _exact_quotients(self, factors: list[sympy.Expr]) -> tuple[list[int], list[int]]:
        """Take a fraction and a log(u)/log(k) out of `factors`, as slots to multiply by and to divide by."""
        numerator, denominator = [], []
        for fraction in [factor for factor in factors if factor.is_Rational]:
            numerator.append(self.lower(sympy.Integer(fraction.p)))
            denominator.append(self.lower(sympy.Integer(fraction.q)))
            factors.remove(fraction)
        tops = [factor for factor in factors if factor.func is sympy.log]
        bottoms = [
            f for f in factors if f.is_Pow and f.exp == -1 and f.base.func is sympy.log and f.is_number
        ]
        for top, bottom in zip(tops, bottoms, strict=False):
            numerator.append(self._apply(log.LOG_TO_BASE, top.args[0], bottom.base.args[0]))
            factors.remove(top)
            factors.remove(bottom)
        return numerator, denominator

    def _power(self, base: sympy.Expr, exponent: sympy.Expr) -> int:
        if exponent == 1:
            return self.lower(base)
        if exponent == 2:
            return self._apply("multiply", base, base)
        if exponent == sympy.S.Half:
            return self._apply(power.SQUARE_ROOT, base)
        return self._apply(power.ATOM, base, exponent)


def _varies_in_searches(node: sympy.Expr) -> bool:
    """A sort key that puts x, d and t last, so that the other operands are combined as scalars."""
    return any(symbol.name in ("x", "d", "t") for symbol in node.free_symbols)
