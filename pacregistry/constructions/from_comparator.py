"""The bound that a comparator gives (Germain, Lacasse, Laviolette and Marchand 2009; Begin et al. 2016).

Let Delta be jointly convex. By Jensen's inequality, the change of measure and Markov's inequality, with
probability at least 1 - delta every posterior has n Delta(x, p) <= KL + log(M/delta), where M bounds each
predictor's mean of exp(n Delta). That is convex in each loss, so it is largest for a zero-one loss with the
same mean, and M = I(n) will do.
"""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import sympy

from pacregistry.arithmetic import wide
from pacregistry.arithmetic.intervals import UNIT
from pacregistry.atoms import contains_atom
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.formulas import Formula
from pacregistry.bounds.parameter import Parameter
from pacregistry.bounds.subterms import read_with_subterms
from pacregistry.constructions.comparator import Comparator, p
from pacregistry.constructions.comparator_atoms import MAX_N, ComparatorInverse, LogMoment
from pacregistry.errors import PacRegistryError
from pacregistry.evaluation.derivatives import derivative, is_elementary, is_smooth
from pacregistry.inequalities.rewriting import as_affine
from pacregistry.symbols import d, delta, n, t, x

_REFERENCE = (
    "Derived from the comparator {}, by the general theorem of Germain, Lacasse, Laviolette and Marchand "
    "2009, as in Begin, Germain, Laviolette and Roy 2016."
)


def formula_of(comparator: Comparator) -> sympy.Expr:
    """b, with the comparator's moment and its inverse as functions."""
    complexity = (d + LogMoment(comparator).call + sympy.log(1 / delta)) / n
    return ComparatorInverse(comparator).build(x, complexity, *comparator.constants)


def _catoni_formula(comparator: Comparator) -> sympy.Expr | None:
    """b in closed form, if the comparator is -log(1 - p (1 - exp(-C))) - C x plus a constant.

    That one has the moment 1 at every p, where branch and bound would be slow and inexact.
    """
    line = as_affine(comparator.formula, x)
    if not line or line[0].has(p) or not (is_smooth(line[1]) and is_elementary(line[1])):
        return None
    C = -line[0]
    rise = 1 - sympy.exp(-C)
    if sympy.cancel(derivative(line[1], p) - rise / (1 - p * rise)) != 0:
        return None
    if not comparator.prover(UNIT).holds(comparator.domain.reparametrise(C), strict=True):
        return None
    return sympy.Min(1, (1 - sympy.exp(-C * x - (d + sympy.log(1 / delta)) / n)) / rise, evaluate=False)


def _read(name: str, source: Formula, declared: Bound, where: Mapping[str, Formula]) -> Comparator:
    for parameter in declared.parameters:
        if parameter.kind != "fixed" or parameter.symbol == p:
            raise PacRegistryError(
                f"The parameter {parameter.name} of {name} must be fixed, since the moment depends on it, "
                "and must not be called p, which is the true risk."
            )
    allowed = ["x", "p", "n", *(parameter.name for parameter in declared.parameters)]
    formula, _ = read_with_subterms(source, f"The comparator of {name}", allowed, where)
    if not formula.has(p):
        raise PacRegistryError(f"The comparator of {name} has no p, so it says nothing about the true risk.")
    if contains_atom(formula, lambda atom: bool(atom.trusted) or atom.costly, x, p):
        raise PacRegistryError(f"The comparator of {name} applies numerical code to x or p. Write it out.")
    used = tuple(parameter for parameter in declared.parameters if formula.has(parameter.symbol))
    return Comparator(formula, used, declared.min_n).with_continuous_edges()


def _require_finite_moment(name: str, comparator: Comparator) -> None:
    """Refuse a comparator whose moment is infinite at every setting that is tried."""
    moment = LogMoment(comparator)
    settings = [setting for setting in comparator.settings() if setting["n"] == comparator.min_n]
    values = (
        moment.on_arrays(*(np.float64(setting[s.name]) for s in moment.symbols)) for setting in settings
    )
    if all(wide.narrow(value) == math.inf for value in values):
        raise PacRegistryError(
            f"The moment of the comparator of {name} is infinite, or no upper bound on it could be shown. "
            "It is finite only if Delta(x, p) - kl(x, p) is bounded above as p tends to 0 and to 1. Only "
            "p > x matters, so max(p - x, 0) in place of p - x may help at p = 0."
        )


def bound_from_comparator(
    name: str,
    source: Formula,
    parameters: Parameter | Iterable[Parameter],
    *,
    where: Mapping[str, Formula] | None = None,
    **options: Any,
) -> Bound:
    if "max_loss" in options:
        raise PacRegistryError("A bound from a comparator is for a loss in [0, 1]. Certify with loss_range.")
    declared = Bound(name, D=0, b=0, parameters=parameters, **options)
    comparator = _read(name, source, declared, where or {})
    comparator.refuse_if_refuted(name)
    options = {
        "reference": _REFERENCE.format(comparator.formula),
        **options,
        "parameters": declared.parameters,
    }
    if (b := _catoni_formula(comparator)) is None:
        if declared.min_n > MAX_N or MAX_N < declared.max_n < math.inf:
            raise PacRegistryError(f"A comparator's moment is computed for n <= {MAX_N} only.")
        _require_finite_moment(name, comparator)
        b, options["max_n"] = formula_of(comparator), min(declared.max_n, MAX_N)
    return Bound(name, D=t * sympy.log(t), b=b, **options)
