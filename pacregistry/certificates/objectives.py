"""A bound as a training loss."""

from typing import Any

import numpy as np
import sympy

from pacregistry.assumptions.gate import admitted
from pacregistry.certificates.certificate import certify
from pacregistry.certificates.evidence import one_of, require_usable
from pacregistry.certificates.frameworks import RISK_FLOOR, framework_of
from pacregistry.certificates.grids import open_of_kind
from pacregistry.declaration.bound import Bound
from pacregistry.declaration.exact import exact, substitute
from pacregistry.declaration.functions import TrustedCall
from pacregistry.errors import PacRegistryError
from pacregistry.numerics import balls, inputs, tuning
from pacregistry.numerics.batches import Batch
from pacregistry.numerics.forms import divergence_form
from pacregistry.numerics.model import model_of
from pacregistry.numerics.program import Program
from pacregistry.registry.lookup import BoundLike
from pacregistry.symbols import d

_VALUE = sympy.Symbol(".value", real=True)


class Objective:
    """Call it with the risk and one of kl=, renyi= and divergence=."""

    def __init__(self, bound: Bound, n: float, delta: float) -> None:
        self.bound, self.n, self.delta = bound, n, delta
        self._programs: dict[str, Program] = {}

    def __call__(self, risk: Any, *, kl: Any = None, renyi: Any = None, divergence: Any = None) -> Any:
        name, value = one_of(kl, renyi, divergence)
        arithmetic = framework_of(risk, value)
        if arithmetic is None:
            return certify(self.bound, risk, n=self.n, delta=self.delta, assume=True, **{name: value}).value
        if name not in self._programs:
            self._programs[name] = self._compile(name)
        ceiling = self.bound.max_loss * (1 - float(arithmetic.library.finfo(arithmetic.dtype).eps))
        risk, value = arithmetic.array(risk), arithmetic.array(value)
        # Only the ends are clamped. A risk outside the range is a mistake, and must not look like a result.
        outside = (risk < 0) | (risk > self.bound.max_loss)
        risk = arithmetic.where(outside, np.nan, arithmetic.clamp(risk, RISK_FLOOR, ceiling))
        names = [parameter.name for parameter in self.bound.parameters]
        # At a parameter's optimum its own change has no first-order effect, so it needs no gradient.
        tuned = arithmetic.on_host(lambda *a: self._tune(name, *a), len(names), risk, value) if names else []
        return self._programs[name](
            arithmetic, {"x": risk, _VALUE.name: value} | dict(zip(names, tuned, strict=True))
        )

    def _tune(self, name: str, risk: Any, value: Any) -> list[Any]:
        model, data = model_of(self.bound), inputs.setting(self.bound, self.n, self.delta)

        def bound_at(part: Batch) -> Any:
            form = model.divergence
            given = part[".value"]
            excess = given - form.at_one(part) if name == "divergence" else form.per_posterior(given, part)
            return model.value(part[".x"], excess, part)

        return list(
            tuning.best(bound_at, self.bound.parameters, data | {".x": risk, ".value": value}).values()
        )

    def _compile(self, name: str) -> Program:
        require_usable(self.bound, name)
        form = divergence_form(self.bound.family.D)
        settings = {sympy.Symbol(key): exact(value) for key, value in self.bound.settings.items()}
        scale, order = (substitute(part, settings) for part in (form.scale, form.order))
        # As one exponential, sympy cancels the power that b takes of d, which would otherwise overflow.
        excess = scale * (_VALUE if name == "kl" else sympy.exp((order - 1) * _VALUE) - 1)
        formula = substitute(self.bound.b, {d: _VALUE if name == "divergence" else excess + self.bound.d_min})
        formula = self._fold(formula)
        if formula.has(TrustedCall):
            raise PacRegistryError(
                f"{self.bound.name} applies a plugin's own function to x or d, so it has no gradient."
            )
        return Program(formula)

    def _fold(self, node: Any) -> Any:
        """Work out exactly whatever depends on n and delta alone."""
        if node.is_Rational or not isinstance(node, sympy.Expr):
            return node.func(*map(self._fold, node.args)) if node.args else node
        if {symbol.name for symbol in node.free_symbols} <= {"n", "delta"}:
            return sympy.Float(float(balls.enclose(node, {"n": self.n, "delta": self.delta})), 17)
        return node.func(*map(self._fold, node.args)) if node.args and node.func is not TrustedCall else node

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_programs": {}}


def objective(bound: BoundLike, *, n: float, delta: float, assume: bool = False) -> Objective:
    """The bound as a function of the risk and the divergence that torch and JAX can differentiate.

    The slope in the risk can be infinite at 0, so risks below 1e-12 are treated as 1e-12, and likewise at
    the largest loss. Open uniform parameters are tuned at each call. Fixed ones must be set.
    """
    bound = admitted(bound, assume)
    setting = inputs.setting(bound, n, delta)
    if fixed := open_of_kind(bound, "fixed"):
        raise PacRegistryError(
            f"objective needs the fixed parameter {fixed[0].name} of {bound.name} set before the data, as in "
            f"'{bound.name}:{fixed[0].name}=...'."
        )
    return Objective(bound, inputs.single("n", setting["n"]), inputs.single("delta", setting["delta"]))
