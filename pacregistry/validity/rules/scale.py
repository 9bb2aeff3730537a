"""Loss scaling: b is valid for a loss in [0, B] if b(s x, d)/s is valid for one in [0, B/s].

Here s > 0 is a constant. The loss divided by s has its empirical and true risks divided by s, and the
divergence does not see the loss. The conditions of given parameters are statements about the undivided loss,
so they are dropped.
"""

from collections.abc import Iterator
from dataclasses import replace

import sympy

from pacregistry.arithmetic.intervals import Interval
from pacregistry.atoms.klinv import klinv
from pacregistry.bounds.constants import sign
from pacregistry.inequalities.claims import Relation
from pacregistry.inequalities.rewriting import as_affine, exact_subs, subexpressions
from pacregistry.symbols import x
from pacregistry.validity.goal import Goal


def rescalings(goal: Goal) -> Iterator[Goal]:
    """The claim itself, and goals about a loss in [0, 1] that imply it. The likeliest comes first."""
    scales = [goal.cap, sympy.S.One] if goal.cap.is_finite else [sympy.S.One]
    lines = (as_affine(call.args[0], x) for call in subexpressions(goal.b, klinv))
    slopes = [line[0] for line in lines if line and line[0].is_number and goal.cap.is_finite]
    scales += [1 / slope for slope in slopes if sign(slope) == 1 and sign(1 - slope * goal.cap) in (0, 1)]
    for s in dict.fromkeys(scales):
        if s == 1:
            yield goal
            continue
        # A goal for a wider range of losses is stronger, so an irrational end may be rounded up.
        cap = sympy.Rational(min(goal.region.range(goal.cap / s).high, 1))
        prover, scaled = goal.prover.within({x: Interval.between(0, cap)}), exact_subs(goal.b, {x: s * x})
        b = prover.region.normal_form(sympy.Add(*(term / s for term in sympy.Add.make_args(scaled))))
        claims = [Relation(s * b, "=", scaled), Relation(s * cap, ">=", goal.cap)]
        text = "Divide the loss by {}, so that it lies in [0, {}]. Then b becomes {}."
        setup = goal.setup + prover.region.step(claims, text, s, cap, b)
        yield replace(goal, prover=prover, b=b, cap=cap, given={}, setup=setup, scale=s)
