"""The goal of a proof of validity: a bound's formulas in normal form, and the region that they must cover."""

import math
import operator
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache

import sympy

from pacregistry.arguments.limits import Limits
from pacregistry.arithmetic.intervals import Interval
from pacregistry.assumptions.domain import definitions, domain_of, primed, setting_domain
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.constants import by_symbol, exact
from pacregistry.bounds.parameter import Parameter
from pacregistry.errors import PacRegistryError
from pacregistry.inequalities.convexity import prove_convex
from pacregistry.inequalities.prover import Ceilings, Prover
from pacregistry.inequalities.region import Region
from pacregistry.inequalities.rewriting import exact_subs
from pacregistry.inequalities.steps import Part, Step, Steps
from pacregistry.symbols import d, delta, n, t, x

Substitution = Mapping[sympy.Expr, sympy.Expr]

# Bisection isolates one sample size up to 1e30 in about 400 pieces. Beyond, a claim is taken not to be empty.
_MOST_PIECES = 500


class NoProof(Exception):
    """The search for a proof gives up, for the reason in `step`."""

    def __init__(self, text: str, *parts: Part) -> None:
        self.step = Step(text, parts)


@dataclass(frozen=True)
class NamedResult:
    """A result that a rule applied, under its name in the Coq library, with the values of its variables."""

    name: str
    values: Mapping[str, sympy.Expr] = field(default_factory=dict)


@dataclass(frozen=True)
class Goal:
    """That `b`, at the divergence that `D` generates, is an upper bound on the risk of a loss in [0, `cap`].

    Attributes:
        prover: Its region holds every (x, d, n, delta, parameters) that can occur. D and b are real on it.
        limits: The n and delta that it is for. The region may be wider.
        data: The symbols whose values may depend on the sample: x, d and the uniform parameters.
        given: The value of each given parameter, by the condition that it declares.
        fixed: The values of the fixed parameters.
        whole: The values of the integer parameters. The region treats them as real.
        written: b as it was declared, not in normal form.
        known: The values of n and delta, if the goal is for those alone.
        setup: The steps that lead from the declared bound to this goal.
        scale: What the declared loss has been divided by.
        uniform: The value of each open uniform parameter.
        facts: Comparisons that may be assumed, since nothing is claimed at the points where one fails.
    """

    prover: Prover
    D: sympy.Expr
    b: sympy.Expr
    cap: sympy.Expr
    limits: Limits
    data: frozenset[sympy.Symbol]
    given: Mapping[str, sympy.Expr]
    fixed: tuple[sympy.Expr, ...]
    written: sympy.Expr
    known: Substitution = field(default_factory=dict)
    setup: Steps = ()
    scale: sympy.Expr = sympy.S.One
    uniform: Mapping[Parameter, sympy.Expr] = field(default_factory=dict)
    facts: tuple[sympy.Basic, ...] = ()
    whole: tuple[sympy.Expr, ...] = ()

    @property
    def region(self) -> Region:
        return self.prover.region

    def is_data_free(self, node: sympy.Expr) -> bool:
        """Whether the formula has its value before the sample is drawn."""
        return not node.free_symbols & self.data

    def with_formula(self, b: sympy.Expr) -> "Goal":
        """The same goal for another b, which must be real on the region."""
        return replace(self, b=self.region.normal_form(b))


def parameter_values(bound: Bound) -> dict[sympy.Expr, sympy.Expr]:
    """Each parameter as the number that it is set to, or in symbols whose ranges are fixed and rational."""
    domain = setting_domain(bound)
    return by_symbol(bound.settings) | {p.symbol: domain.reparametrise(p.symbol) for p in bound.parameters}


def require_some_size(bound: Bound) -> None:
    """Refuse a bound if at every n some range is empty, or leaves out the value that is set.

    Such a bound claims nothing, and so would be proved whatever its formula. The sample sizes are bisected,
    and interval arithmetic rules out each piece.
    """
    moving = [parameter for parameter in bound.family.parameters if parameter.depends_on_n]
    pending: list[tuple[int, int | None]] = [
        (bound.min_n, None if bound.max_n == math.inf else int(bound.max_n))
    ]
    for _ in range(_MOST_PIECES if moving else 0):
        first, last = pending.pop()
        sizes = Region({n: Interval.between(first, last or sympy.oo)})
        if not any(_is_ruled_out(p, by_symbol(bound.settings).get(p.symbol), sizes) for p in moving):
            if first != last:
                middle = (first + last) // 2 if last else 2 * first
                pending += [(middle + 1, last), (first, middle)]
            elif all(operator.le(*p.whole_ends_at(first)) for p in moving if p.integer):
                return
        if not pending:
            ranges = " and ".join(f"{parameter.name} in {parameter.interval}" for parameter in moving)
            raise PacRegistryError(
                f"{bound.spec} claims nothing: no {Limits.of(bound).sizes_text} allows {ranges}."
            )


def _is_ruled_out(p: Parameter, value: sympy.Expr | None, sizes: Region) -> bool:
    """Whether, at all these sizes, the range is certainly empty or certainly leaves out the value."""
    orders = [(p.low, p.high, p.includes_low and p.includes_high)]
    if value is not None:
        orders += [(p.low, value, p.includes_low), (value, p.high, p.includes_high)]
    excesses = (
        (sizes.range(low - high), may_be_equal)
        for low, high, may_be_equal in orders
        if not (low.is_infinite or high.is_infinite)
    )
    return any(excess.positive or (excess.low >= 0 and not may_be_equal) for excess, may_be_equal in excesses)


@lru_cache(maxsize=256)
def _is_convex(D: sympy.Expr, sides: tuple[tuple[sympy.Symbol, Interval], ...]) -> bool:
    return bool(Prover(Region(dict(sides))).lemma(lambda prover: prove_convex(prover, D, t)))


def goal_of(
    bound: Bound,
    ceilings: Ceilings = (),
    *,
    limits: Limits | None = None,
    max_loss: float = float("inf"),
    known: Substitution | None = None,
) -> Goal:
    """The goal that the bound is valid, restricted to these `limits` and to losses of at most `max_loss`.

    Raises:
        NoProof: If b is not proved real, or D is not proved convex, which the range of d rests on.
    """
    limits, cap, known = Limits.of(bound, limits or bound), exact(min(max_loss, bound.max_loss)), known or {}
    if limits.is_empty:
        raise NoProof("The claims share no sample size.")
    domain, family = domain_of(bound), bound.family
    region = Region({**domain.box, x: Interval.between(0, cap), n: limits.sizes, delta: limits.deltas})
    values = {symbol: exact_subs(value, known) for symbol, value in parameter_values(bound).items()}
    D, b = (exact_subs(formula, {**values, **known}) for formula in (family.D, family.b))
    if not _is_convex(D, tuple((s, side) for s, side in region.box.items() if D.has(s) or s == t)):
        raise NoProof("D = {} could not be proved convex.", D)
    prover = Prover(region, ceilings=ceilings)
    if (part := prover.why_not_real(b)) is not None:
        advice = " If the bound is only for larger n, set min_n or --min-n." if part.has(n) else ""
        raise NoProof("{} could not be proved a real number everywhere." + advice, part)
    uniform = [parameter.symbol for parameter in bound.open_of_kind("uniform")]
    return Goal(
        prover,
        region.normal_form(D),
        region.normal_form(b),
        cap,
        limits,
        frozenset([x, d, *uniform, *map(primed, uniform)]).intersection(region.box),
        given={p.assumption: values[p.symbol] for p in family.open_of_kind("given") if p.assumption},
        fixed=tuple(values[parameter.symbol] for parameter in family.open_of_kind("fixed")),
        written=b,
        known=known,
        uniform={parameter: values[parameter.symbol] for parameter in bound.open_of_kind("uniform")},
        setup=definitions(region, {s: values[s] for s in domain.reparametrised if s != d}),
        whole=tuple(values[parameter.symbol] for parameter in family.parameters if parameter.integer),
    )
