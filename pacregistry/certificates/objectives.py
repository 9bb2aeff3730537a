"""A bound as a training loss."""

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
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.exact import by_symbol, substitute
from pacregistry.bounds.registry.lookup import BoundLike
from pacregistry.certificates.certify import certify
from pacregistry.certificates.divergences.cap import divergence_cap
from pacregistry.certificates.divergences.given import Measure, one_of, require_usable
from pacregistry.certificates.loss_scaling import LossRange, Scale, range_text, read_loss_range
from pacregistry.certificates.observations import NEGATIVE_ROUNDING
from pacregistry.errors import PacRegistryError
from pacregistry.evaluation.backends.arrays import Tensors
from pacregistry.evaluation.backends.balls import enclose
from pacregistry.evaluation.compiled_bound import model_of
from pacregistry.evaluation.compiler import Program
from pacregistry.evaluation.forms import divergence_form
from pacregistry.evaluation.parameters.tuner import Tuner
from pacregistry.hints import Floats
from pacregistry.pickling import public
from pacregistry.symbols import d, delta, n
from pacregistry.validity.gate import Needs, admitted

# The caller's KL, Renyi divergence or d. As a real symbol, it lets sympy cancel powers of its exponential.
_GIVEN = sympy.Symbol("given divergence", real=True)
# Enough to give back the same float.
_FLOAT_DIGITS = 17
# b has levelled off if a much larger risk and divergence raise it by less than this share. Single precision
# can still tell that, and Adam, whose epsilon is 1e-8, no longer follows such slopes.
_LEVEL = 1e-6


def _seen(condition: Tensor) -> bool:
    """Whether the condition is seen to hold. Inside jit or vmap there are no values to look at."""
    try:
        return bool(condition)
    except (TypeError, RuntimeError):  # What JAX and torch raise there.
        return False


@public
class Objective:
    """What `objective` returns. Call it with the risk and one of `kl`, `renyi` and `divergence`."""

    loss_range: LossRange | None = None

    def __init__(self, bound: Bound, n: float, delta: float, loss_range: LossRange | None = None) -> None:
        self.bound, self.n, self.delta, self.loss_range = bound, n, delta, loss_range
        self._programs: dict[Measure, Program] = {}

    def __call__(
        self, risk: Tensor, *, kl: Tensor = None, renyi: Tensor = None, divergence: Tensor = None
    ) -> Tensor:
        """The bound, as a torch or JAX array if an argument is one. Arguments broadcast."""
        measure, given = one_of(kl, renyi, divergence)
        framework = framework_of(risk, given)
        if framework is None:
            setting = {"kl": kl, "renyi": renyi, "divergence": divergence}
            return certify(
                self.bound,
                risk,
                n=self.n,
                delta=self.delta,
                loss_range=self.loss_range,
                assume=True,
                **setting,
            ).value
        if measure not in self._programs:
            self._programs[measure] = self._compile(measure)
        risk, given = framework.array(risk), framework.array(given)
        scale = Scale.of(self.bound, self.loss_range)
        # Only the ends are clamped. A risk outside the range is a mistake, and must not look like a result.
        outside = ~((risk >= scale.low) & (risk <= scale.high))
        if _seen(outside.any()):
            raise PacRegistryError(
                f"A risk is outside {range_text((scale.low, scale.high))}, or is NaN. Train on a bounded "
                "loss, such as bounded_cross_entropy, and give its range to `objective` as loss_range."
            )
        if _seen((~(given >= (-math.inf if measure == "divergence" else -NEGATIVE_ROUNDING))).any()):
            raise PacRegistryError(f"{measure} is negative or NaN.")
        ceiling = self.bound.max_loss * (1 - framework.epsilon)
        risk = framework.clamp((risk - scale.low) / scale.unit, EDGE, ceiling)
        risk = framework.where(outside, math.nan, risk)
        return scale.low + scale.unit * self._sloped(framework, measure, risk, given)

    def _sloped(self, framework: Framework, measure: Measure, risk: Tensor, given: Tensor) -> Tensor:
        """b, with the slopes of x + log(1 + divergence/n) added where it is vacuous and has levelled off.

        Its own slopes there are 0 or lost in rounding, so training would never start. The value is not
        changed.
        """
        value = self._value(framework, measure, risk, given)
        vacuous = value >= (1 - _LEVEL) * self.bound.max_loss
        if math.isinf(self.bound.max_loss) or _seen(~vacuous.any()):
            return value
        held_risk, held, level = map(framework.constant, (risk, given, value))
        higher = (held_risk + self.bound.max_loss) / 2
        further = self._value(framework, measure, higher, held + abs(held) + self.n)
        is_level = vacuous & (further <= (1 + _LEVEL) * level) & (abs(held) < math.inf)
        guide = risk + framework.library.log1p(abs(framework.where(is_level, given, 0.0)) / self.n)
        return value + framework.where(is_level, guide - framework.constant(guide), 0.0)

    def _value(self, framework: Framework, measure: Measure, risk: Tensor, given: Tensor) -> Tensor:
        """b, for a risk in the bound's own units."""
        tuned = {
            p.name: framework.implicit(
                partial(self._tune, p.name, measure), partial(self._no_slope, framework), risk, given
            )
            for p in self.bound.parameters
        }
        return self._programs[measure](Tensors(framework), {"x": risk, _GIVEN.name: given} | tuned)

    def _tune(self, name: str, measure: Measure, risk: Floats, given: Floats) -> Floats:
        """The best value of one open parameter."""
        model, top = model_of(self.bound), divergence_cap(self.bound)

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
        top = divergence_cap(self.bound)
        if top is None or top.grows_beyond:
            return substitute(self.bound.b, {d: divergence})
        # The branch that is not taken gets a d inside the range, since a NaN there would spoil the gradient.
        below = divergence < top.d_max
        inside = sympy.Piecewise((divergence, below), ((self.bound.d_min + top.d_max) / 2, True))
        return sympy.Piecewise((substitute(self.bound.b, {d: inside}), below), (top.formula, True))

    def _fold(self, node: sympy.Basic) -> sympy.Basic:
        """Work out exactly whatever depends on n and delta alone."""
        if isinstance(node, sympy.Expr) and not node.is_Rational and node.free_symbols <= {n, delta}:
            value = enclose(node, {"n": self.n, "delta": self.delta})
            return sympy.Float(float(value), _FLOAT_DIGITS)
        if (atom := atom_of(node)) and atom.trusted:
            raise PacRegistryError(
                f"{self.bound.name} applies a plugin's own function to x or d, so it has no gradient."
            )
        return node.func(*map(self._fold, node.args)) if node.args else node

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_programs": {}}


def objective(
    bound: BoundLike, *, n: float, delta: float, loss_range: LossRange | None = None, assume: bool = False
) -> Objective:
    """The bound as a function of the risk and the divergence that torch and JAX can differentiate.

    The slope in the risk can be infinite at 0, so risks below 1e-12 are treated as 1e-12, and likewise at
    the largest loss. Open uniform parameters are tuned at each call, and then only first derivatives are
    available. Fixed ones must be set. Where the bound is vacuous and flat, the slopes lead back towards a
    lower risk and divergence.

    A risk outside the loss's range is an error. Inside jit or vmap, where it cannot be seen, it gives NaN.

    Args:
        bound: A `Bound`, or a registered name.
        n: The number of examples. It is one number, as `delta` is.
        delta: The failure probability.
        loss_range: The least and the largest loss, if they are not the bound's own. Risks go in and come out
            in the loss's own units.
        assume: Skip the checks of A1, A2 and validity.
    """
    bound = admitted(bound, assume, Needs.VALIDITY)
    setting = inputs.setting(bound, n, inputs.one_delta("delta", delta))
    if fixed := bound.open_of_kind("fixed"):
        raise PacRegistryError(
            f"objective needs the fixed parameter {fixed[0].name} of {bound.name} set before the data, as in "
            f"'{bound.name}:{fixed[0].name}=...'."
        )
    loss_range = read_loss_range(loss_range)
    # A range that the bound cannot take is refused now, and not at the first step.
    Scale.of(bound, loss_range)
    n, delta = (inputs.single(name, setting[name]) for name in ("n", "delta"))
    return Objective(bound, n, delta, loss_range)
