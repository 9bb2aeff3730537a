"""`derive`: the two-atom objective of any bound, and closed forms where the bound's form gives them."""

from dataclasses import dataclass
from typing import Any

import sympy

from pacregistry.assumptions.claims import Claim
from pacregistry.assumptions.gate import admitted
from pacregistry.assumptions.signs import Signs
from pacregistry.declaration.bound import Bound
from pacregistry.declaration.exact import substitute
from pacregistry.declaration.typesetting import latex
from pacregistry.errors import PacRegistryError
from pacregistry.numerics.forms import TARGET, affine_slopes, divergence_form, solve_for_divergence
from pacregistry.registry.lookup import BoundLike
from pacregistry.symbols import G, d, q, r, t, w, x


@dataclass(frozen=True)
class Derivation:
    """`objective` is in w, r and q; `b_min` in r and q; `q_bar` in r and G. The last two may be None."""

    bound: Bound
    objective: Any
    b_min: Any
    q_bar: Any

    def _repr_latex_(self) -> str:
        parts = (
            (r"\mathrm{objective}(w)", self.objective),
            (r"B_{\min}(r, q)", self.b_min),
            (r"\bar{Q}(r, G)", self.q_bar),
        )
        lines = r" \\ ".join(f"{name} &= {latex(value)}" for name, value in parts if value is not None)
        return rf"$$\begin{{aligned}}{lines}\end{{aligned}}$$"


def _affine_core(b: Any) -> tuple[Any, Any, Any] | None:
    """An affine part of b that holds every x and d in it, with its two slopes."""
    for node in sympy.preorder_traversal(b):
        slopes = affine_slopes(node) if isinstance(node, sympy.Expr) and node.has(x) and node.has(d) else None
        if slopes and not b.xreplace({node: sympy.Dummy()}).has(x, d):
            return node, *slopes
    return None


def derive(bound: BoundLike, *, assume: bool = False) -> Derivation:
    """The objective whose least value over w in [0, q] is B_min, and closed forms of B_min and Q-bar.

    Closed forms are found when D is KL and b depends on x and d through one affine combination. The Gibbs
    posterior then minimises x + T d, at -T log(1 - q + q exp(-r/T)) (Donsker and Varadhan).
    """
    bound = admitted(bound, assume)
    if clashes := [p.name for p in bound.parameters if p.symbol in (w, r, q, G)]:
        raise PacRegistryError(
            f"derive writes its answers in w, r, q and G. Set or rename the parameter {clashes[0]}."
        )
    atoms = (1 - q, 1 - w), (q, w)
    divergence = sum(prior * substitute(bound.D, {t: posterior / prior}) for prior, posterior in atoms)
    objective = substitute(bound.b, {x: r * w, d: divergence})

    form, core = divergence_form(bound.D), _affine_core(bound.b)
    if form.kind != "kl" or core is None or 0 in core[1:]:
        return Derivation(bound, objective, None, None)
    temperature = sympy.cancel(form.scale * core[2] / core[1])
    if not Signs(Claim(bound, x).box, True).holds(temperature, strict=True):
        return Derivation(bound, objective, None, None)
    free_energy = -temperature * sympy.log(1 - q + q * sympy.exp(-r / temperature))
    least = substitute(bound.b, {x: free_energy, d: bound.d_min})
    return Derivation(bound, objective, least, _inverted(substitute(bound.b, {d: bound.d_min}), temperature))


def _inverted(at_prior: Any, temperature: Any) -> Any:
    """Q-bar, from the largest free energy that the target allows."""
    allowed = solve_for_divergence(at_prior.xreplace({x: d}))
    if allowed is None or any(
        f.func not in (sympy.log, sympy.exp) for f in allowed.atoms(sympy.Function) if f.has(TARGET)
    ):
        return None
    exponent = sympy.expand_mul(-allowed.xreplace({TARGET: G}) / temperature)
    most = (1 - sympy.exp(exponent, evaluate=False)) / (1 - sympy.exp(-r / temperature))
    if affine_slopes(at_prior):
        return 1 - sympy.Min(1, sympy.Max(0, most, evaluate=False), evaluate=False)
    # The inverse of b exists only between the values that b takes.
    floor, ceiling = (substitute(at_prior, {x: risk}) for risk in (sympy.S.Zero, r))
    return sympy.Piecewise(
        (0, sympy.Ge(G, ceiling)), (1, sympy.Le(G, floor)), (1 - most, True), evaluate=False
    )
