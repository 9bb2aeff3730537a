"""Formulas as LaTeX."""

import sympy

_SHORT_GREEK = {"lam": r"\lambda", "gam": r"\gamma", "eps": r"\varepsilon"}


def latex(expression: sympy.Basic) -> str:
    """Like `sympy.latex`, which would set a name such as lam or variance as a product of italic letters."""
    words = [s for s in expression.free_symbols if len(s.name) > 1 and sympy.latex(s) == s.name]
    names = {symbol: _SHORT_GREEK.get(symbol.name, rf"\mathrm{{{symbol.name}}}") for symbol in words}
    return str(sympy.latex(expression, symbol_names=names))
