"""Proving that an expression is a finite real number on a whole box."""

from collections.abc import Iterator
from typing import Any, Protocol

import sympy

from pacregistry.declaration.exact import exact
from pacregistry.declaration.functions import TrustedCall, klinv


class SignProver(Protocol):
    def holds(self, node: Any, strict: bool = False) -> bool: ...


def _demands(node: Any, signs: SignProver, smooth_in: Any) -> Iterator[bool]:
    """What this node needs of its arguments."""
    if node.is_Pow:
        base, exponent = node.args
        if exponent.is_Integer:
            yield bool(exponent > 0) or signs.holds(base, True) or signs.holds(-base, True)
        else:
            may_vanish = smooth_in is None or not node.has(smooth_in)
            yield signs.holds(base, True) or (
                may_vanish and signs.holds(exponent, True) and signs.holds(base)
            )
    elif node.func in (sympy.log, sympy.gamma, sympy.loggamma):
        yield signs.holds(node.args[0], True)
    elif node.func is klinv:
        yield from map(signs.holds, (node.args[0], 1 - node.args[0], node.args[1]))
    elif node.func is TrustedCall:
        low, high = map(exact, node.function.domain)
        yield not low.is_finite or signs.holds(node.args[1] - low)
        yield not high.is_finite or signs.holds(high - node.args[1])
    else:
        yield node not in (sympy.nan, sympy.zoo, sympy.oo, -sympy.oo, sympy.I)


def why_not_real(expression: Any, signs: SignProver, smooth_in: Any = None) -> Any:
    """The innermost part that was not shown to be real, or None if all are.

    Apart from Piecewise, real means continuous too. With `smooth_in`, no root that holds that variable
    may vanish, so that an expression without kinks has derivatives of every order.
    """
    for node in dict.fromkeys(sympy.postorder_traversal(expression)):
        if not all(_demands(node, signs, smooth_in)):
            return node
    return None
