"""What the form of a formula implies about its local minima, which decides how it is minimised.

A formula that is unimodal, or that a logarithmic grid resolves, needs only a grid and Brent's method. Any
other needs branch and bound. Throughout, d stands for the excess divergence d - D(1).
"""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import sympy

from pacregistry.arguments.limits import Limits
from pacregistry.arithmetic import wide
from pacregistry.arithmetic.batches import Setting
from pacregistry.atoms import atom_of
from pacregistry.bounds.parameter import Parameter
from pacregistry.evaluation.backends.arrays import ARRAYS
from pacregistry.evaluation.compiler import compile_expression
from pacregistry.evaluation.composition import curved_operands, monotone_operands
from pacregistry.evaluation.derivatives import is_smooth
from pacregistry.evaluation.forms import affine_slopes
from pacregistry.evaluation.parameters.ranges import map_to_range
from pacregistry.symbols import d, delta, n, x

# A power of x or d up to a square changes by a small factor from one grid point to the next.
_STEEPEST_POWER = 2
# By Descartes' rule of signs, a sum of this many powers, or exponentials, has at most two zeros.
_MOST_TERMS = 3
# Expanding a larger formula could take sympy seconds, and it would have too many terms anyway.
_MOST_OPERATIONS = 40
# Sample sizes at which signs are read: small, usual and huge.
_SIZES = np.array([1e2, 1e4, 1e9])
# A parameter at this z is near an end of its range, yet far enough that rounding changes no sign.
_NEAR_END = 20.0


class _SymbolicSigns:
    """Signs that follow from n and delta being positive."""

    def holds(self, node: sympy.Expr, strict: bool = False) -> bool:
        node = node.xreplace({symbol: sympy.Symbol(symbol.name, positive=True) for symbol in (n, delta)})
        return bool(node.is_positive if strict else node.is_nonnegative)

    def sign(self, node: sympy.Expr, strict: bool = False) -> int:
        return 1 if self.holds(node, strict) else -1 if self.holds(-node, strict) else 0


_SYMBOLIC = _SymbolicSigns()


@dataclass(frozen=True)
class _SampledSigns(_SymbolicSigns):
    """Signs as they are at these points."""

    setting: Setting

    def holds(self, node: sympy.Expr, strict: bool = False) -> bool:
        values = wide.narrow(compile_expression(node)(ARRAYS, self.setting))
        return bool(np.all(values > 0 if strict else values >= 0))


def _samples(parameters: Sequence[Parameter], limits: Limits) -> Setting:
    """Three points across the domain, at which to read signs."""
    setting: Setting = {
        "x": np.array([0.0, 0.1, 1.0]),
        "d": _SIZES - _SIZES[0],
        "n": limits.nearest_n(_SIZES),
        "delta": limits.nearest_delta(1 / _SIZES),
    }
    return setting | {p.name: map_to_range(p, np.array([-5.0, 0.0, 5.0]), setting["n"]) for p in parameters}


@np.errstate(all="ignore")
def are_positive(formulas: Sequence[sympy.Expr], parameters: Sequence[Parameter], limits: Limits) -> bool:
    """Whether the formulas are positive at the points across the domain where signs are read."""
    return all(
        _SampledSigns(_samples(parameters, limits)).holds(formula, strict=True) for formula in formulas
    )


@np.errstate(all="ignore")
def is_low_order(b: sympy.Expr, parameters: Sequence[Parameter], limits: Limits) -> bool:
    """Whether b is built from x and d by sums, products, low powers and smooth concave functions alone.

    Every constant must be positive. No sum then changes sign, so nothing switches on at some value of x or d:
    b has no step and no kink, and bends only over a factor of several in either.
    """
    facts = _SampledSigns(_samples(parameters, limits))

    def low_order(node: sympy.Expr) -> bool:
        if node in (x, d):
            return True
        if not node.has(x, d):
            return facts.holds(node)
        if node.is_Add or node.is_Mul:
            constant, rest = node.as_independent(x, d, as_Add=node.is_Add)
            if node.is_Add and constant == 1 and (-rest).func is sympy.exp:
                # 1 - exp(-u) is concave and increasing, though exp is not.
                return low_order(-(-rest).args[0])
            return facts.holds(constant) and all(map(low_order, node.func.make_args(rest)))
        if node.is_Pow:
            low = not node.exp.has(x, d) and facts.holds(node.exp) and facts.holds(_STEEPEST_POWER - node.exp)
            return low and low_order(node.base)
        atom = atom_of(node)
        if atom is None or atom.regularity != "smooth":
            return False
        operands = curved_operands(node, (x, d), -1, facts)
        return operands is not None and all(low_order(operand) for operand, _ in operands)

    return low_order(b)


@np.errstate(all="ignore")
def is_concave(b: sympy.Expr, setting: Setting, largest_risk: float) -> bool:
    """Whether b is concave in x and d jointly, at each point of the setting.

    Operands are affine or concave, so what holds of them at the corners of the domain holds inside it.
    The corners take the last axis but one, which the setting must leave free.
    """
    corners = {
        "x": np.array([[0.0], [largest_risk]] * 2),
        "d": np.repeat([[0.0], [sys.float_info.max]], 2, 0),
    }
    facts = _SampledSigns(setting | corners)

    def has_curvature(node: sympy.Expr, sign: int) -> bool:
        if affine_slopes(node) is not None:
            return True
        operands = curved_operands(node, (x, d), sign, facts) if sign else None
        if operands and atom_of(node):
            # The corners speak for a function's argument only if that is affine, or concave inside a concave
            # one.
            operands = [(operand, needed if needed == sign == -1 else 0) for operand, needed in operands]
        return operands is not None and all(has_curvature(*operand) for operand in operands)

    return has_curvature(b, -1)


@lru_cache(maxsize=512)
def inner_objective(formula: sympy.Expr, *symbols: sympy.Symbol) -> sympy.Expr:
    """The innermost part that holds all of these symbols, signed so that its minimiser is the formula's.

    What is peeled off is monotone, and may be flat, as a cap is. A search for the inner minimum is cheaper,
    and cannot get lost on that plateau.
    """
    sign, node = 1, formula
    while True:
        operands = monotone_operands(node, symbols, _SYMBOLIC) or []
        if node.is_Add and 0 < len(operands) < len(node.args):
            operands = [(sympy.Add(*(term for term, _ in operands)), 1)]
        elif node.is_Pow and node.exp.is_Rational and not node.exp.is_Integer:
            # The formula is real, so the base of a root is not negative.
            operands = [(node.base, _SYMBOLIC.sign(node.exp))]
        if len(operands) != 1 or operands[0][1] == 0:
            return node if sign > 0 else sympy.Mul(-1, node, evaluate=False)
        [(node, direction)] = operands
        sign *= direction


@np.errstate(all="ignore")
def is_unimodal(
    formula: sympy.Expr, parameter: Parameter, parameters: Sequence[Parameter], limits: Limits
) -> bool:
    """Whether the formula has a single local minimum in `parameter`, one of the bound's `parameters`."""
    facts = _SampledSigns(_samples(parameters, limits))
    if _SYMBOLIC.holds(parameter.low) and _is_posynomial(formula, parameter.symbol, facts):
        return True
    return _takes_values_twice(formula, parameter)


def _is_posynomial(node: sympy.Expr, symbol: sympy.Symbol, facts: _SampledSigns) -> bool:
    """Whether it is built from powers of the symbol as geometric programming allows.

    Its log is then convex in the log of the symbol.
    """
    if not node.has(symbol):
        return facts.holds(node)
    if node.is_Add or node.is_Mul:
        constant, rest = node.as_independent(symbol, as_Add=node.is_Add)
        return all(_is_posynomial(part, symbol, facts) for part in (constant, *node.func.make_args(rest)))
    base, exponent = node.as_base_exp()
    if node.func is sympy.exp:
        return _is_posynomial(exponent, symbol, facts)
    if exponent.has(symbol):
        return False
    return base == symbol or (base != node and facts.holds(exponent) and _is_posynomial(base, symbol, facts))


def _takes_values_twice(formula: sympy.Expr, parameter: Parameter) -> bool:
    """Whether the formula takes each value at most twice, which leaves room for one local extremum.

    That is so of a ratio of two sums with three distinct powers, or exponentials, of the parameter in all.
    """
    symbol = sympy.Dummy(real=True)
    masked = _masked(formula, parameter.symbol).xreplace({parameter.symbol: symbol})
    if sympy.count_ops(masked) > _MOST_OPERATIONS or not is_smooth(masked, symbol):
        return False
    if any(node.base.is_Add and abs(node.exp) not in (1, 2) for node in masked.atoms(sympy.Pow)):
        return False
    above, below = (
        {sympy.powsimp(term.as_independent(symbol, as_Add=False)[1]) for term in sympy.Add.make_args(side)}
        for side in map(sympy.expand, sympy.together(masked).as_numer_denom())
    )
    shapes = above | below
    # A denominator that can come close to 0 inside the range makes a minimum too narrow for a grid.
    if len(shapes) > _MOST_TERMS or len(below) == _MOST_TERMS:
        return False
    parts = [shape.as_base_exp() for shape in shapes - {1}]
    if all(base == sympy.E and not sympy.expand(exponent / symbol).has(symbol) for base, exponent in parts):
        return True
    powers = all(base == symbol and not exponent.has(symbol) for base, exponent in parts)
    # The rule of signs counts positive zeros, and a quadratic has no more than two of any sign.
    quadratic = below == {1} and all(exponent in (1, 2) for _, exponent in parts)
    return powers and (parameter.limits[0] >= 0 or quadratic)


@lru_cache(maxsize=512)
@np.errstate(all="ignore")
def is_resolved_by_grid(
    formula: sympy.Expr, symbol: sympy.Symbol, parameters: tuple[Parameter, ...], limits: Limits
) -> bool:
    """Whether no value of the symbol stands out: there is no kink, steep power, or sum that passes 0.

    The formula then changes only over a factor of several in the symbol, which a logarithmic grid resolves.
    The symbol is d, or one of the parameters.
    """
    # Each column is one sample point, and the rows move the symbol from one end of its range to the other.
    across = np.array([[-_NEAR_END], [0.0], [_NEAR_END]])
    setting = _samples(parameters, limits) | {"t": np.array([0.5, 3.0, 1e3])}
    ranges = {parameter.symbol: map_to_range(parameter, across, setting["n"]) for parameter in parameters}
    setting[symbol.name] = ranges.get(symbol, np.exp(across))

    def keeps_sign(*nodes: sympy.Expr) -> bool:
        values = (
            np.broadcast_to(wide.narrow(compile_expression(node)(ARRAYS, setting)), (3, 3)) for node in nodes
        )
        column = np.concatenate(list(values))
        return not np.any((column > 0).any(axis=0) & (column < 0).any(axis=0))

    def is_resolved(node: sympy.Basic) -> bool:
        if not node.has(symbol) or _is_broad_parabola(node, symbol):
            return True
        if node.is_Add:
            # A sum that holds the symbol once is monotone in it, so its ends tell whether it passes 0.
            is_mild = keeps_sign(*node.args) or (node.count(symbol) == 1 and keeps_sign(node))
        elif node.is_Pow:
            is_mild = not (node.base.is_number or (node.exp.is_number and abs(node.exp) > _STEEPEST_POWER))
        else:
            is_mild = keeps_sign(node) if node.func is sympy.log else node.func is not sympy.exp
        return is_mild and all(map(is_resolved, node.args))

    return is_smooth(formula, symbol) and is_resolved(formula)


def _is_broad_parabola(node: sympy.Basic, symbol: sympy.Symbol) -> bool:
    """Whether it is a multiple of (symbol - c)^2 + h^2 whose width h is at least half of c."""
    if not (node.is_Add and node.free_symbols == {symbol} and node.is_polynomial(symbol)):
        return False
    if any(power.exp > _STEEPEST_POWER for power in node.atoms(sympy.Pow)) or sympy.degree(node, symbol) != 2:
        return False
    square, linear, constant = sympy.Poly(node, symbol).all_coeffs()
    vertex = linear / (2 * square)
    return bool(constant / square - vertex**2 >= (vertex / 2) ** 2)


def _masked(node: sympy.Expr, symbol: sympy.Symbol) -> sympy.Expr:
    """The formula with a plain symbol for each part that is free of `symbol`, so that it expands quickly."""
    if not node.has(symbol):
        return node if node.is_Atom else sympy.Symbol(f"{{{node}}}")
    if not (node.is_Add or node.is_Mul or node.is_Pow or node.func is sympy.exp):
        return node
    return node.func(*(_masked(argument, symbol) for argument in node.args))


@lru_cache(maxsize=512)
def is_convex_in_inverse_order(formula: sympy.Expr, order: sympy.Symbol) -> bool:
    """For D = t**order, whether the log of the formula is convex in u = 1/order, so that it is unimodal.

    The log of the norm d**u is convex by Hölder's inequality. So is e log(c Gamma(1/e + k)), the
    perspective of a convex function, for an e that is affine in u and positive.
    """
    u = sympy.Dummy()

    def in_u(node: sympy.Expr) -> sympy.Expr | None:
        return sympy.cancel(node.xreplace({order: 1 / u})) if node.free_symbols <= {order} else None

    def convex(factor: sympy.Expr) -> bool:
        base, exponent = factor.as_base_exp()
        if not factor.has(order, d):
            return True
        power = in_u(exponent)
        if power is None or not power.is_polynomial(u) or sympy.degree(power, u) > 1:
            return False
        if base.has(d):
            return bool(base == d + 1 and power.subs(u, 0) == 0 and power.subs(u, 1) > 0)
        varying = base.as_independent(order, as_Add=False)[1]
        if varying.func is not sympy.gamma or (argument := in_u(varying.args[0])) is None:
            return bool(varying == 1)
        positive = all(power.subs(u, end) >= 0 for end in (0, 1))
        return positive and not sympy.cancel(argument - 1 / power).has(u)

    return all(map(convex, sympy.Mul.make_args(formula)))
