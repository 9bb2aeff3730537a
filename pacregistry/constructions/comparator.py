"""A comparator Delta(x, p): its formula, and the proof or the refutation of its joint convexity."""

import contextvars
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, lru_cache

import numpy as np
import sympy

from pacregistry.arithmetic import balls
from pacregistry.arithmetic.intervals import UNIT, Interval
from pacregistry.assumptions.domain import Domain, setting_domain
from pacregistry.atoms import contains_atom
from pacregistry.atoms.relative_entropy import relative_entropy
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.formulas import FormulaHolder
from pacregistry.bounds.parameter import Parameter
from pacregistry.errors import PacRegistryError
from pacregistry.evaluation.backends.balls import enclose
from pacregistry.evaluation.parameters.ranges import map_to_range
from pacregistry.inequalities.joint_convexity import JointCurvature
from pacregistry.inequalities.prover import Prover
from pacregistry.inequalities.region import Region
from pacregistry.inequalities.rewriting import exact_subs, subexpressions, with_arguments
from pacregistry.inequalities.samples import float_values
from pacregistry.inequalities.steps import Steps, Unproved
from pacregistry.inequalities.tactics import Method
from pacregistry.inequalities.tactics.polynomials import TooHard
from pacregistry.pickling import stored
from pacregistry.step_budget import OutOfSteps, attempt
from pacregistry.symbols import n, x

p = sympy.Symbol("p")
"""The true risk."""
OPEN_UNIT = Interval(Fraction(0), Fraction(1))

# As for one of the assumptions A1 and A2.
_STEPS, _SECONDS = 40_000, 15.0
# Pairs of points that are tried at each setting. Half are far apart, and half are close.
_PAIRS = 4_000
# The sample sizes, and the coordinates in each parameter's range, at which they are tried.
_SIZES, _COORDINATES = (1.0, 100.0, 1e4), (0.0, -3.0, 3.0, -7.0, 7.0)
_MOST_SETTINGS = 45
# A float excess below this share of the values is rounding.
_NOISE = 1e-11


@stored
@dataclass(frozen=True)
class Comparator(FormulaHolder):
    """A function of the empirical risk x in [0, 1] and the true risk p in (0, 1), for n >= `min_n`."""

    formula: sympy.Expr
    parameters: tuple[Parameter, ...]
    min_n: int = 1

    @cached_property
    def constants(self) -> tuple[sympy.Symbol, ...]:
        """The symbols beside x and p that the formula depends on. A range may make it depend on n."""
        has_n = self.formula.has(n) or any(parameter.depends_on_n for parameter in self.parameters)
        return (*[n] * has_n, *(parameter.symbol for parameter in self.parameters))

    @cached_property
    def domain(self) -> Domain:
        holder = Bound("comparator", D=0, b=0, parameters=self.parameters, min_n=self.min_n)
        return setting_domain(holder)

    def prover(self, risks: Interval) -> Prover:
        """For x in `risks` and p in (0, 1). Formulas must be reparametrised by `domain` first."""
        return Prover(Region({**self.domain.box, x: risks, p: OPEN_UNIT}), Method.ALGEBRA)

    def with_continuous_edges(self) -> "Comparator":
        """The comparator with each u log(u/v) as one function, which has its limit 0 where u is 0."""
        prover = self.prover(UNIT)

        def rewritten(node: sympy.Expr) -> sympy.Expr:
            node = with_arguments(node, [rewritten(argument) for argument in node.args])
            for factor in node.args if node.is_Mul else ():
                rest = sympy.Mul(*(other for other in node.args if other is not factor))
                constant, u = rest.as_independent(x, p, as_Add=False)
                if factor.is_Add and u != 1 and any(log.has(x) for log in factor.atoms(sympy.log)):
                    return sympy.Add(*(rewritten(rest * term) for term in factor.args))
                if factor.func is sympy.log and u != 1:
                    # The logarithm may hold u/v or v/u, and the sign of u may have moved to the constant.
                    for side, power in itertools.product((1, -1), repeat=2):
                        v = sympy.cancel(side * u / factor.args[0] ** power)
                        if prover.is_real(v) and prover.holds(side * u) and prover.holds(v, strict=True):
                            return side * power * constant * relative_entropy(side * u, v)
            return node

        return Comparator(rewritten(self.formula), self.parameters, self.min_n)

    def convexity(self) -> Steps:
        """A proof that it is real and jointly convex on [0, 1] x (0, 1), or else it raises Unproved."""
        found = _convexity(self)
        if isinstance(found, Unproved):
            raise found
        return found

    @property
    def is_convex(self) -> bool:
        """Whether that is proved."""
        return not isinstance(_convexity(self), Unproved)

    def settings(self) -> list[dict[str, float]]:
        """A few values of n and the parameters, the most ordinary first."""
        sizes = [max(size, self.min_n) for size in _SIZES[: 3 if n in self.constants else 1]]
        choices = itertools.product(*[_COORDINATES] * len(self.parameters), sizes)
        return [
            {"n": size} | {u.name: _short(u, z, size) for u, z in zip(self.parameters, zs, strict=True)}
            for *zs, size in itertools.islice(choices, _MOST_SETTINGS)
        ]

    def refuse_if_refuted(self, name: str) -> None:
        """Raise an error with a point where it is not real, or with two points and their midpoint."""
        source = np.random.default_rng(0)
        for setting, digits in itertools.product(self.settings(), (1, 3)):
            # Short decimals come first, so that a reader can check the witness.
            scale = 10**digits
            centres = source.integers(0, scale + 1, (2, _PAIRS))
            steps = np.round(source.uniform(-1, 1, (2, _PAIRS)) * scale ** source.uniform(0, 1, _PAIRS))
            points = np.stack([centres - steps, centres, centres + steps], axis=1).astype(int)
            inside = (points[0] >= 0) & (points[0] <= scale) & (points[1] > 0) & (points[1] < scale)
            points = points[:, :, inside.all(axis=0)]
            values = float_values(self.formula, setting | {"x": points[0] / scale, "p": points[1] / scale})
            values = np.broadcast_to(values, points.shape[1:])
            with np.errstate(all="ignore"):
                excess = values[1] - (values[0] + values[2]) / 2 - _NOISE * np.abs(values).sum(axis=0)
            worst = int(np.argmax(np.nan_to_num(excess, nan=np.inf, neginf=np.inf)))
            if not excess[worst] <= 0 or np.isinf(excess[worst]):
                triple = [[Fraction(int(u), scale) for u in point] for point in points[:, :, worst].T]
                self._refuse_if_confirmed(name, setting, triple)

    def _refuse_if_confirmed(
        self, name: str, setting: dict[str, float], points: Sequence[Sequence[Fraction]]
    ) -> None:
        at = ", ".join(f"{symbol} = {setting[symbol.name]:.15g}" for symbol in self.constants)
        opening = f"The comparator of {name}{f', at {at},' * bool(at)} is not"
        places = [f"({float(risk):g}, {float(truth):g})" for risk, truth in points]
        values = []
        for place, (risk, truth) in zip(places, points, strict=True):
            try:
                values.append(enclose(self.formula, {**setting, "x": risk, "p": truth}))
            except balls.NotReal:
                values.append(balls.UNKNOWN)
            if not values[-1].is_finite():
                raise PacRegistryError(
                    f"{opening} a real number at (x, p) = {place}. It must be one for x in [0, 1] and "
                    "p in (0, 1)."
                )
        with balls.precision(128):
            excess = values[1] - (values[0] + values[2]) / 2
        if excess > 0:
            first, middle, last = (f"{float(value):.8g}" for value in values)
            raise PacRegistryError(
                f"{opening} jointly convex in (x, p), as the theorem needs. It is {first} at {places[0]} and "
                f"{last} at {places[2]}. At their midpoint {places[1]} it is {middle}, which is "
                f"{float(excess):.3g} above their mean."
            )


def _short(parameter: Parameter, z: float, size: float) -> float:
    """The parameter's value at a coordinate, to few digits if those stay inside its range."""
    value = float(map_to_range(parameter, z, np.float64(size)))
    low, high = parameter.at(size).limits
    return rounded if low < (rounded := float(f"{value:.2g}")) < high else value


@lru_cache(maxsize=256)
def _convexity(comparator: Comparator) -> Steps | Unproved:
    """This has a budget of its own, so that no verdict depends on which proof needed it first."""
    formula = comparator.domain.reparametrise(comparator.formula)

    def proof() -> Steps:
        closed, inside = comparator.prover(UNIT), JointCurvature(comparator.prover(OPEN_UNIT), x, p)
        if (part := closed.why_not_real(formula)) is not None:
            raise Unproved(part, "is real for x in [0, 1] and p in (0, 1)")
        # Convexity inside extends to the edges x = 0 and x = 1 if the formula is continuous there. A
        # comparison that ties along an edge, for some n or parameter, could give the edge values of its own.
        jumps = contains_atom(formula, lambda atom: atom.regularity == "discontinuous", x, p)
        for test, edge in itertools.product(subexpressions(formula, sympy.Rel), (sympy.S.Zero, sympy.S.One)):
            jumps |= test.has(x) and not inside.is_seldom_zero(exact_subs(test.lhs - test.rhs, {x: edge}))
        if jumps:
            raise Unproved(formula, "is continuous")
        return inside.prove(formula)

    try:
        return contextvars.Context().run(attempt, proof, _STEPS, _SECONDS)
    except Unproved as failure:
        return failure
    except (OutOfSteps, TooHard):
        return Unproved(comparator.formula, "is jointly convex")
