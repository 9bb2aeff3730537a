"""Closed forms for B_min and Q-bar: section 5 of Picard-Weibel et al. 2025 (PW), carried out for any bound.

The prior has mass q on risk r and 1 - q on risk 0, and G is the target. The *floor* is b(0, D(1)), the
*budget* is the largest d with b(x, d) <= G, and the *threshold* is the x with b(x, D(1)) = G. PW treat
Catoni's bound alone; docs/explanation/derivations.md proves the other cases. In this module, the symbol d
stands for the excess divergence d - D(1). A result that cannot be proved is None.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import sympy

from pacregistry.arithmetic.intervals import POSITIVE, Interval
from pacregistry.assumptions.domain import domain_of, setting_domain
from pacregistry.atoms import atom_nodes
from pacregistry.atoms.base import SignCondition
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.building import substitute
from pacregistry.bounds.constants import exact
from pacregistry.evaluation.derivatives import is_elementary
from pacregistry.evaluation.forms import affine_slopes, divergence_form
from pacregistry.inequalities.convexity import prove_convex
from pacregistry.inequalities.prover import Prover
from pacregistry.inequalities.steps import Unproved
from pacregistry.prior_mass.symbolic.inversion import largest_solution
from pacregistry.prior_mass.symbolic.q_max import q_max_formula
from pacregistry.prior_mass.symbolic.simplification import exp_as_powers, flatten_powers, shortest_form
from pacregistry.prior_mass.symbolic.structure import (
    affine_part,
    coefficients,
    in_excess,
    power,
    solve_monomial,
)
from pacregistry.prior_mass.symbolic.tangents import SLOPE, tangent_form, temperature_of
from pacregistry.symbols import G, d, q, r, x

_ZERO = sympy.S.Zero


@dataclass(frozen=True)
class ConditionalFormula:
    """A formula that is valid wherever every inequality in `conditions` holds."""

    expression: sympy.Expr
    conditions: tuple[sympy.Rel, ...] = ()


def _as_inequality(condition: SignCondition) -> sympy.Rel:
    """The condition with its negative terms moved to the other side, as in G < 1."""
    terms = sympy.Add.make_args(condition.expression)
    smaller = -sympy.Add(*(term for term in terms if term.could_extract_minus_sign()))
    relation = sympy.Lt if condition.strict else sympy.Le
    return relation(smaller, condition.expression + smaller, evaluate=False)


def _free_energy(temperature: sympy.Expr) -> sympy.Expr:
    """The minimum of x + T KL at temperature T, which the Gibbs posterior attains (Donsker and Varadhan)."""
    return -temperature * sympy.log(1 - q + q * sympy.exp(-r / temperature))


def _simplify_special_functions(expression: sympy.Expr, prover: Prover) -> sympy.Expr:
    """Replace special functions by elementary ones where their first operand is 0, as in klinv(0, c)."""
    value, level = sympy.symbols(".inverted .level")
    for atom, node in atom_nodes(expression):
        *others, last = atom.operands(node)
        inverse = atom.inverse(len(others), value, *others, last) if others == [0] else None
        if inverse and not atom.elementary and is_elementary(inverse.expression):
            in_range = prover.within({value: atom.range, level: POSITIVE})
            found = largest_solution(inverse.expression, value, level, in_range)
            is_exact = found and all(
                in_range.holds(substitute(need.expression, {value: found.expression}), need.strict)
                for need in inverse.conditions
            )
            if found and is_exact and not found.conditions:
                elementary = substitute(found.expression, {level: last}).replace(sympy.exp, exp_as_powers)
                return _simplify_special_functions(substitute(expression, {node: elementary}), prover)
    return expression


class ClosedForms:
    """The formulas of `Derivation` for one bound, each derived on first use.

    `narrowed` restricts some parameters to less than their declared ranges. `dual_variable` is the variable
    of `b_min_dual`. Results are written in the primed symbols of `setting_domain`, if there are any.
    """

    def __init__(
        self, bound: Bound, narrowed: dict[sympy.Symbol, Interval], dual_variable: sympy.Symbol
    ) -> None:
        self.dual_variable = dual_variable
        self.bound, self.form, self.max_loss = bound, divergence_form(bound.D), exact(bound.max_loss)
        b, prover = in_excess(bound)
        # Sign proofs need fixed ranges, so a parameter whose range depends on n is reparametrised.
        self.b = setting_domain(bound).reparametrise(b)
        # The results are continuous in x, so max_loss, where a factor such as 1 - x vanishes, can be omitted.
        box = {x: Interval.between(0, self.max_loss, high_open=True), G: POSITIVE}
        # If d has a maximum, b need only be monotone up to that value.
        if self.form.kind != "kl" and (max_excess := domain_of(bound).d_max - bound.d_min).is_Rational:
            box[d] = Interval.between(0, max_excess)
        self.prover = prover.within(narrowed | box)
        self.b_at_prior = substitute(self.b, {d: _ZERO})

    @cached_property
    def floor(self) -> ConditionalFormula:
        floor = shortest_form(substitute(self.b_at_prior, {x: _ZERO}), self.prover)
        return ConditionalFormula(_simplify_special_functions(floor, self.prover))

    def _solve_for(
        self, formula: sympy.Expr, variable: sympy.Symbol, maximum: sympy.Expr
    ) -> ConditionalFormula | None:
        """The largest value of the variable with formula <= G, for a G above the floor."""
        found = (
            largest_solution(formula, variable, G, self.prover, maximum) if formula.has(variable) else None
        )
        if found is None:
            return None
        # By A1, the conditions of the inverse are strictest at x = 0.
        at_zero = (replace(u, expression=substitute(u.expression, {x: _ZERO})) for u in found.conditions)
        reachable = sympy.Gt(G, self.floor.expression, evaluate=False)
        conditions = reachable, *map(_as_inequality, at_zero)
        return ConditionalFormula(shortest_form(found.expression, self.prover), conditions)

    @cached_property
    def threshold(self) -> ConditionalFormula | None:
        return self._solve_for(self.b_at_prior, x, self.max_loss)

    @cached_property
    def _excess_budget(self) -> ConditionalFormula | None:
        return self._solve_for(self.b, d, sympy.oo)

    @cached_property
    def budget(self) -> ConditionalFormula | None:
        if self._excess_budget is None:
            return None
        within = sympy.Le(self.b_at_prior, G, evaluate=False)
        if self.threshold and set(self.threshold.conditions) <= set(self._excess_budget.conditions):
            within = sympy.Le(x, self.threshold.expression, evaluate=False)
        budget = self._excess_budget.expression + self.bound.d_min
        return ConditionalFormula(budget, (*self._excess_budget.conditions, within))

    @cached_property
    def _excess_budget_at_zero(self) -> sympy.Expr | None:
        if self._excess_budget is None:
            return None
        value = substitute(self._excess_budget.expression, {x: _ZERO})
        return None if value.has(sympy.nan, sympy.zoo) else shortest_form(value, self.prover)

    @cached_property
    def q_bar_max(self) -> ConditionalFormula | None:
        if self._excess_budget is None or self._excess_budget_at_zero is None:
            return None
        mass = q_max_formula(self.bound, self._excess_budget_at_zero, self.prover)
        conditions = self._excess_budget.conditions
        return None if mass is None else ConditionalFormula(flatten_powers(mass), conditions)

    @cached_property
    def _b_in_norm(self) -> tuple[sympy.Expr, Prover] | None:
        """For D = t**alpha, alpha > 1: b with d standing for the density's alpha-norm, and its `Prover`."""
        order, scale = self.form.order, self.form.scale
        if self.form.kind != "power" or not all(
            self.prover.holds(u, strict=True) for u in (order - 1, scale)
        ):
            return None
        b = flatten_powers(substitute(self.b, {d: scale * (d**order - 1)}), d)
        return b, self.prover.within({d: Interval.between(1, sympy.oo)})

    def _budget_is_convex(self, b: sympy.Expr, prover: Prover, budget: sympy.Expr) -> bool:
        """Whether the largest d with b <= G, which is `budget`, is proved convex in x up to the threshold."""
        if affine_part(b) or tangent_form(b, prover):
            return True
        # If b >= x, the threshold is at most G. With x = G u, the range of u is then (0, 1) for every G.
        rescale = self.prover.holds(self.b_at_prior - x)
        below_one = self.q_bar_max and sympy.Lt(G, 1, evaluate=False) in self.q_bar_max.conditions
        box = {G: Interval.between(0, 1, True, True) if below_one else POSITIVE}
        box[x] = Interval.between(0, 1 if rescale else self.max_loss, True, True)
        try:
            # The formula is continuous, so convexity extends to the ends of the range.
            prove_convex(self.prover.within(box), substitute(budget, {x: G * x}) if rescale else budget, x)
        except Unproved:
            return False
        return True

    @cached_property
    def q_bar_lower(self) -> ConditionalFormula | None:
        """A convex budget lies below its chord from x = 0 to the threshold, for which Q-bar is known."""
        if self.q_bar_max is None or self.threshold is None or self._excess_budget is None:
            return None
        q_max, threshold = self.q_bar_max.expression, self.threshold.expression
        above_threshold = sympy.Gt(r, threshold, evaluate=False)
        conditions = (*dict.fromkeys(self.q_bar_max.conditions + self.threshold.conditions), above_threshold)
        budget = self._excess_budget.expression
        if self.form.kind == "kl" and self._budget_is_convex(self.b, self.prover, budget):
            # PW eq. (6), for the affine bound whose budget is the chord.
            decay = q_max ** (r / threshold)
            return ConditionalFormula((q_max - decay) / (1 - decay), conditions)
        if self._b_in_norm is None:
            return None
        norm_budget = flatten_powers(power(1 + budget / self.form.scale, 1 / self.form.order))
        if self._budget_is_convex(*self._b_in_norm, norm_budget):
            # With prior mass p and posterior weight 1 - w on risk 0, the norm is at least
            # (1 - w) p^(1/order - 1). The chord divided by 1 - w is largest at an end.
            mass = (1 - threshold / r) ** (self.form.order / (self.form.order - 1))
            return ConditionalFormula(sympy.Min(q_max, mass, evaluate=False), conditions)
        return None

    @cached_property
    def exact_from(self) -> ConditionalFormula | None:
        """If D is a power, the r at which `q_bar_lower` reaches Q_max."""
        if self.form.kind != "power" or self.q_bar_lower is None or self.threshold is None:
            return None
        norm = flatten_powers(power(1 + self._excess_budget_at_zero / self.form.scale, 1 / self.form.order))
        # The last condition, that r is above the threshold, does not apply.
        conditions = self.q_bar_lower.conditions[:-1]
        return ConditionalFormula(self.threshold.expression / (1 - 1 / norm), conditions)

    @cached_property
    def _temperature(self) -> sympy.Expr | None:
        """The T for which b is a function of x + T KL."""
        core = affine_part(self.b) if self.form.kind == "kl" else None
        return core and temperature_of(replace(core, d_slope=core.d_slope * self.form.scale), self.prover)

    @cached_property
    def _norm_weight(self) -> sympy.Expr | None:
        """For D = t**2, the k for which b is a function of x + k times the density's norm."""
        core = affine_part(self._b_in_norm[0]) if self._b_in_norm and self.form.order == 2 else None
        return core and temperature_of(core, self.prover)

    @cached_property
    def b_min(self) -> ConditionalFormula | None:
        if self._temperature is not None:
            return ConditionalFormula(substitute(self.b_at_prior, {x: _free_energy(self._temperature)}))
        if self._b_in_norm is None or (k := self._norm_weight) is None:
            return None
        # The minimum of x + k norm is at a stationary point, unless that needs a negative weight on r.
        inner, end = r * q + sympy.sqrt(k**2 - r**2 * q * (1 - q)), k / sympy.sqrt(1 - q)
        inner, end = (substitute(self._b_in_norm[0], {x: u - k, d: sympy.S.One}) for u in (inner, end))
        return ConditionalFormula(
            sympy.Piecewise((inner, sympy.Le(r**2 * (1 - q), k**2)), (end, True), evaluate=False)
        )

    @cached_property
    def q_bar(self) -> ConditionalFormula | None:
        """The inverse of a closed-form B_min, for every r > 0 and G."""
        if self.threshold is None:
            return None
        threshold = self.threshold.expression
        if (temperature := self._temperature) is not None:
            exponent = sympy.expand_mul(-threshold / temperature)
            decay = sympy.exp(-r / temperature)
            # Written as 1 - q, as in PW, a small mass would lose all its digits to cancellation.
            mass = (sympy.exp(exponent, evaluate=False) - decay) / (1 - decay)
            if affine_slopes(self.b_at_prior):
                return ConditionalFormula(sympy.Min(1, sympy.Max(0, mass, evaluate=False), evaluate=False))
            between = [(mass, True)]
        elif (k := self._norm_weight) is None:
            return None
        else:
            level = sympy.expand_mul(threshold + k)
            between = [
                (k**2 / level**2, sympy.Ge(r, level)),
                ((k**2 - (level - r) ** 2) / (r * (2 * level - r)), True),
            ]
        # The threshold's formula is valid only for a G between the floor and b(r, D(1)).
        ends = (0, sympy.Ge(G, substitute(self.b_at_prior, {x: r}))), (1, sympy.Lt(G, self.floor.expression))
        return ConditionalFormula(sympy.Piecewise(*ends, *between, evaluate=False))

    @cached_property
    def b_min_dual(self) -> ConditionalFormula | None:
        """A formula whose infimum over `dual_variable` > 0 is B_min."""
        variable = self.dual_variable
        form = tangent_form(self.b, self.prover) if self.form.kind == "kl" and not self.b_min else None
        if form is None:
            return None
        positive = self.prover.within({variable: POSITIVE})
        temperature = form.temperature * self.form.scale
        slope = solve_monomial(temperature, SLOPE, variable)
        if slope is None:
            # The temperatures may not cover (0, oo). The dual variable is then the tangent's contribution to
            # the slope in x, provided that this ranges over (0, oo) as SLOPE does.
            slope = solve_monomial(form.x_slope.as_independent(SLOPE, as_Add=True)[1], SLOPE, variable)
            slope = slope if slope is not None and positive.holds(slope, strict=True) else variable
        temperature = sympy.factor(substitute(temperature, {SLOPE: slope}))
        dual = substitute(form.b, {SLOPE: slope, d: _ZERO})
        if dual.count(x) > 1 and (line := coefficients(dual, x, 1)):
            dual = line[0] + line[1] * x
        return ConditionalFormula(substitute(shortest_form(dual, positive), {x: _free_energy(temperature)}))
