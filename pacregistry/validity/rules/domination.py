"""Domination: a formula that is everywhere at least min(max_loss, a valid bound) is valid.

On the event of probability 1 - delta on which the premise holds, the true risk is at most the premise, and it
is never above max_loss. For that to be one event, the premise must apply to the same problems:

- Its min_n is at most ours, and its max_loss at least ours.
- A fixed parameter takes a value in its range that is known before the data. It may be any function of n,
  delta and our fixed and given parameters, but never of x, d or a uniform parameter.
- A uniform parameter takes any value in its range.
- The given parameters are either all our own, under the same declared conditions, or all at the values that
  every loss in [0, 1] satisfies, if our loss is in [0, 1]. A matching name counts for nothing.
- A share of delta replaces delta in D as well as in b.
- Its divergence is ours, or is limited by ours as in `divergence`.
"""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import sympy

from pacregistry.atoms.klinv import klinv
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.exact import by_symbol, exact
from pacregistry.bounds.parameter import Parameter, constant
from pacregistry.inequalities.nonnegative import is_real, non_negative, positive
from pacregistry.inequalities.rewriting import put
from pacregistry.inequalities.steps import EVIDENT, Steps, equal, say
from pacregistry.inequalities.tactics.polynomials import TooHard
from pacregistry.symbols import d, delta, t, x
from pacregistry.validity.claim import Claim
from pacregistry.validity.rules import catoni, divergence
from pacregistry.validity.rules.parameter_guesses import guesses

ParameterChoice = Mapping[Parameter, sympy.Expr]


@dataclass(frozen=True)
class Instance:
    """A bound at one setting and one share of delta, written in the claim's symbols as `target`.

    Attributes:
        conditions: What the claim's given parameters were needed to say about the loss.
        converted: How the bound's own divergence was replaced, if it was.
    """

    bound: Bound
    setting: ParameterChoice
    share: sympy.Expr
    target: sympy.Expr
    conditions: tuple[str, ...]
    converted: Steps

    @property
    def event(self) -> tuple[object, ...]:
        """Instances with the same `event` fail together, so they pay for it once."""
        chosen = frozenset((p, value) for p, value in self.setting.items() if p.kind != "uniform")
        return self.bound, chosen, self.share

    @property
    def named(self) -> tuple[str, list[sympy.Basic | str]]:
        """Words for the bound and its setting, and what goes in their braces."""
        values = [equal(parameter.symbol, value) for parameter, value in self.setting.items()]
        return "{}" + (" at " + " and ".join(["{}"] * len(values)) if values else ""), [
            self.bound.spec,
            *values,
        ]


def applies(claim: Claim, bound: Bound) -> bool:
    """A value that is set may be outside its range at some n, and there the bound says nothing."""
    moving = [p for p in bound.family.parameters if p.depends_on_n and p.name in bound.settings]
    return (
        bound.min_n <= claim.min_n
        and bool(exact(bound.max_loss) >= claim.cap)
        and all(may_take(claim, p, exact(bound.settings[p.name])) for p in moving)
    )


def unknown(parameter: Parameter) -> sympy.Symbol:
    """The parameter under a name that no declaration can use, so that it is never taken for the claim's."""
    return sympy.Symbol(f"{parameter.name}?")


def tuned(bound: Bound) -> tuple[sympy.Expr, list[Parameter]]:
    """b and its open parameters, after taking the infimum over a uniform temperature of Catoni's function."""
    b = put(bound.family.b, by_symbol(bound.settings))
    for parameter in bound.open_of_kind("uniform"):
        C, c = catoni.arguments(b) or (None, None)
        whole_range = (parameter.low, parameter.high) == (0, sympy.oo)
        if parameter.symbol == C and whole_range and not sympy.Tuple(c, bound.D).has(C):
            return klinv(x, c), [other for other in bound.parameters if other != parameter]
    return b, list(bound.parameters)


def instances(claim: Claim, bound: Bound, share: sympy.Expr, convert: bool) -> Iterator[Instance]:
    """Ways to apply a bound to the claim's problems. With `convert` they change the divergence, else not."""
    if not applies(claim, bound):
        return
    b, parameters = tuned(bound)
    D = put(bound.family.D, by_symbol(bound.settings))
    renamed = {**claim.known, **{parameter.symbol: unknown(parameter) for parameter in parameters}}
    renamed[delta] = share * claim.known.get(delta, delta)
    D, b = put(D, renamed), put(b, renamed)
    for given, conditions in given_settings(claim, bound):
        shaping = [p for p in parameters if p not in given and D.has(unknown(p))]
        for shape in _settings(claim, shaping, [_orders(claim, p) for p in shaping]):
            values = {unknown(parameter): value for parameter, value in {**given, **shape}.items()}
            rest = [parameter for parameter in parameters if unknown(parameter) not in values]
            for g, converted in _divergences(claim, bound, put(D, values), convert):
                for setting, target in _targets(claim, put(b, {**values, d: g}), rest):
                    yield Instance(bound, {**setting, **shape, **given}, share, target, conditions, converted)


def _orders(claim: Claim, parameter: Parameter) -> list[sympy.Expr]:
    ends = itertools.compress(
        (parameter.low, parameter.high), (parameter.includes_low, parameter.includes_high)
    )
    return [*divergence.orders(claim.D), *claim.fixed, *(put(end, claim.known) for end in ends)]


def _divergences(
    claim: Claim, bound: Bound, D: sympy.Expr, convert: bool
) -> Iterator[tuple[sympy.Expr, Steps]]:
    if not is_real(claim.region, D):
        return
    D = claim.region.tidy(D)
    if D == claim.D and not convert:
        yield d, EVIDENT
    elif D != claim.D and convert:
        for limit in divergence.limits(claim, D):
            growth = say("{} does not decrease in its divergence, so the limit may stand for it.", bound.spec)
            yield from ((g, limit.shown + growth) for g in divergence.stand_ins(bound, limit))


def _targets(
    claim: Claim, b: sympy.Expr, rest: list[Parameter]
) -> Iterator[tuple[ParameterChoice, sympy.Expr]]:
    candidates = [guesses(claim, b, unknown(parameter), parameter.kind == "uniform") for parameter in rest]
    for setting in _settings(claim, rest, candidates):
        try:
            target = put(b, {unknown(parameter): value for parameter, value in setting.items()})
            if is_real(claim.region, target):
                yield setting, claim.region.tidy(target)
        except TooHard:
            continue


def _settings(
    claim: Claim, parameters: list[Parameter], candidates: list[list[sympy.Expr]]
) -> Iterator[ParameterChoice]:
    allowed = [
        [value for value in dict.fromkeys(values) if may_take(claim, parameter, value)]
        for parameter, values in zip(parameters, candidates, strict=True)
    ]
    return (dict(zip(parameters, values, strict=True)) for values in itertools.product(*allowed))


def may_take(claim: Claim, parameter: Parameter, value: sympy.Expr) -> bool:
    """Whether the value is in the parameter's range everywhere, and depends on nothing that it may not."""
    region = claim.region
    if not value.free_symbols <= region.box.keys() - {t}:
        return False
    if parameter.kind != "uniform" and not claim.before_data(value):
        return False
    low, high = (put(end, claim.known) for end in (parameter.low, parameter.high))
    ends = ((low, value - low, parameter.includes_low), (high, high - value, parameter.includes_high))
    return is_real(region, value) and all(
        is_real(region, end) and (non_negative(region, gap) if included else positive(region, gap))
        for end, gap, included in ends
        if not end.is_infinite
    )


def given_settings(claim: Claim, bound: Bound) -> Iterator[tuple[ParameterChoice, tuple[str, ...]]]:
    """Values of the bound's given parameters that the claim's losses satisfy, and the conditions used."""
    given = bound.family.open_of_kind("given")
    offers: list[tuple[ParameterChoice, tuple[str, ...]]] = []
    if claim.cap <= 1 and all(p.unit_loss_value is not None for p in given):
        offers.append(({p: constant(p.unit_loss_value or 0, p.name) for p in given}, ()))
    elif not given:
        offers.append(({}, ()))
    if given and all(p.condition in claim.given for p in given):
        offers.append(({p: claim.given[p.condition] for p in given}, tuple(p.condition for p in given)))
    for setting, conditions in offers:
        already = {p: exact(bound.settings[p.name]) for p in given if p.name in bound.settings}
        if already.items() <= setting.items() and all(may_take(claim, *pair) for pair in setting.items()):
            yield {p: value for p, value in setting.items() if p not in already}, conditions
