"""`derive`: the floor, the phase transition, B_min and Q-bar of any bound, as formulas."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import lru_cache, partial

import sympy

from pacregistry.arithmetic.intervals import POSITIVE, Interval
from pacregistry.assumptions.domain import primed, setting_domain
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.exact import by_symbol, substitute
from pacregistry.bounds.registry.lookup import BoundLike
from pacregistry.errors import PacRegistryError
from pacregistry.pickling import public
from pacregistry.prior_mass.symbolic.closed_forms import ClosedForms, ConditionalFormula
from pacregistry.prior_mass.symbolic.display import LABELS, as_latex, as_text
from pacregistry.prior_mass.symbolic.optimal_parameters import closed_tuning, tuned_bound
from pacregistry.prior_mass.symbolic.simplification import tidied
from pacregistry.prior_mass.symbolic.structure import in_excess
from pacregistry.step_budget import OutOfSteps, limited
from pacregistry.symbols import G, T, d, q, r, t, w, x
from pacregistry.validity.gate import admitted

# For each formula. The catalogue's hardest needs under a tenth of this.
_STEPS = 100_000
# Sign proofs work on open sets, so a set parameter that stays a symbol gets a range this narrow.
_SLIVER = Fraction(1, 10**30)


@public
@dataclass(frozen=True, repr=False)
class Derivation:
    """What follows from a bound's D and b, for a prior with mass q on risk r and the rest on risk 0.

    Each formula is a sympy expression in the symbols named below, n, delta and the open parameters, or None
    where none was found. It is right wherever `conditions_for` it hold, and each parameter is in its range.
    B_min, Q-bar and Q_max of Catoni's
    bound are those of Picard-Weibel et al. 2025. The rest is derived by this library.

    Attributes:
        bound: The bound.
        objective: The bound for the posterior with weight w on risk r. B_min is its least value on [0, q].
        b_min: B_min in r and q.
        q_bar: Q-bar in r > 0 and the target G.
        floor: b(0, D(1)), below which no prior goes.
        budget: The largest d with b(x, d) <= G.
        threshold: The r of the phase transition, where b(r, D(1)) = G. Up to it no mass is needed.
        q_bar_max: Q_max, the mass that a posterior wholly on risk 0 needs. Q-bar never exceeds it.
        q_bar_lower: A mass that Q-bar is never below, past the threshold.
        b_min_dual: A formula in r, q and T whose infimum over T > 0 is B_min. It may have several dips.
        exact_from: If D is a power, an r from which on Q-bar equals Q_max. It may do so sooner.
        best_parameters: For each open parameter that has one, its best value at a given x and d.
        q_bar_max_parameters: Those of these values that make Q_max least, in G.
        tuned: The derivation for the bound with `best_parameters` put in, which is the least over them.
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
        """Every inequality that some formula needs. Where all hold, every formula is right."""
        return tuple(dict.fromkeys(condition for _, condition in self._conditions))

    @property
    def dual_variable(self) -> sympy.Symbol:
        """The symbol T, or T_ if the bound has a parameter named T."""
        return _dual_variable(self.bound)

    def conditions_for(self, name: str) -> tuple[sympy.Rel, ...]:
        """The inequalities under which one formula, such as "q_bar_max", is right."""
        if name not in LABELS:
            raise PacRegistryError(f"name = {name!r} must be one of {', '.join(LABELS)}.")
        return tuple(condition for owner, condition in self._conditions if owner == name)

    def __repr__(self) -> str:
        return as_text(self)

    def _repr_latex_(self) -> str:
        return as_latex(self)


def _dual_variable(bound: Bound) -> sympy.Symbol:
    return sympy.Symbol("T_") if any(p.symbol == T for p in bound.family.parameters) else T


def _objective(bound: Bound) -> sympy.Expr:
    atoms = (1 - q, 1 - w), (q, w)
    divergence = sum(prior * substitute(bound.D, {t: posterior / prior}) for prior, posterior in atoms)
    objective = substitute(bound.b, {x: r * w, d: divergence})
    # Unpickling gives each |u| sympy's own form, so it gets that form from the start.
    return substitute(objective, {node: sympy.Abs(*node.args) for node in objective.atoms(sympy.Abs)})


def _late_settings(bound: Bound) -> dict[sympy.Symbol, sympy.Rational]:
    """The settings that are put in last.

    With a fraction in an exponent, sympy would multiply out the powers on the way. With an end that depends
    on n, the proofs need to know that the value lies within it.
    """
    family = bound.family
    exponents = sympy.Tuple(*(node.exp for node in sympy.Tuple(family.D, family.b).atoms(sympy.Pow)))
    placed = setting_domain(family).reparametrised
    settings = by_symbol(bound.settings)
    return {s: v for s, v in settings.items() if s in placed or (exponents.has(s) and not v.is_Integer)}


def _unplaced(bound: Bound) -> dict[sympy.Symbol, sympy.Expr]:
    """Each primed symbol, in terms of its parameter."""
    found = {}
    for symbol, place in setting_domain(bound).reparametrised.items():
        share = primed(symbol)
        found[share] = (symbol - place.xreplace({share: 0})) / place.diff(share)
    return found


def _results(bound: Bound) -> dict[str, ConditionalFormula]:
    late = _late_settings(bound)
    early = bound.family.set(**{k: v for k, v in bound.settings.items() if sympy.Symbol(k) not in late})
    box, unplaced = setting_domain(early).box, _unplaced(early)
    near = {s: Interval(Fraction(v) - _SLIVER, Fraction(v) + _SLIVER).meet(box[s]) for s, v in late.items()}
    formulas, found = ClosedForms(early, near, _dual_variable(bound)), {}

    def finished(expression: sympy.Expr) -> sympy.Expr:
        return substitute(substitute(expression, unplaced), late)

    for name in list(LABELS)[1:]:
        try:
            result = limited(partial(getattr, formulas, name), _STEPS)
        except OutOfSteps:
            continue
        if result:
            conditions = (c.func(*map(finished, c.args), evaluate=False) for c in result.conditions)
            found[name] = ConditionalFormula(finished(result.expression), tuple(conditions))
    return found


def _at_q_bar_max(values: Mapping[str, sympy.Expr], tuned: Derivation) -> dict[str, sympy.Expr]:
    """The best values for the posterior that is wholly on risk 0 and spends its whole budget."""
    if tuned.budget is None or tuned.q_bar_max is None:
        return {}
    point = {x: sympy.S.Zero, d: substitute(tuned.budget, {x: sympy.S.Zero})}
    prover = in_excess(tuned.bound)[1].within({G: POSITIVE})
    found = {name: substitute(value, point) for name, value in values.items()}
    infinite = (sympy.nan, sympy.zoo, sympy.oo)
    return {name: tidied(value, prover) for name, value in found.items() if not value.has(*infinite)}


@lru_cache(maxsize=256)
def _derived(bound: Bound) -> Derivation:
    results = _results(bound)
    derivation = replace(
        Derivation(bound, _objective(bound), None, None),
        _conditions=tuple((name, c) for name, result in results.items() for c in result.conditions),
        **{name: result.expression for name, result in results.items()},
    )
    tuning = closed_tuning(bound)
    if tuning is None:
        return derivation
    settings = by_symbol(bound.settings)
    best = {name: substitute(value, settings) for name, value in tuning.values.items()}
    tuned = _derived(tuned_bound(bound, tuning))
    at_most = _at_q_bar_max(best, tuned) or None
    return replace(derivation, best_parameters=best, q_bar_max_parameters=at_most, tuned=tuned)


def derive(bound: BoundLike, *, assume: bool = False) -> Derivation:
    """A bound's floor, budget, threshold and Q_max, and formulas for B_min and Q-bar, from its D and b alone.

    The budget and the threshold are found if b can be undone one function at a time, or is a sum of square
    roots. Q_max then follows for any D, and the other formulas if D is KL or a power. A formula that needs
    the budget to be convex is given only if that is proved.

    Args:
        bound: A Bound, or its name. Open parameters stay as symbols.
        assume: Skip the checks of A1, A2 and validity.
    """
    bound = admitted(bound, assume)
    if clashes := [p.name for p in bound.parameters if p.symbol in (w, r, q, G)]:
        raise PacRegistryError(
            f"derive writes its answers in w, r, q and G. Set or rename the parameter {clashes[0]}."
        )
    return _derived(bound)
