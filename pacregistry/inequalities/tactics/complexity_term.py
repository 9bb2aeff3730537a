"""Writing a formula as f(x, K), where the complexity term K is such as (d + log(2 sqrt(n)/delta))/n.

K is found as a sum that holds both d and delta, scaled so that its slope in d or in log(1/delta) is 1/n.
"""

from collections.abc import Iterator

import sympy

from pacregistry.bounds.building import safe_rewrite
from pacregistry.inequalities.rewriting import as_affine, exact_subs, subexpressions
from pacregistry.symbols import d, delta, n, x


def _holds_both(node: sympy.Expr) -> bool:
    return bool(node.has(d) and node.has(delta))


def _sums(node: sympy.Expr) -> dict[sympy.Expr, sympy.Expr]:
    """Sums that hold d and delta, inner ones first, each with its terms that hold no x and no such sum."""
    found = {}
    for total in dict.fromkeys(part for part in sympy.postorder_traversal(node) if part.is_Add):
        plain = (
            u for u in total.args if not u.has(x) and not any(map(_holds_both, subexpressions(u, sympy.Add)))
        )
        if _holds_both(term_sum := sympy.Add(*plain)):
            found[total] = term_sum
    return found


def _scales(term_sum: sympy.Expr) -> list[sympy.Expr]:
    """The factors of d and of log(1/delta) in a sum."""
    scales = [term.as_independent(d, as_Add=False)[0] for term in term_sum.args if term.has(d)][:1]
    if (line := as_affine(term_sum, sympy.log(delta))) and line[0] != 0 and not line[0].has(d):
        scales.append(-line[0])
    return scales


def _sizes(node: sympy.Expr) -> list[sympy.Expr]:
    """n, and any such denominator as n - 1 that stands in for it."""
    lines = [as_affine(power.base, n) for power in subexpressions(node, sympy.Pow) if power.exp.is_negative]
    shifts = [line[1] / line[0] for line in lines if line and line[0].is_positive and line[1].is_Rational]
    return list(dict.fromkeys([*(n + shift for shift in shifts), n]))


def decompositions(node: sympy.Expr, K: sympy.Symbol) -> Iterator[tuple[sympy.Expr, list[sympy.Expr]]]:
    """Formulas f without d, each with the terms that K replaced in it.

    If there is a single such term, the node is f at that value of K.
    """
    sums = _sums(node)
    if not sums:
        return
    seen = set()
    for size in _sizes(node):
        for choice in (0, -1):
            units = {total: _scales(term_sum)[choice] * size for total, term_sum in sums.items()}
            values: dict[sympy.Expr, sympy.Expr] = {}
            for total, unit in units.items():
                values[total] = exact_subs(total - sums[total], values) + unit * K
            f = exact_subs(node, values)
            if f not in seen and not f.has(d):
                seen.add(f)
                terms = (
                    safe_rewrite(sympy.expand_mul, sums[total] * size / unit) / size
                    for total, unit in units.items()
                )
                yield f, list(dict.fromkeys(terms))
