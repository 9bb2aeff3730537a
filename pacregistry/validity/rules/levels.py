"""Levels: a temperature may follow the divergence, if delta is split over the divergence's whole parts.

Take a premise x + c/lam + w lam with a fixed lam, where c grows with d. For j = 1, 2, ..., let c_j be c at
d = j and at a share s_j of delta, where the shares sum to 1. Use the premise at that share and at
lam = sqrt(c_j/w), which is known before the data. By the union bound all of these hold together. A posterior
with j - 1 <= d < j then has a true risk of at most x + 2 sqrt(w c_j). If c_j grows with j, d + 1 may stand
for j.
"""

from collections.abc import Iterator

import sympy

from pacregistry.arithmetic.intervals import NON_NEGATIVE, Interval
from pacregistry.bounds.bound import Bound
from pacregistry.inequalities.nonnegative import is_real, positive
from pacregistry.inequalities.rewriting import linear, put
from pacregistry.inequalities.steps import EVIDENT, Steps, equal, say
from pacregistry.symbols import d, delta, t, x
from pacregistry.validity.claim import Claim
from pacregistry.validity.rules.domination import Instance, applies, given_settings

_j = sympy.Symbol("j?")
_SHARES = (6 / (sympy.pi * _j) ** 2, 1 / (_j * (_j + 1)))
_FROM_ONE = Interval.between(1, sympy.oo)


def _terms(premise: Bound) -> tuple[sympy.Expr, sympy.Expr] | None:
    """(c, w), if the premise is x + c/lam + w lam, with lam fixed and free over (0, oo)."""
    free = [parameter for parameter in premise.parameters if parameter.kind != "given"]
    if premise.settings or [(p.kind, p.low, p.high) for p in free] != [("fixed", 0, sympy.oo)]:
        return None
    lam, terms = free[0].symbol, sympy.Add.make_args(premise.b - x)
    c = sympy.Add(*(term * lam for term in terms if term.has(d)))
    line = linear(sympy.Add(*(term for term in terms if not term.has(d))), lam)
    if not line or line[1] != 0 or c.has(lam, x) or line[0].has(x, delta):
        return None
    return c, line[0]


def instances(claim: Claim, premise: Bound) -> Iterator[tuple[Instance, Steps]]:
    """Bounds that follow from the premise and that the claim's formula may be above, each with its proof."""
    region = claim.region
    pays = any(part.has(d) for part in claim.b.atoms(sympy.log))
    same = premise.D == claim.D and premise.D.free_symbols == {t}
    if not (
        pays and same and region.box[d].low >= 0 and applies(claim, premise) and (terms := _terms(premise))
    ):
        return
    levels = region.within({_j: _FROM_ONE})
    for setting, conditions in given_settings(claim, premise):
        c, w = (put(term, {p.symbol: value for p, value in setting.items()}) for term in terms)
        for share in _SHARES:
            c_j = put(c, {d: _j, delta: share * delta})
            if not (
                all(is_real(levels, term) and positive(levels, term) for term in (c_j, w))
                and levels.grows(put(c, {delta: share * delta}), d, NON_NEGATIVE)
                and levels.grows(levels.tidy(c_j), _j, _FROM_ONE)
            ):
                continue
            target, name = x + 2 * sympy.sqrt(w * put(c_j, {_j: d + 1})), region.fresh("j")
            instance = Instance(premise, setting, sympy.S.One, region.tidy(target), conditions, EVIDENT)
            words, names = instance.named
            used = say(
                f"For each {{}} = 1, 2, ..., use {words}, with {{}} in place of {{}} and the temperature "
                "that is best for {}.",
                *(name, *names, put(share, {_j: name}) * delta, delta, equal(d, name)),
            )
            served = "Those shares sum to {}, and each posterior has a {} from {} to {}."
            yield instance, used + say(served, delta, name, d, d + 1)
