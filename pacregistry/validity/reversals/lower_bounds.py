"""Lower limits on a formula over a range of its parameters, up to the ends of that range.

Interval arithmetic forgets that two occurrences of a symbol are equal. No splitting repairs that at an
infinite end or a pole, as in alpha/(alpha - 1) or Gamma(s + 1)^(1/s). So the formula is also enclosed in
other forms, which equal it.
"""

import sympy

from pacregistry.arithmetic.intervals import End, Interval
from pacregistry.evaluation.backends.intervals import Box, enclosure
from pacregistry.inequalities.region import Region
from pacregistry.inequalities.rewriting import exact_subs, subexpressions, with_arguments

_RATIO = sympy.Symbol("stirling?")
_FROM_ONE = Interval.between(1, sympy.oo)


def _in_partial_fractions(node: sympy.Expr) -> sympy.Expr:
    if (
        len(node.free_symbols) == 1
        and isinstance(node, sympy.Add | sympy.Mul)
        and node.is_rational_function()
    ):
        [symbol] = node.free_symbols
        if node.count(symbol) > 1 and not any(
            abs(power.exp) > 1 for power in subexpressions(node, sympy.Pow)
        ):
            return sympy.apart(node, symbol)
    return with_arguments(node, [_in_partial_fractions(part) for part in node.args])


class LowerEnclosure:
    """Limits on `formula` in parts of `box`."""

    def __init__(self, formula: sympy.Expr, box: Box) -> None:
        self.box = {**box, _RATIO: _FROM_ONE}
        region, forms = Region(self.box), [formula]
        for call in subexpressions(formula, sympy.gamma)[:1]:
            s = _in_partial_fractions(call.args[0] - 1)
            if region.range(s).positive:
                # For s > 0, Gamma(s + 1) is (s/e)^s times a number that is at least 1.
                forms.append(region.normal_form(exact_subs(formula, {call: _RATIO * s**s * sympy.exp(-s)})))
        self.forms = [_in_partial_fractions(form) for form in forms]

    def on(self, cell: Box) -> End:
        """A number that no real value of the formula is below, where some symbols are narrowed to `cell`."""
        return max(enclosure(form, {**self.box, **cell}).low for form in self.forms)
