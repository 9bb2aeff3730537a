"""Algebraic formulas as flint polynomials, and their real roots. Radicals are eliminated by resultants."""

import itertools
import math
from fractions import Fraction

import sympy
from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx, fmpq_poly

from pacregistry.arithmetic import balls
from pacregistry.arithmetic.intervals import Interval
from pacregistry.bounds.building import substitute
from pacregistry.evaluation.backends.intervals import Box
from pacregistry.step_budget import spend

# flint cannot be interrupted. Up to these sizes it factors a polynomial in well under a second.
MAX_DEGREE = 48
MAX_TERMS = 1_500
# Degree times bits. Isolating roots takes about 0.03 s at this size, and 2 s at four times that.
_MOST_BITS = 4_000
# A root of order q multiplies degrees by q when it is eliminated.
_HIGHEST_ROOT = 6
# Roots are isolated at each precision in turn, until they are apart.
_ROOT_PRECISIONS = (64, 512, 8192)


class TooHard(Exception):
    """Not algebraic, or past the size at which flint, which cannot be interrupted, still answers at once."""


def is_root(node: sympy.Expr) -> bool:
    return bool(node.is_Pow and node.exp.is_Rational and 1 < node.exp.q <= _HIGHEST_ROOT)


def rational(value: Fraction) -> fmpq:
    return fmpq(int(value.numerator), int(value.denominator))


def require_small(polynomial: fmpq_mpoly) -> fmpq_mpoly:
    if polynomial.total_degree() > MAX_DEGREE or len(polynomial) > MAX_TERMS:
        raise TooHard
    # Every polynomial that is built passes here, and work on it grows with its length.
    spend(len(polynomial) // 8)
    return polynomial


def factors(polynomial: fmpq_mpoly) -> list[fmpq_mpoly]:
    return [factor for factor, _ in require_small(polynomial).factor()[1]]


def resultant(a: fmpq_mpoly, b: fmpq_mpoly, index: int) -> fmpq_mpoly:
    spend(2)
    # An upper bound on the degree of the result, which may be a few times what is kept of it.
    degree = a.degrees()[index] * b.total_degree() + b.degrees()[index] * a.total_degree()
    if degree > 6 * MAX_DEGREE or len(a) * len(b) > 20 * MAX_TERMS:
        raise TooHard
    return require_small(a.resultant(b, index))


def _without_pieces(node: sympy.Expr) -> list[sympy.Expr]:
    """Every formula that an expression can follow, and those that decide between them."""
    if node.is_Relational:
        return _without_pieces(node.lhs - node.rhs)
    if not node.has(sympy.Piecewise):
        return [node]
    choice = next(part for part in sympy.postorder_traversal(node) if part.func is sympy.Piecewise)
    tests = [test for _, condition in choice.args for test in sympy.ordered(condition.atoms(sympy.Rel))]
    branches = [substitute(node, {choice: value}) for value, _ in choice.args]
    return list(dict.fromkeys(part for whole in [*tests, *branches] for part in _without_pieces(whole)))


def _is_whole_line(side: Interval) -> bool:
    return side.low == -math.inf and side.high == math.inf


class Ring:
    """Polynomials in the given symbols and, after them, one generator for each root in the expression."""

    def __init__(self, expression: sympy.Expr, symbols: list[sympy.Symbol]) -> None:
        self.parts = _without_pieces(expression)
        nodes = [node for part in self.parts for node in sympy.postorder_traversal(part)]
        self.symbols = symbols
        self.roots = list(dict.fromkeys((node.base, node.exp.q) for node in nodes if is_root(node)))
        self.context = fmpq_mpoly_ctx.get([f"v{i}" for i in range(len(symbols) + len(self.roots) + 1)], "lex")
        self.generators = dict(zip([*symbols, *self.roots], self.context.gens(), strict=False))

    def fraction(self, node: sympy.Expr) -> tuple[fmpq_mpoly, fmpq_mpoly]:
        """Numerator and denominator."""
        one = self.context.constant(1)
        if node in self.generators:
            return self.generators[node], one
        if node.is_Rational:
            return one * rational(node), one
        if node.is_Pow and (node.exp.is_Integer or is_root(node)):
            whole, part = divmod(node.exp.p, node.exp.q)
            top, bottom = self.fraction(node.base)[:: 1 if whole >= 0 else -1]
            if abs(whole) * max(top.total_degree(), bottom.total_degree(), 1) > MAX_DEGREE or bottom == 0:
                raise TooHard
            root = self.generators[node.base, node.exp.q] ** part if part else one
            return require_small(top ** abs(whole) * root), require_small(bottom ** abs(whole))
        if not (node.is_Add or node.is_Mul):
            raise TooHard
        top, bottom = self.fraction(node.args[0])
        for a, b in map(self.fraction, node.args[1:]):
            top, bottom = top * b + a * bottom if node.is_Add else top * a, bottom * b
            common = top.gcd(bottom)
            top, bottom = require_small(top / common), require_small(bottom / common)
        return top, bottom

    def without_roots(self, polynomial: fmpq_mpoly) -> list[fmpq_mpoly]:
        """Polynomials in the symbols alone, one of which vanishes wherever this one does."""
        pending = factors(polynomial)
        for offset, (base, order) in reversed(list(enumerate(self.roots))):
            index = len(self.symbols) + offset
            if any(p.degrees()[index] for p in pending):
                top, bottom = self.fraction(base)
                definition = self.generators[base, order] ** order * bottom - top
                pending = [resultant(p, definition, index) if p.degrees()[index] else p for p in pending]
                if any(p == 0 for p in pending):
                    raise TooHard
                pending = [factor for p in pending for factor in factors(p)]
        return pending

    def boundaries(self) -> list[fmpq_mpoly]:
        """Polynomials off whose zeros the expression is continuous and keeps its sign."""
        powers = [power for part in self.parts for power in part.atoms(sympy.Pow)]
        inner = [power.base for power in powers if not (power.exp.is_Integer and power.exp > 0)]
        sides = [side for part in dict.fromkeys([*self.parts, *inner]) for side in self.fraction(part)]
        return [polynomial for side in sides for polynomial in self.without_roots(side)]

    def coefficient_sign(self, polynomial: fmpq_mpoly, box: Box) -> int:
        """1 or -1 if all coefficients agree once each variable is mapped onto [0, oo), else 0.

        The polynomial then never has the other sign. It may have zeros, as a^2 + c^2 has for real a and c.
        """
        for index, symbol in enumerate(self.symbols):
            degree, variable, side = polynomial.degrees()[index], self.generators[symbol], box[symbol]
            low, high = side.low, side.high
            if degree <= 0:
                continue
            images = list(self.context.gens())
            if _is_whole_line(side):
                if any(powers[index] % 2 for powers in polynomial.monoms()):
                    return 0
            elif isinstance(low, float):
                images[index] = rational(Fraction(high)) - variable
            elif isinstance(high, float):
                images[index] = rational(low) + variable
            else:
                terms = polynomial.to_dict().items()
                polynomial = self.context.from_dict({(*m[:-1], degree - m[index]): c for m, c in terms})
                images[index], images[-1] = rational(low) + rational(high) * variable, 1 + variable
            polynomial = require_small(polynomial.compose(*images))
        signs = {1 if coefficient > 0 else -1 for coefficient in polynomial.coeffs()}
        return signs.pop() if len(signs) == 1 else 0

    def has_no_zero(self, polynomial: fmpq_mpoly, box: Box) -> bool:
        """Whether its coefficients show that a polynomial in the symbols alone has no zero inside the box.

        Inside the box a mapped variable is positive, and so is each term in such variables. One that runs
        over the whole line may be 0, so some term must be free of all of those.
        """
        whole_line = {index: 0 for index, symbol in enumerate(self.symbols) if _is_whole_line(box[symbol])}
        rest = polynomial.subs(whole_line) if whole_line else polynomial
        return rest != 0 and self.coefficient_sign(polynomial, box) != 0


def real_roots(
    polynomials: list[fmpq_mpoly], index: int, values: dict[int, Fraction]
) -> list[tuple[Fraction, Fraction]]:
    """Disjoint, sorted enclosures of the real roots in one variable, when the others have these values."""
    found: dict[str, fmpq_poly] = {}
    for polynomial in polynomials:
        spend()
        line = polynomial.subs({i: rational(value) for i, value in values.items()}) if values else polynomial
        if any(degree > 0 for other, degree in enumerate(line.degrees()) if other != index):
            raise ValueError(f"{line} is not a polynomial in one variable")
        coefficients = [fmpq(0)] * (max(line.degrees()[index], 0) + 1)
        for powers, coefficient in line.to_dict().items():
            coefficients[powers[index]] = coefficient
        found |= {str(factor): factor for factor, _ in fmpq_poly(coefficients).factor()[1]}
    for bits in _ROOT_PRECISIONS:
        roots = []
        for factor in found.values():
            if factor.degree() == 1:
                root = -factor[0] / factor[1]
                roots.append((Fraction(int(root.p), int(root.q)),) * 2)
                continue
            if factor.degree() * factor.numer().height_bits() > _MOST_BITS:
                raise TooHard
            with balls.precision(bits):
                reals = [z.real for z, _ in factor.complex_roots() if z.imag == 0]
                roots += [(balls.midpoint(z.lower()), balls.midpoint(z.upper())) for z in reals]
        roots.sort()
        if all(a[1] < b[0] for a, b in itertools.pairwise(roots)):
            return roots
    raise TooHard
