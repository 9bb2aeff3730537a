"""Section 5 of Picard-Weibel et al. 2025 (PW), carried out for any bound.

All but Catoni's case is our own derivation. Throughout, d stands for its excess over D(1), and a result that
cannot be proved is None.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import sympy

from pacregistry.arithmetic.intervals import POSITIVE, Interval
from pacregistry.assumptions.domain import domain_of, setting_domain
from pacregistry.atoms import applied, holds_any
from pacregistry.atoms.base import SignCondition
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.exact import exact, substitute
from pacregistry.evaluation.forms import affine_slopes, divergence_form
from pacregistry.inequalities.convexity import prove_convex
from pacregistry.inequalities.prover import Prover
from pacregistry.inequalities.steps import Unproved
from pacregistry.prior_mass.symbolic.inversion import largest
from pacregistry.prior_mass.symbolic.q_max import point_mass
from pacregistry.prior_mass.symbolic.simplification import exponential, one_power, tidied
from pacregistry.prior_mass.symbolic.structure import (
    affine_part,
    coefficients,
    in_excess,
    power,
    solve_monomial,
)
from pacregistry.prior_mass.symbolic.tangents import SLOPE, tangents_of, temperature_of
from pacregistry.symbols import G, d, q, r, x

_ZERO = sympy.S.Zero


@dataclass(frozen=True)
class ConditionalFormula:
    """A formula that is right wherever every inequality in `conditions` holds."""

    expression: sympy.Expr
    conditions: tuple[sympy.Rel, ...] = ()


def _inequality(need: SignCondition) -> sympy.Rel:
    """The demand with its negative terms moved to the other side, as in G < 1."""
    terms = sympy.Add.make_args(need.expression)
    smaller = -sympy.Add(*(term for term in terms if term.could_extract_minus_sign()))
    return (sympy.Lt if need.strict else sympy.Le)(smaller, need.expression + smaller, evaluate=False)


def _free_energy(temperature: sympy.Expr) -> sympy.Expr:
    """The least x + T KL, which the Gibbs posterior reaches (Donsker and Varadhan)."""
    return -temperature * sympy.log(1 - q + q * sympy.exp(-r / temperature))


def _elementary(expression: sympy.Expr, prover: Prover) -> sympy.Expr:
    """The same, without any special function whose inverse has become elementary, as kl has at x = 0."""
    value = sympy.Symbol(".inverted")
    for atom, node in applied(expression):
        *others, last = atom.operands(node)
        inverse = atom.inverse(len(others), value, *others, last) if others == [0] else None
        if inverse and not atom.elementary and not holds_any(inverse.expression, lambda a: not a.elementary):
            level = sympy.Symbol(".level")
            found = largest(
                inverse.expression, value, level, prover.within({value: atom.range, level: POSITIVE})
            )
            if found and not found.conditions:
                plain = substitute(found.expression, {level: last}).replace(sympy.exp, exponential)
                return _elementary(substitute(expression, {node: plain}), prover)
    return expression


class ClosedForms:
    """What can be derived for one bound.

    `narrowed` holds ranges within those that the bound declares. `dual` is the variable of `b_min_dual`.
    Results hold the primed symbols of `setting_domain`, if it has any.
    """

    def __init__(self, bound: Bound, narrowed: dict[sympy.Symbol, Interval], dual: sympy.Symbol) -> None:
        self.dual = dual
        self.bound, self.form, self.top = bound, divergence_form(bound.D), exact(bound.max_loss)
        b, prover = in_excess(bound)
        # A range that depends on n is no box, so such a parameter is written by its place in that range.
        self.b = setting_domain(bound).reparametrise(b)
        # The results are continuous in x, so its top, where a factor such as 1 - x vanishes, can be left out.
        box = {x: Interval.between(0, self.top, high_open=True), G: POSITIVE}
        # Where d has a top, b need only grow up to there.
        if self.form.kind != "kl" and (most := domain_of(bound).d_max - bound.d_min).is_Rational:
            box[d] = Interval.between(0, most)
        self.prover = prover.within(narrowed | box)
        self.at_prior = substitute(self.b, {d: _ZERO})

    @cached_property
    def floor(self) -> ConditionalFormula:
        return ConditionalFormula(
            _elementary(tidied(substitute(self.at_prior, {x: _ZERO}), self.prover), self.prover)
        )

    def _largest(
        self, formula: sympy.Expr, variable: sympy.Symbol, top: sympy.Expr
    ) -> ConditionalFormula | None:
        """The largest value of the variable with formula <= G, for a G above the floor."""
        found = largest(formula, variable, G, self.prover, top) if formula.has(variable) else None
        if found is None:
            return None
        # By A1, what the inverse needs is hardest to meet at x = 0.
        needs = (replace(u, expression=substitute(u.expression, {x: _ZERO})) for u in found.conditions)
        reachable = sympy.Gt(G, self.floor.expression, evaluate=False)
        return ConditionalFormula(
            tidied(found.expression, self.prover), (reachable, *map(_inequality, needs))
        )

    @cached_property
    def threshold(self) -> ConditionalFormula | None:
        return self._largest(self.at_prior, x, self.top)

    @cached_property
    def _excess_budget(self) -> ConditionalFormula | None:
        return self._largest(self.b, d, sympy.oo)

    @cached_property
    def budget(self) -> ConditionalFormula | None:
        if self._excess_budget is None:
            return None
        within = sympy.Le(self.at_prior, G, evaluate=False)
        if self.threshold and set(self.threshold.conditions) <= set(self._excess_budget.conditions):
            within = sympy.Le(x, self.threshold.expression, evaluate=False)
        budget = self._excess_budget.expression + self.bound.d_min
        return ConditionalFormula(budget, (*self._excess_budget.conditions, within))

    @cached_property
    def _first_excess(self) -> sympy.Expr | None:
        """B(0) - D(1)."""
        if self._excess_budget is None:
            return None
        value = substitute(self._excess_budget.expression, {x: _ZERO})
        return None if value.has(sympy.nan, sympy.zoo) else tidied(value, self.prover)

    @cached_property
    def q_bar_max(self) -> ConditionalFormula | None:
        if self._excess_budget is None or self._first_excess is None:
            return None
        mass = point_mass(self.bound, self._first_excess, self.prover)
        return None if mass is None else ConditionalFormula(one_power(mass), self._excess_budget.conditions)

    @cached_property
    def _in_norm(self) -> tuple[sympy.Expr, Prover] | None:
        """For a power above 1, b with d standing for the norm of the posterior's density, and its prover."""
        order, scale = self.form.order, self.form.scale
        if self.form.kind != "power" or not all(
            self.prover.holds(u, strict=True) for u in (order - 1, scale)
        ):
            return None
        b = one_power(substitute(self.b, {d: scale * (d**order - 1)}), d)
        return b, self.prover.within({d: Interval.between(1, sympy.oo)})

    def _is_convex(self, b: sympy.Expr, prover: Prover, budget: sympy.Expr) -> bool:
        """Whether the largest d with b <= G, which is `budget`, is proved convex in x up to the threshold."""
        if affine_part(b) or tangents_of(b, prover):
            return True
        # Where b is never below x the threshold is at most G, and x = G u has a range that is free of G.
        below_target = self.prover.holds(self.at_prior - x)
        capped = sympy.Lt(G, 1, evaluate=False) in (self.q_bar_max.conditions if self.q_bar_max else ())
        box = {G: Interval.between(0, 1, True, True) if capped else POSITIVE}
        box[x] = Interval.between(0, 1 if below_target else self.top, True, True)
        try:
            # Its formula is continuous, so it is convex at the ends of the range too.
            prove_convex(
                self.prover.within(box), substitute(budget, {x: G * x}) if below_target else budget, x
            )
        except Unproved:
            return False
        return True

    def _past_threshold(self) -> tuple[sympy.Expr, sympy.Expr, tuple[sympy.Rel, ...]] | None:
        """Q_max and the threshold, with the conditions for both and for an r past the threshold."""
        if self.q_bar_max is None or self.threshold is None:
            return None
        most, edge = self.q_bar_max.expression, self.threshold.expression
        past = sympy.Gt(r, edge, evaluate=False)
        return most, edge, (*dict.fromkeys(self.q_bar_max.conditions + self.threshold.conditions), past)

    @cached_property
    def _norm_is_convex(self) -> bool:
        if self._in_norm is None or self._excess_budget is None:
            return False
        moment = 1 + self._excess_budget.expression / self.form.scale
        return self._is_convex(*self._in_norm, one_power(power(moment, 1 / self.form.order)))

    @cached_property
    def q_bar_lower(self) -> ConditionalFormula | None:
        """A convex budget lies under its chord from x = 0 to the threshold, and that line can be solved."""
        if (known := self._past_threshold()) is None or self._excess_budget is None:
            return None
        most, edge, conditions = known
        if self.form.kind == "kl" and self._is_convex(self.b, self.prover, self._excess_budget.expression):
            # PW eq. (6), for the bound of Catoni's kind whose budget is the chord.
            fade = most ** (r / edge)
            return ConditionalFormula((most - fade) / (1 - fade), conditions)
        if self._norm_is_convex:
            # The norm is at least (1 - w) p^(1/order - 1), and the chord over 1 - w is largest at an end.
            order = self.form.order
            return ConditionalFormula(
                sympy.Min(most, (1 - edge / r) ** (order / (order - 1)), evaluate=False), conditions
            )
        return None

    @cached_property
    def exact_from(self) -> ConditionalFormula | None:
        """The r at which the lower limit for a power reaches Q_max."""
        if (known := self._past_threshold()) is None or not self._norm_is_convex:
            return None
        _, edge, conditions = known
        norm = one_power(power(1 + self._first_excess / self.form.scale, 1 / self.form.order))
        return ConditionalFormula(edge / (1 - 1 / norm), conditions[:-1])

    @cached_property
    def _temperature(self) -> sympy.Expr | None:
        """The T for which b is a function of x + T KL."""
        core = affine_part(self.b) if self.form.kind == "kl" else None
        return core and temperature_of(replace(core, d_slope=core.d_slope * self.form.scale), self.prover)

    @cached_property
    def _norm_weight(self) -> sympy.Expr | None:
        """For the order 2, the k for which b is a function of x + k norm."""
        core = affine_part(self._in_norm[0]) if self._in_norm and self.form.order == 2 else None
        return core and temperature_of(core, self.prover)

    @cached_property
    def b_min(self) -> ConditionalFormula | None:
        if self._temperature is not None:
            return ConditionalFormula(substitute(self.at_prior, {x: _free_energy(self._temperature)}))
        if self._in_norm is None or (k := self._norm_weight) is None:
            return None
        # The least x + k norm is at a stationary point, or at w = 0 if that point lies below 0.
        inner, end = r * q + sympy.sqrt(k**2 - r**2 * q * (1 - q)), k / sympy.sqrt(1 - q)
        inner, end = (substitute(self._in_norm[0], {x: u - k, d: sympy.S.One}) for u in (inner, end))
        return ConditionalFormula(
            sympy.Piecewise((inner, sympy.Le(r**2 * (1 - q), k**2)), (end, True), evaluate=False)
        )

    @cached_property
    def q_bar(self) -> ConditionalFormula | None:
        """The inverse of a closed-form B_min, for every r > 0 and G."""
        if self.threshold is None:
            return None
        edge = self.threshold.expression
        if (temperature := self._temperature) is not None:
            exponent = sympy.expand_mul(-edge / temperature)
            fade = sympy.exp(-r / temperature)
            # As 1 less the mass on r, a small mass would lose all its digits.
            mass = (sympy.exp(exponent, evaluate=False) - fade) / (1 - fade)
            if affine_slopes(self.at_prior):
                return ConditionalFormula(sympy.Min(1, sympy.Max(0, mass, evaluate=False), evaluate=False))
            between = [(mass, True)]
        elif (k := self._norm_weight) is None:
            return None
        else:
            level = sympy.expand_mul(edge + k)
            between = [
                (k**2 / level**2, sympy.Ge(r, level)),
                ((k**2 - (level - r) ** 2) / (r * (2 * level - r)), True),
            ]
        # The threshold's formula is right only between the values that b takes.
        ends = (0, sympy.Ge(G, substitute(self.at_prior, {x: r}))), (1, sympy.Lt(G, self.floor.expression))
        return ConditionalFormula(sympy.Piecewise(*ends, *between, evaluate=False))

    @cached_property
    def b_min_dual(self) -> ConditionalFormula | None:
        """A formula whose infimum over `dual` > 0 is B_min."""
        variable = self.dual
        form = tangents_of(self.b, self.prover) if self.form.kind == "kl" and not self.b_min else None
        if form is None:
            return None
        positive = self.prover.within({variable: POSITIVE})
        temperature = form.temperature * self.form.scale
        slope = solve_monomial(temperature, SLOPE, variable)
        if slope is None:
            # The temperatures may not be all of (0, oo). The variable is then the tangent's part of the slope
            # in x, if that runs over the same range as SLOPE does.
            slope = solve_monomial(form.x_slope.as_independent(SLOPE, as_Add=True)[1], SLOPE, variable)
            slope = slope if slope is not None and positive.holds(slope, strict=True) else variable
        temperature = sympy.factor(substitute(temperature, {SLOPE: slope}))
        dual = substitute(form.b, {SLOPE: slope, d: _ZERO})
        if dual.count(x) > 1 and (line := coefficients(dual, x, 1)):
            dual = line[0] + line[1] * x
        return ConditionalFormula(substitute(tidied(dual, positive), {x: _free_energy(temperature)}))
