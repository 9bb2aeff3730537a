"""The signs and values of exact constants, from ball arithmetic.

sympy answers such questions from a few digits, and can be wrong: it finds log(1 + 1e-10) > 0 false, and
floor(tanh(150)) equal to 1. A ball encloses the exact value, so an answer from here is right or is withheld.
"""

import math
import operator
from collections.abc import Iterator
from functools import lru_cache, reduce

import sympy
from flint import arb

from pacregistry.arithmetic import balls
from pacregistry.arithmetic.sizes import MAX_BITS
from pacregistry.atoms import atom_of
from pacregistry.errors import PacRegistryError

# The last is enough for a cancellation between the largest and the smallest number that a formula may hold.
_PRECISIONS = (128, 1024, 3 * MAX_BITS)
# Small primes are split off, so that log(4) meets 2 log(2). Factoring a large number could take long.
_LARGEST_PRIME = 100
# A float has 53.
_FLOAT_BITS = 60


class UndecidedConstant(PacRegistryError):
    """A formula depends on a fact about a constant that could not be established."""


def _ball(constant: sympy.Expr) -> arb:
    if not constant.args:
        return balls.of_number(constant)
    if constant.is_Add or constant.is_Mul:
        return reduce(operator.add if constant.is_Add else operator.mul, map(_ball, constant.args))
    atom = atom_of(constant)
    return atom.on_balls(*map(_ball, atom.operands(constant))) if atom else balls.UNKNOWN


def enclosures(constant: sympy.Expr) -> Iterator[arb]:
    """Finite balls around the constant, each narrower than the last. There are none if it is not real."""
    for bits in _PRECISIONS:
        with balls.precision(bits):
            try:
                ball = _ball(constant)
            except balls.NotReal:
                return
        if ball.is_finite():
            yield ball


def log_by_primes(number: sympy.Rational) -> sympy.Expr:
    """The logarithm of a positive fraction, as a sum over its prime factors."""
    primes = sympy.factorrat(number, limit=_LARGEST_PRIME)
    return sympy.Add(*(times * sympy.log(prime) for prime, times in primes.items()))


def _is_zero(constant: sympy.Expr) -> bool:
    """No ball shows that log(8)/log(2) - 3 is exactly 0. Algebra does."""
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
    narrow = next((ball for ball in enclosures(constant) if ball.rad() < 0.25), None)
    if narrow is None:
        return None
    return 0 if abs(narrow) < 1 else round(balls.fraction(narrow))


def to_float(constant: sympy.Expr) -> float:
    """The nearest float to a real constant or an infinity, and NaN for any other."""
    if constant.is_Number:
        return float(constant)
    if sign(constant) == 0:
        return 0.0
    sharp = (ball for ball in enclosures(constant) if ball.rel_accuracy_bits() >= _FLOAT_BITS)
    return float(next(sharp, math.nan))
