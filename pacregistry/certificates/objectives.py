"""A bound as a training loss."""

import math
from collections.abc import Sequence
from functools import partial
from typing import NoReturn

import sympy

from pacregistry.arithmetic import wide
from pacregistry.arithmetic.autodiff import EDGE, Framework, Tensor, framework_of
from pacregistry.arithmetic.wide import Number
from pacregistry.atoms import atom_of
from pacregistry.boundary import inputs
from pacregistry.certificates.certificate import certify
from pacregistry.certificates.evidence import Measure, one_of, require_usable
from pacregistry.certificates.top import top_of
from pacregistry.declaration.bound import Bound
from pacregistry.declaration.exact import by_symbol, substitute
from pacregistry.errors import PacRegistryError
from pacregistry.hints import Floats
from pacregistry.numerics.arrays import Tensors
from pacregistry.numerics.batches import Setting
from pacregistry.numerics.forms import divergence_form
from pacregistry.numerics.model import model_of
from pacregistry.numerics.program import Program
from pacregistry.numerics.tuner import Tuner
from pacregistry.registry.lookup import BoundLike
from pacregistry.rigorous import balls
from pacregistry.symbols import d, delta, n
from pacregistry.validity.gate import admitted

# The caller's KL, Renyi divergence or d. As a real symbol, it lets sympy cancel powers of its exponential.
_GIVEN = sympy.Symbol("given divergence", real=True)
# Enough to give back the same float.
_FLOAT_DIGITS = 17


class Objective:
    """What `objective` returns. Call it with the risk and one of `kl`, `renyi` and `divergence`."""

    def __init__(self, bound: Bound, n: float, delta: float) -> None:
        self.bound, self.n, self.delta = bound, n, delta
        self._programs: dict[Measure, Program] = {}

    def __call__(
        self, risk: Tensor, *, kl: Tensor = None, renyi: Tensor = None, divergence: Tensor = None
    ) -> Tensor:
        """The bound, as a torch or JAX array if an argument is one. Arguments broadcast."""
        measure, given = one_of(kl, renyi, divergence)
        framework = framework_of(risk, given)
        if framework is None:
            setting = {"kl": kl, "renyi": renyi, "divergence": divergence}
            return certify(self.bound, risk, n=self.n, delta=self.delta, assume=True, **setting).value
        if measure not in self._programs:
            self._programs[measure] = self._compile(measure)
        risk, given = framework.array(risk), framework.array(given)
        # Only the ends are clamped. A risk outside the range is a mistake, and must not look like a result.
        outside = (risk < 0) | (risk > self.bound.max_loss)
        ceiling = self.bound.max_loss * (1 - framework.epsilon)
        risk = framework.where(outside, math.nan, framework.clamp(risk, EDGE, ceiling))
        tuned = {
            p.name: framework.implicit(
                partial(self._tune, p.name, measure), partial(self._no_slope, framework), risk, given
            )
            for p in self.bound.parameters
        }
        return self._programs[measure](Tensors(framework), {"x": risk, _GIVEN.name: given} | tuned)

    def _tune(self, name: str, measure: Measure, risk: Floats, given: Floats) -> Floats:
        """The best value of one open parameter."""
        model, top = model_of(self.bound), top_of(self.bound)

        def point(data: Setting) -> tuple[Floats, Number]:
            form, value = model.divergence, wide.narrow(data[_GIVEN.name])
            if measure == "divergence":
                excess = wide.subtract(value, form.at_one(data))
            else:
                excess = form.per_posterior(value, data)
            return wide.narrow(data["x"]), top.clipped(excess, data) if top else excess

        points = inputs.setting(self.bound, self.n, self.delta) | {"x": risk, _GIVEN.name: given}
        return wide.narrow(Tuner(model, self.bound.parameters).best(point, points)[name])

    def _no_slope(self, framework: Framework, _: Tensor, risk: Tensor, given: Tensor) -> Sequence[Tensor]:
        """At its optimum, a parameter's change has no effect of the first order, but one of the second."""

        def refuse(*_: Tensor) -> NoReturn:
            name = self.bound.parameters[0].name
            raise PacRegistryError(
                f"{self.bound.name} tunes {name} at each call, so only its first derivatives are available. "
                f"For higher ones set it, as in '{self.bound.name}:{name}=...'."
            )

        zero = framework.implicit(lambda risk, _: 0 * risk, refuse, risk, given)
        return zero, zero

    def _compile(self, measure: Measure) -> Program:
        require_usable(self.bound, measure)
        form = divergence_form(self.bound.family.D)
        settings = by_symbol(self.bound.settings)
        scale, order = (substitute(part, settings) for part in (form.scale, form.order))
        # As one exponential, sympy cancels the power that b takes of d, which would otherwise overflow.
        excess = scale * (_GIVEN if measure == "kl" else sympy.exp((order - 1) * _GIVEN) - 1)
        return Program(self._fold(self._at(_GIVEN if measure == "divergence" else excess + self.bound.d_min)))

    def _at(self, divergence: sympy.Expr) -> sympy.Expr:
        """b at this d, or at the top of d's range if b may fall beyond it."""
        top = top_of(self.bound)
        if top is None or top.grows_beyond:
            return substitute(self.bound.b, {d: divergence})
        # The branch that is not taken gets a d inside the range, since a NaN there would spoil the gradient.
        below = divergence < top.d_max
        inside = sympy.Piecewise((divergence, below), ((self.bound.d_min + top.d_max) / 2, True))
        return sympy.Piecewise((substitute(self.bound.b, {d: inside}), below), (top.formula, True))

    def _fold(self, node: sympy.Basic) -> sympy.Basic:
        """Work out exactly whatever depends on n and delta alone."""
        if isinstance(node, sympy.Expr) and not node.is_Rational and node.free_symbols <= {n, delta}:
            value = balls.enclose(node, {"n": self.n, "delta": self.delta})
            return sympy.Float(float(value), _FLOAT_DIGITS)
        if (atom := atom_of(node)) and atom.trusted:
            raise PacRegistryError(
                f"{self.bound.name} applies a plugin's own function to x or d, so it has no gradient."
            )
        return node.func(*map(self._fold, node.args)) if node.args else node

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_programs": {}}


def objective(bound: BoundLike, *, n: float, delta: float, assume: bool = False) -> Objective:
    """The bound as a function of the risk and the divergence that torch and JAX can differentiate.

    The slope in the risk can be infinite at 0, so risks below 1e-12 are treated as 1e-12, and likewise at
    the largest loss. Open uniform parameters are tuned at each call, and then only first derivatives are
    available. Fixed ones must be set.

    Args:
        bound: A `Bound`, or a registered name.
        n: The number of examples. It is one number, as `delta` is.
        delta: The failure probability.
        assume: Skip the checks of A1, A2 and validity.
    """
    bound = admitted(bound, assume)
    setting = inputs.setting(bound, n, delta)
    if fixed := bound.open_of_kind("fixed"):
        raise PacRegistryError(
            f"objective needs the fixed parameter {fixed[0].name} of {bound.name} set before the data, as in "
            f"'{bound.name}:{fixed[0].name}=...'."
        )
    return Objective(bound, *(inputs.single(name, setting[name]) for name in ("n", "delta")))
