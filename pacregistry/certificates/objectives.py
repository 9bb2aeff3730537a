"""`objective`: a bound as a training loss that torch or JAX can differentiate.

b is compiled into the framework's own operations. Open uniform parameters are optimised outside the graph,
which by the envelope theorem leaves the first derivatives correct.
"""

import math
from collections.abc import Sequence
from functools import partial
from typing import NoReturn

import sympy

from pacregistry.arguments import inputs
from pacregistry.arithmetic import wide
from pacregistry.arithmetic.autodiff import EDGE, Framework, Tensor, framework_of
from pacregistry.arithmetic.batches import Setting
from pacregistry.arithmetic.wide import Number
from pacregistry.atoms import atom_of
from pacregistry.atoms.defined import DefinedCall
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.building import substitute
from pacregistry.bounds.constants import by_symbol
from pacregistry.bounds.registry.lookup import BoundLike
from pacregistry.certificates.certify import certify
from pacregistry.certificates.divergences.cap import divergence_cap
from pacregistry.certificates.divergences.input_kinds import (
    DivergenceInput,
    require_usable_input,
    single_divergence,
)
from pacregistry.certificates.loss_scaling import LossRange, LossScale, range_text, read_loss_range
from pacregistry.certificates.observations import NEGATIVE_ROUNDING
from pacregistry.errors import PacRegistryError
from pacregistry.evaluation.backends.arrays import Tensors
from pacregistry.evaluation.backends.balls import enclose
from pacregistry.evaluation.compiled_bound import compile_bound
from pacregistry.evaluation.compiler import Program
from pacregistry.evaluation.forms import divergence_form
from pacregistry.evaluation.parameters.search import ParameterSearch
from pacregistry.hints import Floats
from pacregistry.pickling import public
from pacregistry.symbols import d, delta, n
from pacregistry.validity.gate import Needs, checked_bound

# The caller's KL, Renyi divergence or d. As a real symbol, it lets sympy cancel powers of its exponential.
_GIVEN = sympy.Symbol("given divergence", real=True)
# Enough decimal digits to round-trip a double.
_FLOAT_DIGITS = 17
# b counts as flat if a much larger risk and divergence raise it by less than this fraction. Single precision
# can still resolve that, and Adam, whose epsilon is 1e-8, no longer follows such gradients.
_FLAT = 1e-6


def _is_known_true(condition: Tensor) -> bool:
    """False inside jit or vmap, where a tensor has no value to inspect."""
    try:
        return bool(condition)
    except (TypeError, RuntimeError):  # What JAX and torch raise there.
        return False


@public
class Objective:
    """A bound as a differentiable function of the empirical risk and the divergence.

    `objective` builds one. Call it as `f(risk, kl=...)`, or with `renyi=` or `divergence=`, as in `certify`.
    """

    loss_range: LossRange | None = None

    def __init__(self, bound: Bound, n: float, delta: float, loss_range: LossRange | None = None) -> None:
        self.bound, self.n, self.delta, self.loss_range = bound, n, delta, loss_range
        self._programs: dict[DivergenceInput, Program] = {}

    def __call__(
        self, risk: Tensor, *, kl: Tensor = None, renyi: Tensor = None, divergence: Tensor = None
    ) -> Tensor:
        """The bound at this empirical risk and one of `kl`, `renyi` and `divergence`, as in `certify`.

        The arguments broadcast. The result is a torch or JAX array if an argument is one.
        """
        kind, given = single_divergence(kl, renyi, divergence)
        framework = framework_of(risk, given)
        if framework is None:
            numbers = {"n": self.n, "delta": self.delta, kind: given}
            return certify(self.bound, risk, **numbers, loss_range=self.loss_range, assume=True).value
        if kind not in self._programs:
            self._programs[kind] = self._compile(kind)
        risk, given = framework.array(risk), framework.array(given)
        scale = LossScale.of(self.bound, self.loss_range)
        # Only the ends are clamped. A risk outside the range is a mistake, and must not look like a result.
        outside = ~((risk >= scale.low) & (risk <= scale.high))
        if _is_known_true(outside.any()):
            raise PacRegistryError(
                f"A risk is outside {range_text((scale.low, scale.high))}, or is NaN. Train on a bounded "
                "loss, such as bounded_cross_entropy, and give its range to `objective` as loss_range."
            )
        if _is_known_true((~(given >= (-math.inf if kind == "divergence" else -NEGATIVE_ROUNDING))).any()):
            raise PacRegistryError(f"{kind} is negative or NaN.")
        ceiling = self.bound.max_loss * (1 - framework.epsilon)
        risk = framework.clamp((risk - scale.low) / scale.unit, EDGE, ceiling)
        risk = framework.where(outside, math.nan, risk)
        return scale.low + scale.unit * self._value_with_fallback_gradient(framework, kind, risk, given)

    def _value_with_fallback_gradient(
        self, framework: Framework, kind: DivergenceInput, risk: Tensor, given: Tensor
    ) -> Tensor:
        """b, with the gradient of x + log(1 + divergence/n) added wherever b is vacuous and flat.

        The gradient of b is 0 there, or lost in rounding, so training would never start.
        """
        value = self._value(framework, kind, risk, given)
        vacuous = value >= (1 - _FLAT) * self.bound.max_loss
        if math.isinf(self.bound.max_loss) or _is_known_true(~vacuous.any()):
            return value
        risk_now, given_now, value_now = map(framework.constant, (risk, given, value))
        higher = (risk_now + self.bound.max_loss) / 2
        further = self._value(framework, kind, higher, given_now + abs(given_now) + self.n)
        is_flat = vacuous & (further <= (1 + _FLAT) * value_now) & (abs(given_now) < math.inf)
        fallback = risk + framework.library.log1p(abs(framework.where(is_flat, given, 0.0)) / self.n)
        return value + framework.where(is_flat, fallback - framework.constant(fallback), 0.0)

    def _value(self, framework: Framework, kind: DivergenceInput, risk: Tensor, given: Tensor) -> Tensor:
        """b, for a risk in the bound's own units."""
        tuned = {
            p.name: framework.implicit(
                partial(self._tune, p.name, kind), partial(self._zero_gradient, framework), risk, given
            )
            for p in self.bound.parameters
        }
        return self._programs[kind](Tensors(framework), {"x": risk, _GIVEN.name: given} | tuned)

    def _tune(self, name: str, kind: DivergenceInput, risk: Floats, given: Floats) -> Floats:
        """The best value of one open parameter."""
        model, cap = compile_bound(self.bound), divergence_cap(self.bound)

        def point(data: Setting) -> tuple[Floats, Number]:
            form, value = model.divergence, wide.narrow(data[_GIVEN.name])
            if kind == "divergence":
                excess = wide.subtract(value, form.at_one(data))
            else:
                excess = form.pointwise_excess(value, data)
            return wide.narrow(data["x"]), cap.clip(excess, data) if cap else excess

        points = inputs.setting(self.bound, self.n, self.delta) | {"x": risk, _GIVEN.name: given}
        return wide.narrow(ParameterSearch(model, self.bound.parameters).minimiser(point, points)[name])

    def _zero_gradient(
        self, framework: Framework, _: Tensor, risk: Tensor, given: Tensor
    ) -> Sequence[Tensor]:
        """The optimal parameter's gradient: 0 is right for b's first derivatives. Higher ones raise."""

        def refuse(*_: Tensor) -> NoReturn:
            name = self.bound.parameters[0].name
            raise PacRegistryError(
                f"{self.bound.name} tunes {name} at each call, so only its first derivatives are available. "
                f"For higher ones set it, as in '{self.bound.name}:{name}=...'."
            )

        zero = framework.implicit(lambda risk, _: 0 * risk, refuse, risk, given)
        return zero, zero

    def _compile(self, kind: DivergenceInput) -> Program:
        require_usable_input(self.bound, kind)
        form = divergence_form(self.bound.family.D)
        settings = by_symbol(self.bound.settings)
        scale, order = (substitute(part, settings) for part in (form.scale, form.order))
        # As one exponential, sympy cancels the power that b takes of d, which would otherwise overflow.
        excess = scale * (_GIVEN if kind == "kl" else sympy.exp((order - 1) * _GIVEN) - 1)
        formula = self._capped_formula(_GIVEN if kind == "divergence" else excess + self.bound.d_min)
        return Program(self._fold_constants(formula))

    def _capped_formula(self, divergence: sympy.Expr) -> sympy.Expr:
        """b at this d, which is capped at d_max if b may decrease beyond d_max."""
        cap = divergence_cap(self.bound)
        if cap is None or cap.is_monotone_beyond:
            return substitute(self.bound.b, {d: divergence})
        # The branch that is not taken gets a d inside the range, since a NaN there would spoil the gradient.
        below = divergence < cap.d_max
        inside = sympy.Piecewise((divergence, below), ((self.bound.d_min + cap.d_max) / 2, True))
        return sympy.Piecewise((substitute(self.bound.b, {d: inside}), below), (cap.formula, True))

    def _fold_constants(self, node: sympy.Basic) -> sympy.Basic:
        """Evaluate in ball arithmetic each subexpression that depends only on n and delta."""
        if isinstance(node, sympy.Expr) and not node.is_Rational and node.free_symbols <= {n, delta}:
            value = enclose(node, {"n": self.n, "delta": self.delta})
            return sympy.Float(float(value), _FLOAT_DIGITS)
        if (atom := atom_of(node)) and atom.trusted:
            raise PacRegistryError(
                f"{self.bound.name} applies a plugin's own function to x or d, so it has no gradient."
            )
        if isinstance(node, DefinedCall):
            return node.atom.build(*map(self._fold_constants, node.atom.operands(node)))
        return node.func(*map(self._fold_constants, node.args)) if node.args else node

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_programs": {}}


def objective(
    bound: BoundLike, *, n: float, delta: float, loss_range: LossRange | None = None, assume: bool = False
) -> Objective:
    """The bound as a function of the empirical risk and the divergence that torch and JAX can differentiate.

    The derivative in the risk can be infinite at 0, so a risk below 1e-12 is treated as 1e-12, and a risk at
    the largest loss as just below it. Open uniform parameters are optimised at each call, and then only first
    derivatives are available. Fixed parameters must be set. Where the bound is vacuous and flat, a substitute
    gradient leads towards a lower risk and divergence.

    A risk outside the loss's range is an error. Inside jit or vmap, where it cannot be checked, it gives NaN.

    Args:
        bound: A `Bound`, or a registered name.
        n: The number of examples, as one number.
        delta: The failure probability, as one number.
        loss_range: The smallest and the largest possible loss, if they are not the bound's own. The risk and
            the result are in the loss's own units.
        assume: Skip `check` (assumptions A1 and A2) and `prove` (validity).
    """
    bound = checked_bound(bound, assume, Needs.VALIDITY)
    setting = inputs.setting(bound, n, inputs.one_delta("delta", delta))
    if fixed := bound.open_of_kind("fixed"):
        raise PacRegistryError(
            f"objective needs the fixed parameter {fixed[0].name} of {bound.name} set before the data, as in "
            f"'{bound.name}:{fixed[0].name}=...'."
        )
    loss_range = read_loss_range(loss_range)
    # A range that the bound cannot take is refused now, and not at the first step.
    LossScale.of(bound, loss_range)
    n, delta = (inputs.scalar(name, setting[name]) for name in ("n", "delta"))
    return Objective(bound, n, delta, loss_range)
