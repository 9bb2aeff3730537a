"""Guessing the value of a premise's parameter, by matching slopes. Each guess is then proved to work."""

import sympy

from pacregistry.arithmetic.sizes import is_oversized_exp
from pacregistry.atoms.klinv import klinv
from pacregistry.bounds.building import safe_rewrite
from pacregistry.inequalities.rewriting import as_affine, exact_subs, subexpressions, with_arguments
from pacregistry.inequalities.tactics import complexity_term
from pacregistry.inequalities.tactics.comparison import branch_values
from pacregistry.step_budget import spend
from pacregistry.symbols import d, delta, n, x
from pacregistry.validity.goal import Goal
from pacregistry.validity.rules import catoni
from pacregistry.validity.rules.pointwise import data_branches

# Each Min or Max multiplies the number of branches.
MOST_BRANCHES = 16
# It stands for b, under a name that no declaration can use.
_BOUND = sympy.Symbol(".b")


def smooth_branches(b: sympy.Expr) -> list[sympy.Expr]:
    """Formulas without a Min, Max or Piecewise of the data, one of which b equals at each point."""
    found: list[sympy.Expr] = []
    pending = [b]
    while pending and len(found) < MOST_BRANCHES:
        node = pending.pop(0)
        if inner := data_branches(node):
            pending[:0] = [exact_subs(node, {inner[0]: option}) for option in branch_values(inner[0])]
        else:
            found.append(node)
    return found


def _coefficients(node: sympy.Expr, symbol: sympy.Symbol) -> list[sympy.Expr]:
    """The coefficients of the node's numerator as a polynomial in the symbol, highest first, or none."""
    masks: dict[sympy.Expr, sympy.Symbol] = {}

    def masked(part: sympy.Expr) -> sympy.Expr:
        """Whatever is free of the symbol comes back as it was written."""
        if part.has(symbol):
            return with_arguments(part, [masked(argument) for argument in part.args])
        return part if part.is_Atom else masks.setdefault(part, sympy.Symbol(f".{len(masks)}"))

    plain = masked(node)
    steep = any(power.exp.is_Rational and abs(power.exp) > 3 for power in subexpressions(plain, sympy.Pow))
    if steep or not plain.has(symbol) or not plain.is_rational_function(symbol):
        return []
    spend(20 * sympy.count_ops(plain))
    polynomial = sympy.cancel(plain).as_numer_denom()[0].as_poly(symbol)
    back = {mask: part for part, mask in masks.items()}
    return (
        [exact_subs(sympy.factor_terms(coefficient), back) for coefficient in polynomial.all_coeffs()]
        if polynomial
        else []
    )


def _matching(b: sympy.Expr, target: sympy.Expr, symbol: sympy.Symbol) -> list[sympy.Expr]:
    """Values at which the target has b's slope in d, in log delta or in x, or the same ratio of slopes."""
    pairs = []
    for part in [
        *(part for part in subexpressions(target, sympy.log) if part.has(d)),
        d,
        sympy.log(delta),
        x,
    ]:
        ours, theirs = catoni.slope_in(b, part), as_affine(target, part)
        if ours != 0 and theirs and theirs[0] != 0:
            pairs.append((ours, theirs[0]))
    if len(pairs) > 1:
        pairs.append((pairs[0][0] / pairs[-1][0], pairs[0][1] / pairs[-1][1]))
    lines = (_coefficients(theirs - ours, symbol) for ours, theirs in pairs)
    return [sympy.factor_terms(-line[1] / line[0]) for line in lines if len(line) == 2]


def _rates(b: sympy.Expr) -> list[sympy.Expr]:
    """The slopes in d of b, of the squares of its roots, and of the complexity terms in its kl inverses."""
    roots = [
        term**2
        for term in sympy.Add.make_args(b)
        if any(u.exp == sympy.S.Half for u in term.atoms(sympy.Pow))
    ]
    inner = [call.args[1] for call in subexpressions(b, klinv)]
    return [rate for u in (*inner, *roots, b) if (rate := catoni.slope_in(u, d)) != 0]


def _in_complexity_term(
    goal: Goal, b: sympy.Expr, target: sympy.Expr, symbol: sympy.Symbol
) -> list[sympy.Expr]:
    """Values for a parameter inside a root or a kl inverse, at which the complexity terms match."""
    rates = _rates(target)[:1]
    if target.func is klinv:
        # The squares of the roots in Pinsker's inequality and in its refined form.
        rates += [factor * rate for rate in rates for factor in (sympy.S.Half, 2 * x)]
    gaps = [theirs - ours for ours in _rates(b) for theirs in rates]
    odds = [part.args[0] for part in subexpressions(target, sympy.log) if part.has(symbol)]
    for _, terms in complexity_term.decompositions(b, _BOUND) if odds else ():
        offsets = (safe_rewrite(sympy.expand_mul, n * term - d) for term in terms)
        gaps += [theirs - sympy.exp(u) for u in offsets if not is_oversized_exp(u) for theirs in odds]
    lines = (_coefficients(gap, symbol) for gap in gaps)
    found = [sympy.factor_terms(-line[1] / line[0]) for line in lines if len(line) == 2]
    if any(part.has(symbol) for part in subexpressions(target, sympy.exp)):
        # A shift exp(-symbol) can cancel the confidence.
        found += [part for part in subexpressions(goal.written, sympy.log) if part.has(delta)]
        found.append(-sympy.log(delta))
    return found


def _vertices(b: sympy.Expr, target: sympy.Expr, symbol: sympy.Symbol) -> list[sympy.Expr]:
    """Where b - target has a quadratic numerator, its vertex is the likeliest place for it to be >= 0."""
    gap = _coefficients(_BOUND - target, symbol)
    return [exact_subs(-gap[1] / (2 * gap[0]), {_BOUND: b})] if len(gap) == 3 else []


def guesses(goal: Goal, target: sympy.Expr, symbol: sympy.Symbol, uniform: bool) -> list[sympy.Expr]:
    """Values of `symbol` at which the target may lie under the goal's formula."""
    found, form = [], catoni.arguments(target)
    # A logarithm is taken apart here without regard to signs, to see the factor of log(delta).
    opened = sympy.expand_log(target, force=True)
    for b in smooth_branches(goal.b):
        if form and form[0] == symbol:
            found += catoni.temperatures(b, sympy.expand_log(form[1], force=True))
        else:
            found += _matching(b, opened, symbol)
            found += [] if as_affine(opened, d) else _in_complexity_term(goal, b, target, symbol)
        # A branch without d, which holds only for a limited d, leaves a vertex that is known before the data.
        if uniform or not b.has(d):
            found += _vertices(b, target, symbol)
    return [*found, *goal.fixed] or [sympy.S.One]
