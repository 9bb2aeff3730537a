"""A geometric grid: any premise's fixed parameter may follow the data, for a price (Catoni 2007, Thm 1.2.8).

Let the data choose a value C. Take a grid in a ratio r > 1 that starts at an end A of the range of C, and is
known before the data. Use the premise at its j-th point with a share s_j of delta, for j = 0, 1, ... By the
union bound all of these hold together. The point with j = floor(|log(C/A)|/log r) lies in [C/r, C]. The
shares do not increase, so that quotient may stand for j in a premise that does not increase in delta.

The premise at a point of [C/r, C] is at most what it is with each occurrence of the parameter at its worse
end. Catoni's function has a better estimate: (1 - exp(-C u))/(1 - exp(-C)) increases with C for u <= 1, and
is above 1 for a larger u. So there the grid only multiplies the complexity term by r.
"""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

import sympy

from pacregistry.assumptions.domain import domain_of
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.parameter import Parameter, is_whole
from pacregistry.inequalities.claims import Claim, Relation
from pacregistry.inequalities.monotonicity import prove_monotone
from pacregistry.inequalities.rewriting import exact_subs, subexpressions, with_arguments
from pacregistry.inequalities.steps import Steps
from pacregistry.inequalities.tactics import Method
from pacregistry.symbols import d, delta, x
from pacregistry.validity.goal import Goal, NamedResult
from pacregistry.validity.rules import catoni, domination
from pacregistry.validity.rules.domination import Instance, ProvedInstance, may_take
from pacregistry.validity.rules.unions.shares import SUMMABLE, counts, extremes

# The two ends of [C/r, C], under names that no declaration can use.
_LOW, _HIGH = sympy.symbols("low? high?")
# Each ratio that is tried costs a few dozen comparisons at the sample points.
_MOST_RATIOS = 5


@lru_cache(maxsize=256)
def _worst_case(premise: Bound, parameter: Parameter) -> sympy.Expr | None:
    """An upper bound on min(largest loss, b) for the parameter in [_LOW, _HIGH], if b falls with delta."""
    domain, symbol = domain_of(premise), parameter.symbol
    if premise.settings or parameter.integer or domain.reparametrised or premise.D.has(symbol, delta):
        return None
    occurrences: list[sympy.Symbol] = []

    def apart(node: sympy.Expr) -> sympy.Expr:
        if node == symbol:
            occurrences.append(sympy.Symbol(f"{symbol}?{len(occurrences)}"))
            return occurrences[-1]
        return with_arguments(node, [apart(argument) for argument in node.args])

    b = apart(premise.b)
    prover = domain.prover(Method.ALGEBRA).within(dict.fromkeys(occurrences, domain.box[symbol]))

    def is_monotone(formula: sympy.Expr, variable: sympy.Symbol, direction: int) -> bool:
        return bool(prover.lemma(lambda plain: prove_monotone(plain, formula, variable, direction)))

    if not is_monotone(premise.b, delta, -1):
        return None
    C, c = catoni.arguments(premise.b) or (None, symbol)
    is_catoni = symbol == C and not c.has(symbol) and premise.max_loss <= 1
    if is_catoni and prover.holds(symbol, strict=True) and prover.holds(c):
        return catoni.function(_HIGH, c * _HIGH / _LOW)
    ends = {
        u: _HIGH if is_monotone(b, u, 1) else _LOW if is_monotone(b, u, -1) else None for u in occurrences
    }
    return None if None in ends.values() else exact_subs(b, ends)


def _ratios(goal: Goal) -> list[sympy.Expr]:
    """Guesses at r: the fixed parameters, the bases of logarithms, and the other numbers in the formula."""
    bases = [u.args[0] for u in subexpressions(goal.written, sympy.log) if u.args[0].is_number]
    numbers = subexpressions(goal.written, sympy.Rational, sympy.NumberSymbol)
    guesses = dict.fromkeys([*goal.fixed, *(1 + u for u in goal.fixed), *bases, *numbers, sympy.E])
    return [r for r in guesses if goal.prover.holds(r - 1, strict=True)][:_MOST_RATIOS]


def instances(goal: Goal, premise: Bound) -> Iterator[ProvedInstance]:
    """Bounds that follow from the premise and that the goal's formula may be above, each with its proof."""
    if not goal.uniform:
        return
    # The settings that would be tried if the uniform parameters were known before the data.
    as_if = replace(goal, data=frozenset([x, d]), fixed=(*goal.fixed, *goal.uniform.values()))
    for guess in domination.instances(as_if, premise, sympy.S.One, convert=False):
        moving = [p for p, value in guess.setting.items() if not goal.is_data_free(value)]
        if len(moving) != 1 or premise.open_of_kind("uniform") or _worst_case(premise, moving[0]) is None:
            continue
        for r in _ratios(goal):
            for C in (guess.setting[moving[0]], guess.setting[moving[0]] * r):
                if all(may_take(as_if, moving[0], end) for end in (C, C / r)):
                    yield from _on_grid(goal, guess, moving[0], C, r)


def _on_grid(
    goal: Goal, guess: Instance, parameter: Parameter, C: sympy.Expr, r: sympy.Expr
) -> Iterator[ProvedInstance]:
    prover, region = goal.prover, goal.region
    values = {p.symbol: value for p, value in guess.setting.items()} | {_LOW: C / r, _HIGH: C}
    worst = _worst_case(guess.bound, parameter)
    ends = [end for end in extremes(goal, C) if prover.holds(end, strict=True)]
    for start, direction in itertools.product(ends, (1, -1)):
        if not (prover.holds(C, strict=True) and prover.prove(direction * (C - start))):
            continue
        position = direction * sympy.log(C / start) / sympy.log(r)
        # Each share at the real position and at its whole part j, with what makes the shares sum to 1.
        j = sympy.floor(position, evaluate=False)
        shares: list[tuple[sympy.Expr, sympy.Expr, sympy.Expr, list[sympy.Expr]]] = [
            (u(sympy.together(position + 1)), u(j + 1), j, []) for u in SUMMABLE.values()
        ]
        for m in counts(goal) if len(ends) == 2 else ():
            # The far end itself is within a factor r of the last point.
            last = sympy.Min(j, sympy.floor(m) - 1, evaluate=False)
            span = sympy.log(ends[ends[0] == start] / start) * direction
            reach = [direction * (ends[ends[0] == start] - C), _whole_part(m) * sympy.log(r) - span]
            shares.append((1 / m, 1 / m, last, reach))
        for share, exact_share, index, needed in shares:
            target = exact_subs(worst, {**goal.known, **values, delta: share * goal.known.get(delta, delta)})
            target = exact_subs(target, {u: sympy.together(u) for u in subexpressions(share, sympy.Add)})
            if not (region.plausible(goal.b, target, goal.cap) and prover.is_real(target)):
                continue
            if all(map(prover.prove, needed)):
                point = start * r ** (index if direction == 1 else -index - 1)
                used = replace(guess, setting={**guess.setting, parameter: point}, share=exact_share)
                used = replace(used, target=region.normal_form(target))
                union = NamedResult("union_bound_over_a_geometric_grid")
                yield (
                    replace(used, share=sympy.S.One, union=union),
                    _steps(goal, used, parameter, C, r, index),
                )


def _whole_part(m: sympy.Expr) -> sympy.Expr:
    return m if is_whole(m) else sympy.floor(m, evaluate=False)


def _steps(
    goal: Goal, used: Instance, parameter: Parameter, C: sympy.Expr, r: sympy.Expr, index: sympy.Expr
) -> Steps:
    """`used` is the instance at the grid's point with the `index` that the data choose."""
    region, j, point = goal.region, goal.region.fresh_symbol("j"), used.setting[parameter]
    at_j = replace(used, setting={**used.setting, parameter: exact_subs(point, {index: j})})
    (words, names), share = at_j.description, exact_subs(used.share, {index: j})
    count = "" if share.has(j) else ", {}"
    text = (
        f"For each {{}} = 0, 1, ...{count} that gives a value in range, apply {words}, and with {{}} in "
        "place of {}. These sum to at most {}, so by the union bound all hold with probability at least {}."
    )
    parts = (
        j,
        *([_whole_part(1 / share) - 1] if count else []),
        *names,
        share * delta,
        delta,
        delta,
        1 - delta,
    )
    applied = region.step(Relation(index, ">=", 0), text, *parts)
    claims: list[Claim] = [Relation(point, "<=", C), Relation(point, ">=", C / r), used.claim(goal)]
    text = "At {} that value is between {} and {}. So every posterior's true risk is at most {}."
    chosen = region.step(claims, text, Relation(j, "=", index), C / r, C, used.target)
    return used.conditions.steps + applied + chosen
