"""A union bound over whole numbers: a temperature may follow d, if delta is split over d's whole parts.

Take a premise x + c/lam + w lam with a fixed lam, where c grows with d. For j = 1, 2, ..., let c_j be c at
d = j and at a share s_j of delta, where the shares sum to 1. Use the premise at that share and at
lam = sqrt(c_j/w), which is known before the data. By the union bound all of these hold together. A posterior
with j - 1 <= d < j then has a true risk of at most x + 2 sqrt(w c_j). If c_j grows with j, d + 1 may stand
for j.
"""

from collections.abc import Iterator
from dataclasses import replace

import sympy

from pacregistry.arithmetic.intervals import NON_NEGATIVE, Interval
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.parameter import Parameter
from pacregistry.inequalities.claims import (
    Relation,
)
from pacregistry.inequalities.rewriting import as_affine, exact_subs
from pacregistry.inequalities.steps import Steps
from pacregistry.symbols import d, delta, t, x
from pacregistry.validity.goal import Goal, NamedResult
from pacregistry.validity.rules.domination import Instance, ProvedInstance, applies, given_settings

# Its name is one that no declaration can use. Both families of shares sum to 1 over j = 1, 2, ...
_j = sympy.Symbol("j?")
_SHARES = {"levels_inverse_squares": 6 / (sympy.pi * _j) ** 2, "levels_telescoping": 1 / (_j * (_j + 1))}
_FROM_ONE = Interval.between(1, sympy.oo)


def _terms(premise: Bound) -> tuple[Parameter, sympy.Expr, sympy.Expr] | None:
    """(lam, c, w), if the premise is x + c/lam + w lam, with lam fixed and free over (0, oo)."""
    free = [parameter for parameter in premise.parameters if parameter.kind != "given"]
    if premise.settings or [(p.kind, p.low, p.high) for p in free] != [("fixed", 0, sympy.oo)]:
        return None
    lam, terms = free[0].symbol, sympy.Add.make_args(premise.b - x)
    c = sympy.Add(*(term * lam for term in terms if term.has(d)))
    line = as_affine(sympy.Add(*(term for term in terms if not term.has(d))), lam)
    if not line or line[1] != 0 or c.has(lam, x) or line[0].has(x, delta):
        return None
    return free[0], c, line[0]


def instances(goal: Goal, premise: Bound) -> Iterator[ProvedInstance]:
    """Bounds that follow from the premise and that the goal's formula may be above, each with its proof."""
    has_log_d = any(part.has(d) for part in goal.b.atoms(sympy.log))
    same_D = premise.D == goal.D and premise.D.free_symbols == {t}
    if not (has_log_d and same_D and goal.region.box[d].low >= 0 and applies(goal, premise)):
        return
    if not (terms := _terms(premise)):
        return
    lam, levels = terms[0], goal.prover.within({_j: _FROM_ONE})
    for setting, conditions in given_settings(goal, premise):
        c, w = (exact_subs(term, {p.symbol: value for p, value in setting.items()}) for term in terms[1:])
        for name, share in _SHARES.items():
            c_j = exact_subs(c, {d: _j, delta: share * delta})
            if (
                all(levels.is_real(term) and levels.holds(term, strict=True) for term in (c_j, w))
                and levels.increases_with(exact_subs(c, {delta: share * delta}), d, NON_NEGATIVE)
                and levels.increases_with(levels.region.normal_form(c_j), _j, _FROM_ONE)
            ):
                target = goal.region.normal_form(x + 2 * sympy.sqrt(w * exact_subs(c_j, {_j: d + 1})))
                instance = Instance(
                    premise, setting, sympy.S.One, target, conditions, union=NamedResult(name)
                )
                yield instance, _steps(goal, instance, lam, sympy.sqrt(c_j / w), share)


def _steps(
    goal: Goal, instance: Instance, lam: Parameter, temperature: sympy.Expr, share: sympy.Expr
) -> Steps:
    region, j = goal.region, goal.region.fresh_symbol("j")

    def at_level(level: sympy.Expr) -> Instance:
        setting = {**instance.setting, lam: exact_subs(temperature, {_j: level})}
        return replace(instance, setting=setting, share=exact_subs(share, {_j: level}))

    words, names = at_level(j).description
    total = Relation(sympy.Sum(at_level(j).share, (j, 1, sympy.oo)), "=", 1)
    text = f"For each {{}} = 1, 2, ..., apply {words}, and with {{}} in place of {{}}."
    applied = region.step(total, text, j, *names, at_level(j).share * delta, delta)
    text = (
        "Those shares sum to {}, and each posterior has a {} from {} to {}. By the union bound, with "
        "probability at least {} every posterior's true risk is at most {}."
    )
    claim = at_level(sympy.floor(d) + 1).claim(goal)
    return (
        instance.conditions.steps
        + applied
        + region.step(claim, text, delta, j, d, d + 1, 1 - delta, instance.target)
    )
