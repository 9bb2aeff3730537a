"""Exact constants: conversion from and to floats, and rigorous signs by ball arithmetic.

sympy decides a sign from a few digits, and can be wrong: it finds log(1 + 1e-10) > 0 false, and
floor(tanh(150)) equal to 1. A ball encloses the exact value, so a sign from this module is right or is None.
"""

import math
import operator
from collections.abc import Iterator, Mapping
from functools import lru_cache, reduce
from typing import SupportsFloat

import sympy
from flint import arb

from pacregistry.arithmetic import balls
from pacregistry.arithmetic.sizes import MAX_BITS
from pacregistry.atoms import atom_of
from pacregistry.errors import PacRegistryError

# In bits. The last resolves a cancellation between the largest and the smallest number allowed in a formula.
_PRECISIONS = (128, 1024, 3 * MAX_BITS)
# Small primes are split off, so that log(4) cancels 2 log(2). Factoring a large number could take long.
_LARGEST_PRIME = 100
# The accuracy at which a ball is rounded to a float, which has 53 bits.
_FLOAT_BITS = 60


class UndecidedConstant(PacRegistryError):
    """A formula depends on a fact about a constant that could not be established."""


def exact(value: SupportsFloat) -> sympy.Expr:
    """`value` as an exact sympy number. A float is read as its shortest decimal, so 0.1 is 1/10."""
    if isinstance(value, sympy.Basic) and not isinstance(value, sympy.Float):
        return value
    if isinstance(value, int):
        return sympy.Integer(value)
    value = float(value)
    if math.isinf(value):
        return sympy.oo if value > 0 else -sympy.oo
    return sympy.Rational(repr(value))


def by_symbol(settings: Mapping[str, float]) -> dict[sympy.Symbol, sympy.Expr]:
    """The substitution that replaces each named symbol with its exact value."""
    return {sympy.Symbol(name): exact(value) for name, value in settings.items()}


def _evaluate_on_balls(constant: sympy.Expr) -> arb:
    if not constant.args:
        return balls.from_sympy(constant)
    if constant.is_Add or constant.is_Mul:
        combine = operator.add if constant.is_Add else operator.mul
        return reduce(combine, map(_evaluate_on_balls, constant.args))
    atom = atom_of(constant)
    return atom.on_balls(*map(_evaluate_on_balls, atom.operands(constant))) if atom else balls.UNKNOWN


def enclosures(constant: sympy.Expr) -> Iterator[arb]:
    """Finite balls around the constant, at increasing precision. There are none if it is not real."""
    for bits in _PRECISIONS:
        with balls.precision(bits):
            try:
                ball = _evaluate_on_balls(constant)
            except balls.NotReal:
                return
        if ball.is_finite():
            yield ball


def log_by_primes(number: sympy.Rational) -> sympy.Expr:
    """The logarithm of a positive rational, as a sum over its prime factors."""
    primes = sympy.factorrat(number, limit=_LARGEST_PRIME)
    return sympy.Add(*(times * sympy.log(prime) for prime, times in primes.items()))


def _is_zero(constant: sympy.Expr) -> bool:
    """Whether algebra shows the constant to be 0. No ball can show that of log(8)/log(2) - 3."""
    logarithms = [node for node in constant.atoms(sympy.log) if node.args[0].is_Rational]
    by_primes = constant.xreplace({node: log_by_primes(node.args[0]) for node in logarithms})
    return bool(sympy.expand(by_primes.as_numer_denom()[0]) == 0)


@lru_cache(maxsize=4096)
def sign(constant: sympy.Expr) -> int | None:
    """1, 0 or -1, or None if the constant is not real or is too close to 0 to tell."""
    if constant.is_Rational:
        return int(sympy.sign(constant))
    is_real = False
    for ball in enclosures(constant):
        if ball > 0 or ball < 0:
            return 1 if ball > 0 else -1
        is_real = True
    return 0 if is_real and _is_zero(constant) else None


def nearby_integer(constant: sympy.Expr) -> int | None:
    """An integer that is less than 1 away from the constant, or None if none was found."""
    enclosure = next((ball for ball in enclosures(constant) if ball.rad() < 0.25), None)
    if enclosure is None:
        return None
    return 0 if abs(enclosure) < 1 else round(balls.midpoint(enclosure))


def to_float(constant: sympy.Expr) -> float:
    """The nearest float to a real constant or an infinity, and NaN for any other constant."""
    if constant.is_Number:
        return float(constant)
    if sign(constant) == 0:
        return 0.0
    accurate = (ball for ball in enclosures(constant) if ball.rel_accuracy_bits() >= _FLOAT_BITS)
    return float(next(accurate, math.nan))
