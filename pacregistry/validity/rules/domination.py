"""Domination: a formula that is everywhere at least min(max_loss, a valid bound) is valid.

On the event of probability 1 - delta on which the premise holds, the true risk is at most the premise, and it
is never above max_loss. For that to be one event, the premise must apply to the same problems:

- Its min_n is at most ours, and its max_n, max_delta and max_loss at least ours.
- A fixed parameter takes a value in its range that is known before the data. It may be any function of n,
  delta and our fixed and given parameters, but never of x, d or a uniform parameter.
- A uniform parameter takes any value in its range.
- An integer parameter of any kind takes only a value whose form shows that it is whole.
- The given parameters are either all at the values that every loss in [0, 1] satisfies, if our loss is in
  [0, 1], or all at values that our own conditions state or imply. A matching name counts for nothing.
- A share of delta replaces delta in D as well as in b.
- Its divergence is ours, or has an upper bound in terms of ours, as in `divergence`.
"""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import sympy

from pacregistry.arguments.limits import Limits
from pacregistry.atoms.klinv import klinv
from pacregistry.atoms.trusted import TrustedCall
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.conditions import KnownCondition, implied_conditions
from pacregistry.bounds.constants import by_symbol, exact
from pacregistry.bounds.formulas import read_constant
from pacregistry.bounds.parameter import Parameter, is_whole
from pacregistry.inequalities.claims import (
    BoundAtMost,
    Relation,
)
from pacregistry.inequalities.rewriting import exact_subs
from pacregistry.inequalities.steps import Part, Step, Steps
from pacregistry.inequalities.tactics.polynomials import TooHard
from pacregistry.symbols import d, delta, t, x
from pacregistry.validity.goal import Goal, NamedResult
from pacregistry.validity.rules import catoni, divergence
from pacregistry.validity.rules.divergence import DivergenceBound
from pacregistry.validity.rules.parameter_guesses import guesses

ParameterChoice = Mapping[Parameter, sympy.Expr]


@dataclass(frozen=True)
class Grounds:
    """The `assumptions` of the goal's given parameters that are used, and a condition that they imply."""

    assumptions: tuple[str, ...] = ()
    implied: KnownCondition | None = None

    @property
    def steps(self) -> Steps:
        """The remarks that lead to the implied condition."""
        return tuple(
            Step(f"{known.by[0].reason}, {known.condition.in_short}.", known.constants)
            for known in (self.implied.chain if self.implied else ())
            if known.by
        )


@dataclass(frozen=True)
class Instance:
    """A bound at one setting and one share of delta, written in the goal's symbols as `target`.

    Attributes:
        conditions: What is known of the loss that lets the bound's given parameters have their values.
        conversion: What stands for the bound's own divergence, if that is not the goal's d.
        union: The union bound over settings that gives the target, if no one setting does.
    """

    bound: Bound
    setting: ParameterChoice
    share: sympy.Expr
    target: sympy.Expr
    conditions: Grounds = field(default_factory=Grounds)
    conversion: DivergenceBound | None = None
    union: NamedResult | None = None

    @property
    def event(self) -> tuple[object, ...]:
        """Instances with the same `event` fail together, so a union bound counts them once."""
        chosen = frozenset((p, value) for p, value in self.setting.items() if p.kind != "uniform")
        return self.bound, chosen, self.share

    @property
    def description(self) -> tuple[str, list[Part]]:
        """Words for the bound and its setting, and what goes in their braces."""
        values = [Relation(parameter.symbol, "=", value) for parameter, value in self.setting.items()]
        values = [value for value in values if value.left != value.right]
        listed = f" with its parameter{'s' * (len(values) > 1)} " + " and ".join(["{}"] * len(values))
        return "{}" + (listed if values else ""), [self.bound.spec, *values]

    def claim(self, goal: Goal) -> BoundAtMost:
        g = self.conversion.g if self.conversion else d
        values = {**goal.known, d: g, delta: self.share * goal.known.get(delta, delta)}
        return BoundAtMost(self.bound, values | {p.symbol: v for p, v in self.setting.items()}, self.target)

    def steps(self, goal: Goal, text: str, *parts: Part) -> Steps:
        """The steps that introduce the instance. In `text`, {name} comes before every {}."""
        words, names = self.description
        text, parts = text.replace("{name}", words), (*names, *parts)
        for call in sympy.ordered(self.target.atoms(TrustedCall) - goal.b.atoms(TrustedCall)):
            text, parts = (
                text + " Here {} is defined in the reference of {}.",
                (*parts, call, self.bound.spec),
            )
        converted = self.conversion.steps if self.conversion else ()
        return self.conditions.steps + converted + goal.region.step(self.claim(goal), text, *parts)


ProvedInstance: TypeAlias = tuple[Instance, Steps]


@dataclass(frozen=True)
class ProvedCase:
    """One case of a proof: at each point, b is above one of the instances or above the largest loss.

    Attributes:
        goal: The goal that they were found for. A cited bound needs none.
    """

    instances: Sequence[Instance]
    goal: Goal | None = None


def applies(goal: Goal, bound: Bound) -> bool:
    """Whether the bound covers the goal's n, delta and loss. A set value must be in range at each n."""
    moving = [p for p in bound.family.parameters if p.depends_on_n and p.name in bound.settings]
    return (
        Limits.of(bound, goal.limits) == goal.limits
        and bool(exact(bound.max_loss) >= goal.cap)
        and all(may_take(goal, p, exact(bound.settings[p.name])) for p in moving)
    )


def _placeholder(parameter: Parameter) -> sympy.Symbol:
    """The parameter under a name that no declaration can use, so that it is never taken for the goal's."""
    return sympy.Symbol(f"{parameter.name}?")


def with_best_temperature(bound: Bound) -> tuple[sympy.Expr, list[Parameter]]:
    """b and its open parameters, after taking the infimum over a uniform temperature of Catoni's function."""
    b = exact_subs(bound.family.b, by_symbol(bound.settings))
    for parameter in bound.open_of_kind("uniform"):
        C, c = catoni.arguments(b) or (None, None)
        whole_range = (parameter.low, parameter.high, parameter.integer) == (0, sympy.oo, False)
        if parameter.symbol == C and whole_range and not sympy.Tuple(c, bound.D).has(C):
            return klinv(x, c), [other for other in bound.parameters if other != parameter]
    return b, list(bound.parameters)


def instances(goal: Goal, bound: Bound, share: sympy.Expr, convert: bool) -> Iterator[Instance]:
    """Instances of a bound that apply to the goal's problems: with another D if `convert`, else the same."""
    if not applies(goal, bound):
        return
    b, parameters = with_best_temperature(bound)
    D = exact_subs(bound.family.D, by_symbol(bound.settings))
    renamed = {**goal.known, **{parameter.symbol: _placeholder(parameter) for parameter in parameters}}
    renamed[delta] = share * goal.known.get(delta, delta)
    D, b = exact_subs(D, renamed), exact_subs(b, renamed)
    for given, conditions in given_settings(goal, bound):
        in_D = [p for p in parameters if p not in given and D.has(_placeholder(p))]
        for shape in _settings(goal, in_D, [_orders(goal, p) for p in in_D]):
            values = {_placeholder(parameter): value for parameter, value in {**given, **shape}.items()}
            rest = [parameter for parameter in parameters if _placeholder(parameter) not in values]
            for conversion in _conversions(goal, bound, exact_subs(D, values), convert):
                g = conversion.g if conversion else d
                for setting, target in _targets(goal, exact_subs(b, {**values, d: g}), rest):
                    yield Instance(
                        bound, {**setting, **shape, **given}, share, target, conditions, conversion
                    )


def _orders(goal: Goal, parameter: Parameter) -> list[sympy.Expr]:
    """Guesses at a parameter that is in the bound's D."""
    ends = itertools.compress(
        (parameter.low, parameter.high), (parameter.includes_low, parameter.includes_high)
    )
    return [*divergence.orders(goal.D), *goal.fixed, *(exact_subs(end, goal.known) for end in ends)]


def _conversions(goal: Goal, bound: Bound, D: sympy.Expr, convert: bool) -> Iterator[DivergenceBound | None]:
    if not goal.prover.is_real(D):
        return
    D = goal.region.normal_form(D)
    if D == goal.D and not convert:
        yield None
    elif D != goal.D and convert:
        for upper in divergence.upper_bounds(goal, D):
            yield from divergence.substitutes(bound, upper)


def _targets(
    goal: Goal, b: sympy.Expr, rest: list[Parameter]
) -> Iterator[tuple[ParameterChoice, sympy.Expr]]:
    candidates = [
        guesses(goal, b, _placeholder(parameter), parameter.kind == "uniform") for parameter in rest
    ]
    for setting in _settings(goal, rest, candidates):
        try:
            target = exact_subs(b, {_placeholder(parameter): value for parameter, value in setting.items()})
            if goal.prover.is_real(target):
                yield setting, goal.region.normal_form(target)
        except TooHard:
            continue


def _settings(
    goal: Goal, parameters: list[Parameter], candidates: list[list[sympy.Expr]]
) -> Iterator[ParameterChoice]:
    allowed = [
        [value for value in dict.fromkeys(values) if may_take(goal, parameter, value)]
        for parameter, values in zip(parameters, candidates, strict=True)
    ]
    return (dict(zip(parameters, values, strict=True)) for values in itertools.product(*allowed))


def may_take(goal: Goal, parameter: Parameter, value: sympy.Expr) -> bool:
    """Whether the value is in the parameter's range everywhere, and depends on nothing that it may not."""
    prover = goal.prover
    if not value.free_symbols <= prover.box.keys() - {t}:
        return False
    if parameter.kind != "uniform" and not goal.is_data_free(value):
        return False
    if parameter.integer and not is_whole(value, goal.whole):
        return False
    low, high = (exact_subs(end, goal.known) for end in (parameter.low, parameter.high))
    ends = ((low, value - low, parameter.includes_low), (high, high - value, parameter.includes_high))
    return prover.is_real(value) and all(
        prover.is_real(end) and prover.holds(gap, strict=not included)
        for end, gap, included in ends
        if not end.is_infinite
    )


def _offers(goal: Goal, given: Sequence[Parameter]) -> Iterator[tuple[ParameterChoice, Grounds]]:
    if not given or (goal.cap <= 1 and all(p.unit_loss_value is not None for p in given)):
        yield {p: read_constant(p.unit_loss_value or 0, p.name) for p in given}, Grounds()
    wanted = [parameter.assumption for parameter in given]
    if given and goal.given.keys() >= set(wanted):
        yield {p: goal.given[p.assumption] for p in given}, Grounds(tuple(wanted))
    for known in implied_conditions(goal.given, goal.cap):
        values = dict[str, sympy.Expr](zip(known.condition.constants, known.constants, strict=True))
        if values.keys() == set(wanted):
            yield {p: values[p.assumption] for p in given}, Grounds(known.chain[0].condition.constants, known)


def given_settings(goal: Goal, bound: Bound) -> Iterator[tuple[ParameterChoice, Grounds]]:
    """Values of the bound's given parameters that the goal's losses satisfy, and the grounds for each."""
    given = bound.family.open_of_kind("given")
    for setting, grounds in _offers(goal, given):
        already = {p: exact(bound.settings[p.name]) for p in given if p.name in bound.settings}
        if already.items() <= setting.items() and all(may_take(goal, *pair) for pair in setting.items()):
            yield {p: value for p, value in setting.items() if p not in already}, grounds
