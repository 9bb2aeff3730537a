"""What is to be proved of a bound: its formulas, and the points on which they must be dealt with."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache

import sympy

from pacregistry.arithmetic.intervals import Interval
from pacregistry.assumptions.domain import domain_of, primed, setting_domain
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.exact import by_symbol, exact
from pacregistry.inequalities.convexity import prove_convex
from pacregistry.inequalities.nonnegative import not_real
from pacregistry.inequalities.region import Ceilings, Region
from pacregistry.inequalities.rewriting import put
from pacregistry.inequalities.steps import EVIDENT, Step, Steps, equal, say
from pacregistry.symbols import d, n, t, x

Substitution = Mapping[sympy.Expr, sympy.Expr]


class NoProof(Exception):
    """No proof can start, for the reason in `step`."""

    def __init__(self, text: str, *parts: sympy.Basic | str) -> None:
        self.step = Step(text, parts)


@dataclass(frozen=True)
class Claim:
    """That `b`, at the divergence that `D` generates, is at least the true risk of a loss in [0, `cap`].

    Attributes:
        region: Every point (x, d, n, delta, parameters) that can occur. D and b are real on it.
        data: The symbols whose values may depend on the sample: x, d and the uniform parameters.
        given: The value of each given parameter, by the condition that it declares.
        fixed: The values of the fixed parameters.
        known: The values of n and delta, if the claim is made for those alone.
        written: b as it was declared, before it was tidied.
        setup: The steps that name the symbols.
    """

    region: Region
    D: sympy.Expr
    b: sympy.Expr
    cap: sympy.Expr
    min_n: int
    data: frozenset[sympy.Symbol]
    given: Mapping[str, sympy.Expr]
    fixed: tuple[sympy.Expr, ...]
    written: sympy.Expr
    known: Substitution = field(default_factory=dict)
    setup: Steps = EVIDENT

    def before_data(self, node: sympy.Expr) -> bool:
        """Whether the expression has its value before the sample is drawn."""
        return not node.free_symbols & self.data

    def of(self, b: sympy.Expr) -> "Claim":
        """The same claim of another formula, which must be real on the region."""
        return replace(self, b=self.region.tidy(b))


def parameter_values(bound: Bound) -> dict[sympy.Expr, sympy.Expr]:
    """Each parameter as the number that it is set to, or in symbols whose ranges are fixed and rational."""
    domain = setting_domain(bound)
    values = by_symbol(bound.settings)
    return values | {parameter.symbol: domain.placed(parameter.symbol) for parameter in bound.parameters}


@lru_cache(maxsize=256)
def _is_convex(D: sympy.Expr, sides: tuple[tuple[sympy.Symbol, Interval], ...]) -> bool:
    return bool(Region(dict(sides)).ask(lambda signs: prove_convex(D, t, signs)))


def claim_of(
    bound: Bound,
    ceilings: Ceilings = (),
    *,
    min_n: int = 1,
    max_loss: float = float("inf"),
    known: Substitution | None = None,
) -> Claim:
    """The claim that a bound makes, for no n below `min_n` and no loss above `max_loss`.

    Raises:
        Stuck: If D is not shown to be convex, which the range of d rests on, or b to be real.
    """
    min_n, cap, known = max(min_n, bound.min_n), exact(min(max_loss, bound.max_loss)), known or {}
    domain, family = domain_of(bound), bound.family
    box = {**domain.box, x: Interval.between(0, cap), n: Interval.between(min_n, sympy.oo)}
    values = {symbol: put(value, known) for symbol, value in parameter_values(bound).items()}
    uniform = [parameter.symbol for parameter in bound.open_of_kind("uniform")]
    setup = EVIDENT
    for symbol in (parameter.symbol for parameter in bound.parameters if parameter.symbol in domain.places):
        setup += say(
            "Write {}, with {} in {}.",
            equal(symbol, values[symbol]),
            primed(symbol),
            str(box[primed(symbol)]),
        )
    D, b = (put(formula, {**values, **known}) for formula in (family.D, family.b))
    if not _is_convex(
        D, tuple((symbol, side) for symbol, side in box.items() if D.has(symbol) or symbol == t)
    ):
        raise NoProof("D = {} was not shown to be convex.", D)
    region = Region(box, ceilings)
    if (rough := not_real(region, b)) is not None:
        advice = " If the bound is only for larger n, set min_n or --min-n." if rough.has(n) else ""
        raise NoProof("{} was not shown to be a real number everywhere." + advice, rough)
    return Claim(
        region,
        region.tidy(D),
        region.tidy(b),
        cap,
        min_n,
        frozenset([x, d, *uniform, *map(primed, uniform)]),
        given={p.condition: values[p.symbol] for p in family.open_of_kind("given") if p.condition},
        fixed=tuple(values[parameter.symbol] for parameter in family.open_of_kind("fixed")),
        written=b,
        known=known,
        setup=setup,
    )
