"""A union bound over whole numbers: a temperature may follow d, if delta is split over d's whole parts.

Take a premise x + c/u + e + w u, where u in (0, oo) stands for its fixed parameter, and c and e grow with d.
For j = 1, 2, ..., let c_j and e_j be c and e at d = j and at a share s_j of delta, where the shares sum to 1.
Use the premise at that share and at u = sqrt(c_j/w), which is known before the data. By the union bound all
of these hold together. A posterior with j - 1 <= d < j then has a true risk of at most x + e_j + 2 sqrt(w
c_j). If c_j and e_j grow with j, d + 1 may stand for j.
"""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

import sympy

from pacregistry.arithmetic.intervals import NON_NEGATIVE, Interval
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.building import safe_rewrite
from pacregistry.bounds.parameter import Parameter
from pacregistry.inequalities.claims import (
    Relation,
)
from pacregistry.inequalities.rewriting import exact_subs
from pacregistry.inequalities.steps import Steps
from pacregistry.symbols import d, delta, t, x
from pacregistry.validity.goal import Goal, NamedResult
from pacregistry.validity.rules.domination import Instance, ProvedInstance, applies, given_settings
from pacregistry.validity.rules.unions.shares import SUMMABLE

# Their names are ones that no declaration can use.
_j, _u = sympy.symbols("j? u?")
_FROM_ONE = Interval.between(1, sympy.oo)


def _value_of(parameter: Parameter, u: sympy.Expr) -> sympy.Expr:
    """The parameter's value for a u in (0, oo). Its range is (0, high)."""
    return u if parameter.high.is_infinite else parameter.high * u / (1 + u)


@lru_cache(maxsize=256)
def _terms(premise: Bound) -> tuple[Parameter, sympy.Expr, sympy.Expr, sympy.Expr] | None:
    """The parameter, c, e and w, if the premise has the form of the module docstring."""
    free = [parameter for parameter in premise.parameters if parameter.kind != "given"]
    if premise.settings or [(p.kind, p.low, p.integer, p.depends_on_n) for p in free] != [
        ("fixed", 0, False, False)
    ]:
        return None
    product = _u * exact_subs(premise.b - x, {free[0].symbol: _value_of(free[0], _u)})
    if product.has(x) or not product.is_rational_function(_u):
        return None
    polynomial = safe_rewrite(sympy.cancel, product).as_poly(_u)
    if polynomial is None or polynomial.degree() != 2:
        return None
    w, e, c = (safe_rewrite(sympy.factor, coefficient) for coefficient in polynomial.all_coeffs())
    return None if w.has(d, delta) else (free[0], c, e, w)


def instances(goal: Goal, premise: Bound) -> Iterator[ProvedInstance]:
    """Bounds that follow from the premise and that the goal's formula may be above, each with its proof."""
    same_D = premise.D == goal.D and premise.D.free_symbols == {t}
    if not (same_D and goal.region.box[d].low >= 0 and applies(goal, premise) and (terms := _terms(premise))):
        return
    lam, levels = terms[0], goal.prover.within({_j: _FROM_ONE})
    for (setting, grounds), (name, shares) in itertools.product(
        given_settings(goal, premise), SUMMABLE.items()
    ):
        share, values = shares(_j), {p.symbol: value for p, value in setting.items()}
        c, e, w = (exact_subs(term, {**values, delta: share * delta}) for term in terms[1:])
        c_j, e_j = (exact_subs(term, {d: _j}) for term in (c, e))
        target = exact_subs(x + e_j + 2 * sympy.sqrt(w * c_j), {_j: d + 1})
        if (
            goal.region.plausible(goal.b, target, goal.cap)
            and all(levels.is_real(term) and levels.holds(term, strict=True) for term in (c_j, w))
            and all(levels.increases_with(term, d, NON_NEGATIVE) for term in (c, e))
            and all(levels.increases_with(levels.region.normal_form(u), _j, _FROM_ONE) for u in (c_j, e_j))
        ):
            # The Coq library has this rule for the sub-Gaussian bound.
            is_in_library = [p.means for p in setting] == ["sub-gaussian"] and name != "halving"
            union = NamedResult(f"levels_{name}" if is_in_library else "union_bound_over_these_levels")
            target = goal.region.normal_form(target)
            instance = Instance(premise, setting, sympy.S.One, target, grounds, union=union)
            yield instance, _steps(goal, instance, lam, _value_of(lam, sympy.sqrt(c_j / w)), share)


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
