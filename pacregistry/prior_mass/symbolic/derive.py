"""`derive`: symbolic formulas for B_min, Q-bar and the phase transition of any bound.

`closed_forms` does the mathematics. This module gives each formula a budget of steps, substitutes the set
parameters, and repeats the derivation with the open parameters at their optimal values.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import lru_cache, partial

import sympy

from pacregistry.arithmetic.intervals import POSITIVE, Interval
from pacregistry.assumptions.domain import primed, setting_domain
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.building import substitute
from pacregistry.bounds.constants import by_symbol
from pacregistry.bounds.registry.lookup import BoundLike
from pacregistry.errors import PacRegistryError
from pacregistry.pickling import public
from pacregistry.prior_mass.symbolic.closed_forms import ClosedForms, ConditionalFormula
from pacregistry.prior_mass.symbolic.display import LABELS, derivation_latex, derivation_text
from pacregistry.prior_mass.symbolic.optimal_parameters import tune_in_closed_form
from pacregistry.prior_mass.symbolic.simplification import shortest_form
from pacregistry.prior_mass.symbolic.structure import in_excess
from pacregistry.step_budget import OutOfSteps, limited
from pacregistry.symbols import G, T, d, q, r, t, w, x
from pacregistry.validity.gate import checked_bound

# The step budget of each formula. The hardest in the catalogue needs under a tenth of this.
_MAX_STEPS = 100_000
# Sign proofs work on open sets, so a set parameter that stays a symbol gets a range of this radius.
_SETTING_RADIUS = Fraction(1, 10**30)


@public
@dataclass(frozen=True, repr=False)
class Derivation:
    """The result of `derive`: formulas for the two-point prior with mass q on risk r and 1 - q on risk 0.

    Each formula is a sympy expression, or None if none was found. Its symbols are those named below, the
    target G, n, delta and the open parameters. It is valid wherever its `conditions_for` hold and each
    parameter is in its range. Picard-Weibel et al. 2025 give B_min, Q-bar and Q_max for Catoni's bound. The
    rest is derived by this library.

    Attributes:
        bound: The bound.
        objective: The bound for the posterior with weight w on risk r. B_min is its minimum over w in [0, q].
        b_min: B_min(r, q), the smallest bound that any posterior on this prior has.
        q_bar: Q-bar(r, G) for r > 0: the minimum mass 1 - q with B_min(r, q) <= G.
        floor: b(0, D(1)), the smallest value of the bound for any prior.
        budget: The largest d with b(x, d) <= G.
        threshold: The r of the phase transition, at which b(r, D(1)) = G. Q-bar is 0 for r up to this value.
        q_bar_max: Q_max, the mass with which the point mass posterior on risk 0 reaches G. It is an upper
            bound on Q-bar.
        q_bar_lower: A lower bound on Q-bar, for r above the threshold.
        b_min_dual: A formula in r, q and a Gibbs temperature T, whose infimum over T > 0 is B_min. It may
            have several local minima.
        exact_from: If D is a power, an r above which Q-bar equals Q_max. They may be equal for smaller r too.
        best_parameters: The optimal value of each open parameter as a function of x and d, where a closed
            form was found.
        q_bar_max_parameters: The values of those parameters that minimise Q_max, as functions of G.
        tuned: The derivation for the infimum of the bound over those parameters.
    """

    bound: Bound
    objective: sympy.Expr
    b_min: sympy.Expr | None
    q_bar: sympy.Expr | None
    floor: sympy.Expr | None = None
    budget: sympy.Expr | None = None
    threshold: sympy.Expr | None = None
    q_bar_max: sympy.Expr | None = None
    q_bar_lower: sympy.Expr | None = None
    b_min_dual: sympy.Expr | None = None
    exact_from: sympy.Expr | None = None
    best_parameters: Mapping[str, sympy.Expr] | None = field(default=None, hash=False)
    q_bar_max_parameters: Mapping[str, sympy.Expr] | None = field(default=None, hash=False)
    tuned: "Derivation | None" = None
    _conditions: tuple[tuple[str, sympy.Rel], ...] = ()

    @property
    def conditions(self) -> tuple[sympy.Rel, ...]:
        """The conditions of all the formulas. Where they all hold, every formula is valid."""
        return tuple(dict.fromkeys(condition for _, condition in self._conditions))

    @property
    def dual_variable(self) -> sympy.Symbol:
        """The variable of `b_min_dual`: the symbol T, or T_ if the bound has a parameter named T."""
        return _dual_variable(self.bound)

    def conditions_for(self, name: str) -> tuple[sympy.Rel, ...]:
        """The inequalities under which one formula, such as "q_bar_max", is valid."""
        if name not in LABELS:
            raise PacRegistryError(f"name = {name!r} must be one of {', '.join(LABELS)}.")
        return tuple(condition for owner, condition in self._conditions if owner == name)

    def __repr__(self) -> str:
        return derivation_text(self)

    def _repr_latex_(self) -> str:
        return derivation_latex(self)


def _dual_variable(bound: Bound) -> sympy.Symbol:
    return sympy.Symbol("T_") if any(p.symbol == T for p in bound.family.parameters) else T


def _objective(bound: Bound) -> sympy.Expr:
    point_masses = (1 - q, 1 - w), (q, w)
    divergence = sum(prior * substitute(bound.D, {t: posterior / prior}) for prior, posterior in point_masses)
    objective = substitute(bound.b, {x: r * w, d: divergence})
    # Unpickling gives each |u| sympy's own form, so that form is used from the start.
    return substitute(objective, {node: sympy.Abs(*node.args) for node in objective.atoms(sympy.Abs)})


def _late_settings(bound: Bound) -> dict[sympy.Symbol, sympy.Rational]:
    """The set parameters that stay symbols during the derivation, and are substituted at its end.

    With a fraction in an exponent, sympy would expand the intermediate powers. If a parameter's range depends
    on n, the proofs need to know that the value lies in that range.
    """
    family = bound.family
    exponents = sympy.Tuple(*(node.exp for node in sympy.Tuple(family.D, family.b).atoms(sympy.Pow)))
    reparametrised = setting_domain(family).reparametrised
    settings = by_symbol(bound.settings)
    return {
        s: v for s, v in settings.items() if s in reparametrised or (exponents.has(s) and not v.is_Integer)
    }


def _primed_in_parameters(bound: Bound) -> dict[sympy.Symbol, sympy.Expr]:
    """The inverse of `setting_domain`'s reparametrisation: each primed symbol in terms of its parameter."""
    found = {}
    for symbol, place in setting_domain(bound).reparametrised.items():
        position = primed(symbol)
        found[position] = (symbol - place.xreplace({position: 0})) / place.diff(position)
    return found


def _find_formulas(bound: Bound) -> dict[str, ConditionalFormula]:
    late = _late_settings(bound)
    early = bound.family.set(**{k: v for k, v in bound.settings.items() if sympy.Symbol(k) not in late})
    box, unprimed = setting_domain(early).box, _primed_in_parameters(early)
    narrowed = {
        s: Interval(Fraction(v) - _SETTING_RADIUS, Fraction(v) + _SETTING_RADIUS).intersection(box[s])
        for s, v in late.items()
    }
    formulas, found = ClosedForms(early, narrowed, _dual_variable(bound)), {}

    def restore(expression: sympy.Expr) -> sympy.Expr:
        return substitute(substitute(expression, unprimed), late)

    for name in list(LABELS)[1:]:
        try:
            result = limited(partial(getattr, formulas, name), _MAX_STEPS)
        except OutOfSteps:
            continue
        if result:
            conditions = (c.func(*map(restore, c.args), evaluate=False) for c in result.conditions)
            found[name] = ConditionalFormula(restore(result.expression), tuple(conditions))
    return found


def _parameters_at_q_max(values: Mapping[str, sympy.Expr], tuned: Derivation) -> dict[str, sympy.Expr]:
    """The optimal parameters at x = 0 and d = budget(0), the point that determines Q_max."""
    if tuned.budget is None or tuned.q_bar_max is None:
        return {}
    point = {x: sympy.S.Zero, d: substitute(tuned.budget, {x: sympy.S.Zero})}
    prover = in_excess(tuned.bound)[1].within({G: POSITIVE})
    found = {name: substitute(value, point) for name, value in values.items()}
    infinite = (sympy.nan, sympy.zoo, sympy.oo)
    return {name: shortest_form(value, prover) for name, value in found.items() if not value.has(*infinite)}


@lru_cache(maxsize=256)
def _derive_cached(bound: Bound) -> Derivation:
    results = _find_formulas(bound)
    derivation = replace(
        Derivation(bound, _objective(bound), None, None),
        _conditions=tuple((name, c) for name, result in results.items() for c in result.conditions),
        **{name: result.expression for name, result in results.items()},
    )
    infimum, minimisers = tune_in_closed_form(bound)
    if not minimisers:
        return derivation
    settings = by_symbol(bound.settings)
    best = {name: substitute(value, settings) for name, value in minimisers.items()}
    tuned = _derive_cached(infimum)
    at_q_max = _parameters_at_q_max(best, tuned) or None
    return replace(derivation, best_parameters=best, q_bar_max_parameters=at_q_max, tuned=tuned)


def derive(bound: BoundLike, *, assume: bool = False) -> Derivation:
    """Derive symbolic formulas for B_min, Q-bar and related quantities, from a bound's D and b alone.

    `Derivation` defines the quantities. The budget and the threshold are found if b can be inverted one
    function at a time, or is a sum of square roots. Q_max then follows for any D, and the other formulas if D
    is KL or a power. The budget is the largest d with b(x, d) <= G. A formula that needs it to be convex in x
    is given only if that is proved.

    Args:
        bound: A Bound, or its name. Open parameters stay as symbols.
        assume: Skip `check` (assumptions A1 and A2) and `prove` (validity).
    """
    bound = checked_bound(bound, assume)
    if clashes := [p.name for p in bound.parameters if p.symbol in (w, r, q, G)]:
        raise PacRegistryError(
            f"derive's formulas use the symbols w, r, q and G. Set or rename the parameter {clashes[0]}."
        )
    return _derive_cached(bound)
