"""What a bound claims, in LaTeX: its hypotheses, its notation and its conclusion."""

import math
import re
from collections.abc import Iterable, Sequence
from typing import get_args

import sympy

from pacregistry.arguments.limits import Limits
from pacregistry.atoms.kl import kl
from pacregistry.atoms.klinv import klinv
from pacregistry.atoms.trusted import TrustedCall
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.conditions import declared_conditions
from pacregistry.bounds.parameter import Kind
from pacregistry.bounds.registry.premises import shipped_premises
from pacregistry.bounds.typesetting import latex_text
from pacregistry.inequalities.claims import Relation
from pacregistry.inequalities.steps import Step, function_definitions
from pacregistry.symbols import d, t
from pacregistry.validity.appendix.formulas import displayed, in_prose, typeset
from pacregistry.validity.appendix.sentences import number, sentence

RISKS = (
    r"For a posterior $Q \ll P$, let $R(Q)$ be the true risk and $x$ the empirical risk: the mean loss of a "
    "predictor drawn from $Q$, on a new example and on the sample."
)
_KL_INVERSE = (
    r"Let $\mathrm{kl}(q, p) = q \log\frac{q}{p} + (1 - q) \log\frac{1 - q}{1 - p}$, and let "
    r"$\mathrm{kl}^{-1}(q, K)$ be the largest $p \in [q, 1]$ with $\mathrm{kl}(q, p) \leq K$."
)


def listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def loss_range(max_loss: float) -> str:
    return f"$[0, {number(repr(max_loss))}]$" if math.isfinite(max_loss) else r"$[0, \infty)$"


def ranges(bound: Bound, *kinds: Kind) -> list[str]:
    """The range of each open parameter of these kinds."""
    return [
        f"${typeset(p.symbol)} \\in {p.latex_interval}" + r" \cap \mathbb{Z}" * p.integer + "$"
        for p in bound.parameters
        if p.kind in kinds
    ]


def settings(bound: Bound) -> list[str]:
    """The value of each parameter that is set. A range that depends on n restricts n, so it is stated too."""
    return [
        f"${typeset(p.symbol)} = {number(repr(bound.settings[p.name]))}$"
        + f" (which must lie in ${p.latex_interval}$)" * p.depends_on_n
        for p in bound.family.parameters
        if p.name in bound.settings
    ]


def divergence(bound: Bound, symbol: str = "d") -> str:
    D = bound.family.D
    if t * sympy.log(t) == D:
        return rf"Let ${symbol} = \mathrm{{KL}}(Q \,\|\, P)$."
    density = r"$t = \mathrm{d}Q/\mathrm{d}P$"
    return f"With {density}, let ${symbol}$ be the mean under $P$ of {in_prose(D, '.')}"


def _built_in_functions() -> dict[sympy.Basic, str]:
    return {
        call: premise.latex["definition"]
        for premise in shipped_premises()
        if premise.latex and "definition" in premise.latex
        for call in premise.bound.b.atoms(TrustedCall)
    }


def definitions(formulas: Iterable[sympy.Basic]) -> list[str]:
    """The definitions of the functions in the formulas that a reader may not know."""
    whole = sympy.Tuple(*formulas)
    known = {klinv: _KL_INVERSE, kl: _KL_INVERSE} | _built_in_functions()
    return list(dict.fromkeys(text for function, text in known.items() if whole.has(function)))


def functions(*bounds: Bound) -> list[str]:
    """The definitions of the bounds' functions, and what is assumed of those that are only code."""
    formulas = [formula for bound in bounds for formula in (bound.family.b, bound.family.D)]
    calls = sympy.ordered(sympy.Tuple(*formulas).atoms(TrustedCall) - _built_in_functions().keys())
    assumed = [
        Step("Assume that the function {}{}.", (sympy.Symbol(f.name), str(f).removeprefix(f.name)))
        for f in dict.fromkeys(call.function for call in calls)
    ]
    defined = function_definitions(sympy.Tuple(*formulas))
    formulas += [part for step in defined for part in step.parts if isinstance(part, sympy.Basic)]
    return definitions(formulas) + [sentence(step, {}) for step in (*defined, *assumed)]


def _conditions(bound: Bound) -> list[str]:
    """What the given parameters assume of the loss. A named condition is mathematics."""
    given = bound.family.open_of_kind("given")
    sentences = []
    for known in declared_conditions({p.assumption: p.symbol for p in given}):
        pieces = re.split(r"<(\d)>", known.condition.latex)
        pieces[1::2] = [typeset(known.constants[int(index)]) for index in pieces[1::2]]
        sentences.append("".join(pieces))
    own = [parameter for parameter in given if parameter.condition and not parameter.means]
    return sentences + [f"Assume of ${typeset(p.symbol)}$ that {latex_text(p.condition)}." for p in own]


def _sizes(limits: Limits) -> str:
    if limits.max_n == math.inf:
        return f"an integer $n \\geq {limits.min_n}$"
    return (
        f"$n = {limits.min_n}$"
        if limits.min_n == limits.max_n
        else f"an integer $n \\in [{limits.min_n}, {limits.max_n}]$"
    )


def _deltas(limits: Limits) -> str:
    end = f"{number(repr(limits.max_delta))}]" if limits.max_delta < 1 else "1)"
    return rf"$\delta \in (0, {end}$"


def claim(bound: Bound, *, premise: bool = False) -> list[str]:
    """The sentences that say that the bound is valid. A `premise` is stated in the theorem's notation."""
    sizes = [_sizes(Limits.of(bound)), _deltas(Limits.of(bound)), "a prior $P$ over predictors"]
    fixed = [*sizes, *ranges(bound, "fixed", "given"), *settings(bound)]
    uniform = [r"posteriors $Q \ll P$", *(f"all {text}" for text in ranges(bound, "uniform"))]
    left = sympy.Function("R")(sympy.Dummy("Q"))
    inequality = displayed(Relation(left, "<=", bound.family.b), ".")
    return [
        f"Let the loss take values in {loss_range(bound.max_loss)}.",
        f"Fix {listed(fixed)}, and then draw a sample of $n$ i.i.d.\\ examples.",
        *_conditions(bound),
        *([] if premise else [RISKS]),
        divergence(bound),
        *functions(bound),
        "Then, with probability at least $1 - \\delta$ over the sample,",
        f"simultaneously for all {listed(uniform)},{inequality}",
    ]


def comparison(tighter: Bound, looser: Bound, n: int | None, delta: float | None) -> list[str]:
    """The sentences that say that `tighter`, called b', is never above `looser`, called b."""
    cap = min(tighter.max_loss, looser.max_loss)
    size = f"$n = {n}$" if n else _sizes(Limits.of(tighter, looser))
    failure = rf"$\delta = {number(repr(delta))}$" if delta else _deltas(Limits.of(tighter, looser))
    D = looser.family.D
    is_shared = tighter.family.D == D and not D.has(*(p.symbol for p in looser.family.parameters))
    sentences = [
        f"Let the loss take values in {loss_range(cap)}, and fix {size} and {failure}.",
        r"For a prior $P$ and a posterior $Q \ll P$, let $x$ be the empirical risk of $Q$.",
        *functions(tighter, looser),
    ]
    for name, bound, own in (("b", looser, "d"), ("b'", tighter, "d" if is_shared else "d'")):
        if parameters := listed([*ranges(bound, *get_args(Kind)), *settings(bound)]):
            sentences.append(f"For the bound ${name}$, take {parameters}.")
        formula = Relation(sympy.Dummy(name), "=", bound.family.b.xreplace({d: sympy.Symbol(own)}))
        sentences += [divergence(bound, own), f"Let{displayed(formula, '.')}"]
    fixed, uniform, given = (
        [typeset(p.symbol) for p in tighter.open_of_kind(kind)] for kind in get_args(Kind)
    )
    least = rf"\inf_{{{', '.join(uniform)}}} b'" if uniform else "b'"
    capped = r"\min(" + f"{number(repr(cap))}, {least})" if math.isfinite(cap) else least
    if given:
        sentences.append(
            f"In $b'$, give ${', '.join(given)}$ the values that are known to hold for the loss."
        )
    every = ", for all values of the parameters of $b$," * bool(looser.parameters)
    choice = f" one choice of ${', '.join(fixed)}$ in $b'$, made before the data, gives" * bool(fixed)
    return [
        *dict.fromkeys(sentences),
        f"Then{every}{choice} ${capped} \\leq b$ for all $P$, $Q$ and samples.",
    ]
